package io.afterimage.jdbc.internal.transaction;

import static io.afterimage.jdbc.internal.transaction.TransactionOutcome.COMMITTED;
import static io.afterimage.jdbc.internal.transaction.TransactionOutcome.ROLLED_BACK;
import static io.afterimage.jdbc.internal.transaction.TransactionOutcome.UNKNOWN;

import io.afterimage.jdbc.internal.plan.Impact.Trait;
import io.afterimage.jdbc.internal.plan.PlannedCommand;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.DdlTargets;
import io.afterimage.jdbc.internal.scan.Verb;
import io.afterimage.jdbc.internal.spi.ContextVariables;
import io.afterimage.jdbc.internal.spi.SessionAdapter;
import io.afterimage.jdbc.internal.spi.SessionAdapter.Status;
import io.afterimage.jdbc.internal.spi.common.BatchFailure;
import io.afterimage.jdbc.internal.spi.common.Transaction;
import io.afterimage.jdbc.internal.spi.common.WeakRegistry;
import io.afterimage.jdbc.internal.spi.proxycapture.StalePlanCheck;
import io.afterimage.jdbc.internal.sql.SqlAction;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * The one observer of a connection's transaction boundaries. It sees JDBC calls such as commit(),
 * SQL such as ROLLBACK, implicit commits, deadlocks and the library's own transactions, and reports
 * them all in the same way to its {@link TransactionListener}s.
 */
public final class TransactionTracker {
  private final Connection connection;
  private final SessionAdapter sessionAdapter;
  private final WeakRegistry<Transaction> bySession;
  private TransactionContext context;
  private List<TransactionListener> listeners = List.of();
  // Stands in for the session's transaction before the first call and after the close.
  private final Transaction detached;
  private Transaction current;
  private boolean joined;
  private boolean hasRunCommand;
  private boolean hasUsedContext;
  private boolean unwrapped;
  // The session's status when the call began. It cannot be read after a close or a COMMIT.
  private boolean wasAutocommit;
  private boolean wasAborted;

  /** {@code bySession} outlives checkouts, because under JTA a transaction spans several. */
  public TransactionTracker(
      AuditRuntime runtime, Connection connection, WeakRegistry<Transaction> bySession) {
    this.connection = connection;
    this.sessionAdapter = runtime.dialect.session();
    this.bySession = bySession;
    this.context = new TransactionContext(runtime.settings);
    this.detached = new Transaction(runtime.settings.trial());
    this.current = detached;
  }

  /** Listeners hear of each event in this order. */
  public void setListeners(List<TransactionListener> listeners) {
    this.listeners = listeners;
  }

  public Transaction current() {
    return current;
  }

  public TransactionContext context() {
    return context;
  }

  /** Takes over the context of an earlier handle of the same XA connection. */
  public void useContext(TransactionContext shared) {
    context = shared;
  }

  /** Forgets a context that only an abandoned batch or a pool's test query has seen. */
  public void forgetUnusedContext() {
    if (!hasUsedContext) {
      context.clear();
    }
  }

  // ----- Calls that send commands

  /** Detects a commit or rollback that bypassed the wrapper, and reads the thread's context. */
  public void beforeCall() throws SQLException {
    detectUnseenEnd(UNKNOWN);
    context.update();
  }

  public void beforeBatch() throws SQLException {
    detectUnseenEnd(UNKNOWN);
    context.updateForBatch();
  }

  /** Called before each command of a script or a batch that is run one by one. */
  public void beforePart() throws SQLException {
    detectUnseenEnd(COMMITTED);
    context.updateForBatch();
  }

  private void detectUnseenEnd(TransactionOutcome outcomeIfAutocommit) throws SQLException {
    join();
    current.usedThrough(connection);
    Status status = sessionAdapter.status(connection);
    wasAutocommit = status == Status.AUTOCOMMIT;
    wasAborted = status == Status.ABORTED;
    if (wasAutocommit || (hasRunCommand && status == Status.PENDING)) {
      ended(wasAutocommit ? outcomeIfAutocommit : UNKNOWN);
    }
    sessionAdapter.beforeCall(connection, current);
    if (unwrapped) {
      sessionAdapter.beforeUnseenEnd(connection, current);
    }
  }

  /**
   * The application is given one of the driver's objects, and can bypass the wrapper from now on.
   */
  public void beforeUnwrap() throws SQLException {
    unwrapped = true;
    beforeLosingSight();
  }

  /** Called before the session may be used, or left, where the wrapper cannot see it. */
  public void beforeLosingSight() throws SQLException {
    if (joined && !connection.isClosed()) {
      sessionAdapter.beforeUnseenEnd(connection, current);
    }
  }

  /** Under JTA, reuses the previous checkout's state while its transaction is open. */
  void join() throws SQLException {
    if (!joined) {
      current = bySession.of(sessionAdapter.sessionKey(connection));
      current.reset();
      if (current.hasLastingValues() && !sessionAdapter.continuesTransaction(connection)) {
        current.clear();
      }
      joined = true;
    }
  }

