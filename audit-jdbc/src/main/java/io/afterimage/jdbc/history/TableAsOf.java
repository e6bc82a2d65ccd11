package io.afterimage.jdbc.history;

import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.history.TimeTravel.Past;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.ByKey;
import io.afterimage.jdbc.internal.history.Completeness;
import io.afterimage.jdbc.internal.history.Cut;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.KeyText;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.RowKeys;
import io.afterimage.jdbc.internal.history.Touch;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.Transactions;
import io.afterimage.jdbc.internal.value.SameValue;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Finds all rows that a table had at a moment, in one pass over its entries and live rows. */
final class TableAsOf {
  /** Takes a row, with its key as {@link RowKeys#printed} gives it. */
  private interface Visitor {
    void accept(String key, Past past) throws SQLException;
  }

  private final Connection connection;
  private final Trail trail;
  private final Progress progress;
  private final TableId table;
  private final TimeTravel travel;
  private final Cut cut;
  private final Completeness completeness;

  /** The connection is in autocommit. */
  TableAsOf(Connection connection, Reading reading, TableId table, Moment moment)
      throws SQLException {
    this(connection, reading, table, new TimeTravel(connection, reading, table, moment));
  }

  TableAsOf(Connection connection, Reading reading, TableId table, TimeTravel travel) {
    this.connection = connection;
    this.trail = reading.trail();
    this.progress = reading.progress();
    this.table = table;
    this.travel = travel;
    this.cut = travel.cut();
    this.completeness = travel.completeness();
  }

  List<String> columns() throws SQLException {
    return travel.shapeThen().recorded();
  }

  void forEach(Consumer<Map<String, @Nullable Object>> visitor) throws SQLException {
    scan((key, past) -> visitor.accept(travel.typed(past)));
  }

  /** The row that had this key at the moment, or else the one whose key has become that since. */
  @Nullable Past row(String key) throws SQLException {
    List<@Nullable Object> parts = KeyText.parts(key);
    Deque<Past> found = new ArrayDeque<>();
    scan(
        (today, past) -> {
          if (SameValue.test(parts, past.shape().key().stream().map(past.image()::get).toList())) {
            found.addFirst(past);
          } else if (today.equals(key)) {
            found.addLast(past);
          }
        });
    return found.peekFirst();
  }

  private void scan(Visitor visitor) throws SQLException {
    AuditedTable live = travel.liveTable();
    StoredShape today =
        live == null ? null : StoredShape.parse(live.shape().id(), live.shape().definition());
    RowKeys keys = new RowKeys(travel.history(), today);
    Instant baseline = completeness.baselineBefore(cut.time());
    Completeness.Hole since = completeness.holeBetween(cut.time(), Instant.MAX);
    // Rows without entries are known only from the live table, or from a baseline that says there
    // are none.
    if ((live == null || since != null)
        && (baseline == null || completeness.holeBetween(baseline, cut.time()) != null)) {
      throw travel.unknown(
          (since != null
                  ? "since then there has been " + since
                  : "it is gone, no longer audited, or not readable by this user")
              + ", and no baseline leads up to that time");
    }
    try (ByKey touches = new ByKey()) {
      Set<Long> straddlers =
          Transactions.run(
              connection,
              trail.dialect().idioms().snapshotIsolation(),
              () -> gather(live, touch -> add(touch, keys, touches)));
      StoredShape then = travel.shapeThen();
      boolean fromLiveRows =
          today != null && since == null && keys.canFollow(then, cut.time(), today, Instant.MAX);
      if (!fromLiveRows
          && (baseline == null
              || completeness.holeBetween(baseline, cut.time()) != null
              || !keys.canFollowSince(baseline, then, cut.time()))) {
        throw travel.unknown("its key has been changed, and no baseline leads up to that time");
      }
      AtomicLong rows = new AtomicLong();
      touches.tell(
          first ->
              new Sides(
                  touch ->
                      !cut.isLate(touch.entry(), touch.time())
                          && !straddlers.contains(touch.transaction())) {
                @Override
                protected void ended(@Nullable Touch liveRow, int count) throws SQLException {
                  Past past =
                      travel.decide(
                          this,
                          liveRow != null || live == null
                              ? liveRow
                              : Touch.live(table, live.shape().id(), first.key(), null),
                          keys::canFollow);
                  if (past != null && !past.image().isEmpty()) {
                    visitor.accept(keys.printed(first.key()), past);
                    progress.report("rows found", rows.incrementAndGet());
                  }
                }
              });
    }
  }

  /** Leaves out a touch whose key says nothing about the rows at the moment. */
  private void add(Touch touch, RowKeys keys, ByKey touches) throws SQLException {
    if (touch.time().isBefore(completeness.lostUntil())) {
      return;
    }
    StoredShape shape = travel.shapeOf(touch);
    if (keys.areAlike(shape, touch.time(), travel.shapeThen(), cut.time())) {
      for (Touch keyed : keys.of(touch, shape)) {
        touches.add(keyed);
      }
    }
  }

  private Set<Long> gather(@Nullable AuditedTable live, ByKey.Visitor touches) throws SQLException {
    if (live != null) {
      trail.dialect().idioms().holdDefinitions(connection, List.of(trail.names().quoted(table)));
      LiveRows.scan(connection, trail.dialect(), travel.catalog(), live, touches);
    }
    AtomicLong read = new AtomicLong();
    EntryScan.all(trail)
        .of(table)
        .forwards(
            connection,
            entry -> {
              for (Touch touch : Touch.of(entry)) {
                touches.accept(touch);
              }
              progress.report("entries read", read.incrementAndGet());
              return true;
            });
    return cut.straddlers(connection, trail);
  }
}
