package io.afterimage.jdbc.queue;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.FutureTask;
import javax.sql.DataSource;

class SubscriptionTest {
  private static List<AuditEntry> drain(DataSource audited, String name) throws Exception {
    List<AuditEntry> received = new ArrayList<>();
    AuditQueue.of(audited).subscription(name).eachBatch(received::addAll).drain();
    return received;
  }

  @DatabaseTest
  void isFedByOlderInstancesAndOtherClientsUntilItIsStopped(Database db) throws Exception {
    Books.create(db);
    String yaml = "tables: {book: {}, note: {capture: trigger}}\n";
    DataSource older = db.wrap(yaml);
    assertThat(
            Sql.failure(() -> db.wrap(yaml + "trail: {ddl: validate}\nsubscriptions: [out]"))
                .getMessage())
        .contains("out is not registered");
    Sql.execute(older, "update book set qty = 1 where id = 1");
    db.wrap(yaml + "subscriptions: [out, second]");

    Sql.execute(older, "update book set qty = 2 where id = 1");
    db.execute("insert into note (stars) values (5)");

    assertThat(Mailbox.brief(drain(db.wrap(yaml), "out"))).containsExactly("[1]=2", "[1]=5");
    assertThatThrownBy(() -> db.wrap(yaml + "subscriptions: {out: {by: transaction}}"))
        .hasMessageContaining("new name");
    db.wrap(yaml + "subscriptions: {second: false}");
    Sql.execute(older, "delete from book");
    assertThat(AuditQueue.of(older).subscriptions()).containsExactly("out");
    assertThat(db.count("audit_log_queue")).isEqualTo(3);
    assertThat(Sql.failure(() -> AuditQueue.of(older).subscription("oot")).getMessage())
        .contains("Did you mean \"out\"");
  }

  @DatabaseTest
  void filtersByTableOperationColumnAndImage(Database db) throws Exception {
    Books.create(db);
    String yaml =
        """
        tables: {book: {mask: [title]}, note: {}}
        subscriptions:
          deletes: {tables: ['B*'], operations: [delete]}
          stars: {columns: [note.stars], images: new, when-changed: [book.QTY]}
          titles: {tables: [book], when-changed: [title], operations: [update]}
        """;
    assertThatThrownBy(() -> db.wrap(yaml.replace("book.QTY", "book.qyt")))
        .hasMessageContaining("line 4")
        .hasMessageContaining("Did you mean");
    DataSource audited = db.wrap(yaml);

    Sql.execute(
        audited,
        "insert into note (body) values ('a')",
        "update note set body = 'b'",
        "delete from note",
        "update book set title = 'x' where id = 1",
        "update book set qty = null where id = 2",
        "delete from book where id = 3");

    assertThat(Mailbox.brief(drain(audited, "deletes"))).containsExactly("[3]=gone");
    assertThat(Mailbox.brief(drain(audited, "titles"))).containsExactly("[1]=10");
    assertThat(drain(audited, "stars"))
        .extracting(
            message ->
                (message.oldRow() + " " + message.newRow())
                    .toLowerCase(Locale.ROOT)
                    .replace("\"", ""))
        .containsExactly(
            "null {id:1,stars:3}",
            "null {id:1,stars:3}",
            "{id:1,stars:3} null",
            "null {id:2,qty:null}",
            "{id:3,qty:30} null");
  }

  @DatabaseTest
  void aPriorityPutsATableFirstAndNeverARowOutOfOrder(Database db) throws Exception {
    Books.create(db);
    String yaml = "subscriptions: [out]\ntables: {'*': {priority: 5}, book: {priority: %s}}";
    Sql.execute(
        db.wrap(yaml.formatted(0)),
        "update book set qty = 11 where id = 1",
        "insert into note (stars) values (4)");
    DataSource raised = db.wrap(yaml.formatted(9));

    Sql.execute(
        raised, "update book set qty = 12 where id = 1", "update book set qty = 21 where id = 2");

    assertThat(Mailbox.brief(drain(raised, "out")))
        .containsExactly("[2]=21", "[1]=4", "[1]=11", "[1]=12");
  }

