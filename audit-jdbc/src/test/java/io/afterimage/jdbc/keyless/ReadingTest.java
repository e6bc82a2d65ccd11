package io.afterimage.jdbc.keyless;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.AuditContext;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.Moment;
import io.afterimage.jdbc.history.UnanswerableException;
import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.integrity.Erasure;
import io.afterimage.jdbc.integrity.Finding;
import io.afterimage.jdbc.integrity.LegalHold;
import io.afterimage.jdbc.integrity.Purge;
import io.afterimage.jdbc.integrity.SealKey;
import io.afterimage.jdbc.report.AuditReport;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Sql;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;

/** History, baselines and maintenance of tables whose rows can share a key. */
class ReadingTest {
  private static final SealKey KEY = SealKey.secret(new byte[32]);

  private DataSource audited;
  private AuditHistory history;
  private AuditIntegrity integrity;

  private void start(Database db, String yaml) throws SQLException {
    audited = db.wrap(yaml);
    history = AuditHistory.of(audited);
    integrity = AuditIntegrity.of(audited).withKey(KEY);
  }

  private List<String> findings() throws SQLException {
    return integrity.verify().findings().stream().map(it -> it.kind() + " " + it.key()).toList();
  }

  private static Moment now(Database db) throws SQLException {
    return Moment.afterEntry(Long.parseLong(db.value("select max(id) from audit_log")));
  }

  private List<String> tableAsOf(String table, Moment moment) throws SQLException {
    return history.tableAsOf(table, moment).stream().map(ReadingTest::values).sorted().toList();
  }

  private static String values(Map<String, Object> row) {
    return new ArrayList<>(row.values()).toString();
  }

  private List<String> changes(String table, Object... key) throws SQLException {
    return history.row(table, key).changes().list().stream()
        .map(it -> it.entry().operation() + " " + it.entry().rowKey())
        .toList();
  }

  @DatabaseTest
  @SuppressWarnings("try")
  void findsEachUnrecordedChangeToEqualRowsBeyondWhatAScopeExplains(Database db)
      throws SQLException {
    db.execute(
        "create table tag (n int, label varchar(9))",
        "create table line (k int, v int)",
        "insert into tag values (1, 'a'), (1, 'a'), (2, null), (2, null), (3, 'c'), (3, 'c')",
        "insert into line values (1, 1), (1, 1), (1, 2), (2, 1), (2, 2)");
    start(db, "tables:\n  tag:\n  line: {key: [k]}");
    assertThat(history.baseline()).isEqualTo(11);
    assertThat(history.baseline()).isEqualTo(11);
    try (var scope = AuditContext.unaudited("repair").open()) {
      Sql.execute(audited, "update line set v = 3 where k = 2 and v = 1");
    }
    history.baseline("line");
    assertThat(findings()).isEmpty();

    db.execute(
        "insert into tag values (2, null), (2, null)",
        "delete from tag where n = 1",
        "insert into tag values (1, 'a')",
        "update line set v = 1 where k = 1");

    assertThat(findings())
        .containsExactlyInAnyOrder(
            "UNRECORDED_DELETE [1,\"a\"]",
            "UNRECORDED_INSERT [2,null]",
            "UNRECORDED_INSERT [2,null]",
            "UNRECORDED_UPDATE [1]");
    integrity.acknowledge(
        integrity.verify().findings().stream().map(Finding::id).toList(), "known");
    Sql.execute(audited, "insert into tag values (1, 'a'), (2, null)");
    db.execute("insert into tag values (2, null)");
    assertThat(findings()).containsExactly("UNRECORDED_INSERT [2,null]");
  }

  @DatabaseTest
  void aBaselineCountsRowsThatOthersHaveInsertedOrLocked(Database db) throws Exception {
    db.execute(
        "create table tag (n int, label varchar(9))",
        "insert into tag values (1, 'a'), (1, 'a'), (2, 'b'), (2, 'b')");
    start(db, "tables: [tag]");
    Sql.execute(audited, "insert into tag values (0, 'z')");
    Moment before = now(db);
    ExecutorService thread = Executors.newSingleThreadExecutor();
    try (Connection inserting = audited.getConnection();
        Connection deleting = audited.getConnection()) {
      for (Connection each : List.of(inserting, deleting)) {
        each.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
        each.setAutoCommit(false);
      }
      Sql.execute(deleting, "delete from tag where n = 2");
      Sql.execute(inserting, "insert into tag values (1, 'a')");
      Future<Long> baseline = thread.submit(() -> history.baseline());
      while (db.count("audit_log where operation = 'SNAPSHOT'") < 3 && !baseline.isDone()) {
        Thread.sleep(10);
      }
      deleting.rollback();
      assertThat(baseline.get(30, TimeUnit.SECONDS)).isEqualTo(5);
      inserting.commit();
    } finally {
      thread.shutdownNow();
    }

    assertThat(findings()).isEmpty();
    assertThat(tableAsOf("tag", before))
        .containsExactly("[0, z]", "[1, a]", "[1, a]", "[2, b]", "[2, b]");
    assertThat(tableAsOf("tag", now(db))).hasSize(6);
    assertThat(integrity.verify().unchecked()).anyMatch(it -> it.contains("than a baseline saw"));
    db.execute("insert into tag values (1, 'a')");
    assertThat(findings()).containsExactly("UNRECORDED_INSERT [1,\"a\"]");
  }

