package io.afterimage.jdbc.internal.apply;

import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The live rows that have certain values.
 *
 * @param hidden the first row's values in the hidden columns, as {@link LiveColumn#exact} texts
 * @param mixed whether the rows differ in their hidden columns
 */
record EqualRows(long count, Map<String, @Nullable String> hidden, boolean mixed)
    implements Serializable {
  static final EqualRows NONE = new EqualRows(0, Map.of(), false);

  static EqualRows one(LiveTable table, Map<String, @Nullable Object> row, List<String> hidden) {
    Map<String, @Nullable String> texts = new HashMap<>();
    for (LiveColumn column : table.columns().named(hidden)) {
      if (row.containsKey(column.name())) {
        texts.put(column.name(), column.exact(row.get(column.name())));
      }
    }
    return new EqualRows(1, texts, false);
  }

  EqualRows plus(EqualRows other) {
    return count == 0
        ? other
        : new EqualRows(count + other.count, hidden, mixed || !hidden.equals(other.hidden));
  }
}
