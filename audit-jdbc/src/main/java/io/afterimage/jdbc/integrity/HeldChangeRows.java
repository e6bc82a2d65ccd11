package io.afterimage.jdbc.integrity;

import io.afterimage.internal.Json;
import io.afterimage.internal.JsonFields;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.feed.FeedRegistry;
import io.afterimage.jdbc.internal.history.HeldEntries;
import io.afterimage.jdbc.internal.history.KeyText;
import io.afterimage.jdbc.internal.history.StoredHold;
import io.afterimage.jdbc.internal.metadata.SharedMetadata;
import io.afterimage.jdbc.internal.schema.ChangeTableLayout;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.spi.feed.ChangeTable;
import io.afterimage.jdbc.internal.spi.feed.ChangeTableMetaColumn;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows of a change table that legal holds on single rows cover. It reads the keys in the
 * change table itself, because its rows can outlive their entries.
 */
final class HeldChangeRows {
  private final Connection connection;
  private final Trail trail;
  private final String idColumn;
  private final Set<List<String>> keyColumns = new LinkedHashSet<>();
  // The key columns of the shapes in which the source was keyless.
  private final Set<List<String>> keylessColumns = new HashSet<>();
  private final Map<List<@Nullable Object>, List<HeldEntries.HeldRange>> spans = new HashMap<>();
  private final Map<StoredHold, IdSet> found = new LinkedHashMap<>();

  private HeldChangeRows(Connection connection, Trail trail) {
    this.connection = connection;
    this.trail = trail;
    this.idColumn = ChangeTableMetaColumn.ENTRY_ID.nameIn(trail.names());
  }

  /**
   * Returns the entry ids of the rows that each hold covers. The connection must be in autocommit.
   */
  static Map<StoredHold, IdSet> find(
      Connection connection, Trail trail, TableId source, HeldEntries held) throws SQLException {
    HeldChangeRows search = new HeldChangeRows(connection, trail);
    held.rangesOf(source).forEach(span -> search.add(KeyText.parts(span.key()), span));
    for (ChangeTable table : FeedRegistry.of(trail).changeTables(connection)) {
      if (table.source().equals(source)) {
        search.scan(table, held.rangesOf(source));
      }
    }
    return search.found;
  }

  private void add(List<@Nullable Object> key, HeldEntries.HeldRange span) {
    spans.computeIfAbsent(comparable(key), first -> new ArrayList<>()).add(span);
  }

  // A widened column pads a number with zeros: 1.5 becomes 1.50.
  private static List<@Nullable Object> comparable(List<@Nullable Object> key) {
    List<@Nullable Object> parts = new ArrayList<>(key);
    parts.replaceAll(
        part -> part instanceof BigDecimal number ? number.stripTrailingZeros() : part);
    return parts;
  }

  // Scan newest first, so that a key change adds the old key before the scan reaches its rows.
  private void scan(ChangeTable table, List<HeldEntries.HeldRange> held) throws SQLException {
    for (StoredShape shape : new ShapeReader(trail).timeline(connection, table.source()).values()) {
      keyColumns.add(shape.key());
      if (shape.keyless()) {
        keylessColumns.add(shape.key());
      }
    }
    AuditedTable keysOnly = keysOf(table);
    Set<String> present =
        keysOnly.recorded().stream().map(Column::name).collect(Collectors.toSet());
    held.forEach(span -> addWithOnly(present, span));
    String id = trail.names().quoted(idColumn);
    String next =
        "SELECT DISTINCT %1$s FROM %2$s WHERE %1$s < ? ORDER BY %1$s DESC%3$s"
            .formatted(
                id, trail.names().quoted(table.name()), trail.fragments().limit(EntryTable.CHUNK));
    List<Long> page = Jdbc.list(connection, next, row -> row.getLong(1), Long.MAX_VALUE);
    while (!page.isEmpty()) {
      Long lowest = page.get(page.size() - 1);
      TreeMap<Long, Set<List<@Nullable Object>>> keys = new TreeMap<>();
      for (RowReader.Image image :
          trail
              .dialect()
              .rows()
              .select(
                  connection,
                  keysOnly,
                  "WHERE " + id + " BETWEEN ? AND ?",
                  List.of(lowest, page.get(0)))) {
        Map<String, @Nullable Object> row = new HashMap<>(Json.readObject(image.row()));
        long entry = new JsonFields(row).number(idColumn);
        keys.computeIfAbsent(entry, first -> new HashSet<>()).addAll(keysIn(row));
      }
      keys.descendingMap().forEach(this::addIfHeld);
      page = Jdbc.list(connection, next, row -> row.getLong(1), lowest);
    }
  }

  // The change table of a keyless table may keep only some columns. Every row that agrees with a
  // held key in those may be of the held row.
  private void addWithOnly(Set<String> present, HeldEntries.HeldRange span) {
    for (List<String> columns : keylessColumns) {
      List<@Nullable Object> key = KeyText.parts(span.key());
      if (key.size() == columns.size() && !present.containsAll(columns)) {
        for (int i = 0; i < key.size(); i++) {
          key.set(i, present.contains(columns.get(i)) ? key.get(i) : null);
        }
        add(key, span);
      }
    }
  }

  private AuditedTable keysOf(ChangeTable table) throws SQLException {
    ObjectIndex objects = SharedMetadata.readAll(connection, trail.dialect());
    Relation relation = objects.table(table.name());
    if (relation == null) {
      throw new SQLException(
          "A legal hold needs SELECT on the change table " + table.name() + ".", "42501");
    }
    TableLayout layout =
        ChangeTableLayout.requireFit(
            connection, trail.dialect(), objects, relation, table.source());
    Set<String> needed =
        new HashSet<>(List.of(idColumn, ChangeTableMetaColumn.OVERFLOW.nameIn(trail.names())));
    keyColumns.forEach(needed::addAll);
    return AuditedTable.limitedTo(relation, layout, needed::contains);
  }

  private List<List<@Nullable Object>> keysIn(Map<String, @Nullable Object> row) {
    if (row.get(ChangeTableMetaColumn.OVERFLOW.nameIn(trail.names())) instanceof String overflow) {
      row.putAll(Json.readObject(overflow));
    }
    List<List<@Nullable Object>> keys = new ArrayList<>();
    for (List<String> columns : keyColumns) {
      List<@Nullable Object> key = new ArrayList<>();
      columns.forEach(column -> key.add(row.get(column)));
      if (keylessColumns.contains(columns) || key.stream().anyMatch(Objects::nonNull)) {
        keys.add(comparable(key));
      }
    }
    return keys;
  }

  private void addIfHeld(long entry, Set<List<@Nullable Object>> keys) {
    StoredHold hold =
        keys.stream()
            .map(key -> holdOn(entry, key))
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null);
    if (hold != null) {
      found.computeIfAbsent(hold, first -> new IdSet()).add(entry);
      for (List<@Nullable Object> key : keys) {
        if (holdOn(entry, key) == null) {
          add(key, new HeldEntries.HeldRange(hold, Json.write(key), Long.MIN_VALUE, entry));
        }
      }
    }
  }

  private @Nullable StoredHold holdOn(long entry, List<@Nullable Object> key) {
    return spans.getOrDefault(key, List.of()).stream()
        .filter(span -> span.includes(entry))
        .map(HeldEntries.HeldRange::hold)
        .findFirst()
        .orElse(null);
  }
}
