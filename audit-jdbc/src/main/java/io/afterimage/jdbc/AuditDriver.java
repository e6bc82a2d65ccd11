package io.afterimage.jdbc;

import io.afterimage.AuditConfigException;
import io.afterimage.jdbc.internal.driver.ConfigSource;
import io.afterimage.jdbc.internal.driver.DriverUrl;
import io.afterimage.jdbc.internal.driver.PhysicalConnection;
import io.afterimage.jdbc.internal.driver.SchemaAwaitingConnection;
import io.afterimage.jdbc.internal.driver.SharedDatabase;
import io.afterimage.jdbc.internal.pipeline.SharedState;
import io.afterimage.jdbc.internal.proxy.LongLivedConnection;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.DriverPropertyInfo;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.logging.Logger;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * A JDBC driver whose connections are audited, for a stack that takes only a URL. It accepts the
 * database's own URL with {@code afterimage:} inserted, such as {@code
 * jdbc:afterimage:postgresql://localhost/shop}, and needs the database's driver beside it.
 *
 * <p>{@code afterimage.config} names the configuration, as a file's path or as {@code
 * classpath:name}. It may be a parameter of the URL, a connection property or a system property,
 * which take precedence in that order. The default is {@code classpath:audit.yml}.
 *
 * <p>So that migrations can run first, connecting creates nothing. The trail is created, and the
 * configuration checked against the tables, by the time of the application's first write.
 */
public final class AuditDriver implements Driver {
  static {
    try {
      DriverManager.registerDriver(new AuditDriver());
    } catch (SQLException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  /** Creates the driver. {@link DriverManager} finds it without this. */
  public AuditDriver() {}

  /**
   * Returns an {@link AuditDataSource} for a pool of audited connections, with which to reach the
   * history and the other features. It creates the trail and checks the configuration, unless that
   * has been done, so call it after the migrations. Closing the result closes the pool.
   *
   * @param pool takes its connections from this driver or from an {@link AuditXADataSource}
   * @throws IllegalArgumentException if the pool has other connections
   * @throws SQLException if the configuration does not fit the database
   */
  public static AuditDataSource dataSource(DataSource pool) throws SQLException {
    try (Connection connection = pool.getConnection()) {
      if (!connection.isWrapperFor(LongLivedConnection.class)) {
        throw new IllegalArgumentException(
            "This DataSource does not use Afterimage's driver. Its URL must start with "
                + DriverUrl.PREFIX);
      }
      SharedState shared = connection.unwrap(LongLivedConnection.class).started();
      return new AuditDataSource(pool, shared, /* forMigrations= */ false);
    }
  }

  @Override
  public boolean acceptsURL(@Nullable String url) throws SQLException {
    if (url == null) {
      throw new SQLException("The URL is null.", "08001");
    }
    return url.startsWith(DriverUrl.PREFIX);
  }

  @Override
  public @Nullable Connection connect(String url, @Nullable Properties info) throws SQLException {
    if (!acceptsURL(url)) {
      return null;
    }
    DriverUrl parsed = DriverUrl.parse(url);
    Properties properties = copyOf(info);
    Optional<String> named =
        Optional.ofNullable(properties.remove(ConfigSource.PROPERTY)).map(Object::toString);
    try {
      return connect(parsed, properties, ConfigSource.find(parsed.config().or(() -> named)));
    } catch (AuditConfigException e) {
      throw FileConfiguration.invalid(e);
    }
  }

  private static Connection connect(DriverUrl url, Properties properties, ConfigSource config)
      throws SQLException {
    Driver driver = url.driver();
    // Some drivers change the properties that they are given.
    SqlWork<Connection> plain = () -> driver.connect(url.target(), copyOf(properties));
    SqlWork<PhysicalConnection> opener = () -> PhysicalConnection.of(plain.run());
    List<?> key = List.of(url.identityWith(properties), config.location());
    Connection connection = plain.run();
    try {
      return SchemaAwaitingConnection.ifNeeded(
          connection,
          () -> SharedDatabase.use(key, opener, new FileConfiguration(config)).audit(connection));
    } catch (SQLException | RuntimeException e) {
      try (connection) {
        throw e;
      }
    }
  }

  private static Properties copyOf(@Nullable Properties properties) {
    Properties copy = new Properties();
    if (properties != null) {
      // The first loop finds the defaults, and the second the values that are not strings.
      for (String name : properties.stringPropertyNames()) {
        copy.setProperty(name, properties.getProperty(name));
      }
      properties.forEach(copy::put);
    }
    return copy;
  }

  @Override
  public DriverPropertyInfo[] getPropertyInfo(String url, @Nullable Properties info)
      throws SQLException {
    Properties properties = copyOf(info);
    DriverPropertyInfo config =
        new DriverPropertyInfo(
            ConfigSource.PROPERTY, properties.getProperty(ConfigSource.PROPERTY));
    config.description = "The audit configuration: the path of a file, or classpath:name.";
    properties.remove(ConfigSource.PROPERTY);
    DriverUrl parsed = DriverUrl.parse(url);
    DriverPropertyInfo[] others = parsed.driver().getPropertyInfo(parsed.target(), properties);
    return Stream.concat(Stream.of(config), Stream.of(others)).toArray(DriverPropertyInfo[]::new);
  }

  @Override
  public int getMajorVersion() {
    return 1;
  }

  @Override
  public int getMinorVersion() {
    return 0;
  }

  @Override
  public boolean jdbcCompliant() {
    return false;
  }

  @Override
  public Logger getParentLogger() throws SQLFeatureNotSupportedException {
    throw new SQLFeatureNotSupportedException("Afterimage logs through SLF4J.", "0A000");
  }
}
