package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.scan.Change;
import io.afterimage.jdbc.internal.spi.Execution;
import io.afterimage.jdbc.internal.spi.Stamp;
import io.afterimage.jdbc.internal.store.Jdbc;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import org.h2.engine.SessionLocal;
import org.h2.value.Value;
import org.jspecify.annotations.Nullable;

/** Writes the entries of one execution, a bounded chunk at a time. */
final class EntryWriter implements RowChange.Listener {
  private static final int MOST_ENTRIES = 500;
  private static final int MOST_CHARACTERS = 1 << 20;

  /** The key of the transaction's id among its notes. */
  private enum Note {
    TRANSACTION_ID
  }

  private record Entry(
      AuditedTable table,
      String key,
      @Nullable String oldKey,
      Change operation,
      @Nullable String oldRow,
      @Nullable String newRow,
      @Nullable String masked) {}

  private final TrailNames names;
  private final Execution execution;
  private final List<Entry> pending = new ArrayList<>();
  private long characters;
  private @Nullable OffsetDateTime time;

  EntryWriter(TrailNames names, Execution execution) {
    this.names = names;
    this.execution = execution;
  }

  /**
   * Forgets the id of a transaction that has ended unseen, as under JTA. Call it before a write.
   */
  static void checkTransaction(Execution execution) throws SQLException {
    Map<Object, Object> notes = execution.transaction().lasting();
    if (notes.containsKey(Note.TRANSACTION_ID)
        && !H2Session.of(execution.connection()).hasUncommittedWrites()) {
      notes.remove(Note.TRANSACTION_ID);
    }
  }

  @Override
  public void cascaded(RowChange change) throws SQLException {
    written(change);
  }

  @Override
  public void written(RowChange change) throws SQLException {
    AuditedTable table = change.table().audited();
    if (table == null
        || !table.records(change.kind())
        || (table.skipUnchanged()
            && !change.changes(table.recorded())
            && !change.changes(table.masked()))) {
      return;
    }
    String key = change.latest().json(table.key());
    String oldKey = change.before() == null ? key : change.before().json(table.key());
    pending.add(
        new Entry(
            table,
            key,
            oldKey.equals(key) ? null : oldKey,
            change.kind(),
            image(table, change.before()),
            image(table, change.after()),
            table.masked().isEmpty()
                ? null
                : object(table.masked(), c -> String.valueOf(change.changes(List.of(c))))));
    if (pending.size() >= MOST_ENTRIES || characters >= MOST_CHARACTERS) {
      flush();
    }
  }

  private @Nullable String image(AuditedTable table, @Nullable Row row) {
    return row == null ? null : object(table.recorded(), row::json);
  }

  private String object(List<Column> columns, Function<Column, String> value) {
    StringJoiner json = new StringJoiner(",", "{", "}");
    columns.forEach(column -> json.add(Json.quote(column.name()) + ":" + value.apply(column)));
    characters += json.length();
    return json.toString();
  }

  /** Writes what is pending. */
  void flush() throws SQLException {
    if (pending.isEmpty()) {
      return;
    }
    H2Session session = H2Session.of(execution.connection());
    // In PostgreSQL mode, the values that we draw from sequences would become LASTVAL().
    SessionLocal embedded = session.embedded();
    Value lastIdentity = embedded == null ? null : embedded.getLastIdentity();
    try {
      time = time == null ? session.now() : time;
      insert(transactionId(), time);
    } catch (SQLException e) {
      // H2's message quotes the values, so it is neither repeated nor chained.
      throw new SQLException(
          "Could not write to the trail %s, so the change was undone. H2's error code is %s."
              .formatted(names.sql(), e.getErrorCode()),
          e.getSQLState(),
          e.getErrorCode());
    } finally {
      if (embedded != null) {
        embedded.setLastIdentity(lastIdentity);
      }
    }
    pending.clear();
    characters = 0;
  }

  // TRANSACTION_ID() is null in an in-memory database.
  private long transactionId() throws SQLException {
    Map<Object, Object> notes = execution.transaction().lasting();
    Object id = notes.get(Note.TRANSACTION_ID);
    if (id == null) {
      String next = "SELECT NEXT VALUE FOR " + names.sql(TrailNames.TX_SEQUENCE);
      id = Jdbc.one(execution.connection(), next, row -> row.getLong(1));
      notes.put(Note.TRANSACTION_ID, id);
    }
    return (Long) id;
  }

  private void insert(long transactionId, OffsetDateTime changedAt) throws SQLException {
    String sql =
        "INSERT INTO "
            + names.sql()
            + " (tx_id, statement_id, changed_at, tx_name, app_user, tags, table_schema, table_name,"
            + " shape_id, row_key, old_row_key, operation, old_row, new_row, masked_columns, db_user)"
            + " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
            + H2Schema.USER
            + ")";
    Stamp stamp = execution.stamp();
    try (PreparedStatement insert = execution.connection().prepareStatement(sql)) {
      insert.setLong(1, transactionId);
      insert.setLong(2, stamp.statement());
      insert.setObject(3, changedAt);
      insert.setString(4, stamp.transactionName());
      insert.setString(5, stamp.user());
      insert.setString(6, stamp.tags());
      for (Entry entry : pending) {
        insert.setString(7, entry.table.relation().schema());
        insert.setString(8, entry.table.relation().name());
        insert.setLong(9, entry.table.shape().id());
        insert.setString(10, entry.key);
        insert.setString(11, entry.oldKey);
        insert.setString(12, entry.operation.name());
        insert.setString(13, entry.oldRow);
        insert.setString(14, entry.newRow);
        insert.setString(15, entry.masked);
        insert.addBatch();
      }
      execution.executeBatch(insert);
    }
  }
}
