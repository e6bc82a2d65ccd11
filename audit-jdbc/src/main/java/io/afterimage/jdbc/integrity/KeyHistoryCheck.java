package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.jdbc.integrity.Finding.Kind;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.ImageComparison;
import io.afterimage.jdbc.internal.history.KeyObservation;
import io.afterimage.jdbc.internal.history.MatchContext;
import io.afterimage.jdbc.internal.history.RowKeys;
import io.afterimage.jdbc.internal.history.RowMatcher;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.history.UnrecordedRange;
import java.sql.SQLException;
import java.time.Instant;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Checks one key's history: each observation must start from the row that the previous one left.
 */
final class KeyHistoryCheck extends RowMatcher {
  /**
   * What the checks of one table's keys share.
   *
   * @param live the table's current shape; null if its live rows are not read
   * @param hasUniqueKey whether a constraint is known to make the key unique now
   */
  record Table(
      TableId id,
      TrailCompleteness completeness,
      ImageComparison comparison,
      MatchContext matching,
      RowKeys keys,
      @Nullable StoredShape live,
      boolean hasUniqueKey,
      boolean queueOnly) {}

  private final Table table;
  private final String key;
  private final Function<Long, StoredShape> shapes;
  private final FindingCollector findings;
  private final UnauditedPeriodCheck periods;
  private final ErasureCheck erasures;
  // Numbers the findings about equal rows, which would otherwise have the same id.
  private final Map<String, Integer> copies = new HashMap<>();

  KeyHistoryCheck(
      Table table,
      String key,
      Function<Long, StoredShape> shapes,
      FindingCollector findings,
      UnauditedPeriodCheck periods,
      ErasureCheck erasures) {
    super(table.matching);
    this.erasures = erasures;
    this.periods = periods;
    this.table = table;
    this.key = key;
    this.shapes = shapes;
    this.findings = findings;
  }

  @Override
  protected void onMatch(
      @Nullable KeyObservation previous, @Nullable KeyObservation next, long rows)
      throws SQLException {
    if (mayHideUpdate()) {
      periods.limitsOf(table.id.toString(), table.completeness).countUpdatesAsKeyChanges();
    }
    for (long i = 0; i < rows; i++) {
      checkRow(previous, next);
    }
  }

  @Override
  protected void onTooManyRows() {
    unchecked("keys that too many different rows share");
  }

  // The application's database user could forge the events that allow for these rows.
  @Override
  protected void onSharedKey() {
    if (assumesUnseenRows()) {
      unchecked("keys with more rows than a baseline saw while a transaction was writing");
    }
    if (table.hasUniqueKey) {
      unchecked("keys that several rows seem to have shared, although the key is unique now");
    }
  }

  @Override
  protected boolean knowsLiveRows() {
    return table.live != null;
  }

  private void checkRow(@Nullable KeyObservation previous, @Nullable KeyObservation next)
      throws SQLException {
    StoredShape live = table.live;
    if (Pseudonyms.isKey(key)) {
      if (previous == null && next != null) {
        erasures.addPseudonymousKey(next, shapes.apply(next.shape()), table.completeness);
      }
    } else if (next != null) {
      compare(previous, next);
      if (previous != null && next.kind() == KeyObservation.Kind.LIVE) {
        erasures.addLiveRow(printed(next), previous, shapes.apply(previous.shape()), next);
      }
    } else if (live != null) {
      compare(previous, KeyObservation.live(table.id, live.id(), key, null));
    }
  }

  private String printed(KeyObservation observation) {
    return table.keys.printed(observation, shapes.apply(observation.shape()));
  }

  private void compare(@Nullable KeyObservation previous, KeyObservation next) throws SQLException {
    if (table.queueOnly) {
      return;
    }
    if (previous == null) {
      checkFirst(next);
      return;
    }
    StoredShape from = shapes.apply(previous.shape());
    StoredShape to = shapes.apply(next.shape());
    if (previous.after() == null && next.before() == null) {
      return;
    } else if (!table.keys.canFollow(from, previous.time(), to, next.time())) {
      unchecked("rows that cannot be followed across a change of the table's key");
    } else if (previous.after() == null) {
      report(
          Kind.UNRECORDED_INSERT,
          previous,
          previous.time(),
          next,
          List.of(),
          "The row has come back since entry " + previous.entry() + " removed it");
    } else if (next.before() == null) {
      report(
          Kind.UNRECORDED_DELETE,
          previous,
          previous.time(),
          next,
          List.of(),
          "The row has been removed since entry " + previous.entry());
    } else {
      compareValues(previous, from, next, to);
    }
  }

