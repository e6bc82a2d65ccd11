package io.afterimage.jdbc.internal.driver;

import io.afterimage.AuditConfigException;
import io.afterimage.jdbc.internal.metadata.MetadataView;
import io.afterimage.jdbc.internal.pipeline.Checkout;
import io.afterimage.jdbc.internal.pipeline.SharedState;
import io.afterimage.jdbc.internal.proxy.LongLivedConnection;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.setup.ConnectionRole;
import io.afterimage.jdbc.internal.setup.Startup;
import io.afterimage.jdbc.internal.sql.ErrorText;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts auditing a database whose connections open before its migrations have run, and then does
 * the work that is otherwise done at a checkout. Both run on a connection of the library's own.
 *
 * <p>A migration's statements never start anything, because such tools expect an empty schema. The
 * application's first write needs a start, and fails if the configuration does not fit the tables.
 * That write may come late in a transaction, whose locks would block the library's DDL. So the
 * start is also tried between transactions, where a failure has no effect.
 */
final class LazyStartup implements LongLivedConnection.Owner {
  private static final Logger LOG = LoggerFactory.getLogger(LazyStartup.class);
  private static final ConnectionRole APPLICATION = new ConnectionRole(false, true);
  private static final ConnectionRole MIGRATION = new ConnectionRole(true, true);
  private static final long DELAY_AFTER_FAILURE = Duration.ofSeconds(10).toNanos();
  // A user who may only read fails for ever, and must not spend more than 2% of the time on it.
  private static final int DELAY_PER_DURATION = 49;

  private enum State {
    /** The schema may still be being built. */
    WAITING,
    /** A migration may still follow, after which the tables are checked again. */
    STARTED,
    /** The application has begun to write. */
    RUNNING
  }

  private final AuditRuntime runtime;
  private final Startup startup;
  private final Lock starting = new ReentrantLock();
  // Without it, each of the application's threads would open a connection for the same work.
  private final Lock renewing = new ReentrantLock();
  private final AtomicReference<State> state = new AtomicReference<>(State.WAITING);
  private final AtomicBoolean warnedOfSchema = new AtomicBoolean();
  // Shows whether a migration has gone on during a start, which then does not count.
  private final AtomicLong migrationWrites = new AtomicLong();
  private volatile boolean hasSeenDdl;
  private volatile boolean hasStartedBefore;
  // When to try again to start, or to renew.
  private volatile long retryAt = System.nanoTime();

  LazyStartup(SharedState shared) {
    this.runtime = shared.runtime();
    this.startup = shared.startup();
  }

  boolean isStarted() {
    return state.get() != State.WAITING;
  }

  /** The application may be starting again in the same JVM, with further migrations. */
  void reconnected() {
    state.compareAndSet(State.RUNNING, State.STARTED);
  }

  @Override
  public void beforeCall(Checkout checkout, List<Command> commands) throws SQLException {
    // A call without commands hands out the driver's own API, as for a migration's COPY.
    // DDL may be that of a migration which has dropped the trail and not yet committed.
    if (state.get() == State.RUNNING && !commands.isEmpty() && !hasDdl(commands) && !hasWorkDue()) {
      checkout.setRole(APPLICATION);
    } else {
      prepare(checkout, commands);
    }
  }

  private void prepare(Checkout checkout, List<Command> commands) throws SQLException {
    boolean writes = commands.stream().anyMatch(LazyStartup::writes);
    boolean isDdl = hasDdl(commands);
    if (!writes && !isDdl && !mayNeedPreparation(checkout, commands)) {
      checkout.setRole(APPLICATION);
      return;
    } else if (MigrationTools.areCalling()) {
      checkout.setRole(MIGRATION);
      if (isDdl || writes) {
        migrationWrote();
      }
      return;
    }
    checkout.setRole(APPLICATION);
    // A script of many DDL statements must not have the catalog read before each of them.
    if ((writes || !isDdl || !hasSeenDdl) && isDue() && checkout.isBetweenTransactions()) {
      catchUp();
    }
    if (writes && state.get() != State.RUNNING) {
      start();
      state.set(State.RUNNING);
    } else if (isDdl) {
      hasSeenDdl = true;
      retryAt = System.nanoTime();
    }
  }

  private void migrationWrote() {
    migrationWrites.incrementAndGet();
    if (hasAuditTable()) {
      state.compareAndSet(State.STARTED, State.WAITING);
    } else {
      // The schema is being built from scratch, perhaps again after Flyway's clean.
      state.set(State.WAITING);
    }
    retryAt = System.nanoTime();
  }

