package io.afterimage.jdbc.internal.dialect.h2.metadata;

import io.afterimage.jdbc.internal.catalog.Relation;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Reads the columns of a table's keys from DatabaseMetaData. KEY_COLUMN_USAGE is not used, because
 * it keeps showing a renamed column's old name.
 */
final class KeyColumns {
  /**
   * A foreign key.
   *
   * @param parent the schema and the name of the table that it refers to
   */
  record ImportedKey(List<String> parent, List<String> childColumns, List<String> parentColumns) {}

  private KeyColumns() {}

  static List<String> primary(Connection connection, Relation table) throws SQLException {
    Map<Integer, String> columns = new TreeMap<>();
    try (ResultSet rows =
        connection.getMetaData().getPrimaryKeys(null, table.schema(), table.name())) {
      while (rows.next()) {
        columns.put(rows.getInt("KEY_SEQ"), rows.getString("COLUMN_NAME"));
      }
    }
    return List.copyOf(columns.values());
  }

  /** The columns of each unique index. The driver returns each index's columns in order. */
  static Collection<List<String>> unique(Connection connection, Relation table)
      throws SQLException {
    Map<String, List<String>> indexes = new TreeMap<>();
    try (ResultSet rows =
        connection.getMetaData().getIndexInfo(null, table.schema(), table.name(), true, true)) {
      while (rows.next()) {
        // An index can have further columns after those that are unique.
        if (!rows.getBoolean("NON_UNIQUE")) {
          indexes
              .computeIfAbsent(rows.getString("INDEX_NAME"), name -> new ArrayList<>())
              .add(rows.getString("COLUMN_NAME"));
        }
      }
    }
    return indexes.values();
  }

  /**
   * The table's foreign keys, by constraint name. The driver returns each key's columns in order.
   */
  static Map<String, ImportedKey> foreign(Connection connection, Relation table)
      throws SQLException {
    Map<String, ImportedKey> keys = new HashMap<>();
    try (ResultSet rows =
        connection.getMetaData().getImportedKeys(null, table.schema(), table.name())) {
      while (rows.next()) {
        List<String> parent =
            List.of(rows.getString("PKTABLE_SCHEM"), rows.getString("PKTABLE_NAME"));
        ImportedKey key =
            keys.computeIfAbsent(
                rows.getString("FK_NAME"),
                name -> new ImportedKey(parent, new ArrayList<>(), new ArrayList<>()));
        key.childColumns.add(rows.getString("FKCOLUMN_NAME"));
        key.parentColumns.add(rows.getString("PKCOLUMN_NAME"));
      }
    }
    return keys;
  }
}
