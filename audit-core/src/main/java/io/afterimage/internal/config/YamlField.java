package io.afterimage.internal.config;

import io.afterimage.AuditConfigException;
import io.afterimage.internal.Json;
import io.afterimage.internal.NamePattern;
import io.afterimage.internal.NearestName;
import io.afterimage.internal.Problems;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A YAML key and its value, with methods that convert the value or throw a located error.
 *
 * @param property whether the field comes from flat properties, whose keys may be in camel case and
 *     whose lists may be comma-separated
 */
record YamlField(String key, String location, YamlNode value, boolean property) {
  private static final Pattern DURATION = Pattern.compile("(\\d{1,12}) ?(ms|s|m|h)");
  private static final String UNQUOTED_COMMA = ",(?=(?:[^\"]*+\"[^\"]*+\")*+[^\"]*+$)";

  /** Hands each field of a mapping to the reader for its key. */
  void readFields(Map<String, Consumer<YamlField>> readers) {
    if (isNull()) {
      return;
    }
    TreeSet<String> keys = new TreeSet<>(readers.keySet());
    String validKeys = String.join(", ", keys);
    if (!(value instanceof YamlNode.Mapping mapping)) {
      throw error("takes \"key: value\" pairs (" + validKeys + "). Check indentation and colons.");
    }
    Set<String> seen = new HashSet<>();
    Problems.checkEach(
        mapping.fields(),
        field -> {
          String known = field.canonicalKey(keys);
          Consumer<YamlField> reader = readers.get(known);
          if (reader == null) {
            throw ConfigErrors.at(
                field.location(),
                "unknown key %s.%s Valid here: %s."
                    .formatted(
                        Json.quote(field.key()), NearestName.hint(field.key(), keys), validKeys));
          }
          if (!seen.add(known)) {
            throw field.error("is given twice, in two spellings.");
          }
          reader.accept(new YamlField(known, field.location, field.value, property));
        });
  }

  /**
   * Returns the known key that a property's key stands for, such as {@code skip-unchanged} for
   * {@code skipUnchanged}, or else the key as written.
   */
  String canonicalKey(Set<String> keys) {
    String letters = key.replaceAll("[-_]", "");
    return keys.stream()
        .filter(known -> property && known.replace("-", "").equalsIgnoreCase(letters))
        .findFirst()
        .orElse(key);
  }

  /** This field with another key and value. */
  YamlField with(String otherKey, YamlNode otherValue) {
    return new YamlField(otherKey, otherValue.location(), otherValue, property);
  }

  /** Whether the value is missing or {@code null}, which counts as an empty mapping. */
  boolean isNull() {
    return value.isAbsent()
        || (value instanceof YamlNode.Scalar scalar && scalar.text().equalsIgnoreCase("null"));
  }

  String text() {
    if (value.isAbsent()) {
      throw error("is missing a value.");
    }
    if (value instanceof YamlNode.Scalar scalar) {
      return scalar.text();
    }
    throw error("has a list or a mapping where a single value belongs.");
  }

  /** Returns the choice that the value names, ignoring case. */
  String oneOf(List<String> choices) {
    String choice = text().toLowerCase(Locale.ROOT);
    if (!choices.contains(choice)) {
      throw error(
          "cannot be %s.%s Valid here: %s."
              .formatted(
                  Json.quote(text()),
                  NearestName.hint(choice, choices),
                  String.join(", ", choices)));
    }
    return choice;
  }

  <E extends Enum<E>> E choice(Class<E> type) {
    return choice(List.of(type.getEnumConstants()));
  }

  /** Returns the constant that the value names, with hyphens or underscores. */
  <E extends Enum<E>> E choice(List<E> constants) {
    if (text().contains(",")) {
      throw error("has several values in one. Where several are allowed, write a list: [a, b].");
    }
    List<String> names =
        constants.stream().map(c -> c.name().toLowerCase(Locale.ROOT).replace('_', '-')).toList();
    int index = names.indexOf(text().toLowerCase(Locale.ROOT).replace('_', '-'));
    return constants.get(index >= 0 ? index : names.indexOf(oneOf(names)));
  }

  <E extends Enum<E>> List<E> choices(List<E> constants) {
    return items().stream().map(item -> item.choice(constants)).toList();
  }

  /** Whether the value is a boolean, for keys that take either a boolean or a mapping. */
  boolean isBoolean() {
    return value instanceof YamlNode.Scalar scalar
        && scalar.text().matches("(?i)true|false|yes|no|on|off");
  }

  boolean booleanValue() {
    return switch (text().toLowerCase(Locale.ROOT)) {
      case "yes", "on" -> true;
      case "no", "off" -> false;
      default -> oneOf(List.of("true", "false")).equals("true");
    };
  }

  int integer() {
    if (!text().matches("[+-]?\\d{1,9}")) {
      throw error("cannot be " + Json.quote(text()) + ". Write a whole number.");
    }
    return Integer.parseInt(text());
  }

  /** The fields of a mapping with arbitrary keys, such as table names. */
  List<YamlField> members() {
    if (value instanceof YamlNode.Mapping mapping) {
      return mapping.fields();
    }
    throw error("takes \"name: value\" pairs. Check indentation and colons.");
  }

  /**
   * Like {@link #members}, but rejoins keys that properties have split at dots, such as {@code
   * ssl.protocol}.
   */
  List<YamlField> dottedMembers() {
    return members().stream()
        .flatMap(
            member ->
                property && member.value instanceof YamlNode.Mapping
                    ? member.dottedMembers().stream()
                        .map(inner -> with(member.key + "." + inner.key, inner.value))
                    : Stream.of(member))
        .toList();
  }

  Duration duration() {
    if (text().equals("0")) {
      return Duration.ZERO;
    }
    Matcher parts = DURATION.matcher(text());
    if (!parts.matches()) {
      throw error(
          "cannot be "
              + Json.quote(text())
              + ". Write 0, or a whole number with a unit, such as 250ms, 5s, 1m or 1h.");
    }
    ChronoUnit unit =
        switch (parts.group(2)) {
          case "ms" -> ChronoUnit.MILLIS;
          case "s" -> ChronoUnit.SECONDS;
          case "m" -> ChronoUnit.MINUTES;
          default -> ChronoUnit.HOURS;
        };
    return Duration.of(Long.parseLong(parts.group(1)), unit);
  }

  /** Returns each item of a list under this key. Any other value counts as a list of one. */
  List<YamlField> items() {
    if (value instanceof YamlNode.Sequence sequence) {
      return sequence.items().stream().map(item -> with(key, item)).toList();
    }
    if (property && value instanceof YamlNode.Scalar scalar) {
      return Arrays.stream(scalar.text().split(UNQUOTED_COMMA, -1))
          .map(item -> with(key, new YamlNode.Scalar(item.strip(), location)))
          .toList();
    }
    return List.of(this);
  }

  NamePattern name() {
    return NamePattern.parse(text(), location);
  }

  List<NamePattern> names() {
    return items().stream().map(YamlField::name).toList();
  }

  AuditConfigException error(String problem) {
    return ConfigErrors.at(
        location, (key.isEmpty() ? "the file" : Json.quote(key)) + " " + problem);
  }
}
