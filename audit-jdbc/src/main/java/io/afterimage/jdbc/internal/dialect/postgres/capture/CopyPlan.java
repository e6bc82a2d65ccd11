package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.postgres.driver.PgDriverAdapter;
import io.afterimage.jdbc.internal.dialect.postgres.recording.CopiedKeys;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgEntrySql;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import io.afterimage.jdbc.internal.spi.proxycapture.StreamPlan;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Lets COPY FROM load its table, and then inserts entries for the rows that it wrote.
 *
 * <p>COPY has no RETURNING, so its rows are recognized by a {@link CommandMarker}. There must be as
 * many as COPY reported. They are first looked up by the {@link CopiedKeys}, and failing that in
 * the whole table.
 */
final class CopyPlan implements StreamPlan {
  private final PgCaptureSupport support;
  private final Command command;
  private final Write.Copy copy;
  private final Relation relation;
  private final AuditedTable table;
  private final StalePlanRecovery.GuardedTables guarded;
  private final @Nullable CopiedKeys keys;
  private final Sql lock;
  private final String entryColumns;

  CopyPlan(
      PgCaptureSupport support,
      Catalog catalog,
      Command command,
      CapturePlanner.AuditedWrite target,
      Write.Copy copy) {
    this.support = support;
    this.command = command;
    this.copy = copy;
    this.relation = target.relation();
    this.table = Objects.requireNonNull(target.table());
    this.keys = CopiedKeys.of(support.functions(), catalog.layout(relation));
    String name = PgText.regclass(copy.head().table());
    String guard = support.functions().guard(catalog, target);
    this.guarded =
        StalePlanRecovery.GuardedTables.of(table.relation(), List.of(name), List.of(guard));
    this.lock = Sql.of("SELECT FROM ONLY " + name + " LIMIT 0; SELECT " + guard);
    this.entryColumns =
        PgEntrySql.tableValues(table, guard, Set.of(ChangeKind.INSERT))
            + ", NULL::pg_catalog.text".repeat(3)
            + ", "
            + support.rowImages().imageKeyAndMasked(table, "c");
  }

  @Override
  public boolean isAtomic() {
    return false;
  }

  // COPY FREEZE must run in the subtransaction that created or truncated the table.
  @Override
  public boolean allowsSavepoint() {
    return !copy.freezes();
  }

  @Override
  public long weight() {
    return 2L * entryColumns.length();
  }

  @Override
  public void before(Execution execution) throws SQLException {
    StalePlanRecovery.checkBeforeWrite(support.session(), execution, guarded);
  }

  // The application's stream cannot be sent twice, so the table is locked and checked before the
  // COPY.
  @Override
  public void lock(Execution execution) throws SQLException {
    try {
      execution.update(keys == null ? lock : Sql.of(lock, ", ", CopiedKeys.RESET));
    } catch (SQLException e) {
      throw StalePlanRecovery.inAtomicBlock(execution, table.relation()).translate(e);
    }
  }

  @Override
  public ExecutionResult run(Execution execution) throws SQLException {
    Started started = start(execution);
    long rows = execution.update(statement(Sql::of));
    started.record(rows);
    return ExecutionResult.count(rows);
  }

  @Override
  public Started start(Execution execution) throws SQLException {
    CommandMarker marker = CommandMarker.write(support, execution);
    return new Started() {
      @Override
      public String text() {
        return statement(span -> Sql.of(span.text())).text();
      }

      @Override
      public void record(long rows) throws SQLException {
        recordRows(execution, marker, rows);
      }
    };
  }

  private Sql statement(Function<TokenSpan, Sql> asSql) {
    if (keys == null) {
      return command.withComments(asSql.apply(command.span()));
    }
    Sql userCondition =
        copy.where().isEmpty() ? Sql.EMPTY : Sql.of("(", asSql.apply(copy.where()), ") AND ");
    return command.withComments(
        Sql.of(asSql.apply(copy.beforeWhere()), " WHERE ", userCondition, keys.saveKey()));
  }

  private void recordRows(Execution execution, CommandMarker marker, long rows)
      throws SQLException {
    Sql copied =
        Sql.of(
            "SELECT t.* FROM " + PgText.ownRows(relation) + " t WHERE ", marker.isWrittenNext("t"));
    boolean recorded =
        rows == 0
            || (keys != null && insertEntries(execution, keys.lookUp(copied, "t"), rows))
            || insertEntries(execution, copied, rows);
    if (!recorded) {
      throw new Refusal(
          table.relation(),
          "the rows that COPY reported are not those that the table holds afterwards",
          "Use INSERT or capture: trigger, " + Refusal.UNAUDITED_SCOPE);
    }
  }

  /**
   * Inserts an entry for each of the query's rows. If their number is not {@code rows}, inserts
   * none and returns false.
   */
  private boolean insertEntries(Execution execution, Sql query, long rows) throws SQLException {
    Sql changes = Sql.of("SELECT " + entryColumns + " FROM copied c WHERE (TABLE complete)");
    Sql sql =
        Sql.of(
            "WITH copied AS MATERIALIZED (",
            query,
            "), complete AS (SELECT pg_catalog.count(*)" + PgText.EQUALS,
            new Sql.Value(rows),
            " FROM copied), entries AS (",
            support.entries().insert(changes, PgEntrySql.BOUND_CONTEXT, Set.of(ChangeKind.INSERT)),
            ") TABLE complete");
    try (PreparedStatement statement = execution.prepare(sql)) {
      // A cached plan that was made while the table was small would scan the table for each key.
      new PgDriverAdapter().keepUnprepared(statement);
      execution.execute(statement);
      ResultSet complete = statement.getResultSet();
      return complete.next() && complete.getBoolean(1);
    } catch (SQLException e) {
      throw StalePlanRecovery.inAtomicBlock(execution, table.relation()).translate(e);
    }
  }
}
