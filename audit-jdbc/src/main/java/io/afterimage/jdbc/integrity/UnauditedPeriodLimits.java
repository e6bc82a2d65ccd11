package io.afterimage.jdbc.integrity;

import static io.afterimage.Operation.DELETE;
import static io.afterimage.Operation.INSERT;
import static io.afterimage.Operation.UPDATE;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.history.UnrecordedRange;
import io.afterimage.jdbc.internal.store.UnrecordedRows;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether one table's unaudited periods changed enough rows to explain the differences
 * found across them. It keeps counts, not rows. For example, a scope that updated two rows cannot
 * explain three changed rows.
 *
 * <p>Any period between a difference's two entries can explain it. The periods are therefore taken
 * in order, and each spends its row count on the differences that have the fewest periods left
 * (earliest deadline first). If that leaves a difference unexplained, no other assignment would
 * explain them all.
 */
final class UnauditedPeriodLimits {
  /**
   * Differences that look like the {@code counted} operations must not outnumber the rows that a
   * period changed with the {@code limit} operations.
   */
  private record Rule(Set<Operation> counted, Set<Operation> limit) {
    Rule(Set<Operation> both) {
      this(both, both);
    }
  }

  // Narrow rules first, so that surplus updates cast no suspicion on a scope's inserts.
  private static final List<Rule> RULES =
      List.of(
          new Rule(Set.of(INSERT)),
          new Rule(Set.of(DELETE)),
          new Rule(Set.of(UPDATE), Set.of(INSERT, UPDATE)),
          new Rule(Set.of(UPDATE), Set.of(DELETE, UPDATE)),
          new Rule(Set.of(INSERT, UPDATE)),
          new Rule(Set.of(DELETE, UPDATE)),
          new Rule(Set.of(INSERT, UPDATE, DELETE)));

  /**
   * The differences that look like this operation and span the periods from index {@code first} to
   * {@code last}.
   */
  record Range(Operation operation, int first, int last) {}

  /**
   * Consecutive periods across which more rows differ than the periods changed. Any of those rows
   * may be the unexplained one.
   */
  record Excess(Instant from, Instant to, long differing, long limit) {
    static final Excess NONE = new Excess(Instant.MIN, Instant.MIN, 0, 0);
  }

  private final List<UnrecordedRange> periods;
  private final Map<Range, Long> counts = new HashMap<>();
  private boolean updatesLookLikeKeyChanges;

  /** The periods must be in order and must not overlap. */
  UnauditedPeriodLimits(List<UnrecordedRange> periods) {
    this.periods = periods;
  }

  /**
   * Counts a difference that arose between two times. Returns null if no unaudited period lies
   * between them.
   */
  @Nullable Range add(Operation operation, Instant from, Instant to) {
    int first = countWhile(period -> period.to().isBefore(from));
    int last = countWhile(period -> !period.from().isAfter(to)) - 1;
    if (first > last) {
      return null;
    }
    Range range = new Range(operation, first, last);
    counts.merge(range, 1L, Long::sum);
    return range;
  }

  /** Lets each updated row explain a missing row and an added one, as a key change does. */
  void countUpdatesAsKeyChanges() {
    updatesLookLikeKeyChanges = true;
  }

  private long explained(UnrecordedRange period, Set<Operation> operations) {
    UnrecordedRows rows = period.changed();
    long rekeyed = updatesLookLikeKeyChanges ? rows.updated() : rows.rekeyed();
    return new UnrecordedRows(rows.rows(), rows.inserted(), rows.updated(), rows.deleted(), rekeyed)
        .explains(operations);
  }

  private int countWhile(Predicate<UnrecordedRange> test) {
    int low = 0;
    for (int high = periods.size(); low < high; ) {
      int middle = (low + high) >>> 1;
      if (test.test(periods.get(middle))) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  String causeOf(Range range) {
    return periods.get(range.last).cause();
  }

  /** The ranges whose differences cannot all be explained. */
  Map<Range, Excess> excesses() {
    Map<Range, Excess> found = new HashMap<>();
    for (Rule rule : RULES) {
      List<Range> ranges =
          counts.keySet().stream()
              .filter(range -> rule.counted.contains(range.operation) && !found.containsKey(range))
              .sorted(Comparator.comparingInt(Range::first))
              .toList();
      NavigableMap<Integer, Integer> runs = overdrawnRuns(ranges, rule.limit);
      Map<Integer, List<Range>> byRun = new HashMap<>();
      for (Range range : ranges) {
        Map.Entry<Integer, Integer> run = runs.floorEntry(range.first);
        if (run != null && range.last <= run.getValue()) {
          byRun.computeIfAbsent(run.getKey(), it -> new ArrayList<>()).add(range);
        }
      }
      runs.forEach(
          (first, last) -> {
            List<Range> within = byRun.getOrDefault(first, List.of());
            Excess excess = excess(rule.limit, periods.subList(first, last + 1), within);
            within.forEach(range -> found.put(range, excess));
          });
    }
    return found;
  }

  private Excess excess(Set<Operation> operations, List<UnrecordedRange> run, List<Range> within) {
    return new Excess(
        run.get(0).from(),
        run.get(run.size() - 1).to(),
        within.stream().mapToLong(this::count).sum(),
        run.stream()
            .mapToLong(period -> explained(period, operations))
            .reduce(0, UnrecordedRows::sum));
  }

  private long count(Range range) {
    return counts.getOrDefault(range, 0L);
  }

  /**
   * Finds the runs of consecutive periods that explain too few rows, and maps each run's first
   * index to its last. {@code ranges} must be sorted by their first index.
   */
  private NavigableMap<Integer, Integer> overdrawnRuns(
      List<Range> ranges, Set<Operation> operations) {
    NavigableMap<Integer, Integer> runs = new TreeMap<>();
    Deque<Range> upcoming = new ArrayDeque<>(ranges);
    PriorityQueue<Range> waiting = new PriorityQueue<>(Comparator.comparingInt(Range::last));
    Map<Range, Long> unexplained = new HashMap<>(counts);
    // For each period, the earliest period that could have explained one of its differences
    // instead.
    int[] alternative = new int[periods.size()];
    for (int period = 0; period < periods.size(); period++) {
      while (!upcoming.isEmpty() && upcoming.element().first == period) {
        waiting.add(upcoming.remove());
      }
      alternative[period] = period;
      long left = explained(periods.get(period), operations);
      while (left > 0 && !waiting.isEmpty()) {
        Range range = waiting.element();
        long spent = Math.min(left, unexplained.getOrDefault(range, 0L));
        left -= spent;
        alternative[period] = Math.min(alternative[period], range.first);
        if (unexplained.merge(range, -spent, Long::sum) == 0) {
          waiting.remove();
        }
      }
      while (!waiting.isEmpty() && waiting.element().last == period) {
        addRun(runs, waiting.remove().first, period, alternative);
      }
    }
    return runs;
  }

  /**
   * Adds a run, widened to all periods that compete for the same differences, and merged with the
   * runs that it overlaps.
   */
  private static void addRun(
      NavigableMap<Integer, Integer> runs, int start, int last, int[] alternative) {
    int first = start;
    for (int period = last; period >= first; period--) {
      if (!runs.isEmpty() && runs.lastEntry().getValue() >= period) {
        period = runs.pollLastEntry().getKey();
        first = Math.min(first, period);
      } else {
        first = Math.min(first, alternative[period]);
      }
    }
    runs.put(first, last);
  }
}
