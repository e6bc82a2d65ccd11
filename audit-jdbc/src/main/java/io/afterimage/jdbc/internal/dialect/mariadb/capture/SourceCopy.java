package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.ShowCreateTable;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MysqlServer;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A temporary table with the rows that an INSERT is about to store, in the types and with the
 * defaults of its target. It tells their keys on a server without RETURNING.
 *
 * <p>Usually only the keys are copied, and the statement evaluates them again. If that could give
 * other values, as {@code UUID()} would, or if the table has no unique key, whole rows are copied,
 * and the statement reads the copy.
 */
final class SourceCopy {
  /** The qualifier of the copy's columns in {@link #from}. */
  static final String ROW = "x";

  private final String name;
  private final InsertClauses clauses;
  private final boolean hasKey;
  private final boolean replacesSource;
  private final List<Column> columns;
  private final List<String> creation;
  private final Sql filling;
  private final String isGenerated;

  /** {@code keys} are the columns whose values must be known. */
  SourceCopy(
      CaptureServices services,
      Catalog catalog,
      Write write,
      InsertClauses clauses,
      AffectedTable table,
      List<Column> keys)
      throws Refusal {
    this.name = services.entries().names().sql("_source");
    this.clauses = clauses;
    // An update branch can refer to the tables of the query, so that must stay.
    this.hasKey = table.locator().isUnique();
    this.replacesSource =
        !hasKey
            || (clauses.hasQuery() ? !write.isUpsert() : !keysAreRepeatable(catalog, table, keys));
    if (!replacesSource
        && clauses.hasQuery()
        && write.isUpsert()
        && (!clauses.columns().containsAll(keys)
            || ExpressionTraits.isVolatile(clauses.source())
            || ExpressionTraits.callsRoutine(catalog, clauses.source()))) {
      throw table.refusal(
          "its query or a default could give other keys if it ran twice",
          MysqlInsertCapture.REMEDY);
    }
    List<Column> filled = replacesSource || clauses.hasQuery() ? clauses.storedColumns() : keys;
    this.columns = Stream.concat(filled.stream(), keys.stream()).distinct().toList();
    Optional<Column> generated = table.autoIncrement().filter(columns::contains);
    this.creation =
        List.of(
            "DROP TEMPORARY TABLE IF EXISTS " + name,
            // The outer join lets the other columns hold NULL, which a trigger may yet replace.
            "CREATE TEMPORARY TABLE %s (%s%s%s) ENGINE=InnoDB SELECT %s FROM %s k LEFT JOIN %<s other ON FALSE WHERE FALSE"
                .formatted(
                    name,
                    MysqlServer.ROW_NUMBER,
                    generated
                        .map(it -> ", " + MariaText.quote(it.name()) + " " + it.type() + " NULL")
                        .orElse(""),
                    hasKey ? "" : generatedColumns(table, keys),
                    columns.stream()
                        .map(it -> MariaText.column(keys.contains(it) ? "k" : "other", it))
                        .collect(Collectors.joining(", ")),
                    MariaText.name(table.relation())));
    // If the statement itself follows, it is the one to report a bad value.
    boolean ignores = !replacesSource || ExpressionTraits.ignoresErrors(write);
    this.filling =
        Sql.of(
            "INSERT " + (ignores ? "IGNORE " : "") + "INTO " + name + " (" + names(filled) + ") ",
            clauses.sourceOf(filled));
    this.isGenerated =
        generated
            .map(it -> MariaText.column(ROW, it))
            .map(
                "(%1$s <=> NULL OR (%1$s = 0 AND FIND_IN_SET('NO_AUTO_VALUE_ON_ZERO', @@sql_mode) = 0))"
                    ::formatted)
            .orElse(table.autoIncrement().isPresent() ? "TRUE" : "FALSE");
  }

  /** The definitions of the table's generated columns, if the copy has all that they may need. */
  private static String generatedColumns(AffectedTable table, List<Column> known) {
    return table.layout().columns().stream()
        .filter(it -> it.is(Column.Trait.GENERATED))
        .filter(it -> known.containsAll(AffectedTable.storedColumns(table.layout())))
        .map(it -> ", " + ShowCreateTable.of(table.layout()).definitionOf(it.name()))
        .collect(Collectors.joining());
  }

  private boolean keysAreRepeatable(Catalog catalog, AffectedTable table, List<Column> keys) {
    return clauses.columns().containsAll(keys)
        && keys.stream()
            .flatMap(key -> clauses.valuesOf(key).stream())
            .allMatch(
                value ->
                    ExpressionTraits.isStable(catalog, value)
                        && !ExpressionTraits.usesVariable(value)
                        && !value.mentions("DEFAULT")
                        && table.layout().columns().stream()
                            .noneMatch(it -> value.mentionsName(Identifier.key(it.name()))));
  }

  private static String names(List<Column> columns) {
    return columns.stream().map(it -> MariaText.quote(it.name())).collect(Collectors.joining(", "));
  }

  /** Creates and fills the copy. Returns its number of rows. */
  long fill(CaptureExecution run) throws SQLException {
    run.runAll(creation);
    try (PreparedStatement statement = run.execution().prepare(filling)) {
      return run.execution().supervise(statement, replacesSource, statement::executeLargeUpdate);
    }
  }

  boolean replacesSource() {
    return replacesSource;
  }

  /** The statement up to its update branch, reading from the copy. */
  Sql insertFromCopy() {
    // Other names keep the update branch's unqualified columns from becoming ambiguous.
    Object alias =
        clauses.rowAlias().isEmpty() || !hasKey
            ? IntStream.range(0, columns.size())
                .mapToObj(i -> "afterimage_" + i)
                .collect(Collectors.joining(", ", "afterimage (", ")"))
            : clauses.rowAlias();
    return Sql.of(
        clauses.head(),
        " (%1$s) SELECT * FROM (SELECT %1$s FROM %2$s) ".formatted(names(columns), name),
        alias);
  }

  /** The copy for a FROM clause. */
  String from() {
    return name + " " + ROW;
  }

  /** The same with a WHERE clause for the rows that do not leave their id to AUTO_INCREMENT. */
  String rowsWithOwnKeys() {
    return from() + " WHERE (" + isGenerated + ") = 0";
  }

  boolean has(List<Column> wanted) {
    return columns.containsAll(wanted);
  }
}
