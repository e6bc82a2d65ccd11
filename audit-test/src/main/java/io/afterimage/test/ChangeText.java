package io.afterimage.test;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.history.HistoryEntry;
import java.math.BigDecimal;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Words a change for a failure message, such as {@code UPDATE book [7] by alice: price from 10 to
 * 12}. Unlike the library's own messages, these show row values.
 */
final class ChangeText {
  private ChangeText() {}

  static String of(HistoryEntry change) {
    AuditEntry entry = change.entry();
    StringJoiner columns = new StringJoiner(", ", ": ", "").setEmptyValue(": no column changed");
    for (HistoryEntry.Difference each : change.differences()) {
      if (each.masked()) {
        columns.add(each.column() + " (masked)");
      } else if (entry.operation() == Operation.UPDATE) {
        columns.add(difference(each.column(), each.before(), each.after()));
      } else {
        columns.add(each.column() + " = " + value(row(change).get(each.column())));
      }
    }
    String name = entry.txName();
    return "%s %s %s".formatted(entry.operation(), entry.tableName(), entry.rowKey())
        + user(entry.appUser())
        + (name == null ? "" : transaction(name))
        + (entry.tags().isEmpty() ? "" : tags(entry.tags()))
        + columns;
  }

  /** The row after the change, or before it was deleted. */
  static Map<String, @Nullable Object> row(HistoryEntry change) {
    return change.entry().operation() == Operation.DELETE ? change.before() : change.after();
  }

  static String user(@Nullable String user) {
    return user == null ? " without a user" : " by " + user;
  }

  static String transaction(String name) {
    return " in " + value(name);
  }

  static String tags(Map<String, String> tags) {
    return " tagged " + tags;
  }

  static String difference(String column, @Nullable Object from, @Nullable Object to) {
    return column + " from " + value(from) + " to " + value(to);
  }

  static String value(@Nullable Object value) {
    if (value instanceof String text) {
      return '"' + text + '"';
    } else if (value instanceof BigDecimal number) {
      return number.toPlainString();
    } else if (value instanceof byte[] bytes) {
      return "0x" + HexFormat.of().formatHex(bytes);
    } else if (value instanceof List<?> items) {
      return items.stream().map(ChangeText::value).collect(Collectors.joining(",", "[", "]"));
    }
    return String.valueOf(value);
  }
}
