package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.internal.NearestName;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.RelatedRows;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The filters of a {@link HistoryQuery}. An entry has only one table, user, transaction, job run
 * and operation, so several values for such a filter match any of them. All other filters are
 * combined with AND.
 *
 * @param row the row to which the query is limited; null if it is not limited to one
 */
record EntryFilter(@Nullable RowAddress row, Map<Filter, List<Object>> filters) {
  enum Filter {
    TABLE,
    USER,
    TRANSACTION,
    TRANSACTION_NAME,
    JOB,
    OPERATION,
    CHANGED,
    TAG,
    SINCE,
    UNTIL
  }

  record Tag(String key, String value) {}

  /** SQL for an entry's user: the application user, or else the database user. */
  static final String USER_COLUMN = "COALESCE(app_user, db_user)";

  /** Returns a copy with one more value for the filter. */
  EntryFilter with(Filter filter, Object value) {
    Map<Filter, List<Object>> more = new HashMap<>(filters);
    more.put(filter, Stream.concat(values(filter).stream(), Stream.of(value)).toList());
    EntryFilter result = new EntryFilter(row, more);
    requireOrdered(result.since(), result.until());
    return result;
  }

  static void requireOrdered(@Nullable Instant since, @Nullable Instant until) {
    if (since != null && until != null && since.isAfter(until)) {
      throw new IllegalArgumentException(
          "The period would begin at " + since + ", after its end at " + until + ".");
    }
  }

  private List<Object> values(Filter filter) {
    return filters.getOrDefault(filter, List.of());
  }

  <T> List<T> values(Filter filter, Class<T> type) {
    return values(filter).stream().map(type::cast).toList();
  }

  @Nullable Instant since() {
    return values(Filter.SINCE, Instant.class).stream().max(Instant::compareTo).orElse(null);
  }

  @Nullable Instant until() {
    return values(Filter.UNTIL, Instant.class).stream().min(Instant::compareTo).orElse(null);
  }

  /** The tables to which the query is limited; empty if it covers the whole trail. */
  List<TableId> tables(Connection connection, Trail trail) throws SQLException {
    return row == null ? namedTables(connection, trail) : List.of(row.table());
  }

  private List<TableId> namedTables(Connection connection, Trail trail) throws SQLException {
    List<TableId> tables = new ArrayList<>();
    for (String name : values(Filter.TABLE, String.class)) {
      tables.add(RowAddress.table(connection, trail, name));
    }
    return tables;
  }

  /** The entries that pass the filters which the database can test. See {@link #accepts}. */
  EntryScan scan(Connection connection, HistoryContext context) throws SQLException {
    Trail trail = context.trail();
    List<TableId> named = namedTables(connection, trail);
    List<TableId> tables = row == null ? named : List.of(row.table());
    if (tables.isEmpty()) {
      trail.requireReader(connection, null);
    }
    for (TableId table : tables) {
      trail.requireReader(connection, table);
    }
    requireColumns(connection, context, tables);
    EntryScan scan =
        row == null ? EntryScan.all(trail) : new RelatedRows(connection, trail, row).entries();
    scan = named.isEmpty() ? scan : scan.ofAny(named);
    scan = anyOf(scan, USER_COLUMN, values(Filter.USER));
    scan = anyOf(scan, "tx_id", values(Filter.TRANSACTION));
    scan = anyOf(scan, "tx_name", values(Filter.TRANSACTION_NAME));
    scan =
        anyOf(scan, "operation", values(Filter.OPERATION).stream().map(String::valueOf).toList());
    scan = ofJobs(connection, scan);
    scan = values(Filter.TAG).isEmpty() ? scan : scan.and("tags IS NOT NULL");
    scan = values(Filter.CHANGED).isEmpty() ? scan : scan.and("operation = 'UPDATE'");
    Instant since = since();
    Instant until = until();
    scan = since == null ? scan : scan.and("changed_at >= ?", trail.dialect().types().time(since));
    return until == null ? scan : scan.and("changed_at < ?", trail.dialect().types().time(until));
  }

  private static EntryScan anyOf(EntryScan scan, String column, List<?> values) {
    return values.isEmpty()
        ? scan
        : scan.and(column + " IN (" + Jdbc.markers(values.size()) + ")", values.toArray());
  }

  private EntryScan ofJobs(Connection connection, EntryScan scan) throws SQLException {
    List<Long> runs = values(Filter.JOB, Long.class);
    return runs.isEmpty()
        ? scan
        : scan.and(JobRuns.within(connection, scan.names(), runs).includes("job_run_id"));
  }

  // A misspelt column would match nothing, which reads as "it never changed".
  private void requireColumns(Connection connection, HistoryContext context, List<TableId> tables)
      throws SQLException {
    List<String> columns = values(Filter.CHANGED, String.class);
    if (columns.isEmpty()) {
      return;
    }
    Set<String> recorded = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    Set<String> all = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    for (StoredShape shape : context.shapes().all(connection)) {
      if (tables.isEmpty() || tables.contains(shape.table())) {
        recorded.addAll(shape.recorded());
        recorded.addAll(shape.masked());
        all.addAll(shape.types().keySet());
      }
    }
    String where =
        tables.isEmpty()
            ? "any table"
            : tables.stream().map(TableId::toString).collect(Collectors.joining(" or "));
    for (String column : columns) {
      if (!all.contains(column)) {
        throw new IllegalArgumentException(
            "The trail knows no column %s of %s.%s"
                .formatted(column, where, NearestName.hint(column, recorded)));
      }
      if (!recorded.contains(column)) {
        throw new IllegalArgumentException(
            "The column " + column + " is excluded, so the trail does not know when it changed.");
      }
    }
  }

  /** Whether it has filters that only {@link #accepts} can test. */
  boolean readsEntries() {
    return !values(Filter.TAG).isEmpty() || !values(Filter.CHANGED).isEmpty();
  }

  /** Whether an entry of the {@link #scan} passes the filters by tag and by changed column. */
  boolean accepts(AuditEntry entry) {
    return values(Filter.TAG, Tag.class).stream()
            .allMatch(tag -> tag.value.equals(entry.tags().get(tag.key)))
        && values(Filter.CHANGED, String.class).stream()
            .allMatch(
                column ->
                    HistoryEntry.changedColumns(entry).stream().anyMatch(column::equalsIgnoreCase));
  }
}
