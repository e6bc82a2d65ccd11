package io.afterimage.jdbc.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.history.TimeTravel.PastRow;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.KeyObservation;
import io.afterimage.jdbc.internal.history.KeyText;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.MatchContext;
import io.afterimage.jdbc.internal.history.ObservationGrouper;
import io.afterimage.jdbc.internal.history.RowKeys;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.history.TransactionBoundary;
import io.afterimage.jdbc.internal.history.UnrecordedRange;
import io.afterimage.jdbc.internal.store.OwnTransactions;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.value.ValueEquality;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Finds all rows that a table had at a moment, in one pass over its entries and live rows. */
final class TableAsOf {
  /** Receives a row, with its key as {@link RowKeys#printed} returns it. */
  private interface Visitor {
    void accept(String key, PastRow past) throws SQLException;
  }

  private final Connection connection;
  private final Trail trail;
  private final Progress progress;
  private final TableId table;
  private final TimeTravel timeTravel;
  private final TransactionBoundary boundary;
  private final TrailCompleteness completeness;

  /** The connection must be in autocommit mode. */
  TableAsOf(Connection connection, HistoryContext context, TableId table, Moment moment)
      throws SQLException {
    this(connection, context, table, new TimeTravel(connection, context, table, moment));
  }

  TableAsOf(Connection connection, HistoryContext context, TableId table, TimeTravel timeTravel) {
    this.connection = connection;
    this.trail = context.trail();
    this.progress = context.progress();
    this.table = table;
    this.timeTravel = timeTravel;
    this.boundary = timeTravel.boundary();
    this.completeness = timeTravel.completeness();
  }

  List<String> columns() throws SQLException {
    return timeTravel.shapeThen().recorded();
  }

  void forEach(Consumer<Map<String, @Nullable Object>> visitor) throws SQLException {
    scan((key, past) -> visitor.accept(timeTravel.typed(past)));
  }

  /** The row that had this key at the moment, or else the one whose key has become that since. */
  @Nullable PastRow row(String key) throws SQLException {
    List<@Nullable Object> parts = KeyText.parts(key);
    Set<PastRow> withKey = new HashSet<>();
    Set<PastRow> withKeySince = new HashSet<>();
    scan(
        (currentKey, past) -> {
          if (ValueEquality.test(
              parts, past.shape().key().stream().map(past.image()::get).toList())) {
            withKey.add(past);
          } else if (currentKey.equals(key)) {
            withKeySince.add(past);
          }
        });
    return timeTravel.only(withKey.isEmpty() ? withKeySince : withKey);
  }

  private void scan(Visitor visitor) throws SQLException {
    AuditedTable live = timeTravel.liveTable();
    StoredShape currentShape =
        live == null ? null : StoredShape.parse(live.shape().id(), live.shape().definition());
    RowKeys keys = new RowKeys(timeTravel.history(), currentShape);
    Instant baseline = completeness.baselines().lastStartBefore(boundary.time());
    UnrecordedRange since = completeness.unrecordedBetween(boundary.time(), Instant.MAX);
    // Rows without entries are known only from the live table, or from a baseline that says there
    // are none.
    if ((live == null || since != null)
        && (baseline == null
            || completeness.unrecordedBetween(baseline, boundary.time()) != null)) {
      throw timeTravel.unknown(
          (since != null
                  ? "since then there has been " + since
                  : "it is gone, no longer audited, or not readable by this user")
              + ", and no baseline leads up to that time");
    }
    try (ObservationGrouper observations = new ObservationGrouper()) {
      Set<Long> spanning =
          OwnTransactions.run(
              connection,
              trail.dialect().operations().snapshotIsolation(),
              () -> gather(live, observation -> add(observation, keys, observations)));
      StoredShape then = timeTravel.shapeThen();
      boolean fromLiveRows =
          currentShape != null
              && since == null
              && keys.canFollow(then, boundary.time(), currentShape, Instant.MAX);
      if (!fromLiveRows
          && (baseline == null
              || completeness.unrecordedBetween(baseline, boundary.time()) != null
              || !keys.canFollowSince(baseline, then, boundary.time()))) {
        throw timeTravel.unknown("its key has been changed, and no baseline leads up to that time");
      }
      AtomicLong rows = new AtomicLong();
      MatchContext matching = timeTravel.matchContext(live);
      observations.replay(
          first ->
              new RowsAtMoment(timeTravel, matching) {
                @Override
                protected boolean isBefore(KeyObservation observation) {
                  return observation.kind() != KeyObservation.Kind.LIVE
                      && !boundary.isAfter(observation.entry(), observation.time())
                      && !spanning.contains(observation.transaction());
                }

                @Override
                protected boolean knowsLiveRows() {
                  return live != null;
                }

                @Override
                void onRows(
                    @Nullable KeyObservation last, @Nullable KeyObservation next, long count)
                    throws SQLException {
                  // A row that outlived the erasure of its key is found under its real key.
                  if (next == null && KeyText.isErased(first.key())) {
                    return;
                  }
                  PastRow past =
                      timeTravel.rowAtMoment(
                          last,
                          next != null || live == null
                              ? next
                              : KeyObservation.live(table, live.shape().id(), first.key(), null),
                          keys::canFollow);
                  // The image of an erased row is empty.
                  if (past == null || (past.image().isEmpty() && !then.recorded().isEmpty())) {
                    return;
                  }
                  KeyObservation latest = next != null ? next : requireNonNull(last);
                  String key = keys.printed(latest, timeTravel.shapeOf(latest));
                  for (long i = 0; i < count; i++) {
                    visitor.accept(key, past);
                    progress.report("rows found", rows.incrementAndGet());
                  }
                }
              });
    }
  }

  /**
   * Adds the observation, unless DDL or a damaged shape keeps its key from being matched with the
   * keys at the moment.
   */
  private void add(KeyObservation observation, RowKeys keys, ObservationGrouper observations)
      throws SQLException {
    if (observation.time().isBefore(completeness.lostUntil())) {
      return;
    }
    StoredShape shape = timeTravel.shapeOf(observation);
    if (keys.areAlike(shape, observation.time(), timeTravel.shapeThen(), boundary.time())) {
      for (KeyObservation keyed : keys.of(observation, shape)) {
        observations.add(keyed);
      }
    }
  }

  private Set<Long> gather(@Nullable AuditedTable live, ObservationGrouper.Visitor observations)
      throws SQLException {
    if (live != null) {
      trail
          .dialect()
          .operations()
          .lockDefinitions(connection, List.of(trail.names().quoted(table)));
      LiveRows.scan(connection, trail.dialect(), timeTravel.catalog(), live, observations);
    }
    AtomicLong read = new AtomicLong();
    EntryScan.all(trail)
        .of(table)
        .forwards(
            connection,
            entry -> {
              for (KeyObservation observation : KeyObservation.of(entry)) {
                observations.accept(observation);
              }
              progress.report("entries read", read.incrementAndGet());
              return true;
            });
    return boundary.spanningTransactions(connection, trail);
  }
}
