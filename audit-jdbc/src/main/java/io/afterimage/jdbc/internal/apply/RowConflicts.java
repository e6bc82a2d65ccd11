package io.afterimage.jdbc.internal.apply;

import io.afterimage.jdbc.internal.catalog.TableId;
import java.io.Serializable;
import java.sql.SQLException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The rows that are skipped because they are in conflict. They stay skipped when the transaction is
 * retried.
 */
public final class RowConflicts implements AutoCloseable {
  /**
   * One row in conflict.
   *
   * @param reason an explanation that contains no row values
   */
  public record Conflict(
      String table, Map<String, @Nullable Object> key, List<String> columns, String reason)
      implements Serializable {}

  private SpillMap<Conflict> byKey = new SpillMap<>(Conflict.class);

  public long size() {
    return byKey.size();
  }

  public Conflict at(long number) throws SQLException {
    return byKey.at(number);
  }

  public void clear() throws SQLException {
    byKey.close();
    byKey = new SpillMap<>(Conflict.class);
  }

  boolean contains(String id) throws SQLException {
    return byKey.contains(id);
  }

  /** Adds a row. If it is already in conflict, it keeps its first reason and gains the columns. */
  void add(ExpectedKeyState row, List<String> columns, String reason) throws SQLException {
    add(row.id, row.first.tableId(), row.key, columns, reason);
  }

  void add(
      String id,
      TableId table,
      Map<String, @Nullable Object> key,
      List<String> columns,
      String reason)
      throws SQLException {
    Conflict known = byKey.get(id);
    Set<String> all = new LinkedHashSet<>(known == null ? List.of() : known.columns);
    all.addAll(columns);
    byKey.put(
        id,
        new Conflict(
            table.toString(), key, List.copyOf(all), known == null ? reason : known.reason));
  }

  @Override
  public void close() throws SQLException {
    byKey.close();
  }
}
