package io.afterimage.jdbc.triggers;

import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.MARIADB;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.UndoRefusedException;
import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.support.Await;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.Json;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** Triggers whose table has had its key or its types changed. */
class OutdatedTriggerTest {
  private static final String SEAT = "capture: trigger\ntables: [seat]";
  private static final String BOOK = "update seat set n = n + 1";

  private static void createSeat(Database db) throws SQLException {
    db.execute(
        "create table seat (id int not null, hall int not null, n int, constraint seat_key primary key (id))",
        "insert into seat values (1, 7, 0)");
  }

  private static String[] newKey(Database db, String columns) {
    return db.is(MARIADB)
        ? new String[] {"alter table seat drop primary key, add primary key (" + columns + ")"}
        : new String[] {
          "alter table seat drop constraint seat_key",
          "alter table seat add constraint seat_key primary key (" + columns + ")"
        };
  }

  private static AuditSetup install(Database db, String yaml) throws SQLException {
    AuditSetup setup = AuditSetup.of(db.pool(), Database.config(yaml));
    setup.install();
    return setup;
  }

  @DatabaseTest
  void aNewPrimaryKeyIsFollowedByTheWrapperAndThenRenewed(Database db) throws SQLException {
    createSeat(db);
    AuditDataSource audited = db.wrap(SEAT);
    AuditSetup setup = AuditSetup.of(db.pool(), Database.config(SEAT));
    try (Connection c = audited.getConnection()) {
      Sql.execute(c, BOOK);
      Sql.execute(c, newKey(db, "id, hall"));
      Sql.execute(c, BOOK);
    }
    Await.until("the triggers are renewed", () -> renewed(audited, setup));
    try (Connection c = audited.getConnection()) {
      db.execute(BOOK);
      db.execute(newKey(db, "hall, id"));
      Sql.execute(c, BOOK);
    }

    assertThat(db.trail())
        .extracting(Entry::rowKey)
        .containsExactly("[1]", "[1,7]", "[1,7]", "[7,1]");
  }

  private static boolean renewed(AuditDataSource audited, AuditSetup setup) throws SQLException {
    audited.getConnection().close();
    return setup.faults().isEmpty();
  }

  @DatabaseTest
  void aNewPrimaryKeyIsAFaultUntilTheTriggersAreRenewed(Database db) throws SQLException {
    createSeat(db);
    AuditSetup setup = install(db, SEAT);
    db.execute(newKey(db, "hall"));

    assertThat(setup.faults()).singleElement().asString().contains("out of date");
  }

  @DatabaseTest
  void anotherClientsNewKeyIsNoticedWithoutAWriteToThatTable(Database db) throws SQLException {
    createSeat(db);
    db.execute(newKey(db, "id, hall"));
    db.execute("create table misc (id int)");
    AuditDataSource audited = db.wrap(SEAT);
    AuditSetup setup = AuditSetup.of(db.pool(), Database.config(SEAT));

    db.execute(newKey(db, "hall, id"));
    Await.until(
        "the triggers are renewed",
        () -> {
          Sql.execute(audited, "delete from misc");
          return renewed(audited, setup);
        });
    db.execute(BOOK);

    assertThat(db.trail()).extracting(Entry::rowKey).containsExactly("[7,1]");
  }

  @DatabaseTest
  @OnlyOn(
      value = {H2, POSTGRESQL},
      because = "MariaDB's triggers cannot read the catalog as they fire")
  void otherClientsWriteTheNewKeyAtOnce(Database db) throws SQLException {
    createSeat(db);
    install(db, SEAT);
    db.execute(BOOK);
    db.execute(newKey(db, "hall, id"));
    db.execute(BOOK, "update seat set hall = 8");

    assertThat(db.trail()).extracting(Entry::rowKey).containsExactly("[1]", "[7,1]", "[8,1]");
    assertThat(db.trail().get(2).oldRowKey()).isEqualTo("[7,1]");
  }

  @DatabaseTest
  @OnlyOn(
      value = {H2, POSTGRESQL},
      because = "MariaDB's triggers cannot read the catalog as they fire")
  void aTableThatHasLostItsKeyColumnIsKeyless(Database db) throws SQLException {
    createSeat(db);
    install(db, SEAT);
    db.execute("alter table seat drop column id");

    db.execute(BOOK, "alter table seat add primary key (hall)", BOOK);

    assertThat(db.trail()).extracting(it -> Json.parse(it.rowKey()).size()).containsExactly(2, 1);
  }

  @DatabaseTest
  void aConfiguredKeyStaysAndAMaskedColumnJoinsNoKey(Database db) throws SQLException {
    for (String options : List.of("{key: id}", "{mask: hall}")) {
      Database own = db.sibling();
      createSeat(own);
      install(own, "capture: trigger\ntables:\n  seat: " + options);
      own.execute(newKey(own, "hall, id"));
      own.execute(BOOK);

      assertThat(own.targets()).containsExactly("UPDATE seat [1]");
    }
  }

  private static List<String> gaps(Database db) throws SQLException {
    return db.rows("select detail from audit_log_event where kind = 'GAP' order by id");
  }

