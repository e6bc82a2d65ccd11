package io.afterimage.jdbc.internal.dialect.h2.metadata;

import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.dialect.h2.driver.H2Session;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Set;
import org.h2.engine.Right;
import org.h2.engine.SessionLocal;
import org.h2.schema.Schema;
import org.h2.table.Column;
import org.h2.table.Table;
import org.h2.table.TableView;
import org.jspecify.annotations.Nullable;

/**
 * Computes a hash of the catalog that changes when DDL does something that matters to the library.
 * H2's own modification counter is of no use: every SET increases it, even for a query timeout, and
 * some DDL does not.
 */
final class CatalogFingerprint {
  // Used over TCP. Local temporary tables are left out, so that all sessions get the same hash.
  private static final String QUERY =
      """
      SELECT RAWTOHEX(HASH('SHA-256', LISTAGG(FACT, ';') WITHIN GROUP (ORDER BY FACT))) FROM (
        SELECT CONCAT_WS(',', TABLE_SCHEMA, TABLE_NAME, ORDINAL_POSITION, COLUMN_NAME, DATA_TYPE,
            CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, NUMERIC_SCALE, DATETIME_PRECISION,
            IS_IDENTITY, IS_VISIBLE, IS_NULLABLE, DEFAULT_ON_NULL, COLUMN_DEFAULT, GENERATION_EXPRESSION,
            DOMAIN_NAME, ':', COLUMN_ON_UPDATE) AS FACT
          FROM INFORMATION_SCHEMA.COLUMNS
          WHERE %1$s AND (TABLE_SCHEMA, TABLE_NAME) NOT IN (%2$s)
        UNION ALL SELECT CONCAT_WS(',', TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, ENFORCED,
            CONSTRAINT_TYPE, INDEX_NAME)
          FROM INFORMATION_SCHEMA.TABLE_CONSTRAINTS WHERE (TABLE_SCHEMA, TABLE_NAME) NOT IN (%2$s)
        UNION ALL SELECT CONCAT_WS(',', TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME,
            ORDINAL_POSITION, POSITION_IN_UNIQUE_CONSTRAINT)
          FROM INFORMATION_SCHEMA.KEY_COLUMN_USAGE WHERE (TABLE_SCHEMA, TABLE_NAME) NOT IN (%2$s)
        UNION ALL SELECT CONCAT_WS(',', TABLE_SCHEMA, TABLE_NAME, INDEX_NAME, COLUMN_NAME, ORDINAL_POSITION)
          FROM INFORMATION_SCHEMA.INDEX_COLUMNS WHERE IS_UNIQUE AND (TABLE_SCHEMA, TABLE_NAME) NOT IN (%2$s)
        UNION ALL SELECT CONCAT_WS(',', CONSTRAINT_SCHEMA, CONSTRAINT_NAME,
            UNIQUE_CONSTRAINT_SCHEMA, UNIQUE_CONSTRAINT_NAME, UPDATE_RULE, DELETE_RULE)
          FROM INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS
        UNION ALL SELECT CONCAT_WS(',', TRIGGER_NAME, EVENT_OBJECT_SCHEMA, EVENT_OBJECT_TABLE,
            EVENT_MANIPULATION, ACTION_ORIENTATION, ACTION_TIMING, JAVA_CLASS)
          FROM INFORMATION_SCHEMA.TRIGGERS
        UNION ALL SELECT CONCAT_WS(',', ROUTINE_NAME, ROUTINE_DEFINITION, EXTERNAL_NAME)
          FROM INFORMATION_SCHEMA.ROUTINES
        UNION ALL SELECT CONCAT_WS(',', TABLE_SCHEMA, TABLE_NAME, VIEW_DEFINITION)
          FROM INFORMATION_SCHEMA.VIEWS WHERE %1$s
        UNION ALL SELECT CONCAT_WS(',', SYNONYM_SCHEMA, SYNONYM_NAME, SYNONYM_FOR_SCHEMA,
            SYNONYM_FOR)
          FROM INFORMATION_SCHEMA.SYNONYMS
        UNION ALL SELECT CONCAT_WS(',', DOMAIN_NAME, DOMAIN_DEFAULT, ':', DOMAIN_ON_UPDATE)
          FROM INFORMATION_SCHEMA.DOMAINS
        UNION ALL SELECT CONCAT_WS(',', GRANTEE, TABLE_SCHEMA, TABLE_NAME, PRIVILEGE_TYPE)
          FROM INFORMATION_SCHEMA.TABLE_PRIVILEGES
        UNION ALL SELECT 'catalog') FACTS"""
          .formatted(
              CatalogObjectReader.IN_USER_SCHEMA,
              "SELECT TABLE_SCHEMA, TABLE_NAME FROM INFORMATION_SCHEMA.TABLES"
                  + " WHERE TABLE_TYPE = 'LOCAL TEMPORARY'");

