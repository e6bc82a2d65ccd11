package io.afterimage.jdbc.internal.history;

import io.afterimage.jdbc.internal.history.KeyChangeFollower.KeyPeriod;
import io.afterimage.jdbc.internal.history.KeyChangeFollower.Transition;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Reads the periods of a key that has had one row at a time. */
final class KeyPeriodReader extends KeyTimeline {
  private final Connection connection;
  private final Trail trail;
  private final RowAddress address;
  private final TreeMap<Long, Transition> transitions = new TreeMap<>();
  private final List<KeyPeriod> found = new ArrayList<>();
  private @Nullable Transition arrival;

  KeyPeriodReader(Connection connection, Trail trail, RowAddress address) {
    this.connection = connection;
    this.trail = trail;
    this.address = address;
  }

  /** Returns the periods, oldest first. There is always at least one. */
  List<KeyPeriod> read() throws SQLException {
    List<KeyObservation> observations = new ArrayList<>();
    KeyChangeFollower.forEachTransition(
        connection,
        trail,
        address,
        entry -> {
          if (transitions.put(entry.id(), Transition.of(entry)) == null) {
            KeyObservation.of(entry).stream()
                .filter(observation -> observation.key().equals(address.key()))
                .forEach(observation -> observations.add(observation.withHashedImages()));
          }
        });
    observations.sort(Comparator.comparingLong(KeyObservation::entry));
    for (KeyObservation observation : observations) {
      add(observation);
    }
    end();
    return found;
  }

  @Override
  protected void onEntry(KeyObservation observation) {
    Transition entry = transitions.get(observation.entry());
    boolean leaves = observation.kind() == KeyObservation.Kind.LEAVES;
    if (leaves || arrival != null) {
      found.add(new KeyPeriod(address.key(), arrival, leaves ? entry : null));
    }
    arrival = leaves ? null : entry;
  }

  @Override
  protected boolean isKeyInUse() throws SQLException {
    // This timeline has received only transitions. Any later entry is of another kind, and so shows
    // that a row has the key.
    return address.entries(trail).and("id + 0 > ?", transitions.lastKey()).exists(connection)
        || LiveRows.exists(connection, trail, address);
  }

  @Override
  protected void onEnd(@Nullable KeyObservation liveRow, int count) {
    if (arrival != null || found.isEmpty()) {
      found.add(new KeyPeriod(address.key(), arrival, null));
    }
  }
}