  @DatabaseTest
  void answersByKeyUnlessTheAnswerIsAmbiguous(Database db) throws SQLException {
    db.execute(
        "create table tag (n int, label varchar(9))", "create table line (k int not null, v int)");
    start(db, "tables:\n  tag:\n  line: {key: [k]}");
    Sql.execute(
        audited,
        "insert into tag values (1, 'a'), (1, 'a'), (2, null)",
        "insert into line values (1, 1), (1, 2), (2, 5)");
    Moment first = now(db);
    Sql.execute(audited, "update tag set n = 3 where n = 2", "update line set k = 3 where v = 2");

    assertThat(changes("tag", 3, null)).containsExactly("INSERT [2,null]", "UPDATE [3,null]");
    assertThat(changes("tag", "[2,null]")).hasSize(2);
    assertThat(changes("tag", "2", "null")).hasSize(2);
    assertThat(changes("tag", "[1,a]")).hasSize(2);
    assertThat(changes("line", 3)).containsExactly("INSERT [1]", "UPDATE [3]");
    assertThat(history.row("tag", 3, null).asOf(first))
        .map(ReadingTest::values)
        .hasValue("[2, null]");
    assertThat(history.row("tag", 1, "a").asOf(first)).map(ReadingTest::values).hasValue("[1, a]");
    assertThat(history.row("line", 1).asOf(now(db))).map(ReadingTest::values).hasValue("[1, 1]");
    assertThat(history.row("line", 3).asOf(first)).map(ReadingTest::values).hasValue("[1, 2]");
    assertThat(history.row("line", 1).blame().get("v").after())
        .containsValue(1)
        .doesNotContainValue(2);
    assertThatThrownBy(() -> history.row("line", 1).asOf(first))
        .isInstanceOf(UnanswerableException.class)
        .hasMessageContaining("several different rows had this key");
    assertThatThrownBy(() -> history.row("tag", 1, "a").blame())
        .isInstanceOf(UnanswerableException.class)
        .hasMessageContaining("several rows have this key");

    Sql.execute(
        audited,
        "alter table tag add column c int default 7",
        "update tag set c = 8 where n = 3",
        "alter table line add primary key (k)");
    assertThat(changes("tag", 3, null, 8))
        .containsExactly("INSERT [2,null]", "UPDATE [3,null]", "UPDATE [3,null,8]");
    assertThat(changes("tag", 1, "a", 7)).hasSize(2);
    assertThat(history.row("tag", 3, null, 8).blame().values())
        .extracting(it -> it.entry().rowKey())
        .containsExactly("[3,null]", "[2,null]", "[3,null,8]");
    assertThat(history.row("tag", 3, null, 8).asOf(first))
        .map(ReadingTest::values)
        .hasValue("[2, null]");
    start(db, "tables: [tag, line]");
    assertThat(findings()).isEmpty();
    assertThat(integrity.verify().unchecked()).anyMatch(it -> it.contains("key is unique now"));
  }

  @DatabaseTest
  void followsTheRowsThroughMigrations(Database db) throws SQLException {
    db.execute(
        "create table t (a int not null, b varchar(9), d int)",
        "insert into t values (1, 'p', 1), (1, 'p', 2), (2, 'q', 3)");
    start(db, "tables: [t]");
    history.baseline();
    Map<Moment, List<String>> contents = new LinkedHashMap<>();
    for (String script :
        List.of(
            "insert into t values (3, 'r', 4)",
            "alter table t rename column b to e; insert into t values (4, 's', 5)",
            "alter table t drop column d; update t set e = 'u' where a = 2",
            "delete from t where a = 1; alter table t add primary key (a); update t set e = 'v' where a = 3",
            (db.is(Engine.POSTGRESQL)
                    ? "alter table t drop constraint t_pkey"
                    : "alter table t drop primary key")
                + "; insert into t values (3, 'v'), (3, 'w')")) {
      Sql.execute(audited, script.split("; ", -1));
      contents.put(now(db), db.rows("select * from t").stream().sorted().toList());
      assertThat(findings()).as(script).isEmpty();
      for (Map.Entry<Moment, List<String>> moment : contents.entrySet()) {
        assertThat(tableAsOf("t", moment.getKey()))
            .as("%s after %s", moment.getKey(), script)
            .map(row -> row.replaceAll("\\W", ""))
            .isEqualTo(moment.getValue().stream().map(row -> row.replaceAll("\\W", "")).toList());
      }
    }

    db.execute("delete from t where a = 4");
    assertThat(findings()).containsExactly("UNRECORDED_DELETE [4,\"s\",5]");
  }

