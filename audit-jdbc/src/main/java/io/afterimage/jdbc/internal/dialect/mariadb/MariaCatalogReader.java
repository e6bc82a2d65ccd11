package io.afterimage.jdbc.internal.dialect.mariadb;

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
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** MariaDB's catalog. What it calls a database is a schema here. */
final class MariaCatalogReader implements CatalogReader {
  private final InventoryReader inventory;
  private final Sessions sessions;
  private final boolean ignoresCase;

  MariaCatalogReader(InventoryReader inventory, Sessions sessions, boolean ignoresCase) {
    this.inventory = inventory;
    this.sessions = sessions;
    this.ignoresCase = ignoresCase;
  }

  @Override
  public List<String> searchPath(Connection connection) throws SQLException {
    return Jdbc.strings(
        connection, "SELECT DATABASE() FROM DUAL WHERE DATABASE() IS NOT NULL LIMIT 1");
  }

  @Override
  public Set<String> builtInNames(Connection connection) throws SQLException {
    String names =
        "SELECT WORD FROM information_schema.KEYWORDS"
            + " UNION SELECT `FUNCTION` FROM information_schema.SQL_FUNCTIONS";
    return Jdbc.strings(connection, names + InformationSchema.ALL_ROWS).stream()
        .filter(Objects::nonNull)
        .map(Identifier::key)
        .collect(Collectors.toUnmodifiableSet());
  }

  @Override
  public Version version(Connection connection) throws SQLException {
    sessions.of(connection).precede();
    return new Version(
        Jdbc.strings(connection, InformationSchema.checksum()).get(0), Duration.ZERO);
  }

  @Override
  public Inventory inventory(Connection connection) throws SQLException {
    return inventory.read(connection, this::fold);
  }

  @Override
  public Map<Long, Layout> layouts(
      Connection connection, ObjectIndex objects, Collection<Relation> tables) throws SQLException {
    Map<Long, Layout> layouts = new HashMap<>();
    for (Relation table : tables) {
      Layout layout = LayoutReader.read(connection, objects, table);
      if (layout != null) {
        layouts.put(table.id(), layout);
      }
    }
    return layouts;
  }

  @Override
  public @Nullable Relation presume(Name name, List<Relation> candidates) {
    return candidates.size() == 1 && isNamed(candidates.get(0), name) ? candidates.get(0) : null;
  }

  private boolean isNamed(Relation relation, Name name) {
    Identifier schema = name.qualifier();
    return fold(relation.name()).equals(fold(name.last().text()))
        && (schema == null || fold(relation.schema()).equals(fold(schema.text())));
  }

  private String fold(String name) {
    return ignoresCase ? name.toLowerCase(Locale.ROOT) : name;
  }

  @Override
  public Resolution resolve(Connection connection, Name name, ObjectIndex objects)
      throws SQLException {
    sessions.of(connection).precede();
    Identifier qualifier = name.qualifier();
    List<String> path = qualifier == null ? searchPath(connection) : List.of(qualifier.text());
    if (path.isEmpty() || InformationSchema.SYSTEM_SCHEMAS.contains(fold(path.get(0)))) {
      return Resolution.NOTHING;
    }
    Relation known =
        objects.candidates(name).stream()
            .filter(r -> isNamed(r, name) && fold(r.schema()).equals(fold(path.get(0))))
            .findFirst()
            .orElse(null);
    try {
      String table = MariaText.name(path.get(0), name.last().text());
      return TableDefinition.read(connection, table).isTemporary()
          ? Resolution.NOTHING
          : new Resolution(known, known == null);
    } catch (SQLException e) {
      // Class 42 also has the names that are too long, which the statement itself will report.
      if (Errors.isDenied(e)) {
        return new Resolution(known, false);
      } else if (Errors.isMissing(e) || String.valueOf(e.getSQLState()).startsWith("42")) {
        return Resolution.NOTHING;
      }
      throw e;
    }
  }
}
