package io.afterimage.jdbc.internal.store;

import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.internal.JsonFields;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * At most how many rows of one table were changed without entries. Any number may be {@link
 * #NO_LIMIT}.
 *
 * @param rows in all; less than the sum of the kinds where it is not known what an upsert did
 * @param rekeyed those of the updated rows that may have been given another key
 */
public record UnrecordedRows(long rows, long inserted, long updated, long deleted, long rekeyed) {
  public static final long NO_LIMIT = Long.MAX_VALUE;
  public static final UnrecordedRows NONE = new UnrecordedRows(0, 0, 0, 0, 0);
  public static final UnrecordedRows UNKNOWN =
      new UnrecordedRows(NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT);

  public UnrecordedRows plus(UnrecordedRows other) {
    return new UnrecordedRows(
        sum(rows, other.rows),
        sum(inserted, other.inserted),
        sum(updated, other.updated),
        sum(deleted, other.deleted),
        sum(rekeyed, other.rekeyed));
  }

  /** Adds two numbers that are not negative, up to {@link #NO_LIMIT}. */
  public static long sum(long one, long other) {
    return one + other < 0 ? NO_LIMIT : one + other;
  }

  /**
   * At most how many keys can look as if one of these operations had been done to them. A change of
   * key looks like a delete and an insert. A delete and an insert under one key look like an
   * update, so {@code UPDATE} alone is not a set to ask for.
   */
  public long explains(Set<Operation> operations) {
    boolean inserts = operations.contains(Operation.INSERT);
    boolean deletes = operations.contains(Operation.DELETE);
    long byKind =
        sum(
            sum(inserts ? inserted : 0, deletes ? deleted : 0),
            operations.contains(Operation.UPDATE) ? updated : rekeyed);
    return sum(Math.min(rows, byKind), inserts && deletes ? rekeyed : 0);
  }

  /** The detail of a RESUMED event, given the rows by table. It leaves out what has no limit. */
  public static String detail(Map<String, UnrecordedRows> tables) {
    Map<String, Object> members = new TreeMap<>();
    tables.forEach((table, rows) -> members.put(table, rows.members()));
    return Json.write(Map.of("changed", members));
  }

  private Map<String, Long> members() {
    Map<String, Long> members = new LinkedHashMap<>();
    members.put("rows", rows);
    members.put("inserted", inserted);
    members.put("updated", updated);
    members.put("deleted", deleted);
    members.put("rekeyed", rekeyed);
    members.values().removeIf(number -> number == NO_LIMIT);
    return members;
  }

  /** What a RESUMED event says about the table that has had these names. */
  public static UnrecordedRows parse(String detail, List<String> names) {
    return parse(detail).entrySet().stream()
        .filter(table -> names.contains(table.getKey()))
        .map(Map.Entry::getValue)
        .reduce(UnrecordedRows::plus)
        .orElse(UNKNOWN);
  }

  /** What a RESUMED event says, by table. Those of format 1 say nothing. */
  public static Map<String, UnrecordedRows> parse(String detail) {
    Map<String, UnrecordedRows> tables = new TreeMap<>();
    if (detail.startsWith("{")) {
      JsonFields changed = JsonFields.of(detail).object("changed");
      for (Object table : changed.members().keySet()) {
        JsonFields numbers = changed.object(table.toString());
        tables.put(
            table.toString(),
            new UnrecordedRows(
                number(numbers, "rows"),
                number(numbers, "inserted"),
                number(numbers, "updated"),
                number(numbers, "deleted"),
                number(numbers, "rekeyed")));
      }
    }
    return tables;
  }

  private static long number(JsonFields numbers, String name) {
    return numbers.has(name) ? Math.max(0, numbers.number(name)) : NO_LIMIT;
  }

  /** As in "at most 3 rows". */
  public String inWords() {
    if (rows != NO_LIMIT) {
      return rows == 0 ? "no rows" : "at most " + rows + (rows == 1 ? " row" : " rows");
    }
    List<String> uncounted = new ArrayList<>();
    if (inserted == NO_LIMIT) {
      uncounted.add("inserts");
    }
    if (updated == NO_LIMIT) {
      uncounted.add("updates");
    }
    if (deleted == NO_LIMIT) {
      uncounted.add("deletes");
    }
    return "an unknown number of rows"
        + (uncounted.size() % 3 == 0 ? "" : " by " + String.join(" and ", uncounted));
  }
}
