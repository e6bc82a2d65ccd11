package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.UUID;
import java.util.regex.Pattern;

/** Names and constants that mean the same under every {@code sql_mode} and character set. */
final class MariaText {
  private static final Pattern PLAIN = Pattern.compile("[ -~&&[^\\\\'?]]+");

  private MariaText() {}

  static String quote(String name) {
    return '`' + name.replace("`", "``") + '`';
  }

  static String name(Relation relation) {
    return name(relation.schema(), relation.name());
  }

  static String name(String schema, String name) {
    return quote(schema) + "." + quote(name);
  }

  static String column(String row, Column column) {
    return row + "." + quote(column.name());
  }

  static String literal(String text) {
    return PLAIN.matcher(text).matches()
        ? "'" + text + "'"
        : "_utf8mb4 x'" + HexFormat.of().formatHex(text.getBytes(StandardCharsets.UTF_8)) + "'";
  }

  /** A condition that compares byte by byte, whatever the collation. */
  static String differ(String one, String other) {
    return "((CONVERT(%s USING binary) <=> CONVERT(%s USING binary)) = 0)".formatted(one, other);
  }

  /** Stored code in strict mode. As a string, its semicolons need no DELIMITER in a script. */
  static String asOneStatement(String code) {
    return "SET STATEMENT sql_mode = 'STRICT_ALL_TABLES' FOR EXECUTE IMMEDIATE "
        + (code.indexOf('\\') < 0 ? "'" + code.replace("'", "''") + "'" : literal(code));
  }

  /** The same in a copy of the trail, whose triggers hold the original's hashes. */
  static String hash(TrailNames trail) {
    return hash(trail.firstSchema() + "." + trail.trail());
  }

  static String hash(Relation relation) {
    return hash(name(relation));
  }

  /** Sixteen hex digits that stand for the text in a name. */
  static String hash(String text) {
    UUID hash = UUID.nameUUIDFromBytes(text.getBytes(StandardCharsets.UTF_8));
    return HexFormat.of()
        .toHexDigits(hash.getMostSignificantBits() ^ hash.getLeastSignificantBits());
  }
}
