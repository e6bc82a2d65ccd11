package io.afterimage.jdbc.history;

import io.afterimage.jdbc.internal.history.RowAddress;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The history of the row that has, or once had, a given key. */
public final class RowHistory {
  private final HistoryContext context;
  private final RowAddress address;

  RowHistory(HistoryContext context, RowAddress address) {
    this.context = context;
    this.address = address;
  }

  RowAddress address() {
    return address;
  }

  /**
   * Returns a query for the entries of every row that has had this key, including entries from when
   * such a row had another key.
   */
  public HistoryQuery changes() {
    return HistoryQuery.all(context, address);
  }

  /**
   * Returns the entry that last set each column of the row that last had this key. A column is left
   * out if it has not been set since the trail began, or if its last change was erased or has no
   * entry. Deleting the row does not count as setting its columns.
   *
   * @throws UnanswerableException if several rows have the key, or an entry may be an equal row's
   */
  public Map<String, HistoryEntry> blame() throws SQLException {
    return context
        .trail()
        .borrow(
            connection -> {
              context.trail().requireReader(connection, address.table());
              return BlameFinder.of(connection, context, address);
            });
  }

  /**
   * Returns the recorded columns of the row that had this key at a moment. If no row had it then,
   * but a row has been given it since, returns that row as it was, with its earlier key. A column
   * is left out if its value has been erased, or if DDL may have changed it.
   *
   * @return empty if there was no such row
   * @throws UnanswerableException if the trail cannot answer
   */
  public Optional<Map<String, @Nullable Object>> asOf(Moment moment) throws SQLException {
    return context
        .trail()
        .borrowWithFullAccess(
            connection -> new RowAsOf(connection, context, address, moment).values());
  }

  /**
   * Returns an undo that restores the row to what {@link #asOf} returns for the moment. Nothing
   * changes until {@link Undo#apply} is called.
   */
  public Undo restore(Moment moment) {
    return new Undo(
        context,
        "restore a row of " + address.table() + " as of " + moment,
        new RowRestorer(context, address, moment));
  }
}
