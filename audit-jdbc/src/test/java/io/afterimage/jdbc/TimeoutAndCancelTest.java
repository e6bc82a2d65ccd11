package io.afterimage.jdbc;

import static io.afterimage.jdbc.support.Books.restocked;
import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.MARIADB;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static io.afterimage.jdbc.support.Sql.failure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.support.Await;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import javax.sql.DataSource;

class TimeoutAndCancelTest {
  private static final String CANCELLED = "57014";

  @DatabaseTest
  void aQueryTimeoutStopsAWriteAndLeavesNothing(Database db) throws Exception {
    Connection c = audited(db);
    try (Statement s = c.createStatement()) {
      s.setQueryTimeout(1);

      assertStopped(db, failure(() -> s.executeUpdate(slowWrite(db))));
      assertThat(s.getQueryTimeout()).isEqualTo(1);
    }

    assertNothingChangedAndWritesGoOn(db, c);
  }

  @DatabaseTest
  void aQueryTimeoutStopsAPreparedBatch(Database db) throws Exception {
    Connection c = audited(db);
    try (PreparedStatement s = c.prepareStatement(slowWrite(db))) {
      s.setQueryTimeout(1);
      s.addBatch();

      assertStopped(db, failure(s::executeBatch));
    }

    assertNothingChangedAndWritesGoOn(db, c);
  }

  @DatabaseTest
  void cancelStopsAPlainWrite(Database db) throws Exception {
    Connection c = audited(db);
    try (Statement s = c.createStatement()) {
      assertStopped(db, cancelled(db, s, () -> s.executeUpdate(slowWrite(db))));
    }

    assertNothingChangedAndWritesGoOn(db, c);
  }

  @DatabaseTest
  @MysqlSuite
  void cancelStopsAPreparedWrite(Database db) throws Exception {
    Connection c = audited(db);
    try (PreparedStatement s = c.prepareStatement(slowWrite(db))) {
      assertStopped(db, cancelled(db, s, s::executeUpdate));
    }

    assertNothingChangedAndWritesGoOn(db, c);
  }

  @DatabaseTest
  void cancelOnAnIdleStatementDoesNothing(Database db) throws Exception {
    Connection c = audited(db);
    try (PreparedStatement s = c.prepareStatement("update book set qty = qty + 1 where id = 1")) {
      s.cancel();
      s.executeUpdate();
      s.cancel();
      s.executeUpdate();
    }

    assertThat(db.changes()).containsExactly(restocked(1, 10, 11), restocked(1, 11, 12));
  }

  // MariaDB's driver cancels whatever the connection runs, which may be our commit or clean-up.
  @DatabaseTest
  void cancellingAtAnyMomentLeavesTheConnectionOpenAndTheTrailExact(Database db) throws Exception {
    Connection c = audited(db);
    try (Statement s = c.createStatement()) {
      FutureTask<Boolean> writer =
          new FutureTask<>(
              () -> {
                for (int i = 0; i < 200; i++) {
                  try {
                    s.executeUpdate("update book set qty = qty + 1 where id = 1");
                  } catch (SQLException e) {
                    if (!CANCELLED.equals(e.getSQLState())) {
                      assertStopped(db, e);
                    }
                  }
                }
                return c.isClosed();
              });
      new Thread(writer).start();
      while (!writer.isDone()) {
        s.cancel();
        Thread.sleep(1);
      }
      assertThat(writer.get()).as("closed").isFalse();
    }

    assertThat(db.rows("select qty - 10 from book where id = 1"))
        .containsExactly(String.valueOf(db.changes().size()));
  }

  @DatabaseTest
  void aCancelThatComesBeforeTheStatementIsSentStopsIt(Database db) throws Exception {
    Books.create(db);
    db.execute("create table memo (id int primary key)");
    AtomicReference<Statement> toCancel = new AtomicReference<>();
    // The supplier is asked when an execution has begun and nothing has been sent.
    Supplier<AuditContext> cancelling =
        () -> {
          Statement running = toCancel.getAndSet(null);
          if (running != null) {
            assertThatNoException().isThrownBy(running::cancel);
          }
          return null;
        };
    DataSource audited =
        db.wrap(AuditConfig.builder().table("book").contextSupplier(cancelling).build());
    try (Connection c = audited.getConnection();
        Statement s = c.createStatement()) {
      for (String sql :
          List.of("insert into memo values (1)", "select 1", "update book set qty = 0")) {
        toCancel.set(s);
        assertThat(failure(() -> s.execute(sql)).getSQLState()).as(sql).isEqualTo(CANCELLED);
      }
      s.addBatch("insert into memo values (2)");
      toCancel.set(s);
      assertThat(failure(s::executeBatch).getSQLState()).isEqualTo(CANCELLED);

      s.execute("insert into memo values (3)");
    }
    assertThat(db.rows("select id from memo")).containsExactly("3");
    assertThat(db.changes()).isEmpty();
  }

