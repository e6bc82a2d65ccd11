package io.afterimage.jdbc.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.internal.apply.LiveTable;
import io.afterimage.jdbc.internal.apply.LiveTables;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.apply.RowChangeReceiver;
import io.afterimage.jdbc.internal.apply.RowIdentity;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.KeyChangeFollower;
import io.afterimage.jdbc.internal.history.KeyChangeFollower.KeyPeriod;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.history.TransactionBoundary;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Plans the undo that restores one row from its latest recorded state to its state at a moment. */
final class RowRestorer implements Undo.Plan {
  private final HistoryContext context;
  private final RowAddress address;
  private final Moment moment;

  RowRestorer(HistoryContext context, RowAddress address, Moment moment) {
    this.context = context;
    this.address = address;
    this.moment = moment;
  }

  @Override
  public Undo.Changes prepare(Connection connection, UndoOptions options) throws SQLException {
    RowAsOf then = new RowAsOf(connection, context, address, moment);
    if (then.mayNameSeveralRows()) {
      return new EqualRowsRestorer(connection, context, address, moment).prepare(options);
    }
    RowAsOf.Found found = then.find();
    if (!then.keepsKey(found.keyThen())) {
      throw keyHasChanged(address);
    }
    TimeTravel.PastRow recorded = found.past();
    KeyChangeFollower follower =
        new KeyChangeFollower(
            connection, context.trail(), new RowAddress(address.table(), found.keyThen()));
    List<KeyPeriod> rowPeriods = found.rowPeriods();
    boolean stillExists = !rowPeriods.isEmpty() && last(rowPeriods).departure() == null;
    // If the row is gone, another row may have taken its key.
    List<KeyPeriod> present = stillExists ? rowPeriods : List.of(last(follower.periods()));
    List<AuditEntry> latest = new ArrayList<>();
    if (last(present).departure() == null) {
      follower.entriesOf(present).scan(connection, false, 1, entry -> !latest.add(entry));
    }
    AuditEntry latestEntry = latest.isEmpty() ? null : latest.get(0);
    if (latestEntry == null && (recorded == null || stillExists)) {
      return (transaction, tables, changes) -> new NeededValues(options.supplied()).requireAll();
    }
    AuditEntry deletion = options.withChildren() ? deletionOf(connection, found) : null;
    boolean unchanged =
        stillExists
            && latestEntry != null
            && then.boundary().classifier(connection, context.trail()).isBefore(latestEntry);
    return (transaction, tables, changes) -> {
      context.requireWritable(transaction, address.table());
      LiveTable table = tables.find(transaction, address.table());
      CurrentColumns columns =
          new CurrentColumns(
              transaction,
              context,
              table,
              context.completenessSince(transaction, address.table(), then.boundary().time()));
      CurrentColumns.Row row =
          recorded == null
              ? null
              : columns.toRestore(
                  recorded, then.boundary().time(), latestEntry == null || !stillExists);
      TimeTravel.PastRow past = row == null ? null : row.past();
      CurrentColumns.Entry current = latestEntry == null ? null : columns.toCompare(latestEntry);
      changes.leaveOut(table, row == null ? List.of() : row.dropped());
      Set<String> unknown = new LinkedHashSet<>();
      if (past != null && (latestEntry == null || !stillExists)) {
        unknown.addAll(NeededValues.forWholeRow(table, past.shape(), past.image()));

      } else if (past != null && !unchanged) {
        unknown.addAll(NeededValues.forRecorded(table, past.shape(), past.image()));
        unknown.addAll(
            unknownInUpdates(
                transaction, table, follower.entriesOf(rowPeriods), then.boundary(), columns));
      }
      StoredShape shape = past != null ? past.shape() : requireNonNull(current).shape();
      Map<String, @Nullable Object> from =
          current == null ? Map.of() : HistoryEntry.orEmpty(current.entry().after());
      Map<String, @Nullable Object> to = HistoryEntry.orEmpty(past == null ? null : past.image());
      if (unchanged && past != null) {
        from = to;
      }
      Operation operation =
          latestEntry == null
              ? Operation.INSERT
              : past == null ? Operation.DELETE : Operation.UPDATE;
      NeededValues needed = new NeededValues(options.supplied());
      VersionColumns versions = new VersionColumns(transaction, context);
      String version = versions.of(table);
      Map<String, @Nullable Object> wanted = new LinkedHashMap<>(to);
      wanted.putAll(
          needed.take(transaction, table, List.of(address.key(), found.keyThen()), unknown));
      // A row that differs in its version alone is already as it was.
      if (version != null && from.containsKey(version) && wanted.containsKey(version)) {
        wanted.put(version, from.get(version));
      }
      // The change is applied even if the trail shows none, so that a change without an entry is
      // found as a conflict.
      if (needed.areAllKnown()) {
        long entry = latestEntry == null ? 0 : latestEntry.id();
        RowIdentity identity = CurrentColumns.identify(table, shape, from.isEmpty() ? to : from);
        RowChange change = new RowChange(operation, table, identity, from, wanted, entry, 0);
        changes.apply(versions.advance(change, found.keyThen()));
      }
      if (deletion != null) {
        restoreChildren(transaction, context, tables, deletion, needed, changes);
      }
      needed.requireAll();
    };
  }

