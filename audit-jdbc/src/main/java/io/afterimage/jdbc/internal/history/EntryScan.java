package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.store.PagedReader;
import io.afterimage.jdbc.internal.store.StrictJson;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the entries that match an SQL condition: first their ids, and then the entries through a
 * {@link PagedReader}. No result set is open while a visitor runs, so it may use the connection.
 *
 * <p>Conditions write {@code id + 0} to keep the database from choosing the primary key's index
 * where another index is better.
 *
 * @param filter a further condition, tested in Java because the database cannot test it cheaply
 */
public record EntryScan(
    Trail trail, String condition, List<Object> arguments, @Nullable Predicate<AuditEntry> filter) {
  // The indexes on keys, times and jobs are not in id order, so each query for ids reads all that
  // match. Asking for many at once keeps the number of such passes low.
  private static final int MAX_IDS_PER_QUERY = 100_000;

  /** Receives a batch of ids, and returns false to stop the scan. */
  public interface IdVisitor {
    boolean accept(List<Long> ids) throws SQLException;
  }

  public static EntryScan all(Trail trail) {
    return new EntryScan(trail, "1 = 1", List.of(), null);
  }

  public TrailNames names() {
    return trail.names();
  }

  public EntryScan and(String more, Object... values) {
    return new EntryScan(
        trail,
        condition + " AND " + more,
        Stream.concat(arguments.stream(), Stream.of(values)).toList(),
        filter);
  }

  /** Only the methods that read entries, and {@link #count}, apply a filter. */
  EntryScan filtered(Predicate<AuditEntry> only) {
    return new EntryScan(trail, condition, arguments, only);
  }

  public EntryScan of(TableId only) {
    return ofAny(List.of(only));
  }

  /**
   * Restricts the scan by table name alone, and not at all if there are many tables. Entries of
   * other tables may remain, so the visitor must still check each entry's table.
   */
  public EntryScan mainlyOf(Set<TableId> tables) {
    return tables.size() > EntryTable.CHUNK
        ? this
        : and(
            "table_name IN (" + Jdbc.markers(tables.size()) + ")",
            tables.stream().map(TableId::name).toArray());
  }

  public EntryScan ofAny(List<TableId> tables) {
    return and(
        tables.stream()
            .map(names()::tableCondition)
            .collect(Collectors.joining(") OR (", "((", "))")),
        tables.stream().map(names()::parametersFor).flatMap(Stream::of).toArray());
  }

  public void forwards(Connection connection, PagedReader.Visitor<AuditEntry> visitor)
      throws SQLException {
    scan(connection, true, EntryTable.CHUNK, visitor);
  }

  /**
   * Visits the entries of this scan and of another in id order. An OR of the two conditions would
   * keep some databases from using their indexes.
   */
  void forwardsWith(EntryScan other, Connection connection, PagedReader.Visitor<AuditEntry> visitor)
      throws SQLException {
    for (long done = Long.MIN_VALUE; done < Long.MAX_VALUE; ) {
      TreeSet<Long> merged = new TreeSet<>();
      long complete = Long.MAX_VALUE;
      for (EntryScan each : List.of(this, other)) {
        List<Long> some = new ArrayList<>();
        each.and("id + 0 > ?", done)
            .ids(
                connection,
                true,
                EntryTable.CHUNK,
                ids -> some.addAll(ids) && some.size() < MAX_IDS_PER_QUERY);
        merged.addAll(some);
        if (some.size() >= MAX_IDS_PER_QUERY) {
          complete = Math.min(complete, some.get(some.size() - 1));
        }
      }
      List<Long> ids = List.copyOf(merged.headSet(complete, true));
      for (int start = 0; start < ids.size(); start += EntryTable.CHUNK) {
        read(
            connection,
            ids.subList(start, Math.min(ids.size(), start + EntryTable.CHUNK)),
            visitor);
      }
      done = complete;
    }
  }

  public void backwards(Connection connection, PagedReader.Visitor<AuditEntry> visitor)
      throws SQLException {
    scan(connection, false, EntryTable.CHUNK, visitor);
  }

  /**
   * Visits the entries in id order, or in reverse. {@code firstPage} is how many entries the
   * visitor is likely to want, and limits the first query.
   */
  public void scan(
      Connection connection,
      boolean forwards,
      int firstPage,
      PagedReader.Visitor<AuditEntry> visitor)
      throws SQLException {
    scan(connection, forwards, firstPage, visitor, null);
  }

  /**
   * Like {@link #forwards}, but does not fail on a damaged entry. {@code unreadable} receives the
   * id of an entry that cannot be read, or whose tags or masked columns are ambiguous JSON.
   */
  public void leniently(
      Connection connection, PagedReader.Visitor<AuditEntry> visitor, LongConsumer unreadable)
      throws SQLException {
    scan(connection, true, EntryTable.CHUNK, visitor, unreadable);
  }

  private record ReadResult(long id, @Nullable AuditEntry entry, boolean wellFormed) {}

  private ReadResult read(ResultSet row, boolean lenient) throws SQLException {
    try {
      boolean wellFormed =
          !lenient
              || (StrictJson.isNullOrMapOf(row.getString("tags"), String.class)
                  && StrictJson.isNullOrMapOf(row.getString("masked_columns"), Boolean.class));
      AuditEntry entry = EntryTable.read(row, names());
      if (!lenient && !(isImage(entry.oldRow()) && isImage(entry.newRow()))) {
        throw new IllegalArgumentException("An image is malformed.");
      }
      return new ReadResult(row.getLong(1), entry, wellFormed);
    } catch (IllegalArgumentException | ClassCastException e) {
      if (!lenient) {
        throw new SQLException(
            "Entry " + row.getLong(1) + " cannot be read. Run verify.", "22000", e);
      }
      return new ReadResult(row.getLong(1), null, false);
    }
  }

  private static boolean isImage(@Nullable String image) {
    return image == null || StrictJson.isObject(image);
  }

  /** Reads {@link #leniently} if {@code unreadable} is given. */
  public void scan(
      Connection connection,
      boolean forwards,
      int firstPage,
      PagedReader.Visitor<AuditEntry> visitor,
      @Nullable LongConsumer unreadable)
      throws SQLException {
    ids(connection, forwards, firstPage, ids -> read(connection, ids, visitor, unreadable));
  }

  /** Reads the entries whose ids came from {@link #ids}, skipping any that were deleted since. */
  public void read(Connection connection, List<Long> ids, PagedReader.Visitor<AuditEntry> visitor)
      throws SQLException {
    read(connection, ids, visitor, null);
  }

  private boolean read(
      Connection connection,
      List<Long> ids,
      PagedReader.Visitor<AuditEntry> visitor,
      @Nullable LongConsumer unreadable)
      throws SQLException {
    PagedReader.Source<ReadResult> source =
        new EntryTable(names()).source(trail.fragments(), row -> read(row, unreadable != null));
    return new PagedReader<>(List.of(source), ids)
        .forEach(
            connection,
            each -> {
              if (!each.wellFormed) {
                requireNonNull(unreadable).accept(each.id);
              }
              return each.entry == null
                  || (filter != null && !filter.test(each.entry))
                  || visitor.accept(each.entry);
            });
  }

  /** Gives the visitor the ids, up to {@link EntryTable#CHUNK} at a time. */
  public void ids(Connection connection, boolean forwards, int firstPage, IdVisitor visitor)
      throws SQLException {
    // With a plain ORDER BY id, the database may scan the whole primary key to avoid a sort,
    // instead of using the index on row_key.
    String id = condition.contains("row_key") ? "id + 0" : "id";
    EntryScan rest = this;
    for (int size = Math.min(firstPage, EntryTable.CHUNK); ; size = MAX_IDS_PER_QUERY) {
      String query =
          "SELECT id FROM %s WHERE %s ORDER BY %s%s%s"
              .formatted(
                  names().sql(),
                  rest.condition,
                  id,
                  forwards ? "" : " DESC",
                  trail.fragments().limit(size));
      List<Long> ids =
          Jdbc.list(connection, query, row -> row.getLong(1), rest.arguments.toArray());
      for (int start = 0; start < ids.size(); start += EntryTable.CHUNK) {
        if (!visitor.accept(ids.subList(start, Math.min(ids.size(), start + EntryTable.CHUNK)))) {
          return;
        }
      }
      if (ids.size() < size) {
        return;
      }
      rest = and(id + (forwards ? " > ?" : " < ?"), ids.get(size - 1));
    }
  }

  /**
   * Adds the lowest and highest matching id to a condition on time, transaction or job. Without
   * those bounds, a scan in id order would also read all entries before and after the matches.
   */
  public EntryScan narrowed(Connection connection) throws SQLException {
    if (condition.contains("row_key")
        || Stream.of("changed_at", "tx_id", "job_run_id").noneMatch(condition::contains)) {
      return this;
    }
    String query =
        "SELECT COALESCE(MIN(id + 0), 1), COALESCE(MAX(id + 0), 0) FROM %s WHERE %s"
            .formatted(names().sql(), condition);
    return Jdbc.one(
        connection,
        query,
        row -> and("id >= ? AND id <= ?", row.getLong(1), row.getLong(2)),
        arguments.toArray());
  }

  public long count(Connection connection) throws SQLException {
    if (filter == null) {
      return requireNonNull(aggregate(connection, "COUNT(*)"));
    }
    AtomicLong count = new AtomicLong();
    forwards(connection, entry -> count.incrementAndGet() > 0);
    return count.get();
  }

  /**
   * Evaluates an aggregate, such as {@code MAX(id)}, over the entries. Returns null for SQL NULL.
   */
  public @Nullable Long aggregate(Connection connection, String expression) throws SQLException {
    String query =
        "SELECT %s AS n FROM %s WHERE %s".formatted(expression, names().sql(), condition);
    return Jdbc.one(
            connection,
            query,
            row -> Optional.ofNullable(Jdbc.longOrNull(row, "n")),
            arguments.toArray())
        .orElse(null);
  }

  public boolean exists(Connection connection) throws SQLException {
    return !Jdbc.strings(
            connection,
            "SELECT 1 FROM %s WHERE %s%s"
                .formatted(names().sql(), condition, trail.fragments().limit(1)),
            arguments.toArray())
        .isEmpty();
  }

  /**
   * Returns a value of the column that equals the text ignoring case, or null if no entry has one.
   */
  public @Nullable String inOtherCase(Connection connection, String column, String text)
      throws SQLException {
    EntryScan similar = and("LOWER(" + column + ") = LOWER(?)", text);
    List<String> found =
        Jdbc.strings(
            connection,
            "SELECT %s FROM %s WHERE %s%s"
                .formatted(column, names().sql(), similar.condition, trail.fragments().limit(1)),
            similar.arguments.toArray());
    return found.isEmpty() ? null : found.get(0);
  }
}
