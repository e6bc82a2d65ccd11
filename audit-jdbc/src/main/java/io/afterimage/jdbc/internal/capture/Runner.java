package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.Execution;
import io.afterimage.jdbc.internal.spi.KeyRequest;
import io.afterimage.jdbc.internal.spi.Outcome;
import io.afterimage.jdbc.internal.spi.Plan;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import io.afterimage.jdbc.internal.spi.Stamp;
import io.afterimage.jdbc.internal.spi.Work;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs one command, by its plan or as it is, with the context published and the sinks fed. */
final class Runner {
  private final Auditor auditor;
  private final Connection connection;
  private final Driver driver;
  private final CatalogView view;
  private final TransactionState transaction;
  private final Enclosure enclosure;
  private final Publisher publisher;
  private final SinkFeed sinks;

  Runner(
      Auditor auditor,
      Connection connection,
      CatalogView view,
      TransactionState transaction,
      Enclosure enclosure,
      SinkFeed sinks) {
    this.auditor = auditor;
    this.connection = connection;
    this.driver = auditor.dialect.driver();
    this.view = view;
    this.transaction = transaction;
    this.enclosure = enclosure;
    this.publisher = new Publisher(auditor, connection, transaction, view);
    this.sinks = sinks;
  }

  /** Runs the calls by the plan: as its batch if one is given, and otherwise the only call. */
  Outcome record(Route route, Plan plan, Plan.@Nullable Batch batch, List<Call> calls, int attempt)
      throws SQLException {
    auditor.upkeep().checkWritable(connection, view.routed().catalog());
    Driver.Status status = driver.status(connection);
    boolean autocommit = status == Driver.Status.AUTOCOMMIT;
    boolean enclosed =
        !plan.isAtomic()
            || sinks.isActive()
            || (autocommit && publisher.isActive(true))
            || needsSavepoint(route.behaviour().triggered());
    CallExecution.Setting setting =
        setting(attempt, enclosed, autocommit || status == Driver.Status.PENDING);
    long first = auditor.reserveStatements(calls.size());
    Stamp stamp = Stamp.of(transaction.context(), first);
    List<Execution> executions = new ArrayList<>(calls.size());
    for (Call call : calls) {
      executions.add(
          new CallExecution(setting, call, stamp.withStatement(first + executions.size())));
    }
    route.tables().forEach(auditor.masks::remember);
    // In autocommit a new shape is committed by itself, and need not be looked for again.
    if (autocommit) {
      storeShapes(route);
    }
    Work<Outcome> write = () -> batch == null ? plan.run(executions.get(0)) : batch.run(executions);
    Work<Outcome> whole =
        () -> {
          plan.lock(executions.get(0));
          storeShapes(route);
          return informed(
              route.behaviour().triggered(),
              () -> sinks.around(first, first + calls.size() - 1, write));
        };
    plan.before(executions.get(0));
    Outcome outcome = enclosed ? enclosure.around(whole) : whole.run();
    plan.after(executions.get(0));
    return outcome;
  }

  private void storeShapes(Route route) throws SQLException {
    for (AuditedTable table : route.tables()) {
      auditor.shapes.store(connection, table.shape());
    }
  }

