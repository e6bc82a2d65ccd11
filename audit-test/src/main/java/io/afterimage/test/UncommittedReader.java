package io.afterimage.test;

import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.HistoryEntry;
import io.afterimage.jdbc.history.HistoryQuery;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Runs a query so that it sees the entries of a test's open transactions, and ends none. */
final class UncommittedReader {
  interface Query {
    List<HistoryEntry> run(HistoryQuery allChanges) throws SQLException;
  }

  private static final boolean HAS_SPRING =
      isPresent("org.springframework.jdbc.datasource.DataSourceUtils");

  private final DataSource dataSource;
  private final List<Connection> watched;

  UncommittedReader(DataSource dataSource, List<Connection> watched) {
    this.dataSource = dataSource;
    this.watched = watched;
  }

  /** An entry that several connections see is returned for each of them. */
  List<HistoryEntry> read(Query query) throws SQLException {
    List<Connection> open = new ArrayList<>();
    for (Connection connection : watched) {
      if (!connection.isClosed()) {
        open.add(connection);
      }
    }
    return HAS_SPRING ? Spring.readWithTransaction(this, open, query) : read(open, query);
  }

  private List<HistoryEntry> read(List<Connection> open, Query query) throws SQLException {
    // On InnoDB, a read would fix the snapshot of the test's transaction, or take locks in it.
    if (open.isEmpty() || isInnoDb(open.get(0))) {
      return readOnNewConnection(query);
    }
    List<HistoryEntry> entries = new ArrayList<>();
    for (Connection connection : open) {
      entries.addAll(query.run(AuditHistory.changesSeenBy(connection)));
    }
    return entries;
  }

  /** Sees other connections' open transactions too, except on PostgreSQL. */
  private List<HistoryEntry> readOnNewConnection(Query query) throws SQLException {
    try (Connection connection = dataSource.getConnection()) {
      HistoryQuery changes = AuditHistory.changesSeenBy(connection);
      // A DataSource with only one connection may return the test's own, whose transaction H2
      // would commit on a change of the isolation level.
      if (!connection.getAutoCommit() && !isInnoDb(connection)) {
        return query.run(changes);
      }
      int isolation = connection.getTransactionIsolation();
      connection.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
      try {
        return query.run(changes);
      } finally {
        connection.setTransactionIsolation(isolation);
      }
    }
  }

  private static boolean isInnoDb(Connection connection) throws SQLException {
    return connection.getMetaData().getDatabaseProductName().matches("MariaDB|MySQL");
  }

  private static boolean isPresent(String className) {
    try {
      Class.forName(className, false, UncommittedReader.class.getClassLoader());
      return true;
    } catch (ClassNotFoundException e) {
      return false;
    }
  }

  /** Loaded only if Spring is on the class path. */
  private static final class Spring {
    static List<HistoryEntry> readWithTransaction(
        UncommittedReader reader, List<Connection> open, Query query) throws SQLException {
      if (!TransactionSynchronizationManager.isActualTransactionActive()) {
        return reader.read(open, query);
      }
      Connection connection = DataSourceUtils.doGetConnection(reader.dataSource);
      try {
        open.add(connection);
        return reader.read(open, query);
      } finally {
        DataSourceUtils.releaseConnection(connection, reader.dataSource);
      }
    }
  }
}
