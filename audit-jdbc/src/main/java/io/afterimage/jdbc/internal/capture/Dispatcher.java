package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.spi.BatchFailure;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.Outcome;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.spi.Work;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Takes scripts and batches apart where it must, and answers for them as the driver would. */
final class Dispatcher {
  private final Auditor auditor;
  private final Connection connection;
  private final Driver.Conventions conventions;
  private final Router router;
  private final Gate gate;
  private final CommandHandler handler;
  private final Enclosure enclosure;
  private final CommitGuard commitGuard;

  Dispatcher(
      Auditor auditor,
      Connection connection,
      Router router,
      Gate gate,
      CommandHandler handler,
      Enclosure enclosure,
      CommitGuard commitGuard) {
    this.auditor = auditor;
    this.connection = connection;
    this.conventions = auditor.dialect.driver().conventions();
    this.router = router;
    this.gate = gate;
    this.handler = handler;
    this.enclosure = enclosure;
    this.commitGuard = commitGuard;
  }

  @Nullable Outcome execute(Call call, Session.Direct direct) throws SQLException {
    List<Command> commands = commands(call);
    return commitGuard.send(
        commands, () -> sparingSavepoints(call, () -> dispatch(call, commands, direct)));
  }

  /** Our queries must not get savepoints from the driver where the caller's writes need none. */
  private @Nullable Outcome sparingSavepoints(Call call, Work<@Nullable Outcome> work)
      throws SQLException {
    Driver driver = auditor.dialect.driver();
    boolean needless =
        driver.autosavesQueries(connection)
            && !call.keys().wanted()
            && commands(call).stream()
                .allMatch(
                    command -> !command.returnsRows() && !command.effects().writes().isEmpty());
    return needless ? driver.withoutAutosave(connection, work) : work.run();
  }

  static boolean isCommit(Command command) {
    return command.kind() == Command.Kind.END && !command.main().isAny(0, "ROLLBACK", "ABORT");
  }

  private @Nullable Outcome dispatch(Call call, List<Command> commands, Session.Direct direct)
      throws SQLException {
    Outcome outcome;
    if (commands.size() == 1) {
      checkCallFirst(call, commands.get(0));
      outcome = handler.handle(List.of(call), commands.get(0), direct.asWork(), null);
    } else {
      List<Route> routes = routesIfAllPass(call, commands);
      Work<Outcome> oneByOne = () -> asScript(commands, () -> runScript(call));
      outcome =
          routes != null
              ? handler.passTogether(List.of(call), commands, routes, direct.asWork(), oneByOne)
              : oneByOne.run();
    }
    return outcome == null ? null : asExpected(call, outcome);
  }

  private Outcome asExpected(Call call, Outcome outcome) throws SQLException {
    boolean returnsRows = outcome.results().get(0).rows() != null;
    if (call.expected() == Call.Expected.ROWS && !returnsRows) {
      Optional<ResultSet> empty = auditor.dialect.driver().emptyResult(connection);
      if (empty.isPresent()) {
        List<Outcome.Result> results = new ArrayList<>(outcome.results());
        results.set(0, new Outcome.Result(outcome.firstCount(), new Outcome.Rows(empty.get(), 0)));
        return new Outcome(results, outcome.keys());
      }
    }
    checkCall(call, returnsRows);
    return outcome;
  }

  @Nullable Outcome executeBatch(List<Call> calls, Session.Direct direct) throws SQLException {
    Driver.Status status = auditor.dialect.driver().status(connection);
    try {
      return commitGuard.watch(
          () -> sparingSavepoints(calls.get(0), () -> dispatchBatch(calls, direct)));
    } catch (SQLException e) {
      // In a doomed transaction our own first query fails in place of the first element. In
      // autocommit, a deferred constraint fails our commit in place of the batch.
      boolean inPlaceOfBatch =
          status == Driver.Status.ABORTED
              || (status == Driver.Status.AUTOCOMMIT
                  && conventions.groupsAreAtomic()
                  && !Enclosure.isOurs(e));
      throw inPlaceOfBatch && !(e instanceof BatchUpdateException)
          ? BatchFailure.ofAll(e, calls.size())
          : e;
    }
  }

  private @Nullable Outcome dispatchBatch(List<Call> calls, Session.Direct direct)
      throws SQLException {
    Call first = calls.get(0);
    List<Command> commands = new ArrayList<>();
    // Twice over, because in a prepared script the last command comes before the first.
    for (Call call : first.isPrepared() ? calls.subList(0, Math.min(2, calls.size())) : calls) {
      commands.addAll(commands(call));
    }
    boolean commitsEach =
        auditor.dialect.driver().commitsEachBatchElement(connection, first.isPrepared());
    Work<Outcome> oneByOne =
        commitsEach
            ? () -> runOneByOne(calls, false)
            : () -> together(commands, () -> runOneByOne(calls, conventions.groupsAreAtomic()));
    if (first.isPrepared() && commands(first).size() == 1 && !commitsEach) {
      return handler.handle(calls, commands.get(0), direct.asWork(), oneByOne);
    }
    List<Route> routes = routesIfAllPass(first, commands);
    return routes != null
        ? handler.passTogether(calls, commands, routes, direct.asWork(), oneByOne)
        : oneByOne.run();
  }

  List<Command> commands(Call call) throws SQLException {
    return auditor.scripts.scan(connection, call.sql(), call.isPrepared()).commands();
  }

