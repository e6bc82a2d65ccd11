package io.afterimage.jdbc.internal.spi;

import java.sql.Connection;
import java.sql.SQLException;

/**
 * Counts the savepoints that the library has set in one transaction, on engines where too many slow
 * the whole server down. See {@link Driver#savepointLimit}.
 */
public final class SavepointBudget {
  private final Transaction transaction;
  private final int limit;

  public SavepointBudget(Driver driver, Connection connection, Transaction transaction)
      throws SQLException {
    this.transaction = transaction;
    // A trial must not fail a transaction, so it has to be able to undo every refused write.
    this.limit = transaction.isTrial() ? Driver.NO_LIMIT : driver.savepointLimit(connection);
  }

  public boolean isSpent() {
    return limit != Driver.NO_LIMIT && used() >= limit;
  }

  /** Counts one more savepoint, or returns false if none may be set. */
  public boolean take() {
    if (isSpent()) {
      return false;
    }
    add(1);
    return true;
  }

  /** A savepoint that was rolled back no longer burdens the server. */
  public void giveBack() {
    add(-1);
  }

  private int used() {
    return (Integer) transaction.lasting().getOrDefault(SavepointBudget.class, 0);
  }

  private void add(int savepoints) {
    if (limit != Driver.NO_LIMIT) {
      transaction.lasting().put(SavepointBudget.class, used() + savepoints);
    }
  }
}
