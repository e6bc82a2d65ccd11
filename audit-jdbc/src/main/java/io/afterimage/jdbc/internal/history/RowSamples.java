package io.afterimage.jdbc.internal.history;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.value.ValueEquality;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Finds sample rows for the {@link ColumnMatcher}: rows with an image from before some DDL and an
 * image from after it, and no entry in between.
 */
final class RowSamples {
  private static final int MAX_PAIRS = 20;
  private static final int MAX_KEYS = 200;
  private static final int MAX_ENTRIES = 5_000;

  /** One row's last image before the DDL, and its first after it. */
  record Pair(Map<String, @Nullable Object> before, Map<String, @Nullable Object> after) {}

  private record ShapedImage(StoredShape shape, Map<String, @Nullable Object> image) {}

  private final Connection connection;
  private final Trail trail;
  private final ShapeReader shapes;
  private final TableId table;
  private final SqlWork<@Nullable AuditedTable> liveTable;
  private final Map<List<List<String>>, List<Pair>> known = new HashMap<>();

  RowSamples(
      Connection connection,
      Trail trail,
      ShapeReader shapes,
      TableId table,
      SqlWork<@Nullable AuditedTable> liveTable) {
    this.connection = connection;
    this.trail = trail;
    this.shapes = shapes;
    this.table = table;
    this.liveTable = liveTable;
  }

  List<Pair> across(TableVersion from, TableVersion to) throws SQLException {
    List<List<String>> step = List.of(from.names(), to.names());
    List<Pair> pairs = known.get(step);
    if (pairs == null) {
      pairs = find(from, to);
      known.put(step, pairs);
    }
    return pairs;
  }

  /** The live table's columns that have no default. */
  Set<String> withoutDefault() throws SQLException {
    Set<String> columns = new HashSet<>();
    DatabaseMetaData metadata = connection.getMetaData();
    String catalog = metadata.supportsSchemasInDataManipulation() ? null : table.schema();
    try (ResultSet rows = metadata.getColumns(catalog, table.schema(), table.name(), null)) {
      while (rows.next()) {
        // The names are taken as patterns, which can match other tables too.
        String schema = rows.getString(catalog == null ? "TABLE_SCHEM" : "TABLE_CAT");
        String expression = rows.getString("COLUMN_DEF");
        if (table.schema().equals(schema)
            && table.name().equals(rows.getString("TABLE_NAME"))
            && (expression == null || expression.equals("NULL"))) {
          columns.add(rows.getString("COLUMN_NAME"));
        }
      }
    }
    return columns;
  }

  private List<Pair> find(TableVersion from, TableVersion to) throws SQLException {
    EntryScan earlier = EntryScan.all(trail).of(table).and("shape_id <> ?", to.shape());
    if (!to.time().equals(Instant.MAX)) {
      earlier = earlier.and("changed_at <= ?", trail.dialect().types().time(to.time()));
    }
    List<Pair> pairs = new ArrayList<>();
    Set<String> keys = new HashSet<>();
    AtomicInteger entries = new AtomicInteger();
    AtomicInteger otherRows = new AtomicInteger();
    earlier.scan(
        connection,
        false,
        MAX_KEYS,
        entry -> {
          ShapedImage before = keys.add(entry.rowKey()) ? shapedImage(entry, entry.newRow()) : null;
          ShapedImage after = before == null ? null : next(entry);
          if (before != null && after != null && spanTheChange(before, after, from, to)) {
            if (isSameRow(before, after)) {
              pairs.add(new Pair(before.image, after.image));
            } else {
              otherRows.incrementAndGet();
            }
          }
          return pairs.size() < MAX_PAIRS
              && keys.size() < MAX_KEYS
              && entries.incrementAndGet() < MAX_ENTRIES;
        },
        unreadable -> {});
    return otherRows.get() > pairs.size() ? List.of() : pairs;
  }

  private static boolean spanTheChange(
      ShapedImage before, ShapedImage after, TableVersion from, TableVersion to) {
    return !to.hasColumnsOf(before.shape.types())
        && !from.hasColumnsOf(after.shape.types())
        && before.shape.id() != after.shape.id();
  }

  // If the key's columns have changed, the same key text may belong to another row.
  private static boolean isSameRow(ShapedImage before, ShapedImage after) {
    return before.shape.key().equals(after.shape.key())
        || before.image.keySet().stream()
            .filter(after.image::containsKey)
            .allMatch(
                column -> ValueEquality.test(before.image.get(column), after.image.get(column)));
  }

  private @Nullable ShapedImage next(AuditEntry entry) throws SQLException {
    RowAddress address = new RowAddress(table, entry.rowKey());
    List<AuditEntry> later = new ArrayList<>();
    for (EntryScan scan : List.of(address.entries(trail), address.entriesMovingAway(trail))) {
      scan.and("id + 0 > ?", entry.id())
          .scan(connection, true, 1, found -> !later.add(found), unreadable -> {});
    }
    AuditEntry next = later.stream().min(Comparator.comparingLong(AuditEntry::id)).orElse(null);
    if (next != null && next.oldRowKey() != null && next.rowKey().equals(entry.rowKey())) {
      return null; // Another row has taken the same key.
    } else if (next != null) {
      return shapedImage(
          next, next.operation() == Operation.SNAPSHOT ? next.newRow() : next.oldRow());
    }
    AuditedTable live = liveTable.run();
    try {
      String image =
          live == null
              ? null
              : new LiveRows(connection, trail, live).imageUnder(connection, entry.rowKey());
      return live == null || image == null
          ? null
          : new ShapedImage(shapes.cacheLive(live.shape()), Json.readObject(image));
    } catch (IllegalArgumentException | ClassCastException malformedKey) {
      return null;
    }
  }

  /** Returns null if there is no image or the entry is damaged. Verification reports the damage. */
  private @Nullable ShapedImage shapedImage(AuditEntry entry, @Nullable String image)
      throws SQLException {
    StoredShape shape = shapes.find(connection, entry.shapeId());
    try {
      return shape == null || image == null ? null : new ShapedImage(shape, Json.readObject(image));
    } catch (IllegalArgumentException malformed) {
      return null;
    }
  }
}
