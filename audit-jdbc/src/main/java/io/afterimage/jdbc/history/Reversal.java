package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.apply.RowChanges;
import io.afterimage.jdbc.internal.apply.TargetTable;
import io.afterimage.jdbc.internal.apply.TargetTables;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.Completeness;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Takes back the entries of a transaction or a job run, from the last to the first. */
final class Reversal implements Undo.Plan {
  private static final int MOST_KEYS_REMEMBERED = 10_000;

  private final Reading reading;
  private final Trail.Use<RevertedWork> finder;

  Reversal(Reading reading, Trail.Use<RevertedWork> finder) {
    this.reading = reading;
    this.finder = finder;
  }

  @Override
  public Undo.Changes prepare(Connection connection, UndoOptions options) throws SQLException {
    RevertedWork work = finder.with(connection);
    return (transaction, tables, applier) -> apply(transaction, tables, applier, work);
  }

  private void apply(
      Connection connection, TargetTables tables, RowChanges changes, RevertedWork work)
      throws SQLException {
    Map<TableId, Completeness> writable = new HashMap<>();
    Set<List<Object>> seenKeys = new HashSet<>();
    work.entries()
        .backwards(
            connection,
            entry -> {
              TableId id = TableId.of(entry);
              Completeness completeness = writable.get(id);
              if (completeness == null) {
                reading.requireWritable(connection, id);
                completeness = reading.completenessOf(connection, id);
                writable.put(id, completeness);
              }
              TargetTable table = tables.find(connection, id);
              NeededValues.requireComplete(table, completeness, entry);
              ConvertedColumns converted = ConvertedColumns.since(entry.changedAt(), completeness);
              changes.apply(inverse(connection, table, entry, converted, seenKeys, work));
              return true;
            });
  }

  private RowChange inverse(
      Connection connection,
      TargetTable table,
      AuditEntry entry,
      ConvertedColumns converted,
      Set<List<Object>> seenKeys,
      RevertedWork work)
      throws SQLException {
    StoredShape shape = reading.shapes().get(connection, entry.shapeId());
    if (shape.operations().size() < 3) {
      throw new UndoRefusedException(
          "only "
              + shape.operations()
              + " are recorded for "
              + table
              + ", so the transaction may have done more");
    }
    Map<String, @Nullable Object> before =
        UnlinkedObjects.before(connection, reading, table, entry);
    Map<String, @Nullable Object> after = HistoryEntry.orEmpty(entry.after());
    if (!(entry.operation() == Operation.DELETE ? before : after)
        .keySet()
        .containsAll(shape.recorded())) {
      throw new UndoRefusedException("values have been erased from entry " + entry.id());
    }
    // Others can have changed only the row that the transaction left under a key. One that it
    // inserted and deleted again needs no check.
    if (seenKeys.size() == MOST_KEYS_REMEMBERED) {
      seenKeys.clear();
    }
    boolean isLastUnderItsKey =
        entry.operation() != Operation.UPDATE && seenKeys.add(List.of(table.id(), entry.rowKey()));
    converted.requireNone(table, shape.key());
    Operation operation = Operation.UPDATE;
    switch (entry.operation()) {
      case DELETE -> {
        NeededValues.requireWholeRow(table, shape, before);
        converted.requireNone(table, before.keySet());
        operation = Operation.INSERT;
      }
      case UPDATE -> {
        NeededValues.requireChangedValues(table, shape, entry);
        converted.requireUnchangedBy(table, entry);
      }
      default -> {
        if (isLastUnderItsKey) {
          requireRestUnchanged(connection, table, entry, converted.removeFrom(after), work);
        }
        operation = Operation.DELETE;
      }
    }
    return new RowChange(
        operation,
        table,
        shape.key(),
        converted.removeFrom(after),
        converted.removeFrom(before),
        entry.id(),
        entry.statementId());
  }

  // The live row cannot show a change to a column that the image lacks: a hidden, converted or
  // newer
  // one.
  private void requireRestUnchanged(
      Connection connection,
      TargetTable table,
      AuditEntry insert,
      Map<String, @Nullable Object> image,
      RevertedWork work)
      throws SQLException {
    if (!table.columns().writableMissingFrom(image).isEmpty()) {
      new RowAddress(TableId.of(insert), insert.rowKey())
          .under(reading.trail())
          .and("id + 0 > ? AND operation <> 'SNAPSHOT'", insert.id())
          .forwards(
              connection,
              later -> {
                Set<String> changed = HistoryEntry.changedColumns(later);
                StoredShape shape = reading.shapes().get(connection, later.shapeId());
                boolean excludes =
                    shape.recorded().size() + shape.masked().size() < shape.types().size();
                if (!work.includes().test(later)
                    && (changed.isEmpty() ? excludes : !image.keySet().containsAll(changed))) {
                  throw new UndoRefusedException("a row has changed since, by entry " + later.id());
                }
                return true;
              });
    }
  }
}
