package io.afterimage.jdbc.internal.apply;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.spi.TypeMapping;
import io.afterimage.jdbc.internal.spi.common.EqualityOperator;
import io.afterimage.jdbc.internal.value.ImageValue;
import io.afterimage.jdbc.internal.value.LargeObjectValue;
import io.afterimage.jdbc.internal.value.LosslessFit;
import io.afterimage.jdbc.internal.value.ValueEquality;
import io.afterimage.jdbc.internal.value.ValueType;
import io.afterimage.jdbc.internal.value.ValueType.Kind;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.time.temporal.Temporal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A column of a live table. It binds and compares image values, which may come from another
 * database engine.
 */
record LiveColumn(
    TableId table, Column column, ValueType type, EqualityOperator equality, TypeMapping values) {
  static LiveColumn of(Connection connection, TypeMapping values, TableId table, Column column)
      throws SQLException {
    ValueType plain = values.forCopy(connection, column.type()).named(column.type());
    return new LiveColumn(
        table,
        column,
        plain.kind() == Kind.TIMESTAMP ? plain.in(ValueType.UTC) : plain,
        values.equality(connection, column.type()),
        values);
  }

  String name() {
    return column.name();
  }

  boolean isWritable() {
    return !column.is(Column.Trait.GENERATED);
  }

  String marker() {
    return values.marker(type);
  }

  /**
   * Converts an image value to a JDBC parameter. Throws if the value would be rounded or truncated.
   */
  @Nullable Object parameter(Connection connection, @Nullable Object value) throws SQLException {
    if (value == null) {
      return null;
    }
    LargeObjectValue object = LargeObjectValue.of(value);
    if (object != null && object.content() == null) {
      throw new SQLDataException(
          "The trail lacks the content of the large object for the column %s of %s."
              .formatted(name(), table),
          "22000");
    }
    return values
        .parameter(connection, type, plain(value))
        .orElseThrow(
            () ->
                new SQLDataException(
                    "A value does not fit the column %s of %s, whose type is %s."
                        .formatted(name(), table, column.type()),
                    "22000"));
  }

  /** Whether the column holds what writing the wanted value would leave in it. */
  boolean holds(@Nullable Object live, @Nullable Object wanted) {
    if (live == null || wanted == null) {
      return live == null && wanted == null;
    }
    LargeObjectValue object = LargeObjectValue.of(live);
    String content = largeObjectContent(wanted);
    if (object != null && object.content() != null && content != null) {
      // A replica may have the object under another OID, so compare the content.
      return content.equals(object.content());
    } else if (LargeObjectValue.of(wanted) != null
        && LosslessFit.text(live).equals(LosslessFit.text(LargeObjectValue.oidOrValue(wanted)))) {
      // The object has been unlinked, or the row was copied when entries had only OIDs.
      return true;
    }
    Object expected = LosslessFit.into(type, plain(wanted)).orElse(wanted);
    return ValueEquality.test(live, expected)
        || ValueEquality.test(comparable(live), comparable(expected));
  }

  /**
   * Returns the content of the large object that this column needs for the value, in an image's
   * binary form, or null if it needs none. Another engine's BLOB or CLOB also becomes a large
   * object.
   */
  @Nullable String largeObjectContent(@Nullable Object value) {
    if (!type.isLargeObject() || !(LargeObjectValue.contentOrValue(value) instanceof String text)) {
      return null;
    }
    return LosslessFit.into(ValueType.BYTES, text).isPresent()
        ? text
        : (String) ImageValue.of(text.getBytes(StandardCharsets.UTF_8));
  }

  boolean isTime() {
    return type.kind() == Kind.TIMESTAMP || type.kind() == Kind.INSTANT || type.kind() == Kind.DATE;
  }

  /** Returns a text that is the same for equal values, such as 1.0 and 1. */
  @Nullable String canonical(@Nullable Object value) {
    if (value == null) {
      return null;
    }
    Object plain = plain(value);
    Object stored = LosslessFit.into(type, plain).orElse(plain);
    return String.valueOf(
        comparable(
            stored instanceof BigDecimal number && !type.isText()
                ? number.stripTrailingZeros()
                : stored));
  }

  /** Like {@link #canonical}, but keeps any difference that {@link TypeMapping#exactMatch} sees. */
  @Nullable String exact(@Nullable Object value) {
    if (value == null) {
      return null;
    } else if (values.keepsSpelling(type)
        && (type.kind() != Kind.FLOAT || value instanceof Double)) {
      return LosslessFit.text(plain(value));
    } else if (type.kind() == Kind.JSON) {
      return Json.write(sorted(parsed(LosslessFit.text(plain(value)))));
    }
    return canonical(value);
  }

  // Some types of JSON put an object's members in an order of their own.
  private static @Nullable Object sorted(@Nullable Object json) {
    if (json instanceof Map<?, ?> members) {
      Map<String, @Nullable Object> sorted = new TreeMap<>();
      members.forEach((name, value) -> sorted.put(String.valueOf(name), sorted(value)));
      return sorted;
    } else if (json instanceof List<?> items) {
      List<@Nullable Object> sorted = new ArrayList<>();
      items.forEach(item -> sorted.add(sorted(item)));
      return sorted;
    }
    return json;
  }

  private @Nullable Object comparable(Object value) {
    if (value instanceof Number number && type.kind() == Kind.FLOAT) {
      // Adding 0.0 turns negative zero into zero, since not every database keeps the sign.
      return (type.size() <= 24 ? (double) number.floatValue() : number.doubleValue()) + 0.0;
    }
    String text = LosslessFit.text(value);
    return switch (type.kind()) {
      case CHAR -> text.replaceFirst(" +$", "");
      case INSTANT -> Objects.requireNonNullElse(LosslessFit.inUtc(text), text);
      case UUID -> text.toLowerCase(Locale.ROOT);
      // Some types store JSON in a form of their own.
      case JSON -> parsed(text);
      default -> text;
    };
  }

  private static @Nullable Object parsed(String json) {
    try {
      return Json.readObject("{\"v\":" + json + "}").get("v");
    } catch (IllegalArgumentException e) {
      return json;
    }
  }

  private Object plain(Object value) {
    LargeObjectValue object = LargeObjectValue.of(value);
    if (object != null) {
      return contentOrOid(object);
    }
    return value instanceof Temporal ? truncated(value) : value;
  }

  /**
   * Returns what this column stores of a large object. A text column gets content that is not valid
   * text as hex, like any binary value.
   */
  private Object contentOrOid(LargeObjectValue object) {
    String content = object.content();
    if (content == null || !(type.isText() || type.kind() == Kind.BINARY)) {
      return object.oid();
    }
    return type.isText() ? Objects.requireNonNullElse(object.text(), content) : content;
  }

  /**
   * A time that a replica's ChangeHandler has set is truncated to the column's precision instead of
   * being refused.
   */
  private String truncated(Object value) {
    String text = (String) ImageValue.of(value);
    if (type.kind() == Kind.DATE) {
      return text.replaceFirst("T.*", "");
    }
    return type.isText()
        ? text
        : text.replaceFirst("(\\.\\d{0," + type.scale() + "})\\d*", "$1")
            .replaceFirst("\\.(\\d*?)0*(?!\\d)", ".$1")
            .replaceFirst("\\.(?!\\d)", "");
  }
}
