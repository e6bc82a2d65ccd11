package io.afterimage.jdbc.internal.sql;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLTransientConnectionException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.GregorianCalendar;
import java.util.List;
import java.util.Locale;
import java.util.TimeZone;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** JDBC helpers for the library's own queries. */
public final class Jdbc {

  public interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  private static final TimeZone UTC = TimeZone.getTimeZone("UTC");

  private static final Pattern PASSWORD = Pattern.compile("(?i)(?<=[?&;])password=[^&;]*[&;]?");

  private Jdbc() {}

  /** For comparing URLs. The result may still hold other secrets, so no message may show it. */
  public static String withoutPassword(String url) {
    return PASSWORD.matcher(url).replaceAll("");
  }

  public static <T> List<T> list(
      Connection connection, String sql, RowReader<T> reader, @Nullable Object... arguments)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      bind(statement, arguments);
      return readAll(statement.executeQuery(), reader);
    }
  }

  /**
   * Runs a query without preparing it, for a table that may grow a lot within one transaction. A
   * prepared query would keep the full scan that suited the table while it was small.
   */
  public static <T> List<T> listUnprepared(Connection connection, String sql, RowReader<T> reader)
      throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      return readAll(statement.executeQuery(sql), reader);
    }
  }

  private static <T> List<T> readAll(ResultSet rows, RowReader<T> reader) throws SQLException {
    try (rows) {
      List<T> values = new ArrayList<>();
      while (rows.next()) {
        values.add(reader.read(rows));
      }
      return values;
    }
  }

  public interface RowVisitor {
    void accept(ResultSet row) throws SQLException;
  }

  /** Reads a query's rows as they arrive. Some drivers do that only in a transaction. */
  public static void stream(
      Connection connection,
      String sql,
      int fetchSize,
      RowVisitor visitor,
      @Nullable Object... arguments)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      bind(statement, arguments);
      statement.setFetchSize(fetchSize);
      try (ResultSet rows = statement.executeQuery()) {
        while (rows.next()) {
          visitor.accept(rows);
        }
      }
    }
  }

  /**
   * Whether the database is unreachable, shutting down, out of resources, read-only or refusing the
   * login.
   */
  public static boolean isOutage(SQLException e) {
    // A pool's SQLTransientConnectionException has a cause or no SQLState. MariaDB's driver throws
    // the same class, without a cause, for every SQLState that it does not know, such as a
    // trigger's SIGNAL.
    return (e instanceof SQLTransientConnectionException
            && (e.getSQLState() == null || e.getCause() != null))
        || e instanceof SQLNonTransientConnectionException
        || String.valueOf(e.getSQLState()).matches("(08|28|53|57P).*|25006|3D000");
  }

  /** Runs a query that returns exactly one row. */
  public static <T> T one(
      Connection connection, String sql, RowReader<T> reader, @Nullable Object... arguments)
      throws SQLException {
    return list(connection, sql, reader, arguments).get(0);
  }

  public static List<String> strings(
      Connection connection, String sql, @Nullable Object... arguments) throws SQLException {
    return list(connection, sql, row -> row.getString(1), arguments);
  }

  public static boolean test(Connection connection, String sql, @Nullable Object... arguments)
      throws SQLException {
    return one(connection, sql, row -> row.getBoolean(1), arguments);
  }

  /** Returns the update count. */
  public static long update(Connection connection, String sql, @Nullable Object... arguments)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      bind(statement, arguments);
      return statement.execute() ? -1 : statement.getLargeUpdateCount();
    }
  }

  /** Runs the statement with each list of arguments. */
  public static long[] batch(
      Connection connection, String sql, List<? extends List<? extends @Nullable Object>> rows)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (List<? extends @Nullable Object> row : rows) {
        bind(statement, row.toArray());
        statement.addBatch();
      }
      return statement.executeLargeBatch();
    }
  }

  /**
   * Runs work that binds row values. The driver's message may quote them, so it is neither repeated
   * nor chained.
   */
  public static <T extends @Nullable Object> T withoutValues(String purpose, SqlWork<T> work)
      throws SQLException {
    try {
      return work.run();
    } catch (SQLException e) {
      throw new SQLException(
          "Could not " + purpose + ": " + ErrorText.of(e),
          isOutage(e) ? "08006" : e.getSQLState(),
          e.getErrorCode());
    }
  }

  /** Reads a timestamp column of the library's own tables. */
  public static Instant instant(ResultSet row, int column) throws SQLException {
    return requireNonNull(instantOrNull(row, column));
  }

  public static @Nullable Instant instantOrNull(ResultSet row, int column) throws SQLException {
    // The calendar applies only if the column has no time zone.
    Timestamp time = row.getTimestamp(column, new GregorianCalendar(UTC, Locale.ROOT));
    return time == null ? null : time.toInstant();
  }

  public static @Nullable Long longOrNull(ResultSet row, String column) throws SQLException {
    long value = row.getLong(column);
    return row.wasNull() ? null : value;
  }

  /** Whether the table is known not to exist. The connection must be in autocommit. */
  public static boolean isMissing(Connection connection, String table) {
    try {
      execute(connection, "SELECT 1 FROM " + table + " WHERE 1 = 0");
      return false;
    } catch (SQLException e) {
      // 90079 is H2's SQLState for a missing schema.
      return String.valueOf(e.getSQLState()).matches("42P01|42S0[234]|3F000|90079");
    }
  }

  /** Returns {@code count} parameter markers, such as {@code ?, ?, ?}. */
  public static String markers(int count) {
    return String.join(", ", Collections.nCopies(count, "?"));
  }

  /** Runs a statement without parameters. */
  public static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  private static void bind(PreparedStatement statement, @Nullable Object[] arguments)
      throws SQLException {
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i] == null) {
        statement.setNull(i + 1, Types.NULL);
      } else {
        statement.setObject(i + 1, arguments[i]);
      }
    }
  }
}
