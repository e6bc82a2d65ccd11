package io.afterimage.test;

import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.HistoryEntry;
import io.afterimage.jdbc.history.HistoryQuery;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;

/** Runs a query so that it sees the entries of a test's open transactions, and ends none. */
final class UncommittedReader {
  interface Query {
    List<HistoryEntry> run(HistoryQuery allChanges) throws SQLException;
  }

  private UncommittedReader() {}

  /** An entry that several connections see is returned for each of them. */
  static List<HistoryEntry> read(DataSource audited, Query query) throws SQLException {
    try (Connection connection = audited.getConnection()) {
      // On InnoDB, a read in the test's transaction would fix its snapshot, or take locks in it.
      if (connection.getMetaData().getDatabaseProductName().matches("MariaDB|MySQL")) {
        return readUncommitted(connection, query);
      }
      List<HistoryEntry> entries = new ArrayList<>();
      for (HistoryQuery open : AuditHistory.changesSeenByOpenTransactions(connection)) {
        entries.addAll(query.run(open));
      }
      entries.addAll(query.run(AuditHistory.changesSeenBy(connection)));
      return entries;
    }
  }

  private static List<HistoryEntry> readUncommitted(Connection connection, Query query)
      throws SQLException {
    int isolation = connection.getTransactionIsolation();
    connection.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
    try {
      return query.run(AuditHistory.changesSeenBy(connection));
    } finally {
      connection.setTransactionIsolation(isolation);
    }
  }
}
