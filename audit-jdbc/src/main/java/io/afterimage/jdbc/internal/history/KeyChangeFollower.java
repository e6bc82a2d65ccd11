package io.afterimage.jdbc.internal.history;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Follows rows through updates of their key. If a row is inserted as 1 and then updated to 2, it
 * has two {@link KeyPeriod}s, and the history of either key includes both.
 */
public final class KeyChangeFollower {
  /**
   * The period during which one row had one key.
   *
   * @param arrival the entry that gave the row the key; null if it had the key before the first
   *     entry
   * @param departure the entry that deleted the row or changed its key; null if it still has the
   *     key
   * @param entries the row's entries if the key is shared, where 0 stands for the live row. It is
   *     empty otherwise, since all entries between the two ends are then the row's
   * @param ambiguous whether an equal row had the key too, so that the entries may be that row's
   */
  public record KeyPeriod(
      String key,
      @Nullable Transition arrival,
      @Nullable Transition departure,
      Set<Long> entries,
      boolean ambiguous) {
    KeyPeriod(String key, @Nullable Transition arrival, @Nullable Transition departure) {
      this(key, arrival, departure, Set.of(), false);
    }

    /** Whether several rows have had the key at once, in this period or another. */
    public boolean isOfSharedKey() {
      return !entries.isEmpty();
    }
  }

  /** An entry that begins or ends a {@link KeyPeriod}: an insert, a delete or a key change. */
  public record Transition(
      long id, Instant time, long transaction, String rowKey, @Nullable String oldRowKey) {
    static Transition of(AuditEntry entry) {
      return new Transition(
          entry.id(), entry.changedAt(), entry.txId(), entry.rowKey(), entry.oldRowKey());
    }
  }

  /** Thrown if following a row would take more than a bounded time and memory. */
  static final class TooManyRowsException extends SQLException {
    private static final long serialVersionUID = 1L;

    private TooManyRowsException(String message) {
      super(message, "54000");
    }
  }

  /** One key's periods, also by the entries at their ends. */
  private record Periods(
      List<KeyPeriod> all, Map<Long, KeyPeriod> byArrival, Map<Long, KeyPeriod> byDeparture) {}

  // Every update of a keyless table changes the row's key, so a counter has millions of keys.
  private static final int MAX_KEYS = 1_000;

  private final Connection connection;
  private final Trail trail;

  private final RowAddress address;
  private final ShapeReader shapes;
  private final Map<String, Periods> byKey = new HashMap<>();
  private @Nullable AuditedTable live;
  private boolean loaded;
  // Both are null for a table whose keys have always been unique.
  private @Nullable MatchContext matching;
  private @Nullable KeysAcrossDdl keysAcrossDdl;

  public KeyChangeFollower(Connection connection, Trail trail, RowAddress address) {
    this.connection = connection;
    this.trail = trail;

    this.address = address;
    this.shapes = new ShapeReader(trail);
  }

  /** Counts the live rows under the address's key too, since they may have no entries. */
  public KeyChangeFollower withLiveRowsOf(AuditedTable table) {
    live = table;
    shapes.cacheLive(table.shape());
    return this;
  }

  static SQLException tooMany(TableId table, String cause) {
    return new TooManyRowsException(
        "%s, so the entries of a single row of %s cannot be found. Name the whole table, or erase by value."
            .formatted(cause, table));
  }

  /** Visits the entries that insert, delete or move a row with the key, in no particular order. */
  static void forEachTransition(
      Connection connection, Trail trail, RowAddress address, Consumer<AuditEntry> visitor)
      throws SQLException {
    for (EntryScan scan :
        List.of(
            address
                .entries(trail)
                .and("(operation IN ('INSERT', 'DELETE') OR old_row_key IS NOT NULL)"),
            address.entriesMovingAway(trail))) {
      scan.forwards(
          connection,
          entry -> {
            visitor.accept(entry);
            return true;
          });
    }
  }

  private void load() throws SQLException {
    if (loaded) {
      return;
    }
    loaded = true;
    TableId table = address.table();
    TrailCompleteness completeness =
        TrailCompleteness.of(connection, trail.names(), shapes, table, event -> true);
    if (completeness.mayShareKeys()) {
      SchemaHistory history =
          new SchemaHistory(connection, trail, shapes, completeness, () -> live);
      matching = new MatchContext(connection, trail, shapes, completeness, history, live);
      if (KeysAcrossDdl.exist(history.shapes().values())) {
        keysAcrossDdl = new KeysAcrossDdl(connection, trail, shapes, table, history, matching);
      }
    }
  }

  private static long id(@Nullable Transition transition, long otherwise) {
    return transition == null ? otherwise : transition.id();
  }

  /** Returns the periods of the address's key, oldest first. There is always at least one. */
  public List<KeyPeriod> periods() throws SQLException {
    return periods(address.key()).all;
  }

  /**
   * Returns the periods of the rows that have the address's key, or else of the last that had it.
   */
  public List<KeyPeriod> lastPeriods() throws SQLException {
    List<KeyPeriod> all = periods();
    KeyPeriod last = all.get(all.size() - 1);
    if (!last.isOfSharedKey()) {
      return List.of(last);
    }
    long end = all.stream().mapToLong(each -> id(each.departure, Long.MAX_VALUE)).max().orElse(0);
    return all.stream().filter(each -> id(each.departure, Long.MAX_VALUE) == end).toList();
  }