  private CallExecution.Setting setting(int attempt, boolean enclosed, boolean startsTransaction) {
    String planned = view.routed().version();
    Work<Boolean> catalogCheck =
        () -> {
          if (!auditor.dialect.catalogReader().version(connection).token().equals(planned)) {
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
        attempt,
        enclosed,
        startsTransaction);
  }

  /** Runs work that sends these commands unchanged. */
  <T extends @Nullable Object> T pass(
      Call call, List<Command> commands, List<Route> routes, Work<T> work) throws SQLException {
    for (Command command : commands) {
      if (auditor.shapes.mayBeRemovedBy(command)) {
        auditor.shapes.forget();
        auditor.upkeep().distrustRegisters();
      }
    }
    if (!informs(commands, routes)) {
      return work.run();
    }
    List<Relation> triggered =
        routes.stream()
            .flatMap(route -> route.behaviour().triggered().stream())
            .distinct()
            .toList();
    boolean fits =
        routes.stream().noneMatch(route -> route.behaviour().commits())
            && commands.stream().allMatch(Runner::fitsInTransaction);
    Work<T> keepingWarnings =
        () -> {
          T outcome = work.run();
          // Some drivers know only the warnings of a connection's last statement, which will be
          // ours.
          if (outcome == null && !call.caller().original().isClosed()) {
            call.caller().addWarnings(call.caller().original().getWarnings());
          }
          return outcome;
        };
    Work<T> whole = () -> informed(triggered, keepingWarnings);
    if (driver.status(connection) != Driver.Status.AUTOCOMMIT) {
      return fits && needsSavepoint(triggered) ? enclosure.around(whole) : whole.run();
    } else if (!fits) {
      // It controls the transaction itself, so only what outlasts a transaction reaches it.
      return publisher.around(keepingWarnings);
    }
    // The rows must have been fetched by the time of our commit.
    Statement original = call.caller().original();
    int fetchSize = original.getFetchSize();
    original.setFetchSize(0);
    try {
      return enclosure.around(whole);
    } finally {
      if (!original.isClosed()) {
        original.setFetchSize(fetchSize);
      }
    }
  }

  /**
   * Whether a script or a batch that {@link #pass} sends in one piece fails and commits as it would
   * unwrapped.
   */
  boolean keepsGroupIntact(List<Command> commands, List<Route> routes) {
    return !informs(commands, routes)
        || (driver.conventions().groupsAreAtomic()
            && commands.stream().allMatch(command -> command.kind() == Command.Kind.DATA));
  }

  boolean sendsBatchAsOne(Command command, KeyRequest keys) {
    return driver.sendsBatchAsOne(command, keys);
  }

  /** Whether the database must be told the context before these commands. */
  private boolean informs(List<Command> commands, List<Route> routes) {
    if (sinks.isFeeding() || !publisher.isActive(true)) {
      return false;
    }
    for (int i = 0; i < commands.size(); i++) {
      Command command = commands.get(i);
      boolean mayWrite =
          routes.get(i).behaviour().runsStoredCode()
              || !command.effects().writes().isEmpty()
              || command.kind() == Command.Kind.CALL;
      if (runsCode(command) && publisher.isActive(mayWrite)) {
        return true;
      }
    }
    return false;
  }

  private boolean needsSavepoint(List<Relation> triggered) {
    return !triggered.isEmpty() && auditor.dialect.triggers().checksAfterwards();
  }

  private <T extends @Nullable Object> T informed(List<Relation> triggered, Work<T> work)
      throws SQLException {
    if (triggered.isEmpty()) {
      return publisher.around(work);
    }
    for (Relation relation : triggered) {
      AuditedTable table = view.routed().catalog().tableOf(relation);
      if (table != null && table.problem() == null) {
        auditor.shapes.store(connection, table.shape());
      }
    }
    return publisher.around(
        () ->
            auditor
                .dialect
                .triggers()
                .relyOn(connection, transaction.notes(), view.routed().catalog(), triggered, work));
  }

  // SET TRANSACTION and LOCK must be able to come before the transaction's first query.
  private static boolean runsCode(Command command) {
    return !Router.controlsTransaction(command)
        && (command.kind() != Command.Kind.SETTING || !command.effects().writes().isEmpty())
        && !command.main().is(0, "LOCK");
  }

  private static boolean fitsInTransaction(Command command) {
    return switch (command.kind()) {
      case DATA, CALL, TRUNCATE -> true;
      case OTHER, SETTING -> !command.effects().writes().isEmpty();
      case DDL -> !command.filling().isEmpty() && !command.effects().writes().isEmpty();
      default -> false;
    };
  }

  /** Sends one command of a script or a batch as it is, on a statement of ours. */
  Outcome sendUnchanged(Call call, Command command) throws SQLException {
    Execution execution = new CallExecution(setting(0, false, false), call, Stamp.of(null, 0));
    Sql sql = command.withComments(Sql.of(command.span()));
    PreparedStatement statement;
    if (call.keys().wanted()) {
      statement = call.keys().prepare(connection, sql.text());
      execution.keepOpen(statement);
      execution.bind(statement, sql);
    } else {
      statement = execution.prepareForCaller(sql);
    }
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
