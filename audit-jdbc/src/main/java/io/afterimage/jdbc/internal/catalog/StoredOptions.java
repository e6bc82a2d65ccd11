package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Capture;
import io.afterimage.Operation;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Builds an {@link AuditedTable} from the options in a stored shape and the table's present
 * columns, for when no configuration is available.
 */
public final class StoredOptions {
  private StoredOptions() {}

  /** A column that the shape lacks is masked, unless {@code recordsNewColumns} is set. */
  public static AuditedTable apply(
      Shape shape,
      boolean recordsNewColumns,
      boolean followsPrimaryKey,
      Relation relation,
      TableLayout layout) {
    StoredShape stored = StoredShape.parse(shape.id(), shape.definition());
    List<Column> key = storedKey(stored, layout);
    HiddenColumnRule rule = new HiddenColumnRule(List.of(stored));
    rule.markChecked(List.copyOf(stored.types().keySet()));
    HiddenColumnRule.Decision decision =
        rule.apply(
            relation,
            layout,
            new HiddenColumnRule.Configured(key, Set.of(), !recordsNewColumns, false));
    boolean hiddenKey = key.stream().anyMatch(column -> stored.hides(column.name()));
    List<Column> masked = new ArrayList<>();
    List<Column> recorded = new ArrayList<>();
    for (Column column : layout.columns()) {
      if (stored.masked().contains(column.name())) {
        masked.add(column);
      } else if (!stored.hides(column.name())) {
        (decision.masked().contains(column) ? masked : recorded).add(column);
      }
    }
    // The table's keys may have changed. A new one is used unless it has a hidden column.
    if (followsPrimaryKey || key.isEmpty()) {
      key =
          layout.candidateKeys().stream()
              .filter(recorded::containsAll)
              .findFirst()
              .orElse(layout.primaryKey().isEmpty() ? List.of() : key);
    }
    boolean keyless = key.isEmpty();
    if (keyless) {
      key = AuditedTable.keyOfValues(recorded);
    }
    Set<Operation> operations = Set.copyOf(stored.operations());
    return new AuditedTable(
        relation,
        layout,
        key,
        keyless,
        /* coversChildTables= */ false,
        recorded,
        masked,
        ColumnSelector.changes(operations),
        stored.skipUnchanged(),
        recordsNewColumns,
        Capture.TRIGGER,
        Shape.of(
            relation, layout, operations, stored.skipUnchanged(), key, keyless, recorded, masked),
        hiddenKey ? HiddenColumnRule.HIDDEN_KEY : decision.problem());
  }

  /** The shape's key, or the primary key if a column of it has gone. Empty for a keyless shape. */
  private static List<Column> storedKey(StoredShape stored, TableLayout layout) {
    if (stored.keyless()) {
      return List.of();
    }
    return Column.names(layout.columns()).containsAll(stored.key())
        ? layout.columns(stored.key())
        : layout.primaryKeyColumns();
  }
}
