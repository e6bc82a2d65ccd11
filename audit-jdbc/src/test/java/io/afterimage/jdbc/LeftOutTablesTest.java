package io.afterimage.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.AuditConfig;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What {@code name: false} and patterns leave out, and what the start says of it. */
class LeftOutTablesTest {
  private static void create(Database db, List<String> tables) throws SQLException {
    for (String table : tables) {
      db.execute("create table " + table + " (id int primary key)");
    }
  }

  @DatabaseTest
  void theNarrowerItemDecidesInAnyOrder(Database db) throws SQLException {
    List<String> tables =
        List.of(
            "book",
            "visit",
            "log_a",
            "log_keep_a",
            "log_keep_b",
            "log_app",
            "log_old",
            "flyway_schema_history",
            "databasechangelog",
            "databasechangeloglock");
    create(db, tables);
    List<String> items =
        new ArrayList<>(
            List.of(
                "'*'",
                "visit: false",
                "log_*: false",
                "log_keep_*",
                "log_keep_b: false",
                "log_app",
                "'*_old'",
                "'gone?': false",
                "tmp_*: false",
                "databasechangeloglock"));
    for (int id = 0; id < 2; id++) {
      AuditDataSource source = db.wrap("tables:\n- " + String.join("\n- ", items));
      for (String table : tables) {
        Sql.execute(source, "insert into " + table + " values (" + id + ")");
      }
      Sql.execute(source, "create table tmp_" + id + " as select * from book");
      Collections.reverse(items);
    }

    List<String> audited = List.of("book", "log_keep_a", "log_app", "databasechangeloglock");
    assertThat(db.rows("select lower(table_name) from audit_log order by id"))
        .containsExactlyElementsOf(Stream.concat(audited.stream(), audited.stream()).toList());
  }

  @DatabaseTest
  void aTableThatIsLeftOutLosesItsTriggers(Database db) throws SQLException {
    create(db, List.of("book"));
    db.execute(
        db.is(Engine.POSTGRESQL)
            ? "create table visit (id int primary key) partition by range (id);"
                + " create table early partition of visit default"
            : "create table visit (id int primary key)");
    AuditConfig all = Database.config("{capture: trigger, tables: '*'}");
    db.wrap(all);
    AuditConfig fewer = all.toBuilder().excludeTable("visit").build();

    assertThat(AuditSetup.of(db.pool(), fewer).script()).contains("DROP TRIGGER");
    assertThatThrownBy(() -> db.wrap(fewer.toBuilder().validateOnly(true).build()))
        .hasMessageContaining(db.name("visit") + " are installed, but it is left out");

    // Until the check, the previous start's tables stay audited, unless they are left out.
    AuditDataSource source = db.wrap(fewer.toBuilder().deferTableCheck(true).build());
    Sql.execute(source, "insert into visit values (1)");
    db.execute("insert into visit values (2)", "insert into book values (3)");

    assertThat(db.changes()).containsExactly("INSERT book {id:3}");
    assertThat(AuditSetup.of(db.pool(), fewer).faults()).isEmpty();
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, because = "only it has partitions and child tables")
  void aPartOfAnAuditedTableCannotBeLeftOut(Database db) throws SQLException {
    db.execute(
        "create table visit (id int primary key) partition by range (id)",
        "create table early partition of visit default",
        "create table loan (id int); create table \"Loan\" (id int)");

    assertThatThrownBy(() -> db.wrap("tables: {'*': , early: false, loan: false}"))
        .hasMessageContainingAll("recorded as those of public.visit", "would leave out all of");

    db.execute("create schema sales; create table sales.book (id int); create table book (id int)");
    assertThatThrownBy(
            () ->
                db.wrap(
                    "tables: {sales.book: , book: false}",
                    pool -> pool.setConnectionInitSql("set search_path = public, sales")))
        .hasMessageContaining("although one is listed");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.H2, because = "the line is the same on all engines")
  void theStartLogsOneShortLine(Database db) throws SQLException {
    create(db, IntStream.range(10, 23).mapToObj(n -> "t" + n).toList());
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    PrintStream original = System.err;
    db.closeLater(() -> System.setErr(original));
    System.setErr(new PrintStream(log, true, UTF_8));

    db.wrap("tables: {'*': , t10: false, t11: {capture: trigger}}").checkTables();
    db.wrap("tables: ['gone?']");

    assertThat(log.toString(UTF_8).lines().filter(line -> line.contains("StartupLog")))
        .satisfiesExactly(
            line ->
                assertThat(line)
                    .contains(
                        "INFO", "Auditing 12 tables (1 with triggers) into PUBLIC.AUDIT_LOG: T11,")
                    .endsWith("T20 and 2 more. Left out: T10."),
            line -> assertThat(line).contains("WARN", "Nothing is audited"));
  }
}
