package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.Driver.Status;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import io.afterimage.jdbc.internal.spi.Work;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Makes several statements succeed or fail as one: by a transaction of its own in autocommit, and
 * otherwise by a savepoint. Savepoints are set as SQL text, which JTA connections allow too.
 */
final class Enclosure {
  private final Connection connection;
  private final Driver driver;
  private final TransactionState transaction;
  private int depth;
  private boolean ownsTransaction;

  Enclosure(Connection connection, Driver driver, TransactionState transaction) {
    this.connection = connection;
    this.driver = driver;
    this.transaction = transaction;
  }

  /** For a script of so many commands that may control the transaction itself. */
  ImplicitTransaction implicit(int commands) {
    return new ImplicitTransaction(connection, driver, transaction, commands);
  }

  /** Whether a commit of ours will follow, which would close a cursor. */
  boolean ownsTransaction() {
    return ownsTransaction;
  }

  <T extends @Nullable Object> T around(Work<T> work) throws SQLException {
    Status status = driver.status(connection);
    if (status == Status.AUTOCOMMIT) {
      return inOwnTransaction(work);
    }
    // With nothing before it in the transaction, a plain ROLLBACK undoes the work.
    String savepoint = status == Status.PENDING ? null : "afterimage_" + depth;
    if (savepoint != null) {
      Jdbc.execute(connection, "SAVEPOINT " + savepoint);
    }
    depth++;
    try {
      T result = work.run();
      if (savepoint != null) {
        driver.releaseSavepoint(connection, savepoint);
      }
      return result;
    } catch (SQLException | RuntimeException | Error failure) {
      undo(savepoint, failure);
      throw failure;
    } finally {
      depth--;
    }
  }

  private void undo(@Nullable String savepoint, Throwable failure) {
    try {
      // An error of the caller's own statement dooms the transaction, as it would unwrapped.
      if (driver.status(connection) == Status.ABORTED && !isOurs(failure)) {
        return;
      }
      if (savepoint == null) {
        Jdbc.execute(connection, "ROLLBACK");
      } else {
        Jdbc.execute(connection, "ROLLBACK TO SAVEPOINT " + savepoint);
        driver.releaseSavepoint(connection, savepoint);
      }
      transaction.rolledBackInPart();
    } catch (SQLException e) {
      // The savepoint is gone, as after a deadlock. Half a change must not be committed.
      failure.addSuppressed(e);
      rollBackOrAbort(failure);
      transaction.forgetNotes();
    }
  }

  private static boolean isOurs(Throwable failure) {
    return failure instanceof Refusal
        || failure instanceof SinkFeed.Failure
        || (failure instanceof StaleCatalog stale && stale.isRetriable());
  }

  private <T extends @Nullable Object> T inOwnTransaction(Work<T> work) throws SQLException {
    connection.setAutoCommit(false);
    ownsTransaction = true;
    T result;
    try {
      result = work.run();
      connection.commit();
    } catch (SQLException | RuntimeException | Error failure) {
      // Turning autocommit on would commit whatever the rollback left.
      if (rollBackOrAbort(failure)) {
        connection.setAutoCommit(true);
      }
      throw failure;
    } finally {
      ownsTransaction = false;
      transaction.forgetNotes();
    }
    connection.setAutoCommit(true);
    return result;
  }

  private boolean rollBackOrAbort(Throwable failure) {
    try {
      Jdbc.execute(connection, "ROLLBACK");
      return true;
    } catch (SQLException e) {
      failure.addSuppressed(e);
    }
    try (Connection broken = connection) {
      broken.abort(Runnable::run);
    } catch (SQLException e) {
      failure.addSuppressed(e);
    }
    return false;
  }
}
