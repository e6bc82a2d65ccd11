package io.afterimage.jdbc.internal.catalog;

import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The columns that each table had when the application started. Where some are hidden, any other
 * column may be a secret under a new name, so it stays hidden. Until start-up is over, the shapes
 * from before it count too.
 */
public final class MaskMemory {
  private record Baseline(List<Column> columns, List<Column> masked, List<Column> excluded) {
    Baseline(AuditedTable table) {
      this(
          table.layout().columns(),
          table.masked(),
          table.layout().columns().stream()
              .filter(c -> !table.recorded().contains(c) && !table.masked().contains(c))
              .toList());
    }

    static Baseline of(StoredShape stored, List<Column> then, List<String> hidden) {
      return new Baseline(
          then, among(hidden, then), then.stream().filter(c -> stored.excludes(c.name())).toList());
    }
  }

  private final Map<List<String>, Baseline> baselines = new ConcurrentHashMap<>();
  // By shape. A shape lacks the columns' positions, which have gaps in some engines.
  private final Map<Long, List<Column>> sighted = new ConcurrentHashMap<>();
  private volatile EarlierShapes earlier = EarlierShapes.NONE;
  // The tables that were there before the migrations; null unless those may be running.
  private volatile @Nullable Set<TableId> found;

  /** Keeps the shapes in force until {@link #forget}. No migration has changed the objects yet. */
  public void inherit(EarlierShapes shapes, ObjectIndex objects) {
    earlier = shapes;
    found = objects.inventory().relations().stream().map(TableId::of).collect(toSet());
  }

  EarlierShapes earlier() {
    return earlier;
  }

  /** Takes the table as it is now for its baseline, unless it has one. */
  public void remember(AuditedTable table) {
    baselines.computeIfAbsent(nameOf(table.relation()), name -> new Baseline(table));
  }

  /** Start-up is not over after all: the schema has just been built and checked. */
  public void forget() {
    baselines.clear();
    sighted.clear();
    earlier = EarlierShapes.NONE;
    found = null;
  }

  boolean precedesMigrations(Relation relation) {
    Set<TableId> tables = found;
    return tables != null && tables.contains(TableId.of(relation));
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
    return baseline == null || (found != null && onlyAppends(layout, baseline.columns))
        ? Set.of()
        : unproven(baseline, layout, masked);
  }

  /** The columns that may be an excluded one under a new name. */
  Set<Column> onceExcluded(Relation relation, Layout layout) {
    Baseline baseline = baselines.get(nameOf(relation));
    return baseline == null ? Set.of() : onceExcluded(baseline, layout);
  }

  static Set<Column> onceExcluded(StoredShape stored, Layout layout) {
    return onceExcluded(Baseline.of(stored, columnsOf(stored), List.of()), layout);
  }

  // Narrower than for masks, so that adding a column or dropping an excluded one hides nothing.
  private static Set<Column> onceExcluded(Baseline baseline, Layout layout) {
    List<String> before = Column.names(baseline.columns);
    List<String> now = Column.names(layout.columns());
    boolean inPlace =
        Column.names(baseline.excluded).stream()
            .allMatch(
                name ->
                    now.contains(name)
                        && before
                            .subList(0, before.indexOf(name))
                            .containsAll(now.subList(0, now.indexOf(name))));
    if (inPlace) {
      return Set.of();
    }
    boolean reordered = !keepsOrder(before, now);
    return layout.columns().stream()
        .filter(
            c ->
                baseline.columns.stream()
                    .noneMatch(old -> isSame(old, c, reordered) && old.type().equals(c.type())))
        .collect(toSet());
  }

  /** The columns that the shape masks, and those that may be a hidden one under a new name. */
  Set<Column> maskedBy(StoredShape stored, Layout layout) {
    List<String> before = List.copyOf(stored.types().keySet());
    if (before.equals(Column.names(layout.columns()))) {
      sighted.putIfAbsent(stored.id(), layout.columns());
    }
    List<Column> then = sighted.getOrDefault(stored.id(), columnsOf(stored));
    List<String> hidden =
        before.stream().filter(name -> !stored.recorded().contains(name)).toList();
    Set<Column> masked = new HashSet<>(among(stored.masked(), layout.columns()));
    if (!hidden.isEmpty() && !onlyAppends(layout, then)) {
      masked.addAll(
          unproven(Baseline.of(stored, then, hidden), layout, among(hidden, layout.columns())));
    }
    return masked;
  }

  // A column that was merely appended is a new one, which a migration may be filling.
  private static boolean onlyAppends(Layout layout, List<Column> before) {
    return Collections.indexOfSubList(Column.names(layout.columns()), Column.names(before)) == 0;
  }

  /** The columns of the layout that cannot be shown to be those of the shape. */
  static Set<Column> unproven(StoredShape stored, Layout layout) {
    return unproven(
        Baseline.of(stored, columnsOf(stored), stored.masked()),
        layout,
        among(stored.masked(), layout.columns()));
  }

  private static List<Column> columnsOf(StoredShape stored) {
    List<Column> then = new ArrayList<>();
    stored
        .types()
        .forEach((name, type) -> then.add(new Column(name, then.size() + 1, type, "", Set.of())));
    return then;
  }

  private static List<Column> among(List<String> names, List<Column> columns) {
    return columns.stream().filter(column -> names.contains(column.name())).toList();
  }

  private static Set<Column> unproven(Baseline baseline, Layout layout, List<Column> masked) {
    // Positions shift in some engines when a column is dropped or added. Names alone can be trusted
    // while every masked name is there and the names are in their old order.
    List<String> before = Column.names(baseline.columns);
    List<String> now = Column.names(layout.columns());
    boolean namesSuffice =
        Column.names(masked).containsAll(Column.names(baseline.masked)) && keepsOrder(before, now);
    return layout.columns().stream()
        .filter(c -> baseline.columns.stream().noneMatch(old -> isSame(old, c, !namesSuffice)))
        .collect(toSet());
  }

  private static boolean keepsOrder(List<String> before, List<String> now) {
    return now.stream()
        .filter(before::contains)
        .toList()
        .equals(before.stream().filter(now::contains).toList());
  }

  private static boolean isSame(Column old, Column column, boolean byPositionToo) {
    return old.name().equals(column.name())
        && (!byPositionToo || old.position() == column.position());
  }
}
