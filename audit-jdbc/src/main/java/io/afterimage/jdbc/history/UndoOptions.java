package io.afterimage.jdbc.history;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the caller has chosen for an {@link Undo}.
 *
 * @param skipped takes the rows that are left out; null if a conflict refuses the whole undo
 */
record UndoOptions(@Nullable Consumer<Undo.Conflict> skipped) {
  static final UndoOptions DEFAULT = new UndoOptions(null);

  UndoOptions skippingConflicts(Consumer<Undo.Conflict> visitor) {
    return new UndoOptions(visitor);
  }
}
