package io.afterimage.examples;

import com.zaxxer.hikari.HikariDataSource;
import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditDataSource;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** Three people change a book, and the trail shows who did what. */
public final class BookshopExample {
  private static final String TRAIL =
      """
      select app_user "user", tx_name "transaction", operation "operation",
        table_name "table", row_key "key", old_row "before", new_row "after"
      from audit_log
      order by id""";

  private BookshopExample() {}

  /** Runs the example on an in-memory database and prints the trail. */
  public static void main(String[] args) throws SQLException {
    run(System.out);
  }

  static void run(PrintStream out) throws SQLException {
    try (HikariDataSource pool = new HikariDataSource()) {
      pool.setJdbcUrl("jdbc:h2:mem:bookshop");
      try (Connection connection = pool.getConnection()) {
        new Bookshop(connection).createSchema();
      }

      AuditDataSource db = AuditDataSource.wrap(pool, AuditConfig.fromClasspath("audit.yml"));

      try (Connection connection = db.getConnection()) {
        changeABook(new Bookshop(connection));
        try (Statement statement = connection.createStatement();
            ResultSet trail = statement.executeQuery(TRAIL)) {
          out.print(TextTable.format(trail));
        }
      }
    }
  }

  private static void changeABook(Bookshop shop) throws SQLException {
    try (var scope = AuditContext.user("alice").name("stock").open()) {
      shop.add(1, "Dune", new BigDecimal("12.50"));
    }
    try (var scope = AuditContext.user("bob").name("reprice").open()) {
      shop.discount(1, 20);
    }
    try (var scope = AuditContext.user("carol").name("delist").open()) {
      shop.remove(1);
    }
  }
}
