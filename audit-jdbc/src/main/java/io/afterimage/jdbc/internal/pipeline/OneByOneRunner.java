package io.afterimage.jdbc.internal.pipeline;

import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.spi.DriverAdapter;
import io.afterimage.jdbc.internal.spi.SessionAdapter.Status;
import io.afterimage.jdbc.internal.spi.common.BatchFailure;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.sql.StandardExceptions;
import io.afterimage.jdbc.internal.transaction.ImplicitTransaction;
import io.afterimage.jdbc.internal.transaction.TrackedConnection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Runs a script or a batch one command at a time, and makes it fail, commit and answer as it would
 * if the driver had sent it whole.
 */
record OneByOneRunner(TrackedConnection db, ScriptCache scripts, CommandRunner runner) {
  interface CommandRunner {
    ExecutionResult run(JdbcCall call, Command command) throws SQLException;
  }

  ExecutionResult run(Request request) throws SQLException {
    List<Command> commands = request.commands();
    if (!request.isBatch()) {
      SqlWork<ExecutionResult> script =
          () -> implicitly(commands.size(), implicit -> runScript(request.call(), implicit));
      return failsWholeInTransaction(commands)
          ? db.atomicBlock().around(script)
          : asGroup(commands, script);
    } else if (db.driver().commitsEachBatchElement(db.connection(), request.call().isPrepared())) {
      return runEachAlone(request.calls());
    }
    int size = Math.max(commands.size(), request.calls().size());
    return conventions().groupsAreAtomic()
        ? asGroup(commands, () -> implicitly(size, implicit -> runAll(request.calls(), implicit)))
        : runEachAlone(request.calls());
  }

  private ExecutionResult asGroup(List<Command> commands, SqlWork<ExecutionResult> work)
      throws SQLException {
    if (!conventions().groupsAreAtomic()) {
      return work.run();
    }
    return commands.stream().noneMatch(Command::controlsTransaction)
        ? db.atomicBlock().around(work)
        : db.atomicBlock().aroundTransactionControl(commands.get(0).controlsTransaction(), work);
  }

  private boolean failsWholeInTransaction(List<Command> script) throws SQLException {
    return !conventions().groupsAreAtomic()
        && conventions().scriptsFailWholeInTransaction()
        && db.status() == Status.OPEN
        && !script.isEmpty()
        // That could remove the library's savepoint, and the whole transaction would be undone.
        && script.stream().noneMatch(it -> it.kind() == Command.Kind.ROLLBACK_TO_SAVEPOINT)
        && !script.get(0).returnsRows();
  }

  private interface Group {
    ExecutionResult run(ImplicitTransaction implicit) throws SQLException;
  }

  private ExecutionResult implicitly(int commands, Group group) throws SQLException {
    try (ImplicitTransaction implicit = new ImplicitTransaction(db, commands)) {
      ExecutionResult result = group.run(implicit);
      implicit.commit();
      return result;
    }
  }

  private ExecutionResult runScript(JdbcCall call, ImplicitTransaction implicit)
      throws SQLException {
    List<ExecutionResult.Result> results = new ArrayList<>();
    List<ExecutionResult.Rows> keys = List.of();
    // It is scanned now, since an earlier element of a batch may have changed how SQL is read.
    for (Command command : scripts.commands(db.connection(), call)) {
      if (results.isEmpty()) {
        ExpectedResult.checkBefore(db, call, command);
      }
      implicit.before(command);
      ExecutionResult part = runner.run(call, command);
      if (results.isEmpty() || conventions().scriptsReportAll()) {
        keys = results.isEmpty() ? part.keys() : keys;
        results.addAll(part.results());
      }
    }
    return results.isEmpty() ? ExecutionResult.count(0) : new ExecutionResult(results, keys);
  }

  /** Runs a batch that fails as a whole. */
  private ExecutionResult runAll(List<JdbcCall> calls, ImplicitTransaction implicit)
      throws SQLException {
    long[] counts = new long[calls.size()];
    List<ExecutionResult.Rows> keys = new ArrayList<>();
    try {
      for (int i = 0; i < counts.length; i++) {
        ExecutionResult element = runScript(calls.get(i), implicit);
        counts[i] = Math.max(0, element.firstCount());
        keys.addAll(element.keys());
      }
    } catch (SQLException e) {
      throw e instanceof Refusal ? e : BatchFailure.ofAll(e, calls.size());
    }
    return ExecutionResult.counts(counts, keys);
  }

  /** Runs a batch whose earlier elements stay if one fails. */
  private ExecutionResult runEachAlone(List<JdbcCall> calls) throws SQLException {
    long[] counts = new long[calls.size()];
    List<ExecutionResult.Rows> keys = new ArrayList<>();
    SQLException failure = null;
    for (int i = 0; i < counts.length; i++) {
      JdbcCall call = calls.get(i);
      try {
        int size = scripts.commands(db.connection(), call).size();
        ExecutionResult element = implicitly(size, implicit -> runScript(call, implicit));
        counts[i] = Math.max(0, element.firstCount());
        keys.addAll(element.keys());
      } catch (SQLException e) {
        if (e instanceof Refusal && i == 0) {
          throw e;
        } else if (db.driver().stopsBatchAfter(e, counts.length, call.isPrepared())) {
          throw BatchFailure.of(e, Arrays.copyOf(counts, i));
        }
        counts[i] = Statement.EXECUTE_FAILED;
        if (failure == null) {
          failure = e;
        } else {
          failure.setNextException(StandardExceptions.of(e));
        }
      }
    }
    if (failure != null) {
      throw BatchFailure.of(failure, counts);
    }
    return ExecutionResult.counts(counts, keys);
  }

  private DriverAdapter.Conventions conventions() {
    return db.driver().conventions();
  }
}
