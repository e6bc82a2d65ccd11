package io.afterimage.jdbc.format;

import com.zaxxer.hikari.HikariDataSource;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Sql;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import javax.sql.DataSource;

/** Loads the databases that {@link StoredFormatTest} describes. */
final class Format1 {
  // On MariaDB the database is the schema, whose name is in entries, shapes, seals and triggers.
  private static final String MARIADB_DATABASE = "afterimage_format_1";

  private Format1() {}

  static HikariDataSource open(Database db) throws IOException, SQLException {
    HikariDataSource pool = empty(db);
    load(db, pool);
    return pool;
  }

  static HikariDataSource empty(Database db) throws SQLException {
    if (!db.is(Engine.MARIADB)) {
      return db.pool();
    }
    String drop = "drop database if exists " + MARIADB_DATABASE;
    db.execute(drop, "create database " + MARIADB_DATABASE + " collate utf8mb4_bin");
    db.closeLater(() -> db.execute(drop));
    String url = db.url().replace(db.schema(), MARIADB_DATABASE);
    return db.pool(pool -> pool.setJdbcUrl(url));
  }

  // The dump changes its session's settings, so it gets a connection of its own.
  static void load(Database db, HikariDataSource pool) throws IOException, SQLException {
    String name = "/format-1/" + db.engine().name().toLowerCase(Locale.ROOT) + ".sql";
    try (InputStream dump = Format1.class.getResourceAsStream(name);
        Connection connection = DriverManager.getConnection(pool.getJdbcUrl())) {
      // A checkout may have turned the line ends into CRLF.
      Sql.execute(
          connection,
          new String(dump.readAllBytes(), StandardCharsets.UTF_8).replace("\r\n", "\n"));
    }
  }

  static List<String> rows(DataSource plain, String query) throws SQLException {
    try (Connection connection = plain.getConnection()) {
      return Sql.rows(connection, query);
    }
  }
}