  static UndoRefusedException keyHasChanged(RowAddress address) {
    return new UndoRefusedException(
        "DDL has changed the key of %s since, so the row cannot be followed. Revert its transactions instead"
            .formatted(address.table()));
  }

  static void restoreChildren(
      Connection connection,
      HistoryContext context,
      LiveTables tables,
      AuditEntry deletion,
      NeededValues needed,
      RowChangeReceiver changes)
      throws SQLException {
    try (EntryReverser reverser =
        new EntryReverser(connection, context, tables, needed, entry -> false)) {
      new RemovedChildren(connection, context, tables, deletion)
          .forEach(
              entry -> {
                reverser.takeBack(entry, changes);
                return true;
              });
    }
  }

  @Override
  public boolean includesTriggerEffects() {
    return false;
  }

  @Override
  public Map<String, Long> countChildren(Connection connection) throws SQLException {
    RowAsOf then = new RowAsOf(connection, context, address, moment);
    AuditEntry deletion = then.mayNameSeveralRows() ? null : deletionOf(connection, then.find());
    Map<String, Long> counts = new TreeMap<>();
    if (deletion != null) {
      Trail trail = context.trail();
      LiveTables tables = LiveTables.of(connection, trail);
      new RemovedChildren(connection, context, tables, deletion)
          .forEach(entry -> counts.merge(TableId.of(entry).toString(), 1L, Long::sum) > 0);
    }
    return counts;
  }

  /** The entry that deleted the row after the moment, if there is one. */
  private @Nullable AuditEntry deletionOf(Connection connection, RowAsOf.Found found)
      throws SQLException {
    KeyChangeFollower.Transition departure =
        found.past() == null || found.rowPeriods().isEmpty()
            ? null
            : last(found.rowPeriods()).departure();
    List<AuditEntry> entry = new ArrayList<>();
    if (departure != null) {
      EntryScan.all(context.trail()).read(connection, List.of(departure.id()), entry::add);
    }
    return entry.isEmpty() ? null : entry.get(0);
  }

  private static KeyPeriod last(List<KeyPeriod> periods) {
    return periods.get(periods.size() - 1);
  }

  private Set<String> unknownInUpdates(
      Connection connection,
      LiveTable table,
      EntryScan entries,
      TransactionBoundary boundary,
      CurrentColumns columns)
      throws SQLException {
    TransactionBoundary.Classifier classifier = boundary.classifier(connection, context.trail());
    Set<String> unknown = new LinkedHashSet<>();
    entries.backwards(
        connection,
        entry -> {
          boolean undone = !classifier.isBefore(entry);
          if (undone && entry.operation() == Operation.UPDATE) {
            CurrentColumns.Entry update = columns.toRevert(entry);
            unknown.addAll(NeededValues.forUpdate(table, update.shape(), update.entry()));
          }
          return undone;
        });
    return unknown;
  }
}
