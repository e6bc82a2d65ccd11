package io.afterimage.jdbc.integrity;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.store.Jdbc;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An entry or an event, exactly as it is stored, whatever has been done to it.
 *
 * @param content all its columns, as a JSON array
 * @param key null for an event
 */
record SealedRow(long id, String content, @Nullable String table, @Nullable String key) {
  // These columns, in this order, are what stored seals have hashed.
  private static final String ENTRY =
      "id, changed_at, table_schema, table_name, row_key, old_row_key, operation, old_row, new_row, masked_columns, app_user, db_user, tx_name, tags, tx_id, statement_id, shape_id, job_run_id";
  private static final String EVENT =
      "id, occurred_at, table_schema, table_name, kind, detail, app_user, db_user, tx_name, tags, pause_id";

  /** The first so many with ids above the one and up to the other. */
  static List<SealedRow> between(
      Connection connection, TrailNames names, long after, long last, int limit)
      throws SQLException {
    return read(
            connection,
            names,
            "id > ? AND id <= ? ORDER BY id FETCH FIRST " + limit + " ROWS ONLY",
            after,
            last)
        .stream()
        .limit(limit)
        .toList();
  }

  static List<SealedRow> byId(Connection connection, TrailNames names, Collection<Long> ids)
      throws SQLException {
    if (ids.isEmpty()) {
      return List.of();
    }
    long first = Collections.min(ids);
    long last = Collections.max(ids);
    if (last - first > 4L * ids.size()) {
      return read(connection, names, "id IN (" + Jdbc.markers(ids.size()) + ")", ids.toArray());
    }
    Set<Long> wanted = new HashSet<>(ids);
    return read(connection, names, "id >= ? AND id <= ?", first, last).stream()
        .filter(row -> wanted.contains(row.id))
        .toList();
  }

  private static List<SealedRow> read(
      Connection connection, TrailNames names, String clauses, Object... arguments)
      throws SQLException {
    List<SealedRow> rows =
        Jdbc.list(
            connection,
            "SELECT " + ENTRY + " FROM " + names.sql() + " WHERE " + clauses,
            row -> read(row, row.getString("row_key")),
            arguments);
    rows.addAll(
        Jdbc.list(
            connection,
            "SELECT " + EVENT + " FROM " + names.sql(TrailNames.EVENT) + " WHERE " + clauses,
            row -> read(row, null),
            arguments));
    rows.sort(Comparator.comparingLong(SealedRow::id));
    return rows;
  }

  private static SealedRow read(ResultSet row, @Nullable String key) throws SQLException {
    List<@Nullable Object> values =
        new ArrayList<>(List.of(row.getLong(1), String.valueOf(Jdbc.instantOrNull(row, 2))));
    int columns = row.getMetaData().getColumnCount();
    for (int i = 3; i <= columns; i++) {
      values.add(row.getString(i));
    }
    return new SealedRow(
        row.getLong(1),
        Json.write(values),
        values.get(3) == null ? null : values.get(2) + "." + values.get(3),
        key);
  }
}
