package io.afterimage.jdbc.internal.dialect.h2.metadata;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Column.Trait;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.dialect.h2.sql.H2PrivilegeProbe;
import io.afterimage.jdbc.internal.dialect.h2.sql.TextQuery;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads the columns and keys of tables. */
public final class H2LayoutReader {
  private static final String COLUMNS =
      """
      SELECT COLUMN_NAME, DATA_TYPE_SQL(TABLE_SCHEMA, TABLE_NAME, 'TABLE', DTD_IDENTIFIER),
        UPPER(DATA_TYPE), IS_GENERATED, IS_IDENTITY, IS_VISIBLE, DEFAULT_ON_NULL,
        COALESCE(GENERATION_EXPRESSION, COLUMN_DEFAULT), COLUMN_ON_UPDATE,
        DOMAIN_SCHEMA, DOMAIN_NAME, IS_NULLABLE
      FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?
      ORDER BY ORDINAL_POSITION""";
  private static final String DOMAIN =
      """
      SELECT DOMAIN_DEFAULT, DOMAIN_ON_UPDATE, PARENT_DOMAIN_SCHEMA, PARENT_DOMAIN_NAME
      FROM INFORMATION_SCHEMA.DOMAINS WHERE DOMAIN_SCHEMA = ? AND DOMAIN_NAME = ?""";

  // H2 evaluates a constant default in advance, and prints it as literals and casts. Once strings
  // and type names are removed, any word but those listed here means that it is not constant.
  private static final Pattern STRINGS_AND_TYPES = Pattern.compile("'[^']*+'|\\bAS [^)]*+");
  private static final Pattern NON_CONSTANT_WORD =
      Pattern.compile(
          "\"|@|\\b(?!(?:TRUE|FALSE|NULL|UNKNOWN|DATE|TIME|TIMESTAMP|WITH|ZONE|INTERVAL|YEAR|MONTH"
              + "|DAY|HOUR|MINUTE|SECOND|TO|X|U|JSON|UUID|GEOMETRY|ARRAY|ROW|CAST|POWER|SQRT)\\b)[A-Z_]");

  private H2LayoutReader() {}

  public static Map<Long, TableLayout> read(Connection connection, Collection<Relation> tables)
      throws SQLException {
    Map<Long, TableLayout> layouts = new HashMap<>();
    for (Relation table : tables) {
      List<Column> columns = new ArrayList<>();
      Set<String> notNull = new HashSet<>();
      for (String[] row : TextQuery.read(connection, COLUMNS, table.schema(), table.name())) {
        if (row[11].equals("NO")) {
          notNull.add(row[0]);
        }
        columns.add(
            new Column(row[0], columns.size() + 1, row[1], row[2], traits(connection, row)));
      }
      List<String> key = KeyColumns.primary(connection, table);
      if (!columns.isEmpty() && Column.names(columns).containsAll(key)) {
        layouts.put(
            table.id(),
            new TableLayout(
                columns,
                /* fixedPositions= */ false,
                key,
                KeyColumns.unique(connection, table).stream().filter(notNull::containsAll).toList(),
                "",
                whyUnreadable(connection, table),
                null,
                /* rowSecurity= */ false,
                null));
      }
    }
    return layouts;
  }

  private static @Nullable String whyUnreadable(Connection connection, Relation table)
      throws SQLException {
    try {
      return H2PrivilegeProbe.maySelect(connection, table.sql())
          ? null
          : "the database user lacks SELECT on it";
    } catch (SQLException e) {
      // The table has just been dropped or is being replaced. The catalog's version has changed
      // too, so the layout will be read again.
      if (String.valueOf(e.getSQLState()).startsWith("42S")) {
        return "it is being altered";
      }
      throw e;
    }
  }

  private static Set<Trait> traits(Connection connection, String[] column) throws SQLException {
    String defaultExpression = column[7];
    String onUpdate = column[8];
    List<String[]> domain = domain(connection, column[9], column[10]);
    for (; !domain.isEmpty(); domain = domain(connection, domain.get(0)[2], domain.get(0)[3])) {
      defaultExpression = defaultExpression.isEmpty() ? domain.get(0)[0] : defaultExpression;
      onUpdate = onUpdate.isEmpty() ? domain.get(0)[1] : onUpdate;
    }
    Map<Trait, Boolean> traits =
        Map.of(
            Trait.GENERATED, column[3].equals("ALWAYS"),
            Trait.IDENTITY, column[4].equals("YES"),
            Trait.INVISIBLE, column[5].equals("FALSE"),
            Trait.DEFAULT_ON_NULL, column[6].equals("TRUE"),
            Trait.COMPUTED_DEFAULT, !isConstant(defaultExpression),
            Trait.SET_ON_UPDATE, !onUpdate.isEmpty());
    return traits.keySet().stream().filter(traits::get).collect(Collectors.toUnmodifiableSet());
  }

  private static List<String[]> domain(Connection connection, String schema, String name)
      throws SQLException {
    return name.isEmpty() ? List.of() : TextQuery.read(connection, DOMAIN, schema, name);
  }

  private static boolean isConstant(String expression) {
    return !NON_CONSTANT_WORD.matcher(STRINGS_AND_TYPES.matcher(expression).replaceAll(" ")).find();
  }
}
