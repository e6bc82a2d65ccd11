package io.afterimage.jdbc.history;

import io.afterimage.AuditContext;
import io.afterimage.Operation;
import io.afterimage.jdbc.internal.apply.LiveTables;
import io.afterimage.jdbc.internal.apply.RowChangeReceiver;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An undo of recorded changes, which can be previewed or applied. Its writes are made in one
 * transaction, in an order that foreign keys accept. They are recorded like any others, with the
 * tag {@code undo}.
 */
public final class Undo {
  /** What a step shows in place of a value that was {@linkplain #supply supplied}. */
  public static final String SUPPLIED = "(supplied)";

  /** What a step shows for a column that a trigger sets, whatever the undo writes to it. */
  public static final String SET_BY_TRIGGER = "(set by a trigger)";

  static final String TAG = "undo";

  /**
   * One change to a row. Values are as {@link io.afterimage.AuditEntry#before} decodes them. An
   * update shows the key and the columns that it changes.
   *
   * @param table the table, as {@code schema.table}
   * @param before empty for an insert
   * @param after empty for a delete
   */
  public record Step(
      Operation operation,
      String table,
      Map<String, @Nullable Object> before,
      Map<String, @Nullable Object> after) {}

  /**
   * A row that cannot be undone, usually because it has changed since.
   *
   * @param table the table, as {@code schema.table}
   * @param key the row's key values, by column
   * @param columns the columns in conflict; empty if the conflict concerns the whole row
   * @param reason an explanation that contains no row values
   */
  public record Conflict(
      String table, Map<String, @Nullable Object> key, List<String> columns, String reason) {
    /** Leaves out the key, because this text ends up in logs. */
    @Override
    public String toString() {
      return "Conflict[" + table + " " + columns + ": " + reason + "]";
    }
  }

  /**
   * A value that the undo needs and the trail lacks. Pass it to {@link #supply}.
   *
   * @param table the table, as {@code schema.table}
   * @param key the row's key in the form of {@link io.afterimage.AuditEntry#rowKey}, which {@link
   *     AuditHistory#row} accepts
   */
  public record MissingValue(String table, String key, String column) {
    /** Leaves out the key, because this text ends up in logs. */
    @Override
    public String toString() {
      return "MissingValue[" + table + " " + column + "]";
    }
  }

  /** Works out an undo's changes, before its transaction begins. */
  interface Plan {
    /** The connection must be in autocommit mode. */
    Changes prepare(Connection connection, UndoOptions options) throws SQLException;

    /**
     * True if the changes also revert what triggers did, as for a whole transaction. False for the
     * restore of a row.
     */
    default boolean includesTriggerEffects() {
      return true;
    }

    /** By table, how many rows {@link #withChildren} would add. */
    default Map<String, Long> countChildren(Connection connection) throws SQLException {
      return Map.of();
    }
  }

  /**
   * Passes an undo's changes to a receiver, inside the undo's transaction. It may be called again
   * after a rollback.
   */
  interface Changes {
    void apply(Connection connection, LiveTables tables, RowChangeReceiver changes)
        throws SQLException;
  }

  private final HistoryContext history;
  private final String description;
  private final Plan plan;

  private final UndoOptions options;

  Undo(HistoryContext history, String description, Plan plan) {
    this(history, description, plan, UndoOptions.DEFAULT);
  }

  private Undo(HistoryContext history, String description, Plan plan, UndoOptions options) {
    this.history = history;
    this.description = description;
    this.plan = plan;
    this.options = options;
  }

  /** The value of the tag {@link #TAG} for the undo of a transaction. */
  static String describeReverting(long transaction) {
    return "revert transaction " + transaction;
  }

  static String describeRevertingRun(long run) {
    return "revert job run " + run;
  }

  private Undo with(UndoOptions other) {
    return new Undo(history, description, plan, other);
  }

