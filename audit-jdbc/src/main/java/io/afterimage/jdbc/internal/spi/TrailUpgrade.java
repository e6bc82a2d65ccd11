package io.afterimage.jdbc.internal.spi;

import io.afterimage.jdbc.internal.catalog.TableId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * An engine's part of the upgrade from format 1. The defaults suit an engine whose objects have not
 * changed. All connections are in autocommit.
 */
public interface TrailUpgrade {
  /**
   * The steps that the catalog shows to be left, in order. They only alter what exists: missing
   * objects are created, and feeds and capture triggers are replaced, afterwards.
   */
  default List<UpgradeStep> steps(Connection connection, List<TableId> changeTables)
      throws SQLException {
    return List.of();
  }

  /** The statements that replace the functions which plans and feeds call. */
  default List<String> storedFunctions() {
    return List.of();
  }

  /** Keeps other instances from upgrading, where steps must not overlap. False if one is at it. */
  default boolean tryLock(Connection connection) throws SQLException {
    return true;
  }

  default void unlock(Connection connection) throws SQLException {}

  /** Lifts the session's timeouts, and returns the statements that put them back. */
  default List<String> liftTimeouts(Connection connection) throws SQLException {
    return List.of();
  }

  /** For a printed script: limits the wait for a lock in what follows, as for a brief step. */
  default List<String> limitingWaits() {
    return List.of();
  }

  /** For a printed script: lifts the limits on what follows, as for an online step. */
  default List<String> liftingLimits() {
    return List.of();
  }

  /** For the end of a printed script: undoes the two above. */
  default List<String> resettingLimits() {
    return List.of();
  }
}
