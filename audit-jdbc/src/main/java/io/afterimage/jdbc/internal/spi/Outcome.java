package io.afterimage.jdbc.internal.spi;

import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the caller sees of an execution.
 *
 * @param keys the generated keys, in parts with the same columns
 */
public record Outcome(List<Result> results, List<Rows> keys) {
  /** A result set whose last columns are ours. */
  public record Rows(ResultSet set, int hiddenColumns) {}

  /** Rows, or else an update count. */
  public record Result(long count, @Nullable Rows rows) {}

  /** The update count of the first result, or -1 if that is rows. */
  public long firstCount() {
    return results.get(0).count();
  }

  public static Outcome count(long count) {
    return count(count, List.of());
  }

  public static Outcome count(long count, List<Rows> keys) {
    return new Outcome(List.of(new Result(count, null)), keys);
  }

  public static Outcome counts(long[] counts, List<Rows> keys) {
    List<Result> results = new ArrayList<>(counts.length);
    for (long count : counts) {
      results.add(new Result(count, null));
    }
    return new Outcome(results, keys);
  }

  public static Outcome rows(ResultSet set, int hiddenColumns) {
    return new Outcome(List.of(new Result(-1, new Rows(set, hiddenColumns))), List.of());
  }
}
