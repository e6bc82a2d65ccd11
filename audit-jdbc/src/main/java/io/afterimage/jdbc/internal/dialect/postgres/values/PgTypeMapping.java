package io.afterimage.jdbc.internal.dialect.postgres.values;

import io.afterimage.jdbc.internal.dialect.postgres.driver.SystemQuery;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.spi.TypeMapping;
import io.afterimage.jdbc.internal.spi.common.EqualityOperator;
import io.afterimage.jdbc.internal.spi.optional.DefinitionReader;
import io.afterimage.jdbc.internal.spi.optional.LargeObjectStore;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.value.LosslessFit;
import io.afterimage.jdbc.internal.value.TypeName;
import io.afterimage.jdbc.internal.value.ValueType;
import io.afterimage.jdbc.internal.value.ValueType.Kind;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Maps PostgreSQL's types to the library's. Values are bound as text, from which every type can be
 * cast.
 */
public final class PgTypeMapping implements TypeMapping {
  // Follows domains and arrays down to their base type.
  private static final String PLAIN_TYPE =
      """
      WITH RECURSIVE chain (id, modifier, in_array, depth) AS (SELECT ?::oid, -1, false, 0
        UNION ALL SELECT CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END,
          CASE WHEN typtype = 'd' THEN typtypmod ELSE modifier END, in_array OR typtype <> 'd', depth + 1
        FROM chain JOIN pg_type t ON t.oid = id WHERE typtype = 'd' OR (typelem <> 0 AND typlen = -1 AND typstorage <> 'p'))
      SELECT CASE WHEN typtype <> 'b' AND typnamespace <> 'pg_catalog'::regnamespace OR typname LIKE 'reg%' THEN 'text'
          WHEN in_array THEN typnamespace::regnamespace || '.' || quote_ident(typname)
          WHEN depth = 0 THEN NULL
          ELSE format_type(id, modifier) END, in_array, typnamespace = 'pg_catalog'::regnamespace, format_type(id, -1)
      FROM chain JOIN pg_type t ON t.oid = id ORDER BY depth DESC LIMIT 1""";
  // The equality operator of the base type's default B-tree index, for a type that is not built in.
  // A bare = may not be on the search path, or may resolve to that of text, which misses rows and
  // cannot use the index.
  private static final String EQUALITY =
      """
      WITH RECURSIVE base AS (SELECT * FROM pg_type WHERE oid = ?::oid
        UNION ALL SELECT t.* FROM base JOIN pg_type t ON t.oid = base.typbasetype)
      SELECT coalesce((SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)
          FROM pg_opclass JOIN pg_am am ON am.oid = opcmethod AND amname = 'btree'
            JOIN pg_amop ON amopfamily = opcfamily AND amoplefttype = opcintype
              AND amoprighttype = opcintype AND amopstrategy = 3
            JOIN pg_operator o ON o.oid = amopopr
          WHERE opcdefault AND opcintype = base.oid), '='), '::' || format_type(base.oid, -1)
      FROM base WHERE typbasetype = 0 AND typnamespace <> 'pg_catalog'::regnamespace""";

  // Whether a B-tree can index the base type. An array or a composite does not count, because
  // comparing one fails if an element has no equality.
  private static final String HAS_EQUALITY =
      """
      WITH RECURSIVE base AS (SELECT * FROM pg_type WHERE oid = ?::oid
        UNION ALL SELECT t.* FROM base JOIN pg_type t ON t.oid = base.typbasetype)
      SELECT typtype IN ('e', 'r') OR base.oid IN ('varchar'::regtype, 'cidr'::regtype)
        OR EXISTS (SELECT FROM pg_opclass JOIN pg_am am ON am.oid = opcmethod AND amname = 'btree'
          WHERE opcdefault AND opcintype = base.oid)
      FROM base WHERE typbasetype = 0""";

  private static final Pattern YEAR_OUTSIDE_1_TO_9999 =
      Pattern.compile("([+-]\\d+|0000)(-\\d\\d-.*)");
  private static final Pattern INVALID_DATE_OR_TIME =
      Pattern.compile("\\d{4}-(00|\\d\\d-00).*|(-\\d+|\\d{3,}|2[5-9]|[3-9]\\d):.*|24:(?!00:00$).*");

  @Override
  public ValueType type(String sql) {
    TypeName name = TypeName.of(sql);
    return switch (name.words()) {
      case "text", "bpchar" -> name.sized(Kind.TEXT, ValueType.ANY);
      case "bytea" -> name.sized(Kind.BINARY, ValueType.ANY);
      // jsonb holds less than json: it drops duplicate keys, and rejects an escaped NUL.
      case "jsonb" -> name.sized(Kind.JSON, ValueType.ANY - 1).in(sql);
      case "oid" -> name.sized(Kind.OTHER, 0).in(ValueType.LARGE_OBJECT);
      default -> name.standard();
    };
  }

