package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.dialect.mariadb.driver.TrackedEntries;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.TransactionIdVariable;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.common.StalePlanException;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One execution of a plan. It runs the library's helper statements, such as staging rows and
 * inserting entries, so that their warnings do not reach the application.
 */
final class CaptureExecution {

  private static final int RETRIES = 2;

  private final CaptureServices services;
  private final Map<String, String> settings;
  private final Execution execution;
  // The first execution of the batch, or this one if there is no batch.
  private final CaptureExecution first;
  private boolean transactionIdIsCurrent;
  private int lastNumber;
  private final Set<String> created = new HashSet<>();
  private boolean entriesPending;

  /** {@code settings} are the session variables with which the helper statements run. */
  CaptureExecution(CaptureServices services, Map<String, String> settings, Execution execution) {
    this(services, settings, execution, null);
  }

  private CaptureExecution(
      CaptureServices services,
      Map<String, String> settings,
      Execution execution,
      @Nullable CaptureExecution first) {
    this.services = services;
    this.settings = settings;
    this.execution = execution;
    this.first = first == null ? this : first;
  }

  /** The execution of another element of the same batch. */
  CaptureExecution forBatchElement(Execution element) {
    return new CaptureExecution(services, settings, element, first);
  }

  Execution execution() {
    return execution;
  }

  Connection connection() {
    return execution.connection();
  }

  CaptureServices services() {
    return services;
  }

  /** Whether new entries go to the table of {@link PendingEntries}. */
  boolean entriesPending() {
    return first.entriesPending;
  }

  void setEntriesPending(boolean pending) {
    first.entriesPending = pending;
  }

  private PreparedStatement prepare(Sql sql) throws SQLException {
    return execution.prepare(
        settings.isEmpty()
            ? sql
            : new Sql(services.server().withSettings(settings, sql.text()), sql.slots()));
  }

  long update(Sql sql) throws SQLException {
    try (PreparedStatement statement = prepare(sql)) {
      return execution.supervise(statement, false, statement::executeLargeUpdate);
    }
  }

  long update(String sql) throws SQLException {
    return update(Sql.of(sql));
  }

  /**
   * Runs a query. It must have a LIMIT, to override the session's {@code sql_select_limit}. Each
   * SELECT in it that reads a table must be a locking read, even for a temporary table, or it would
   * start the transaction's snapshot.
   */
  <T> List<T> list(Sql query, Jdbc.RowReader<T> reader) throws SQLException {
    return query(
        query,
        rows -> {
          List<T> values = new ArrayList<>();
          while (rows.next()) {
            values.add(reader.read(rows));
          }
          return values;
        });
  }

  /** As {@link #list}, for a reader that moves through the rows itself. */
  <T> T query(Sql query, Jdbc.RowReader<T> reader) throws SQLException {
    try (PreparedStatement statement = prepare(query)) {
      statement.setFetchSize(0);
      // MySQL's driver rejects SET STATEMENT in executeQuery.
      execution.supervise(statement, false, statement::execute);
      return reader.read(statement.getResultSet());
    }
  }

  /** Counts the latest rows, regardless of the transaction's snapshot. */
  long count(String source) throws SQLException {
    return list(
            Sql.of("SELECT COUNT(*) FROM " + source + " LIMIT 1 LOCK IN SHARE MODE"),
            row -> row.getLong(1))
        .get(0);
  }

  String lastInsertId() throws SQLException {
    return list(Sql.of("SELECT LAST_INSERT_ID() LIMIT 1"), row -> row.getString(1)).get(0);
  }

  /**
   * For a write that has run inside a {@link TableDefinitionGuard}, which draws the transaction's
   * id.
   */
  EntryInserter entryInserter() throws SQLException {
    TransactionIdVariable id = services.entries().transactionId();
    if (!first.transactionIdIsCurrent) {
      id.updateVariable(connection(), execution.transaction());
      first.transactionIdIsCurrent = true;
    }
    return new EntryInserter(this, Sql.of(id.variable()));
  }

  /** Runs statements such as DDL, for which the settings do not matter. */
  void runAll(List<String> statements) throws SQLException {
    for (String statement : statements) {
      try (PreparedStatement prepared = execution.prepare(Sql.of(statement))) {
        // Before execute, Connector/J would ask the server whether the session is read-only.
        execution.supervise(prepared, false, prepared::executeUpdate);
      }
    }
  }

  /** Replaces a temporary table with an empty one, unless this execution has done so already. */
  void createOnce(String table, String columns) throws SQLException {
    if (created.add(table)) {
      runAll(services.server().recreateTemporaryTable(table, columns));
    }
  }

  /** A number that this execution has not given before. */
  int nextNumber() {
    return ++lastNumber;
  }

  /**
   * The exception for a write whose rows could not be proven. Below REPEATABLE READ, another
   * transaction may have got in between, so the write is first undone and tried again.
   */
  SQLException retryOr(Refusal refusal) {
    return execution.attempt() < RETRIES ? new StalePlanException(true) : refusal;
  }

  /** Runs a statement whose rows are new entries, which sinks will read. */
  void track(Sql sql, TrackedEntries tracked) throws SQLException {
    try (PreparedStatement statement = prepare(sql)) {
      statement.setFetchSize(services.connector().streamingFetchSize());
      execution.supervise(
          statement,
          false,
          () -> {
            // The server sends no result set if it can tell in advance that there are no rows.
            if (statement.execute()) {
              tracked.addAll(statement.getResultSet());
            }
            return true;
          });
    }
  }

  void unmuteTriggers() throws SQLException {
    if (connection().isClosed()) {
      return;
    }
    try {
      Jdbc.execute(connection(), services.entries().unmuteTriggers());
    } catch (SQLException e) {
      // Later writes would go unrecorded while the connection's triggers are muted.
      connection().abort(Runnable::run);
      throw e;
    }
  }
}
