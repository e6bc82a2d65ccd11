package io.afterimage.jdbc.internal.apply;

import io.afterimage.jdbc.internal.catalog.TableId;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;

/**
 * The indexed columns of a live table.
 *
 * @param unique the columns that are a part of some unique index
 * @param leading the columns with which an index of all the table's rows starts
 */
public record LiveIndexes(Set<String> unique, Set<String> leading) {
  public static LiveIndexes read(Connection connection, TableId table) throws SQLException {
    Set<String> unique = new HashSet<>();
    Set<String> leading = new HashSet<>();
    DatabaseMetaData metadata = connection.getMetaData();
    boolean hasSchemas = metadata.supportsSchemasInTableDefinitions();
    try (ResultSet indexed =
        metadata.getIndexInfo(
            hasSchemas ? null : table.schema(),
            hasSchemas ? table.schema() : null,
            table.name(),
            /* unique= */ false,
            /* approximate= */ true)) {
      while (indexed.next()) {
        String column = indexed.getString("COLUMN_NAME");
        if (column == null) {
          continue;
        }
        if (!indexed.getBoolean("NON_UNIQUE")) {
          unique.add(column);
        }
        if (indexed.getInt("ORDINAL_POSITION") == 1
            && Objects.toString(indexed.getString("FILTER_CONDITION"), "").isEmpty()) {
          leading.add(column);
        }
      }
    }
    return new LiveIndexes(unique, leading);
  }
}
