package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.Json;
import io.afterimage.internal.JsonFields;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.KeyObservation;
import io.afterimage.jdbc.internal.history.KeysAcrossDdl;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.store.EventTable;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;

/**
 * Accounts for past erasures during a verification. They leave live rows that cannot be compared in
 * full, and live rows that seem to have no entries because their keys were erased.
 */
final class ErasureCheck {
  private static final int MAX_DEFERRED = 10_000;
  private static final String REMEDY = ". A row's next entry, or a baseline, restores its check";

  /** When an erasure removed live rows' keys from a table's entries, and for how many rows. */
  private record ErasedKeys(Instant time, long rows) {}

  /**
   * The rows that have no entry since one baseline. The trail cannot tell which of them lost their
   * keys to an erasure, so they are findings only if there are more of them than keys were erased.
   */
  private static final class WithoutEntries {
    private final List<Finding> deferred = new ArrayList<>();
    private final UncheckedRows.OfTable live = new UncheckedRows.OfTable();
    private long found;
    private long explained;
  }

  final CarriedFindings carried = new CarriedFindings();

  private final FindingCollector findings;
  private final Set<Long> counted = new HashSet<>();
  private final Set<String> tables = new HashSet<>();
  private final Map<String, List<ErasedKeys>> erasedKeys = new HashMap<>();
  private final Map<String, UncheckedRows.OfTable> partlyChecked = new TreeMap<>();
  private final Map<Map.Entry<String, Instant>, WithoutEntries> withoutEntries =
      new LinkedHashMap<>();

  ErasureCheck(FindingCollector findings) {
    this.findings = findings;
    findings.isReportedOtherwise = carried::replaces;
  }

  /** Reads a trusted ERASURE event. */
  void addErasure(EventTable.Event event) {
    findings.unchecked("The values that were erased at " + event.time());
    try {
      JsonFields detail = JsonFields.of(event.detail());
      tables.addAll(detail.texts("tables"));
      carried.readFrom(detail, event.time());
      if (detail.has("liveKeys")) {
        for (String table : detail.texts("liveKeysErasedIn")) {
          erasedKeys
              .computeIfAbsent(table, first -> new ArrayList<>())
              .add(new ErasedKeys(event.time(), detail.object("liveKeys").number(table)));
        }
        counted.add(event.id());
      }
    } catch (IllegalArgumentException expected) {
      // FormatCheck reports the malformed event.
    }
  }

  /**
   * Whether the event says how many live rows lost their keys. An event of format 1 does not, so it
   * invalidates the earlier baselines of its tables.
   */
  boolean accountsFor(EventTable.Event event) {
    return counted.contains(event.id());
  }

  /**
   * Reports as unchecked the rows whose keys were erased, unless a later baseline has recorded
   * them.
   */
  void reportErasedKeys(TableId table, TrailCompleteness completeness) {
    for (ErasedKeys each : erasedKeys.getOrDefault(table.toString(), List.of())) {
      if (completeness.baselines().firstEndAfter(each.time) == null) {
        findings.unchecked(
            "%s, %s whose key was erased at %s%s"
                .formatted(
                    table,
                    each.rows == 1 ? "1 live row" : each.rows + " live rows",
                    each.time,
                    REMEDY));
      }
    }
  }

  /** Remembers the columns of a live row that were erased from its latest entry. */
  void addLiveRow(String key, KeyObservation last, StoredShape shape, KeyObservation live) {
    String table = last.table().toString();
    String left = last.after();
    String found = live.before();
    if (tables.contains(table) && left != null && found != null && !left.equals(found)) {
      List<String> erased = new ArrayList<>(shape.recorded());
      erased.removeAll(Json.readObject(left).keySet());
      erased.retainAll(Json.readObject(found).keySet());
      if (!erased.isEmpty()) {
        partlyChecked.computeIfAbsent(table, it -> new UncheckedRows.OfTable()).add(key, erased);
      }
    }
  }

