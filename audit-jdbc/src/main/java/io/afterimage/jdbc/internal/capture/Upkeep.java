package io.afterimage.jdbc.internal.capture;

import io.afterimage.AuditConfigException;
import io.afterimage.internal.Json;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.feed.FirstSnapshot;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.schema.ChangeTableInstaller;
import io.afterimage.jdbc.internal.schema.Installer;
import io.afterimage.jdbc.internal.schema.SubscriptionSurvey;
import io.afterimage.jdbc.internal.schema.TriggerInstaller;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.store.ErrorText;
import io.afterimage.jdbc.internal.store.Events;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Checks the configuration against the database, and keeps the library's objects there in order.
 * Its connections are in autocommit and have not been handed out.
 */
public final class Upkeep {
  private static final Logger LOG = LoggerFactory.getLogger(Upkeep.class);
  private static final long RENEWAL_PAUSE = Duration.ofSeconds(10).toNanos();

  // What recording writes to, and one table whose name is never an application's.
  private static final List<String> ESSENTIAL =
      List.of("", TrailNames.SHAPE, TrailNames.EVENT, TrailNames.FORMAT_TABLE);

  private final Auditor auditor;
  private final Settings settings;
  private final TrailNames trail;
  private final Installer installer;
  private final TriggerInstaller triggers;
  private final ChangeTableInstaller changeTables;
  // Until it is installed, it creates nothing.
  private volatile boolean attached;

  private volatile boolean starting;
  private volatile boolean writable;
  private volatile boolean registersInDoubt;
  private volatile @Nullable Snapshot inOrder;
  private volatile long nextRenewal = System.nanoTime();

  Upkeep(Auditor auditor, TrailNames trail) {
    this.auditor = auditor;
    this.settings = auditor.settings;
    this.trail = trail;
    this.installer = new Installer(auditor.dialect, trail, settings);
    this.triggers = new TriggerInstaller(auditor.dialect);
    this.changeTables = new ChangeTableInstaller(auditor.dialect, trail, settings);
    this.starting = settings.deferTableCheck();
  }

  /** Changes nothing, and leaves the rest to {@link #install} or {@link #checkTables}. */
  public void attach(Connection connection) throws SQLException {
    installer.checkPresent(connection);
    writable = !auditor.dialect.schema().isReadOnly(connection);
    starting = true;
    attached = true;
    if (inherit(connection)) {
      auditor.currentCatalog(connection);
    }
  }

  /** Keeps the earlier shapes in force until the tables are checked; false if there can be none. */
  private boolean inherit(Connection connection) throws SQLException {
    if (!writable || isIncomplete(auditor.catalog())) {
      return false;
    }
    auditor.masks.inherit(
        new ShapeReader(trail).lastInForce(connection), auditor.catalog().objects());
    return true;
  }

  /** Ends what {@link #attach} began, but for the check of the tables. */
  public void install(Connection connection) throws SQLException {
    if (attached) {
      start(connection);
      attached = false;
    }
  }

  boolean isAttached() {
    return attached;
  }

  /** Whether the trail has not been created, or is being dropped. */
  boolean isIncomplete(Catalog known) {
    return ESSENTIAL.stream().anyMatch(suffix -> lacks(known, trail.name(suffix)));
  }

  /** The same, as the application's own user finds it. */
  boolean isIncompleteForApplication() throws SQLException {
    List<String> missing = auditor.trail().borrow(auditor.dialect.schema()::missingObjects);
    return ESSENTIAL.stream().map(trail::sql).anyMatch(missing::contains);
  }

  public boolean isWritable() {
    return writable;
  }

  /** Installs or validates everything, and checks the tables unless that is deferred. */
  public void start(Connection connection) throws SQLException {
    // A configuration that is rejected leaves nothing behind in the database.
    if (!starting) {
      check(auditor.catalog.snapshot().catalog(), settings);
    }
    prepare(connection);
    if (starting && !attached) {
      inherit(connection);
    }
    adopt(connection, auditor.currentCatalog(connection));
  }

  private void prepare(Connection connection) throws SQLException {
    writable = installer.prepare(connection);
    if (writable) {
      changeTables.start(connection);
      if (!(starting && settings.validateOnly())) {
        new SubscriptionSurvey(auditor.dialect, trail).reconcile(connection, settings);
      }
    }
  }

  /** Checks the configuration against the schema as it is now. */
  public void checkTables(Connection connection) throws SQLException {
    if (starting) {
      auditor.catalog.load(connection).catalog().asConfigured().checkConfiguration();
      install(connection);
      auditor.masks.forget();
      starting = false;
      if (writable && settings.validateOnly()) {
        new SubscriptionSurvey(auditor.dialect, trail).reconcile(connection, settings);
      }
    }
    Catalog current = auditor.currentCatalog(connection);
    check(current, settings);
    adopt(connection, current);
  }

