package io.afterimage.jdbc.keyless;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.queue.AuditQueue;
import io.afterimage.jdbc.queue.Subscription;
import io.afterimage.jdbc.replica.Conflict;
import io.afterimage.jdbc.replica.Replica;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.OtherEngines;
import io.afterimage.jdbc.support.Sql;
import io.afterimage.jdbc.support.UserTriggers;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;

/** The replica, the queue and change tables, for tables whose rows can share a key. */
class KeylessReplicaTest {
  private static final String OUT =
      "subscriptions: {out: {by: transaction, max-retries: 0, snapshot: true}}\n";

  /** Returns the errors of the dead letters. */
  private static List<String> replicate(DataSource audited, Database copy) throws Exception {
    Replica.of(audited, "out", copy.pool()).consumer().drain();
    return AuditQueue.of(audited).subscription("out").deadLetters(10).stream()
        .map(Subscription.DeadLetter::error)
        .toList();
  }

  private static void assertSameRows(Database db, Database copy, String... queries)
      throws SQLException {
    for (String query : queries) {
      assertThat(copy.rows("select " + query))
          .as(query)
          .containsExactlyInAnyOrderElementsOf(db.rows("select " + query));
    }
  }

  @DatabaseTest
  void theCopyEndsWithTheSameCounts(Database db) throws Exception {
    Database copy = db.sibling();
    for (Database each : List.of(db, copy)) {
      each.execute(
          "create table doc (id int primary key)",
          "create table label (doc int, word varchar(9), foreign key (doc) references doc (id) on delete cascade on update cascade)",
          "create table link (doc int, foreign key (doc) references doc (id) on delete set null on update cascade)",
          "create table pair (a int, b int, foreign key (a) references doc (id) on delete cascade on update cascade, foreign key (b) references doc (id) on delete set null on update cascade)",
          "create table line (code int, item varchar(9))",
          "create table part (code int not null unique, item varchar(9))",
          "insert into doc values (1), (2), (3)",
          "insert into label values (1, 'a')");
    }
    db.execute(
        "insert into label values (1, 'a'), (1, 'a'), (1, 'A'), (2, 'a'), (3, null), (3, null)",
        "insert into link values (1), (1), (2), (null)",
        "insert into line values (1, 'a'), (1, 'a'), (2, 'b')",
        "insert into pair values (1, 2), (1, 2), (2, 1), (2, 3), (3, 3)",
        "insert into part values (1, 'a')");
    String[] all = {"* from label", "* from link", "* from pair", "* from line", "* from part"};
    DataSource audited =
        db.wrap(
            OUT
                + "capture: trigger\ntables: {doc: {}, label: {}, link: {}, pair: {}, line: {key: [code]}, part: {}}");
    assertThat(replicate(audited, copy)).isEmpty();
    assertSameRows(db, copy, all);

    Sql.execute(
        audited,
        "insert into label values (2, 'a')",
        "update label set word = 'c' where word is null",
        "update doc set id = id - 1",
        "delete from doc where id = 1",
        "insert into line values (2, 'c'), (2, 'b')",
        "update line set item = 'd' where item = 'b'",
        "delete from line where item = 'c'",
        "update part set code = 2");
    assertThat(replicate(audited, copy)).isEmpty();
    assertSameRows(db, copy, all);

    copy.execute("delete from label where word = 'c'");
    Sql.execute(audited, "update label set word = 'e' where word = 'c'");
    assertThat(replicate(audited, copy)).singleElement().asString().contains("does not exist");
    AuditQueue.of(audited).subscription("out").retryAll();
    Replica.of(audited, "out", copy.pool())
        .onConflict(conflict -> Conflict.Resolution.OVERWRITE)
        .consumer()
        .drain();
    assertSameRows(db, copy, all);
  }

