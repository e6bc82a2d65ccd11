package io.afterimage.jdbc.internal.catalog;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The details of a table that is audited or takes part in a cascade.
 *
 * @param fingerprint what the dialect compares to notice DDL; opaque to everyone else
 * @param unreadable why the images of this table's rows cannot be read exactly, if so
 * @param unlockable why its rows cannot be locked, if so
 */
public record Layout(
    List<Column> columns,
    List<String> primaryKey,
    String fingerprint,
    @Nullable String unreadable,
    @Nullable String unlockable) {

  public Column column(String name) {
    return columns.stream()
        .filter(column -> column.name().equals(name))
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("The catalog has no column " + name));
  }
}
