package io.afterimage.jdbc.internal.history;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.history.KeyChangeFollower.KeyPeriod;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rows that have ever had one key, with their periods under all their other keys. */
public final class RelatedRows {
  private final Connection connection;
  private final Trail trail;
  private final RowAddress address;
  private final KeyChangeFollower follower;
  private final boolean keysChangedByDdl;
  // How many rows have the key now. It is counted only if DDL has changed the keys.
  private long liveRows = Long.MAX_VALUE;

  public RelatedRows(Connection connection, Trail trail, RowAddress address) throws SQLException {
    this.connection = connection;
    this.trail = trail;
    this.address = address;
    this.follower = new KeyChangeFollower(connection, trail, address);
    // A damaged shape must not keep a legal hold from being read.
    Map<Instant, Long> damaged = new HashMap<>();
    this.keysChangedByDdl =
        KeysAcrossDdl.exist(
            new ShapeReader(trail).timeline(connection, address.table(), damaged).values());
    if (keysChangedByDdl && connection.getAutoCommit()) {
      countLiveRows();
    }
  }

  // A row that has not changed since the DDL has no entry under its present key.
  private void countLiveRows() throws SQLException {
    AuditedTable live =
        LiveRows.findReadable(trail, LiveRows.catalog(connection, trail), address.table());
    if (live != null && LiveRows.showsAllRows(live)) {
      AtomicLong count = new AtomicLong();
      new LiveRows(connection, trail, live)
          .forEachUnder(connection, address.key(), row -> count.incrementAndGet());
      liveRows = count.get();
      follower.withLiveRowsOf(live);
    }
  }

  /** Whether the rows have never had another key. */
  public boolean haveOnlyOneKey() throws SQLException {
    return !keysChangedByDdl
        && !address.entriesMovingAway(trail).exists(connection)
        && !address.entries(trail).and("old_row_key IS NOT NULL").exists(connection);
  }

  /** The rows' entries under any of their keys. */
  public EntryScan entries() throws SQLException {
    if (haveOnlyOneKey()) {
      return address.entries(trail);
    }
    Set<KeyPeriod> related = periods();
    related.add(new KeyPeriod(address.key(), null, null));
    return follower.entriesOf(related);
  }

  /**
   * Returns the rows' periods. Where a row was equal to others when a column was added or dropped,
   * it is continued as only one of them, so that the others' histories stay apart.
   */
  public Set<KeyPeriod> periods() throws SQLException {
    Set<KeyPeriod> own = new LinkedHashSet<>(follower.periods());
    Search search = new Search(own);
    for (KeyPeriod period : own) {
      search.addLater(period);
      search.addEarlier(period, isWithoutEntries(period) ? liveRows : 1);
    }
    return search.found;
  }

  // Such a period stands for any number of live rows.
  private boolean isWithoutEntries(KeyPeriod period) throws SQLException {
    return keysChangedByDdl
        && (period.isOfSharedKey()
            ? period.entries().equals(Set.of(0L))
            : !address.hasEntries(connection, trail));
  }

  /** Like {@link #periods}, but continues a row as all the rows that it was equal to at the DDL. */
  Set<KeyPeriod> possiblePeriods() throws SQLException {
    Search search = new Search(Set.of());
    Deque<KeyPeriod> upcoming = new ArrayDeque<>(follower.periods());
    while (!upcoming.isEmpty()) {
      KeyPeriod period = upcoming.remove();
      if (search.add(period)) {
        Stream.of(follower.before(period), follower.after(period))
            .filter(Objects::nonNull)
            .forEach(upcoming::add);
        upcoming.addAll(follower.acrossDdl(period, /* later= */ true));
        upcoming.addAll(follower.acrossDdl(period, /* later= */ false));
      }
    }
    return search.found;
  }

  /** Collects periods, and gives each to only one row. */
  private final class Search {
    private final Set<KeyPeriod> found;
    private final Set<String> keys = new HashSet<>();

    Search(Set<KeyPeriod> start) {
      this.found = new HashSet<>(start);
    }

    boolean add(KeyPeriod period) throws SQLException {
      follower.count(period, keys);
      return found.add(period);
    }

    void addLater(KeyPeriod start) throws SQLException {
      KeyPeriod period = next(start);
      while (period != null && add(period)) {
        period = next(period);
      }
    }

    private @Nullable KeyPeriod next(KeyPeriod period) throws SQLException {
      return period.departure() != null
          ? follower.after(period)
          : follower.acrossDdl(period, /* later= */ true).stream()
              .filter(other -> !found.contains(other))
              .findFirst()
              .orElse(null);
    }

    /** {@code rows} is the number of equal rows that the period stands for. */
    void addEarlier(KeyPeriod start, long rows) throws SQLException {
      KeyPeriod first = start;
      for (KeyPeriod each = follower.before(start); each != null; each = follower.before(each)) {
        if (!add(each)) {
          return;
        }
        first = each;
      }
      // Rows that differed only in a dropped column have several keys, and any may be this row's.
      Map<String, Long> taken = new HashMap<>();
      for (KeyPeriod earlier : follower.acrossDdl(first, /* later= */ false)) {
        if (taken.getOrDefault(earlier.key(), 0L) < rows && add(earlier)) {
          taken.merge(earlier.key(), 1L, Long::sum);
          // Without an arrival, its periods before still earlier DDL are in this list too.
          if (earlier.arrival() != null) {
            addEarlier(earlier, 1);
          }
        }
      }
    }
  }
}
