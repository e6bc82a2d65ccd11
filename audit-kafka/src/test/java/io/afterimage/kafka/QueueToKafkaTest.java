package io.afterimage.kafka;

import io.afterimage.MessageFormat;
import io.afterimage.jdbc.support.broker.QueueToBrokerCases;

class QueueToKafkaTest extends QueueToBrokerCases<KafkaRelay> {
  private final Broker broker;

  QueueToKafkaTest(Broker broker) throws Exception {
    super(broker, broker.createTopic(), Broker.MAX_MESSAGE_BYTES);
    this.broker = broker;
  }

  @Override
  protected KafkaRelay relay(String topic) {
    return KafkaRelay.open(broker.properties(), topic, MessageFormat.JSON);
  }

  @Override
  protected KafkaRelay impatientRelay(String topic) {
    return KafkaRelay.open(
        broker.properties(
            "max.block.ms", "300", "request.timeout.ms", "300", "delivery.timeout.ms", "400"),
        topic,
        MessageFormat.JSON);
  }
}
