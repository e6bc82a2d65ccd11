package io.afterimage.jdbc.internal.catalog;

import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;

/**
 * A table's columns at an earlier time. It tells which of today's may be a hidden one under a new
 * name.
 */
record EarlierColumns(List<Column> columns, List<String> masked, List<String> excluded) {
  static EarlierColumns of(AuditedTable table) {
    List<Column> columns = table.layout().columns();
    return new EarlierColumns(
        columns,
        Column.names(table.masked()),
        Column.names(
            columns.stream()
                .filter(c -> !table.recorded().contains(c) && !table.masked().contains(c))
                .toList()));
  }

  static EarlierColumns of(StoredShape stored) {
    List<Column> columns = new ArrayList<>();
    stored
        .types()
        .forEach(
            (name, type) -> columns.add(new Column(name, columns.size() + 1, type, "", Set.of())));
    return new EarlierColumns(
        columns, stored.masked(), Column.names(columns).stream().filter(stored::excludes).toList());
  }

  /** Whether all of them are still there, ahead of any new ones. */
  boolean areStartOf(Layout layout) {
    return Collections.indexOfSubList(Column.names(layout.columns()), Column.names(columns)) == 0;
  }

  boolean maskedUnderAnotherName(Column column, Set<Column> heirs) {
    return Column.names(columns).contains(column.name())
        ? !masked.isEmpty() && heirs.contains(column)
        : columns.stream()
            .anyMatch(old -> masked.contains(old.name()) && old.position() == column.position());
  }

  /** The columns that cannot be shown to be earlier ones, given the names that are masked now. */
  Set<Column> unproven(Layout layout, List<String> maskedNow) {
    // Positions shift in some engines when a column is dropped or added. Names alone can be trusted
    // while every masked name is there and the names are in their old order.
    boolean namesSuffice = maskedNow.containsAll(masked) && keepTheirOrderIn(layout);
    return strangers(layout, (old, now) -> namesSuffice || old.position() == now.position());
  }

  /**
   * Narrower than {@link #unproven}, so that adding a column or dropping an excluded one hides
   * nothing.
   */
  Set<Column> perhapsExcluded(Layout layout) {
    if (excluded.stream().allMatch(name -> isInPlace(name, layout))) {
      return Set.of();
    }
    boolean ordered = keepTheirOrderIn(layout);
    return strangers(
        layout,
        (old, now) ->
            old.type().equals(now.type()) && (ordered || old.position() == now.position()));
  }

  private boolean isInPlace(String name, Layout layout) {
    List<String> before = Column.names(columns);
    List<String> now = Column.names(layout.columns());
    return now.contains(name)
        && before.subList(0, before.indexOf(name)).containsAll(now.subList(0, now.indexOf(name)));
  }

  private boolean keepTheirOrderIn(Layout layout) {
    List<String> before = Column.names(columns);
    List<String> now = Column.names(layout.columns());
    return now.stream()
        .filter(before::contains)
        .toList()
        .equals(before.stream().filter(now::contains).toList());
  }

  /** The columns that have no earlier namesake which is also alike. */
  private Set<Column> strangers(Layout layout, BiPredicate<Column, Column> alike) {
    return layout.columns().stream()
        .filter(
            now ->
                columns.stream()
                    .noneMatch(old -> old.name().equals(now.name()) && alike.test(old, now)))
        .collect(toSet());
  }
}
