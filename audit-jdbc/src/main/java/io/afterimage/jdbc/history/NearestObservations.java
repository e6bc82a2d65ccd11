package io.afterimage.jdbc.history;

import io.afterimage.jdbc.internal.history.KeyObservation;
import io.afterimage.jdbc.internal.history.KeyTimeline;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Keeps one key's last observation before a moment and its first observation after it. */
class NearestObservations extends KeyTimeline {
  private final Predicate<KeyObservation> isBefore;
  @Nullable KeyObservation last;
  @Nullable KeyObservation next;

  NearestObservations(Predicate<KeyObservation> isBefore) {
    this.isBefore = isBefore;
  }

  @Override
  protected void onEntry(KeyObservation observation) {
    if (next == null && isBefore.test(observation)) {
      last = observation;
    } else if (next == null) {
      next = observation;
    }
  }
}
