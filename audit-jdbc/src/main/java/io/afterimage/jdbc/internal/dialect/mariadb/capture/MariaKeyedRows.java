package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Cascade;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.SessionRegistry;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaEntrySql;
import io.afterimage.jdbc.internal.dialect.mariadb.values.RowEncoder.Row;
import io.afterimage.jdbc.internal.keyed.KeyedRows;
import io.afterimage.jdbc.internal.keyed.RowChange;
import io.afterimage.jdbc.internal.keyed.RowKey;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.NotKeyedException;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Runs the queries of one keyed execution or batch. The first one mutes the table's capture
 * triggers, which another instance may have just installed, and the insert of the entries unmutes
 * them.
 */
final class MariaKeyedRows implements KeyedRows<Row> {
  private final MariaKeyedTable table;
  private final RowQueries written;
  private final CaptureExecution run;
  private boolean mayBeMuted;

  MariaKeyedRows(MariaKeyedTable table, CaptureExecution run) throws SQLException {
    this.table = table;
    this.written = table.written;
    this.run = run;
    SessionRegistry.SessionState session = table.services.sessions().of(run.connection());
    session.markLibraryQuery();
    session.markLibraryStatementFollows();
  }

  @Override
  public void lockTable() throws SQLException {
    mayBeMuted = true;
    try {
      table.definition.lockAndCheck(run);
    } catch (SQLException e) {
      throw declineIfHarmless(e);
    }
  }

  @Override
  public List<Row> lockRows(List<RowKey> keys, List<Sql> conditions) throws SQLException {
    Sql any = conditions.isEmpty() ? written.hasAnyKey(keys) : Sql.join(" OR ", conditions);
    Sql condition = written.sizeLimits.isEmpty() ? any : Sql.of("(", any, ")" + written.sizeLimits);
    try {
      if (keys.size() == 1 && table.definition.canReadRow()) {
        return lockAndCheck(written.byKey, condition, 2);
      }
      lockTable();
      if (!isAscending(keys)) {
        lockInOrder(
            conditions.isEmpty()
                ? keys.stream().map(key -> written.hasAnyKey(List.of(key))).toList()
                : conditions);
      }
      return select(written, written.byKey, condition, keys.size() + 1);
    } catch (SQLException e) {
      throw declineIfHarmless(e);
    }
  }

  @Override
  public List<Row> lockMatching(Sql condition, int limit) throws SQLException {
    try {
      if (!table.definition.canReadRow() || !written.sizeLimits.isEmpty()) {
        lockTable();
        return lockAll(written, table.named, condition, limit);
      }
      List<Row> rows = lockAndCheck(table.named, condition, limit + 1);
      if (rows.isEmpty()) {
        lockTable();
      }
      return atMost(limit, rows);
    } catch (SQLException e) {
      throw declineIfHarmless(e);
    }
  }

  @Override
  public List<Row> lockChildren(Cascade.Step step, List<RowKey> parents, int limit)
      throws SQLException {
    AffectedTable parent = table.tables.parent(step);
    String from =
        parent.withIndexOn(parent.locator().columns(), "p") + table.tables.joinChildren(step);
    Sql ofParents = RowQueries.hasAnyKey(RowQueries.keyColumns(parent.layout(), "p"), parents);
    try {
      return lockAll(
          table.queries(step.child()),
          from,
          Sql.of("@@foreign_key_checks AND (", ofParents, ")"),
          limit);
    } catch (SQLException e) {
      throw declineIfHarmless(e);
    }
  }

  private List<Row> lockAll(RowQueries queries, String from, Sql condition, int limit)
      throws SQLException {
    if (!queries.sizeLimits.isEmpty()) {
      // This locks the rows without reading their large values.
      Sql sizes = RowQueries.lockingRead("TRUE" + queries.sizeLimits, from, condition, limit + 1);
      if (atMost(limit, run.list(sizes, row -> row.getBoolean(1))).contains(false)) {
        throw new NotKeyedException();
      }
    }
    return atMost(limit, select(queries, from, condition, limit + 1));
  }

  private static <T> List<T> atMost(int limit, List<T> rows) throws NotKeyedException {
    if (rows.size() > limit) {
      throw new NotKeyedException();
    }
    return rows;
  }

  private List<Row> select(RowQueries queries, String from, Sql condition, int limit)
      throws SQLException {
    return run.list(queries.select("", from, condition, limit), queries.encoder::read);
  }

