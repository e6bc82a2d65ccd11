package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.store.Jdbc;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A choice of entries, in the order of their ids. It is immutable: each method returns a narrower
 * copy.
 */
public final class HistoryQuery {
  private static final int LARGEST_PAGE = 100_000;

  /**
   * Some of a query's entries.
   *
   * @param next the query for the rest; empty if there is none
   */
  public record Page(List<HistoryEntry> entries, Optional<HistoryQuery> next) {}

  /** Narrows what the database is asked for. */
  interface Condition {
    EntryScan addTo(Connection connection, EntryScan scan) throws SQLException;
  }

  private final Reading reading;
  private final List<Condition> conditions;
  // What the database cannot be asked.
  private final List<Predicate<AuditEntry>> tests;
  private final boolean forwards;
  private final @Nullable Long cursor;

  private HistoryQuery(
      Reading reading,
      List<Condition> conditions,
      List<Predicate<AuditEntry>> tests,
      boolean forwards,
      @Nullable Long cursor) {
    this.reading = reading;
    this.conditions = conditions;
    this.tests = tests;
    this.forwards = forwards;
    this.cursor = cursor;
  }

  /** {@code start} replaces the scan of everything. */
  static HistoryQuery all(Reading reading, @Nullable Condition start) {
    return new HistoryQuery(
        reading, start == null ? List.of() : List.of(start), List.of(), true, null);
  }

  private HistoryQuery where(Condition condition) {
    return new HistoryQuery(
        reading,
        Stream.concat(conditions.stream(), Stream.of(condition)).toList(),
        tests,
        forwards,
        cursor);
  }

  private HistoryQuery where(String condition, Object... values) {
    return where((connection, scan) -> scan.and(condition, values));
  }

  private HistoryQuery passing(Predicate<AuditEntry> more) {
    return new HistoryQuery(
        reading,
        conditions,
        Stream.concat(tests.stream(), Stream.of(more)).toList(),
        forwards,
        cursor);
  }

  /** Only this table's. */
  public HistoryQuery table(String name) {
    return where((connection, scan) -> scan.of(RowAddress.table(connection, scan.names(), name)));
  }

  /** Only those of this user of the application or, where an entry has none, of the database. */
  public HistoryQuery user(String name) {
    return where("(app_user = ? OR (app_user IS NULL AND db_user = ?))", name, name);
  }

  /** Only those with this {@code txId}. */
  public HistoryQuery transaction(long id) {
    return where("tx_id = ?", id);
  }

  /** Only those of transactions with this name. */
  public HistoryQuery transactionName(String name) {
    return where("tx_name = ?", name);
  }

  /** Only those of this job run and of the runs inside it. */
  public HistoryQuery job(long runId) {
    return where(
        (connection, scan) -> {
          Map<Long, Long> parents = new TreeMap<>();
          Jdbc.stream(
              connection,
              "SELECT id, parent_id FROM "
                  + scan.names().sql(TrailNames.JOB)
                  + " WHERE id > ? AND parent_id >= ?",
              Entries.CHUNK,
              row -> parents.put(row.getLong(1), row.getLong(2)),
              runId,
              runId);
          // A child starts after its parent, and so has the higher id.
          Set<Long> family = new TreeSet<>(Set.of(runId));
          parents.forEach(
              (run, parent) -> {
                if (family.contains(parent)) {
                  family.add(run);
                }
              });
          return scan.and(
              family.stream()
                  .map(String::valueOf)
                  .collect(Collectors.joining(", ", "job_run_id IN (", ")")));
        });
  }

  /** Only those with this tag. */
  public HistoryQuery tag(String key, String value) {
    return where("tags IS NOT NULL").passing(entry -> value.equals(entry.tags().get(key)));
  }

  /** Only those of this operation. */
  public HistoryQuery operation(Operation operation) {
    return where("operation = ?", operation.name());
  }

  /**
   * Only the updates that changed a column of this name, in any letter case, be it masked or not.
   */
  public HistoryQuery changed(String column) {
    return operation(Operation.UPDATE)
        .passing(
            entry ->
                HistoryEntry.changedColumns(entry).stream().anyMatch(column::equalsIgnoreCase));
  }

  /** Only those written at this time or later. */
  public HistoryQuery since(Instant time) {
    return where("changed_at >= ?", reading.trail().dialect().values().time(time));
  }

  /** Only those written before this time. */
  public HistoryQuery until(Instant time) {
    return where("changed_at < ?", reading.trail().dialect().values().time(time));
  }

  /** Turns the order round. */
  public HistoryQuery newestFirst() {
    return new HistoryQuery(reading, conditions, tests, false, cursor);
  }

  /** Only those that follow this entry in the query's order. */
  public HistoryQuery after(long entryId) {
    return new HistoryQuery(reading, conditions, tests, forwards, entryId);
  }

  /** Returns the first, if there is one. */
  public Optional<HistoryEntry> first() throws SQLException {
    List<HistoryEntry> found = new ArrayList<>();
    run(1, entry -> !found.add(entry));
    return found.stream().findFirst();
  }

  /** Returns the first so many, from 1 to 100,000. */
  public Page page(int size) throws SQLException {
    if (size < 1 || size > LARGEST_PAGE) {
      throw new IllegalArgumentException("A page has from 1 to 100,000 entries.");
    }
    List<HistoryEntry> found = new ArrayList<>();
    run(size + 1, entry -> found.add(entry) && found.size() <= size);
    return found.size() <= size
        ? new Page(List.copyOf(found), Optional.empty())
        : new Page(
            List.copyOf(found.subList(0, size)),
            Optional.of(after(found.get(size - 1).entry().id())));
  }

  /** Returns all. */
  public List<HistoryEntry> list() throws SQLException {
    List<HistoryEntry> found = new ArrayList<>();
    forEach(found::add);
    return found;
  }

  /** Gives the visitor each, in little memory. It holds a connection meanwhile. */
  public void forEach(Consumer<HistoryEntry> visitor) throws SQLException {
    run(
        Entries.CHUNK,
        entry -> {
          visitor.accept(entry);
          return true;
        });
  }

  /** Returns how many there are. Only a filter by tag or by column has to read them. */
  public long count() throws SQLException {
    if (!tests.isEmpty()) {
      AtomicLong count = new AtomicLong();
      forEach(entry -> count.incrementAndGet());
      return count.get();
    }
    return reading.trail().borrow(connection -> scan(connection).count(connection));
  }

  private EntryScan scan(Connection connection) throws SQLException {
    EntryScan scan = EntryScan.all(reading.trail());
    for (Condition condition : conditions) {
      scan = condition.addTo(connection, scan);
    }
    reading.trail().requireReader(connection, scan.table());
    return cursor == null ? scan : scan.and(forwards ? "id > ?" : "id < ?", cursor);
  }

  private void run(int expected, Predicate<HistoryEntry> wantsMore) throws SQLException {
    reading
        .trail()
        .borrow(
            connection -> {
              AtomicLong read = new AtomicLong();
              scan(connection)
                  .narrowed(connection)
                  .scan(
                      connection,
                      forwards,
                      expected,
                      entry -> {
                        reading.progress().report("entries read", read.incrementAndGet());
                        return !tests.stream().allMatch(test -> test.test(entry))
                            || wantsMore.test(reading.describe(connection, entry));
                      });
              return true;
            });
  }
}
