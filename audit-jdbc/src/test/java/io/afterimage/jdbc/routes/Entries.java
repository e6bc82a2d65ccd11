package io.afterimage.jdbc.routes;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Entry;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;

/** Short forms of what the trail and the events hold. */
final class Entries {
  private Entries() {}

  /** Counts by operation, as a {@link Case} does: {@code i1 d2}, or {@code none}. */
  static String tally(List<Entry> entries) {
    StringJoiner tally = new StringJoiner(" ").setEmptyValue("none");
    for (String operation : List.of("INSERT", "UPDATE", "DELETE")) {
      long count = entries.stream().filter(entry -> entry.operation().equals(operation)).count();
      if (count > 0) {
        tally.add(operation.substring(0, 1).toLowerCase(Locale.ROOT) + count);
      }
    }
    return tally.toString();
  }

  /** Returns the table of each committed event of this kind, in lower case. */
  static List<String> eventTables(Database db, String kind) throws SQLException {
    return db
        .rows("select table_name from audit_log_event where kind = '" + kind + "' order by id")
        .stream()
        .map(table -> table.toLowerCase(Locale.ROOT))
        .toList();
  }
}
