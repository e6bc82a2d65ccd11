package io.afterimage.jdbc.integrity;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Says which values are a person's. It is immutable: each method returns a copy that erases more.
 *
 * <pre>{@code
 * Erasure.because("request 2291").row("customer", 7).value("ann@example.org").user("ann")
 * }</pre>
 */
public final class Erasure {
  /**
   * What an erasure has done.
   *
   * @param otherRows events and job runs
   * @param unreachable where copies may remain, each as a sentence
   */
  public record Result(
      long entries, long changeTableRows, long otherRows, List<String> unreachable) {}

  /** No {@code columns} stands for all. */
  record Row(String table, List<@Nullable Object> key, List<String> columns) {}

  final String reason;
  final List<Row> rows = new ArrayList<>();
  final Set<String> values = new HashSet<>();
  final Set<String> users = new HashSet<>();
  final Set<Map.Entry<String, String>> tags = new HashSet<>();

  private Erasure(String reason) {
    this.reason = reason;
  }

  /**
   * Returns one that erases nothing yet. The reason is put on record for good, so it should not
   * name the person.
   */
  public static Erasure because(String reason) {
    return new Erasure(AuditIntegrity.checkedReason(reason));
  }

  private Erasure with(Consumer<Erasure> addition) {
    Erasure copy = new Erasure(reason);
    copy.rows.addAll(rows);
    copy.values.addAll(values);
    copy.users.addAll(users);
    copy.tags.addAll(tags);
    addition.accept(copy);
    return copy;
  }

  /**
   * Erases all values and keys from the history of a row, and the tags of its entries. A number or
   * a UUID that is still a live row's key stays.
   */
  public Erasure row(String table, @Nullable Object... key) {
    return columns(List.of(), table, key);
  }

  /** Erases only these columns from the history of a row. */
  public Erasure columns(List<String> columns, String table, @Nullable Object... key) {
    return with(
        copy -> copy.rows.add(new Row(table, Arrays.asList(key.clone()), List.copyOf(columns))));
  }

  /**
   * Erases this text wherever it is the whole of a column's value, a tag's, or a user's or a
   * transaction's name. In a job run's name and error, and in an unaudited scope's reason, it is
   * also replaced among other words.
   */
  public Erasure value(String text) {
    return with(copy -> copy.values.add(notBlank(text)));
  }

  /** Replaces this user's name, and removes the tags of their changes. */
  public Erasure user(String name) {
    return with(copy -> copy.users.add(notBlank(name)));
  }

  /** Removes this tag. */
  public Erasure tag(String key, String value) {
    return with(copy -> copy.tags.add(Map.entry(key, value)));
  }

  private static String notBlank(String text) {
    if (text.isBlank()) {
      throw new IllegalArgumentException("What is to be erased must not be blank.");
    }
    return text;
  }

  /** Whether it looks at more than the entries of some rows. */
  boolean searches() {
    return !values.isEmpty() || !users.isEmpty() || !tags.isEmpty();
  }
}
