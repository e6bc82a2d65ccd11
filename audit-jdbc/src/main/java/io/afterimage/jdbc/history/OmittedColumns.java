package io.afterimage.jdbc.history;

import io.afterimage.jdbc.internal.apply.LiveTable;
import io.afterimage.jdbc.internal.apply.LiveTables;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.apply.RowChangeReceiver;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Collects the dropped columns that an undo would leave out, without making any of its changes. */
final class OmittedColumns implements RowChangeReceiver {
  private final Map<String, Set<String>> byTable = new TreeMap<>();

  private OmittedColumns() {}

  /** The connection must be in autocommit mode. */
  static Map<String, Set<String>> of(Connection connection, Trail trail, Undo.Changes changes)
      throws SQLException {
    OmittedColumns omitted = new OmittedColumns();
    changes.apply(connection, LiveTables.of(connection, trail), omitted);
    return omitted.byTable;
  }

  @Override
  public void leaveOut(LiveTable table, List<String> dropped) {
    if (!dropped.isEmpty()) {
      byTable.computeIfAbsent(table.toString(), first -> new LinkedHashSet<>()).addAll(dropped);
    }
  }

  @Override
  public void apply(RowChange change) {}

  @Override
  public void applyChangedColumns(RowChange change, List<String> conflicting) {}
}