  @DatabaseTest
  void aChildWithTriggerCaptureFollowsAParentWithout(Database db) throws Exception {
    Database copy = db.sibling();
    for (Database each : List.of(db, copy)) {
      each.execute(
          "create table doc (id int primary key)",
          "create table label (doc int, foreign key (doc) references doc (id) on delete cascade on update cascade)",
          "create table page (id int primary key, doc int, foreign key (doc) references doc (id) on update cascade)",
          "insert into doc values (1), (2)",
          "insert into label values (1), (1), (2), (2)");
    }
    DataSource audited =
        db.wrap(OUT + "tables: {doc: {}, label: {capture: trigger}, page: {capture: trigger}}");

    Sql.execute(audited, "delete from doc where id = 1", "update doc set id = 3");

    assertThat(replicate(audited, copy)).isEmpty();
    assertThat(copy.rows("select * from label")).containsExactly("3", "3");

    Sql.execute(
        audited,
        "insert into doc values (4), (5)",
        "insert into label values (4), (5), (5)",
        "insert into page values (1, 3), (2, 4), (3, 5)",
        "update doc set id = id - 1",
        // These look like the cascade, but the replica must make them itself.
        "update label set doc = 3 where doc = 4",
        "update page set doc = 3 where doc = 4");
    assertThat(replicate(audited, copy)).isEmpty();
    assertSameRows(db, copy, "* from label", "* from page");

    // No write fails here, so nothing but the result shows a child that has moved twice.
    Sql.execute(audited, "delete from label", "delete from page where doc = 2");
    Sql.execute(audited, "update doc set id = id - 1");
    assertThat(replicate(audited, copy)).isEmpty();
    assertSameRows(db, copy, "* from label", "* from page");
  }

