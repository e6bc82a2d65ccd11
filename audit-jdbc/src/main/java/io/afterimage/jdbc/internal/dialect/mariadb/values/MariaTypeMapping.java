package io.afterimage.jdbc.internal.dialect.mariadb.values;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.internal.dialect.mariadb.sql.Cleanup;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.spi.TypeMapping;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.sql.SqlWork;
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
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Maps the column types to the library's {@link ValueType}s, and prepares values for binding. */
public record MariaTypeMapping(Server server) implements TypeMapping {
  // With these modes, a zero stays a zero in an AUTO_INCREMENT column, and a value that is too long
  // is an error.
  private static final String SQL_MODE = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO";
  private static final String UNICODE = " CHARACTER SET utf8mb4 COLLATE utf8mb4_bin";
  private static final Pattern CHARSET = Pattern.compile(" CHARACTER SET (\\w+) COLLATE \\w+$");
  private static final Pattern FOUR_DIGIT_YEAR = Pattern.compile("\\d{4}-.*");
  private static final Map<String, Integer> INTEGER_BITS =
      Map.of("tinyint", 8, "smallint", 16, "mediumint", 24, "int", 32, "bigint", 64);
  private static final Map<String, Long> MAX_BYTES_BY_PREFIX =
      Map.of("tiny", 255L, "", 65_535L, "medium", 16_777_215L, "long", ValueType.ANY);

  @Override
  public ValueType type(String sql) {
    TypeName name = TypeName.of(sql);
    String word = dataType(sql);
    String sign = name.words().contains(" unsigned") ? ValueType.UNSIGNED : "";
    Matcher set = CHARSET.matcher(sql);
    String charset = set.find() && !set.group(1).equals("utf8mb4") ? set.group(1) : "";
    Integer bits = INTEGER_BITS.get(word);
    Long bytes =
        word.matches(".*(text|blob)")
            ? MAX_BYTES_BY_PREFIX.get(word.substring(0, word.length() - 4))
            : null;
    if (bits != null) {
      return name.sized(Kind.INTEGER, bits).in(sign);
    } else if (bytes != null) {
      // TEXT types are limited in bytes and not in characters, which the suffix " bytes" marks.
      return word.endsWith("blob")
          ? name.sized(Kind.BINARY, bytes)
          : name.sized(Kind.TEXT, bytes).in(bytes == ValueType.ANY ? charset : charset + " bytes");
    }
    return switch (word) {
      case "bit" -> name.sized(Kind.INTEGER, name.first(1)).in(ValueType.UNSIGNED);
      case "decimal" -> name.decimal(10).in(sign);
      case "float", "double" ->
          name.sized(Kind.FLOAT, word.equals("float") ? 24 : 53)
              .in(name.words().equals(word) && name.numbers().isEmpty() ? "" : sql);
      case "char", "varchar" ->
          name.sized(word.equals("char") ? Kind.CHAR : Kind.TEXT, name.first(1)).in(charset);
      case "binary" -> name.sized(Kind.BINARY, name.first(1)).in(sql);
      case "varbinary" -> name.sized(Kind.BINARY, name.first(1));
      case "date" -> name.sized(Kind.DATE, 0);
      case "time" -> name.timed(Kind.TIME, 0);
      case "datetime" -> name.timed(Kind.TIMESTAMP, 0).in(ValueType.UTC);
      case "timestamp" -> name.timed(Kind.INSTANT, 0);
      case "json" -> name.sized(Kind.JSON, 0);
      case "uuid" -> name.sized(Kind.UUID, 0);
      default -> name.sized(Kind.OTHER, 0);
    };
  }

  /** The bare type name, as in information_schema's DATA_TYPE: "varchar" for "VARCHAR(20)". */
  public static String dataType(String sql) {
    return sql.split("[ (]", 2)[0].toLowerCase(Locale.ROOT);
  }

  @Override
  public ValueType forCopy(Connection connection, String sql) {
    return Set.of("enum", "set").contains(dataType(sql)) ? nearest(ValueType.TEXT) : type(sql);
  }

