package io.afterimage.internal;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An entry read from the trail. */
public record StoredEntry(
    long id,
    long txId,
    @Nullable String txName,
    long statementId,
    Instant changedAt,
    String tableSchema,
    String tableName,
    String rowKey,
    @Nullable String oldRowKey,
    Operation operation,
    @Nullable String oldRow,
    @Nullable String newRow,
    Map<String, Boolean> maskedColumns,
    @Nullable String appUser,
    String dbUser,
    Map<String, String> tags,
    long shapeId,
    @Nullable Long jobRunId)
    implements AuditEntry {

  public StoredEntry {
    maskedColumns = orderedCopy(maskedColumns);
    tags = orderedCopy(tags);
  }

  /** The library's entries are all of this class. */
  public static StoredEntry of(AuditEntry entry) {
    return (StoredEntry) entry;
  }

  /**
   * Leaves out a column that is erased in either image, so that no reader takes the rest of a text
   * for its value, or a missing side for a change.
   */
  @Override
  public @Nullable String oldRow() {
    return ErasedValues.without(oldRow, oldRow, newRow);
  }

  /** As {@link #oldRow}. */
  @Override
  public @Nullable String newRow() {
    return ErasedValues.without(newRow, oldRow, newRow);
  }

  /** With its {@link ErasedValues}. */
  public @Nullable String storedOldRow() {
    return oldRow;
  }

  /** With its {@link ErasedValues}. */
  public @Nullable String storedNewRow() {
    return newRow;
  }

  public StoredEntry withImages(
      @Nullable String before, @Nullable String after, Map<String, Boolean> masked) {
    return new StoredEntry(
        id,
        txId,
        txName,
        statementId,
        changedAt,
        tableSchema,
        tableName,
        rowKey,
        oldRowKey,
        operation,
        before,
        after,
        masked,
        appUser,
        dbUser,
        tags,
        shapeId,
        jobRunId);
  }

  /** Leaves out images, keys and the context, because this text ends up in logs. */
  @Override
  public String toString() {
    return "AuditEntry[id=%s, txId=%s, %s %s.%s at %s]"
        .formatted(id, txId, operation, tableSchema, tableName, changedAt);
  }

  private static <V> Map<String, V> orderedCopy(Map<String, V> map) {
    return map.isEmpty() ? Map.of() : Collections.unmodifiableMap(new LinkedHashMap<>(map));
  }
}
