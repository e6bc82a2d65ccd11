package io.afterimage.jdbc.internal.history;

import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tells which entries some legal holds cover. A hold on a key covers every row that has had the
 * key, under all of that row's keys. Any hold follows its table across a rename.
 */
public final class HeldEntries {
  /** The held entries of one key: those with ids from {@code first} to {@code last}, inclusive. */
  public record HeldRange(StoredHold hold, String key, long first, long last) {
    public boolean includes(long entry) {
      return first <= entry && entry <= last;
    }
  }

  private final Map<TableId, StoredHold> wholeTables = new HashMap<>();
  private final Map<TableId, Map<String, List<HeldRange>>> rows = new HashMap<>();
  private @Nullable StoredHold everything;

  /** The connection must be in autocommit mode. */
  public HeldEntries(Connection connection, Trail trail, List<StoredHold> holds)
      throws SQLException {
    if (holds.isEmpty()) {
      return;
    }
    TableRenames renames = new TableRenames(connection, trail);
    for (StoredHold hold : holds) {
      TableId named = hold.table();
      String key = hold.key();
      if (named == null) {
        everything = hold;
        continue;
      }
      for (TableId table : renames.namesOf(named)) {
        if (key == null) {
          wholeTables.putIfAbsent(table, hold);
        } else {
          addRows(connection, trail, hold, new RowAddress(table, key));
        }
      }
    }
  }

  private void addRows(Connection connection, Trail trail, StoredHold hold, RowAddress row)
      throws SQLException {
    add(row.table(), new HeldRange(hold, row.key(), Long.MIN_VALUE, Long.MAX_VALUE));
    RelatedRows related = new RelatedRows(connection, trail, row);
    Set<KeyChangeFollower.KeyPeriod> periods = Set.of();
    try {
      periods = related.haveOnlyOneKey() ? periods : related.possiblePeriods();
    } catch (KeyChangeFollower.TooManyRowsException e) {
      wholeTables.putIfAbsent(row.table(), hold);
    }
    for (KeyChangeFollower.KeyPeriod each : periods) {
      KeyChangeFollower.Transition arrival = each.arrival();
      KeyChangeFollower.Transition departure = each.departure();
      add(
          row.table(),
          new HeldRange(
              hold,
              each.key(),
              arrival == null ? Long.MIN_VALUE : arrival.id(),
              departure == null ? Long.MAX_VALUE : departure.id()));
    }
  }

  private void add(TableId table, HeldRange range) {
    rows.computeIfAbsent(table, first -> new HashMap<>())
        .computeIfAbsent(range.key, first -> new ArrayList<>())
        .add(range);
  }

  /** Returns a hold on the whole table, or null if there is none. */
  public @Nullable StoredHold onWhole(TableId table) {
    return everything != null ? everything : wholeTables.get(table);
  }

  /** Returns a hold that covers the entry, or null if there is none. */
  public @Nullable StoredHold on(EntryHeader entry) {
    StoredHold whole = onWhole(entry.table());
    Map<String, List<HeldRange>> byKey = rows.getOrDefault(entry.table(), Map.of());
    return whole != null
        ? whole
        : entry.keys().stream()
            .flatMap(key -> byKey.getOrDefault(key, List.of()).stream())
            .filter(range -> range.includes(entry.id()))
            .map(HeldRange::hold)
            .findFirst()
            .orElse(null);
  }

  public Set<TableId> tablesWithHeldRows() {
    return rows.keySet();
  }

  /** The table's entries that are covered by holds on single rows. */
  public List<HeldRange> rangesOf(TableId table) {
    return rows.getOrDefault(table, Map.of()).values().stream().flatMap(List::stream).toList();
  }
}
