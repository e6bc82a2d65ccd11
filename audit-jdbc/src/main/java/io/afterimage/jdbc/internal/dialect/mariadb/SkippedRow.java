package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.spi.Refusal;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * UPDATE IGNORE fires AFTER triggers for the rows that it skips, with a NEW row that was never
 * stored. Only the table itself tells the difference.
 */
final class SkippedRow {
  private SkippedRow() {}

  /** Wraps a trigger's statements so that they run only if OLD is no longer in the table. */
  static String unless(AuditedTable table, String statements) throws Refusal {
    List<Column> shown =
        Stream.concat(table.recorded().stream(), table.masked().stream())
            .filter(column -> !column.is(Column.Trait.GENERATED))
            .toList();
    List<Column> key = table.layout().primaryKeyColumns();
    if (key.isEmpty()) {
      // Without one, a row could be taken for its double.
      throw new Refusal(
          table.relation(),
          "without a primary key, its triggers could not tell which rows UPDATE IGNORE skips",
          "Add one, or use capture: proxy");
    } else if (shown.isEmpty()) {
      return statements;
    }
    // An index is searched for a TIMESTAMP by local time, which is ambiguous except in UTC.
    boolean hasTimestamp =
        Stream.concat(key.stream(), shown.stream())
            .anyMatch(column -> Encoding.of(column) == Encoding.TIMESTAMP);
    // A trigger goes with a table that is renamed, and must not fail for that.
    return """
        BEGIN DECLARE afterimage_skipped BOOLEAN DEFAULT FALSE;
            IF (%s) = 0 THEN BEGIN DECLARE CONTINUE HANDLER FOR 1146 BEGIN END;
              %sSELECT COUNT(*) > 0 INTO afterimage_skipped FROM %s t WHERE %s AND %s LOCK IN SHARE MODE;
            END; END IF;
            IF afterimage_skipped = 0 THEN %s END IF; END;\
        """
        .formatted(
            sameAsOld(shown, "NEW"),
            hasTimestamp ? "SET STATEMENT time_zone = '+00:00' FOR " : "",
            MariaText.quote(table.relation().name()),
            sameAsOld(key, "t"),
            sameAsOld(shown, "t"),
            statements);
  }

  private static String sameAsOld(List<Column> columns, String row) {
    return columns.stream()
        .map(column -> same(column, MariaText.column(row, column), MariaText.column("OLD", column)))
        .collect(Collectors.joining(" AND "));
  }

  // A collation takes some different texts for equal, and a time zone some instants.
  private static String same(Column column, String one, String other) {
    String equal = one + " <=> " + other;
    return switch (Encoding.of(column)) {
      case TEXT -> equal + " AND " + MariaText.differ(one, other) + " = 0";
      case TIMESTAMP ->
          "%s AND IFNULL(UNIX_TIMESTAMP(%s), 0) = IFNULL(UNIX_TIMESTAMP(%s), 0)"
              .formatted(equal, one, other);
      default -> equal;
    };
  }
}
