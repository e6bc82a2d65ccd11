package io.afterimage.jms;

import io.afterimage.MessageFormat;
import io.afterimage.jdbc.support.broker.QueueToBrokerCases;

class QueueToJmsTest extends QueueToBrokerCases<JmsRelay> {
  private final Broker broker;

  QueueToJmsTest(Broker broker) throws Exception {
    super(broker, broker.createQueue(), Broker.MAX_MESSAGE_BYTES);
    this.broker = broker;
  }

  @Override
  protected JmsRelay relay(String queue) {
    return JmsRelay.toQueue(broker.factory(), queue, MessageFormat.JSON);
  }
}
