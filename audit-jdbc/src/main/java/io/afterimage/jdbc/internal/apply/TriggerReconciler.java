package io.afterimage.jdbc.internal.apply;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Applies changes to tables whose triggers may repeat or alter them. For example, the changes
 * insert a post and add one to its topic's counter, and a trigger adds one as well.
 *
 * <ol>
 *   <li>A {@link ChangeSimulation} finds the conflicts, and what each row must hold in the end.
 *   <li>The changes are written, except those that a trigger is likely to make by itself.
 *   <li>A {@link RowComparison} corrects the rows that are not as intended. That may set off more
 *       triggers, so it is repeated until all agree. A row that never does is a conflict.
 * </ol>
 *
 * <p>If step 3 finds a conflict, the row may have been written, and the caller must roll back.
 */
public final class TriggerReconciler implements RowChangeReceiver, AutoCloseable {
  private static final int MAX_ROUNDS = 6;
  private static final String SAVEPOINT = "afterimage_deferred";

  /** What differs between an undo and a replica. */
  public interface Policy extends ChangeApplier.Callbacks {
    /**
     * Whether the changes are an undo. If so, a cascade's children may come before their parent.
     * Also, a skipped row must then stay as it is, along with whatever triggers derive from it.
     */
    default boolean isUndo() {
      return false;
    }

    /** Called before the first change to the table is simulated. */
    default void beforeFirstChangeTo(LiveTable table) throws SQLException {}

    /** Called when all rows are locked and none has been written. */
    default void beforeFirstWrite() throws SQLException {}

    /**
     * Called before each comparison, to tell the reconciler of further rows that triggers have
     * changed.
     */
    default void beforeComparing(TriggerReconciler reconciler) throws SQLException {}

    /** Called before inserting a row that triggers were expected to create, but have not. */
    default void beforeInsertingMissingRow(RowChange insert) throws SQLException {}
  }

  private final Connection connection;
  private final Dialect dialect;
  private final LiveTables tables;
  private final Policy policy;
  private final RowConflicts conflicts;
  private final boolean useSavepoints;
  private final ChangeSimulation simulation;
  private long newestEntry;
  // The position of the current write among the simulation's writes.
  private long position;

  /**
   * @param useSavepoints as for a {@link ChangeApplier}
   * @param conflicts the rows to skip. New conflicts are added to it
   */
  public TriggerReconciler(
      Connection connection,
      Dialect dialect,
      LiveTables tables,
      boolean useSavepoints,
      Policy policy,
      RowConflicts conflicts) {
    this.connection = connection;
    this.dialect = dialect;
    this.tables = tables;
    this.policy = policy;
    this.conflicts = conflicts;
    this.useSavepoints = useSavepoints;
    this.simulation = new ChangeSimulation(connection, dialect, tables, policy, conflicts);
  }

  @Override
  public void apply(RowChange change) throws SQLException {
    simulation.simulate(change, false);
  }

  @Override
  public void applyChangedColumns(RowChange change, List<String> conflicting) throws SQLException {
    newestEntry = Math.max(newestEntry, change.entry());
    String row = simulation.simulate(change, true);
    if (!conflicting.isEmpty()) {
      simulation.addConflict(change, row, conflicting, RowMismatch.Kind.ROW_DIFFERS.reason());
    }
  }

  @Override
  public void reject(RowChange change, String reason) throws SQLException {
    simulation.addConflict(change, simulation.simulate(change, true), List.of(), reason);
  }

  /** The highest entry id that {@link #applyChangedColumns} has received. */
  public long newestEntry() {
    return newestEntry;
  }

