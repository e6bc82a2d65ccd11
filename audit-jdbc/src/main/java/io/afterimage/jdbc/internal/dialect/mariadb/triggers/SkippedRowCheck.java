package io.afterimage.jdbc.internal.dialect.mariadb.triggers;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.ShowCreateTable;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.values.ColumnEncoding;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Keeps the UPDATE trigger from recording a change that did not happen. UPDATE IGNORE fires AFTER
 * triggers even for the rows that it skips, with a NEW row that was never stored. So does an update
 * that changes nothing in a table with an ON UPDATE column. The trigger can tell only by looking
 * the row up in the table. For a table without a unique key, see {@link KeylessSkippedRowCheck}.
 */
final class SkippedRowCheck {
  private SkippedRowCheck() {}

  /**
   * Statements that run {@code action} if NEW differs from OLD but the table still holds OLD.
   *
   * @param variable a session variable for their own use
   */
  static String ifSkipped(AuditedTable table, String variable, String action) {
    List<Column> audited = audited(table);
    if (audited.isEmpty()) {
      return "";
    }
    List<Column> key = ShowCreateTable.lookupKey(table.layout()).orElseThrow();
    // After RENAME TABLE, the trigger still uses the old name. The handler for error 1146 (no such
    // table) keeps it from failing.
    return """
        BEGIN DECLARE CONTINUE HANDLER FOR 1146 SET %1$s = 0;
              %2$sSELECT MAX(%3$s) INTO %1$s FROM %4$s t WHERE %5$s LOCK IN SHARE MODE; END;
            IF %1$s THEN IF (%6$s) = 0 THEN %7$s END IF; END IF;\
        """
        .formatted(
            variable,
            settingsToLookUp(key),
            sameAsOld(Stream.concat(key.stream(), audited.stream()).distinct().toList(), "t"),
            MariaText.quote(table.relation().name()),
            key.stream().map(SkippedRowCheck::equalsOldKey).collect(Collectors.joining(" AND ")),
            sameAsOld(audited, "NEW"),
            action);
  }

  // The server looks a TIMESTAMP up in an index by local time, which is unambiguous only in UTC.
  static String settingsToLookUp(List<Column> key) {
    return key.stream().anyMatch(column -> ColumnEncoding.of(column) == ColumnEncoding.TIMESTAMP)
        ? "SET STATEMENT time_zone = '+00:00' FOR "
        : "";
  }

  /**
   * Returns " OR " and a condition for a row that a statement without IGNORE may have skipped, or
   * "" if the table has no such rows. They differ only in columns that have ON UPDATE.
   */
  static String orMayBeSkippedWithoutIgnore(AuditedTable table) {
    List<Column> audited = audited(table);
    List<Column> others =
        audited.stream().filter(column -> !column.is(Column.Trait.SET_ON_UPDATE)).toList();
    if (others.size() == audited.size()) {
      return "";
    }
    return " OR " + "(" + sameAsOld(others, "NEW") + ")";
  }

  static List<Column> audited(AuditedTable table) {
    return Stream.concat(table.recorded().stream(), table.masked().stream())
        .filter(column -> !column.is(Column.Trait.GENERATED))
        .toList();
  }

  // A plain equality, so that the lookup uses the key's index.
  private static String equalsOldKey(Column key) {
    return MariaText.column("t", key) + " = " + MariaText.column("OLD", key);
  }

  /** A condition that the row stores exactly the same values in these columns as OLD. */
  static String sameAsOld(List<Column> columns, String row) {
    return same(columns, row, "OLD");
  }

  static String same(List<Column> columns, String row, String other) {
    return columns.isEmpty()
        ? "TRUE"
        : columns.stream()
            .map(
                column ->
                    same(column, MariaText.column(row, column), MariaText.column(other, column)))
            .collect(Collectors.joining(" AND "));
  }

  // <=> is not enough: a collation can treat different texts as equal, and two instants can have
  // the same local time.
  private static String same(Column column, String one, String other) {
    String equal = one + " <=> " + other;
    // MySQL's JSON takes 1 and 1.0 for equal.
    return switch (column.type().equals("json") ? ColumnEncoding.TEXT : ColumnEncoding.of(column)) {
      case TEXT -> "CONVERT(%s USING binary) <=> CONVERT(%s USING binary)".formatted(one, other);
      // In a WHERE clause, <=> misses a TIMESTAMP that has a fraction of a second.
      case TIMESTAMP ->
          "(%1$s = %2$s OR (%1$s IS NULL AND %2$s IS NULL)) IS TRUE AND IFNULL(UNIX_TIMESTAMP(%1$s), 0) = IFNULL(UNIX_TIMESTAMP(%2$s), 0)"
              .formatted(one, other);
      default -> equal;
    };
  }
}
