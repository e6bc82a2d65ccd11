package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Operation;
import io.afterimage.internal.Json;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One version of a table's columns, key and audit options. The id is a hash of the definition, so
 * that every instance computes the same one without asking the database.
 */
public record Shape(long id, String schema, String table, String definition) {
  static Shape of(
      Relation relation,
      TableLayout layout,
      Set<Operation> operations,
      boolean skipUnchanged,
      List<Column> key,
      boolean keyless,
      List<Column> recorded,
      List<Column> masked) {
    Map<String, Object> definition = new LinkedHashMap<>();
    definition.put("schema", relation.schema());
    definition.put("table", relation.name());
    definition.put(
        "columns",
        layout.columns().stream()
            .map(
                column -> {
                  Map<String, Object> fields = new LinkedHashMap<>();
                  fields.put("name", column.name());
                  fields.put("type", column.type());
                  String hidden = masked.contains(column) ? "masked" : "excluded";
                  fields.put("audit", recorded.contains(column) ? "recorded" : hidden);
                  return fields;
                })
            .toList());
    definition.put("key", Column.names(key));
    // Absent otherwise, so that a table with a key keeps the shape id that it had in format 1.
    if (keyless) {
      definition.put("keyless", true);
    }
    definition.put("operations", operations.stream().sorted().map(Operation::name).toList());
    definition.put("skipUnchanged", skipUnchanged);
    String json = Json.write(definition);
    return new Shape(Md5.asNumber(json), relation.schema(), relation.name(), json);
  }
}
