package io.afterimage.jdbc.internal.apply;

import static java.util.Objects.requireNonNull;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.spi.Dialect;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The part of a {@link ChangeSimulation} for rows that are found by their values. It counts the
 * rows in each {@link ExpectedGroup}. A change takes a row that an earlier change has brought there
 * before any other, so that all changes of one row are skipped together if it is in conflict.
 */
final class MultisetSimulation implements AutoCloseable {
  private static final String ORIGIN = "write ";
  private static final String AMBIGUOUS =
      "Several rows have the recorded values, and differ in columns that the entry lacks";

  /**
   * A row that a change has taken or inserted.
   *
   * @param origin names the position of its first write
   */
  private record Row(String origin, EqualRows hidden) implements Serializable {}

  private final Connection connection;
  private final LiveTables tables;
  private final TriggerReconciler.Policy policy;
  private final RowConflicts conflicts;
  private final SpillMap<StoredChange> writes;
  private final RowsByValues live;
  private final SpillMap<ExpectedGroup> groups = new SpillMap<>(ExpectedGroup.class);
  // Two stacks for each group: its settled rows, and those that have just arrived.
  private final SpillMap<Row> rows = new SpillMap<>(Row.class);
  private boolean anyMixed;

  MultisetSimulation(
      Connection connection,
      Dialect dialect,
      LiveTables tables,
      TriggerReconciler.Policy policy,
      RowConflicts conflicts,
      SpillMap<StoredChange> writes) {
    this.connection = connection;
    this.tables = tables;
    this.policy = policy;
    this.conflicts = conflicts;
    this.writes = writes;
    this.live = new RowsByValues(connection, dialect);
  }

  SpillMap<ExpectedGroup> groups() {
    return groups;
  }

  /** Simulates one change, and returns the origin of its row. */
  String simulate(RowChange change) throws SQLException {
    String origin = ORIGIN + writes.size();
    Optional<Row> taken = change.isNew() ? Optional.empty() : take(change, origin);
    RowChange write = change;
    boolean isMissing = !change.isNew() && taken.isEmpty();
    if (isMissing && !conflicts.contains(origin) && overwritesMissingRow(change)) {
      if (change.operation() == Operation.DELETE) {
        return origin;
      }
      isMissing = false;
      write = change.as(Operation.INSERT, Map.of(), change.after());
    }
    Row row = taken.orElse(new Row(origin, EqualRows.NONE));
    writes.add(StoredChange.of(write.from(row.origin)));
    if (isMissing) {
      addConflict(origin, List.of(), "No row has these values any more");
    }
    if (write.operation() != Operation.DELETE) {
      arrive(write, row);
    }
    return row.origin;
  }

  private boolean overwritesMissingRow(RowChange change) throws SQLException {
    return policy.overwrites(
        new RowMismatch(change, RowMismatch.Kind.ROW_MISSING, List.of(), Map.of()));
  }

  private Optional<Row> take(RowChange change, String origin) throws SQLException {
    ExpectedGroup group = groupOf(change, change.before());
    Optional<Row> row = Optional.empty();
    if (group.settled > 0) {
      row = Optional.ofNullable(rows.get(group.id + "settled" + group.settled--));
    } else if (group.untouched > 0 && hasOtherValuesToo(change, group)) {
      group.untouched--;
      row = Optional.of(new Row(origin, group.found));
    } else if (group.arrived > 0) {
      row = Optional.ofNullable(rows.get(group.id + "arrived" + group.arrived--));
    }
    boolean deletes = change.operation() == Operation.DELETE;
    if (row.isPresent()
        && (deletes || change.after().keySet().stream().anyMatch(change::changes))) {
      boolean stays = !deletes && idOf(change, change.after()).equals(group.id);
      group.choose(
          change.operation() + change.table().identification().idOf(change.after()),
          group.untouched + group.settled + (stays ? 0 : group.arrived));
    }
    if (group.image == null && change.table().columns().areAllIn(change.before())) {
      group.image = new LinkedHashMap<>(change.before());
    }
    put(group);
    return row;
  }

  /** Compares the columns that the change has, but that some other image of the table lacks. */
  private boolean hasOtherValuesToo(RowChange change, ExpectedGroup group) throws SQLException {
    Map<String, @Nullable Object> values = change.keyBefore();
    return values.size() == group.values.size()
        || live.count(change.table(), values, List.of()).count() > 0;
  }

  private void arrive(RowChange change, Row row) throws SQLException {
    ExpectedGroup group = groupOf(change, change.after());
    Map<String, @Nullable String> hidden = new HashMap<>(row.hidden.hidden());
    hidden.putAll(EqualRows.one(change.table(), change.after(), group.hidden).hidden());
    Row moved = new Row(row.origin, new EqualRows(1, hidden, row.hidden.mixed()));
    if (change.isNew() || !idOf(change, change.before()).equals(group.id)) {
      group.ambiguous |= group.unfinishedChange != null;
    }
    group.addHidden(moved.hidden, policy.isUndo());
    rows.put(group.id + "arrived" + ++group.arrived, moved);
    if (change.isNew() || change.table().columns().areAllIn(change.after())) {
      group.image = new LinkedHashMap<>(change.after());
    }
    put(group);
  }

  private void put(ExpectedGroup group) throws SQLException {
    anyMixed |= group.mixed;
    groups.put(group.id, group);
  }

  /** The id of the group of the rows with this image, which is one of the change's two. */
  String idOf(RowChange change, Map<String, @Nullable Object> image) throws SQLException {
    RowIdentification identification = change.table().identification();
    return identification.idOf(identification.commonValuesOf(image, change.identity()));
  }

