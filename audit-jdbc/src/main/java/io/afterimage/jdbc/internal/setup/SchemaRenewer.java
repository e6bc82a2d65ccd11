package io.afterimage.jdbc.internal.setup;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.metadata.MetadataPoller;
import io.afterimage.jdbc.internal.metadata.MetadataView;
import io.afterimage.jdbc.internal.metadata.SharedMetadata;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.ObjectName;
import io.afterimage.jdbc.internal.schema.ChangeTableInstaller;
import io.afterimage.jdbc.internal.schema.LockWait;
import io.afterimage.jdbc.internal.store.Autocommit;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Follows DDL while the application runs. It decides when the triggers and change tables of changed
 * tables are renewed, and creates the trail again if it was dropped.
 *
 * <p>The first connection checkout after the DDL does the quick work, so that the next statement
 * finds it done. The background poll does the rest. Until then the wrapper records what the
 * triggers miss, and the trail keeps the entries that a change table will need.
 */
public final class SchemaRenewer implements SharedMetadata.Listener {
  private static final long CHECKOUT_BUDGET = Duration.ofMillis(250).toNanos();
  private static final int MOST_PARTITIONS_AT_CHECKOUT = 100;

  private final AuditRuntime runtime;
  private final TrailStatus status;
  private final SchemaInstaller installer;
  private final ChangeTableInstaller changeTables;
  private final TriggerGapRecorder triggerGaps;
  private final Runnable forgetPlans;
  private final RowSecurityInstaller rowSecurity;
  private final ChangedTables changed = new ChangedTables();
  private final TableRenewer tables;
  private final Lock renewing = new ReentrantLock();
  // Counts the transactions with relevant DDL, and those whose objects have been looked up since.
  private final AtomicLong ddlCount = new AtomicLong();
  private volatile long ddlLookedUp;
  private volatile boolean trailMayBeEmptied;

  SchemaRenewer(
      AuditRuntime runtime,
      TrailStatus status,
      SchemaInstaller installer,
      ChangeTableInstaller changeTables,
      TriggerGapRecorder triggerGaps,
      Runnable forgetPlans) {
    this.runtime = runtime;
    this.status = status;
    this.installer = installer;
    this.changeTables = changeTables;
    this.triggerGaps = triggerGaps;
    this.forgetPlans = forgetPlans;
    this.rowSecurity = new RowSecurityInstaller(runtime, status);
    this.tables =
        new TableRenewer(runtime, status, changed, changeTables, triggerGaps, rowSecurity);
  }

  @Override
  public boolean concerns(ObjectName name) {
    return runtime.matcher.mayMatch(name)
        || name.key().startsWith(Identifier.key(runtime.trailNames.trail()))
        || !changeTables.sourcesOf(name).isEmpty()
        || runtime.metadata.directory().candidates(name).stream()
            .anyMatch(listed -> !listed.relation().parents().isEmpty());
  }

  @Override
  public void ddlEnded(boolean namedAll) {
    ddlCount.incrementAndGet();
    if (!namedAll) {
      changed.setDueAtCheckout(true);
    }
  }

  @Override
  public void changed(Relation relation) {
    rowSecurity.relationChanged(relation);
    if (runtime.tables.mayAudit(relation) || !relation.parents().isEmpty()) {
      triggerGaps.tableChanged(relation);
      changed.add(relation);
    }
    for (TableId source :
        changeTables.sourcesOf(ObjectName.relation(relation.schema(), relation.name()))) {
      Optional.ofNullable(runtime.metadata.directory().table(source)).ifPresent(changed::add);
    }
  }

  /** Called when DDL through the wrapper drops or renames the table, and writes a DDL event. */
  public void tableReplaced(Relation table) {
    triggerGaps.tableReplaced(table);
  }

  /**
   * Called when a statement may have emptied the library's tables, as a test's clean-up does. The
   * next checkout registers the subscriptions and change tables again.
   */
  public void trailMayHaveBeenEmptied() {
    trailMayBeEmptied = true;
  }

  /** Called when start-up has just installed what these tables need. */
  void markUpToDate(Catalog catalog) {
    changed.removeAll(catalog);
    resetDueAtCheckout();
  }

  // The flag is cleared before the test, so that a change that arrives in between is not lost.
  private void resetDueAtCheckout() {
    changed.setDueAtCheckout(false);
    if (!changed.pending().isEmpty() || runtime.metadata.needsListing()) {
      changed.setDueAtCheckout(true);
    }
  }

  /** Whether {@link #beforeCheckout} has anything to do. */
  public boolean hasWorkDue() {
    return ddlCount.get() != ddlLookedUp || changed.isDueAtCheckout() || mustRestoreTrail();
  }