  @DatabaseTest
  @OnlyOn(value = MARIADB, because = "the other engines' triggers follow the table as they fire")
  void entriesThatLackANewColumnGetAGapAndCannotBeUndone(Database db) throws Exception {
    createSeat(db);
    install(db, SEAT);
    // The table's creation must not pass for the time of the DDL.
    db.execute(BOOK, "do sleep(1)", "alter table seat add price int", "update seat set price = 9");

    AuditDataSource audited = db.wrap(SEAT);

    assertThat(gaps(db)).singleElement().asString().contains("\"missing\":[\"price\"]");
    AuditHistory history = AuditHistory.of(audited);
    assertThatThrownBy(history.revert(db.trail().get(1).txId())::apply)
        .isInstanceOf(UndoRefusedException.class)
        .hasMessageContaining("price");
    assertThat(history.revert(db.trail().get(0).txId()).preview()).hasSize(1);
    // The other columns are complete, so a change to them is not excused.
    db.execute("truncate seat");
    assertThat(AuditIntegrity.of(audited).verify().findings()).hasSize(1);
  }

  @DatabaseTest
  @OnlyOn(value = MARIADB, because = "the other engines' triggers follow the table as they fire")
  void entriesUnderTheOldKeyGetAGapButTheWrappersOwnDoNot(Database db) throws SQLException {
    createSeat(db);
    AuditSetup setup = install(db, SEAT);
    try (AuditDataSource audited = db.wrap(SEAT);
        Connection c = audited.getConnection()) {
      Sql.execute(c, BOOK, "alter table seat add price int", BOOK);
    }
    setup.install();
    assertThat(gaps(db)).isEmpty();

    db.execute(newKey(db, "hall"));
    db.execute(BOOK);
    setup.install();

    assertThat(gaps(db)).singleElement().asString().contains("earlier key");
  }

  @DatabaseTest
  @OnlyOn(value = POSTGRESQL, because = "only PostgreSQL's partitions are tables of their own")
  void aNewPartThatGainedOrLostRowsUnrecordedGetsAGap(Database db) throws SQLException {
    String yaml = "capture: trigger\ntables: [visit, seat]";
    createSeat(db);
    db.execute("create table visit (id int primary key) partition by list (id)");
    AuditSetup setup = install(db, yaml);
    db.execute(
        "create table covered partition of visit for values in (1)",
        "insert into visit values (1)",
        "truncate visit",
        "create table filled partition of visit for values in (2)",
        "create table truncated partition of visit for values in (3)",
        "insert into visit values (2), (3)",
        "truncate truncated",
        "create table attached (id int primary key)",
        "insert into attached values (4)",
        "alter table visit attach partition attached for values in (4)",
        "create table empty_child () inherits (seat)",
        "create table written_child () inherits (seat)",
        "insert into written_child values (2, 7, 0)");

    setup.install();

    assertThat(gaps(db).stream().map(detail -> detail.split(" ", 2)[0]))
        .containsExactlyInAnyOrder("public.truncated", "public.attached", "public.written_child");
    assertThat(AuditIntegrity.of(db.wrap(yaml)).verify().findings()).isEmpty();
    assertThat(gaps(db)).hasSize(3);
  }

  @DatabaseTest
  @OnlyOn(value = POSTGRESQL, because = "it tests PostgreSQL's CREATE TYPE and ALTER TYPE")
  void aTypeThatIsReplacedUnderItsNameDoesNotBreakSessions(Database db) throws SQLException {
    // The type as it was and as it is, the column's type, and its value in the image.
    String[][] replacements = {
      {"type kind as enum ('7', 'x')", "type kind as enum ('7', 'y')", "kind", "7", "\"7\""},
      {"type kind as enum ('7')", "type kind as enum ('y', '7')", "kind[]", "{7}", "\"{7}\""},
      {"domain kind as int", "domain kind as text", "kind", "7", "\"7\""},
      {"type kind as (a int)", "type kind as (b text)", "kind", "(7)", "\"(7)\""}
    };
    for (String[] types : replacements) {
      db.execute(
          "create " + types[0],
          "create table seat (id int primary key, k " + types[2] + ", n int)",
          "insert into seat values (1, '" + types[3] + "', 0)");
      AuditSetup setup = install(db, SEAT);
      Connection session = db.connect();
      Sql.execute(session, BOOK);

      db.execute(
          "alter type kind rename to old_kind",
          "create " + types[1],
          "alter table seat alter k type %1$s using k::text::%1$s".formatted(types[2]),
          "drop type old_kind");
      Sql.execute(session, BOOK);
      assertThat(setup.faults()).singleElement().asString().contains("out of date");
      setup.install();
      Sql.execute(session, BOOK);

      assertThat(setup.faults()).isEmpty();
      assertThat(db.trail().stream().skip(1).map(entry -> entry.after().get("k").toString()))
          .containsExactly(types[4], types[4]);
      db.execute("drop table seat", "drop type kind", "delete from audit_log");
    }
  }

  @DatabaseTest
  @OnlyOn(
      value = POSTGRESQL,
      because = "only PostgreSQL reads its catalog under the transaction's snapshot")
  void aSnapshotFromBeforeAChangeOfTypeRecordsTheNewType(Database db) throws SQLException {
    createSeat(db);
    install(db, SEAT);
    Connection session = db.connect();
    Sql.execute(session, BOOK, "begin isolation level repeatable read", "select 1");
    db.execute("alter table seat alter n type text");

    Sql.execute(session, "insert into seat values (2, 7, 'free')", "commit");

    assertThat(db.changes()).last().isEqualTo("INSERT seat {id:2,hall:7,n:'free'}");
  }
}
