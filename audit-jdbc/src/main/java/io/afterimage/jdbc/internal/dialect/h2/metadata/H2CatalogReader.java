package io.afterimage.jdbc.internal.dialect.h2.metadata;

import io.afterimage.jdbc.internal.catalog.CatalogListing;
import io.afterimage.jdbc.internal.catalog.CatalogObjects;
import io.afterimage.jdbc.internal.catalog.ListedRelation;
import io.afterimage.jdbc.internal.catalog.ObjectDirectory;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.RelationDetails;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.h2.driver.H2Session;
import io.afterimage.jdbc.internal.dialect.h2.driver.H2Syntax;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.ObjectName;
import io.afterimage.jdbc.internal.scan.QualifiedName;
import io.afterimage.jdbc.internal.scan.Script;
import io.afterimage.jdbc.internal.spi.CatalogReader;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.h2.api.ErrorCode;
import org.h2.table.Table;
import org.jspecify.annotations.Nullable;

/** Reads H2's catalog, which is not transactional: every session sees DDL at once. */
public final class H2CatalogReader implements CatalogReader {
  private static final Set<String> BUILT_IN =
      Set.of(
          "AND",
          "AS",
          "AVG",
          "CAST",
          "COALESCE",
          "COUNT",
          "DUAL",
          "EXISTS",
          "FINAL",
          "FROM",
          "IN",
          "KEY",
          "LOWER",
          "MAX",
          "MIN",
          "NEW",
          "NOT",
          "OLD",
          "ON",
          "OR",
          "SUM",
          "TABLE",
          "UPPER",
          "USING",
          "VALUES",
          "WHERE");
  private static final Set<Integer> NO_SUCH_TABLE =
      Set.of(
          ErrorCode.TABLE_OR_VIEW_NOT_FOUND_1,
          ErrorCode.TABLE_OR_VIEW_NOT_FOUND_WITH_CANDIDATES_2,
          ErrorCode.TABLE_OR_VIEW_NOT_FOUND_DATABASE_EMPTY_1,
          ErrorCode.SCHEMA_NOT_FOUND_1,
          ErrorCode.DATABASE_NOT_FOUND_1,
          ErrorCode.SYNTAX_ERROR_1,
          ErrorCode.SYNTAX_ERROR_2);
  private static final int MAX_WAITS_FOR_RENAME = 1000;

  private final H2InstalledTriggers triggers;
  private final Set<TableId> trailTables;
  private volatile @Nullable H2CatalogSnapshot lastSnapshot;

  public H2CatalogReader(TrailNames names) {
    this.triggers = new H2InstalledTriggers(names);
    this.trailTables = TrailNames.TABLES.stream().map(names::id).collect(Collectors.toSet());
  }

  @Override
  public List<String> searchPath(Connection connection) throws SQLException {
    Set<String> schemas = new LinkedHashSet<>(List.of(connection.getSchema()));
    String path = Jdbc.strings(connection, "SELECT COALESCE(CURRENT_PATH, ' ')").get(0);
    for (Command names : Script.scan(path, H2Syntax.DEFAULT, false).commands()) {
      names.span().items().forEach(name -> schemas.add(name.identifier(0).text()));
    }
    return List.copyOf(schemas);
  }

  @Override
  public Set<String> builtInNames(Connection connection) {
    return BUILT_IN;
  }

  @Override
  public Optional<String> version(Connection connection) throws SQLException {
    return Optional.of(CatalogFingerprint.of(connection, trailTables));
  }

  private H2CatalogSnapshot read(Connection connection, @Nullable H2CatalogSnapshot known)
      throws SQLException {
    H2CatalogSnapshot current = H2CatalogSnapshot.read(connection, triggers, trailTables, known);
    lastSnapshot = current;
    return current;
  }

  @Override
  public CatalogListing list(Connection connection, Scope scope) throws SQLException {
    return read(connection, null).list(any -> true);
  }

  @Override
  public CatalogListing lookUp(Connection connection, Set<ObjectName> names, Scope scope)
      throws SQLException {
    return read(connection, lastSnapshot)
        .list(names.stream().map(ObjectName::key).collect(Collectors.toSet())::contains);
  }

  @Override
  public Map<Long, RelationDetails> details(
      Connection connection, Collection<ListedRelation> relations, ObjectDirectory directory)
      throws SQLException {
    return read(connection, lastSnapshot).details;
  }

