package io.afterimage.jdbc.internal.apply;

import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Counts, updates and deletes rows by their exact values. Without an index each such statement
 * reads the whole table, so after many of them the table is read once into {@link ScannedRows}.
 *
 * <p>An instance either counts, while nothing is written, or writes.
 */
final class RowsByValues implements AutoCloseable {
  // Reading and encoding all rows takes about as long as this many searches of the table.
  private static final int SEARCHES_BEFORE_SCAN = 100;

  /** A part of a statement, with its parameters. */
  private record Clause(String sql, List<@Nullable Object> parameters) {
    Clause around(String before, String after) {
      return new Clause(before + sql + after, parameters);
    }

    Clause then(Clause next) {
      List<@Nullable Object> all = new ArrayList<>(parameters);
      all.addAll(next.parameters);
      return new Clause(sql + next.sql, all);
    }
  }

  /** The searches of one table by one set of columns. */
  private static final class Searches {
    long count;
    boolean indexed;
    @Nullable ScannedRows scanned;
  }

  private final Connection connection;
  private final Dialect dialect;
  private final Map<List<Object>, Searches> searches = new HashMap<>();

  RowsByValues(Connection connection, Dialect dialect) {
    this.connection = connection;
    this.dialect = dialect;
  }

  EqualRows count(LiveTable table, Map<String, @Nullable Object> values, List<String> hidden)
      throws SQLException {
    Searches known = searchesOf(table, values, hidden);
    if (known.scanned == null) {
      countSearch(known, table, values, hidden);
    }
    if (known.scanned != null) {
      return known.scanned.get(table.identification().idOf(values));
    }
    Clause condition = matching(table, values);
    long count = count(table, condition);
    Optional<Map<String, @Nullable Object>> first =
        count == 0 || hidden.isEmpty() ? Optional.empty() : first(table, condition);
    if (first.isEmpty()) {
      return new EqualRows(count, Map.of(), false);
    }
    Map<String, @Nullable Object> whole = new LinkedHashMap<>(values);
    hidden.forEach(name -> whole.put(name, first.get().get(name)));
    return new EqualRows(
        count,
        EqualRows.one(table, whole, hidden).hidden(),
        count > 1 && count(table, matching(table, whole)) < count);
  }

  private long count(LiveTable table, Clause condition) throws SQLException {
    String query = "SELECT COUNT(*) FROM " + table.sql() + " WHERE " + condition.sql;
    return Jdbc.withoutValues(
        "read " + table,
        () -> Jdbc.one(connection, query, row -> row.getLong(1), condition.parameters.toArray()));
  }

  /** Whether a row has these values. */
  boolean exists(LiveTable table, Map<String, @Nullable Object> values) throws SQLException {
    return first(table, matching(table, values)).isPresent();
  }

  private Optional<Map<String, @Nullable Object>> first(LiveTable table, Clause condition)
      throws SQLException {
    String clauses = "WHERE " + condition.sql + dialect.fragments().limit(1);
    List<Object> parameters = condition.parameters.stream().map(Objects::requireNonNull).toList();
    return Jdbc.withoutValues(
            "read " + table,
            () -> dialect.rows().select(connection, table.withAllColumns(), clauses, parameters))
        .stream()
        .findFirst()
        .map(image -> Json.readObject(image.row()));
  }

  /** Updates or deletes one of the rows that the change expects. Returns false if there is none. */
  boolean write(RowChange given) throws SQLException {
    LiveTable table = given.table();
    RowChange change = table.columns().withOwnNames(given);
    Map<String, @Nullable Object> values = change.keyBefore();
    Clause start = new Clause("DELETE FROM " + table.sql() + " ", List.of());
    Clause rest = new Clause("", List.of());
    boolean keepsValues = false;
    if (change.operation() == Operation.UPDATE) {
      Map<String, @Nullable Object> assigned = assignedBy(change);
      if (assigned.keySet().stream().noneMatch(change::changes)) {
        return exists(table, values);
      }
      start = update(table, assigned);
      keepsValues = values.keySet().stream().noneMatch(change::changes);
      if (keepsValues) {
        // Otherwise two such updates would find the same row.
        rest = matching(table, assigned).around(" AND CASE WHEN ", " THEN 0 ELSE 1 END = 1");
      }
    }
    // Of rows that differ only in an auto-updated column, the one that the change names is
    // preferred.
    Map<String, @Nullable Object> preferred = new LinkedHashMap<>(values);
    for (LiveColumn column : table.columns().byColumn(change.before()).keySet()) {
      if (column.isWritable() && table.identification().isAutoUpdated(column)) {
        preferred.put(column.name(), change.before().get(column.name()));
      }
    }
    return writeOne(table, start, preferred, rest)
        || (preferred.size() > values.size() && writeOne(table, start, values, rest))
        || (keepsValues && exists(table, values));
  }

