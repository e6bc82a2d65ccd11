package io.afterimage.jdbc.support.broker;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.internal.StoredEntry;
import java.time.Instant;
import java.util.Map;

/** Entries for tests that call the relay without a queue. */
public final class Entries {
  private Entries() {}

  public static AuditEntry update(long id, int row, String title) {
    return entry(id, "book", null, "[" + row + "]", title);
  }

  public static AuditEntry keyChange(long id, int from, int to, String title) {
    return entry(id, "book", "[" + from + "]", "[" + to + "]", title);
  }

  public static AuditEntry entry(long id, String table, String oldKey, String key, String title) {
    String image = "{\"title\":\"" + title + "\"}";
    return new StoredEntry(
        id,
        1,
        null,
        1,
        Instant.EPOCH,
        "shop",
        table,
        key,
        oldKey,
        Operation.UPDATE,
        "{}",
        image,
        Map.of(),
        "alice",
        "sa",
        Map.of(),
        1,
        null);
  }
}
