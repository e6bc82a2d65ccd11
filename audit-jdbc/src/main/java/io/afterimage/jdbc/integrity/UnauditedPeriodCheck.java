package io.afterimage.jdbc.integrity;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.internal.JsonFields;
import io.afterimage.jdbc.integrity.UnauditedPeriodLimits.Excess;
import io.afterimage.jdbc.integrity.UnauditedPeriodLimits.Range;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.store.TemporaryFiles;
import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.Writer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides which differences between rows and their entries the unaudited periods may explain. That
 * depends on the total number of differences, so they are buffered in a temporary file until {@link
 * #finish}.
 */
final class UnauditedPeriodCheck implements AutoCloseable {
  // An excess with more rows than this becomes a single finding, since no one could acknowledge
  // them one by one.
  private static final int MAX_KEYS = 100;

  /** A row that would be a finding if no unaudited period lay between its entries. */
  private record Difference(Finding finding, Range range, boolean beforeBaseline) {
    String table() {
      return requireNonNull(finding.table());
    }

    String toJson() {
      Map<String, @Nullable Object> members = new HashMap<>();
      members.put("id", finding.id());
      members.put("table", finding.table());
      members.put("key", finding.key());
      members.put("columns", finding.columns());
      members.put("entry", finding.entryId());
      members.put("description", finding.description());
      members.put("operation", range.operation().name());
      members.put("first", range.first());
      members.put("last", range.last());
      members.put("beforeBaseline", beforeBaseline);
      return Json.write(members);
    }

    static Difference parse(String json) {
      JsonFields fields = JsonFields.of(json);
      Operation operation = Operation.valueOf(fields.text("operation"));
      return new Difference(
          new Finding(
              fields.text("id"),
              Finding.Kind.valueOf("UNRECORDED_" + operation),
              fields.text("table"),
              fields.text("key"),
              fields.texts("columns"),
              fields.has("entry") ? Long.valueOf(fields.number("entry")) : null,
              fields.text("description")),
          new Range(operation, (int) fields.number("first"), (int) fields.number("last")),
          fields.flag("beforeBaseline"));
    }
  }

  /**
   * A group of differences: their count, the first keys, and a checksum that ignores their order.
   */
  private static final class DifferenceGroup {
    private final List<String> keys = new ArrayList<>();
    private long count;
    private long checksum;

    void add(Finding finding) {
      if (count++ < MAX_KEYS) {
        keys.add(requireNonNull(finding.key()));
      }
      checksum += Long.parseUnsignedLong(finding.id(), 16);
    }

    String keys() {
      return FindingCollector.abbreviate(keys, count);
    }
  }

  private record LargeExcess(String table, Finding.Kind kind, Excess excess) {}

  private final FindingCollector findings;
  private final Map<String, UnauditedPeriodLimits> limits = new HashMap<>();
  private final Map<String, Map<Range, Excess>> excesses = new HashMap<>();
  private final Map<String, DifferenceGroup> inDoubt = new LinkedHashMap<>();
  private final Map<LargeExcess, DifferenceGroup> large = new LinkedHashMap<>();
  private @Nullable FileChannel file;
  private @Nullable Writer writer;

  UnauditedPeriodCheck(FindingCollector findings) {
    this.findings = findings;
  }

  /** Adds a difference that arose between two times and looks like this operation. */
  void add(
      Finding finding,
      Operation operation,
      TrailCompleteness completeness,
      Instant from,
      Instant to)
      throws SQLException {
    // An unaudited period cannot explain what had been acknowledged before it began.
    Instant acknowledged = findings.acknowledgedAt(finding);
    Instant until = acknowledged != null && acknowledged.isBefore(to) ? acknowledged : to;
    Range range =
        limitsOf(requireNonNull(finding.table()), completeness).add(operation, from, until);
    if (range == null) {
      findings.add(finding);
      return;
    }
    try {
      if (writer == null) {
        file = TemporaryFiles.open();
        writer = new BufferedWriter(Channels.newWriter(file, UTF_8));
      }
      writer.write(
          new Difference(finding, range, completeness.baselines().firstEndAfter(from) != null)
              .toJson());
      writer.write('\n');
    } catch (IOException e) {
      throw TemporaryFiles.failure(e);
    }
  }

  UnauditedPeriodLimits limitsOf(String table, TrailCompleteness completeness) {
    return limits.computeIfAbsent(
        table, first -> new UnauditedPeriodLimits(completeness.unauditedPeriods()));
  }

  /** Reports each difference as a finding, or as not checked. */
  void finish() throws SQLException {
    limits.forEach((table, each) -> excesses.put(table, each.excesses()));
    forEachDifference(this::excuseOrReport);
    Map<LargeExcess, Boolean> open = new HashMap<>();
    large.forEach(
        (excess, rows) -> open.put(excess, findings.acknowledgedAt(report(excess, rows)) == null));
    if (!open.isEmpty()) {
      // A purge must spare the entries of each row behind such a finding.
      forEachDifference(
          difference -> {
            Boolean isOpen =
                open.get(
                    new LargeExcess(
                        difference.table(), difference.finding.kind(), excessOf(difference)));
            if (isOpen != null) {
              findings.listener.accept(difference.finding, isOpen);
            }
          });
    }
    inDoubt.forEach(
        (what, rows) -> findings.unchecked(what + rows.keys() + ". A baseline ends the doubt"));
  }

  private void forEachDifference(Consumer<Difference> action) throws SQLException {
    if (file == null || writer == null) {
      return;
    }
    try {
      writer.flush();
      BufferedReader lines = new BufferedReader(Channels.newReader(file.position(0), UTF_8));
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        action.accept(Difference.parse(line));
      }
    } catch (IOException e) {
      throw TemporaryFiles.failure(e);
    }
  }

  private Excess excessOf(Difference difference) {
    return requireNonNull(excesses.get(difference.table()))
        .getOrDefault(difference.range, Excess.NONE);
  }

  private void excuseOrReport(Difference difference) {
    Excess excess = excessOf(difference);
    if (excess.equals(Excess.NONE)) {
      excuse(difference.table(), difference);
    } else {
      report(difference.table(), difference.finding, excess);
    }
  }

  private void excuse(String table, Difference difference) {
    String cause = requireNonNull(limits.get(table)).causeOf(difference.range);
    findings.countUnchecked(table + ", rows that changed across " + cause);
    if (!difference.beforeBaseline) {
      inDoubt
          .computeIfAbsent(
              table + ", keys whose changes " + cause + " may explain: ",
              it -> new DifferenceGroup())
          .add(difference.finding);
    }
  }

  private void report(String table, Finding finding, Excess excess) {
    if (excess.differing() > MAX_KEYS && excess.limit() > 0) {
      large
          .computeIfAbsent(
              new LargeExcess(table, finding.kind(), excess), it -> new DifferenceGroup())
          .add(finding);
      return;
    }
    findings.add(
        new Finding(
            finding.id(),
            finding.kind(),
            table,
            finding.key(),
            finding.columns(),
            finding.entryId(),
            finding.description() + (excess.limit() == 0 ? "" : " " + inWords(excess))));
  }

  private Finding report(LargeExcess what, DifferenceGroup rows) {
    Finding finding =
        FindingCollector.of(
            what.kind,
            what.table,
            null,
            List.of(),
            null,
            rows.count
                + " rows have changed with no entry. "
                + inWords(what.excess)
                + " Take a baseline before you acknowledge this.",
            rows.count + " " + rows.checksum);
    findings.add(finding);
    findings.unchecked(what.table + ", the keys of finding " + finding.id() + ": " + rows.keys());
    return finding;
  }

  private static String inWords(Excess excess) {
    return "Unaudited scopes and gaps from %s to %s explain at most %s of %s such rows, and the trail cannot tell which."
        .formatted(excess.from(), excess.to(), excess.limit(), excess.differing());
  }

  @Override
  public void close() throws SQLException {
    TemporaryFiles.close(file);
  }
}
