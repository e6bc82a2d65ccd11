package io.afterimage.jdbc.mariadb;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOnMysql;
import io.afterimage.jdbc.support.Replay;
import io.afterimage.jdbc.support.Sql;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import org.assertj.core.api.SoftAssertions;

/**
 * At REPEATABLE READ, recording must not lock gaps that the application's statement leaves free.
 */
@OnlyOnMysql(because = "it tests MySQL's gap locks, and capture without RETURNING")
class MysqlLockTest {
  /** A batch with an element for each id, and its counts. Id 9 breaks a constraint. */
  private record Write(String sql, String counts, Integer... ids) {}

  private static final String UPSERT = "insert into item values (?, 0) on duplicate key update ";
  private static final List<Write> WRITES =
      List.of(
          // A repeated key ends a chunk, and the last chunk is left to the general capture.
          new Write("update item set n = n + 1 where id = ?", "[1, 1, 0]", 1, 1, 3),
          new Write("update item set n = n + 1 where id = ?", "[1, 1, 1]", 1, 2, 1),
          new Write("insert into item values (?, 0)", "failed [-3, -3, -3]", 6, 7, 6),
          new Write(UPSERT + "n = n + 1", "failed [-3, -3]", 1, 9),
          new Write(UPSERT + "n = n + 1", "[-2, -2, -2]", 1, 11, 1),
          new Write("replace into item values (?, 0)", "[1]", 12),
          new Write("replace into item values (?, 50)", "[2]", 12),
          new Write("replace into item values (?, 50)", "[1]", 12),
          new Write("insert ignore into item values (5, 0), (?, 0)", "[1]", 13));

  @DatabaseTest
  @MysqlSuite
  void anotherTransactionCanWriteMeanwhile(Database db) throws SQLException {
    AuditDataSource wrapped = rewritingBatches(db);
    Replay replay = Replay.start(db, "item");
    Connection c = db.closeLater(wrapped.getConnection());
    Connection other = db.closeLater(wrapped.getConnection());
    c.setAutoCommit(false);
    other.setAutoCommit(false);
    Sql.execute(other, "set innodb_lock_wait_timeout = 1");
    SoftAssertions softly = new SoftAssertions();
    for (Write write : WRITES) {
      // Undoing the first statement of a transaction would release its locks.
      Sql.execute(c, "select * from item where id = 10 for update");
      softly.assertThat(counts(c, write)).as(write.sql).isEqualTo(write.counts);
      softly
          .assertThatCode(
              () -> Sql.execute(other, "insert ignore into item values (5, 0), (99, 0)"))
          .as(write.sql + " " + write.counts)
          .doesNotThrowAnyException();
      other.rollback();
      c.commit();
    }
    softly.assertAll();
    assertThat(replay.verify()).hasSize(14);
  }

  @DatabaseTest
  void aRewrittenBatchCountsAndStopsAsItWouldUnwrapped(Database db) throws SQLException {
    Connection c = db.closeLater(rewritingBatches(db).getConnection());
    Replay replay = Replay.start(db, "item");
    Connection plain = db.closeLater(db.pool(pool -> pool.setJdbcUrl(url(db))).getConnection());
    c.setAutoCommit(false);
    plain.setAutoCommit(false);
    SoftAssertions softly = new SoftAssertions();
    for (Write write :
        List.of(
            new Write("insert ignore into item values (?, 0)", "[0, 0]", 1, 2),
            new Write(
                "insert into item values (1, 0) on duplicate key update n = ?", "[2, 2]", 7, 8),
            new Write(UPSERT + "n = last_insert_id(n + 1)", "[2, 1]", 1, 3),
            new Write("insert into item values (?, last_insert_id())", "failed [1, -3]", 4, 9),
            new Write("update item set id = ? where id = 2", "failed", 9, 6, 7, 8),
            new Write("update item set n = 100 div (id - 2) where id = ?", "failed", 1, 2, 3, 5))) {
      softly.assertThat(counts(plain, write)).as(write.sql).startsWith(write.counts);
      List<String> expected = Sql.rows(plain, "table item");
      plain.rollback();
      softly.assertThat(counts(c, write)).as(write.sql).startsWith(write.counts);
      c.commit();
      softly.assertThat(db.rows("table item")).as(write.sql).isEqualTo(expected);
    }
    softly.assertAll();

    c.setAutoCommit(true);
    Sql.execute(plain, "select * from item where id = 1 for update");
    try (PreparedStatement delete = c.prepareStatement("delete from item where id = ?")) {
      delete.setQueryTimeout(1);
      Sql.bind(delete, 1).addBatch();
      Sql.bind(delete, 2).addBatch();
      assertThat(((BatchUpdateException) Sql.failure(delete::executeBatch)).getUpdateCounts())
          .isEmpty();
    }
    assertThat(db.count("item where id = 2")).isOne();
    assertThat(replay.verify()).hasSize(6);
  }

  private static AuditDataSource rewritingBatches(Database db) throws SQLException {
    db.execute(
        "create table item (id int primary key, n int, check (id <> 9))",
        "insert into item values (1, 0), (2, 0), (5, 0), (10, 0)",
        "create trigger fill before insert on item for each row set new.n = ifnull(new.n, 0)");
    return db.wrap("tables: [item]", pool -> pool.setJdbcUrl(url(db)));
  }

  private static String url(Database db) {
    return db.url() + "&rewriteBatchedStatements=true";
  }

  private static String counts(Connection connection, Write write) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(write.sql)) {
      for (int id : write.ids) {
        Sql.bind(statement, id).addBatch();
      }
      return Arrays.toString(statement.executeBatch());
    } catch (BatchUpdateException e) {
      return "failed " + Arrays.toString(e.getUpdateCounts());
    }
  }
}
