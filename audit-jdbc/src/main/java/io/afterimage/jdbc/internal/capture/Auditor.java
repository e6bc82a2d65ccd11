package io.afterimage.jdbc.internal.capture;

import io.afterimage.internal.Json;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.MaskMemory;
import io.afterimage.jdbc.internal.catalog.TableMatcher;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.schema.Installer;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.store.Events;
import io.afterimage.jdbc.internal.store.Shapes;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.security.SecureRandom;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What all connections of one wrapped DataSource share. */
public final class Auditor {
  private static final Logger LOG = LoggerFactory.getLogger(Auditor.class);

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
  private final TrailNames trail;
  private final Installer installer;
  private final AtomicBoolean starting;
  // A random start keeps the numbers of different instances apart.
  private final AtomicLong statements = new AtomicLong(new SecureRandom().nextLong() >>> 2);
  private volatile boolean writable;

  /** Installs or validates the trail and checks the tables. The connection is in autocommit. */
  public Auditor(Connection connection, Settings settings, Dialect dialect, TrailNames trail)
      throws SQLException {
    this.settings = settings;
    this.dialect = dialect;
    this.trail = trail;
    this.installer = new Installer(dialect.schema(), trail, settings);
    this.scripts = new Scripts(dialect.driver());
    this.entries = new Entries(trail);
    this.events = new Events(trail);
    this.shapes = new Shapes(trail, dialect.driver());
    this.starting = new AtomicBoolean(settings.deferTableCheck());
    this.matcher =
        new TableMatcher(
            settings.tables(), dialect.catalogReader().searchPath(connection), trail::owns);
    this.names = new KnownNames(dialect.catalogReader().builtInNames(connection));
    this.catalog =
        new SharedCatalog(
            connection, dialect.catalogReader(), matcher, masks, settings.catalogCheckInterval());
    // A configuration that is rejected leaves nothing behind in the database.
    if (!settings.deferTableCheck()) {
      check(catalog.snapshot().catalog());
    }
    this.writable = installer.prepare(connection);
    start(connection, currentCatalog(connection));
  }

  public Settings settings() {
    return settings;
  }

  /** Checks the configuration against the schema as it is now. The connection is in autocommit. */
  public void checkTables(Connection connection) throws SQLException {
    if (starting.get()) {
      catalog.load(connection).catalog().checkConfiguration();
      masks.forget();
      starting.set(false);
    }
    Catalog current = currentCatalog(connection);
    check(current);
    start(connection, current);
  }

  /** Reads the catalog anew. The connection is in autocommit. */
  public Catalog currentCatalog(Connection connection) throws SQLException {
    long now = System.nanoTime();
    Snapshot snapshot = catalog.load(connection);
    catalog.offer(snapshot, now);
    return snapshot.catalog();
  }

  /** Whether the trail has been dropped, as by a test's clean-up, and may be created again. */
  boolean lacksTrail(Catalog known) {
    return !settings.validateOnly()
        && known.objects().relationsNamed(Identifier.key(trail.trail())).stream()
            .noneMatch(trail::owns);
  }

  /** The connection is in autocommit, and has not been handed out. */
  void reinstall(Connection connection) throws SQLException {
    writable = installer.prepare(connection);
    if (writable) {
      shapes.forget();
      currentCatalog(connection);
    }
  }

  /** The first of so many consecutive statement numbers. */
  long reserveStatements(int count) {
    return statements.getAndAdd(count);
  }

  private void check(Catalog current) throws Refusal {
    current.checkConfiguration();
    List<Refusal> fatal = Obstacles.fatal(current);
    if (!fatal.isEmpty() && !settings.trial()) {
      fatal.stream().skip(1).forEach(fatal.get(0)::setNextException);
      throw fatal.get(0);
    }
    fatal.forEach(refusal -> LOG.warn("Only trial mode lets this pass. {}", refusal.getMessage()));
    Obstacles.toCascades(current).forEach(refusal -> LOG.warn("{}", refusal.getMessage()));
  }

  /** Fixes what the masks may show, and puts the configuration on record. */
  private void start(Connection connection, Catalog current) throws SQLException {
    Map<String, Long> shapeIds = new TreeMap<>();
    for (AuditedTable table : current.auditedTables()) {
      if (table.problem() == null) {
        masks.remember(table);
        shapeIds.put(table.toString(), table.shape().id());
        if (writable) {
          shapes.store(connection, table.shape());
        }
      }
    }
    if (writable && !starting.get()) {
      String detail =
          Json.write(new TreeMap<>(Map.of("shapes", shapeIds, "trial", settings.trial())));
      events.addIfChanged(connection, Events.Kind.CONFIGURATION, detail);
    }
  }
}
