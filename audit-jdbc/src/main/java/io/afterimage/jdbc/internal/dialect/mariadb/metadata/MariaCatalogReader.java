package io.afterimage.jdbc.internal.dialect.mariadb.metadata;

import io.afterimage.jdbc.internal.catalog.CatalogListing;
import io.afterimage.jdbc.internal.catalog.CatalogObjects;
import io.afterimage.jdbc.internal.catalog.ListedRelation;
import io.afterimage.jdbc.internal.catalog.ObjectDirectory;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.RelationDetails;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.CatalogAccess;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.SessionRegistry;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariadbServer;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.TableNameComparator;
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
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads the catalog. What the server calls a database, the library calls a schema. */
public final class MariaCatalogReader implements CatalogReader {
  private final Server server;
  private final CatalogAccess access;
  private final MariaInstalledTriggers installedTriggers;
  private final SessionRegistry sessions;
  private final TableNameComparator names;

  public MariaCatalogReader(
      CatalogAccess access, MariaInstalledTriggers installedTriggers, TableNameComparator names) {
    this.server = access.server();
    this.access = access;
    this.installedTriggers = installedTriggers;
    this.sessions = access.sessions();
    this.names = names;
  }

  @Override
  public List<String> searchPath(Connection connection) throws SQLException {
    sessions.of(connection).markLibraryQuery();
    return Jdbc.strings(
        connection, "SELECT DATABASE() FROM DUAL WHERE DATABASE() IS NOT NULL LIMIT 1");
  }

  @Override
  public Set<String> builtInNames(Connection connection) throws SQLException {
    String words =
        "SELECT WORD FROM information_schema.KEYWORDS"
            + (server instanceof MariadbServer
                ? " UNION SELECT `FUNCTION` FROM information_schema.SQL_FUNCTIONS"
                : "");
    return Jdbc.strings(connection, words + InformationSchema.NO_LIMIT).stream()
        .filter(Objects::nonNull)
        .map(Identifier::key)
        .collect(Collectors.toUnmodifiableSet());
  }

  // MariaDB can list a table's own foreign keys cheaply, but not those that refer to it.
  @Override
  public boolean findsIncomingForeignKeys() {
    return false;
  }

  // On MySQL it may take a new connection.
  @Override
  public boolean looksUpCheaply() {
    return server instanceof MariadbServer;
  }

  // Both drivers have a setting that reports the database as the JDBC schema instead of the
  // catalog.
  @Override
  public Optional<String> defaultSchema(Connection connection) throws SQLException {
    String schema = connection.getSchema();
    return Optional.ofNullable(schema != null ? schema : connection.getCatalog());
  }

  @Override
  public CatalogListing list(Connection connection, Scope scope) throws SQLException {
    return access.read(
        connection,
        on -> new MariaListingReader(server, on, scope, names, installedTriggers).all());
  }

  @Override
  public CatalogListing lookUp(Connection connection, Set<ObjectName> wanted, Scope scope)
      throws SQLException {
    return access.read(
        connection,
        on -> new MariaListingReader(server, on, scope, names, installedTriggers).named(wanted));
  }

  @Override
  public Map<Long, RelationDetails> details(
      Connection connection, Collection<ListedRelation> relations, ObjectDirectory directory)
      throws SQLException {
    return access.read(connection, on -> details(detailsReader(on, directory), relations));
  }

  private static Map<Long, RelationDetails> details(
      MariaDetailsReader reader, Collection<ListedRelation> relations) throws SQLException {
    Map<Long, RelationDetails> details = new HashMap<>();
    for (ListedRelation listed : relations) {
      RelationDetails found = reader.read(listed);
      if (found != null) {
        details.put(listed.id(), found);
      }
    }
    return details;
  }

  @Override
  public Map<String, List<CatalogObjects.Routine>> routines(
      Connection connection, Set<String> wanted, ObjectDirectory directory) throws SQLException {
    return access.read(connection, on -> detailsReader(on, directory).routines(wanted));
  }

  @Override
  public boolean isLocked(Connection connection, Relation table) throws SQLException {
    return server instanceof MariadbServer
        && InformationSchema.TABLES
            .readSkippingLocked(server, connection, table.schema(), table.name())
            .skippedAny();
  }

  private MariaDetailsReader detailsReader(Connection connection, ObjectDirectory directory) {
    return new MariaDetailsReader(
        server,
        connection,
        new StoredCodeReader(connection, server, names, directory),
        installedTriggers);
  }

  @Override
  public Map<Long, TableLayout> layouts(
      Connection connection, ObjectIndex objects, Collection<Relation> tables) throws SQLException {
    return access.read(connection, on -> readLayouts(on, objects, tables));
  }

  private Map<Long, TableLayout> readLayouts(
      Connection connection, ObjectIndex objects, Collection<Relation> tables) throws SQLException {
    Map<Long, TableLayout> layouts = new HashMap<>();
    for (Relation table : tables) {
      TableLayout layout = MariaLayoutReader.read(server, connection, objects, table, names);
      if (layout != null) {
        layouts.put(table.id(), layout);
      }
    }
    return layouts;
  }

  @Override
  public boolean mayGuess(QualifiedName name, Relation relation) {
    Identifier schema = name.qualifier();
    return relation.id()
        == names.id(schema == null ? relation.schema() : schema.text(), name.last().text());
  }

  @Override
  public Resolution resolve(Connection connection, QualifiedName name, ObjectDirectory directory)
      throws SQLException {
    sessions.of(connection).markLibraryQuery();
    Identifier qualifier = name.qualifier();
    List<String> path = qualifier == null ? searchPath(connection) : List.of(qualifier.text());
    if (path.isEmpty() || InformationSchema.SYSTEM_SCHEMAS.contains(names.fold(path.get(0)))) {
      return Resolution.NOTHING;
    }
    ListedRelation listed = directory.find(names.id(path.get(0), name.last().text()));
    Relation known = listed == null ? null : listed.relation();
    try {
      String table = MariaText.name(path.get(0), name.last().text());
      return ShowCreateTable.read(server, connection, table).isTemporary()
          ? Resolution.NOTHING
          : new Resolution(
              known, known == null ? ObjectName.relation(path.get(0), name.last().text()) : null);
    } catch (SQLException e) {
      // SQLState class 42 includes names that are too long. The application's statement will report
      // that error itself.
      if (MariaErrorCodes.isDenied(e)) {
        return new Resolution(known, null);
      } else if (MariaErrorCodes.isMissing(e) || String.valueOf(e.getSQLState()).startsWith("42")) {
        return Resolution.NOTHING;
      } else if (MariaErrorCodes.isTableError(e) && !MariaErrorCodes.isLockConflict(e)) {
        return new Resolution(known, null);
      }
      throw e;
    }
  }

  @Override
  public Set<ChangeKind> writesThrough(Connection connection, Relation view) throws SQLException {
    boolean readOnly =
        access.read(connection, on -> InformationSchema.UPDATABLE_VIEWS.read(on, view)).stream()
            .anyMatch(row -> "NO".equals(row.find("IS_UPDATABLE")));
    return readOnly ? Set.of() : CatalogReader.super.writesThrough(connection, view);
  }
}
