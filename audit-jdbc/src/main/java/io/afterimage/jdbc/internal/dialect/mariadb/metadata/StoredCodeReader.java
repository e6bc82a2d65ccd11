package io.afterimage.jdbc.internal.dialect.mariadb.metadata;

import io.afterimage.jdbc.internal.catalog.CatalogObjects;
import io.afterimage.jdbc.internal.catalog.ListedRelation;
import io.afterimage.jdbc.internal.catalog.ObjectDirectory;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.RelationDetails;
import io.afterimage.jdbc.internal.catalog.StoredCode;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.dialect.mariadb.dynamicsql.CompoundStatementScanner;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.InformationSchema.Row;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.SqlModeSyntaxes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.TableNameComparator;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.QualifiedName;
import io.afterimage.jdbc.internal.scan.Script;
import io.afterimage.jdbc.internal.scan.SqlEffects;
import io.afterimage.jdbc.internal.scan.Syntax;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the definitions of triggers, routines and views. Code that the database user may not read
 * is assumed to write any of the {@link #candidateTables}.
 */
final class StoredCodeReader {
  private final Connection connection;
  private final Server server;
  private final SqlModeSyntaxes syntaxes;
  private final TableNameComparator names;
  private final ObjectDirectory directory;

  StoredCodeReader(
      Connection connection, Server server, TableNameComparator names, ObjectDirectory directory) {
    this.connection = connection;
    this.server = server;
    this.syntaxes = server.syntaxes();
    this.names = names;
    this.directory = directory;
  }

  Trigger trigger(Row row, Relation table) throws SQLException {
    String name = row.get("TRIGGER_NAME");
    Syntax syntax = syntaxes.forSqlMode(row.get("SQL_MODE"));
    String body = body(row, "TRIGGER", name, row.find("ACTION_STATEMENT"), syntax);
    return new Trigger(
        name,
        Trigger.Kind.TRIGGER,
        table.id(),
        row.get("ACTION_TIMING").equals("BEFORE")
            ? Trigger.Timing.BEFORE_ROW
            : Trigger.Timing.OTHER,
        Stream.of(row.get("EVENT_MANIPULATION").split(",", -1))
            .map(ChangeKind::valueOf)
            .collect(Collectors.toUnmodifiableSet()),
        body == null
            ? writingAnything(row.schema(), table)
            : StoredCode.sql(body, syntax).inSchema(row.schema()));
  }

  /**
   * Returns one routine, or for a package also one for each routine in it, all with the package's
   * code.
   */
  List<CatalogObjects.Routine> routines(Row row) throws SQLException {
    String name = row.get("ROUTINE_NAME");
    String type = row.get("ROUTINE_TYPE");
    Syntax syntax = syntaxes.forSqlMode(row.get("SQL_MODE"));
    String body = body(row, type, name, row.find("ROUTINE_DEFINITION"), syntax);
    if (body == null) {
      boolean harmless = Set.of("NO SQL", "READS SQL DATA").contains(row.get("SQL_DATA_ACCESS"));
      StoredCode assumed =
          harmless ? StoredCode.sql("", syntax) : writingAnything(row.schema(), null);
      return List.of(new CatalogObjects.Routine(name, assumed));
    }
    StoredCode code =
        StoredCode.scanned(() -> effectsOf(body, syntax), true).inSchema(row.schema());
    List<CatalogObjects.Routine> routines =
        new ArrayList<>(List.of(new CatalogObjects.Routine(name, code)));
    if (type.startsWith("PACKAGE") && !body.isEmpty()) {
      TokenSpan tokens = SqlModeSyntaxes.tokens(body, syntax);
      for (int at = 0; at < tokens.size(); at++) {
        if (tokens.isAny(at - 1, "PROCEDURE", "FUNCTION") && tokens.isName(at)) {
          routines.add(new CatalogObjects.Routine(tokens.identifier(at).text(), code));
        }
      }
    }
    return routines;
  }

  private static SqlEffects effectsOf(String body, Syntax syntax) {
    List<String> statements =
        Script.scan(body, syntax, false).commands().stream()
            .flatMap(whole -> CompoundStatementScanner.statementsIn(whole.span(), syntax).stream())
            .toList();
    return SqlEffects.ofStatements(body, statements, syntax);
  }

  RelationDetails view(Row row, Relation view) {
    String query = Objects.toString(row.find("VIEW_DEFINITION"), "");
    Syntax syntax = syntaxes.forSqlMode("");
    if (query.isEmpty()) {
      return asViewOf(view, List.of(), candidateTables(view.schema()));
    }
    Map<Long, TableId> bases = new HashMap<>();
    // The server prints every table as `schema`.`name`, and every join with JOIN.
    TokenSpan tokens = SqlModeSyntaxes.tokens(query, syntax);
    boolean expectsTable = false;
    for (int at = 0; at < tokens.size(); at++) {
      QualifiedName name = expectsTable ? QualifiedName.at(tokens, at) : null;
      if (name != null && name.parts().size() == 2) {
        TableId base = new TableId(name.parts().get(0).text(), name.last().text());
        bases.put(names.id(base.schema(), base.name()), base);
      }
      expectsTable =
          tokens.isAny(at, "FROM", "JOIN", "STRAIGHT_JOIN") || (expectsTable && tokens.is(at, '('));
    }
    StoredCode code = StoredCode.sql(query, syntax);
    CatalogObjects.View found =
        new CatalogObjects.View(view.id(), List.copyOf(bases.keySet()), code);
    return new RelationDetails(List.of(), List.of(), List.of(), found, null, bases);
  }

  /**
   * Describes a FEDERATED table as a view, since it too passes writes on to another table. That
   * table may not exist yet.
   */
  RelationDetails federated(Relation link, List<Trigger> triggers) throws SQLException {
    return asViewOf(
        link,
        triggers,
        FederatedTable.possibleTargets(server, connection, link, directory).stream());
  }

  /** Describes a relation whose real target is unknown as a view of all its possible targets. */
  private RelationDetails asViewOf(
      Relation link, List<Trigger> triggers, Stream<Relation> possibleTargets) {
    Map<Long, TableId> bases = possibleTargets.collect(Collectors.toMap(Relation::id, TableId::of));
    StoredCode code = StoredCode.guessed("", syntaxes.forSqlMode(""));
    CatalogObjects.View view =
        new CatalogObjects.View(link.id(), List.copyOf(bases.keySet()), code);
    return new RelationDetails(List.of(), triggers, List.of(), view, null, bases);
  }

  /**
   * Returns the code's body, or null if the user may not read it. The text in information_schema
   * has lost the escapes in its string literals and cannot be tokenized, so a body with quotes is
   * read again with SHOW CREATE.
   */
  private @Nullable String body(
      Row row, String type, String name, @Nullable String listed, Syntax syntax)
      throws SQLException {
    if (listed == null || (listed.indexOf('\'') < 0 && listed.indexOf('"') < 0)) {
      return listed;
    }
    String show = "SHOW CREATE " + type + " " + MariaText.name(row.schema(), name);
    try (Statement query = connection.createStatement();
        ResultSet shown = query.executeQuery(show)) {
      String statement = shown.next() ? shown.getString(3) : null;
      return statement == null
          ? null
          : withoutHeader(SqlModeSyntaxes.tokens(statement, syntax), type);
    } catch (SQLException e) {
      if (!MariaErrorCodes.isDenied(e) && !MariaErrorCodes.isMissing(e)) {
        throw e;
      }
      return null;
    }
  }

  private static String withoutHeader(TokenSpan statement, String type) {
    if (type.equals("TRIGGER")) {
      return statement.skip(statement.find("EACH") + 2).text();
    }
    return statement.skip(statement.find("PROCEDURE", "FUNCTION", "PACKAGE") + 2).text();
  }

  private StoredCode writingAnything(String schema, @Nullable Relation except) {
    return StoredCode.guessed(
        candidateTables(schema)
            .filter(table -> !table.equals(except))
            .map(table -> "REPLACE " + MariaText.name(table) + ";")
            .collect(Collectors.joining()),
        syntaxes.forSqlMode(""));
  }

  /**
   * The schema's tables, and the tables of other schemas that are audited or cascade into an
   * audited table.
   */
  private Stream<Relation> candidateTables(String schema) {
    return directory
        .relations()
        .filter(listed -> listed.relation().schema().equals(schema) || listed.references() != null)
        .map(ListedRelation::relation)
        .filter(Relation::isTable);
  }
}