  /**
   * Counts the first observation of a pseudonymous key, so that a row whose key was erased twice
   * explains only one row.
   */
  void addPseudonymousKey(KeyObservation first, StoredShape shape, TrailCompleteness completeness) {
    Instant baseline = completeness.baselines().lastStartBefore(first.time());
    if (baseline == null || first.before() == null) {
      return;
    }
    // DDL gives a keyless row another key, and one erasure then gives it several pseudonyms.
    StoredShape then = completeness.shapeAt(baseline);
    if (then == null || !KeysAcrossDdl.exist(List.of(then, shape))) {
      WithoutEntries rows = since(first.table().toString(), baseline, completeness);
      rows.explained = Math.max(0, rows.explained - 1);
    }
  }

  /**
   * Takes over a row that seems to have been inserted with no entry, if an erased key may explain
   * it. Returns false if the finding must be handled as usual.
   *
   * @param absentAt the time of the baseline that lacks the row, or of the entry that freed its key
   * @param first the row's first entry since then, or the live row
   */
  boolean mayExplainInsert(
      Finding finding, Instant absentAt, KeyObservation first, TrailCompleteness completeness) {
    Long removal = finding.entryId();
    if (findings.acknowledgedAt(finding) != null
        || (removal != null && !carried.keyWasReusedAfter(removal))) {
      return false;
    }
    Instant baseline =
        Objects.requireNonNullElse(
            completeness.baselines().lastStartBefore(first.time()), Instant.MIN);
    WithoutEntries rows = since(first.table().toString(), baseline, completeness);
    if (++rows.found > rows.explained) {
      return false;
    }
    // A row that an unaudited period may explain is not reported from here. UnauditedPeriodCheck
    // decides whether the surplus rows are too many.
    if (rows.deferred.size() < MAX_DEFERRED
        && completeness.unrecordedBetween(absentAt, first.time()) == null) {
      rows.deferred.add(finding);
    }
    if (first.kind() == KeyObservation.Kind.LIVE) {
      rows.live.add(requireNonNull(finding.key()), List.of());
    }
    return true;
  }

  private WithoutEntries since(String table, Instant baseline, TrailCompleteness completeness) {
    return withoutEntries.computeIfAbsent(
        Map.entry(table, baseline),
        first -> {
          WithoutEntries rows = new WithoutEntries();
          for (ErasedKeys each : erasedKeys.getOrDefault(table, List.of())) {
            Instant earlier = completeness.baselines().lastStartBefore(each.time);
            // Count the erasure if this baseline is the last before it, or was running at the time.
            if (baseline.isBefore(each.time) && (earlier == null || !baseline.isBefore(earlier))) {
              rows.explained += each.rows;
            }
          }
          return rows;
        });
  }

  /** Reports the collected rows and the carried findings. */
  void finish() {
    partlyChecked.forEach(
        (table, rows) -> {
          Erasure.Unchecked all = rows.as(table);
          findings.unchecked(
              "%s, the erased columns (%s) of the live rows %s%s"
                  .formatted(table, String.join(", ", all.columns()), keysOf(all), REMEDY));
        });
    withoutEntries.forEach(
        (since, rows) -> {
          Erasure.Unchecked live = rows.live.as(since.getKey());
          if (rows.found > rows.explained && !rows.deferred.isEmpty()) {
            rows.deferred.forEach(findings::add);
            findings.unchecked(
                "%s, which of its %s rows without an entry are the %s whose key was erased"
                    .formatted(live.table(), rows.found, rows.explained));
          } else if (live.rows() > 0) {
            findings.unchecked(
                live.table()
                    + ", the live rows that an erasure has left without entries: "
                    + keysOf(live)
                    + REMEDY);
          }
        });
    findings.isReportedOtherwise = finding -> false;
    carried.list().forEach(findings::add);
  }

  private static String keysOf(Erasure.Unchecked rows) {
    return FindingCollector.abbreviate(rows.keys(), rows.rows());
  }
}
