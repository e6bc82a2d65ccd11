package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Capture;
import io.afterimage.Operation;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Applies the options in a stored shape to its table as that is now, where no configuration is at
 * hand.
 */
public final class StoredOptions {
  private StoredOptions() {}

  /**
   * A column that is new or renamed is masked, unless {@code recordsNewColumns} and it cannot be an
   * excluded one.
   */
  public static AuditedTable apply(
      Shape shape,
      boolean recordsNewColumns,
      boolean followsPrimaryKey,
      Relation relation,
      Layout layout) {
    StoredShape stored = StoredShape.parse(shape.id(), shape.definition());
    List<Column> key =
        Column.names(layout.columns()).containsAll(stored.key())
            ? layout.columns(stored.key())
            : layout.primaryKeyColumns();
    EarlierColumns then = EarlierColumns.of(stored);
    Set<Column> unproven =
        new HashSet<>(
            recordsNewColumns ? Set.of() : then.unproven(layout, Column.names(layout.columns())));
    unproven.addAll(then.perhapsExcluded(layout));
    List<Column> masked = new ArrayList<>();
    List<Column> recorded = new ArrayList<>();
    for (Column column : layout.columns()) {
      if (stored.masked().contains(column.name())) {
        masked.add(column);
      } else if (stored.recorded().contains(column.name())
          || !stored.types().containsKey(column.name())) {
        (unproven.contains(column) && !key.contains(column) ? masked : recorded).add(column);
      }
    }
    // The primary key may be another by now. It is taken over unless it would show a hidden column.
    List<Column> primaryKey = layout.primaryKeyColumns();
    if (followsPrimaryKey && !primaryKey.isEmpty() && recorded.containsAll(primaryKey)) {
      key = primaryKey;
    }
    Set<Operation> operations = Set.copyOf(stored.operations());
    return new AuditedTable(
        relation,
        layout,
        key.stream().filter(recorded::contains).toList(),
        recorded,
        masked,
        ColumnSelector.changes(operations),
        stored.skipUnchanged(),
        recordsNewColumns,
        Capture.TRIGGER,
        Shape.of(relation, layout, operations, stored.skipUnchanged(), key, recorded, masked),
        null);
  }
}
