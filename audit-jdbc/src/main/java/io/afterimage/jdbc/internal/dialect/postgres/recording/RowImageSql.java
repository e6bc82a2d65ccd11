package io.afterimage.jdbc.internal.dialect.postgres.recording;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.value.ValueType;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Generates the expressions that turn a row into JSON text, independent of the session's settings.
 * For example, an image is {@code format('{"id":%s,"name":%s}', coalesce(t.id::text, 'null'),
 * coalesce(to_json(t.name), 'null'))}.
 *
 * <p>A parameter {@code row} is the table's alias in the statement. An <em>encoding</em> is the
 * name of a column's base type, such as {@code int4}, or {@code enum}.
 */
public final class RowImageSql {
  // The types that encoded() has a case for. All others are written as their text.
  private static final List<String> ENCODINGS =
      List.of(
          ("int2 int4 int8 oid bool numeric text varchar bpchar name uuid time timetz json jsonb enum"
                  + " _int2 _int4 _int8 _numeric _text _varchar _uuid float4 float8 money bytea date timestamp timestamptz")
              .split(" ", -1));

  private static final Set<String> DATE_TYPES = Set.of("date", "timestamp");
  // The types for which to_json(row) gives the same text as encoded(), whatever the settings and
  // the user's casts.
  private static final Set<String> WHOLE_ROW_TYPES =
      Set.of(
          "int2 int4 int8 bool numeric text varchar bpchar name uuid time timetz date timestamp"
              .split(" ", -1));
  // The types whose values are short. All others are written as JSON strings.
  private static final Set<String> SHORT_TYPES =
      Set.of(
          ("int2 int4 int8 oid bool numeric float4 float8 money name uuid enum"
                  + " time timetz date timestamp timestamptz")
              .split(" ", -1));

  // A function takes at most 100 arguments, and the first of format() is its pattern.
  private static final int MAX_FORMAT_VALUES = 99;

  /**
   * Generates the expression for the JSON text, or SQL NULL, of a value that may be a large
   * object's oid.
   */
  public interface LargeObjectEncoding {
    String json(AuditedTable table, Column column, String value);
  }

  private final HelperFunctions functions;
  private final LargeObjectEncoding largeObjects;

  /** For rewritten statements. */
  public RowImageSql(HelperFunctions functions) {
    this(functions, new LargeObjectSql(functions).forWrite(column -> true));
  }

  public RowImageSql(HelperFunctions functions, LargeObjectEncoding largeObjects) {
    this.functions = functions;
    this.largeObjects = largeObjects;
  }

  /** Whether the column's type is known to have its operators in pg_catalog. */
  public static boolean isBuiltIn(Column column) {
    return ENCODINGS.contains(column.encoding()) && !column.encoding().equals("enum");
  }

  /** The recorded columns as a JSON object. */
  public String image(AuditedTable table, String row) {
    List<Column> objects = table.largeObjects();
    return formatCalls(
        "{",
        table.recorded(),
        column -> Json.quote(column.name()) + ":",
        column ->
            objects.contains(column)
                ? largeObjects.json(table, column, row + "." + column.sql())
                : encoded(column, row),
        "}");
  }

  /**
   * As {@link #image}, but of the type json or text, for a statement whose guard ensures that the
   * row has exactly the layout's columns. It uses one {@code to_json(row.*)} where that gives the
   * same text. This is faster, because the server initializes every expression again for each
   * execution.
   */
  public String guardedImage(AuditedTable table, String row) {
    List<Column> columns = table.layout().columns();
    if (!table.recorded().equals(columns)
        || !columns.stream()
            .allMatch(
                column ->
                    !column.is(Column.Trait.GENERATED)
                        && WHOLE_ROW_TYPES.contains(column.encoding()))) {
      return image(table, row);
    }
    String whole = "pg_catalog.to_json(" + row + ".*)";
    List<Column> dateColumns =
        columns.stream().filter(column -> DATE_TYPES.contains(column.encoding())).toList();
    return dateColumns.isEmpty()
        ? whole
        : "CASE WHEN %s THEN %s ELSE %s END"
            .formatted(
                dateColumns.stream()
                    .map(column -> isOutsideYears1To9999(row + "." + column.sql()))
                    .collect(Collectors.joining(" OR ")),
                functions.call(
                    HelperFunction.FAR_YEARS, whole, PgText.textArray(Column.names(dateColumns))),
                whole);
  }

  /** The key as a JSON array. */
  public String key(AuditedTable table, String row) {
    return formatCalls(
        "[",
        table.key(),
        column -> "",
        column ->
            table.keyless() && !SHORT_TYPES.contains(column.encoding())
                ? cutForKey(encoded(column, row))
                : encoded(column, row),
        "]");
  }

  /** Cuts a JSON string after {@link AuditedTable#MAX_KEY_CHARACTERS}. */
  public static String cutForKey(String json) {
    return toJson(
        "pg_catalog.left(%s::pg_catalog.json OPERATOR(pg_catalog.#>>) '{}', %s)"
            .formatted(json, AuditedTable.MAX_KEY_CHARACTERS));
  }

  private String formatCalls(
      String open,
      List<Column> columns,
      Function<Column, String> label,
      Function<Column, String> value,
      String close) {
    if (columns.isEmpty()) {
      return "('" + open + close + "'::pg_catalog.text)";
    }
    List<String> calls = new ArrayList<>();
    for (int start = 0; start < columns.size(); start += MAX_FORMAT_VALUES) {
      int end = Math.min(columns.size(), start + MAX_FORMAT_VALUES);
      List<Column> part = columns.subList(start, end);
      String pattern =
          part.stream()
              .map(column -> label.apply(column).replace("%", "%%") + "%s")
              .collect(
                  Collectors.joining(
                      ",", start == 0 ? open : ",", end == columns.size() ? close : ""));
      calls.add(
          part.stream()
              .map(column -> "coalesce(" + value.apply(column) + ", 'null')")
              .collect(
                  Collectors.joining(
                      ", ", "pg_catalog.format(" + PgText.literal(pattern) + ", ", ")")));
    }
    return "(" + String.join(PgText.CONCAT, calls) + ")";
  }

