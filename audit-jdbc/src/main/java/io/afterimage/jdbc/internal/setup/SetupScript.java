package io.afterimage.jdbc.internal.setup;

import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.feed.InitialSnapshot;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.schema.ApplicationGrants;
import io.afterimage.jdbc.internal.schema.AuditorGrants;
import io.afterimage.jdbc.internal.schema.ChangeTableSurvey;
import io.afterimage.jdbc.internal.schema.SubscriptionSurvey;
import io.afterimage.jdbc.internal.schema.TrailInstaller;
import io.afterimage.jdbc.internal.schema.TriggerInstaller;
import io.afterimage.jdbc.internal.store.EventTable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Does the work of {@code AuditSetup}: lists the faults of an installation, and the DDL that mends
 * them. The DDL is split into scripts that can each be committed alone.
 */
public final class SetupScript {
  private final AuditRuntime runtime;
  private final Connection connection;
  private final Catalog catalog;
  private final TrailInstaller installer;
  private final TriggerInstaller triggers;

  /** The connection is in autocommit. */
  public SetupScript(AuditRuntime runtime, Connection connection) throws SQLException {
    this.runtime = runtime;
    this.connection = connection;
    this.catalog = runtime.currentCatalog(connection);
    this.installer = new TrailInstaller(runtime.trail());
    this.triggers = new TriggerInstaller(runtime.trail());
  }

  /** All the DDL that start-up would run, and then the grants for these users. */
  public List<List<String>> installation(
      List<String> users, List<String> maintainers, List<String> auditors) throws SQLException {
    Settings settings = runtime.settings;
    if (!settings.deferTableCheck()) {
      // The script itself mends what is missing, so only the configuration can be at fault.
      StartupCheck.run(catalog, settings, (tables, problems) -> {});
    }
    runtime.dialect.schema().checkServer(connection);
    installer.checkUsable(connection);
    List<List<String>> steps = new ArrayList<>(List.of(installer.statements(connection)));
    ChangeTableSurvey changeTables =
        new ChangeTableSurvey(connection, runtime.dialect, runtime.trailNames, catalog);
    steps.addAll(changeTables.steps());
    subscriptions().forEach(task -> steps.addAll(task.steps()));
    steps.add(triggers.statements(connection, catalog));
    for (String user : users) {
      steps.add(runtime.dialect.schema().grantsOnSchemas(installer.schemasOf(catalog), user));
      steps.add(
          ApplicationGrants.of(
              runtime.dialect,
              runtime.trailNames,
              settings.keepsTrail(),
              changeTables.tables(),
              user));
    }
    for (String user : maintainers) {
      steps.add(
          ApplicationGrants.forMaintenance(
              runtime.dialect, runtime.trailNames, changeTables.tables(), user));
      steps.addAll(
          AuditorGrants.forMaintenance(connection, runtime.dialect.schema(), catalog, user));
    }
    for (String user : auditors) {
      steps.addAll(
          AuditorGrants.steps(
              connection, runtime.dialect.schema(), runtime.trailNames, catalog, user));
    }
    steps.add(runtime.dialect.schema().rowSecurity().protection(true));
    steps.removeIf(List::isEmpty);
    return steps;
  }

  private List<SubscriptionSurvey.Task> subscriptions() throws SQLException {
    return new SubscriptionSurvey(runtime.dialect, runtime.trailNames)
        .tasks(connection, runtime.settings);
  }

  /**
   * Called after the script has run. Writes GAP events for triggers that were missing or outdated.
   */
  public void recordGaps() throws SQLException {
    for (AuditedTable table : catalog.auditedTables()) {
      triggers.recordOutdatedPeriods(connection, catalog, table);
    }
    TriggerGapRecorder triggerGaps = new TriggerGapRecorder(runtime);
    triggerGaps.update(connection, catalog);
    triggerGaps.update(connection, runtime.currentCatalog(connection));
  }

  /** Takes the snapshots that new subscriptions begin with. */
  public void takeSnapshots() throws SQLException {
    if (!runtime.settings.deferTableCheck()) {
      InitialSnapshot.takePending(connection, runtime.trail(), catalog);
    }
  }

  public List<String> triggerRemoval() throws SQLException {
    return triggers.removal(runtime.wholeCatalog(connection));
  }

  /** What is missing, disabled or out of date, each as a sentence. */
  public List<String> faults() throws SQLException {
    catalog.checkConfiguration();
    List<String> faults = new ArrayList<>();
    List<String> missing = installer.checkUsable(connection);
    if (installer.isOutdated(connection)) {
      faults.add(installer.outdatedMessage());
    } else if (!missing.isEmpty()) {
      faults.add(
          "The trail is not installed: "
              + (missing.contains(runtime.trailNames.sql())
                  ? runtime.trailNames.sql()
                  : String.join(", ", missing))
              + " not found.");
    } else {
      if (!runtime.dialect.schema().isReadOnly(connection)) {
        runtime.dialect.schema().checkServer(connection);
        Optional<String> lacking = installer.lackOfPrivileges(connection);
        if (lacking.isEmpty()) {
          lacking = installer.lackOfPrivileges(connection, catalog);
        }
        if (lacking.isPresent()) {
          // The remaining checks could fail for the same reason.
          return List.of(lacking.get());
        }
      }
      if (runtime.dialect.schema().rowSecurity().isProtectionDue(connection)) {
        faults.add("The trail's row-level security or its writers' grants are not up to date.");
      }
      long gaps = runtime.events.countSinceConfigured(connection, EventTable.Kind.GAP);
      if (gaps > 0) {
        faults.add(
            "The trail has "
                + gaps
                + " GAP events, for writes that may have gone unrecorded. See "
                + runtime.trailNames.id(TrailNames.EVENT)
                + ".");
      }
    }
    new ChangeTableSurvey(connection, runtime.dialect, runtime.trailNames, catalog)
        .tasks()
        .forEach(task -> faults.add(task + "."));
    subscriptions().stream()
        .filter(task -> task.fault() != null)
        .forEach(task -> faults.add(task.fault() + "."));
    TriggerInstaller.faults(catalog).forEach(fault -> faults.add(fault + "."));
    return faults;
  }
}
