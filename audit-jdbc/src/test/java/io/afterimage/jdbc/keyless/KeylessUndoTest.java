package io.afterimage.jdbc.keyless;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.Moment;
import io.afterimage.jdbc.history.Undo;
import io.afterimage.jdbc.history.UndoRefusedException;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import io.afterimage.jdbc.support.UserTriggers;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;

/** Undoing changes to tables whose rows can share a key. */
class KeylessUndoTest {

  /** Runs the statements in one transaction, and returns its undo. */
  private static Undo undoOf(Database db, DataSource audited, String... statements)
      throws SQLException {
    try (Connection connection = audited.getConnection()) {
      connection.setAutoCommit(false);
      Sql.execute(connection, statements);
      connection.commit();
    }
    return AuditHistory.of(audited).revert(lastTransaction(db));
  }

  private static long lastTransaction(Database db) throws SQLException {
    return Long.parseLong(
        db.value("select tx_id from audit_log where id = (select max(id) from audit_log)"));
  }

  private static Moment now(Database db) throws SQLException {
    return Moment.afterEntry(Long.parseLong(db.value("select max(id) from audit_log")));
  }

  private static List<String> rows(Database db, String table) throws SQLException {
    return db.rows("select * from " + table).stream().sorted().toList();
  }

  private static void assertRefused(Undo undo, String reason) {
    assertThatThrownBy(undo::apply)
        .isInstanceOf(UndoRefusedException.class)
        .hasMessageContaining(reason);
  }

  @DatabaseTest
  void findsRowsByTheirExactValuesAndCountsCopies(Database db) throws SQLException {
    String text = db.is(Engine.H2) ? "varchar_ignorecase(9)" : "varchar(9)";
    boolean isPostgres = db.is(Engine.POSTGRESQL);
    String json = db.is(Engine.H2) ? "json '{\"b\": 1, \"a\": 2}'" : "'{\"b\": 1, \"a\": 2}'";
    String bytes = isPostgres ? "'\\x00ff'" : "x'00ff'";
    String point = db.is(Engine.H2) ? "'POINT (1 2)'" : "point(1, 2)";
    for (String table : List.of("by_proxy", "by_trigger")) {
      db.execute(
          "create table %s (word %s, n int, weight float4, doc json, data %s, place %s)"
              .formatted(
                  table,
                  text,
                  isPostgres ? "bytea" : "blob",
                  db.is(Engine.H2) ? "geometry" : "point"));
    }
    DataSource audited = db.wrap("tables: {by_proxy: {}, by_trigger: {capture: trigger}}");

    for (String table : List.of("by_proxy", "by_trigger")) {
      String insert =
          "insert into %s values ('%%s', null, 0.1, %s, %s, %s)"
              .formatted(table, json, bytes, point);
      String words = "select concat('<', word, '>'), n from " + table;
      Sql.execute(audited, insert.formatted("A"), insert.formatted("a "), insert.formatted("a"));
      Undo oneOfThree = undoOf(db, audited, insert.formatted("a"));
      Undo last = undoOf(db, audited, insert.formatted("a"));

      assertThat(oneOfThree.preview()).hasSize(1);
      assertThat(oneOfThree.apply()).hasSize(1);
      assertRefused(oneOfThree, "already been applied");
      undoOf(db, audited, "update " + table + " set n = 1", "update " + table + " set n = 2")
          .apply();
      undoOf(db, audited, "delete from " + table).apply();
      assertThat(db.rows(words))
          .containsExactlyInAnyOrder("<A>|null", "<a >|null", "<a>|null", "<a>|null");

      Sql.execute(audited, "update " + table + " set n = 3");
      assertRefused(last, "No row has these values");
    }
  }

