package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.Work;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import org.jspecify.annotations.Nullable;

/**
 * Fails the commit of a transaction that the library has aborted. The server would roll it back and
 * report success, and an application that caught our exception would lose its earlier work
 * unawares.
 */
public final class CommitGuard {
  private final Connection connection;
  private final Driver driver;
  private @Nullable Throwable cause;

  CommitGuard(Connection connection, Driver driver) {
    this.connection = connection;
    this.driver = driver;
  }

  /**
   * Runs a call of the application's, and notes whether a failure of ours aborts the transaction.
   */
  <T extends @Nullable Object> T watch(Work<T> call) throws SQLException {
    forgetUnlessAborted();
    try {
      return call.run();
    } catch (SQLException failure) {
      if (Enclosure.isOurs(failure)) {
        abortedBy(failure);
      }
      throw failure;
    }
  }

  /** Takes effect only if the transaction is still aborted at the next call. */
  void abortedBy(Throwable failure) {
    if (cause == null) {
      cause = failure;
    }
  }

  /**
   * Runs what commits, which for an aborted transaction means a rollback, and then reports that.
   */
  public <T extends @Nullable Object> T commit(Work<T> commit) throws SQLException {
    forgetUnlessAborted();
    Throwable failure = cause;
    T result = commit.run();
    if (failure != null) {
      cause = null;
      throw new SQLTransactionRollbackException(
          "The transaction was rolled back, because Afterimage could not undo a failed write alone."
              + " Nothing in it was committed.",
          "40000",
          failure);
    }
    return result;
  }

  private void forgetUnlessAborted() throws SQLException {
    if (cause != null && driver.status(connection) != Driver.Status.ABORTED) {
      cause = null;
    }
  }
}