  /** Writes the changes, and returns whether the result may be committed. */
  public boolean finish() throws SQLException {
    simulation.findTakenKeys();
    simulation.multisets().findAmbiguousRows();
    long leftOut = conflicts.size();
    policy.beforeFirstWrite();
    try (ChangeApplier applier =
        new ChangeApplier(connection, dialect, useSavepoints, new ApplierCallbacks())) {
      Set<String> leftToTriggers = write(applier);
      RowComparison comparison =
          new RowComparison(
              connection, tables, simulation.keys(), conflicts, applier, leftToTriggers);
      MultisetComparison counts =
          new MultisetComparison(
              connection,
              dialect,
              tables,
              simulation.multisets(),
              conflicts,
              applier,
              policy.isUndo());
      boolean corrected = true;
      for (int round = 1; corrected; round++) {
        if (applier.tryToFinish()) {
          runDeferredTriggers();
        }
        policy.beforeComparing(this);
        // The comparison by key comes last, so that it sees the effects of all other corrections.
        corrected =
            round < MAX_ROUNDS
                && (comparison.correct() || (round < MAX_ROUNDS - 1 && counts.correct()));
      }
      for (ChangeApplier.Blocked blocked : applier.blocked()) {
        addConflict(blocked);
      }
      comparison.reportConflicts();
      counts.reportConflicts();
      if (conflicts.size() == leftOut && policy.isUndo() && comparison.hasLostSkippedRow()) {
        throw new SQLException(
            "A trigger or a cascade would remove a row that is in conflict", "23000");
      }
    }
    if (conflicts.size() > leftOut) {
      return false;
    }
    dialect.operations().checkConstraints(connection);
    return true;
  }

  /**
   * Makes the simulation's writes. Returns the tables that triggers would have written for the
   * skipped rows.
   */
  private Set<String> write(ChangeApplier applier) throws SQLException {
    Set<String> leftToTriggers = new HashSet<>();
    long statement = 0;
    try (SpillMap<Long> postponed = new SpillMap<>(Long.class)) {
      long resumed = 0;
      for (; position < simulation.writes().size(); position++) {
        StoredChange stored = simulation.writes().at(position);
        RowChange change = stored.load(connection, tables);
        if (change.statement() != statement) {
          resumed = writePostponed(applier, postponed, resumed);
          statement = change.statement();
        }
        if (conflicts.contains(stored.origin())) {
          if (policy.isUndo()) {
            leftToTriggers.addAll(change.table().triggers().otherTablesWritten());
          }
          continue;
        }
        if (change.identity().isByValues()) {
          simulation.multisets().intend(change);
        }
        if (change.mayBeMadeByTriggers()) {
          policy.written(change);
        } else if (applier.hasManyPending() && comesTooEarly(change)) {
          postponed.add(position);
        } else {
          applier.apply(change);
        }
      }
      writePostponed(applier, postponed, resumed);
    }
    return leftToTriggers;
  }

  /**
   * Writes the postponed children of a large cascade, from the last back to position {@code first}.
   * Returns how many have been postponed in total.
   */
  private long writePostponed(ChangeApplier applier, SpillMap<Long> postponed, long first)
      throws SQLException {
    for (long i = postponed.size() - 1; i >= first; i--) {
      applier.apply(simulation.writes().at(postponed.at(i)).load(connection, tables));
    }
    return postponed.size();
  }

  // Undoing a REPLACE: a parent with that key exists now, but it is not the one being restored.
  private boolean comesTooEarly(RowChange change) throws SQLException {
    return policy.isUndo()
        && change.operation() != Operation.DELETE
        && (change.table().lacksParent(connection, change.after())
            || simulation.parentArrivesLater(change, position));
  }

  // A deferred constraint may still wait for a correction. It is checked again at the end.
  private void runDeferredTriggers() throws SQLException {
    Jdbc.execute(connection, dialect.fragments().savepoint(SAVEPOINT));
    try {
      dialect.operations().checkConstraints(connection);
    } catch (SQLException e) {
      if (!String.valueOf(e.getSQLState()).startsWith("23")) {
        throw e;
      }
      Jdbc.execute(connection, dialect.fragments().rollbackTo(SAVEPOINT));
    }
    dialect.session().releaseSavepoint(connection, SAVEPOINT);
    dialect.operations().deferConstraints(connection);
  }

