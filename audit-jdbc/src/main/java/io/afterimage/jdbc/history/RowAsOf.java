package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.history.TimeTravel.PastRow;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.KeyChangeFollower;
import io.afterimage.jdbc.internal.history.KeyChangeFollower.KeyPeriod;
import io.afterimage.jdbc.internal.history.KeyObservation;
import io.afterimage.jdbc.internal.history.KeyText;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.history.TransactionBoundary;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds one row as it was at a moment, from the few entries just before and after that moment. */
final class RowAsOf {
  /**
   * The result of the search.
   *
   * @param past the row at the moment; null if it did not exist
   * @param keyThen the row's key at the moment
   * @param rowPeriods the keys that the row has had, oldest first
   */
  record Found(@Nullable PastRow past, String keyThen, List<KeyPeriod> rowPeriods) {}

  private final Connection connection;
  private final HistoryContext context;
  private final Trail trail;
  private final RowAddress requested;
  private final TimeTravel timeTravel;
  private final TransactionBoundary boundary;
  private final TransactionBoundary.Classifier classifier;
  private final TrailCompleteness completeness;

  /** The connection must be in autocommit mode. */
  RowAsOf(Connection connection, HistoryContext context, RowAddress requested, Moment moment)
      throws SQLException {
    this.connection = connection;
    this.context = context;
    this.trail = context.trail();
    this.requested = requested;
    this.timeTravel = new TimeTravel(connection, context, requested.table(), moment);
    this.boundary = timeTravel.boundary();
    this.classifier = boundary.classifier(connection, trail);
    this.completeness = timeTravel.completeness();
  }

  /** Whether DDL since the moment has left the text of this key unchanged. */
  boolean keepsKey(String key) throws SQLException {
    return timeTravel.history().keepsKeySince(key, boundary.time());
  }

  TransactionBoundary boundary() {
    return boundary;
  }

  /** Empty if there was no such row. */
  Optional<Map<String, @Nullable Object>> values() throws SQLException {
    PastRow past = null;
    String key = requested.key();
    try {
      past = timeTravel.only(rowsSharing(key).orElse(Set.of()));
      if (past == null) {
        List<KeyPeriod> periods =
            periodsAtMoment(new KeyChangeFollower(connection, trail, requested));
        key = periods.isEmpty() ? key : periods.get(0).key();
        Set<PastRow> rows = new HashSet<>();
        for (KeyPeriod period : periods) {
          Optional.ofNullable(rowIn(period)).ifPresent(rows::add);
        }
        past = periods.isEmpty() ? rowWithKey(key) : timeTravel.only(rows);
      }
    } catch (UnanswerableException e) {
      if (!timeTravel.sawKeyRedefined()) {
        throw e;
      }
    }
    if (past == null && timeTravel.sawKeyRedefined()) {
      // The row's entries may have another key, which no index can find.
      past = new TableAsOf(connection, context, requested.table(), timeTravel).row(key);
    }
    return past == null ? Optional.empty() : Optional.of(timeTravel.typed(past));
  }

  Found find() throws SQLException {
    KeyChangeFollower follower = new KeyChangeFollower(connection, trail, requested);
    List<KeyPeriod> periods = periodsAtMoment(follower);
    if (periods.isEmpty()) {
      return new Found(rowWithKey(requested.key()), requested.key(), List.of());
    }
    String key = periods.get(0).key();
    return new Found(rowWithKey(key), key, follower.periodsOfRow(periods.get(0)));
  }

  /**
   * Returns the period that spans the moment, of the row that had the key then, or else of each row
   * that had it last.
   */
  private List<KeyPeriod> periodsAtMoment(KeyChangeFollower follower) throws SQLException {
    List<KeyPeriod> start = follower.lastPeriods();
    for (KeyPeriod period : follower.periods()) {
      if (spans(period)) {
        start = List.of(period);
        break;
      }
    }
    List<KeyPeriod> found = new ArrayList<>();
    Set<KeyPeriod> crossed = new HashSet<>();
    Deque<KeyPeriod> upcoming = new ArrayDeque<>(start);
    while (!upcoming.isEmpty()) {
      KeyPeriod period = upcoming.remove();
      if (!spans(period)) {
        if (period.arrival() != null && !isBefore(period.arrival())) {
          Optional.ofNullable(follower.before(period)).ifPresent(upcoming::add);
        }
        continue;
      }
      boolean fits = KeyText.parts(period.key()).size() == timeTravel.shapeThen().key().size();
      List<KeyPeriod> earlier = fits ? List.of() : follower.acrossDdl(period, /* later= */ false);
      earlier.stream().filter(crossed::add).forEach(upcoming::add);
      if (earlier.isEmpty()) {
        found.add(period);
      }
    }
    return found;
  }

  private boolean spans(KeyPeriod period) throws SQLException {
    KeyChangeFollower.Transition arrival = period.arrival();
    KeyChangeFollower.Transition departure = period.departure();
    return (arrival == null || isBefore(arrival)) && (departure == null || !isBefore(departure));
  }

  private boolean isBefore(KeyChangeFollower.Transition bound) throws SQLException {
    return classifier.isBefore(bound.id(), bound.time(), bound.transaction());
  }

