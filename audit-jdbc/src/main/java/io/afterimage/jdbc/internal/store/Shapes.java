package io.afterimage.jdbc.internal.store;

import io.afterimage.jdbc.internal.catalog.Shape;
import io.afterimage.jdbc.internal.spi.Driver;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Sees to it that every entry's shape is stored. A shape is stored in the transaction that first
 * needs it. The table has no unique key, on which two such transactions would wait for each other.
 */
public final class Shapes {
  private final String table;
  private final Driver driver;
  private final Set<Long> committed = ConcurrentHashMap.newKeySet();

  public Shapes(TrailNames names, Driver driver) {
    this.table = names.sql(TrailNames.SHAPE);
    this.driver = driver;
  }

  public void store(Connection connection, Shape shape) throws SQLException {
    if (committed.contains(shape.id())) {
      return;
    }
    String count = "SELECT COUNT(*) FROM " + table + " WHERE shape_id = ?";
    if (Jdbc.one(connection, count, row -> row.getLong(1), shape.id()) == 0) {
      Jdbc.update(
          connection,
          "INSERT INTO "
              + table
              + " (shape_id, table_schema, table_name, definition) VALUES (?, ?, ?, ?)",
          shape.id(),
          shape.schema(),
          shape.table(),
          shape.definition());
    }
    if (driver.status(connection) == Driver.Status.AUTOCOMMIT
        || !driver.hasUncommittedWrites(connection)) {
      committed.add(shape.id());
    }
  }

  public Shape read(Connection connection, long id) throws SQLException {
    String query =
        "SELECT table_schema, table_name, definition FROM " + table + " WHERE shape_id = ?";
    return Jdbc.list(
            connection,
            query,
            row -> new Shape(id, row.getString(1), row.getString(2), row.getString(3)),
            id)
        .stream()
        .findFirst()
        .orElseThrow(
            () -> new SQLException("The shape " + id + " is missing from " + table + ".", "02000"));
  }

  /** The table has been created anew. */
  public void forget() {
    committed.clear();
  }
}
