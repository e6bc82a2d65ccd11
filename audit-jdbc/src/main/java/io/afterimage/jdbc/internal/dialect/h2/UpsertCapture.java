package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.scan.Splice;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.Execution;
import io.afterimage.jdbc.internal.spi.KeyRequest;
import io.afterimage.jdbc.internal.spi.Outcome;
import io.afterimage.jdbc.internal.spi.Refusal;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * INSERT ... ON DUPLICATE KEY UPDATE. FINAL TABLE has only the inserted rows, so an updated row's
 * new state is the next note of it, or else is read by its primary key.
 */
final class UpsertCapture implements Capture {
  private final StoredTable table;
  private final RowNotes notes;
  private final DeltaQuery query;
  private final boolean mayChangeKey;
  private final List<Column> referenced;

  /** {@code referenced} are the columns whose change would cascade into an audited table. */
  UpsertCapture(
      StoredTable table,
      Write.Insert insert,
      KeyRequest keys,
      boolean mayChangeKey,
      List<Column> referenced)
      throws Refusal {
    if (table.primaryKey().isEmpty()) {
      throw table.refusal(
          "without a primary key, the rows that ON DUPLICATE KEY updates cannot be found",
          "Use MERGE");
    }
    this.table = table;
    this.notes = new RowNotes(table, table.sql());
    Splice text = new Splice(insert.head().whole());
    notes.spliceInto(text, insert, insert.updateBranch());
    this.query = DeltaQuery.finalRows(table, text.toSql(), keys);
    this.mayChangeKey = mayChangeKey;
    this.referenced = referenced;
  }

  @Override
  public Outcome run(Execution execution, RowChange.Listener changes) throws SQLException {
    Set<String> inserted = new HashSet<>();
    List<RowNotes.Note> noted = new ArrayList<>();
    DeltaQuery.Reader reportInsert =
        row -> {
          changes.written(new RowChange(table, null, row));
          if (mayChangeKey) {
            inserted.add(row.json(table.primaryKey()));
          }
        };
    DeltaQuery.Result result = notes.run(execution, query, reportInsert, noted);
    long count = result.rows();
    for (RowChange update : updates(execution, noted, inserted)) {
      changes.written(update);
      count += update.changes(table.columns()) ? 2 : 0;
    }
    return Outcome.count(count, result.keys());
  }

  /** A row whose key has changed leaves that key vacant, unless the statement inserts it anew. */
  private Deque<RowChange> updates(
      Execution execution, List<RowNotes.Note> noted, Set<String> inserted) throws SQLException {
    List<Column> key = table.primaryKey();
    Deque<RowChange> updates = new ArrayDeque<>();
    Map<String, Row> laterState = new HashMap<>();
    try (RowLookup byKey = RowLookup.by(execution, table, key)) {
      for (int i = noted.size() - 1; i >= 0; i--) {
        Row before = Objects.requireNonNull(noted.get(i).before());
        Row later = laterState.put(before.json(key), before);
        Row after = later != null ? later : byKey.findOne(before.get(key));
        if (after == null
            || inserted.contains(before.json(key))
            || before.differs(after, key)
            || before.differs(after, referenced)) {
          throw table.refusal(
              "ON DUPLICATE KEY UPDATE may change a key, which hides where the row went",
              "Change the key with UPDATE or MERGE");
        }
        updates.addFirst(new RowChange(table, before, after));
      }
    }
    return updates;
  }
}
