package io.afterimage.jdbc.internal.dialect.mariadb;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;

/**
 * What the variables can hold at one point of a routine. One that is absent, such as a parameter,
 * can hold anything. Immutable.
 */
record TextVariables(Map<String, PossibleTexts> known) {
  static final TextVariables UNKNOWN = new TextVariables(Map.of());

  PossibleTexts get(String name) {
    return known.getOrDefault(name, PossibleTexts.ANY);
  }

  TextVariables with(String name, PossibleTexts value) {
    Map<String, PossibleTexts> changed = new HashMap<>(known);
    changed.put(name, value);
    return new TextVariables(changed);
  }

  TextVariables without(Predicate<String> names) {
    Map<String, PossibleTexts> changed = new HashMap<>(known);
    changed.keySet().removeIf(names);
    return new TextVariables(changed);
  }

  /** Where two paths meet. */
  TextVariables or(TextVariables other) {
    Map<String, PossibleTexts> joined = new HashMap<>(known);
    joined.keySet().retainAll(other.known.keySet());
    joined.replaceAll((name, value) -> value.or(other.get(name)));
    return new TextVariables(joined);
  }

  /** Keeps only the prefix of what has grown since, so that following a loop comes to an end. */
  TextVariables widenedSince(TextVariables earlier) {
    Map<String, PossibleTexts> widened = new HashMap<>(known);
    widened.replaceAll(
        (name, value) -> value.equals(earlier.get(name)) ? value : value.commonPrefix());
    return new TextVariables(widened);
  }
}
