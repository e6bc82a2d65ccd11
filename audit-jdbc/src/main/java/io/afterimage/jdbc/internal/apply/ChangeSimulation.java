package io.afterimage.jdbc.internal.apply;

import static java.util.Objects.requireNonNull;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.spi.Dialect;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Simulates changes on copies of the live rows, which it locks. Nothing is written meanwhile, so a
 * row that is not as expected was changed by someone else, and not by a trigger of this
 * transaction. The result is the list of writes to make, and what each row must hold after them.
 */
final class ChangeSimulation implements AutoCloseable {
  private final Connection connection;
  private final LiveTables tables;
  private final TriggerReconciler.Policy policy;
  private final RowConflicts conflicts;
  private final SpillMap<ExpectedKeyState> keys = new SpillMap<>(ExpectedKeyState.class);
  private final SpillMap<StoredChange> writes = new SpillMap<>(StoredChange.class);
  private final Map<TableId, LiveTable> changedTables = new HashMap<>();
  // Each table's earlier key columns, for changes whose images lack the current primary key.
  private final Map<TableId, Set<List<String>>> formerKeys = new HashMap<>();
  private final MultisetSimulation multisets;
  private long lastSerial;

  ChangeSimulation(
      Connection connection,
      Dialect dialect,
      LiveTables tables,
      TriggerReconciler.Policy policy,
      RowConflicts conflicts) {
    this.connection = connection;
    this.tables = tables;
    this.policy = policy;
    this.conflicts = conflicts;
    this.multisets = new MultisetSimulation(connection, dialect, tables, policy, conflicts, writes);
  }

  SpillMap<ExpectedKeyState> keys() {
    return keys;
  }

  SpillMap<StoredChange> writes() {
    return writes;
  }

  MultisetSimulation multisets() {
    return multisets;
  }

  /** Simulates one change. Returns its row's {@link ExpectedRow#origin}, or "" if it has no key. */
  String simulate(RowChange given, boolean changedColumnsOnly) throws SQLException {
    ColumnSimulation columns = new ColumnSimulation(connection, changedColumnsOnly);
    if (changedTables.put(given.table().id(), given.table()) == null) {
      policy.beforeFirstChangeTo(given.table());
    }
    RowChange change = given.table().columns().withOwnNames(given);
    if (change.identity().isByValues()) {
      return multisets.simulate(change);
    } else if (change.isNew() && change.keyAfter().isEmpty()) {
      writes.add(StoredChange.of(change));
      return "";
    }
    ExpectedKeyState state =
        stateOf(change, change.isNew() ? change.keyAfter() : change.keyBefore());
    if (change.identity().isUnchecked() && state.isSharedBefore(change)) {
      throw change.table().identification().foundDuplicates(change.key());
    }
    ExpectedRow row = state.rowBefore(change);
    if (row != null) {
      change = columns.asCounterUpdate(change, row);
    }
    if (change.isNew()) {
      insert(columns, change, state, row);
      return state.id;
    }
    boolean missing = row == null;
    if (row == null) {
      row = new ExpectedRow(++lastSerial, state.id, change.before());
      row.isNew = true;
      state.rows.add(row);
    }
    ExpectedKeyState origin =
        row.origin.equals(state.id) ? state : requireNonNull(keys.get(row.origin));
    List<String> different = missing ? List.of() : columns.compare(change, row, origin);
    if (missing || !different.isEmpty()) {
      RowMismatch.Kind kind = missing ? RowMismatch.Kind.ROW_MISSING : RowMismatch.Kind.ROW_DIFFERS;
      conflict(origin, new RowMismatch(given, kind, different, missing ? Map.of() : row.found));
    }
    updateOrDelete(columns, change, state, row);
    return origin.id;
  }

  /** Adds a conflict for the row with this origin. */
  void addConflict(RowChange change, String origin, List<String> columns, String reason)
      throws SQLException {
    if (change.identity().isByValues()) {
      multisets.addConflict(origin, columns, reason);
    } else {
      conflicts.add(requireNonNull(keys.get(origin)), columns, reason);
    }
  }

  /**
   * Returns the {@link ExpectedKeyState#id} of the row with this image, if the simulation knows
   * that row.
   */
  Optional<String> idOf(RowChange change, Map<String, @Nullable Object> image) throws SQLException {
    if (change.identity().isByValues()) {
      String id = multisets.idOf(change, image);
      return multisets.groups().contains(id) ? Optional.of(id) : Optional.empty();
    }
    LiveTable table = change.table();
    List<Map<String, @Nullable Object>> candidates = new ArrayList<>();
    candidates.add(table.columns().keyOf(image, change.key()));
    for (List<String> former : formerKeys.getOrDefault(table.id(), Set.of())) {
      Map<String, @Nullable Object> key = new LinkedHashMap<>();
      former.forEach(column -> key.put(column, image.get(column)));
      candidates.add(key);
    }
    for (Map<String, @Nullable Object> key : candidates) {
      String id = ExpectedKeyState.id(table, key);
      if (keys.contains(id)) {
        return Optional.of(id);
      }
    }
    return Optional.empty();
  }

  private ExpectedKeyState stateOf(RowChange change, Map<String, @Nullable Object> key)
      throws SQLException {
    String id = ExpectedKeyState.id(change.table(), key);
    ExpectedKeyState state = keys.get(id);
    if (state == null) {
      if (!change.table().columns().isPrimaryKey(key)) {
        formerKeys
            .computeIfAbsent(change.table().id(), first -> new HashSet<>())
            .add(List.copyOf(key.keySet()));
      }
      Map<String, @Nullable Object> live = change.table().findExactly(connection, key, change);
      state = new ExpectedKeyState(id, key, change, live != null);
      if (live != null) {
        state.rows.add(new ExpectedRow(++lastSerial, id, live));
      }
    }
    return state;
  }

