package io.afterimage.jdbc.internal.catalog;

import io.afterimage.internal.JsonFields;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What identifies a table's columns and the members of their types through DDL. A {@link Shape} has
 * only names, which cannot tell a renamed column from one that was dropped and another added.
 *
 * @param table numbers can be compared only between definitions that agree in this
 * @param columns each column's type, in the table's order
 * @param numbers each column's, in the same order. A rename keeps it, and it is never used again
 * @param types the enumerations, composites and types built from them, by the names in {@code
 *     columns}. Each has an {@code id}; the rest is for the dialect to read
 */
public record TableDefinition(
    long table, Map<String, String> columns, List<Integer> numbers, Map<String, JsonFields> types) {
  /** The member under which an event's detail holds one. */
  public static final String MEMBER = "definition";

  public TableDefinition {
    if (columns.size() != numbers.size()) {
      throw new IllegalArgumentException("Each column must have one number.");
    }
  }

  public static TableDefinition parse(JsonFields json) {
    return parse(json, json.textByName("columns"));
  }

  /** Reads what {@link #withoutColumns} wrote. */
  public static TableDefinition parse(JsonFields json, Map<String, String> columns) {
    Map<String, JsonFields> types = new LinkedHashMap<>();
    if (json.has("types")) {
      JsonFields all = json.object("types");
      json.textByName("types").keySet().forEach(name -> types.put(name, all.object(name)));
    }
    List<Integer> numbers =
        json.has("numbers")
            ? json.texts("numbers").stream().map(Integer::valueOf).toList()
            : consecutive(columns.size());
    return new TableDefinition(json.number("table"), columns, numbers, types);
  }

  public static List<Integer> consecutive(int count) {
    return IntStream.rangeClosed(1, count).boxed().toList();
  }

  public Map<String, Object> toJson() {
    Map<String, Object> json = withoutColumns();
    json.put("columns", columns);
    return json;
  }

  /** The short form, for an event that also names the table's shape. */
  public Map<String, Object> withoutColumns() {
    Map<String, Object> json = new TreeMap<>(Map.of("table", table));
    if (!numbers.equals(consecutive(numbers.size()))) {
      json.put("numbers", numbers);
    }
    if (!types.isEmpty()) {
      Map<String, Object> members = new TreeMap<>();
      types.forEach((name, type) -> members.put(name, type.members()));
      json.put("types", members);
    }
    return json;
  }

  public List<String> names() {
    return List.copyOf(columns.keySet());
  }

  public @Nullable Integer numberOf(String column) {
    int index = names().indexOf(column);
    return index < 0 ? null : numbers.get(index);
  }

  public @Nullable String nameOf(int number) {
    int index = numbers.indexOf(number);
    return index < 0 ? null : names().get(index);
  }
}
