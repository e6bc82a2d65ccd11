package io.afterimage.jdbc.internal.history;

import org.jspecify.annotations.Nullable;

/** A number of equal rows, with the observation of the first of them. */
final class CountedRows {
  final KeyObservation observation;
  long count;

  CountedRows(KeyObservation observation, long count) {
    this.observation = observation;
    this.count = count;
  }

  /** Counts a further row, or the first one if {@code rows} is null. */
  static CountedRows oneMore(@Nullable CountedRows rows, KeyObservation observation) {
    CountedRows counted = rows != null ? rows : new CountedRows(observation, 0);
    counted.count++;
    return counted;
  }
}
