package io.afterimage.jdbc.support;

import java.util.Arrays;
import java.util.Locale;

/** The database products that tests run on. A new one needs a constant and a {@link Server}. */
public enum Engine {
  H2("jdbc:h2:"),
  POSTGRESQL("jdbc:postgresql:");

  private final String urlPrefix;

  Engine(String urlPrefix) {
    this.urlPrefix = urlPrefix;
  }

  static Engine of(String url) {
    return Arrays.stream(values())
        .filter(engine -> url.startsWith(engine.urlPrefix))
        .findFirst()
        .orElseThrow(() -> new IllegalArgumentException("No test support for " + url));
  }

  /** Returns an unquoted name as the catalog holds it. */
  String fold(String name) {
    return this == H2 ? name.toUpperCase(Locale.ROOT) : name.toLowerCase(Locale.ROOT);
  }
}