  private final Set<TableId> trailTables;
  private long hash;

  private CatalogFingerprint(Set<TableId> trailTables) {
    this.trailTables = trailTables;
  }

  static String of(Connection connection, Set<TableId> trailTables) throws SQLException {
    SessionLocal session = H2Session.of(connection).embedded();
    if (session == null) {
      return Jdbc.strings(connection, QUERY).get(0);
    }
    CatalogFingerprint fingerprint = new CatalogFingerprint(trailTables);
    fingerprint.add(session.getDatabase().getReferentialIntegrity());
    for (Schema schema : session.getDatabase().getAllSchemasNoMeta()) {
      fingerprint.add(schema);
    }
    for (Right right : session.getDatabase().getAllRights()) {
      fingerprint.addIdentity(right);
      fingerprint.add(right.getRightMask());
    }
    return Long.toString(fingerprint.hash);
  }

  // DDL usually replaces H2's internal objects, so hashing their identity detects it. Properties
  // that DDL changes in place are hashed separately.
  private void add(Schema schema) {
    addIdentity(schema.getName());
    for (Table table : schema.getAllTablesAndViews(null)) {
      add(table);
    }
    schema.getAllConstraints().forEach(this::addIdentity);
    schema.getAllIndexes().stream()
        .filter(index -> index.getUniqueColumnCount() > 0)
        .forEach(this::addIdentity);
    schema.getAllTriggers().forEach(this::addIdentity);
    schema.getAllFunctionsAndAggregates().forEach(this::addIdentity);
    for (var synonym : schema.getAllSynonyms()) {
      addIdentity(synonym.getName());
      addIdentity(synonym.getSynonymFor());
    }
    for (var domain : schema.getAllDomains()) {
      addIdentity(domain.getDefaultExpression());
      addIdentity(domain.getOnUpdateExpression());
    }
  }

  private void add(Table table) {
    addIdentity(table.getName());
    add(table.getCheckForeignKeyConstraints());
    addIdentity(table instanceof TableView view ? view.getQuerySQL() : table);
    // No plan depends on the trail's columns, and there are about a hundred of them.
    if (trailTables.contains(new TableId(table.getSchema().getName(), table.getName()))) {
      return;
    }
    for (Column column : table.getColumns()) {
      addIdentity(column.getName());
      addIdentity(column.getType());
      addIdentity(column.getDefaultExpression());
      addIdentity(column.getOnUpdateExpression());
      addIdentity(column.getSequence());
      add(column.getVisible());
      add(column.isNullable());
      add(column.isDefaultOnNull());
    }
  }

  private void addIdentity(@Nullable Object object) {
    add(System.identityHashCode(object));
  }

  private void add(boolean flag) {
    add(flag ? 1 : 0);
  }

  private void add(int value) {
    hash = (Long.rotateLeft(hash, 31) + value + 1) * 0x9E3779B97F4A7C15L;
  }
}
