package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.integrity.Purge.Cause;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.feed.FeedRegistry;
import io.afterimage.jdbc.internal.history.EntryHeader;
import io.afterimage.jdbc.internal.history.KeysAcrossDdl;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.history.TransactionBoundary;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.store.EventTable;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Runs one purge or its preview. It collects the old entries, verifies their tables, and deletes
 * the entries that nothing needs, one page per transaction. Once it keeps an entry, it keeps the
 * row's later entries too.
 */
final class Purger {
  private static final int MAX_SPARED_ROWS = 100_000;

  private final Connection connection;
  private final Trail trail;
  private final SealChain chain;
  private final Progress progress;
  private final Purge purge;
  private final boolean preview;
  private final Catalog catalog;
  private final PurgeCutoffs cutoffs;
  private final PurgeRecorder log;
  private final ShapeReader shapes;
  private final OpenFindings findings = new OpenFindings();
  private final Map<Instant, Set<Long>> spanningTransactions = new HashMap<>();
  private final Map<RowAddress, Cause> sparedRows = new HashMap<>();
  private final Map<TableId, Cause> sparedTables = new HashMap<>();
  private final Map<TableId, Map<Long, Cause>> sparedShapes = new HashMap<>();
  private final IdSet removed = new IdSet();
  private long removedCount;
  private @Nullable LegalHolds holds;

  /** Decides about one page, and removes what may go. */
  private interface Step {
    void run(LegalHolds inForce) throws SQLException;
  }

  /** The connection must be in autocommit. */
  Purger(
      Connection connection,
      Trail trail,
      SealChain chain,
      Progress progress,
      Purge purge,
      boolean preview)
      throws SQLException {
    this.connection = connection;
    this.trail = trail;
    this.chain = chain;
    this.progress = progress;
    this.purge = purge;
    this.preview = preview;
    this.catalog = LiveRows.catalog(connection, trail);
    // If a rule misspells a table, another rule's retention would apply to that table.
    catalog.checkConfiguration();
    this.cutoffs = new PurgeCutoffs(connection, trail, catalog, purge);
    this.log = new PurgeRecorder(connection, trail, chain, cutoffs, purge.reason);
    this.shapes = new ShapeReader(trail);
  }

  AuditIntegrity.Purged run() throws SQLException {
    Optional<String> refusal = cutoffs.refusal();
    if (refusal.isPresent() && !preview) {
      throw new IllegalArgumentException("Nothing was purged. " + refusal.get());
    }
    refusal.ifPresent(log.notes::add);
    if (!cutoffs.withoutRetention().isEmpty()) {
      log.notes.add(
          "These tables have no retention, and keep everything: "
              + named(cutoffs.withoutRetention())
              + ".");
    }
    chain.requireKey();
    List<ChangeTablePurger> changeTables = changeTables();
    try (PurgeCandidates candidates = new PurgeCandidates(connection, trail, catalog, cutoffs)) {
      for (Map.Entry<Instant, Set<TableId>> group : cutoffs.groups().entrySet()) {
        candidates.collect(group.getValue(), group.getKey());
      }
      Set<TableId> concerned = new HashSet<>(candidates.tables());
      changeTables.forEach(table -> concerned.add(table.source));
      if (!concerned.isEmpty()) {
        verify(concerned);
      }
      candidates.forEach(
          page -> {
            inTransaction(inForce -> purgeEntries(page, candidates, inForce));
            progress.report(preview ? "entries to purge" : "entries purged", removedCount);
          });
    }
    for (ChangeTablePurger table : changeTables) {
      purgeChangeTable(table);
    }
    log.finish();
    return log.result();
  }

  private void verify(Set<TableId> tables) throws SQLException {
    new Verifier(connection, trail, chain, progress)
        .limitedTo(tables, UnaryOperator.identity(), findings::add)
        .verify(purge.digest);
    // An unaudited scope explains a fixed number of changed rows. If an acknowledged row's entries
    // were purged, the scope would explain an open finding instead.
    for (TableId table : tables) {
      if (findings.arePartlyAcknowledged(table)
          && !completenessOf(table).unrecordedRanges().isEmpty()) {
        findings.keepAllOf(table);
      }
      // The evidence of a finding may have another key than the finding.
      if (findings.affect(table)
          && KeysAcrossDdl.exist(shapes.timeline(connection, table).values())) {
        findings.keepAllOf(table);
      }
    }
  }

