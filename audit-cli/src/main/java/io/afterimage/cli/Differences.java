package io.afterimage.cli;

import io.afterimage.Operation;
import io.afterimage.jdbc.history.HistoryEntry;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A row's changed columns, for a listing. */
final class Differences {
  private Differences() {}

  /** For people, as in {@code qty: 10 -> 11}; otherwise as an object by column. */
  static Object of(
      Operation operation, List<HistoryEntry.Difference> differences, Listing.Format format) {
    Map<String, Map<String, @Nullable Object>> byColumn = new LinkedHashMap<>();
    for (HistoryEntry.Difference difference : differences) {
      Map<String, @Nullable Object> sides = new LinkedHashMap<>();
      if (difference.masked()) {
        sides.put("masked", true);
      }
      if (!difference.masked()
          && (operation == Operation.UPDATE || operation == Operation.DELETE)) {
        sides.put("before", difference.before());
      }
      if (!difference.masked() && operation != Operation.DELETE) {
        sides.put("after", difference.after());
      }
      byColumn.put(difference.column(), sides);
    }
    if (format == Listing.Format.JSON) {
      return byColumn;
    }
    return byColumn.entrySet().stream()
        .map(
            column ->
                column.getKey()
                    + ": "
                    + (column.getValue().containsKey("masked")
                        ? "(masked)"
                        : column.getValue().values().stream()
                            .map(
                                value ->
                                    ValueText.json(
                                        format == Listing.Format.TABLE
                                            ? ValueText.readable(value)
                                            : value))
                            .collect(Collectors.joining(" -> "))))
        .collect(Collectors.joining(", "));
  }
}
