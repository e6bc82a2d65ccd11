package io.afterimage.jdbc.internal.dialect.h2.values;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.store.PageLimit;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/** Reads a table's current rows as JSON, in the same encoding as audit entries. */
public final class H2RowReader implements RowReader {
  private static final Pattern BYTES = Pattern.compile("BINARY.*|JAVA_OBJECT|JSON|GEOMETRY");
  private static final Pattern TEXT = Pattern.compile(".*CHAR.*|ARRAY|ROW");

  private record RowSize(long id, long size) {}

  @Override
  public List<Image> select(
      Connection connection, AuditedTable table, String clauses, List<Object> parameters)
      throws SQLException {
    return Jdbc.list(
        connection, query(table) + " " + clauses, row -> image(table, row), parameters.toArray());
  }

  @Override
  public void stream(
      Connection connection,
      AuditedTable table,
      String clauses,
      List<Object> parameters,
      Visitor visitor)
      throws SQLException {
    Jdbc.stream(
        connection,
        query(table) + " " + clauses,
        EntryTable.CHUNK,
        row -> visitor.accept(image(table, row)),
        parameters.toArray());
  }

  @Override
  public void scan(Connection connection, AuditedTable table, Relation part, Visitor visitor)
      throws SQLException {
    scan(connection, table, row -> visitor.accept(image(table, row)));
  }

  @Override
  public void scanWithIds(
      Connection connection, AuditedTable table, List<Relation> except, IdVisitor visitor)
      throws SQLException {
    scan(
        connection,
        table,
        row -> visitor.accept(List.of(row.getString(1)), image(table, row).row()));
  }

  private static void scan(Connection connection, AuditedTable table, Jdbc.RowVisitor visitor)
      throws SQLException {
    // H2 keeps thousands of a result's rows in memory, however large they are. So this method first
    // queries the rows' sizes, and then reads the rows in _ROWID_ ranges of a bounded size.
    String sizes =
        "SELECT t._ROWID_, %s FROM %s t WHERE t._ROWID_ >= ? ORDER BY t._ROWID_ FETCH FIRST %s ROWS ONLY"
            .formatted(size(table), table.relation().sql(), EntryTable.CHUNK);
    long first = Long.MIN_VALUE;
    List<RowSize> rows;
    do {
      rows =
          Jdbc.list(connection, sizes, row -> new RowSize(row.getLong(1), row.getLong(2)), first);
      PageLimit limit = new PageLimit();
      for (int i = 0; i < rows.size(); i++) {
        RowSize row = rows.get(i);
        if (limit.fills(row.size) || i == rows.size() - 1) {
          Jdbc.stream(
              connection,
              query(table) + " WHERE t._ROWID_ BETWEEN ? AND ?",
              0,
              visitor,
              first,
              row.id);
          if (row.id == Long.MAX_VALUE) {
            return;
          }
          first = row.id + 1;
        }
      }
    } while (rows.size() == EntryTable.CHUNK);
  }

  private static String size(AuditedTable table) {
    StringJoiner sum = new StringJoiner(" + ").add("0");
    for (Column column : table.layout().columns()) {
      // An ARRAY or ROW that contains a JAVA_OBJECT cannot be converted to text, and is not
      // counted.
      if (BYTES.matcher(column.encoding()).matches()) {
        sum.add("COALESCE(OCTET_LENGTH(t." + column.sql() + "), 0)");
      } else if (TEXT.matcher(column.encoding()).matches()
          && !column.type().contains("JAVA_OBJECT")) {
        sum.add("COALESCE(CHAR_LENGTH(t." + column.sql() + "), 0)");
      }
    }
    return sum.toString();
  }

  private static String query(AuditedTable table) {
    return "SELECT t._ROWID_, %s FROM %s t"
        .formatted(
            new H2Table(table.relation(), table.layout(), table).columnList("t."),
            table.relation().sql());
  }

  private static Image image(AuditedTable table, ResultSet rows) throws SQLException {
    H2Row row = new H2Row(null, H2Row.values(rows, 1), H2Row.types(rows, 1));
    return new Image(row.toJsonArray(table.key()), row.toJsonObject(table.recorded()));
  }
}
