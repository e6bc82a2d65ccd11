package io.afterimage.cli;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Spells names for audit.yml, with quotes where they are needed. */
final class YamlNames {
  private static final Pattern PLAIN_NAME = Pattern.compile("[A-Za-z_]\\w*");
  private static final Pattern PLAIN_TEXT = Pattern.compile("[A-Za-z][\\w .]*\\w");

  private YamlNames() {}

  static String list(List<String> names) {
    return names.stream()
        .map(name -> name(List.of(name)))
        .collect(Collectors.joining(", ", "[", "]"));
  }

  /** Joins a schema and a name, or spells a name alone. */
  static String name(List<String> parts) {
    return parts.stream().allMatch(PLAIN_NAME.asMatchPredicate())
        ? String.join(".", parts)
        : text(literal(parts));
  }

  /** The name in double quotes, as the configuration's builder takes it. */
  static String literal(List<String> parts) {
    return parts.stream()
        .map(part -> '"' + part.replace("\"", "\"\"") + '"')
        .collect(Collectors.joining("."));
  }

  static String text(String text) {
    return PLAIN_TEXT.matcher(text).matches() ? text : "'" + text.replace("'", "''") + "'";
  }
}
