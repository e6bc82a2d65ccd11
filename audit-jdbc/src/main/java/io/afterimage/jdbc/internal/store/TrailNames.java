package io.afterimage.jdbc.internal.store;

import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Sql;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;

/**
 * The names of the library's own objects. All begin with the trail's, and are in the letter case in
 * which the database stores unquoted names, so that plain SQL finds them.
 */
public record TrailNames(String schema, String trail, boolean upperCase) {
  /** The version of the stored format that this code reads and writes. */
  public static final int FORMAT = 1;

  public static final String SHAPE = "_shape";
  public static final String EVENT = "_event";
  public static final String FORMAT_TABLE = "_format";
  public static final String ID_SEQUENCE = "_id_seq";
  public static final String TX_SEQUENCE = "_tx_seq";
  public static final List<String> TABLES = List.of("", SHAPE, EVENT, FORMAT_TABLE);

  public static TrailNames of(Connection connection, Settings settings) throws SQLException {
    DatabaseMetaData meta = connection.getMetaData();
    String schema = settings.trailSchema();
    if (schema == null) {
      schema = connection.getSchema();
    } else if (!schemaExists(connection, schema)) {
      schema = fold(meta, schema);
    }
    if (schema == null) {
      throw new SQLException("The connection has no default schema. Set trail.schema.", "3F000");
    }
    return new TrailNames(
        schema, fold(meta, settings.trailName()), meta.storesUpperCaseIdentifiers());
  }

  public static boolean schemaExists(Connection connection, String schema) throws SQLException {
    try (ResultSet schemas = connection.getMetaData().getSchemas()) {
      while (schemas.next()) {
        if (schemas.getString(1).equals(schema)) {
          return true;
        }
      }
      return false;
    }
  }

  private static String fold(DatabaseMetaData meta, String name) throws SQLException {
    if (meta.storesUpperCaseIdentifiers()) {
      return name.toUpperCase(Locale.ROOT);
    }
    return meta.storesLowerCaseIdentifiers() ? name.toLowerCase(Locale.ROOT) : name;
  }

  /** The bare name of the object with this suffix. */
  public String name(String suffix) {
    return trail + (upperCase ? suffix.toUpperCase(Locale.ROOT) : suffix);
  }

  /** The qualified, quoted name of the object with this suffix. */
  public String sql(String suffix) {
    return Sql.quote(schema) + "." + Sql.quote(name(suffix));
  }

  /** The qualified, quoted name of the trail. */
  public String sql() {
    return sql("");
  }

  public boolean owns(Relation relation) {
    return relation.schema().equals(schema)
        && relation.name().startsWith(trail)
        && TABLES.stream().anyMatch(suffix -> name(suffix).equals(relation.name()));
  }
}
