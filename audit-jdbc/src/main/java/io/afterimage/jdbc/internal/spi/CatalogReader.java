package io.afterimage.jdbc.internal.spi;

import io.afterimage.jdbc.internal.catalog.CatalogListing;
import io.afterimage.jdbc.internal.catalog.CatalogObjects;
import io.afterimage.jdbc.internal.catalog.ListedRelation;
import io.afterimage.jdbc.internal.catalog.ObjectDirectory;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.RelationDetails;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.ObjectName;
import io.afterimage.jdbc.internal.scan.QualifiedName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads an engine's catalog. The methods may run inside the application's transaction, so they must
 * write nothing. {@link #list} and {@link #lookUp} must not wait for locks, except as {@link Scope}
 * allows; the others may wait for the tables that they are given.
 */
public interface CatalogReader {
  /**
   * Limits what is read, for an engine in which reading each table takes time.
   *
   * @param schemas the schemas to list
   * @param tracked the tables whose columns and outgoing foreign keys are needed
   * @param known what was read earlier, to be reported again for a table that is locked now
   * @param waits whether to wait for the lock of a tracked table instead
   */
  record Scope(
      Predicate<String> schemas,
      Predicate<Relation> tracked,
      ObjectDirectory known,
      boolean waits) {}

  /**
   * The table that a name means.
   *
   * @param relation null for a temporary table, and for a relation that is not in the directory
   * @param unknown the relation's full name, if it is missing from the directory and should be in
   *     it
   */
  record Resolution(@Nullable Relation relation, @Nullable ObjectName unknown) {
    public static final Resolution NOTHING = new Resolution(null, null);
  }

  /** The schemas in which an unqualified table name is looked for. */
  default List<String> searchPath(Connection connection) throws SQLException {
    return Stream.ofNullable(connection.getSchema()).toList();
  }

  /**
   * The upper-case names of the engine's own functions, tables and keywords, which the library need
   * not look up. A missing name costs only time.
   */
  default Set<String> builtInNames(Connection connection) throws SQLException {
    return Set.of();
  }

  /**
   * A text that changes with any DDL, for an engine in which a write cannot check its own tables.
   * If there is one, the library compares it at every write and does not poll the catalog.
   */
  default Optional<String> version(Connection connection) throws SQLException {
    return Optional.empty();
  }

  /**
   * Whether {@link #details} includes the foreign keys that refer to a table. If not, the library
   * derives them from the {@link ListedRelation#references} of the tracked tables.
   */
  default boolean findsIncomingForeignKeys() {
    return true;
  }

  /**
   * The session's default schema, for a driver that can switch to a schema that {@link #list} has
   * skipped.
   */
  default Optional<String> defaultSchema(Connection connection) throws SQLException {
    return Optional.empty();
  }

  /** Lists the relations and routine names in the scope's schemas. */
  CatalogListing list(Connection connection, Scope scope) throws SQLException;

  /** Like {@link #list}, but only these names are needed. Returning more is allowed. */
  default CatalogListing lookUp(Connection connection, Set<ObjectName> names, Scope scope)
      throws SQLException {
    return list(connection, scope);
  }

  /**
   * Reads the triggers, foreign keys and view definitions of relations, by relation id. A relation
   * that has been dropped is left out.
   */
  Map<Long, RelationDetails> details(
      Connection connection, Collection<ListedRelation> relations, ObjectDirectory directory)
      throws SQLException;

  /** Whether DDL has locked the table, so that {@link #details} or {@link #layouts} would wait. */
  default boolean isLocked(Connection connection, Relation table) throws SQLException {
    return false;
  }

  /**
   * Reads the routines with these names, which come from a {@link CatalogListing}. A routine that
   * has been dropped is left out.
   */
  Map<String, List<CatalogObjects.Routine>> routines(
      Connection connection, Set<String> names, ObjectDirectory directory) throws SQLException;

  /**
   * Reads the columns and keys of tables, by relation id. A table that has been dropped is left
   * out.
   */
  Map<Long, TableLayout> layouts(
      Connection connection, ObjectIndex objects, Collection<Relation> tables) throws SQLException;

  /**
   * Whether the library may assume that the name means this relation, and save the call to {@link
   * #resolve}. That is safe only if a capture would notice a wrong guess.
   */
  default boolean mayGuess(QualifiedName name, Relation relation) {
    return false;
  }

  /**
   * Asks the database what the name means in this session. It must not fail if there is no such
   * table.
   */
  Resolution resolve(Connection connection, QualifiedName name, ObjectDirectory directory)
      throws SQLException;

  /**
   * Whether a write should {@link #lookUp} its tables as soon as the check interval has passed. If
   * not, it relies on the background poll until that is overdue.
   */
  default boolean looksUpCheaply() {
    return true;
  }

  /**
   * The kinds of write that the database passes on from a view to its tables. Only the coverage
   * report asks, on a connection in autocommit. A wrong "yes" merely lists a route too many.
   */
  default Set<ChangeKind> writesThrough(Connection connection, Relation view) throws SQLException {
    return EnumSet.range(ChangeKind.INSERT, ChangeKind.DELETE);
  }

  /** The names of the routines that only a trigger can run. Only the coverage report asks. */
  default Set<String> triggerFunctions(Connection connection) throws SQLException {
    return Set.of();
  }
}
