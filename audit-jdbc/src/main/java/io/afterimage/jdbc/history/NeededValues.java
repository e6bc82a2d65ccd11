package io.afterimage.jdbc.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.internal.apply.TargetTable;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.history.Completeness;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Refuses an undo that would need a value that the trail does not have. */
final class NeededValues {
  private NeededValues() {}

  /** For bringing back a row that is gone. */
  static void requireWholeRow(
      TargetTable table, StoredShape shape, Map<String, @Nullable Object> image)
      throws UndoRefusedException {
    refuse(
        table,
        table.columns().writableMissingFrom(image).stream()
            .filter(shape.types()::containsKey)
            .toList());
  }

  /**
   * For setting a row back to an image, from which the trail may not know every recorded column.
   */
  static void requireRecorded(
      TargetTable table, StoredShape shape, Map<String, @Nullable Object> image)
      throws UndoRefusedException {
    refuse(
        table,
        table.columns().writableMissingFrom(image).stream()
            .filter(shape.recorded()::contains)
            .toList());
  }

  /** For setting a row back over this update. */
  static void requireChangedValues(TargetTable table, StoredShape shape, AuditEntry update)
      throws UndoRefusedException {
    Map<String, @Nullable Object> image = requireNonNull(update.before());
    List<String> hidden =
        table.columns().writableMissingFrom(image).stream()
            .filter(shape.types()::containsKey)
            .toList();
    Set<String> changed = HistoryEntry.changedColumns(update);
    // Of an excluded column nothing is known, so it counts only where nothing else can have been
    // the change.
    refuse(
        table,
        hidden.stream()
            .filter(
                column ->
                    shape.masked().contains(column)
                        ? changed.contains(column)
                        : shape.recorded().contains(column) || changed.isEmpty())
            .toList());
  }

  /** For taking back an entry that outdated triggers may have written. */
  static void requireComplete(TargetTable table, Completeness completeness, AuditEntry entry)
      throws UndoRefusedException {
    if (entry.before() != null) {
      refuse(table, completeness.missingFrom(entry));
    }
  }

  private static void refuse(TargetTable table, List<String> columns) throws UndoRefusedException {
    if (!columns.isEmpty()) {
      throw new UndoRefusedException(
          "it needs the values of %s in %s, which are masked, excluded, erased or lost to DDL"
              .formatted(String.join(", ", columns), table));
    }
  }
}
