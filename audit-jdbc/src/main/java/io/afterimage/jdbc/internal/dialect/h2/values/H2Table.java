package io.afterimage.jdbc.internal.dialect.h2.values;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A table that a plan reads or writes, with helpers that build SQL for it.
 *
 * @param audited null if the wrapper writes no entries for the table
 */
public record H2Table(Relation relation, TableLayout layout, @Nullable AuditedTable audited) {
  public static final String ROW_ID = "_ROWID_";
  private static final Set<String> INTEGERS = Set.of("TINYINT", "SMALLINT", "INTEGER", "BIGINT");

  public static H2Table of(Catalog catalog, Relation relation) {
    return new H2Table(relation, catalog.layout(relation), catalog.forStatements(relation));
  }

  public String sql() {
    return relation.sql();
  }

  public List<Column> columns() {
    return layout.columns();
  }

  public List<Column> columns(List<String> names) {
    return layout.columns(names);
  }

  public List<Column> primaryKey() {
    return layout.primaryKeyColumns();
  }

  /** The primary key, or else a unique key over NOT NULL columns. It may be empty. */
  public List<Column> uniqueKey() {
    return layout.uniqueKey();
  }

  /** Finds a column by its exact name, or else ignoring case. */
  public Optional<Column> column(String name) {
    return Stream.<Predicate<String>>of(name::equals, name::equalsIgnoreCase)
        .flatMap(matches -> columns().stream().filter(column -> matches.test(column.name())))
        .findFirst();
  }

  /**
   * Finds the column for an identifier in SQL. Depending on its settings, H2 converts an unquoted
   * name to upper case, to lower case or not at all, so all three are tried.
   */
  public Optional<Column> column(Identifier name) {
    List<String> spellings =
        name.quoted()
            ? List.of(name.text())
            : List.of(name.key(), name.text().toLowerCase(Locale.ROOT), name.text());
    return columns().stream()
        .filter(column -> spellings.contains(column.name()))
        .min(Comparator.comparing(column -> spellings.indexOf(column.name())))
        .or(() -> column(name.text()));
  }

  /**
   * The primary key's column if it is a single integer, and otherwise null. H2 may use such a key
   * as the _ROWID_, which then changes when the key does.
   */
  public @Nullable Column rowIdColumn() {
    List<Column> key = primaryKey();
    return key.size() == 1 && INTEGERS.contains(key.get(0).encoding()) ? key.get(0) : null;
  }

  /** Lists every column by name, because {@code *} leaves out invisible columns. */
  public String columnList(String prefix) {
    return columns().stream()
        .map(column -> prefix + column.sql())
        .collect(Collectors.joining(", "));
  }

  /** A select list such as {@code t._ROWID_, t."ID", t."NAME"}. */
  public String idAndColumns(String rowName) {
    return rowName + "." + ROW_ID + ", " + columnList(rowName + ".");
  }

  /**
   * A condition that selects exactly these rows: {@code _ROWID_ BETWEEN 3 AND 9 AND _ROWID_ IN (3,
   * 4, 9)}. The range lets H2 use the index. The ids are literals because H2 would search a list of
   * parameters linearly.
   */
  public static String rowIdCondition(List<H2Row> rows) {
    List<Long> ids = rows.stream().map(H2Row::id).sorted().toList();
    if (ids.isEmpty()) {
      return "FALSE";
    }
    return "%1$s BETWEEN %2$s AND %3$s AND %1$s IN (%4$s)"
        .formatted(
            ROW_ID,
            ids.get(0),
            ids.get(ids.size() - 1),
            ids.stream().map(String::valueOf).collect(Collectors.joining(", ")));
  }

  /**
   * The qualifier for the table's columns in a write: its alias, or else its real name. H2 does not
   * accept a synonym as a qualifier.
   */
  public String rowName(Write.Head head) {
    TokenSpan afterName = head.target().after(head.table().span());
    return afterName.isEmpty() || afterName.is(0, "USE") ? sql() : head.rowName();
  }

  public Refusal refusal(String cause, String remedy) {
    return new Refusal(relation, cause, remedy + ", " + Refusal.UNAUDITED_SCOPE);
  }
}
