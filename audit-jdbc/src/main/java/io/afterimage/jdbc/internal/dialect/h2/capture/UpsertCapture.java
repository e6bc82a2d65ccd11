package io.afterimage.jdbc.internal.dialect.h2.capture;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.dialect.h2.values.H2Row;
import io.afterimage.jdbc.internal.dialect.h2.values.H2RowChange;
import io.afterimage.jdbc.internal.dialect.h2.values.H2Table;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.SqlEditor;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.h2.value.ValueBigint;

/**
 * Captures INSERT ... ON DUPLICATE KEY UPDATE, one row at a time. A delta table cannot be used,
 * because H2 fails on this statement's parameters there. Instead, an inserted row is returned as
 * generated keys. For an updated row, {@link SingleOldRow} collects the old values, and the new
 * ones are read by primary key, or by _ROWID_ if there is none.
 */
final class UpsertCapture implements H2WriteCapture {

  private final H2Table table;
  private final TokenSpan whole;
  private final TokenSpan beforeSource;
  private final TokenSpan source;
  private final Sql updateBranch;
  private final KeyRequest keys;
  private final List<Column> referenced;

  /** {@code referenced} are the columns whose change would cascade into an audited table. */
  UpsertCapture(
      H2Table table,
      Write.Insert insert,
      KeyRequest keys,
      List<Column> referenced,
      SnapshotTables snapshot)
      throws Refusal {
    this.table = table;
    this.whole = insert.head().whole();
    this.keys = keys;
    this.referenced = referenced;
    TokenSpan branch =
        whole.skip(whole.find(at -> whole.is(at, "ON") && whole.is(at + 1, "DUPLICATE")));
    if (branch.isEmpty()) {
      throw table.refusal("H2 has no ON CONFLICT ... DO UPDATE", "Use MERGE");
    }
    TokenSpan rest = insert.head().target().end().upTo(branch);
    boolean namesColumns = rest.is(0, '(') && !rest.inside(0).unwrapped().startsQuery();
    rest = rest.skip(namesColumns ? rest.next(0) : 0);
    rest = rest.skip(rest.is(0, "OVERRIDING") ? 3 : 0);
    this.beforeSource = whole.upTo(rest);
    this.source = rest.skip(rest.isAny(0, "DIRECT", "SORTED") ? 1 : 0);
    if (source.is(0, "VALUES")
        && source.items().size() > 1
        && snapshot.tables().contains(table.relation())) {
      throw table.refusal(
          "ON DUPLICATE KEY runs row by row, so its subquery would see the earlier rows",
          "Use MERGE ... USING, or write one row at a time");
    }
    SqlEditor editor = new SqlEditor(branch);
    String condition = SingleOldRow.condition(table);
    AssignmentHook.addCondition(
        editor, table, table.sql(), insert, insert.updateBranch(), condition);
    this.updateBranch = editor.toSql();
  }

  @Override
  public ExecutionResult run(Execution execution, H2RowChange.Listener changes)
      throws SQLException {

    if (source.isAny(0, "SET", "DEFAULT")) {
      return upsert(execution, Sql.of(source), changes);
    }
    return SourceRowSplitter.run(
        execution,
        whole,
        source,
        values -> upsert(execution, Sql.of("VALUES (", Sql.join(", ", values), ")"), changes));
  }

  private ExecutionResult upsert(Execution execution, Sql row, H2RowChange.Listener changes)
      throws SQLException {
    List<H2Row> inserted = new ArrayList<>();
    try (SingleOldRow oldRow = new SingleOldRow(execution, table)) {
      Sql upsert = Sql.of(beforeSource, " ", row, " ", updateBranch);
      DeltaQuery.Result result =
          DeltaQuery.throughGeneratedKeys(execution, table, upsert, keys, inserted::add);
      H2Row before = inserted.isEmpty() ? oldRow.read(result.types()) : null;
      if (!inserted.isEmpty()) {
        changes.written(new H2RowChange(table, null, inserted.get(0)));
      } else if (before != null) {
        changes.written(new H2RowChange(table, before, readAgain(execution, before)));
      }
      return result.toExecutionResult();
    }
  }

  private H2Row readAgain(Execution execution, H2Row before) throws SQLException {
    List<Column> key = table.primaryKey();
    try (RowLookup lookup =
        key.isEmpty() ? RowLookup.byRowId(execution, table) : RowLookup.by(execution, table, key)) {
      H2Row after =
          lookup.findOne(key.isEmpty() ? List.of(ValueBigint.get(before.id())) : before.get(key));
      if (after == null || before.differsFrom(after, referenced)) {
        throw table.refusal(
            "ON DUPLICATE KEY UPDATE changes a key, which cannot be followed",
            "Change the key with UPDATE or MERGE");
      }
      return after;
    }
  }
}
