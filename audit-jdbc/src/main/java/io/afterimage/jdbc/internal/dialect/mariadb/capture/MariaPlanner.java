package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.IndirectWriteFinder;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.Connector;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MysqlServer;
import io.afterimage.jdbc.internal.keyed.KeyedCapture;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlan;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Chooses the {@link MariaWriteCapture} for a write, or refuses it: {@link UpdateDeleteCapture},
 * MariaDB's {@link InsertCapture} and {@link ReplaceCapture}, or {@link MysqlInsertCapture}.
 */
public final class MariaPlanner implements CapturePlanner {
  // For estimating a cached plan's size. Each of its statements names every column several times.
  private static final int BYTES_PER_COLUMN = 4096;

  // MySQL's form of SET STATEMENT.
  private static final Pattern SETTING_HINT =
      Pattern.compile(
          "(?is)^\\w+\\s*/\\*\\+[^/]*SET_VAR\\s*\\(\\s*`?(sql_mode|foreign_key_checks|time_zone|timestamp)\\b");

  private final CaptureServices services;

  public MariaPlanner(CaptureServices services) {
    this.services = services;
  }

  @Override
  public CapturePlan plan(Catalog catalog, Command command, List<AuditedWrite> all, KeyRequest keys)
      throws Refusal {
    Relation subject = all.get(0).subject();
    if ((command.prefix().is(0, "SET")
            && command.prefix().mentions("SQL_MODE", "FOREIGN_KEY_CHECKS", "TIME_ZONE"))
        || SETTING_HINT.matcher(command.span().text()).find()) {
      throw new Refusal(
          subject,
          "its own settings would also apply to the reading of its rows",
          "Send a SET of its own for the settings, or use capture: trigger");
    }
    List<AuditedWrite> targets =
        all.stream().filter(target -> isWritten(catalog, command, target)).toList();
    AffectedTables tables = new AffectedTables(catalog, command, targets, false);
    checkCascades(catalog, command, targets, tables);
    Write write = all.get(0).write();
    TableDefinitionGuard guard = new TableDefinitionGuard(services, catalog, all, tables);
    List<CapturePlan> keyed =
        MariaKeyedTable.plan(services, catalog, command, all.get(0), tables, keys, guard);
    MariaWriteCapture first = capture(catalog, command, targets, write, tables, keys, keyed);
    MariaWriteCapture capture = first;
    // Without a unique key, a second attempt finds the rows in a slower way that assumes less.
    if (!tables.all().stream().allMatch(table -> table.locator().isUnique())) {
      capture =
          run ->
              run.execution().attempt() == 0
                  ? first.run(run)
                  : capture(
                          catalog,
                          command,
                          targets,
                          write,
                          new AffectedTables(catalog, command, targets, true),
                          keys,
                          keyed)
                      .run(run);
    }
    long columns = tables.all().stream().mapToLong(table -> table.layout().columns().size()).sum();
    return new MariaWritePlan(
        services,
        subject,
        guard,
        capture,
        tables.lookupSettings(),
        write.head().returning().isEmpty()
            ? services.connector().batching(write, keys.wanted())
            : Connector.Batching.ONE_BY_ONE,
        catalog.objects().captureTrigger(all.get(0).relation()) == null
            && !ReplaceRerunCheck.runsCodeThatWrites(catalog, command, all.get(0).relation()),
        keyed,
        command.weight() + BYTES_PER_COLUMN * columns);
  }

  private MariaWriteCapture capture(
      Catalog catalog,
      Command command,
      List<AuditedWrite> targets,
      Write write,
      AffectedTables tables,
      KeyRequest keys,
      List<CapturePlan> keyed)
      throws Refusal {
    if (services.server() instanceof MysqlServer && write.changes().contains(ChangeKind.INSERT)) {
      return MysqlInsertCapture.of(services, catalog, command, tables, keys);
    } else if (write instanceof Write.Insert insert) {
      return new InsertCapture(services, command, insert, tables, keys);
    } else if (write instanceof Write.Replace replace) {
      return new ReplaceCapture(services, catalog, command, replace, tables, keys);
    }
    return new UpdateDeleteCapture(
        services, catalog, command, targets, tables, keys, KeyedCapture.checksCount(keyed));
  }

  /**
   * Whether an UPDATE really assigns a column of the table. The scanner does not know the tables'
   * columns, so it attributes an unqualified one to every table of a join.
   */
  private static boolean isWritten(Catalog catalog, Command command, AuditedWrite target) {
    return !(target.write() instanceof Write.Update update)
        || command.writes().size() == 1
        || catalog.layout(target.relation()).columns().stream()
            .anyMatch(column -> ExpressionTraits.lastAssignment(update, column) != null);
  }

  /**
   * Refuses a statement that both cascades into a table and writes it in a way that triggers
   * record. A cascaded change is computed by comparing the row before and after the whole
   * statement, so it would include the other change as well.
   */
  private static void checkCascades(
      Catalog catalog, Command command, List<AuditedWrite> targets, AffectedTables tables)
      throws Refusal {
    Map<Relation, String> others = new HashMap<>();
    for (Write write : command.writes()) {
      boolean isTarget = targets.stream().anyMatch(target -> target.write().equals(write));
      for (Relation relation : catalog.objects().candidates(write.head().table())) {
        IndirectWriteFinder indirect =
            new IndirectWriteFinder(catalog).throughCalls(command.effects());
        others.putAll(
            indirect.throughCapturedWrite(relation, write.changes(), write::assigns).triggered());
        if (!isTarget && catalog.objects().captureTrigger(relation) != null) {
          others.put(relation, "the statement itself");
        }
      }
    }
    for (AffectedTable table : tables.all()) {
      String route = others.get(table.relation());
      if (route != null && tables.isCascadedTo(table)) {
        throw new Refusal(
            table.relation(),
            "a foreign key cascades into it, which its triggers miss, and "
                + route
                + " writes it too",
            "Change the children first");
      }
    }
  }

  @Override
  public CapturePlan planTruncate(Catalog catalog, Command command, List<TruncatedTable> tables)
      throws Refusal {
    throw truncateRefusal(tables.get(0).relation()).orElseThrow();
  }

  @Override
  public Optional<Refusal> truncateRefusal(Relation table) {
    return Optional.of(
        new Refusal(
            table,
            "TRUNCATE commits by itself, so it cannot be undone together with its entries",
            "Use DELETE, " + Refusal.UNAUDITED_SCOPE));
  }
}
