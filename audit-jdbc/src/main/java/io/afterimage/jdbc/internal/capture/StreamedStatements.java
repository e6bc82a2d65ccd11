package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.Execution;
import io.afterimage.jdbc.internal.spi.KeyRequest;
import io.afterimage.jdbc.internal.spi.NewEntries;
import io.afterimage.jdbc.internal.spi.ReachCheck;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import io.afterimage.jdbc.internal.spi.StreamPlan;
import io.afterimage.jdbc.internal.spi.StreamedCall;
import io.afterimage.jdbc.internal.spi.Work;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Handles the statements whose rows the application streams through the driver's own API. It
 * returns to its own code while one runs, so what {@link Runner} and {@link PassThrough} do around
 * a statement is done here in two steps.
 */
public final class StreamedStatements {
  private final Auditor auditor;
  private final Connection connection;
  private final TransactionState transaction;
  private final Router router;
  private final Gate gate;
  private final CommandHandler handler;
  private final Runner runner;
  private final Enclosure enclosure;
  private final Publisher publisher;
  private final SinkFeed sinks;
  private final ReachCheckRunner checks;
  private final RowCountCheck rowCounts;
  private final CommitGuard commitGuard;
  private final UnrecordedRowCounter unrecorded;

  StreamedStatements(
      Auditor auditor,
      Connection connection,
      TransactionState transaction,
      Router router,
      Gate gate,
      CommandHandler handler,
      Runner runner,
      Enclosure enclosure,
      Publisher publisher,
      SinkFeed sinks,
      ReachCheckRunner checks,
      RowCountCheck rowCounts,
      CommitGuard commitGuard,
      UnrecordedRowCounter unrecorded) {
    this.unrecorded = unrecorded;
    this.auditor = auditor;
    this.connection = connection;
    this.transaction = transaction;
    this.router = router;
    this.gate = gate;
    this.handler = handler;
    this.runner = runner;
    this.enclosure = enclosure;
    this.publisher = publisher;
    this.sinks = sinks;
    this.checks = checks;
    this.rowCounts = rowCounts;
    this.commitGuard = commitGuard;
  }

  /** Does all that must precede the statement, or refuses it. */
  public StreamedCall begin(String sql) throws SQLException {
    transaction.beforeCall();
    List<Command> commands = auditor.scripts.scan(connection, sql, false).commands();
    if (commands.size() != 1) {
      throw auditor.counted(notOneStream(Route.PASS));
    }
    Command command = commands.get(0);
    return watched(
        () ->
            handler.retried(
                attempt -> {
                  Route route = attempt.adjust(router.route(command, KeyRequest.NONE));
                  if (route.refusal() == null
                      && !route.passes()
                      && !(route.plan() instanceof StreamPlan)) {
                    route = route.refusing(notOneStream(route));
                  }
                  boolean records = gate.mustRecord(command, route);
                  Stream stream = new Stream(sql, command, route, attempt.number());
                  stream.undoingFailure(() -> stream.begin(records));
                  return stream;
                }));
  }

  private static Refusal notOneStream(Route route) {
    return new Refusal(
        route.subject(),
        "the driver's API for streams was given something other than one statement that loads rows",
        "Send other SQL on a Statement");
  }

  private <T extends @Nullable Object> T watched(Work<T> work) throws SQLException {
    try {
      return commitGuard.watch(work);
    } catch (Refusal refusal) {
      throw auditor.counted(refusal);
    }
  }

  /** One statement from its beginning to its end. */
  private final class Stream implements StreamedCall {
    private final DriverCaller caller;
    private final Call call;
    private final Command command;
    private final Route route;
    private final int attempt;
    private Enclosure.@Nullable Block block;
    private StreamPlan.@Nullable Started started;
    private @Nullable NewEntries entries;
    private @Nullable ReachCheck laterCheck;
    private Session.@Nullable Direct compareCounts;

    Stream(String sql, Command command, Route route, int attempt) throws SQLException {
      this.caller = DriverCaller.open(connection);
      this.call = caller.call(sql);
      this.command = command;
      this.route = route;
      this.attempt = attempt;
    }

