package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.sql.DataSource;

/**
 * The state that all queries and undos of one {@link AuditHistory} share.
 *
 * @param audited supplies the audited DataSource, through which an undo writes
 * @param types a cache of each shape's column types, by the shape's id
 */
record HistoryContext(
    Trail trail,
    AuditedDataSource audited,
    ShapeReader shapes,
    Map<Long, Map<String, ValueType>> types,
    Progress progress) {
  interface AuditedDataSource {
    /** {@code commits} is false for a preview, which must not write an event. */
    DataSource dataSource(boolean commits) throws SQLException;
  }

  static HistoryContext of(Trail trail, AuditedDataSource audited) throws SQLException {
    trail.borrow(
        connection -> {
          trail.require(connection, TrailNames.SHAPE);
          return true;
        });
    return new HistoryContext(
        trail, audited, new ShapeReader(trail), new ConcurrentHashMap<>(), Progress.NONE);
  }

  /** A context for queries alone. Creating it needs no connection. */
  static HistoryContext forQueries(Trail trail) {
    AuditedDataSource none =
        commits -> {
          throw new IllegalStateException("A query does not write.");
        };
    return new HistoryContext(
        trail, none, new ShapeReader(trail), new ConcurrentHashMap<>(), Progress.NONE);
  }

  HistoryContext with(Progress other) {
    return new HistoryContext(trail, audited, shapes, types, other);
  }

  Map<String, ValueType> typesOf(Connection connection, StoredShape shape) throws SQLException {
    Map<String, ValueType> known = types.get(shape.id());
    if (known == null) {
      known = new HashMap<>();
      for (Map.Entry<String, String> column : shape.types().entrySet()) {
        known.put(column.getKey(), trail.dialect().types().forCopy(connection, column.getValue()));
      }
      types.put(shape.id(), known);
    }
    return known;
  }

  /**
   * If the trail is a copy in another schema, refuses an undo that would write to one of the
   * original's tables. A table in the trail's own schema was copied with it. Any other table
   * belongs to the copy only if the copy audits it.
   */
  void requireWritable(Connection connection, TableId table) throws SQLException {
    TrailNames names = trail.names();
    if (!names.formerSchemas().isEmpty()
        && !table.schema().equals(names.schema())
        && !shapes.lastInForce(connection).audited().contains(table)) {
      throw new UndoRefusedException(
          "this trail is a copy, and " + table + " belongs to the original");
    }
  }

  /** Trusts every event. Only verification checks that events are authentic. */
  TrailCompleteness completenessOf(Connection connection, TableId table) throws SQLException {
    return completenessSince(connection, table, Instant.MIN);
  }

  /** Like {@link #completenessOf}, but tolerates damaged shapes from before this time. */
  TrailCompleteness completenessSince(Connection connection, TableId table, Instant time)
      throws SQLException {
    TrailCompleteness completeness =
        TrailCompleteness.of(connection, trail.names(), shapes, table, event -> true);
    completeness.requireShapesSince(time, shapes);
    return completeness;
  }

  HistoryEntry describe(Connection connection, AuditEntry entry) throws SQLException {
    StoredShape shape = shapes.get(connection, entry.shapeId());
    return new HistoryEntry(entry, shape, typesOf(connection, shape));
  }
}
