package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.Connector;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.SessionRegistry;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.LockTablesErrors;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import io.afterimage.jdbc.internal.spi.common.BatchFailure;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.common.StalePlanException;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlan;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link MariaWriteCapture} inside its {@link TableDefinitionGuard}, either once or for each
 * element of a batch.
 *
 * @param lookupSettings see {@link AffectedTables#lookupSettings}
 * @param writesAllEntries false if triggers may add entries, which the plan's must stay in order
 *     with
 */
record MariaWritePlan(
    CaptureServices services,
    Relation subject,
    TableDefinitionGuard guard,
    MariaWriteCapture capture,
    Map<String, String> lookupSettings,
    Connector.Batching batching,
    boolean writesAllEntries,
    List<CapturePlan> keyed,
    long weight)
    implements CapturePlan {
  @Override
  public boolean isAtomic() {
    return false;
  }

  @Override
  public ExecutionResult run(Execution execution) throws SQLException {
    CaptureExecution run = new CaptureExecution(services, lookupSettings, execution);
    return guarded(run, () -> capture.run(run));
  }

  /**
   * The plan runs a batch itself only if the driver would have sent it as one statement, which
   * succeeds or fails as a whole.
   */
  @Override
  public @Nullable Batch batch() {
    return batching == Connector.Batching.ONE_BY_ONE ? null : this::runBatch;
  }

  private ExecutionResult runBatch(List<Execution> elements) throws SQLException {
    long[] counts = new long[elements.size()];
    List<ExecutionResult.Rows> keys = new ArrayList<>();
    CaptureExecution first = new CaptureExecution(services, lookupSettings, elements.get(0));
    SqlWork<ExecutionResult> all =
        () -> {
          for (int i = 0; i < counts.length; i++) {
            ExecutionResult outcome = capture.run(first.forBatchElement(elements.get(i)));
            counts[i] = outcome.firstCount();
            keys.addAll(outcome.keys());
          }
          long total = Arrays.stream(counts).sum();
          boolean known =
              (batching == Connector.Batching.AS_ONE_INSERT && total == counts.length)
                  || (batching == Connector.Batching.AS_LIST_OF_ROWS && total == 0);
          if (counts.length > 1 && !known) {
            Arrays.fill(counts, Statement.SUCCESS_NO_INFO);
          }
          return ExecutionResult.counts(counts, keys);
        };
    try {
      return guarded(
          first,
          counts.length > 1 && writesAllEntries ? () -> PendingEntries.around(first, all) : all);
    } catch (Refusal | StalePlanException e) {
      throw e;
    } catch (SQLException e) {
      throw BatchFailure.ofAll(e, counts.length);
    }
  }

  private ExecutionResult guarded(CaptureExecution run, SqlWork<ExecutionResult> work)
      throws SQLException {
    SessionRegistry.SessionState session = services.sessions().of(run.connection());
    session.markLibraryQuery();
    session.markLibraryStatementFollows();
    try {
      return guard.runGuarded(run, work);
    } catch (SQLException e) {
      throw explained(e);
    }
  }

  private SQLException explained(SQLException e) {
    String message = String.valueOf(e.getMessage());
    if ((e.getErrorCode() == MariaErrorCodes.OUT_OF_RANGE
            && message.contains(MariaImageSql.TOO_LONG))
        || (e.getErrorCode() == MariaErrorCodes.RESULT_TOO_LONG
            && message.matches("(?s).* (hex|concat)\\(\\).*"))) {
      return new Refusal(
          subject, MariaImageSql.TOO_LONG, "Raise that limit, or exclude the large column");
    } else if (e.getErrorCode() == MariaErrorCodes.TABLE_NOT_LOCKED) {
      return LockTablesErrors.refusal(subject);
    } else if (MariaErrorCodes.isDenied(e) && message.contains("SELECT with locking clause")) {
      return new Refusal(
          subject,
          "MySQL lets the database user lock rows only with UPDATE, DELETE or LOCK TABLES on their table",
          "Grant LOCK TABLES on the database");
    } else if (e.getErrorCode() == MariaErrorCodes.TEMPORARY_TABLE_UNDER_XA) {
      return new Refusal(
          subject,
          "recording it needs a temporary table, which this XA transaction cannot have",
          "Set xa_detach_on_prepare = OFF, or use capture: trigger");
    }
    return e;
  }
}
