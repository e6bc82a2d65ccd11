package io.afterimage.jdbc.internal.dialect.postgres.driver;

import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.sql.PollThread;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs a query with only {@code pg_catalog} on the search path, so that no function, operator, type
 * or table of the user's can take the place of a built-in. The path is set and restored in the
 * query's own round trip. The user's objects must be named with their schema.
 */
public final class SystemQuery {
  /**
   * Matches any oid in an array parameter. The subquery hides the array's size, so that the planner
   * keeps using indexes.
   */
  public static final String ANY_ID = "ANY (ARRAY(SELECT unnest(?::oid[])))";

  // JIT is off too: compiling a catalog query can take a second, and running it a millisecond.
  private static final String WITH_OWN_PATH =
      """
      SELECT pg_catalog.set_config('afterimage.search_path', pg_catalog.current_setting('search_path'), true),
        pg_catalog.set_config('afterimage.jit', pg_catalog.current_setting('jit'), true),
        pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true), pg_catalog.set_config('jit', 'off', true);
      %s;
      SELECT set_config('search_path', current_setting('afterimage.search_path'), true),
        pg_catalog.set_config('jit', pg_catalog.current_setting('afterimage.jit'), true)""";

  // A query that reads rules or routines can hold one table's lock while it waits for another's.
  // Giving up long before deadlock_timeout keeps a migration from being a deadlock's victim.
  private static final String BRIEF_WAIT = "SET LOCAL lock_timeout = '100ms'";

  private SystemQuery() {}

  public static <T> List<T> list(
      Connection connection, String sql, Jdbc.RowReader<T> reader, Object... arguments)
      throws SQLException {
    if (!PgDriverAdapter.isInAutocommit(connection)) {
      return send(connection, WITH_OWN_PATH.formatted(sql), 1, reader, arguments);
    }
    return sendInTransaction(connection, sql, PollThread.isCurrent(), reader, arguments);
  }

  /**
   * As {@link #test}, but fails with SQLState 55P03 rather than wait for a lock, as every query of
   * the poll does. The connection must be in autocommit.
   */
  public static boolean testWithoutWaiting(Connection connection, String sql) throws SQLException {
    return sendInTransaction(connection, sql, true, row -> row.getBoolean(1)).get(0);
  }

  // Under some options the driver commits between the statements, which would end the settings.
  private static <T> List<T> sendInTransaction(
      Connection connection,
      String sql,
      boolean waitsBriefly,
      Jdbc.RowReader<T> reader,
      Object... arguments)
      throws SQLException {
    List<String> begin = waitsBriefly ? List.of("BEGIN", BRIEF_WAIT) : List.of("BEGIN");
    String script = String.join(";", begin) + ";" + WITH_OWN_PATH.formatted(sql) + ";COMMIT";
    try {
      return send(connection, script, begin.size() + 1, reader, arguments);
    } catch (SQLException failure) {
      try {
        if (!PgDriverAdapter.isInAutocommit(connection)) {
          Jdbc.execute(connection, "ROLLBACK");
        }
      } catch (SQLException e) {
        failure.addSuppressed(e);
      }
      throw failure;
    }
  }

  /** Runs a query whose first argument is an array of oids, unless that array is empty. */
  public static <T> List<T> listForIds(
      Connection connection, String sql, Jdbc.RowReader<T> reader, Object... arguments)
      throws SQLException {
    return arguments[0].equals("{}") ? List.of() : list(connection, sql, reader, arguments);
  }

  private static <T> List<T> send(
      Connection connection,
      String script,
      int resultsToSkip,
      Jdbc.RowReader<T> reader,
      Object... arguments)
      throws SQLException {
    try (PreparedStatement statement =
        ForcedBinaryMode.without(connection, () -> connection.prepareStatement(script))) {
      for (int i = 0; i < arguments.length; i++) {
        statement.setObject(i + 1, arguments[i]);
      }
      statement.execute();
      for (int i = 0; i < resultsToSkip; i++) {
        statement.getMoreResults();
      }
      List<T> values = new ArrayList<>();
      for (ResultSet rows = statement.getResultSet(); rows.next(); ) {
        values.add(reader.read(rows));
      }
      return values;
    }
  }

  public static void forEach(
      Connection connection, String sql, Jdbc.RowVisitor visitor, Object... arguments)
      throws SQLException {
    list(
        connection,
        sql,
        row -> {
          visitor.accept(row);
          return true;
        },
        arguments);
  }

  public static List<String> strings(Connection connection, String sql, Object... arguments)
      throws SQLException {
    return list(connection, sql, row -> row.getString(1), arguments);
  }

  public static boolean test(Connection connection, String sql, Object... arguments)
      throws SQLException {
    return list(connection, sql, row -> row.getBoolean(1), arguments).get(0);
  }

  /** Runs a query for its side effect. */
  public static void run(Connection connection, String sql, Object... arguments)
      throws SQLException {
    list(connection, sql, row -> true, arguments);
  }
}
