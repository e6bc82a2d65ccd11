package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.metadata.MetadataView;
import io.afterimage.jdbc.internal.metadata.StatementMetadata;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.spi.KeyRequest;
import io.afterimage.jdbc.internal.spi.Plan;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The routes that one connection can use: those of its DataSource, and its transaction's own. */
final class RouteCache {
  /**
   * All that a route depends on besides the metadata.
   *
   * @param targets null if they are the same on every connection
   */
  record Key(Command command, KeyRequest keys, @Nullable List<NameResolver.Meaning> targets) {}

  /** A route, and the metadata that it follows from. */
  record Entry(Route route, StatementMetadata metadata) {}

  private final BoundedCache<Key, Entry> shared;
  private final MetadataView view;
  private @Nullable BoundedCache<Key, Entry> own;

  RouteCache(BoundedCache<Key, Entry> shared, MetadataView view) {
    this.shared = shared;
    this.view = view;
  }

  /** Returns null if there is none, or its metadata has changed. */
  @Nullable Entry get(Key key, boolean writes) throws SQLException {
    Entry entry = own == null || view.isShared() ? null : own.get(key);
    if (entry != null && view.isCurrent(entry.metadata, writes)) {
      return entry;
    }
    entry = shared.get(key);
    return entry != null && view.isCurrent(entry.metadata, writes) ? entry : null;
  }

  void put(Key key, Entry entry) {
    if (!entry.metadata.isShared() && own == null) {
      own = new BoundedCache<>();
    }
    Plan plan = entry.route.plan();
    long weight =
        key.command.weight() + entry.metadata.weight() + (plan == null ? 0 : plan.weight());
    (entry.metadata.isShared() ? shared : Objects.requireNonNull(own)).put(key, entry, weight);
  }
}
