package io.afterimage.jdbc.internal.queue;

import io.afterimage.jdbc.internal.history.EntryHeader;
import io.afterimage.jdbc.internal.history.HeldEntries;
import io.afterimage.jdbc.internal.history.Hold;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.store.Events;
import io.afterimage.jdbc.internal.store.Jdbc;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.TrailNames;
import io.afterimage.jdbc.internal.store.Transactions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * Removes the entries that no subscription waits for, where the trail is kept only for the queue.
 * Those under a legal hold stay.
 */
public final class Sweeper {
  private Sweeper() {}

  /**
   * An entry and its messages are committed together, so one without messages will never get any.
   */
  public static long sweep(Trail trail) throws SQLException {
    if (trail.settings().keepsTrail()) {
      return 0;
    }
    TrailNames names = trail.names();
    String unwanted =
        """
        SELECT e.id FROM %s e WHERE e.id > ? AND (SELECT 1 FROM %s q WHERE q.entry_id = e.id FETCH FIRST ROW ONLY) IS NULL
        ORDER BY e.id FETCH FIRST %s ROWS ONLY"""
            .formatted(names.sql(), names.sql(TrailNames.QUEUE), Entries.CHUNK);
    return trail.readWhole(
        connection -> {
          long count = 0;
          List<Long> ids = Jdbc.list(connection, unwanted, row -> row.getLong(1), 0L);
          if (!ids.isEmpty()) {
            new Events(trail)
                .addIfChanged(
                    connection,
                    Events.Kind.QUEUE_ONLY,
                    "Entries are removed once they have been delivered.");
          }
          while (!ids.isEmpty()) {
            List<Long> page = ids;
            List<Long> free = withoutHeld(connection, trail, page);
            count +=
                free.isEmpty()
                    ? 0
                    : Transactions.run(
                        connection,
                        () ->
                            new Entries(names).delete(connection, trail.dialect().idioms(), free));
            ids =
                page.size() < Entries.CHUNK
                    ? List.of()
                    : Jdbc.list(
                        connection, unwanted, row -> row.getLong(1), page.get(page.size() - 1));
          }
          return count;
        });
  }

  // Such a trail cannot be sealed.
  private static List<Long> withoutHeld(Connection connection, Trail trail, List<Long> ids)
      throws SQLException {
    List<Hold> holds = Hold.inForce(new Events(trail).ofHolds(connection), trail.names());
    if (holds.isEmpty()) {
      return ids;
    }
    HeldEntries held = new HeldEntries(connection, trail, holds);
    return EntryHeader.read(connection, trail.names(), ids).stream()
        .filter(entry -> held.on(entry) == null)
        .map(EntryHeader::id)
        .toList();
  }
}