  /**
   * Returns a copy that uses this value where the trail has none, because the column is masked,
   * excluded or erased. The value appears in no step and no message. The undo is refused if it does
   * not need the value.
   *
   * @param value a Java value, or a String that is parsed by the column's type
   */
  public Undo supply(RowHistory row, String column, @Nullable Object value) {
    return with(options.supplying(new SuppliedValue(row.address(), column, value)));
  }

  /**
   * Returns a copy that restores a deleted row together with the child rows that were deleted with
   * it, at any depth. It also restores foreign keys that the delete cleared. Reverting a
   * transaction or a job run does this anyway.
   */
  public Undo withChildren() {
    return with(options.includingChildren());
  }

  /**
   * Returns a copy that skips the rows in conflict and undoes the others. A row is skipped as a
   * whole, even if it was changed several times.
   *
   * @param skipped receives each skipped row, after all steps have been reported
   */
  public Undo skippingConflicts(Consumer<Conflict> skipped) {
    return with(options.skippingConflicts(skipped));
  }

  /**
   * Returns how many rows {@link #withChildren} would add to this undo, by table. It is empty if
   * there are none.
   */
  public Map<String, Long> omittedChildren() throws SQLException {
    return options.withChildren()
        ? Map.of()
        : history.trail().borrowWithFullAccess(plan::countChildren);
  }

  /**
   * Returns the columns whose old values this undo leaves out because they have been dropped, by
   * table. It is empty if there are none.
   *
   * @throws UndoRefusedException if a value that is needed is not in the trail
   */
  public Map<String, Set<String>> omittedColumns() throws SQLException {
    Trail trail = history.trail();
    return trail.borrowWithFullAccess(
        connection -> OmittedColumns.of(connection, trail, plan.prepare(connection, options)));
  }

  /**
   * Returns the steps that {@link #apply} would take now. It tries them in a transaction that it
   * rolls back.
   *
   * @throws UndoRefusedException if a row has changed since, or a value that is needed is not in
   *     the trail
   */
  public List<Step> preview() throws SQLException {
    List<Step> steps = new ArrayList<>();
    preview(steps::add);
    return steps;
  }

  /**
   * Like {@link #preview()}, but passes the steps to a visitor instead of keeping them in memory.
   */
  public void preview(Consumer<Step> visitor) throws SQLException {
    run(visitor, false);
  }

  /**
   * Makes the changes, commits them and returns them as steps.
   *
   * @throws UndoRefusedException in the same cases as {@link #preview()}. Nothing is changed then
   */
  public List<Step> apply() throws SQLException {
    List<Step> steps = new ArrayList<>();
    apply(steps::add);
    return steps;
  }

  /**
   * Like {@link #apply()}, but passes the steps to a visitor instead of keeping them in memory. The
   * visitor is called before the commit, so the steps have taken effect only if this returns
   * normally.
   */
  public void apply(Consumer<Step> visitor) throws SQLException {
    run(visitor, true);
  }

  // A preview is recorded too until it is rolled back: its entries show what triggers have done.
  private void run(Consumer<Step> visitor, boolean commits) throws SQLException {
    if (AuditContext.current().flatMap(AuditContext::unauditedReason).isPresent()) {
      throw new UndoRefusedException("it must be recorded, and this is an unaudited scope");
    }
    AuditContext context =
        AuditContext.current()
            .filter(own -> own.transactionName().isPresent())
            .orElse(AuditContext.named(description))
            .tag(TAG, description);
    try (AuditContext.Scope scope = (commits ? context : context.orElse(previewContext())).open()) {
      new UndoRun(history, plan, options, visitor, commits).run();
    }
  }

  /** Satisfies require-user and require-tags, because a preview's entries are rolled back. */
  private AuditContext previewContext() {
    AuditContext context = AuditContext.user("preview");
    for (String key : history.trail().settings().requiredTags()) {
      context = context.tag(key, "preview");
    }
    return context;
  }
}
