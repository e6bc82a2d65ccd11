package io.afterimage.test;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.history.HistoryEntry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What an assertion says of one change: conditions on an entry, and their words for a message. */
final class ExpectedChange {
  private final Operation operation;
  private final List<Predicate<HistoryEntry>> conditions = new ArrayList<>();
  private final Set<String> changedColumns = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
  private final StringBuilder heading = new StringBuilder();
  private final StringJoiner columns = new StringJoiner(", ", ": ", "").setEmptyValue("");

  ExpectedChange(Operation operation, String table, List<@Nullable Object> key) {
    this.operation = operation;
    heading.append(operation).append(' ').append(table);
    conditions.add(change -> change.entry().operation() == operation);
    conditions.add(change -> isOfTable(change.entry(), table));
    if (!key.isEmpty()) {
      heading.append(' ').append(ChangeText.value(key));
      conditions.add(
          change -> hasKey(change, change.after(), key) || hasKey(change, change.before(), key));
    }
  }

  void by(@Nullable String user) {
    heading.append(ChangeText.user(user));
    conditions.add(change -> Objects.equals(user, change.entry().appUser()));
  }

  void inTransaction(String name) {
    heading.append(ChangeText.transaction(name));
    conditions.add(change -> name.equals(change.entry().txName()));
  }

  void tagged(String key, String value) {
    heading.append(ChangeText.tags(Map.of(key, value)));
    conditions.add(change -> value.equals(change.entry().tags().get(key)));
  }

  void with(String column, @Nullable Object value) {
    columns.add(column + " = " + ChangeText.value(value));
    conditions.add(change -> hasValue(ChangeText.row(change), column, value));
  }

  void changing(String column) {
    requireChanged(column);
    columns.add(column + " changed");
  }

  void changing(String column, @Nullable Object from, @Nullable Object to) {
    requireChanged(column);
    columns.add(ChangeText.difference(column, from, to));
    conditions.add(
        change -> hasValue(change.before(), column, from) && hasValue(change.after(), column, to));
  }

  /** Has no effect if no changed column has been named. */
  void changingNoOtherColumn() {
    if (!changedColumns.isEmpty()) {
      conditions.add(change -> changedColumns.containsAll(columnsChangedBy(change)));
    }
  }

  boolean matches(HistoryEntry change) {
    return conditions.stream().allMatch(condition -> condition.test(change));
  }

  private void requireChanged(String column) {
    if (operation != Operation.UPDATE) {
      throw new IllegalStateException(
          "changing describes an update. For an insert or a delete, call with(column, value).");
    }
    changedColumns.add(column);
    conditions.add(change -> columnsChangedBy(change).stream().anyMatch(column::equalsIgnoreCase));
  }

  private static List<String> columnsChangedBy(HistoryEntry change) {
    return change.differences().stream().map(HistoryEntry.Difference::column).toList();
  }

  private static boolean isOfTable(AuditEntry entry, String table) {
    return table.equalsIgnoreCase(entry.tableName())
        || table.equalsIgnoreCase(entry.tableSchema() + "." + entry.tableName());
  }

  private static boolean hasKey(
      HistoryEntry change, Map<String, @Nullable Object> row, List<@Nullable Object> key) {
    List<String> names = change.keyColumns();
    return names.size() == key.size()
        && IntStream.range(0, key.size()).allMatch(i -> hasValue(row, names.get(i), key.get(i)));
  }

  // A column that is masked or misspelt must not pass for NULL.
  private static boolean hasValue(
      Map<String, @Nullable Object> row, String column, @Nullable Object value) {
    return row.containsKey(column) && Values.match(value, row.get(column));
  }

  @Override
  public String toString() {
    return heading.toString() + columns;
  }
}
