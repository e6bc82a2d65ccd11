package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.catalog.Layout;
import io.afterimage.jdbc.internal.scan.Span;
import io.afterimage.jdbc.internal.scan.Syntax;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * What SHOW CREATE TABLE prints. It is the cheapest exact description of a table, and the only one
 * that tells of a temporary table which hides it.
 */
record TableDefinition(String text) {
  private static final Pattern NEXT_ID = Pattern.compile(" AUTO_INCREMENT=\\d+");
  private static final Syntax SYNTAX = new Syntaxes(0).ofStored("");

  /** An index, whose columns may be covered by a prefix only. */
  record Index(String name, boolean unique, List<String> columns) {}

  static TableDefinition read(Connection connection, String table) throws SQLException {
    return readAll(connection, List.of(table), "").get(0);
  }

  /** Reads them in one round trip, which also runs the statements in {@code then}. */
  static List<TableDefinition> readAll(Connection connection, List<String> tables, String then)
      throws SQLException {
    // Outside a block, the driver would be left with the flags of this sql_mode.
    StringBuilder block = new StringBuilder("BEGIN NOT ATOMIC ");
    for (String table : tables) {
      block.append("SET STATEMENT sql_mode = 0, sql_quote_show_create = 1 FOR SHOW CREATE TABLE ");
      block.append(table).append("; ");
    }
    List<TableDefinition> definitions = new ArrayList<>();
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.setFetchSize(0);
      for (boolean rows = statement.execute(block + then + " END");
          rows;
          rows = statement.getMoreResults()) {
        ResultSet row = statement.getResultSet();
        row.next();
        definitions.add(new TableDefinition(NEXT_ID.matcher(row.getString(2)).replaceAll("")));
      }
    }
    return definitions;
  }

  static TableDefinition of(Layout layout) {
    return new TableDefinition(layout.fingerprint());
  }

  boolean isTemporary() {
    return text.startsWith("CREATE TEMPORARY");
  }

  /** Whether the table is the one that the layout was read from, and is unchanged. */
  boolean confirms(Layout layout) {
    return !isTemporary() && text.equals(layout.fingerprint());
  }

  List<Index> indexes() {
    List<Index> indexes = new ArrayList<>();
    for (Span part : parts()) {
      if (part.isAny(0, "PRIMARY", "UNIQUE", "KEY")) {
        int list = part.find(at -> part.is(at, '('));
        indexes.add(
            new Index(
                part.is(0, "PRIMARY") ? "PRIMARY" : part.identifier(list - 1).text(),
                !part.is(0, "KEY"),
                part.inside(list).items().stream().map(c -> c.identifier(0).text()).toList()));
      }
    }
    return indexes;
  }

  /** The keys of the columns in whose definitions this keyword stands. */
  List<String> columnsMentioning(String keyword) {
    return parts().stream()
        .filter(part -> part.mentions(keyword))
        .map(part -> part.identifier(0).key())
        .toList();
  }

  /** What a foreign key does ON DELETE or ON UPDATE: its first word, or RESTRICT. */
  String rule(String constraint, String event) {
    for (Span part : parts()) {
      int at = part.find(event);
      if (part.is(0, "CONSTRAINT")
          && part.identifier(1).text().equals(constraint)
          && at < part.size()) {
        return part.identifier(at + 1).key();
      }
    }
    return "RESTRICT";
  }

  private List<Span> parts() {
    Span all = Syntaxes.tokens(text, SYNTAX);
    return all.inside(all.find(at -> all.is(at, '('))).items();
  }
}
