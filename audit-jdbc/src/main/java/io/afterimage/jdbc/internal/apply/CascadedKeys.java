package io.afterimage.jdbc.internal.apply;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.ForeignKey;
import io.afterimage.jdbc.internal.catalog.TableId;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Remembers the keys that have been changed in parent tables, to recognize the updates that ON
 * UPDATE CASCADE has made by itself. A child row without a key cannot show that: a row with its old
 * values may be another one, whose parent has just taken the old key.
 */
final class CascadedKeys implements AutoCloseable {
  private final SpillMap<Boolean> changes = new SpillMap<>(Boolean.class);

  /** Remembers an update that has been made. */
  void add(RowChange update) throws SQLException {
    LiveTable parent = update.table();
    for (ForeignKey key : parent.foreignKeys().cascadingUpdates()) {
      List<LiveColumn> columns = parent.columns().named(key.parentColumns());
      if (!Collections.disjoint(changedColumns(update), columns)) {
        changes.put(idOf(update, parent.id(), key, columns), true);
      }
    }
  }

  /** Whether the update only follows changes of its parents' keys that its statement has made. */
  boolean explain(RowChange update) throws SQLException {
    Set<LiveColumn> changed = changedColumns(update);
    boolean follows = false;
    for (OutgoingForeignKey key : update.table().foreignKeys().outgoing()) {
      if (key.definition().onUpdate() == ForeignKey.Action.CASCADE
          && changes.contains(idOf(update, key.parentId(), key.definition(), key.columns()))) {
        key.columns().forEach(changed::remove);
        follows = true;
      }
    }
    return follows && changed.isEmpty();
  }

  private static Set<LiveColumn> changedColumns(RowChange update) throws SQLException {
    Set<LiveColumn> changed = new HashSet<>();
    for (String name : update.after().keySet()) {
      LiveColumn column = update.table().columns().get(name);
      if (update.changes(name)
          && column.isWritable()
          && !update.table().identification().isAutoUpdated(column)) {
        changed.add(column);
      }
    }
    return changed;
  }

  private static String idOf(
      RowChange update, TableId parent, ForeignKey key, List<LiveColumn> columns)
      throws SQLException {
    List<@Nullable Object> parts =
        new ArrayList<>(List.of(update.statement(), parent.toString(), key.parentColumns()));
    for (Map<String, @Nullable Object> image : List.of(update.before(), update.after())) {
      Map<LiveColumn, @Nullable Object> values = update.table().columns().byColumn(image);
      columns.forEach(column -> parts.add(column.canonical(values.get(column))));
    }
    return Json.write(parts);
  }

  @Override
  public void close() throws SQLException {
    changes.close();
  }
}