  @DatabaseTest
  @MysqlSuite
  void beginsWithASnapshotOnceAndWaitsForOpenWriters(Database db) throws Exception {
    Books.create(db);
    String tables = "tables: {book: {mask: [title]}}\n";
    String yaml = tables + "subscriptions: {out: {snapshot: true}}";
    DataSource older = db.wrap(tables);
    FutureTask<DataSource> starting = new FutureTask<>(() -> db.wrap(yaml));
    try (Connection open = older.getConnection()) {
      open.setAutoCommit(false);
      Sql.execute(open, "insert into book values (4, 'Late', 40)");
      new Thread(starting).start();
      Thread.sleep(400);
      assertThat(starting).isNotDone();
      open.commit();
    }
    starting.get();
    Sql.execute(older, "update book set qty = 11 where id = 1");

    List<AuditEntry> messages = drain(db.wrap(yaml), "out");

    assertThat(Mailbox.brief(messages))
        .containsExactly("[1]=10", "[2]=20", "[3]=30", "[4]=40", "[1]=11");
    assertThat(messages.get(0).operation()).isEqualTo(Operation.SNAPSHOT);
    assertThat(messages.get(0).newRow()).isEqualTo(messages.get(4).oldRow());
    assertThat(messages.get(0).maskedColumns()).containsOnlyKeys(db.name("title"));
    assertThat(db.trail()).hasSize(2);
  }

  @DatabaseTest
  void aScriptLeavesTheSnapshotToTheFirstStart(Database db) throws Exception {
    Books.create(db);
    String yaml = "trail: {ddl: validate}\ntables: [book]\nsubscriptions: {out: {snapshot: true}}";
    db.runScript(AuditSetup.of(db.pool(), Database.config(yaml)).script());
    Sql.execute(db.wrap("tables: [book]"), "update book set id = 9 where id = 1");
    Subscription out = AuditQueue.of(db.pool(), Database.config(yaml)).subscription("out");

    assertThat(Sql.failure(() -> out.eachMessage(message -> {}).drain()).getMessage())
        .contains("waits for its snapshot");

    assertThat(Mailbox.brief(drain(db.wrap(yaml), "out")))
        .containsExactlyInAnyOrder("[9]=10", "[2]=20", "[3]=30");
    assertThat(db.count("audit_log_queue")).isZero();
  }

  @DatabaseTest
  void entriesGoOnceEverySubscriptionHasHadThem(Database db) throws Exception {
    Books.create(db);
    DataSource audited =
        db.wrap(
            Books.YAML
                + "trail: {keep: undelivered}\nsubscriptions: {a: {tables: book}, b: {tables: book}}");
    Sql.execute(audited, "delete from book", "insert into note (stars) values (1)");

    drain(audited, "a");
    assertThat(db.trail()).hasSize(3);

    assertThat(drain(audited, "b")).hasSize(3);
    assertThat(db.trail()).isEmpty();
    assertThat(db.count("audit_log_event where kind = 'QUEUE_ONLY'")).isEqualTo(1);
  }

  @DatabaseTest
  void aCallerWithItsOwnLoopRemovesDeliveredEntriesItself(Database db) throws Exception {
    Books.create(db);
    DataSource audited =
        db.wrap(Books.YAML + "trail: {keep: undelivered}\nsubscriptions: {a: {tables: book}}");
    Sql.execute(audited, "delete from book");
    AuditQueue queue = AuditQueue.of(audited);

    queue.subscription("a").claim(2).orElseThrow().acknowledge();

    assertThat(queue.removeDeliveredEntries()).isEqualTo(2);
    assertThat(db.trail()).hasSize(1);
  }

  @DatabaseTest
  void survivesACleanUpThatEmptiesAllTables(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "");
    for (String table :
        db.rows(
            "select table_name from information_schema.tables where table_type = 'BASE TABLE' and table_schema = '%s' and table_name like '%s%%'"
                .formatted(db.schema(), db.name("audit")))) {
      box.write("delete from " + table);
    }

    box.restock(1, 11);

    assertThat(box.drain()).containsExactly("[1]=11");
  }
}
