package io.afterimage.jdbc.history;

import io.afterimage.AuditConfig;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.internal.dialect.Dialects;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.pipeline.SharedState;
import io.afterimage.jdbc.internal.proxy.AuditConnection;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Reads the audit trail: who changed what, and what a row held at an earlier time. It can also undo
 * changes. An instance sees only committed entries, and is thread-safe.
 *
 * <pre>{@code
 * AuditHistory history = AuditHistory.of(db);
 * HistoryEntry last = history.row("book", 7).changes().newestFirst().first().orElseThrow();
 * assertEquals(new BigDecimal("12.50"), last.after().get("price"));
 * }</pre>
 *
 * <p>A table is named as in the configuration. A name that the trail does not know, or a key that
 * the table cannot have, causes an {@link IllegalArgumentException}.
 */
public final class AuditHistory {
  private final HistoryContext context;

  private AuditHistory(HistoryContext context) {
    this.context = context;
  }

  /**
   * Returns the history of an audited DataSource.
   *
   * @throws IllegalArgumentException if the DataSource is not audited
   */
  public static AuditHistory of(DataSource audited) throws SQLException {
    return new AuditHistory(HistoryContext.of(Trail.of(audited), commits -> audited));
  }

  /**
   * Returns the history of the trail that the configuration names. The DataSource need not be
   * audited, and nothing is installed in the database.
   */
  public static AuditHistory of(DataSource dataSource, AuditConfig config) throws SQLException {
    return new AuditHistory(
        HistoryContext.of(
            Dialects.openTrail(dataSource, config),
            commits -> {
              if (dataSource.isWrapperFor(Trail.class)) {
                return dataSource;
              }
              AuditConfig validating = config.toBuilder().validateOnly(true).build();
              return commits
                  ? AuditDataSource.wrap(dataSource, validating)
                  : AuditDataSource.attach(dataSource, validating);
            }));
  }

  /**
   * Returns a query for the entries that an audited connection sees, including those of its open
   * transaction. The query runs on that connection, and neither commits nor closes it.
   *
   * @throws IllegalArgumentException if the connection is not audited
   */
  public static HistoryQuery changesSeenBy(Connection audited) throws SQLException {
    return HistoryQuery.allSeenBy(
        HistoryContext.forQueries(stateOf(audited).runtime().trail()), audited);
  }

  /**
   * Returns a query as {@link #changesSeenBy} does, for each transaction that the calling thread
   * has open. It is meant for test tools, which do not know the connections of the code under test.
   *
   * @param audited any connection of the audited DataSource
   * @throws IllegalArgumentException if the connection is not audited
   */
  public static List<HistoryQuery> changesSeenByOpenTransactions(Connection audited)
      throws SQLException {
    SharedState shared = stateOf(audited);
    HistoryContext context = HistoryContext.forQueries(shared.runtime().trail());
    return shared.openTransactionsOfThisThread().stream()
        .map(connection -> HistoryQuery.allSeenBy(context, connection))
        .toList();
  }

  private static SharedState stateOf(Connection audited) throws SQLException {
    SharedState shared = AuditConnection.sharedStateOf(audited);
    if (shared == null) {
      throw new IllegalArgumentException(
          "This connection is not audited. Take it from the DataSource that AuditDataSource.wrap returns.");
    }
    return shared;
  }

  /** Returns a copy that reports the progress of long operations. */
  public AuditHistory withProgress(Progress progress) {
    return new AuditHistory(context.with(progress));
  }

  /** Returns a query for all entries. Its methods add filters. */
  public HistoryQuery changes() {
    return HistoryQuery.all(context, null);
  }

  /**
   * Returns a query for all events, such as purges, erasures, unaudited scopes and changes of
   * configuration. Its methods add filters.
   */
  public EventQuery events() {
    return new EventQuery(context);
  }

  /**
   * Returns the history of one row.
   *
   * @param key a value for each column of the key, in the key's order, as a Java value or as its
   *     text. The key of a keyless table consists of all its recorded columns
   */
  public RowHistory row(String table, @Nullable Object... key) throws SQLException {
    return new RowHistory(
        context,
        context
            .trail()
            .borrow(
                connection ->
                    RowAddress.of(
                        connection, context.trail(), context.shapes(), table, Arrays.asList(key))));
  }

  /**
   * Passes each row that a table had at a moment to the visitor, in no particular order. This reads
   * all of the table's entries and rows, and uses temporary files if they are many.
   *
   * @throws UnanswerableException if the trail cannot answer. The visitor may already have received
   *     some rows
   */
  public void tableAsOf(
      String table, Moment moment, Consumer<Map<String, @Nullable Object>> visitor)
      throws SQLException {
    context
        .trail()
        .borrowWithFullAccess(
            connection -> {
              openTableAsOf(connection, table, moment).forEach(visitor);
              return true;
            });
  }

  /** Like {@link #tableAsOf(String, Moment, Consumer)}, but returns the rows in a list. */
  public List<Map<String, @Nullable Object>> tableAsOf(String table, Moment moment)
      throws SQLException {
    List<Map<String, @Nullable Object>> rows = new ArrayList<>();
    tableAsOf(table, moment, rows::add);
    return rows;
  }

  /** Returns the columns that were recorded for a table at a moment, in their order. */
  public List<String> columnsAsOf(String table, Moment moment) throws SQLException {
    return context
        .trail()
        .borrowWithFullAccess(connection -> openTableAsOf(connection, table, moment).columns());
  }

  private TableAsOf openTableAsOf(Connection connection, String table, Moment moment)
      throws SQLException {
    return new TableAsOf(
        connection, context, RowAddress.table(connection, context.trail(), table), moment);
  }

  /**
   * Records the existing rows as SNAPSHOT entries, a few at a time, while the application runs.
   *
   * @param tables the tables to record; if none is given, all audited tables
   * @return how many rows were recorded
   */
  public long baseline(String... tables) throws SQLException {
    return context
        .trail()
        .borrowWithFullAccess(
            connection -> BaselineWriter.take(connection, context, List.of(tables)));
  }

  /**
   * Returns an undo of the transaction whose entries have this {@code txId}. Nothing changes until
   * {@link Undo#apply} is called.
   */
  public Undo revert(long transactionId) {
    return new Undo(
        context,
        Undo.describeReverting(transactionId),
        EntryReverser.of(
            context,
            connection -> RevertedWork.transaction(connection, context.trail(), transactionId)));
  }

  /**
   * Returns an undo of all transactions of a job run and of its nested runs. Nothing changes until
   * {@link Undo#apply} is called, which is refused while any of those runs is still running.
   */
  public Undo revertJobRun(long runId) {
    return new Undo(
        context,
        Undo.describeRevertingRun(runId),
        EntryReverser.of(
            context, connection -> RevertedWork.jobRun(connection, context.trail(), runId)));
  }
}
