package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.spi.CatalogReader;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import io.afterimage.jdbc.internal.spi.Work;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * The catalog as one connection sees it. That is the shared one, except in a transaction that has
 * run DDL, or whose isolation level shows it an older state.
 */
final class CatalogView {
  private final Connection connection;
  private final Dialect dialect;
  private final SharedCatalog shared;
  private @Nullable Snapshot own;
  private boolean uncommittedDdl;
  private boolean uncheckedDdl;
  private boolean behind;
  private long lastCheck = System.nanoTime() - Long.MAX_VALUE / 2;
  private @Nullable Snapshot routed;

  CatalogView(Connection connection, Dialect dialect, SharedCatalog shared) {
    this.connection = connection;
    this.dialect = dialect;
    this.shared = shared;
  }

  /** The last known state, without asking the database. */
  Snapshot known() {
    return own != null ? own : shared.snapshot();
  }

  /**
   * Checks if DDL has gone through the wrapper since the last check, and returns whether it did.
   */
  boolean checkAfterDdl() throws SQLException {
    return (uncheckedDdl || (!uncommittedDdl && !behind && shared.isOutdated())) && check(false);
  }

  /** Checks if the interval has passed, and returns whether it did. */
  boolean checkIfDue() throws SQLException {
    return !behind && shared.isCheckDue(lastCheck) && check(false);
  }

  /** Compares the version with the database's. {@code reload} reads the catalog in any case. */
  boolean check(boolean reload) throws SQLException {
    return aside(
        () -> {
          long asked = System.nanoTime();
          CatalogReader.Version version = dialect.catalogReader().version(connection);
          long seenAt = asked - version.age().toNanos();
          behind = !version.age().isZero() && shared.isOlderThanInterval(seenAt);
          boolean superseded = !version.age().isZero() && shared.wasSeenAfter(seenAt);
          Snapshot current = known();
          if (reload
              || (!current.version().equals(version.token()) && (uncommittedDdl || !superseded))) {
            current = shared.load(connection);
            if (superseded && !uncommittedDdl && !current.hasAllConsequencesOf(shared.snapshot())) {
              throw new StaleCatalog(false);
            }
          }
          own = uncommittedDdl || (superseded && (reload || own != null)) ? current : null;
          if (!uncommittedDdl) {
            shared.offer(current, seenAt);
          }
          lastCheck = seenAt;
          uncheckedDdl = false;
          return true;
        });
  }

  /** Runs queries of ours, and ends the transaction that they alone have begun. */
  <T> T aside(Work<T> queries) throws SQLException {
    boolean pending = dialect.driver().status(connection) == Driver.Status.PENDING;
    T result = queries.run();
    if (pending && dialect.driver().status(connection) == Driver.Status.OPEN) {
      Jdbc.execute(connection, "ROLLBACK");
      own = null;
      behind = false;
    }
    return result;
  }

  /** Another connection may share a newer catalog between a command's routing and its run. */
  void routedBy(Snapshot snapshot) {
    routed = snapshot;
  }

  /** The catalog from which the last route came. */
  Snapshot routed() {
    return routed != null ? routed : known();
  }

  void ranDdl() {
    uncommittedDdl = true;
    uncheckedDdl = true;
  }

  void rolledBackInPart() {
    uncheckedDdl = uncommittedDdl;
  }

  void transactionEnded() {
    if (uncommittedDdl) {
      shared.noteDdl();
    }
    own = null;
    uncommittedDdl = false;
    uncheckedDdl = false;
    behind = false;
  }
}
