package io.afterimage.jdbc.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditConfigException;
import io.afterimage.AuditContext;
import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.ParentsFirst;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableDefinition;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.history.BaselineView;
import io.afterimage.jdbc.internal.history.KeyObservation;
import io.afterimage.jdbc.internal.history.KeyTimeline;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.ObservationGrouper;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.metadata.CapturePreconditions;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.spi.common.EntryContext;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.EventTable;
import io.afterimage.jdbc.internal.store.OwnTransactions;
import io.afterimage.jdbc.internal.store.PageLimit;
import io.afterimage.jdbc.internal.store.ShapeWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Records one table's rows as SNAPSHOT entries. Each entry is written while its row is locked, so
 * it is correctly ordered among that row's changes. To avoid deadlocks, the writer never waits for
 * one row lock while it holds another.
 */
final class BaselineWriter {

  private final Connection connection;
  private final HistoryContext context;
  private final Dialect dialect;
  private final TrailNames names;
  private final AuditedTable table;
  private final LiveRows rows;
  private final EntryContext entryContext = EntryContext.of(AuditContext.current().orElse(null));
  private final String user;
  private final List<String> pending = new ArrayList<>();
  private final PageLimit limit = new PageLimit();
  private long recorded;

  private BaselineWriter(Connection connection, HistoryContext context, AuditedTable table)
      throws SQLException {
    this.connection = connection;
    this.context = context;
    this.dialect = context.trail().dialect();
    this.names = context.trail().names();
    this.table = table;
    this.rows = new LiveRows(connection, context.trail(), table);
    this.user = Jdbc.strings(connection, dialect.fragments().userQuery()).get(0);
  }

  /**
   * Records the named tables, or all if none is named, and returns the number of rows. The
   * connection must be in autocommit mode.
   */
  static long take(Connection connection, HistoryContext context, List<String> names)
      throws SQLException {
    Catalog catalog = LiveRows.catalog(connection, context.trail());
    catalog.checkConfiguration();
    List<AuditedTable> tables =
        new ArrayList<>(names.isEmpty() ? ParentsFirst.of(catalog) : List.of());
    for (String name : names) {
      AuditedTable table =
          LiveRows.find(catalog, RowAddress.table(connection, context.trail(), name));
      if (table == null) {
        throw new IllegalArgumentException(name + " is not among the tables that are audited now.");
      }
      tables.add(table);
    }
    long total = 0;
    for (AuditedTable table : tables) {
      Refusal refusal = table.problem() == null ? null : CapturePreconditions.forWrites(table);
      if (refusal != null) {
        throw refusal;
      }
      total += new BaselineWriter(connection, context, table).record(catalog);
    }
    return total;
  }

  private long record(Catalog catalog) throws SQLException {
    requireSameHiddenColumns();
    new ShapeWriter(names, dialect).store(connection, table.shape());
    TableId id = TableId.of(table.relation());
    TableDefinition definition = dialect.types().definitionsOf(connection, List.of(id)).get(id);
    Instant began = dialect.types().now(connection);
    Map<String, Object> detail = new TreeMap<>(Map.of("began", began.toString()));
    if (table.hasUniqueKey()) {
      recordByKey(catalog);
    } else {
      detail.put(BaselineView.MEMBER, BaselineView.take(connection, context.trail(), id).toJson());
      new SharedKeyBaseline(connection, context.trail(), catalog, table, this::newStatement)
          .record(this::reportProgress);
    }
    detail.put("rows", recorded);
    if (definition != null) {
      detail.put(TableDefinition.MEMBER, definition.toJson());
    }
    new EventTable(context.trail())
        .add(
            connection,
            EventTable.Kind.BASELINE,
            table.relation(),
            Json.write(detail),
            entryContext);
    return recorded;
  }

  private void recordByKey(Catalog catalog) throws SQLException {
    try (ObservationGrouper keys = new ObservationGrouper()) {
      OwnTransactions.run(
          connection,
          () -> {
            LiveRows.scan(
                connection, dialect, catalog, table, row -> keys.add(withSizeAsImage(row)));
            return true;
          });
      keys.replay(
          first ->
              new KeyTimeline() {

                @Override
                protected void onEnd(@Nullable KeyObservation liveRow, int count)
                    throws SQLException {
                  pending.add(first.key());
                  String size = requireNonNull(requireNonNull(liveRow).after());
                  if (limit.fills(Long.parseLong(size) * count)) {
                    flush();
                  }
                }
              });
    }
    flush();
  }

  // The row is read again once it is locked. Until then only its size is needed, to limit the size
  // of each batch.
  private static KeyObservation withSizeAsImage(KeyObservation row) {
    String size = Integer.toString(requireNonNull(row.after()).length());
    return KeyObservation.live(row.table(), row.shape(), row.key(), size);
  }

  // The command line may have another configuration than the application, and must not record a
  // column that the application hides.
  private void requireSameHiddenColumns() throws SQLException {
    StoredShape shape =
        context
            .completenessSince(connection, TableId.of(table.relation()), Instant.MAX)
            .shapeAt(Instant.MAX);
    for (Column column : table.recorded()) {
      if (shape != null
          && shape.types().containsKey(column.name())
          && !shape.recorded().contains(column.name())) {
        throw new AuditConfigException(
            "The application hides the column %s of %s, and this configuration would record it. Use the application's, or restart that first."
                .formatted(column.name(), table));
      }
    }
  }

  private void flush() throws SQLException {
    String lock = dialect.fragments().forShare();
    Set<String> lockedByOthers = new LinkedHashSet<>(pending);
    OwnTransactions.run(
            connection,
            () -> insert(rows.select(connection, pending, lock + dialect.fragments().skipLocked())))
        .forEach(row -> lockedByOthers.remove(row.key()));
    for (String key : lockedByOthers) {
      OwnTransactions.run(connection, () -> insert(rows.select(connection, List.of(key), lock)));
    }
    pending.clear();
    reportProgress();
  }

  private List<RowReader.Image> insert(List<RowReader.Image> locked) throws SQLException {
    if (locked.isEmpty()) {
      return locked;
    }
    SnapshotStatement statement = newStatement();
    for (RowReader.Image row : locked) {
      statement.add(row);
    }
    statement.flush();
    return locked;
  }

  private SnapshotStatement newStatement() throws SQLException {
    return new SnapshotStatement(
        connection, context.trail(), table, entryContext, user, count -> recorded += count);
  }

  private void reportProgress() {
    context.progress().report("rows of " + table + " recorded", recorded);
  }
}
