package io.afterimage.jdbc.internal.catalog;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The details of a table that is audited or takes part in a cascade.
 *
 * @param fingerprint what the dialect compares to notice DDL; opaque to everyone else
 * @param unreadable why the images of this table's rows cannot be read exactly, if so
 * @param unlockable why its rows cannot be locked, if so
 * @param unfit why the table cannot be audited by any user, if so
 */
public record Layout(
    List<Column> columns,
    List<String> primaryKey,
    String fingerprint,
    @Nullable String unreadable,
    @Nullable String unlockable,
    AuditedTable.@Nullable Problem unfit) {
  public Layout(
      List<Column> columns,
      List<String> primaryKey,
      String fingerprint,
      @Nullable String unreadable,
      @Nullable String unlockable) {
    this(columns, primaryKey, fingerprint, unreadable, unlockable, null);
  }

  public Column column(String name) {
    return columns.stream()
        .filter(column -> column.name().equals(name))
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("The catalog has no column " + name));
  }
}
