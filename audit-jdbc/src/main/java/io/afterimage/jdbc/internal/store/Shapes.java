package io.afterimage.jdbc.internal.store;

import io.afterimage.jdbc.internal.catalog.Shape;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Effects;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.spi.Driver;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Sees to it that every entry's shape is stored. A shape is stored in the transaction that first
 * needs it. The table has no unique key, on which two such transactions would wait for each other.
 */
public final class Shapes {
  private final String table;
  private final Set<String> keys;
  private final Driver driver;
  private final Set<Long> committed = ConcurrentHashMap.newKeySet();

  public Shapes(TrailNames names, Driver driver) {
    this.table = names.sql(TrailNames.SHAPE);
    this.keys =
        Stream.of(TrailNames.SHAPE, TrailNames.FEED, TrailNames.SUBSCRIPTION)
            .map(suffix -> Identifier.key(names.name(suffix)))
            .collect(Collectors.toSet());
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

  /**
   * The statement that stores a shape unless it is there, for triggers that no wrapper precedes.
   */
  public static String storing(TrailNames names, Shape shape, UnaryOperator<String> literal) {
    return "INSERT INTO %1$s (shape_id, table_schema, table_name, definition) SELECT %2$s, %3$s, %4$s, %5$s WHERE NOT EXISTS (SELECT 1 FROM %1$s WHERE shape_id = %2$s)"
        .formatted(
            names.sql(TrailNames.SHAPE),
            shape.id(),
            literal.apply(shape.schema()),
            literal.apply(shape.table()),
            literal.apply(shape.definition()));
  }

  /**
   * Whether the command writes this table or a register, as a test's clean-up does that empties all
   * tables.
   */
  public boolean mayBeRemovedBy(Command command) {
    for (Effects.Touch write : command.effects().writes()) {
      if (keys.contains(write.table().last().key())) {
        return true;
      }
    }
    return false;
  }

  /** The table has been emptied or created anew. */
  public void forget() {
    committed.clear();
  }
}
