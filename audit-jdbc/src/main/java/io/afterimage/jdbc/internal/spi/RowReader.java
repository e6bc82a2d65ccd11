package io.afterimage.jdbc.internal.spi;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** Reads a table's live rows, encoded as entries have them. */
public interface RowReader {
  /** A row's key and recorded columns, as JSON. */
  record Image(String key, String row) {}

  /** Takes one row. It may use the connection. */
  interface Visitor {
    void accept(Image image) throws SQLException;
  }

  /** What reading needs in a database that has no trail. It can be run again. */
  default List<String> setUp() {
    return List.of();
  }

  /**
   * Reads a few rows.
   *
   * @param clauses from WHERE on; the table is called {@code t}
   */
  List<Image> select(
      Connection connection, AuditedTable table, String clauses, List<Object> parameters)
      throws SQLException;

  /** How an image spells this value of a type that only the database can read, such as an array. */
  default String normalize(Connection connection, ValueType type, String text) throws SQLException {
    return text;
  }

  /**
   * Reads all the parts in one query of the table, if the user has no right to some of them.
   *
   * @return false if it has read nothing, and each part is to be scanned
   */
  default boolean scanThroughParent(
      Connection connection, AuditedTable table, List<Relation> parts, Visitor visitor)
      throws SQLException {
    return false;
  }

  /**
   * Reads, in a transaction and with little heap, the rows that one of the table's parts holds
   * itself.
   */
  void scan(Connection connection, AuditedTable table, Relation part, Visitor visitor)
      throws SQLException;
}
