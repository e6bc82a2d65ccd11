package io.afterimage.jdbc.internal.catalog;

import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import java.util.HashSet;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Follows a table's hidden columns from one layout to the next. Comparing the first with the last
 * is not enough: a column that takes a dropped neighbour's name looks as if it had been dropped.
 *
 * @param secrets every column so far that was hidden in its own right
 * @param heirs every column so far that may have been one of those under another name
 */
record Lineage(long tableId, Layout layout, Set<Column> secrets, Set<Column> heirs) {
  Lineage(Relation table, Layout layout, Set<Column> hidden) {
    this(table.id(), layout, hidden, Set.of());
  }

  Lineage followedBy(Lineage next) {
    if (layout.fixedPositions() && tableId != next.tableId) {
      return next;
    }
    Set<Column> found = layout.fixedPositions() ? byPosition(next.layout) : byName(next.layout);
    Set<String> ownNames = names(secrets);
    ownNames.removeAll(names(heirs));
    found.removeIf(column -> ownNames.contains(column.name()));
    return new Lineage(
        next.tableId, next.layout, union(secrets, next.secrets), union(heirs, found));
  }

  private Set<Column> byPosition(Layout next) {
    Set<Integer> positions = secrets.stream().map(Column::position).collect(toSet());
    Set<Column> found = new HashSet<>(next.columns());
    found.removeIf(column -> !positions.contains(column.position()));
    return found;
  }

  // A new name is suspect if a hidden one has gone, or may have been added again behind it.
  private Set<Column> byName(Layout next) {
    Set<String> names = names(union(secrets, heirs));
    Set<String> before = Set.copyOf(Column.names(layout.columns()));
    Set<String> awaited = new HashSet<>(names);
    awaited.retainAll(before);
    if (next.columns().size() <= before.size()) {
      Column.names(next.columns()).forEach(awaited::remove);
    }
    Set<Column> found = new HashSet<>();
    for (Column column : next.columns()) {
      if (names.contains(column.name())
          || (!before.contains(column.name()) && !awaited.isEmpty())) {
        found.add(column);
      }
      awaited.remove(column.name());
    }
    return found;
  }

  private static Set<String> names(Set<Column> columns) {
    return columns.stream().map(Column::name).collect(toCollection(HashSet::new));
  }

  private static Set<Column> union(Set<Column> some, Set<Column> others) {
    return Stream.concat(some.stream(), others.stream()).collect(toSet());
  }
}
