package io.afterimage.jdbc.internal.spi;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** Reads the current rows of an audited table, encoded exactly as an entry's images are. */
public interface RowReader {
  /** A row's primary key and its recorded columns, both as JSON. */
  record Image(String key, String row) {}

  /** Receives one row. It may run statements on the connection. */
  interface Visitor {
    void accept(Image image) throws SQLException;
  }

  /** Receives a row's id, in parts, and its image. It must not use the connection. */
  interface IdVisitor {
    void accept(List<String> id, String row) throws SQLException;
  }

  /**
   * The statements that create what reading needs in a database without a trail, such as a replica.
   * They must be safe to run twice.
   */
  default List<String> setUp() {
    return List.of();
  }

  /**
   * Reads a few rows into memory.
   *
   * @param clauses the query's text from WHERE on, in which the table has the alias {@code t}
   */
  List<Image> select(
      Connection connection, AuditedTable table, String clauses, List<Object> parameters)
      throws SQLException;

  /**
   * Like {@link #select}, for any number of rows. A transaction is open, and the visitor must not
   * use the connection.
   */
  void stream(
      Connection connection,
      AuditedTable table,
      String clauses,
      List<Object> parameters,
      Visitor visitor)
      throws SQLException;

  /**
   * Returns the text that an image would have for this value. It is called for types that only the
   * database can parse, such as arrays.
   */
  default String normalize(Connection connection, ValueType type, String text) throws SQLException {
    return text;
  }

  /**
   * Reads all partitions with one query of the parent table, if the user may not read some of them
   * directly.
   *
   * @return false if it has read nothing; the library then calls {@link #scan} for each part
   */
  default boolean scanThroughParent(
      Connection connection, AuditedTable table, List<Relation> parts, Visitor visitor)
      throws SQLException {
    return false;
  }

  /**
   * Streams the rows of one part, which is the table itself or one of its partitions. A transaction
   * is open, and heap use must not grow with the number of rows.
   */
  void scan(Connection connection, AuditedTable table, Relation part, Visitor visitor)
      throws SQLException;

  /**
   * Streams the rows that a query of the table returns, with their physical ids. An id is empty if
   * the engine has {@linkplain SqlFragments#hasRowId none}.
   *
   * @param except the child tables whose rows are left out
   */
  default void scanWithIds(
      Connection connection, AuditedTable table, List<Relation> except, IdVisitor visitor)
      throws SQLException {
    scan(connection, table, table.relation(), image -> visitor.accept(List.of(), image.row()));
  }
}
