package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.internal.catalog.StoredShape;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * A table's columns as they were at some time.
 *
 * @param shape the id of the shape that they come from; 0 if there is none
 * @param columns each column's type, in the table's order
 * @param time {@link Instant#MAX} for the live table
 */
public record TableVersion(long shape, Map<String, String> columns, Instant time) {
  public static TableVersion of(StoredShape shape, Instant time) {
    return new TableVersion(shape.id(), shape.types(), time);
  }

  List<String> names() {
    return List.copyOf(columns.keySet());
  }

  String typeOf(String column) {
    return requireNonNull(columns.get(column));
  }

  boolean hasColumnsOf(Map<String, String> others) {
    return columns.equals(others) && names().equals(List.copyOf(others.keySet()));
  }
}
