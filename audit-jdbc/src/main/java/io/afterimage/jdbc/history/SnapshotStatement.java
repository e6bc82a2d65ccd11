package io.afterimage.jdbc.history;

import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.spi.TypeMapping;
import io.afterimage.jdbc.internal.spi.common.EntryContext;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.PageLimit;
import io.afterimage.jdbc.internal.store.Sequences;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** Writes SNAPSHOT entries that have one transaction id, statement id and time. */
final class SnapshotStatement {
  private static final String COLUMNS =
      "tx_id, statement_id, changed_at, table_schema, table_name, shape_id, operation, app_user, db_user, tx_name, job_run_id, row_key, new_row, masked_columns, tags";

  private final Connection connection;
  private final Dialect dialect;
  private final TrailNames names;
  private final AuditedTable table;
  private final EntryContext context;
  private final String user;
  private final IntConsumer written;
  private final long transaction;
  private final Object now;
  private final Map<String, Boolean> masked = new LinkedHashMap<>();
  private final List<List<@Nullable Object>> entries = new ArrayList<>();
  private final PageLimit limit = new PageLimit();

  /**
   * Create this once the rows are locked, so that its time follows their last changes.
   *
   * @param written receives the number of entries after each page
   */
  SnapshotStatement(
      Connection connection,
      Trail trail,
      AuditedTable table,
      EntryContext context,
      String user,
      IntConsumer written)
      throws SQLException {
    this.connection = connection;
    this.dialect = trail.dialect();
    this.names = trail.names();
    this.table = table;
    this.context = context;
    this.user = user;
    this.written = written;
    this.transaction = Sequences.next(connection, dialect, names, TrailNames.TX_SEQUENCE);
    this.now = dialect.types().time(dialect.types().now(connection));
    table.masked().forEach(column -> masked.put(column.name(), true));
  }

  void add(RowReader.Image row) throws SQLException {
    entries.add(
        Arrays.<@Nullable Object>asList(
            transaction,
            transaction,
            now,
            table.relation().schema(),
            table.relation().name(),
            table.shape().id(),
            Operation.SNAPSHOT.name(),
            context.user(),
            user,
            context.transactionName(),
            context.job(),
            row.key(),
            row.row(),
            masked.isEmpty() ? null : Json.write(masked),
            context.tags()));
    if (limit.fills(row.row().length())) {
      flush();
    }
  }

  void flush() throws SQLException {
    if (entries.isEmpty()) {
      return;
    }
    TypeMapping values = dialect.types();
    String insert =
        "INSERT INTO %s (id, %s) VALUES (%s, %s, %5$s, %5$s, %5$s)"
            .formatted(
                names.sql(),
                COLUMNS,
                dialect.fragments().nextEntryId(names.sql(TrailNames.ID_SEQUENCE)),
                Jdbc.markers(12),
                values.marker(values.nearest(ValueType.JSON)));
    Jdbc.withoutValues(
        "record the baseline of " + table, () -> Jdbc.batch(connection, insert, entries));
    written.accept(entries.size());
    entries.clear();
  }
}