  /**
   * Whether DDL has dropped the trail or overtaken a trigger or a change table, and {@link #repair}
   * may mend it.
   */
  boolean isDue(Snapshot known) {
    if (attached || settings.validateOnly() || (known.equals(inOrder) && !registersInDoubt)) {
      return false;
    } else if (registersInDoubt || lacksTrail(known.catalog())) {
      return true;
    } else if (!isOvertaken(known.catalog())) {
      inOrder = known;
      return false;
    }
    return writable && System.nanoTime() - nextRenewal >= 0;
  }

  /** A clean-up may have emptied the tables that list the feeds. */
  void distrustRegisters() {
    registersInDoubt = true;
  }

  void repair(Connection connection) throws SQLException {
    if (registersInDoubt || lacksTrail(auditor.catalog.snapshot().catalog())) {
      registersInDoubt = false;
      prepare(connection);
      auditor.shapes.forget();
    }
    if (writable) {
      // Keeps other threads from queueing behind the same locks, and a failure from repeating at
      // once.
      nextRenewal = System.nanoTime() + RENEWAL_PAUSE;
      Catalog current = auditor.currentCatalog(connection);
      renewChangeTables(connection, current);
      renewTriggers(connection, current);
      if (!isOvertaken(auditor.currentCatalog(connection))) {
        nextRenewal = System.nanoTime();
      }
    }
  }

  private boolean isOvertaken(Catalog catalog) {
    return !TriggerInstaller.needingRenewal(catalog).isEmpty() || changeTables.isDue(catalog);
  }

  // The trail has the entries meanwhile, and a change table that is made late gets them from there.
  private void renewChangeTables(Connection connection, Catalog current) {
    try {
      if (changeTables.isDue(current)) {
        changeTables.reconcile(
            connection, current, () -> auditor.currentCatalog(connection), false);
      }
    } catch (SQLException | AuditConfigException e) {
      LOG.warn("The change tables could not be brought up to date. {}", ErrorText.of(e));
    }
  }

  // Meanwhile the wrapper records what the triggers do not, so a failure need not stop the
  // application.
  private void renewTriggers(Connection connection, Catalog current) {
    for (AuditedTable table : TriggerInstaller.needingRenewal(current)) {
      try {
        auditor.masks.remember(table);
        auditor.shapes.store(connection, table.shape());
        if (!triggers.renew(connection, current, table)) {
          LOG.warn(
              "The triggers on {} are out of date, and it is too busy to renew them now.", table);
        }
      } catch (SQLException e) {
        LOG.warn("The triggers on {} are out of date, and could not be renewed.", table, e);
      }
    }
  }

  /** On a read-only database, a write must fail for that reason and not for the missing trail. */
  void checkWritable(Connection connection, Catalog known) throws SQLException {
    if (!writable && lacksTrail(known) && auditor.dialect.schema().isReadOnly(connection)) {
      throw new SQLException("The database is read-only.", "25006");
    }
  }

  private boolean lacksTrail(Catalog known) {
    return lacks(known, trail.trail());
  }

  private boolean lacks(Catalog known, String ownTable) {
    return known.objects().relationsNamed(Identifier.key(ownTable)).stream().noneMatch(trail::owns);
  }

  static void check(Catalog current, Settings settings) throws Refusal {
    current.checkConfiguration();
    List<Refusal> fatal = Obstacles.fatal(current);
    if (!fatal.isEmpty() && !settings.trial()) {
      fatal.stream().skip(1).forEach(fatal.get(0)::setNextException);
      throw fatal.get(0);
    }
    fatal.forEach(refusal -> LOG.warn("Only trial mode lets this pass. {}", refusal.getMessage()));
  }

  /**
   * Fixes what the masks may show, installs change tables and triggers, and puts the configuration
   * on record.
   */
  private void adopt(Connection connection, Catalog current) throws SQLException {
    Map<String, Object> tables = new TreeMap<>();
    for (AuditedTable table : current.auditedTables()) {
      if (table.problem() == null) {
        auditor.masks.remember(table);
        tables.put(
            table.toString(),
            new TreeMap<>(Map.of("capture", table.capture().name(), "shape", table.shape().id())));
        if (writable) {
          auditor.shapes.store(connection, table.shape());
        }
      }
    }
    // While the schema is still being built, the triggers that a migration will bring may be
    // missing.
    if (writable && !(starting && settings.validateOnly())) {
      changeTables.reconcile(connection, current, () -> auditor.currentCatalog(connection), true);
      if (triggers.reconcile(connection, current, settings.validateOnly())) {
        auditor.currentCatalog(connection);
      }
    }
    Obstacles.toCascades(auditor.catalog.snapshot().catalog())
        .forEach(refusal -> LOG.warn("{}", refusal.getMessage()));
    if (writable && !starting) {
      String detail =
          Json.write(new TreeMap<>(Map.of("tables", tables, "trial", settings.trial())));
      auditor.events.addIfChanged(connection, Events.Kind.CONFIGURATION, detail);
      FirstSnapshot.takePending(connection, auditor.trail(), current);
    }
  }
}
