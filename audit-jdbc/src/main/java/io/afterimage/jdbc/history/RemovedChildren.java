package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.internal.apply.IncomingForeignKey;
import io.afterimage.jdbc.internal.apply.LiveTables;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.store.PagedReader;
import io.afterimage.jdbc.internal.value.ValueEquality;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the child rows, at any depth, that were deleted with a row or whose foreign key was
 * cleared. It follows foreign keys through the entries of the deleting transaction, so it finds
 * both the database's cascades and an ORM's. It leaves out rows that refer to their parent again.
 */
final class RemovedChildren {
  private static final int MAX_PARENTS = 100_000;

  /**
   * A foreign key's values, with case, accents and trailing spaces removed, since a collation may
   * ignore those.
   */
  private record Reference(IncomingForeignKey key, List<Object> folded) {}

  private final Connection connection;
  private final HistoryContext context;
  private final LiveTables tables;
  private final AuditEntry deletion;
  private final EntryScan entries;
  private final Map<TableId, Set<IncomingForeignKey>> keysByChild = new HashMap<>();
  private final Map<Reference, Set<List<Object>>> references = new HashMap<>();
  private final Map<TableId, CurrentColumns> columnsByTable = new HashMap<>();
  private final Map<TableId, LaterChanges> laterChanges = new HashMap<>();
  private final Set<Long> parents = new HashSet<>();

  RemovedChildren(
      Connection connection, HistoryContext context, LiveTables tables, AuditEntry deletion)
      throws SQLException {
    this.connection = connection;
    this.context = context;
    this.tables = tables;
    this.deletion = deletion;
    this.entries =
        EntryScan.all(context.trail())
            .and(
                "tx_id = ? AND id <> ? AND operation IN ('DELETE', 'UPDATE')",
                deletion.txId(),
                deletion.id())
            .narrowed(connection);
  }

  /** Passes the children's entries to the visitor, newest first. */
  void forEach(PagedReader.Visitor<AuditEntry> visitor) throws SQLException {
    findParents();
    if (keysByChild.isEmpty()) {
      return;
    }
    try {
      entries
          .ofAny(List.copyOf(keysByChild.keySet()))
          .backwards(
              connection,
              entry -> {
                List<String> columns = lostReferences(entry);
                return columns.isEmpty() || refersAgain(entry, columns) || visitor.accept(entry);
              });
    } finally {
      for (LaterChanges each : laterChanges.values()) {
        each.close();
      }
    }
  }

  // Some engines record a cascade parent first and others child first, so the passes alternate in
  // direction.
  private void findParents() throws SQLException {
    addParent(deletion);
    boolean forwards = true;
    for (int known = 0; known < parents.size(); forwards = !forwards) {
      known = parents.size();
      List<TableId> withChildren =
          keysByChild.keySet().stream()
              .filter(it -> !tables.incomingForeignKeys(it).isEmpty())
              .toList();
      if (withChildren.isEmpty()) {
        return;
      }
      entries
          .ofAny(withChildren)
          .and("operation = 'DELETE'")
          .scan(
              connection,
              forwards,
              EntryTable.CHUNK,
              entry -> {
                if (!parents.contains(entry.id()) && !lostReferences(entry).isEmpty()) {
                  addParent(entry);
                }
                return true;
              });
    }
  }

  private void addParent(AuditEntry deleted) throws SQLException {
    if (parents.add(deleted.id()) && parents.size() > MAX_PARENTS) {
      throw new UndoRefusedException(
          "over 100,000 of the row's children can have children of their own. Revert transaction "
              + deletion.txId()
              + " instead");
    }
    Map<String, @Nullable Object> image = before(deleted);
    for (IncomingForeignKey key : tables.incomingForeignKeys(TableId.of(deleted))) {
      List<Object> values = valuesOf(image, key.parentColumns());
      if (!values.isEmpty()) {
        keysByChild.computeIfAbsent(key.child(), table -> new HashSet<>()).add(key);
        references.computeIfAbsent(reference(key, values), it -> new HashSet<>()).add(values);
      }
    }
  }

