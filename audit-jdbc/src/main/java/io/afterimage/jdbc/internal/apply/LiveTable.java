package io.afterimage.jdbc.internal.apply;

import static java.util.Objects.requireNonNull;

import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A table as it is now, whose rows are read and written one at a time from images. A column that an
 * image lacks is never written.
 */
public final class LiveTable {
  private final Dialect dialect;
  private final TrailNames names;
  private final TableId id;
  private final AuditedTable whole;
  private final LiveColumns columns;
  private final LiveForeignKeys foreignKeys;
  private final LiveLargeObjects largeObjects;
  private final LiveTriggers triggers;
  private final AutoUpdatedColumnDetector autoUpdated;
  private final RowIdentification identification;
  private final Map<List<String>, String> normalized = new HashMap<>();

  LiveTable(
      Connection connection,
      Dialect dialect,
      TrailNames names,
      ObjectIndex objects,
      Relation relation,
      TableLayout layout,
      LiveTriggers triggers,
      List<Relation> otherTables,
      boolean keepsOids)
      throws SQLException {
    this.dialect = dialect;
    this.names = names;
    this.id = TableId.of(relation);
    this.whole = AuditedTable.withAllColumns(relation, layout);
    this.columns = new LiveColumns(connection, dialect, names, id, layout, otherTables);
    this.foreignKeys = new LiveForeignKeys(dialect, names, objects, relation, columns);
    this.largeObjects = new LiveLargeObjects(dialect.types(), columns, keepsOids);
    this.triggers = triggers;
    this.autoUpdated = new AutoUpdatedColumnDetector(this, dialect);
    this.identification = new RowIdentification(this, dialect, keepsOids);
    if (layout.problem() != null) {
      throw new SQLException(
          "Changes cannot be applied to " + id + ": " + layout.problem().cause() + ".", "0A000");
    }
  }

  public TableId id() {
    return id;
  }

  /** The table with no column masked or excluded, for reading its rows. */
  public AuditedTable withAllColumns() {
    return whole;
  }

  public LiveColumns columns() {
    return columns;
  }

  public LiveTriggers triggers() {
    return triggers;
  }

  public RowIdentification identification() {
    return identification;
  }

  /** The table's quoted name. */
  String sql() {
    return names.quoted(id);
  }

  LiveLargeObjects largeObjects() {
    return largeObjects;
  }

  AutoUpdatedColumnDetector autoUpdated() {
    return autoUpdated;
  }

  /** The columns found so far in which triggers replace whatever value is written. */
  public Set<String> overwrittenColumns() {
    return autoUpdated.overwritten();
  }

  /**
   * The {@link #overwrittenColumns} in which writes of this operation have kept a trigger's value.
   */
  public Set<String> columnsLeftToTriggers(Operation operation) {
    return operation == Operation.DELETE ? Set.of() : autoUpdated.leftToTriggers(operation);
  }

  public long count(Connection connection) throws SQLException {
    return Jdbc.one(connection, "SELECT COUNT(*) FROM " + names.quoted(id), row -> row.getLong(1));
  }

  LiveForeignKeys foreignKeys() {
    return foreignKeys;
  }

  /** Whether the column stores the same OIDs that large objects have in images. */
  public boolean keepsLargeObjectOids(String column) throws SQLException {
    return largeObjects.keepsOids(column);
  }

  /**
   * Locks a row, and returns a table whose rows a foreign key would change if it were deleted, or
   * null.
   */
  public @Nullable String dependentTable(Connection connection, RowChange delete)
      throws SQLException {
    Map<String, @Nullable Object> key = delete.keyBefore();
    boolean byValues = delete.identity().isByValues();
    if (!foreignKeys.actOnDelete() || (!byValues && find(connection, key) == null)) {
      return null;
    }
    List<Object> parameters = new ArrayList<>();
    String where =
        byValues
            ? "WHERE " + columns.exactMatch(connection, key, parameters)
            : columns.where(connection, key, parameters);
    return foreignKeys.dependentTable(connection, where, parameters);
  }

  /** Whether the column is a part of one of the table's foreign keys. */
  public boolean refersToParentBy(String column) throws SQLException {
    return foreignKeys.refersToParent(columns.get(column).name());
  }

  /** Whether the database considers two values equal, under the column's type and collation. */
  public boolean areEqual(Connection connection, String name, Object one, Object other)
      throws SQLException {
    LiveColumn column = columns.get(name);
    // The union gives the first value the column's collation.
    String query =
        "SELECT 1 FROM (SELECT %s AS v FROM %s WHERE 1 = 0 UNION ALL SELECT %s) u WHERE %s"
            .formatted(
                names.quoted(column.name()),
                names.quoted(id),
                column.marker(),
                column.equality().of("u.v", column.marker()));
    Object[] values = {
      requireNonNull(column.parameter(connection, one)),
      requireNonNull(column.parameter(connection, other))
    };
    return !Jdbc.withoutValues("read " + id, () -> Jdbc.strings(connection, query, values))
        .isEmpty();
  }

  /** Converts a text to the form that the column's value would have in an image. */
  public String normalize(Connection connection, String column, String text) throws SQLException {
    ValueType type = columns.typeOf(column);
    String spelling =
        type.kind() == ValueType.Kind.OTHER ? normalized.get(List.of(column, text)) : text;
    if (spelling == null) {
      spelling =
          Jdbc.withoutValues(
              "read the value for %s of %s".formatted(column, id),
              () -> dialect.rows().normalize(connection, type, text));
      normalized.put(List.of(column, text), spelling);
    }
    return spelling;
  }

