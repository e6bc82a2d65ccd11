package io.afterimage.jdbc.internal.spi;

import io.afterimage.jdbc.internal.catalog.Inventory;
import io.afterimage.jdbc.internal.catalog.Layout;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Name;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads an engine's catalog. It may run in the caller's transaction, so it writes nothing. */
public interface CatalogReader {
  /**
   * A cheap sign of change.
   *
   * @param token differs whenever the inventory does
   * @param age how old the connection's view of the catalog is
   */
  record Version(String token, Duration age) {}

  /**
   * Where a name led.
   *
   * @param relation null for a temporary table, or a relation that the inventory lacks
   * @param unknown whether it led to a relation that a newer inventory would have
   */
  record Resolution(@Nullable Relation relation, boolean unknown) {
    public static final Resolution NOTHING = new Resolution(null, false);
  }

  /** The schemas in which an unqualified table name is looked for. */
  List<String> searchPath(Connection connection) throws SQLException;

  /** The keys of the engine's own functions, tables and keywords. Omissions cost only time. */
  Set<String> builtInNames(Connection connection) throws SQLException;

  /** How long a version may be trusted, given what is configured. */
  default Duration checkInterval(Duration configured) {
    return configured;
  }

  Version version(Connection connection) throws SQLException;

  Inventory inventory(Connection connection) throws SQLException;

  /** By relation id. One that has been dropped meanwhile is left out. */
  Map<Long, Layout> layouts(Connection connection, ObjectIndex objects, Collection<Relation> tables)
      throws SQLException;

  /**
   * The relation that the name most likely means, if a plan for it would notice an error in that,
   * and otherwise null.
   */
  @Nullable Relation presume(Name name, List<Relation> candidates);

  /** Asks the database what the name means now. It must not fail because there is no such table. */
  Resolution resolve(Connection connection, Name name, ObjectIndex objects) throws SQLException;
}