  private List<ChangeTablePurger> changeTables() throws SQLException {
    List<ChangeTablePurger> tables =
        FeedRegistry.of(trail).changeTables(connection).stream()
            .filter(table -> cutoffs.byTable.containsKey(table.source()))
            .map(table -> new ChangeTablePurger(connection, trail, table))
            .toList();
    if (!purge.changeTables && !tables.isEmpty()) {
      log.notes.add(
          "These change tables keep their rows without --change-tables (in Java, Purge.withChangeTables()): "
              + named(tables.stream().map(table -> table.name).toList())
              + ".");
      return List.of();
    }
    for (ChangeTablePurger table : preview ? List.<ChangeTablePurger>of() : tables) {
      table.requireDelete();
    }
    return tables;
  }

  private static String named(List<TableId> tables) {
    return FindingCollector.abbreviate(
        tables.stream().limit(10).map(TableId::toString).toList(), tables.size());
  }

  /**
   * Runs a step with the seal chain locked. Reads the legal holds again if they have changed since
   * the last step.
   */
  private void inTransaction(Step step) throws SQLException {
    while (true) {
      LegalHolds inForce = holds != null ? holds : new LegalHolds(connection, trail, chain);
      holds = inForce;
      SqlWork<Boolean> attempt =
          () -> {
            boolean current = inForce.areCurrent();
            if (current) {
              step.run(inForce);
            }
            return current;
          };
      if (preview ? attempt.run() : chain.locked(attempt)) {
        return;
      }
      holds = null;
    }
  }

  private void purgeEntries(
      Map<Long, PurgeCandidates.Fingerprint> page, PurgeCandidates candidates, LegalHolds inForce)
      throws SQLException {
    Set<Long> ids = page.keySet();
    Set<Long> waiting = UndeliveredEntries.among(connection, trail.names(), ids).keySet();
    // A preview locks nothing, and the verification has just compared the entries with their seals.
    SealChain.SealStatus status = chain.lockAndCheck(TrailNames.ENTRIES, preview ? Set.of() : ids);
    // Read the entries only after locking them, so that they are the ones that were checked against
    // the seals.
    List<EntryHeader> entries = EntryHeader.read(connection, trail.names(), ids);
    Set<Long> changed = preview ? new HashSet<>() : candidates.changedAmong(entries, page);
    Set<Long> withSeal = chain.membersAmong(status.suspect()).keySet();
    status.suspect().stream()
        .filter(id -> !findings.isMismatchAcknowledged(id, withSeal.contains(id)))
        .forEach(changed::add);
    Set<Long> toDelete = new TreeSet<>();
    Set<Long> transactions = new HashSet<>();
    for (EntryHeader entry : entries) {
      Instant cutoff = cutoffs.byTable.get(entry.table());
      if (cutoff == null) {
        continue; // The entry was altered to name another table.
      }
      Cause cause = causeToSpare(entry, cutoff, inForce, waiting, changed);
      if (cause != null) {
        spare(entry, cutoff, cause);
      } else {
        toDelete.add(entry.id());
        transactions.add(entry.transaction());
        removed.add(entry.id());
        log.of(entry.table()).removed++;
      }
    }
    removedCount += toDelete.size();
    if (!preview && !toDelete.isEmpty()) {
      log.addTablesOf(transactions);
      log.writeEvent();
      new EntryTable(trail.names()).delete(connection, trail.fragments(), toDelete);
      toDelete.removeIf(id -> !status.sealed().contains(id) && !status.suspect().contains(id));
      chain.amend(EventTable.Kind.PURGE.name(), Set.of(), toDelete);
    }
  }

  private @Nullable Cause causeToSpare(
      EntryHeader entry, Instant cutoff, LegalHolds inForce, Set<Long> waiting, Set<Long> changed)
      throws SQLException {
    if (inForce.on(entry) != null) {
      return Cause.LEGAL_HOLD;
    } else if (findings.needEntry(entry)
        // A missing shape is one finding, however many entries have it.
        || (findings.affect(entry.table()) && shapes.find(connection, entry.shape()) == null)) {
      return Cause.OPEN_FINDING;
    } else if (waiting.contains(entry.id())) {
      return Cause.UNDELIVERED;
    } else if (changed.contains(entry.id())) {
      return Cause.CHANGED_MEANWHILE;
    } else if (!entry.time().isBefore(cutoff)
        || transactionsSpanning(cutoff).contains(entry.transaction())) {
      return Cause.YOUNGER_TRANSACTION;
    }
    return entry.keys().stream()
        .map(key -> sparedRows.get(new RowAddress(entry.table(), key)))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(causeInTable(entry));
  }

