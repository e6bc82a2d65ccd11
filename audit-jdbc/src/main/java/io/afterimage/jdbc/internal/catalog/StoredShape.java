package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Operation;
import io.afterimage.internal.JsonFields;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * A {@link Shape} as parsed from the trail.
 *
 * @param types each column's type, in the table's order
 * @param keyless whether the key consists of the row's recorded values
 * @param recorded the columns whose values an image holds
 */
public record StoredShape(
    long id,
    TableId table,
    Map<String, String> types,
    List<String> key,
    boolean keyless,
    List<String> recorded,
    List<String> masked,
    List<Operation> operations,
    boolean skipUnchanged) {
  public static StoredShape parse(long id, String definition) {
    return parse(id, definition, UnaryOperator.identity());
  }

  /** {@code schemas} maps a schema's stored name to its present one. */
  public static StoredShape parse(long id, String definition, UnaryOperator<String> schemas) {
    JsonFields json = JsonFields.of(definition);
    List<JsonFields> columns = json.objects("columns");
    Map<String, String> types = new LinkedHashMap<>();
    columns.forEach(column -> types.put(column.text("name"), column.text("type")));
    Function<String, List<String>> with =
        audit ->
            columns.stream()
                .filter(column -> column.text("audit").equals(audit))
                .map(column -> column.text("name"))
                .toList();
    return new StoredShape(
        id,
        new TableId(schemas.apply(json.text("schema")), json.text("table")),
        types,
        json.texts("key"),
        json.has("keyless"),
        with.apply("recorded"),
        with.apply("masked"),
        json.texts("operations").stream().map(Operation::valueOf).toList(),
        json.flag("skipUnchanged"));
  }

  /** Whether the shape has this column as masked or excluded. */
  public boolean hides(String column) {
    return types.containsKey(column) && !recorded.contains(column);
  }
}
