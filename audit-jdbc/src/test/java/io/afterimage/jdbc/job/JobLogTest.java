package io.afterimage.jdbc.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.support.Await;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.Observations;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

class JobLogTest {
  private static final String COUNTS =
      "select rows_inserted, rows_updated, rows_deleted, rows_merged from audit_log_job order by id";

  /** Audits book alone, so that note shows what happens to unaudited tables. */
  private static AuditDataSource books(Database db) throws SQLException {
    Books.create(db);
    return db.wrap("tables: [book]");
  }

  private static void insertNotes(Connection c, int count) throws SQLException {
    try (PreparedStatement insert = c.prepareStatement("insert into note (stars) values (?)")) {
      for (int i = 0; i < count; i++) {
        Sql.bind(insert, i).addBatch();
      }
      insert.executeBatch();
    }
  }

  @DatabaseTest
  void aRunIsVisibleWhileItRunsAndMarksItsEntries(Database db) throws Exception {
    Books.create(db);
    for (String capture : List.of("proxy", "trigger")) {
      AuditDataSource audited = db.wrap("capture: " + capture + "\ntables: [book]");
      JobLog log = JobLog.of(audited);
      long id;
      try (var scope = AuditContext.user("etl").open();
          Connection c = audited.getConnection()) {
        id =
            log.call(
                "load",
                job -> {
                  assertThat(log.find(job.id()).orElseThrow().status())
                      .isEqualTo(JobRun.Status.RUNNING);
                  Sql.execute(
                      c,
                      "insert into book values (4, 'a', 1), (5, 'b', 1)",
                      "update book set qty = 2",
                      "delete from book where id > 3");
                  insertNotes(c, 7);
                  return job.id();
                });
        Sql.execute(c, "update book set qty = 3 where id = 1");
      }

      JobRun run = log.latest("load", 1).get(0);
      assertThat(run)
          .extracting("id", "user", "status", "inserted", "updated", "deleted", "merged", "error")
          .containsExactly(id, "etl", JobRun.Status.SUCCEEDED, 9L, 5L, 2L, 0L, null);
      assertThat(Duration.between(run.startedAt(), run.endedAt()))
          .isCloseTo(run.elapsed(), Duration.ofMillis(2));
      assertThat(Duration.between(run.endedAt(), Instant.now()).abs())
          .isLessThan(Duration.ofMinutes(1));
      assertThat(db.count("audit_log where job_run_id = " + id)).isEqualTo(9);
    }
    assertThat(db.count("audit_log where job_run_id is null")).isEqualTo(2);
  }

  @DatabaseTest
  void aFailedRunReportsWhatItCommittedAndNoValue(Database db) throws SQLException {
    AuditDataSource audited = books(db);
    JobLog log = JobLog.of(audited);

    SQLException thrown =
        Sql.failure(
            () ->
                log.run(
                    "load",
                    job -> {
                      try (Connection c = audited.getConnection()) {
                        c.setAutoCommit(false);
                        insertNotes(c, 5);
                        c.commit();
                        insertNotes(c, 3);
                        Sql.execute(c, "insert into book values (9, 'Dune', 1)");
                      }
                    }));

    assertThat(thrown.getSQLState()).startsWith("23");
    JobRun run = log.latest(1).get(0);
    assertThat(run.status()).isEqualTo(JobRun.Status.FAILED);
    assertThat(run.inserted()).isEqualTo(db.count("note")).isEqualTo(5);
    assertThat(run.error())
        .contains(thrown.getSQLState())
        .containsPattern("(?i)duplicate|unique")
        .doesNotContain("Dune");
  }

  @DatabaseTest
  void countsFollowEveryWayOfUndoing(Database db) throws SQLException {
    AuditDataSource audited = books(db);
    Random random = new Random(5);
    try (Connection c = audited.getConnection()) {
      c.setAutoCommit(false);
      JobLog.of(audited)
          .run(
              "random",
              job -> {
                List<Savepoint> savepoints = new ArrayList<>();
                for (int step = 0; step < 300; step++) {
                  int pick = random.nextInt(16);
                  int index = savepoints.isEmpty() ? -1 : random.nextInt(savepoints.size());
                  if (pick < 7) {
                    insertNotes(c, 1 + random.nextInt(3));
                  } else if (pick < 10) {
                    savepoints.add(pick == 7 ? c.setSavepoint() : c.setSavepoint("s" + step));
                  } else if (pick < 14 && index >= 0) {
                    if (pick < 12) {
                      c.rollback(savepoints.get(index));
                    } else {
                      c.releaseSavepoint(savepoints.get(index));
                    }
                    savepoints.subList(index, savepoints.size()).clear();
                  } else if (pick >= 14) {
                    List<Observations.Action> ends =
                        List.of(
                            c::commit,
                            c::rollback,
                            () -> Sql.execute(c, "commit"),
                            () -> Sql.execute(c, "rollback"),
                            () ->
                                Sql.execute(
                                    c,
                                    "savepoint a",
                                    "insert into note (stars) values (1)",
                                    "rollback to savepoint a",
                                    "commit"),
                            () ->
                                Sql.execute(
                                    c,
                                    "create table t" + random.nextInt(1_000_000) + " (n int)",
                                    "rollback"),
                            () -> {
                              Sql.failure(
                                  () -> Sql.execute(c, "insert into book values (1, 'again', 1)"));
                              c.commit();
                            });
                    ends.get(random.nextInt(ends.size())).run();
                    savepoints.clear();
                  }
                }
                c.setAutoCommit(true);
              });
    }

    assertThat(db.count("note")).isGreaterThan(20);
    assertThat(db.rows(COUNTS)).containsExactly(db.count("note") + "|0|0|0");
  }

