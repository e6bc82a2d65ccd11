package io.afterimage.jdbc.internal.apply;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.catalog.ForeignKey;
import java.sql.SQLException;
import java.util.List;

/**
 * Detects a cascade whose entries come before its parent's, under another statement id. H2 records
 * it so if only the child has trigger capture. In that order, {@code SET id = id - 1} would move a
 * child twice: from 2 to 1 by its own entry, and then to 0 by the destination's cascade.
 */
public final class EarlyCascades implements AutoCloseable {
  // The statement of each change of a cascading foreign key's values.
  private final SpillMap<Long> childChanges = new SpillMap<>(Long.class);

  /** Whether the change is the parent's of such a cascade. It must see all changes in order. */
  public boolean isLateParent(RowChange change) throws SQLException {
    if (change.operation() != Operation.UPDATE) {
      return false;
    }
    LiveTable table = change.table();
    for (ForeignKey key : table.foreignKeys().cascadingUpdates()) {
      List<LiveColumn> columns = table.columns().named(key.parentColumns());
      if (CascadedKeys.changesAny(change, columns)) {
        Long statement = childChanges.get(CascadedKeys.idOf(change, table.id(), key, columns));
        if (statement != null && statement != change.statement()) {
          return true;
        }
      }
    }
    for (OutgoingForeignKey key : table.foreignKeys().outgoing()) {
      if (key.definition().onUpdate() == ForeignKey.Action.CASCADE
          && CascadedKeys.changesAny(change, key.columns())) {
        childChanges.put(
            CascadedKeys.idOf(change, key.parentId(), key.definition(), key.columns()),
            change.statement());
      }
    }
    return false;
  }

  @Override
  public void close() throws SQLException {
    childChanges.close();
  }
}
