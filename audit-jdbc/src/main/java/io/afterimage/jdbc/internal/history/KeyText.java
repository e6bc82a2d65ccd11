package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.spi.TypeMapping;
import io.afterimage.jdbc.internal.value.ImageValue;
import io.afterimage.jdbc.internal.value.LosslessFit;
import io.afterimage.jdbc.internal.value.ValueType;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Parses and builds the text of a row's key as the trail stores it. That is a JSON array of the
 * key's values, such as {@code [7,"de"]}.
 */
public final class KeyText {
  private static final int MAX_TRAILING_ZEROS = 8;
  // The spellings of a key's parts multiply, and a keyless table's key has many parts.
  private static final int MAX_CANDIDATES = 256;

  private static final int MAX_LENGTH = AuditedTable.MAX_KEY_CHARACTERS;

  private KeyText() {}

  /** Shortens a long text in a keyless table's key, as PostgreSQL's capture does. */
  static String cut(String text) {
    return text.codePointCount(0, text.length()) > MAX_LENGTH
        ? text.substring(0, text.offsetByCodePoints(0, MAX_LENGTH))
        : text;
  }

  /** Whether an erasure has replaced the key with a pseudonym. */
  public static boolean isErased(String key) {
    return key.startsWith("[{\"erased\":\"");
  }

  public static List<@Nullable Object> parts(String key) {
    return new ArrayList<@Nullable Object>(
        (List<?>) requireNonNull(Json.readObject("{\"key\":" + key + "}").get("key")));
  }

  /**
   * Parses a key that a user has copied from output. A shell removes quotes, so {@code [7,de]} is
   * accepted too.
   */
  static List<?> printedParts(String printed) {
    try {
      return parts(printed).stream().anyMatch(Map.class::isInstance) ? List.of() : parts(printed);
    } catch (IllegalArgumentException e) {
      return List.of(printed.substring(1, printed.length() - 1).split(",", -1));
    }
  }

  /**
   * Whether the shape has all its key's columns. A trigger goes on recording after one is dropped.
   */
  public static boolean isKnownIn(StoredShape shape) {
    return shape.types().keySet().containsAll(shape.key());
  }

  /**
   * Returns the key texts that entries of this shape could have for these values. The list is empty
   * if the values do not fit the shape's key.
   */
  static List<String> candidates(
      Connection connection, TypeMapping values, StoredShape shape, List<?> key)
      throws SQLException {
    if (shape.key().size() != key.size() || !isKnownIn(shape)) {
      return List.of();
    }
    List<String> texts = List.of("");
    for (int i = 0; i < key.size() && !texts.isEmpty(); i++) {
      ValueType type =
          values.forCopy(connection, requireNonNull(shape.types().get(shape.key().get(i))));
      List<String> spellings = new ArrayList<>(spellings(type, key.get(i)));
      // On the command line, this word is the only way to give NULL.
      if (shape.keyless() && key.get(i) instanceof String word && word.equalsIgnoreCase("null")) {
        spellings.add(0, "null");
      }
      if (shape.keyless() && key.get(i) instanceof String text && text.length() > MAX_LENGTH) {
        spellings.add(Json.quote(cut(text)));
      }
      String comma = i == 0 ? "" : ",";
      texts =
          texts.stream()
              .flatMap(start -> spellings.stream().map(part -> start + comma + part))
              .distinct()
              .limit(MAX_CANDIDATES)
              .toList();
    }
    return texts.stream().map(text -> "[" + text + "]").toList();
  }

  private static List<String> spellings(ValueType type, @Nullable Object given) {
    Object value = given == null ? null : ImageValue.of(given);
    if (value == null) {
      return List.of("null");
    }
    String text = LosslessFit.text(value);
    try {
      return switch (type.kind()) {
        case BOOLEAN -> text.matches("true|false") ? List.of(text) : List.of();
        case INTEGER ->
            List.of(
                text.matches("true|false")
                    ? (text.equals("true") ? "1" : "0")
                    : new BigDecimal(text).toBigIntegerExact().toString());
        case DECIMAL ->
            type.size() == ValueType.ANY
                ? withAnyScale(new BigDecimal(text))
                : List.of(
                    new BigDecimal(text)
                        .setScale(Math.max(0, type.scale()), RoundingMode.UNNECESSARY)
                        .toPlainString());
        case FLOAT ->
            List.of(
                text,
                new BigDecimal(text).stripTrailingZeros().toPlainString(),
                Double.toString(Double.parseDouble(text)));
        // Not every engine keeps the padding.
        case CHAR ->
            List.of(
                Json.quote(
                    text
                        + " "
                            .repeat(
                                (int)
                                    Math.max(
                                        0, type.size() - text.codePointCount(0, text.length())))),
                Json.quote(text.replaceFirst(" +$", "")));
        case UUID -> List.of(Json.quote(text.toLowerCase(Locale.ROOT)));
        case BINARY -> asBytes(text).map(hex -> Json.quote("\\x" + hex)).toList();
        case TIME -> List.of(Json.quote(asImageTime(text, LocalTime::parse)));
        case TIMESTAMP -> List.of(Json.quote(asImageTime(text, LocalDateTime::parse)));
        case INSTANT ->
            List.of(
                Json.quote(asImageTime(text, OffsetDateTime::parse)),
                Json.quote(
                    asImageTime(
                        given instanceof OffsetDateTime ? given.toString() : text,
                        time ->
                            DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(
                                OffsetDateTime.parse(time)))));
        case OTHER ->
            text.matches("\\d+") ? List.of(text, Json.quote(text)) : List.of(Json.quote(text));
        default -> Stream.of(text, unescaped(text)).distinct().map(Json::quote).toList();
      };
    } catch (NumberFormatException | ArithmeticException e) {
      return List.of();
    }
  }

  /**
   * Returns the possible hex forms of a binary key, which a user may give as hex digits or as the
   * UTF-8 text that a listing shows.
   */
  private static Stream<String> asBytes(String text) {
    String hex = text.toLowerCase(Locale.ROOT).replaceAll("^[\\\\0]x|-", "");
    String utf8 = HexFormat.of().formatHex(text.getBytes(StandardCharsets.UTF_8));
    return hex.matches("[0-9a-f]*") && hex.length() % 2 == 0
        ? Stream.of(hex, utf8)
        : Stream.of(utf8);
  }

  /** Removes the quotes and the escapes of control characters that printing has added to a text. */
  private static String unescaped(String text) {
    try {
      List<?> parts = parts(text.matches("(?s)\".*\"") ? "[" + text + "]" : "[\"" + text + "\"]");
      return parts.size() == 1 ? String.valueOf(parts.get(0)) : text;
    } catch (IllegalArgumentException e) {
      return text;
    }
  }

  /**
   * Formats a time as images do: always with seconds, and without trailing zeros in the fraction.
   */
  private static String asImageTime(String text, Function<String, Object> parser) {
    String iso = text.replace(' ', 'T');
    try {
      return LosslessFit.text(ImageValue.of(parser.apply(iso)));
    } catch (DateTimeException e) {
      return iso;
    }
  }

  // A DECIMAL column without a scale keeps trailing zeros, so 1.5 may be stored as 1.50.
  private static List<String> withAnyScale(BigDecimal number) {
    int least = Math.max(0, number.stripTrailingZeros().scale());
    return Stream.concat(
            Stream.of(number),
            IntStream.rangeClosed(least, least + MAX_TRAILING_ZEROS).mapToObj(number::setScale))
        .map(BigDecimal::toPlainString)
        .distinct()
        .toList();
  }
}
