package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.JsonFields;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.store.Jdbc;
import io.afterimage.jdbc.internal.store.Pages;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Tells what a subscription still waits for, which must be neither purged nor erased. */
final class Undelivered {
  private Undelivered() {}

  /** One such subscription for each of them. */
  static Map<Long, String> among(Connection connection, TrailNames names, Set<Long> ids)
      throws SQLException {
    Map<Long, String> found = new HashMap<>();
    if (!ids.isEmpty()) {
      String query =
          "SELECT entry_id, subscription FROM %s WHERE entry_id IN (%s)"
              .formatted(names.sql(TrailNames.QUEUE), Jdbc.markers(ids.size()));
      Jdbc.stream(
          connection,
          query,
          Entries.CHUNK,
          row -> found.put(row.getLong(1), row.getString(2)),
          ids.toArray());
    }
    return found;
  }

  /** Refuses to erase from these entries if a subscription waits for one. */
  static void refuseAny(Connection connection, TrailNames names, Set<Long> ids)
      throws SQLException {
    Map<Long, String> waiting = among(connection, names, ids);
    if (!waiting.isEmpty()) {
      long first = Collections.min(waiting.keySet());
      throw refusal(requireNonNull(waiting.get(first)), "entry " + first);
    }
  }

  /** Refuses an erasure that concerns a row of a snapshot which a subscription waits for. */
  static void refuseSnapshots(
      Connection connection, Trail trail, RowTargets rows, Redaction redaction)
      throws SQLException {
    String queue = trail.names().sql(TrailNames.QUEUE);
    Pages.Source<Boolean> snapshots =
        Pages.Source.of(
            trail.dialect().idioms(),
            queue,
            "entry_id, subscription, snapshot_of, snapshot_key, snapshot_row",
            List.of("snapshot_key", "snapshot_row"),
            row -> {
              JsonFields origin = JsonFields.of(row.getString(3));
              RowAddress address =
                  new RowAddress(
                      new TableId(
                          trail.names().present(origin.text("schema")), origin.text("table")),
                      row.getString(4));
              if (rows.targets.stream().anyMatch(target -> target.address().equals(address))
                  || !redaction.columnsWithValues(row.getString(5)).isEmpty()) {
                throw refusal(row.getString(2), "a row of its snapshot");
              }
              return true;
            });
    String next =
        "SELECT entry_id FROM %s WHERE entry_id > ? AND entry_id < 0 ORDER BY entry_id FETCH FIRST %s ROWS ONLY"
            .formatted(queue, Entries.CHUNK);
    List<Long> ids = Jdbc.list(connection, next, row -> row.getLong(1), Long.MIN_VALUE);
    while (!ids.isEmpty()) {
      new Pages<>(List.of(snapshots), ids).forEach(connection, checked -> true);
      ids = Jdbc.list(connection, next, row -> row.getLong(1), ids.get(ids.size() - 1));
    }
  }

  private static SQLException refusal(String subscription, String what) {
    return new SQLException(
        "Nothing was erased, because the subscription %s has not had %s yet. Deliver or drop its messages first."
            .formatted(subscription, what),
        "55000");
  }
}
