package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaEntrySql;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Captures INSERT and REPLACE on MySQL, which has no RETURNING. It stages the keys of the new rows,
 * checks that they find as many rows as the statement has inserted, and reads those on the server.
 *
 * <p>The keys come from a {@link SourceCopy} or, where AUTO_INCREMENT supplies them, from a {@link
 * GeneratedIdFinder}. Old rows come from an {@link UpsertLog} or from {@link ReplacedRows}.
 */
final class MysqlInsertCapture implements MariaWriteCapture {
  static final String REMEDY = "Use capture: trigger";

  private static final String SAVEPOINT = "SAVEPOINT afterimage_insert";

  /**
   * What the application gets, and how many rows the server has read from the source.
   *
   * @param conflicts null unless the statement is a REPLACE
   */
  private record Sent(
      ExecutionResult result, long sourceRows, ReplacedRows.@Nullable Staged conflicts) {
    Sent(ExecutionResult result, long sourceRows) {
      this(result, sourceRows, null);
    }

    Sent replacing(ReplacedRows.Staged rows) {
      return new Sent(result, sourceRows, rows);
    }
  }

  private final CaptureServices services;
  private final StagingTable staging;
  private final AffectedTable table;
  private final InsertClauses clauses;
  private final KeyRequest keys;
  private final boolean ignores;
  private final @Nullable SourceCopy source;
  private final @Nullable UpsertLog upserts;
  private final @Nullable ReplacedRows replaced;
  private final boolean triesReplaceFirst;
  private final StagedChanges updates;
  private final int newRowsSlot;
  private final Sql sql;

  static MariaWriteCapture of(
      CaptureServices services,
      Catalog catalog,
      Command command,
      AffectedTables tables,
      KeyRequest keys)
      throws Refusal {
    Write write = command.writes().get(0);
    AffectedTable table = tables.writtenBy(write);
    Optional<InsertClauses> clauses = InsertClauses.of(write, table.layout());
    if (clauses.isPresent() && !table.locator().isUnique()) {
      return new MysqlKeylessInsert(services, catalog, command, clauses.get(), tables, keys);
    } else if (clauses.isPresent()) {
      return new MysqlInsertCapture(services, catalog, command, clauses.get(), tables, keys);
    }
    // By then the table's definition has been checked, so the server will report the mistake.
    return run -> {
      run.execution().update(Sql.of(command.span()));
      throw table.refusal("its columns and values are not understood", REMEDY);
    };
  }

  private MysqlInsertCapture(
      CaptureServices services,
      Catalog catalog,
      Command command,
      InsertClauses clauses,
      AffectedTables tables,
      KeyRequest keys)
      throws Refusal {
    Write write = command.writes().get(0);
    this.services = services;
    this.staging = services.staging();
    this.table = tables.writtenBy(write);
    this.clauses = clauses;
    this.keys = keys;
    this.ignores = ExpressionTraits.ignoresErrors(write);
    List<Column> needed = neededColumns(write);
    checkKeysAreKnown(catalog, write, needed);
    this.source =
        needed.isEmpty() ? null : new SourceCopy(services, catalog, write, clauses, table, needed);
    this.upserts = write.isUpsert() ? new UpsertLog(staging, (Write.Insert) write, tables) : null;
    this.replaced =
        write instanceof Write.Replace
            ? new ReplacedRows(services, catalog, command, tables, table)
            : null;
    this.triesReplaceFirst =
        !clauses.hasQuery() && ReplaceRerunCheck.canRunTwice(catalog, command, table.relation());
    this.updates = new StagedChanges(services, table, Set.of(ChangeKind.UPDATE), false);
    // After a REPLACE, a key has both an old row and a new one.
    this.newRowsSlot = replaced == null ? table.slot() : -1;
    TokenSpan whole = write.head().whole();
    this.sql =
        command.withComments(
            Sql.of(
                source != null && source.replacesSource()
                    ? source.insertFromCopy()
                    : whole.slice(0, whole.size() - clauses.onDuplicate().size()),
                upserts == null
                    ? ""
                    : Sql.of(" ON DUPLICATE KEY UPDATE ", upserts.updateBranch())));
  }

