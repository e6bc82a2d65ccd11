package io.afterimage.jdbc.support;

import java.sql.BatchUpdateException;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** What an application sees of its JDBC calls, as text that a {@link Twin} compares. */
public final class Observations {
  private final List<String> values = new ArrayList<>();
  private final List<String> details = new ArrayList<>();

  /** A JDBC call that returns something. */
  public interface Call {
    Object run() throws SQLException;
  }

  /** A JDBC call that returns nothing. */
  public interface Action {
    void run() throws SQLException;
  }

  Observations() {}

  /**
   * Notes a value. Counts read {@code [1, 1]}. A result set is read and closed, and reads {@code
   * id|title: [1|Dune]}. Warnings read {@code [01000 text]}.
   */
  public void add(Object value) throws SQLException {
    String text;
    if (value instanceof ResultSet result) {
      text = labels(result.getMetaData()) + ": " + Sql.rows(result);
    } else if (value instanceof ResultSetMetaData columns) {
      text = labels(columns);
    } else if (value instanceof SQLWarning first) {
      List<String> warnings = new ArrayList<>();
      for (SQLWarning warning = first; warning != null; warning = warning.getNextWarning()) {
        warnings.add(warning.getSQLState() + " " + warning.getMessage());
      }
      text = warnings.toString();
    } else if (value instanceof int[] counts) {
      text = Arrays.toString(counts);
    } else if (value instanceof long[] counts) {
      text = Arrays.toString(counts);
    } else {
      text = String.valueOf(value);
    }
    values.add(text);
    details.add(text);
  }

  /**
   * Notes what a call returns, or {@code error 23505}; after a batch, {@code error 23505 [1, -3]}.
   */
  public void attempt(Call call) throws SQLException {
    Object outcome;
    try {
      outcome = call.run();
    } catch (BatchUpdateException e) {
      outcome = "error " + e.getSQLState() + " " + Arrays.toString(e.getLargeUpdateCounts());
    } catch (SQLException e) {
      details.add(e.getClass().getName() + " " + e.getErrorCode());
      outcome = "error " + e.getSQLState();
    }
    add(outcome);
  }

  /** Notes {@code ok} or the error. */
  public void attemptTo(Action action) throws SQLException {
    attempt(
        () -> {
          action.run();
          return "ok";
        });
  }

  /**
   * Notes all results of {@code execute}, which returned {@code isResultSet}, up to the final -1.
   */
  public void results(Statement statement, boolean isResultSet) throws SQLException {
    for (boolean rows = isResultSet; ; rows = statement.getMoreResults()) {
      int count = statement.getUpdateCount();
      ResultSet result = statement.getResultSet();
      details.add(rows + " " + count + " " + (result != null));
      add(rows ? result : count);
      if (!rows && count == -1) {
        return;
      }
    }
  }

  private String labels(ResultSetMetaData columns) throws SQLException {
    List<String> labels = new ArrayList<>();
    for (int i = 1; i <= columns.getColumnCount(); i++) {
      labels.add(columns.getColumnLabel(i).toLowerCase(Locale.ROOT));
      details.add(columns.getColumnLabel(i) + " " + columns.getColumnTypeName(i));
    }
    return String.join("|", labels);
  }

  List<String> values() {
    return values;
  }

  /** The values, and what else must match but differs between databases. */
  List<String> details() {
    return details;
  }
}
