package io.afterimage.jdbc.internal.apply;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A change that a {@link ChangeApplier} has yet to make, with the result of its last attempt. */
final class PendingChange {
  // While the change waits, its long values may be in the LongValueFile.
  RowChange change;
  // The ids of the keys that the change involves, the old key first.
  final List<String> rows = new ArrayList<>();
  // Stored without the live row, which may be large.
  @Nullable RowMismatch mismatch;
  @Nullable SQLException violation;
  // Its row was deleted to break a cycle, so the change cannot be skipped.
  boolean mustReinsert;
  boolean referencesCleared;

  PendingChange(RowChange change) throws SQLException {
    this.change = change;
    for (Map<String, @Nullable Object> key : List.of(change.keyBefore(), change.keyAfter())) {
      if (!key.isEmpty()) {
        rows.add(ExpectedKeyState.id(change.table(), key));
      }
    }
  }

  /**
   * Whether this change must wait for an earlier one that involves one of its keys. Within a
   * statement it waits only if both start from the same key, since one row may take the key that
   * another gives up.
   */
  boolean waitsFor(PendingChange earlier) {
    return earlier.change.statement() != change.statement()
        || (!earlier.change.isNew() && !change.isNew() && earlier.rows.get(0).equals(rows.get(0)));
  }
}
