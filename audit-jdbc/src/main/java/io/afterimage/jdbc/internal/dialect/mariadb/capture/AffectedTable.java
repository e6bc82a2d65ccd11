package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.ShowCreateTable;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.values.ColumnEncoding;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A table whose rows a statement may change, directly or through a cascade.
 *
 * @param slot the number that marks this table's rows in the {@link StagingTable}
 * @param audited null if the plan writes no entries for the table
 * @param locator how a row of the table is found again after the write
 * @param triggersWouldSuffice whether trigger capture would record the write without this plan
 */
record AffectedTable(
    int slot,
    Relation relation,
    TableLayout layout,
    @Nullable AuditedTable audited,
    RowLocator locator,
    boolean triggersWouldSuffice) {
  MariaImageSql image(String row) {
    return MariaImageSql.of(layout, audited, row);
  }

  /**
   * An expression for a hash that tells the row from others: that of its key, or else of all its
   * values. Equal rows of a table without a unique key have the same digest.
   */
  String digest(String row) {
    return StagingTable.digest(
        locator.isUnique() ? locator.of(row) : MariaImageSql.digests(storedColumns(layout), row));
  }

  /** The digest of the row that an outer join makes up, in a table without a unique key. */
  String digestOfNulls() {
    return StagingTable.digest(
        "SPACE(" + MariaImageSql.DIGEST_LENGTH * storedColumns(layout).size() + ")");
  }

  static List<Column> storedColumns(TableLayout layout) {
    return layout.columns().stream().filter(it -> !it.is(Column.Trait.GENERATED)).toList();
  }

  /** Finds columns ignoring case, because a foreign key's definition may spell them differently. */
  List<Column> columns(List<String> names) {
    return names.stream().map(name -> column(layout, name)).toList();
  }

  static Column column(TableLayout layout, String name) {
    return layout.columns().stream()
        .filter(column -> column.name().equalsIgnoreCase(name))
        .findFirst()
        .orElseGet(() -> layout.column(name));
  }

  private List<ShowCreateTable.Index> indexes() {
    return ShowCreateTable.of(layout).indexes();
  }

  List<RowLocator> uniqueKeys() {
    return indexes().stream()
        .filter(ShowCreateTable.Index::unique)
        .map(index -> RowLocator.ofKey(columns(index.columns())))
        .toList();
  }

  /**
   * The table for a FROM clause, with a hint for the index on these columns, as in {@code
   * shop.orders t FORCE INDEX (PRIMARY)}. A table scan would lock every row.
   */
  String withIndexOn(List<Column> columns, String alias) {
    List<String> names = Column.names(columns);
    // An index with further columns would return a group's rows in the order of those.
    boolean exactly =
        locator.kind() == RowLocator.Kind.POSITION && columns.equals(locator.indexedColumns());
    return MariaText.name(relation)
        + " "
        + alias
        + indexes().stream()
            .filter(index -> index.searchable() && !names.isEmpty())
            .filter(index -> Collections.indexOfSubList(index.columns(), names) == 0)
            .filter(index -> !exactly || index.columns().equals(names))
            .findFirst()
            .map(index -> " FORCE INDEX (" + MariaText.quote(index.name()) + ")")
            .orElse(exactly ? " USE INDEX ()" : "");
  }

  /** The table for a FROM clause in which rows are looked up by their locators. */
  String withLocatorIndex(String alias) {
    return withIndexOn(locator.indexedColumns(), alias);
  }

  /** A STRAIGHT_JOIN to the table's row that has this locator. */
  String joinByLocator(String locatorSql, String alias) {
    return " STRAIGHT_JOIN "
        + withLocatorIndex(alias)
        + " ON "
        + locator.matches(alias, locatorSql).text();
  }

  /**
   * A subquery that counts the rows with this locator. It locks, so that it sees the latest rows
   * and not the transaction's snapshot.
   */
  String countByLocator(String locatorSql) {
    return "(SELECT COUNT(*) FROM %s WHERE %s LOCK IN SHARE MODE)"
        .formatted(withLocatorIndex("f"), locator.matches("f", locatorSql).text());
  }

  Optional<Column> autoIncrement() {
    return layout.columns().stream().filter(it -> it.is(Column.Trait.IDENTITY)).findFirst();
  }

  /**
   * A column that the write can assign to itself, for the sake of a side effect. Assigning a column
   * twice is an error under some sql_modes, and assigning an ON UPDATE column would suppress its
   * automatic update.
   */
  Column selfAssignableColumn(Write write) throws Refusal {
    Predicate<Column> isAssigned = it -> ExpressionTraits.lastAssignment(write, it) != null;
    return layout.columns().stream()
        .filter(it -> !it.is(Column.Trait.GENERATED))
        .filter(isAssigned.or(it -> !it.is(Column.Trait.SET_ON_UPDATE)))
        .filter(ColumnEncoding::survivesSelfAssignment)
        .min(Comparator.comparing(AffectedTable::mayHoldZeroDate).thenComparing(isAssigned::test))
        .orElseThrow(() -> refusal("it has no column of a plain type", "Use UPDATE and INSERT"));
  }

  /** Under some sql_modes, assigning a zero date to itself gives NULL. */
  private static boolean mayHoldZeroDate(Column column) {
    return ColumnEncoding.of(column) == ColumnEncoding.DATE
        || ColumnEncoding.of(column) == ColumnEncoding.DATETIME;
  }

  Refusal refusal(String cause, String remedy) {
    boolean offersTriggers = triggersWouldSuffice && !remedy.contains("capture: trigger");
    return new Refusal(
        relation, cause, offersTriggers ? remedy + ", or use capture: trigger" : remedy);
  }
}
