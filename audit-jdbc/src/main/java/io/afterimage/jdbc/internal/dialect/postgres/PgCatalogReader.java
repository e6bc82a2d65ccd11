package io.afterimage.jdbc.internal.dialect.postgres;

import io.afterimage.jdbc.internal.catalog.Inventory;
import io.afterimage.jdbc.internal.catalog.Layout;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.Name;
import io.afterimage.jdbc.internal.spi.CatalogReader;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** PostgreSQL's catalog, and how it resolves names. */
final class PgCatalogReader implements CatalogReader {
  private final PgTriggers triggers;

  PgCatalogReader(PgTriggers triggers) {
    this.triggers = triggers;
  }

  @Override
  public List<String> searchPath(Connection connection) throws SQLException {
    return Jdbc.strings(connection, "SELECT unnest(current_schemas(false))");
  }

  @Override
  public Set<String> builtInNames(Connection connection) throws SQLException {
    return Jdbc.strings(
            connection,
            """
            SELECT proname::text FROM pg_proc WHERE oid < 16384 AND pronamespace = 'pg_catalog'::regnamespace
            UNION SELECT relname FROM pg_class WHERE relnamespace = 'pg_catalog'::regnamespace
            UNION SELECT word FROM pg_get_keywords() WHERE catcode <> 'U'
            UNION SELECT unnest('{by,conflict,filter,materialized,over,set}'::text[])""")
        .stream()
        .map(Identifier::key)
        .collect(Collectors.toSet());
  }

  @Override
  public Version version(Connection connection) throws SQLException {
    return Jdbc.one(
        connection,
        InventoryReader.VERSION,
        row ->
            new Version(
                row.getString(1), Duration.of(Math.max(0, row.getLong(2)), ChronoUnit.MICROS)));
  }

  @Override
  public Inventory inventory(Connection connection) throws SQLException {
    return InventoryReader.read(connection, triggers);
  }

  @Override
  public Map<Long, Layout> layouts(
      Connection connection, ObjectIndex objects, Collection<Relation> tables) throws SQLException {
    return new LayoutReader(connection).read(objects, tables);
  }

  // Every plan has a guard that compares the name with the table.
  @Override
  public @Nullable Relation presume(Name name, List<Relation> candidates) {
    if (candidates.size() != 1) {
      return null;
    }
    Relation only = candidates.get(0);
    Identifier schema = name.qualifier();
    boolean fits =
        !only.temporary()
            && only.name().equals(PgText.fold(name.last()))
            && (schema == null || only.schema().equals(PgText.fold(schema)));
    return fits ? only : null;
  }

  @Override
  public Resolution resolve(Connection connection, Name name, ObjectIndex objects)
      throws SQLException {
    return Jdbc.one(
        connection,
        """
        SELECT id, id >= 16384 AND type IN ('table', 'view', 'foreign table') AND schema NOT LIKE 'pg_temp%'
        FROM (SELECT to_regclass(?)::oid) r (id), pg_identify_object('pg_class'::regclass, id, 0)""",
        row -> {
          Relation relation = objects.find(row.getLong(1));
          return new Resolution(relation, relation == null && row.getBoolean(2));
        },
        PgText.regclass(name));
  }
}
