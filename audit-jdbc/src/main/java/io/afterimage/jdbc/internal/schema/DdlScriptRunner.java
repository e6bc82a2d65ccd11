package io.afterimage.jdbc.internal.schema;

import io.afterimage.jdbc.internal.spi.TrailSchema;
import io.afterimage.jdbc.internal.spi.optional.RowSecurity;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Runs DDL in short attempts, since the application's writes queue behind DDL that waits for a
 * lock.
 */
public final class DdlScriptRunner {
  private static final int PERSISTENT_ATTEMPTS = 45;
  // Lets the writers that queued behind one attempt catch up before the next.
  private static final Duration BETWEEN_ATTEMPTS = Duration.ofMillis(500);

  private final TrailSchema schema;

  public DdlScriptRunner(TrailSchema schema) {
    this.schema = schema;
  }

  /** Returns false if a lock could not be acquired in time. */
  public boolean run(Connection connection, List<String> script, LockWait lockWait)
      throws SQLException {
    boolean persistent = lockWait == LockWait.PERSISTENT;
    if (persistent) {
      TrailInstaller.IN_THIS_JVM.lock();
    } else if (!tryLock()) {
      return false;
    }
    try {
      for (int attempt = 0; attempt < (persistent ? PERSISTENT_ATTEMPTS : 1); attempt++) {
        if (schema.run(connection, script, lockWait == LockWait.BRIEF)) {
          return true;
        } else if (persistent) {
          sleep(BETWEEN_ATTEMPTS);
        }
      }
      return false;
    } finally {
      TrailInstaller.IN_THIS_JVM.unlock();
    }
  }

  // Another DataSource that is starting may hold this lock for a minute, so the wait is limited.
  private static boolean tryLock() {
    try {
      return TrailInstaller.IN_THIS_JVM.tryLock(200, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  static void sleep(Duration time) throws SQLException {
    try {
      Thread.sleep(time.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SQLException("Interrupted while waiting for a lock.", "57014", e);
    }
  }

  /** Extends row-level security to the trail, where that is due. It needs no DDL rights. */
  public void protectTrail(Connection connection, LockWait lockWait) throws SQLException {
    RowSecurity security = schema.rowSecurity();
    if (security.mayProtectionBeDue(connection)) {
      require(
          connection,
          security.protection(false),
          lockWait,
          "The trail lacks its row-level security");
    }
  }

  /**
   * As {@link #run}, but fails if a lock could not be acquired.
   *
   * @param problem begins the message, such as "The upgrade is not complete"
   */
  public void require(Connection connection, List<String> script, LockWait lockWait, String problem)
      throws SQLException {
    if (!run(connection, script, lockWait)) {
      throw new SQLException(
          problem + ", and an open transaction holds a lock that changing this takes.", "55P03");
    }
  }
}
