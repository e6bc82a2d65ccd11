package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.internal.apply.TargetTable;
import io.afterimage.jdbc.internal.history.Completeness;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The columns whose values DDL has converted since some time. An undo can neither write their
 * earlier values nor compare them with the live row.
 */
record ConvertedColumns(Set<String> names) {
  static ConvertedColumns since(Instant time, Completeness completeness) {
    return new ConvertedColumns(completeness.convertedBetween(time, Instant.MAX));
  }

  /** Refuses if one of these columns is among them. */
  void requireNone(TargetTable table, Collection<String> needed) throws UndoRefusedException {
    List<String> lost = needed.stream().filter(names::contains).toList();
    if (!lost.isEmpty()) {
      throw new UndoRefusedException(
          "it needs the values of %s in %s, which ALTER TABLE has converted since"
              .formatted(String.join(", ", lost), table));
    }
  }

  /** Refuses if the update changed one of them. */
  void requireUnchangedBy(TargetTable table, AuditEntry update) throws UndoRefusedException {
    requireNone(table, HistoryEntry.changedColumns(update));
  }

  /** The image without them. */
  Map<String, @Nullable Object> removeFrom(Map<String, @Nullable Object> image) {
    Map<String, @Nullable Object> rest = new LinkedHashMap<>(image);
    rest.keySet().removeAll(names);
    return rest;
  }
}
