package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Capture;
import io.afterimage.Operation;
import io.afterimage.internal.Json;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Applies the options in a stored shape to its table as that is now, where no configuration is at
 * hand.
 */
public final class StoredOptions {
  private final List<Column> columns = new ArrayList<>();
  private final Map<String, String> auditByName = new HashMap<>();

  private StoredOptions(List<?> stored) {
    for (Object each : stored) {
      Map<?, ?> column = (Map<?, ?>) each;
      String name = String.valueOf(column.get("name"));
      columns.add(new Column(name, columns.size() + 1, "", "", Set.of()));
      auditByName.put(name, String.valueOf(column.get("audit")));
    }
  }

  /** A column that is new or renamed is masked, unless {@code recordsNewColumns}. */
  public static AuditedTable apply(
      Shape shape, boolean recordsNewColumns, Relation relation, Layout layout) {
    Map<String, @Nullable Object> definition = Json.readObject(shape.definition());
    StoredOptions options = new StoredOptions(list(definition, "columns"));
    List<String> names = layout.columns().stream().map(Column::name).toList();
    List<String> storedKey = list(definition, "key").stream().map(String::valueOf).toList();
    List<Column> key =
        (names.containsAll(storedKey) ? storedKey : layout.primaryKey())
            .stream().map(layout::column).toList();
    Set<Column> unproven =
        recordsNewColumns
            ? Set.of()
            : MaskMemory.unproven(
                new MaskMemory.Baseline(options.columns, options.with("masked", options.columns)),
                layout,
                options.with("masked", layout.columns()));
    List<Column> masked = new ArrayList<>();
    List<Column> recorded = new ArrayList<>();
    for (Column column : layout.columns()) {
      String audit = options.auditByName.getOrDefault(column.name(), "");
      if (audit.equals("masked")
          || (unproven.contains(column) && !audit.equals("excluded") && !key.contains(column))) {
        masked.add(column);
      } else if (!audit.equals("excluded")) {
        recorded.add(column);
      }
    }
    Set<Operation> operations =
        list(definition, "operations").stream()
            .map(name -> Operation.valueOf(String.valueOf(name)))
            .collect(Collectors.toSet());
    boolean skipUnchanged = Boolean.TRUE.equals(definition.get("skipUnchanged"));
    return new AuditedTable(
        relation,
        layout,
        key.stream().filter(recorded::contains).toList(),
        recorded,
        masked,
        ColumnSelector.changes(operations),
        skipUnchanged,
        recordsNewColumns,
        Capture.TRIGGER,
        Shape.of(relation, layout, operations, skipUnchanged, key, recorded, masked),
        null);
  }

  private List<Column> with(String audit, List<Column> among) {
    return among.stream().filter(column -> audit.equals(auditByName.get(column.name()))).toList();
  }

  private static List<?> list(Map<String, @Nullable Object> definition, String field) {
    return (List<?>) Objects.requireNonNull(definition.get(field));
  }
}
