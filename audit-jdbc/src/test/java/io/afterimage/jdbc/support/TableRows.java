package io.afterimage.jdbc.support;

import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Brings rows that JDBC reads and images from the trail to one form, so that they can be compared.
 * It knows the everyday types, and takes the driver's text for the rest.
 */
public final class TableRows {
  private static final Set<String> NOT_FINITE = Set.of("NaN", "Infinity", "-Infinity");

  private TableRows() {}

  public static List<Map<String, String>> read(Database db, String table) throws SQLException {
    try (Statement statement = db.connection().createStatement();
        ResultSet result = statement.executeQuery("select * from " + table)) {
      ResultSetMetaData columns = result.getMetaData();
      List<Map<String, String>> rows = new ArrayList<>();
      while (result.next()) {
        Map<String, String> row = new TreeMap<>();
        for (int i = 1; i <= columns.getColumnCount(); i++) {
          row.put(
              columns.getColumnLabel(i), result.getString(i) == null ? "null" : cell(result, i));
        }
        rows.add(row);
      }
      return rows;
    }
  }

  public static Map<String, String> of(JsonNode image) {
    Map<String, String> row = new TreeMap<>();
    image.properties().forEach(column -> row.put(column.getKey(), cell(column.getValue())));
    return row;
  }

  private static String cell(JsonNode value) {
    if (value.isNumber()) {
      return number(value.decimalValue());
    }
    return value.isTextual() ? text(value.textValue()) : value.toString();
  }

  private static String cell(ResultSet result, int i) throws SQLException {
    ResultSetMetaData columns = result.getMetaData();
    if (isMariaDb(result) && columns.getColumnType(i) == Types.TIMESTAMP) {
      // As text, since java.time has no zero date. A TIMESTAMP needs a connection in UTC.
      String time =
          result.getString(i).replace(' ', 'T').replaceFirst("\\.0*$|(\\.\\d*?)0+$", "$1");
      return text(columns.getColumnTypeName(i).equals("TIMESTAMP") ? time + "Z" : time);
    }
    int type =
        switch (columns.getColumnTypeName(i)) {
          case "timestamptz" -> Types.TIMESTAMP_WITH_TIMEZONE;
          case "bool" -> Types.BOOLEAN;
          case "UUID", "timetz" -> Types.OTHER;
          // MariaDB's is a number.
          case "BOOLEAN", "BIT" -> isMariaDb(result) ? Types.TINYINT : columns.getColumnType(i);
          default -> columns.getColumnType(i);
        };
    return switch (type) {
      case Types.BOOLEAN -> String.valueOf(result.getBoolean(i));
      case Types.TINYINT,
          Types.SMALLINT,
          Types.INTEGER,
          Types.BIGINT,
          Types.NUMERIC,
          Types.DECIMAL,
          Types.REAL,
          Types.FLOAT,
          Types.DOUBLE -> {
        String digits = result.getString(i);
        yield NOT_FINITE.contains(digits) ? text(digits) : number(new BigDecimal(digits));
      }
      case Types.BINARY, Types.VARBINARY, Types.LONGVARBINARY, Types.BLOB ->
          text("\\x" + HexFormat.of().formatHex(result.getBytes(i)));
      case Types.TIME ->
          text(DateTimeFormatter.ISO_LOCAL_TIME.format(result.getObject(i, LocalTime.class)));
      case Types.TIMESTAMP ->
          text(
              DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(
                  result.getObject(i, LocalDateTime.class)));
      case Types.TIMESTAMP_WITH_TIMEZONE ->
          text(
              DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(
                  result.getObject(i, OffsetDateTime.class)));
      default -> text(result.getString(i));
    };
  }

  private static boolean isMariaDb(ResultSet result) throws SQLException {
    return Engine.of(result.getStatement().getConnection().getMetaData().getURL())
        == Engine.MARIADB;
  }

  private static String number(BigDecimal value) {
    return value.stripTrailingZeros().toPlainString();
  }

  private static String text(String value) {
    return "'" + value + "'";
  }
}
