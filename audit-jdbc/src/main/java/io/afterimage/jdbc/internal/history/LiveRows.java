package io.afterimage.jdbc.internal.history;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.spi.common.EqualityOperator;
import io.afterimage.jdbc.internal.store.OwnTransactions;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.value.LargeObjectValue;
import io.afterimage.jdbc.internal.value.ValueEquality;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds an audited table's rows by keys from the trail. */
public final class LiveRows {
  /** Stands for a column of the key where none is searchable. */
  public static final int NO_COLUMN = -1;

  // The types that every database can compare, and whose values find their own rows again.
  private static final Set<ValueType.Kind> SEARCHABLE =
      EnumSet.of(
          ValueType.Kind.BOOLEAN,
          ValueType.Kind.INTEGER,
          ValueType.Kind.DECIMAL,
          ValueType.Kind.CHAR,
          ValueType.Kind.TEXT,
          ValueType.Kind.BINARY,
          ValueType.Kind.DATE,
          ValueType.Kind.TIMESTAMP,
          ValueType.Kind.UUID);

  private final Dialect dialect;
  private final TrailNames names;
  private final AuditedTable table;
  private final List<ValueType> types = new ArrayList<>();
  private final List<EqualityOperator> equalities = new ArrayList<>();

  public LiveRows(Connection connection, Trail trail, AuditedTable table) throws SQLException {
    this.dialect = trail.dialect();
    this.names = trail.names();
    this.table = table;
    for (Column column : table.key()) {
      types.add(dialect.types().forCopy(connection, column.type()).named(column.type()));
      equalities.add(dialect.types().equality(connection, column.type()));
    }
  }

  /**
   * Reads the current metadata of the audited tables. The connection must be in autocommit mode.
   */
  public static Catalog catalog(Connection connection, Trail trail) throws SQLException {
    return new AuditRuntime(connection, trail).currentCatalog(connection);
  }

  public static @Nullable AuditedTable find(Catalog catalog, TableId table) {
    return catalog.auditedTables().stream()
        .filter(each -> each.problem() == null && TableId.of(each.relation()).equals(table))
        .findFirst()
        .orElse(null);
  }

  /** Like {@link #find}, but also returns null for a table that {@link #isWithheld}. */
  public static @Nullable AuditedTable findReadable(Trail trail, Catalog catalog, TableId table) {
    AuditedTable found = find(catalog, table);
    return found == null || isWithheld(trail, found) ? null : found;
  }

  /** Whether a query of the table neither fails for lack of a privilege nor leaves out rows. */
  public static boolean showsAllRows(@Nullable AuditedTable table) {
    return table != null && table.layout().whyUnreadable() == null;
  }

  /**
   * Whether the database user lacks SELECT on the table, and granting it would expose masked or
   * excluded columns. History then relies on the entries alone. Any other missing privilege is an
   * error.
   */
  private static boolean isWithheld(Trail trail, AuditedTable table) {
    return !trail.dialect().schema().readGrants().hasColumnPrivileges()
        && table.layout().whyUnreadable() != null
        && !table.showsAllColumns();
  }

  /**
   * Returns why verification cannot read the table's rows, or null if it can. If the user only
   * lacks a privilege that is safe to grant, this throws an exception that names the remedy.
   */
  public static @Nullable String whyUnverifiable(
      Connection connection, Trail trail, AuditedTable table) throws SQLException {
    AuditedTable.Problem problem = table.problem();
    if (problem != null) {
      return problem.cause();
    } else if (isWithheld(trail, table)) {
      return "the database user lacks SELECT on it, which would also show its masked and excluded columns";
    }
    try {
      trail.dialect().rows().select(connection, table, "WHERE 1 = 0", List.of());
    } catch (SQLException e) {
      throw new SQLException(
          "Verifying needs SELECT on %s, which afterimage script --auditor USER grants. The database said: %s"
              .formatted(table, e.getMessage()),
          e.getSQLState(),
          e);
    }
    return trail.dialect().schema().rowSecurity().hidesRows(connection, table.relation())
        ? table.layout().whyUnreadable()
        : null;
  }

  /** Whether a row has this key now. The connection must be in autocommit mode. */
  public static boolean exists(Connection connection, Trail trail, RowAddress address)
      throws SQLException {
    AuditedTable table = findReadable(trail, catalog(connection, trail), address.table());
    return table != null
        && new LiveRows(connection, trail, table).imageUnder(connection, address.key()) != null;
  }

  /**
   * Returns the image of the row with exactly this key, or null. A key that is equal only under the
   * column's collation, such as one in another letter case, does not match.
   */
  public @Nullable String imageUnder(Connection connection, String key) throws SQLException {
    AtomicReference<@Nullable String> first = new AtomicReference<>();
    forEachUnder(connection, key, row -> first.compareAndSet(null, row.row()));
    return first.get();
  }

  /** Visits all rows with exactly this key. The visitor must not use the connection. */
  void forEachUnder(Connection connection, String key, RowReader.Visitor visitor)
      throws SQLException {
    List<@Nullable Object> parts = KeyText.parts(key);
    RowReader.Visitor exact =
        row -> {
          if (row.key().equals(key) || ValueEquality.test(KeyText.parts(row.key()), parts)) {
            visitor.accept(row);
          }
        };
    if (table.hasUniqueKey()) {
      for (RowReader.Image row : select(connection, List.of(key), "")) {
        exact.accept(row);
      }
    } else if (parts.size() == types.size()) {
      List<Object> parameters = new ArrayList<>();
      StringJoiner all = new StringJoiner(" AND ").add("1 = 1");
      for (int i : searchableColumns()) {
        all.add(anyOf(connection, i, Collections.singletonList(parts.get(i)), parameters));
      }
      stream(connection, all.toString(), parameters, exact);
    }
  }

