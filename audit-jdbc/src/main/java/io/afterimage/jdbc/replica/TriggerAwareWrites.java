package io.afterimage.jdbc.replica;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.apply.ChangeApplier;
import io.afterimage.jdbc.internal.apply.LiveTable;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.apply.RowConflicts;
import io.afterimage.jdbc.internal.apply.RowMismatch;
import io.afterimage.jdbc.internal.apply.TriggerReconciler;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes a claim's changes to a destination that has triggers, through a {@link TriggerReconciler}.
 * The destination has no trail that would show what its triggers do to other rows. So this class
 * also fails if triggers add rows under other keys than the source's, or would change another
 * replicated table during a snapshot.
 */
final class TriggerAwareWrites implements TriggerReconciler.Policy, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Replica.class);

  /**
   * Signals that the transaction must be retried: through this class, or with the tables that it
   * has just added to its {@link RetainedState}.
   */
  static final class RetryNeeded extends SQLException {
    private static final long serialVersionUID = 1L;

    RetryNeeded() {
      super("The destination has triggers, so the transaction must be tried again.");
    }
  }

  /** The state that is kept from one attempt to the next. */
  public static final class RetainedState {
    private final String subscription;
    private final SqlWork<List<TableId>> copiedTables;
    private final Set<String> reportedColumns = new HashSet<>();
    private final Set<TableId> toCount = new HashSet<>();

    RetainedState(String subscription, SqlWork<List<TableId>> copiedTables) {
      this.subscription = subscription;
      this.copiedTables = copiedTables;
    }
  }

  private final Connection connection;
  private final ChangeApplier.Callbacks callbacks;
  private final RetainedState retained;
  private final RowConflicts skipped = new RowConflicts();
  private final TriggerReconciler reconciler;
  private final Set<LiveTable> changedTables = new HashSet<>();
  private final Set<LiveTable> snapshotTables = new HashSet<>();
  private final Map<LiveTable, Long> counts = new HashMap<>();

  TriggerAwareWrites(
      Connection connection,
      ReplicaDatabase destination,
      boolean useSavepoints,
      ChangeApplier.Callbacks callbacks,
      RetainedState retained) {
    this.connection = connection;
    this.callbacks = callbacks;
    this.retained = retained;
    this.reconciler =
        new TriggerReconciler(
            connection, destination.dialect(), destination.tables(), useSavepoints, this, skipped);
  }

  void apply(RowChange change) throws SQLException {
    changedTables.add(change.table());
    reconciler.apply(change);
  }

  void finish() throws SQLException {
    if (!reconciler.finish()) {
      RowConflicts.Conflict last = skipped.at(skipped.size() - 1);
      throw new SQLException(
          "A row of %s cannot be made equal to the source's%s. %s"
              .formatted(
                  last.table(),
                  last.columns().isEmpty() ? "" : " in " + String.join(", ", last.columns()),
                  last.reason()),
          "23000");
    }
    for (Map.Entry<LiveTable, Long> count : counts.entrySet()) {
      LiveTable table = count.getKey();
      if (table.count(connection) > count.getValue() + reconciler.rowsAddedTo(table)) {
        throw new SQLException(
            "The destination's triggers or cascades add rows to "
                + table
                + " under other keys than the source's. Drop them there.",
            "23000");
      }
    }
    retained.toCount.clear();
    for (LiveTable table : changedTables) {
      for (String column : table.overwrittenColumns()) {
        if (retained.reportedColumns.add(table + "." + column)) {
          LOG.warn(
              "A trigger in the replica of {} sets {}.{}, so that column may differ from the source's.",
              retained.subscription,
              table,
              column);
        }
      }
    }
  }

  @Override
  public boolean overwrites(RowMismatch mismatch) throws SQLException {
    return callbacks.overwrites(mismatch);
  }

  @Override
  public void beforeFirstWrite() throws SQLException {
    for (LiveTable table : changedTables) {
      if (retained.toCount.contains(table.id())) {
        counts.put(table, table.count(connection));
      }
    }
  }

  // A trigger may have inserted the row under another key. Only counting the table's rows shows
  // that.
  @Override
  public void beforeInsertingMissingRow(RowChange insert) throws SQLException {
    LiveTable table = insert.table();
    if (!counts.containsKey(table)
        && (insert.identity().isByValues()
            || changedTables.stream().anyMatch(other -> other.triggers().insertInto(table.id())))) {
      retained.toCount.add(table.id());
      throw new RetryNeeded();
    }
  }

  // A snapshot delivers a counter and the counted rows in different transactions, so a trigger
  // would count those rows a second time.
  @Override
  public void written(RowChange change) throws SQLException {
    Set<String> others =
        change.operation() == Operation.SNAPSHOT && snapshotTables.add(change.table())
            ? change.table().triggers().otherTablesWritten()
            : Set.of();
    for (TableId copied : others.isEmpty() ? List.<TableId>of() : retained.copiedTables.run()) {
      if (others.contains(Identifier.key(copied.name()))) {
        throw new SQLFeatureNotSupportedException(
            "Afterimage refuses to load a snapshot into %s, because its triggers would change %s, which is copied too. Create those triggers once the snapshot has been applied."
                .formatted(change.table(), copied),
            "0A000");
      }
    }
  }

  @Override
  public void close() throws SQLException {
    try (skipped) {
      reconciler.close();
    }
  }
}
