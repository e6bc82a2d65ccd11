package io.afterimage.jdbc.integrity;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.Cut;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.Touch;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.store.Events;
import io.afterimage.jdbc.internal.store.Pages;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Removes old entries. What it leaves of a row is always the end of its chain. */
final class Purge {
  private static final int MOST_SPARED_ROWS = 100_000;

  private final Connection connection;
  private final Trail trail;
  private final SealChain chain;
  private final Progress progress;

  private final Set<Object> sparedRows = new HashSet<>();
  private final Set<TableId> sparedTables = new HashSet<>();
  private long removed;
  private long spared;

  Purge(Connection connection, Trail trail, SealChain chain, Progress progress) {
    this.connection = connection;
    this.trail = trail;
    this.chain = chain;
    this.progress = progress;
  }

  AuditIntegrity.Purged before(Instant given) throws SQLException {
    Instant time = given.truncatedTo(ChronoUnit.MICROS);
    if (time.isAfter(trail.dialect().values().now(connection).plus(Duration.ofMinutes(5)))) {
      throw new IllegalArgumentException(time + " is yet to come, so all entries would be purged.");
    }
    chain.requireKey();
    EntryScan all = EntryScan.all(trail);
    Long last =
        all.and("changed_at < ?", trail.dialect().values().time(time))
            .aggregate(connection, "MAX(id + 0)");
    if (last != null) {
      Cut cut = new Cut(time.minus(1, ChronoUnit.MICROS), null);
      Set<Long> straddlers = cut.straddlers(connection, trail);
      Predicate<AuditEntry> isYoung =
          entry -> cut.isLate(entry.id(), entry.changedAt()) || straddlers.contains(entry.txId());
      all.and("id <= ?", last)
          .ids(connection, true, Entries.CHUNK, ids -> removeByPages(ids, time, isYoung));
    }
    return new AuditIntegrity.Purged(removed, spared);
  }

  // An embedded database keeps the rows that a transaction deletes in this JVM's heap.
  private boolean removeByPages(List<Long> ids, Instant time, Predicate<AuditEntry> isYoung)
      throws SQLException {
    Pages<Long> pages = new Entries(trail.names()).paged(trail.dialect().idioms(), ids);
    while (pages.hasNext()) {
      List<Long> page = pages.next(connection);
      chain.locked(() -> remove(page, time, isYoung));
    }
    return true;
  }

  private boolean remove(List<Long> page, Instant time, Predicate<AuditEntry> isYoung)
      throws SQLException {
    Set<Long> ids = Set.copyOf(page);
    Set<Long> waiting = Undelivered.among(connection, trail.names(), ids).keySet();
    SealChain.Standing standing = chain.standingOf(TrailNames.ENTRIES, ids);
    Set<Long> doomed = new TreeSet<>();
    // Read only now that they are locked, so that they are what the seals were checked against.
    EntryScan.all(trail)
        .read(
            connection,
            page,
            entry -> {
              if (isYoung.test(entry)
                  || waiting.contains(entry.id())
                  || standing.suspect().contains(entry.id())
                  || followsSparedEntry(entry)) {
                spare(entry, time);
              } else {
                doomed.add(entry.id());
              }
              return true;
            });
    if (!doomed.isEmpty()) {
      if (removed == 0) {
        chain.record(Events.Kind.PURGE, Map.of("before", time.toString()));
      }
      removed += new Entries(trail.names()).delete(connection, trail.dialect().idioms(), doomed);
      doomed.retainAll(standing.sealed());
      chain.amend(Events.Kind.PURGE.name(), Set.of(), doomed);
    }
    progress.report("entries purged", removed);
    return true;
  }

  private boolean followsSparedEntry(AuditEntry entry) {
    return sparedTables.contains(TableId.of(entry))
        || !Collections.disjoint(sparedRows, rowsOf(entry));
  }

  private void spare(AuditEntry entry, Instant time) {
    spared += entry.changedAt().isBefore(time) ? 1 : 0;
    if (sparedRows.size() < MOST_SPARED_ROWS) {
      sparedRows.addAll(rowsOf(entry));
    } else {
      sparedTables.add(TableId.of(entry));
    }
  }

  private static List<Object> rowsOf(AuditEntry entry) {
    return Touch.of(entry).stream()
        .<Object>map(touch -> List.of(touch.table(), touch.key()))
        .toList();
  }
}