  /** The columns whose values must be copied beforehand. */
  private List<Column> neededColumns(Write write) {
    Optional<Column> generated = table.autoIncrement();
    boolean allGenerated = generated.filter(clauses::leavesOut).isPresent();
    List<Column> columns = new ArrayList<>();
    if (!allGenerated) {
      columns.addAll(table.locator().columns());
      generated.ifPresent(columns::add);
    }
    if (write instanceof Write.Replace) {
      table.uniqueKeys().stream()
          .map(RowLocator::columns)
          .filter(
              key ->
                  key.stream()
                      .noneMatch(
                          it ->
                              it.is(Column.Trait.GENERATED)
                                  || (allGenerated && it.is(Column.Trait.IDENTITY))))
          .forEach(columns::addAll);
    }
    return columns.stream().distinct().toList();
  }

  private void checkKeysAreKnown(Catalog catalog, Write write, List<Column> needed) throws Refusal {
    if (write.isUpsert() && (ignores || NewKeyPredictor.mayChangeImplicitly(catalog, table))) {

      throw table.refusal(
          "with IGNORE, or a key that the server may change, the rows of an upsert cannot be told",
          REMEDY);
    }
    for (Column column : Stream.concat(needed.stream(), table.autoIncrement().stream()).toList()) {
      if (column.is(Column.Trait.GENERATED)
          || LocatorChooser.triggerMaySet(catalog, table.relation(), ChangeKind.INSERT, column)) {
        throw table.refusal(
            "the server decides the value of " + column.name() + ", and does not report it",
            REMEDY);
      }
    }
  }

  @Override
  public ExecutionResult run(CaptureExecution run) throws SQLException {
    run.runAll(staging.create());
    long copied = source == null ? 0 : source.fill(run);
    long ownKeys = source == null ? 0 : run.count(source.rowsWithOwnKeys());
    Sent sent = replaced == null ? send(run, ownKeys) : replace(run, replaced, ownKeys);
    ReplacedRows.Staged conflicts = sent.conflicts;
    long count = sent.result.firstCount();
    long updated = upserts == null ? 0 : upserts.size(run);
    long inserted = ignores ? count : sent.sourceRows - updated;
    if (source != null && copied != sent.sourceRows) {
      throw retryOrRefuse(run);
    }
    long found = inserted == 0 ? 0 : stageNewRows(run, inserted, ownKeys, sent.sourceRows);
    // A later row of a REPLACE can remove an earlier one.
    if (conflicts == null
        ? found != inserted
        : !conflicts.explains(run, count - inserted, inserted - found)) {
      throw retryOrRefuse(run);
    }
    EntryInserter entries = run.entryInserter();
    if (conflicts != null) {
      conflicts.record(run, entries);
    } else if (upserts != null && updated > 0) {
      upserts.stageUpdated(run);
      updates.record(run, entries, true, Set.of(ChangeKind.UPDATE));
    }
    AuditedTable audited = table.audited();
    if (audited != null && found > 0) {
      entries.insertSelected(
          audited,
          MariaEntrySql.selectChanges(
              audited, MariaImageSql.ABSENT, table.image("t"), newRows(), isNew()));
    }
    return sent.result;
  }

  // Looking for an absent key locks its gap, so two REPLACEs of new rows would deadlock. The
  // statement is therefore tried first, unless a second run would generate other ids.
  private Sent replace(CaptureExecution run, ReplacedRows rows, long ownKeys) throws SQLException {
    boolean tries = triesReplaceFirst && ownKeys == clauses.rows().size();
    if (tries) {
      Jdbc.execute(run.connection(), SAVEPOINT);
      ReplacedRows.Staged nothing = rows.stageNothing(run);
      Sent first = execute(run, true);
      if (nothing.explains(run, first.result.firstCount() - first.sourceRows, 0)) {
        return first.replacing(nothing);
      }
      Jdbc.execute(run.connection(), "ROLLBACK TO " + SAVEPOINT);
    }
    ReplacedRows.Staged conflicts = rows.stage(run, source);
    return execute(run, !tries).replacing(conflicts);
  }

