package io.afterimage.jdbc.format;

import com.zaxxer.hikari.HikariDataSource;
import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.integrity.SealKey;
import io.afterimage.jdbc.job.JobLog;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Sql;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import javax.sql.DataSource;

/** A small database that uses each part of the stored format. */
final class SampleShop {
  static final String YAML =
      """
          tables:
            book:
              change-table:
            customer:
              capture: trigger
              mask: [card]
          subscriptions:
            warehouse: {tables: [book], operations: [delete]}
          """;
  static final AuditConfig CONFIG = Database.config(YAML);
  static final SealKey KEY =
      SealKey.secret("a key only for this sample".getBytes(StandardCharsets.UTF_8));

  private SampleShop() {}

  /** Fills the empty database with this JDBC URL. */
  public static void main(String[] arguments) throws SQLException {
    try (HikariDataSource pool = new HikariDataSource()) {
      pool.setJdbcUrl(arguments[0]);
      fill(pool);
    }
  }

  static void fill(DataSource plain) throws SQLException {
    Sql.execute(
        plain,
        "create table book (id int primary key, title varchar(40), price decimal(6, 2), published date)",
        "create table customer (id int primary key, name varchar(40), card varchar(20))",
        "insert into book values (1, 'Dune', 12.50, '1965-08-01')");
    DataSource db = AuditDataSource.wrap(plain, CONFIG);
    AuditHistory.of(db).baseline("book");
    try (var scope = AuditContext.user("alice").name("stock").tag("ticket", "T-17").open()) {
      JobLog.of(db)
          .run("load", job -> Sql.execute(db, "insert into book values (2, 'Emma', null, null)"));
      Sql.execute(
          db,
          "update book set price = 10 where id = 1",
          "update book set id = 3 where id = 2",
          "delete from book where id = 3",
          "insert into customer values (7, 'Ann', '4111')");
    }
    AuditIntegrity.of(db).withKey(KEY).seal();
  }
}
