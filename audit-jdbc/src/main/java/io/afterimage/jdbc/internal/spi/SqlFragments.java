package io.afterimage.jdbc.internal.spi;

import io.afterimage.jdbc.internal.catalog.Relation;
import java.util.List;
import java.util.Optional;

/**
 * The pieces of SQL that differ between engines. Shared code builds its queries from these. Every
 * method has a default, which is standard SQL where there is a standard, and none touches the
 * database.
 */
public interface SqlFragments {
  /** The clause, with a leading space, that limits a query to this number of rows. */
  default String limit(long rows) {
    return " FETCH FIRST " + rows + " ROWS ONLY";
  }

  /** The clause, with a leading space, that locks a query's rows for writing. */
  default String forUpdate() {
    return " FOR UPDATE";
  }

  /** The weakest such clause that keeps other transactions from changing the rows. */
  default String forShare() {
    return forUpdate();
  }

  /** What follows a locking clause so that the query leaves out rows that others have locked. */
  default String skipLocked() {
    return " SKIP LOCKED";
  }

  /** The statement that sets a savepoint. */
  default String savepoint(String name) {
    return "SAVEPOINT " + name;
  }

  /** The statement that rolls back to a savepoint. */
  default String rollbackTo(String savepoint) {
    return "ROLLBACK TO SAVEPOINT " + savepoint;
  }

  /** An expression for the next value of the sequence with this quoted name. */
  default String nextValue(String sequence) {
    return "NEXT VALUE FOR " + sequence;
  }

  /**
   * The same for the id of an entry, for which an engine without sequences may have another way.
   */
  default String nextEntryId(String sequence) {
    return nextValue(sequence);
  }

  /** A query for the name of the user who logged in, as entries store it. */
  default String userQuery() {
    return "SELECT SESSION_USER";
  }

  /**
   * The hint, with a leading space, that follows a table's alias to force the use of an index;
   * empty if none is needed.
   */
  default String usingIndex(String index) {
    return "";
  }

  /**
   * The start of an UPDATE, up to SET, that finds its rows by primary key and must lock no others.
   */
  default String updateByKey(String table) {
    return "UPDATE " + table;
  }

  /** The same for a DELETE, up to WHERE. */
  default String deleteByKey(String table) {
    return "DELETE FROM " + table;
  }

  /**
   * A text column in the condition of such a statement, written so that the planner picks no other
   * index because of it.
   */
  default String unindexed(String column) {
    return column + " || ''";
  }

  /**
   * An expression for the length of a text or JSON column, in bytes or characters, as a 64-bit
   * number.
   */
  default String lengthOf(String column) {
    return "CHAR_LENGTH(" + column + ")";
  }

  /** The condition that a column is NULL. It is false for a composite value whose fields are. */
  default String isNull(String column) {
    return column + " IS NOT DISTINCT FROM NULL";
  }

  /**
   * The end of an UPDATE or a DELETE, from WHERE on, that changes only one of the rows that meet
   * the condition.
   */
  default String oneRowWhere(String table, String condition) {
    return "WHERE " + condition + limit(1);
  }

  /**
   * The condition for the row that has an id from {@link RowReader#scanWithIds}, with a marker for
   * each part of that id. It is empty if rows have no ids.
   */
  default Optional<String> hasRowId() {
    return Optional.empty();
  }

  /**
   * What to add to a condition, from AND on, so that it leaves out the rows of these child tables.
   * It is empty if there are none.
   */
  default String exceptRowsOf(List<Relation> children) {
    return "";
  }

  /** The clause before VALUES that lets an INSERT set an identity column. */
  default String overridingIdentity() {
    return " OVERRIDING SYSTEM VALUE";
  }

  /**
   * Whether the type with this name only indexes the words of other columns, for full-text search.
   */
  default boolean isSearchVector(String type) {
    return false;
  }

  /**
   * A condition for the entries whose {@code tx_id} may also have been used by their client's next
   * transaction.
   */
  default String mayShareTransactionId() {
    return "1 = 0";
  }

  /**
   * The ORDER BY list with which a query reads an index in its order.
   *
   * @param fixed the index's first columns, which the query restricts to one value each
   * @param rest the index's other columns
   */
  default String inIndexOrder(String fixed, String rest) {
    return fixed + ", " + rest;
  }

  /**
   * The condition that restricts one of those first columns, written so that the planner keeps to
   * that index.
   */
  default String indexedEquals(String column, String value) {
    return column + " = " + value;
  }

  /** The expression in VALUES that gives a new event or shape the time of its INSERT. */
  default String timeOfInsert() {
    return "DEFAULT";
  }
}
