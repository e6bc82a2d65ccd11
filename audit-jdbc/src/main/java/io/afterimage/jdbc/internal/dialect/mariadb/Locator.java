package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.scan.Sql;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * The values by which a row is found again, as one string: a letter, and after each comma one value
 * in hex, or N for NULL.
 *
 * @param isPrimaryKey if not, the values may be NULL, and several rows may have the same
 */
record Locator(List<Column> columns, boolean isPrimaryKey) {
  private static final Set<Encoding> EXACT =
      EnumSet.of(Encoding.INTEGER, Encoding.DECIMAL, Encoding.TEXT, Encoding.BINARY);

  /** Whether it is certain to find its row and no other. A zero date, for one, may not. */
  boolean isReliable() {
    return isPrimaryKey
        && columns.stream()
            .allMatch(c -> EXACT.contains(Encoding.of(c)) && !c.type().startsWith("year"));
  }

  String of(String row) {
    return ofParts(column -> part(column, MariaText.column(row, column))).text();
  }

  Sql ofParts(Function<Column, Sql> part) {
    return Sql.of("CONCAT_WS(',', 'k', ", Sql.join(", ", columns.stream().map(part).toList()), ")");
  }

  /** The part for a value of the column. */
  static Sql part(Column column, Object value) {
    return Sql.of("IFNULL(HEX(", Encoding.bytes(column, value), "), 'N')");
  }

  /** The column's part of an existing locator. */
  Sql partOf(Column column, Object locator) {
    return Sql.of(
        "SUBSTRING_INDEX(SUBSTRING_INDEX(",
        locator,
        ", ',', " + (columns.indexOf(column) + 2) + "), ',', -1)");
  }

  /** A condition for the row that has this locator, which an index on the columns can serve. */
  Sql finds(String row, Object locator) {
    List<Sql> conditions = new ArrayList<>();
    for (Column column : columns) {
      conditions.add(
          Sql.of(
              MariaText.column(row, column) + (isPrimaryKey ? " = " : " <=> "),
              Encoding.value(column, Sql.of("UNHEX(", partOf(column, locator), ")"))));
    }
    return Sql.of("(", Sql.join(" AND ", conditions), ")");
  }
}
