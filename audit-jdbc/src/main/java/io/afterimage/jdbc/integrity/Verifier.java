package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditEntry;
import io.afterimage.Capture;
import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.ImageComparison;
import io.afterimage.jdbc.internal.history.KeyObservation;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.MatchContext;
import io.afterimage.jdbc.internal.history.ObservationGrouper;
import io.afterimage.jdbc.internal.history.RowKeys;
import io.afterimage.jdbc.internal.history.SchemaHistory;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.history.UnrecordedRange;
import io.afterimage.jdbc.internal.schema.TriggerInstaller;
import io.afterimage.jdbc.internal.store.EventTable;
import io.afterimage.jdbc.internal.store.OwnTransactions;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.UnrecordedRows;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Runs one verification. It reads everything in one snapshot, so concurrent writes cause no false
 * findings.
 */
final class Verifier {
  private static final int MAX_RANGES_LISTED = 20;

  private final Connection connection;
  private final Trail trail;
  private final SealChain chain;
  private final Progress progress;
  private final ShapeReader shapes;
  private final FindingCollector findings = new FindingCollector();
  private final ErasureCheck erasures = new ErasureCheck(findings);
  private final Map<TableId, KeyHistoryCheck.Table> tables = new HashMap<>();
  // The tables whose live rows cannot be read, each with the reason.
  private final Map<Relation, String> unread = new HashMap<>();
  private final FormatCheck formats;
  private @Nullable Set<TableId> only;
  private UnaryOperator<AuditEntry> rewrite = UnaryOperator.identity();
  private long entries;
  private long rows;

  Verifier(Connection connection, Trail trail, SealChain chain, Progress progress) {
    this.connection = connection;
    this.trail = trail;
    this.chain = chain;
    this.progress = progress;
    this.shapes = new ShapeReader(trail);
    this.formats = new FormatCheck(connection, trail.names(), shapes, findings);
  }

  /**
   * Limits the comparison of rows to these tables, for a purge or an erasure. All seals are still
   * checked.
   *
   * @param rewrite transforms each entry before it is compared
   * @param listener receives every finding, and whether it is open
   */
  Verifier limitedTo(
      Set<TableId> only, UnaryOperator<AuditEntry> rewrite, BiConsumer<Finding, Boolean> listener) {
    this.only = only;
    this.rewrite = rewrite;
    findings.listener = listener;
    return this;
  }

  private boolean wants(TableId table) {
    return only == null || only.contains(table);
  }

  private List<AuditedTable> tablesOf(Catalog catalog) {
    return catalog.auditedTables().stream()
        .filter(table -> wants(TableId.of(table.relation())))
        .toList();
  }

  Verification verify(Seal.@Nullable Digest digest) throws SQLException {
    Catalog catalog = LiveRows.catalog(connection, trail);
    if (only == null) {
      catalog.checkConfiguration();
    }
    for (AuditedTable table : tablesOf(catalog)) {
      String cause = LiveRows.whyUnverifiable(connection, trail, table);
      if (cause != null) {
        unread.put(table.relation(), cause);
      }
    }
    Instant now = trail.dialect().types().now(connection);
    SealCheck seals = new SealCheck(connection, trail, chain, findings, progress);
    try (ObservationGrouper observations = new ObservationGrouper();
        UnauditedPeriodCheck periods = new UnauditedPeriodCheck(findings)) {
      OwnTransactions.run(
          connection,
          trail.dialect().operations().snapshotIsolation(),
          () -> readSnapshot(catalog, seals, digest, observations));
      AtomicLong keys = new AtomicLong();
      observations.replay(
          first -> {
            progress.report("rows compared", keys.incrementAndGet());
            return new KeyHistoryCheck(
                requireNonNull(tables.get(first.table())),
                first.key(),
                id -> requireNonNull(shapes.cached(id)),
                findings,
                periods,
                erasures);
          });
      periods.finish();
      erasures.finish();
    }
    return new Verification(
        now,
        findings.open,
        findings.count,
        findings.acknowledged,
        findings.unchecked(),
        unread.keySet().stream().map(table -> TableId.of(table).toString()).sorted().toList(),
        entries,
        rows,
        seals.matching,
        seals.summary(digest));
  }

  private boolean readSnapshot(
      Catalog catalog,
      SealCheck seals,
      Seal.@Nullable Digest digest,
      ObservationGrouper observations)
      throws SQLException {
    List<AuditedTable> readable =
        tablesOf(catalog).stream().filter(table -> !unread.containsKey(table.relation())).toList();
    trail
        .dialect()
        .operations()
        .lockDefinitions(
            connection,
            readable.stream()
                .map(table -> trail.names().quoted(TableId.of(table.relation())))
                .toList());
    seals.run(digest);
    formats.checkShapesAndEvents();
    Predicate<EventTable.Event> trusted = checkEvents(seals);
    for (AuditedTable table : tablesOf(catalog)) {
      TableId id = TableId.of(table.relation());
      String whyUnread = unread.get(table.relation());
      String triggers = TriggerInstaller.fault(catalog, table);
      if (triggers != null && table.capture() == Capture.TRIGGER) {
        boolean hidden =
            catalog.objects().captureTrigger(table.relation()) == null
                && trail
                    .dialect()
                    .schema()
                    .readGrants()
                    .mayHideTriggers(connection, table.relation());
        findings.unchecked(
            hidden
                ? "The triggers on " + id + ", which the database does not show to this user"
                : triggers + ", so changes by other clients may not have been recorded");
      }
      if (whyUnread != null) {
        findings.unchecked(id + ", whose rows were not read: " + whyUnread);
      }
      registerTable(id, whyUnread == null ? table : null, trusted);
    }
    for (AuditedTable table : readable) {
      LiveRows.scan(
          connection,
          trail.dialect(),
          catalog,
          table,
          row -> {
            add(row, observations);
            if (LiveRows.lacksContent(table, row)) {
              findings.countUnchecked(
                  table
                      + ", rows with a large object that is too large, or that the user may not read");
            }
            progress.report("rows read", ++rows);
          });
    }
    EntryScan all = EntryScan.all(trail);
    (only == null ? all : all.mainlyOf(only))
        .leniently(
            connection,
            entry -> {
              addEntry(rewrite.apply(entry), observations, trusted);
              progress.report("entries read", ++entries);
              return true;
            },
            id -> findings.add(Finding.Kind.MALFORMED, id, "Entry " + id + " cannot be read.", ""));
    return true;
  }

