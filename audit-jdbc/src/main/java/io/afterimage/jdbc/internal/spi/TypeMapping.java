package io.afterimage.jdbc.internal.spi;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.TableDefinition;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.spi.common.EqualityOperator;
import io.afterimage.jdbc.internal.spi.optional.DefinitionReader;
import io.afterimage.jdbc.internal.spi.optional.LargeObjectStore;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Describes an engine's types, and converts the values of images back into statement parameters.
 */
public interface TypeMapping {
  /** Parses a type as the catalog reports it in {@link Column#type}. */
  ValueType type(String sql);

  /**
   * The type for a change table's copy of a column. It must have no constraints and depend on no
   * user-defined type, so an enum becomes text.
   */
  ValueType forCopy(Connection connection, String sql) throws SQLException;

  /** This engine's closest match for a type from any engine. The match may hold fewer values. */
  ValueType nearest(ValueType type);

  /**
   * The SQL expression, with one {@code ?}, to which a {@link #parameter} of this type is bound.
   */
  default String marker(ValueType type) {
    return "?";
  }

  /**
   * How to compare a key column of this type with a value. {@code sql} is the {@link Column#type}.
   */
  default EqualityOperator equality(Connection connection, String sql) throws SQLException {
    return EqualityOperator.PLAIN;
  }

  /**
   * The conditions that all hold only if a column has exactly a given value, whatever its collation
   * and even if its type has no equality. Each has one {@link #marker} for that value. They let the
   * database use an index on the column.
   *
   * @param column the column's quoted name
   */
  default List<String> exactMatch(Connection connection, String column, ValueType type)
      throws SQLException {
    return List.of(column + " = " + marker(type));
  }

  /** Whether {@link #exactMatch} tells apart two spellings of one value, such as 1.0 and 1.00. */
  default boolean keepsSpelling(ValueType type) {
    return false;
  }

  /**
   * Converts a value from an image into the object to bind. It is empty if the type cannot hold the
   * value exactly.
   */
  Optional<Object> parameter(Connection connection, ValueType type, Object value)
      throws SQLException;

  /**
   * Wraps a statement so that settings such as the session's time zone do not affect how it reads
   * its parameters.
   */
  default String withFixedSettings(String statement) {
    return statement;
  }

  /**
   * Runs work with those settings fixed for the whole session. This is for writes that may be
   * audited, since capture refuses a statement that brings its own settings.
   */
  default <T> T withFixedSession(Connection connection, SqlWork<T> work) throws SQLException {
    return work.run();
  }

  /** Present if some type {@linkplain ValueType#isLargeObject refers to large objects}. */
  default Optional<LargeObjectStore> largeObjects() {
    return Optional.empty();
  }

  /** Present if the catalog gives permanent numbers to columns and to the members of types. */
  default Optional<DefinitionReader> definitions() {
    return Optional.empty();
  }

  /**
   * The definitions of those tables that exist; empty if the engine has no {@link #definitions}.
   */
  default Map<TableId, TableDefinition> definitionsOf(Connection connection, List<TableId> tables)
      throws SQLException {
    DefinitionReader catalog = definitions().orElse(null);
    return catalog == null ? Map.of() : catalog.read(connection, tables);
  }

  /** The text as an SQL string literal. */
  default String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }

  /** The current time on the database's clock, even inside a transaction. */
  Instant now(Connection connection) throws SQLException;

  /** The object to bind for a time column of the library's own tables. */
  default Object time(Instant instant) {
    return instant.truncatedTo(ChronoUnit.MICROS).atOffset(ZoneOffset.UTC);
  }
}
