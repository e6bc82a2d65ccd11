package io.afterimage.cli;

import io.afterimage.internal.MigrationTables;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Lists the tables of a schema for {@code init}, leaving out partitions and the tables of the
 * library and of migration tools.
 */
final class SchemaScanner {
  /**
   * A table to suggest for auditing.
   *
   * @param secrets the columns whose names suggest a secret
   * @param primaryKey empty if it has none
   */
  record Table(String schema, String name, List<String> secrets, List<String> primaryKey) {}

  private final Connection connection;
  private final DatabaseMetaData meta;
  private final boolean hasSchemas;

  SchemaScanner(Connection connection) throws SQLException {
    this.connection = connection;
    this.meta = connection.getMetaData();
    // MariaDB's driver lists databases as schemas or as catalogs, depending on its settings.
    this.hasSchemas = !column(meta.getSchemas(), 1).isEmpty();
  }

  List<Table> tables(List<String> schemas) throws SQLException {
    List<Table> tables = new ArrayList<>();
    List<String> known = column(hasSchemas ? meta.getSchemas() : meta.getCatalogs(), 1);
    String current = hasSchemas ? connection.getSchema() : connection.getCatalog();
    if (schemas.isEmpty() && current == null) {
      throw new IllegalArgumentException(
          "The connection has no schema of its own. Name one with --schema.");
    }
    for (String wanted : schemas.isEmpty() ? List.of(current) : new LinkedHashSet<>(schemas)) {
      tables.addAll(
          tablesOf(
              known.contains(wanted)
                  ? wanted
                  : known.stream()
                      .filter(wanted::equalsIgnoreCase)
                      .findFirst()
                      .orElseThrow(
                          () ->
                              new IllegalArgumentException("There is no schema " + wanted + "."))));
    }
    return tables;
  }

  private List<Table> tablesOf(String schema) throws SQLException {
    String catalog = hasSchemas ? null : schema;
    String escape = meta.getSearchStringEscape();
    String pattern =
        schema
            .replace(escape, escape + escape)
            .replace("_", escape + "_")
            .replace("%", escape + "%");
    Map<String, List<String>> columns = new TreeMap<>();
    column(
            meta.getTables(
                catalog, pattern, "%", new String[] {"TABLE", "BASE TABLE", "PARTITIONED TABLE"}),
            3)
        .forEach(name -> columns.put(name, new ArrayList<>()));
    Map<String, List<String>> secretsByTable = new HashMap<>();
    try (ResultSet rows = meta.getColumns(catalog, pattern, "%", "%")) {
      while (rows.next()) {
        String table = rows.getString("TABLE_NAME");
        String column = rows.getString("COLUMN_NAME");
        columns.getOrDefault(table, new ArrayList<>()).add(column);
        if (SecretNames.looksSecret(column, rows.getInt("DATA_TYPE"))) {
          secretsByTable.computeIfAbsent(table, first -> new ArrayList<>()).add(column);
        }
      }
    }
    Set<String> partitions = partitions(schema);
    List<String> trails =
        columns.keySet().stream()
            .filter(name -> has(columns.get(name), "row_key") && has(columns.get(name), "shape_id"))
            .toList();
    List<Table> tables = new ArrayList<>();
    for (Map.Entry<String, List<String>> table : columns.entrySet()) {
      String name = table.getKey();
      boolean belongsToLibrary =
          has(table.getValue(), "entry_id$")
              || trails.stream()
                  .anyMatch(trail -> name.equals(trail) || name.startsWith(trail + "_"));
      if (!belongsToLibrary && !partitions.contains(name) && !MigrationTables.contains(name)) {
        List<String> primary = column(meta.getPrimaryKeys(catalog, schema, name), 4);
        List<String> secrets = secretsByTable.getOrDefault(name, List.of());
        tables.add(new Table(schema, name, secrets, primary));
      }
    }
    return tables;
  }

  private static boolean has(@Nullable List<String> columns, String name) {
    return columns != null && columns.stream().anyMatch(name::equalsIgnoreCase);
  }

  // JDBC lists PostgreSQL's partitions as plain tables.
  private Set<String> partitions(String schema) throws SQLException {
    if (!meta.getDatabaseProductName().equals("PostgreSQL")) {
      return Set.of();
    }
    try (PreparedStatement query =
        connection.prepareStatement(
            "SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relispartition AND nspname = ?")) {
      query.setString(1, schema);
      return Set.copyOf(column(query.executeQuery(), 1));
    }
  }

  private static List<String> column(ResultSet rows, int column) throws SQLException {
    try (rows) {
      List<String> values = new ArrayList<>();
      while (rows.next()) {
        values.add(rows.getString(column));
      }
      return values;
    }
  }
}
