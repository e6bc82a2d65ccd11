package io.afterimage.jdbc.internal.schema;

import io.afterimage.internal.Problems;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.ObjectName;
import io.afterimage.jdbc.internal.schema.ChangeTableSurvey.Problem;
import io.afterimage.jdbc.internal.schema.ChangeTableSurvey.Task;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.sql.ErrorText;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps each change table in step with its source, the audited table whose changes it holds. Its
 * connections are in autocommit.
 */
public final class ChangeTableInstaller {
  private static final Logger LOG = LoggerFactory.getLogger(ChangeTableInstaller.class);
  private static final int MOST_ROUNDS = 5;

  /** Reads the catalog anew: the sources, and at least these change tables. */
  public interface CatalogSource {
    Catalog read(Set<TableId> changeTables) throws SQLException;
  }

  /** A source's shape at the time when its change table was last found up to date. */
  private record UpToDate(long shape, TableId changeTable) {}

  private final Dialect dialect;
  private final TrailNames names;
  private final Settings settings;
  private final DdlScriptRunner scripts;
  private final ChangeTableBackfill backfill;
  private final Map<TableId, UpToDate> upToDate = new ConcurrentHashMap<>();
  // The sources, by their change table's name in upper case. Tenants' schemas can repeat a name.
  private final Map<String, Set<TableId>> sources = new ConcurrentHashMap<>();

  public ChangeTableInstaller(Dialect dialect, TrailNames names, Settings settings) {
    this.dialect = dialect;
    this.names = names;
    this.settings = settings;
    this.scripts = new DdlScriptRunner(dialect.schema());
    this.backfill = new ChangeTableBackfill(dialect, names);
  }

  /**
   * Called when the trail has been found or created. A change table that is installed later is
   * filled with the entries from this moment on.
   */
  public void start(Connection connection) throws SQLException {
    upToDate.clear();
    if (!settings.validateOnly() && settings.hasChangeTables()) {
      backfill.begin(connection);
    }
  }

  /** Whether DDL may have left something to do for these tables. It does not ask the database. */
  public boolean isDue(Catalog catalog) {
    for (AuditedTable table : catalog.auditedTables()) {
      UpToDate known = upToDate.get(TableId.of(table.relation()));
      boolean wanted = table.problem() == null && catalog.ruleOf(table).changeTable() != null;
      if ((wanted && (known == null || known.shape != table.shape().id()))
          || (known != null && catalog.objects().table(known.changeTable) == null)) {
        return true;
      }
    }
    return false;
  }

  /** The tables whose change tables the name could mean. */
  public List<TableId> sourcesOf(ObjectName name) {
    Identifier schema = name.schema();
    return sources.getOrDefault(name.key(), Set.of()).stream()
        .filter(
            source -> {
              UpToDate known = upToDate.get(source);
              return known != null
                  && (schema == null || known.changeTable.schema().equalsIgnoreCase(schema.text()));
            })
        .toList();
  }

  private void rememberUpToDate(Catalog catalog, Map<TableId, TableId> filled) {
    for (AuditedTable table : catalog.auditedTables()) {
      TableId source = TableId.of(table.relation());
      TableId changeTable = filled.get(source);
      if (changeTable == null) {
        upToDate.remove(source);
      } else {
        upToDate.put(source, new UpToDate(table.shape().id(), changeTable));
        sources
            .computeIfAbsent(
                Identifier.key(changeTable.name()), key -> ConcurrentHashMap.newKeySet())
            .add(source);
      }
    }
  }

  /**
   * Creates, alters and stops change tables as needed. Fails where a change table would get no rows
   * or the wrong ones.
   *
   * @param first the catalog with the sources to look at
   */
  public void reconcile(
      Connection connection, Catalog first, CatalogSource catalogs, LockWait lockWait)
      throws SQLException {
    Catalog catalog = first;
    for (int round = 1; ; round++) {
      ChangeTableSurvey survey = new ChangeTableSurvey(connection, dialect, names, catalog);
      // An outdated feed loses nothing, so it is no reason to hold up a running application.
      List<Task> tasks =
          survey.tasks().stream()
              .filter(
                  task -> task.problem() != Problem.OLD_FORMAT || lockWait == LockWait.PERSISTENT)
              .toList();
      try {
        if (tasks.isEmpty()) {
          backfill.copyMissed(connection);
          rememberUpToDate(catalog, survey.bySource());
          return;
        } else if (round > MOST_ROUNDS || !perform(connection, tasks, lockWait)) {
          backfill.copyMissed(connection);
          return;
        }
      } catch (SQLException e) {
        // Another instance may have been making the same change.
        if (round >= MOST_ROUNDS - 1
            || settings.validateOnly()
            || "55P03".equals(e.getSQLState())) {
          throw e;
        }
      }
      catalog =
          catalogs.read(
              tasks.stream().map(task -> task.table().name()).collect(Collectors.toSet()));
    }
  }

  /** Adds what validate mode rejects. It tolerates columns that differ, since no value is lost. */
  public static void addValidationProblems(List<Task> tasks, Problems problems) {
    tasks.stream()
        .filter(task -> task.problem() != Problem.COLUMNS_DIFFER)
        .forEach(task -> problems.add(task + ". " + TrailInstaller.REMEDY));
  }

  /** Returns whether all tasks were done. */
  private boolean perform(Connection connection, List<Task> tasks, LockWait lockWait)
      throws SQLException {
    boolean all = true;
    for (Task task : tasks) {
      if (task.problem() == Problem.COLUMNS_DIFFER) {
        all &= alterToMatchSource(connection, task, lockWait);
      } else if (settings.validateOnly()) {
        Problems problems = new Problems();
        addValidationProblems(tasks, problems);
        throw new SQLException(problems.message(), "55000");
      } else {
        if (task.problem() == Problem.MISSING && !task.creates()) {
          backfill.beforeInstalling(task.table());
        } else if (task.problem() == Problem.OTHER_OPTIONS) {
          backfill.beforeAltering(connection, task.table());
        }
        install(connection, task, lockWait);
      }
    }
    return all;
  }

  private void install(Connection connection, Task task, LockWait lockWait) throws SQLException {
    // A new table is checked before it gets its feed, since the user's options may make it unfit.
    for (List<String> step : task.creates() ? task.steps().subList(0, 1) : task.steps()) {
      try {
        scripts.require(connection, step, lockWait, task.toString());
      } catch (SQLException e) {
        throw !task.creates() || "55P03".equals(e.getSQLState())
            ? e
            : new SQLException(
                "The change table %s of %s could not be created: %s"
                    .formatted(task.table().name(), task.table().source(), e.getMessage()),
                e.getSQLState(),
                e.getErrorCode(),
                e);
      }
    }
  }

  // A failure is only logged, since values that do not fit are kept in the overflow column.
  private boolean alterToMatchSource(Connection connection, Task task, LockWait lockWait) {
    if (settings.validateOnly()) {
      LOG.warn(
          "{}, so values that do not fit go to its overflow column. {}",
          task,
          TrailInstaller.REMEDY);
      return false;
    }
    try {
      backfill.beforeAltering(connection, task.table());
      for (List<String> step : task.steps()) {
        scripts.require(
            connection,
            step,
            lockWait == LockWait.BRIEF ? lockWait : LockWait.ONCE,
            task.toString());
      }
      return true;
    } catch (SQLException e) {
      LOG.warn(
          "{}, and could not be altered. Values that do not fit go to its overflow column. {}",
          task,
          ErrorText.of(e));
      return false;
    }
  }
}
