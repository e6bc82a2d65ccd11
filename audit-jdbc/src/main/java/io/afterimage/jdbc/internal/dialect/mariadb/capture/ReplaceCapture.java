package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaEntrySql;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.SqlEditor;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Captures REPLACE on MariaDB, which does not report the rows that it deletes.
 *
 * <ol>
 *   <li>The statement is run once. If it deleted nothing, it is recorded like an INSERT.
 *   <li>Otherwise it is rolled back to a savepoint. The rows that it returned show which existing
 *       rows conflict with it, and those are staged.
 *   <li>The statement is run again. The session's status counters then confirm that it deleted the
 *       staged rows and no others.
 * </ol>
 */
final class ReplaceCapture implements MariaWriteCapture {
  private static final String SAVEPOINT = "SAVEPOINT afterimage_replace";

  private static final int DUPLICATE_KEY = 1062;
  // The staging table's slot for the new rows' locators. The slots below it (-2, -3, ...) hold the
  // new rows' values for each unique key.
  private static final int NEW_ROWS_SLOT = -1;

  /**
   * The session's HANDLER_DELETE and HANDLER_UPDATE counters. REPLACE either deletes a conflicting
   * row or overwrites it in place.
   */
  private record Removals(long deleted, long overwritten) {
    Removals since(Removals earlier) {
      return new Removals(deleted - earlier.deleted, overwritten - earlier.overwritten);
    }

    long total() {
      return deleted + overwritten;
    }
  }

  private final StagingTable staging;
  private final AffectedTable table;
  private final ReplaceRerunCheck rerunCheck;
  private final List<RowLocator> uniqueKeys;
  private final ReturningInsert insert;
  private final boolean isRepeatable;
  private final CascadeStager cascades;
  private final Map<AffectedTable, TableChanges> changes;

  ReplaceCapture(
      CaptureServices services,
      Catalog catalog,
      Command command,
      Write.Replace write,
      AffectedTables tables,
      KeyRequest keys)
      throws Refusal {
    this.staging = services.staging();
    this.table = tables.writtenBy(write);
    this.rerunCheck = new ReplaceRerunCheck(catalog, command, write, table);
    this.uniqueKeys = table.uniqueKeys();
    this.isRepeatable = !ExpressionTraits.isVolatile(command.span());
    String row = write.head().rowName();
    SqlEditor text = new SqlEditor(command.span());
    if (rerunCheck.forbidsRemoval()) {
      // Run it as an INSERT. That has the same effect if no row conflicts, and otherwise fails
      // without deleting anything.
      text.replace(write.head().whole().slice(0, 1), "INSERT");
    }
    this.insert =
        new ReturningInsert(
            services,
            command,
            text,
            table,
            keys,
            ReturningInsert.RowOutcome.INSERTED.sql(),
            ReturningInsert.entryColumns(table.audited(), MariaImageSql.ABSENT, table.image(row)),
            Stream.concat(Stream.of(table.locator()), uniqueKeys.stream())
                .map(key -> key.of(row))
                .toList());
    this.cascades = new CascadeStager(staging, tables, true, step -> Sql.of("TRUE"));
    this.changes = TableChanges.ofReplace(services, tables, table);
  }

  @Override
  public ExecutionResult run(CaptureExecution run) throws SQLException {
    String lastId = run.lastInsertId();
    String firstId;
    Jdbc.execute(run.connection(), SAVEPOINT);
    Removals before = removals(run);
    try (ReturningInsert.Result trial = firstRun(run)) {
      if (removals(run).since(before).total() == 0) {
        insert.record(run, trial);
        return insert.toExecutionResult(run, trial, trial.rows().size());
      }
      rerunCheck.checkSecondRun();
      firstId = GeneratedKeyEmulator.firstGeneratedId(run, trial.rows());
      // Rolling back to a savepoint keeps the locks on the conflicting rows.
      Jdbc.execute(run.connection(), "ROLLBACK TO " + SAVEPOINT);
      run.update(Sql.of("DO LAST_INSERT_ID(CAST(", new Sql.Value(lastId), " AS UNSIGNED))"));
      run.runAll(staging.create());
      for (int key = 0; key < uniqueKeys.size(); key++) {
        stageConflictingRows(run, trial, key);
      }
    }
    Set<AffectedTable> staged = cascades.stageChildren(run, Set.of(table));
    for (AffectedTable each : staged) {
      Objects.requireNonNull(changes.get(each)).beforeWrite(run);
    }
    return runAgain(run, staged, firstId);
  }

  private ReturningInsert.Result firstRun(CaptureExecution run) throws SQLException {
    try {
      return insert.execute(run, true);
    } catch (SQLException e) {
      if (e.getErrorCode() == DUPLICATE_KEY) {
        rerunCheck.checkRemoval();
      }
      throw e;
    }
  }

  private static Removals removals(CaptureExecution run) throws SQLException {
    String status =
        "SELECT VARIABLE_VALUE FROM information_schema.SESSION_STATUS"
            + " WHERE VARIABLE_NAME IN ('HANDLER_DELETE', 'HANDLER_UPDATE') ORDER BY VARIABLE_NAME LIMIT 2";
    List<Long> counts = run.list(Sql.of(status), row -> row.getLong(1));
    return new Removals(counts.get(0), counts.get(1));
  }

