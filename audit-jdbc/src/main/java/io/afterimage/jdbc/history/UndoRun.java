package io.afterimage.jdbc.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.apply.ChangeApplier;
import io.afterimage.jdbc.internal.apply.LiveTable;
import io.afterimage.jdbc.internal.apply.LiveTables;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.apply.RowConflicts;
import io.afterimage.jdbc.internal.apply.RowIdentification;
import io.afterimage.jdbc.internal.apply.RowMismatch;
import io.afterimage.jdbc.internal.apply.SpillMap;
import io.afterimage.jdbc.internal.apply.TriggerReconciler;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.SessionAdapter;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.store.Autocommit;
import io.afterimage.jdbc.internal.store.OwnTransactions;
import io.afterimage.jdbc.internal.store.Trail;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One preview or execution of an {@link Undo}. */
final class UndoRun {
  // Leaving out one row can put another in conflict, such as its parent.
  private static final int MAX_ATTEMPTS = 20;
  private static final int MAX_DEADLOCKS = 3;

  private record StoredStep(
      Operation operation,
      String schema,
      String table,
      Map<String, @Nullable Object> before,
      Map<String, @Nullable Object> after)
      implements Serializable {}

  private final HistoryContext context;
  private final Undo.Plan plan;
  private final UndoOptions options;
  private final Consumer<Undo.Step> visitor;
  private final boolean commits;
  private final Dialect dialect;
  private boolean hasReported;

  UndoRun(
      HistoryContext context,
      Undo.Plan plan,
      UndoOptions options,
      Consumer<Undo.Step> visitor,
      boolean commits) {
    this.context = context;
    this.plan = plan;
    this.options = options;
    this.visitor = visitor;
    this.commits = commits;
    this.dialect = context.trail().dialect();
  }

  /** An {@code AuditContext} with the tag {@link Undo#TAG} must be open. */
  void run() throws SQLException {
    Trail trail = context.trail();
    Undo.Changes changes =
        trail.borrowWithFullAccess(connection -> plan.prepare(connection, options));
    LiveTables tables = trail.borrow(connection -> LiveTables.of(connection, trail));
    try (RowConflicts conflicts = new RowConflicts();
        Connection connection = context.audited().dataSource(commits).getConnection()) {
      try {
        attemptUntilDone(connection, changes, tables, conflicts);
      } catch (SQLException e) {
        // These SQLStates mean that the undo does not fit the data: a constraint or a trigger
        // rejects it, a value no longer fits, or a table or a column is gone.
        if (!String.valueOf(e.getSQLState()).matches("2[23].*|42703|42P01|P0001|45000")) {
          throw e;
        }
        throw UndoRefusedException.of(String.valueOf(e.getMessage()), conflicts);
      }
    }
  }

  private void attemptUntilDone(
      Connection connection, Undo.Changes changes, LiveTables tables, RowConflicts conflicts)
      throws SQLException {
    // Where many savepoints would burden the server, they are used only after an attempt without
    // them has failed.
    boolean useSavepoints = dialect.session().savepointLimit(connection) == SessionAdapter.NO_LIMIT;
    int deadlocks = 0;
    for (int attempts = 1; ; attempts++) {
      try {
        if (attempt(connection, changes, tables, conflicts, useSavepoints)) {
          return;
        } else if (options.skipped() == null || attempts >= MAX_ATTEMPTS) {
          throw UndoRefusedException.of(null, conflicts);
        }
      } catch (ChangeApplier.SavepointsNeeded e) {
        useSavepoints = true;
      } catch (RowIdentification.RetryNeeded e) {
        conflicts.clear();
      } catch (SQLException e) {
        // The database has chosen this transaction to end a deadlock with another client.
        boolean isDeadlock = String.valueOf(e.getSQLState()).matches("40001|40P01");
        if (!isDeadlock || hasReported || ++deadlocks > MAX_DEADLOCKS) {
          throw e;
        }
      }
    }
  }

