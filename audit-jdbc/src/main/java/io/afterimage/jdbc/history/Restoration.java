package io.afterimage.jdbc.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.apply.TargetTable;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.history.Cut;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.Lineages;
import io.afterimage.jdbc.internal.history.Lineages.Tenancy;
import io.afterimage.jdbc.internal.history.RowAddress;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Takes one row from what the trail last knows of it to what it was at a moment. */
final class Restoration implements Undo.Plan {
  private final Reading reading;
  private final RowAddress address;
  private final Moment moment;

  Restoration(Reading reading, RowAddress address, Moment moment) {
    this.reading = reading;
    this.address = address;
    this.moment = moment;
  }

  @Override
  public Undo.Changes prepare(Connection connection, UndoOptions options) throws SQLException {
    RowAsOf then = new RowAsOf(connection, reading, address, moment);
    RowAsOf.Found found = then.find();
    TimeTravel.Past past = found.past();
    Lineages lineages =
        new Lineages(connection, reading.trail(), new RowAddress(address.table(), found.keyThen()));
    List<Tenancy> lineage = found.lineage();
    boolean lives = !lineage.isEmpty() && last(lineage).departure() == null;
    // If the row is gone, another may have taken its place.
    List<Tenancy> present = lives ? lineage : List.of(last(lineages.tenancies()));
    List<AuditEntry> latest = new ArrayList<>();
    if (last(present).departure() == null) {
      lineages.entriesOf(present).scan(connection, false, 1, entry -> !latest.add(entry));
    }
    AuditEntry now = latest.isEmpty() ? null : latest.get(0);
    if (now == null && (past == null || lives)) {
      return (transaction, tables, applier) -> {};
    }
    boolean unchanged =
        lives && now != null && then.cut().sorter(connection, reading.trail()).isBefore(now);
    return (transaction, tables, applier) -> {
      reading.requireWritable(transaction, address.table());
      TargetTable table = tables.find(transaction, address.table());
      ConvertedColumns converted = then.convertedSince(then.cut().time());
      if (past != null && (now == null || !lives)) {
        NeededValues.requireWholeRow(table, past.shape(), past.image());
        converted.requireNone(table, past.image().keySet());
      } else if (past != null && !unchanged) {
        NeededValues.requireRecorded(table, past.shape(), past.image());
        requireValuesOfUpdates(
            transaction, table, lineages.entriesOf(lineage), then.cut(), converted);
      }
      StoredShape shape =
          past != null
              ? past.shape()
              : reading.shapes().get(transaction, requireNonNull(now).shapeId());
      converted.requireNone(table, shape.key());
      Map<String, @Nullable Object> from =
          now == null
              ? Map.of()
              : then.convertedSince(now.changedAt()).removeFrom(HistoryEntry.orEmpty(now.after()));
      Map<String, @Nullable Object> to =
          converted.removeFrom(HistoryEntry.orEmpty(past == null ? null : past.image()));
      if (unchanged && past != null) {
        from = to;
      } else if (now != null) {
        then.convertedSince(now.changedAt()).requireNone(table, shape.key());
      }
      Operation operation =
          now == null ? Operation.INSERT : past == null ? Operation.DELETE : Operation.UPDATE;
      // Also where the trail knows of no change, so that one without an entry is not passed over.
      applier.apply(
          new RowChange(operation, table, shape.key(), from, to, now == null ? 0 : now.id(), 0));
    };
  }

  private static Tenancy last(List<Tenancy> tenancies) {
    return tenancies.get(tenancies.size() - 1);
  }

  private void requireValuesOfUpdates(
      Connection connection,
      TargetTable table,
      EntryScan entries,
      Cut cut,
      ConvertedColumns converted)
      throws SQLException {
    Cut.Sorter sorter = cut.sorter(connection, reading.trail());
    entries.backwards(
        connection,
        entry -> {
          boolean undone = !sorter.isBefore(entry);
          if (undone && entry.operation() == Operation.UPDATE) {
            NeededValues.requireChangedValues(
                table, reading.shapes().get(connection, entry.shapeId()), entry);
            converted.requireUnchangedBy(table, entry);
          }
          return undone;
        });
  }
}
