package io.afterimage.jdbc.internal.dialect.mariadb.values;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.Connector;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.RowBuffer;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.spi.TypeMapping;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads a table's current rows as JSON, in the same encoding as audit entries. */
public final class MariaRowReader implements RowReader {
  private final Connector connector;
  private final TypeMapping values;

  public MariaRowReader(Connector connector, TypeMapping values) {
    this.connector = connector;
    this.values = values;
  }

  @Override
  public List<Image> select(
      Connection connection, AuditedTable table, String clauses, List<Object> parameters)
      throws SQLException {
    return Jdbc.list(
        connection,
        query(table, clauses),
        row -> new Image(text(row.getBytes(1)), text(row.getBytes(2))),
        parameters.toArray());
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
        query(table, clauses),
        connector.streamingFetchSize(),
        row -> visitor.accept(new Image(text(row.getBytes(1)), text(row.getBytes(2)))),
        parameters.toArray());
  }

  // The rows are buffered because the visitor may use the connection, which can run nothing else
  // while it streams a result.
  @Override
  public void scan(Connection connection, AuditedTable table, Relation part, Visitor visitor)
      throws SQLException {
    try (RowBuffer rows = new RowBuffer(2)) {
      Jdbc.stream(
          connection,
          query(table, "LIMIT " + Long.MAX_VALUE),
          connector.streamingFetchSize(),
          rows::add);
      rows.forEach(row -> visitor.accept(new Image(text(row.get(0)), text(row.get(1)))));
    }
  }

  private String query(AuditedTable table, String clauses) {
    MariaImageSql row = MariaImageSql.of(table.layout(), table, "t");
    return values.withFixedSettings(
        "SELECT CONVERT(%s USING binary), CONVERT(%s USING binary) FROM %s t %s"
            .formatted(row.key(), row.image(), MariaText.name(table.relation()), clauses));
  }

  private static String text(byte @Nullable [] bytes) {
    return new String(requireNonNull(bytes), StandardCharsets.UTF_8);
  }
}
