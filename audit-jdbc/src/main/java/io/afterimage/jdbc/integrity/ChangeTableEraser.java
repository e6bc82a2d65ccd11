package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.feed.FeedRegistry;
import io.afterimage.jdbc.internal.history.KeyText;
import io.afterimage.jdbc.internal.metadata.SharedMetadata;
import io.afterimage.jdbc.internal.schema.ChangeTableLayout;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.spi.TypeMapping;
import io.afterimage.jdbc.internal.spi.feed.ChangeTable;
import io.afterimage.jdbc.internal.spi.feed.ChangeTableMetaColumn;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.value.ValueEquality;
import io.afterimage.jdbc.internal.value.ValueType;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Erases values from change tables. It searches the change tables' own rows, because those can
 * outlive the entries that they were copied from.
 */
final class ChangeTableEraser {
  /** A change table's metadata, with its partitions. */
  private record Metadata(AuditedTable table, Set<Relation> parts) {}

  private final Connection connection;
  private final Trail trail;
  private final TrailNames names;
  private final ErasureState state;
  private final ErasedRows rows;
  private final Map<ChangeTable, Metadata> tables = new LinkedHashMap<>();
  private final Set<TableId> unfilled = new TreeSet<>(Comparator.comparing(TableId::toString));

  /** The connection must be in autocommit. */
  ChangeTableEraser(ErasureState state) throws SQLException {
    this.state = state;
    this.connection = state.connection();
    this.trail = state.trail();
    this.names = trail.names();
    this.rows = state.rows();
    ObjectIndex objects = SharedMetadata.readAll(connection, trail.dialect());
    try (ResultSet columns =
        connection
            .getMetaData()
            .getColumns(null, null, "%", ChangeTableMetaColumn.ENTRY_ID.nameIn(names))) {
      while (columns.next()) {
        Relation found =
            objects.table(
                new TableId(
                    Objects.requireNonNullElse(
                        columns.getString(2), Objects.toString(columns.getString(1))),
                    columns.getString(3)));
        if (found != null && found.isTable() && !found.partition()) {
          unfilled.add(TableId.of(found));
        }
      }
    }
    for (ChangeTable table : FeedRegistry.of(trail).changeTables(connection)) {
      Relation relation = objects.table(table.name());
      if (relation == null) {
        throw new SQLException(
            "Nothing was erased, because this user cannot see the change table "
                + table.name()
                + ".",
            "42501");
      }
      unfilled.remove(table.name());
      if (state.redaction().searches()
          || rows.all.stream()
              .anyMatch(erasedRow -> erasedRow.address().table().equals(table.source()))) {
        tables.put(
            table,
            new Metadata(
                AuditedTable.withAllColumns(
                    relation,
                    ChangeTableLayout.requireFit(
                        connection, trail.dialect(), objects, relation, table.source())),
                objects.withDescendants(relation)));
      }
    }
  }

  /**
   * The change tables that this trail does not fill: they were stopped, or belong to another trail.
   */
  Set<TableId> unfilled() {
    return unfilled;
  }

  /** Returns the number of changed rows. */
  long erase() throws SQLException {
    AtomicLong count = new AtomicLong();
    String id = ChangeTableMetaColumn.ENTRY_ID.nameIn(names);
    for (Map.Entry<ChangeTable, Metadata> each : tables.entrySet()) {
      RowReader.Visitor eraser =
          image -> {
            Map<String, @Nullable Object> row = Json.readObject(image.row());
            long entry = ((BigDecimal) requireNonNull(row.get(id))).longValueExact();
            if (erase(each.getKey(), each.getValue().table.layout(), entry, row)) {
              count.incrementAndGet();
            }
          };
      for (Relation part : each.getValue().parts) {
        trail.dialect().rows().scan(connection, each.getValue().table, part, eraser);
      }
    }
    return count.get();
  }

