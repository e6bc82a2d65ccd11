package io.afterimage.spring;

import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What is to be closed together, the last first. */
final class Resources {
  private static final Logger LOG = LoggerFactory.getLogger(Resources.class);

  private final Deque<AutoCloseable> open = new ConcurrentLinkedDeque<>();

  void add(AutoCloseable resource) {
    open.push(resource);
  }

  void close() {
    for (AutoCloseable resource = open.poll(); resource != null; resource = open.poll()) {
      try {
        resource.close();
      } catch (Exception e) {
        LOG.warn("A {} could not be closed.", resource.getClass().getSimpleName(), e);
      }
    }
  }
}
