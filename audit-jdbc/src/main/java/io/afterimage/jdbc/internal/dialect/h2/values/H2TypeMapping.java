package io.afterimage.jdbc.internal.dialect.h2.values;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.dialect.h2.driver.H2Session;
import io.afterimage.jdbc.internal.spi.TypeMapping;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.value.LosslessFit;
import io.afterimage.jdbc.internal.value.TypeName;
import io.afterimage.jdbc.internal.value.ValueEquality;
import io.afterimage.jdbc.internal.value.ValueType;
import io.afterimage.jdbc.internal.value.ValueType.Kind;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.h2.message.DbException;
import org.h2.value.TypeInfo;
import org.h2.value.Value;

/**
 * Maps H2's column types to the library's {@link ValueType}s, and prepares values for binding.
 * Values are bound as H2's own {@link Value} objects, because Java's types cannot represent all of
 * them.
 */
public final class H2TypeMapping implements TypeMapping {
  private static final int MAX_PRECISION = 100_000;

  private final Map<String, TypeInfo> parsed = new ConcurrentHashMap<>();

  @Override
  public ValueType type(String sql) {
    TypeName name = TypeName.of(sql);
    return switch (name.words()) {
      case "tinyint" -> name.sized(Kind.INTEGER, 8);
      case "numeric", "decimal" -> name.decimal(MAX_PRECISION);
      case "decfloat" -> name.numbers().isEmpty() ? name.decimal(ValueType.ANY) : name.standard();
      case "varchar_ignorecase" -> name.sized(Kind.TEXT, name.first(ValueType.ANY));
      case "time" -> name.timed(Kind.TIME, 0);
      default -> name.standard();
    };
  }

  @Override
  public ValueType forCopy(Connection connection, String sql) {
    return sql.startsWith("ENUM(") && sql.endsWith(")") ? nearest(ValueType.TEXT) : type(sql);
  }

  // JSON is stored as text, as in the trail, because H2's JSON type reformats what it is given.
  @Override
  public ValueType nearest(ValueType type) {
    return type(
        TypeName.standardFor(type, MAX_PRECISION, 9)
            .orElse(
                switch (type.kind()) {
                  case DECIMAL -> "decfloat";
                  case BINARY -> "binary varying";
                  default -> "character varying";
                })
            .toUpperCase(Locale.ROOT));
  }

  @Override
  public Optional<Object> parameter(Connection connection, ValueType type, Object value)
      throws SQLException {
    Optional<Object> fitting = LosslessFit.into(type, value);
    if (fitting.isEmpty()) {
      return fitting;
    }
    H2Session session = H2Session.of(connection);
    TypeInfo info = typeInfo(connection, type.sql());
    try {
      Value decoded =
          ValueDecoder.decode(fitting.get(), info, session.connection())
              .convertForAssignTo(info, session.connection(), "");
      // For the other kinds of type, LosslessFit has already rejected values that H2 would round or
      // pad.
      boolean exact =
          (type.kind() != Kind.OTHER && type.kind() != Kind.BINARY)
              || ValueEquality.test(
                  Json.readObject("{\"v\":" + ValueEncoder.encode(decoded, info) + "}").get("v"),
                  value);
      return exact ? Optional.of(session.bindable(decoded)) : Optional.empty();
    } catch (DbException | IllegalArgumentException | ArithmeticException e) {
      return Optional.empty();
    }
  }

  @Override
  public List<String> exactMatch(Connection connection, String column, ValueType type) {
    // With "=", an array or a row that contains NULL would not equal itself.
    String equal = column + " IS NOT DISTINCT FROM ?";
    String bytes = "STRINGTOUTF8(CAST(%s AS CHARACTER VARYING))";
    // Equal values of these types can differ in letter case, in trailing spaces or in their offset.
    boolean comparesLoosely = type.isText() || type.sql().matches("(?s).*(CHAR|TIME ZONE).*");
    return comparesLoosely && !type.sql().contains("JAVA_OBJECT")
        ? List.of(equal, bytes.formatted(column) + " = " + bytes.formatted("?"))
        : List.of(equal);
  }

  // An instant keeps its offset.
  @Override
  public boolean keepsSpelling(ValueType type) {
    return type.kind() == Kind.INSTANT;
  }

  private TypeInfo typeInfo(Connection connection, String type) throws SQLException {
    TypeInfo info = parsed.get(type);
    if (info == null) {
      info =
          Jdbc.one(
              connection, "SELECT CAST(NULL AS " + type + ")", row -> H2Row.types(row, 0).get(0));
      parsed.put(type, info);
    }
    return info;
  }

  @Override
  public Instant now(Connection connection) throws SQLException {
    return H2Session.of(connection).now().toInstant();
  }
}
