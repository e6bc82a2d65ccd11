package io.afterimage.jdbc.internal.apply;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** All rows of a table, read once and grouped by their values in some columns. */
final class ScannedRows implements AutoCloseable {
  private final SpillMap<EqualRows> groups = new SpillMap<>(EqualRows.class);
  // The id of each row, under its group's id and its number within that group.
  private final SpillMap<String[]> rowIds = new SpillMap<>(String[].class);

  void read(
      Connection connection,
      Dialect dialect,
      LiveTable table,
      Collection<String> columns,
      List<String> hidden)
      throws SQLException {
    RowReader.IdVisitor add =
        (rowId, image) -> {
          Map<String, @Nullable Object> row = Json.readObject(image);
          Map<String, @Nullable Object> values = new LinkedHashMap<>();
          columns.forEach(name -> values.put(name, row.get(name)));
          String group = table.identification().idOf(values);
          EqualRows rows = get(group).plus(EqualRows.one(table, row, hidden));
          groups.put(group, rows);
          if (!rowId.isEmpty()) {
            rowIds.put(group + rows.count(), rowId.toArray(String[]::new));
          }
        };
    Jdbc.withoutValues(
        "read " + table,
        () -> {
          dialect
              .rows()
              .scanWithIds(connection, table.withAllColumns(), table.columns().otherTables(), add);
          return true;
        });
  }

  /** The rows with this {@link RowIdentification#idOf id}, except those that have been taken. */
  EqualRows get(String group) throws SQLException {
    return Objects.requireNonNullElse(groups.get(group), EqualRows.NONE);
  }

  /** Removes one row of the group, if there is one, and returns the parts of its id. */
  Optional<List<String>> take(String group) throws SQLException {
    EqualRows rows = get(group);
    if (rows.count() == 0) {
      return Optional.empty();
    }
    groups.put(group, new EqualRows(rows.count() - 1, rows.hidden(), rows.mixed()));
    String[] rowId = rowIds.get(group + rows.count());
    return Optional.of(rowId == null ? List.of() : List.of(rowId));
  }

  @Override
  public void close() throws SQLException {
    try (groups) {
      rowIds.close();
    }
  }
}
