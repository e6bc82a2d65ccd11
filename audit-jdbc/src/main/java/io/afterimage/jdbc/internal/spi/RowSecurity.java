package io.afterimage.jdbc.internal.spi;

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

  /** Whether {@link #protection} has anything to do. It goes by the stored shapes. */
  default boolean isProtectionDue(Connection connection) throws SQLException {
    return false;
  }

  /**
   * The statements that protect what is not yet protected. Only {@code asOwner} needs DDL rights.
   */
  default List<String> protection(boolean asOwner) {
    return List.of();
  }

  /**
   * Fails, naming the grant, unless the user sees every entry.
   *
   * @param table if given, its entries are enough
   */
  default void requireReader(Connection connection, @Nullable TableId table) throws SQLException {}

  /** Lets the trail's owner see every entry until the open transaction ends. */
  default void revealToOwner(Connection connection) throws SQLException {}

  /** The last id that was drawn, where the highest visible one could take a long search. */
  default OptionalLong lastId(Connection connection) throws SQLException {
    return OptionalLong.empty();
  }
}
