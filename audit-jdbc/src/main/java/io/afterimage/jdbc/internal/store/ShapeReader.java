package io.afterimage.jdbc.internal.store;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.JsonFields;
import io.afterimage.jdbc.internal.catalog.EarlierShapes;
import io.afterimage.jdbc.internal.catalog.Md5;
import io.afterimage.jdbc.internal.catalog.Shape;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads stored shapes, each once: a shape never changes. */
public final class ShapeReader {
  /** What a CONFIGURATION event says: the shapes with which an instance started. */
  private record Start(Instant time, Set<Long> shapes) {}

  private final TrailNames names;
  private final String table;
  private final String events;
  private final Map<Long, StoredShape> known = new ConcurrentHashMap<>();

  public ShapeReader(TrailNames names) {
    this.names = names;
    this.table = names.sql(TrailNames.SHAPE);
    this.events = names.sql(TrailNames.EVENT);
  }

  public StoredShape get(Connection connection, long id) throws SQLException {
    StoredShape shape = find(connection, id);
    if (shape == null) {
      throw new SQLException(
          "The shape " + id + " is missing from " + table + ", or has been altered.", "02000");
    }
    return shape;
  }

  /** Null if it is missing. A definition whose hash is not its id does not count. */
  public @Nullable StoredShape find(Connection connection, long id) throws SQLException {
    if (!known.containsKey(id)) {
      Jdbc.strings(connection, "SELECT definition FROM " + table + " WHERE shape_id = ?", id)
          .forEach(definition -> learn(id, definition));
    }
    return known.get(id);
  }

  /** Takes in a table's present shape, which may not have been stored. */
  public StoredShape learn(Shape shape) {
    return requireNonNull(learn(shape.id(), shape.definition()));
  }

  private @Nullable StoredShape learn(long id, String definition) {
    return Md5.asNumber(definition) == id
        ? known.computeIfAbsent(id, key -> StoredShape.parse(id, definition, names::present))
        : null;
  }

  /** A table's shapes, by when each was stored. */
  public NavigableMap<Instant, StoredShape> timeline(Connection connection, TableId of)
      throws SQLException {
    TreeMap<Instant, StoredShape> shapes = new TreeMap<>();
    Jdbc.stream(
        connection,
        "SELECT shape_id, definition, recorded_at FROM " + table + " WHERE " + names.isAbout(of),
        0,
        row -> {
          StoredShape shape = learn(row.getLong(1), row.getString(2));
          if (shape != null) {
            shapes.put(Jdbc.instant(row, 3), shape);
          }
        },
        names.parametersFor(of));
    return shapes;
  }

  /**
   * The shapes of the last start, and those stored since; for any other table, its latest. That
   * alone would not do for all, since going back to a shape does not store it again.
   */
  public EarlierShapes lastInForce(Connection connection) throws SQLException {
    Start start = lastStart(connection);
    Map<TableId, List<StoredShape>> shapes = new HashMap<>();
    Map<TableId, StoredShape> latest = new HashMap<>();
    Jdbc.stream(
        connection,
        "SELECT shape_id, definition, recorded_at FROM " + table + " ORDER BY recorded_at",
        0,
        row -> {
          StoredShape shape = learn(row.getLong(1), row.getString(2));
          if (shape != null) {
            latest.put(shape.table(), shape);
            if (start.shapes.contains(shape.id()) || Jdbc.instant(row, 3).isAfter(start.time)) {
              shapes.computeIfAbsent(shape.table(), first -> new ArrayList<>()).add(shape);
            }
          }
        });
    Set<TableId> audited = Set.copyOf(shapes.keySet());
    latest.forEach((other, shape) -> shapes.putIfAbsent(other, List.of(shape)));
    return new EarlierShapes(shapes, audited);
  }

  private Start lastStart(Connection connection) throws SQLException {
    return Jdbc.list(
            connection,
            "SELECT occurred_at, detail FROM "
                + events
                + " WHERE kind = ? ORDER BY id DESC FETCH FIRST ROW ONLY",
            row -> new Start(Jdbc.instant(row, 1), shapeIds(row.getString(2))),
            Events.Kind.CONFIGURATION.name())
        .stream()
        .findFirst()
        .orElse(new Start(Instant.MAX, Set.of()));
  }

  private static Set<Long> shapeIds(String configuration) {
    JsonFields tables = JsonFields.of(configuration).object("tables");
    return tables.members().keySet().stream()
        .map(name -> tables.object(String.valueOf(name)).number("shape"))
        .collect(Collectors.toSet());
  }

  /** Every shape of every table. */
  public List<StoredShape> all(Connection connection) throws SQLException {
    Jdbc.stream(
        connection,
        "SELECT shape_id, definition FROM " + table,
        0,
        row -> learn(row.getLong(1), row.getString(2)));
    return List.copyOf(known.values());
  }

  /** Every table that has been audited. */
  public List<TableId> tables(Connection connection) throws SQLException {
    return Jdbc.list(
            connection,
            "SELECT DISTINCT table_schema, table_name FROM " + table + " ORDER BY 1, 2",
            row -> new TableId(names.present(row.getString(1)), row.getString(2)))
        .stream()
        .distinct()
        .toList();
  }

  /** Null unless it has been read before. */
  public @Nullable StoredShape known(long id) {
    return known.get(id);
  }
}
