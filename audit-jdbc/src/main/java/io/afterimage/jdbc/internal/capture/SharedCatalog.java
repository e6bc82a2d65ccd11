package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Layout;
import io.afterimage.jdbc.internal.catalog.MaskMemory;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableMatcher;
import io.afterimage.jdbc.internal.spi.CatalogReader;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

/** The committed catalog, as far as any connection of a DataSource has seen it. */
final class SharedCatalog {
  private static final int ATTEMPTS = 10;

  /** Times are {@link System#nanoTime}. */
  private record Seen(Snapshot snapshot, long at) {}

  private final CatalogReader reader;
  private final TableMatcher matcher;
  private final MaskMemory masks;
  private final long interval;
  private final AtomicReference<Seen> latest;
  // The sighting whose renewal a thread has taken on.
  private final AtomicLong claimed = new AtomicLong();
  private volatile long lastDdl = System.nanoTime();

  SharedCatalog(
      Connection connection,
      CatalogReader reader,
      TableMatcher matcher,
      MaskMemory masks,
      Duration interval)
      throws SQLException {
    this.reader = reader;
    this.matcher = matcher;
    this.masks = masks;
    this.interval = reader.checkInterval(interval).toNanos();
    long now = System.nanoTime();
    this.latest = new AtomicReference<>(new Seen(load(connection), now));
  }

  Snapshot snapshot() {
    return latest.get().snapshot;
  }

  /** Whether DDL has gone through the wrapper since the catalog was last seen. */
  boolean isOutdated() {
    return latest.get().at - lastDdl < 0;
  }

  void noteDdl() {
    lastDdl = System.nanoTime();
  }

  /** Whether a connection that last checked at that time must check now. */
  boolean isCheckDue(long ownLastCheck) {
    long now = System.nanoTime();
    long seen = latest.get().at;
    long age = Math.min(now - seen, now - ownLastCheck);
    // One thread checks a little early, so that under load the others need not all do so.
    return age >= interval || (age >= interval - interval / 8 && claimed.getAndSet(seen) != seen);
  }

  boolean isOlderThanInterval(long time) {
    return System.nanoTime() - time >= interval;
  }

  boolean wasSeenAfter(long time) {
    return latest.get().at - time > 0;
  }

  /** Shares a snapshot that was current at that time, unless a later one is known. */
  void offer(Snapshot snapshot, long at) {
    latest.updateAndGet(known -> known.at - at > 0 ? known : new Seen(snapshot, at));
  }

  /** Reads the catalog as the connection sees it. */
  Snapshot load(Connection connection) throws SQLException {
    String before = reader.version(connection).token();
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
      ObjectIndex objects = new ObjectIndex(reader.inventory(connection));
      Set<Relation> tables = Catalog.needingLayouts(objects, matcher, masks);
      Map<Long, Layout> layouts = reader.layouts(connection, objects, tables);
      String after = reader.version(connection).token();
      // The parts are read one by one. Under ceaseless DDL a complete reading has to do: it keeps
      // the earlier version, so the next check reads it again.
      if (layouts.size() == tables.size() && (after.equals(before) || attempt > 1)) {
        return new Snapshot(
            new Catalog(objects, layouts, matcher, masks), before, new BoundedCache<>());
      }
      before = after;
    }
    throw new StaleCatalog(false);
  }
}
