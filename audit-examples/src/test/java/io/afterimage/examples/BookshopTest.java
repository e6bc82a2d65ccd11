package io.afterimage.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.test.RecordedChanges;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class BookshopTest {
  private static DataSource db;

  @RegisterExtension final RecordedChanges changes = RecordedChanges.in(() -> db);

  private Connection connection;
  private Bookshop shop;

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
  void begin() throws SQLException {
    connection = db.getConnection();
    connection.setAutoCommit(false);
    shop = new Bookshop(connection);
    shop.add(7, "Dune", new BigDecimal("12.50"));
  }

  @AfterEach
  void rollBack() throws SQLException {
    connection.rollback();
    connection.close();
  }

  @Test
  void aDiscountChangesOnlyThePrice() throws SQLException {
    try (var scope = AuditContext.user("bob").open()) {
      shop.discount(7, 20);
    }

    assertThat(changes).hasUpdate("book", 7).by("bob").changing("price", 12.5, 10).andNothingElse();
  }

  @Test
  void aNewEditionReplacesTheOldOne() throws SQLException {
    shop.remove(7);
    shop.add(8, "Dune", new BigDecimal("14.00"));

    assertThat(changes)
        .hasDelete("book", 7)
        .hasInsert("book")
        .with("title", "Dune")
        .with("price", 14)
        .andNothingElse();
  }
}
