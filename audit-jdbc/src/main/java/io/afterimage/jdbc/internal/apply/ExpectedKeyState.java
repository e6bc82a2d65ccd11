package io.afterimage.jdbc.internal.apply;

import io.afterimage.internal.Json;
import java.io.Serializable;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The state of one key of a table in a {@link ChangeSimulation}: whether a row had it at first, and
 * which rows have it after the changes so far.
 */
final class ExpectedKeyState implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final int MAX_ARRIVALS = 20;

  /**
   * A change that gives this key to a row.
   *
   * @param origin that row's {@link ExpectedRow#origin}
   * @param change the change's position among the simulation's writes
   * @param blocker the {@link ExpectedRow#serial} of another row that still has the key, or 0
   */
  record Arrival(String origin, long change, long statement, long blocker)
      implements Serializable {}

  final String id;
  final LinkedHashMap<String, @Nullable Object> key;

  /** The first change that names the key, without its images. */
  final StoredChange first;

  /** Whether a row had the key before any write. */
  final boolean wasInUse;

  /**
   * The rows that have the key. There can be several, since within a statement one row may take the
   * key before another gives it up.
   */
  final ArrayList<ExpectedRow> rows = new ArrayList<>();

  final ArrayList<Arrival> arrivals = new ArrayList<>();

  ExpectedKeyState(
      String id, Map<String, @Nullable Object> key, RowChange first, boolean wasInUse) {
    this.id = id;
    this.key = new LinkedHashMap<>(key);
    this.first = StoredChange.of(first.as(first.operation(), Map.of(), Map.of()));
    this.wasInUse = wasInUse;
  }

  /**
   * Identifies a key. Equal values give the same id however they are written, such as 1.0 and 1.
   */
  static String id(LiveTable table, Map<String, @Nullable Object> key) throws SQLException {
    List<@Nullable Object> parts = new ArrayList<>(List.of(table.id().schema(), table.id().name()));
    table.columns().byColumn(key).forEach((column, value) -> parts.add(column.canonical(value)));
    return Json.write(parts);
  }

  /** Whether several rows have the key before the change's statement. */
  boolean isSharedBefore(RowChange change) {
    return rows.stream().filter(row -> !Objects.equals(row.arrivedIn, change.statement())).count()
        > 1;
  }

  /** The row that a change starts from; null if there is none. */
  @Nullable ExpectedRow rowBefore(RowChange change) {
    List<ExpectedRow> settled =
        rows.stream().filter(row -> !Objects.equals(row.arrivedIn, change.statement())).toList();
    List<ExpectedRow> candidates = settled.isEmpty() ? rows : settled;
    return candidates.stream()
        .filter(row -> row.lastImageHash == change.before().hashCode())
        .findFirst()
        .orElse(candidates.isEmpty() ? null : candidates.get(0));
  }

  /**
   * The row that has the key after all changes, ignoring rows in conflict; null if there is none.
   */
  @Nullable ExpectedRow rowAtEnd(RowConflicts conflicts) throws SQLException {
    for (int i = rows.size() - 1; i >= 0; i--) {
      if (!conflicts.contains(rows.get(i).origin)) {
        return rows.get(i);
      }
    }
    return null;
  }

  void arrive(ExpectedRow row, long change, long statement) {
    long blocker = rows.isEmpty() ? 0 : rows.get(rows.size() - 1).serial;
    if (arrivals.size() >= MAX_ARRIVALS) {
      arrivals.removeIf(earlier -> earlier.blocker == 0 && earlier.origin.equals(row.origin));
    }
    arrivals.add(new Arrival(row.origin, change, statement, blocker));
    row.arrivedIn = statement;
    rows.add(row);
  }

  void leave(ExpectedRow row) {
    rows.remove(row);
    arrivals.replaceAll(
        it -> it.blocker == row.serial ? new Arrival(it.origin, it.change, it.statement, 0) : it);
  }
}