  @DatabaseTest
  void aCommitIsFollowedInABatchThatOutgrowsTheScriptCache(Database db) throws SQLException {
    AuditDataSource audited = books(db);
    try (Connection c = audited.getConnection();
        Statement batch = c.createStatement()) {
      c.setAutoCommit(false);
      batch.addBatch("insert into note (stars) /*" + " ".repeat(1 << 20) + "*/ values (1)");
      batch.addBatch("commit");
      JobLog.of(audited).run("load", job -> batch.executeBatch());
      c.rollback();
    }

    assertThat(db.rows(COUNTS)).containsExactly("1|0|0|0");
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.POSTGRESQL,
      because = "the test ends the session with PostgreSQL's function")
  void aRollbackOnALostConnectionLeavesTheCountsKnown(Database db) throws SQLException {
    AuditDataSource audited = books(db);
    try (Connection c = audited.getConnection()) {
      String pid = Sql.value(c, "select pg_backend_pid()");
      JobLog.of(audited)
          .run(
              "load",
              job -> {
                insertNotes(c, 2);
                c.setAutoCommit(false);
                insertNotes(c, 3);
                db.execute("select pg_terminate_backend(" + pid + ", 10000)");
                Sql.failure(c::rollback);
              });
    }

    assertThat(db.rows(COUNTS)).containsExactly("2|0|0|0");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.H2, because = "the text is refused before any engine sees it")
  void aTextThatIsTooLongCountsAsARefusal(Database db) throws SQLException {
    AuditDataSource audited = books(db);
    String text = " ".repeat((32 << 20) + 1);

    JobLog.of(audited).run("load", job -> Sql.refusal(() -> Sql.execute(audited, text)));

    assertThat(audited.refusals()).isEqualTo(1);
  }

  @DatabaseTest
  @OnlyOn(value = Engine.MARIADB, because = "only MariaDB's ANALYZE TABLE and LOCK TABLES commit")
  void rowsThatAUtilityStatementCommitsAreCounted(Database db) throws SQLException {
    AuditDataSource audited = books(db);
    try (Connection c = audited.getConnection()) {
      c.setAutoCommit(false);
      JobLog.of(audited)
          .run(
              "load",
              job -> {
                for (String utility :
                    List.of(
                        "analyze table note",
                        "lock tables note write",
                        "unlock tables",
                        "unlock tables")) {
                  insertNotes(c, 1);
                  Sql.execute(c, utility, "rollback");
                }
              });
    }

    assertThat(db.count("note")).isEqualTo(3);
    assertThat(db.rows(COUNTS)).containsExactly("3|0|0|0");
  }

  @DatabaseTest
  void neverCommitsTheCallersWorkAndCountsItOnceThatIs(Database db) throws SQLException {
    AuditDataSource audited = books(db);
    JobLog log = JobLog.of(audited);
    try (Connection c = audited.getConnection()) {
      c.setAutoCommit(false);
      log.run("undone", job -> insertNotes(c, 2));
      c.rollback();
      log.run("kept", job -> insertNotes(c, 3));
      assertThat(db.rows(COUNTS)).containsExactly("0|0|0|0", "0|0|0|0");
      c.commit();
    }

    assertThat(db.count("note")).isEqualTo(3);
    assertThat(db.rows(COUNTS)).containsExactly("0|0|0|0", "3|0|0|0");
  }

