package io.afterimage.jdbc.support;

import com.fasterxml.jackson.databind.JsonNode;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.util.ArrayList;
import java.util.GregorianCalendar;
import java.util.List;
import java.util.Locale;
import java.util.TimeZone;

/** A row of the trail as plain SQL reads it. JSON columns are the stored text; NULL is null. */
public record Entry(
    long id,
    long txId,
    String txName,
    long statementId,
    Instant changedAt,
    String tableSchema,
    String tableName,
    String rowKey,
    String oldRowKey,
    String operation,
    String oldRow,
    String newRow,
    String maskedColumns,
    String appUser,
    String dbUser,
    String tags,
    long shapeId) {

  /** Reads {@code audit_log} in id order, with the connection's own uncommitted entries. */
  public static List<Entry> readAll(Connection connection) throws SQLException {
    return readAll(connection, "audit_log");
  }

  /** Reads a trail of another name. */
  public static List<Entry> readAll(Connection connection, String trail) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("select * from " + trail + " order by id")) {
      List<Entry> entries = new ArrayList<>();
      while (row.next()) {
        entries.add(
            new Entry(
                row.getLong("id"),
                row.getLong("tx_id"),
                row.getString("tx_name"),
                row.getLong("statement_id"),
                row.getTimestamp("changed_at", new GregorianCalendar(TimeZone.getTimeZone("UTC")))
                    .toInstant(),
                row.getString("table_schema"),
                row.getString("table_name"),
                row.getString("row_key"),
                row.getString("old_row_key"),
                row.getString("operation"),
                row.getString("old_row"),
                row.getString("new_row"),
                row.getString("masked_columns"),
                row.getString("app_user"),
                row.getString("db_user"),
                row.getString("tags"),
                row.getLong("shape_id")));
      }
      return entries;
    }
  }

  /** The before image, parsed; null if there is none. */
  public JsonNode before() {
    return Json.parse(oldRow);
  }

  /** The after image, parsed; null if there is none. */
  public JsonNode after() {
    return Json.parse(newRow);
  }

  /** Operation, table and key, the same on every database: {@code UPDATE book [1]}. */
  public String target() {
    return operation + " " + tableName.toLowerCase(Locale.ROOT) + " " + Json.brief(rowKey);
  }

  /**
   * Operation, table and {@linkplain Json#brief brief} images, the same on every database: {@code
   * UPDATE book {id:1,title:'Dune'} -> {id:1,title:'Emma'}}, or {@code DELETE book {id:1}}.
   */
  public String change() {
    String images =
        oldRow != null && newRow != null
            ? Json.brief(oldRow) + " -> " + Json.brief(newRow)
            : Json.brief(oldRow != null ? oldRow : newRow);
    return operation + " " + tableName.toLowerCase(Locale.ROOT) + " " + images;
  }
}