  /** Does the work that is due, on a connection that the application is about to receive. */
  public void beforeCheckout(Connection connection, MetadataView view) throws SQLException {
    long count = ddlCount.get();
    if (!hasWorkDue()) {
      return;
    }
    // Under JTA the connection may be inside the application's transaction, where our DDL cannot be
    // committed. The poll or a later checkout does the work.
    if (runtime.dialect.session().continuesTransaction(connection)
        || !Autocommit.isAllowed(connection)) {
      return;
    }
    Autocommit.run(
        connection,
        () -> {
          view.lookUpAfterDdl();
          status.refreshAfterDdl(view);
          ddlLookedUp = count;
          restoreTrail(connection, view);
          changed.resumePostponed();
          if (changed.claimForCheckout()) {
            renewAtCheckout(connection, view);
          }
          return true;
        });
  }

  /** Looks for other clients' DDL and does all the work that is due. It needs autocommit. */
  public void poll(Connection connection) throws SQLException {
    MetadataView view = new MetadataView(connection, runtime.metadata);
    long count = ddlCount.get();
    long began = System.nanoTime();
    view.poll();
    triggerGaps.polled(began);
    ddlLookedUp = count;
    renewing.lock();
    try {
      changed.resumePostponed();
      renewChanged(connection, view, false);
      resetDueAtCheckout();
    } finally {
      renewing.unlock();
    }
  }

  /**
   * Masks all but the table's key, after DDL on this connection has renamed a masked or excluded
   * column. The triggers are renewed at once. Later the old names may be back on other columns, and
   * then the triggers would look correct while they record the hidden values.
   */
  public void maskAllButKey(Connection connection, MetadataView view, Relation relation) {
    runtime.tables.hiddenColumnRenamed(relation);
    forgetPlans.run();
    if (status.allowsDdl() && status.isWritable()) {
      renewing.lock();
      try {
        tables.renewTriggersNow(connection, view, relation);
      } finally {
        // The change table follows later, as after any DDL.
        changed.add(relation);
        renewing.unlock();
      }
    }
  }

  private boolean mustRestoreTrail() {
    return status.allowsDdl() && (trailMayBeEmptied || !status.hasAuditTable());
  }

  // Without a trail no audited write can succeed, so every checkout waits for this.
  private void restoreTrail(Connection connection, MetadataView view) throws SQLException {
    if (!mustRestoreTrail()) {
      return;
    }
    renewing.lock();
    try {
      if (mustRestoreTrail()) {
        trailMayBeEmptied = false;
        if (!status.hasAuditTable()) {
          triggerGaps.trailDropped();
        }
        installer.installTrail(connection);
        runtime.shapes.forget();
        if (status.isWritable()) {
          view.cache().listAll(false);
          view.directory().relations().forEach(listed -> changed(listed.relation()));
          renewChanged(connection, view, false);
        }
      }
    } finally {
      renewing.unlock();
    }
  }

  private void renewAtCheckout(Connection connection, MetadataView view) throws SQLException {
    MetadataPoller poller = runtime.metadata.poller();
    try {
      if (!renewing.tryLock(CHECKOUT_BUDGET, TimeUnit.NANOSECONDS)) {
        // Without a poll, only a later checkout can do the work.
        changed.setDueAtCheckout(!poller.isEnabled());
        return;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return;
    }
    try {
      if (runtime.metadata.needsListing()
          && (!poller.isEnabled() || poller.duration() < CHECKOUT_BUDGET)) {
        view.cache().listAll(false);
      }
      renewChanged(connection, view, poller.isEnabled());
    } finally {
      renewing.unlock();
    }
  }

  /** With {@code quickOnly}, work that would keep the application waiting is left to the poll. */
  private void renewChanged(Connection connection, MetadataView view, boolean quickOnly)
      throws SQLException {
    long deadline = System.nanoTime() + CHECKOUT_BUDGET;
    for (Relation relation : changed.pending()) {
      if (!changed.isPending(relation)) {
        continue;
      }
      if (quickOnly
          && (System.nanoTime() - deadline > 0 || mayHaveManyPartitions(view, relation))) {
        runtime.metadata.poller().runSoon();
        return;
      }
      changed.remove(relation);
      view.begin();
      tables.renew(connection, view, relation, quickOnly ? LockWait.BRIEF : LockWait.ONCE);
    }
    rowSecurity.installIfDue(connection);
  }

  // This counts the partitions of all tables. Finding this table's own would itself take too long.
  private static boolean mayHaveManyPartitions(MetadataView view, Relation relation) {
    return (relation.partition() || relation.kind() == Relation.Kind.PARTITIONED)
        && view.directory().relations().filter(it -> it.relation().partition()).count()
            > MOST_PARTITIONS_AT_CHECKOUT;
  }
}
