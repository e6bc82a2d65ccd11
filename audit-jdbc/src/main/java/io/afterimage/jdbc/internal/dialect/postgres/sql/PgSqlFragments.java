package io.afterimage.jdbc.internal.dialect.postgres.sql;

import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.spi.SqlFragments;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** PostgreSQL's form of the SQL that differs between engines. */
public final class PgSqlFragments implements SqlFragments {
  @Override
  public String nextValue(String sequence) {
    return "pg_catalog.nextval(" + PgText.literal(sequence) + ")";
  }

  @Override
  public boolean isSearchVector(String type) {
    return type.endsWith("tsvector");
  }

  // pg_column_size would give the size after compression.
  @Override
  public String lengthOf(String column) {
    return "pg_catalog.octet_length(" + column + "::pg_catalog.text)::bigint";
  }

  @Override
  public String forShare() {
    return " FOR SHARE";
  }

  // With "=", the planner drops the column from ORDER BY, and stale statistics can then make it
  // choose the wrong index.
  @Override
  public String indexedEquals(String column, String value) {
    return column + " BETWEEN " + value + " AND " + value;
  }

  // A ctid is unique only within a partition.
  @Override
  public String oneRowWhere(String table, String condition) {
    return "WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM %s WHERE %s LIMIT 1)"
        .formatted(table, condition);
  }

  @Override
  public Optional<String> hasRowId() {
    return Optional.of(
        "tableoid = ?::pg_catalog.text::pg_catalog.oid AND ctid = ?::pg_catalog.text::pg_catalog.tid");
  }

  @Override
  public String exceptRowsOf(List<Relation> children) {
    return children.isEmpty()
        ? ""
        : children.stream()
            .map(child -> Long.toString(child.id()))
            .collect(Collectors.joining(", ", " AND tableoid NOT IN (", ")"));
  }
}
