package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.KeyRequest;
import java.util.List;

/** The writes whose rows stream out of one delta table. */
final class PlainCaptures {
  private PlainCaptures() {}

  static WriteCapture insert(StoredTable table, Sql insert, KeyRequest keys, TablesRead read) {
    DeltaQuery query = DeltaQuery.finalRows(table, insert, keys).withSnapshotOf(read);
    return (execution, changes) ->
        query.run(execution, row -> changes.written(new RowChange(table, null, row))).outcome();
  }

  static WriteCapture delete(StoredTable table, Sql delete, TablesRead read) {
    DeltaQuery query = DeltaQuery.oldRows(table, delete).withSnapshotOf(read);
    return (execution, changes) ->
        query.run(execution, row -> changes.written(new RowChange(table, row, null))).outcome();
  }

  /** For an UPDATE that cannot change the primary key, by which the locked new rows are found. */
  static WriteCapture updateKeepingKey(StoredTable table, Sql update, TablesRead read) {
    DeltaQuery query = DeltaQuery.oldRows(table, update).withSnapshotOf(read);
    List<Column> key = table.primaryKey();
    return (execution, changes) -> {
      try (RowLookup byKey = RowLookup.by(execution, table, key)) {
        DeltaQuery.Reader pair =
            before -> {
              Row after = byKey.findOne(before.get(key));
              if (after == null) {
                throw table.refusal(
                    "a row that it updates is gone by its end",
                    "Change the trigger that does that");
              }
              changes.written(new RowChange(table, before, after));
            };
        return query.run(execution, pair).outcome();
      }
    };
  }
}
