package io.afterimage.jdbc.internal.apply;

import static java.util.Objects.requireNonNull;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.scan.Identifier;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Compares the live rows with what a {@link ChangeSimulation} expects, and corrects them. */
final class RowComparison {
  // All corrections count as one statement, since they have no order among themselves.
  static final long STATEMENT = Long.MIN_VALUE;

  /**
   * How a live row differs from what is expected.
   *
   * @param correction the write that corrects the row; null if it must not be corrected
   */
  private record Difference(
      String origin, List<String> columns, @Nullable RowChange correction, String reason) {}

  static final String NOT_KEPT = "A trigger or a rule keeps the row from being as intended";

  private final Connection connection;
  private final LiveTables tables;
  private final SpillMap<ExpectedKeyState> keys;
  private final RowConflicts conflicts;
  private final ChangeApplier applier;
  private final Set<String> leftToTriggers;
  private boolean allAgreed;

  /**
   * @param leftToTriggers the names of tables in which no row is to be updated
   */
  RowComparison(
      Connection connection,
      LiveTables tables,
      SpillMap<ExpectedKeyState> keys,
      RowConflicts conflicts,
      ChangeApplier applier,
      Set<String> leftToTriggers) {
    this.connection = connection;
    this.tables = tables;
    this.keys = keys;
    this.conflicts = conflicts;
    this.applier = applier;
    this.leftToTriggers = leftToTriggers;
  }

  static boolean isCorrection(RowChange change) {
    return change.statement() == STATEMENT;
  }

  /** Writes to each row that differs, and returns whether there was one. */
  boolean correct() throws SQLException {
    boolean corrected = false;
    boolean agreed = true;
    // Rows whose triggers write other tables come first, since those triggers may correct the other
    // rows.
    for (boolean writesOthers : new boolean[] {true, false}) {
      for (long i = 0; i < keys.size() && (!writesOthers || tables.anyHasWritingTriggers()); i++) {
        ExpectedKeyState state = keys.at(i);
        RowChange first = state.first.load(connection, tables);
        Difference difference =
            first.table().triggers().writeTables() == writesOthers ? compare(state, first) : null;
        agreed &= difference == null;
        if (difference != null && difference.correction != null) {
          applier.apply(difference.correction);
          corrected = true;
        }
      }
    }
    allAgreed = agreed;
    return corrected;
  }

  /** Adds the rows that still differ to the conflicts. */
  void reportConflicts() throws SQLException {
    for (long i = 0; i < keys.size() && !allAgreed; i++) {
      ExpectedKeyState state = keys.at(i);
      RowChange first = state.first.load(connection, tables);
      Difference difference = compare(state, first);
      if (difference != null) {
        conflicts.add(
            requireNonNull(keys.get(difference.origin)), difference.columns, difference.reason);
      }
    }
  }

  /** Whether a trigger or a cascade has deleted a row that was skipped as a conflict. */
  boolean hasLostSkippedRow() throws SQLException {
    for (long i = 0; i < keys.size() && conflicts.size() > 0; i++) {
      ExpectedKeyState state = keys.at(i);
      if (state.wasInUse
          && conflicts.contains(state.id)
          && state.first.load(connection, tables).table().find(connection, state.key) == null) {
        return true;
      }
    }
    return false;
  }

  private @Nullable Difference compare(ExpectedKeyState state, RowChange first)
      throws SQLException {
    LiveTable table = first.table();
    ExpectedRow row = state.rowAtEnd(conflicts);
    if ((row == null && conflicts.contains(state.id)) || applier.hasPendingChange(state.id)) {
      return null;
    }
    String origin = row == null ? state.id : row.origin;
    RowChange update =
        new RowChange(
                Operation.UPDATE,
                table,
                first.identity(),
                state.key,
                row == null ? Map.of() : row.wanted,
                first.entry(),
                STATEMENT)
            .from(origin);
    Map<String, @Nullable Object> live = table.findExactly(connection, state.key, update);
    if (row == null) {
      return live == null
          ? null
          : new Difference(
              origin, List.of(), update.as(Operation.DELETE, live, Map.of()), NOT_KEPT);
    } else if (live == null) {
      Map<String, @Nullable Object> whole = new LinkedHashMap<>(row.found);
      whole.putAll(row.wanted);
      boolean losesNothing = row.isNew || table.columns().areAllIn(whole);
      return new Difference(
          origin,
          List.of(),
          losesNothing ? update.as(Operation.INSERT, Map.of(), whole) : null,
          NOT_KEPT);
    }
    return compareValues(update, row, live);
  }

  private @Nullable Difference compareValues(
      RowChange update, ExpectedRow row, Map<String, @Nullable Object> live) throws SQLException {
    LiveTable table = update.table();
    Map<String, @Nullable Object> after = new LinkedHashMap<>(update.before());
    after.putAll(row.wanted);
    after.keySet().removeAll(row.leftToTriggers);
    List<String> wrong = new ArrayList<>();
    for (String name : table.columns().differences(live, after)) {
      if (isOverwritten(name, update, row, live)) {
        after.remove(name);
        table
            .autoUpdated()
            .leftToTriggers(row.isNew ? Operation.INSERT : Operation.UPDATE)
            .add(name);
      } else {
        wrong.add(name);
      }
    }
    if (!wrong.isEmpty()) {
      return !row.isNew && leftToTriggers.contains(Identifier.key(table.id().name()))
          ? new Difference(
              row.origin, wrong, null, "Triggers keep the row in step with one that is left out")
          : new Difference(
              row.origin, wrong, update.as(Operation.UPDATE, update.before(), after), NOT_KEPT);
    }
    for (String name : row.leftToTriggers) {
      if (!table.columns().get(name).holds(live.get(name), row.wanted.get(name))) {
        wrong.add(name);
      }
    }
    return wrong.isEmpty()
        ? null
        : new Difference(row.origin, wrong, null, RowMismatch.Kind.ROW_DIFFERS.reason());
  }

  private boolean isOverwritten(
      String name, RowChange update, ExpectedRow row, Map<String, @Nullable Object> live)
      throws SQLException {
    Map<String, @Nullable Object> other = new LinkedHashMap<>();
    row.updated.forEach(column -> other.put(column, row.found.get(column)));
    other.put(name, row.wanted.get(name));
    AutoUpdatedColumnDetector.Sample sample =
        new AutoUpdatedColumnDetector.Sample(update.before(), live, other, row.found);
    return update.table().autoUpdated().of(connection, name, sample, !row.updated.contains(name))
        == AutoUpdatedColumnDetector.Kind.OVERWRITTEN;
  }
}
