package io.afterimage.jdbc.internal.apply;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.spi.Dialect;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Leaves out the rows of a snapshot that a table without a unique key already has. Each live row
 * stands for one row of the snapshot, so a table with two of three equal rows gets the third.
 */
public final class SnapshotFilter implements AutoCloseable {
  private final Connection connection;
  private final Dialect dialect;
  private final Map<List<Object>, ScannedRows> rowsBefore = new HashMap<>();
  private final SpillMap<Boolean> seenKeys = new SpillMap<>(Boolean.class);

  public SnapshotFilter(Connection connection, Dialect dialect) {
    this.connection = connection;
    this.dialect = dialect;
  }

  /** Whether the change is still to be applied. It must see the change before it is written. */
  public boolean accepts(RowChange change) throws SQLException {
    if (change.operation() != Operation.SNAPSHOT
        || change.identity().kind() == RowIdentity.Kind.UNIQUE_KEY) {
      return true;
    }
    LiveTable table = change.table();
    Map<String, @Nullable Object> key = change.keyAfter();
    if (change.identity().isUnchecked()) {
      String id = ExpectedKeyState.id(table, key);
      if (!key.isEmpty() && seenKeys.contains(id)) {
        throw table.identification().foundDuplicates(key.keySet());
      }
      seenKeys.put(id, true);
      return true;
    }
    List<Object> columns = List.of(table.id(), List.copyOf(key.keySet()));
    ScannedRows rows = rowsBefore.get(columns);
    if (rows == null) {
      rows = new ScannedRows();
      rowsBefore.put(columns, rows);
      rows.read(connection, dialect, table, key.keySet(), List.of());
    }
    return rows.take(table.identification().idOf(key)).isEmpty();
  }

  @Override
  public void close() throws SQLException {
    try (seenKeys) {
      for (ScannedRows rows : rowsBefore.values()) {
        rows.close();
      }
    }
  }
}