  /** Whether listeners must act before the command, which must then be first in what is sent. */
  public static boolean isBoundary(Command command) {
    return command.kind() == Command.Kind.END || command.beginsOrConfiguresTransaction();
  }

  /** Called before one or more commands are sent in one piece. */
  public void beforeCommands(List<PlannedCommand> commands) throws SQLException {
    for (PlannedCommand planned : commands) {
      Command.Kind kind = planned.command().kind();
      if (kind == Command.Kind.CALL || (commands.size() > 1 && kind != Command.Kind.DATA)) {
        sessionAdapter.beforeUnseenEnd(connection, current);
      }
    }
    Command command = commands.get(0).command();
    if (command.isCommit()) {
      beforeCommit();
    } else if (command.beginsOrConfiguresTransaction()) {
      beforeBegin();
    }
  }

  /** Called after commands were sent in one piece. If that failed, any of them may have run. */
  public void afterCommands(List<PlannedCommand> commands, Optional<SQLException> failure)
      throws SQLException {
    for (PlannedCommand planned : commands) {
      Command command = planned.command();
      sessionAdapter.afterCommand(connection, command, failure.isPresent());
      if (planned.impact().has(Trait.CHANGES_SCHEMA) || command.kind() == Command.Kind.CALL) {
        sessionAdapter.mayHaveRunDdl(connection);
      }
      hasRunCommand = true;
      hasUsedContext = hasUsedContext || !command.isConstantQuery();
      for (TransactionListener listener : listeners) {
        listener.commandRan(planned, failure);
      }
      if (planned.impact().has(Trait.COMMITS)
          || (commands.size() > 1 && leavesOutcomeOpen(command, failure.isPresent()))) {
        mayHaveEnded();
      }
      reportBoundaries(planned, failure);
      if (failure.isEmpty() && command.kind() == Command.Kind.DDL) {
        DdlTargets.temporaryTableOf(command)
            .ifPresent(key -> StalePlanCheck.OWN_TEMPORARY_TABLES.add(current, key));
      }
    }
  }

  // After several commands, the session's state tells only of the last one.
  private boolean leavesOutcomeOpen(Command command, boolean failed) {
    return (failed && command.controlsTransaction())
        || (wasAutocommit && command.isRollback())
        || (command.kind() == Command.Kind.DDL && !sessionAdapter.hasTransactionalDdl());
  }

  private void reportBoundaries(PlannedCommand planned, Optional<SQLException> failure)
      throws SQLException {
    Command command = planned.command();
    if (command.kind() == Command.Kind.END) {
      ended(failure.map(TransactionOutcome::ofFailedCommit).orElseGet(() -> outcomeOf(command)));
      wasAborted = false;
    } else if (failure.isPresent() && connection.isClosed()) {
      ended(command.kind() == Command.Kind.DATA && !wasAutocommit ? ROLLED_BACK : UNKNOWN);
    } else if (sessionAdapter.committedImplicitly(connection, command)) {
      ended(COMMITTED);
    } else if (command.kind() == Command.Kind.ROLLBACK_TO_SAVEPOINT && failure.isEmpty()) {
      rolledBackTo(SavepointId.namedBy(command));
    } else if (command.kind() == Command.Kind.ROLLBACK_TO_SAVEPOINT) {
      partlyUndone();
    } else if (failure.isPresent()
        || command.kind() != Command.Kind.DATA
        || planned.impact().has(Trait.CHANGES_SEARCH_PATH)) {
      // A deadlock may have released the transaction's locks, or a setting may have changed.
      current.reset();
    }
    if (command.kind() == Command.Kind.SAVEPOINT && failure.isEmpty()) {
      if (command.is(Verb.RELEASE)) {
        savepointReleased(SavepointId.namedBy(command));
      } else {
        savepointSet(SavepointId.namedBy(command));
      }
    }
  }

  private TransactionOutcome outcomeOf(Command end) {
    if (wasAborted || end.isRollback()) {
      return ROLLED_BACK;
    }
    return end.preparesCommit() ? UNKNOWN : COMMITTED;
  }

  /**
   * Reports an end that the call caused without a COMMIT or ROLLBACK, by autocommit or a deadlock.
   * This can take a round trip, so it is called only if a listener needs the outcome.
   */
  public void afterCall(Optional<SQLException> failure) {
    try {
      if (failure.isPresent() && wentOnAfterDeadlock(failure.get())) {
        mayHaveEnded();
      }
      if (failure.isPresent() && connection.isClosed()) {
        endedKeepingContext(wasAutocommit ? UNKNOWN : ROLLED_BACK);
        return;
      }
      Status status = sessionAdapter.status(connection);
      if (status == Status.AUTOCOMMIT) {
        endedKeepingContext(COMMITTED);
      } else if (failure.isPresent() && !sessionAdapter.transactionWatch(connection).run()) {
        endedKeepingContext(ROLLED_BACK);
      }
    } catch (SQLException e) {
      // The application's own result or exception must stand.
      mayHaveEnded();
    }
  }

