package io.afterimage.jdbc.internal.dialect.mariadb.triggers;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.MariaInstalledTriggers;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.ShowCreateTable;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaEntrySql;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The {@link SkippedRowCheck} for a table without a unique key, in which an equal row could be
 * mistaken for the updated one. It tests each reason for which the server skips a row:
 *
 * <ul>
 *   <li>The new values violate a unique index or a foreign key. Then that index lacks them, or a
 *       unique index still has the old ones. If those include NULL, they prove nothing, and a
 *       BEFORE trigger must have looked whether the new ones were taken.
 *   <li>Only ON UPDATE has changed the row. Then the session's count of updated rows is the same as
 *       in the BEFORE trigger.
 * </ul>
 */
final class KeylessSkippedRowCheck {
  private static final String UPDATED_ROWS =
      "(SELECT VARIABLE_VALUE + 0 FROM information_schema.SESSION_STATUS WHERE VARIABLE_NAME = 'HANDLER_UPDATE')";

  private final AuditedTable table;
  private final List<List<Column>> uniqueKeys;
  private final List<List<Column>> foreignKeys;
  private final String mayBeUnchanged;
  private final String skipLocked;
  private final String found;
  // What the BEFORE trigger leaves: -1 if the new values are taken, the count of updated rows, or
  // NULL.
  private final String earlier;

  KeylessSkippedRowCheck(AuditedTable table, MariaEntrySql entries) {
    ShowCreateTable definition = ShowCreateTable.of(table.layout());
    this.table = table;
    this.uniqueKeys =
        definition.indexes().stream()
            .filter(ShowCreateTable.Index::unique)
            .map(index -> columns(table, index.columns()))
            .toList();
    this.foreignKeys =
        definition.foreignKeyColumns().stream().map(key -> columns(table, key)).toList();
    this.mayBeUnchanged = SkippedRowCheck.orMayBeSkippedWithoutIgnore(table);
    this.skipLocked = entries.server().forShareSkipLocked();
    this.found = entries.variable("skipped");
    // Another trigger may update a second table in between, so each table has its own variable.
    this.earlier =
        entries.variable(
            entries.tableHash(table.relation()) + MariaInstalledTriggers.BEFORE_SUFFIX);
  }

  private static List<Column> columns(AuditedTable table, List<String> names) {
    return table.layout().columns().stream()
        .filter(column -> names.stream().anyMatch(column.name()::equalsIgnoreCase))
        .toList();
  }

  boolean needsBeforeTrigger() {
    return !uniqueKeys.isEmpty() || !mayBeUnchanged.isEmpty();
  }

  /** The BEFORE trigger's statements. {@code mayIgnore} is false for a statement without IGNORE. */
  String before(String mayIgnore) {
    StringBuilder sql = new StringBuilder("SET " + earlier + " = NULL;");
    if (!mayBeUnchanged.isEmpty()) {
      sql.append(when("FALSE" + mayBeUnchanged, "SET " + earlier + " = " + UPDATED_ROWS + ";"));
    }
    for (List<Column> key : uniqueKeys) {
      sql.append(
          when(
              "%s AND (%s) = 0 AND %s"
                  .formatted(mayIgnore, hasNoNull(key, "OLD"), hasNoNull(key, "NEW")),
              lookUp(key, "NEW", "TRUE LOCK IN SHARE MODE")
                  + when(found, "SET " + earlier + " = -1;")));
    }
    return sql.toString();
  }

  /** Statements for the AFTER trigger that run {@code action} if the row was not stored. */
  String ifSkipped(String action) {
    StringBuilder sql = new StringBuilder();
    if (needsBeforeTrigger()) {
      sql.append(when(earlier + " < 0", action));
    }
    if (!mayBeUnchanged.isEmpty()) {
      // A row that is stored as it was gets an entry, as in any other table.
      String differs =
          "(" + SkippedRowCheck.sameAsOld(SkippedRowCheck.audited(table), "NEW") + ") = 0";
      sql.append(
          when(earlier + " >= 0 AND " + differs, when(earlier + " = " + UPDATED_ROWS, action)));
    }
    for (List<Column> key : uniqueKeys) {
      sql.append(ifChanged(key, "OLD", when(found, action)));
    }
    Stream.concat(uniqueKeys.stream(), foreignKeys.stream())
        .distinct()
        .forEach(key -> sql.append(ifChanged(key, "NEW", when(found + " = 0", action))));
    return sql.toString();
  }

  /**
   * If the key has changed, looks up this row's values of it and runs the statements. Only the
   * updated row matters, so the lookup does not wait for rows that other transactions have locked.
   */
  private String ifChanged(List<Column> key, String row, String statements) {
    return when(
        "(%s) = 0 AND %s".formatted(SkippedRowCheck.sameAsOld(key, "NEW"), hasNoNull(key, row)),
        lookUp(key, row, SkippedRowCheck.same(key, "t", row) + skipLocked) + statements);
  }

  // After RENAME TABLE, the trigger still uses the old name, and gets error 1146.
  private String lookUp(List<Column> key, String row, String conditionAndLock) {
    return ("BEGIN DECLARE CONTINUE HANDLER FOR 1146 SET %1$s = NULL;"
            + " %2$sSELECT EXISTS (SELECT 1 FROM %3$s t WHERE %4$s AND %5$s) INTO %1$s; END;")
        .formatted(
            found,
            SkippedRowCheck.settingsToLookUp(key),
            MariaText.quote(table.relation().name()),
            each(key, it -> MariaText.column("t", it) + " = " + MariaText.column(row, it)),
            conditionAndLock);
  }

  private static String hasNoNull(List<Column> key, String row) {
    return each(key, it -> MariaText.column(row, it) + " IS NOT NULL");
  }

  private static String each(List<Column> key, Function<Column, String> condition) {
    return key.stream().map(condition).collect(Collectors.joining(" AND "));
  }

  private static String when(String condition, String statements) {
    return "\n    IF " + condition + " THEN " + statements + " END IF;";
  }
}
