package io.afterimage.jdbc.internal.dialect.h2;

/** H2's literals. */
final class H2Text {
  private H2Text() {}

  static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }
}
