package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.KeyRequest;
import io.afterimage.jdbc.internal.spi.Refusal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Handles the statements on a raw connection that {@code unwrap} has handed out. They can be seen
 * but not rewritten, so a write that the wrapper would record or refuse leaves a GAP event instead.
 */
public final class RawStatements {
  private final Auditor auditor;
  private final Connection connection;
  private final TransactionState transaction;
  private final Router router;
  private final Gate gate;
  private final CommandHandler handler;
  private final CommitGuard commitGuard;

  RawStatements(
      Auditor auditor,
      Connection connection,
      TransactionState transaction,
      Router router,
      Gate gate,
      CommandHandler handler,
      CommitGuard commitGuard) {
    this.auditor = auditor;
    this.connection = connection;
    this.transaction = transaction;
    this.router = router;
    this.gate = gate;
    this.handler = handler;
    this.commitGuard = commitGuard;
  }

  /** Runs work that sends these texts, once. */
  public void run(List<String> texts, Session.Direct send) throws SQLException {
    transaction.beforeCall();
    List<Command> commands = new ArrayList<>();
    for (String text : texts) {
      commands.addAll(auditor.scripts.scan(connection, text, false).commands());
    }
    if (auditor.dialect.driver().status(connection) == Driver.Status.ABORTED
        && commands.stream().noneMatch(Router::controlsTransaction)) {
      send.run();
      return;
    }
    try (DriverCaller caller = DriverCaller.open(connection)) {
      Session.Direct handle = () -> handle(caller.call(String.join(";", texts)), commands, send);
      commitGuard.send(commands, () -> gate.withGapsForRefusals(handle.asWork()));
    }
  }

  private void handle(Call call, List<Command> commands, Session.Direct send) throws SQLException {
    if (commands.size() == 1 && canBeCounted(commands.get(0))) {
      handler.handleOnce(call, commands.get(0), () -> counted(commands.get(0)), send);
      return;
    }
    List<Route> routes = new ArrayList<>();
    boolean namesMayShift = false;
    for (Command command : commands) {
      Route route = router.route(command, KeyRequest.NONE);
      List<Refusal> gaps = new ArrayList<>(refusals(route).values());
      if (gaps.isEmpty()
          && (route.refusal() != null
              || (namesMayShift
                  && route.behaviour().triggered().isEmpty()
                  && router.mayRecord(command))
              || (canBeCounted(command) && !route.behaviour().possibleWrites().isEmpty()))) {
        gaps.add(refusal(route.refusal() == null ? null : route.refusal().table()));
      }
      gate.refuseOrExcuse(gaps);
      routes.add(route.unrefused());
      gate.mustRecord(command, route.unrefused());
      namesMayShift |= command.kind() != Command.Kind.DATA && !Router.controlsTransaction(command);
    }
    handler.pass(call, commands, routes, send.asWork());
  }

  // Any other command may have to run outside a transaction, and could not be sent a second time.
  private static boolean canBeCounted(Command command) {
    return switch (command.kind()) {
      case DDL, OTHER, SETTING -> false;
      default -> true;
    };
  }

  /** The command's route, on which the row counters tell whether audited rows have changed. */
  private Route counted(Command command) throws SQLException {
    Route route = router.route(command, KeyRequest.NONE);
    if (!route.tables().isEmpty() && router.largeObjects.mayEdit(command, route)) {
      // Such an edit changes no row of the table, so its counters would show nothing.
      gate.refuseOrExcuse(List.copyOf(refusals(route).values()));
      return route.unrefused();
    }
    return route.tables().isEmpty() ? route : route.suspecting(refusals(route));
  }

  private static Map<Relation, Refusal> refusals(Route route) {
    Map<Relation, Refusal> refusals = new LinkedHashMap<>();
    for (AuditedTable table :
        route.plan() != null || route.refusal() != null
            ? route.tables()
            : route.converted().keySet()) {
      refusals.put(table.relation(), refusal(table.relation()));
    }
    return refusals;
  }

  private static Refusal refusal(@Nullable Relation table) {
    return new Refusal(
        table,
        "a statement was sent on the driver's own connection, got by unwrap",
        "Use a statement of the audited connection");
  }

  /** Leaves a GAP event for a raw connection whose statements cannot be seen. */
  public void reportUnwatched() throws SQLException {
    transaction.beforeCall();
    if (auditor.upkeep().isWritable()
        && !connection.isReadOnly()
        && auditor.dialect.driver().status(connection) != Driver.Status.ABORTED) {
      Refusal unseen =
          new Refusal(null, "unwrap handed out a connection that cannot be watched", "Avoid that");
      Session.Direct report = () -> gate.refuseOrLeaveGap(unseen);
      gate.withGapsForRefusals(report.asWork());
    }
  }
}