  @DatabaseTest
  void neverChoosesAmongRowsThatWereLoadedWithTheirMaskedValues(Database db) throws Exception {
    Database copy = db.sibling();
    for (Database each : List.of(db, copy)) {
      each.execute(
          "create table card (owner int, pin varchar(9))",
          "insert into card values (1, 'first'), (1, 'second')");
    }
    DataSource audited = db.wrap(OUT + "tables: {card: {mask: [pin]}}");
    Sql.execute(
        audited,
        "update card set owner = 2",
        "insert into card values (3, 'third'), (3, 'fourth')",
        "delete from card where pin = 'third'");
    assertThat(replicate(audited, copy)).isEmpty();

    Sql.execute(audited, "delete from card where pin = 'second'");

    assertThat(replicate(audited, copy)).singleElement().asString().containsIgnoringCase("pin");
    assertThat(copy.rows("select * from card"))
        .containsExactlyInAnyOrder("2|first", "2|second", "3|null");
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.POSTGRESQL, Engine.MARIADB},
      because = "H2's triggers are Java classes")
  void theSameTriggersInTheCopyAddNoRows(Database db) throws Exception {
    Database copy = db.sibling();
    for (Database each : List.of(db, copy)) {
      each.execute(
          "create table song (name varchar(9), updated_at timestamp(6) null)",
          "create table log (name varchar(9))",
          "create table total (songs int)",
          "insert into total values (0)");
      UserTriggers.assign(each, "song", "new.updated_at = localtimestamp(6)");
      UserTriggers.run(each, "after insert", "song", "update total set songs = songs + 1");
      UserTriggers.run(each, "after update", "song", "insert into log values (new.name)");
    }
    DataSource audited = db.wrap(OUT + "capture: trigger\ntables: [song, log, total]");
    Sql.execute(
        audited, "insert into song (name) values ('a'), ('a')", "update song set name = 'b'");
    assertThat(replicate(audited, copy)).isEmpty();
    Sql.execute(
        audited,
        "update song set name = 'c'",
        "insert into log values ('c')",
        "update total set songs = 9");
    assertThat(replicate(audited, copy)).isEmpty();

    assertSameRows(db, copy, "name from song", "* from log", "* from total");
  }

  @DatabaseTest
  void messagesAndChangeTablesHaveOnlyTheChosenColumns(Database db) throws Exception {
    db.execute(
        "create table card (owner int, note varchar(9), pin varchar(9))",
        "insert into card values (1, 'private', 'secret'), (1, 'private', 'secret')");
    DataSource audited =
        db.wrap(
            """
            tables:
              card: {mask: [pin], change-table: {name: card_log, columns: [owner], values: new}}
            subscriptions:
              out: {snapshot: true, columns: [card.owner]}
            """);
    Sql.execute(audited, "update card set note = 'other'", "update card set owner = 2");

    List<AuditEntry> messages = new ArrayList<>();
    AuditQueue.of(audited).subscription("out").eachMessage(messages::add).drain();

    assertThat(messages)
        .extracting(it -> it.operation() + " " + it.oldRowKey() + " " + it.rowKey())
        .containsExactly(
            "SNAPSHOT null [1]",
            "SNAPSHOT null [1]",
            "UPDATE null [1]",
            "UPDATE null [1]",
            "UPDATE [1] [2]",
            "UPDATE [1] [2]");
    assertThat(messages).allSatisfy(it -> assertThat(it.after()).hasSize(1));
    assertThat(db.rows("select * from card_log"))
        .hasSize(4)
        .asString()
        .doesNotContain("other", "secret");
  }

  @DatabaseTest
  void findsRowsInEveryOtherProduct(Database db, OtherEngines engines) throws Exception {
    List<Database> others = engines.databases();
    assumeFalse(others.isEmpty(), "needs a second database product");
    createItems(db);
    List<String> subscriptions = new ArrayList<>();
    for (int i = 0; i < others.size(); i++) {
      subscriptions.add("out" + i + ": {by: transaction, max-retries: 0}");
    }
    DataSource audited =
        db.wrap("tables: [item]\nsubscriptions: {" + String.join(", ", subscriptions) + "}");
    String json = (db.is(Engine.H2) ? "json " : "") + "'{\"bb\": 1, \"a\": 2}'";
    String rest = ", 'ab', 1.5, 0.1, true, " + json + ", timestamp '2025-01-02 03:04:05.25', null)";
    Sql.execute(
        audited,
        "insert into item values (1, 'A'"
            + rest
            + ", (1, 'a '"
            + rest
            + ", (2, 'a'"
            + rest
            + ", (2, 'a'"
            + rest,
        "update item set id = 1",
        "update item set extra = 7 where ascii(name) = 97 and char_length(name) = 1");

    for (int i = 0; i < others.size(); i++) {
      Database other = others.get(i);
      createItems(other);
      Replica.of(audited, "out" + i, other.pool()).consumer().drain();

      assertThat(other.rows("select id, name, extra from item"))
          .as(other.toString())
          .containsExactlyInAnyOrder("1|A|null", "1|a |null", "1|a|7", "1|a|7");
    }
  }

  private static void createItems(Database db) throws SQLException {
    db.execute(
        "create table item (id int, name varchar(9), code char(3), price decimal(6, 2), weight float4, ok boolean, doc json, seen %s, extra int)"
            .formatted(db.is(Engine.MARIADB) ? "datetime(6)" : "timestamp(6)"));
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, because = "only its tables can inherit")
  void aParentsRowIsNotMistakenForAnEqualRowOfItsChild(Database db) throws Exception {
    Database copy = db.sibling();
    for (Database each : List.of(db, copy)) {
      each.execute(
          "create table payment (amount int)",
          "create table card (fee int) inherits (payment)",
          "insert into card values (10, 1)");
    }
    db.execute("insert into payment values (10)");
    DataSource audited = db.wrap(OUT + "tables: [payment, card]");
    assertThat(replicate(audited, copy)).isEmpty();
    assertSameRows(db, copy, "* from payment");

    copy.execute("delete from only payment");
    Sql.execute(audited, "delete from only payment");

    assertThat(replicate(audited, copy)).singleElement().asString().contains("does not exist");
    assertThat(copy.rows("select * from card")).containsExactly("10|1");
  }
}
