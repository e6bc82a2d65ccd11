package io.afterimage.quarkus;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.AuditDriver;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.HistoryEntry;
import io.quarkus.narayana.jta.QuarkusTransaction;
import io.quarkus.test.junit.QuarkusTest;
import io.quarkus.test.security.TestSecurity;
import jakarta.inject.Inject;
import jakarta.inject.Named;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;

@QuarkusTest
class QuarkusRecipeTest {
  @Inject Bookshop shop;
  @Inject AuditHistory history;

  @Inject
  @Named("stock")
  DataSource stock;

  @Test
  @TestSecurity(user = "alice")
  void hibernatesWritesHaveTheRequestsUser() throws SQLException {
    shop.reprice(7, 12);
    CompletableFuture.runAsync(() -> shop.reprice(7, 15)).join();

    assertThat(history.row("book", 7).changes().list())
        .extracting(it -> it.entry().appUser(), it -> it.after().get("price"))
        .containsExactly(tuple("alice", 12), tuple(null, 15));
  }

  @Test
  @TestSecurity(user = "bob")
  void anXaDataSourceFollowsTheGlobalTransaction() throws SQLException {
    execute("create table shelf (id int primary key, books int)");

    QuarkusTransaction.begin();
    execute("insert into shelf values (1, 0)");
    QuarkusTransaction.rollback();
    QuarkusTransaction.begin();
    execute("insert into shelf values (1, 10)");
    execute("update shelf set books = 9");
    QuarkusTransaction.commit();

    List<AuditEntry> entries =
        AuditHistory.of(AuditDriver.dataSource(stock)).row("shelf", 1).changes().list().stream()
            .map(HistoryEntry::entry)
            .toList();
    assertThat(entries).extracting(AuditEntry::appUser).containsExactly("bob", "bob");
    assertThat(entries.get(0).txId()).isEqualTo(entries.get(1).txId());
  }

  private void execute(String sql) throws SQLException {
    try (Connection connection = stock.getConnection();
        Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
