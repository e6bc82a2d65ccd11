package io.afterimage.jdbc.internal.scan;

import org.jspecify.annotations.Nullable;

/**
 * A name to look up in the catalog.
 *
 * @param schema null for every schema; always null for a routine
 */
public record ObjectName(Kind kind, @Nullable Identifier schema, Identifier name) {
  /** Relations and routines are looked up apart. */
  public enum Kind {
    RELATION,
    ROUTINE
  }

  public static ObjectName relation(Name name) {
    return new ObjectName(Kind.RELATION, name.qualifier(), name.last());
  }

  /** The relation that the catalog spells so. */
  public static ObjectName relation(String schema, String name) {
    return new ObjectName(Kind.RELATION, new Identifier(schema, true), new Identifier(name, true));
  }

  public static ObjectName routine(Identifier name) {
    return new ObjectName(Kind.ROUTINE, null, name);
  }

  public boolean isRoutine() {
    return kind == Kind.ROUTINE;
  }

  /** The {@linkplain Identifier#key key} of the name without its schema. */
  public String key() {
    return name.key();
  }

  public ObjectName inSchema(@Nullable String other) {
    return new ObjectName(kind, other == null ? null : new Identifier(other, true), name);
  }

  /** What all spellings of this name have in common. */
  public ObjectName folded() {
    return new ObjectName(
        kind,
        schema == null ? null : new Identifier(schema.key(), true),
        new Identifier(key(), true));
  }
}
