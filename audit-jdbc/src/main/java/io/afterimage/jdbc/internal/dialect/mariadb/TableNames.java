package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.catalog.TableId;
import java.util.Locale;

/** Compares the names of databases and tables as the server does. */
record TableNames(boolean ignoresCase) {
  String fold(String name) {
    return ignoresCase ? name.toLowerCase(Locale.ROOT) : name;
  }

  /** The table's {@link Relation#id}. */
  long id(String schema, String table) {
    return new TableId(fold(schema), fold(table)).hash();
  }
}
