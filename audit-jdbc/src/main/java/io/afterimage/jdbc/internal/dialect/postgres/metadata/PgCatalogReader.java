package io.afterimage.jdbc.internal.dialect.postgres.metadata;

import io.afterimage.jdbc.internal.catalog.CatalogListing;
import io.afterimage.jdbc.internal.catalog.CatalogObjects;
import io.afterimage.jdbc.internal.catalog.ListedRelation;
import io.afterimage.jdbc.internal.catalog.ObjectDirectory;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.RelationDetails;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.dialect.postgres.driver.SystemQuery;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.ObjectName;
import io.afterimage.jdbc.internal.scan.QualifiedName;
import io.afterimage.jdbc.internal.spi.CatalogReader;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads PostgreSQL's system catalog, and resolves table names as the server does. */
public final class PgCatalogReader implements CatalogReader {
  private static final long FIRST_USER_ID = 16_384;
  private static final Set<String> WRITABLE_KINDS = Set.of("table", "view", "foreign table");

  private final PgInstalledTriggers triggers;

  public PgCatalogReader(PgInstalledTriggers triggers) {
    this.triggers = triggers;
  }

  @Override
  public List<String> searchPath(Connection connection) throws SQLException {
    return Jdbc.strings(connection, "SELECT pg_catalog.unnest(pg_catalog.current_schemas(false))");
  }

  @Override
  public Set<String> builtInNames(Connection connection) throws SQLException {
    return SystemQuery.strings(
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
  public CatalogListing list(Connection connection, Scope scope) throws SQLException {
    return new PgListingReader(connection, triggers).all();
  }

  @Override
  public CatalogListing lookUp(Connection connection, Set<ObjectName> names, Scope scope)
      throws SQLException {
    return new PgListingReader(connection, triggers).named(names);
  }

  @Override
  public Map<Long, RelationDetails> details(
      Connection connection, Collection<ListedRelation> relations, ObjectDirectory directory)
      throws SQLException {
    return PgDetailsReader.read(connection, relations, triggers);
  }

  @Override
  public Map<String, List<CatalogObjects.Routine>> routines(
      Connection connection, Set<String> names, ObjectDirectory directory) throws SQLException {
    Map<String, List<CatalogObjects.Routine>> found =
        new HashMap<>(PgStoredCodeReader.routines(connection, names));
    // A name may be listed and yet have no routine: most domains and materialized views call no
    // function.
    names.forEach(name -> found.putIfAbsent(name, List.of()));
    return found;
  }

  @Override
  public boolean isLocked(Connection connection, Relation table) throws SQLException {
    return SystemQuery.test(
        connection,
        """
        SELECT EXISTS (SELECT FROM pg_locks WHERE relation = ?::oid AND mode = 'AccessExclusiveLock'
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))""",
        table.id());
  }

  @Override
  public Map<Long, TableLayout> layouts(
      Connection connection, ObjectIndex objects, Collection<Relation> tables) throws SQLException {
    return new PgLayoutReader(connection).read(tables);
  }

  // A wrong guess is safe, because every rewritten statement has a guard that checks which table
  // the name means.
  @Override
  public boolean mayGuess(QualifiedName name, Relation relation) {
    Identifier schema = name.qualifier();
    return !relation.temporary()
        && relation.name().equals(PgText.fold(name.last()))
        && (schema == null || relation.schema().equals(PgText.fold(schema)));
  }

  @Override
  public Resolution resolve(Connection connection, QualifiedName name, ObjectDirectory directory)
      throws SQLException {
    return Jdbc.one(
        connection,
        """
        SELECT id, type, schema FROM (SELECT pg_catalog.to_regclass(?)::pg_catalog.oid) r (id),
          pg_catalog.pg_identify_object('pg_catalog.pg_class'::pg_catalog.regclass, id, 0)""",
        row -> {
          ListedRelation listed = directory.find(row.getLong(1));
          if (listed != null && listed.name().key().equals(name.last().key())) {
            return new Resolution(listed.relation(), null);
          }
          boolean listable =
              row.getLong(1) >= FIRST_USER_ID
                  && WRITABLE_KINDS.contains(String.valueOf(row.getString(2)))
                  && !row.getString(3).startsWith("pg_temp");
          return new Resolution(null, listable ? ObjectName.relation(name) : null);
        },
        PgText.regclass(name));
  }

  // The result has a bit for each command, as information_schema.views reads it.
  @Override
  public Set<ChangeKind> writesThrough(Connection connection, Relation view) throws SQLException {
    return SystemQuery.list(
            connection,
            "SELECT kind FROM (VALUES ('UPDATE', 4), ('INSERT', 8), ('DELETE', 16)) bits (kind, mask)"
                + " WHERE pg_relation_is_updatable(?::bigint::oid, true) & mask <> 0",
            row -> ChangeKind.valueOf(row.getString(1)),
            view.id())
        .stream()
        .collect(Collectors.toSet());
  }

  @Override
  public Set<String> triggerFunctions(Connection connection) throws SQLException {
    return Set.copyOf(
        SystemQuery.strings(
            connection,
            "SELECT proname FROM pg_proc WHERE oid >= ?::bigint::oid GROUP BY proname"
                + " HAVING bool_and(prorettype = 'trigger'::regtype)",
            FIRST_USER_ID));
  }
}