  private @Nullable PastRow rowIn(KeyPeriod period) throws SQLException {
    if (!period.isOfSharedKey() || period.ambiguous() || period.key().equals(requested.key())) {
      return rowWithKey(period.key());
    }
    // The row has left a shared key since, so its own entries surround the moment.
    Set<Long> before = new HashSet<>();
    NearestObservations nearest = new NearestObservations(it -> before.contains(it.entry()));
    EntryScan.all(trail)
        .read(
            connection,
            period.entries().stream().sorted().toList(),
            entry -> {
              if (classifier.isBefore(entry)) {
                before.add(entry.id());
              }
              for (KeyObservation observation : KeyObservation.of(entry)) {
                if (observation.key().equals(period.key())) {
                  nearest.add(observation);
                }
              }
              return nearest.next == null;
            });
    nearest.end();
    return timeTravel.rowAtMoment(nearest.last, nearest.next, keyTestFor(period.key()));
  }

  /** Whether the table was keyless at the moment, or several rows have ever shared the key. */
  boolean mayNameSeveralRows() throws SQLException {
    return timeTravel.shapeThen().keyless() || rowsSharing(requested.key()).isPresent();
  }

  /** Returns the different rows that had the key at the moment, if it has ever been shared. */
  private Optional<Set<PastRow>> rowsSharing(String key) throws SQLException {
    if (!completeness.mayShareKeys()) {
      return Optional.empty();
    }
    AuditedTable live =
        LiveRows.showsAllRows(timeTravel.liveTable()) ? timeTravel.liveTable() : null;
    KeyObservation noLiveRow =
        live == null ? null : KeyObservation.live(requested.table(), live.shape().id(), key, null);
    Set<PastRow> rows = new HashSet<>();
    RowsAtMoment matcher =
        new RowsAtMoment(timeTravel, timeTravel.matchContext(live)) {
          @Override
          protected boolean isBefore(KeyObservation it) throws SQLException {
            return it.kind() != KeyObservation.Kind.LIVE
                && classifier.isBefore(it.entry(), it.time(), it.transaction());
          }

          @Override
          protected boolean knowsLiveRows() {
            return live != null;
          }

          @Override
          void onRows(@Nullable KeyObservation last, @Nullable KeyObservation next, long count)
              throws SQLException {
            if (isShared()) {
              PastRow past =
                  timeTravel.rowAtMoment(last, next != null ? next : noLiveRow, keyTestFor(key));
              Optional.ofNullable(past).ifPresent(rows::add);
            }
          }
        };
    new RowAddress(requested.table(), key).observe(connection, trail, live, matcher::add);
    matcher.end();
    return matcher.isShared() ? Optional.of(rows) : Optional.empty();
  }

  private TimeTravel.KeyTest keyTestFor(String key) {
    return (earlier, from, later, to) ->
        timeTravel.history().keepsKey(key, earlier, from, later, to);
  }

  private @Nullable PastRow rowWithKey(String key) throws SQLException {
    Optional<Set<PastRow>> sharing = rowsSharing(key);
    if (sharing.isPresent()) {
      return timeTravel.only(sharing.get());
    }
    NearestObservations nearest = nearestTo(key);
    boolean needsLiveRow =
        nearest.next == null
            && (nearest.last == null
                || completeness.unrecordedBetween(nearest.last.time(), boundary.time()) != null
                || !timeTravel.isCurrent(nearest.last));
    TimeTravel.KeyTest sameKey = keyTestFor(key);
    AuditedTable live = needsLiveRow ? timeTravel.liveTable() : null;
    if (live == null) {
      return timeTravel.rowAtMoment(nearest.last, nearest.next, sameKey);
    }
    String image = new LiveRows(connection, trail, live).imageUnder(connection, key);
    // A row that a policy hides must not be taken for one that does not exist.
    if (image == null
        && trail.dialect().schema().rowSecurity().hidesRows(connection, live.relation())) {
      return timeTravel.rowAtMoment(nearest.last, nearest.next, sameKey);
    }
    // The entries are read again, since the row may have changed just before it was read.
    nearest = nearestTo(key);
    return timeTravel.rowAtMoment(
        nearest.last,
        Objects.requireNonNullElse(
            nearest.next, KeyObservation.live(requested.table(), live.shape().id(), key, image)),
        sameKey);
  }

  private NearestObservations nearestTo(String key) throws SQLException {
    RowAddress address = new RowAddress(requested.table(), key);
    // Two entries on either side are enough to put a swap of keys in order.
    TreeMap<Long, AuditEntry> near = new TreeMap<>();
    Set<Long> included = new HashSet<>();
    for (EntryScan scan : List.of(address.entries(trail), address.entriesMovingAway(trail))) {
      Deque<AuditEntry> later = new ArrayDeque<>();
      int before = included.size();
      scan.backwards(
          connection,
          entry -> {
            if (classifier.isBefore(entry)) {
              near.put(entry.id(), entry);
              included.add(entry.id());
            } else if (later.offerFirst(entry) && later.size() > 2) {
              later.removeLast();
            }
            return included.size() - before < 2;
          });
      later.forEach(entry -> near.put(entry.id(), entry));
    }
    NearestObservations nearest =
        new NearestObservations(observation -> included.contains(observation.entry())) {
          @Override
          protected boolean isKeyInUse() throws SQLException {
            for (KeyPeriod period : new KeyChangeFollower(connection, trail, address).periods()) {
              if (spans(period)) {
                return true;
              }
            }
            return false;
          }
        };
    for (AuditEntry entry : near.values()) {
      for (KeyObservation observation : KeyObservation.of(entry)) {
        if (observation.key().equals(key)
            && !observation.time().isBefore(completeness.lostUntil())) {
          nearest.add(observation);
        }
      }
    }
    nearest.end();
    return nearest;
  }
}