  /** The positions in the key of the columns that a query can compare with values. */
  public List<Integer> searchableColumns() {
    return IntStream.range(0, types.size())
        .filter(i -> !table.keyless() || SEARCHABLE.contains(types.get(i).kind()))
        .boxed()
        .toList();
  }

  /**
   * Visits the rows that have one of the values in a searchable column, and possibly others. The
   * visitor must not use the connection.
   */
  public void forEachWithAnyOf(
      Connection connection,
      int column,
      List<@Nullable Object> values,
      String lock,
      RowReader.Visitor visitor)
      throws SQLException {
    List<Object> parameters = new ArrayList<>();
    String condition =
        column == NO_COLUMN ? "1 = 1" : anyOf(connection, column, values, parameters);
    stream(connection, condition + lock, parameters, visitor);
  }

  private boolean mayBeCut(Object keyPart) {
    return table.keyless()
        && keyPart instanceof String text
        && text.length() >= AuditedTable.MAX_KEY_CHARACTERS;
  }

  // A value that cannot be bound, such as a zero date, is found by reading all rows.
  private String anyOf(
      Connection connection, int index, List<@Nullable Object> values, List<Object> parameters)
      throws SQLException {
    String column = names.quoted(table.key().get(index).name());
    List<Object> bound = new ArrayList<>();
    for (Object value : values) {
      if (value != null) {
        Optional<?> parameter = dialect.types().parameter(connection, types.get(index), value);
        if (parameter.isEmpty() || mayBeCut(value)) {
          return "1 = 1";
        }
        bound.add(parameter.get());
      }
    }
    StringJoiner any = new StringJoiner(" OR ", "(", ")");
    if (!bound.isEmpty()) {
      String marker = dialect.types().marker(types.get(index));
      any.add(equalities.get(index).toAnyOf(column, Collections.nCopies(bound.size(), marker)));
      parameters.addAll(bound);
    }
    return (bound.size() < values.size() ? any.add(column + " IS NULL") : any).toString();
  }

  private void stream(
      Connection connection, String condition, List<Object> parameters, RowReader.Visitor visitor)
      throws SQLException {
    OwnTransactions.joinOrRun(
        connection,
        () -> {
          dialect.rows().stream(connection, table, "WHERE " + condition, parameters, visitor);
          return true;
        });
  }

  /** Reads all rows of the table. The connection must be in a transaction. */
  public static void scan(
      Connection connection,
      Dialect dialect,
      Catalog catalog,
      AuditedTable table,
      ObservationGrouper.Visitor visitor)
      throws SQLException {
    TableId id = TableId.of(table.relation());
    RowReader.Visitor each =
        image ->
            visitor.accept(KeyObservation.live(id, table.shape().id(), image.key(), image.row()));
    List<Relation> parts = catalog.partsOf(table);
    if (catalog.ownsAllDescendants(table)
        && dialect.rows().scanThroughParent(connection, table, parts, each)) {
      return;
    }
    for (Relation part : parts) {
      dialect.rows().scan(connection, table, part, each);
    }
  }

  /** Whether a live row refers to a large object whose content could not be read. */
  public static boolean lacksContent(AuditedTable table, KeyObservation row) {
    String image = row.after();
    return image != null
        && !table.largeObjects().isEmpty()
        && Json.readObject(image).values().stream()
            .map(LargeObjectValue::of)
            .anyMatch(object -> object != null && object.content() == null);
  }

  /**
   * Reads the rows with these unique keys. {@code lock} is appended to the query, and is empty or a
   * locking clause.
   */
  public List<RowReader.Image> select(Connection connection, List<String> keys, String lock)
      throws SQLException {
    List<RowReader.Image> found = new ArrayList<>();
    List<Object> listed = new ArrayList<>();
    for (String key : keys) {
      List<Object> parameters = new ArrayList<>();
      String condition = condition(connection, KeyText.parts(key), parameters);
      // Not every engine uses an index for a list of keys of several columns.
      if (types.size() == 1 && parameters.size() == 1) {
        listed.addAll(parameters);
      } else if (condition != null) {
        found.addAll(
            dialect.rows().select(connection, table, "WHERE " + condition + lock, parameters));
      }
    }
    if (!listed.isEmpty()) {
      List<String> markers =
          Collections.nCopies(listed.size(), dialect.types().marker(types.get(0)));
      String condition =
          equalities.get(0).toAnyOf(names.quoted(table.key().get(0).name()), markers);
      found.addAll(dialect.rows().select(connection, table, "WHERE " + condition + lock, listed));
    }
    return found;
  }

  /**
   * Returns the SQL condition for the key and adds its parameters, or returns null if the key does
   * not fit the key columns.
   */
  private @Nullable String condition(
      Connection connection, List<@Nullable Object> key, List<Object> parameters)
      throws SQLException {
    if (key.size() != types.size()) {
      return null;
    }
    StringJoiner all = new StringJoiner(" AND ");
    for (int i = 0; i < key.size(); i++) {
      Object part = key.get(i);
      Object parameter =
          part == null
              ? null
              : dialect.types().parameter(connection, types.get(i), part).orElse(null);
      if (part != null && parameter == null) {
        return null;
      } else if (parameter != null) {
        parameters.add(parameter);
      }
      String column = names.quoted(table.key().get(i).name());
      all.add(
          part == null
              ? column + " IS NULL"
              : equalities.get(i).of(column, dialect.types().marker(types.get(i))));
    }
    return all.toString();
  }
}
