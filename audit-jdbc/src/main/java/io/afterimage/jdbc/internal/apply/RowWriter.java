package io.afterimage.jdbc.internal.apply;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.value.ValueEquality;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes one change, if the live row is as the change expects it. */
final class RowWriter implements AutoCloseable {
  private final Connection connection;
  private final RowsByValues byValues;
  private final CascadedKeys cascadedKeys = new CascadedKeys();
  // The statement of the last delete or update, which may have set off cascades.
  private @Nullable Long cascadingStatement;

  RowWriter(Connection connection, Dialect dialect) {
    this.connection = connection;
    this.byValues = new RowsByValues(connection, dialect);
  }

  /**
   * Writes the change and returns null, or returns the mismatch that prevents it. A constraint
   * violation is thrown.
   *
   * @param checkKeyFirst whether to look for an existing row before an insert, even if the primary
   *     key would reject the insert anyway
   */
  @Nullable RowMismatch write(RowChange change, boolean checkKeyFirst) throws SQLException {
    cascadedKeys.beforeWriting(change);
    RowMismatch mismatch = null;
    if (!change.identity().isByValues()) {
      mismatch = writeByKey(change, checkKeyFirst);
    } else if (!writeByValues(change)) {
      mismatch = new RowMismatch(change, RowMismatch.Kind.ROW_MISSING, List.of(), Map.of());
    }
    if (mismatch == null && change.operation() == Operation.UPDATE) {
      cascadedKeys.add(change);
    }
    return mismatch;
  }

  private @Nullable RowMismatch writeByKey(RowChange change, boolean checkKeyFirst)
      throws SQLException {
    LiveTable table = change.table();
    if (change.isNew()) {
      Map<String, @Nullable Object> key = table.columns().keyOf(change.after(), change.key());
      boolean looks = !key.isEmpty() && (checkKeyFirst || !table.columns().isPrimaryKey(key));
      Map<String, @Nullable Object> live = looks ? table.find(connection, key, change) : null;
      if (live == null) {
        table.insert(connection, change.after());
        return null;
      }
      List<String> different = table.columns().differences(live, change.after());
      return change.operation() == Operation.SNAPSHOT && different.isEmpty()
          ? null
          : new RowMismatch(change, RowMismatch.Kind.ROW_EXISTS, different, live);
    }
    Map<String, @Nullable Object> key = table.columns().keyOf(change.before(), change.key());
    Map<String, @Nullable Object> live = table.find(connection, key, change);
    List<String> different =
        live == null ? List.of() : table.columns().differences(live, change.before());
    if (live != null && different.isEmpty()) {
      return updateOrDelete(change, key, live);
    }
    RowMismatch mismatch =
        new RowMismatch(
            change,
            live == null ? RowMismatch.Kind.ROW_MISSING : RowMismatch.Kind.ROW_DIFFERS,
            different,
            live == null ? Map.of() : live);
    if (!mayHaveBeenCascaded(change)) {
      return mismatch;
    }
    return hasBeenCascaded(change, live) || followsEarlyCascade(change, key, live)
        ? null
        : mismatch;
  }

  // A cascade has a statement id of its own if only the child's table has trigger capture.
  private boolean mayHaveBeenCascaded(RowChange change) throws SQLException {
    LiveForeignKeys foreignKeys = change.table().foreignKeys();
    return cascadingStatement != null
        && foreignKeys.hasCascadingKey()
        && (cascadingStatement == change.statement()
            || (change.operation() == Operation.UPDATE && cascadedKeys.explain(change))
            || !foreignKeys.orphanedColumns(connection, change.before()).isEmpty());
  }

  /** Returns false if no row has the values that the change expects. */
  private boolean writeByValues(RowChange change) throws SQLException {
    LiveTable table = change.table();
    if (change.isNew()) {
      table.insert(connection, change.after());
      cascadedKeys.wroteDirectly(change);
      return true;
    }

    if (change.operation() == Operation.UPDATE && cascadedKeys.explain(change)) {
      return true;
    } else if (byValues.write(change)) {
      cascadedKeys.wroteDirectly(change);
      if (table.foreignKeys().hasChildren()) {
        cascadingStatement = change.statement();
      }
      return true;
    } else if (!mayHaveBeenCascaded(change)) {
      return false;
    } else if (change.operation() == Operation.UPDATE) {
      return byValues.exists(table, change.keyAfter())
          || followsEarlyCascade(change, Map.of(), null);
    } else if (table.foreignKeys().cascadesOnDelete()) {
      return true;
    }
    // ON DELETE SET NULL has changed the row first.
    Map<String, @Nullable Object> cleared =
        table.foreignKeys().withoutMissingParents(connection, change.before());
    return byValues.write(change.as(Operation.DELETE, cleared, Map.of()));
  }

