package io.afterimage.jdbc.internal.dialect.postgres.values;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.postgres.driver.SystemQuery;
import io.afterimage.jdbc.internal.dialect.postgres.recording.HelperFunction;
import io.afterimage.jdbc.internal.dialect.postgres.recording.LargeObjectSql;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.recording.RowImageSql;
import io.afterimage.jdbc.internal.dialect.postgres.security.PgRowSecurity;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgSqlFragments;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.store.PageLimit;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** Reads a table's live rows as images, with the same SQL expressions that record writes. */
public final class PgRowReader implements RowReader {
  // FETCH is limited by rows and not by bytes. So each large row is followed by empty rows in
  // proportion to its size, which bounds the bytes of a fetch too.
  private static final String CURSOR =
      """
      DECLARE afterimage_rows NO SCROLL CURSOR FOR
      SELECT CASE WHEN n = 0 THEN k END, CASE WHEN n = 0 THEN image END
      FROM (SELECT k, image, pg_catalog.generate_series(0, (pg_catalog.octet_length(k) + pg_catalog.octet_length(image)) / %s) AS n
        FROM (%s OFFSET 0) encoded (k, image)) padded""";
  private static final String FETCH = "FETCH " + EntryTable.CHUNK + " FROM afterimage_rows";

  private static final String ANY_UNREADABLE =
      "SELECT EXISTS (SELECT FROM unnest(?::oid[]) id WHERE NOT has_table_privilege(id, 'SELECT'))";

  private static final int ROWS_PER_FETCH = 50;

  private final PgCaptureSupport support;
  private final RowImageSql rowImages;

  public PgRowReader(PgCaptureSupport support) {
    this.support = support;
    this.rowImages = new RowImageSql(support.functions(), LargeObjectSql::forRead);
  }

  @Override
  public List<String> setUp() {
    return support.functions().definitions(List.of(HelperFunction.TEXT, HelperFunction.ISO));
  }

  @Override
  public List<Image> select(
      Connection connection, AuditedTable table, String clauses, List<Object> parameters)
      throws SQLException {
    lockFirst(connection, table, clauses, parameters);
    return Jdbc.list(
        connection,
        query(table, table.relation().sql()) + " " + clauses,
        PgRowReader::image,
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
    lockFirst(connection, table, clauses, parameters);
    Jdbc.stream(
        connection,
        query(table, table.relation().sql()) + " " + clauses,
        EntryTable.CHUNK,
        row -> visitor.accept(image(row)),
        parameters.toArray());
  }

  private static void lockFirst(
      Connection connection, AuditedTable table, String clauses, List<Object> parameters)
      throws SQLException {
    if (!table.largeObjects().isEmpty()) {
      // A query that waits for a row lock cannot see the large objects that the lock's holder
      // created, so the rows are locked first.
      String lock = "SELECT FROM " + table.relation().sql() + " t " + clauses;
      Jdbc.list(connection, lock, row -> true, parameters.toArray());
    }
  }

  @Override
  public String normalize(Connection connection, ValueType type, String text) throws SQLException {
    // A cast to a type with a length or a scale would truncate the value without an error.
    String unlimited = type.sql().replaceFirst("(?<=varying)\\(\\d+\\)", "");
    String printed =
        support.functions().call(HelperFunction.TEXT, "?::pg_catalog.text::" + unlimited);
    return unlimited.contains("(")
        ? text
        : Jdbc.strings(connection, "SELECT " + printed, text).get(0);
  }

  @Override
  public void scan(Connection connection, AuditedTable table, Relation part, Visitor visitor)
      throws SQLException {
    if (part.kind() == Relation.Kind.TABLE) {
      scan(connection, table, part, PgText.ownRows(part), visitor);
    }
  }

  @Override
  public boolean scanThroughParent(
      Connection connection, AuditedTable table, List<Relation> parts, Visitor visitor)
      throws SQLException {
    String ids = PgText.arrayValue(parts.stream().map(Relation::id).toList());
    if (parts.size() == 1 || !SystemQuery.test(connection, ANY_UNREADABLE, ids)) {
      return false;
    }
    scan(connection, table, table.relation(), table.relation().sql(), visitor);
    return true;
  }

  private void scan(
      Connection connection, AuditedTable table, Relation part, String from, Visitor visitor)
      throws SQLException {
    // The planner expects a thousand empty rows after each row, and would JIT-compile the query.
    Jdbc.execute(connection, "SET LOCAL jit = off");
    Jdbc.update(connection, CURSOR.formatted(PageLimit.SMALL_ROW, query(table, from)));
    requireAllRows(connection, part, table.layout().isOfChangeTable());
    List<Optional<Image>> page;
    do {
      page =
          Jdbc.list(
              connection,
              FETCH,
              row -> row.getObject(1) == null ? Optional.empty() : Optional.of(image(row)));
      for (Optional<Image> image : page) {
        if (image.isPresent()) {
          visitor.accept(image.get());
        }
      }
    } while (page.size() == EntryTable.CHUNK);
    Jdbc.execute(connection, "CLOSE afterimage_rows");
  }

  @Override
  public void scanWithIds(
      Connection connection, AuditedTable table, List<Relation> except, IdVisitor visitor)
      throws SQLException {
    Jdbc.stream(
        connection,
        "SELECT t.tableoid, t.ctid, (%s)::pg_catalog.text FROM %s t WHERE true%s"
            .formatted(
                rowImages.image(table, "t"),
                table.relation().sql(),
                new PgSqlFragments().exceptRowsOf(except)),
        ROWS_PER_FETCH,
        row -> visitor.accept(List.of(row.getString(1), row.getString(2)), row.getString(3)));
  }

  // Row-level security hides rows without an error.
  private static void requireAllRows(Connection connection, Relation table, boolean isChangeTable)
      throws SQLException {
    if (PgRowSecurity.hidesRows(connection, table, isChangeTable)) {
      throw new SQLException(
          "All rows of %s must be read, and row-level security may hide some. Use a role with BYPASSRLS."
              .formatted(table),
          "42501");
    }
  }

  private String query(AuditedTable table, String from) {
    return "SELECT (%s)::pg_catalog.text, (%s)::pg_catalog.text FROM %s t"
        .formatted(rowImages.key(table, "t"), rowImages.image(table, "t"), from);
  }

  private static Image image(ResultSet row) throws SQLException {
    return new Image(row.getString(1), row.getString(2));
  }
}