  /**
   * The foreign key columns by which the row referred to a deleted parent until this entry; empty
   * if it did not.
   */
  private List<String> lostReferences(AuditEntry entry) throws SQLException {
    List<String> columns = new ArrayList<>();
    for (IncomingForeignKey key : keysByChild.getOrDefault(TableId.of(entry), Set.of())) {
      List<Object> values = valuesOf(before(entry), key.childColumns());
      if (isParent(key, values)
          && (entry.operation() == Operation.DELETE || clears(entry, key, values))) {
        columns.addAll(key.childColumns());
      }
    }
    return columns;
  }

  private boolean isParent(IncomingForeignKey key, List<Object> values) throws SQLException {
    for (List<Object> parent : references.getOrDefault(reference(key, values), Set.of())) {
      boolean equal = true;
      for (int i = 0; i < values.size() && equal; i++) {
        equal =
            ValueEquality.test(parent.get(i), values.get(i))
                || tables
                    .find(connection, key.parent())
                    .areEqual(connection, key.parentColumns().get(i), parent.get(i), values.get(i));
      }
      if (equal) {
        return true;
      }
    }
    return false;
  }

  // A row that the application moved to another parent stays there.
  private boolean clears(AuditEntry update, IncomingForeignKey key, List<Object> before)
      throws SQLException {
    List<Object> after = valuesOf(after(update), key.childColumns());
    return after.isEmpty()
        || (key.setsOnDelete()
            && update.statementId() == deletion.statementId()
            && !ValueEquality.test(before, after));
  }

  private boolean refersAgain(AuditEntry entry, List<String> columns) throws SQLException {
    if (context.shapes().get(connection, entry.shapeId()).keyless()) {
      CurrentColumns current = columnsOf(entry);
      return laterChanges
          .computeIfAbsent(
              TableId.of(entry),
              id -> new LaterChanges(connection, context, current, later -> false))
          .takeAdded(entry, before(entry));
    }
    List<AuditEntry> latest = new ArrayList<>();
    new RowAddress(TableId.of(entry), entry.rowKey())
        .entries(context.trail())
        .scan(connection, false, 1, later -> !latest.add(later));
    return !latest.isEmpty()
        && ValueEquality.test(
            valuesOf(before(entry), columns), valuesOf(after(latest.get(0)), columns));
  }

  private Map<String, @Nullable Object> before(AuditEntry entry) throws SQLException {
    return HistoryEntry.orEmpty(withCurrentColumns(entry).before());
  }

  private Map<String, @Nullable Object> after(AuditEntry entry) throws SQLException {
    return HistoryEntry.orEmpty(withCurrentColumns(entry).after());
  }

  private AuditEntry withCurrentColumns(AuditEntry entry) throws SQLException {
    return columnsOf(entry).toCompare(entry).entry();
  }

  private CurrentColumns columnsOf(AuditEntry entry) throws SQLException {
    TableId id = TableId.of(entry);
    CurrentColumns columns = columnsByTable.get(id);
    if (columns == null) {
      columns =
          new CurrentColumns(
              connection,
              context,
              tables.find(connection, id),
              context.completenessSince(connection, id, entry.changedAt()));
      columnsByTable.put(id, columns);
    }
    return columns;
  }

  /**
   * Returns the columns' values, or an empty list if any is NULL, since such a foreign key refers
   * to nothing.
   */
  private static List<Object> valuesOf(Map<String, @Nullable Object> image, List<String> columns) {
    List<Object> values = columns.stream().flatMap(it -> Stream.ofNullable(image.get(it))).toList();
    return values.size() == columns.size() ? values : List.of();
  }

  private static Reference reference(IncomingForeignKey key, List<Object> values) {
    return new Reference(key, values.stream().map(RemovedChildren::fold).toList());
  }

  private static Object fold(Object value) {
    if (value instanceof String text) {
      return Normalizer.normalize(text, Normalizer.Form.NFKD)
          .replaceAll("\\p{M}", "")
          .toUpperCase(Locale.ROOT)
          .stripTrailing();
    }
    return value instanceof BigDecimal number ? number.stripTrailingZeros() : value;
  }
}