  @DatabaseTest
  void skipsOnlyTheMissingCopiesAndFollowsAddedColumns(Database db) throws SQLException {
    db.execute(
        "create table label (doc int, word varchar(9))", "insert into label values (1, 'a')");
    DataSource audited = db.wrap("tables: [label]");
    Undo undo =
        undoOf(
            db,
            audited,
            "insert into label values (2, 'a'), (3, 'a'), (3, 'a')",
            "update label set doc = 1, word = 'b' where doc = 2");
    Sql.execute(audited, "delete from label where word = 'b'", "alter table label add note int");

    List<Undo.Conflict> skipped = new ArrayList<>();
    assertThat(undo.skippingConflicts(skipped::add).apply()).hasSize(2);
    assertThat(skipped)
        .singleElement()
        .satisfies(it -> assertThat(it.key().get("word")).isEqualTo("b"));
    assertThat(rows(db, "label")).containsExactly("1|a|null");

    // Reverting the undo makes it possible again.
    AuditHistory.of(audited).revert(lastTransaction(db)).apply();
    assertThat(undo.skippingConflicts(skipped::add).preview()).hasSize(2);
    Sql.execute(audited, "update label set note = 7 where doc = 3");
    assertThat(undo.skippingConflicts(skipped::add).preview()).isEmpty();
  }

  @DatabaseTest
  void neverChoosesAmongRowsThatDifferOnlyInAMaskedColumn(Database db) throws SQLException {
    db.execute(
        "create table card (owner int, pin varchar(9))", "insert into card values (1, 'first')");
    DataSource audited = db.wrap("tables: {card: {mask: [pin]}}");

    Undo one = undoOf(db, audited, "insert into card values (1, 'second')");
    assertRefused(one, "differ in columns that the entry lacks");
    List<Undo.Step> both = undoOf(db, audited, "update card set owner = 2").apply();
    assertThat(both).hasSize(2).asString().doesNotContain("first", "second");
    assertThat(rows(db, "card")).containsExactly("1|first", "1|second");

    // The one row that is left is not the one that was inserted.
    Undo deletion = undoOf(db, audited, "delete from card where pin = 'second'");
    assertRefused(one, "has changed since");
    deletion.supply(AuditHistory.of(audited).row("card", 1), "pin", "first").apply();

    Undo pins = undoOf(db, audited, "update card set pin = 'third'");
    pins.supply(AuditHistory.of(audited).row("card", 1), "pin", "first").apply();
    undoOf(db, audited, "insert into card values (1, 'first')").apply();
    assertThat(rows(db, "card")).containsExactly("1|first", "1|first");
  }

  @DatabaseTest
  void revertsCascadesAndRestoresRowsAndChildren(Database db) throws SQLException {
    db.execute(
        "create table doc (id int primary key)",
        "create table label (doc int, word varchar(9), foreign key (doc) references doc (id) on delete cascade on update cascade)",
        "create table link (doc int, foreign key (doc) references doc (id) on delete set null on update cascade)");
    DataSource audited = db.wrap("tables: [doc, label, link]");
    AuditHistory history = AuditHistory.of(audited);
    Sql.execute(
        audited,
        "insert into doc values (1), (2)",
        "insert into label values (1, 'a'), (1, 'a'), (2, 'a')",
        "insert into link values (1), (1), (null)");

    undoOf(db, audited, "update doc set id = id + 10").apply();
    undoOf(db, audited, "delete from doc").apply();
    assertThat(rows(db, "label")).containsExactly("1|a", "1|a", "2|a");

    Moment beforeDelete = now(db);
    Sql.execute(audited, "delete from doc where id = 1");
    Undo restore = history.row("doc", 1).restore(beforeDelete).withChildren();
    assertThat(restore.apply()).hasSize(5);
    assertThat(restore.apply()).isEmpty();
    assertThat(rows(db, "link")).containsExactly("1", "1", "null");

    Sql.execute(
        audited,
        "update label set word = 'b' where doc = 2",
        "update label set word = 'c' where doc = 2",
        "delete from label where doc = 1");
    history.row("label", 2, "c").restore(beforeDelete).apply();
    Sql.execute(audited, "alter table label add note int");
    Undo deleted = history.row("label", 1, "a").restore(beforeDelete);
    assertThat(deleted.apply()).hasSize(2);
    assertThat(deleted.apply()).isEmpty();
    assertThat(rows(db, "label")).containsExactly("1|a|null", "1|a|null", "2|a|null");
  }