  private void insert(
      ColumnSimulation columns,
      RowChange change,
      ExpectedKeyState state,
      @Nullable ExpectedRow present)
      throws SQLException {
    if (change.operation() == Operation.SNAPSHOT
        && present != null
        && columns
            .compare(change.as(Operation.DELETE, change.after(), Map.of()), present, state)
            .isEmpty()) {
      change.after().keySet().stream()
          .filter(column -> !present.ignored.contains(column))
          .forEach(column -> present.wanted.put(column, change.after().get(column)));
    } else {
      ExpectedRow row = new ExpectedRow(++lastSerial, state.id, change.after());
      row.wanted.putAll(change.after());
      row.isNew = true;
      row.lastImageHash = change.after().hashCode();
      state.arrive(row, writes.size(), change.statement());
      writes.add(StoredChange.of(change.from(state.id)));
    }
    keys.put(state.id, state);
  }

  private void updateOrDelete(
      ColumnSimulation columns, RowChange change, ExpectedKeyState state, ExpectedRow row)
      throws SQLException {
    Map<String, @Nullable Object> before = new LinkedHashMap<>();
    change.before().keySet().forEach(name -> before.put(name, row.get(name)));
    before.keySet().removeAll(row.ignored);
    Map<String, @Nullable Object> after =
        change.operation() == Operation.DELETE ? Map.of() : columns.update(change, row, before);
    RowChange write = change.as(change.operation(), before, after);
    if (!row.leftToTriggers.isEmpty() && !after.isEmpty() && !write.mayBeMadeByTriggers()) {
      after.keySet().removeAll(row.leftToTriggers);
    }
    Map<String, @Nullable Object> newKey = after.isEmpty() ? after : write.keyAfter();
    boolean movesAway =
        !newKey.isEmpty() && !ExpectedKeyState.id(change.table(), newKey).equals(state.id);
    if (movesAway || change.operation() == Operation.DELETE) {
      state.leave(row);
    }
    keys.put(state.id, state);
    if (movesAway) {
      ExpectedKeyState next = stateOf(change, newKey);
      next.arrive(row, writes.size(), change.statement());
      keys.put(next.id, next);
    }
    writes.add(StoredChange.of(write.from(row.origin)));
  }

  /** Whether a later write of the same statement gives a row the key of this change's parent. */
  boolean parentArrivesLater(RowChange change, long position) throws SQLException {
    for (OutgoingForeignKey foreignKey : change.table().foreignKeys().outgoing()) {
      LiveTable parent = changedTables.get(foreignKey.parentId());
      if (parent == null) {
        continue;
      }
      Map<String, @Nullable Object> values = new HashMap<>();
      for (int i = 0; i < foreignKey.columns().size(); i++) {
        values.put(
            foreignKey.definition().parentColumns().get(i),
            change.after().get(foreignKey.columns().get(i).name()));
      }
      ExpectedKeyState state =
          keys.get(
              ExpectedKeyState.id(
                  parent, parent.columns().keyOf(values, foreignKey.definition().parentColumns())));
      if (state != null
          && state.arrivals.stream()
              .anyMatch(it -> it.change() > position && it.statement() == change.statement())) {
        return true;
      }
    }
    return false;
  }

  /**
   * Marks as conflicts the rows whose new key is kept by another row. This repeats, because
   * skipping a row leaves its old key in use too.
   */
  void findTakenKeys() throws SQLException {
    long known;
    boolean first = true;
    do {
      known = conflicts.size();
      for (long i = 0; i < keys.size(); i++) {
        ExpectedKeyState state = keys.at(i);
        for (ExpectedKeyState.Arrival arrival : state.arrivals) {
          boolean taken =
              (first && arrival.blocker() != 0) || (state.wasInUse && conflicts.contains(state.id));
          if (taken && !conflicts.contains(arrival.origin())) {
            RowChange change = writes.at(arrival.change()).load(connection, tables);
            Map<String, @Nullable Object> live =
                Objects.requireNonNullElse(
                    change.table().find(connection, state.key, change), Map.of());
            List<String> different = change.table().columns().differences(live, change.after());
            RowMismatch mismatch =
                new RowMismatch(change, RowMismatch.Kind.ROW_EXISTS, different, live);
            if (arrival.blocker() != 0 && mismatch.showsDuplicateKey()) {
              throw change.table().identification().foundDuplicates(change.key());
            }
            conflict(requireNonNull(keys.get(arrival.origin())), mismatch);
          }
        }
      }
      first = false;
    } while (conflicts.size() > known);
  }

  private void conflict(ExpectedKeyState origin, RowMismatch mismatch) throws SQLException {
    if (conflicts.contains(origin.id) || !policy.overwrites(mismatch)) {
      conflicts.add(origin, mismatch.columns(), mismatch.kind().reason());
    }
  }

  /**
   * Adds an expectation for a row that no change names. An empty image means that no row may have
   * the key.
   */
  ExpectedKeyState expect(
      RowChange cause, Map<String, @Nullable Object> key, Map<String, @Nullable Object> image)
      throws SQLException {
    ExpectedKeyState state =
        new ExpectedKeyState(ExpectedKeyState.id(cause.table(), key), key, cause, !image.isEmpty());
    if (!image.isEmpty()) {
      ExpectedRow row = new ExpectedRow(++lastSerial, state.id, image);
      row.wanted.putAll(image);
      state.rows.add(row);
    }
    keys.put(state.id, state);
    return state;
  }

  @Override
  public void close() throws SQLException {
    try (keys;
        multisets) {
      writes.close();
    }
  }
}
