package io.afterimage.jdbc;

import io.afterimage.AuditConfig;
import io.afterimage.AuditConfigException;
import io.afterimage.jdbc.internal.driver.ConfigSource;
import io.afterimage.jdbc.internal.driver.DriverUrl;
import io.afterimage.jdbc.internal.driver.PhysicalConnection;
import io.afterimage.jdbc.internal.driver.SharedDatabase;
import io.afterimage.jdbc.internal.pipeline.SharedState;
import io.afterimage.jdbc.internal.proxy.AuditPoolSource;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.io.PrintWriter;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.UUID;
import java.util.logging.Logger;
import javax.sql.DataSource;
import javax.sql.XAConnection;
import javax.sql.XAConnectionBuilder;
import javax.sql.XADataSource;
import org.jspecify.annotations.Nullable;

/**
 * An XADataSource whose connections are audited. Entries are written in the branch of their change,
 * so they are prepared, committed, rolled back and recovered with it. A branch has one transaction
 * id and one context, however many connection handles work in it.
 *
 * <p>Either {@linkplain #wrap wrap} the driver's XADataSource, or let a container create this class
 * and set its {@linkplain #setUrl URL}. In both cases the trail is created as late as {@link
 * AuditDriver} creates it, and {@link AuditDriver#dataSource} leads from the pool to the history.
 */
public final class AuditXADataSource implements XADataSource {
  /** The driver's XADataSource, with the configuration and the {@link SharedDatabase}'s key. */
  private record Target(XADataSource source, SharedDatabase.Configuration config, List<?> key) {}

  private record GivenConfiguration(AuditConfig read) implements SharedDatabase.Configuration {
    @Override
    public SharedState attach(DataSource dataSource, AuditConfig config) throws SQLException {
      return AuditDataSource.attachedState(dataSource, config);
    }
  }

  private final @Nullable Target wrapped;
  private volatile @Nullable String url;
  private volatile @Nullable String user;
  private volatile @Nullable String password;
  private volatile @Nullable String config;
  private volatile @Nullable PrintWriter logWriter;
  private volatile int loginTimeout;

  /** Creates a source that needs a {@linkplain #setUrl URL}. */
  public AuditXADataSource() {
    this.wrapped = null;
  }

  private AuditXADataSource(Target wrapped) {
    this.wrapped = wrapped;
  }

  /**
   * Audits the connections of a driver's XADataSource. It does not connect yet.
   *
   * @throws IllegalArgumentException if the source is already audited
   */
  public static AuditXADataSource wrap(XADataSource source, AuditConfig config) {
    if (source instanceof AuditXADataSource || source instanceof AuditPoolSource) {
      throw new IllegalArgumentException("This XADataSource is already audited.");
    }
    return new AuditXADataSource(
        new Target(
            Objects.requireNonNull(source, "source"),
            new GivenConfiguration(Objects.requireNonNull(config, "config")),
            List.of(UUID.randomUUID())));
  }

  /**
   * Sets the URL, which is one that {@link AuditDriver} accepts. It also holds the settings of the
   * database's driver.
   *
   * @throws IllegalStateException if this source came from {@link #wrap}
   */
  public void setUrl(String url) {
    checkNotWrapped();
    this.url = url;
  }

  /** The same as {@link #setUrl}, for containers that use this spelling. */
  public void setURL(String url) {
    setUrl(url);
  }

  /** Sets the database user of {@link #getXAConnection()}. */
  public void setUser(String user) {
    this.user = user;
  }

  /** Sets the password of the {@linkplain #setUser user}. It may be changed at any time. */
  public void setPassword(String password) {
    this.password = password;
  }

  /**
   * Names the configuration, as the driver's connection property {@code afterimage.config} does.
   *
   * @throws IllegalStateException if this source came from {@link #wrap}
   */
  public void setConfig(String config) {
    checkNotWrapped();
    this.config = config;
  }

  private void checkNotWrapped() {
    if (wrapped != null) {
      throw new IllegalStateException("The URL and the configuration are those given to wrap.");
    }
  }

  @Override
  public XAConnection getXAConnection() throws SQLException {
    return getXAConnection(user, password);
  }

  @Override
  public XAConnection getXAConnection(@Nullable String user, @Nullable String password)
      throws SQLException {
    try {
      Target target = wrapped != null ? wrapped : targetOfUrl();
      XADataSource source = target.source();
      SqlWork<XAConnection> plain =
          user == null
              ? source::getXAConnection
              : () -> source.getXAConnection(user, Objects.requireNonNullElse(password, ""));
      return audit(plain, List.of(target.key(), Optional.ofNullable(user)), target.config());
    } catch (AuditConfigException e) {
      throw FileConfiguration.invalid(e);
    }
  }

  private Target targetOfUrl() throws SQLException {
    DriverUrl parsed = DriverUrl.parse(Objects.requireNonNullElse(url, ""));
    ConfigSource file = ConfigSource.find(parsed.config().or(() -> Optional.ofNullable(config)));
    XADataSource source = parsed.xaDataSource();
    if (loginTimeout > 0) {
      source.setLoginTimeout(loginTimeout);
    }
    return new Target(
        source,
        new FileConfiguration(file),
        List.of(parsed.identityWith(new Properties()), file.location()));
  }

  private static XAConnection audit(
      SqlWork<XAConnection> plain, List<?> key, SharedDatabase.Configuration config)
      throws SQLException {
    XAConnection connection = plain.run();
    try {
      return SharedDatabase.use(key, () -> PhysicalConnection.of(plain.run()), config)
          .audit(connection);
    } catch (SQLException | RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  /** Always fails, since its connections would not be audited. */
  @Override
  public XAConnectionBuilder createXAConnectionBuilder() throws SQLException {
    throw new SQLFeatureNotSupportedException("Use getXAConnection, which is audited.", "0A000");
  }

  @Override
  public @Nullable PrintWriter getLogWriter() throws SQLException {
    return wrapped != null ? wrapped.source().getLogWriter() : logWriter;
  }

  @Override
  public void setLogWriter(@Nullable PrintWriter out) throws SQLException {
    logWriter = out;
    if (wrapped != null) {
      wrapped.source().setLogWriter(out);
    }
  }

  @Override
  public int getLoginTimeout() throws SQLException {
    return wrapped != null ? wrapped.source().getLoginTimeout() : loginTimeout;
  }

  @Override
  public void setLoginTimeout(int seconds) throws SQLException {
    loginTimeout = seconds;
    if (wrapped != null) {
      wrapped.source().setLoginTimeout(seconds);
    }
  }

  @Override
  public Logger getParentLogger() throws SQLFeatureNotSupportedException {
    throw new SQLFeatureNotSupportedException("Afterimage logs through SLF4J.", "0A000");
  }
}
