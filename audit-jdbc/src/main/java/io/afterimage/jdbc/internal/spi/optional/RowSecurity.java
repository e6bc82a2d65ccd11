package io.afterimage.jdbc.internal.spi.optional;

import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Extends the audited tables' row-level security to the trail, the queue and the change tables. The
 * defaults are for an engine without row-level security.
 */
public interface RowSecurity {
  RowSecurity NONE = new RowSecurity() {};

  /** Whether row-level security is enabled on the table. */
  default boolean isSecured(Connection connection, Relation table) throws SQLException {
    return false;
  }

  /** Whether the table's policies may hide some of its rows from the user. */
  default boolean hidesRows(Connection connection, Relation table) throws SQLException {
    return false;
  }

  /** Whether {@link #protection} has anything to do for the tables that have stored shapes. */
  default boolean isProtectionDue(Connection connection) throws SQLException {
    return false;
  }

  /**
   * As {@link #isProtectionDue}, but returns true instead of waiting for a lock. The connection
   * must be in autocommit.
   */
  default boolean mayProtectionBeDue(Connection connection) throws SQLException {
    return false;
  }

  /**
   * The statements that add the missing policies. Unless {@code asOwner} is true, they must work
   * without DDL privileges.
   */
  default List<String> protection(boolean asOwner) {
    return List.of();
  }

  /**
   * Throws, naming the missing grant, unless the user can see every entry.
   *
   * @param table if not null, only the entries of this table need be visible
   */
  default void requireReader(Connection connection, @Nullable TableId table) throws SQLException {}

  /** Lets the trail's owner see every entry until the open transaction ends. */
  default void revealToOwner(Connection connection) throws SQLException {}

  /**
   * The last value of the id sequence, if hidden entries would make the search for the highest id
   * slow.
   */
  default OptionalLong lastId(Connection connection) throws SQLException {
    return OptionalLong.empty();
  }
}