  @Override
  public ValueType nearest(ValueType type) {
    int seconds = Math.min(type.scale(), 6);
    return type(
        switch (type.kind()) {
          case BOOLEAN -> "tinyint(1)";
          case FLOAT -> type.isSinglePrecision() ? "float" : "double";
          case BINARY -> "longblob";
          // DATETIME is used because TIMESTAMP ends in 2038.
          case TIMESTAMP, INSTANT -> seconds == 0 ? "datetime" : "datetime(" + seconds + ")";
          case TIME -> seconds == 0 ? "time" : "time(" + seconds + ")";
          case DECIMAL -> type.scale() <= 30 ? standard(type, "decimal(65,30)") : "decimal(65,30)";
          // MariaDB's UUID type rejects some valid UUIDs.
          case UUID -> "varchar(36)" + UNICODE;
          case TEXT, CHAR ->
              (type.size() <= 64 ? "varchar(" + type.size() + ")" : "longtext") + UNICODE;
          default -> standard(type, "longtext" + UNICODE);
        });
  }

  // Spells the type as information_schema does, because ColumnEncoding.ofType expects that.
  private static String standard(ValueType type, String otherwise) {
    return TypeName.standardFor(type, 65, 6)
        .orElse(otherwise)
        .replace("integer", "int")
        .replace("numeric", "decimal");
  }

  @Override
  public Optional<Object> parameter(Connection connection, ValueType type, Object value) {
    return LosslessFit.into(type, value).map(fitting -> bindable(type, fitting));
  }

  @Override
  public List<String> exactMatch(Connection connection, String column, ValueType type) {
    String equal = column + " = ?";
    String bytes = "CAST(CONVERT(%s USING utf8mb4) AS BINARY)";

    return switch (type.kind()) {
      case TEXT -> List.of(equal, bytes.formatted(column) + " = " + bytes.formatted("?"));
      case CHAR ->
          List.of(
              column + " = RTRIM(?)",
              bytes.formatted(column) + " = " + bytes.formatted("RTRIM(?)"));
      case JSON -> List.of(bytes.formatted(column) + " = " + bytes.formatted("CAST(? AS JSON)"));
      // A spatial value cannot be compared as it is.
      case OTHER ->
          ColumnEncoding.ofType(dataType(type.sql())) == ColumnEncoding.BINARY
              ? List.of("CAST(" + column + " AS BINARY) = ?")
              : List.of(equal);
      default -> List.of(equal);
    };
  }

  private static @Nullable Object bindable(ValueType type, Object value) {
    return switch (ColumnEncoding.ofType(dataType(type.sql()))) {
      case INTEGER, DECIMAL -> value instanceof BigDecimal ? value : null;
      // The server compares a FLOAT as a double, so the value is first rounded as the column would
      // round it.
      case FLOAT -> value instanceof Number number ? (double) number.floatValue() : null;
      case DOUBLE -> value instanceof Number number ? number.doubleValue() : null;
      case TEXT, LABEL, TIME -> LosslessFit.text(value);
      case BINARY -> LosslessFit.into(ValueType.BYTES, value).map(LosslessFit::bytes).orElse(null);
      case DATE, DATETIME -> withFourDigitYear((String) value);
      case TIMESTAMP -> withFourDigitYear(LosslessFit.inUtc((String) value));
    };
  }

  private static @Nullable String withFourDigitYear(@Nullable String moment) {
    return moment != null && FOUR_DIGIT_YEAR.matcher(moment).matches()
        ? moment.replace('T', ' ')
        : null;
  }

  @Override
  public String withFixedSettings(String statement) {
    return server.withSettings(
        Map.of("time_zone", "'+00:00'", "sql_mode", "'" + SQL_MODE + "'"), statement);
  }

  @Override
  public <T> T withFixedSession(Connection connection, SqlWork<T> work) throws SQLException {
    String set = "SET time_zone = ?, sql_mode = ?";
    List<String> previous =
        Jdbc.one(
            connection,
            "SELECT @@time_zone, @@sql_mode",
            row -> List.of(row.getString(1), row.getString(2)));
    // NO_BACKSLASH_ESCAPES is kept, because the driver goes on escaping strings as before.
    Jdbc.update(
        connection,
        set,
        "+00:00",
        SQL_MODE
            + (previous.get(1).contains("NO_BACKSLASH_ESCAPES") ? ",NO_BACKSLASH_ESCAPES" : ""));
    try (Cleanup restore = () -> Jdbc.update(connection, set, previous.toArray())) {
      return work.run();
    }
  }

  @Override
  public String literal(String text) {
    return MariaText.literal(text);
  }

  @Override
  public Instant now(Connection connection) throws SQLException {
    return Jdbc.one(connection, "SELECT " + MariaText.NOW, row -> Jdbc.instant(row, 1));
  }

  @Override
  public Object time(Instant instant) {
    return requireNonNull(LosslessFit.inUtc(LosslessFit.of(instant))).replace('T', ' ');
  }
}
