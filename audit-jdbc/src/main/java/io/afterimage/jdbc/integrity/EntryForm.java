package io.afterimage.jdbc.integrity;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.internal.StoredEntry;
import org.jspecify.annotations.Nullable;

/** Whether an entry's key and images are of a form that the library writes. */
final class EntryForm {
  private EntryForm() {}

  static boolean isSound(AuditEntry entry) {
    return isKey(entry.rowKey())
        && (entry.oldRowKey() == null || isKey(entry.oldRowKey()))
        && isImage(entry.oldRow(), hasBefore(entry))
        && isImage(entry.newRow(), hasAfter(entry));
  }

  /** The entry with images that have no columns, and so differ from no others. */
  static AuditEntry withEmptyImages(AuditEntry entry) {
    return StoredEntry.of(entry)
        .withImages(
            hasBefore(entry) ? "{}" : null, hasAfter(entry) ? "{}" : null, entry.maskedColumns());
  }

  private static boolean hasBefore(AuditEntry entry) {
    return entry.operation() == Operation.UPDATE || entry.operation() == Operation.DELETE;
  }

  private static boolean hasAfter(AuditEntry entry) {
    return entry.operation() != Operation.DELETE;
  }

  static boolean isKey(String key) {
    return key.startsWith("[") && isObject("{\"key\":" + key + "}");
  }

  private static boolean isImage(@Nullable String image, boolean expected) {
    return image == null ? !expected : expected && isObject(image);
  }

  private static boolean isObject(String json) {
    try {
      Json.readObject(json);
      return true;
    } catch (IllegalArgumentException e) {
      return false;
    }
  }
}
