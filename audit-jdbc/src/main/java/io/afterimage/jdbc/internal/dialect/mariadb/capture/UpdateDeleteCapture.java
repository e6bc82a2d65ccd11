package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.SqlEditor;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.common.StalePlanException;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Captures UPDATE and DELETE, in three steps:
 *
 * <ol>
 *   <li>Lock the matching rows and copy their images to the {@link StagingTable}, with {@code
 *       INSERT INTO staging SELECT ... FROM t WHERE condition FOR UPDATE}. {@link CascadeStager}
 *       adds their children.
 *   <li>Run the application's statement, restricted to the staged rows. Otherwise a random
 *       condition, or a row that was committed in between, could make it change a row that was not
 *       staged. A plain statement is first tried without the restriction, and its count checked.
 *   <li>Write the entries, with {@link TableChanges}.
 * </ol>
 */
final class UpdateDeleteCapture implements MariaWriteCapture {
  // Up to this many rows, the restriction lists their digests. Beyond it, the restriction looks
  // each row up in the staging table.
  private static final int MAX_LISTED_KEYS = 1000;

  /** A table that the statement writes directly, and not only through a cascade. */
  private record WrittenTable(
      AffectedTable table,
      String row,
      Sql stagingInsert,
      @Nullable KeyChangeRecorder keyRecorder) {}

  private record StagedRow(String digest, String indexedValues) {}

  private final StagingTable staging;
  private final Command command;
  private final AffectedTables tables;
  private final KeyRequest keys;
  private final Write write;
  private final RowSelection selection;
  private final List<WrittenTable> writtenTables = new ArrayList<>();
  private final Set<AffectedTable> tablesWithFixedKeys = new HashSet<>();
  private final Map<AffectedTable, TableChanges> changes = new LinkedHashMap<>();
  private final CascadeStager cascades;
  private final boolean countSuffices;

  /**
   * {@code countSuffices} is true if the update count shows whether the write has reached just the
   * staged rows, and the write can be undone and run again if it has not.
   */
  UpdateDeleteCapture(
      CaptureServices services,
      Catalog catalog,
      Command command,
      List<CapturePlanner.AuditedWrite> targets,
      AffectedTables tables,
      KeyRequest keys,
      boolean countSuffices)
      throws Refusal {
    this.countSuffices = countSuffices;
    this.staging = services.staging();
    this.command = command;
    this.tables = tables;
    this.keys = keys;
    this.write = command.writes().get(0);
    this.selection = RowSelection.of(catalog, command);
    this.cascades =
        new CascadeStager(
            staging,
            tables,
            false,
            step ->
                selection.joined()
                    ? Sql.of("TRUE")
                    : NewKeyPredictor.mayChangeReferencedColumns(catalog, write, tables, step));
    for (CapturePlanner.AuditedWrite target : targets) {
      addWrittenTable(catalog, target.write(), tables, targets.size() == 1);
    }
    for (AffectedTable table : tables.all()) {
      Set<ChangeKind> possible = tables.cascadeEffectsOn(table);
      boolean isWritten = writtenTables.stream().anyMatch(written -> written.table.equals(table));
      if (isWritten) {
        possible.addAll(write.changes());
      }
      changes.put(
          table,
          isWritten && !table.locator().isUnique()
              ? new KeylessChanges(services, table, possible, selection.ofEqualRows())
              : TableChanges.of(services, table, possible));
    }
  }