  /**
   * In the source, a cascade may have run after the whole statement, whereas here it runs after
   * each row. So foreign key columns whose parent has just gone are left to the cascade. Returns
   * whether the change has been dealt with.
   */
  private boolean followsEarlyCascade(
      RowChange change,
      Map<String, @Nullable Object> key,
      @Nullable Map<String, @Nullable Object> live)
      throws SQLException {
    LiveTable table = change.table();
    Set<String> orphaned = table.foreignKeys().orphanedColumns(connection, change.before());
    Map<String, @Nullable Object> before = new LinkedHashMap<>(change.before());
    Map<String, @Nullable Object> after = new LinkedHashMap<>(change.after());
    before.keySet().removeAll(orphaned);
    Set<String> stillOrphaned = table.foreignKeys().orphanedColumns(connection, after);
    // A later entry of the statement says what becomes of these columns.
    boolean awaitsLaterEntry =
        after
            .keySet()
            .removeIf(
                name ->
                    orphaned.contains(name)
                        && stillOrphaned.contains(name)
                        && ValueEquality.test(change.before().get(name), change.after().get(name)));
    if (live == null) {
      return awaitsLaterEntry;
    }
    return !orphaned.isEmpty()
        && table.columns().differences(live, before).isEmpty()
        && updateOrDelete(change.as(change.operation(), before, after), key, live) == null;
  }

  private @Nullable RowMismatch updateOrDelete(
      RowChange change, Map<String, @Nullable Object> key, Map<String, @Nullable Object> live)
      throws SQLException {
    LiveTable table = change.table();
    if (change.operation() == Operation.DELETE) {
      table.delete(connection, key);
    } else {
      Map<String, @Nullable Object> newKey = table.columns().keyOf(change.after(), change.key());
      Map<String, @Nullable Object> occupant =
          newKey.isEmpty() || ValueEquality.test(key, newKey)
              ? null
              : table.find(connection, newKey, change);
      // Under a collation that ignores case, the row that has the new key may be this same row.
      if (occupant != null && !occupant.equals(live)) {
        return new RowMismatch(
            change,
            RowMismatch.Kind.ROW_EXISTS,
            table.columns().differences(occupant, change.after()),
            occupant);
      }
      table.update(connection, key, live, change.after());
    }
    if (table.foreignKeys().hasChildren()) {
      cascadingStatement = change.statement();
    }

    return null;
  }

  /** Whether a cascade of the same statement has already made this change. */
  private boolean hasBeenCascaded(RowChange change, @Nullable Map<String, @Nullable Object> live)
      throws SQLException {
    LiveTable table = change.table();
    if (change.operation() == Operation.DELETE) {
      return live == null;
    }
    Map<String, @Nullable Object> now =
        table.find(connection, table.columns().keyOf(change.after(), change.key()), change);
    return now != null && table.columns().differences(now, change.after()).isEmpty();
  }

  /** Makes the row what the change would have left, whatever it is now. */
  void overwrite(RowMismatch mismatch) throws SQLException {
    RowChange change = mismatch.change();
    LiveTable table = change.table();
    if (change.identity().isByValues()) {
      if (change.operation() != Operation.DELETE) {
        table.insert(connection, change.after());
      }
      return;
    }
    Map<String, @Nullable Object> oldKey =
        change.isNew() ? Map.of() : table.columns().keyOf(change.before(), change.key());
    Map<String, @Nullable Object> old =
        oldKey.isEmpty() ? null : table.find(connection, oldKey, change);
    if (change.operation() == Operation.DELETE) {
      if (old != null) {
        table.delete(connection, oldKey);
      }
      return;
    }
    Map<String, @Nullable Object> newKey = table.columns().keyOf(change.after(), change.key());
    Map<String, @Nullable Object> occupant = table.find(connection, newKey, change);
    if (old != null && occupant != null && !old.equals(occupant)) {
      table.delete(connection, newKey);
    }
    if (old != null) {
      table.update(connection, oldKey, old, change.after());
    } else if (occupant != null) {
      table.update(connection, newKey, occupant, change.after());
    } else {
      table.insert(connection, change.after());
    }
  }

  @Override
  public void close() throws SQLException {
    try (cascadedKeys) {
      byValues.close();
    }
  }
}
