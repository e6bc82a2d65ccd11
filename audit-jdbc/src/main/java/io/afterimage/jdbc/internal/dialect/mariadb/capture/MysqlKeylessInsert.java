package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.ShowCreateTable;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaEntrySql;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * Captures INSERT and REPLACE on MySQL for a table without a unique key. The statement inserts the
 * rows of a {@link SourceCopy}, which also gives their images, so the table is not read.
 *
 * <p>If a trigger or AUTO_INCREMENT completes the rows, or IGNORE skips some, they are looked up by
 * their other values. If that finds older rows too, a second attempt reads those beforehand.
 */
final class MysqlKeylessInsert implements MariaWriteCapture {
  private final StagingTable staging;
  private final AffectedTable table;
  private final KeyRequest keys;
  private final boolean ignores;
  private final boolean copyIsComplete;
  private final SourceCopy source;
  private final Optional<ReplacedRows> replaced;
  private final RowGroups groups;
  private final Sql sql;

  MysqlKeylessInsert(
      CaptureServices services,
      Catalog catalog,
      Command command,
      InsertClauses clauses,
      AffectedTables tables,
      KeyRequest keys)
      throws Refusal {
    Write write = command.writes().get(0);
    this.staging = services.staging();
    this.table = tables.writtenBy(write);
    this.keys = keys;
    this.ignores = ExpressionTraits.ignoresErrors(write);
    // Without a unique index nothing conflicts, so an upsert or a REPLACE only inserts.
    boolean mayConflict = ShowCreateTable.of(table.layout()).hasUniqueIndex();
    if (mayConflict && write.isUpsert()) {
      throw table.refusal(
          "it has no unique key over NOT NULL columns, so the rows of an upsert cannot be told",
          MysqlInsertCapture.REMEDY);
    }
    List<Column> known = table.locator().hashed();
    this.copyIsComplete = known.containsAll(AffectedTable.storedColumns(table.layout()));
    this.source = new SourceCopy(services, catalog, write, clauses, table, known);
    this.replaced =
        mayConflict && write instanceof Write.Replace
            ? Optional.of(new ReplacedRows(services, catalog, command, tables, table))
            : Optional.empty();
    this.groups = new RowGroups(services, table);
    this.sql = command.withComments(source.insertFromCopy());
  }

  @Override
  public ExecutionResult run(CaptureExecution run) throws SQLException {
    long copied = source.fill(run);
    boolean readsBefore = run.execution().attempt() > 0 && (ignores || !copyIsComplete);
    if (readsBefore || replaced.isPresent()) {
      run.runAll(staging.create());
    }
    ReplacedRows.Staged conflicts = replaced.isPresent() ? replaced.get().stage(run, source) : null;
    if (readsBefore) {
      addGroups(run);
      groups.copyBefore(run, run.services().server().forShareSkipLocked());
    }
    ExecutionResult result = execute(run);
    long inserted = ignores ? result.firstCount() : copied;
    EntryInserter entries = run.entryInserter();
    if (conflicts != null) {
      if (!conflicts.explains(run, result.firstCount() - inserted, 0)) {
        throw unproven(run);
      }
      conflicts.record(run, entries);
    }
    if (copyIsComplete && inserted == copied) {
      insertEntries(entries, table.image(SourceCopy.ROW), source.from(), "TRUE");
    } else if (inserted > 0) {
      if (!readsBefore) {
        run.runAll(staging.create());
        addGroups(run);
      }
      groups.copyAfter(run);
      if (readsBefore) {
        groups.pair(run, "b.digest", "position", "a.digest");
      }
      if (run.count(groups.unexpectedRows()) != inserted) {
        throw unproven(run);
      }
      String isNew = "a.slot = " + table.slot() + " AND a.partner IS NULL";
      insertEntries(entries, RowGroups.AFTER, groups.after(), isNew);
    }
    return result;
  }

  private void addGroups(CaptureExecution run) throws SQLException {
    groups.add(run, table.locator().of(SourceCopy.ROW), source.from(), true);
  }

  private ExecutionResult execute(CaptureExecution run) throws SQLException {
    if (!keys.wanted()) {
      return ExecutionResult.count(run.execution().update(sql));
    }
    PreparedStatement statement = run.execution().prepareForKeys(sql, keys);
    long count = run.execution().supervise(statement, true, statement::executeLargeUpdate);
    return ExecutionResult.count(
        count, List.of(new ExecutionResult.Rows(statement.getGeneratedKeys(), 0)));
  }

  private void insertEntries(EntryInserter entries, MariaImageSql image, String from, String where)
      throws SQLException {
    AuditedTable audited = table.audited();
    if (audited != null) {
      entries.insertSelected(
          audited, MariaEntrySql.selectChanges(audited, MariaImageSql.ABSENT, image, from, where));
    }
  }

  private SQLException unproven(CaptureExecution run) {
    return run.retryOr(
        table.refusal(
            "the rows that this statement stores cannot be told", MysqlInsertCapture.REMEDY));
  }
}
