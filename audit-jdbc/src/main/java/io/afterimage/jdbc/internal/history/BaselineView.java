package io.afterimage.jdbc.internal.history;

import io.afterimage.internal.JsonFields;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.TreeMap;

/**
 * How many of a table's recent entries were committed when a baseline began. A baseline cannot see
 * an uncommitted row, although that row's entry comes before the baseline's. Where rows can be
 * equal, only this count shows that a SNAPSHOT entry may be of another row than that entry.
 *
 * @param afterId the entries are counted from above this id
 * @param lastId the highest id in the trail at that time
 */
public record BaselineView(long afterId, long lastId, long entries) {
  /** The name under which a BASELINE event holds this. */
  public static final String MEMBER = "committed";

  private static final long RECENT_IDS = 1_000_000;

  public static BaselineView take(Connection connection, Trail trail, TableId table)
      throws SQLException {
    long last = new EntryTable(trail.names()).highestId(connection);
    long after = Math.max(0, last - RECENT_IDS);
    return new BaselineView(after, last, count(connection, trail, table, after, last));
  }

  public static BaselineView parse(JsonFields json) {
    return new BaselineView(json.number("afterId"), json.number("lastId"), json.number("entries"));
  }

  public Map<String, Long> toJson() {
    return new TreeMap<>(Map.of("afterId", afterId, "lastId", lastId, "entries", entries));
  }

  /** Whether more entries with these ids have been committed since. */
  boolean hasLateEntries(Connection connection, Trail trail, TableId table) throws SQLException {
    return count(connection, trail, table, afterId, lastId) > entries;
  }

  private static long count(
      Connection connection, Trail trail, TableId table, long after, long last)
      throws SQLException {
    return EntryScan.all(trail).and("id > ? AND id <= ?", after, last).of(table).count(connection);
  }
}
