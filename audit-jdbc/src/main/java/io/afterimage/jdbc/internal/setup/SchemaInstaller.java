package io.afterimage.jdbc.internal.setup;

import io.afterimage.internal.Json;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.TableDefinition;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.metadata.CapturePreconditions;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.schema.ChangeTableInstaller;
import io.afterimage.jdbc.internal.schema.DdlScriptRunner;
import io.afterimage.jdbc.internal.schema.LockWait;
import io.afterimage.jdbc.internal.schema.SubscriptionSurvey;
import io.afterimage.jdbc.internal.schema.TrailInstaller;
import io.afterimage.jdbc.internal.schema.TriggerInstaller;
import io.afterimage.jdbc.internal.store.EventTable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Installs the library's objects in the right order: first the trail, then what each audited table
 * needs. With {@code trail.ddl: validate} it fails where it would have to create something. Its
 * connections are in autocommit.
 */
final class SchemaInstaller {
  private static final Logger LOG = LoggerFactory.getLogger(SchemaInstaller.class);

  private final AuditRuntime runtime;
  private final Settings settings;
  private final TrailStatus status;
  private final TrailInstaller trail;
  private final TriggerInstaller triggers;
  private final ChangeTableInstaller changeTables;
  private final TriggerGapRecorder triggerGaps;

  SchemaInstaller(
      AuditRuntime runtime,
      TrailStatus status,
      ChangeTableInstaller changeTables,
      TriggerGapRecorder triggerGaps) {
    this.runtime = runtime;
    this.settings = runtime.settings;
    this.status = status;
    this.trail = new TrailInstaller(runtime.trail());
    this.triggers = new TriggerInstaller(runtime.trail());
    this.changeTables = changeTables;
    this.triggerGaps = triggerGaps;
  }

  /**
   * Installs the trail and the subscriptions.
   *
   * @return whether the trail was created or upgraded, which outdates an earlier catalog
   */
  boolean installTrail(Connection connection) throws SQLException {
    TrailInstaller.Outcome outcome = trail.installOrValidate(connection);
    status.setWritable(outcome != TrailInstaller.Outcome.READ_ONLY);
    if (status.isWritable()) {
      changeTables.start(connection);
      if (!leavesToMigrations()) {
        installSubscriptions(connection);
      }
    }
    return outcome == TrailInstaller.Outcome.INSTALLED;
  }

  void installSubscriptions(Connection connection) throws SQLException {
    new SubscriptionSurvey(runtime.dialect, runtime.trailNames).reconcile(connection, settings);
  }

  /** In validate mode, a migration may yet bring the subscriptions, change tables and triggers. */
  private boolean leavesToMigrations() {
    return settings.validateOnly() && status.state() != StartupState.CHECKED;
  }

  /**
   * Accepts the audited tables' present columns as the ones that the masks were written for, and
   * installs the tables' shapes, change tables and triggers.
   *
   * @return the catalog with the triggers as they are afterwards
   */
  Catalog installForTables(Connection connection, Catalog catalog) throws SQLException {
    Optional<String> lacking =
        status.isWritable() ? trail.lackOfPrivileges(connection, catalog) : Optional.empty();
    if (lacking.isPresent()) {
      throw new SQLException(lacking.get(), "42501");
    }
    for (AuditedTable table : catalog.auditedTables()) {
      if (table.problem() == null) {
        runtime.tables.markChecked(table);
        if (status.isWritable()) {
          runtime.shapes.store(connection, table.shape());
        }
      }
    }
    Catalog installed = catalog;
    if (status.isWritable()) {
      new DdlScriptRunner(runtime.dialect.schema()).protectTrail(connection, LockWait.PERSISTENT);
      if (!leavesToMigrations()) {
        changeTables.reconcile(
            connection, catalog, any -> runtime.currentCatalog(connection), LockWait.PERSISTENT);
        installed = installTriggers(connection, catalog);
      }
    }
    CapturePreconditions.forAllCascades(installed)
        .forEach(refusal -> LOG.warn("{}", refusal.getMessage()));
    return installed;
  }

  private Catalog installTriggers(Connection connection, Catalog catalog) throws SQLException {
    // In validate mode, missing triggers fail the start, so a gap begun here would never be ended.
    if (!settings.validateOnly()) {
      triggerGaps.update(connection, catalog);
    }
    boolean changed = triggers.reconcile(connection, catalog, settings.validateOnly());
    Catalog installed = changed ? runtime.currentCatalog(connection) : catalog;
    triggerGaps.update(connection, installed);
    return installed;
  }

  /** Writes a CONFIGURATION event, unless the last one says the same. */
  void recordConfiguration(Connection connection, Catalog catalog) throws SQLException {
    List<AuditedTable> audited =
        catalog.auditedTables().stream().filter(table -> table.problem() == null).toList();
    List<TableId> ids = audited.stream().map(table -> TableId.of(table.relation())).toList();
    Map<TableId, TableDefinition> definitions =
        runtime.dialect.types().definitionsOf(connection, ids);
    Map<String, Object> tables = new TreeMap<>();
    for (AuditedTable table : audited) {
      Map<String, Object> json =
          new TreeMap<>(Map.of("capture", table.capture().name(), "shape", table.shape().id()));
      // The shape does not say this, and the table may have a constraint by the time it is read.
      if (!table.keyless() && !table.hasUniqueKey()) {
        json.put("keyWithoutConstraint", true);
      }
      TableDefinition definition = definitions.get(TableId.of(table.relation()));
      if (definition != null && definition.names().equals(Column.names(table.layout().columns()))) {
        json.put(TableDefinition.MEMBER, definition.withoutColumns());
      }
      tables.put(table.toString(), json);
    }
    String detail = Json.write(new TreeMap<>(Map.of("tables", tables, "trial", settings.trial())));
    runtime.events.addIfChanged(connection, EventTable.Kind.CONFIGURATION, detail);
  }
}
