package io.afterimage.jdbc.support.broker;

import java.util.List;
import java.util.Map;

/** A real message broker on loopback, which keeps its address and its messages across a restart. */
public interface RestartableBroker {
  void start() throws Exception;

  void stop() throws Exception;

  /** Returns the entry ids in a topic or a queue for each row key, in the order of arrival. */
  Map<String, List<Long>> idsByRow(String destination) throws Exception;
}