  @Override
  public Map<String, List<CatalogObjects.Routine>> routines(
      Connection connection, Set<String> names, ObjectDirectory directory) throws SQLException {
    return read(connection, lastSnapshot).routines;
  }

  @Override
  public Map<Long, TableLayout> layouts(
      Connection connection, ObjectIndex objects, Collection<Relation> tables) throws SQLException {
    return H2LayoutReader.read(connection, tables);
  }

  @Override
  public Resolution resolve(Connection connection, QualifiedName name, ObjectDirectory directory)
      throws SQLException {
    Relation resolved = inCurrentSchema(connection, name, directory);
    if (resolved != null) {
      return new Resolution(resolved, null);
    }
    QualifiedName actual = actualName(connection, name);
    // ALTER TABLE fills a copy, drops the table and renames the copy. Between the last two steps
    // the table seems not to exist. Wait for the rename, or the write would pass unaudited and then
    // find the table.
    boolean copying = true;
    for (int waits = 0; actual == null && copying; waits++) {
      copying = waits < MAX_WAITS_FOR_RENAME && isBeingAltered(connection, name);
      if (copying) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
      }
      actual = actualName(connection, name);
    }
    if (actual == null) {
      return Resolution.NOTHING;
    }
    ObjectName exact = ObjectName.relation(actual.parts().get(0).text(), actual.last().text());
    Relation found = find(directory, exact);
    return new Resolution(found, found == null && !isUnlisted(connection, actual) ? exact : null);
  }

  /**
   * A shortcut for an unqualified, unquoted name. It avoids the EXPLAIN in {@link #actualName},
   * which H2 would have to parse for each write.
   */
  private static @Nullable Relation inCurrentSchema(
      Connection connection, QualifiedName name, ObjectDirectory directory) throws SQLException {
    if (name.span().size() > 1 || name.last().quoted()) {
      return null;
    }
    Table table = H2Session.of(connection).inCurrentSchema(name.last().text());
    return table == null
        ? null
        : find(directory, ObjectName.relation(table.getSchema().getName(), table.getName()));
  }

  private static @Nullable Relation find(ObjectDirectory directory, ObjectName exact) {
    for (ListedRelation candidate : directory.candidates(exact)) {
      if (candidate.name().equals(exact)) {
        return candidate.relation();
      }
    }
    return null;
  }

  /** Whether the table is a local temporary table or a system table, which listings leave out. */
  private static boolean isUnlisted(Connection connection, QualifiedName table)
      throws SQLException {
    return Jdbc.test(
        connection,
        "SELECT COUNT(*) > 0 FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
            + " AND (TABLE_TYPE = 'LOCAL TEMPORARY' OR NOT "
            + CatalogObjectReader.IN_USER_SCHEMA
            + ")",
        table.parts().get(0).text(),
        table.last().text());
  }

  /**
   * Lets H2 resolve the name through the search path and synonyms, by reading it from the output of
   * EXPLAIN INSERT. That needs no privileges. Returns null if there is no such table.
   */
  private static @Nullable QualifiedName actualName(Connection connection, QualifiedName name)
      throws SQLException {
    String plan;
    try {
      String insert = "INSERT INTO " + name.span().text() + " DEFAULT VALUES";
      plan = Jdbc.strings(connection, "EXPLAIN " + insert).get(0);
    } catch (SQLException e) {
      if (NO_SUCH_TABLE.contains(e.getErrorCode())) {
        return null;
      }
      throw e;
    }
    return QualifiedName.at(Script.scan(plan, H2Syntax.DEFAULT, false).commands().get(0).span(), 2);
  }

  /** Whether the temporary copy that ALTER TABLE makes of the table exists. */
  private static boolean isBeingAltered(Connection connection, QualifiedName name)
      throws SQLException {
    Pattern copy = Pattern.compile(Pattern.quote(name.last().key()) + "_COPY_\\d+_\\d+");
    return Jdbc.strings(connection, "SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES").stream()
        .anyMatch(table -> copy.matcher(Identifier.key(table)).matches());
  }

  // A view takes writes only through a trigger, and a write to a synonym counts as one to its
  // table.
  @Override
  public Set<ChangeKind> writesThrough(Connection connection, Relation view) {
    return Set.of();
  }
}
