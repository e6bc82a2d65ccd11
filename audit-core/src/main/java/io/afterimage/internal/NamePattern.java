package io.afterimage.internal;

import io.afterimage.AuditConfigException;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A configured name of a schema, table or column. {@code *} matches any run of characters, a
 * trailing {@code ?} says that the name need not exist, and text in double quotes is literal.
 *
 * <p>Equality ignores the location.
 */
public final class NamePattern {
  private static final String QUOTING =
      " If that is part of the name, put the name in double quotes (in YAML: '\"name\"').";

  // Characters that word processors and typos leave behind, such as curly quotes. A pattern may
  // match nothing without an error, so they would go unnoticed.
  private static final Pattern SUSPICIOUS =
      Pattern.compile("^-|['`\\p{Pi}\\p{Pf}\\p{Z}\\p{Cf}]|[\\p{P}\\p{S}&&[^\\p{ASCII}\\p{Sc}]]");

  private final String text;
  private final boolean wildcard;
  private final boolean optional;
  private final String location;

  /** The case-folded text between the wildcards. */
  private final List<String> literals;

  private NamePattern(String text, boolean wildcard, boolean optional, String location) {
    this.text = text;
    this.wildcard = wildcard;
    this.optional = optional;
    this.location = location;
    this.literals = wildcard ? List.of(fold(text).split("\\*", -1)) : List.of(fold(text));
  }

  /** Parses a name that has no qualifier. */
  public static NamePattern parse(String written, String location) {
    List<NamePattern> parts = parseQualified(written, location);
    if (parts.size() > 1) {
      throw invalid(written, location, "has a dot, but one plain name belongs here." + QUOTING);
    }
    return parts.get(0);
  }

  /** Parses names that are joined by dots. */
  public static List<NamePattern> parseQualified(String written, String location) {
    List<NamePattern> parts = new ArrayList<>();
    boolean inQuotes = false;
    int start = 0;
    for (int i = 0; i <= written.length(); i++) {
      if (i == written.length() || (written.charAt(i) == '.' && !inQuotes)) {
        parts.add(parsePart(written.substring(start, i), written, location));
        start = i + 1;
      } else if (written.charAt(i) == '"') {
        inQuotes = !inQuotes;
      }
    }
    return parts;
  }

  private static NamePattern parsePart(String part, String written, String location) {
    boolean optional = part.endsWith("?");
    String name = optional ? part.substring(0, part.length() - 1) : part;
    boolean quoted = name.length() >= 2 && name.startsWith("\"") && name.endsWith("\"");
    String body = quoted ? name.substring(1, name.length() - 1) : name;
    if (body.isBlank()) {
      throw invalid(written, location, "is empty or has an empty part.");
    }
    if (body.chars().anyMatch(Character::isISOControl)) {
      throw invalid(written, location, "holds a line break or another control character.");
    }
    if ((quoted ? body.replace("\"\"", "") : body).contains("\"")) {
      throw invalid(
          written, location, "has a stray double quote. Quote a whole name; double a quote in it.");
    }
    if (quoted) {
      return new NamePattern(body.replace("\"\"", "\""), false, optional, location);
    }
    boolean wildcard = body.contains("*");
    // Patterns and optional names are never reported missing, so "a_* b_*" would silently match
    // nothing.
    boolean mayHideList = (wildcard || optional) && (body.contains(" ") || body.contains(";"));
    if (body.contains(",") || mayHideList) {
      throw invalid(
          written, location, "looks like several names. Give each on its own: [a, b]." + QUOTING);
    }
    if (body.contains("?")) {
      throw invalid(written, location, "has a ? inside it, but * is the only wildcard." + QUOTING);
    }
    if (!body.equals(body.strip())) {
      throw invalid(written, location, "starts or ends with a space." + QUOTING);
    }
    Matcher suspicious = SUSPICIOUS.matcher(body);
    if ((wildcard || optional) && suspicious.find()) {
      throw invalid(
          written,
          location,
          "has the character U+%04X, with which it would hardly match anything. Retype it, with straight quotes and a space after a list's dash."
              .formatted(suspicious.group().codePointAt(0)));
    }
    return new NamePattern(body, wildcard, optional, location);
  }

  private static AuditConfigException invalid(String written, String location, String problem) {
    return new AuditConfigException(location + ": the name " + Json.quote(written) + " " + problem);
  }

  /** Returns the name in its written case, without quotes and {@code ?}. */
  public String text() {
    return text;
  }

  public boolean wildcard() {
    return wildcard;
  }

  public boolean optional() {
    return optional;
  }

  /** Returns where this was written, such as "audit.yml, line 7" or "the builder". */
  public String location() {
    return location;
  }

  /** Tells whether a name matches, ignoring case. It never backtracks. */
  public boolean matches(String name) {
    String folded = fold(name);
    String first = literals.get(0);
    if (!wildcard) {
      return folded.equals(first);
    }
    if (!folded.startsWith(first)) {
      return false;
    }
    int position = first.length();
    for (String literal : literals.subList(1, literals.size() - 1)) {
      int found = folded.indexOf(literal, position);
      if (found < 0) {
        return false;
      }
      position = found + literal.length();
    }
    String last = literals.get(literals.size() - 1);
    return folded.length() - last.length() >= position && folded.endsWith(last);
  }

  /**
   * Folds case through lower and then upper case, because databases do either, and ß and SS differ
   * after only one.
   */
  public static String fold(String name) {
    return Normalizer.normalize(name, Normalizer.Form.NFC)
        .toLowerCase(Locale.ROOT)
        .toUpperCase(Locale.ROOT);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof NamePattern that
        && text.equals(that.text)
        && wildcard == that.wildcard
        && optional == that.optional;
  }

  @Override
  public int hashCode() {
    return text.hashCode();
  }

  @Override
  public String toString() {
    return optional ? text + "?" : text;
  }
}
