package io.afterimage.jdbc.internal.catalog;

import static java.util.stream.Collectors.toSet;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The columns that each table with masks had when the application started. Any other column may be
 * a secret under a new name, so it stays hidden.
 */
public final class MaskMemory {
  record Baseline(List<Column> columns, List<Column> masked) {}

  private final Map<List<String>, Baseline> baselines = new ConcurrentHashMap<>();

  /** Takes the table as it is now for its baseline, unless it has one. */
  public void remember(AuditedTable table) {
    baselines.computeIfAbsent(
        nameOf(table.relation()), name -> new Baseline(table.layout().columns(), table.masked()));
  }

  /** Start-up is not over after all: the schema has just been built and checked. */
  public void forget() {
    baselines.clear();
  }

  private static List<String> nameOf(Relation relation) {
    return List.of(relation.schema(), relation.name());
  }

  boolean knows(Relation relation) {
    return baselines.containsKey(nameOf(relation));
  }

  boolean wasMasked(Relation relation, Column column) {
    Baseline baseline = baselines.get(nameOf(relation));
    return baseline != null
        && baseline.columns.stream().noneMatch(old -> isSame(old, column, false))
        && baseline.masked.stream().anyMatch(old -> old.position() == column.position());
  }

  Set<Column> unproven(Relation relation, Layout layout, List<Column> masked) {
    Baseline baseline = baselines.get(nameOf(relation));
    return baseline == null ? Set.of() : unproven(baseline, layout, masked);
  }

  /** The columns of the layout that cannot be shown to be those of the baseline. */
  static Set<Column> unproven(Baseline baseline, Layout layout, List<Column> masked) {
    // Positions shift in some engines when a column is dropped or added. Names alone can be trusted
    // while every masked name is there and the names are in their old order.
    List<String> before = Column.names(baseline.columns);
    List<String> now = Column.names(layout.columns());
    boolean namesSuffice =
        Column.names(masked).containsAll(Column.names(baseline.masked))
            && now.stream()
                .filter(before::contains)
                .toList()
                .equals(before.stream().filter(now::contains).toList());
    return layout.columns().stream()
        .filter(c -> baseline.columns.stream().noneMatch(old -> isSame(old, c, !namesSuffice)))
        .collect(toSet());
  }

  private static boolean isSame(Column old, Column column, boolean byPositionToo) {
    return old.name().equals(column.name())
        && (!byPositionToo || old.position() == column.position());
  }
}
