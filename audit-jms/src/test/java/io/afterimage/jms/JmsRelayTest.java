package io.afterimage.jms;

import static io.afterimage.jdbc.support.broker.Entries.entry;
import static io.afterimage.jdbc.support.broker.Entries.keyChange;
import static io.afterimage.jdbc.support.broker.Entries.update;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.AuditEntry;
import io.afterimage.MessageFormat;
import io.afterimage.jdbc.queue.DestinationUnavailableException;
import io.afterimage.jdbc.support.broker.SharedBroker;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.TextMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@ExtendWith(SharedBroker.class)
@Timeout(60)
class JmsRelayTest {
  private final Broker broker;
  private final String queue;

  JmsRelayTest(Broker broker) throws Exception {
    this.broker = broker;
    queue = broker.createQueue();
  }

  @Test
  void aMessageIsPersistentTextWithItsIdAndTable() throws Exception {
    AuditEntry entry = update(-5, 7, "Ünïcode");

    try (var relay = JmsRelay.toQueue(broker.factory(), queue, MessageFormat.XML)) {
      relay.handle(List.of(entry));
    }

    TextMessage message = broker.read(queue).get(0);
    assertThat(message.getText()).isEqualTo(MessageFormat.XML.write(entry));
    assertThat(message.getJMSDeliveryMode()).isEqualTo(DeliveryMode.PERSISTENT);
    assertThat(message.getLongProperty("afterimage_id")).isEqualTo(-5);
    assertThat(message.getStringProperty("afterimage_schema")).isEqualTo("shop");
    assertThat(message.getStringProperty("afterimage_table")).isEqualTo("book");
    assertThat(message.getStringProperty("afterimage_operation")).isEqualTo("UPDATE");
    assertThat(message.getStringProperty("afterimage_content_type")).isEqualTo("application/xml");
  }

  @Test
  void messagesAreGroupedByTableAndRow() throws Exception {
    try (var relay = relay(queue)) {
      relay.handle(
          List.of(
              update(1, 1, "a"),
              entry(2, "pen", null, "[1]", "b"),
              keyChange(3, 1, 2, "c"),
              update(4, 2, "d")));
    }

    List<TextMessage> messages = broker.read(queue);
    List<String> groups = new ArrayList<>();
    for (TextMessage message : messages) {
      groups.add(message.getStringProperty("JMSXGroupID"));
    }
    assertThat(groups.subList(0, 3))
        .doesNotHaveDuplicates()
        .allMatch(g -> g.matches("[0-9a-f]{48}"));
    assertThat(groups.get(3)).isEqualTo(groups.get(2));
    assertThat(messages.get(2).getStringProperty("afterimage_old_group")).isEqualTo(groups.get(0));
  }

  @Test
  void aTopicReachesItsSubscribers() throws Exception {
    AuditEntry entry = update(1, 1, "a");
    try (JMSContext context = broker.factory().createContext();
        JMSConsumer consumer = context.createConsumer(context.createTopic("news"));
        var relay =
            JmsRelay.toTopic(broker.factory(), "news", MessageFormat.DEBEZIUM)
                .withCredentials("writer", "open")) {
      relay.handle(List.of(entry));

      assertThat(consumer.receiveBody(String.class, 10_000))
          .isEqualTo(MessageFormat.DEBEZIUM.write(entry));
    }
  }

  @Test
  void aRejectedMessageTakesItsWholeBatchWithItAndIsNotQuoted() throws Exception {
    String tooLarge = "secret".repeat(Broker.MAX_MESSAGE_BYTES / 6);

    try (var relay = relay(queue)) {
      assertThatThrownBy(
              () ->
                  relay.handle(
                      List.of(update(1, 1, "a"), update(2, 1, tooLarge), update(3, 1, "b"))))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageNotContaining("secret")
          .hasNoCause();
      relay.handle(List.of(update(4, 2, "c")));
    }

    assertThat(broker.idsByRow(queue)).isEqualTo(Map.of("[2]", List.of(4L)));
  }

  @ParameterizedTest
  @CsvSource({
    "changes, writer, wrong, SecurityException",
    "changes, reader, open, SecurityException",
    "missing, writer, open, destination missing",
    "full, writer, open, AddressFullException"
  })
  void aBrokerThatTurnsTheClientAwayBlamesNoMessage(
      String name, String user, String password, String reason) {
    List<AuditEntry> batch = List.of(update(1, 1, "a"), update(2, 1, "b"), update(3, 1, "c"));

    try (var relay = relay(name).withCredentials(user, password)) {
      // A full address may take one batch.
      assertThatThrownBy(
              () -> {
                relay.handle(batch);
                relay.handle(batch);
              })
          .isInstanceOf(DestinationUnavailableException.class)
          .hasMessageContaining(reason);
    }
  }

  @Test
  void aConnectionThatDiedWhileIdleIsReplacedAndClosedWithTheRelay() throws Exception {
    JmsRelay relay = relay(queue);
    relay.handle(List.of(update(1, 1, "a")));
    broker.stop();
    broker.start();

    relay.handle(List.of(update(2, 1, "b")));
    relay.handle(List.of(update(3, 1, "c")));
    assertThat(broker.connections()).isOne();
    relay.close();

    assertThatThrownBy(() -> relay.handle(List.of(update(4, 1, "d"))))
        .isInstanceOf(DestinationUnavailableException.class);
    while (broker.connections() > 0) {
      Thread.sleep(10);
    }
    assertThat(broker.idsByRow(queue)).isEqualTo(Map.of("[1]", List.of(1L, 2L, 3L)));
  }

  private JmsRelay relay(String name) {
    return JmsRelay.toQueue(broker.factory(), name, MessageFormat.JSON);
  }
}
