package io.afterimage.jdbc.internal.spi;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One part of the context, and the settings or variables in which a session shows it.
 *
 * @param value the empty string for none. Null leaves the choice to the application, which may have
 *     set one of the names in SQL.
 */
public record PublishedValue(List<String> names, @Nullable String value) {
  /** Where the value for this name is looked for if none is given: under itself first. */
  public List<String> sourcesOf(String name) {
    return Stream.concat(Stream.of(name), names.stream()).distinct().toList();
  }

  public static List<String> allNames(List<PublishedValue> values) {
    return values.stream().flatMap(value -> value.names().stream()).distinct().toList();
  }
}
