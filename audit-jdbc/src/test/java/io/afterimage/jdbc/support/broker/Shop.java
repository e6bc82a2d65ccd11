package io.afterimage.jdbc.support.broker;

import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.queue.AuditQueue;
import io.afterimage.jdbc.queue.Subscription;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import javax.sql.DataSource;
import org.h2.jdbcx.JdbcDataSource;

/** An audited database with one subscription. */
final class Shop implements AutoCloseable {
  private final Connection keeper;
  private final DataSource audited;

  Shop(String lease) throws SQLException {
    JdbcDataSource h2 = new JdbcDataSource();
    h2.setURL("jdbc:h2:mem:" + UUID.randomUUID());
    keeper = h2.getConnection();
    try (Statement statement = keeper.createStatement()) {
      statement.execute("CREATE TABLE book (id INT PRIMARY KEY, title VARCHAR)");
    }
    String yaml =
        """
        tables:
          book:
        subscriptions:
          warehouse: {max-retries: 1, retry-delay: 10ms, lease: %s}
        """;
    audited = AuditDataSource.wrap(h2, Database.config(yaml.formatted(lease)));
  }

  Subscription subscription() throws SQLException {
    return AuditQueue.of(audited).subscription("warehouse");
  }

  void execute(String... statements) throws SQLException {
    Sql.execute(audited, statements);
  }

  /** Returns the trail's ids for each row key, in order. */
  Map<String, List<Long>> idsByRow() throws SQLException {
    Map<String, List<Long>> ids = new HashMap<>();
    try (Statement statement = keeper.createStatement();
        ResultSet rows = statement.executeQuery("SELECT row_key, id FROM audit_log ORDER BY id")) {
      while (rows.next()) {
        ids.computeIfAbsent(rows.getString(1), row -> new ArrayList<>()).add(rows.getLong(2));
      }
    }
    return ids;
  }

  @Override
  public void close() throws SQLException {
    keeper.close();
  }
}
