package io.afterimage.jdbc.internal.capture;

import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.feed.FirstSnapshot;
import io.afterimage.jdbc.internal.schema.AuditorGrants;
import io.afterimage.jdbc.internal.schema.ChangeTableSurvey;
import io.afterimage.jdbc.internal.schema.Grants;
import io.afterimage.jdbc.internal.schema.Installer;
import io.afterimage.jdbc.internal.schema.SubscriptionSurvey;
import io.afterimage.jdbc.internal.schema.TriggerInstaller;
import io.afterimage.jdbc.internal.store.Events;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The DDL that brings a database into line with a configuration, in scripts that each stand alone.
 */
public final class SetupScript {
  private final Auditor auditor;
  private final Connection connection;
  private final Catalog catalog;
  private final Installer installer;
  private final TriggerInstaller triggers;

  /** The connection is in autocommit. */
  public SetupScript(Auditor auditor, Connection connection) throws SQLException {
    this.auditor = auditor;
    this.connection = connection;
    this.catalog = auditor.currentCatalog(connection);
    this.installer = new Installer(auditor.dialect, auditor.trailNames, auditor.settings);
    this.triggers = new TriggerInstaller(auditor.trail());
  }

  /** Everything that starting would do, and then the grants for these users. */
  public List<List<String>> installation(
      List<String> users, List<String> maintainers, List<String> auditors) throws SQLException {
    Settings settings = auditor.settings;
    if (!settings.deferTableCheck()) {
      Upkeep.check(catalog, settings);
    }
    auditor.dialect.schema().checkServer(connection);
    installer.checkPresent(connection);
    List<List<String>> steps = new ArrayList<>(List.of(installer.statements(connection)));
    ChangeTableSurvey changeTables =
        new ChangeTableSurvey(connection, auditor.dialect, auditor.trailNames, catalog);
    steps.addAll(changeTables.steps());
    subscriptions().forEach(task -> steps.addAll(task.steps()));
    steps.add(triggers.statements(connection, catalog));
    for (String user : users) {
      steps.add(
          Grants.of(
              auditor.dialect,
              auditor.trailNames,
              settings.keepsTrail(),
              changeTables.tables(),
              user));
    }
    for (String user : maintainers) {
      steps.add(
          Grants.forMaintenance(auditor.dialect, auditor.trailNames, changeTables.tables(), user));
      steps.addAll(
          AuditorGrants.forMaintenance(connection, auditor.dialect.schema(), catalog, user));
    }
    for (String user : auditors) {
      steps.addAll(
          AuditorGrants.steps(
              connection, auditor.dialect.schema(), auditor.trailNames, catalog, user));
    }
    steps.add(auditor.dialect.schema().rowSecurity().protection(true));
    steps.removeIf(List::isEmpty);
    return steps;
  }

  private List<SubscriptionSurvey.Task> subscriptions() throws SQLException {
    return new SubscriptionSurvey(auditor.dialect, auditor.trailNames)
        .tasks(connection, auditor.settings);
  }

  /** For the instance whose script has just been run. */
  public void reportLapses() throws SQLException {
    for (AuditedTable table : catalog.auditedTables()) {
      triggers.reportLapses(connection, catalog, table);
    }
    auditor.triggerGaps.review(connection, catalog);
    auditor.triggerGaps.review(connection, auditor.currentCatalog(connection));
  }

  /** What follows the installation and is not DDL. */
  public void takeSnapshots() throws SQLException {
    if (!auditor.settings.deferTableCheck()) {
      FirstSnapshot.takePending(connection, auditor.trail(), catalog);
    }
  }

  public List<String> triggerRemoval() throws SQLException {
    return triggers.removal(auditor.wholeCatalog(connection));
  }

  /** What keeps the configuration from being carried out now, each as a sentence. */
  public List<String> faults() throws SQLException {
    catalog.checkConfiguration();
    List<String> faults = new ArrayList<>();
    List<String> missing = installer.checkPresent(connection);
    if (installer.isOutdated(connection)) {
      faults.add(installer.outdated());
    } else if (!missing.isEmpty()) {
      faults.add(
          "The trail is not installed: "
              + (missing.contains(auditor.trailNames.sql())
                  ? auditor.trailNames.sql()
                  : String.join(", ", missing))
              + " not found.");
    } else {
      if (!auditor.dialect.schema().isReadOnly(connection)) {
        auditor.dialect.schema().checkServer(connection);
        Optional<String> lacking = installer.lackOfPrivileges(connection);
        if (lacking.isPresent()) {
          // The remaining checks could fail for the same reason.
          return List.of(lacking.get());
        }
      }
      if (auditor.dialect.schema().rowSecurity().isProtectionDue(connection)) {
        faults.add("The trail's row-level security or its writers' grants are not up to date.");
      }
      long gaps = auditor.events.countSinceConfigured(connection, Events.Kind.GAP);
      if (gaps > 0) {
        faults.add(
            "The trail has "
                + gaps
                + " GAP events, for writes that may have gone unrecorded. See "
                + auditor.trailNames.id(TrailNames.EVENT)
                + ".");
      }
    }
    new ChangeTableSurvey(connection, auditor.dialect, auditor.trailNames, catalog)
        .tasks()
        .forEach(task -> faults.add(task + "."));
    subscriptions().stream()
        .filter(task -> task.fault() != null)
        .forEach(task -> faults.add(task.fault() + "."));
    for (AuditedTable table : catalog.auditedTables()) {
      String fault = TriggerInstaller.fault(catalog, table);
      if (fault != null) {
        faults.add(fault + ".");
      }
    }
    return faults;
  }
}
