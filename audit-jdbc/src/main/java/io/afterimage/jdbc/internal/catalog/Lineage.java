package io.afterimage.jdbc.internal.catalog;

import static java.util.stream.Collectors.toSet;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Follows a table's hidden columns from one layout to the next. Comparing the first with the last
 * is not enough: a column that takes a dropped neighbour's name looks as if it had been dropped.
 *
 * @param hidden the names that are hidden in this layout for their own sake
 * @param heirs the names that a hidden column may have taken so far
 */
record Lineage(long tableId, Layout layout, Set<String> hidden, Set<String> heirs) {
  Lineage(Relation table, Layout layout, Set<String> hidden) {
    this(table.id(), layout, hidden, Set.of());
  }

  Lineage followedBy(Lineage next) {
    Set<String> all = new HashSet<>(heirs);
    Column.names(successorsIn(next)).stream()
        .filter(name -> !next.hidden.contains(name))
        .forEach(all::add);
    return new Lineage(next.tableId, next.layout, next.hidden, all);
  }

  private List<Column> successorsIn(Lineage next) {
    List<Column> secrets =
        layout.columns().stream()
            .filter(column -> hidden.contains(column.name()) || heirs.contains(column.name()))
            .toList();
    List<Column> now = next.layout.columns();
    if (layout.fixedPositions() && tableId == next.tableId) {
      Set<Integer> positions = secrets.stream().map(Column::position).collect(toSet());
      return now.stream().filter(column -> positions.contains(column.position())).toList();
    } else if (Set.copyOf(Column.names(now)).containsAll(Column.names(secrets))) {
      return List.of();
    }
    Set<String> before = Set.copyOf(Column.names(layout.columns()));
    return now.stream().filter(column -> !before.contains(column.name())).toList();
  }
}