  private void addWrittenTable(
      Catalog catalog, Write tableWrite, AffectedTables tables, boolean onlyTable) throws Refusal {
    AffectedTable table = tables.writtenBy(tableWrite);
    selection.check(tableWrite, table);
    String row = tableWrite.head().rowName();
    if (!NewKeyPredictor.isAssigned(tableWrite, table)
        && !NewKeyPredictor.mayChangeImplicitly(catalog, table)
        && !tables.isCascadedTo(table)) {
      tablesWithFixedKeys.add(table);
    }
    KeyChangeRecorder keyRecorder = null;
    boolean hasKey = table.locator().isUnique();
    if (hasKey && NewKeyPredictor.isAssigned(tableWrite, table)) {
      NewKeyPredictor.checkNoTriggerOverrides(catalog, tableWrite, table);
      boolean predictable =
          NewKeyPredictor.isPredictable(catalog, command, tableWrite, table, selection.joined());
      boolean cascadedTo = tables.isCascadedTo(table);
      if ((selection.joined() && (!predictable || !onlyTable || cascadedTo))
          || (ExpressionTraits.ignoresErrors(tableWrite)
              && (selection.joined() || cascadedTo || table.audited() == null))) {
        throw NewKeyPredictor.unpredictableKey(table);
      }
      keyRecorder =
          predictable ? null : new KeyChangeRecorder(staging, (Write.Update) tableWrite, table);
    }
    // Stage with INSERT IGNORE where needed: in strict mode, an INSERT fails on a conversion for
    // which a DELETE only warns.
    boolean lenient =
        ExpressionTraits.ignoresErrors(tableWrite)
            || (tableWrite instanceof Write.Delete && selection.stable());
    // INSERT ... SELECT reads the latest rows of other tables, as the write would. A plain SELECT
    // would read them from the transaction's snapshot.
    Sql stagingInsert =
        Sql.of(
            command.prefix().after(selection.commonTables()),
            " ",
            staging.insert(
                lenient,
                selection.commonTables(),
                table,
                row,
                0,
                keyRecorder == null
                    ? NewKeyPredictor.newLocator(tableWrite, table)
                    : table.locator().of(row)),
            " FROM ",
            selection.withLockingSubqueries(selection.source()),
            " WHERE (",
            selection.where().isEmpty()
                ? "TRUE"
                : selection.withLockingSubqueries(selection.where()),
            ") "
                + (selection.joined() && hasKey
                    ? "AND " + firstKeyColumn(table, row) + " IS NOT NULL "
                    : ""),
            selection.limit(),
            " FOR UPDATE "
                + (selection.joined() || !hasKey
                    ? staging.onDuplicateRow(selection.joined())
                    : ""));
    writtenTables.add(new WrittenTable(table, row, stagingInsert, keyRecorder));
  }

  private static String firstKeyColumn(AffectedTable table, String row) {
    return MariaText.column(row, table.locator().columns().get(0));
  }

  @Override
  public ExecutionResult run(CaptureExecution run) throws SQLException {
    run.runAll(staging.create());
    for (WrittenTable written : writtenTables) {
      try (PreparedStatement stagingInsert = run.execution().prepare(written.stagingInsert)) {
        run.execution()
            .supervise(
                stagingInsert, !selection.keepsCondition(), stagingInsert::executeLargeUpdate);
      }
    }
    List<Sql> restrictions = new ArrayList<>();
    Map<AffectedTable, Long> locked = new HashMap<>();
    boolean restricts = !countSuffices || run.execution().attempt() > 0;
    for (WrittenTable written : writtenTables) {
      String rows = staging.rows(written.table.slot());
      long count = run.count(rows);
      if (count > 0) {
        locked.put(written.table, count);
      }
      if (restricts) {
        restrictions.add(restriction(run, written, count));
      }
    }
    Set<AffectedTable> staged = cascades.stageChildren(run, locked.keySet());
    for (AffectedTable table : staged) {
      changesOf(table).beforeWrite(run);
    }
    long rows = locked.values().stream().mapToLong(Long::longValue).sum();
    KeyChangeRecorder keyRecorder =
        writtenTables.isEmpty() ? null : writtenTables.get(0).keyRecorder;
    if (keyRecorder != null) {
      keyRecorder.begin(run, rows);
    }
    ExecutionResult outcome = execute(run.execution(), restrictedWrite(restrictions, keyRecorder));
    if (!restricts && outcome.firstCount() != rows) {
      throw new StalePlanException(true);
    } else if (keyRecorder != null) {
      keyRecorder.end(run);
    }
    for (WrittenTable written : writtenTables) {
      if (ExpressionTraits.ignoresErrors(write)
          && !selection.joined()
          && NewKeyPredictor.isAssigned(write, written.table)
          && changesOf(written.table) instanceof StagedChanges keyed) {
        keyed.resetSkippedRows(run);
      }
    }
    cascades.updateNewLocators(run);
    Set<ChangeKind> certain = wroteAll(outcome, rows) ? write.changes() : Set.of();
    EntryInserter entries = run.entryInserter();
    for (AffectedTable table : changes.keySet()) {
      if (staged.contains(table)) {
        changesOf(table).record(run, entries, !tablesWithFixedKeys.contains(table), certain);
        if (changesOf(table) instanceof KeylessChanges keyless && countsDeletesOf(table)) {
          keyless.checkDeleted(run, outcome.firstCount());
        }
      }
    }
    return outcome;
  }

  /** Whether the update count is the number of rows that the table has lost. */
  private boolean countsDeletesOf(AffectedTable table) {
    return write instanceof Write.Delete
        && command.writes().size() == 1
        && write.head().returning().isEmpty()
        && !tables.isCascadedTo(table);
  }