  private void compareValues(
      KeyObservation previous, StoredShape from, KeyObservation next, StoredShape to)
      throws SQLException {
    ImageComparison.Result result = table.comparison.of(previous, from, next, to);
    if (!result.different().isEmpty()) {
      report(
          Kind.UNRECORDED_UPDATE,
          previous,
          previous.time(),
          next,
          result.different(),
          "The row has been changed since entry " + previous.entry());
    }
    result
        .unsure()
        .forEach(
            column ->
                unchecked(
                    "rows whose "
                        + column
                        + " differs, or may differ, across a change to that column's definition"));
    result
        .explained()
        .forEach(column -> unchecked("changed values of " + column + " that DDL accounts for"));
  }

  private void checkFirst(KeyObservation first) throws SQLException {
    Instant baseline = table.completeness.baselines().lastStartBefore(first.time());
    if (first.before() == null) {
      return;
    } else if (baseline == null) {
      if (first.kind() == KeyObservation.Kind.LIVE) {
        unchecked("rows that have no entry and no baseline");
      }
      return;
    }
    if (!table.keys.canFollowSince(baseline, shapes.apply(first.shape()), first.time())) {
      unchecked("rows that cannot be followed across a change of the table's key");
    } else {
      report(
          Kind.UNRECORDED_INSERT,
          null,
          baseline,
          first,
          List.of(),
          "The row has been added since the baseline");
    }
  }

  private void report(
      Kind kind,
      @Nullable KeyObservation previous,
      Instant since,
      KeyObservation next,
      List<String> columns,
      String description)
      throws SQLException {
    Operation operation =
        kind == Kind.UNRECORDED_INSERT
            ? Operation.INSERT
            : kind == Kind.UNRECORDED_DELETE ? Operation.DELETE : Operation.UPDATE;
    Instant until =
        operation == Operation.DELETE ? removedBy(requireNonNull(previous), next) : next.time();
    // An UPDATE of the key looks like a DELETE and an INSERT, so it can explain either.
    UnrecordedRange range =
        table.completeness.otherUnrecordedBetween(
            since, until, EnumSet.of(Operation.UPDATE, operation));
    if (range != null) {
      unchecked("rows that changed across " + range.cause());
      return;
    }
    String found =
        columns.isEmpty() ? "" : Json.only(requireNonNull(next.before()), columns::contains);
    String end =
        next.kind() == KeyObservation.Kind.LIVE
            ? ", with no entry."
            : " and before entry " + next.entry() + ", with no entry.";
    String printed = printed(previous != null && operation == Operation.DELETE ? previous : next);
    Long entry = previous == null ? null : previous.entry();
    int copy = isShared() ? copies.merge(entry + printed + found, 1, Integer::sum) : 1;
    Finding finding =
        FindingCollector.of(
            kind,
            table.id.toString(),
            printed,
            columns,
            entry,
            description + end,
            printed + found + (copy == 1 ? "" : " " + copy));
    if (kind != Kind.UNRECORDED_INSERT
        || !erasures.mayExplainInsert(finding, since, next, table.completeness)) {
      periods.add(finding, operation, table.completeness, since, until);
    }
  }

  /**
   * The latest time at which a missing row can have been deleted. If the next baseline lacks the
   * row, it was gone by then, unless the transaction that inserted it was still open.
   */
  private Instant removedBy(KeyObservation previous, KeyObservation next) {
    Instant baseline = table.completeness.baselines().firstEndAfter(previous.time());

    return isVisibleToBaselines(previous) && baseline != null && baseline.isBefore(next.time())
        ? baseline
        : next.time();
  }

  private void unchecked(String what) {
    findings.countUnchecked(table.id + ", " + what);
  }
}