  // DDL changes the keys of a keyless table, so a later entry may be of a row that is spared.
  private @Nullable Cause causeInTable(EntryHeader entry) throws SQLException {
    Map<Long, Cause> earlier = sparedShapes.getOrDefault(entry.table(), Map.of());
    for (Map.Entry<Long, Cause> spared : earlier.entrySet()) {
      StoredShape one = shapes.find(connection, spared.getKey());
      StoredShape other = shapes.find(connection, entry.shape());
      if (one != null && other != null && KeysAcrossDdl.exist(List.of(one, other))) {
        return spared.getValue();
      }
    }
    return sparedTables.get(entry.table());
  }

  private Set<Long> transactionsSpanning(Instant cutoff) throws SQLException {
    Set<Long> known = spanningTransactions.get(cutoff);
    if (known == null) {
      known =
          new TransactionBoundary(cutoff.minus(1, ChronoUnit.MICROS), null)
              .spanningTransactions(connection, trail);
      spanningTransactions.put(cutoff, known);
    }
    return known;
  }

  private void spare(EntryHeader entry, Instant cutoff, Cause cause) {
    if (entry.time().isBefore(cutoff)) {
      log.of(entry.table()).spared.merge(cause, 1L, Long::sum);
    }
    sparedShapes
        .computeIfAbsent(entry.table(), first -> new HashMap<>())
        .putIfAbsent(entry.shape(), cause);
    if (sparedRows.size() < MAX_SPARED_ROWS) {
      entry.keys().forEach(key -> sparedRows.put(new RowAddress(entry.table(), key), cause));
    } else {
      sparedTables.putIfAbsent(entry.table(), cause);
    }
  }

  private void purgeChangeTable(ChangeTablePurger table) throws SQLException {
    Instant cutoff = requireNonNull(cutoffs.byTable.get(table.source));
    Instant removedBefore = completenessOf(table.source).removedBefore();
    // A row with neither a time nor an entry must be old if only entries before the cutoff were
    // ever purged.
    boolean undatedAreOld =
        removedBefore != null && !removedBefore.isAfter(cutoff) && trail.settings().keepsTrail();
    long undated = 0;
    List<ChangeTablePurger.Rows> page = table.after(Long.MIN_VALUE, cutoff);
    while (!page.isEmpty()) {
      Set<Long> withEntry = new HashSet<>();
      EntryHeader.read(
              connection, trail.names(), page.stream().map(ChangeTablePurger.Rows::entry).toList())
          .forEach(entry -> withEntry.add(entry.id()));
      List<ChangeTablePurger.Rows> old = new ArrayList<>();
      for (ChangeTablePurger.Rows rows : page) {
        if (removed.contains(rows.entry())) {
          old.add(rows);
        } else if (withEntry.contains(rows.entry()) || findings.affect(table.source)) {
          // If an entry has been removed by hand, these rows are all that is left of it.
          log.of(table.source).changeRowsSpared += rows.count();
        } else if (rows.dated() || undatedAreOld) {
          old.add(rows);
        } else {
          undated += rows.count();
        }
      }
      inTransaction(inForce -> purgeChangeRows(table, old, inForce));
      page = table.after(page.get(page.size() - 1).entry(), cutoff);
    }
    if (undated > 0) {
      log.notes.add(
          "%s rows of %s stay because their age is unknown: they have no entry and no changed_at$. Add changed-at to its metadata."
              .formatted(undated, table.name));
    }
  }

  private void purgeChangeRows(
      ChangeTablePurger table, List<ChangeTablePurger.Rows> old, LegalHolds inForce)
      throws SQLException {
    PurgeRecorder.Counts counts = log.of(table.source);
    List<ChangeTablePurger.Rows> toDelete = new ArrayList<>();
    for (ChangeTablePurger.Rows rows : old) {
      if (inForce.onChangeRows(table.source, rows.entry()) != null) {
        counts.changeRowsSpared += rows.count();
      } else {
        counts.changeRowsRemoved += rows.count();
        toDelete.add(rows);
      }
    }
    if (!preview && !toDelete.isEmpty()) {
      log.writeEvent();
      table.delete(toDelete);
    }
  }

  private TrailCompleteness completenessOf(TableId table) throws SQLException {
    return TrailCompleteness.of(connection, trail.names(), shapes, table, event -> true);
  }
}
