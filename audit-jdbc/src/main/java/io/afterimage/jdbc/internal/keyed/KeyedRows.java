package io.afterimage.jdbc.internal.keyed;

import io.afterimage.jdbc.internal.catalog.Cascade;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * Reads rows and writes their entries, for one execution or batch. Each method should take a
 * constant number of round trips.
 *
 * <p>Each write comes after one of the first three methods. That must keep DDL out, and throw
 * {@link StalePlanException} if a table has changed, or else {@link NotKeyedException}.
 */
public interface KeyedRows<R extends KeyedRow> extends AutoCloseable {
  /** Called before an INSERT. */
  void lockTable() throws SQLException;

  /**
   * Locks rows in the order of their keys in the list, and reads them in any order. It leaves out a
   * row with a large value of over {@link KeyedTable#MAX_VALUE_BYTES}.
   *
   * @param conditions for each key, the whole condition that its row must meet; empty if the
   *     statement has no further conditions
   */
  List<R> lockRows(List<RowKey> keys, List<Sql> conditions) throws SQLException;

  /**
   * Locks and reads all rows that meet the condition.
   *
   * @throws NotKeyedException if there are more than {@code limit}, or one has too large a value
   */
  List<R> lockMatching(Sql condition, int limit) throws SQLException;

  /**
   * As {@link #lockMatching}, for the rows that the step will change if these parents are deleted.
   */
  List<R> lockChildren(Cascade.Step step, List<RowKey> parents, int limit) throws SQLException;

  /** Reads rows that the transaction has just written, in any order. */
  List<R> read(Relation table, List<RowKey> keys) throws SQLException;

  /** Reads the row whose key the session's last INSERT has generated. */
  List<R> readLastGenerated() throws SQLException;

  /**
   * Finds the keys that a batch has generated, if its failure keeps the driver from reporting them.
   * Empty unless it is certain that there are exactly so many, and that none is another session's.
   *
   * @param previous the key that the session generated last before that batch
   */
  Optional<List<BigDecimal>> findGeneratedKeys(BigDecimal previous, int count) throws SQLException;

  /** Writes the entries in this order, except those that the table's options leave out. */
  void insertEntries(List<RowChange<R>> changes) throws SQLException;

  /** Runs a batch that inserts entries several times, and may still be undone after the first. */
  default <T> T inChunks(SqlWork<T> batch) throws SQLException {
    return batch.run();
  }

  @Override
  void close() throws SQLException;
}
