package io.afterimage.jdbc.internal.dialect.postgres;

import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.Name;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.util.Collection;
import java.util.stream.Collectors;

/** PostgreSQL's literals and names. */
final class PgText {
  private PgText() {}

  /** A literal that means the same whatever standard_conforming_strings is. */
  static String literal(String text) {
    String quoted = "'" + text.replace("'", "''").replace("\\", "\\\\") + "'";
    return text.indexOf('\\') < 0 ? quoted : "E" + quoted;
  }

  /** A literal that leaves code readable. */
  static String dollarQuoted(String code) {
    String tag = "$body$";
    while (code.contains(tag)) {
      tag = "$_" + tag.substring(1);
    }
    return tag + code + tag;
  }

  static String textArray(Collection<String> texts) {
    return texts.stream()
        .map(PgText::literal)
        .collect(Collectors.joining(", ", "ARRAY[", "]::text[]"));
  }

  /** The name as the catalog has it. Only ASCII letters are folded. */
  static String fold(Identifier identifier) {
    if (identifier.quoted()) {
      return identifier.text();
    }
    StringBuilder folded = new StringBuilder();
    identifier
        .text()
        .chars()
        .forEach(c -> folded.append((char) (c >= 'A' && c <= 'Z' ? c + 32 : c)));
    return folded.toString();
  }

  /** The name as regclass reads it, as much qualified as it was written. */
  static String regclass(Name name) {
    return name.parts().stream()
        .map(part -> Sql.quote(fold(part)))
        .collect(Collectors.joining("."));
  }

  /** The table in a FROM clause: with its partitions, but without tables that inherit from it. */
  static String ownRows(Relation table) {
    return (table.kind() == Relation.Kind.PARTITIONED ? "" : "ONLY ") + table.sql();
  }

  /** The literal name of a setting, which no other trail in the database shares. */
  static String setting(TrailNames trail, String name) {
    return "'afterimage." + name + "_" + Integer.toHexString(trail.sql().hashCode()) + "'";
  }
}
