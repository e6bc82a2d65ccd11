package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.value.LargeObjectValue;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds, among the rows that earlier observations left, the latest that a later observation can
 * have found. Their images are equal, unless DDL or an erasure has come between them.
 */
final class RowsByImage {
  /** The images of one version of the table that have the same columns. */
  private record Layout(long shape, Instant definedAt, Set<String> columns) {}

  /** The rows of one layout, with an index for each list of columns that they are sought by. */
  private static final class Rows {
    private final List<CountedRows> all = new ArrayList<>();
    private final Map<List<String>, Map<List<String>, Deque<CountedRows>>> indexes =
        new HashMap<>();

    void add(CountedRows rows) {
      all.add(rows);
      indexes.forEach((columns, index) -> addTo(index, columns, rows));
    }

    /** Returns the rows with these values, the latest first. */
    Deque<CountedRows> with(List<String> columns, List<String> values) {
      if (!indexes.containsKey(columns)) {
        Map<List<String>, Deque<CountedRows>> index = new HashMap<>();
        all.forEach(rows -> addTo(index, columns, rows));
        indexes.put(columns, index);
      }
      return requireNonNull(indexes.get(columns)).getOrDefault(values, new ArrayDeque<>(0));
    }

    private static void addTo(
        Map<List<String>, Deque<CountedRows>> index, List<String> columns, CountedRows rows) {
      List<String> values =
          valuesOf(Json.readObject(requireNonNull(rows.observation.after())), columns);
      index.computeIfAbsent(values, first -> new ArrayDeque<>(1)).push(rows);
    }
  }

  /** The rows that fit an image, if any, and in how many columns they were compared with it. */
  private record Fit(@Nullable CountedRows rows, int columns) {}

  private static final int MAX_MISMATCHES = 500_000;

  private final MatchContext context;
  private final Map<String, Deque<CountedRows>> byImage = new HashMap<>();
  private final Map<Layout, Rows> byLayout = new HashMap<>();
  private final Deque<Layout> latestFirst = new ArrayDeque<>();
  private int mismatches;

  RowsByImage(MatchContext context) {
    this.context = context;
  }

  /** Rows must be added from the earliest to the latest. */
  void add(CountedRows rows) {
    KeyObservation left = rows.observation;
    String image = requireNonNull(left.after());
    byImage.computeIfAbsent(image, first -> new ArrayDeque<>(1)).push(rows);
    Layout layout =
        new Layout(
            left.shape(), context.definedAt(left), Set.copyOf(Json.readObject(image).keySet()));
    if (!byLayout.containsKey(layout)) {
      latestFirst.push(layout);
    }
    byLayout.computeIfAbsent(layout, first -> new Rows()).add(rows);
  }

  /** Returns rows whose count is above zero, or null if none fit. */
  @Nullable CountedRows find(KeyObservation next) throws SQLException {
    String image = requireNonNull(next.before());
    CountedRows found = firstAgreeing(byImage.getOrDefault(image, new ArrayDeque<>(0)), next);
    if (found != null) {
      return found;
    }
    // A row that lacks a column fits any value of it, so it is kept for rows that nothing else
    // fits.
    Fit best = new Fit(null, -1);
    Map<String, @Nullable Object> values = Json.readObject(image);
    for (Layout layout : latestFirst) {
      Fit fit = find(layout, values, next);
      best = fit.rows != null && fit.columns > best.columns ? fit : best;
    }
    return best.rows;
  }

  private Fit find(Layout layout, Map<String, @Nullable Object> image, KeyObservation next)
      throws SQLException {
    Rows rows = requireNonNull(byLayout.get(layout));
    ImageTranslation translation = context.between(rows.all.get(0).observation, next);
    List<String> earlierNames = new ArrayList<>();
    List<String> laterNames = new ArrayList<>();
    for (String column : layout.columns) {
      ColumnSuccessor successor = translation.successorOf(column);
      if (successor.kind() == ColumnSuccessor.Kind.KEPT
          && !translation.mayChangeSpelling(column)
          && image.containsKey(successor.name())) {
        earlierNames.add(column);
        laterNames.add(requireNonNull(successor.name()));
      }
    }
    Deque<CountedRows> candidates = rows.with(earlierNames, valuesOf(image, laterNames));
    return new Fit(firstAgreeing(candidates, next), earlierNames.size());
  }

  private @Nullable CountedRows firstAgreeing(Deque<CountedRows> candidates, KeyObservation next)
      throws SQLException {
    for (Iterator<CountedRows> each = candidates.iterator(); each.hasNext() && !hasGivenUp(); ) {
      CountedRows rows = each.next();
      if (rows.count == 0) {
        each.remove();
      } else if (context.agree(rows.observation, next)) {
        return rows;
      } else {
        mismatches++;
      }
    }
    return null;
  }

  private static List<String> valuesOf(Map<String, @Nullable Object> image, List<String> columns) {
    return columns.stream().map(column -> indexed(image.get(column))).toList();
  }

  /** Returns a text that is the same for values which {@link ValueEquality} takes for equal. */
  private static String indexed(@Nullable Object value) {
    LargeObjectValue object = LargeObjectValue.of(value);
    Object plain = object == null ? value : object.oid();
    if (plain instanceof BigDecimal number) {
      return number.stripTrailingZeros().toString();
    }
    return plain instanceof String || plain instanceof Boolean ? plain.toString() : "";
  }

  /** Whether {@link #find} has stopped comparing, to keep its time from growing quadratically. */
  boolean hasGivenUp() {
    return mismatches > MAX_MISMATCHES;
  }
}
