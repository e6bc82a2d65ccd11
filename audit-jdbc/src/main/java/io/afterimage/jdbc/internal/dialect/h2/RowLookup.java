package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.Execution;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.h2.value.TypeInfo;
import org.h2.value.Value;
import org.jspecify.annotations.Nullable;

/**
 * Finds and locks the rows of a table that have given values in some columns, any number of times.
 */
final class RowLookup implements AutoCloseable {
  private final Execution execution;
  private final PreparedStatement statement;

  private RowLookup(Execution execution, StoredTable table, List<String> columns)
      throws SQLException {
    String condition = columns.stream().map(c -> c + " = ?").collect(Collectors.joining(" AND "));
    this.execution = execution;
    this.statement =
        execution.prepare(
            Sql.of(
                "SELECT %s FROM %s WHERE %s FOR UPDATE"
                    .formatted(table.idAndColumns(table.sql()), table.sql(), condition)));
  }

  static RowLookup by(Execution execution, StoredTable table, List<Column> columns)
      throws SQLException {
    return new RowLookup(execution, table, columns.stream().map(Column::sql).toList());
  }

  static RowLookup byRowId(Execution execution, StoredTable table) throws SQLException {
    return new RowLookup(execution, table, List.of(StoredTable.ROW_ID));
  }

  List<Row> find(List<Value> values) throws SQLException {
    H2Session session = H2Session.of(execution.connection());
    for (int i = 0; i < values.size(); i++) {
      statement.setObject(i + 1, session.bindable(values.get(i)));
    }
    return read(execution, statement);
  }

  @Nullable Row findOne(List<Value> values) throws SQLException {
    List<Row> rows = find(values);
    return rows.isEmpty() ? null : rows.get(0);
  }

  /** Runs a query for {@link StoredTable#idAndColumns}. */
  static List<Row> read(Execution execution, PreparedStatement query) throws SQLException {
    execution.execute(query);
    try (ResultSet result = query.getResultSet()) {
      List<TypeInfo> types = Row.types(result, 1);
      List<Row> rows = new ArrayList<>();
      while (result.next()) {
        rows.add(new Row(result.getLong(1), Row.values(result, 1), types));
      }
      return rows;
    }
  }

  @Override
  public void close() throws SQLException {
    statement.close();
  }
}
