package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.history.EntryFilter.Filter;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A query for entries, in the order of their ids. It is immutable: each filter method returns a
 * copy.
 *
 * <p>Several filters of one kind by table, user, transaction, transaction name, job or operation
 * match any of their values. For example, {@code user("ann").user("bob")} selects the entries of
 * both users. All other filters are combined with AND.
 */
public final class HistoryQuery {
  private static final int LARGEST_PAGE = 100_000;

  /**
   * One page of a query's entries.
   *
   * @param next the query for the remaining entries; empty on the last page
   */
  public record Page(List<HistoryEntry> entries, Optional<HistoryQuery> next) {}

  /** Runs a query's work on a connection. */
  private interface Connections {
    <T> T borrow(Trail.Use<T> use) throws SQLException;
  }

  private record GivenConnection(Connection connection) implements Connections {
    @Override
    public <T> T borrow(Trail.Use<T> use) throws SQLException {
      return use.with(connection);
    }
  }

  private final HistoryContext context;
  private final Connections connections;
  private final EntryFilter filter;
  private final boolean forwards;
  private final @Nullable Long cursor;

  private HistoryQuery(
      HistoryContext context,
      Connections connections,
      EntryFilter filter,
      boolean forwards,
      @Nullable Long cursor) {
    this.context = context;
    this.connections = connections;
    this.filter = filter;
    this.forwards = forwards;
    this.cursor = cursor;
  }

  /** A query for one row's entries, or for all entries if {@code row} is null. */
  static HistoryQuery all(HistoryContext context, @Nullable RowAddress row) {
    return new HistoryQuery(
        context, context.trail()::borrow, new EntryFilter(row, Map.of()), true, null);
  }

  /** A query for all entries that runs on this connection, in its open transaction. */
  static HistoryQuery allSeenBy(HistoryContext context, Connection connection) {
    return new HistoryQuery(
        context, new GivenConnection(connection), new EntryFilter(null, Map.of()), true, null);
  }

  private HistoryQuery with(Filter kind, Object value) {
    return new HistoryQuery(context, connections, filter.with(kind, value), forwards, cursor);
  }

  /** Selects the entries of this table. */
  public HistoryQuery table(String name) {
    return with(Filter.TABLE, name);
  }

  /**
   * Selects the entries of this application user. An entry without one is matched by its database
   * user.
   */
  public HistoryQuery user(String name) {
    return with(Filter.USER, name);
  }

  /** Selects the entries with this {@code txId}. */
  public HistoryQuery transaction(long id) {
    return with(Filter.TRANSACTION, id);
  }

  /** Selects the entries of transactions with this name. */
  public HistoryQuery transactionName(String name) {
    return with(Filter.TRANSACTION_NAME, name);
  }

  /** Selects the entries of this job run and of its nested runs. */
  public HistoryQuery job(long runId) {
    return with(Filter.JOB, runId);
  }

  /** Selects the entries with this tag. */
  public HistoryQuery tag(String key, String value) {
    return with(Filter.TAG, new EntryFilter.Tag(key, value));
  }

  /** Selects the entries of this operation. */
  public HistoryQuery operation(Operation operation) {
    return with(Filter.OPERATION, operation);
  }

  /**
   * Selects the updates that changed this column, which may be a masked one. Letter case is
   * ignored. Running the query fails if none of its tables has the column, or if the column is
   * excluded.
   */
  public HistoryQuery changed(String column) {
    return with(Filter.CHANGED, column);
  }

  /**
   * Selects the entries written at or after this time.
   *
   * @throws IllegalArgumentException if that is after the time of {@link #until}
   */
  public HistoryQuery since(Instant time) {
    return with(Filter.SINCE, time);
  }

  /**
   * Selects the entries written before this time.
   *
   * @throws IllegalArgumentException if that is before the time of {@link #since}
   */
  public HistoryQuery until(Instant time) {
    return with(Filter.UNTIL, time);
  }

  /** Orders the entries by descending id. */
  public HistoryQuery newestFirst() {
    return new HistoryQuery(context, connections, filter, false, cursor);
  }

  /** Selects the entries that follow this one in the query's order. */
  public HistoryQuery after(long entryId) {
    return new HistoryQuery(context, connections, filter, forwards, entryId);
  }

