package io.afterimage.jdbc.internal.apply;

import io.afterimage.Operation;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How a live row differs from what a change expects.
 *
 * @param columns the columns that differ
 * @param live the row that was found; empty if there is none
 */
public record RowMismatch(
    RowChange change, Kind kind, List<String> columns, Map<String, @Nullable Object> live) {
  /** The public {@code Conflict.Kind} has the same constants, and is mapped by name. */
  public enum Kind {
    ROW_EXISTS,
    ROW_MISSING,
    ROW_DIFFERS;

    String reason() {
      return switch (this) {
        case ROW_EXISTS -> "Another row has taken the key";
        case ROW_MISSING -> "The row has been deleted since";
        case ROW_DIFFERS -> "The row has changed since";
      };
    }
  }

  /** Whether the row takes a key that is in use, which is no conflict if rows may share it. */
  boolean showsDuplicateKey() {
    return kind == Kind.ROW_EXISTS
        && change.identity().isUnchecked()
        && change.operation() != Operation.SNAPSHOT;
  }

  /** Contains no row values, because this text ends up in logs. */
  @Override
  public String toString() {
    return switch (kind) {
          case ROW_EXISTS -> "A row with that key exists already";
          case ROW_MISSING -> "The row does not exist";
          case ROW_DIFFERS -> "The row has other values in " + String.join(", ", columns);
        }
        + ", so "
        + change
        + " cannot be applied.";
  }
}
