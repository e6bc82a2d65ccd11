package io.afterimage.jdbc.internal.dialect.h2;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A primary, unique or foreign key.
 *
 * @param table its schema and its name
 * @param referencedPositions of a foreign key: for each column, its place in the unique key, from 1
 */
record KeyConstraint(
    List<String> table,
    boolean primary,
    boolean enforced,
    List<String> columns,
    List<Integer> referencedPositions) {

  /** By the constraint's schema and name. */
  static Map<List<String>, KeyConstraint> readAll(Connection connection) throws SQLException {
    Map<List<String>, KeyConstraint> constraints = new HashMap<>();
    for (String[] row :
        TextRows.read(
            connection,
            """
            SELECT CONSTRAINT_SCHEMA, CONSTRAINT_NAME, TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_TYPE,
              ENFORCED
            FROM INFORMATION_SCHEMA.TABLE_CONSTRAINTS""")) {
      constraints.put(
          List.of(row[0], row[1]),
          new KeyConstraint(
              List.of(row[2], row[3]),
              row[4].equals("PRIMARY KEY"),
              row[5].equals("YES"),
              new ArrayList<>(),
              new ArrayList<>()));
    }
    for (String[] row :
        TextRows.read(
            connection,
            """
            SELECT CONSTRAINT_SCHEMA, CONSTRAINT_NAME, COLUMN_NAME, POSITION_IN_UNIQUE_CONSTRAINT
            FROM INFORMATION_SCHEMA.KEY_COLUMN_USAGE ORDER BY ORDINAL_POSITION""")) {
      KeyConstraint constraint = constraints.get(List.of(row[0], row[1]));
      if (constraint != null) {
        constraint.columns.add(row[2]);
        if (!row[3].isEmpty()) {
          constraint.referencedPositions.add(Integer.valueOf(row[3]));
        }
      }
    }
    // These have been dropped between the two queries.
    constraints.values().removeIf(constraint -> constraint.columns.isEmpty());
    return constraints;
  }
}