  /** For a call that names no table to write. It may still write one, or begin a transaction. */
  private boolean mayNeedPreparation(Checkout checkout, List<Command> commands)
      throws SQLException {
    if (commands.isEmpty()) {
      return true;
    } else if (commands.stream().anyMatch(it -> !it.effects().calls().isEmpty())) {
      // A function may write, which without a trail only a migration's may do.
      return isDue() || !hasAuditTable();
    }
    // A pool's test of a connection starts nothing, because it may come during a migration.
    return isDue()
        && (commands.stream().anyMatch(it -> it.kind() == Command.Kind.BEGIN)
            || (!checkout.isInAutocommit()
                && !commands.stream().allMatch(Command::isConstantQuery)));
  }

  /** On some databases an XA branch counts as a transaction even before its first statement. */
  void beforeBranch() {
    if (isDue() && !MigrationTools.areCalling()) {
      catchUp();
    }
  }

  private static boolean hasDdl(List<Command> commands) {
    return commands.stream().anyMatch(it -> it.kind() == Command.Kind.DDL);
  }

  private static boolean writes(Command command) {
    return command.kind() != Command.Kind.DDL
        && (command.kind() == Command.Kind.CALL || !command.effects().writes().isEmpty());
  }

  private boolean hasWorkDue() {
    return startup.renewer().hasWorkDue() || !hasAuditTable();
  }

  private boolean hasAuditTable() {
    return startup.trailStatus().hasAuditTable();
  }

  private boolean isDue() {
    return System.nanoTime() - retryAt >= 0 && (!isStarted() || startup.renewer().hasWorkDue());
  }

  private void catchUp() {
    if (isStarted()) {
      renew();
    } else {
      tryToStart();
    }
  }

  private void tryToStart() {
    starting.lock();
    try {
      if (!isStarted() && isDue()) {
        startIfTablesExist();
      }
    } finally {
      starting.unlock();
    }
  }

  private void startIfTablesExist() {
    long began = System.nanoTime();
    long writesBefore = migrationWrites.get();
    try {
      if (!runtime.trail().borrow(runtime::currentCatalog).auditedTables().isEmpty()) {
        start();
      }
    } catch (SQLException | AuditConfigException e) {
      LOG.debug("Auditing cannot start yet. The first write will try again.", e);
    }
    if (!isStarted() && migrationWrites.get() == writesBefore) {
      long now = System.nanoTime();
      retryAt = now + Math.max(DELAY_AFTER_FAILURE, DELAY_PER_DURATION * (now - began));
    }
  }

  @Override
  public void start() throws SQLException {
    starting.lock();
    try {
      if (!isStarted()) {
        long writesBefore = migrationWrites.get();
        if (hasStartedBefore) {
          // Only the first start creates the trail, which a migration may have dropped since.
          runtime.trail().borrow(this::renew);
        }
        if (runtime.settings.deferTableCheck()) {
          startup.install();
          warnOfMismatch();
        } else {
          startup.checkTables();
        }
        hasStartedBefore = true;
        retryAt = System.nanoTime();
        state.compareAndSet(State.WAITING, State.STARTED);
        if (migrationWrites.get() != writesBefore) {
          state.compareAndSet(State.STARTED, State.WAITING);
        }
      }
    } catch (AuditConfigException e) {
      throw new SQLException(
          "Nothing can be written until the audit configuration fits the database. "
              + e.getMessage()
              + "\nIf the application writes while it still creates tables, set check-tables: deferred.",
          "55000",
          e);
    } finally {
      starting.unlock();
    }
  }

  // Someone who has only changed a URL may never call checkTables().
  private void warnOfMismatch() throws SQLException {
    try {
      runtime.trail().borrow(runtime::currentCatalog).asConfigured().checkConfiguration();
    } catch (AuditConfigException e) {
      LOG.warn("The audit configuration does not fit the database yet. {}", e.getMessage());
    }
  }

  private void renew() {
    renewing.lock();
    try {
      if (isDue()) {
        runtime.trail().borrow(this::renew);
      }
    } catch (SQLException e) {
      // The application's statement can do without: the wrapper records what triggers miss.
      LOG.warn("Afterimage's objects were not renewed after DDL. {}", ErrorText.of(e));
      retryAt = System.nanoTime() + DELAY_AFTER_FAILURE;
    } finally {
      renewing.unlock();
    }
  }

  private boolean renew(Connection own) throws SQLException {
    startup.renewer().beforeCheckout(own, new MetadataView(own, runtime.metadata));
    return true;
  }

  @Override
  public void schemaChanged(String schema) {
    if (!warnedOfSchema.get()
        && !runtime.tables.mayAuditIn(schema)
        && !MigrationTools.areCalling()
        && !warnedOfSchema.getAndSet(true)) {
      LOG.warn(
          "A connection has switched to the schema {}, in which no table is audited. A table name without a schema in the audit configuration refers to the URL's default schema.",
          schema);
    }
  }
}