  /** Reads rows of the written table. If there are any, the same query checks its definition. */
  private List<Row> lockAndCheck(String from, Sql condition, int limit) throws SQLException {
    mayBeMuted = true;
    KeyedDefinitionCheck definition = table.definition;
    return run.query(
        written.select(", " + definition.columns(), from, condition, limit),
        result -> {
          List<Row> rows = new ArrayList<>();
          while (result.next()) {
            // The values may be encoded only once their types are known to be those of the plan.
            if (rows.isEmpty()) {
              definition.check(
                  run, definition.signature(result, written.encoder.selectListSize() + 1));
            }
            rows.add(written.encoder.read(result));
          }
          return rows;
        });
  }

  /** Locks one row after the other, which a single query would do in the order of their keys. */
  private void lockInOrder(List<Sql> conditions) throws SQLException {
    List<Sql> each =
        conditions.stream()
            .map(it -> Sql.of("(", RowQueries.lockingRead("1", written.byKey, it, 1), ")"))
            .toList();
    run.list(Sql.of(Sql.join(" UNION ALL ", each), " LIMIT " + each.size()), row -> true);
  }

  // Locking in another order than the application's could deadlock with its other transactions.
  private boolean isAscending(List<RowKey> keys) {
    if (keys.size() > 1 && !KeyedDefinitionCheck.hasIntegerKey(written.audited.layout())) {
      return false;
    }
    for (int i = 1; i < keys.size(); i++) {
      if (number(keys.get(i - 1).json()).compareTo(number(keys.get(i).json())) > 0) {
        return false;
      }
    }
    return true;
  }

  private static BigDecimal number(String keyJson) {
    return new BigDecimal(keyJson.substring(1, keyJson.length() - 1));
  }

  /** The general capture knows what to make of a missing column, LOCK TABLES and the like. */
  private static SQLException declineIfHarmless(SQLException e) {
    return e instanceof Refusal
            || (MariaErrorCodes.failsOnlyStatement(e) && !MariaErrorCodes.isLockConflict(e))
        ? new NotKeyedException(e)
        : e;
  }

  @Override
  public List<Row> read(Relation relation, List<RowKey> keys) throws SQLException {
    RowQueries queries = table.queries(relation);
    return select(queries, queries.byKey, queries.hasAnyKey(keys), keys.size() + 1);
  }

  @Override
  public List<Row> readLastGenerated() throws SQLException {
    return select(
        written, written.byKey, Sql.of(written.firstKeyColumn() + " = LAST_INSERT_ID()"), 1);
  }

  // The session's own rows are among those up to its last id. Only if there are no others do the
  // first so many end with that id.
  @Override
  public Optional<List<BigDecimal>> findGeneratedKeys(BigDecimal previous, int count)
      throws SQLException {
    String id = written.firstKeyColumn();
    Sql later = Sql.of(id + " > ", new Sql.Value(previous), " ORDER BY " + id);
    List<BigDecimal> ids =
        run.list(
            Sql.of(RowQueries.lockingRead(id, written.byKey, later, count), " SKIP LOCKED"),
            row -> row.getBigDecimal(1));
    BigDecimal last = ids.isEmpty() ? previous : ids.get(ids.size() - 1);
    return ids.size() == count && last.toString().equals(run.lastInsertId())
        ? Optional.of(ids)
        : Optional.empty();
  }

  @Override
  public void insertEntries(List<RowChange<Row>> changes) throws SQLException {
    List<RowChange<Row>> recorded = changes.stream().filter(this::shouldRecord).toList();
    if (recorded.isEmpty()) {
      return;
    }
    MariaEntrySql sql = table.services.entries();
    Sql transactionId =
        sql.transactionId()
            .expression(run.connection(), run.execution().transaction(), recorded.size());
    EntryInserter entries = new EntryInserter(run, Sql.of(transactionId, " + ", sql.unmute()));
    for (RowChange<Row> change : recorded) {
      RowQueries queries = table.queries(change.table());
      entries.add(change.execution(), queries.audited, queries.encoder.changeColumns(change));
    }
    entries.flush();
    mayBeMuted = false;
  }

  private boolean shouldRecord(RowChange<Row> change) {
    AuditedTable audited = table.queries(change.table()).audited;
    Row before = change.before();
    Row after = change.after();
    return audited.records(change.kind())
        && (!audited.skipUnchanged()
            || before == null
            || after == null
            || !before.image().equals(after.image())
            || !before.maskedDigests().equals(after.maskedDigests()));
  }

  @Override
  public <T> T inChunks(SqlWork<T> batch) throws SQLException {
    return PendingEntries.around(run, batch);
  }

  @Override
  public void close() throws SQLException {
    if (mayBeMuted) {
      run.unmuteTriggers();
    }
  }
}