  private ExpectedGroup groupOf(RowChange change, Map<String, @Nullable Object> image)
      throws SQLException {
    ExpectedGroup group = groups.get(idOf(change, image));
    if (group == null) {
      group = newGroup(change, image, /* counts= */ true);
    }
    // A statement's changes have no order, so none of them should take a row that another brought.
    if (group.arrivedIn != change.statement()) {
      for (; group.arrived > 0; group.arrived--) {
        rows.put(
            group.id + "settled" + ++group.settled,
            requireNonNull(rows.get(group.id + "arrived" + group.arrived)));
      }
      group.arrivedIn = change.statement();
    }
    return group;
  }

  private ExpectedGroup newGroup(
      RowChange change, Map<String, @Nullable Object> image, boolean counts) throws SQLException {
    RowIdentification identification = change.table().identification();
    Map<String, @Nullable Object> values = identification.commonValuesOf(image, change.identity());
    List<String> hidden = new ArrayList<>(change.identity().hidden());
    if (policy.isUndo()) {
      hidden.addAll(identification.valuesOf(image, change.identity()).keySet());
      hidden.removeAll(values.keySet());
    }
    EqualRows found = counts ? live.count(change.table(), values, hidden) : EqualRows.NONE;
    return new ExpectedGroup(identification.idOf(values), values, change, hidden, found);
  }

  /** Marks as conflicts the rows that a write could not tell from others. */
  void findAmbiguousRows() throws SQLException {
    if (!anyMixed) {
      return;
    }
    // A row that is skipped stays in its group, where another write could find it.
    for (boolean reports : new boolean[] {false, true}) {
      for (long i = 0; i < writes.size(); i++) {
        RowChange change = writes.at(i).load(connection, tables);
        if (change.isNew() || !change.identity().isByValues()) {
          continue;
        }
        ExpectedGroup group = requireNonNull(groups.get(idOf(change, change.before())));
        if (conflicts.contains(change.origin())) {
          group.ambiguous |= group.mixed;
          put(group);
        } else if (reports
            && (group.ambiguous || group.unfinishedChange != null)
            && !policy.overwrites(
                new RowMismatch(change, RowMismatch.Kind.ROW_DIFFERS, group.hidden, Map.of()))) {
          addConflict(change.origin(), group.hidden, AMBIGUOUS);
        }
      }
    }
  }

  /** Adds a write that will be made to the numbers of rows that are intended. */
  void intend(RowChange change) throws SQLException {
    if (!change.isNew()) {
      ExpectedGroup group = requireNonNull(groups.get(idOf(change, change.before())));
      group.intended--;
      put(group);
    }
    if (change.operation() != Operation.DELETE) {
      ExpectedGroup group = requireNonNull(groups.get(idOf(change, change.after())));
      group.intended++;
      put(group);
    }
  }

  /**
   * Adds one of an undo's own entries to the numbers of rows that are recorded.
   *
   * @param addsGroup whether to compare the rows with the entry's new values from now on
   */
  void record(RowChange effect, boolean addsGroup) throws SQLException {
    boolean compared = true;
    if (!effect.isNew()) {
      ExpectedGroup group = groups.get(idOf(effect, effect.before()));
      compared = group != null && !conflicts.contains(group.id);
      if (group != null) {
        group.recorded--;
        put(group);
      }
    }
    if (effect.operation() != Operation.DELETE) {
      ExpectedGroup group = groups.get(idOf(effect, effect.after()));
      if (group == null && addsGroup && compared) {
        group = newGroup(effect, effect.after(), /* counts= */ false);
      }
      if (group != null) {
        group.recorded++;
        put(group);
      }
    }
  }

  /**
   * Expects the number of rows with the effect's old values to stay as it was before all writes.
   */
  ExpectedGroup expect(RowChange effect) throws SQLException {
    ExpectedGroup group = newGroup(effect, effect.before(), /* counts= */ false);
    if (effect.table().columns().areAllIn(effect.before())) {
      group.image = new LinkedHashMap<>(effect.before());
    }
    put(group);
    return group;
  }

  /** Adds a conflict for each row that a write takes from one of these groups or brings to one. */
  void addConflictsForWritesTo(SpillMap<?> groupsById) throws SQLException {
    for (long i = 0; i < writes.size(); i++) {
      RowChange change = writes.at(i).load(connection, tables);
      if (change.identity().isByValues()
          && ((!change.isNew() && groupsById.contains(idOf(change, change.before())))
              || (change.operation() != Operation.DELETE
                  && groupsById.contains(idOf(change, change.after()))))) {
        addConflict(change.origin(), List.of(), RowComparison.NOT_KEPT);
      }
    }
  }

  /** Adds a conflict for a row, given its origin, or for a group, given its id. */
  void addConflict(String id, List<String> columns, String reason) throws SQLException {
    if (id.startsWith(ORIGIN)) {
      RowChange first =
          writes.at(Long.parseLong(id.substring(ORIGIN.length()))).load(connection, tables);
      conflicts.add(
          id,
          first.table().id(),
          first.isNew() ? first.keyAfter() : first.keyBefore(),
          columns,
          reason);
    } else {
      ExpectedGroup group = requireNonNull(groups.get(id));
      conflicts.add(id, group.first.tableId(), group.values, columns, reason);
    }
  }

  @Override
  public void close() throws SQLException {
    try (live;
        groups) {
      rows.close();
    }
  }
}