  /** Returns false if the attempt found conflicts and was rolled back. */
  private boolean attempt(
      Connection connection,
      Undo.Changes changes,
      LiveTables tables,
      RowConflicts conflicts,
      boolean useSavepoints)
      throws SQLException {
    SqlWork<Boolean> transaction =
        () -> {
          UndoSideEffects effects =
              new UndoSideEffects(connection, context, tables, plan.includesTriggerEffects());
          try (SpillMap<StoredStep> steps = new SpillMap<>(StoredStep.class);
              TriggerReconciler reconciler =
                  new TriggerReconciler(
                      connection,
                      dialect,
                      tables,
                      useSavepoints,
                      new UndoPolicy(connection, effects, steps, conflicts),
                      conflicts)) {
            changes.apply(connection, tables, reconciler);
            boolean done =
                reconciler.finish() && (options.skipped() != null || conflicts.size() == 0);
            if (done) {
              report(connection, tables, steps, conflicts);
            }
            if (!done || !commits) {
              connection.rollback();
            }
            return done;
          }
        };
    return Autocommit.run(
        connection,
        () -> OwnTransactions.runWithFixedSession(connection, dialect.types(), transaction));
  }

  private void report(
      Connection connection, LiveTables tables, SpillMap<StoredStep> steps, RowConflicts conflicts)
      throws SQLException {
    hasReported = true;
    for (long i = 0; i < steps.size(); i++) {
      StoredStep step = steps.at(i);
      LiveTable table = tables.find(connection, new TableId(step.schema, step.table));
      // Which columns triggers overwrite is known only once the rows have been compared.
      table
          .columnsLeftToTriggers(step.operation)
          .forEach(name -> step.after.put(name, Undo.SET_BY_TRIGGER));
      visitor.accept(
          new Undo.Step(
              step.operation,
              table.toString(),
              new AnyCaseMap<@Nullable Object>(step.before),
              new AnyCaseMap<@Nullable Object>(step.after)));
    }
    for (long i = 0; i < conflicts.size(); i++) {
      requireNonNull(options.skipped()).accept(UndoRefusedException.conflictAt(conflicts, i));
    }
  }

  private final class UndoPolicy implements TriggerReconciler.Policy {
    private final Connection connection;
    private final UndoSideEffects effects;
    private final SpillMap<StoredStep> steps;
    private final RowConflicts conflicts;
    private boolean canRollBack = true;

    UndoPolicy(
        Connection connection,
        UndoSideEffects effects,
        SpillMap<StoredStep> steps,
        RowConflicts conflicts) {
      this.conflicts = conflicts;
      this.connection = connection;
      this.effects = effects;
      this.steps = steps;
    }

    @Override
    public boolean overwrites(RowMismatch mismatch) {
      return false;
    }

    @Override
    public boolean isUndo() {
      return true;
    }

    @Override
    public void beforeFirstChangeTo(LiveTable table) throws SQLException {
      for (TableId written : table.triggers().tablesWritten()) {
        canRollBack &= dialect.operations().canRollBack(connection, written);
        if (!canRollBack && !commits) {
          throw new UndoRefusedException(
              "a preview would make the triggers of %s change %s, whose engine cannot roll back. Give that table a transactional engine, or apply the undo without a preview"
                  .formatted(table, written));
        }
      }
    }

    @Override
    public void beforeFirstWrite() throws SQLException {
      // Refuse early only if trigger writes cannot be rolled back. Otherwise the other rows are
      // tried too, so that the refusal can name all conflicts.
      if (!canRollBack && options.skipped() == null && conflicts.size() > 0) {
        throw UndoRefusedException.of(null, conflicts);
      }
      effects.begin();
    }

    @Override
    public void beforeComparing(TriggerReconciler reconciler) throws SQLException {
      effects.reportTo(reconciler);
    }

    // Refuses a delete whose cascade would change rows that are not part of this undo.
    @Override
    public RowChange beforeWriting(RowChange change) throws SQLException {
      String child =
          change.operation() == Operation.DELETE
              ? change.table().dependentTable(connection, change)
              : null;
      if (child != null) {
        throw new SQLException(
            "Rows of " + child + " now refer to a row that would be deleted", "23503");
      }
      return change;
    }

    @Override
    public void written(RowChange change) throws SQLException {
      Map<String, @Nullable Object> before = new LinkedHashMap<>(change.before());
      Map<String, @Nullable Object> after = new LinkedHashMap<>(change.after());
      if (change.operation() == Operation.UPDATE) {
        if (after.keySet().stream().noneMatch(change::changes)) {
          return;
        }
        Set<String> key = change.keyBefore().keySet();
        after.keySet().removeIf(column -> !key.contains(column) && !change.changes(column));
        before.keySet().retainAll(after.keySet());
      }
      for (SuppliedValue value : options.supplied()) {
        value.hideIn(connection, change.table(), before, after);
      }
      TableId table = change.table().id();
      steps.add(new StoredStep(change.operation(), table.schema(), table.name(), before, after));
      context.progress().report(commits ? "rows changed" : "rows tried", steps.size());
    }
  }
}
