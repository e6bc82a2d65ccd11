package io.afterimage.jdbc.internal.apply;

import io.afterimage.Operation;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A change to make to one row of a live table.
 *
 * @param before what the row must hold; empty for a new row
 * @param after what the row will hold; empty for a delete
 * @param entry the id of the entry that the change comes from, for messages
 * @param statement equal for changes that one statement made, which have no order among themselves
 * @param computed columns that are never compared, such as a version column. If an update changes
 *     anything, each gets its function's result for the value that the row had before all changes
 * @param origin the row's {@link ExpectedRow#origin}, once a {@link ChangeSimulation} has set it
 */
public record RowChange(
    Operation operation,
    LiveTable table,
    RowIdentity identity,
    Map<String, @Nullable Object> before,
    Map<String, @Nullable Object> after,
    long entry,
    long statement,
    Map<String, UnaryOperator<@Nullable Object>> computed,
    String origin) {

  public RowChange(
      Operation operation,
      LiveTable table,
      RowIdentity identity,
      Map<String, @Nullable Object> before,
      Map<String, @Nullable Object> after,
      long entry,
      long statement) {
    this(operation, table, identity, before, after, entry, statement, Map.of(), "");
  }

  public RowChange computing(Map<String, UnaryOperator<@Nullable Object>> columns) {
    return new RowChange(
        operation, table, identity, before, after, entry, statement, columns, origin);
  }

  RowChange from(String row) {
    return new RowChange(
        operation, table, identity, before, after, entry, statement, computed, row);
  }

  RowChange in(long other) {
    return new RowChange(operation, table, identity, before, after, entry, other, computed, origin);
  }

  /** The columns that identify the row in the entry's table. */
  List<String> key() {
    return identity.key();
  }

  /**
   * The row's key before the change, or the values that stand for it; empty if there was no row.
   */
  public Map<String, @Nullable Object> keyBefore() throws SQLException {
    return keyOf(before);
  }

  public Map<String, @Nullable Object> keyAfter() throws SQLException {
    return keyOf(after);
  }

  private Map<String, @Nullable Object> keyOf(Map<String, @Nullable Object> image)
      throws SQLException {
    return identity.isByValues()
        ? table.identification().valuesOf(image, identity)
        : table.columns().keyOf(image, key());
  }

  /** Whether it gives the column another value. */
  public boolean changes(String column) {
    return after.containsKey(column)
        && !(before.containsKey(column) && Objects.equals(before.get(column), after.get(column)));
  }

  /**
   * For an update that has been made, the columns that were set to the current time or that
   * triggers overwrite.
   */
  public Set<String> autoUpdatedColumns() throws SQLException {
    Set<String> updated = new HashSet<>();
    if (operation == Operation.UPDATE) {
      updated.addAll(table.overwrittenColumns());
      for (String name : after.keySet()) {
        LiveColumn column = table.columns().get(name);
        if (column.isTime()
            && AutoUpdatedColumnDetector.isNow(column, after.get(name), before.get(name))) {
          updated.add(name);
        }
      }
    }
    return updated;
  }

  /**
   * Whether this change can be left to triggers for now: they write its table, and no other row
   * depends on it through a key.
   */
  boolean mayBeMadeByTriggers() throws SQLException {
    if (!table.triggers().visiblyWriteThisTable() || operation == Operation.DELETE) {
      return false;
    } else if (identity.isByValues()) {
      // If the triggers do not make it, the row is inserted from the new image.
      return identity.hidden().isEmpty()
          && !table.foreignKeys().hasChildren()
          && (isNew() || table.columns().areAllIn(after));
    } else if (isNew()) {
      return !table.foreignKeys().hasChildren() && !keyAfter().isEmpty();
    }
    return keyAndForeignKeyColumns().stream().noneMatch(this::changes);
  }

  /**
   * If the table has triggers, returns a copy that compares only keys and writes only changed
   * columns, since a trigger may already have changed the others.
   */
  RowChange withoutTriggerColumns() throws SQLException {
    if (isNew() || identity.isByValues() || !table.triggers().exist()) {
      return this;
    }
    Set<String> keyColumns = keyAndForeignKeyColumns();
    Map<String, @Nullable Object> from = new LinkedHashMap<>(before);
    Map<String, @Nullable Object> to = new LinkedHashMap<>(after);
    from.keySet().retainAll(keyColumns);
    if (table.triggers().mayWriteThisTable()) {
      to.keySet().removeIf(column -> !keyColumns.contains(column) && !changes(column));
    }
    return as(operation, from, to);
  }

  private Set<String> keyAndForeignKeyColumns() throws SQLException {
    Set<String> keyColumns = new HashSet<>(keyBefore().keySet());
    table.foreignKeys().references(before).forEach(keyColumns::addAll);
    return keyColumns;
  }

  boolean isNew() {
    return operation == Operation.INSERT || operation == Operation.SNAPSHOT;
  }

  public RowChange as(
      Operation other, Map<String, @Nullable Object> from, Map<String, @Nullable Object> to) {
    return new RowChange(other, table, identity, from, to, entry, statement, computed, origin);
  }

  @Override
  public String toString() {
    return "entry " + entry + " (" + operation + " on " + table + ")";
  }
}
