package io.afterimage.jdbc.internal.capture;

import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.MaskMemory;
import io.afterimage.jdbc.internal.catalog.TableMatcher;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.Planner;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.store.Events;
import io.afterimage.jdbc.internal.store.Shapes;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.security.SecureRandom;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/** What all connections of one wrapped DataSource share. */
public final class Auditor {
  final Settings settings;
  final Dialect dialect;
  final TableMatcher matcher;
  final MaskMemory masks = new MaskMemory();
  final SharedCatalog catalog;
  final KnownNames names;
  final Scripts scripts;
  final Entries entries;
  final Events events;
  final Shapes shapes;
  final TrailNames trailNames;
  private final Trail trail;
  private final Upkeep upkeep;
  private final LongAdder refusals = new LongAdder();
  // A random start keeps the numbers of different instances apart.
  private final AtomicLong statements = new AtomicLong(new SecureRandom().nextLong() >>> 2);

  /** Reads the catalog and changes nothing. The connection is in autocommit. */
  public Auditor(Connection connection, Trail trail) throws SQLException {
    this.trail = trail;
    this.settings = trail.settings();
    this.dialect = trail.dialect();
    this.trailNames = trail.names();
    this.scripts = new Scripts(dialect.driver());
    this.entries = new Entries(trailNames);
    this.events = new Events(trail);
    this.shapes = new Shapes(trailNames, dialect.driver());
    this.matcher =
        new TableMatcher(
            settings, dialect.catalogReader().searchPath(connection), trailNames::owns);
    this.names = new KnownNames(dialect.catalogReader().builtInNames(connection));
    this.catalog =
        new SharedCatalog(
            connection, dialect.catalogReader(), matcher, masks, settings.catalogCheckInterval());
    this.upkeep = new Upkeep(this, trailNames);
  }

  public Trail trail() {
    return trail;
  }

  public Settings settings() {
    return settings;
  }

  /** As it was last seen. */
  public Catalog catalog() {
    return catalog.snapshot().catalog();
  }

  public Planner planner() {
    return dialect.planner();
  }

  public Upkeep upkeep() {
    return upkeep;
  }

  /** Reads the catalog anew. The connection is in autocommit. */
  public Catalog currentCatalog(Connection connection) throws SQLException {
    long now = System.nanoTime();
    Snapshot snapshot = catalog.load(connection);
    catalog.offer(snapshot, now);
    return snapshot.catalog();
  }

  /** Counts the failure of a call if it is a refusal, of the call or of an element of its batch. */
  SQLException counted(SQLException failure) {
    if (failure instanceof Refusal
        || (failure instanceof BatchUpdateException && failure.getCause() instanceof Refusal)) {
      refusals.increment();
    }
    return failure;
  }

  public long refusals() {
    return refusals.sum();
  }

  /** The first of so many consecutive statement numbers. */
  long reserveStatements(int count) {
    return statements.getAndAdd(count);
  }
}
