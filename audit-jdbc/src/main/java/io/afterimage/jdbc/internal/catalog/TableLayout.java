package io.afterimage.jdbc.internal.catalog;

import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The columns and the keys of a table that is audited or takes part in a cascade, and what the user
 * may do with it.
 *
 * @param fixedPositions whether a column keeps its position when others are added or dropped
 * @param uniqueKeys the unique constraints and indexes whose columns are all NOT NULL
 * @param fingerprint a value that only the dialect interprets, to notice DDL
 * @param whyUnreadable why its rows cannot be read exactly, or null
 * @param whyUnlockable why its rows cannot be locked, or null
 * @param rowSecurity whether policies may hide some of its rows from the user
 * @param problem why no user can audit the table, or null
 */
public record TableLayout(
    List<Column> columns,
    boolean fixedPositions,
    List<String> primaryKey,
    List<List<String>> uniqueKeys,
    String fingerprint,
    @Nullable String whyUnreadable,
    @Nullable String whyUnlockable,
    boolean rowSecurity,
    AuditedTable.@Nullable Problem problem) {
  public Column column(String name) {
    return columns.stream()
        .filter(column -> column.name().equals(name))
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("The catalog has no column " + name));
  }

  public List<Column> columns(List<String> names) {
    return names.stream().map(this::column).toList();
  }

  public List<Column> primaryKeyColumns() {
    return columns(primaryKey);
  }

  /**
   * The keys that a constraint keeps unique, best first: the primary key, and then the shortest.
   * Every instance puts them in the same order.
   */
  public List<List<Column>> candidateKeys() {
    Stream<List<String>> others =
        uniqueKeys.stream()
            .filter(Column.names(columns)::containsAll)
            .sorted(
                Comparator.<List<String>>comparingInt(List::size).thenComparing(List::toString));
    return Stream.concat(Stream.of(primaryKey), others)
        .filter(key -> !key.isEmpty())
        .distinct()
        .map(this::columns)
        .toList();
  }

  /** The best of the {@link #candidateKeys}, recorded or not. It is empty if there is none. */
  public List<Column> uniqueKey() {
    return candidateKeys().stream().findFirst().orElse(List.of());
  }

  /** Whether it has the columns that mark a change table, which is never audited itself. */
  public boolean isOfChangeTable() {
    return Stream.of("entry_id$", "operation$", "value_type$", "overflow$")
        .allMatch(
            name -> columns.stream().anyMatch(column -> column.name().equalsIgnoreCase(name)));
  }
}
