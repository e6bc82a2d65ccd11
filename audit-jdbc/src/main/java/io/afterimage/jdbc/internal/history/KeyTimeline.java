package io.afterimage.jdbc.internal.history;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Receives one key's observations in the order of their entry ids, and passes them to a subclass in
 * the order in which they took effect.
 *
 * <p>The two orders can differ within a statement. For {@code UPDATE t SET id = id + 1}, the entry
 * in which a row takes key 2 may precede the entry in which another row gives key 2 up.
 */
public abstract class KeyTimeline {
  // Only rows that share a key can come near this, and their order does not matter.
  private static final int MAX_UNDECIDED = 1_000;

  /** An arrival, and a departure that follows it in the same statement. */
  private record ArrivalAndDeparture(KeyObservation arrival, KeyObservation departure) {}

  private @Nullable KeyObservation arrival;
  private final List<ArrivalAndDeparture> undecided = new ArrayList<>();
  private @Nullable KeyObservation previous;
  private @Nullable KeyObservation live;
  private int liveRows;

  /** Receives the next observation that comes from an entry. */
  protected void onEntry(KeyObservation observation) throws SQLException {}

  /** Receives each live row as it is added. */
  protected void onLive(KeyObservation row) throws SQLException {}

  /**
   * Called last, with the live row (null if none was added) and the number of live rows with the
   * key.
   */
  protected void onEnd(@Nullable KeyObservation liveRow, int count) throws SQLException {}

  /** Observations that come from entries must be added in the order of their ids. */
  public final void add(KeyObservation observation) throws SQLException {
    if (observation.kind() == KeyObservation.Kind.LIVE) {
      live = observation;
      liveRows++;
      onLive(observation);
      return;
    }
    KeyObservation pending = arrival;
    arrival = null;
    // Within a statement, a row can take a key before the entry of the row that gives it up.
    if (pending != null
        && observation.kind() == KeyObservation.Kind.LEAVES
        && pending.statement() == observation.statement()) {
      undecided.add(new ArrivalAndDeparture(pending, observation));
      if (!Objects.equals(pending.after(), observation.before())
          || undecided.size() > MAX_UNDECIDED) {
        emitUndecided(true);
      } else if (previous != null
          // If the previous entry left another image, the row has changed without an entry, and
          // only later observations can decide the order.
          && (previous.after() == null || previous.after().equals(observation.before()))) {
        emitUndecided(previous.after() != null);
      }
      return;
    } else if (pending != null) {
      settle(pending);
    }
    if (observation.kind() == KeyObservation.Kind.ARRIVES) {
      arrival = observation;
    } else {
      settle(observation);
    }
  }

  private void settle(KeyObservation observation) throws SQLException {
    emitUndecided(observation.before() != null);
    emit(observation);
  }

  /**
   * An arrival and a departure with equal images may be two rows that look alike, or one row that
   * passes through the key. They are two rows, and the departure comes first, if the key is in use
   * before and after.
   */
  private void emitUndecided(boolean keyInUse) throws SQLException {
    for (ArrivalAndDeparture each : undecided) {
      emit(keyInUse ? each.departure : each.arrival);
      emit(keyInUse ? each.arrival : each.departure);
    }
    undecided.clear();
  }

  private void emit(KeyObservation observation) throws SQLException {
    previous = observation;
    onEntry(observation);
  }

  /**
   * Whether a row has the key after the last observation. A subclass that is not given the live row
   * must override this.
   */
  protected boolean isKeyInUse() throws SQLException {
    return live != null;
  }

  public final void end() throws SQLException {
    if (arrival != null) {
      settle(arrival);
    } else if (!undecided.isEmpty()) {
      emitUndecided(isKeyInUse());
    }
    onEnd(live, liveRows);
  }
}
