package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.internal.apply.LiveTable;
import io.afterimage.jdbc.internal.apply.LiveTables;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.apply.RowChangeReceiver;
import io.afterimage.jdbc.internal.apply.RowIdentity;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Turns entries into the changes that revert them. It must receive the entries newest first. */
final class EntryReverser implements AutoCloseable {
  private static final int MAX_KEYS_REMEMBERED = 10_000;

  private final Connection connection;
  private final HistoryContext context;
  private final LiveTables tables;
  private final NeededValues needed;
  private final VersionColumns versions;
  private final Predicate<AuditEntry> isReverted;
  private final Map<TableId, TrailCompleteness> completenessByTable = new HashMap<>();
  private final Map<TableId, CurrentColumns> currentColumns = new HashMap<>();
  private final Map<TableId, LaterChanges> laterChanges = new HashMap<>();
  private final Set<List<Object>> seenKeys = new HashSet<>();

  /** {@code isReverted} identifies the other entries that the same undo reverts. */
  EntryReverser(
      Connection connection,
      HistoryContext context,
      LiveTables tables,
      NeededValues needed,
      Predicate<AuditEntry> isReverted) {
    this.connection = connection;
    this.context = context;
    this.tables = tables;
    this.needed = needed;
    this.versions = new VersionColumns(connection, context);
    this.isReverted = isReverted;
  }

  /** Returns the plan that reverts a transaction or a job run. */
  static Undo.Plan of(HistoryContext context, Trail.Use<RevertedWork> finder) {
    return (connection, options) -> {
      RevertedWork work = finder.with(connection);
      return (transaction, tables, changes) -> {
        NeededValues needed = new NeededValues(options.supplied());
        try (EntryReverser reverser =
            new EntryReverser(transaction, context, tables, needed, work.includes())) {
          work.entries()
              .backwards(
                  transaction,
                  entry -> {
                    reverser.takeBackOnce(entry, changes);
                    return true;
                  });
        }
        needed.requireAll();
      };
    };
  }

  /** Like {@link #takeBack}, but refuses to repeat an undo where the rows would not show that. */
  void takeBackOnce(AuditEntry entry, RowChangeReceiver changes) throws SQLException {
    revert(entry, changes, /* once= */ true);
  }

  void takeBack(AuditEntry entry, RowChangeReceiver changes) throws SQLException {
    revert(entry, changes, /* once= */ false);
  }

  /**
   * Whether a later entry has given a row the values that this entry took away. Each counts once.
   */
  boolean hasComeBack(AuditEntry entry) throws SQLException {
    completenessOf(entry);
    AuditEntry current = columnsOf(entry).toCompare(entry).entry();
    return current.before() != null
        && laterChangesOf(entry).takeAdded(current, HistoryEntry.orEmpty(current.before()));
  }

  /** Reads what is needed about the entry's table, the first time. */
  private TrailCompleteness completenessOf(AuditEntry entry) throws SQLException {
    TableId id = TableId.of(entry);
    TrailCompleteness completeness = completenessByTable.get(id);
    if (completeness == null) {
      context.requireWritable(connection, id);
      completeness = context.completenessSince(connection, id, entry.changedAt());
      completenessByTable.put(id, completeness);
      CurrentColumns columns =
          new CurrentColumns(connection, context, tables.find(connection, id), completeness);
      currentColumns.put(id, columns);
      laterChanges.put(id, new LaterChanges(connection, context, columns, isReverted));
    }
    return completeness;
  }

  private void revert(AuditEntry entry, RowChangeReceiver changes, boolean once)
      throws SQLException {
    TrailCompleteness completeness = completenessOf(entry);
    completeness.requireShapesSince(entry.changedAt(), context.shapes());
    List<String> conflicting = new ArrayList<>();
    LiveTable table = tables.find(connection, TableId.of(entry));
    CurrentColumns.Entry current = columnsOf(entry).toRevert(entry);
    changes.leaveOut(table, current.leftOut());
    RowChange change = inverse(table, current, completeness, conflicting);
    if (!needed.areAllKnown()) {
      return;
    } else if (once
        && change.identity().isByValues()
        && laterChangesOf(entry).hasBeenUndone(entry)) {
      changes.reject(change, "An undo has already been applied");
    } else {
      changes.applyChangedColumns(versions.advance(change, entry.rowKey()), conflicting);
    }
  }

  private LaterChanges laterChangesOf(AuditEntry entry) {
    return Objects.requireNonNull(laterChanges.get(TableId.of(entry)));
  }

  private CurrentColumns columnsOf(AuditEntry entry) {
    return Objects.requireNonNull(currentColumns.get(TableId.of(entry)));
  }

