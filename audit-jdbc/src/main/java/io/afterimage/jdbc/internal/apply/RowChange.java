package io.afterimage.jdbc.internal.apply;

import io.afterimage.Operation;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A change that is to be made.
 *
 * @param key the columns that identify the row where it came from
 * @param before what the row must hold; empty for a new row
 * @param after what it is to hold; empty for a delete
 * @param entry the id of the entry behind it, for messages
 * @param statement the same for changes that were made together, and so have no order among
 *     themselves
 * @param computed columns that are never compared, such as a version. If an update changes anything
 *     else, each gets what its function makes of the value that the row had before any change
 */
public record RowChange(
    Operation operation,
    TargetTable table,
    List<String> key,
    Map<String, @Nullable Object> before,
    Map<String, @Nullable Object> after,
    long entry,
    long statement,
    Map<String, UnaryOperator<@Nullable Object>> computed) {

  public RowChange(
      Operation operation,
      TargetTable table,
      List<String> key,
      Map<String, @Nullable Object> before,
      Map<String, @Nullable Object> after,
      long entry,
      long statement) {
    this(operation, table, key, before, after, entry, statement, Map.of());
  }

  public RowChange computing(Map<String, UnaryOperator<@Nullable Object>> columns) {
    return new RowChange(operation, table, key, before, after, entry, statement, columns);
  }

  boolean isNew() {
    return operation == Operation.INSERT || operation == Operation.SNAPSHOT;
  }

  public RowChange as(
      Operation other, Map<String, @Nullable Object> from, Map<String, @Nullable Object> to) {
    return new RowChange(other, table, key, from, to, entry, statement, computed);
  }

  @Override
  public String toString() {
    return "entry " + entry + " (" + operation + " on " + table + ")";
  }
}