    void begin(boolean records) throws SQLException {
      Route.Behaviour behaviour = route.behaviour();
      boolean mayWrite =
          !command.effects().writes().isEmpty()
              || !behaviour.triggered().isEmpty()
              || behaviour.mayFireTriggers();
      Driver.Status status = auditor.dialect.driver().status(connection);
      ReachCheck check = status == Driver.Status.ABORTED ? null : checks.dueCheck(List.of(route));
      if (check != null) {
        // The stream cannot be sent again, so only a check ahead of it can lead to a new route.
        check.before(runner.execution(call, attempt, false, status != Driver.Status.OPEN));
        laterCheck = mayWrite ? check : null;
      }
      boolean counted = rowCounts.isNeeded(route);
      if (records && route.plan() instanceof StreamPlan plan) {
        beginRecording(plan, counted);
        return;
      }
      boolean autocommit = status == Driver.Status.AUTOCOMMIT;
      if (counted || laterCheck != null || (autocommit && mayWrite && publishes())) {
        block = enclosure.begin(counted && !freezes());
      }
      if (block != null || !autocommit) {
        publish();
      }
      if (counted) {
        compareCounts = rowCounts.begin(route, false);
        enclosure.statementRan();
      }
      if (block == null && unrecorded.isNeeded(route)) {
        // There is nothing to undo, but its end tells how many rows it loaded.
        block = failure -> failure;
      } else if (block == null) {
        // Its end will not be heard of, so the session assumes the worst now.
        caller.close();
        handler.observe(List.of(command), List.of(route), true);
      }
    }

    private boolean freezes() {
      return command.writes().stream()
          .anyMatch(it -> it instanceof Write.Copy copy && copy.freezes());
    }

    private void beginRecording(StreamPlan plan, boolean counted) throws SQLException {
      Execution execution = runner.prepareStream(route, call, attempt);
      plan.before(execution);
      block = enclosure.begin(plan.allowsSavepoint());
      plan.lock(execution);
      runner.storeShapes(route);
      publish();
      if (sinks.isActive()) {
        long statement = execution.stamp().statement();
        entries = sinks.track(statement, statement);
      }
      compareCounts = counted ? rowCounts.begin(route, true) : null;
      started = plan.start(execution);
    }

    private boolean publishes() {
      return !sinks.isFeeding() && publisher.isActiveForEntries(route.behaviour());
    }

    // The engines that have such an API keep what is published until the transaction ends.
    private void publish() throws SQLException {
      if (publishes()) {
        publisher.around(caller, route.behaviour().triggered(), () -> true);
      }
    }

    @Override
    public String text() {
      return started == null ? call.sql() : started.text();
    }

    @Override
    public boolean needsEnd() {
      return block != null;
    }

    @Override
    public void succeeded(long rows) throws SQLException {
      Enclosure.Block open = Objects.requireNonNull(block);
      Session.Direct end = () -> undoingFailure(() -> complete(open, rows));
      try {
        // A savepoint of the driver's must not come between the rows and their entries.
        watched(() -> auditor.dialect.driver().withoutAutosave(connection, end.asWork()));
      } catch (StaleCatalog stale) {
        router.distrustLater();
        throw stale;
      }
      handler.observe(List.of(command), List.of(route), false);
    }

    private void complete(Enclosure.Block open, long rows) throws SQLException {
      enclosure.statementRan();
      if (laterCheck != null) {
        laterCheck.after(runner.execution(call, attempt, true, false), () -> true);
      }
      try {
        if (started != null) {
          started.record(rows);
        }
      } catch (Refusal refusal) {
        gate.refuseOrLeaveGap(refusal, route);
      }
      if (compareCounts != null) {
        compareCounts.run();
      }
      if (started == null) {
        unrecorded.count(route, rows);
      }
      if (entries != null) {
        sinks.feed(entries);
      }
      release();
      open.complete();
    }

    void undoingFailure(Session.Direct work) throws SQLException {
      try {
        work.run();
      } catch (SQLException | RuntimeException | Error failure) {
        if (undo(failure) instanceof StaleCatalog stale) {
          throw stale;
        }
        throw failure;
      }
    }

    @Override
    public void failed(Throwable failure) {
      undo(failure);
    }

    private Throwable undo(Throwable failure) {
      Throwable reported = block == null ? failure : block.fail(failure);
      try {
        release();
        handler.observe(List.of(command), List.of(route), true);
      } catch (SQLException e) {
        reported.addSuppressed(e);
      }
      return reported;
    }

    private void release() throws SQLException {
      try (caller) {
        if (entries != null) {
          entries.close();
        }
      }
    }
  }
}