  /**
   * Returns the change that reverts the entry. Adds to {@code conflicting} the columns that later
   * entries have changed and that cannot be compared with the live row, such as masked ones.
   */
  private RowChange inverse(
      LiveTable table,
      CurrentColumns.Entry current,
      TrailCompleteness completeness,
      List<String> conflicting)
      throws SQLException {
    AuditEntry entry = current.entry();
    StoredShape shape = current.shape();
    if (shape.operations().size() < 3) {
      throw new UndoRefusedException(
          "only "
              + shape.operations()
              + " are recorded for "
              + table
              + ", so the transaction may have done more");
    }

    Map<String, @Nullable Object> before =
        UnlinkedObjects.before(connection, context, table, entry);
    Map<String, @Nullable Object> after = HistoryEntry.orEmpty(entry.after());
    // An erased old value can be supplied. Nothing can stand in for the key, or for the values by
    // which an inserted row is recognised.
    if (entry.operation() == Operation.INSERT
        ? !after.keySet().containsAll(shape.recorded())
        : !before.keySet().containsAll(shape.key())) {
      throw new UndoRefusedException("values have been erased from entry " + entry.id());
    }
    RowIdentity identity =
        CurrentColumns.identify(
            table, shape, entry.operation() == Operation.DELETE ? before : after);
    // A row that has taken the key since is a conflict, as long as the table has no duplicates.
    if (identity.isUnchecked() && laterChangesOf(entry).hasKeyBeenTaken(entry)) {
      identity = RowIdentity.unique(identity.key());
    }
    boolean byValues = identity.isByValues();
    // Other transactions can have changed only the last row that this one left under a key. A row
    // that it inserted and deleted again needs no check.
    if (seenKeys.size() == MAX_KEYS_REMEMBERED) {
      seenKeys.clear();
    }
    boolean isLastUnderItsKey =
        entry.operation() != Operation.UPDATE && seenKeys.add(List.of(table.id(), entry.rowKey()));

    Operation operation = Operation.UPDATE;
    Set<String> unknown = new LinkedHashSet<>(completeness.missingFrom(entry));
    switch (entry.operation()) {
      case DELETE -> {
        unknown.addAll(NeededValues.forWholeRow(table, shape, before));

        operation = Operation.INSERT;
      }
      case UPDATE -> {
        unknown.addAll(NeededValues.forUpdate(table, shape, entry));

        if (!unknown.isEmpty() && !byValues && isOfInsertedRow(entry)) {
          unknown.clear();
        }
      }
      default -> {
        unknown.clear();
        if (isLastUnderItsKey && !byValues) {
          conflicting.addAll(changedLater(entry, table.columns().writableMissingFrom(after)));
        }
        operation = Operation.DELETE;
      }
    }
    Map<String, @Nullable Object> supplied =
        needed.take(
            connection,
            table,
            List.of(entry.rowKey(), Objects.requireNonNullElse(entry.oldRowKey(), entry.rowKey())),
            unknown);
    if (byValues) {
      boolean overwritesHidden = operation == Operation.DELETE || !supplied.isEmpty();
      if (operation != Operation.INSERT && mayBeAnotherRow(current, identity, overwritesHidden)) {
        conflicting.addAll(identity.hidden());
      }
    } else if (operation == Operation.UPDATE) {
      conflicting.addAll(changedLater(entry, supplied.keySet()));
    }
    Map<String, @Nullable Object> wanted = new LinkedHashMap<>(before);
    wanted.putAll(supplied);
    return new RowChange(
        operation, table, identity, after, wanted, entry.id(), entry.statementId());
  }

  /**
   * Whether a live row with the entry's new values may differ from the entry's row in a column that
   * the entry lacks. A row that is left may be an older one, if a row with these values has gone
   * since.
   */
  private boolean mayBeAnotherRow(
      CurrentColumns.Entry current, RowIdentity identity, boolean overwritesHidden)
      throws SQLException {
    if (identity.hidden().isEmpty()) {
      return false;
    }
    AuditEntry entry = current.entry();
    LaterChanges.Counts later =
        laterChangesOf(entry).of(entry, HistoryEntry.orEmpty(entry.after()));
    boolean hidesColumns =
        identity.hidden().stream().anyMatch(current.shape().types()::containsKey);
    return (hidesColumns && later.removed() > 0) || (overwritesHidden && later.changed() > 0);
  }

  // A row that the reverted work inserted will be deleted, so its earlier values do not matter.
  private boolean isOfInsertedRow(AuditEntry update) throws SQLException {
    List<AuditEntry> arrival = new ArrayList<>();
    new RowAddress(TableId.of(update), update.rowKey())
        .entries(context.trail())
        .and("id + 0 <= ? AND (operation = 'INSERT' OR old_row_key IS NOT NULL)", update.id())
        .scan(connection, false, 1, entry -> !arrival.add(entry));
    return arrival.stream()
        .anyMatch(entry -> entry.operation() == Operation.INSERT && isReverted.test(entry));
  }

  /**
   * Returns {@code columns} if a later entry has changed any of them, and otherwise nothing. This
   * is for columns whose values the entry lacks, so that the live row cannot be compared. A change
   * that has been undone does not count.
   */
  private Collection<String> changedLater(AuditEntry entry, Collection<String> columns)
      throws SQLException {
    if (columns.isEmpty()) {
      return columns;
    }
    // Each later transaction adds 1, or subtracts 1 if it is an undo.
    AtomicLong changesNotUndone = new AtomicLong();
    AtomicLong lastTransaction = new AtomicLong(entry.txId());
    new RowAddress(TableId.of(entry), entry.rowKey())
        .entries(context.trail())
        .and("id + 0 > ? AND operation <> 'SNAPSHOT'", entry.id())
        .forwards(
            connection,
            later -> {
              if (!isReverted.test(later)
                  && mayChange(columnsOf(later).toCompare(later), columns)
                  && lastTransaction.getAndSet(later.txId()) != later.txId()) {
                changesNotUndone.addAndGet(later.tags().containsKey(Undo.TAG) ? -1 : 1);
              }
              return true;
            });
    return changesNotUndone.get() == 0 ? List.of() : columns;
  }

  // An update that shows no change may have been one of an excluded column.
  private static boolean mayChange(CurrentColumns.Entry entry, Collection<String> columns) {
    Set<String> changed = entry.changed();
    StoredShape shape = entry.shape();
    return columns.stream()
        .anyMatch(
            column ->
                changed.isEmpty()
                    ? shape.hides(column) && !shape.masked().contains(column)
                    : changed.contains(column));
  }

  @Override
  public void close() throws SQLException {
    for (LaterChanges each : laterChanges.values()) {
      each.close();
    }
  }
}
