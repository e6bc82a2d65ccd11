package io.afterimage.jdbc.replica;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditConfigException;
import io.afterimage.Images;
import io.afterimage.jdbc.internal.apply.ChangeApplier;
import io.afterimage.jdbc.internal.apply.RowIdentification;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.queue.SubscriptionMessages;
import io.afterimage.jdbc.internal.spi.feed.SubscriptionFeed;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.Autocommit;
import io.afterimage.jdbc.internal.store.OwnTransactions;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.queue.Claim;
import io.afterimage.jdbc.queue.ClaimHandler;
import io.afterimage.jdbc.queue.DestinationUnavailableException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Applies each claim in one transaction of the destination. A claim may hold several source
 * transactions, so a child row can be applied even if its parent, under a deferred foreign key,
 * comes in the next one.
 */
final class Replicator implements ClaimHandler {
  private static final long PRUNE_INTERVAL = Duration.ofHours(1).toNanos();
  private static final long MIN_REFRESH_INTERVAL = Duration.ofSeconds(1).toNanos();
  // The interval is at least this many times the duration of the last refresh, so that refreshing
  // stays cheap even with many tables.
  private static final int REFRESH_INTERVAL_FACTOR = 100;

  /**
   * Signals that a change table needs DDL for this shape. The DDL must run outside the transaction.
   */
  static final class ChangeTableNotReady extends SQLException {
    private static final long serialVersionUID = 1L;
    final transient StoredShape shape;

    ChangeTableNotReady(StoredShape shape) {
      this.shape = shape;
    }
  }

  private final Trail source;
  private final String subscription;
  private final DataSource dataSource;
  private final ReplicaRules rules;
  private final ShapeReader shapes;
  private final UnlinkedInSource unlinked;
  private final Lock lock = new ReentrantLock();
  private @Nullable ReplicaDatabase known;
  // Null until a change has met a table with triggers.
  private TriggerAwareWrites.@Nullable RetainedState triggers;
  private long nextPruning = System.nanoTime();
  private long nextRefresh = System.nanoTime() + MIN_REFRESH_INTERVAL;

  Replicator(Trail source, String subscription, DataSource dataSource, ReplicaRules rules) {
    this.source = source;
    this.subscription = subscription;
    this.dataSource = dataSource;
    this.rules = rules;
    this.shapes = new ShapeReader(source);
    this.unlinked = new UnlinkedInSource(source, this::shape);
  }

  /**
   * Fails early for a configuration that can never work. An unreachable destination is checked
   * later.
   */
  void check() throws SQLException {
    SubscriptionFeed feed = new SubscriptionMessages(source, subscription).feed();
    if (feed.images() != Images.BOTH) {
      throw new AuditConfigException(
          "A replica needs both images. Remove \"images\" from the subscription "
              + subscription
              + ".");
    }
    try (Connection connection = dataSource.getConnection()) {
      known = Autocommit.run(connection, () -> open(connection));
    } catch (SQLException e) {
      if (!Jdbc.isOutage(e)) {
        throw e;
      }
    }
  }

  private ReplicaDatabase open(Connection connection) throws SQLException {
    return ReplicaDatabase.open(connection, source, subscription, rules);
  }

  @Override
  public void handle(Claim claim) throws SQLException, DestinationUnavailableException {
    lock.lock();
    try (Connection connection = dataSource.getConnection()) {
      ReplicaDatabase destination = known;
      known = null;
      known =
          Autocommit.run(
              connection, () -> replicate(connection, current(connection, destination), claim));
    } catch (SQLFeatureNotSupportedException | AuditConfigException e) {
      // The setup is at fault, so no message should use up a retry.
      throw new DestinationUnavailableException(String.valueOf(e.getMessage()), e);
    } finally {
      lock.unlock();
    }
  }

  /**
   * Refreshes the metadata from time to time, since a new trigger causes no failure that would
   * prompt it.
   */
  private ReplicaDatabase current(Connection connection, @Nullable ReplicaDatabase destination)
      throws SQLException {
    long start = System.nanoTime();
    if (destination != null && start - nextRefresh < 0) {
      return destination;
    }
    ReplicaDatabase fresh =
        destination == null
            ? open(connection)
            : destination.withTablesReadAgain(connection, source);
    long end = System.nanoTime();
    nextRefresh = end + Math.max(MIN_REFRESH_INTERVAL, REFRESH_INTERVAL_FACTOR * (end - start));
    return fresh;
  }

  private ReplicaDatabase replicate(Connection connection, ReplicaDatabase destination, Claim claim)
      throws SQLException {
    if (System.nanoTime() - nextPruning >= 0) {
      destination.applied().prune(connection, source);
      nextPruning = System.nanoTime() + PRUNE_INTERVAL;
    }
    boolean useSavepoints = false;
    while (true) {
      boolean withSavepoints = useSavepoints;
      try {
        return OwnTransactions.runWithFixedSession(
            connection,
            destination.dialect().types(),
            () -> {
              try (ReplicaTransaction transaction =
                  new ReplicaTransaction(
                      connection,
                      destination,
                      rules,
                      this::shape,
                      unlinked,
                      withSavepoints,
                      triggers)) {
                return transaction.apply(claim);
              }
            });
      } catch (ChangeApplier.SavepointsNeeded e) {
        useSavepoints = true;
      } catch (RowIdentification.RetryNeeded e) {
        // The table remembers how its rows are to be found.
      } catch (TriggerAwareWrites.RetryNeeded e) {
        if (triggers == null) {
          triggers =
              new TriggerAwareWrites.RetainedState(subscription, () -> copiedTables(destination));
        }
      } catch (ChangeTableNotReady e) {
        TableId table = e.shape.table();
        destination
            .changeTables()
            .prepare(
                connection,
                e.shape,
                requireNonNull(rules.changeTableOf(table)),
                destination.copyOf(table, rules),
                destination.isSource());
      }
    }
  }

  private List<TableId> copiedTables(ReplicaDatabase destination) throws SQLException {
    return source.borrow(connection -> shapes.lastInForce(connection).audited()).stream()
        .map(table -> destination.copyOf(table, rules))
        .toList();
  }

  private StoredShape shape(long id) throws SQLException {
    StoredShape shape = shapes.cached(id);
    return shape != null ? shape : source.borrow(connection -> shapes.get(connection, id));
  }
}