  /**
   * Returns null if the commands must be run one at a time: because one is recorded, or cannot be
   * judged until those before it have run. A refusal that is certain comes before any of them runs.
   */
  private @Nullable List<Route> routesIfAllPass(Call call, List<Command> commands)
      throws SQLException {
    if (auditor.dialect.driver().status(connection) == Driver.Status.ABORTED) {
      return null;
    }
    List<Route> routes = new ArrayList<>();
    boolean schemaChanged = false;
    boolean namesMayShift = false;
    boolean allPass = true;
    for (Command command : commands) {
      boolean dependsOnSchema =
          !command.effects().objectNames().isEmpty() || DdlRules.mayApply(command);
      // Its text may come from a variable that an earlier command sets.
      boolean dynamic = !routes.isEmpty() && command.main().isAny(0, "PREPARE", "EXECUTE");
      if (dynamic
          || (schemaChanged && dependsOnSchema)
          || (namesMayShift && router.dependsOnNames(command))) {
        return null;
      }
      Route route = router.route(command, call.keys());
      Refusal refusal = route.refusal();
      if (refusal != null && route.unlessEmpty().isEmpty() && gate.isStrict()) {
        throw refusal.again();
      }
      routes.add(route);
      allPass &= route.passes() && !gate.watches(command);
      schemaChanged |= route.behaviour().changesSchema() || command.main().is(0, "PREPARE");
      namesMayShift |= command.kind() != Command.Kind.DATA || !route.behaviour().calls().isEmpty();
    }
    return allPass && handler.canPassTogether(commands, routes) ? routes : null;
  }

  private Outcome together(List<Command> commands, Work<Outcome> work) throws SQLException {
    if (!conventions.groupsAreAtomic()) {
      return work.run();
    }
    return commands.stream().noneMatch(Router::controlsTransaction)
        ? enclosure.around(work)
        : enclosure.aroundTransactionControl(Router.controlsTransaction(commands.get(0)), work);
  }

  private Outcome asScript(List<Command> commands, Work<Outcome> work) throws SQLException {
    boolean failsWhole =
        !conventions.groupsAreAtomic()
            && conventions.scriptsFailWholeInTransaction()
            && auditor.dialect.driver().status(connection) == Driver.Status.OPEN
            && !commands.isEmpty()
            // It could take our savepoint away, and then the whole transaction would be undone.
            && commands.stream()
                .noneMatch(command -> command.kind() == Command.Kind.ROLLBACK_TO_SAVEPOINT)
            && !commands.get(0).returnsRows();
    return failsWhole ? enclosure.around(work) : together(commands, work);
  }

  private Outcome runScript(Call call) throws SQLException {
    try (ImplicitTransaction implicit = enclosure.implicit(commands(call).size())) {
      Outcome outcome = runParts(call, implicit);
      implicit.commit();
      return outcome;
    }
  }

  private Outcome runParts(Call call, ImplicitTransaction implicit) throws SQLException {
    List<Outcome.Result> results = new ArrayList<>();
    List<Outcome.Rows> keys = List.of();
    for (Command command : commands(call)) {
      if (results.isEmpty()) {
        checkCallFirst(call, command);
      }
      implicit.before(command);
      Outcome part = handler.handlePart(call, command);
      if (results.isEmpty() || conventions.scriptsReportAll()) {
        keys = results.isEmpty() ? part.keys() : keys;
        results.addAll(part.results());
      }
    }
    return results.isEmpty() ? Outcome.count(0) : new Outcome(results, keys);
  }

  private Outcome runOneByOne(List<Call> calls, boolean atomic) throws SQLException {
    long[] counts = new long[calls.size()];
    List<Outcome.Rows> keys = new ArrayList<>();
    SQLException failure = null;
    for (int i = 0; i < counts.length; i++) {
      try {
        Outcome element = runScript(calls.get(i));
        counts[i] = Math.max(0, element.firstCount());
        keys.addAll(element.keys());
      } catch (SQLException e) {
        if (e instanceof Refusal && (i == 0 || atomic)) {
          throw e;
        } else if (atomic) {
          throw BatchFailure.ofAll(e, calls.size());
        }
        counts[i] = Statement.EXECUTE_FAILED;
        if (failure == null) {
          failure = e;
        } else {
          failure.setNextException(e);
        }
      }
    }
    if (failure != null) {
      throw BatchFailure.of(failure, counts);
    }
    return Outcome.counts(counts, keys);
  }

  private void checkCallFirst(Call call, Command command) throws SQLException {
    if (conventions.checksCallFirst() && !command.effects().writes().isEmpty()) {
      checkCall(call, command.returnsRows() || command.main().isAny(0, "CALL", "EXPLAIN"));
    }
  }

  private void checkCall(Call call, boolean returnsRows) throws SQLException {
    String noRows = conventions.noRowsState();
    if (call.expected() == Call.Expected.ROWS && !returnsRows) {
      String message = "The statement returns no result set.";
      throw noRows == null
          ? new SQLException(message)
          : auditor.dialect.driver().wrongCall(message, noRows);
    } else if (call.expected() == Call.Expected.COUNT && returnsRows) {
      throw auditor
          .dialect
          .driver()
          .wrongCall(
              "The statement returns a result set, but none was expected.",
              conventions.unexpectedRowsState());
    }
  }
}
