package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.Execution;
import io.afterimage.jdbc.internal.spi.KeyRequest;
import io.afterimage.jdbc.internal.spi.Outcome;
import io.afterimage.jdbc.internal.spi.ReachCheck;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import io.afterimage.jdbc.internal.spi.Work;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sends commands that pass unchanged together with their routes' {@link ReachCheck}. */
final class ReachCheckRunner {
  /** How the application sent the commands, which limits where the check can go. */
  enum Form {
    /** One statement, which another can stand in for. */
    STATEMENT,
    /** A batch or a script. */
    GROUP,
    /** Work that cannot be repeated, such as a change through an updatable result set. */
    ONCE
  }

  private final Auditor auditor;
  private final Connection connection;
  private final Driver driver;
  private final TransactionState transaction;
  private final Enclosure enclosure;
  private final Runner runner;

  ReachCheckRunner(
      Auditor auditor,
      Connection connection,
      TransactionState transaction,
      Enclosure enclosure,
      Runner runner) {
    this.auditor = auditor;
    this.connection = connection;
    this.driver = auditor.dialect.driver();
    this.transaction = transaction;
    this.enclosure = enclosure;
    this.runner = runner;
  }

  /**
   * Returns work that does what {@code unchanged} does, and throws {@link StaleCatalog} if the
   * check fails.
   */
  Work<@Nullable Outcome> checking(
      List<Call> calls,
      List<Command> commands,
      List<Route> routes,
      Form form,
      int attempt,
      Work<@Nullable Outcome> unchanged)
      throws SQLException {
    ReachCheck check = dueCheck(routes);
    Driver.Status status = check == null ? Driver.Status.ABORTED : driver.status(connection);
    if (check == null || status == Driver.Status.ABORTED) {
      return unchanged;
    }
    Call call = calls.get(0);
    boolean starts = status != Driver.Status.OPEN;
    Execution execution = runner.execution(call, attempt, false, starts);
    // A procedure is never sent in one piece with other commands that need a check.
    boolean callsProcedure =
        status == Driver.Status.AUTOCOMMIT && commands.get(0).kind() == Command.Kind.CALL;
    boolean follows = canFollow(routes, callsProcedure);
    boolean repeatable = form != Form.ONCE && keepParameters(calls);
    if (form == Form.STATEMENT
        && repeatable
        && check.canTravelWithStatement(execution, call.keys())) {
      return () -> check.sendWithStatement(execution, call.keys(), follows);
    } else if (!follows
        || (form == Form.GROUP && driver.commitsEachBatchElement(connection, call.isPrepared()))) {
      return () -> {
        check.before(execution);
        return unchanged.run();
      };
    } else if (repeatable && !callsProcedure) {
      return () -> inTransaction(check, call, attempt, starts, unchanged);
    }
    // A procedure's new body may commit, which would fail in a transaction of ours.
    return () -> {
      check.before(execution);
      try {
        return inTransaction(check, call, attempt, starts, unchanged);
      } catch (StaleCatalog stale) {
        throw repeatable ? stale : new StaleCatalog(false);
      }
    };
  }

  @Nullable ReachCheck dueCheck(List<Route> routes) {
    ReachCheck all = null;
    for (Route route : routes) {
      ReachCheck check = route.reachCheck();
      // Migrations run before there is a trail, and so before there are functions to check with.
      if (check != null && !check.isSettled(transaction.notes()) && !auditor.renewer.lacksTrail()) {
        all = all == null ? check : all.and(check);
      }
    }
    return all;
  }

  /**
   * Aborts the transaction if a check has found a routine replaced after commands that cannot be
   * undone, and they would now be handled in another way. A deployment seldom changes that.
   */
  void judgeReplacedRoutines(Router router, List<Command> commands, List<Route> routes)
      throws SQLException {
    if (transaction.notes().undoable().remove(ReachCheck.Note.ROUTINE_REPLACED) == null) {
      return;
    }
    boolean same = false;
    try {
      same = keepTheirRoutes(router, commands, routes);
    } finally {
      if (!same) {
        driver.abortTransaction(connection);
      }
    }
    if (!same) {
      throw new StaleCatalog(false);
    }
  }

  private static boolean keepTheirRoutes(Router router, List<Command> commands, List<Route> routes)
      throws SQLException {
    for (int i = 0; i < commands.size(); i++) {
      router.route(commands.get(i), KeyRequest.NONE);
      router.distrust();
      Route before = routes.get(i);
      Route now = router.route(commands.get(i), KeyRequest.NONE);
      if (now.refusal() != null
          || (before.passes() && !now.passes())
          || !now.behaviour().possibleWrites().isEmpty()
          || !now.behaviour().triggered().equals(before.behaviour().triggered())
          || (now.behaviour().changesSchema() && !before.behaviour().changesSchema())) {
        return false;
      }
    }
    return true;
  }

  /** False if the commands' own code may commit, or change what the check looks at. */
  private static boolean canFollow(List<Route> routes, boolean callsProcedure) {
    for (Route route : routes) {
      Route.Behaviour behaviour = route.behaviour();
      if (behaviour.commits()
          || behaviour.changesSchema()
          || behaviour.changesSearchPath()
          || (callsProcedure && behaviour.possibleWrites().opaqueCode() != null)) {
        return false;
      }
    }
    return true;
  }

  private static boolean keepParameters(List<Call> calls) {
    for (Call call : calls) {
      if (!call.keepsParameters()) {
        return false;
      }
    }
    return true;
  }

  private @Nullable Outcome inTransaction(
      ReachCheck check, Call call, int attempt, boolean starts, Work<@Nullable Outcome> unchanged)
      throws SQLException {
    boolean autocommit = driver.status(connection) == Driver.Status.AUTOCOMMIT;
    // A driver that undoes failed statements would undo the check alone.
    boolean encloses = autocommit || driver.undoesFailedStatements(connection);
    Execution execution = runner.execution(call, attempt, encloses, starts);
    Work<@Nullable Outcome> checked = () -> check.after(execution, unchanged);
    if (autocommit) {
      return enclosure.aroundCallersStatement(call.caller().original(), checked);
    }
    return encloses ? enclosure.around(checked) : checked.run();
  }
}