  @DatabaseTest
  void mergedAndReturnedRowsAreCounted(Database db) throws SQLException {
    AuditDataSource audited = books(db);
    String upsert =
        switch (db.engine()) {
          case H2 -> "merge into book key (id) values (1, 'Dune', 0), (4, 'New', 0)";
          case MARIADB ->
              "insert into book values (1, 'Dune', 0), (4, 'New', 0) on duplicate key update qty = values(qty)";
          case POSTGRESQL ->
              "insert into book values (1, 'Dune', 0), (4, 'New', 0) on conflict (id) do update set qty = excluded.qty";
        };

    JobLog.of(audited)
        .run(
            "merge",
            job -> {
              try (Connection c = audited.getConnection();
                  Statement statement = c.createStatement()) {
                statement.execute(upsert);
                statement.executeUpdate(
                    "insert into note (stars) values (1), (2)", Statement.RETURN_GENERATED_KEYS);
                statement.execute(
                    db.is(Engine.H2) ? "delete from note" : "delete from note returning id");
                if (db.is(Engine.H2)) {
                  statement.execute("delete from book where id > 1");
                } else {
                  statement.executeQuery("delete from book where id > 1 returning id").next();
                }
              }
            });

    assertThat(db.rows(COUNTS)).containsExactly("2|0|5|2");
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.MARIADB, Engine.POSTGRESQL},
      because = "H2's routines are Java")
  void rowsInsideAProcedureAreUnknownUnlessReported(Database db) throws SQLException {
    String body = "insert into note (stars) values (1), (2)";
    AuditDataSource audited = books(db);
    db.execute(
        "create procedure fill() "
            + (db.is(Engine.MARIADB) ? body : "language sql as '" + body + "'"));
    JobLog log = JobLog.of(audited);
    try (Connection c = audited.getConnection()) {
      log.run("silent", job -> Sql.execute(c, "call fill()"));
      log.run(
          "reporting",
          job -> {
            insertNotes(c, 1);
            Sql.execute(c, "call fill()");
            job.inserted(2).deleted(0);
          });
      c.setAutoCommit(false);
      log.run(
          "undone",
          job -> {
            Sql.execute(c, "call fill()");
            job.inserted(2);
            c.rollback();
          });
    }

    assertThat(db.rows(COUNTS)).containsExactly("null|null|null|null", "3|null|0|null", "0|0|0|0");
  }

  @DatabaseTest
  void aParentHasItsChildrensRowsAndThoseOfItsTasks(Database db) throws Exception {
    AuditDataSource audited = books(db);
    JobLog log = JobLog.of(audited);
    ExecutorService pool = AuditContext.carrying(Executors.newSingleThreadExecutor());
    db.closeLater(pool::shutdown);

    log.run(
        "parent",
        parent -> {
          log.run("child", child -> Sql.execute(audited, "delete from book where id = 1"));
          pool.submit(
                  () -> {
                    Sql.execute(audited, "delete from book");
                    return null;
                  })
              .get();
        });

    List<JobRun> runs = log.latest(2);
    assertThat(runs)
        .extracting("name", "parentId", "deleted")
        .containsExactly(tuple("child", runs.get(1).id(), 1L), tuple("parent", null, 3L));
    assertThat(db.count("audit_log where job_run_id = " + runs.get(1).id())).isEqualTo(2);
  }

  @DatabaseTest
  void aPoolOfOneDoesNotDeadlock(Database db) throws SQLException {
    Books.create(db);
    AuditDataSource audited = db.wrap(Books.YAML, pool -> pool.setMaximumPoolSize(1));
    JobLog log = JobLog.of(audited);

    long start = System.nanoTime();
    try (Connection c = audited.getConnection()) {
      log.run(
          "outer",
          outer -> {
            for (int i = 0; i < 10; i++) {
              log.run("inner", inner -> insertNotes(c, 1));
            }
          });
    }

    assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofSeconds(15));
    assertThat(db.count("audit_log_job where status = 'SUCCEEDED'")).isEqualTo(11);
    assertThat(db.rows(COUNTS).get(0)).isEqualTo("10|0|0|0");
  }

  @DatabaseTest
  void aFailureToLogHidesNothing(Database db) throws SQLException {
    AuditDataSource audited = books(db);
    JobLog log = JobLog.of(audited);
    RuntimeException own = new IllegalStateException("line 7 is bad");

    assertThatThrownBy(
            () ->
                log.run(
                    "load",
                    job -> {
                      db.execute("alter table audit_log_job rename to away");
                      throw own;
                    }))
        .isSameAs(own)
        .hasNoSuppressedExceptions();
    assertThat(log.<Integer, RuntimeException>call("next", job -> 42)).isEqualTo(42);

    db.execute("alter table away rename to audit_log_job");
    Await.until(
        "both ends are written", () -> db.count("audit_log_job where ended_at is not null") == 2);
    assertThat(log.latest("load", 1).get(0).error())
        .isEqualTo("java.lang.IllegalStateException: line 7 is bad");
  }

  @DatabaseTest
  @MysqlSuite
  void aDeadRunIsToldFromOneWithoutASpareConnection(Database db) throws SQLException {
    Books.create(db);
    AuditDataSource audited = db.wrap(Books.YAML, pool -> pool.setMaximumPoolSize(1));
    JobLog observer = JobLog.of(db.pool(), Database.config(Books.YAML));
    observer.latest(1);

    JobLog.of(audited)
        .withHeartbeat(Duration.ofMillis(50))
        .run(
            "load",
            job -> {
              try (Connection only = audited.getConnection()) {
                Sql.value(only, "select 1");
                Await.until(
                    "it is silent",
                    () -> observer.find(job.id()).orElseThrow().status() == JobRun.Status.SILENT);
              }
              Await.until(
                  "it runs again",
                  () -> observer.find(job.id()).orElseThrow().status() == JobRun.Status.RUNNING);
              // To the database, this is the death of the process.
              audited.close();
              Await.until(
                  "it has died",
                  () -> observer.find(job.id()).orElseThrow().status() == JobRun.Status.DIED);
            });

    assertThat(observer.latest(1).get(0).endedAt()).isNull();
  }
}
