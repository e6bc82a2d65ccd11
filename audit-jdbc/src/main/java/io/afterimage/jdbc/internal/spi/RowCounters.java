package io.afterimage.jdbc.internal.spi;

import io.afterimage.jdbc.internal.catalog.TableId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The server's own counts of the rows that a session has changed, whatever code changed them. They
 * need not start at zero, so only two readings in one transaction can be compared. They also count
 * changes that were rolled back.
 */
public interface RowCounters {
  /**
   * The tables to read.
   *
   * @param parents those among them whose partitions and children are read too, known or not
   * @param newerThan every table with a higher id is read too, since it may be new
   */
  record Scope(Collection<Long> tables, Collection<Long> parents, long newerThan) {
    /** These tables and their partitions, and no others. */
    public static Scope of(Collection<Long> tables) {
      return new Scope(tables, tables, 0xFFFF_FFFFL);
    }
  }

  /**
   * The counts of one table, without those of its partitions.
   *
   * @param name null if the table has been dropped
   * @param storage differs after TRUNCATE, which is not counted, and after a rewrite of the table
   */
  record Counts(@Nullable TableId name, long inserted, long updated, long deleted, long storage) {}

  /**
   * The counters at one moment.
   *
   * @param tables by id; one that is missing has no changes, and its id for a storage
   * @param parents by id, the parent of each partition or child of the scope's parents
   * @param skipped how many changes got no entry because of {@code skip-unchanged}
   * @param tableDdl grows when the session drops, renames or rewrites any table
   * @param counting false if the server's counters are turned off
   * @param wrote whether the transaction has written anything; if not, {@code tables} may be empty
   * @param cursors the open cursors by name, each with whether it outlives the transaction
   */
  record Reading(
      Map<Long, Counts> tables,
      Map<Long, Long> parents,
      long skipped,
      long tableDdl,
      boolean counting,
      boolean readOnly,
      boolean wrote,
      Map<String, Boolean> cursors,
      LargeObjects largeObjects) {
    public Counts countsOf(long table) {
      return tables.getOrDefault(table, new Counts(null, 0, 0, 0, table));
    }
  }

  /** The counts for all large objects together, each of which is stored as a series of pages. */
  record LargeObjects(long created, long pagesAdded, long pagesChanged) {
    /** Whether one has been edited in place. A new object's pages are only added. */
    public boolean showEditSince(LargeObjects earlier) {
      return pagesChanged > earlier.pagesChanged
          || (pagesAdded > earlier.pagesAdded && created == earlier.created);
    }
  }

  /**
   * Takes one round trip, and no lock on the tables.
   *
   * @param baseline whether the counts are needed even if the transaction has written nothing
   */
  Reading read(Connection connection, Scope scope, boolean baseline) throws SQLException;

  /**
   * Those of the tables that the transaction may have changed. For the others, all that was counted
   * has been rolled back, or is another session's doing. Slower than a reading.
   */
  Set<Long> lockedForWriting(Connection connection, Collection<Long> tables) throws SQLException;

  /**
   * Whether a table's new storage comes from TRUNCATE, and not from a rewrite that kept its rows.
   */
  boolean wasTruncated(Connection connection, long table) throws SQLException;

  /** Whether the DDL that last altered the table has also altered one of its columns. */
  boolean hasAlteredColumn(Connection connection, long table) throws SQLException;

  /** The present names of those among the tables that still exist, by id. */
  Map<Long, TableId> names(Connection connection, Collection<Long> tables) throws SQLException;

  /** Whether the table or one of its partitions has rows, or has had some since it was vacuumed. */
  boolean mayHaveRows(Connection connection, long table) throws SQLException;

  /** Whether one of the tables has a trigger that can wait for the commit. */
  boolean hasDeferrableTriggers(Connection connection, Collection<Long> tables) throws SQLException;

  /** Runs the triggers and checks that would otherwise wait for the commit. */
  void runDeferredTriggers(Connection connection) throws SQLException;

  /** Whether a statement failed only because it was run inside a transaction. */
  boolean needsAutocommit(SQLException failure);
}
