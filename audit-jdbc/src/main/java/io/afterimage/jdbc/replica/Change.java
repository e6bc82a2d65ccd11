package io.afterimage.jdbc.replica;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.value.ImageValue;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.temporal.Temporal;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A change on its way to the replica. It is immutable: a {@link ChangeHandler} derives others from
 * it, and applies any number of them. Names of columns are matched whatever their letter case.
 */
public final class Change {
  /** The destination's, in which it is applied. */
  interface Transaction {
    Connection connection();

    void apply(Change change) throws SQLException;
  }

  /** What all changes that are derived from one entry share. */
  record Origin(AuditEntry entry, long order, Transaction transaction) {}

  private final Origin origin;
  private final Operation operation;
  private final TableId table;
  private final List<String> key;
  private final Map<String, @Nullable Object> before;
  private final Map<String, @Nullable Object> after;

  Change(
      Origin origin,
      Operation operation,
      TableId table,
      List<String> key,
      Map<String, @Nullable Object> before,
      Map<String, @Nullable Object> after) {
    this.origin = origin;
    this.operation = operation;
    this.table = table;
    this.key = key;
    this.before = Collections.unmodifiableMap(before);
    this.after = Collections.unmodifiableMap(after);
  }

  /** Returns the entry that it comes from, as that was in the source. */
  public AuditEntry entry() {
    return origin.entry;
  }

  /** Returns the entry's place among all that this replica has taken, from 1. */
  public long applyOrder() {
    return origin.order;
  }

  /** Returns what is done to the row. A SNAPSHOT is an insert that accepts an equal row. */
  public Operation operation() {
    return operation;
  }

  /** Returns the destination's schema. */
  public String schema() {
    return table.schema();
  }

  /** Returns the destination's table. */
  public String table() {
    return table.name();
  }

  /**
   * Returns what the row must hold, decoded as by {@link AuditEntry#before}; empty for a new row.
   */
  public Map<String, @Nullable Object> before() {
    return before;
  }

  /** Returns what the row is to hold; empty for a delete. */
  public Map<String, @Nullable Object> after() {
    return after;
  }

  List<String> key() {
    return key;
  }

  /**
   * Returns the connection to the destination, for SQL in the same transaction. It must not be
   * committed or closed.
   */
  public Connection connection() {
    return origin.transaction.connection();
  }

  /**
   * Returns a copy with another operation. An image that it needs and this lacks is taken from the
   * other side, so a delete becomes an insert of the deleted row.
   */
  public Change withOperation(Operation other) {
    boolean isNew = other == Operation.INSERT || other == Operation.SNAPSHOT;
    // The source's key says nothing about a table that collects several versions of a row.
    return new Change(
        origin,
        other,
        table,
        isNew && other != operation ? List.of() : key,
        isNew ? Map.of() : before.isEmpty() ? after : before,
        other == Operation.DELETE ? Map.of() : after.isEmpty() ? before : after);
  }

  /** Returns a copy for a table in another schema. */
  public Change withSchema(String schema) {
    return new Change(origin, operation, new TableId(schema, table.name()), key, before, after);
  }

  /**
   * Returns a copy for another table. If it inserts, only that table's own primary key can make it
   * a conflict.
   */
  public Change withTable(String name) {
    return new Change(
        origin,
        operation,
        new TableId(table.schema(), name),
        before.isEmpty() ? List.of() : key,
        before,
        after);
  }

  /**
   * Returns a copy that writes this value. The column's earlier value is no longer compared, unless
   * it is a part of the key.
   *
   * @param value null, text, a number, a truth, bytes, a UUID, or a date or time of {@code
   *     java.time}
   */
  public Change with(String column, @Nullable Object value) {
    Change rest = without(column);
    Map<String, @Nullable Object> written = new LinkedHashMap<>(rest.after);
    String name = key.stream().filter(column::equalsIgnoreCase).findFirst().orElse(column);
    if (operation != Operation.DELETE) {
      // A time is left until its column is known.
      written.put(name, value == null || value instanceof Temporal ? value : ImageValue.of(value));
    }
    return new Change(
        origin, operation, table, key, key.contains(name) ? before : rest.before, written);
  }

  /** Returns a copy that neither compares nor writes this column. */
  public Change without(String column) {
    return renaming(name -> name.equalsIgnoreCase(column) ? null : name);
  }

  /** Returns a copy in which a column has another name. */
  public Change withColumnRenamed(String column, String newName) {
    return renaming(name -> name.equalsIgnoreCase(column) ? newName : name);
  }

  /**
   * Makes this change in the destination, in the transaction of the others. Where constraints need
   * it, that happens after later changes.
   */
  public void apply() throws SQLException {
    origin.transaction.apply(this);
  }

  private Change renaming(Function<String, @Nullable String> rename) {
    List<String> renamedKey =
        key.stream().map(name -> Objects.requireNonNullElse(rename.apply(name), name)).toList();
    return new Change(
        origin, operation, table, renamedKey, renamed(before, rename), renamed(after, rename));
  }

  private static Map<String, @Nullable Object> renamed(
      Map<String, @Nullable Object> image, Function<String, @Nullable String> rename) {
    Map<String, @Nullable Object> result = new LinkedHashMap<>();
    image.forEach(
        (name, value) -> {
          String newName = rename.apply(name);
          if (newName != null) {
            result.put(newName, value);
          }
        });
    return result;
  }

  /** Leaves out the values, because this text ends up in logs. */
  @Override
  public String toString() {
    return "Change[" + operation + " " + table + ", from entry " + entry().id() + "]";
  }
}
