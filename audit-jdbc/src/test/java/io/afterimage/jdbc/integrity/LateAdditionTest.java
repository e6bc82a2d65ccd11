package io.afterimage.jdbc.integrity;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.AuditContext;
import io.afterimage.jdbc.support.Await;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Instant;
import javax.sql.DataSource;

/** Entries and events that are written after a seal, and claim to be from before it. */
class LateAdditionTest {
  private static final String LONG_AGO = "timestamp '2001-01-01 00:00:00'";

  /** A snapshot of the row as the entry leaves it, so that the images still chain. */
  private static String snapshot(long original, String id, String transaction, String time) {
    String others = "statement_id, table_schema, table_name, row_key, new_row, db_user, shape_id";
    return "insert into audit_log (id, tx_id, changed_at, operation, %s) select %s, %s, %s, 'SNAPSHOT', %1$s from audit_log where id = %s"
        .formatted(others, id, transaction, time, original);
  }

  private static long last(Database db, String table) throws SQLException {
    return Long.parseLong(db.value("select max(id) from " + table));
  }

  private static long addEvent(Database db, String kind, String time) throws SQLException {
    db.execute(
        "insert into audit_log_event (id, kind, detail, pause_id, occurred_at) values (%s, '%s', '-', 7, %s)"
            .formatted(db.nextId(), kind, time));
    return last(db, "audit_log_event");
  }

  @DatabaseTest
  void theyStayFindingsOnceTheyAreSealed(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    AuditIntegrity integrity = AuditIntegrity.of(audited).withKey(SealTest.KEY);
    try (AuditContext.Scope scope = AuditContext.user("ann").open()) {
      Sql.execute(audited, "update book set qty = 1");
    }
    long original = last(db, "audit_log");
    String digest = integrity.seal().digest();

    db.execute(snapshot(original, db.nextId(), "tx_id", "changed_at"));
    String appended = "ENTRY_APPENDED " + last(db, "audit_log");
    db.execute(snapshot(original, db.nextId(), "-1", LONG_AGO));
    String backdated = "ENTRY_BACKDATED " + last(db, "audit_log");
    String scope = "ENTRY_BACKDATED " + addEvent(db, "UNAUDITED", LONG_AGO);
    // The library dates a gap back, and a clock may be set back a little.
    long gap = addEvent(db, "GAP", LONG_AGO);
    addEvent(db, "RESUMED", LONG_AGO);
    db.execute(snapshot(original, db.nextId(), "-2", "changed_at - interval '2' minute"));

    Verification unsealed = integrity.verify(digest);
    assertThat(SealTest.kinds(unsealed)).containsExactlyInAnyOrder(appended, backdated, scope);
    assertThat(unsealed.unchecked()).anyMatch(it -> it.contains(gap + ", which is dated back"));

    integrity.seal();
    integrity.erase(Erasure.because("request 1").user("ann"));
    assertThat(integrity.purgeBefore(Instant.now()).removed()).isZero();
    assertThat(integrity.verify(digest).findings())
        .containsExactlyInAnyOrderElementsOf(unsealed.findings());
    integrity.acknowledge(unsealed.findings().stream().map(Finding::id).toList(), "known");
    assertThat(integrity.verify(digest).findings()).isEmpty();
  }

  @DatabaseTest
  @MysqlSuite
  void anOpenTransactionIsNoFindingAndHidesNone(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    AuditIntegrity integrity = AuditIntegrity.of(audited).withKey(SealTest.KEY);
    Sql.execute(audited, "update book set qty = 1");
    long first = last(db, "audit_log") - 2;
    long unused = Long.parseLong(db.value("select " + db.nextId()));
    Sql.execute(audited, "update book set qty = 2 where id = 3");
    try (Connection slow = db.connect()) {
      slow.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
      slow.setAutoCommit(false);
      Sql.execute(slow, snapshot(first, db.nextId(), "-1", LONG_AGO));
      integrity.seal();
      slow.commit();
    }
    db.execute(snapshot(first, Long.toString(unused), "tx_id", "changed_at"));

    assertThat(integrity.seal().sealed()).isEqualTo(2);
    assertThat(SealTest.kinds(integrity.verify())).containsExactly("ENTRY_APPENDED " + unused);
  }

  @DatabaseTest
  void aTransactionMaySpanBlocksAndRuns(Database db) throws SQLException {
    db.execute("create table item (id int primary key)");
    DataSource audited = db.wrap("{tables: [item]}");
    AuditIntegrity integrity = AuditIntegrity.of(audited).withKey(SealTest.KEY);
    Sql.execute(audited, "insert into item select * from " + db.series(1, 1100));
    long original = last(db, "audit_log");
    AuditIntegrity interrupted =
        integrity.withProgress(
            (what, count) -> {
              throw new IllegalStateException("stopped");
            });
    assertThatThrownBy(interrupted::seal).hasMessage("stopped");
    db.execute(snapshot(original, db.nextId(), "tx_id", "changed_at"));
    String appended = "ENTRY_APPENDED " + last(db, "audit_log");

    assertThat(SealTest.kinds(integrity.verify())).containsExactly(appended);
    assertThat(integrity.seal().sealed()).isEqualTo(102);
    assertThat(SealTest.kinds(integrity.verify())).containsExactly(appended);
  }

