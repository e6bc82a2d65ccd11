package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.Driver;
import java.sql.Connection;
import java.sql.SQLException;
import org.mariadb.jdbc.Configuration;

/** MariaDB's own driver. */
final class MariaConnector implements Connector {
  // The server sends all rows unasked, so a small fetch costs no round trip, and bounds the heap.
  private static final int ROWS_PER_FETCH = 1;

  private final Configuration settings;

  MariaConnector(Connection connection) throws SQLException {
    settings = connection.unwrap(org.mariadb.jdbc.Connection.class).getContext().getConf();
  }

  @Override
  public org.mariadb.jdbc.Connection physical(Connection connection) throws SQLException {
    return connection.unwrap(org.mariadb.jdbc.Connection.class);
  }

  @Override
  public int lastFlags(Connection connection) throws SQLException {
    return physical(connection).getContext().getServerStatus();
  }

  @Override
  public boolean lostFlags(Connection connection) {
    return false;
  }

  @Override
  public boolean escapesAsTheServer(Connection connection) {
    return true;
  }

  @Override
  public Driver.Conventions conventions() {
    return new Driver.Conventions(false, null, "HY000", false, false, true);
  }

  @Override
  public boolean allowsScripts() {
    return settings.allowMultiQueries();
  }

  @Override
  public boolean countsMatchedRows() {
    return !settings.useAffectedRows();
  }

  @Override
  public int streamingFetchSize() {
    return ROWS_PER_FETCH;
  }

  @Override
  public Batching batching(Write write, boolean wantsKeys) {
    if (wantsKeys) {
      return Batching.ONE_BY_ONE;
    } else if (write instanceof Write.Insert) {
      boolean bulk = settings.useBulkStmts() || settings.useBulkStmtsForInserts();
      return settings.rewriteBatchedStatements() || (bulk && !write.isUpsert())
          ? Batching.AS_ONE_INSERT
          : Batching.ONE_BY_ONE;
    }
    return settings.useBulkStmts() ? Batching.AS_ONE : Batching.ONE_BY_ONE;
  }

  @Override
  public String keyLabel() {
    return "insert_id";
  }

  @Override
  public long keyCount(Write write, long rows, long updateCount) {
    return settings.returnMultiValuesGeneratedIds() && !write.isUpsert()
        ? Math.max(1, updateCount)
        : 1;
  }
}
