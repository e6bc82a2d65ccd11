package io.afterimage.examples;

import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Lays a query's result out in columns for a terminal. */
final class TextTable {
  private TextTable() {}

  static String format(ResultSet result) throws SQLException {
    ResultSetMetaData columns = result.getMetaData();
    int[] widths = new int[columns.getColumnCount()];
    List<String> header = new ArrayList<>();
    for (int i = 1; i <= widths.length; i++) {
      header.add(columns.getColumnLabel(i));
    }
    List<List<String>> rows = new ArrayList<>();
    rows.add(header);
    while (result.next()) {
      List<String> row = new ArrayList<>();
      for (int i = 1; i <= widths.length; i++) {
        row.add(escape(Objects.requireNonNullElse(result.getString(i), "")));
      }
      rows.add(row);
    }

    for (List<String> row : rows) {
      Arrays.setAll(widths, i -> Math.max(widths[i], row.get(i).length()));
    }
    rows.add(1, Arrays.stream(widths).mapToObj("-"::repeat).toList());
    return rows.stream().map(row -> line(row, widths)).collect(Collectors.joining());
  }

  private static String line(List<String> row, int[] widths) {
    String padded =
        IntStream.range(0, widths.length)
            .mapToObj(i -> row.get(i) + " ".repeat(widths[i] - row.get(i).length()))
            .collect(Collectors.joining("  "));
    return padded.stripTrailing() + System.lineSeparator();
  }

  /** Values come from users: a line break could pose as an entry, and ESC controls the terminal. */
  private static String escape(String value) {
    StringBuilder escaped = new StringBuilder();
    for (int i = 0; i < value.length(); i++) {
      char c = value.charAt(i);
      switch (Character.getType(c)) {
        case Character.CONTROL,
            Character.FORMAT,
            Character.LINE_SEPARATOR,
            Character.PARAGRAPH_SEPARATOR ->
            escaped.append("\\u").append(HexFormat.of().toHexDigits(c));
        default -> escaped.append(c);
      }
    }
    return escaped.toString();
  }
}
