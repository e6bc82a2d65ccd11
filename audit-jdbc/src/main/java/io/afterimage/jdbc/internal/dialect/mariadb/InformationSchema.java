package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The parts of the catalog that are read, over all databases that the user can see. */
enum InformationSchema {
  TABLES("TABLE_SCHEMA", "TABLE_NAME, TABLE_TYPE, ENGINE"),
  COLUMNS(
      "TABLE_SCHEMA",
      "TABLE_NAME, COLUMN_NAME, ORDINAL_POSITION, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME,"
          + " COLLATION_NAME, EXTRA, IS_GENERATED, PRIVILEGES"),
  KEY_COLUMN_USAGE(
      "TABLE_SCHEMA",
      "TABLE_NAME, CONSTRAINT_NAME, ORDINAL_POSITION, COLUMN_NAME, REFERENCED_TABLE_SCHEMA,"
          + " REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME"),
  REFERENTIAL_CONSTRAINTS(
      "CONSTRAINT_SCHEMA", "TABLE_NAME, CONSTRAINT_NAME, UPDATE_RULE, DELETE_RULE"),
  TRIGGERS(
      "EVENT_OBJECT_SCHEMA",
      "EVENT_OBJECT_TABLE, TRIGGER_NAME, ACTION_TIMING, EVENT_MANIPULATION, ACTION_ORDER,"
          + " ACTION_STATEMENT, SQL_MODE"),
  ROUTINES(
      "ROUTINE_SCHEMA",
      "ROUTINE_NAME, ROUTINE_TYPE, ROUTINE_DEFINITION, SQL_DATA_ACCESS, SQL_MODE"),
  VIEWS("TABLE_SCHEMA", "TABLE_NAME, VIEW_DEFINITION");

  static final List<String> SYSTEM_SCHEMAS =
      List.of("information_schema", "mysql", "performance_schema", "sys");

  /** Overrides the session's sql_select_limit. */
  static final String ALL_ROWS = " LIMIT 18446744073709551615";

  private static final int ATTEMPTS = 200;

  /** One row, by the names of its columns. */
  record Row(String schema, Map<String, @Nullable String> values) {
    @Nullable String find(String column) {
      return values.get(column);
    }

    String get(String column) {
      return Objects.requireNonNull(values.get(column), column);
    }

    int number(String column) {
      return Integer.parseInt(get(column));
    }
  }

  private final String schemaColumn;
  private final String columns;

  InformationSchema(String schemaColumn, String columns) {
    this.schemaColumn = schemaColumn;
    this.columns = columns;
  }

  /** A query for a sum over all that is read. */
  static String checksum() {
    return Stream.of(values())
        .map(
            part ->
                "(SELECT BIT_XOR(CAST(CONV(LEFT(MD5(CONCAT_WS('|', %s, %s)), 15), 16, 10) AS UNSIGNED)) %s)"
                    .formatted(part.schemaColumn, part.columns, part.ofUsers()))
        .collect(Collectors.joining(", ", "SELECT CONCAT_WS('-', ", ") LIMIT 1"));
  }

  private String ofUsers() {
    return "FROM information_schema.%s WHERE %s NOT IN ('%s')"
        .formatted(name(), schemaColumn, String.join("', '", SYSTEM_SCHEMAS));
  }

  List<Row> read(Connection connection) throws SQLException {
    return read(connection, ofUsers());
  }

  /** The rows about one table, which the server finds without opening the others. */
  List<Row> read(Connection connection, Relation table) throws SQLException {
    return read(
        connection,
        "FROM information_schema.%s WHERE %s = ? AND %s = ?"
            .formatted(name(), schemaColumn, columns.substring(0, columns.indexOf(','))),
        table.schema(),
        table.name());
  }

  private List<Row> read(Connection connection, String source, String... arguments)
      throws SQLException {
    String sql = "SELECT " + schemaColumn + ", " + columns + " " + source + ALL_ROWS;
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < arguments.length; i++) {
        statement.setString(i + 1, arguments[i]);
      }
      for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        List<Row> rows = rows(statement);
        if (!skippedAny(statement.getWarnings())) {
          return rows;
        }
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
      }
    }
    throw new StaleCatalog(false);
  }

  private List<Row> rows(PreparedStatement statement) throws SQLException {
    String[] names = columns.split(", ", -1);
    List<Row> rows = new ArrayList<>();
    try (ResultSet result = statement.executeQuery()) {
      while (result.next()) {
        Map<String, @Nullable String> values = new HashMap<>();
        for (int i = 0; i < names.length; i++) {
          values.put(names[i], result.getString(i + 2));
        }
        rows.add(new Row(result.getString(1), values));
      }
    }
    return rows;
  }

  // A session that holds locks does not wait for a table under DDL, but leaves it out.
  private static boolean skippedAny(@Nullable SQLWarning first) {
    for (SQLWarning warning = first; warning != null; warning = warning.getNextWarning()) {
      if (warning.getErrorCode() == Errors.SKIPPED_FOR_DDL) {
        return true;
      }
    }
    return false;
  }
}
