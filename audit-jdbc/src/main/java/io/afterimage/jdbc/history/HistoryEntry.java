package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.internal.ErasedValues;
import io.afterimage.internal.Json;
import io.afterimage.internal.StoredEntry;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.value.LargeObjectValue;
import io.afterimage.jdbc.internal.value.ValueType;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An entry whose values have Java types. Depending on the column's type when the entry was written,
 * a value is an Integer, Long, BigInteger, BigDecimal, Float, Double, Boolean, String, byte[],
 * UUID, LocalDate, LocalTime, LocalDateTime or OffsetDateTime. A large object is returned as its
 * content, in a byte[]. A value of any other type is as {@link AuditEntry#before} decodes it.
 */
public final class HistoryEntry {
  /**
   * One column's change.
   *
   * @param before the old value; null if it was NULL, there was no row, or the column is masked
   * @param after the new value; null in the same cases
   */
  public record Difference(
      String column, @Nullable Object before, @Nullable Object after, boolean masked) {}

  private final AuditEntry entry;
  private final StoredShape shape;
  private final Map<String, ValueType> types;

  HistoryEntry(AuditEntry entry, StoredShape shape, Map<String, ValueType> types) {
    this.entry = entry;
    this.shape = shape;
    this.types = types;
  }

  /** Returns the underlying entry, which has the user, time, transaction, table and key. */
  public AuditEntry entry() {
    return entry;
  }

  /** Returns the names of the columns whose values are in {@link AuditEntry#rowKey}, in order. */
  public List<String> keyColumns() {
    return List.copyOf(shape.key());
  }

  /**
   * Returns the row before the change, or an empty map if there was no row. Lookups ignore the
   * letter case of column names.
   */
  public Map<String, @Nullable Object> before() {
    return AnyCaseMap.typed(orEmpty(entry.before()), types);
  }

  /** Returns the row after the change, in the same form as {@link #before}. */
  public Map<String, @Nullable Object> after() {
    return AnyCaseMap.typed(orEmpty(entry.after()), types);
  }

  /**
   * Returns the columns that changed, in the table's order. For an insert, a delete or a snapshot,
   * all columns count as changed.
   */
  public List<Difference> differences() {
    Map<String, @Nullable Object> before = before();
    Map<String, @Nullable Object> after = after();
    Set<String> changed = changedColumns(entry);
    return shape.types().keySet().stream()
        .filter(changed::contains)
        .map(
            column ->
                entry.maskedColumns().containsKey(column)
                    ? new Difference(column, null, null, true)
                    : new Difference(column, before.get(column), after.get(column), false))
        .toList();
  }

  /** Returns the columns whose values have been erased from this entry. */
  public List<String> erasedColumns() {
    Map<String, @Nullable Object> image =
        orEmpty(entry.operation() == Operation.DELETE ? entry.before() : entry.after());
    return shape.recorded().stream().filter(column -> !image.containsKey(column)).toList();
  }

  /**
   * Returns what remains of the {@linkplain #erasedColumns erased columns} that were erased only in
   * part. A remaining value is a text in which a pseudonym such as {@code erased-1f2e3d4c} replaces
   * the erased words, or the old or new value of an update that did not contain them. Otherwise it
   * is null. Use these values only for display, since they are not what the row held.
   */
  public List<Difference> partlyErased() {
    String oldRow = StoredEntry.of(entry).storedOldRow();
    String newRow = StoredEntry.of(entry).storedNewRow();
    Set<String> columns = new LinkedHashSet<>(ErasedValues.columnsIn(oldRow));
    columns.addAll(ErasedValues.columnsIn(newRow));
    return columns.stream()
        .map(
            column ->
                new Difference(
                    column, remainderOf(oldRow, column), remainderOf(newRow, column), false))
        .toList();
  }

  private static @Nullable Object remainderOf(@Nullable String image, String column) {
    return image == null ? null : ErasedValues.unwrap(Json.readObject(image).get(column));
  }

  static Set<String> changedColumns(AuditEntry entry) {
    Map<String, @Nullable Object> before = entry.before();
    Map<String, @Nullable Object> after = entry.after();
    Set<String> changed = new LinkedHashSet<>(orEmpty(after != null ? after : before).keySet());
    if (before != null && after != null) {
      // Large objects are compared by content, since Hibernate gives one a new OID whenever it
      // updates the row.
      changed.removeIf(
          column ->
              Objects.equals(
                  LargeObjectValue.contentOrValue(before.get(column)),
                  LargeObjectValue.contentOrValue(after.get(column))));
    }
    entry
        .maskedColumns()
        .forEach(
            (column, differs) -> {
              if (differs) {
                changed.add(column);
              }
            });
    return changed;
  }

  static Map<String, @Nullable Object> orEmpty(@Nullable Map<String, @Nullable Object> image) {
    return image == null ? new HashMap<>() : image;
  }

  /** Leaves out the values, because this text ends up in logs. */
  @Override
  public String toString() {
    return entry.toString();
  }
}
