package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the keys that a row of a keyless table had under the table's other columns. After {@code
 * ADD COLUMN c int DEFAULT 0}, the row that was {@code [1,"x"]} is {@code [1,"x",0]}, and no entry
 * connects the two. No index can find the other key, so the table's entries are scanned.
 */
public final class KeysAcrossDdl {
  private record Search(String key, @Nullable String image, boolean later) {}

  private final Connection connection;
  private final Trail trail;
  private final ShapeReader shapes;
  private final TableId table;
  private final MatchContext context;
  private final RowKeys keys;
  private final List<StoredShape> versions;
  private final Map<Search, Set<String>> results = new HashMap<>();

  KeysAcrossDdl(
      Connection connection,
      Trail trail,
      ShapeReader shapes,
      TableId table,
      SchemaHistory history,
      MatchContext context)
      throws SQLException {
    this.connection = connection;
    this.trail = trail;
    this.shapes = shapes;
    this.table = table;
    this.context = context;
    this.keys = new RowKeys(history, null);
    this.versions = List.copyOf(history.shapes().values());
  }

  /** Whether the table has been keyless, and has had more than one list of key columns. */
  public static boolean exist(Collection<StoredShape> versions) {
    return versions.stream().anyMatch(StoredShape::keyless)
        && versions.stream().map(StoredShape::key).distinct().count() > 1;
  }

  /**
   * Returns the keys, in other versions of the table, of the rows that agree with this key's row.
   *
   * @param entries the row's entries under the key
   * @param later whether to look after those entries, or before them
   */
  Set<String> find(String key, EntryScan entries, boolean later) throws SQLException {
    KeyObservation own = outermost(key, entries, later);
    if (own == null) {
      return Set.of();
    }
    // Equal rows have the same result.
    Search search = new Search(key, later ? own.after() : own.before(), later);
    if (!results.containsKey(search)) {
      results.put(search, scan(own, later));
    }
    return requireNonNull(results.get(search));
  }

  private Set<String> scan(KeyObservation own, boolean later) throws SQLException {
    Set<String> found = new LinkedHashSet<>();
    StoredShape ownShape = context.shapeOf(own);
    List<String> commonKey = commonKeys(own);
    Object[] others =
        versions.stream()
            .filter(shape -> !shape.key().equals(ownShape.key()))
            .map(StoredShape::id)
            .distinct()
            .toArray();
    if (others.length == 0) {
      return found;
    }
    EntryScan.all(trail)
        .of(table)
        .and("shape_id IN (" + Jdbc.markers(others.length) + ")", others)
        .and(later ? "id + 0 > ?" : "id + 0 < ?", own.entry() == 0 ? Long.MAX_VALUE : own.entry())
        .forwards(
            connection,
            entry -> {
              for (KeyObservation other : KeyObservation.of(entry)) {
                if ((later ? other.before() : other.after()) != null
                    && !other.key().equals(own.key())
                    && commonKeys(other).equals(commonKey)
                    && (later ? context.agree(own, other) : context.agree(other, own))) {
                  found.add(other.key());
                }
              }
              return true;
            });
    return found;
  }

  private List<String> commonKeys(KeyObservation observation) throws SQLException {
    return keys.of(observation, shapes.get(connection, observation.shape())).stream()
        .map(KeyObservation::key)
        .toList();
  }

  /** The row's last or first observation under the key. A row without entries is its key. */
  private @Nullable KeyObservation outermost(String key, EntryScan entries, boolean last)
      throws SQLException {
    List<KeyObservation> found = new ArrayList<>();
    entries.scan(connection, !last, 1, entry -> !found.addAll(KeyObservation.of(entry)));
    if (found.isEmpty()) {
      new RowAddress(table, key)
          .entriesMovingAway(trail)
          .scan(connection, true, 1, entry -> !found.addAll(KeyObservation.of(entry)));
    }
    for (KeyObservation each : found) {
      if (each.key().equals(key)) {
        return (last ? each.after() : each.before()) == null ? null : each;
      }
    }
    StoredShape today = versions.get(versions.size() - 1);
    List<@Nullable Object> parts = KeyText.parts(key);
    if (last || parts.size() != today.key().size()) {
      return null;
    }
    Map<String, @Nullable Object> image = new LinkedHashMap<>();
    for (int i = 0; i < parts.size(); i++) {
      image.put(today.key().get(i), parts.get(i));
    }
    return KeyObservation.live(table, today.id(), key, Json.write(image));
  }
}
