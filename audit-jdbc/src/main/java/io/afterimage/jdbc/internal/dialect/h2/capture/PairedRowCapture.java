package io.afterimage.jdbc.internal.dialect.h2.capture;

import io.afterimage.jdbc.internal.dialect.h2.values.H2Row;
import io.afterimage.jdbc.internal.dialect.h2.values.H2RowChange;
import io.afterimage.jdbc.internal.dialect.h2.values.H2Table;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.SqlEditor;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Captures MERGE ... USING, and every UPDATE that {@link SimpleCaptures} cannot handle, such as one
 * that changes the primary key or whose table has no key. The new rows come from FINAL TABLE and
 * the old rows from an {@link OldRowCollector}. Both are in the order in which H2 processed them,
 * so they are paired by position.
 */
final class PairedRowCapture implements H2WriteCapture {
  private final H2Table table;
  private final OldRowCollector collector;
  private final DeltaQuery query;

  private PairedRowCapture(H2Table table, OldRowCollector collector, DeltaQuery query) {
    this.table = table;
    this.collector = collector;
    this.query = query;
  }

  static H2WriteCapture update(
      H2Table table,
      Write.Update update,
      UnaryOperator<SqlEditor> edit,
      KeyRequest keys,
      SnapshotTables snapshot)
      throws Refusal {
    SqlEditor text = new SqlEditor(update.head().whole());
    String rowName = table.rowName(update.head());
    OldRowCollector collector = new OldRowCollector(table, rowName);
    AssignmentHook.addCondition(
        text, table, rowName, update, update.set(), collector.condition(ChangeKind.UPDATE));
    DeltaQuery query = DeltaQuery.finalRows(table, edit.apply(text).toSql(), keys);

    return new PairedRowCapture(table, collector, query.withSnapshotOf(snapshot));
  }

  static H2WriteCapture merge(
      H2Table table, Write.Merge merge, KeyRequest keys, SnapshotTables snapshot) throws Refusal {
    OldRowCollector collector = new OldRowCollector(table, table.rowName(merge.head()));
    SqlEditor text = new SqlEditor(merge.head().whole());
    for (Write.Branch branch : merge.branches()) {
      if (branch.change() == null) {
        throw table.refusal("H2 has no DO NOTHING in MERGE", "Leave that branch out");
      }
      String collect = collector.condition(branch.change());
      // In Oracle mode, the condition may follow the action.
      TokenSpan action = branch.action();
      TokenSpan condition =
          action.has("WHERE") ? action.skip(action.find("WHERE") + 1) : branch.condition();
      if (condition.isEmpty()) {
        text.replace(condition, "AND ", collect);
      } else {
        text.replace(condition, "CASE WHEN (", condition, ") THEN ", collect, " ELSE FALSE END");
      }
    }
    return new PairedRowCapture(
        table, collector, DeltaQuery.finalRows(table, text.toSql(), keys).withSnapshotOf(snapshot));
  }

  @Override
  public ExecutionResult run(Execution execution, H2RowChange.Listener changes)
      throws SQLException {
    List<H2Row> newRows = new ArrayList<>();
    List<OldRowCollector.OldRow> oldRows = new ArrayList<>();
    DeltaQuery.Result result = collector.run(execution, query, newRows::add, oldRows);
    if (oldRows.stream().filter(old -> old.change() != ChangeKind.DELETE).count()
        != newRows.size()) {
      throw table.refusal(
          "its old and new rows cannot be paired", "Do not write audited tables from within it");
    }
    Iterator<H2Row> after = newRows.iterator();
    for (OldRowCollector.OldRow old : oldRows) {
      changes.written(
          new H2RowChange(
              table, old.before(), old.change() == ChangeKind.DELETE ? null : after.next()));
    }
    return ExecutionResult.count(oldRows.size(), result.keys());
  }
}
