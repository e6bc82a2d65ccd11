package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.values.ColumnEncoding;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import io.afterimage.jdbc.internal.scan.Sql;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;

/**
 * Encodes the values that identify a row as a single string, called a locator, so that the keys of
 * any table fit in one column of the {@link StagingTable}. A locator is "k" followed by each value
 * in hex, or N for NULL. For example, the key (12, 'a') is {@code k,3132,61}.
 *
 * <p>A table without a unique key has no values that identify a row. Its locator, which {@link
 * LocatorChooser} chooses, stands for a group of rows, and ends in a hash of further columns.
 *
 * @param columns the columns whose values the locator holds
 * @param indexed how many of the first of them an index looks up; 0 if the table must be scanned
 * @param hashed the columns that go into the hash
 */
record RowLocator(Kind kind, List<Column> columns, int indexed, List<Column> hashed) {
  /** How a row is recognized after an UPDATE. */
  enum Kind {
    /** By its unique key. */
    KEY,
    /** By its position in its group. The write changes none of the locator's columns. */
    POSITION,
    /** By its predicted new locator. Rows that move to one group become equal. */
    PREDICTION
  }

  static RowLocator ofKey(List<Column> columns) {
    return new RowLocator(Kind.KEY, columns, columns.size(), List.of());
  }

  boolean isUnique() {
    return kind == Kind.KEY;
  }

  List<Column> indexedColumns() {
    return columns.subList(0, indexed);
  }

  /** A locator of only the indexed columns. It is the start of this one. */
  RowLocator indexedPart() {
    return new RowLocator(kind, indexedColumns(), indexed, List.of());
  }

  /**
   * Whether a locator always finds its row and no other. That is not so for a FLOAT key, for
   * example.
   */
  boolean isReliable() {
    return isUnique() && columns.stream().allMatch(ColumnEncoding::comparesExactly);
  }

  /** An expression for the locator of the row with this alias. */
  String of(String row) {
    return ofParts(row, column -> part(column, MariaText.column(row, column))).text();
  }

  /** The locator with these parts, and with the hash of the row with this alias. */
  Sql ofParts(String row, Function<Column, Sql> part) {
    return join(part, "SHA2(" + MariaImageSql.digests(hashed, row) + ", 256)");
  }

  /** The locator with these parts, and with the hash of another locator. */
  Sql withParts(String locator, Function<Column, Sql> part) {
    return join(part, "SUBSTRING_INDEX(" + locator + ", ',', -1)");
  }

  private Sql join(Function<Column, Sql> part, String hash) {
    List<Object> parts = new ArrayList<>(List.of("'k'"));
    columns.forEach(column -> parts.add(part.apply(column)));
    if (!hashed.isEmpty()) {
      parts.add(hash);
    }
    return Sql.of("CONCAT_WS(',', ", Sql.join(", ", parts), ")");
  }

  /** An expression for one part of a locator, given a value of the column. */
  static Sql part(Column column, Object value) {
    return Sql.of("IFNULL(HEX(", ColumnEncoding.toBytes(column, value), "), 'N')");
  }

  /** An expression that extracts the column's part from a locator. */
  Sql partOf(Column column, Object locator) {
    return Sql.of(
        "SUBSTRING_INDEX(SUBSTRING_INDEX(",
        locator,
        ", ',', " + (columns.indexOf(column) + 2) + "), ',', -1)");
  }

  /**
   * A condition that selects the row with this locator, and can use an index on the columns. Unless
   * the time zone is UTC, it may miss a TIMESTAMP key, but it never selects a different row.
   */
  Sql matches(String row, Object locator) {
    return isUnique()
        ? equalsIndexedValues(row, locator)
        : Sql.of(equalsIndexedValues(row, locator), " AND " + of(row) + " = ", locator);
  }

  private Sql equalsIndexedValues(String row, Object locator) {
    return forEachColumn(
        column -> {
          String value = MariaText.column(row, column);
          Sql bytes = bytesOf(column, locator);
          return ColumnEncoding.of(column) == ColumnEncoding.TIMESTAMP
              ? Sql.of(
                  equal(column, value, bytes),
                  " AND UNIX_TIMESTAMP(" + value + ") <=> ",
                  ColumnEncoding.epochSeconds(bytes))
              : equal(column, value, bytes);
        });
  }

  /**
   * Like {@link #matches}, but never misses the row, whatever the session's time zone and {@code
   * sql_mode}. In exchange, it may select other rows too.
   */
  Sql roughlyMatches(String row, String locator) {
    String[] parts = locator.split(",", -1);
    return forEachColumn(
        column -> {
          String value = MariaText.column(row, column);
          Sql bytes = bytesOf(column, new Sql.Value(locator));
          Sql equal = equal(column, value, bytes);
          return switch (ColumnEncoding.of(column)) {
            case TIMESTAMP -> Sql.of("(", equal, " OR ", inRepeatedHour(value, bytes), ")");
            case DATE, DATETIME ->
                isCalendarDate(parts[columns.indexOf(column) + 1]) ? equal : Sql.of("TRUE");
            default -> equal;
          };
        });
  }

  /**
   * Whether the part is a real date. Comparing with a date such as 31 February works only under
   * some sql_modes.
   */
  private static boolean isCalendarDate(String part) {
    try {
      String day = new String(HexFormat.of().parseHex(part, 0, 20), StandardCharsets.US_ASCII);
      return LocalDate.parse(day).getYear() > 0;
    } catch (DateTimeParseException | IndexOutOfBoundsException e) {
      return false;
    }
  }

  /**
   * Handles the hour that repeats when daylight saving time ends. If the instant's local time
   * converts back to a different instant, this condition selects a range that covers both.
   * Otherwise it selects nothing.
   */
  private static Sql inRepeatedHour(String value, Sql bytes) {
    Sql seconds = ColumnEncoding.epochSeconds(bytes);
    Sql shift =
        Sql.of("NULLIF(ABS(UNIX_TIMESTAMP(FROM_UNIXTIME(", seconds, ")) - ", seconds, "), 0)");
    return Sql.of(
        value + " BETWEEN FROM_UNIXTIME(",
        seconds,
        " - ",
        shift,
        ") AND FROM_UNIXTIME(",
        seconds,
        " + ",
        shift,
        ")");
  }

  /** A condition that the value equals the column's value in the locator. */
  Sql equalsPart(String value, Column column, Object locator) {
    return equal(column, value, bytesOf(column, locator));
  }

  private Sql equal(Column column, String value, Sql bytes) {
    return Sql.of(value + (isUnique() ? " = " : " <=> "), ColumnEncoding.fromBytes(column, bytes));
  }

  private Sql bytesOf(Column column, Object locator) {
    // MySQL warns of UNHEX('N').
    return Sql.of("UNHEX(NULLIF(", partOf(column, locator), ", 'N'))");
  }

  private Sql forEachColumn(Function<Column, Sql> condition) {
    return indexed == 0
        ? Sql.of("TRUE")
        : Sql.of("(", Sql.join(" AND ", indexedColumns().stream().map(condition).toList()), ")");
  }
}