  private Sent send(CaptureExecution run, long ownKeys) throws SQLException {
    if (upserts != null) {
      upserts.begin(run);
    }
    if (!ignores || source == null || ownKeys == 0) {
      return execute(run, true);
    }
    Jdbc.execute(run.connection(), SAVEPOINT);
    Sent first = execute(run, true);
    if (first.result.firstCount() == 0 || first.result.firstCount() == first.sourceRows) {
      return first;
    }
    // IGNORE has skipped some rows.
    if (ownKeys == first.sourceRows && new UnwrittenRows(table, source).stage(run)) {
      stageOwnKeys(run, source);
      if (countNewRows(run) == first.result.firstCount()) {
        return first;
      }
    }
    // The keys that exist without the statement are not new. This locks the gaps of the new ones.
    Jdbc.execute(run.connection(), "ROLLBACK TO " + SAVEPOINT);
    ReplacedRows.stageMatching(run, table, source, table.locator(), "FOR SHARE");
    return execute(run, false);
  }

  private Sent execute(CaptureExecution run, boolean keepWarnings) throws SQLException {
    PreparedStatement statement = run.execution().prepareForKeys(sql, keys);
    long count = run.execution().supervise(statement, keepWarnings, statement::executeLargeUpdate);
    long rows =
        clauses.hasQuery() ? services.connector().rowsRead(statement) : clauses.rows().size();
    if (keys.wanted()) {
      return new Sent(
          ExecutionResult.count(
              count, List.of(new ExecutionResult.Rows(statement.getGeneratedKeys(), 0))),
          rows);
    }
    statement.close();
    return new Sent(ExecutionResult.count(count), rows);
  }

  /** Returns how many rows the staged keys find. */
  private long stageNewRows(CaptureExecution run, long inserted, long ownKeys, long sourceRows)
      throws SQLException {
    long found = 0;
    if (source != null && ownKeys > 0) {
      if (upserts != null) {
        upserts.stageInserted(run, source);
      } else {
        stageOwnKeys(run, source);
      }
      found = countNewRows(run);
    }
    long generated = Math.min(inserted - found, sourceRows - ownKeys);
    if (generated <= 0) {
      return found;
    }
    boolean reservedAtOnce =
        ownKeys == 0
            && replaced == null
            && !clauses.hasQuery()
            && (source == null || !source.replacesSource());
    new GeneratedIdFinder(services, table, table.autoIncrement().orElseThrow())
        .stage(
            run,
            newRowsSlot,
            generated,
            reservedAtOnce || (replaced == null ? generated : sourceRows) == 1);
    return countNewRows(run);
  }

  private void stageOwnKeys(CaptureExecution run, SourceCopy copy) throws SQLException {
    run.update(
        "%s FROM %s FOR SHARE"
            .formatted(
                staging.insertNew(newRowsSlot, table.locator().of(SourceCopy.ROW)),
                copy.rowsWithOwnKeys()));
  }

  private long countNewRows(CaptureExecution run) throws SQLException {
    return run.count(newRows() + " WHERE " + isNew());
  }

  private String newRows() {
    return staging.rows() + table.joinByLocator("s.locator", "t");
  }

  // Comparing the locators leaves out a key such as 'A', which has found the row 'a'.
  private String isNew() {
    return "s.slot = "
        + newRowsSlot
        + " AND s.depth < 0 AND s.locator = "
        + table.locator().of("t");
  }

  private SQLException retryOrRefuse(CaptureExecution run) {
    return run.retryOr(table.refusal("the rows that this statement stores cannot be told", REMEDY));
  }
}