  // A column with ON UPDATE is assigned even if it is unchanged, so that it keeps the image's
  // value.
  private Map<String, @Nullable Object> assignedBy(RowChange update) throws SQLException {
    Map<String, @Nullable Object> assigned = new LinkedHashMap<>();
    for (LiveColumn column : update.table().columns().byColumn(update.after()).keySet()) {
      if (column.isWritable()
          && (update.changes(column.name()) || column.column().is(Column.Trait.SET_ON_UPDATE))) {
        assigned.put(column.name(), update.after().get(column.name()));
      }
    }
    return update.table().largeObjects().store(connection, assigned, Map.of());
  }

  private Clause update(LiveTable table, Map<String, @Nullable Object> assigned)
      throws SQLException {
    StringJoiner sql = new StringJoiner(", ", "UPDATE " + table.sql() + " SET ", " ");
    List<@Nullable Object> parameters = new ArrayList<>();
    for (Map.Entry<LiveColumn, @Nullable Object> value :
        table.columns().byColumn(assigned).entrySet()) {
      LiveColumn column = value.getKey();
      sql.add(table.columns().quoted(column) + " = " + column.marker());
      parameters.add(column.parameter(connection, value.getValue()));
    }
    return new Clause(sql.toString(), parameters);
  }

  private boolean writeOne(
      LiveTable table, Clause start, Map<String, @Nullable Object> values, Clause rest)
      throws SQLException {
    Clause condition = matching(table, values).then(rest);
    Optional<String> hasRowId = dialect.fragments().hasRowId();
    if (hasRowId.isPresent()) {
      Searches known = searchesOf(table, values, List.of());
      Optional<List<String>> rowId =
          known.scanned == null
              ? Optional.empty()
              : known.scanned.take(table.identification().idOf(values));
      // The row may have changed since the scan, so its values are compared too.
      if (rowId.isPresent()) {
        Clause where =
            new Clause("WHERE " + hasRowId.get() + " AND ", new ArrayList<>(rowId.get()));
        if (execute(table, start.then(where).then(condition))) {
          return true;
        }
      }
      countSearch(known, table, values, List.of());
    }
    String where = dialect.fragments().oneRowWhere(table.sql(), condition.sql);
    return execute(table, start.then(new Clause(where, condition.parameters)));
  }

  private boolean execute(LiveTable table, Clause statement) throws SQLException {
    return table.write(connection, statement.sql, statement.parameters) > 0;
  }

  private Clause matching(LiveTable table, Map<String, @Nullable Object> values)
      throws SQLException {
    List<Object> parameters = new ArrayList<>();
    String sql = table.columns().exactMatch(connection, values, parameters);
    return new Clause(sql, new ArrayList<>(parameters));
  }

  private Searches searchesOf(
      LiveTable table, Map<String, @Nullable Object> values, List<String> hidden) {
    return searches.computeIfAbsent(
        List.of(table.id(), List.copyOf(values.keySet()), hidden), first -> new Searches());
  }

  private void countSearch(
      Searches known, LiveTable table, Map<String, @Nullable Object> values, List<String> hidden)
      throws SQLException {
    if (known.indexed || ++known.count % SEARCHES_BEFORE_SCAN != 0) {
      return;
    }
    known.indexed =
        !Collections.disjoint(LiveIndexes.read(connection, table.id()).leading(), values.keySet());
    if (!known.indexed) {
      if (known.scanned != null) {
        known.scanned.close();
      }
      known.scanned = new ScannedRows();
      known.scanned.read(connection, dialect, table, values.keySet(), hidden);
    }
  }

  @Override
  public void close() throws SQLException {
    for (Searches each : searches.values()) {
      if (each.scanned != null) {
        each.scanned.close();
      }
    }
  }
}
