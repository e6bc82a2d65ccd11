package io.afterimage.test;

import io.afterimage.Operation;
import io.afterimage.jdbc.history.HistoryEntry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.assertj.core.api.AbstractAssert;
import org.jspecify.annotations.Nullable;

/**
 * Assertions on a test's changes. {@link #hasInsert}, {@link #hasUpdate} and {@link #hasDelete}
 * each expect one more change, in any order, and the calls that follow describe that change.
 *
 * <p>A table is given as {@code table} or {@code schema.table}. Names of tables and columns may be
 * in any letter case, and numbers are compared by value, so that 12 matches 12.00.
 */
public final class ChangesAssert extends AbstractAssert<ChangesAssert, List<HistoryEntry>> {
  private static final int MAX_LINES = 50;

  private final List<ExpectedChange> expected = new ArrayList<>();

  ChangesAssert(List<HistoryEntry> changes) {
    super(changes, ChangesAssert.class);
  }

  /** Checks that no change was recorded. */
  public void isEmpty() {
    if (!actual.isEmpty()) {
      throw failure("%s", "Expected no changes, but recorded:" + lines(actual));
    }
  }

  /**
   * Expects the insert of a row.
   *
   * @param key a value for each column of the key, or none to accept any row of the table
   */
  public ChangesAssert hasInsert(String table, @Nullable Object... key) {
    return expect(Operation.INSERT, table, key);
  }

  /**
   * Expects the update of a row.
   *
   * @param key the key before or after the update, or none to accept any row of the table
   */
  public ChangesAssert hasUpdate(String table, @Nullable Object... key) {
    return expect(Operation.UPDATE, table, key);
  }

  /**
   * Expects the deletion of a row.
   *
   * @param key a value for each column of the key, or none to accept any row of the table
   */
  public ChangesAssert hasDelete(String table, @Nullable Object... key) {
    return expect(Operation.DELETE, table, key);
  }

  /** Expects the change to have this application user, or none if {@code user} is null. */
  public ChangesAssert by(@Nullable String user) {
    last().by(user);
    return check();
  }

  /** Expects the change's transaction to have this name. */
  public ChangesAssert inTransaction(String name) {
    last().inTransaction(name);
    return check();
  }

  /** Expects the change to have this tag. */
  public ChangesAssert tagged(String key, String value) {
    last().tagged(key, value);
    return check();
  }

  /** Expects the row to have this value after the change, or before it was deleted. */
  public ChangesAssert with(String column, @Nullable Object value) {
    last().with(column, value);
    return check();
  }

  /** Expects the update to change this column from one value to another. */
  public ChangesAssert changing(String column, @Nullable Object from, @Nullable Object to) {
    last().changing(column, from, to);
    return check();
  }

  /** Expects the update to change this column, such as a masked one, whatever its values are. */
  public ChangesAssert changing(String column) {
    last().changing(column);
    return check();
  }

  /**
   * Checks that only the expected changes were recorded. An update for which {@code changing} was
   * called must not have changed any other column.
   */
  public void andNothingElse() {
    check();
    List<HistoryEntry> unexpected = ChangeMatcher.leftOver(expected, actual);
    if (!unexpected.isEmpty()) {
      throw failure("%s", expectation("only") + "but also recorded:" + lines(unexpected));
    }
    expected.forEach(ExpectedChange::changingNoOtherColumn);
    if (!ChangeMatcher.findsAll(expected, actual)) {
      throw failure("%s", expectation("only") + "but other columns changed too:" + lines(actual));
    }
  }

  private ChangesAssert expect(Operation operation, String table, @Nullable Object[] key) {
    expected.add(new ExpectedChange(operation, table, Arrays.asList(key)));
    return check();
  }

  private ExpectedChange last() {
    if (expected.isEmpty()) {
      throw new IllegalStateException("Call hasInsert, hasUpdate or hasDelete first.");
    }
    return expected.get(expected.size() - 1);
  }

  private ChangesAssert check() {
    if (!ChangeMatcher.findsAll(expected, actual)) {
      throw failure(
          "%s",
          expectation("these changes")
              + (actual.isEmpty()
                  ? "but none was recorded. Is the table audited?"
                  : "but recorded:" + lines(actual)));
    }
    return this;
  }

  private String expectation(String words) {
    return expected.stream()
        .map(change -> "\n  " + change)
        .collect(Collectors.joining("", "Expected " + words + ":", "\n"));
  }

  private static String lines(List<HistoryEntry> changes) {
    String more = "\n  and " + (changes.size() - MAX_LINES) + " more";
    return changes.stream()
        .limit(MAX_LINES)
        .map(change -> "\n  " + ChangeText.of(change))
        .collect(Collectors.joining("", "", changes.size() > MAX_LINES ? more : ""));
  }
}