  @DatabaseTest
  void erasesHoldsAndPurges(Database db) throws Exception {
    db.execute(
        "create table mail (n int, address varchar(20))",
        "insert into mail values (1, 'ann@x'), (1, 'ann@x'), (2, 'bob@x'), (3, 'cy@x'), (3, 'cy@x')");
    start(db, "tables: [mail]");
    history.baseline();
    Sql.execute(
        audited,
        "insert into mail values (1, 'ann@x'), (4, 'dee@x')",
        "update mail set n = 987654 where n = 2",
        "alter table mail add column note varchar(9)",
        "update mail set address = 'bobby@x' where n = 987654",
        "update mail set note = 'secret' where n = 4",
        "update mail set n = 5 where n = 4",
        "delete from mail where n = 3");
    integrity.seal();

    integrity.erase(
        Erasure.because("request")
            .value("ann@x")
            .value("secret")
            .row("mail", 987654, "bobby@x", null));

    assertThat(db.rows("select row_key, old_row_key, old_row, new_row from audit_log").toString())
        .doesNotContain("ann@x", "bob", "987654", "secret")
        .contains("cy@x");
    assertThat(findings()).isEmpty();
    Sql.execute(audited, "delete from mail where n = 1");
    assertThat(findings()).isEmpty();

    LegalHold hold = integrity.hold("case", "mail", 3, "cy@x");
    Instant cutoff = Instant.now().plusMillis(1);
    Thread.sleep(5);
    integrity.purge(Purge.before(cutoff).force());
    assertThat(changes("mail", 3, "cy@x")).hasSize(4);
    assertThat(findings()).isEmpty();
    StringWriter page = new StringWriter();
    AuditReport.of(history.changes(), "all", integrity::verify).writeTo(page);
    assertThat(page.toString()).contains("cy@x");
    integrity.release(hold.id(), "closed");
    integrity.purge(Purge.before(cutoff).force());
    assertThat(db.count("audit_log")).isZero();
    assertThat(findings()).isEmpty();
  }

  @DatabaseTest
  void anErasureSparesRowsThatDifferOnlyInAnAddedOrDroppedColumn(Database db) throws SQLException {
    db.execute(
        "create table added (n int, label varchar(9))",
        "create table dropped (n int, label varchar(9))");
    start(db, "tables: [added, dropped]");
    history.baseline();
    Sql.execute(
        audited,
        "insert into added values (1, 'a'), (1, 'a'), (2, 'old'), (2, 'old'), (2, 'old'), (3, 'c')",
        "alter table added add column owner varchar(9)",
        "update added set owner = 'ann' where n = 1 " + onlyOne(db, "added"),
        "update added set owner = 'bob' where n = 1 and owner is null",
        "insert into added values (2, 'old', null)",
        "insert into dropped values (1, 'cy'), (1, 'dee')",
        "alter table dropped drop column label",
        "delete from dropped");
    integrity.release(integrity.hold("case", "dropped", 1, "dee").id(), "closed");

    assertThat(changes("added", 3, "c", "nobody")).isEmpty();
    assertThat(changes("added", 2, "old", null)).hasSize(4);
    integrity.erase(
        Erasure.because("request")
            .row("added", 1, "a", "ann")
            .row("added", 2, "old", null)
            .row("dropped", 1, "cy"));

    assertThat(db.rows("select row_key, old_row_key, old_row, new_row from audit_log").toString())
        .doesNotContain("ann", "old", "cy");
    assertThat(changes("added", 1, "a", "bob"))
        .containsExactly("INSERT [1,\"a\"]", "UPDATE [1,\"a\",\"bob\"]");
    assertThat(changes("dropped", 1, "dee")).containsExactly("INSERT [1,\"dee\"]", "DELETE [1]");
    assertThat(findings()).isEmpty();

    integrity.erase(Erasure.because("request").columns(List.of("label"), "dropped", 1, "dee"));
    assertThat(db.rows("select detail from audit_log_event where kind = 'HOLD'").toString())
        .doesNotContain("\"dee");
    assertThat(findings()).isEmpty();
  }