  /** Whether a row can be deleted and inserted from this image with nothing lost. */
  boolean canRecreate(Map<String, @Nullable Object> image) throws SQLException {
    return !foreignKeys.hasChildren() && columns.areAllIn(image);
  }

  /** Locks and returns the row with this key, with the large objects that the change concerns. */
  @Nullable Map<String, @Nullable Object> find(
      Connection connection, Map<String, @Nullable Object> key, RowChange change)
      throws SQLException {
    Map<String, @Nullable Object> live = find(connection, key);
    return live == null ? null : largeObjects.read(connection, live, change);
  }

  /**
   * Like {@link #find}, but ignores a row whose key is equal only under the collation, such as in
   * another letter case.
   */
  @Nullable Map<String, @Nullable Object> findExactly(
      Connection connection, Map<String, @Nullable Object> key, RowChange change)
      throws SQLException {
    Map<String, @Nullable Object> live = find(connection, key, change);
    return live == null || !columns.differences(live, key).isEmpty() ? null : live;
  }

  @Nullable Map<String, @Nullable Object> find(
      Connection connection, Map<String, @Nullable Object> key) throws SQLException {
    List<Object> parameters = new ArrayList<>();
    String clauses =
        columns.where(connection, key, parameters)
            + dialect.fragments().limit(2)
            + dialect.fragments().forUpdate();
    List<RowReader.Image> rows =
        Jdbc.withoutValues(
            "read " + id, () -> dialect.rows().select(connection, whole, clauses, parameters));
    if (rows.size() > 1) {
      throw identification.foundDuplicates(key.keySet());
    }
    return rows.isEmpty() ? null : Json.readObject(rows.get(0).row());
  }

  void insert(Connection connection, Map<String, @Nullable Object> image) throws SQLException {
    Map<LiveColumn, @Nullable Object> values =
        columns.byColumn(largeObjects.store(connection, image, Map.of()));
    values.keySet().removeIf(column -> !column.isWritable());
    if (values.isEmpty()) {
      String first = columns.quoted(columns.all().iterator().next());
      write(connection, "INSERT INTO %s (%s) VALUES (DEFAULT)".formatted(sql(), first), List.of());
      return;
    }
    boolean identity =
        values.keySet().stream().anyMatch(column -> column.column().is(Column.Trait.IDENTITY));
    String insert =
        "INSERT INTO %s (%s)%s VALUES (%s)"
            .formatted(
                names.quoted(id),
                values.keySet().stream()
                    .map(column -> names.quoted(column.name()))
                    .collect(Collectors.joining(", ")),
                identity ? dialect.fragments().overridingIdentity() : "",
                values.keySet().stream().map(LiveColumn::marker).collect(Collectors.joining(", ")));
    write(connection, insert, parameters(connection, values));
  }

  /** Sets the columns in which the live row is not as the image has it. */
  void update(
      Connection connection,
      Map<String, @Nullable Object> key,
      Map<String, @Nullable Object> live,
      Map<String, @Nullable Object> wanted)
      throws SQLException {
    Map<String, @Nullable Object> image = largeObjects.store(connection, wanted, live);
    List<String> different = columns.differences(live, image);
    Map<LiveColumn, @Nullable Object> values = columns.byColumn(image);
    // Negative zero, the only Double in an image, compares equal to zero but must still be written.
    values.forEach(
        (column, value) -> {
          if (column.isWritable()
              && value instanceof Double != live.get(column.name()) instanceof Double) {
            different.add(column.name());
          }
        });
    if (different.isEmpty()) {
      return;
    }
    // A column with ON UPDATE is assigned even if it is unchanged, so that it keeps the image's
    // value.
    values
        .keySet()
        .removeIf(
            column ->
                !different.contains(column.name())
                    && !column.column().is(Column.Trait.SET_ON_UPDATE));
    assign(connection, key, values);
  }

  /** Sets these columns, whatever they hold. */
  void assign(
      Connection connection,
      Map<String, @Nullable Object> key,
      Map<LiveColumn, @Nullable Object> values)
      throws SQLException {
    List<@Nullable Object> parameters = parameters(connection, values);
    List<Object> keyParameters = new ArrayList<>();
    String update =
        "UPDATE %s SET %s %s"
            .formatted(
                names.quoted(id),
                values.keySet().stream()
                    .map(column -> names.quoted(column.name()) + " = " + column.marker())
                    .collect(Collectors.joining(", ")),
                columns.where(connection, key, keyParameters));
    parameters.addAll(keyParameters);
    write(connection, update, parameters);
  }

  void delete(Connection connection, Map<String, @Nullable Object> key) throws SQLException {
    List<Object> parameters = new ArrayList<>();
    write(
        connection,
        "DELETE FROM " + names.quoted(id) + " " + columns.where(connection, key, parameters),
        parameters);
  }

  private static List<@Nullable Object> parameters(
      Connection connection, Map<LiveColumn, @Nullable Object> values) throws SQLException {
    List<@Nullable Object> parameters = new ArrayList<>();
    for (Map.Entry<LiveColumn, @Nullable Object> value : values.entrySet()) {
      parameters.add(value.getKey().parameter(connection, value.getValue()));
    }
    return parameters;
  }

  long write(Connection connection, String sql, List<? extends @Nullable Object> parameters)
      throws SQLException {
    return Jdbc.withoutValues(
        "write to " + id, () -> Jdbc.update(connection, sql, parameters.toArray()));
  }

  @Override
  public String toString() {
    return id.toString();
  }

  /** Whether the image refers to a row that does not exist. */
  boolean lacksParent(Connection connection, Map<String, @Nullable Object> image)
      throws SQLException {
    return !foreignKeys().withoutMissingParents(connection, image).equals(image);
  }
}