  /**
   * The masked values as the text of an array, which is compared to find changes and never stored.
   */
  public String masked(AuditedTable table, String row) {
    return table.masked().stream()
        .map(column -> comparable(column.encoding(), row + "." + column.sql()))
        .collect(Collectors.joining(", ", "ARRAY[", "]::pg_catalog.text"));
  }

  // A binary value is compared by its hash. As text, it would double in size and be copied several
  // times.
  private String comparable(String encoding, String value) {
    return json(encoding, encoding.equals("bytea") ? "pg_catalog.sha256(" + value + ")" : value);
  }

  /** The old or the new half of {@link PgEntrySql#CHANGE_COLUMNS}, as a select list. */
  public String imageKeyAndMasked(AuditedTable table, String row) {
    return String.join(
        ", ",
        image(table, row),
        key(table, row),
        table.masked().isEmpty() ? "NULL::pg_catalog.text" : masked(table, row));
  }

  /**
   * For dynamic SQL: a CASE on the SQL expression {@code encoding}, whose result is the SQL text
   * that {@link #json} generates for {@code value}.
   */
  public String jsonSqlByEncoding(String encoding, String value) {
    return ENCODINGS.stream()
        .map(name -> " WHEN '" + name + "' THEN " + PgText.literal(json(name, value)))
        .collect(
            Collectors.joining(
                "\n   ",
                "CASE " + encoding,
                "\n    ELSE " + PgText.literal(json("", value)) + " END"));
  }

  /** The encoding of a type that is neither a domain nor an enum. */
  public static String encodingOf(ValueType type) {
    return switch (type.kind()) {
      case BOOLEAN -> "bool";
      case INTEGER, DECIMAL -> "numeric";
      case FLOAT -> type.isSinglePrecision() ? "float4" : "float8";
      case CHAR, TEXT -> "text";
      case BINARY -> "bytea";
      case DATE -> "date";
      case TIME -> "time";
      case TIMESTAMP -> "timestamp";
      case INSTANT -> "timestamptz";
      case UUID, JSON, OTHER -> type.sql();
    };
  }

  /** The value as JSON text, or SQL NULL. */
  public String json(String encoding, String value) {
    return encoded(encoding, value) + "::pg_catalog.text";
  }

  private String encoded(Column column, String row) {
    return encoded(column.encoding(), row + "." + column.sql());
  }

  /** As {@link #json}, but of the type json or text, whichever needs no cast. */
  private String encoded(String encoding, String value) {
    return switch (ENCODINGS.contains(encoding) ? encoding : "") {
      case "int2", "int4", "int8", "oid", "bool" -> value + "::pg_catalog.text";
      case "numeric", "text", "varchar", "bpchar", "name", "uuid", "time", "timetz" ->
          toJson(value);
      // These are written as JSON strings, which keeps a JSON null apart from SQL NULL and the text
      // as it was stored.
      case "json",
          "jsonb",
          "enum",
          "_int2",
          "_int4",
          "_int8",
          "_numeric",
          "_text",
          "_varchar",
          "_uuid" ->
          toJson(value + "::pg_catalog.text COLLATE pg_catalog.\"C\"");
      case "float4", "float8" ->
          "CASE WHEN pg_catalog.current_setting('extra_float_digits')::int OPERATOR(pg_catalog.>) 0 OR %1$s OPERATOR(pg_catalog.=) ANY ('{NaN,Infinity,-Infinity}') THEN %2$s ELSE %3$s END"
              .formatted(
                  value,
                  toJson(value) + "::pg_catalog.text",
                  functions.call(HelperFunction.TEXT, value + "::pg_catalog." + encoding));
      case "money" ->
          "pg_catalog.translate(" + functions.call(HelperFunction.TEXT, value) + ", '$,', '')";
      case "bytea" ->
          "(E'\"\\\\\\\\x' OPERATOR(pg_catalog.||) pg_catalog.encode("
              + value
              + ", 'hex') OPERATOR(pg_catalog.||) '\"')";
      case "date", "timestamp" -> withIsoYear(value, toJson(value) + "::pg_catalog.text", "");
      case "timestamptz" -> {
        String utc = "(" + value + " AT TIME ZONE 'UTC')";
        yield withIsoYear(
            utc,
            "(pg_catalog.left("
                + toJson(utc)
                + "::pg_catalog.text, -1) OPERATOR(pg_catalog.||) 'Z\"')",
            "Z");
      }
      default -> toJson(functions.call(HelperFunction.TEXT, value));
    };
  }

  private String withIsoYear(String value, String usual, String zone) {
    return "CASE WHEN %s THEN %s ELSE %s END"
        .formatted(
            isOutsideYears1To9999(value),
            functions.call(
                HelperFunction.ISO, toJson(value) + "::pg_catalog.text", "'" + zone + "'"),
            usual);
  }

  private static String isOutsideYears1To9999(String date) {
    return date
        + " OPERATOR(pg_catalog.<) '0001-01-01' OR "
        + date
        + " OPERATOR(pg_catalog.>=) '10000-01-01'";
  }

  private static String toJson(String value) {
    return "pg_catalog.to_json(" + value + ")";
  }
}
