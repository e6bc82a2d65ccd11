package io.afterimage.jdbc.internal.proxy;

import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Passes cancel() to the one statement that does the application's work. MariaDB's driver stops
 * whatever the connection is running, which must not be the library's commit or clean-up.
 */
final class Cancellation {
  private final Statement original;
  // Held during cancel(), so that the next statement cannot start and be cancelled instead.
  private final ReentrantLock lock = new ReentrantLock();
  // An execution writes running and then reads requested, and cancel() does the opposite. So at
  // least one sees the other's write, and an execution needs the lock only after a cancel().
  private volatile @Nullable Statement running;
  private volatile boolean requested;

  Cancellation(Statement original) {
    this.original = original;
    this.running = original;
  }

  /** Runs one execution. Its cancel() stops only the statement given to {@link #setRunning}. */
  <T extends @Nullable Object> T during(SqlWork<T> execution) throws SQLException {
    restart(null);
    try {
      return execution.run();
    } finally {
      restart(original);
    }
  }

  private void restart(@Nullable Statement next) {
    running = next;
    if (requested) {
      lock.lock();
      try {
        requested = false;
      } finally {
        lock.unlock();
      }
    }
  }

  /** Names the statement that is about to run, or none. Returns whether a cancellation has come. */
  boolean setRunning(@Nullable Statement statement) {
    running = statement;
    if (!requested) {
      return false;
    }
    lock.lock();
    try {
      return requested;
    } finally {
      lock.unlock();
    }
  }

  /** Called from another thread. */
  void request() throws SQLException {
    lock.lock();
    try {
      requested = true;
      Statement statement = running;
      if (statement != null) {
        statement.cancel();
      }
    } finally {
      lock.unlock();
    }
  }
}
