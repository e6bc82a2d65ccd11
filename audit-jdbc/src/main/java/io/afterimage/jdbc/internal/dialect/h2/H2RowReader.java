package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;

/** Live rows, through the encoder that writes use. */
final class H2RowReader implements RowReader {
  private static final int FETCH_SIZE = 500;

  @Override
  public List<Image> select(
      Connection connection, AuditedTable table, String clauses, List<Object> parameters)
      throws SQLException {
    return Jdbc.list(
        connection, query(table) + " " + clauses, row -> image(table, row), parameters.toArray());
  }

  @Override
  public void scan(Connection connection, AuditedTable table, Relation part, Visitor visitor)
      throws SQLException {
    Jdbc.stream(connection, query(table), FETCH_SIZE, row -> visitor.accept(image(table, row)));
  }

  private static String query(AuditedTable table) {
    return "SELECT %s FROM %s t"
        .formatted(
            new StoredTable(table.relation(), table.layout(), table).columnList("t."),
            table.relation().sql());
  }

  private static Image image(AuditedTable table, ResultSet rows) throws SQLException {
    Row row = new Row(null, Row.values(rows, 0), Row.types(rows, 0));
    return new Image(row.array(table.key()), row.object(table.recorded()));
  }
}
