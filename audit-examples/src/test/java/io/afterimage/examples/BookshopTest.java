package io.afterimage.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditDataSource;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How an application's own unit tests assert on the trail, with its real audit.yml on H2. */
class BookshopTest {
  private static DataSource db;

  private Connection connection;
  private Bookshop shop;

  private record Change(String user, String operation, String before, String after) {}

  @BeforeAll
  static void createDatabase() throws SQLException {
    JdbcDataSource h2 = new JdbcDataSource();
    h2.setURL("jdbc:h2:mem:bookshop-test;DB_CLOSE_DELAY=-1");
    try (Connection connection = h2.getConnection()) {
      new Bookshop(connection).createSchema();
    }
    db = AuditDataSource.wrap(h2, AuditConfig.fromClasspath("audit.yml"));
  }

  @BeforeEach
  void startWithOneBookAndAnEmptyTrail() throws SQLException {
    connection = db.getConnection();
    shop = new Bookshop(connection);
    try (Statement statement = connection.createStatement()) {
      statement.executeUpdate("delete from book");
      shop.add(1, "Dune", new BigDecimal("12.50"));
      // Last, since the set-up above is audited too.
      statement.executeUpdate("delete from audit_log");
    }
  }

  @AfterEach
  void closeConnection() throws SQLException {
    connection.close();
  }

  @Test
  void aDiscountIsRecordedWithItsUserAndBothPrices() throws SQLException {
    try (var scope = AuditContext.user("bob").open()) {
      shop.discount(1, 20);
    }

    assertThat(trail(connection))
        .containsExactly(new Change("bob", "UPDATE", dune("12.50"), dune("10.00")));
  }

  /** A test that rolls back at its end reads the trail on the connection that did the work. */
  @Test
  void uncommittedEntriesShowOnTheirOwnConnection() throws SQLException {
    connection.setAutoCommit(false);
    try (var scope = AuditContext.user("carol").open()) {
      shop.remove(1);
    }

    assertThat(trail(connection))
        .containsExactly(new Change("carol", "DELETE", dune("12.50"), null));
    try (Connection other = db.getConnection()) {
      assertThat(trail(other)).isEmpty();
    }

    connection.rollback();
    assertThat(trail(connection)).isEmpty();
  }

  private static String dune(String price) {
    return "{\"ID\":1,\"TITLE\":\"Dune\",\"PRICE\":" + price + "}";
  }

  private static List<Change> trail(Connection connection) throws SQLException {
    String query = "select app_user, operation, old_row, new_row from audit_log order by id";
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery(query)) {
      List<Change> changes = new ArrayList<>();
      while (row.next()) {
        changes.add(
            new Change(row.getString(1), row.getString(2), row.getString(3), row.getString(4)));
      }
      return changes;
    }
  }
}