  private void addConflict(ChangeApplier.Blocked blocked) throws SQLException {
    RowChange change = blocked.change();
    if (change.origin().isEmpty()) {
      throw blocked.violation();
    } else if (change.identity().isByValues() && RowComparison.isCorrection(change)) {
      // The MultisetComparison finds the rows that it was meant to correct.
      return;
    }
    simulation.addConflict(
        change, change.origin(), List.of(), String.valueOf(blocked.violation().getMessage()));
  }

  /** Whether the simulation knows the row with this image, which is one of the effect's two. */
  public boolean knows(RowChange effect, Map<String, @Nullable Object> image) throws SQLException {
    return simulation.idOf(effect, image).isPresent();
  }

  /**
   * Whether the simulation knows the row that the effect changed, and that row is not in conflict.
   */
  public boolean compares(RowChange effect) throws SQLException {
    Optional<String> id = simulation.idOf(effect, effect.before());
    return id.isPresent() && !conflicts.contains(id.get());
  }

  /**
   * Adds a row that no change names to those that are compared.
   *
   * @param effect what a trigger or a cascade has done to the row
   * @param image what the row must hold; empty if no row may have the key
   */
  public void expect(
      RowChange effect, Map<String, @Nullable Object> key, Map<String, @Nullable Object> image)
      throws SQLException {
    if (effect.identity().isByValues()) {
      simulation.multisets().expect(effect);
    } else {
      simulation.expect(effect, key, image);
    }
  }

  /**
   * Counts one of an undo's own entries, for a table whose rows are found by their values.
   *
   * @param revertsIt whether a row that the effect gives unknown values is to be removed
   */
  public void count(RowChange effect, boolean revertsIt) throws SQLException {
    simulation.multisets().record(effect, revertsIt);
  }

  /**
   * Adds a conflict for a row that no change names, but that a trigger or a cascade has changed.
   */
  public void addConflict(RowChange effect, List<String> columns, String reason)
      throws SQLException {
    String id =
        effect.identity().isByValues()
            ? simulation.multisets().expect(effect).id
            : simulation.expect(effect, effect.keyBefore(), Map.of()).id;
    simulation.addConflict(effect, id, columns, reason);
  }

  /** How many rows the changes add to a table, less those that they remove. */
  public long rowsAddedTo(LiveTable table) throws SQLException {
    long added = 0;
    for (long i = 0; i < simulation.keys().size(); i++) {
      ExpectedKeyState state = simulation.keys().at(i);
      if (state.first.tableId().equals(table.id()) && !conflicts.contains(state.id)) {
        added += (state.rowAtEnd(conflicts) == null ? 0 : 1) - (state.wasInUse ? 1 : 0);
      }
    }
    for (long i = 0; i < simulation.multisets().groups().size(); i++) {
      ExpectedGroup group = simulation.multisets().groups().at(i);
      added += group.first.tableId().equals(table.id()) ? group.intended : 0;
    }
    return added;
  }

  @Override
  public void close() throws SQLException {
    simulation.close();
  }

  private final class ApplierCallbacks implements ChangeApplier.Callbacks {
    // The simulation has already found other users' changes, so a trigger caused this mismatch. The
    // write is skipped, and RowComparison corrects the row if needed.
    @Override
    public boolean overwrites(RowMismatch mismatch) {
      return false;
    }

    @Override
    public boolean comesTooEarly(RowChange change) throws SQLException {
      return TriggerReconciler.this.comesTooEarly(change);
    }

    @Override
    public RowChange beforeWriting(RowChange change) throws SQLException {
      if (RowComparison.isCorrection(change) && change.isNew()) {
        policy.beforeInsertingMissingRow(change);
      }
      return policy.beforeWriting(change).withoutTriggerColumns();
    }

    @Override
    public void written(RowChange change) throws SQLException {
      if (!RowComparison.isCorrection(change)) {
        policy.written(change);
      }
    }
  }
}
