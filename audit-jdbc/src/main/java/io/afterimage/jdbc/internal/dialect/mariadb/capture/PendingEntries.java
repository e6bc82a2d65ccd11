package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MysqlServer;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaEntrySql;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.SQLException;
import java.util.stream.Collectors;

/**
 * Keeps a batch's entries in a temporary table until its last element has run. A later element can
 * make the library undo the earlier ones. If their entries were in the audit table by then, MySQL
 * would lock the end of that table, and all other writers would wait for this transaction.
 */
final class PendingEntries {
  private PendingEntries() {}

  static String table(MariaEntrySql entries) {
    return entries.names().sql("_pending");
  }

  /** Runs the batch, and then moves its entries to the audit table. */
  static <T> T around(CaptureExecution run, SqlWork<T> batch) throws SQLException {
    if (!(run.services().server() instanceof MysqlServer) || !createTable(run)) {
      return batch.run();
    }
    run.setEntriesPending(true);
    T result = batch.run();
    run.setEntriesPending(false);
    run.entryInserter().insertPending();
    return result;
  }

  private static boolean createTable(CaptureExecution run) throws SQLException {
    CaptureServices services = run.services();
    String columns =
        MariaEntrySql.COLUMNS.stream()
            .map(it -> it + (it.matches("(.*_)?id") ? " BIGINT" : " LONGTEXT CHARSET utf8mb4"))
            .collect(Collectors.joining(", "));
    try {
      run.runAll(services.server().recreateTemporaryTable(table(services.entries()), columns));
      return true;
    } catch (SQLException e) {
      // Writes by key must work where temporary tables are not allowed.
      if (e.getErrorCode() == MariaErrorCodes.TEMPORARY_TABLE_UNDER_XA
          || MariaErrorCodes.isDenied(e)) {
        return false;
      }
      throw e;
    }
  }
}