  @DatabaseTest
  void anErasedValueLeavesNoFindingAndNoExtraRow(Database db) throws SQLException {
    db.execute("create table note (n int, body varchar(30))");
    start(db, "tables: [note]");
    history.baseline();
    Sql.execute(
        audited,
        "insert into note values (1, 'ann@x'), (2, 'to ann@x'), (3, 'ann@x'), (4, 'none')",
        "update note set body = 'none' where n = 3",
        "update note set body = 'ann@x' where n = 4");
    integrity.erase(Erasure.because("request").value("ann@x"));

    for (String script :
        List.of(
            "insert into note values (5, 'none')",
            "delete from note where n = 1",
            "alter table note add column c varchar(9); update note set c = 'c' where n = 5")) {
      Sql.execute(audited, script.split("; ", -1));
      assertThat(findings()).as(script).isEmpty();
      assertThat(tableAsOf("note", now(db))).as(script).hasSize((int) db.count("note"));
    }

    // The row's first entry has had a pseudonym since the first erasure.
    integrity.erase(Erasure.because("request").row("note", 3, "none", null));
    assertThat(db.rows("select old_row, new_row from audit_log").toString()).doesNotContain(":3");

    Sql.execute(audited, "insert into note values (6, 'a', 'stays'), (6, 'b', 'secret')");
    integrity.erase(Erasure.because("request").value("secret"));
    Sql.execute(audited, "alter table note drop column body");
    assertThat(findings()).isEmpty();
  }

  /** Ends an UPDATE so that it changes one of the rows in which {@code n} is 1. */
  private static String onlyOne(Database db, String table) {
    return db.is(Engine.POSTGRESQL)
        ? "and ctid = (select min(ctid) from " + table + " where n = 1)"
        : "limit 1";
  }

  @DatabaseTest
  void erasuresAndHoldsReachAChangeTableThatLacksSomeColumns(Database db) throws Exception {
    db.execute("create table card (owner varchar(9), note varchar(9))");
    start(db, "tables:\n  card: {change-table: {columns: [owner]}}");
    Sql.execute(
        audited,
        "insert into card values ('ann', null), ('ann', 'other'), ('bob', 'x'), ('cy', 'y')");

    integrity.erase(Erasure.because("request").row("card", "ann", null));
    assertThat(db.rows("select owner from card_changes where owner is not null"))
        .containsExactlyInAnyOrder("ann", "bob", "cy");

    integrity.hold("case", "card", "bob", "x");
    Instant cutoff = Instant.now().plusMillis(1);
    Thread.sleep(5);
    integrity.purge(Purge.before(cutoff).withChangeTables().force());
    assertThat(db.rows("select owner from card_changes")).containsExactly("bob");
  }

  @DatabaseTest
  void tellsRowsApartThatDifferOnlyAfterTheirKeysAreCut(Database db) throws SQLException {
    String text = "repeat('x', 33000)";
    db.execute(
        "create table doc (n int, body %s)".formatted(db.is(Engine.H2) ? "varchar" : "text"),
        "insert into doc values (1, concat(%1$s, 'a')), (1, concat(%1$s, 'aa'))".formatted(text));
    start(db, "tables: [doc]");
    Map<Moment, List<String>> contents = new LinkedHashMap<>();
    for (String statement :
        List.of(
            "insert into doc values (1, concat(%1$s, 'b')), (2, concat(%1$s, 'b'))",
            "update doc set body = concat(%s, 'c') where body like '%%b'",
            "update doc set n = 3 where body like '%%a'",
            "insert into doc values (3, concat(%s, 'd'))",
            "delete from doc where body like '%%a'",
            "alter table doc add column c int",
            "update doc set n = 2")) {
      Sql.execute(audited, statement.formatted(text));
      contents.putIfAbsent(now(db), endings(db.rows("select n, body from doc")));
      if (statement.contains("'d'")) {
        history.baseline();
      }
    }
    assertThat(changes("doc", 3, "x".repeat(33_000) + "d")).isNotEmpty();
    assertThat(findings()).isEmpty();
    for (Map.Entry<Moment, List<String>> moment : contents.entrySet()) {
      assertThat(endings(tableAsOf("doc", moment.getKey()))).isEqualTo(moment.getValue());
    }
  }

  private static List<String> endings(List<String> rows) {
    return rows.stream().map(row -> row.replaceAll("null|[^0-9a-d]", "")).sorted().toList();
  }
}