  @DatabaseTest
  void cancelStopsAStatementThatIsPassedOn(Database db) throws Exception {
    Books.create(db);
    Connection c = db.audited("tables: ['other?']");
    try (Statement s = c.createStatement()) {
      assertStopped(db, cancelled(db, s, () -> s.executeUpdate(slowWrite(db))));
    }
  }

  @DatabaseTest
  @OnlyOn(value = MARIADB, because = "LOCK TABLES is MariaDB's syntax")
  void cancelEndsAWaitForTheTableUnderTriggerCapture(Database db) throws Exception {
    Books.create(db);
    Connection c = db.audited("{capture: trigger, catalog-check-interval: 1h, tables: [book]}");
    Connection holder = db.connect();
    Sql.execute(holder, "lock tables book write");
    try (Statement s = c.createStatement()) {
      FutureTask<SQLException> writer =
          new FutureTask<>(() -> failure(() -> s.executeUpdate("update book set qty = 0")));
      new Thread(writer).start();
      Await.until(
          "the write waits",
          () ->
              db.count(
                      "information_schema.processlist where db = database() and state like '%metadata lock'")
                  > 0);
      s.cancel();

      assertStopped(db, writer.get(30, TimeUnit.SECONDS));
    }
    Sql.execute(holder, "unlock tables");

    assertNothingChangedAndWritesGoOn(db, c);
  }

  @DatabaseTest
  @OnlyOn(
      value = {MARIADB, POSTGRESQL},
      because = "on H2 the wait ends with the lock timeout")
  void aQueryTimeoutEndsAWaitForARowLock(Database db) throws Exception {
    Connection c = audited(db);
    Connection holder = db.connect();
    holder.setAutoCommit(false);
    Sql.execute(holder, "select * from book where id = 3 for update");
    try (PreparedStatement s = c.prepareStatement("update book set qty = 0")) {
      s.setQueryTimeout(1);

      assertStopped(db, failure(s::executeUpdate));
    }
    holder.rollback();

    assertNothingChangedAndWritesGoOn(db, c);
  }

  /** Connector/J gives its exceptions for this no SQLState. */
  private static void assertStopped(Database db, SQLException failure) {
    if (db.isMysql()) {
      assertThat(failure.getMessage()).containsIgnoringCase("cancelled");
    } else {
      assertThat(failure.getSQLState()).isEqualTo(db.is(MARIADB) ? "70100" : CANCELLED);
    }
  }

  private static Connection audited(Database db) throws SQLException {
    Books.create(db);
    return db.audited(Books.YAML);
  }

  /** Changes two rows at once, and then spends minutes on the third. */
  private static String slowWrite(Database db) {
    String slow =
        db.is(H2)
            ? "select max(mod(x, 7)) from system_range(1, 2000000000) slow_part"
            : db.is(MARIADB)
                ? "select max((a.x + b.x + c.x) mod 7) slow_part from %1$s a, %1$s b, %1$s c"
                    .formatted("(select x from " + db.series(1, 5000) + ")")
                : "select 1 from pg_sleep(100) slow_part";
    return "update book set qty = case when id < 3 then 0 else (" + slow + ") end";
  }

  private static SQLException cancelled(Database db, Statement statement, Callable<Integer> write)
      throws Exception {
    String running =
        db.is(H2)
            ? "information_schema.sessions where executing_statement like '%slow_part%' and session_id <> session_id()"
            : db.is(MARIADB)
                ? "information_schema.processlist where db = database() and info like 'update%slow_part%'"
                : "pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";
    FutureTask<SQLException> writer = new FutureTask<>(() -> failure(write::call));
    new Thread(writer).start();
    Await.until("the write runs", () -> writer.isDone() || db.count(running) > 0);
    statement.cancel();
    return writer.get(30, TimeUnit.SECONDS);
  }

  private static void assertNothingChangedAndWritesGoOn(Database db, Connection c)
      throws SQLException {
    assertThat(db.rows("select qty from book order by id")).containsExactly("10", "20", "30");
    Sql.update(c, "update book set qty = 11 where id = 1");
    assertThat(db.changes()).containsExactly(restocked(1, 10, 11));
  }
}
