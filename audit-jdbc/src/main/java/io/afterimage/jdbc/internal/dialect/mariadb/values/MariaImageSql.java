package io.afterimage.jdbc.internal.dialect.mariadb.values;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The SQL expressions that describe a row before or after a change. The wrapper and the triggers
 * use the same ones.
 *
 * @param key the row's key as a JSON array, such as {@code [7]}; NULL if the row does not exist
 * @param image the recorded columns as a JSON object, such as <code>{"id":7,"name":"Ann"}</code>
 * @param maskedDigests the SHA-256 digests of the masked columns, concatenated
 * @param otherDigests the same for all other stored columns, to tell whether the row changed at all
 */
public record MariaImageSql(String key, String image, String maskedDigests, String otherDigests) {
  /** The row before an INSERT or after a DELETE. */
  public static final MariaImageSql ABSENT = new MariaImageSql("NULL", "NULL", "NULL", "NULL");

  /** The length of one column's part of {@link #digests}. */
  public static final int DIGEST_LENGTH = 64;

  /** A marker in the message of the error that the server raises if an image is too long. */
  public static final String TOO_LONG = "an image exceeds max_allowed_packet";

  private static final String PLACEHOLDER = "'-'";
  // A string function whose result exceeds max_allowed_packet only warns and returns NULL. This
  // expression turns that into an error in every sql_mode, by overflowing EXP. RAND() keeps the
  // server from evaluating it early, and SPACE makes the result's type long enough for any internal
  // temporary table.
  private static final String RAISE_TOO_LONG =
      "SPACE(EXP(LENGTH('" + TOO_LONG + "') * 100 + RAND()))";

  /**
   * Builds the expressions for a table's row.
   *
   * @param table null if the table is not audited; then the expressions only show whether the row
   *     changed
   * @param row the qualifier of the columns: a table alias, OLD or NEW
   */
  public static MariaImageSql of(TableLayout layout, @Nullable AuditedTable table, String row) {
    List<Column> others =
        layout.columns().stream()
            .filter(column -> !column.is(Column.Trait.GENERATED))
            .filter(
                c -> table == null || !(table.recorded().contains(c) || table.masked().contains(c)))
            .toList();
    if (table == null) {
      return new MariaImageSql(PLACEHOLDER, PLACEHOLDER, PLACEHOLDER, digests(others, row));
    }
    return new MariaImageSql(
        json("[", table.key(), false, row, "]"),
        json("{", table.recorded(), true, row, "}"),
        digests(table.masked(), row),
        digests(others, row));
  }

  /** Refers to {@link #parts} that were saved in four columns or variables with this prefix. */
  public static MariaImageSql storedIn(String prefix) {
    return new MariaImageSql(prefix + "key", prefix + "row", prefix + "masked", prefix + "rest");
  }

  public List<String> parts() {
    return List.of(key, image, maskedDigests, otherDigests);
  }

  /** A condition that is true if a recorded or a masked column differs. */
  String differsVisiblyFrom(MariaImageSql other) {
    return "("
        + MariaText.differ(image, other.image)
        + " OR "
        + MariaText.differ(maskedDigests, other.maskedDigests)
        + ")";
  }

  /** A condition that is true if any stored column differs. */
  public String differsFrom(MariaImageSql other) {
    return "("
        + differsVisiblyFrom(other)
        + " OR "
        + MariaText.differ(otherDigests, other.otherDigests)
        + ")";
  }

  public static String digests(List<Column> columns, String row) {
    if (columns.isEmpty()) {
      return PLACEHOLDER;
    }
    return columns.stream()
        .map(column -> ColumnEncoding.toBytes(column, MariaText.column(row, column)).text())
        .map(bytes -> "IFNULL(SHA2(" + bytes + ", 256), SPACE(" + DIGEST_LENGTH + "))")
        .collect(Collectors.joining(", ", "CONCAT(", ")"));
  }

  static boolean isNumber(Column column) {
    ColumnEncoding encoding = ColumnEncoding.of(column);
    return encoding == ColumnEncoding.INTEGER || encoding == ColumnEncoding.DECIMAL;
  }

  private static String json(
      String open, List<Column> columns, boolean named, String row, String close) {
    List<String> parts = new ArrayList<>(List.of("_utf8mb4'" + open + "' COLLATE utf8mb4_bin"));
    for (Column column : columns) {
      String before =
          (parts.size() > 1 ? "," : "") + (named ? Json.quote(column.name()) + ":" : "");
      if (!before.isEmpty()) {
        parts.add(MariaText.literal(before));
      }
      String value = MariaText.column(row, column);
      // IS NULL can be true for a zero date or for the last generated id, but <=> NULL never is.
      parts.add(
          isNumber(column)
              ? "IFNULL(" + value + " + 0, 'null')"
              : "IF(" + value + " <=> NULL, 'null', " + ColumnEncoding.json(column, value) + ")");
    }
    // A few numbers always fit, and a trigger pays for each expression in every row.
    if (!named && columns.size() < 10 && columns.stream().allMatch(MariaImageSql::isNumber)) {
      return "CONCAT(" + String.join(", ", parts) + ", '" + close + "')";
    }
    return "IFNULL(CONCAT("
        + String.join(", ", parts)
        + ", '"
        + close
        + "'), "
        + RAISE_TOO_LONG
        + ")";
  }
}