  private Periods periods(String key) throws SQLException {
    Periods known = byKey.get(key);
    if (known != null) {
      return known;
    }
    load();
    RowAddress keyAddress = new RowAddress(address.table(), key);
    AuditedTable liveRows = keyAddress.equals(address) ? live : null;
    List<KeyPeriod> all =
        matching == null
            ? List.of()
            : new SharedKeyPeriods(connection, trail, matching, keyAddress, liveRows).read();
    all = all.isEmpty() ? new KeyPeriodReader(connection, trail, keyAddress).read() : all;
    Periods found = new Periods(all, new HashMap<>(), new HashMap<>());
    for (KeyPeriod period : all) {
      found.byArrival.putIfAbsent(id(period.arrival, Long.MIN_VALUE), period);
      found.byDeparture.putIfAbsent(id(period.departure, Long.MAX_VALUE), period);
    }
    if (matching != null && byKey.size() > MAX_KEYS) {
      byKey.clear();
    }
    byKey.put(key, found);
    return found;
  }

  /** Returns the row's period before the update that gave it this one's key, or null. */
  public @Nullable KeyPeriod before(KeyPeriod period) throws SQLException {
    Transition move = period.arrival;
    String key = move == null ? null : move.oldRowKey();
    // A purge may have removed the entry in the meantime.
    return move == null || key == null
        ? null
        : periods(key).byDeparture.getOrDefault(move.id(), new KeyPeriod(key, null, null));
  }

  /** Returns the row's period after the update that took this one's key from it, or null. */
  @Nullable KeyPeriod after(KeyPeriod period) throws SQLException {
    Transition move = period.departure;
    return move == null || move.oldRowKey() == null
        ? null
        : periods(move.rowKey())
            .byArrival
            .getOrDefault(move.id(), new KeyPeriod(move.rowKey(), null, null));
  }

  /** Follows the row to its last period, or to the first ambiguous one. */
  public KeyPeriod latestPeriodOfRow(KeyPeriod period) throws SQLException {
    KeyPeriod latest = period;
    for (KeyPeriod each = period; each != null && !latest.ambiguous; each = after(each)) {
      latest = each;
    }
    return latest;
  }

  /**
   * Returns the periods that may continue this one, later or earlier, under the key that the row
   * had when a keyless table had other columns.
   */
  public List<KeyPeriod> acrossDdl(KeyPeriod period, boolean later) throws SQLException {
    List<KeyPeriod> found = new ArrayList<>();
    if (keysAcrossDdl != null && (later ? period.departure : period.arrival) == null) {
      for (String key : keysAcrossDdl.find(period.key, entriesOf(List.of(period)), later)) {
        periods(key).all.stream()
            .filter(other -> (later ? other.arrival : other.departure) == null)
            .forEach(found::add);
      }
    }
    return found;
  }

  /** Returns all periods of the row that this period belongs to, oldest first. */
  public List<KeyPeriod> periodsOfRow(KeyPeriod period) throws SQLException {
    Deque<KeyPeriod> rowPeriods = new ArrayDeque<>(List.of(period));
    Set<String> keys = new HashSet<>();
    for (KeyPeriod each = before(period); each != null; each = before(each)) {
      rowPeriods.addFirst(each);
      count(each, keys);
    }
    for (KeyPeriod each = after(period); each != null; each = after(each)) {
      rowPeriods.addLast(each);
      count(each, keys);
    }
    return List.copyOf(rowPeriods);
  }

  /** Adds the period's key to a row's keys, and fails if those are too many to follow. */
  void count(KeyPeriod period, Set<String> keys) throws SQLException {
    if (matching != null && keys.add(period.key) && keys.size() > MAX_KEYS) {
      throw tooMany(address.table(), "The row has had more than 1,000 keys");
    }
  }

  /**
   * Returns a scan for the entries of these periods, without using the connection. The SQL selects
   * only by key, and the id ranges are tested in Java, because the database would test each entry
   * against every range.
   */
  public EntryScan entriesOf(Collection<KeyPeriod> periods) {
    Set<Long> listed = new HashSet<>();
    // For each key, disjoint ranges of entry ids, as a map from the first id to the last.
    Map<String, TreeMap<Long, Long>> ranges = new HashMap<>();
    List<KeyPeriod> inOrder = new ArrayList<>(periods);
    inOrder.sort(Comparator.comparingLong(each -> id(each.arrival, Long.MIN_VALUE)));
    for (KeyPeriod each : inOrder) {
      long first = id(each.arrival, Long.MIN_VALUE);
      listed.add(first);
      TreeMap<Long, Long> ofKey = ranges.computeIfAbsent(each.key, key -> new TreeMap<>());
      if (each.isOfSharedKey()) {

        listed.addAll(each.entries);
        continue;
      }
      Map.Entry<Long, Long> overlapping = rangeWith(ofKey, first);
      ofKey.merge(
          overlapping == null ? first : overlapping.getKey(),
          id(each.departure, Long.MAX_VALUE),
          Math::max);
    }
    return EntryScan.all(trail)
        .and("row_key IN (" + Jdbc.markers(ranges.size()) + ")", ranges.keySet().toArray())
        .of(address.table())
        .filtered(
            entry ->
                listed.contains(entry.id())
                    || (entry.oldRowKey() == null
                        && rangeWith(ranges.get(entry.rowKey()), entry.id()) != null));
  }

  private static Map.@Nullable Entry<Long, Long> rangeWith(
      @Nullable NavigableMap<Long, Long> ranges, long id) {
    Map.Entry<Long, Long> range = ranges == null ? null : ranges.floorEntry(id);
    return range != null && id <= range.getValue() ? range : null;
  }
}
