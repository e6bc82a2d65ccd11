package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The clauses of an INSERT or a REPLACE, in any of MySQL's forms.
 *
 * @param head from the verb to the table's name and partitions
 * @param source the list of rows, the assignments or the query
 * @param rows each row's values, in the order of the columns; empty if the source is a query
 * @param rowAlias what follows AS in {@code VALUES (...) AS new}; may be empty
 * @param onDuplicate ON DUPLICATE KEY UPDATE with its assignments; may be empty
 */
record InsertClauses(
    TokenSpan head,
    List<Column> columns,
    TokenSpan source,
    List<List<TokenSpan>> rows,
    TokenSpan rowAlias,
    TokenSpan onDuplicate) {

  /** Empty if the statement does not fit the table's columns. */
  static Optional<InsertClauses> of(Write write, TableLayout layout) {
    TokenSpan whole = write.head().whole();
    TokenSpan afterName = whole.after(write.head().table().span());
    TokenSpan all = afterName.is(0, "PARTITION") ? afterName.skip(afterName.next(1)) : afterName;
    TokenSpan onDuplicate =
        all.skip(all.find(at -> all.is(at, "ON") && all.is(at + 1, "DUPLICATE")));
    TokenSpan body = all.slice(0, all.size() - onDuplicate.size());
    boolean listsColumns =
        body.is(0, '(') && !body.inside(0).unwrapped().startsQuery() && !body.is(1, '(');
    TokenSpan source = listsColumns ? body.skip(body.next(0)) : body;
    List<TokenSpan> names = new ArrayList<>(listsColumns ? body.inside(0).items() : List.of());
    List<TokenSpan> items = source.slice(1, source.find("AS")).items();
    List<List<TokenSpan>> rows = new ArrayList<>();
    if (source.is(0, "SET")) {
      rows.add(new ArrayList<>());
      for (TokenSpan assignment : items) {
        int equals = assignment.find(at -> assignment.is(at, '=') || assignment.is(at, ':'));
        names.add(assignment.slice(0, equals));
        rows.get(0).add(assignment.skip(equals + (assignment.is(equals, ':') ? 2 : 1)));
      }
    } else if (source.isAny(0, "VALUES", "VALUE")) {
      List<TokenSpan> tuples = items.stream().map(it -> it.skip(it.is(0, "ROW") ? 1 : 0)).toList();
      if (tuples.stream().allMatch(TokenSpan::isParenthesized)) {
        tuples.forEach(tuple -> rows.add(tuple.inside(0).items()));
      }
    }
    boolean hasNoValues = !rows.isEmpty() && rows.get(0).isEmpty();
    List<Column> columns =
        names.isEmpty() && !hasNoValues
            ? layout.columns().stream().filter(it -> !it.is(Column.Trait.INVISIBLE)).toList()
            : names.stream().flatMap(name -> column(layout, name).stream()).toList();
    if (columns.size() < names.size()
        || rows.stream().anyMatch(row -> row.size() != columns.size())) {
      return Optional.empty();
    }
    TokenSpan rowAlias = rows.isEmpty() ? source.end() : source.skip(source.find("AS") + 1);
    return Optional.of(
        new InsertClauses(
            whole.slice(0, whole.size() - all.size()),
            columns,
            source,
            rows,
            rowAlias,
            onDuplicate));
  }

  private static Optional<Column> column(TableLayout layout, TokenSpan name) {
    return layout.columns().stream()
        .filter(column -> name.isName(name.size() - 1, Identifier.key(column.name())))
        .findFirst();
  }

  boolean hasQuery() {
    return rows.isEmpty();
  }

  /** The column's value in each row. Empty for a query, or if the column is not listed. */
  List<TokenSpan> valuesOf(Column column) {
    int index = columns.indexOf(column);
    return index < 0 ? List.of() : rows.stream().map(row -> row.get(index)).toList();
  }

  /** Whether the text alone shows that no row has a value of its own for the column. */
  boolean leavesOut(Column column) {
    return !columns.contains(column)
        || (!hasQuery()
            && valuesOf(column).stream()
                .allMatch(it -> it.size() == 1 && it.isAny(0, "NULL", "DEFAULT")));
  }

  /** The listed columns, without generated ones that the statement only gives DEFAULT. */
  List<Column> storedColumns() {
    return columns.stream()
        .filter(it -> !(it.is(Column.Trait.GENERATED) && leavesOut(it)))
        .toList();
  }

  /** The source as it can follow a list of these columns. A query needs all listed columns. */
  Sql sourceOf(List<Column> wanted) {
    if (hasQuery()) {
      return Sql.of(source);
    }
    List<Integer> indexes = wanted.stream().map(columns::indexOf).toList();
    List<Sql> tuples =
        rows.stream()
            .map(row -> Sql.of("(", Sql.join(", ", indexes.stream().map(row::get).toList()), ")"))
            .toList();
    return Sql.of("VALUES ", Sql.join(", ", tuples));
  }
}
