package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MysqlServer;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.sql.SQLException;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The rows that a REPLACE will remove on MySQL, with their children. They are locked and staged
 * beforehand, by the unique values in the {@link SourceCopy}.
 */
final class ReplacedRows {
  private final StagingTable staging;
  private final AffectedTable table;
  private final CascadeStager cascades;
  private final Map<AffectedTable, TableChanges> changes;
  private final boolean writesNoOtherTable;

  ReplacedRows(
      CaptureServices services,
      Catalog catalog,
      Command command,
      AffectedTables tables,
      AffectedTable table)
      throws Refusal {
    this.staging = services.staging();
    this.table = table;
    this.cascades = new CascadeStager(staging, tables, true, step -> Sql.of("TRUE"));
    this.changes = TableChanges.ofReplace(services, tables, table);
    this.writesNoOtherTable =
        !ReplaceRerunCheck.runsCodeThatWrites(catalog, command, table.relation())
            && catalog.objects().keysReferringTo(table.relation()).isEmpty();
  }

  /** Stages the table's rows that have the same values in this key as a row of the source. */
  static void stageMatching(
      CaptureExecution run, AffectedTable table, SourceCopy source, RowLocator key, String lock)
      throws SQLException {
    String equal =
        key.columns().stream()
            .map(it -> MariaText.column("t", it) + " = " + MariaText.column(SourceCopy.ROW, it))
            .collect(Collectors.joining(" AND "));
    run.update(
        Sql.of(
            run.services().staging().insert(true, table, "t", 0, table.locator().of("t")),
            " FROM %s STRAIGHT_JOIN %s ON %s %s"
                .formatted(source.from(), table.withIndexOn(key.columns(), "t"), equal, lock)));
  }

  Staged stage(CaptureExecution run, @Nullable SourceCopy source) throws SQLException {
    for (RowLocator key : table.uniqueKeys()) {
      if (source != null && source.has(key.columns())) {
        stageMatching(run, table, source, key, "FOR UPDATE");
      }
    }
    long conflicts = run.count(staging.rows(table.slot()));
    Set<AffectedTable> staged =
        conflicts == 0 ? Set.of() : cascades.stageChildren(run, Set.of(table));
    for (AffectedTable each : staged) {
      Objects.requireNonNull(changes.get(each)).beforeWrite(run);
    }
    return new Staged(staged, conflicts, writesNoOtherTable ? removalsSoFar(run) : 0);
  }

  /** For a run that is expected to remove no row. */
  Staged stageNothing(CaptureExecution run) throws SQLException {
    return new Staged(Set.of(), 0, writesNoOtherTable ? removalsSoFar(run) : 0);
  }

  private static long removalsSoFar(CaptureExecution run) throws SQLException {
    return MysqlServer.sumOfCounters(run.connection(), "Handler_delete", "Handler_update");
  }

  /** What one execution has staged. */
  final class Staged {
    private final Set<AffectedTable> tables;
    private final long conflicts;
    private final long earlierRemovals;

    private Staged(Set<AffectedTable> tables, long conflicts, long earlierRemovals) {
      this.tables = tables;
      this.conflicts = conflicts;
      this.earlierRemovals = earlierRemovals;
    }

    /**
     * Whether the statement has removed the staged rows, so many of its own, and no others.
     *
     * @param counted the removals in its update count, which leaves out a row that was overwritten
     *     with the same values
     */
    boolean explains(CaptureExecution run, long counted, long ownRows) throws SQLException {
      return conflicts + ownRows
          == (writesNoOtherTable ? removalsSoFar(run) - earlierRemovals : counted);
    }

    void record(CaptureExecution run, EntryInserter entries) throws SQLException {
      cascades.updateNewLocators(run);
      for (Map.Entry<AffectedTable, TableChanges> each : changes.entrySet()) {
        if (tables.contains(each.getKey())) {
          each.getValue().record(run, entries, true, Set.of(ChangeKind.DELETE));
        }
      }
    }
  }
}
