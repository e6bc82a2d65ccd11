package io.afterimage.jdbc.internal.store;

import io.afterimage.jdbc.internal.spi.TypeMapping;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Runs the library's own transactions, on connections that the application is not using. */
public final class OwnTransactions {
  private OwnTransactions() {}

  /**
   * Runs the work at READ COMMITTED and commits it, and leaves the connection's settings as they
   * were.
   */
  public static <T extends @Nullable Object> T run(Connection connection, SqlWork<T> work)
      throws SQLException {
    return run(connection, Connection.TRANSACTION_READ_COMMITTED, work);
  }

  public static <T extends @Nullable Object> T run(
      Connection connection, int isolation, SqlWork<T> work) throws SQLException {
    boolean autocommit = connection.getAutoCommit();
    int original = connection.getTransactionIsolation();
    if (original != isolation) {
      connection.setTransactionIsolation(isolation);
    }
    connection.setAutoCommit(false);
    T result;
    try {
      result = work.run();
      connection.commit();
    } catch (SQLException | RuntimeException | Error failure) {
      try {
        connection.rollback();
        restore(connection, autocommit, original, isolation);
      } catch (SQLException e) {
        failure.addSuppressed(e);
      }
      throw failure;
    }
    restore(connection, autocommit, original, isolation);
    return result;
  }

  /** Runs the work in the open transaction, or in a new one if the connection is in autocommit. */
  public static <T> T joinOrRun(Connection connection, SqlWork<T> work) throws SQLException {
    return connection.getAutoCommit() ? run(connection, work) : work.run();
  }

  /**
   * Like {@link #run(Connection, SqlWork)}, with the fixed session settings that writing images
   * into live tables needs.
   */
  public static <T> T runWithFixedSession(
      Connection connection, TypeMapping values, SqlWork<T> work) throws SQLException {
    return values.withFixedSession(connection, () -> run(connection, work));
  }

  private static void restore(Connection connection, boolean autocommit, int original, int used)
      throws SQLException {
    connection.setAutoCommit(autocommit);
    if (original != used) {
      connection.setTransactionIsolation(original);
    }
  }
}