  /**
   * Returns messages to show beside the result. They say if part of the period has been purged or
   * lies before the trail began. They also say if no entry at all has the requested key, user or
   * transaction name, and suggest one that differs only in letter case.
   */
  public List<String> notes() throws SQLException {
    return connections.borrow(connection -> EntryFilterNotes.of(connection, context, filter));
  }

  /**
   * Returns a query for the events on the same tables, from the start of this query's period. It
   * has no end, because a later purge or erasure may have changed the period's entries.
   */
  public EventQuery events() throws SQLException {
    EventQuery events = new EventQuery(context);
    for (TableId table :
        connections.borrow(connection -> filter.tables(connection, context.trail()))) {
      events = events.table(table.toString());
    }
    Instant since = filter.since();
    return since == null ? events : events.since(since);
  }

  /** Describes the database and the trail for display, without any password or URL parameter. */
  public String database() throws SQLException {
    return connections.borrow(connection -> DatabaseName.of(connection, context.trail().names()));
  }

  /** Returns the first matching entry, if there is one. */
  public Optional<HistoryEntry> first() throws SQLException {
    List<HistoryEntry> found = new ArrayList<>();
    run(1, null, entry -> !found.add(entry));
    return found.stream().findFirst();
  }

  /** Returns the first {@code size} matching entries. The size must be from 1 to 100,000. */
  public Page page(int size) throws SQLException {
    if (size < 1 || size > LARGEST_PAGE) {
      throw new IllegalArgumentException("A page has from 1 to 100,000 entries.");
    }
    List<HistoryEntry> found = new ArrayList<>();
    run(size + 1, null, entry -> found.add(entry) && found.size() <= size);
    return found.size() <= size
        ? new Page(List.copyOf(found), Optional.empty())
        : new Page(
            List.copyOf(found.subList(0, size)),
            Optional.of(after(found.get(size - 1).entry().id())));
  }

  /** Returns all matching entries. */
  public List<HistoryEntry> list() throws SQLException {
    List<HistoryEntry> found = new ArrayList<>();
    forEach(found::add);
    return found;
  }

  /**
   * Passes each matching entry to the visitor, without keeping all in memory. A connection is in
   * use until this returns.
   */
  public void forEach(Consumer<HistoryEntry> visitor) throws SQLException {
    forEach(visitor, null);
  }

  /**
   * Like {@link #forEach(Consumer)}, but continues past damaged entries if {@code damaged} is not
   * null. It receives the id of each entry whose operation, tags or shape cannot be read. The
   * visitor may still receive an entry whose {@code before()} or {@code after()} throws.
   */
  public void forEach(Consumer<HistoryEntry> visitor, @Nullable LongConsumer damaged)
      throws SQLException {
    run(
        EntryTable.CHUNK,
        damaged,
        entry -> {
          visitor.accept(entry);
          return true;
        });
  }

  /**
   * Returns the number of matching entries. The database counts them, unless a filter by tag or by
   * changed column requires reading them.
   */
  public long count() throws SQLException {
    if (filter.readsEntries()) {
      AtomicLong count = new AtomicLong();
      forEach(entry -> count.incrementAndGet());
      return count.get();
    }
    return connections.borrow(connection -> scan(connection).count(connection));
  }

  private boolean isReadable(Connection connection, AuditEntry entry) throws SQLException {
    try {
      return !filter.accepts(entry) || context.shapes().find(connection, entry.shapeId()) != null;
    } catch (IllegalArgumentException e) {
      return false;
    }
  }

  private EntryScan scan(Connection connection) throws SQLException {
    EntryScan scan = filter.scan(connection, context);
    return cursor == null ? scan : scan.and(forwards ? "id > ?" : "id < ?", cursor);
  }

  private void run(int expected, @Nullable LongConsumer damaged, Predicate<HistoryEntry> wantsMore)
      throws SQLException {
    connections.borrow(
        connection -> {
          AtomicLong read = new AtomicLong();
          scan(connection)
              .narrowed(connection)
              .scan(
                  connection,
                  forwards,
                  expected,
                  entry -> {
                    context.progress().report("entries read", read.incrementAndGet());
                    if (damaged != null && !isReadable(connection, entry)) {
                      damaged.accept(entry.id());
                      return true;
                    }
                    return !filter.accepts(entry)
                        || wantsMore.test(context.describe(connection, entry));
                  },
                  damaged);
          return true;
        });
  }
}
