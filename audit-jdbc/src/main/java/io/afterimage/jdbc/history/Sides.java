package io.afterimage.jdbc.history;

import io.afterimage.jdbc.internal.history.KeyStory;
import io.afterimage.jdbc.internal.history.Touch;
import java.sql.SQLException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The touches of one key on either side of a moment. */
class Sides extends KeyStory {
  private final Predicate<Touch> isBefore;
  @Nullable Touch last;
  @Nullable Touch next;

  Sides(Predicate<Touch> isBefore) {
    this.isBefore = isBefore;
  }

  @Override
  protected void happened(Touch touch) {
    if (next == null && isBefore.test(touch)) {
      last = touch;
    } else if (next == null) {
      next = touch;
    }
  }

  @Override
  protected void ended(@Nullable Touch liveRow, int count) throws SQLException {}
}
