package io.afterimage.jdbc.internal.setup;

import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.EarlierShapes;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.feed.InitialSnapshot;
import io.afterimage.jdbc.internal.metadata.MetadataView;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.schema.ChangeTableInstaller;
import io.afterimage.jdbc.internal.schema.TrailInstaller;
import io.afterimage.jdbc.internal.store.ShapeReader;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * Takes an audited DataSource from one {@link StartupState} to the next. The connections that it is
 * given are in autocommit and have not been handed to the application.
 */
public final class Startup {
  private final AuditRuntime runtime;
  private final Settings settings;
  private final Runnable forgetPlans;
  private final TrailStatus status;
  private final SchemaInstaller installer;
  private final SchemaRenewer renewer;
  private final StartupLog log;

  /** {@code forgetPlans} is called when cached statement plans no longer hold. */
  public Startup(AuditRuntime runtime, Runnable forgetPlans) {
    this.runtime = runtime;
    this.settings = runtime.settings;
    this.forgetPlans = forgetPlans;
    this.log = new StartupLog(runtime.trailNames.id(TrailNames.ENTRIES));
    this.status = new TrailStatus(runtime);
    ChangeTableInstaller changeTables =
        new ChangeTableInstaller(runtime.dialect, runtime.trailNames, settings);
    TriggerGapRecorder triggerGaps = new TriggerGapRecorder(runtime);
    this.installer = new SchemaInstaller(runtime, status, changeTables, triggerGaps);
    this.renewer =
        new SchemaRenewer(runtime, status, installer, changeTables, triggerGaps, forgetPlans);
    runtime.metadata.listen(renewer);
  }

  public TrailStatus trailStatus() {
    return status;
  }

  public SchemaRenewer renewer() {
    return renewer;
  }

  /** Starts in ATTACHED, and changes nothing in the database. */
  public void attach(Connection connection) throws SQLException {
    new TrailInstaller(runtime.trail()).checkUsable(connection);
    status.setWritable(!runtime.dialect.schema().isReadOnly(connection));
    if (status.isWritable() && status.existsNow(new MetadataView(connection, runtime.metadata))) {
      keepEarlierShapes(connection);
    }
    // Reading the catalog shows the masks the columns as they are before any migration.
    runtime.currentCatalog(connection);
  }

  /** Starts in CHECKED, or in INSTALLED if the check of the tables is deferred. */
  public void wrap(Connection connection) throws SQLException {
    if (settings.deferTableCheck()) {
      status.moveTo(StartupState.INSTALLED);
      installer.installTrail(connection);
      if (status.isWritable()) {
        keepEarlierShapes(connection);
      }
      Catalog catalog = runtime.currentCatalog(connection);
      installForTables(connection, catalog);
      log.beforeCheck(catalog);
    } else {
      // The check comes first, so that a rejected configuration leaves nothing in the database.
      Catalog catalog = runtime.currentCatalog(connection);
      StartupCheck.run(catalog, settings, new InstallationCheck(runtime, connection)::addProblems);
      status.moveTo(StartupState.CHECKED);
      installAll(connection, catalog);
      log.afterCheck(catalog);
    }
  }

  /** Moves on to where {@link #wrap} would have started, if the state is not there yet. */
  public void wrapAgain() throws SQLException {
    if (settings.deferTableCheck()) {
      install();
    } else if (status.state() != StartupState.CHECKED) {
      checkTables();
    }
  }

  /** Moves from ATTACHED to INSTALLED. In another state it does nothing. */
  public void install() throws SQLException {
    if (status.state() == StartupState.ATTACHED) {
      runtime.trail().borrow(this::install);
    }
  }

  private boolean install(Connection connection) throws SQLException {
    installer.installTrail(connection);
    installForTables(connection, runtime.currentCatalog(connection));
    status.moveTo(StartupState.INSTALLED);
    return true;
  }

  /** Moves from any state to CHECKED, and checks the tables as they are now. */
  public void checkTables() throws SQLException {
    runtime.trail().borrow(this::checkTables);
  }

  private boolean checkTables(Connection connection) throws SQLException {
    InstallationCheck installation = new InstallationCheck(runtime, connection);
    // Columns that DDL has put in doubt stay masked unless the configuration fits the tables.
    Catalog before = runtime.currentCatalog(connection);
    StartupCheck.checkConfiguration(before.asConfigured(), settings, installation::addProblems);
    if (status.state() == StartupState.ATTACHED) {
      installAll(connection, before);
    }
    if (status.state() != StartupState.CHECKED) {
      status.moveTo(StartupState.CHECKED);
      // Validate mode has left the subscriptions to the migrations until now.
      if (status.isWritable() && settings.validateOnly()) {
        installer.installSubscriptions(connection);
      }
    }
    applyConfiguration(EarlierShapes.NONE);
    Catalog catalog = runtime.currentCatalog(connection);
    StartupCheck.run(catalog, settings, installation::addProblems);
    installForTables(connection, catalog);
    log.afterCheck(catalog);
    return true;
  }

  private void installAll(Connection connection, Catalog catalog) throws SQLException {
    // If the catalog lacks the trail and we did not create it, another instance just has.
    boolean outdated = installer.installTrail(connection) || !status.exists();
    installForTables(connection, outdated ? runtime.currentCatalog(connection) : catalog);
  }

  private void installForTables(Connection connection, Catalog catalog) throws SQLException {
    renewer.markUpToDate(installer.installForTables(connection, catalog));
    if (status.isWritable() && status.state() == StartupState.CHECKED) {
      installer.recordConfiguration(connection, catalog);
      InitialSnapshot.takePending(connection, runtime.trail(), catalog);
    }
  }

  /** Keeps what the previous start audited or masked in force until the tables are checked. */
  private void keepEarlierShapes(Connection connection) throws SQLException {
    applyConfiguration(
        new ShapeReader(runtime.trailNames, runtime.dialect.fragments()).lastInForce(connection));
  }

  private void applyConfiguration(EarlierShapes alsoInForce) {
    runtime.tables.reset(alsoInForce);
    runtime.metadata.forgetLayouts();
    forgetPlans.run();
  }
}
