package io.afterimage.jdbc.internal.dialect;

import io.afterimage.AuditConfig;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.h2.H2Dialect;
import io.afterimage.jdbc.internal.dialect.mariadb.MariaDialect;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.dialect.postgres.PostgresDialect;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.store.Autocommit;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Map;
import java.util.Optional;
import javax.sql.DataSource;

/**
 * Chooses the dialect for a database. This is the only class outside the dialects that names them.
 */
public final class Dialects {
  /** Makes the dialect of a known engine. */
  public interface Factory {
    Dialect create(Connection connection, TrailNames names) throws SQLException;
  }

  private static final Map<String, String> XA_DATA_SOURCES =
      Map.of(
          "h2", "org.h2.jdbcx.JdbcDataSource",
          "mariadb", "org.mariadb.jdbc.MariaDbDataSource",
          "mysql", "com.mysql.cj.jdbc.MysqlXADataSource",
          "postgresql", "org.postgresql.xa.PGXADataSource");

  private Dialects() {}

  /** Whether each connection to this URL gets a database of its own. */
  public static boolean namesPrivateDatabase(String url) {
    return url.matches("jdbc:h2:mem:(;.*)?");
  }

  /** The name of the XADataSource class of the driver whose URLs have this subprotocol. */
  public static Optional<String> xaDataSourceClass(String subprotocol) {
    return Optional.ofNullable(XA_DATA_SOURCES.get(subprotocol));
  }

  /**
   * Returns the trail that a configuration describes. It changes nothing, and does not check that
   * the tables exist.
   */
  public static Trail openTrail(DataSource dataSource, AuditConfig config) throws SQLException {
    DataSource plain =
        dataSource.isWrapperFor(Trail.class) ? Trail.of(dataSource).dataSource() : dataSource;
    try (Connection connection = plain.getConnection()) {
      return openTrail(plain, connection, Settings.of(config));
    }
  }

  public static Trail openTrail(DataSource dataSource, Connection connection, Settings settings)
      throws SQLException {
    Factory factory = of(connection);
    return Autocommit.run(
        connection,
        () -> {
          TrailNames names =
              TrailNames.of(connection, settings.trailSchema(), settings.trailName());
          return new Trail(dataSource, factory.create(connection, names), names, settings);
        });
  }

  /** Refuses any engine that is not supported, before anything is asked of it. */
  public static Factory of(Connection connection) throws SQLException {
    DatabaseMetaData meta = connection.getMetaData();
    String product = meta.getDatabaseProductName();
    int major = meta.getDatabaseMajorVersion();
    if (product.equals("PostgreSQL") && major >= 15) {
      return PostgresDialect::create;
    } else if (product.equals("H2")
        && (major > 2 || (major == 2 && meta.getDatabaseMinorVersion() >= 2))) {
      return H2Dialect::create;
    }
    Optional<Server> server = MariaDialect.serverOf(meta);
    if (server.isPresent()) {
      return (on, names) -> MariaDialect.create(server.get(), on, names);
    }
    throw new SQLFeatureNotSupportedException(
        "Afterimage does not support %s %s. It needs H2 2.2, MariaDB 10.11, MySQL 8.4, PostgreSQL 15 or a later version."
            .formatted(product, meta.getDatabaseProductVersion()),
        "0A000");
  }
}
