package io.afterimage.jdbc.internal.schema;

import io.afterimage.Capture;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.CaptureTrigger;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.spi.CaptureTriggers;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.TypeMapping;
import io.afterimage.jdbc.internal.spi.common.OutdatedTriggerPeriod;
import io.afterimage.jdbc.internal.store.EventTable;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Brings the triggers into line with the configuration. Its connections are in autocommit. */
public final class TriggerInstaller {

  private final CaptureTriggers triggers;
  private final DdlScriptRunner scripts;
  private final TypeMapping values;
  private final EventTable events;

  public TriggerInstaller(Trail trail) {
    Dialect dialect = trail.dialect();
    this.values = dialect.types();
    this.events = new EventTable(trail);
    this.triggers = dialect.triggers();
    this.scripts = new DdlScriptRunner(dialect.schema());
  }

  /**
   * Installs, renews and removes triggers as needed, and returns whether it changed any. In
   * validate mode it fails instead.
   */
  public boolean reconcile(Connection connection, Catalog catalog, boolean validateOnly)
      throws SQLException {
    List<String> faults = faults(catalog);
    if (validateOnly && !faults.isEmpty()) {
      throw new SQLException(String.join(". ", faults) + ". " + TrailInstaller.REMEDY, "55000");
    }
    for (AuditedTable table : catalog.auditedTables()) {
      String fault = fault(catalog, table);
      if (fault != null) {
        scripts.require(
            connection, script(connection, catalog, table, true), LockWait.PERSISTENT, fault);
        recordOutdatedPeriods(connection, catalog, table);
      }
    }
    for (Relation table : leftOutWithTriggers(catalog)) {
      scripts.require(
          connection,
          triggers.removal(catalog, List.of(table)),
          LockWait.PERSISTENT,
          leftOutFault(table));
    }
    return !faults.isEmpty();
  }

  /** All that {@link #reconcile} would mend, each as a sentence without its full stop. */
  public static List<String> faults(Catalog catalog) {
    return Stream.concat(
            catalog.auditedTables().stream()
                .flatMap(table -> Stream.ofNullable(fault(catalog, table))),
            leftOutWithTriggers(catalog).stream().map(TriggerInstaller::leftOutFault))
        .toList();
  }

  /** The tables that are left out, and their partitions, as far as they have capture triggers. */
  private static List<Relation> leftOutWithTriggers(Catalog catalog) {
    ObjectIndex objects = catalog.objects();
    return catalog.leftOutTables().stream()
        .flatMap(table -> objects.withDescendants(table).stream())
        .filter(part -> objects.captureTrigger(part) != null && catalog.tableOf(part) == null)
        .distinct()
        .toList();
  }

  private static String leftOutFault(Relation table) {
    return "The triggers on " + table + " are installed, but it is left out";
  }

  /**
   * What is wrong with the table's triggers, as a sentence without its full stop; null if nothing
   * is.
   */
  public static @Nullable String fault(Catalog catalog, AuditedTable table) {
    if (table.capture() == Capture.PROXY && !partitionsWithTriggers(catalog, table).isEmpty()) {
      return "The triggers on " + table + " are installed, but it has capture: proxy";
    }
    CaptureTrigger installed = catalog.objects().captureTrigger(table.relation());
    if (wantsTriggers(table) && installed != null && installed.unreadable()) {
      return "The triggers on " + table + " cannot be checked without the TRIGGER privilege";
    }
    return wantsTriggers(table)
            && !allTriggers(
                catalog, table, t -> t.sound() && t.signature().equals(table.signature()))
        ? "The triggers on " + table + " are missing, disabled or out of date"
        : null;
  }

  /**
   * The tables whose triggers DDL has left missing or out of date. Triggers from another
   * configuration are not among them, or two instances would keep replacing each other's.
   */
  public static List<AuditedTable> outdatedByDdl(Catalog catalog) {
    return catalog.auditedTables().stream()
        .filter(
            table -> wantsTriggers(table) && !allTriggers(catalog, table, CaptureTrigger::sound))
        .toList();
  }

  /** As {@link #outdatedByDdl}, plus the tables whose triggers record the wrong columns. */
  public static List<AuditedTable> notAsConfigured(Catalog catalog) {
    return catalog.auditedTables().stream()
        .filter(table -> wantsTriggers(table) && fault(catalog, table) != null)
        .toList();
  }

  /** Returns false if the table was busy. */
  public boolean renew(Connection connection, Catalog catalog, AuditedTable table)
      throws SQLException {
    boolean renewed =
        scripts.run(connection, script(connection, catalog, table, true), LockWait.BRIEF);
    if (renewed) {
      recordOutdatedPeriods(connection, catalog, table);
    }
    return renewed;
  }

  /**
   * Writes a GAP event for what the table's triggers may have missed until their renewal.
   *
   * @param catalog from before the renewal
   */
  public void recordOutdatedPeriods(Connection connection, Catalog catalog, AuditedTable table)
      throws SQLException {
    if (!wantsTriggers(table) || catalog.objects().captureTrigger(table.relation()) == null) {
      return;
    }
    for (OutdatedTriggerPeriod period : triggers.outdatedPeriods(connection, catalog, table)) {
      events.addPastGap(
          connection,
          table.relation(),
          period.detail(),
          values.time(period.since()),
          values.time(values.now(connection)));
    }
  }

  /** The statements that {@link #reconcile} would run on a database with these tables. */
  public List<String> statements(Connection connection, Catalog catalog) throws SQLException {
    List<String> statements = new ArrayList<>();
    if (catalog.auditedTables().stream().anyMatch(TriggerInstaller::wantsTriggers)) {
      statements.addAll(triggers.setUp());
    }
    for (AuditedTable table : catalog.auditedTables()) {
      statements.addAll(script(connection, catalog, table, false));
    }
    statements.addAll(triggers.removal(catalog, leftOutWithTriggers(catalog)));
    return statements;
  }

  /**
   * The statements that drop every trigger of this trail, also from tables that are not configured.
   */
  public List<String> removal(Catalog catalog) {
    ObjectIndex objects = catalog.objects();
    List<String> statements =
        new ArrayList<>(
            triggers.removal(
                catalog,
                objects.contents().captureTriggers().stream()
                    .map(t -> objects.get(t.relation()))
                    .toList()));
    statements.addAll(triggers.tearDown());
    return statements;
  }

  private List<String> script(
      Connection connection, Catalog catalog, AuditedTable table, boolean withSetUp)
      throws SQLException {
    if (!wantsTriggers(table)) {
      return table.capture() == Capture.PROXY
          ? triggers.removal(catalog, partitionsWithTriggers(catalog, table))
          : List.of();
    }
    List<String> statements = new ArrayList<>(withSetUp ? triggers.setUp() : List.of());
    statements.addAll(triggers.installation(connection, catalog, table));
    return statements;
  }

  private static boolean wantsTriggers(AuditedTable table) {
    return table.capture() == Capture.TRIGGER && table.problem() == null;
  }

  private static boolean allTriggers(
      Catalog catalog, AuditedTable table, Predicate<CaptureTrigger> test) {
    return catalog.partsOf(table).stream()
        .map(catalog.objects()::captureTrigger)
        .allMatch(t -> t != null && test.test(t));
  }

  private static List<Relation> partitionsWithTriggers(Catalog catalog, AuditedTable table) {
    return catalog.partsOf(table).stream()
        .filter(partition -> catalog.objects().captureTrigger(partition) != null)
        .toList();
  }
}
