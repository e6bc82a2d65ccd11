package io.afterimage.jdbc.internal.dialect.mariadb.metadata;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.ForeignKey;
import io.afterimage.jdbc.internal.catalog.ListedRelation;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.SqlModeSyntaxes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.TableNameComparator;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.QualifiedName;
import io.afterimage.jdbc.internal.scan.Syntax;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.spi.common.Supervisor;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads and parses the output of SHOW CREATE TABLE. That is the cheapest exact description of a
 * table, and the only one that reveals a temporary table of the same name. The AUTO_INCREMENT
 * counter is removed, so that only DDL changes the text.
 */
public record ShowCreateTable(String text) {
  private static final Pattern NEXT_ID = Pattern.compile(" AUTO_INCREMENT=\\d+");
  private static final Syntax SYNTAX = new SqlModeSyntaxes(Integer.MAX_VALUE, false).forSqlMode("");

  /**
   * An index. It may cover only a prefix of a column's values.
   *
   * @param searchable false if queries cannot use it
   */
  public record Index(String name, boolean unique, boolean searchable, List<String> columns) {}

  static ShowCreateTable read(Server server, Connection connection, String table)
      throws SQLException {
    return readAll(server, connection, List.of(table), true, List.of()).get(0);
  }

  /**
   * Reads several definitions, and then runs further statements.
   *
   * @param waits if false, a table that DDL has locked causes an immediate error
   */
  public static List<ShowCreateTable> readAll(
      Server server,
      Connection connection,
      List<String> tables,
      boolean waits,
      List<String> following)
      throws SQLException {
    List<String> statements = new ArrayList<>();
    tables.forEach(table -> statements.add(server.showCreateTable(table, waits)));
    statements.addAll(following);
    try {
      return server.runAll(connection, statements, Supervisor.NONE).stream()
          .map(row -> parse(row.get(1)))
          .toList();
    } catch (SQLException e) {
      // After an error the driver assumes that a transaction is open, until the next response
      // corrects it.
      if (MariaErrorCodes.isTableError(e) && !connection.isClosed()) {
        Jdbc.execute(connection, "DO 0");
      }
      throw e;
    }
  }

  /** Takes the second column of that statement's result. */
  public static ShowCreateTable parse(String definition) {
    // The table's options follow the line that closes its columns.
    Matcher nextId = NEXT_ID.matcher(definition);
    return new ShowCreateTable(
        nextId.find(Math.max(0, definition.indexOf("\n) ENGINE=")))
            ? definition.substring(0, nextId.start()) + definition.substring(nextId.end())
            : definition);
  }

  public static ShowCreateTable of(TableLayout layout) {
    return new ShowCreateTable(layout.fingerprint());
  }

  /** The best unique key over NOT NULL columns by which an index finds a row, if there is one. */
  public static Optional<List<Column>> lookupKey(TableLayout layout) {
    if (!layout.primaryKey().isEmpty()) {
      return Optional.of(layout.primaryKeyColumns());
    }
    return layout.candidateKeys().stream()
        .filter(
            key ->
                of(layout).indexes().stream()
                    .anyMatch(it -> it.searchable() && it.columns().equals(Column.names(key))))
        .findFirst();
  }

  public boolean isTemporary() {
    return text.startsWith("CREATE TEMPORARY");
  }

  /** Whether the table is the one that the layout was read from, and is unchanged. */
  public boolean matches(TableLayout layout) {
    return !isTemporary() && text.equals(layout.fingerprint());
  }

  public List<Index> indexes() {
    List<Index> indexes = new ArrayList<>();
    for (TokenSpan part : definitions()) {
      int list = part.find(at -> part.is(at, '('));
      // An index on an expression is left out.
      if (part.isAny(0, "PRIMARY", "UNIQUE", "KEY")
          && part.inside(list).items().stream().allMatch(column -> column.isName(0))) {
        indexes.add(
            new Index(
                part.is(0, "PRIMARY") ? "PRIMARY" : part.identifier(list - 1).text(),
                !part.is(0, "KEY"),
                // MariaDB uses a unique hash index only to reject duplicates.
                !part.mentions("IGNORED", "INVISIBLE")
                    && !(part.is(0, "UNIQUE") && part.mentions("HASH")),
                columnList(part)));
      }
    }
    return indexes;
  }

  /**
   * The {@linkplain Identifier#key normalized names} of the columns whose definitions contain the
   * keyword.
   */
  public List<String> columnsMentioning(String keyword) {
    return definitions().stream()
        .filter(part -> part.mentions(keyword))
        .map(part -> part.identifier(0).key())
        .toList();
  }

  /** The definition of a column, as it can stand in CREATE TABLE. */
  public String definitionOf(String column) {
    return definitions().stream()
        .filter(part -> part.text().startsWith(MariaText.quote(column) + " "))
        .findFirst()
        .orElseThrow()
        .text();
  }

  /** Whether it has a primary key or a unique index, even one on an expression. */
  public boolean hasUniqueIndex() {
    return definitions().stream().anyMatch(part -> part.isAny(0, "PRIMARY", "UNIQUE"));
  }

  /** Whether the column may decide which partition holds a row. */
  public boolean mayPartitionBy(String column) {
    TokenSpan all = SqlModeSyntaxes.tokens(text, SYNTAX);
    return all.skip(all.find("PARTITION")).mentionsName(Identifier.key(column));
  }

  /** The columns of each of the table's own foreign keys. */
  public List<List<String>> foreignKeyColumns() {
    return definitions().stream()
        .filter(part -> part.is(0, "CONSTRAINT") && part.has("REFERENCES"))
        .map(ShowCreateTable::columnList)
        .toList();
  }

  /** Parses the foreign keys. {@code table} is the table that this text defines. */
  List<ListedRelation.Reference> foreignKeys(Relation table, TableNameComparator names) {
    List<ListedRelation.Reference> keys = new ArrayList<>();
    for (TokenSpan part : definitions()) {
      int references = part.find("REFERENCES");
      QualifiedName parent =
          part.is(0, "CONSTRAINT") ? QualifiedName.at(part, references + 1) : null;
      if (parent != null) {
        Identifier schema = parent.qualifier();
        TableId id =
            new TableId(schema == null ? table.schema() : schema.text(), parent.last().text());
        ForeignKey key =
            new ForeignKey(
                part.identifier(1).text(),
                table.id(),
                columnList(part),
                names.id(id.schema(), id.name()),
                columnList(part.skip(references)),
                action(part, "DELETE"),
                action(part, "UPDATE"));
        keys.add(new ListedRelation.Reference(key, id));
      }
    }
    return keys;
  }

  private static ForeignKey.Action action(TokenSpan constraint, String event) {
    int at = constraint.find(event);
    return at < constraint.size()
        ? ForeignKey.Action.of(constraint.identifier(at + 1).key())
        : ForeignKey.Action.NONE;
  }

  /** The column names in the span's first pair of parentheses. */
  private static List<String> columnList(TokenSpan span) {
    return span.inside(span.find(at -> span.is(at, '('))).items().stream()
        .map(column -> column.identifier(0).text())
        .toList();
  }

  /** The comma-separated definitions of columns, indexes and constraints. */
  private List<TokenSpan> definitions() {
    TokenSpan all = SqlModeSyntaxes.tokens(text, SYNTAX);
    return all.inside(all.find(at -> all.is(at, '('))).items();
  }
}
