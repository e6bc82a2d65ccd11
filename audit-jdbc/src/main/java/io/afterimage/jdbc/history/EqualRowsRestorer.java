package io.afterimage.jdbc.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.history.TransactionBoundary;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Restores the rows that share a key, such as equal rows of a keyless table. They cannot be
 * restored one by one, so every change to any of them since the moment is reverted. A row whose key
 * an update has changed is followed to its earlier and later keys.
 */
final class EqualRowsRestorer {
  private static final int MAX_ENTRIES = 100_000;

  private final HistoryContext context;
  private final RowAddress address;
  private final TimeTravel timeTravel;
  private final TransactionBoundary.Classifier classifier;
  private final Connection connection;
  private final NavigableSet<Long> ids = new TreeSet<>();

  /** The connection must be in autocommit mode. */
  EqualRowsRestorer(
      Connection connection, HistoryContext context, RowAddress address, Moment moment)
      throws SQLException {
    this.connection = connection;
    this.context = context;
    this.address = address;
    this.timeTravel = new TimeTravel(connection, context, address.table(), moment);
    this.classifier = timeTravel.boundary().classifier(connection, context.trail());
  }

  private List<EntryScan> entriesOf(String key) {
    RowAddress row = new RowAddress(address.table(), key);
    return List.of(row.entries(context.trail()), row.entriesMovingAway(context.trail()));
  }

  /** Finds the entries to revert, and returns the changes that do so. */
  Undo.Changes prepare(UndoOptions options) throws SQLException {
    List<Long> keyChanges = new ArrayList<>();
    for (EntryScan entries : entriesOf(address.key())) {
      entries
          .and("operation <> 'SNAPSHOT'")
          .backwards(
              connection,
              entry -> {
                if (!classifier.isBefore(entry) && add(entry) && entry.oldRowKey() != null) {
                  keyChanges.add(entry.id());
                }
                return true;
              });
    }
    for (long id : keyChanges) {
      AuditEntry update = read(connection, id);
      follow(update, /* forwards= */ address.key().equals(update.oldRowKey()));
    }
    StoredShape shape = timeTravel.shapeThen();
    if (shape.key().containsAll(shape.types().keySet())) {
      leaveOutReplacedRows();
    }
    // The earlier entries of a row have another key if a column has been added since.
    boolean keepsKey =
        timeTravel.history().keepsKeySince(address.key(), timeTravel.boundary().time());
    if (!keepsKey && (ids.isEmpty() || read(connection, ids.first()).shapeId() != shape.id())) {
      throw RowRestorer.keyHasChanged(address);
    }
    return (transaction, tables, changes) -> {
      NeededValues needed = new NeededValues(options.supplied());
      try (EntryReverser reverser =
          new EntryReverser(
              transaction, context, tables, needed, entry -> ids.contains(entry.id()))) {
        for (long id : ids.descendingSet()) {
          AuditEntry entry = read(transaction, id);
          // A row that an earlier restore has brought back then has another key too.
          if (keepsKey || !reverser.hasComeBack(entry)) {
            reverser.takeBack(entry, changes);
          }
          if (options.withChildren() && entry.operation() == Operation.DELETE) {
            RowRestorer.restoreChildren(transaction, context, tables, entry, needed, changes);
          }
        }
      }
      needed.requireAll();
    };
  }

  /** A row that was deleted and then inserted with all the same values needs no restoring. */
  private void leaveOutReplacedRows() throws SQLException {
    Deque<Long> inserts = new ArrayDeque<>();
    address
        .entries(context.trail())
        .and("id + 0 >= ?", ids.isEmpty() ? Long.MAX_VALUE : ids.first())
        .backwards(
            connection,
            entry -> {
              if (entry.operation() == Operation.INSERT && ids.contains(entry.id())) {
                inserts.push(entry.id());
              } else if (entry.operation() == Operation.DELETE
                  && !inserts.isEmpty()
                  && ids.remove(entry.id())) {
                ids.remove(inserts.pop());
              }
              return true;
            });
  }

  /** Adds the entries of the row before or after an update that changed its key. */
  private void follow(AuditEntry update, boolean forwards) throws SQLException {
    Optional<AuditEntry> step = Optional.of(update);
    while (step.isPresent()) {
      AuditEntry from = step.get();
      String key = forwards ? from.rowKey() : requireNonNull(from.oldRowKey());
      step =
          nearestChangeOfKey(from, key, forwards)
              .filter(entry -> entry.operation() == Operation.UPDATE);
    }
  }

  /**
   * Adds and returns the next entry that takes the key from a row, or the last that gave it to one.
   */
  private Optional<AuditEntry> nearestChangeOfKey(AuditEntry from, String key, boolean forwards)
      throws SQLException {
    NavigableMap<Long, AuditEntry> found = new TreeMap<>();
    for (EntryScan entries : entriesOf(key)) {
      entries
          .and(forwards ? "id + 0 > ?" : "id + 0 < ?", from.id())
          .scan(
              connection,
              forwards,
              1,
              entry -> {
                boolean fits =
                    LaterChanges.rowsAdded(entry, key) == (forwards ? -1 : 1)
                        && entry.statementId() != from.statementId()
                        && !ids.contains(entry.id());
                if (fits && !classifier.isBefore(entry)) {
                  found.put(entry.id(), entry);
                }
                return !fits;
              });
    }
    if (found.isEmpty()) {
      return Optional.empty();
    }
    AuditEntry nearest = (forwards ? found.firstEntry() : found.lastEntry()).getValue();
    add(nearest);
    return Optional.of(nearest);
  }

  private boolean add(AuditEntry entry) throws UndoRefusedException {
    if (ids.size() >= MAX_ENTRIES) {
      throw new UndoRefusedException(
          "the rows with this key have had over 100,000 changes since. Revert their transactions instead");
    }
    return ids.add(entry.id());
  }

  private AuditEntry read(Connection reader, long id) throws SQLException {
    List<AuditEntry> entry = new ArrayList<>();
    EntryScan.all(context.trail()).read(reader, List.of(id), entry::add);
    if (entry.isEmpty()) {
      throw new UndoRefusedException("entry " + id + " has just been purged");
    }
    return entry.get(0);
  }
}
