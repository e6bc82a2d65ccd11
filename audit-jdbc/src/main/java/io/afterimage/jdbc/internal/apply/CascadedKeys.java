package io.afterimage.jdbc.internal.apply;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.ForeignKey;
import io.afterimage.jdbc.internal.catalog.TableId;
import java.io.Serializable;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Remembers the keys that have been changed in parent tables, to recognize the updates that ON
 * UPDATE CASCADE has made by itself. A child row without a key cannot show that: a row with its old
 * values may be another one, whose parent has just taken the old key.
 *
 * <p>A cascade has another statement id than its parent's change if only the child's table has
 * trigger capture. So a parent's change also explains the first later statement that changes the
 * child's table: only the cascade can find rows with the parent's old key then.
 */
final class CascadedKeys implements AutoCloseable {
  /** When a parent's key was changed. {@code position} counts the attempts to write a change. */
  private record KeyChange(long statement, long position) implements Serializable {}

  /**
   * A table's latest statement.
   *
   * @param position that of the table's latest change
   * @param previous the position of the table's last change that was of an earlier statement, or
   *     that was not a cascade
   */
  private record LatestStatement(long id, long position, long previous) {}

  private final SpillMap<KeyChange> changes = new SpillMap<>(KeyChange.class);
  private final Map<TableId, LatestStatement> latestByTable = new HashMap<>();
  private long position;

  /** Must be called before each attempt to write a change. */
  void beforeWriting(RowChange change) {
    LatestStatement latest = latestOf(change);
    long previous = latest.id == change.statement() ? latest.previous : latest.position;
    latestByTable.put(
        change.table().id(), new LatestStatement(change.statement(), ++position, previous));
  }

  /** Remembers that the change was not a cascade, so it may have given a row an old key again. */
  void wroteDirectly(RowChange change) {
    latestByTable.put(
        change.table().id(), new LatestStatement(change.statement(), position, position));
  }

  private LatestStatement latestOf(RowChange change) {
    return latestByTable.getOrDefault(change.table().id(), new LatestStatement(0, 0, 0));
  }

  /** Remembers an update that has been made. */
  void add(RowChange update) throws SQLException {
    LiveTable parent = update.table();
    for (ForeignKey key : parent.foreignKeys().cascadingUpdates()) {
      List<LiveColumn> columns = parent.columns().named(key.parentColumns());
      if (changesAny(update, columns)) {
        changes.put(
            idOf(update, parent.id(), key, columns), new KeyChange(update.statement(), position));
      }
    }
  }

  /** Whether the update only follows changes that have been made to its parents' keys. */
  boolean explain(RowChange update) throws SQLException {
    Set<LiveColumn> changed = changedColumns(update);
    boolean follows = false;
    for (OutgoingForeignKey key : update.table().foreignKeys().outgoing()) {
      KeyChange cause =
          key.definition().onUpdate() == ForeignKey.Action.CASCADE
              ? changes.get(idOf(update, key.parentId(), key.definition(), key.columns()))
              : null;
      if (cause != null
          && (cause.statement == update.statement()
              || cause.position > latestOf(update).previous)) {
        key.columns().forEach(changed::remove);
        follows = true;
      }
    }
    return follows && changed.isEmpty();
  }

  static boolean changesAny(RowChange update, List<LiveColumn> columns) throws SQLException {
    return !Collections.disjoint(changedColumns(update), columns);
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

  /** Returns a text that is the same for a change of a parent's key and for its cascade. */
  static String idOf(RowChange update, TableId parent, ForeignKey key, List<LiveColumn> columns)
      throws SQLException {
    List<@Nullable Object> parts = new ArrayList<>(List.of(parent.toString(), key.parentColumns()));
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
