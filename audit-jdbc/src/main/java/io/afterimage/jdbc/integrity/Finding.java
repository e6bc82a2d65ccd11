package io.afterimage.jdbc.integrity;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Something that is not as the trail says.
 *
 * @param id stays the same as long as the finding does, and serves to acknowledge it
 * @param table its schema and name, joined by a dot; null if it concerns none
 * @param key the row's, as a JSON array
 * @param entryId the entry or event that it is about, or the last entry before an unrecorded change
 * @param description a sentence, without row values
 */
public record Finding(
    String id,
    Kind kind,
    @Nullable String table,
    @Nullable String key,
    List<String> columns,
    @Nullable Long entryId,
    String description) {
  /** What has happened. */
  public enum Kind {
    /** A row was changed, and the trail has no entry for that. */
    UNRECORDED_UPDATE,
    UNRECORDED_INSERT,
    UNRECORDED_DELETE,
    /** A sealed entry or event is not as it was sealed. */
    ENTRY_EDITED,
    ENTRY_REMOVED,
    /** An entry or event has appeared among those that were sealed. */
    ENTRY_INSERTED,
    /** An entry was added to a transaction that had been sealed. */
    ENTRY_APPENDED,
    /** An entry or event is dated long before a seal that was made before it was written. */
    ENTRY_BACKDATED,
    /** A sealed shape, job run or schema name is altered or gone, or one was slipped in. */
    METADATA_ALTERED,
    /** An entry, event or shape is not of a form that the library writes, or a shape is missing. */
    MALFORMED,
    /** A seal is missing or altered, or was not made with the key. */
    SEAL_BROKEN,
    /** The seals do not lead up to the digest. */
    TAIL_CUT_OFF,
    /** An event of maintenance, such as a purge, is on record that was not made with the key. */
    EVENT_FORGED
  }

  /** Leaves out the key, because this text ends up in logs. */
  @Override
  public String toString() {
    return id + " " + kind + (table == null ? "" : " in " + table) + ": " + description;
  }
}
