package io.afterimage.jdbc.internal.dialect.h2.capture;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.dialect.h2.values.H2Row;
import io.afterimage.jdbc.internal.dialect.h2.values.H2RowChange;
import io.afterimage.jdbc.internal.dialect.h2.values.H2Table;
import io.afterimage.jdbc.internal.scan.Sql;
import java.util.List;

/**
 * Captures the writes for which a single {@link DeltaQuery} is enough, so that their rows can be
 * streamed: INSERT, DELETE and most UPDATEs.
 */
final class SimpleCaptures {
  private SimpleCaptures() {}

  static H2WriteCapture insert(DeltaQuery finalRows) {
    return (execution, changes) ->
        finalRows
            .run(execution, row -> changes.written(new H2RowChange(finalRows.table(), null, row)))
            .toExecutionResult();
  }

  static H2WriteCapture delete(DeltaQuery oldRows) {
    return (execution, changes) ->
        oldRows
            .run(execution, row -> changes.written(new H2RowChange(oldRows.table(), row, null)))
            .toExecutionResult();
  }

  /**
   * For an UPDATE that cannot change the unique key. OLD TABLE returns the old rows, and each new
   * row is looked up by its key.
   */
  static H2WriteCapture updateKeepingKey(DeltaQuery oldRows) {
    H2Table table = oldRows.table();
    List<Column> key = table.uniqueKey();
    // The UPDATE has locked the rows, so this query needs no FOR UPDATE, and H2 can cache it.
    Sql newRow = RowLookup.query(table, key, key);
    return (execution, changes) -> {
      try (RowLookup byKey = new RowLookup(execution, newRow)) {
        DeltaQuery.RowConsumer pair =
            before -> {
              H2Row after = byKey.findOne(before.get(key));
              if (after == null) {
                throw table.refusal(
                    "a row that it updates is gone by its end",
                    "Change the trigger that does that");
              }
              changes.written(new H2RowChange(table, before, after));
            };
        return oldRows.run(execution, pair).toExecutionResult();
      }
    };
  }
}