  private void stageConflictingRows(CaptureExecution run, ReturningInsert.Result trial, int key)
      throws SQLException {
    int slot = NEW_ROWS_SLOT - 1 - key;
    stageLocators(run, trial, slot);
    RowLocator values = uniqueKeys.get(key);
    run.update(
        Sql.of(
            staging.insert(true, table, "t", 0, table.locator().of("t")),
            " FROM "
                + staging.rows()
                + " STRAIGHT_JOIN "
                + table.withIndexOn(values.columns(), "t")
                + " ON ",
            values.matches("t", "s.locator"),
            " WHERE s.slot = " + slot + " FOR UPDATE"));
  }

  private void stageLocators(CaptureExecution run, ReturningInsert.Result result, int slot)
      throws SQLException {
    MultiRowInsert chunks =
        new MultiRowInsert(
            StagingTable.LOCATOR_COLUMNS,
            values -> run.update(Sql.of(staging.insertIgnore(), values)));
    String[] digest = StagingTable.digest("%").split("%", -1);
    result
        .rows()
        .forEach(
            row -> {
              byte[] locator = row.get(ReturningInsert.FIRST_EXTRA_COLUMN + NEW_ROWS_SLOT - slot);
              Sql hashed = Sql.of(digest[0], new Sql.Value(locator), digest[1]);
              chunks.add(Arrays.asList(Integer.toString(slot), "0", hashed, locator));
            });
    chunks.flush();
  }

  /**
   * Runs the statement again with the AUTO_INCREMENT values of the first run, which are the ones
   * that the rows would have got without auditing.
   */
  private ReturningInsert.Result insertWithIds(CaptureExecution run, String firstId)
      throws SQLException {
    if (firstId.equals("0")) {
      return insert.execute(run, false);
    }
    Jdbc.execute(run.connection(), "SET insert_id = " + firstId);
    try {
      return insert.execute(run, false);
    } finally {
      // An unused insert_id would apply to the session's next INSERT.
      if (!run.connection().isClosed()) {
        Jdbc.execute(run.connection(), "SET insert_id = 0");
      }
    }
  }

  private ExecutionResult runAgain(CaptureExecution run, Set<AffectedTable> staged, String firstId)
      throws SQLException {
    Removals before = removals(run);
    try (ReturningInsert.Result result = insertWithIds(run, firstId)) {
      Removals removed = removals(run).since(before);
      stageLocators(run, result, NEW_ROWS_SLOT);
      // A later row of the statement may have replaced an earlier one.
      String newRows = staging.rows() + table.joinByLocator("s.locator", "t");
      String survives = "s.slot = " + NEW_ROWS_SLOT + " AND s.locator = " + table.locator().of("t");
      boolean hasKey = table.locator().isUnique();
      // Without a key, earlier rows may equal the new ones, so all new rows must have survived.
      long superseded =
          hasKey ? result.rows().size() - run.count(newRows + " WHERE " + survives) : 0;
      String conflictingRows = staging.rows(table.slot()) + " AND s.depth = 0";
      if (removed.total() != run.count(conflictingRows) + superseded
          || (hasKey ? run.count(conflictingRows + " AND " + isStillThere()) > 0 : !isRepeatable)) {
        throw run.retryOr(
            table.refusal(
                "the rows that this REPLACE deletes cannot be told", "Use DELETE and INSERT"));
      }
      cascades.updateNewLocators(run);
      EntryInserter entries = run.entryInserter();
      for (Map.Entry<AffectedTable, TableChanges> each : changes.entrySet()) {
        if (staged.contains(each.getKey())) {
          each.getValue().record(run, entries, true, Set.of(ChangeKind.DELETE));
        }
      }
      AuditedTable audited = table.audited();
      if (!hasKey) {
        insert.record(run, result);
      } else if (audited != null) {
        entries.insertSelected(
            audited,
            MariaEntrySql.selectChanges(
                audited, MariaImageSql.ABSENT, table.image("t"), newRows, survives));
      }
      return insert.toExecutionResult(
          run, result, result.rows().size() + removed.total() - unchanged(run, removed));
    }
  }

  /**
   * A condition that a staged row was not deleted: its key still finds a row, and the statement did
   * not insert that row.
   */
  private String isStillThere() {
    return "(SELECT COUNT(*) FROM %s WHERE %s AND (SELECT COUNT(*) FROM %s n WHERE n.slot = %s AND n.digest = %s LOCK IN SHARE MODE) = 0 LOCK IN SHARE MODE) > 0"
        .formatted(
            table.withLocatorIndex("t"),
            table.locator().matches("t", "s.locator").text(),
            staging.name(),
            NEW_ROWS_SLOT,
            StagingTable.digest(table.locator().of("t")));
  }

  /**
   * Counts the rows that were overwritten in place with the same values, which the server's update
   * count leaves out.
   */
  private long unchanged(CaptureExecution run, Removals removed) throws SQLException {
    if (removed.overwritten == 0 || uniqueKeys.size() > 1 || table.audited() == null) {
      return 0;
    }
    return run.count(
        "%s%s WHERE s.slot = %s AND s.depth = 0 AND %s = 0"
            .formatted(
                staging.rows(),
                table.joinByLocator("s.locator", "t"),
                table.slot(),
                table.image("t").differsFrom(StagingTable.OLD_IMAGE)));
  }
}
