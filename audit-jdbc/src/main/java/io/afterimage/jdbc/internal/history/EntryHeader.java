package io.afterimage.jdbc.internal.history;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.store.Jdbc;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Which row an entry is about, and when it was written. This can be read even if the entry is
 * malformed.
 *
 * @param keys the row's key, and the one before it if that has changed
 */
public record EntryHeader(
    long id, TableId table, List<String> keys, Instant time, long transaction, long shape) {

  public static EntryHeader of(AuditEntry entry) {
    return new EntryHeader(
        entry.id(),
        TableId.of(entry),
        keys(entry.rowKey(), entry.oldRowKey()),
        entry.changedAt(),
        entry.txId(),
        entry.shapeId());
  }

  /** Those of a few ids that have an entry, in id order. */
  public static List<EntryHeader> read(
      Connection connection, TrailNames names, Collection<Long> ids) throws SQLException {
    if (ids.isEmpty()) {
      return List.of();
    }
    return Jdbc.list(
        connection,
        "SELECT id, table_schema, table_name, row_key, old_row_key, changed_at, tx_id, shape_id FROM %s WHERE id IN (%s) ORDER BY id"
            .formatted(names.sql(), Jdbc.markers(ids.size())),
        row ->
            new EntryHeader(
                row.getLong(1),
                new TableId(names.present(row.getString(2)), row.getString(3)),
                keys(row.getString(4), row.getString(5)),
                Jdbc.instant(row, 6),
                row.getLong(7),
                row.getLong(8)),
        ids.toArray());
  }

  private static List<String> keys(String key, @Nullable String oldKey) {
    return oldKey == null ? List.of(key) : List.of(key, oldKey);
  }
}
