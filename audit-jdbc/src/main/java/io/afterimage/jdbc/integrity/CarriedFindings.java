package io.afterimage.jdbc.integrity;

import io.afterimage.AuditEntry;
import io.afterimage.internal.JsonFields;
import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.internal.catalog.TableId;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the findings whose evidence an erasure removes. Its event lists them, without keys or
 * values, and verify reports them from there. They get random ids, since the usual id is a hash of
 * the evidence, against which a guess could be checked.
 */
final class CarriedFindings {
  private static final String FINDINGS = "findings";
  private static final String REPLACED = "replacedFindings";
  private static final String KEY_REUSED = "keyReusedAfter";

  private final Map<String, Finding> carried = new LinkedHashMap<>();
  private final Set<String> replaced = new HashSet<>();
  private final Set<Long> keyReusedAfter = new HashSet<>();
  private final Map<Long, @Nullable String> keysByEntry = new HashMap<>();

  /**
   * Verifies the tables as they are, and as the erasure would leave them. Returns the difference as
   * members of its event's detail. The connection is in autocommit.
   *
   * @param takesLiveKeys whether any live row loses its key
   * @param newIds is given each carried finding's id by its old one
   */
  static Map<String, Object> toRecord(
      ErasureRun run,
      Progress progress,
      Set<TableId> tables,
      boolean takesLiveKeys,
      Map<String, String> newIds)
      throws SQLException {
    if (tables.isEmpty()) {
      return Map.of();
    }
    Verification before = verify(run, progress, tables, UnaryOperator.identity());
    if (before.isClean() && before.acknowledged().isEmpty() && !takesLiveKeys) {
      return Map.of();
    } else if (before.findingCount() > before.findings().size()) {
      throw new SQLException(
          "Nothing was erased, because there are more than 10,000 open findings. Run verify, and acknowledge them first.",
          "55000");
    }
    Map<String, Finding> gone = byId(before);
    Map<String, Finding> added = byId(verify(run, progress, tables, new EntryRedaction(run)::of));
    Set<List<?>> places =
        gone.values().stream().map(CarriedFindings::place).collect(Collectors.toSet());
    Set<String> lasting = new HashSet<>(gone.keySet());
    lasting.retainAll(added.keySet());
    gone.keySet().removeAll(lasting);
    added.keySet().removeAll(lasting);
    // A live row that loses its key seems to have come back, if another row had that key before.
    List<String> reused =
        added.values().stream()
            .filter(it -> it.kind() == Finding.Kind.UNRECORDED_INSERT && it.entryId() != null)
            .map(it -> String.valueOf(it.entryId()))
            .toList();
    // A finding that loses some of its columns comes back under another id. The carried one stands
    // for it.
    added.values().removeIf(finding -> !places.contains(place(finding)));
    List<Map<String, @Nullable Object>> listed = new ArrayList<>();
    for (Finding finding : gone.values()) {
      String id = run.redaction().pseudonyms.findingId(finding.id());
      newIds.put(finding.id(), id);
      listed.add(members(id, finding));
    }
    return gone.isEmpty() && added.isEmpty() && reused.isEmpty()
        ? Map.of()
        : Map.of(FINDINGS, listed, REPLACED, List.copyOf(added.keySet()), KEY_REUSED, reused);
  }

  private static Verification verify(
      ErasureRun run, Progress progress, Set<TableId> tables, UnaryOperator<AuditEntry> change)
      throws SQLException {
    return new Verifier(run.connection(), run.trail(), run.chain(), progress)
        .limitedTo(tables, change, (finding, isOpen) -> {})
        .verify(null);
  }

  private static Map<String, Finding> byId(Verification verification) {
    Map<String, Finding> findings = new LinkedHashMap<>();
    verification.findings().forEach(finding -> findings.put(finding.id(), finding));
    verification.acknowledged().forEach(each -> findings.put(each.finding().id(), each.finding()));
    return findings;
  }

  private static List<?> place(Finding finding) {
    Long entry = finding.entryId();
    return Arrays.<@Nullable Object>asList(
        finding.table(), finding.kind(), entry != null ? entry : finding.key());
  }

  private static Map<String, @Nullable Object> members(String id, Finding finding) {
    Map<String, @Nullable Object> members = new TreeMap<>();
    members.put("id", id);
    members.put("kind", finding.kind().name());
    members.put("table", finding.table());
    members.put("columns", finding.columns());
    members.put("entry", finding.entryId());
    members.put("description", finding.description());
    return members;
  }

  /** Reads those of an erasure's event. */
  void take(JsonFields detail, Instant time) {
    if (!detail.has(FINDINGS)) {
      return;
    }
    replaced.addAll(detail.texts(REPLACED));
    if (detail.has(KEY_REUSED)) {
      detail.texts(KEY_REUSED).forEach(entry -> keyReusedAfter.add(Long.valueOf(entry)));
    }
    for (JsonFields each : detail.objects(FINDINGS)) {
      Long entry = each.has("entry") ? Long.valueOf(each.number("entry")) : null;
      carried.put(
          each.text("id"),
          new Finding(
              each.text("id"),
              Finding.Kind.valueOf(each.text("kind")),
              each.has("table") ? each.text("table") : null,
              null,
              each.texts("columns"),
              entry,
              each.text("description") + " Its evidence was erased at " + time + "."));
      if (entry != null) {
        keysByEntry.put(entry, null);
      }
    }
  }

  /** Notes the key that a finding's entry has now. */
  void take(AuditEntry entry) {
    keysByEntry.replace(entry.id(), entry.rowKey());
  }

  /** Whether one of these stands for the finding. */
  boolean include(Finding finding) {
    return replaced.contains(finding.id());
  }

  /** Whether a row whose entries have lost their key took the key that this entry left free. */
  boolean keyWasReusedAfter(long entry) {
    return keyReusedAfter.contains(entry);
  }

  List<Finding> list() {
    return carried.values().stream()
        .map(
            it ->
                new Finding(
                    it.id(),
                    it.kind(),
                    it.table(),
                    keysByEntry.get(it.entryId()),
                    it.columns(),
                    it.entryId(),
                    it.description()))
        .toList();
  }
}
