package io.afterimage.jdbc.internal.apply;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.metadata.SharedMetadata;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Looks up {@link LiveTable}s in a snapshot of the database's metadata. It is not thread-safe. */
public final class LiveTables {
  private final Dialect dialect;
  private final TrailNames names;
  private final ObjectIndex objects;
  private final Map<String, TriggerWrites> triggersBySchema = new HashMap<>();
  private final boolean keepsOids;
  // The Identifier.key of each audited table. It is read only if some table inherits from another.
  private final Set<String> auditedNames = new HashSet<>();
  private final Map<TableId, LiveTable> known = new HashMap<>();

  /**
   * @param keepsOids whether a re-created large object may keep its OID. It must not for a replica
   *     in the source's own database, where the application may delete the object with that OID
   * @param audited finds the tables that have entries under their own names
   */
  public LiveTables(
      Connection connection,
      Dialect dialect,
      TrailNames names,
      boolean keepsOids,
      SqlWork<Collection<TableId>> audited)
      throws SQLException {
    this.dialect = dialect;
    this.names = names;
    this.keepsOids = keepsOids;
    this.objects = SharedMetadata.readAll(connection, dialect);
    if (objects.contents().relations().stream()
        .anyMatch(it -> !it.partition() && !it.parents().isEmpty())) {
      audited.run().forEach(table -> auditedNames.add(Identifier.key(table.name())));
    }
  }

  /** Returns the tables of a trail's own database. */
  public static LiveTables of(Connection connection, Trail trail) throws SQLException {
    return new LiveTables(
        connection,
        trail.dialect(),
        trail.names(),
        /* keepsOids= */ true,
        () -> new ShapeReader(trail).lastInForce(connection).audited());
  }

  /** Returns a new instance with the current metadata. */
  public LiveTables readAgain(Connection connection, SqlWork<Collection<TableId>> audited)
      throws SQLException {
    return new LiveTables(connection, dialect, names, keepsOids, audited);
  }

  /** Finds a table, ignoring letter case unless several tables differ only in case. */
  public LiveTable find(Connection connection, TableId name) throws SQLException {
    LiveTable table = known.get(name);
    if (table == null) {
      Relation relation = relation(name);
      TableLayout layout = relation == null ? null : layoutOf(connection, relation);
      if (relation == null || layout == null) {
        throw new SQLException("There is no table " + name + " to apply changes to.", "42P01");
      }
      TriggerWrites triggerWrites = triggersBySchema.get(relation.schema());
      if (triggerWrites == null) {
        requireVisibleTriggers(connection, relation.schema());
        triggerWrites =
            TriggerWrites.read(connection, dialect.catalogReader(), objects, relation.schema());
        triggersBySchema.put(relation.schema(), triggerWrites);
      }
      table =
          new LiveTable(
              connection,
              dialect,
              names,
              objects,
              relation,
              layout,
              triggerWrites.of(relation),
              otherTablesBelow(relation),
              keepsOids);
      known.put(name, table);
    }
    return table;
  }

  /** The tables that inherit from this one, but whose rows are recorded under another name. */
  private List<Relation> otherTablesBelow(Relation table) {
    return objects.withDescendants(table).stream()
        .filter(child -> !child.equals(table) && !child.partition())
        .filter(child -> auditedNames.contains(Identifier.key(child.name())))
        .flatMap(child -> objects.withDescendants(child).stream())
        .distinct()
        .toList();
  }

  private @Nullable TableLayout layoutOf(Connection connection, Relation relation)
      throws SQLException {
    return dialect
        .catalogReader()
        .layouts(connection, objects, List.of(relation))
        .get(relation.id());
  }

  /** Whether the table can be seen, and has no constraint that keeps these columns unique. */
  public boolean allowsDuplicates(Connection connection, TableId name, List<String> key)
      throws SQLException {
    Relation relation = relation(name);
    TableLayout layout = relation == null ? null : layoutOf(connection, relation);
    return layout != null
        && layout.candidateKeys().stream().map(Column::names).noneMatch(key::containsAll);
  }

  private void requireVisibleTriggers(Connection connection, String schema) throws SQLException {
    List<String> lacking =
        dialect.schema().missingPrivilegesForTriggers(connection, Set.of(schema));
    if (!lacking.isEmpty()) {
      throw new SQLException(
          "The database user cannot see triggers, so what they write could be applied twice. Grant it "
              + String.join(", ", lacking)
              + ".",
          "42501");
    }
  }

  /** The foreign keys that refer to a table; none if it is gone. */
  public List<IncomingForeignKey> incomingForeignKeys(TableId name) {
    Relation parent = relation(name);
    return parent == null
        ? List.of()
        : objects.keysReferringTo(parent).stream()
            .map(key -> IncomingForeignKey.of(objects, name, key))
            .distinct()
            .toList();
  }

  /** Whether any table that {@link #find} has returned has triggers that write tables. */
  boolean anyHasWritingTriggers() {
    return known.values().stream().anyMatch(table -> table.triggers().writeTables());
  }

  public @Nullable Relation relation(TableId name) {
    List<Relation> similar =
        objects.relationsNamed(Identifier.key(name.name())).stream()
            .filter(
                relation ->
                    relation.isTable()
                        && !relation.temporary()
                        && relation.schema().equalsIgnoreCase(name.schema()))
            .toList();
    return similar.size() == 1 ? similar.get(0) : objects.table(name);
  }
}
