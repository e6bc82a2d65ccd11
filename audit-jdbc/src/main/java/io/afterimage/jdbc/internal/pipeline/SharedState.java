package io.afterimage.jdbc.internal.pipeline;

import io.afterimage.jdbc.internal.bypass.RefusalCounter;
import io.afterimage.jdbc.internal.plan.SharedPlans;
import io.afterimage.jdbc.internal.plan.UnconfirmedWrites;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.setup.Startup;
import io.afterimage.jdbc.internal.spi.SessionAdapter;
import io.afterimage.jdbc.internal.spi.common.Transaction;
import io.afterimage.jdbc.internal.spi.common.WeakRegistry;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.transaction.UpdateCountListener;
import java.security.SecureRandom;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** What all connections of one wrapped DataSource share: caches, counters and background work. */
public final class SharedState {
  final AuditRuntime runtime;
  final Startup startup;
  final ScriptCache scripts;
  final SharedPlans plans;
  final UnconfirmedWrites unconfirmedWrites;
  final WeakRegistry<Transaction> transactions;
  final UpdateCountListener.Factory updateCounts;
  final RefusalCounter refusals = new RefusalCounter();
  // A random start keeps the numbers of different instances apart.
  private final AtomicLong statements = new AtomicLong(new SecureRandom().nextLong() >>> 2);

  public SharedState(AuditRuntime runtime, UpdateCountListener.Factory updateCounts) {
    this.runtime = runtime;
    this.updateCounts = updateCounts;
    this.plans = new SharedPlans(runtime);
    this.startup = new Startup(runtime, plans::clear);
    this.scripts = new ScriptCache(runtime.dialect.session(), refusals);
    this.unconfirmedWrites = new UnconfirmedWrites(runtime, startup.trailStatus());
    this.transactions = new WeakRegistry<>(() -> new Transaction(runtime.settings.trial()));
  }

  /**
   * Starts to poll for other clients' DDL, on connections of the pool.
   *
   * @param origin the {@link #originOf} the connection that was used at start-up
   */
  public void pollInBackground(String origin) {
    if (runtime.metadata.isVersioned()) {
      return;
    }
    runtime
        .metadata
        .poller()
        .enable(() -> runtime.trail().borrow(connection -> poll(connection, origin)));
  }

  private boolean poll(Connection connection, String origin) throws SQLException {
    // A routing DataSource may give the background thread another database.
    boolean same = origin.equals(originOf(connection));
    if (same) {
      runtime.shapes.restoreUsed(connection);
      startup.renewer().poll(connection);
      unconfirmedWrites.report(connection);
    } else {
      runtime.metadata.poller().stop();
    }
    return same;
  }

  /** Tells one database from another. A rotated password in the URL makes no difference. */
  public static String originOf(Connection connection) throws SQLException {
    return Jdbc.withoutPassword(String.valueOf(connection.getMetaData().getURL()));
  }

  /** Ends the polling, after a last poll if writes are waiting for one. */
  public void close() {
    if (!unconfirmedWrites.isEmpty()) {
      runtime.metadata.poller().awaitNextPoll();
    }
    runtime.metadata.poller().stop();
  }

  public AuditRuntime runtime() {
    return runtime;
  }

  public Startup startup() {
    return startup;
  }

  /**
   * The pool's connections on which the calling thread has a transaction open. An aborted
   * transaction does not count, since it can neither be read nor be committed.
   */
  public List<Connection> openTransactionsOfThisThread() throws SQLException {
    SessionAdapter session = runtime.dialect.session();
    List<Connection> open = new ArrayList<>();
    for (Transaction transaction : transactions.values()) {
      Connection connection = transaction.connectionOfThisThread().orElse(null);
      if (connection != null
          && !connection.isClosed()
          && session.status(connection) == SessionAdapter.Status.OPEN
          && session.continuesTransaction(connection)) {
        open.add(connection);
      }
    }
    return open;
  }

  public long refusals() {
    return refusals.total();
  }

  /** Reserves consecutive statement numbers, and returns the first. */
  long reserveStatementNumbers(int count) {
    return statements.getAndAdd(count);
  }
}
