package io.afterimage.jdbc.internal.dialect.postgres;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;

/** Live rows, through the encoder that writes use. */
final class PgRowReader implements RowReader {
  private static final int FETCH_SIZE = 500;

  private final Toolkit tools;

  PgRowReader(Toolkit tools) {
    this.tools = tools;
  }

  @Override
  public List<String> setUp() {
    return tools.functions().definitions(List.of(OwnFunction.TEXT, OwnFunction.ISO));
  }

  @Override
  public List<Image> select(
      Connection connection, AuditedTable table, String clauses, List<Object> parameters)
      throws SQLException {
    return Jdbc.list(
        connection,
        query(table, table.relation().sql()) + " " + clauses,
        PgRowReader::image,
        parameters.toArray());
  }

  @Override
  public void scan(Connection connection, AuditedTable table, Relation part, Visitor visitor)
      throws SQLException {
    if (part.kind() == Relation.Kind.TABLE) {
      // A policy would hide rows without a word. This makes it an error.
      Jdbc.execute(connection, "SET LOCAL row_security = off");
      Jdbc.stream(
          connection,
          query(table, PgText.ownRows(part)),
          FETCH_SIZE,
          row -> visitor.accept(image(row)));
    }
  }

  private String query(AuditedTable table, String from) {
    return "SELECT %s, %s FROM %s t"
        .formatted(tools.encoder().key(table, "t"), tools.encoder().image(table, "t"), from);
  }

  private static Image image(ResultSet row) throws SQLException {
    return new Image(row.getString(1), row.getString(2));
  }
}
