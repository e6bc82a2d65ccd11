package io.afterimage.jdbc.evidence;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.sql.DataSource;

/**
 * Statements of two connections in a fixed order. While one connection waits for a lock, its steps
 * are left out, until the other ends its transaction.
 */
record Schedule(int isolation, boolean secondInAutocommit, List<Step> steps) {
  static final String COMMIT = "commit";
  static final String ROLLBACK = "rollback";
  static final String WAITS = "waits";
  static final String DEADLOCK = "deadlock";

  /** MariaDB's error code under innodb_snapshot_isolation. */
  static final int SNAPSHOT_CONFLICT = 1020;

  /** {@code connection} is 0 or 1. */
  record Step(int connection, String sql) {
    @Override
    public String toString() {
      return (connection == 0 ? "A: " : "B: ") + sql;
    }
  }

  /** What a step gave: its rows, its count, its error, or {@link #WAITS}. */
  record Event(Step step, String outcome) {
    @Override
    public String toString() {
      return step + " -> " + outcome;
    }
  }

  private record Outcome(String text, boolean endedTransaction, boolean mayBeDeadlock) {}

  /** Ends early with {@link #DEADLOCK}, since the server may choose either victim. */
  List<Event> play(Database db, DataSource source) throws Exception {
    try (Connection first = source.getConnection();
        Connection second = source.getConnection()) {
      first.setTransactionIsolation(isolation);
      second.setTransactionIsolation(isolation);
      first.setAutoCommit(false);
      second.setAutoCommit(secondInAutocommit);
      return new Play(db, List.of(first, second)).run();
    }
  }

  private final class Play {
    private final Database db;
    private final List<Connection> connections;
    private final List<Event> events = new ArrayList<>();
    private FutureTask<Outcome> waiter;
    private Event waiting;
    private int deadlockAt = -1;

    Play(Database db, List<Connection> connections) {
      this.db = db;
      this.connections = connections;
    }

    List<Event> run() throws Exception {
      for (Step step : steps) {
        take(step);
      }
      for (int connection : List.of(0, 1, 0)) {
        take(new Step(connection, COMMIT));
      }
      if (deadlockAt < 0) {
        return events;
      }
      List<Event> before = new ArrayList<>(events.subList(0, deadlockAt + 1));
      before.add(new Event(events.get(deadlockAt).step(), DEADLOCK));
      return before;
    }

    private void take(Step step) throws Exception {
      if (waiter != null && !mayRunBesideWaiter(step)) {
        return;
      }
      FutureTask<Outcome> task =
          new FutureTask<>(() -> execute(connections.get(step.connection()), step.sql()));
      new Thread(task, "schedule").start();
      // If both wait, the server ends the deadlock.
      if (waiter == null && comesToWait(task)) {
        waiter = task;
        waiting = new Event(step, WAITS);
        events.add(waiting);
        return;
      }
      Outcome outcome = task.get();
      note(step, outcome);
      if (waiter != null && outcome.endedTransaction()) {
        note(waiting.step(), waiter.get());
        waiter = null;
      }
    }

    // A dirty read would show how far the waiting statement has come, which is not defined.
    private boolean mayRunBesideWaiter(Step step) {
      return waiting.step().connection() != step.connection()
          && (isolation != Connection.TRANSACTION_READ_UNCOMMITTED
              || List.of(COMMIT, ROLLBACK).contains(step.sql()));
    }

    private void note(Step step, Outcome outcome) {
      if (waiter != null && outcome.mayBeDeadlock() && deadlockAt < 0) {
        deadlockAt = events.lastIndexOf(waiting);
      }
      events.add(new Event(step, outcome.text()));
    }

    private boolean comesToWait(FutureTask<Outcome> task)
        throws SQLException, InterruptedException, ExecutionException {
      while (true) {
        try {
          task.get(10, TimeUnit.MILLISECONDS);
          return false;
        } catch (TimeoutException e) {
          if (db.hasBlockedConnection()) {
            return true;
          }
        }
      }
    }

    private Outcome execute(Connection c, String sql) throws SQLException {
      try {
        return succeed(c, sql);
      } catch (SQLException e) {
        String state = String.valueOf(e.getSQLState());
        boolean fatal =
            db.is(Engine.POSTGRESQL)
                || state.startsWith("40")
                || e.getErrorCode() == SNAPSHOT_CONFLICT;
        if (fatal && !c.getAutoCommit()) {
          c.rollback();
        }
        return new Outcome(
            "error " + state + " " + e.getErrorCode(),
            fatal || c.getAutoCommit(),
            state.equals(db.is(Engine.POSTGRESQL) ? "40P01" : "40001"));
      }
    }

    private static Outcome succeed(Connection c, String sql) throws SQLException {
      if (sql.equals(COMMIT) || sql.equals(ROLLBACK)) {
        if (!c.getAutoCommit() && sql.equals(COMMIT)) {
          c.commit();
        } else if (!c.getAutoCommit()) {
          c.rollback();
        }
        return new Outcome("ok", true, false);
      }
      try (Statement statement = c.createStatement()) {
        Object result =
            statement.execute(sql)
                ? Sql.rows(statement.getResultSet())
                : statement.getUpdateCount();
        return new Outcome(result.toString(), c.getAutoCommit(), false);
      }
    }
  }
}
