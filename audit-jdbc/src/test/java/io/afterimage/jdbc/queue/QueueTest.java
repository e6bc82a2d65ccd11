package io.afterimage.jdbc.queue;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.support.Await;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.net.ConnectException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import javax.sql.DataSource;

class QueueTest {
  @DatabaseTest
  void aLateCommitIsDeliveredAndARollbackNever(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "");
    try (Connection slow = box.audited.getConnection();
        Connection undone = box.audited.getConnection()) {
      slow.setAutoCommit(false);
      undone.setAutoCommit(false);
      Sql.execute(slow, "update book set qty = 11 where id = 1");
      Sql.execute(undone, "update book set qty = 31 where id = 3");
      box.restock(2, 21);

      assertThat(box.drain()).containsExactly("[2]=21");
      slow.commit();
      undone.rollback();
    }

    assertThat(box.subscription.status().depth()).isEqualTo(1);
    assertThat(box.subscription.status().oldestAge())
        .isBetween(Duration.ofNanos(1), Duration.ofMinutes(1));
    assertThat(box.drain()).containsExactly("[1]=11");
    assertThat(box.received.get(0).id()).isEqualTo(db.trail().get(0).id());
    assertThat(db.count("audit_log_queue")).isZero();
    assertThat(db.trail()).hasSize(2);
  }

  @DatabaseTest
  void theMessagesOfAConsumerThatDiedComeAgainInOrder(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "lease: 500ms, max-retries: 0");
    box.restock(1, 11, 1, 12, 2, 21);

    Claim dead = box.subscription.claim(1).orElseThrow();
    assertThat(Mailbox.brief(dead.messages())).containsExactly("[1]=11");

    assertThat(box.drain())
        .containsExactlyInAnyOrder("[2]=21", "[1]=11", "[1]=12")
        .containsSubsequence("[1]=11", "[1]=12");
    assertThat(box.received).extracting(AuditEntry::id).contains(dead.lastId());
    assertThat(Sql.failure(dead::acknowledge).getSQLState()).isEqualTo("40001");
  }

  @DatabaseTest
  void aMessageThatAlwaysFailsHoldsUpItsRowAlone(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "max-retries: 2, retry-delay: 20ms");
    box.restock(1, 11, 1, 666, 2, 21, 1, 13, 2, 22);
    List<Long> failures = new ArrayList<>();

    box.subscription
        .eachBatch(
            batch -> {
              if (Mailbox.brief(batch).contains("[1]=666")) {
                if (batch.size() == 1) {
                  failures.add(System.nanoTime());
                }
                throw new IllegalStateException("no such quantity");
              }
              box.received.addAll(batch);
            })
        .drain();

    assertThat(Mailbox.brief(box.received)).containsExactly("[1]=11", "[2]=21", "[2]=22");
    assertThat(failures).hasSize(3);
    assertThat(Duration.ofNanos(failures.get(2) - failures.get(1)))
        .isGreaterThan(Duration.ofMillis(39));
    Subscription.DeadLetter letter = box.subscription.deadLetters(10).get(0);
    assertThat(letter.error()).contains("no such quantity");
    assertThat(letter.attempts()).isEqualTo(3);
    assertThat(box.subscription.status())
        .extracting("depth", "deadLetters")
        .containsExactly(2L, 1L);
    assertThat(box.subscription.retry(letter.message().id() + 1)).isFalse();
    assertThat(box.subscription.retry(letter.message().id())).isTrue();
    assertThat(box.drain()).containsExactly("[1]=666", "[1]=13");
  }

  @DatabaseTest
  @MysqlSuite
  void orderHoldsAcrossAChangeOfKeyUntilTheDeadLetterIsDropped(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "max-retries: 0");
    box.write(
        "update book set qty = 11 where id = 1",
        "update book set id = 7 where id = 1",
        "update book set qty = 12 where id = 7",
        "insert into book values (1, 'Again', 5)",
        "update book set qty = 21 where id = 2");
    Claim first = box.subscription.claim(1).orElseThrow();
    first.fail(new IllegalStateException());

    assertThat(box.drain()).containsExactly("[2]=21");
    assertThat(box.subscription.status().depth()).isEqualTo(4);
    assertThat(box.subscription.drop(first.lastId())).isTrue();

    assertThat(box.drain()).containsExactly("[7]=11", "[7]=12", "[1]=5");
    assertThat(db.count("audit_log_queue")).isZero();
  }

  @DatabaseTest
  void aMessageWhoseEntryIsGoneIsADeadLetterAtOnce(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "retry-delay: 1h");
    box.restock(1, 11, 2, 21, 1, 12);
    long gone = db.trail().get(0).id();
    db.execute("delete from audit_log where id = " + gone);

    box.subscription.eachBatch(box.received::addAll).poll();

    assertThat(Mailbox.brief(box.received)).containsExactly("[2]=21");
    assertThat(db.rows("select entry_id, attempts from audit_log_queue where state = 'DEAD'"))
        .containsExactly(gone + "|1");
    assertThat(box.subscription.drop(gone)).isTrue();
    assertThat(box.drain()).containsExactly("[1]=12");
  }

  @DatabaseTest
  void theRestOfItsClaimKeepsItsRetries(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "");
    box.restock(1, 11, 2, 21);
    db.execute("delete from audit_log where row_key = '[2]'");
    Claim claim = box.subscription.claim(2).orElseThrow();

    claim.fail(Sql.failure(claim::messages));

    assertThat(db.rows("select state from audit_log_queue order by entry_id"))
        .containsExactly("READY", "DEAD");
  }

  @DatabaseTest
  void aTransactionOfAnySizeThatLacksAnEntryIsADeadLetterAtOnce(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "by: transaction, retry-delay: 1h");
    for (int size : List.of(2, 600)) {
      box.write("insert into note (stars) select x from " + db.series(1, size));
      db.execute("delete from audit_log where id = (select max(id) - 1 from audit_log)");

      assertThat(box.subscription.eachMessage(box).poll()).isZero();

      List<Subscription.DeadLetter> letters = box.subscription.deadLetters(9);
      assertThat(letters)
          .singleElement()
          .extracting(Subscription.DeadLetter::error)
          .asString()
          .contains("removed from the trail");
      box.subscription.drop(letters.get(0).message().id());
    }
  }

  @DatabaseTest
  void anUnreachableDestinationUsesNoRetries(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "max-retries: 0");
    box.restock(1, 11);
    AtomicInteger calls = new AtomicInteger();

    try (Workers workers =
        box.subscription
            .eachMessage(
                message -> {
                  switch (calls.incrementAndGet()) {
                    case 1 -> throw new DestinationUnavailableException("down", null);
                    case 2 -> throw new UncheckedIOException(new ConnectException());
                    case 3 -> throw new SQLException("gone", "08006");
                    default -> box.handle(message);
                  }
                })
            .start(1)) {
      Await.until("it is delivered", () -> box.subscription.status().depth() == 0);
      Await.until("the problem is over", () -> workers.problem().isEmpty());
    }

    assertThat(box.received).hasSize(1);
  }

  @DatabaseTest
  void aSlowHandlerKeepsItsLease(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "lease: 900ms");
    box.restock(1, 11);

    box.subscription
        .eachMessage(
            message -> {
              Thread.sleep(1300);
              assertThat(box.subscription.claim(1)).isEmpty();
            })
        .poll();

    assertThat(box.subscription.status().depth()).isZero();
  }

  @DatabaseTest
  @MysqlSuite
  void acknowledgingInATransactionSharesItsFateAndBlocksNoWriter(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "");
    box.restock(1, 11, 2, 21);
    Claim claim = box.subscription.claim(10).orElseThrow();
    try (Connection c = box.audited.getConnection()) {
      assertThat(Sql.failure(() -> claim.acknowledge(c)).getMessage()).contains("autocommit");
      c.setAutoCommit(false);
      claim.acknowledge(c);
      CompletableFuture.runAsync(
              () -> assertThat(catchThrowable(() -> box.restock(1, 12, 2, 22, 3, 31))).isNull())
          .get(8, TimeUnit.SECONDS);
      c.rollback();
      assertThat(box.subscription.status().depth()).isEqualTo(5);

      claim.acknowledge(c);
      c.commit();
    }

    assertThat(box.drain()).containsExactly("[1]=12", "[2]=22", "[3]=31");
  }

  @DatabaseTest
  void transactionsComeWholeByTheirLastEntryAndStopAtADeadLetter(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "by: transaction, max-retries: 0");
    try (Connection slow = box.audited.getConnection()) {
      slow.setAutoCommit(false);
      Sql.execute(slow, "update book set qty = 11 where id = 1");
      box.restock(2, 21);
      Sql.execute(slow, "update book set qty = 22 where id = 2");
      slow.commit();
    }
    box.write(
        "insert into note (stars) select x from " + db.series(1, 1100),
        "update book set qty = 31 where id = 3");

    Claim claim = box.subscription.claim(2).orElseThrow();
    assertThat(box.subscription.claim(10)).isEmpty();
    assertThat(Mailbox.brief(claim.parts().get(1).messages())).containsExactly("[1]=11", "[2]=22");
    assertThat(Mailbox.brief(claim.messages())).containsExactly("[2]=21", "[1]=11", "[2]=22");
    claim.acknowledge();
    box.subscription.eachBatch(batch -> assertThat(batch).hasSize(500)).drain();

    assertThat(box.subscription.status())
        .extracting("depth", "deadLetters")
        .containsExactly(1101L, 1L);
    assertThat(box.subscription.retryAll()).isEqualTo(1);
    assertThat(box.drain()).hasSize(1101).doesNotHaveDuplicates().endsWith("[1100]=1100", "[3]=31");
    assertThat(db.count("audit_log_queue")).isZero();
  }

  @DatabaseTest
  void workersOfTwoConsumersLoseAndReorderNothing(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "retry-delay: 0, max-retries: 50");
    Random chance = new Random(6);
    MessageHandler flaky =
        message -> {
          if (chance.nextInt(25) == 0) {
            throw new IllegalStateException();
          }
          box.handle(message);
        };
    Subscription other = AuditQueue.of(db.pool(), Database.config(Books.YAML)).subscription("OUT");
    ExecutorService writers = Executors.newFixedThreadPool(3);
    db.closeLater(writers::shutdownNow);

    try (Workers some = box.subscription.eachMessage(flaky).batchSize(4).start(2);
        Workers more = other.eachMessage(flaky).batchSize(7).start(2)) {
      List<Callable<Object>> writes = new ArrayList<>();
      for (int i = 0; i < 150; i++) {
        String sql = "update book set qty = qty + 1 where id = " + (1 + chance.nextInt(3));
        writes.add(
            () -> {
              box.write(sql);
              return null;
            });
      }
      for (Future<Object> write : writers.invokeAll(writes)) {
        write.get();
      }
      Await.until("all is delivered", () -> box.subscription.status().depth() == 0);
    }

    assertThat(box.received).hasSize(150);
    box.received.stream()
        .collect(Collectors.groupingBy(AuditEntry::rowKey))
        .values()
        .forEach(
            row ->
                assertThat(row)
                    .extracting(
                        message -> (BigDecimal) new ArrayList<>(message.after().values()).get(2))
                    .isSorted()
                    .doesNotHaveDuplicates());
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.MARIADB,
      because = "it tests MariaDB's query plan, by the session's counters")
  void aClaimReadsNeitherTheBacklogNorALaneForEachMessage(Database db) throws Exception {
    db.execute("create table book (id int primary key)");
    DataSource audited =
        db.wrap(
            "tables: [book]\nsubscriptions: {many: , hot: , large: {by: transaction}}",
            pool -> pool.setMaximumPoolSize(1));
    for (String name : List.of("many", "hot", "large")) {
      db.execute(
          "insert into audit_log_queue (entry_id, subscription, part, lane, priority, enqueued_at)"
              + " select x, '%s', 0, %s, 0, now() from %s"
                  .formatted(name, name.equals("many") ? "x" : "1", db.series(1, 2000)));
      double before = rowsRead(audited);

      assertThat(AuditQueue.of(audited).subscription(name).claim(10)).isPresent();

      // A transaction is stepped over, twice, to find its end.
      assertThat(rowsRead(audited) - before)
          .as(name)
          .isLessThan(name.equals("large") ? 20_000 : 1000);
    }
  }

  private static double rowsRead(DataSource oneConnection) throws SQLException {
    try (Connection connection = oneConnection.getConnection()) {
      return Double.parseDouble(
          Sql.value(
              connection,
              "select sum(variable_value) from information_schema.session_status where variable_name in"
                  + " ('HANDLER_READ_NEXT', 'HANDLER_READ_PREV', 'HANDLER_ICP_ATTEMPTS')"));
    }
  }

  @DatabaseTest
  void anIdleWorkerDoesNotHideAnOutage(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "");
    box.restock(1, 11);
    AtomicInteger tries = new AtomicInteger();
    CompletableFuture<Void> back = new CompletableFuture<>();
    QueueConsumer consumer =
        box.subscription.eachMessage(
            message -> {
              if (tries.incrementAndGet() == 1) {
                throw new ConnectException();
              }
              back.get();
            });

    try (Workers workers = consumer.start(3)) {
      try {
        Await.until("it is tried again", () -> tries.get() == 2);
        Thread.sleep(300);
        assertThat(workers.problem()).isPresent();
      } finally {
        back.complete(null);
      }
      Await.until("the problem is gone", () -> workers.problem().isEmpty());
    }
  }
}
