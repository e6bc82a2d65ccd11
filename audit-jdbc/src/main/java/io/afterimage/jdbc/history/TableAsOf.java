package io.afterimage.jdbc.history;

import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.history.TimeTravel.Past;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.ByKey;
import io.afterimage.jdbc.internal.history.Completeness;
import io.afterimage.jdbc.internal.history.Cut;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.Touch;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.Transactions;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Finds all rows that a table had at a moment, in one pass over its entries and live rows. */
final class TableAsOf {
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
    this.connection = connection;
    this.trail = reading.trail();
    this.progress = reading.progress();
    this.table = table;
    this.travel = new TimeTravel(connection, reading, table, moment);
    this.cut = travel.cut();
    this.completeness = travel.completeness();
  }

  List<String> columns() {
    return travel.shapeThen().recorded();
  }

  void forEach(Consumer<Map<String, @Nullable Object>> visitor) throws SQLException {
    AuditedTable live = travel.liveTable();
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
              () -> gather(live, touches));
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
                              : Touch.live(table, live.shape().id(), first.key(), null));
                  if (past != null && !past.image().isEmpty()) {
                    visitor.accept(travel.typed(past));
                    progress.report("rows found", rows.incrementAndGet());
                  }
                }
              });
    }
  }

  private Set<Long> gather(@Nullable AuditedTable live, ByKey touches) throws SQLException {
    if (live != null) {
      trail.dialect().idioms().holdDefinitions(connection, List.of(trail.names().quoted(table)));
      LiveRows.scan(connection, trail.dialect(), travel.catalog(), live, touches::add);
    }
    AtomicLong read = new AtomicLong();
    EntryScan.all(trail)
        .of(table)
        .forwards(
            connection,
            entry -> {
              for (Touch touch : Touch.of(entry)) {
                touches.add(touch);
              }
              progress.report("entries read", read.incrementAndGet());
              return true;
            });
    return cut.straddlers(connection, trail);
  }
}