  // Some drivers go on with a batch after a deadlock has undone its earlier elements.
  private static boolean wentOnAfterDeadlock(SQLException failure) {
    boolean deadlock = false;
    for (SQLException e = failure; e != null; e = e.getNextException()) {
      deadlock |= String.valueOf(e.getSQLState()).startsWith("40");
    }
    return deadlock
        && Arrays.stream(BatchFailure.countsOf(failure))
            .anyMatch(it -> it != Statement.EXECUTE_FAILED);
  }

  // ----- JDBC's own methods for transactions

  public void beforeBegin() throws SQLException {
    for (TransactionListener listener : listeners) {
      listener.beforeBegin();
    }
  }

  private void beforeCommit() throws SQLException {
    for (TransactionListener listener : listeners) {
      listener.beforeCommit();
    }
  }

  public void commit(SqlAction commit) throws SQLException {
    TransactionOutcome outcome = UNKNOWN;
    try {
      beforeCommit();
      boolean aborted = hasRunCommand && sessionAdapter.status(connection) == Status.ABORTED;
      commit.run();
      outcome = aborted ? ROLLED_BACK : COMMITTED;
    } catch (SQLException failure) {
      outcome = TransactionOutcome.ofFailedCommit(failure);
      throw failure;
    } finally {
      afterCommitOrRollback(outcome);
    }
  }

  public void rollback(SqlAction rollback) throws SQLException {
    TransactionOutcome outcome = UNKNOWN;
    try {
      rollback.run();
      outcome = ROLLED_BACK;
    } catch (SQLException failure) {
      // The server rolls back when the connection is lost. Under JTA, the transaction goes on.
      outcome = connection.isClosed() ? ROLLED_BACK : UNKNOWN;
      throw failure;
    } finally {
      afterCommitOrRollback(outcome);
    }
  }

  // If the pool has rejected the call, the transaction goes on and still shows the published user.
  private void afterCommitOrRollback(TransactionOutcome outcome) {
    boolean mayStayPublished = outcome == UNKNOWN && ContextVariables.HAS_PUBLISHED.isSet(current);
    ended(outcome);
    if (mayStayPublished) {
      ContextVariables.HAS_PUBLISHED.set(current, true);
    }
  }

  public void savepointSet(SavepointId savepoint) {
    listeners.forEach(listener -> listener.savepointSet(savepoint));
  }

  public void savepointReleased(SavepointId savepoint) {
    listeners.forEach(listener -> listener.savepointReleased(savepoint));
  }

  public void rolledBackTo(SavepointId savepoint) throws SQLException {
    partlyUndone();
    for (TransactionListener listener : listeners) {
      listener.rolledBackTo(savepoint);
    }
  }

  /** Called before a close, or before an XA branch ends. */
  public void beforeDetach() {
    listeners.forEach(TransactionListener::beforeDetach);
    try {
      beforeLosingSight();
    } catch (SQLException e) {
      // The connection must still be closed.
      mayHaveEnded();
    }
  }

  /**
   * Closing rolls back, unless a transaction manager keeps the transaction open.
   *
   * @param needsOutcome whether to find out which, since that can take a round trip
   */
  public void close(SqlAction close, boolean needsOutcome) throws SQLException {
    TransactionOutcome outcome = UNKNOWN;
    try {
      beforeDetach();
      // The session's state now belongs to its next checkout.
      current = detached;
      if (!needsOutcome) {
        close.run();
        return;
      }
      SqlWork<Boolean> isOpen =
          connection.isClosed() ? () -> false : sessionAdapter.transactionWatch(connection);
      close.run();
      outcome = isOpen.run() ? UNKNOWN : ROLLED_BACK;
    } finally {
      ended(outcome);
    }
  }

  /** The application's transaction has ended, and with it its context. */
  public void ended(TransactionOutcome outcome) {
    endedKeepingContext(outcome);
    hasRunCommand = false;
    hasUsedContext = false;
    context.clear();
  }

  // ----- What the library does to the transaction itself

  void beforeOwnCommit() throws SQLException {
    for (TransactionListener listener : listeners) {
      listener.beforeOwnCommit();
    }
  }

  /** As {@link #ended}, for an end that the application did not ask for. The context is kept. */
  public void endedKeepingContext(TransactionOutcome outcome) {
    current.clear();
    for (TransactionListener listener : listeners) {
      listener.ended(outcome);
    }
  }

  void partlyUndone() {
    current.reset();
    listeners.forEach(TransactionListener::partlyUndone);
  }

  private void mayHaveEnded() {
    listeners.forEach(TransactionListener::mayHaveEnded);
  }
}
