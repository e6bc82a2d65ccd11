package io.afterimage.jdbc.support.broker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.jdbc.queue.BatchHandler;
import io.afterimage.jdbc.queue.Claim;
import io.afterimage.jdbc.queue.DestinationUnavailableException;
import io.afterimage.jdbc.queue.QueueConsumer;
import io.afterimage.jdbc.queue.Subscription;
import io.afterimage.jdbc.queue.Workers;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;

/** What must hold on the way from the queue to any broker. A subclass supplies the relay. */
@ExtendWith(SharedBroker.class)
@Timeout(60)
public abstract class QueueToBrokerCases<R extends BatchHandler & AutoCloseable> {
  private static final String TWENTY_BOOKS =
      "INSERT INTO book SELECT x, '' FROM SYSTEM_RANGE(1, 20)";
  private static final String CHANGE_ALL = "UPDATE book SET title = title || 'x'";

  private final RestartableBroker broker;
  private final String destination;
  private final int maxMessageBytes;

  /** The broker must reject a message of more than {@code maxMessageBytes}. */
  protected QueueToBrokerCases(RestartableBroker broker, String destination, int maxMessageBytes) {
    this.broker = broker;
    this.destination = destination;
    this.maxMessageBytes = maxMessageBytes;
  }

  /** Opens a relay that sends JSON. */
  protected abstract R relay(String destination);

  /** Opens one that soon gives up on a broker that is down. */
  protected R impatientRelay(String destination) {
    return relay(destination);
  }

  @Test
  void aRestartOfTheBrokerLosesNothingAndUsesNoRetries() throws Exception {
    try (Shop shop = new Shop("30s");
        var relay = impatientRelay(destination)) {
      Subscription subscription = shop.subscription();
      QueueConsumer consumer = subscription.eachBatch(relay).batchSize(15);
      shop.execute(TWENTY_BOOKS);
      try (Workers workers = consumer.start(2)) {
        awaitEmpty(subscription);
        shop.execute(Collections.nCopies(20, CHANGE_ALL).toArray(String[]::new));
        // Stops it under the workers' feet.
        broker.stop();
        try {
          shop.execute(CHANGE_ALL, CHANGE_ALL, CHANGE_ALL);
          while (workers.problem().isEmpty()) {
            Thread.sleep(10);
          }
          shop.execute("INSERT INTO book VALUES (21, '')");
          assertThatThrownBy(consumer::drain).isInstanceOf(DestinationUnavailableException.class);
          assertThat(subscription.status().retrying()).isZero();
          assertThat(subscription.status().deadLetters()).isZero();
        } finally {
          broker.start();
        }
        shop.execute(CHANGE_ALL, "DELETE FROM book WHERE id < 10");
        awaitEmpty(subscription);
      }

      Map<String, List<Long>> arrived = broker.idsByRow(destination);
      arrived.replaceAll((row, ids) -> ids.stream().distinct().toList());
      assertThat(arrived).hasSize(21).isEqualTo(shop.idsByRow());
    }
  }

  @Test
  void aMessageThatAlwaysFailsHoldsBackOnlyItsRow() throws Exception {
    try (Shop shop = new Shop("30s");
        var relay = relay(destination)) {
      Subscription subscription = shop.subscription();
      shop.execute(
          TWENTY_BOOKS,
          "UPDATE book SET title = REPEAT('secret', " + maxMessageBytes / 6 + ") WHERE id = 1",
          "UPDATE book SET title = '' WHERE id = 1",
          CHANGE_ALL,
          "UPDATE book SET id = 99 WHERE id = 1",
          CHANGE_ALL);

      subscription.eachBatch(relay).drain();

      Map<String, List<Long>> expected = shop.idsByRow();
      List<Long> blocked = expected.get("[1]");
      expected.put("[1]", blocked.subList(0, 1));
      expected.remove("[99]");
      Map<String, List<Long>> arrived = broker.idsByRow(destination);
      arrived.replaceAll((row, ids) -> ids.stream().distinct().toList());
      assertThat(arrived).isEqualTo(expected);
      assertThat(subscription.status().depth()).isEqualTo(5);
      assertThat(subscription.deadLetters(10))
          .singleElement()
          .satisfies(
              letter -> {
                assertThat(letter.message().id()).isEqualTo(blocked.get(1));
                assertThat(letter.error()).contains("rejects the message").doesNotContain("secret");
              });
    }
  }

  @Test
  void aConsumerThatDiesBeforeItAcknowledgesCausesDuplicatesWithTheSameIds() throws Exception {
    try (Shop shop = new Shop("500ms");
        var relay = relay(destination)) {
      Subscription subscription = shop.subscription();
      shop.execute(TWENTY_BOOKS);
      Claim abandoned = subscription.claim(100).orElseThrow();
      try (var dying = relay(destination)) {
        dying.handle(abandoned.messages());
      }
      shop.execute(CHANGE_ALL);

      subscription.eachBatch(relay).drain();

      Map<String, List<Long>> expected = shop.idsByRow();
      expected.values().forEach(ids -> ids.add(0, ids.get(0)));
      assertThat(broker.idsByRow(destination)).hasSize(20).isEqualTo(expected);
      assertThat(subscription.status().depth()).isZero();
    }
  }

  private static void awaitEmpty(Subscription subscription) throws Exception {
    while (subscription.status().depth() > 0) {
      Thread.sleep(10);
    }
  }
}
