package io.afterimage.jdbc.support;

import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** Waits for something that another thread or the server does. */
public final class Await {
  private static final Duration PATIENCE = Duration.ofSeconds(60);
  private static final Duration PAUSE = Duration.ofMillis(5);

  /** A condition that may ask the database. */
  public interface Condition {
    boolean holds() throws SQLException;
  }

  private Await() {}

  /** Returns once the condition holds, and fails the test if it never does. */
  public static void until(String description, Condition condition) throws SQLException {
    long start = System.nanoTime();
    while (!condition.holds()) {
      if (System.nanoTime() - start > PATIENCE.toNanos()) {
        throw new AssertionError("Gave up waiting until " + description);
      }
      LockSupport.parkNanos(PAUSE.toNanos());
    }
  }
}
