package io.afterimage.test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.DefaultTransactionDefinition;

/** These tests call {@code reset} where JUnit would, because their database is a parameter. */
class OpenTransactionTest {
  private static final String BOOK =
      "create table book (id int primary key, price decimal(6, 2), sold boolean, blurb text)";

  @DatabaseTest
  @MysqlSuite
  void anOpenTransactionIsSeenAndLeftAsItIs(Database db) throws SQLException {
    db.execute(BOOK);
    DataSource audited = db.wrap("tables: [book]");

    onPlainConnection(audited);
    inSpringTransaction(audited);
    inTwoTransactions(db.wrap("tables: [book]", pool -> pool.setAutoCommit(false)), db);

    assertThat(db.targets()).containsExactly("INSERT book [8]");
  }

  private static void onPlainConnection(DataSource audited) throws SQLException {
    RecordedChanges changes = RecordedChanges.in(() -> audited);
    String blurb = "x".repeat(20_000);
    try (Connection connection = audited.getConnection()) {
      connection.setAutoCommit(false);
      Sql.update(connection, "insert into book values (7, 10, false, ?)", blurb);
      changes.reset();
      Sql.execute(connection, "update book set price = 12, sold = true");

      assertThat(changes)
          .hasUpdate("BOOK", 7)
          .changing("PRICE", 10, 12)
          .changing("sold", false, true)
          .with("blurb", blurb)
          .andNothingElse();

      connection.rollback();
    }
    assertThat(changes).isEmpty();
  }

  private static void inTwoTransactions(DataSource withoutAutocommit, Database db)
      throws SQLException {
    RecordedChanges changes = RecordedChanges.in(() -> withoutAutocommit);
    changes.reset();
    try (Connection one = withoutAutocommit.getConnection();
        Connection other = withoutAutocommit.getConnection()) {
      Sql.execute(one, "insert into book (id) values (10)");
      Sql.execute(other, "insert into book (id) values (11)");
      assertThat(changes).hasInsert("book", 10).hasInsert("book", 11).andNothingElse();

      // On PostgreSQL, this aborts the transaction.
      assertThatThrownBy(() -> Sql.execute(other, "insert into book (id) values (11)"))
          .isInstanceOf(SQLException.class);
      assertThat(changes.list()).hasSize(db.is(Engine.POSTGRESQL) ? 1 : 2);
      one.rollback();
      other.rollback();
    }
  }

  private static void inSpringTransaction(DataSource audited) throws SQLException {
    RecordedChanges changes = RecordedChanges.in(() -> audited);
    JdbcTemplate jdbc = new JdbcTemplate(audited);
    DataSourceTransactionManager manager = new DataSourceTransactionManager(audited);
    TransactionStatus transaction = manager.getTransaction(new DefaultTransactionDefinition());
    try {
      changes.reset();
      Sql.execute(audited, "insert into book (id) values (8)");
      jdbc.update("insert into book (id) values (9)");

      assertThat(changes).hasInsert("book", 8).hasInsert("book", 9).andNothingElse();
      assertThat(jdbc.queryForList("select id from book order by id", Integer.class))
          .as("what the transaction reads, if the reset took no snapshot")
          .containsExactly(8, 9);
    } finally {
      manager.rollback(transaction);
    }
  }

  @DatabaseTest
  void theOnlyConnectionOfADataSourceIsNotCommitted(Database db) throws SQLException {
    db.execute(BOOK);
    DataSource audited =
        AuditDataSource.wrap(
            new SingleConnectionDataSource(db.connect(), /* suppressClose= */ true),
            Database.config("tables: [book]"));
    RecordedChanges changes = RecordedChanges.in(() -> audited);

    try (Connection connection = audited.getConnection()) {
      connection.setAutoCommit(false);
      changes.reset();
      Sql.execute(connection, "insert into book (id) values (7)");

      assertThat(changes).hasInsert("book", 7).andNothingElse();

      connection.rollback();
    }
    assertThat(db.count("book")).isZero();
  }
}
