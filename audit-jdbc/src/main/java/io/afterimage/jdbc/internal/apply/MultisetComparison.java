package io.afterimage.jdbc.internal.apply;

import static java.util.Objects.requireNonNull;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.spi.Dialect;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Compares the numbers of equal rows with what a {@link MultisetSimulation} intends, and corrects
 * them. An undo counts its own entries and not the live rows, because other clients may add equal
 * rows meanwhile, which it must not delete.
 */
final class MultisetComparison {
  private final Connection connection;
  private final Dialect dialect;
  private final LiveTables tables;
  private final MultisetSimulation simulation;
  private final RowConflicts conflicts;
  private final ChangeApplier applier;
  private final boolean isUndo;
  private boolean allAgreed;

  MultisetComparison(
      Connection connection,
      Dialect dialect,
      LiveTables tables,
      MultisetSimulation simulation,
      RowConflicts conflicts,
      ChangeApplier applier,
      boolean isUndo) {
    this.connection = connection;
    this.dialect = dialect;
    this.tables = tables;
    this.simulation = simulation;
    this.conflicts = conflicts;
    this.applier = applier;
    this.isUndo = isUndo;
  }

  /** A group with too many rows, or with too few if {@code surplus} is negative. */
  private record Difference(String group, long surplus, boolean mayChooseAny)
      implements Serializable {}

  /**
   * Deletes and inserts rows, and returns whether it did. If the triggers of some of them write
   * other tables, the rest is left for the next round, since those triggers may correct it.
   */
  boolean correct() throws SQLException {
    try (SpillMap<Difference> differences = new SpillMap<>(Difference.class)) {
      compare(differences, change -> true);
      return correct(differences, true) || correct(differences, false);
    }
  }

  private boolean correct(SpillMap<Difference> differences, boolean writesOthers)
      throws SQLException {
    boolean corrected = false;
    for (long i = 0; i < differences.size(); i++) {
      Difference difference = differences.at(i);
      ExpectedGroup group = requireNonNull(simulation.groups().get(difference.group));
      RowChange first = group.first.load(connection, tables);
      Map<String, @Nullable Object> image = difference.surplus > 0 ? group.values : group.image;
      if (image == null
          || !difference.mayChooseAny
          || first.table().triggers().writeTables() != writesOthers) {
        continue;
      }
      RowChange correction =
          difference.surplus > 0
              ? first.as(Operation.DELETE, image, Map.of())
              : first.as(Operation.INSERT, Map.of(), image);
      for (long n = Math.abs(difference.surplus); n > 0; n--) {
        applier.apply(correction.in(RowComparison.STATEMENT).from(group.id));
      }
      corrected = true;
    }
    return corrected;
  }

  /** Adds conflicts for the groups that still differ. */
  void reportConflicts() throws SQLException {
    try (SpillMap<Difference> differences = new SpillMap<>(Difference.class)) {
      if (!allAgreed) {
        compare(differences, change -> !RowComparison.isCorrection(change));
      }
      // Skipping a group would not stop the writes to it, so their rows are skipped if there are
      // any.
      long known = conflicts.size();
      if (differences.size() > 0) {
        simulation.addConflictsForWritesTo(differences);
      }
      boolean hasNoWrites = conflicts.size() == known;
      for (long i = 0; hasNoWrites && i < differences.size(); i++) {
        simulation.addConflict(differences.at(i).group, List.of(), RowComparison.NOT_KEPT);
      }
    }
  }

  /** Leaves out each table that has a pending change which {@code waitsFor} accepts. */
  private void compare(SpillMap<Difference> differences, Predicate<RowChange> waitsFor)
      throws SQLException {
    Set<LiveTable> waiting =
        applier.pendingChanges().filter(waitsFor).map(RowChange::table).collect(Collectors.toSet());
    try (RowsByValues live = new RowsByValues(connection, dialect)) {
      for (long i = 0; i < simulation.groups().size(); i++) {
        ExpectedGroup group = simulation.groups().at(i);
        LiveTable table = tables.find(connection, group.first.tableId());
        if (conflicts.contains(group.id) || waiting.contains(table)) {
          continue;
        }
        long actual =
            isUndo
                ? group.recorded
                : live.count(table, group.values, List.of()).count() - group.found.count();
        long surplus = actual - group.intended;
        if (surplus != 0) {
          differences.put(
              group.id,
              new Difference(group.id, surplus, mayChooseAny(live, table, group, surplus)));
        }
      }
    }
    allAgreed = differences.size() == 0 && waiting.isEmpty();
  }

  private static boolean mayChooseAny(
      RowsByValues live, LiveTable table, ExpectedGroup group, long surplus) throws SQLException {
    if (surplus < 0 || group.hidden.isEmpty()) {
      return !group.mixed;
    }
    EqualRows rows = live.count(table, group.values, group.hidden);
    return !rows.mixed() || rows.count() == surplus;
  }
}