  // An array's elements get no length limit, so that the copy need not be altered when they are
  // widened.
  @Override
  public ValueType forCopy(Connection connection, String sql) throws SQLException {
    if (type(sql).kind() != Kind.OTHER) {
      return type(sql);
    }
    Jdbc.RowReader<String> plain =
        row -> {
          String element = Objects.toString(row.getString(1), sql);
          boolean builtIn = row.getBoolean(3) && !element.equals("text");
          return row.getBoolean(2) ? (builtIn ? row.getString(4) : element) + "[]" : element;
        };
    long id = idOf(connection, sql);
    return type(
        SystemQuery.list(connection, PLAIN_TYPE, plain, id).stream().findFirst().orElse("text"));
  }

  // The name must be resolved on the application's search path, so this is no SystemQuery.
  private static long idOf(Connection connection, String type) throws SQLException {
    return Jdbc.one(
        connection, "SELECT pg_catalog.to_regtype(?)::pg_catalog.oid", row -> row.getLong(1), type);
  }

  @Override
  public EqualityOperator equality(Connection connection, String sql) throws SQLException {
    if (type(sql).kind() != Kind.OTHER) {
      return EqualityOperator.PLAIN;
    }
    Jdbc.RowReader<EqualityOperator> reader =
        row -> new EqualityOperator(row.getString(1), row.getString(2));
    return SystemQuery.list(connection, EQUALITY, reader, idOf(connection, sql)).stream()
        .findFirst()
        .orElse(EqualityOperator.PLAIN);
  }

  @Override
  public List<String> exactMatch(Connection connection, String column, ValueType type)
      throws SQLException {
    String sameText =
        "%s::pg_catalog.text COLLATE pg_catalog.\"C\" = (%s)::pg_catalog.text"
            .formatted(column, marker(type));
    String equal = equality(connection, type.sql()).of(column, marker(type));
    return switch (type(type.sql()).kind()) {
      case JSON -> List.of(sameText);
      case TEXT, CHAR, DECIMAL, FLOAT -> List.of(equal, sameText);
      case OTHER ->
          SystemQuery.test(connection, HAS_EQUALITY, idOf(connection, type.sql()))
              ? List.of(equal, sameText)
              : List.of(sameText);
      default -> List.of(equal);
    };
  }

  @Override
  public boolean keepsSpelling(ValueType type) {
    return switch (type.kind()) {
      case FLOAT -> true;
      case DECIMAL -> type.size() == ValueType.ANY;
      case JSON -> type.family().isEmpty();
      default -> false;
    };
  }

  @Override
  public ValueType nearest(ValueType type) {
    return type(
        TypeName.standardFor(type, 1000, 6)
            .orElse(
                switch (type.kind()) {
                  case DECIMAL -> "numeric";
                  case BINARY -> "bytea";
                  case JSON -> "json";
                  default -> "text";
                }));
  }

  @Override
  public String marker(ValueType type) {
    return cast(type, "?::pg_catalog.text");
  }

  /** Casts an SQL expression, whose value is in the server's own text form, to the type. */
  public static String cast(ValueType type, String text) {
    // An image has a money value with two decimals, whatever the locale's number of decimals is.
    return type.sql().equals("money")
        ? "(" + text + "::numeric * 10::numeric ^ (2 - scale(0::money::numeric)))::money"
        : text + "::" + type.sql();
  }

  public static boolean hasYear(ValueType type) {
    return type.kind() == Kind.DATE || type.kind() == Kind.TIMESTAMP || type.kind() == Kind.INSTANT;
  }

  @Override
  public Optional<Object> parameter(Connection connection, ValueType type, Object value) {
    boolean temporal = hasYear(type) || type.kind() == Kind.TIME;
    return LosslessFit.into(type, value)
        .map(
            fitting ->
                type.kind() == Kind.INTEGER
                    ? ((BigDecimal) fitting).toBigInteger().toString()
                    : LosslessFit.text(fitting))
        .filter(
            text ->
                text.indexOf('\0') < 0
                    && !(temporal && INVALID_DATE_OR_TIME.matcher(text).matches()))
        .map(text -> hasYear(type) ? withEra(text) : text);
  }

  /**
   * Converts an ISO 8601 year to the server's form: {@code -0043-03-15} becomes {@code 0044-03-15
   * BC}.
   */
  private static String withEra(String date) {
    Matcher parts = YEAR_OUTSIDE_1_TO_9999.matcher(date);
    if (!parts.matches()) {
      return date;
    }
    long year = Long.parseLong(parts.group(1));
    return String.format(
        Locale.ROOT, "%04d%s%s", year > 0 ? year : 1 - year, parts.group(2), year > 0 ? "" : " BC");
  }

  @Override
  public Optional<LargeObjectStore> largeObjects() {
    return Optional.of(new PgLargeObjectStore());
  }

  @Override
  public Optional<DefinitionReader> definitions() {
    return Optional.of(new PgDefinitionReader());
  }

  @Override
  public String literal(String text) {
    return PgText.literal(text);
  }

  @Override
  public Instant now(Connection connection) throws SQLException {
    return Jdbc.one(connection, "SELECT pg_catalog.clock_timestamp()", row -> Jdbc.instant(row, 1));
  }
}
