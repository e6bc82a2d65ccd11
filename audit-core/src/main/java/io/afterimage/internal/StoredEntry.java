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

  /** Casts the entry. This record is the library's only implementation of {@link AuditEntry}. */
  public static StoredEntry of(AuditEntry entry) {
    return (StoredEntry) entry;
  }

  /**
   * Leaves out each column that is erased in either image. Otherwise a reader could mistake the
   * remaining text for the value, or a column in only one image for a change.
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

  /** The old image as stored, including the markers of {@link ErasedValues}. */
  public @Nullable String storedOldRow() {
    return oldRow;
  }

  /** The new image as stored, including the markers of {@link ErasedValues}. */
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

  public StoredEntry withKeys(String key, @Nullable String oldKey) {
    return new StoredEntry(
        id,
        txId,
        txName,
        statementId,
        changedAt,
        tableSchema,
        tableName,
        key,
        oldKey,
        operation,
        oldRow,
        newRow,
        maskedColumns,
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
