package io.afterimage.jdbc.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.ImageTranslation;
import io.afterimage.jdbc.internal.history.KeyChangeFollower;
import io.afterimage.jdbc.internal.history.KeyChangeFollower.KeyPeriod;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.history.SchemaHistory;
import io.afterimage.jdbc.internal.history.TableVersion;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.value.ValueEquality;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the entry that last set each column of a row, reading from the newest entry backwards. If
 * an unrecorded write may have set a column since, that column gets no entry.
 */
final class BlameFinder {
  private static final int MAX_KEYS_PER_QUERY = 4_096;

  private final Connection connection;
  private final HistoryContext context;
  private final TrailCompleteness completeness;
  private final TableId table;
  private final SchemaHistory history;
  private final Map<String, HistoryEntry> lastSetBy = new HashMap<>();
  private final List<String> columns = new ArrayList<>();
  private final Set<String> unresolved = new HashSet<>();
  // The row as it was found after the entry that is being visited, and when.
  private Map<String, @Nullable Object> later = new HashMap<>();
  private Instant laterTime = Instant.MAX;
  // The table version whose column names the result uses.
  private @Nullable TableVersion latest;
  private @Nullable Catalog catalog;
  // The row's latest key.
  private String key = "";

  private BlameFinder(
      Connection connection, HistoryContext context, TrailCompleteness completeness, TableId table)
      throws SQLException {
    this.table = table;
    this.connection = connection;
    this.context = context;
    this.completeness = completeness;
    this.history =
        new SchemaHistory(
            connection, context.trail(), context.shapes(), completeness, this::liveTable);
  }

  /** The connection must be in autocommit mode. */
  static Map<String, HistoryEntry> of(
      Connection connection, HistoryContext context, RowAddress address) throws SQLException {
    BlameFinder blame =
        new BlameFinder(
            connection,
            context,
            context.completenessOf(connection, address.table()),
            address.table());
    blame.visitRow(address);
    Map<String, HistoryEntry> ordered = new LinkedHashMap<>();
    blame.columns.stream()
        .filter(blame.lastSetBy::containsKey)
        .forEach(column -> ordered.put(column, requireNonNull(blame.lastSetBy.get(column))));
    return new AnyCaseMap<>(ordered);
  }

  private void visitRow(RowAddress address) throws SQLException {
    KeyChangeFollower follower = new KeyChangeFollower(connection, context.trail(), address);
    if (completeness.mayShareKeys() && LiveRows.showsAllRows(liveTable())) {
      follower.withLiveRowsOf(requireNonNull(liveTable()));
    }
    KeyPeriod next = follower.latestPeriodOfRow(only(follower.lastPeriods()));
    key = next.key();
    // Every update of a keyless table gives a new key, so keys are read only as far as needed.
    for (int size = 8; next != null; size = Math.min(2 * size, MAX_KEYS_PER_QUERY)) {
      List<KeyPeriod> some = new ArrayList<>();
      Set<String> keys = new HashSet<>();
      while (next != null && keys.size() < size && (some.isEmpty() || !next.ambiguous())) {
        some.add(unambiguous(next));
        keys.add(next.key());
        next = follower.before(next);
      }
      follower.entriesOf(some).backwards(connection, this::visit);
      if (!columns.isEmpty() && unresolved.isEmpty()) {
        return;
      } else if (next == null) {
        List<KeyPeriod> earlier = follower.acrossDdl(some.get(some.size() - 1), false);
        next = earlier.isEmpty() ? null : only(earlier);
      }
    }
  }

  private KeyPeriod only(List<KeyPeriod> rows) throws UnanswerableException {
    if (rows.size() > 1) {
      throw ambiguous("several rows have this key");
    }
    return rows.get(0);
  }

  private KeyPeriod unambiguous(KeyPeriod period) throws UnanswerableException {
    if (period.ambiguous()) {
      throw ambiguous("the row was once equal to another, and an entry may be of either");
    }
    return period;
  }

  private UnanswerableException ambiguous(String reason) {
    return new UnanswerableException(
        "The trail cannot tell who set the columns of this row of %s: %s. Read the key's history instead."
            .formatted(table, reason));
  }

  private boolean visit(AuditEntry stored) throws SQLException {
    StoredShape written = context.shapes().get(connection, stored.shapeId());
    TableVersion version = TableVersion.of(written, stored.changedAt());
    latest = latest == null ? history.latestSince(version) : latest;
    ImageTranslation translation = history.between(version, latest);
    AuditEntry entry = translation.of(stored);
    boolean mayMissUpdates =
        entry.operation() != Operation.DELETE
            && completeness.unrecordedBetween(
                    entry.changedAt(), laterTime, Set.of(Operation.UPDATE))
                != null;
    if (columns.isEmpty()) {
      StoredShape shape = translation.of(written, translation::isFollowed);
      shape.types().keySet().stream()
          .filter(name -> shape.recorded().contains(name) || shape.masked().contains(name))
          .forEach(columns::add);
      unresolved.addAll(columns);
      if (mayMissUpdates) {
        later = liveRow();
      }
    }
    Map<String, @Nullable Object> newImage = HistoryEntry.orEmpty(entry.after());
    if (entry.operation() != Operation.DELETE) {
      unresolved.removeIf(
          column ->
              (newImage.containsKey(column) && later.containsKey(column))
                  ? !ValueEquality.test(newImage.get(column), later.get(column))
                  : mayMissUpdates
                      || !(newImage.containsKey(column)
                          || entry.maskedColumns().containsKey(column)));
    }
    if (entry.operation() == Operation.INSERT || entry.operation() == Operation.UPDATE) {
      HistoryEntry described = context.describe(connection, stored);
      HistoryEntry.changedColumns(entry).stream()
          .filter(unresolved::remove)
          .forEach(column -> lastSetBy.put(column, described));
    }
    later =
        entry.operation() == Operation.SNAPSHOT ? newImage : HistoryEntry.orEmpty(entry.before());
    laterTime = entry.changedAt();
    return !unresolved.isEmpty();
  }

  private @Nullable AuditedTable liveTable() throws SQLException {
    if (catalog == null) {
      catalog = LiveRows.catalog(connection, context.trail());
    }
    return LiveRows.findReadable(context.trail(), catalog, table);
  }

  private Map<String, @Nullable Object> liveRow() throws SQLException {
    AuditedTable live = liveTable();
    String image =
        live == null
            ? null
            : new LiveRows(connection, context.trail(), live).imageUnder(connection, key);
    return image == null ? new HashMap<>() : Json.readObject(image);
  }
}
