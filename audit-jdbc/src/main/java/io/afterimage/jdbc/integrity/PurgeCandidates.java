package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryHeader;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.store.PageLimit;
import io.afterimage.jdbc.internal.store.PagedReader;
import io.afterimage.jdbc.internal.store.TemporaryFiles;
import io.afterimage.jdbc.internal.store.Trail;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The entries that a purge may remove, kept in a temporary file with hashes of each entry and its
 * live row. The hashes are taken before the verification and compared just before the DELETE.
 * Otherwise tampering in between would lose its evidence without ever being reported.
 */
final class PurgeCandidates implements AutoCloseable {
  private static final int MAX_LIVE_ROWS = 50;

  /** The hashes of one entry and of the live rows under its keys. */
  record Fingerprint(long entry, long liveRows) {}

  /** Takes a page of candidates, by id. */
  interface Visitor {
    void accept(NavigableMap<Long, Fingerprint> page) throws SQLException;
  }

  private final Connection connection;
  private final Trail trail;
  private final PurgeCutoffs cutoffs;
  private final Catalog catalog;
  private final Map<TableId, AuditedTable> liveTables = new HashMap<>();
  private final Map<TableId, LiveRows> readers = new HashMap<>();
  private final Map<TableId, HashedTable> scanned = new HashMap<>();
  private final Map<TableId, Integer> largestRows = new HashMap<>();
  private final Set<TableId> tables = new HashSet<>();
  private final long highestId;
  private @Nullable FileChannel file;

  PurgeCandidates(Connection connection, Trail trail, Catalog catalog, PurgeCutoffs cutoffs)
      throws SQLException {
    this.connection = connection;
    this.trail = trail;
    this.cutoffs = cutoffs;
    this.catalog = catalog;
    this.highestId = new EntryTable(trail.names()).highestId(connection);
    catalog.auditedTables().forEach(table -> liveTables.put(TableId.of(table.relation()), table));
  }

  /** The tables that have candidates. */
  Set<TableId> tables() {
    return tables;
  }

  /**
   * Collects the tables' entries up to the last one before the cutoff. Ids are not in time order,
   * so some may be newer.
   */
  void collect(Set<TableId> group, Instant cutoff) throws SQLException {
    EntryScan scan = EntryScan.all(trail).mainlyOf(group);
    Long last =
        scan.and("changed_at < ?", trail.dialect().types().time(cutoff))
            .aggregate(connection, "MAX(id + 0)");
    if (last == null) {
      return;
    }
    scan.and("id <= ?", last)
        .ids(
            connection,
            true,
            EntryTable.CHUNK,
            ids -> {
              // Limit pages by size: an embedded database keeps the rows that a transaction deletes
              // in this JVM's heap.
              PagedReader<Long> pages = new EntryTable(trail.names()).paged(trail.fragments(), ids);
              while (pages.hasNext()) {
                collectPage(
                    EntryHeader.read(connection, trail.names(), pages.next(connection)).stream()
                        .filter(entry -> group.contains(entry.table()))
                        .toList());
              }
              return true;
            });
  }

  private void collectPage(List<EntryHeader> entries) throws SQLException {
    for (EntryHeader entry : entries) {
      if (tables.add(entry.table())) {
        prepareLiveReader(entry.table());
      }
    }
    Map<Long, Fingerprint> page = fingerprints(entries);
    ByteBuffer bytes =
        ByteBuffer.allocate(Integer.BYTES + page.size() * 3 * Long.BYTES).putInt(page.size());
    page.forEach(
        (id, collected) -> bytes.putLong(id).putLong(collected.entry).putLong(collected.liveRows));
    try {
      file = file == null ? TemporaryFiles.open() : file;
      Channels.newOutputStream(file).write(bytes.array());
    } catch (IOException e) {
      throw TemporaryFiles.failure(e);
    }
  }

  /** Fails if the user cannot read the live table, since its findings would then go unseen. */
  private void prepareLiveReader(TableId table) throws SQLException {
    String name = trail.names().quoted(table);
    AuditedTable live = liveTables.get(table);
    String reason = null;
    try {
      if (live != null && live.problem() == null) {
        reason = LiveRows.whyUnverifiable(connection, trail, live);
        readers.put(table, new LiveRows(connection, trail, live));
      } else if (live == null && cutoffs.isConfigured(table) && !Jdbc.isMissing(connection, name)) {
        // MariaDB hides a table from a user without rights on it, as if it had been dropped.
        Jdbc.execute(connection, "SELECT 1 FROM " + name + " WHERE 1 = 0");
      }
    } catch (SQLException e) {
      throw unreadable(table, Objects.requireNonNullElse(e.getCause(), e).getMessage(), e);
    }
    if (reason != null) {
      throw unreadable(table, reason, null);
    }
  }

  private static SQLException unreadable(
      TableId table, @Nullable String why, @Nullable SQLException cause) {
    return new SQLException(
        ("Nothing was purged. A purge verifies first, and that needs SELECT on all rows of %s."
                + " Run the grants that afterimage script --maintainer USER prints. The cause: %s")
            .formatted(table, why),
        cause == null ? "42501" : cause.getSQLState(),
        cause);
  }

