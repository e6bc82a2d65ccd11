package io.afterimage.kafka;

import static io.afterimage.jdbc.support.broker.Entries.entry;
import static io.afterimage.jdbc.support.broker.Entries.keyChange;
import static io.afterimage.jdbc.support.broker.Entries.update;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.tuple;

import io.afterimage.AuditEntry;
import io.afterimage.MessageFormat;
import io.afterimage.jdbc.queue.DestinationUnavailableException;
import io.afterimage.jdbc.support.broker.SharedBroker;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(SharedBroker.class)
@Timeout(60)
class KafkaRelayTest {
  private static final String TOO_LARGE = "secret".repeat(Broker.MAX_MESSAGE_BYTES);

  private final Broker broker;

  KafkaRelayTest(Broker broker) {
    this.broker = broker;
  }

  @Test
  void aRecordHasItsTablesTopicItsRowsKeyAndItsId() throws Exception {
    String topic = broker.createTopic("audit.shop.b_cher__");
    AuditEntry entry = entry(-5, "bücher \"", null, "[7,\"ä\"]", "Ünïcode");

    try (var relay =
        KafkaRelay.open(broker.properties(), "audit.{schema}.{table}", MessageFormat.XML)) {
      relay.handle(List.of(entry));
    }

    assertThat(broker.read(topic))
        .extracting(
            r -> r.key(),
            r -> r.value(),
            r -> Broker.header(r, "afterimage_id"),
            r -> Broker.header(r, "content-type"))
        .containsExactly(
            tuple(
                "{\"schema\":\"shop\",\"table\":\"bücher \\u0022\",\"key\":[7,\"ä\"]}",
                MessageFormat.XML.write(entry),
                "-5",
                "application/xml"));
  }

  @Test
  void aKeyChangeTakesItsPlaceUnderBothKeys() throws Exception {
    String topic = broker.createTopic();

    try (var relay = open(topic)) {
      relay.handle(
          List.of(
              update(1, 1, "a"),
              update(2, 1, "b"),
              keyChange(3, 1, 2, "c"),
              update(4, 2, "d"),
              update(5, 1, "e")));
    }

    assertThat(broker.idsByRow(topic))
        .isEqualTo(Map.of("[1]", List.of(1L, 2L, 3L, 5L), "[2]", List.of(3L, 4L)));
    assertThat(broker.read(topic))
        .filteredOn(r -> Broker.header(r, "afterimage_id").equals("3"))
        .extracting(r -> r.key().endsWith("[1]}"), r -> Broker.header(r, "afterimage_key_change"))
        .containsExactlyInAnyOrder(tuple(true, "old"), tuple(false, "new"));
  }

  @ParameterizedTest(name = "max.request.size={0}")
  @ValueSource(strings = {"1000", "1000000"})
  void nothingOfARowFollowsAMessageThatClientOrBrokerRejects(String limit) throws Exception {
    String topic = broker.createTopic();

    try (var relay = open(topic, "max.request.size", limit)) {
      for (List<AuditEntry> batch :
          List.of(
              List.of(update(1, 1, "a"), update(2, 1, TOO_LARGE), update(3, 1, "b")),
              List.of(update(4, 2, TOO_LARGE), keyChange(5, 2, 3, "c"), update(6, 3, "d")),
              List.of(keyChange(7, 4, 5, TOO_LARGE), update(8, 4, "e"), update(9, 5, "f")))) {
        assertThatThrownBy(() -> relay.handle(batch))
            .isInstanceOf(IllegalArgumentException.class)
            .hasMessage("Kafka rejects the message: RecordTooLargeException.")
            .hasNoCause();
      }
      relay.handle(List.of(update(10, 6, "g")));
    }

    assertThat(broker.idsByRow(topic)).isEqualTo(Map.of("[1]", List.of(1L), "[6]", List.of(10L)));
  }

  @Test
  void aMissingTopicIsWaitedForOnceABatchAndIsNoFaultOfTheMessages() {
    List<AuditEntry> batch = IntStream.range(0, 1000).mapToObj(i -> update(i, i, "a")).toList();

    try (var relay = open("missing", "max.block.ms", "200")) {
      assertThatThrownBy(() -> relay.handle(batch))
          .isInstanceOf(DestinationUnavailableException.class)
          .hasMessageContaining("missing");
    }
  }

  @Test
  void aRefusedLoginIsNoFaultOfTheMessages() throws Exception {
    String topic = broker.createTopic();

    try (var refused = KafkaRelay.open(broker.loginProperties("wrong"), topic, MessageFormat.JSON);
        var accepted = KafkaRelay.open(broker.loginProperties("open"), topic, MessageFormat.JSON)) {
      // The second attempt has a new producer.
      for (int attempt = 0; attempt < 2; attempt++) {
        assertThatThrownBy(() -> refused.handle(List.of(update(1, 1, "a"))))
            .isInstanceOf(DestinationUnavailableException.class)
            .hasMessageContaining("SaslAuthenticationException")
            .hasMessageNotContaining("wrong");
      }
      accepted.handle(List.of(update(2, 1, "b")));
    }

    assertThat(broker.idsByRow(topic)).isEqualTo(Map.of("[1]", List.of(2L)));
  }

  @Test
  void anInterruptedRelayStaysUsableAndAClosedOneBlamesNoMessage() throws Exception {
    String topic = broker.createTopic();
    KafkaRelay relay = open(topic);

    Thread.currentThread().interrupt();
    Throwable interrupted = catchThrowable(() -> relay.handle(List.of(update(1, 1, "a"))));
    assertThat(Thread.interrupted()).isTrue();
    relay.handle(List.of(update(2, 2, "b")));
    relay.close();

    assertThat(interrupted).isInstanceOf(DestinationUnavailableException.class);
    assertThat(broker.idsByRow(topic)).containsEntry("[2]", List.of(2L));
    assertThatThrownBy(() -> relay.handle(List.of(update(3, 3, "c"))))
        .isInstanceOf(DestinationUnavailableException.class);
  }

  @ParameterizedTest
  @CsvSource({
    "acks, 1",
    "acks, 0",
    "enable.idempotence, FALSE",
    "retries, 0",
    "max.in.flight.requests.per.connection, 6",
    "partitioner.ignore.keys, true",
    "partitioner.class, org.apache.kafka.clients.producer.RoundRobinPartitioner",
    "transactional.id, relay",
    "value.serializer, org.apache.kafka.common.serialization.StringSerializer"
  })
  void aPropertyThatWeakensTheGuaranteesIsRefused(String name, String value) {
    assertThatThrownBy(() -> open("changes", name, value))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(name);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "..", "a b", "audit.{tabel}"})
  void anImpossibleTopicIsRefused(String topic) {
    assertThatThrownBy(() -> open(topic))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("{table}");
  }

  private KafkaRelay open(String topic, String... properties) {
    return KafkaRelay.open(broker.properties(properties), topic, MessageFormat.JSON);
  }
}
