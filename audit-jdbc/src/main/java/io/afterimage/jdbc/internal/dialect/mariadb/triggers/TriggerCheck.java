package io.afterimage.jdbc.internal.dialect.mariadb.triggers;

import io.afterimage.jdbc.internal.catalog.CaptureTrigger;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.CatalogAccess;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.SessionRegistry;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.InformationSchema;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.InformationSchema.Row;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.MariaInstalledTriggers;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.ShowCreateTable;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.spi.common.StalePlanException;
import io.afterimage.jdbc.internal.spi.common.Supervisor;
import io.afterimage.jdbc.internal.spi.common.Transaction;
import io.afterimage.jdbc.internal.spi.common.TransactionLocalSet;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * Checks that capture triggers still exist and fit their tables. It takes a table's metadata lock,
 * which also covers its triggers, so one check holds until the transaction ends.
 *
 * <p>It compares SHOW CREATE TABLE and SHOW CREATE TRIGGER with what the plan expects, which takes
 * one round trip. Only if they differ does it ask the far slower {@code information_schema}.
 */
public final class TriggerCheck {
  private record CheckedTrigger(CaptureTrigger triggers, ChangeKind event) {}

  /** A SHOW CREATE statement, and a test of the definition in one column of its result. */
  private record Probe(String statement, int column, Predicate<String> isAsExpected) {}

  private record Markers(TableLayout layout, String signature, String text) {}

  private static final TransactionLocalSet<CheckedTrigger> CHECKED =
      TransactionLocalSet.untilReset();

  private final MariaInstalledTriggers installed;
  private final CatalogAccess catalogAccess;
  private final Server server;
  private final SessionRegistry sessions;
  // Markers and names are hashes, which are too slow to compute for each transaction.
  private final Map<TableId, Markers> markers = new ConcurrentHashMap<>();

  public TriggerCheck(TrailNames names, CatalogAccess catalog) {
    this.catalogAccess = catalog;
    this.server = catalog.server();
    this.sessions = catalog.sessions();
    this.installed = new MariaInstalledTriggers(names);
  }

  /**
   * Checks the triggers for these events, unless the transaction has done so already.
   *
   * @param leading a DO statement to run first, in the same round trip, or ""
   * @throws StalePlanException if a trigger has gone or is outdated
   */
  void run(
      Connection connection,
      Transaction transaction,
      Catalog catalog,
      List<Relation> tables,
      Set<ChangeKind> events,
      String leading,
      Supervisor supervisor)
      throws SQLException {
    String pending = leading;
    for (Relation table : tables) {
      CaptureTrigger known = catalog.objects().requireCaptureTrigger(table);
      List<CheckedTrigger> unchecked = new ArrayList<>();
      for (ChangeKind event : events) {
        CheckedTrigger trigger = new CheckedTrigger(known, event);
        if (!CHECKED.contains(transaction, trigger)) {
          unchecked.add(trigger);
        }
      }
      if (!unchecked.isEmpty()) {
        sessions.of(connection).markLibraryQuery();
        if (!isAsPlanned(connection, table, probes(catalog, table, unchecked), pending, supervisor)
            && !isUpToDate(connection, table)) {
          throw new StalePlanException(true);
        }
        pending = "";
        unchecked.forEach(trigger -> CHECKED.add(transaction, trigger));
      }
    }
    if (!pending.isEmpty()) {
      Jdbc.execute(connection, pending);
    }
  }

  private List<Probe> probes(Catalog catalog, Relation table, List<CheckedTrigger> triggers) {
    TableLayout layout = catalog.layout(table);
    List<Probe> probes = new ArrayList<>();
    probes.add(
        new Probe(
            server.showCreateTable(MariaText.name(table), true),
            2,
            text -> ShowCreateTable.parse(text).matches(layout)));
    for (CheckedTrigger trigger : triggers) {
      // A renamed table takes its triggers along, so the trigger's table is compared too.
      String place =
          " AFTER " + trigger.event() + " ON " + MariaText.quote(table.name()) + " FOR EACH ROW";
      String expected = markers(table, layout, trigger.triggers().signature());
      String name =
          trigger.triggers().handles().stream()
              .filter(it -> it.endsWith(MariaTriggers.suffix(trigger.event())))
              .findFirst()
              .orElse(installed.prefix());
      probes.add(
          new Probe(
              "SHOW CREATE TRIGGER " + MariaText.name(table.schema(), name),
              3,
              text -> text.contains(place) && text.contains(expected)));
    }
    return probes;
  }

  private String markers(Relation table, TableLayout layout, String signature) {
    Markers known = markers.get(TableId.of(table));
    if (known == null || !known.layout().equals(layout) || !known.signature().equals(signature)) {
      known =
          new Markers(layout, signature, "'" + installed.markers(table, layout, signature) + "'");
      markers.put(TableId.of(table), known);
    }
    return known.text();
  }

  private boolean isAsPlanned(
      Connection connection,
      Relation table,
      List<Probe> probes,
      String leading,
      Supervisor supervisor)
      throws SQLException {
    List<String> statements = new ArrayList<>();
    statements.add(
        (leading.isEmpty() ? "DO " : leading + ", ") + MariaText.takeMetadataLock(table));
    probes.forEach(probe -> statements.add(probe.statement()));
    try {
      Iterator<List<String>> rows = server.runAll(connection, statements, supervisor).iterator();
      return probes.stream()
          .allMatch(probe -> probe.isAsExpected().test(rows.next().get(probe.column() - 1)));
    } catch (SQLException e) {
      // Under LOCK TABLES, or without the privilege, SHOW CREATE TRIGGER fails for a sound trigger.
      if (!MariaErrorCodes.isMissing(e)
          && !MariaErrorCodes.isDenied(e)
          && e.getErrorCode() != MariaErrorCodes.TABLE_NOT_LOCKED) {
        throw e;
      }
      // The failure may have been that of the leading statement.
      if (!leading.isEmpty()) {
        Jdbc.execute(connection, leading);
      }
      return false;
    }
  }

  private boolean isUpToDate(Connection connection, Relation table) throws SQLException {
    try {
      Jdbc.execute(connection, "DO " + MariaText.takeMetadataLock(table));
    } catch (SQLException e) {
      if (!MariaErrorCodes.isMissing(e)) {
        throw e;
      }
      return false;
    }
    return catalogAccess.read(connection, on -> hasSoundTriggers(on, table));
  }

  private boolean hasSoundTriggers(Connection connection, Relation table) throws SQLException {
    List<Row> triggers =
        InformationSchema.TRIGGERS.read(connection, table).stream()
            .filter(installed::writesToThisTrail)
            .toList();
    return !triggers.isEmpty() && installed.describe(server, connection, table, triggers).sound();
  }
}
