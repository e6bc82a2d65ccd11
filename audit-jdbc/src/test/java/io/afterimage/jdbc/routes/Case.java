package io.afterimage.jdbc.routes;

import io.afterimage.jdbc.support.Engine;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.Stream;

/**
 * A row of a table of cases: {@code expectation | SQL <- parameters}. An indented line continues
 * the SQL. Parameters are {@code 1}, {@code 1L}, {@code 1.5}, {@code 'text'} or {@code null}.
 *
 * <p>The expectation is {@code none} or the numbers of INSERT, UPDATE and DELETE entries, as in
 * {@code i1 u2 d3}. It may go on with the database's own error, as in {@code none !23505}. Or it is
 * {@code refused} and words of the message. A word such as {@code -MARIADB} leaves the row out on
 * an engine that has no such SQL.
 */
record Case(String expectation, String sql, List<Object> parameters) {
  static List<Case> parse(String table, Engine engine) {
    return Stream.of(table.strip().split("\\R(?=\\S)"))
        .filter(row -> !row.substring(0, row.indexOf('|')).contains(" -" + engine))
        .map(Case::parseRow)
        .toList();
  }

  private static Case parseRow(String row) {
    String[] columns = row.split(" +\\| ", 2);
    String[] call = columns[1].split("\\s+<- ");
    List<Object> parameters =
        call.length == 1 ? List.of() : Stream.of(call[1].split(", ")).map(Case::value).toList();
    return new Case(columns[0].replaceAll(" -[A-Z0-9]+", ""), call[0], parameters);
  }

  private static Object value(String literal) {
    if (literal.equals("null")) {
      return null;
    }
    if (literal.startsWith("'")) {
      return literal.substring(1, literal.length() - 1);
    }
    if (literal.endsWith("L")) {
      return Long.valueOf(literal.substring(0, literal.length() - 1));
    }
    return literal.contains(".") ? new BigDecimal(literal) : Integer.valueOf(literal);
  }

  boolean mustBeRefused() {
    return expectation.startsWith("refused");
  }

  String[] wordsOfRefusal() {
    return expectation.replace("refused", "refuses").split(" ");
  }

  String entries() {
    return expectation.replaceFirst(" +!.*", "");
  }

  List<String> errors() {
    return Stream.of(expectation.split(" ")).filter(word -> word.startsWith("!")).toList();
  }
}
