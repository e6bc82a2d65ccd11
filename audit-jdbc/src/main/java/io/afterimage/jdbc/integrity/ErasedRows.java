package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.NearestName;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.KeyChangeFollower;
import io.afterimage.jdbc.internal.history.KeyText;
import io.afterimage.jdbc.internal.history.RelatedRows;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.history.SchemaHistory;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Resolves the rows that an erasure names to their keys, columns and entries. */
final class ErasedRows {
  /**
   * One row whose history is erased.
   *
   * @param part its name in the result, such as {@code "row 1"}
   * @param columns the columns to erase; empty for all
   * @param keysThatStay keys that are not erased, because a live row has them and they are numbers
   *     or UUIDs
   * @param keylessShapes the key columns of each shape in which the table was keyless, by its id
   */
  record Row(
      String part,
      RowAddress address,
      List<String> keyColumns,
      List<ColumnNames> keyColumnNames,
      ColumnNames columns,
      EntryScan entries,
      Set<String> keys,
      Set<String> keysThatStay,
      Map<Long, List<String>> keylessShapes) {
    boolean erases(String column, long shape) {
      return columns.isEmpty() || columns.include(column, shape);
    }

    /**
     * Whether the column is erased under any of its names. A change table has a column for each.
     */
    boolean erases(String column) {
      return columns.isEmpty() || columns.include(column);
    }

    /** Whether this key of the row is erased in any shape that it fits. */
    boolean erasesKey(String key) {
      int size = KeyText.parts(key).size();
      return erasesPresentKey(key)
          || keylessShapes.entrySet().stream()
              .anyMatch(shape -> shape.getValue().size() == size && erasesKey(key, shape.getKey()));
    }

    /** Whether this key of the row is erased from an entry, and with it the key's columns. */
    boolean erasesKey(String key, long shape) {
      List<String> values = keylessShapes.get(shape);
      return values == null
          ? erasesPresentKey(key)
          : values.stream().anyMatch(column -> erases(column, shape));
    }

    /**
     * Whether the column stays in an entry whose key does not change. A keyless table's columns do
     * not, since an earlier erasure may have replaced the key and left most of its values.
     */
    boolean keepsWithKey(String column, long shape) {
      return keyColumns.contains(column) && !keylessShapes.containsKey(shape);
    }

    private boolean erasesPresentKey(String key) {
      return keyColumns.stream().anyMatch(this::erases) && !keysThatStay.contains(key);
    }
  }

  final List<Row> all = new ArrayList<>();
  private final List<IdSet> entryIds = new ArrayList<>();

  ErasedRows(Connection connection, Trail trail, Erasure erasure) throws SQLException {
    ShapeReader shapes = new ShapeReader(trail);
    for (Map.Entry<String, Erasure.Row> part : erasure.rows.entrySet()) {
      Erasure.Row row = part.getValue();
      RowAddress address = RowAddress.of(connection, trail, shapes, row.table(), row.key());
      NavigableMap<Instant, StoredShape> timeline = shapes.timeline(connection, address.table());
      Collection<StoredShape> versions = timeline.descendingMap().values();
      StoredShape shape = versions.stream().filter(KeyText::isKnownIn).findFirst().orElseThrow();
      for (String column : row.columns()) {
        if (versions.stream()
            .flatMap(each -> each.types().keySet().stream())
            .noneMatch(column::equalsIgnoreCase)) {
          throw new IllegalArgumentException(
              address.table()
                  + " has never had a column "
                  + column
                  + "."
                  + NearestName.hint(column, shape.types().keySet()));
        }
      }
      RelatedRows related = new RelatedRows(connection, trail, address);
      Set<String> live = new HashSet<>();
      Set<String> keys = new HashSet<>(Set.of(address.key()));
      // Any number of equal rows can be erased, since they need not be told apart.
      if (!shape.keyless() || !related.haveOnlyOneKey()) {
        for (KeyChangeFollower.KeyPeriod period : related.periods()) {
          keys.add(period.key());
          if (period.departure() == null) {
            live.add(period.key());
          }
        }
      }
      SchemaHistory history =
          new SchemaHistory(
              connection,
              trail,
              shapes,
              TrailCompleteness.of(
                  connection, trail.names(), shapes, address.table(), event -> true),
              () -> null);
      List<ColumnNames> keyColumnNames = new ArrayList<>();
      // A keyless table's numbers are its data.
      boolean surrogate = !shape.keyless();
      for (String column : shape.key()) {
        keyColumnNames.add(new ColumnNames(List.of(column), timeline, history));
        ValueType.Kind kind =
            trail
                .dialect()
                .types()
                .forCopy(connection, requireNonNull(shape.types().get(column)))
                .kind();
        surrogate &= kind == ValueType.Kind.INTEGER || kind == ValueType.Kind.UUID;
      }
      Row erasedRow =
          new Row(
              part.getKey(),
              address,
              shape.key(),
              keyColumnNames,
              new ColumnNames(row.columns(), timeline, history),
              related.entries(),
              keys,
              surrogate && row.columns().isEmpty() ? live : Set.of(),
              versions.stream()
                  .filter(StoredShape::keyless)
                  .collect(
                      Collectors.toMap(StoredShape::id, StoredShape::key, (one, same) -> one)));
      IdSet ids = new IdSet();
      erasedRow.entries.leniently(connection, entry -> ids.add(entry.id()), unreadable -> {});
      all.add(erasedRow);
      entryIds.add(ids);
    }
  }

  /** Returns the rows whose history includes this entry. */
  List<Row> of(long entryId) {
    return IntStream.range(0, all.size())
        .filter(i -> entryIds.get(i).contains(entryId))
        .mapToObj(all::get)
        .toList();
  }
}
