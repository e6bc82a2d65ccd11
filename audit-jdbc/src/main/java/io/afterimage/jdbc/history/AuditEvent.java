package io.afterimage.jdbc.history;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Something that happened to the trail and is not a change to a row, such as a purge or an
 * unaudited scope. It is given as stored: only verifying tells whether it is authentic.
 *
 * @param id from the same sequence as the ids of entries
 * @param tables those that it concerns, each as {@code schema.table}; empty if none in particular
 * @param user the application's user or, where the event has none, the database's
 * @param description what happened, in sentences whose wording may change between releases
 * @param reason the reason that the user gave, for the kinds that take one
 * @param endedAt when an unaudited scope or a gap ended; null if no end is on record
 * @param detail the stored text from which the description was made
 */
public record AuditEvent(
    long id,
    Instant time,
    Kind kind,
    List<String> tables,
    String user,
    String databaseUser,
    @Nullable String transactionName,
    Map<String, String> tags,
    String description,
    @Nullable String reason,
    @Nullable Instant endedAt,
    String detail) {

  /** What an event is about. A later release may add kinds. */
  public enum Kind {
    /** An instance started with other tables, columns or modes than the one before it. */
    CONFIGURATION,
    /** An unaudited scope wrote to a table. */
    UNAUDITED,
    /** Writes may have gone unrecorded for another cause. */
    GAP,
    /** The end of a scope or gap. It is listed only on request, since those say when they ended. */
    RESUMED,
    /** An audited table was dropped or renamed, or its columns or their types were changed. */
    DDL,
    /** Entries began to be removed after their delivery. */
    QUEUE_ONLY,
    /** A table's existing rows were recorded. */
    BASELINE,
    /** Old entries were removed. */
    PURGE,
    /** Values were erased. */
    ERASURE,
    /** Findings were acknowledged. */
    ACKNOWLEDGEMENT,
    /** A legal hold was placed. */
    HOLD,
    /** A legal hold was released. */
    RELEASE,
    /** The stored kind is none that this release knows. */
    UNKNOWN
  }
}
