package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Matches the observations of rows that share a key, for a {@link RowMatcher}.
 *
 * <p>As the observations arrive, equal images of one period cancel each other out, so a million
 * equal rows or a long series of updates take no more memory than one row. What remains are the
 * rows that each period found and the rows that it left. {@link #finish} matches those across the
 * periods, taking the latest row that fits. A row that is missing is thus the oldest of its equals,
 * which gives the unaudited periods the most time to explain it.
 */
final class RowMultiset {
  private static final long MAX_CHARACTERS = 32 << 20;
  private static final int OVERHEAD_PER_TALLY = 400;

  /**
   * Rows that are interchangeable.
   *
   * @param entry 0, unless every entry must be told apart
   */
  private record Group(long shape, Instant period, boolean before, long entry, String image) {}

  /** The rows of one group. */
  private static final class Tally {
    // The rows that were there before their first observation in the period.
    private @Nullable CountedRows found;
    private long lastFoundBy;
    // The rows that are there after their last observation in the period.
    private @Nullable CountedRows left;
    private @Nullable KeyObservation snapshot;
    // How many rows the statement of that snapshot has recorded.
    private long snapshots;
    private boolean snapshotMayLackRows;
  }

  private final MatchContext context;
  private final RowMatcher matcher;
  private final Map<Group, Tally> tallies = new LinkedHashMap<>();
  private long characters;
  // The rows that arrived before a baseline's entries, and that the baseline may not have seen.
  private long unseenRows;
  private boolean seenByBaselines = true;
  private boolean mayHideUpdate;
  private boolean assumesUnseenRows;

  RowMultiset(MatchContext context, RowMatcher matcher) {
    this.context = context;
    this.matcher = matcher;
  }

  boolean mayHideUpdate() {
    return mayHideUpdate;
  }

  boolean assumesUnseenRows() {
    return assumesUnseenRows;
  }

  boolean isFull() {
    return characters > MAX_CHARACTERS;
  }

  boolean wasSeenByBaselines() {
    return seenByBaselines;
  }

  void add(KeyObservation observation) throws SQLException {
    String before = observation.before();
    String after = observation.after();
    if (isFull()) {
      tallies.clear();
      return;
    } else if (observation.kind() == KeyObservation.Kind.SNAPSHOT) {
      addSnapshot(observation);
      return;
    }
    if (before != null) {
      take(observation, before);
    }
    if (after != null && observation.kind() != KeyObservation.Kind.LIVE) {
      Tally tally = tallyOf(groupOf(observation, after));
      tally.left = CountedRows.oneMore(tally.left, observation);
      if (!after.equals(before) && context.mayBeMissedByBaseline(observation)) {
        unseenRows++;
        seenByBaselines = false;
      }
    }
  }

  private void take(KeyObservation observation, String image) throws SQLException {
    Group group = groupOf(observation, image);
    Tally tally = tallyOf(group);
    if (tally.left == null) {
      addFound(tally, observation);
    } else if (--tally.left.count == 0) {
      tally.left = null;
      if (tally.found == null && tally.snapshot == null) {
        tallies.remove(group);
        characters -= OVERHEAD_PER_TALLY + image.length();
      }
    }
  }

  // A baseline records all rows of a key in one statement. Its third equal entry therefore says
  // that there are at least three such rows.
  private void addSnapshot(KeyObservation observation) throws SQLException {
    Tally tally = tallyOf(groupOf(observation, requireNonNull(observation.after())));
    if (tally.snapshot == null || !tally.snapshot.isSnapshotWith(observation)) {
      tally.snapshot = observation;
      tally.snapshots = 0;
    }
    tally.snapshotMayLackRows = unseenRows > 0 && !matcher.needsEveryPair();
    if (++tally.snapshots > (tally.left == null ? 0 : tally.left.count)) {
      addFound(tally, observation);
      tally.left = new CountedRows(tally.snapshot, tally.snapshots);
    }
  }

  private static void addFound(Tally tally, KeyObservation observation) {
    tally.found = CountedRows.oneMore(tally.found, observation);
    tally.lastFoundBy =
        observation.kind() == KeyObservation.Kind.LIVE ? Long.MAX_VALUE : observation.entry();
  }

  private Group groupOf(KeyObservation observation, String image) throws SQLException {
    return new Group(
        observation.shape(),
        context.periodOf(observation),
        observation.kind() != KeyObservation.Kind.LIVE && matcher.isBefore(observation),
        matcher.needsEveryPair() ? observation.entry() : 0,
        image);
  }

  private Tally tallyOf(Group group) {
    if (!tallies.containsKey(group)) {
      characters += OVERHEAD_PER_TALLY + group.image.length();
    }
    return tallies.computeIfAbsent(group, first -> new Tally());
  }

  /** Rows with their place in the order of matching, in which the moment counts before the ids. */
  private record Placed(boolean afterMoment, long entry, CountedRows rows) {
    static final Comparator<Placed> ORDER =
        Comparator.comparing(Placed::afterMoment).thenComparingLong(Placed::entry);

    boolean precedes(Placed found) {
      return ORDER.compare(this, found) < 0
          && !rows.observation.isSnapshotWith(found.rows.observation);
    }
  }

  private record Match(@Nullable KeyObservation previous, KeyObservation next, long rows) {}

  /** Reports the matches. */
  void finish() throws SQLException {
    List<Placed> found = new ArrayList<>();
    List<Placed> left = new ArrayList<>();
    List<Placed> snapshots = new ArrayList<>();
    tallies.forEach(
        (group, tally) -> {
          if (tally.found != null) {
            found.add(new Placed(!group.before, tally.lastFoundBy, tally.found));
          }
          if (tally.left != null) {
            left.add(new Placed(!group.before, tally.left.observation.entry(), tally.left));
          }
          if (tally.snapshot != null && tally.snapshotMayLackRows) {
            CountedRows rows = new CountedRows(tally.snapshot, tally.snapshots);
            snapshots.add(new Placed(!group.before, tally.snapshot.entry(), rows));
          }
        });
    Stream.of(found, left, snapshots).forEach(list -> list.sort(Placed.ORDER));
    List<Match> matches = new ArrayList<>();
    if (isFull()
        || !matchByImage(left, found, Long.MAX_VALUE, matches)
        || !matchUnseen(snapshots, found, matches)) {
      matcher.onTooManyRows();
      return;
    }
    matchAsUpdates(left, found, matches);
    mayHideUpdate = anyRemain(left) && anyRemain(found);
    for (Match match : matches) {
      matcher.onMatch(match.previous, match.next, match.rows);
    }
    for (Placed each : left) {
      if (each.rows.count > 0) {
        matcher.onMatch(each.rows.observation, null, each.rows.count);
      }
    }
    for (Placed each : found) {
      if (each.rows.count > 0) {
        matcher.onMatch(null, each.rows.observation, each.rows.count);
      }
    }
  }

  /** Matches at most {@code limit} rows. Returns false if that takes too many comparisons. */
  private boolean matchByImage(
      List<Placed> left, List<Placed> found, long limit, List<Match> matches) throws SQLException {
    RowsByImage candidates = new RowsByImage(context);
    Deque<Placed> upcoming = new ArrayDeque<>(left);
    long remaining = limit;
    for (Placed next : found) {
      while (!upcoming.isEmpty() && upcoming.element().precedes(next)) {
        candidates.add(upcoming.remove().rows);
      }
      while (next.rows.count > 0 && remaining > 0) {
        CountedRows previous = candidates.find(next.rows.observation);
        if (previous == null) {
          break;
        }
        remaining -= match(previous, next.rows, remaining, matches);
      }
    }
    return !candidates.hasGivenUp();
  }

  // A SNAPSHOT entry that was taken for a row which the baseline did not see is of an older row.
  private boolean matchUnseen(List<Placed> snapshots, List<Placed> found, List<Match> matches)
      throws SQLException {
    List<Match> older = new ArrayList<>();
    boolean complete = matchByImage(snapshots, found, unseenRows, older);
    assumesUnseenRows = !older.isEmpty();
    for (Match match : older) {
      matches.add(new Match(null, requireNonNull(match.previous), match.rows));
      matches.add(match);
    }
    return complete;
  }

  // A row that has vanished with nothing to explain it, and a later row that has no earlier entry,
  // are taken for one row that was updated.
  private void matchAsUpdates(List<Placed> left, List<Placed> found, List<Match> matches) {
    Deque<Placed> missing = new ArrayDeque<>();
    for (Placed each : matcher.knowsLiveRows() ? left : List.<Placed>of()) {
      if (each.rows.count > 0
          && !context.mayBeUnrecorded(each.rows.observation.time(), Instant.MAX)) {
        missing.add(each);
      }
    }
    for (Placed next : found) {
      while (next.rows.count > 0 && !missing.isEmpty() && missing.element().precedes(next)) {
        match(missing.element().rows, next.rows, Long.MAX_VALUE, matches);
        if (missing.element().rows.count == 0) {
          missing.remove();
        }
      }
    }
  }

  private static long match(
      CountedRows previous, CountedRows next, long limit, List<Match> matches) {
    long rows = Math.min(limit, Math.min(previous.count, next.count));
    previous.count -= rows;
    next.count -= rows;
    matches.add(new Match(previous.observation, next.observation, rows));
    return rows;
  }

  private static boolean anyRemain(List<Placed> all) {
    return all.stream().anyMatch(each -> each.rows.count > 0);
  }
}