  /** Visits the pages in the order in which they were collected. */
  void forEach(Visitor visitor) throws SQLException {
    // The rows must be read again, now that they have been verified.
    scanned.clear();
    if (file == null) {
      return;
    }
    try {
      DataInputStream in =
          new DataInputStream(new BufferedInputStream(Channels.newInputStream(file.position(0))));
      while (in.available() > 0) {
        NavigableMap<Long, Fingerprint> page = new TreeMap<>();
        for (int left = in.readInt(); left > 0; left--) {
          page.put(in.readLong(), new Fingerprint(in.readLong(), in.readLong()));
        }
        if (!page.isEmpty()) {
          visitor.accept(page);
        }
      }
    } catch (IOException e) {
      throw TemporaryFiles.failure(e);
    }
  }

  /**
   * Returns the ids of the entries that have changed since they were collected, or whose live row
   * has.
   */
  Set<Long> changedAmong(List<EntryHeader> entries, Map<Long, Fingerprint> collected)
      throws SQLException {
    Map<Long, Fingerprint> current = fingerprints(entries);
    Set<Long> changed = new HashSet<>();
    for (EntryHeader entry : entries) {
      Fingerprint then = requireNonNull(collected.get(entry.id()));
      Fingerprint now = current.get(entry.id());
      if (now == null
          || now.entry != then.entry
          || (now.liveRows != then.liveRows && wasLastOfItsRow(entry))) {
        changed.add(entry.id());
      }
    }
    return changed;
  }

  // Verification compares only a row's last entry with the live row, so a changed row keeps only
  // that entry. Otherwise a row in constant use would never be purged.
  private boolean wasLastOfItsRow(EntryHeader entry) throws SQLException {
    for (String key : entry.keys()) {
      RowAddress row = new RowAddress(entry.table(), key);
      String later = "id + 0 > ? AND id + 0 <= ?";
      if (!row.entries(trail).and(later, entry.id(), highestId).exists(connection)
          && !row.entriesMovingAway(trail).and(later, entry.id(), highestId).exists(connection)) {
        return true;
      }
    }
    return false;
  }

  private Map<Long, Fingerprint> fingerprints(List<EntryHeader> entries) throws SQLException {
    Map<Long, Long> contents = new HashMap<>();
    SealedRow.forEach(
        connection,
        trail,
        entries.stream().map(EntryHeader::id).toList(),
        row -> contents.put(row.id(), hash(row.content())));
    Map<RowAddress, Long> live = liveRowHashes(entries);
    Map<Long, Fingerprint> found = new TreeMap<>();
    for (EntryHeader entry : entries) {
      Long content = contents.get(entry.id());
      if (content != null) {
        long rows =
            entry.keys().stream()
                .mapToLong(key -> live.getOrDefault(new RowAddress(entry.table(), key), 0L))
                .sum();
        found.put(entry.id(), new Fingerprint(content, rows));
      }
    }
    return found;
  }

  private Map<RowAddress, Long> liveRowHashes(List<EntryHeader> entries) throws SQLException {
    Map<TableId, Set<String>> keys = new HashMap<>();
    for (EntryHeader entry : entries) {
      entry.keys().stream()
          .filter(
              key ->
                  readers.containsKey(entry.table())
                      && !Pseudonyms.isKey(key)
                      && EntryFormat.isKey(key))
          .forEach(key -> keys.computeIfAbsent(entry.table(), first -> new HashSet<>()).add(key));
    }
    Map<RowAddress, Long> hashes = new HashMap<>();
    for (Map.Entry<TableId, Set<String>> each : keys.entrySet()) {
      hashLiveRows(each.getKey(), List.copyOf(each.getValue()), hashes);
    }
    return hashes;
  }

  // A row may have grown far beyond its old entries, so only a few are read at a time.
  private void hashLiveRows(TableId table, List<String> keys, Map<RowAddress, Long> hashes)
      throws SQLException {
    AuditedTable live = requireNonNull(liveTables.get(table));
    if (!live.hasUniqueKey()) {
      if (!scanned.containsKey(table)) {
        scanned.put(table, new HashedTable(connection, trail, catalog, live));
      }
      HashedTable rows = requireNonNull(scanned.get(table));
      keys.forEach(key -> hashes.put(new RowAddress(table, key), rows.hashUnder(key)));
      return;
    }
    LiveRows reader = requireNonNull(readers.get(table));
    for (int start = 0; start < keys.size(); ) {
      int size =
          Math.max(
              1,
              Math.min(
                  MAX_LIVE_ROWS,
                  PageLimit.BYTES / largestRows.getOrDefault(table, PageLimit.BYTES)));
      List<String> some = keys.subList(start, Math.min(keys.size(), start + size));
      largestRows.putIfAbsent(table, 1);
      for (RowReader.Image image :
          Jdbc.withoutValues("read " + table, () -> reader.select(connection, some, ""))) {
        hashes.merge(new RowAddress(table, image.key()), hash(image.row()), Long::sum);
        largestRows.merge(table, image.row().length(), Math::max);
      }
      start += size;
    }
  }

  private static long hash(String text) {
    return ByteBuffer.wrap(Hashes.of(text)).getLong();
  }

  @Override
  public void close() throws SQLException {
    TemporaryFiles.close(file);
  }
}
