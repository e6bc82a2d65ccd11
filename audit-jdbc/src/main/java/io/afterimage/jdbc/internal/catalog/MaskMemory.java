package io.afterimage.jdbc.internal.catalog;

import static java.util.stream.Collectors.toSet;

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
  private final Map<TableId, EarlierColumns> baselines = new ConcurrentHashMap<>();
  private final Map<TableId, Lineage> lineages = new ConcurrentHashMap<>();
  // By shape. A shape lacks the columns' positions, which have gaps in some engines.
  private final Map<Long, List<Column>> sighted = new ConcurrentHashMap<>();
  private volatile EarlierShapes earlier = EarlierShapes.NONE;
  // The tables that were there before the migrations; null unless those may be running.
  private volatile @Nullable Set<TableId> found;

  /** Keeps the shapes in force until {@link #forget}. No migration has changed the objects yet. */
  public void inherit(EarlierShapes shapes, ObjectIndex objects) {
    earlier = shapes;
    found = idsOf(objects);
  }

  EarlierShapes earlier() {
    return earlier;
  }

  /** Takes the table as it is now for its baseline, unless it has one. */
  public void remember(AuditedTable table) {
    baselines.computeIfAbsent(TableId.of(table.relation()), name -> EarlierColumns.of(table));
  }

  /** Start-up is not over after all: the schema has just been built and checked. */
  public void forget() {
    baselines.clear();
    lineages.clear();
    sighted.clear();
    earlier = EarlierShapes.NONE;
    found = null;
  }

  boolean precedesMigrations(Relation relation) {
    Set<TableId> tables = found;
    return tables != null && tables.contains(TableId.of(relation));
  }

  private static Set<TableId> idsOf(ObjectIndex objects) {
    return objects.inventory().relations().stream().map(TableId::of).collect(toSet());
  }

  boolean knows(Relation relation) {
    return baselines.containsKey(TableId.of(relation));
  }

  boolean wasMasked(Relation relation, Column column, Set<Column> heirs) {
    EarlierColumns baseline = baselines.get(TableId.of(relation));
    return baseline != null && baseline.maskedUnderAnotherName(column, heirs);
  }

  // A column that was merely appended is a new one, which a migration may be filling.
  Set<Column> unproven(Relation relation, Layout layout, List<Column> masked) {
    EarlierColumns baseline = baselines.get(TableId.of(relation));
    return baseline == null || (found != null && baseline.areStartOf(layout))
        ? Set.of()
        : baseline.unproven(layout, Column.names(masked));
  }

  Set<Column> perhapsExcluded(Relation relation, Layout layout) {
    EarlierColumns baseline = baselines.get(TableId.of(relation));
    return baseline == null ? Set.of() : baseline.perhapsExcluded(layout);
  }

  /** A table that comes back is a new one. Where positions are fixed, its id shows that. */
  void vanished(Relation relation) {
    lineages.computeIfPresent(
        TableId.of(relation),
        (name, lineage) -> lineage.layout().fixedPositions() ? lineage : null);
  }

  /** Notes the layout, and gives the columns that may be a hidden one under another name. */
  Set<Column> follow(Relation relation, Layout layout, Set<Column> hidden) {
    return lineages
        .merge(TableId.of(relation), new Lineage(relation, layout, hidden), Lineage::followedBy)
        .heirs();
  }

  /** The columns that the shape masks, and those that may be a hidden one under a new name. */
  Set<Column> maskedBy(StoredShape stored, Layout layout) {
    List<String> before = List.copyOf(stored.types().keySet());
    List<String> now = Column.names(layout.columns());
    if (before.equals(now)) {
      sighted.putIfAbsent(stored.id(), layout.columns());
    }
    List<String> hidden =
        before.stream().filter(name -> !stored.recorded().contains(name)).toList();
    EarlierColumns then =
        new EarlierColumns(
            sighted.getOrDefault(stored.id(), EarlierColumns.of(stored).columns()),
            hidden,
            List.of());
    Set<Column> unproven =
        hidden.isEmpty() || then.areStartOf(layout) ? Set.of() : then.unproven(layout, now);
    return layout.columns().stream()
        .filter(column -> stored.masked().contains(column.name()) || unproven.contains(column))
        .collect(toSet());
  }
}
