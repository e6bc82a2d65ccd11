package io.afterimage.internal;

import io.afterimage.AuditConfigException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A configured {@code table} or {@code schema.table}. Either part may be a pattern. */
public record TablePattern(@Nullable NamePattern schema, NamePattern table) {
  public static TablePattern parse(String written, String location) {
    List<NamePattern> parts = NamePattern.parseQualified(written, location);
    if (parts.size() > 2) {
      throw new AuditConfigException(
          location
              + ": "
              + Json.quote(written)
              + " has too many dots. Write table or schema.table.");
    }
    return new TablePattern(parts.size() == 2 ? parts.get(0) : null, parts.get(parts.size() - 1));
  }

  public boolean isOptional() {
    return table.optional() || (schema != null && schema.optional());
  }

  /** Whether neither part has a wildcard. */
  public boolean isExact() {
    return !table.wildcard() && (schema == null || !schema.wildcard());
  }

  /**
   * Of two patterns that match the same table, tells whether this one matches only a part of what
   * the other does. For example, {@code log_keep_*} is narrower than {@code log_*}, but {@code
   * *_keep} is not.
   */
  public boolean isNarrowerThan(TablePattern other) {
    return isWithin(other) && !other.isWithin(this);
  }

  private boolean isWithin(TablePattern other) {
    return isWithin(schema, other.schema) && isWithin(table, other.table);
  }

  // An exact name is within anything that matches the same table, and so is the search path.
  private static boolean isWithin(@Nullable NamePattern inner, @Nullable NamePattern outer) {
    return inner == null
        || !inner.wildcard()
        || (outer != null && outer.wildcard() && outer.matches(inner.text()));
  }

  @Override
  public String toString() {
    return schema == null ? table.text() : schema.text() + "." + table.text();
  }
}