  private Predicate<EventTable.Event> checkEvents(SealCheck seals) throws SQLException {
    Set<Long> distrusted = new HashSet<>();
    List<EventTable.Event> proven = new ArrayList<>();
    List<EventTable.Event> unproven = new ArrayList<>();
    for (EventTable.Event event : new EventTable(trail).ofMaintenance(connection)) {
      if (!seals.vouchesFor(event)) {
        distrusted.add(event.id());
        findings.add(
            Finding.Kind.EVENT_FORGED,
            event.id(),
            "The "
                + event.kind()
                + " event "
                + event.id()
                + " was not made with the key, and "
                + (event.kind() == EventTable.Kind.HOLD
                    ? "holds until it is released."
                    : "is ignored."),
            event.detail());
      } else if (event.kind() == EventTable.Kind.ACKNOWLEDGEMENT && formats.isWellFormed(event)) {
        if (seals.proves(event)) {
          proven.add(event);
        } else if (seals.predates(event)) {
          unproven.add(event);
        }
      } else if (event.kind() == EventTable.Kind.ERASURE) {
        erasures.addErasure(event);
      }
    }
    formats.reportEvents(distrusted);
    findings.applyAcknowledgements(proven, unproven);
    return event ->
        !distrusted.contains(event.id())
            && formats.isWellFormed(event)
            && !seals.isBackdated(event);
  }

  private void addEntry(
      AuditEntry entry, ObservationGrouper observations, Predicate<EventTable.Event> trusted)
      throws SQLException {
    erasures.carried.rememberKey(entry);
    TableId table = TableId.of(entry);
    if (!wants(table)) {
      return;
    } else if (!tables.containsKey(table)) {
      findings.unchecked(
          table
              + ", which is gone or no longer audited, so its entries were not compared with live rows");
      registerTable(table, null, trusted);
    }
    AuditEntry comparable = formats.comparable(entry);
    for (KeyObservation observation :
        comparable == null ? List.<KeyObservation>of() : KeyObservation.of(comparable)) {
      add(observation, observations);
    }
  }

  private void add(KeyObservation observation, ObservationGrouper observations)
      throws SQLException {
    RowKeys keys = requireNonNull(tables.get(observation.table())).keys();
    for (KeyObservation keyed :
        keys.of(observation, requireNonNull(shapes.cached(observation.shape())))) {
      observations.add(keyed);
    }
  }

  private static String extentOf(UnrecordedRange range, Set<UnrecordedRange> periods) {
    if (!periods.contains(range)) {
      return "";
    }
    boolean counted = range.changed().rows() != UnrecordedRows.NO_LIMIT;
    return ", which changed "
        + range.changed().inWords()
        + (counted ? "" : ", and so may explain any number");
  }

  private void registerTable(
      TableId table, @Nullable AuditedTable readable, Predicate<EventTable.Event> trusted)
      throws SQLException {
    TrailCompleteness completeness =
        TrailCompleteness.of(
            connection,
            trail.names(),
            shapes,
            table,
            trusted.and(event -> !erasures.accountsFor(event)));
    erasures.reportErasedKeys(table, completeness);
    Instant removedBefore = completeness.removedBefore();
    boolean queueOnly = !trail.settings().keepsTrail() || Instant.MAX.equals(removedBefore);
    if (queueOnly) {
      findings.unchecked(table + ", of which the trail keeps only undelivered entries");
    } else if (removedBefore != null) {
      findings.unchecked(
          table
              + " before "
              + removedBefore
              + ", since entries have been purged or their keys erased");
    } else if (completeness.began() != null) {
      findings.unchecked(table + " before " + completeness.began() + ", when its trail began");
    }
    List<UnrecordedRange> ranges = completeness.unrecordedRanges();
    Set<UnrecordedRange> periods = Set.copyOf(completeness.unauditedPeriods());
    ranges.stream()
        .limit(MAX_RANGES_LISTED)
        .forEach(
            range -> findings.unchecked(table + " during " + range + extentOf(range, periods)));
    if (ranges.size() > MAX_RANGES_LISTED) {
      findings.unchecked(
          table
              + " at "
              + (ranges.size() - MAX_RANGES_LISTED)
              + " later times, which the events list");
    }
    StoredShape live = readable == null ? null : shapes.cacheLive(readable.shape());
    SchemaHistory history =
        new SchemaHistory(connection, trail, shapes, completeness, () -> readable);
    tables.put(
        table,
        new KeyHistoryCheck.Table(
            table,
            completeness,
            new ImageComparison(history),
            new MatchContext(connection, trail, shapes, completeness, history, readable),
            new RowKeys(history, live),
            live,
            readable != null && readable.hasUniqueKey(),
            queueOnly));
  }
}
