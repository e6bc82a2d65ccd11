package io.afterimage.jdbc.internal.history;

import io.afterimage.AuditEntry;
import io.afterimage.internal.ErasedValues;
import io.afterimage.internal.StoredEntry;
import io.afterimage.jdbc.internal.catalog.Md5;
import io.afterimage.jdbc.internal.catalog.TableId;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one entry, or the live table, says about one key. An update that changes a row's key gives
 * two observations: the row leaves the old key and arrives at the new one.
 *
 * @param before the row's image before the entry; null if no row had the key
 * @param after the row's image after the entry; null if no row has the key any more
 */
public record KeyObservation(
    TableId table,
    String key,
    Kind kind,
    long entry,
    long statement,
    long transaction,
    Instant time,
    long shape,
    @Nullable String before,
    @Nullable String after) {

  /** What happened to the row that has the key. */
  public enum Kind {
    /** A row was inserted with the key, or was updated to have it. */
    ARRIVES,
    /** The row was updated without a key change. */
    STAYS,
    /** The row was recorded by a baseline. */
    SNAPSHOT,
    /** The row was deleted, or was given another key. */
    LEAVES,
    /** The observation is the table's current row, not an entry. */
    LIVE
  }

  public static List<KeyObservation> of(AuditEntry entry) {
    // Erased values are removed from each image separately, so that an image which an erasure has
    // spared can still be compared with the neighbouring entry's.
    StoredEntry stored = StoredEntry.of(entry);
    String before = ErasedValues.without(stored.storedOldRow(), stored.storedOldRow());
    String after = ErasedValues.without(stored.storedNewRow(), stored.storedNewRow());
    String oldKey = entry.oldRowKey();
    if (oldKey != null) {
      return List.of(
          of(entry, oldKey, Kind.LEAVES, before, null),
          of(entry, entry.rowKey(), Kind.ARRIVES, null, after));
    }
    return List.of(
        switch (entry.operation()) {
          case INSERT -> of(entry, entry.rowKey(), Kind.ARRIVES, null, after);
          case UPDATE -> of(entry, entry.rowKey(), Kind.STAYS, before, after);
          case SNAPSHOT -> of(entry, entry.rowKey(), Kind.SNAPSHOT, after, after);
          case DELETE -> of(entry, entry.rowKey(), Kind.LEAVES, before, null);
        });
  }

  private static KeyObservation of(
      AuditEntry entry, String key, Kind kind, @Nullable String before, @Nullable String after) {
    return new KeyObservation(
        TableId.of(entry),
        key,
        kind,
        entry.id(),
        entry.statementId(),
        entry.txId(),
        entry.changedAt(),
        entry.shapeId(),
        before,
        after);
  }

  /**
   * Returns a copy with short hashes in place of the images, to save memory. It can be compared
   * only with other such copies.
   */
  KeyObservation withHashedImages() {
    return new KeyObservation(
        table, key, kind, entry, statement, transaction, time, shape, hash(before), hash(after));
  }

  private static @Nullable String hash(@Nullable String image) {
    return image == null ? null : Long.toHexString(Md5.asNumber(image));
  }

  /** Whether one statement of a baseline recorded both, which makes them two rows. */
  boolean isSnapshotWith(KeyObservation other) {
    return kind == Kind.SNAPSHOT && other.kind == Kind.SNAPSHOT && statement == other.statement;
  }

  KeyObservation withKey(String other) {
    return with(other, kind, before, after);
  }

  /** Splits an update into a departure from one key and an arrival at another. */
  List<KeyObservation> asKeyChange(String from, String to) {
    return List.of(with(from, Kind.LEAVES, before, null), with(to, Kind.ARRIVES, null, after));
  }

  private KeyObservation with(
      String under, Kind what, @Nullable String found, @Nullable String left) {
    return new KeyObservation(
        table, under, what, entry, statement, transaction, time, shape, found, left);
  }

  /** An observation of the live table. {@code row} is null if no row has the key. */
  public static KeyObservation live(TableId table, long shape, String key, @Nullable String row) {
    return new KeyObservation(table, key, Kind.LIVE, 0, 0, 0, Instant.MAX, shape, row, row);
  }
}