  @DatabaseTest
  void aConfiguredKeyServesUntilRowsShareIt(Database db) throws SQLException {
    db.execute(
        "create table line (code int, item varchar(9), qty int)",
        "create table part (code int not null unique, item varchar(9), qty int)");
    DataSource audited = db.wrap("tables: {line: {key: [code]}, part: {}}");

    for (String table : List.of("line", "part")) {
      Sql.execute(audited, "insert into " + table + " values (1, 'a', 1), (2, 'b', 1)");
      Undo update = undoOf(db, audited, "update " + table + " set qty = 5, code = code + 10");
      Sql.execute(audited, "update " + table + " set item = 'c' where code = 11");
      update.apply();
      Undo delete = undoOf(db, audited, "delete from " + table + " where code = 2");
      Sql.execute(audited, "insert into " + table + " values (2, 'd', 1)");
      assertRefused(delete, "Another row has taken the key");
      assertThat(rows(db, table)).containsExactly("1|c|1", "2|d|1");
    }

    undoOf(db, audited, "insert into line values (1, 'c', 1), (1, 'e', 1)").apply();
    Sql.execute(audited, "insert into line values (1, 'e', 1)");
    Moment then = now(db);
    undoOf(db, audited, "delete from line where item = 'e'").apply();
    undoOf(db, audited, "update line set qty = 7", "delete from line").apply();
    Sql.execute(
        audited, "update line set qty = 9 where item = 'c'", "delete from line where item = 'e'");
    AuditHistory.of(audited).row("line", 1).restore(then).apply();
    assertThat(rows(db, "line")).containsExactly("1|c|1", "1|e|1", "2|d|1");
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.POSTGRESQL, Engine.MARIADB},
      because = "H2's triggers are Java classes")
  void correctsWhatTriggersWrite(Database db) throws SQLException {
    db.execute(
        "create table song (name varchar(9), updated_at timestamp(6) null)",
        "create table log (name varchar(9))",
        "create table total (songs int)",
        "create table shout (word varchar(9))",
        "insert into total values (0)");
    UserTriggers.assign(db, "song", "new.updated_at = localtimestamp(6)");
    UserTriggers.run(db, "after insert", "song", "update total set songs = songs + 1");
    UserTriggers.run(db, "after delete", "song", "update total set songs = songs - 1");
    UserTriggers.run(db, "after update", "song", "insert into log values (new.name)");
    DataSource audited = db.wrap("capture: trigger\ntables: [song, log, total, shout]");

    Undo insert = undoOf(db, audited, "insert into song (name) values ('a'), ('a')");
    undoOf(db, audited, "update song set name = 'b'", "update song set name = 'c'").apply();
    assertThat(db.rows("select name from song")).containsExactly("a", "a");
    assertThat(rows(db, "log")).isEmpty();
    insert.apply();
    assertThat(rows(db, "song")).isEmpty();
    assertThat(rows(db, "total")).containsExactly("0");

    // Skipping a row that triggers keep from its old values leaves it as it is.
    Sql.execute(audited, "insert into shout values ('a'), ('X')");
    Undo rewritten = undoOf(db, audited, "update shout set word = concat(word, 'B')");
    for (String moment : List.of("before insert", "before update")) {
      UserTriggers.run(
          db,
          moment,
          "shout",
          (db.is(Engine.MARIADB) ? "set " : "") + "new.word = upper(new.word)");
    }
    assertRefused(rewritten, "A trigger or a rule");
    assertThat(rewritten.skippingConflicts(conflict -> {}).apply()).hasSize(1);
    assertThat(rows(db, "shout")).containsExactly("X", "aB");
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.POSTGRESQL, Engine.H2},
      because = "MariaDB has no row ids")
  void revertsABulkWriteToATableWithoutAnIndex(Database db) throws SQLException {
    if (db.is(Engine.POSTGRESQL)) {
      db.execute(
          "create table reading (n int, part int, amount numeric) partition by list (part)",
          "create table reading_0 partition of reading for values in (0)",
          "create table reading_1 partition of reading default");
    } else {
      db.execute("create table reading (n int, part int, amount numeric(3, 2))");
    }
    db.execute(
        "insert into reading select x / 2, mod(x / 2, 2), 1.0 from " + db.series(1, 240),
        "insert into reading values (1, 1, 1.00)");
    List<String> before = rows(db, "reading");
    DataSource audited = db.wrap("tables: [reading]");

    undoOf(db, audited, "update reading set n = n + 1, part = 1 - part").apply();

    assertThat(rows(db, "reading")).isEqualTo(before);
  }
}
