package io.afterimage.jdbc.history;

import io.afterimage.AuditContext;
import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.internal.apply.LiveTable;
import io.afterimage.jdbc.internal.apply.LiveTables;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.apply.TriggerReconciler;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.value.ValueEquality;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads an undo's own entries to find the rows that its triggers and cascades have changed, but
 * that its plan does not name.
 *
 * <p>When a transaction or a job run is reverted, such a change is reverted too if nobody else has
 * changed the row since that work, because the result is a state that the database has had before.
 * Otherwise the row is a conflict. When a row is restored, the change stays, as it would after any
 * other write, unless it is a delete.
 */
final class UndoSideEffects {
  private final Connection connection;
  private final HistoryContext history;
  private final LiveTables tables;
  private final boolean revertsEffects;
  private long start;
  private long lastSeen;

  UndoSideEffects(
      Connection connection, HistoryContext history, LiveTables tables, boolean revertsEffects) {
    this.connection = connection;
    this.history = history;
    this.tables = tables;
    this.revertsEffects = revertsEffects;
  }

  /** The undo's rows are locked, so any entry with its tag from now on is its own. */
  void begin() throws SQLException {
    start = new EntryTable(history.trail().names()).highestId(connection);
    lastSeen = start;
  }

  void reportTo(TriggerReconciler reconciler) throws SQLException {
    AuditContext context = AuditContext.current().orElseThrow();
    EntryScan.all(history.trail())
        .and("id > ? AND tx_name = ?", lastSeen, context.transactionName().orElseThrow())
        .forwards(
            connection,
            entry -> {
              if (Objects.equals(entry.tags().get(Undo.TAG), context.tags().get(Undo.TAG))) {
                lastSeen = entry.id();
                examine(entry, reconciler);
              }
              return true;
            });
  }

  private void examine(AuditEntry entry, TriggerReconciler reconciler) throws SQLException {
    LiveTable table = tables.find(connection, TableId.of(entry));
    RowChange effect =
        new RowChange(
            entry.operation(),
            table,
            CurrentColumns.identify(
                table,
                history.shapes().get(connection, entry.shapeId()),
                HistoryEntry.orEmpty(entry.after() != null ? entry.after() : entry.before())),
            HistoryEntry.orEmpty(entry.before()),
            HistoryEntry.orEmpty(entry.after()),
            entry.id(),
            entry.statementId());
    boolean matters = revertsEffects || entry.operation() == Operation.DELETE;
    if (matters
        && entry.operation() != Operation.INSERT
        && !reconciler.knows(effect, effect.before())) {
      revertOrReject(entry, effect, reconciler);
    }
    if (effect.identity().isByValues()) {
      reconciler.count(effect, revertsEffects);
    } else if (matters
        && entry.operation() != Operation.DELETE
        && !reconciler.knows(effect, effect.after())
        && (entry.operation() == Operation.INSERT || reconciler.compares(effect))) {
      reconciler.expect(effect, effect.keyAfter(), Map.of());
    }
  }

  private void revertOrReject(AuditEntry entry, RowChange effect, TriggerReconciler reconciler)
      throws SQLException {
    boolean isUpdate = entry.operation() == Operation.UPDATE;
    Set<String> columns = HistoryEntry.changedColumns(entry);
    columns.removeAll(effect.autoUpdatedColumns());
    if (columns.isEmpty()) {
      return;
    }
    if (revertsEffects
        && (entry.oldRowKey() == null || effect.identity().isByValues())
        && effect.before().keySet().containsAll(columns)
        && isUnchangedSince(entry, columns, reconciler.newestEntry())) {
      reconciler.expect(effect, effect.keyBefore(), effect.before());
    } else if (isUpdate) {
      reconciler.addConflict(
          effect,
          List.copyOf(columns),
          "A trigger or a cascade changes this row, which is no part of the undo");
    } else {
      reconciler.addConflict(
          effect,
          List.of(),
          "A trigger or a cascade deletes this row, which is no part of the undo");
      throw new SQLException("It would lose a row of " + effect.table(), "23000");
    }
  }

  /** Whether the undo found the row as it was after the entry with the id {@code reverted}. */
  private boolean isUnchangedSince(AuditEntry effect, Set<String> columns, long reverted)
      throws SQLException {
    List<AuditEntry> next = new ArrayList<>();
    new RowAddress(
            TableId.of(effect), Objects.requireNonNullElse(effect.oldRowKey(), effect.rowKey()))
        .entries(history.trail())
        .and("id + 0 > ? AND id + 0 <= ? AND operation <> 'SNAPSHOT'", reverted, start)
        .scan(connection, true, 1, entry -> !next.add(entry));
    if (next.isEmpty()) {
      return true;
    }
    Map<String, @Nullable Object> then = next.get(0).before();
    Map<String, @Nullable Object> found = HistoryEntry.orEmpty(effect.before());
    return then != null
        && next.get(0).oldRowKey() == null
        && columns.stream()
            .allMatch(column -> ValueEquality.test(then.get(column), found.get(column)));
  }
}
