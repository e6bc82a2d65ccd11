package io.afterimage.jdbc.internal.capture;

import io.afterimage.Capture;
import io.afterimage.internal.Json;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.schema.Installer;
import io.afterimage.jdbc.internal.schema.TriggerInstaller;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.store.Events;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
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

  private final Auditor auditor;
  private final Settings settings;
  private final TrailNames trail;
  private final Installer installer;
  private final TriggerInstaller triggers;
  private volatile boolean starting;
  private volatile boolean writable;
  private volatile @Nullable Snapshot inOrder;
  private volatile long nextRenewal = System.nanoTime();

  Upkeep(Auditor auditor, TrailNames trail) {
    this.auditor = auditor;
    this.settings = auditor.settings;
    this.trail = trail;
    this.installer = new Installer(auditor.dialect.schema(), trail, settings);
    this.triggers = new TriggerInstaller(auditor.dialect.triggers());
    this.starting = settings.deferTableCheck();
  }

  /** Installs or validates everything, and checks the tables unless that is deferred. */
  public void start(Connection connection) throws SQLException {
    // A configuration that is rejected leaves nothing behind in the database.
    if (!starting) {
      check(auditor.catalog.snapshot().catalog());
    }
    writable = installer.prepare(connection);
    adopt(connection, auditor.currentCatalog(connection));
  }

  /** Checks the configuration against the schema as it is now. */
  public void checkTables(Connection connection) throws SQLException {
    if (starting) {
      auditor.catalog.load(connection).catalog().checkConfiguration();
      auditor.masks.forget();
      starting = false;
    }
    Catalog current = auditor.currentCatalog(connection);
    check(current);
    adopt(connection, current);
  }

  /** The script that does what {@link #start} would. */
  public String script(Connection connection) throws SQLException {
    Catalog current = auditor.currentCatalog(connection);
    List<String> statements = new ArrayList<>(installer.statements(connection));
    if (!starting
        && settings.tables().stream()
            .anyMatch(rule -> settings.captureOf(rule) == Capture.TRIGGER)) {
      check(current);
    }
    statements.addAll(triggers.statements(connection, current));
    return Installer.script(statements);
  }

  public String triggerRemovalScript(Connection connection) throws SQLException {
    return Installer.script(triggers.removal(auditor.currentCatalog(connection)));
  }

  /** Whether DDL has dropped the trail or overtaken a trigger, and {@link #repair} may mend it. */
  boolean isDue(Snapshot known) {
    if (settings.validateOnly() || known.equals(inOrder)) {
      return false;
    } else if (lacksTrail(known.catalog())) {
      return true;
    } else if (TriggerInstaller.needingRenewal(known.catalog()).isEmpty()) {
      inOrder = known;
      return false;
    }
    return writable && System.nanoTime() - nextRenewal >= 0;
  }

  void repair(Connection connection) throws SQLException {
    if (lacksTrail(auditor.catalog.snapshot().catalog())) {
      writable = installer.prepare(connection);
      auditor.shapes.forget();
    }
    if (writable) {
      // Keeps other threads from queueing behind the same locks, and a failure from repeating at
      // once.
      nextRenewal = System.nanoTime() + RENEWAL_PAUSE;
      renewTriggers(connection, auditor.currentCatalog(connection));
      if (TriggerInstaller.needingRenewal(auditor.currentCatalog(connection)).isEmpty()) {
        nextRenewal = System.nanoTime();
      }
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
    return known.objects().relationsNamed(Identifier.key(trail.trail())).stream()
        .noneMatch(trail::owns);
  }

  private void check(Catalog current) throws Refusal {
    current.checkConfiguration();
    List<Refusal> fatal = Obstacles.fatal(current);
    if (!fatal.isEmpty() && !settings.trial()) {
      fatal.stream().skip(1).forEach(fatal.get(0)::setNextException);
      throw fatal.get(0);
    }
    fatal.forEach(refusal -> LOG.warn("Only trial mode lets this pass. {}", refusal.getMessage()));
  }

  /** Fixes what the masks may show, installs the triggers, and puts the configuration on record. */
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
    if (writable
        && !(starting && settings.validateOnly())
        && triggers.reconcile(connection, current, settings.validateOnly())) {
      auditor.currentCatalog(connection);
    }
    Obstacles.toCascades(auditor.catalog.snapshot().catalog())
        .forEach(refusal -> LOG.warn("{}", refusal.getMessage()));
    if (writable && !starting) {
      String detail =
          Json.write(new TreeMap<>(Map.of("tables", tables, "trial", settings.trial())));
      auditor.events.addIfChanged(connection, Events.Kind.CONFIGURATION, detail);
    }
  }
}