  private TableChanges changesOf(AffectedTable table) {
    return Objects.requireNonNull(changes.get(table));
  }

  /** Whether the write has reached every locked row. An UPDATE may have stored the same values. */
  private boolean wroteAll(ExecutionResult outcome, long locked) {
    if (ExpressionTraits.ignoresErrors(write)) {
      return false;
    }
    return write instanceof Write.Update
        ? selection.stable() || !selection.joined() || outcome.firstCount() >= locked
        : !selection.joined() && outcome.firstCount() == locked;
  }

  /**
   * A condition that restricts the write to the staged rows. If the application's condition is
   * kept, this one must not be able to use an index. A different execution plan would visit the
   * rows in a different order, and a join could then store different values.
   */
  private Sql restriction(CaptureExecution run, WrittenTable written, long staged)
      throws SQLException {
    RowLocator locator = written.table.locator();
    String digest = written.table.digest(written.row);
    Sql isStaged;
    if (staged == 0) {
      isStaged = Sql.of("FALSE");
    } else if (staged > MAX_LISTED_KEYS) {
      isStaged = Sql.of(StagingTable.hasDigest(staging.name(), written.table, digest));
    } else {
      // The indexed values are needed only to replace the application's condition.
      List<StagedRow> rows =
          run.list(
              Sql.of(
                  "SELECT HEX(s.digest), CONVERT(SUBSTRING_INDEX(s.locator, ',', %s) USING ascii) FROM %s LIMIT %s LOCK IN SHARE MODE"
                      .formatted(
                          selection.keepsCondition() ? 1 : locator.indexed() + 1,
                          staging.rows(written.table.slot()),
                          staged)),
              row -> new StagedRow(row.getString(1), row.getString(2)));
      List<Sql.Value> listed = rows.stream().map(row -> new Sql.Value(row.digest)).toList();
      isStaged = Sql.of("HEX(" + digest + ") IN (", Sql.join(", ", listed), ")");
      if (!selection.keepsCondition()) {
        List<Sql> keys =
            rows.stream()
                .map(StagedRow::indexedValues)
                .distinct()
                .map(each -> locator.roughlyMatches(written.row, each))
                .toList();
        isStaged = Sql.of("(", Sql.join(" OR ", keys), ") AND ", isStaged);
      }
    }
    // An outer join may have no row of this table, and must still write the other tables.
    return selection.joined() && locator.isUnique()
        ? Sql.of(
            "IF(" + firstKeyColumn(written.table, written.row) + " <=> NULL, TRUE, ", isStaged, ")")
        : isStaged;
  }

  private Sql restrictedWrite(List<Sql> restrictions, @Nullable KeyChangeRecorder keyRecorder) {
    List<Sql> conditions = new ArrayList<>(restrictions);
    if (!selection.where().isEmpty() && (selection.keepsCondition() || writtenTables.isEmpty())) {
      conditions.add(0, Sql.of("(", selection.where(), ")"));
    }
    SqlEditor text = new SqlEditor(command.span());
    if (keyRecorder != null) {
      keyRecorder.addTo(text);
    }
    if (!conditions.isEmpty()) {
      text.replace(
          selection.where(),
          selection.where().isEmpty() ? "WHERE " : "",
          Sql.join(" AND ", conditions));
    }
    return command.withComments(text.toSql());
  }

  private static @Nullable ResultSet query(Execution execution, Sql sql) throws SQLException {
    PreparedStatement statement = execution.prepareForApplication(sql);
    // Read the whole result at once, because the library's next statements need the connection.
    statement.setFetchSize(0);
    return execution.execute(statement) ? statement.getResultSet() : null;
  }

  private ExecutionResult execute(Execution execution, Sql sql) throws SQLException {
    if (!write.head().returning().isEmpty()) {
      ResultSet rows = query(execution, sql);
      // The server sends no result set if it can tell in advance that no row matches. The
      // application still expects an empty one.
      Sql none =
          Sql.of("SELECT ", write.head().returning(), " FROM ", selection.source(), " WHERE FALSE");
      return ExecutionResult.rows(
          rows != null ? rows : Objects.requireNonNull(query(execution, none)), 0);
    } else if (!keys.wanted()) {
      return ExecutionResult.count(execution.update(sql));
    }
    PreparedStatement statement = execution.prepareForKeys(sql, keys);
    execution.execute(statement);
    return ExecutionResult.count(
        statement.getLargeUpdateCount(),
        List.of(new ExecutionResult.Rows(statement.getGeneratedKeys(), 0)));
  }
}
