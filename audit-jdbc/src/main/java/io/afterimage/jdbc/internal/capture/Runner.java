package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.metadata.MetadataView;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.Execution;
import io.afterimage.jdbc.internal.spi.Outcome;
import io.afterimage.jdbc.internal.spi.Plan;
import io.afterimage.jdbc.internal.spi.ReachCheck;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import io.afterimage.jdbc.internal.spi.Stamp;
import io.afterimage.jdbc.internal.spi.Work;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs a command on statements of ours, with the context published and the sinks fed. */
final class Runner {
  private final Auditor auditor;
  private final Connection connection;
  private final Driver driver;
  private final MetadataView view;
  private final TransactionState transaction;
  private final Enclosure enclosure;
  private final Publisher publisher;
  private final SinkFeed sinks;
  private final RowCountCheck rowCounts;

  Runner(
      Auditor auditor,
      Connection connection,
      MetadataView view,
      TransactionState transaction,
      Enclosure enclosure,
      Publisher publisher,
      SinkFeed sinks,
      RowCountCheck rowCounts) {
    this.rowCounts = rowCounts;
    this.auditor = auditor;
    this.connection = connection;
    this.driver = auditor.dialect.driver();
    this.view = view;
    this.transaction = transaction;
    this.enclosure = enclosure;
    this.publisher = publisher;
    this.sinks = sinks;
  }

  /** Runs the calls by the plan: as its batch if one is given, and otherwise the only call. */
  Outcome record(Route route, Plan plan, Plan.@Nullable Batch batch, List<Call> calls, int attempt)
      throws SQLException {
    auditor.upkeep().checkWritable(connection, view.directory());
    Driver.Status status = driver.status(connection);
    boolean autocommit = status == Driver.Status.AUTOCOMMIT;
    boolean publishes = publisher.isActiveForEntries(route.behaviour());
    boolean counted = rowCounts.isNeeded(route);
    boolean enclosed =
        !plan.isAtomic()
            || counted
            || sinks.isActive()
            || (autocommit && publishes)
            || publisher.needsSavepoint(route.behaviour().triggered());
    ReachCheck check = route.reachCheck();
    ReachCheck due = check == null || check.isSettled(transaction.notes()) ? null : check;
    CallExecution.Setting setting =
        setting(
            plan.isAtomic() ? due : null,
            attempt,
            enclosed && enclosure.canUndo(),
            autocommit || status == Driver.Status.PENDING);
    long first = auditor.reserveStatements(calls.size());
    Stamp stamp = Stamp.of(transaction.context());
    List<Execution> executions = new ArrayList<>(calls.size());
    for (Call call : calls) {
      executions.add(
          new CallExecution(setting, call, stamp.withStatement(first + executions.size())));
    }
    route.tables().forEach(auditor.tables::markChecked);
    // In autocommit a new shape is committed by itself, and need not be looked for again.
    if (autocommit) {
      storeShapes(route);
    }
    Work<Outcome> planned =
        () -> batch == null ? plan.run(executions.get(0)) : batch.run(executions);
    Work<Outcome> write =
        due == null || plan.isAtomic() ? planned : () -> due.after(executions.get(0), planned);
    Work<Outcome> whole =
        () -> {
          plan.lock(executions.get(0));
          storeShapes(route);
          Work<Outcome> checked = counted ? () -> rowCounts.recording(route, write) : write;
          Work<Outcome> fed = () -> sinks.around(first, first + calls.size() - 1, checked);
          return publishes
              ? publisher.around(calls.get(0).caller(), route.behaviour().triggered(), fed)
              : fed.run();
        };
    plan.before(executions.get(0));
    Outcome outcome = enclosed ? enclosure.around(plan.allowsSavepoint(), whole) : whole.run();
    plan.after(executions.get(0));
    return outcome;
  }

  /** The execution for a plan that the caller runs itself, inside an enclosure. */
  Execution prepareStream(Route route, Call call, int attempt) throws SQLException {
    auditor.upkeep().checkWritable(connection, view.directory());
    route.tables().forEach(auditor.tables::markChecked);
    Stamp stamp = Stamp.of(transaction.context()).withStatement(auditor.reserveStatements(1));
    return new CallExecution(setting(null, attempt, true, false), call, stamp);
  }

  void storeShapes(Route route) throws SQLException {
    for (AuditedTable table : route.tables()) {
      auditor.shapes.store(connection, transaction.notes(), table.shape());
    }
  }

  private CallExecution.Setting setting(
      @Nullable ReachCheck check, int attempt, boolean enclosed, boolean startsTransaction) {
    String planned = view.catalogVersion();
    Work<Boolean> catalogCheck =
        () -> {
          if (!auditor
              .dialect
              .catalogReader()
              .version(connection)
              .orElse(planned)
              .equals(planned)) {
            throw new StaleCatalog(true);
          }
          return true;
        };
    return new CallExecution.Setting(
        connection,
        driver,
        transaction,
        enclosure,
        catalogCheck,
        check,
        attempt,
        enclosed,
        startsTransaction);
  }

  /** An execution that writes no entries. */
  Execution execution(Call call, int attempt, boolean enclosed, boolean startsTransaction) {
    return new CallExecution(
        setting(null, attempt, enclosed, startsTransaction), call, Stamp.of(null));
  }

  /** Sends one command of a script or a batch as it is, on a statement of ours. */
  Outcome sendUnchanged(Call call, Command command) throws SQLException {
    Execution execution = execution(call, 0, false, false);
    Sql sql = command.withComments(Sql.of(command.span()));
    PreparedStatement statement =
        call.keys().wanted()
            ? execution.prepareForKeys(sql, call.keys())
            : execution.prepareForCaller(sql);
    if (execution.execute(statement)) {
      return Outcome.rows(statement.getResultSet(), 0);
    }
    return Outcome.count(
        statement.getLargeUpdateCount(),
        call.keys().wanted()
            ? List.of(new Outcome.Rows(statement.getGeneratedKeys(), 0))
            : List.of());
  }
}
