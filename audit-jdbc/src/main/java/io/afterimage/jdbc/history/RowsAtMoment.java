package io.afterimage.jdbc.history;

import io.afterimage.jdbc.internal.history.KeyObservation;
import io.afterimage.jdbc.internal.history.MatchContext;
import io.afterimage.jdbc.internal.history.RowMatcher;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Finds, for each row that had one key at a moment, its observations just before and after it. */
abstract class RowsAtMoment extends RowMatcher {
  private final TimeTravel timeTravel;
  private boolean found;

  RowsAtMoment(TimeTravel timeTravel, MatchContext context) {
    super(context);
    this.timeTravel = timeTravel;
  }

  /**
   * Receives the observations around the moment. They may also show that there was no row.
   *
   * @param next null if neither a later entry nor a live row follows
   * @param rows how many equal rows they stand for
   */
  abstract void onRows(@Nullable KeyObservation last, @Nullable KeyObservation next, long rows)
      throws SQLException;

  @Override
  protected final void onMatch(
      @Nullable KeyObservation previous, @Nullable KeyObservation next, long rows)
      throws SQLException {
    if ((isShared() || !found)
        && (previous == null || isBefore(previous))
        && (next == null || !isBefore(next))) {
      found = true;
      onRows(previous, next, rows);
    }
  }

  @Override
  protected final void onTooManyRows() throws SQLException {
    throw timeTravel.unknown("too many different rows share one key");
  }
}
