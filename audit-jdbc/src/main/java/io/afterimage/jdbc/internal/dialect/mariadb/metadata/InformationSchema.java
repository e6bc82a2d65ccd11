package io.afterimage.jdbc.internal.dialect.mariadb.metadata;

import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.spi.common.StalePlanException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Queries views of {@code information_schema}. Each constant names the view's database column and
 * then the columns to read, starting with the name of the table or routine. The {@code _VERSIONS}
 * constants read hashes in place of definitions, which is enough to detect a change.
 */
public enum InformationSchema {
  SCHEMATA("SCHEMA_NAME", "SCHEMA_NAME"),
  TABLES("TABLE_SCHEMA", "TABLE_NAME, TABLE_TYPE, ENGINE"),
  COLUMNS(
      "TABLE_SCHEMA",
      "TABLE_NAME, COLUMN_NAME, ORDINAL_POSITION, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME,"
          + " COLLATION_NAME, EXTRA, PRIVILEGES, IS_NULLABLE"),
  KEY_COLUMN_USAGE(
      "TABLE_SCHEMA",
      "TABLE_NAME, CONSTRAINT_NAME, ORDINAL_POSITION, COLUMN_NAME, REFERENCED_TABLE_SCHEMA,"
          + " REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME"),
  TRIGGERS(
      "EVENT_OBJECT_SCHEMA",
      "EVENT_OBJECT_TABLE, TRIGGER_NAME, ACTION_TIMING, EVENT_MANIPULATION, ACTION_ORDER,"
          + " ACTION_STATEMENT, SQL_MODE"),
  ROUTINES(
      "ROUTINE_SCHEMA",
      "ROUTINE_NAME, ROUTINE_TYPE, ROUTINE_DEFINITION, SQL_DATA_ACCESS, SQL_MODE"),
  VIEWS("TABLE_SCHEMA", "TABLE_NAME, VIEW_DEFINITION"),
  UPDATABLE_VIEWS("VIEWS", "TABLE_SCHEMA", "TABLE_NAME, IS_UPDATABLE"),
  TRIGGER_VERSIONS(
      "TRIGGERS",
      "EVENT_OBJECT_SCHEMA",
      "EVENT_OBJECT_TABLE, TRIGGER_NAME, ACTION_TIMING, EVENT_MANIPULATION, SHA2(CREATED,256),"
          + " SHA2(ACTION_STATEMENT,256)"),
  ROUTINE_VERSIONS(
      "ROUTINES",
      "ROUTINE_SCHEMA",
      "ROUTINE_NAME, ROUTINE_TYPE, SQL_DATA_ACCESS, SHA2(ROUTINE_DEFINITION,256)"),
  VIEW_VERSIONS("VIEWS", "TABLE_SCHEMA", "TABLE_NAME, SHA2(VIEW_DEFINITION,256)");

  static final List<String> SYSTEM_SCHEMAS =
      List.of("information_schema", "mysql", "performance_schema", "sys");

  /** A LIMIT clause that returns all rows, even if the session has set {@code sql_select_limit}. */
  static final String NO_LIMIT = " LIMIT 18446744073709551615";

  private static final int MAX_ATTEMPTS = 200;

  /** One row of a view, by column name. {@code find} allows NULL, and {@code get} does not. */
  public record Row(String schema, Map<String, @Nullable String> values) {
    @Nullable String find(String column) {
      return values.get(column);
    }

    public String get(String column) {
      return Objects.requireNonNull(values.get(column), column);
    }

    /** All values as one string, for hashing. */
    String text() {
      return schema + values.values();
    }

    public int number(String column) {
      return Integer.parseInt(get(column));
    }
  }

  /** The rows of a query, and whether the server left out a table because it was locked. */
  record Rows(List<Row> rows, boolean skippedAny) {}

  private final String table;
  private final String schemaColumn;
  private final String columns;

  InformationSchema(String schemaColumn, String columns) {
    this(null, schemaColumn, columns);
  }

  InformationSchema(@Nullable String table, String schemaColumn, String columns) {
    this.table = table == null ? name() : table;
    this.schemaColumn = schemaColumn;
    this.columns = columns;
  }

  /** Reads the rows about one table. The server opens no other table for that. */
  public List<Row> read(Connection connection, Relation table) throws SQLException {
    return read(connection, table.schema(), table.name());
  }

  /**
   * Reads the matching rows, and retries for about two seconds while DDL has one of the tables
   * locked. A null schema or name matches all.
   */
  List<Row> read(Connection connection, @Nullable String schema, @Nullable String name)
      throws SQLException {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      Rows found = query(connection, UnaryOperator.identity(), schema, name);
      if (!found.skippedAny) {
        return found.rows;
      }
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
    }
    throw new StalePlanException(false);
  }

  /** Like {@link #read}, but does not wait, and leaves out the tables that DDL has locked. */
  Rows readSkippingLocked(
      Server server, Connection connection, @Nullable String schema, @Nullable String name)
      throws SQLException {
    return query(connection, server::withoutWaiting, schema, name);
  }

  private Rows query(
      Connection connection,
      UnaryOperator<String> settings,
      @Nullable String schema,
      @Nullable String name)
      throws SQLException {
    List<String> arguments = Stream.of(schema, name).filter(Objects::nonNull).toList();
    // Names cannot contain supplementary characters, and comparing with one is an error.
    if (arguments.stream()
        .anyMatch(text -> text.chars().anyMatch(c -> Character.isSurrogate((char) c)))) {
      return new Rows(List.of(), false);
    }
    String sql =
        "SELECT %s, %s FROM information_schema.%s WHERE %1$s NOT IN ('%s')%s%s%s"
            .formatted(
                schemaColumn,
                columns,
                table,
                String.join("', '", SYSTEM_SCHEMAS),
                schema == null ? "" : " AND " + schemaColumn + " = ?",
                name == null ? "" : " AND " + columns.split(",", -1)[0] + " = ?",
                NO_LIMIT);
    try (PreparedStatement statement = connection.prepareStatement(settings.apply(sql))) {
      for (int i = 0; i < arguments.size(); i++) {
        statement.setString(i + 1, arguments.get(i));
      }
      List<Row> rows = rows(statement);
      return new Rows(rows, skippedAny(statement.getWarnings()));
    }
  }

  private List<Row> rows(PreparedStatement statement) throws SQLException {
    String[] names = columns.split(", ", -1);
    List<Row> rows = new ArrayList<>();
    // MySQL's driver rejects SET STATEMENT in executeQuery.
    statement.execute();
    try (ResultSet result = statement.getResultSet()) {
      while (result.next()) {
        Map<String, @Nullable String> values = new LinkedHashMap<>();
        for (int i = 0; i < names.length; i++) {
          values.put(names[i], result.getString(i + 2));
        }
        rows.add(new Row(result.getString(1), values));
      }
    }
    return rows;
  }

  // If the session holds locks, the server does not wait for a table under DDL. It leaves the table
  // out and adds a warning.
  private static boolean skippedAny(@Nullable SQLWarning first) {
    for (SQLWarning warning = first; warning != null; warning = warning.getNextWarning()) {
      if (MariaErrorCodes.isLocked(warning)) {
        return true;
      }
    }
    return false;
  }
}
