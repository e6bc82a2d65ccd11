package io.afterimage.internal;

import java.util.Set;

/**
 * The bookkeeping tables of Flyway and Liquibase, which are audited only under their exact name.
 */
public final class MigrationTables {
  private static final Set<String> NAMES =
      Set.of(
          "FLYWAY_SCHEMA_HISTORY",
          "DATABASECHANGELOG",
          "DATABASECHANGELOGLOCK",
          "DATABASECHANGELOGHISTORY");

  private MigrationTables() {}

  public static boolean contains(String table) {
    return NAMES.contains(NamePattern.fold(table));
  }
}
