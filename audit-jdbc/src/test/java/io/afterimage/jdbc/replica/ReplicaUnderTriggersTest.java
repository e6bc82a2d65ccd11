package io.afterimage.jdbc.replica;

import static io.afterimage.jdbc.support.Engine.MARIADB;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.jdbc.queue.AuditQueue;
import io.afterimage.jdbc.queue.QueueConsumer;
import io.afterimage.jdbc.queue.Subscription;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.On;
import io.afterimage.jdbc.support.Sql;
import io.afterimage.jdbc.support.UserTriggers;
import java.util.List;
import javax.sql.DataSource;

class ReplicaUnderTriggersTest {
  private static final String OUT =
      "capture: trigger\nsubscriptions: {out: {by: transaction, max-retries: 0%s}}\ntables: %s";

  /** Returns the errors of the dead letters. */
  private static List<String> replicate(DataSource audited, Database copy) throws Exception {
    Replica.of(audited, "out", copy.pool()).consumer().drain();
    return AuditQueue.of(audited).subscription("out").deadLetters(10).stream()
        .map(Subscription.DeadLetter::error)
        .toList();
  }

  @On({POSTGRESQL, MARIADB})
  void aDestinationWithTheSameTriggersEndsEqualAndStillNoticesConflicts(Database db)
      throws Exception {
    Database copy = db.sibling();
    for (Database each : List.of(db, copy)) {
      UserTriggers.createForum(each);
      each.execute(
          "create table doc (id int primary key, n int, touched timestamp(6), revision int)");
      UserTriggers.assign(
          each, "doc", "new.touched = localtimestamp(6)", "new.revision = old.revision + 1");
    }
    DataSource audited = db.wrap(OUT.formatted("", "[topic, post, vote, doc]"));
    Sql.execute(
        audited,
        "insert into post values (1, 1, 'a'), (2, 1, 'b'), (3, 2, 'c')",
        "update vote set score = 5",
        "insert into doc values (1, 0, null, 0)",
        "update doc set n = 1");
    assertThat(replicate(audited, copy)).isEmpty();
    Sql.execute(audited, "delete from post where id = 2", "update doc set n = 2");
    assertThat(replicate(audited, copy)).isEmpty();

    for (String rows :
        List.of("* from topic", "* from post", "* from vote", "id, n, revision from doc")) {
      assertThat(copy.rows("select " + rows + " order by id"))
          .isEqualTo(db.rows("select " + rows + " order by id"));
    }

    copy.execute("update topic set posts = 9 where id = 1");
    Sql.execute(audited, "insert into post values (4, 1, 'd')");
    assertThat(replicate(audited, copy)).singleElement().asString().contains("Conflict", "posts");

    AuditQueue.of(audited).subscription("out").retryAll();
    Replica.of(audited, "out", copy.pool())
        .onConflict(conflict -> Conflict.Resolution.OVERWRITE)
        .consumer()
        .drain();
    assertThat(copy.rows("select posts from topic order by id")).containsExactly("2", "1");
  }

  @On(POSTGRESQL) // The checks do not depend on the engine.
  void whatTriggersWouldLeaveDifferentFails(Database db) throws Exception {
    Database copy = db.sibling();
    for (Database each : List.of(db, copy)) {
      each.execute(
          "create table song (id int primary key, name varchar(9))",
          "create table log (id serial primary key)");
      UserTriggers.run(each, "after insert", "song", "insert into log default values");
    }
    copy.execute("select setval('log_id_seq', 100)");
    UserTriggers.assign(copy, "song", "new.name = upper(new.name)");
    DataSource audited = db.wrap(OUT.formatted("", "[song, log]"));

    Sql.execute(audited, "insert into song values (1, 'a')");
    assertThat(replicate(audited, copy)).singleElement().asString().contains("under other keys");

    copy.execute("drop trigger song_after_insert on song");
    AuditQueue.of(audited).subscription("out").retryAll();
    Sql.execute(audited, "update song set name = 'b'");
    assertThat(replicate(audited, copy))
        .singleElement()
        .asString()
        .contains("cannot be made equal", "name");
    assertThat(copy.rows("select * from song")).containsExactly("1|a");
  }

  @On(POSTGRESQL)
  void aSnapshotIsNotLoadedThroughTriggersThatWouldCountItAgain(Database db) throws Exception {
    Database copy = db.sibling();
    UserTriggers.createForum(db);
    UserTriggers.createForum(copy);
    copy.execute("delete from topic");
    db.execute("insert into post values (1, 1, 'a')");
    DataSource audited = db.wrap(OUT.formatted(", snapshot: true", "[topic, post, vote]"));

    assertThatThrownBy(() -> replicate(audited, copy))
        .hasMessageContaining("once the snapshot has been applied");
    assertThat(copy.count("post")).isZero();
  }

  @On(POSTGRESQL)
  void aTriggerThatIsCreatedLaterIsNoticed(Database db) throws Exception {
    Database copy = db.sibling();
    for (Database each : List.of(db, copy)) {
      each.execute(
          "create table song (id int primary key, name varchar(9))",
          "insert into song values (1, 'A')");
    }
    DataSource audited = db.wrap(OUT.formatted("", "[song]"));
    QueueConsumer replica = Replica.of(audited, "out", copy.pool()).consumer();
    UserTriggers.assign(copy, "song", "new.name = upper(new.name)");
    Sql.execute(audited, "update song set name = 'b'");
    // The replica keeps what it has read of the destination for a second.
    Thread.sleep(1000);

    replica.drain();

    assertThat(AuditQueue.of(audited).subscription("out").deadLetters(10)).hasSize(1);
    assertThat(copy.rows("select * from song")).containsExactly("1|A");
  }
}