  @DatabaseTest
  void anEventIsNotDatedToTheStartOfItsTransaction(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    try (Connection slow = audited.getConnection()) {
      slow.setAutoCommit(false);
      Sql.rows(slow, "select current_timestamp");
      Sql.execute(audited, "update book set qty = 1 where id = 1");
      try (AuditContext.Scope scope = AuditContext.unaudited("import").open()) {
        Sql.execute(slow, "update book set qty = 1 where id = 2");
      }
      slow.commit();
    }
    assertThat(
            db.count(
                "audit_log, audit_log_event where kind = 'UNAUDITED' and occurred_at > changed_at"))
        .isOne();
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.H2, Engine.POSTGRESQL},
      because = "MariaDB's clock does not stand still during a transaction")
  void norIsAShapeThatATriggerStores(Database db) throws SQLException {
    Books.create(db);
    db.wrap("{capture: trigger, tables: [book]}").close();
    db.execute("alter table book add column pages int");
    try (Connection slow = db.connect()) {
      slow.setAutoCommit(false);
      Sql.rows(slow, "select current_timestamp");
      db.execute("create table meanwhile as select current_timestamp(9) as moment");
      Sql.execute(slow, "update book set qty = 1");
      slow.commit();
    }

    assertThat(db.count("audit_log_shape, meanwhile where recorded_at > moment")).isOne();
  }

  @DatabaseTest
  @OnlyOn(value = Engine.MARIADB, because = "it uses MariaDB's session variables")
  void anotherClientsHabitsAreNoFinding(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap("{capture: trigger, tables: [book]}");
    AuditIntegrity integrity = AuditIntegrity.of(audited).withKey(SealTest.KEY);
    String restock = "update book set qty = qty + 1 where id = 1";
    long first;
    try (Connection other = db.connect()) {
      Sql.execute(other, "set autocommit = 0", restock, "set autocommit = 1");
      first = last(db, "audit_log");
      integrity.seal();
      Sql.execute(other, "set autocommit = 0", restock, "set autocommit = 1");
      Sql.execute(other, "set time_zone = '+05:00', timestamp = 1000000000", restock);
      Sql.execute(other, "set time_zone = default, timestamp = default");
    }

    Verification honest = integrity.verify();

    // On MySQL, the Performance Schema tells the first two transactions apart.
    assertThat(db.value("select count(distinct tx_id) from audit_log"))
        .isEqualTo(db.isMysql() ? "3" : "2");
    assertThat(
            db.count(
                "audit_log where changed_at between utc_timestamp() - interval 5 minute and utc_timestamp(6)"))
        .isEqualTo(3);
    assertThat(honest.findings()).isEmpty();
    assertThat(honest.unchecked())
        .filteredOn(it -> it.contains("may be from a later one"))
        .hasSize(db.isMysql() ? 0 : 1);
    db.execute(snapshot(first, db.nextId(), "tx_id", "changed_at"));
    assertThat(SealTest.kinds(integrity.verify()))
        .contains("ENTRY_APPENDED " + last(db, "audit_log"));
  }

  @DatabaseTest
  @OnlyOn(value = Engine.MARIADB, because = "it uses MariaDB's XA statements")
  @MysqlSuite
  void aPreparedTransactionMayOutliveItsSession(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    AuditIntegrity integrity = AuditIntegrity.of(audited).withKey(SealTest.KEY);
    Sql.execute(audited, "update book set qty = 1 where id = 1");
    String name = "'" + db.schema() + "'";
    String session;
    try (Connection lost = DriverManager.getConnection(db.url())) {
      session = Sql.rows(lost, "select connection_id()").get(0);
      lost.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
      Sql.execute(lost, "xa start " + name);
      Sql.execute(lost, snapshot(last(db, "audit_log"), db.nextId(), "-1", LONG_AGO));
      Sql.execute(lost, "xa end " + name);
      Sql.execute(lost, "xa prepare " + name);
    }
    try {
      Await.until(
          "the session has ended",
          () -> db.count("information_schema.processlist where id = " + session) == 0);
      Sql.execute(audited, "update book set qty = 1 where id = 2");
      integrity.seal();
    } finally {
      db.execute("xa commit " + name);
    }
    assertThat(integrity.seal().sealed()).isOne();
    assertThat(integrity.verify().findings()).isEmpty();
  }
}
