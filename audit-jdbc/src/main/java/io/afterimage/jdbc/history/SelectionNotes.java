package io.afterimage.jdbc.history;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.history.Selection.Filter;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.Completeness;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.RowAddress;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Says why a query may have fewer entries than its user expects. */
final class SelectionNotes {
  private final Connection connection;
  private final Reading reading;
  private final Selection selection;
  private final List<String> notes = new ArrayList<>();

  private SelectionNotes(Connection connection, Reading reading, Selection selection) {
    this.connection = connection;
    this.reading = reading;
    this.selection = selection;
  }

  static List<String> of(Connection connection, Reading reading, Selection selection)
      throws SQLException {
    return new SelectionNotes(connection, reading, selection).gather();
  }

  private List<String> gather() throws SQLException {
    for (TableId table : selection.tables(connection, reading.trail())) {
      noteMissingPeriod(table);
    }
    RowAddress row = selection.row();
    if (row != null && !row.hasEntries(connection, reading.trail())) {
      notes.add("No entry has that key." + row.hint(connection, reading.trail()));
    }
    noteUnknown(Filter.USER, Selection.USER_COLUMN, "user");
    noteUnknown(Filter.TRANSACTION_NAME, "tx_name", "transaction name");
    return List.copyOf(notes);
  }

  private void noteMissingPeriod(TableId table) throws SQLException {
    Completeness completeness = reading.completenessOf(connection, table);
    Instant since = selection.since();
    Instant removed = completeness.forgottenBefore();
    Instant began = completeness.began();
    if (Instant.MAX.equals(removed)) {
      notes.add("The trail keeps only the undelivered entries of " + table + ".");
    } else if (removed != null && (since == null || since.isBefore(removed))) {
      notes.add("Entries of " + table + " from before " + removed + " have been purged.");
    } else if (began != null && asksAboutTimeBefore(began)) {
      notes.add("The trail of " + table + " began at " + began + ".");
    }
  }

  private boolean asksAboutTimeBefore(Instant time) {
    return Stream.of(selection.since(), selection.until())
        .anyMatch(bound -> bound != null && bound.isBefore(time));
  }

  private void noteUnknown(Filter filter, String column, String label) throws SQLException {
    EntryScan all = EntryScan.all(reading.trail());
    for (String given : selection.values(filter, String.class)) {
      if (!all.and(column + " = ?", given).exists(connection)) {
        String similar = all.inOtherCase(connection, column, given);
        notes.add(
            "No entry has the %s %s.%s"
                .formatted(
                    label,
                    Json.quote(given),
                    similar == null ? "" : " Did you mean " + Json.quote(similar) + "?"));
      }
    }
  }
}
