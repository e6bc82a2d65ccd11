package io.afterimage.jdbc.internal.apply;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.value.ValueType;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A live table's columns, matched to the names in images, which may have another letter case. */
public final class LiveColumns {
  private static final Set<Column.Trait> GENERATING =
      Set.of(Column.Trait.IDENTITY, Column.Trait.COMPUTED_DEFAULT, Column.Trait.SET_ON_UPDATE);

  private final Dialect dialect;
  private final TrailNames names;
  private final TableId id;
  private final List<Relation> otherTables;
  private final List<String> primary;
  private final Map<String, LiveColumn> columns = new LinkedHashMap<>();
  private final Map<String, List<String>> exactMatches = new HashMap<>();

  LiveColumns(
      Connection connection,
      Dialect dialect,
      TrailNames names,
      TableId id,
      TableLayout layout,
      List<Relation> otherTables)
      throws SQLException {
    this.dialect = dialect;
    this.names = names;
    this.id = id;
    this.otherTables = otherTables;
    this.primary = layout.primaryKey();
    for (Column column : layout.columns()) {
      columns.put(column.name(), LiveColumn.of(connection, dialect.types(), id, column));
    }
  }

  /** The child tables that are audited under their own names, so that their rows are left out. */
  List<Relation> otherTables() {
    return otherTables;
  }

  Collection<LiveColumn> all() {
    return columns.values();
  }

  String quoted(LiveColumn column) {
    return names.quoted(column.name());
  }

  /** The columns with exactly these names, skipping names that do not exist. */
  List<LiveColumn> named(List<String> exact) {
    return exact.stream().flatMap(name -> Stream.ofNullable(columns.get(name))).toList();
  }

  LiveColumn get(String name) throws SQLException {
    LiveColumn exact = columns.get(name);
    List<LiveColumn> found =
        exact != null
            ? List.of(exact)
            : columns.values().stream()
                .filter(column -> column.name().equalsIgnoreCase(name))
                .toList();
    if (found.size() != 1) {
      throw new SQLException("The table " + id + " has no column " + name + ".", "42703");
    }
    return found.get(0);
  }

  Map<LiveColumn, @Nullable Object> byColumn(Map<String, @Nullable Object> image)
      throws SQLException {
    Map<LiveColumn, @Nullable Object> values = new LinkedHashMap<>();
    for (Map.Entry<String, @Nullable Object> value : image.entrySet()) {
      values.put(get(value.getKey()), value.getValue());
    }
    return values;
  }

  public ValueType typeOf(String name) throws SQLException {
    return get(name).type();
  }

  /** Returns the change with each column name in this table's letter case. */
  RowChange withOwnNames(RowChange change) throws SQLException {
    List<String> key = new ArrayList<>();
    for (String name : change.key()) {
      key.add(
          change.before().containsKey(name) || change.after().containsKey(name)
              ? get(name).name()
              : name);
    }
    return new RowChange(
            change.operation(),
            change.table(),
            change.identity().withKey(key),
            withOwnNames(change.before()),
            withOwnNames(change.after()),
            change.entry(),
            change.statement())
        .computing(change.computed());
  }

  private Map<String, @Nullable Object> withOwnNames(Map<String, @Nullable Object> image)
      throws SQLException {
    Map<String, @Nullable Object> own = new LinkedHashMap<>();
    byColumn(image).forEach((column, value) -> own.put(column.name(), value));
    return own;
  }

  /** The columns that an image leaves out and that a new row would need a value for. */
  public List<String> writableMissingFrom(Map<String, @Nullable Object> image) {
    return columns.values().stream()
        .filter(column -> column.isWritable() && !image.containsKey(column.name()))
        .map(LiveColumn::name)
        .toList();
  }

  /**
   * Those of the named columns that the table has, in its own letter case, except where the
   * database generates a different value for each row.
   */
  public List<String> withoutGeneratedValues(Collection<String> given) {
    return columns.values().stream()
        .filter(column -> given.stream().anyMatch(column.name()::equalsIgnoreCase))
        .filter(column -> Collections.disjoint(column.column().traits(), GENERATING))
        .map(LiveColumn::name)
        .toList();
  }

