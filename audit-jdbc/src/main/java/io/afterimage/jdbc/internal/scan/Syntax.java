package io.afterimage.jdbc.internal.scan;

import java.util.Set;

/** The lexical rules in which engines, and sessions of one engine, differ. */
public record Syntax(Set<Rule> rules) {
  /** One departure from standard SQL. */
  public enum Rule {
    /** {@code $tag$ ... $tag$}; the untagged form is always known. */
    TAGGED_DOLLAR_QUOTES,
    /** {@code E'it\'s'}. */
    ESCAPE_STRINGS,
    /** A backslash escapes the next character in every string. */
    BACKSLASH_ESCAPES,
    /** {@code ??} is the operator {@code ?}, as is a lone one outside a prepared statement. */
    QUESTION_MARK_OPERATOR,
    /** {@code ?2} and {@code $2} name a parameter. */
    NUMBERED_MARKERS,
    BACKTICK_NAMES,
    BRACKET_NAMES,
    DOUBLE_SLASH_COMMENTS,
    /** Names are Java identifiers; otherwise every character beyond ASCII is a letter. */
    JAVA_NAMES,
    /** Names are cut to 63 bytes. */
    SHORT_NAMES
  }

  public static Syntax of(Rule... rules) {
    return new Syntax(Set.of(rules));
  }

  boolean has(Rule rule) {
    return rules.contains(rule);
  }
}
