package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.spi.Values;
import io.afterimage.jdbc.internal.value.LargeObjectValue;
import io.afterimage.jdbc.internal.value.SameValue;
import io.afterimage.jdbc.internal.value.ValueType;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Compares what one touch left under a key with what a later one found, across changes of the
 * table's shape.
 */
public final class Comparison {
  /**
   * The columns that are not the same.
   *
   * @param different the columns that were changed in between
   * @param unsure those that differ, but that DDL may have changed
   */
  public record Result(List<String> different, List<String> unsure) {
    static final Result SAME = new Result(List.of(), List.of());
  }

  private final Values values;
  private final Completeness completeness;

  public Comparison(Values values, Completeness completeness) {
    this.values = values;
    this.completeness = completeness;
  }

  /** Only columns that both images have count, so masks and erasures make no difference. */
  public Result of(Touch earlier, StoredShape earlierShape, Touch later, StoredShape laterShape) {
    String left = requireNonNull(earlier.after());
    String found = requireNonNull(later.before());
    if (left.equals(found)) {
      return Result.SAME;
    }
    Map<String, @Nullable Object> now = Json.readObject(found);
    Result result = new Result(new ArrayList<>(), new ArrayList<>());
    Json.readObject(left)
        .forEach(
            (column, value) -> {
              if (now.containsKey(column) && differs(value, now.get(column), later)) {
                boolean sameColumn =
                    isSameColumn(column, earlier.time(), earlierShape, later.time(), laterShape);
                (sameColumn ? result.different : result.unsure).add(column);
              }
            });
    return result;
  }

  // A large object may be unlinked before its row is changed, but must not be lost from a live row.
  private static boolean differs(@Nullable Object left, @Nullable Object found, Touch later) {
    return !SameValue.test(left, found)
        || (later.kind() == Touch.Kind.LIVE
            && LargeObjectValue.of(left) != null
            && LargeObjectValue.of(found) == null);
  }

  /** Whether no DDL between two times can have changed the values of the column with this name. */
  public boolean isSameColumn(
      String column, Instant from, StoredShape earlier, Instant to, StoredShape later) {
    return isSameColumn(column, earlier, later)
        && !completeness.convertedBetween(from, to).contains(column)
        && completeness.shapesBetween(from, to).stream()
            .allMatch(shape -> isSameColumn(column, earlier, shape));
  }

  /** One that has moved among the others has been dropped and added, or is another by a rename. */
  private boolean isSameColumn(String column, StoredShape one, StoredShape other) {
    return one.id() == other.id()
        || (keepsValues(one.types().get(column), other.types().get(column))
            && before(column, one, other).equals(before(column, other, one)));
  }

  private static Set<String> before(String column, StoredShape shape, StoredShape other) {
    return shape.types().keySet().stream()
        .takeWhile(name -> !name.equals(column))
        .filter(other.types()::containsKey)
        .collect(Collectors.toSet());
  }

  /**
   * Whether a change of type leaves each value's encoding as it was, but for zeros at the end of a
   * number.
   */
  private boolean keepsValues(@Nullable String from, @Nullable String to) {
    if (from == null || to == null || from.equals(to)) {
      return from != null && from.equals(to);
    }
    ValueType earlier = values.type(from);
    ValueType later = values.type(to);
    return later.holds(earlier)
        && earlier.kind() != ValueType.Kind.CHAR
        && earlier.kind() != ValueType.Kind.FLOAT
        && earlier.kind() != ValueType.Kind.JSON;
  }

  /** Whether a row has the same key text under both shapes. */
  public boolean haveSameKeys(StoredShape one, StoredShape other) {
    return one.key().equals(other.key())
        && one.key().stream()
            .allMatch(
                column -> {
                  String from = one.types().get(column);
                  String to = other.types().get(column);
                  return Objects.equals(from, to)
                      || (from != null
                          && to != null
                          && keepsValues(from, to)
                          && values.type(from).kind() != ValueType.Kind.DECIMAL
                          && values.type(from).scale() == values.type(to).scale());
                });
  }
}