  /** The large-object columns for which the image has only an OID, and no content. */
  public List<String> largeObjectOidsIn(Map<String, @Nullable Object> image) {
    return columns.values().stream()
        .filter(
            column ->
                column.type().isLargeObject() && image.get(column.name()) instanceof BigDecimal)
        .map(LiveColumn::name)
        .toList();
  }

  /** Whether the image has a value for every writable column. */
  boolean areAllIn(Map<String, @Nullable Object> image) throws SQLException {
    return byColumn(image)
        .keySet()
        .containsAll(columns.values().stream().filter(LiveColumn::isWritable).toList());
  }

  /**
   * Returns the image's values for the primary key, or else for the columns {@code otherwise}. The
   * map is empty if the image has neither.
   */
  Map<String, @Nullable Object> keyOf(Map<String, @Nullable Object> image, List<String> otherwise)
      throws SQLException {
    Map<String, @Nullable Object> own = withOwnNames(image);
    Map<String, @Nullable Object> key = new LinkedHashMap<>();
    if (!primary.isEmpty() && own.keySet().containsAll(primary)) {
      primary.forEach(name -> key.put(name, own.get(name)));
    } else if (image.keySet().containsAll(otherwise)) {
      otherwise.forEach(name -> key.put(name, image.get(name)));
    }
    return key;
  }

  boolean isPrimaryKey(Map<String, @Nullable Object> key) {
    return !key.isEmpty() && List.copyOf(key.keySet()).equals(primary);
  }

  /** The columns in which a live row is not as the image has it. */
  List<String> differences(Map<String, @Nullable Object> live, Map<String, @Nullable Object> image)
      throws SQLException {
    List<String> different = new ArrayList<>();
    byColumn(image)
        .forEach(
            (column, value) -> {
              if (column.isWritable() && !column.holds(live.get(column.name()), value)) {
                different.add(column.name());
              }
            });
    return different;
  }

  /** Returns the WHERE clause for this key, and adds its values to {@code parameters}. */
  String where(Connection connection, Map<String, @Nullable Object> key, List<Object> parameters)
      throws SQLException {
    if (key.isEmpty()) {
      throw new SQLException(
          "The change has no key by which to find its row in " + id + ".", "42P10");
    }
    StringJoiner conditions = new StringJoiner(" AND ", "WHERE ", "");
    for (Map.Entry<LiveColumn, @Nullable Object> part : byColumn(key).entrySet()) {
      Object parameter = part.getKey().parameter(connection, part.getValue());
      LiveColumn column = part.getKey();
      String name = names.quoted(column.name());
      conditions.add(
          parameter == null ? name + " IS NULL" : column.equality().of(name, column.marker()));
      if (parameter != null) {
        parameters.add(parameter);
      }
    }
    return conditions + dialect.fragments().exceptRowsOf(otherTables);
  }

  /**
   * Returns the condition that a row has exactly these values, and adds them to {@code parameters}.
   */
  String exactMatch(
      Connection connection, Map<String, @Nullable Object> values, List<Object> parameters)
      throws SQLException {
    StringJoiner conditions = new StringJoiner(" AND ").setEmptyValue("1 = 1");
    for (Map.Entry<LiveColumn, @Nullable Object> value : byColumn(values).entrySet()) {
      LiveColumn column = value.getKey();
      Object parameter = column.parameter(connection, value.getValue());
      if (parameter == null) {
        conditions.add(dialect.fragments().isNull(quoted(column)));
        continue;
      }
      List<String> matches = exactMatches.get(column.name());
      if (matches == null) {
        matches = dialect.types().exactMatch(connection, quoted(column), column.type());
        exactMatches.put(column.name(), matches);
      }
      matches.forEach(conditions::add);
      parameters.addAll(Collections.nCopies(matches.size(), parameter));
    }
    return conditions + dialect.fragments().exceptRowsOf(otherTables);
  }
}