  private boolean erase(
      ChangeTable table, TableLayout layout, long entry, Map<String, @Nullable Object> row)
      throws SQLException {
    String overflow = metaValue(row, ChangeTableMetaColumn.OVERFLOW);
    Map<String, @Nullable Object> values = new HashMap<>(row);
    if (overflow != null) {
      values.putAll(Json.readObject(overflow));
    }
    List<ErasedRows.Row> erasedRows = new ArrayList<>(rows.of(entry));
    rows.all.stream()
        .filter(
            erasedRow ->
                erasedRow.address().table().equals(table.source())
                    && hasKey(values, erasedRow, erasedRow.address().key()))
        .forEach(erasedRows::add);
    LegalHold hold = state.holds().onChangeRows(table.source(), entry);
    Redaction.RowRedaction redaction = state.redaction().forRow(table.name(), hold);
    // The remaining text of each column from which something is erased.
    Map<String, @Nullable String> remainders = new LinkedHashMap<>();
    values.forEach(
        (column, value) -> {
          boolean isEmpty = value == null && row.containsKey(column);
          if (!isEmpty && !ChangeTableMetaColumn.isReserved(column)) {
            List<ErasedRows.Row> erasing =
                erasedRows.stream()
                    .filter(erasedRow -> erasesAnyVersion(erasedRow, column, values))
                    .toList();
            redaction.value(column, value, erasing, remainders);
          }
        });
    Redaction.Context context =
        redaction.context(
            new Redaction.Context(
                metaValue(row, ChangeTableMetaColumn.APP_USER),
                metaValue(row, ChangeTableMetaColumn.DB_USER),
                metaValue(row, ChangeTableMetaColumn.TX_NAME),
                metaValue(row, ChangeTableMetaColumn.TAGS)),
            erasedRows);
    String remainder = Redaction.without(overflow, remainders::containsKey);
    Map<ChangeTableMetaColumn, @Nullable String> metaValues =
        new EnumMap<>(ChangeTableMetaColumn.class);
    metaValues.put(ChangeTableMetaColumn.APP_USER, context.appUser());
    metaValues.put(ChangeTableMetaColumn.DB_USER, context.dbUser());
    metaValues.put(ChangeTableMetaColumn.TX_NAME, context.transactionName());
    metaValues.put(ChangeTableMetaColumn.TAGS, context.tags());
    metaValues.put(ChangeTableMetaColumn.OVERFLOW, "{}".equals(remainder) ? null : remainder);
    metaValues
        .entrySet()
        .removeIf(column -> Objects.equals(column.getValue(), metaValue(row, column.getKey())));
    // A value that is stored in the overflow column is already NULL in its own column.
    remainders.keySet().removeIf(column -> row.get(column) == null);
    boolean changes = !remainders.isEmpty() || !metaValues.isEmpty();
    if (changes && state.applies() && hold == null) {
      update(
          table,
          layout,
          entry,
          requireNonNull(metaValue(row, ChangeTableMetaColumn.VALUE_TYPE)),
          remainders,
          metaValues);
    }
    return changes;
  }

  private void update(
      ChangeTable table,
      TableLayout layout,
      long entry,
      String valueType,
      Map<String, @Nullable String> remainders,
      Map<ChangeTableMetaColumn, @Nullable String> metaValues)
      throws SQLException {
    TypeMapping values = trail.dialect().types();
    List<String> assignments = new ArrayList<>();
    List<@Nullable Object> arguments = new ArrayList<>();
    for (Map.Entry<String, @Nullable String> each : remainders.entrySet()) {
      ValueType type = values.type(layout.column(each.getKey()).type());
      String remainder = each.getValue();
      // Only text and JSON columns can hold a pseudonym. Other columns become NULL, as does a text
      // that the pseudonym makes too long.
      Optional<Object> parameter =
          remainder != null && (type.isText() || type.kind() == ValueType.Kind.JSON)
              ? values.parameter(connection, type, remainder)
              : Optional.empty();
      assignments.add(
          names.quoted(each.getKey())
              + " = "
              + (parameter.isPresent() ? values.marker(type) : "NULL"));
      parameter.ifPresent(arguments::add);
    }
    metaValues
        .keySet()
        .forEach(
            column ->
                assignments.add(
                    names.quoted(column.nameIn(names))
                        + " = "
                        + values.marker(values.nearest(column.type()))));
    arguments.addAll(metaValues.values());
    arguments.addAll(List.of(entry, valueType));
    String update =
        "UPDATE %s SET %s WHERE %s = ? AND %s = ?"
            .formatted(
                names.quoted(table.name()),
                String.join(", ", assignments),
                names.quoted(ChangeTableMetaColumn.ENTRY_ID.nameIn(names)),
                names.quoted(ChangeTableMetaColumn.VALUE_TYPE.nameIn(names)));
    Jdbc.withoutValues(
        "erase from " + table.name(), () -> Jdbc.update(connection, update, arguments.toArray()));
  }

  // After a column's type changes, the change table stores its values in a new column, name$2.
  private static boolean erasesAnyVersion(
      ErasedRows.Row erasedRow, String column, Map<String, @Nullable Object> row) {
    return erases(erasedRow, column.replaceFirst("\\$\\d+$", ""), row)
        || (!erasedRow.columns().isEmpty() && erases(erasedRow, column, row));
  }

  private static boolean erases(
      ErasedRows.Row erasedRow, String column, Map<String, @Nullable Object> row) {
    return erasedRow.erases(column)
        && !(erasedRow.keyColumns().contains(column)
            && erasedRow.keysThatStay().stream().anyMatch(key -> hasKey(row, erasedRow, key)));
  }

  private static boolean hasKey(
      Map<String, @Nullable Object> row, ErasedRows.Row erasedRow, String key) {
    List<@Nullable Object> rowKey = new ArrayList<>();
    for (int i = 0; i < erasedRow.keyColumns().size(); i++) {
      ColumnNames columnNames = erasedRow.keyColumnNames().get(i);
      // The change table of a keyless table may lack a column, which must not count as NULL.
      if (row.keySet().stream().noneMatch(columnNames::include)) {
        return false;
      }
      Object part = row.get(erasedRow.keyColumns().get(i));
      // A row from before a rename has the key in the column with the old name.
      for (Map.Entry<String, @Nullable Object> column : row.entrySet()) {
        if (part == null && columnNames.include(column.getKey())) {
          part = column.getValue();
        }
      }
      rowKey.add(part);
    }
    return ValueEquality.test(rowKey, KeyText.parts(key));
  }

  private @Nullable String metaValue(
      Map<String, @Nullable Object> row, ChangeTableMetaColumn column) {
    return (String) row.get(column.nameIn(names));
  }
}
