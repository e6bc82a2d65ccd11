package io.afterimage.internal.config;

import java.util.List;

/** A YAML value and where it stands. Scalars stay text, so a column may be called no or 010. */
sealed interface YamlNode {
  String location();

  /** Tells whether no value was written here. */
  default boolean isAbsent() {
    return this instanceof Scalar scalar && (scalar.text().isEmpty() || scalar.text().equals("~"));
  }

  record Scalar(String text, String location) implements YamlNode {}

  record Sequence(List<YamlNode> items, String location) implements YamlNode {}

  /** {@code alsoBare} says that its key is also given with no value, as only properties can. */
  record Mapping(List<YamlField> fields, String location, boolean alsoBare) implements YamlNode {}
}
