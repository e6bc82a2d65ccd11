package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.ForeignKey;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Change;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.SQLException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Writes under LOCK TABLES, where a session can use only the handles on tables that were opened for
 * the lock. Our own statements have none on the trail, so only triggers can record.
 */
final class LockTables {
  // The table is locked for reading, is not locked, or seems to be in use by the trigger's caller.
  private static final Set<Integer> ERRORS = Set.of(1099, Errors.TABLE_NOT_LOCKED, 1442);

  private LockTables() {}

  /**
   * A statement that a trigger never runs, and that makes the server prepare the next of the three
   * triggers too. The lock opens the trail once for each of them. A write fails with error 1442 if
   * it leaves one of those handles unprepared, and that handle has served a query before.
   */
  static String preparingNextTrigger(Catalog catalog, AuditedTable table, Change event) {
    // The server would then ask for more handles on the child table than the lock has opened.
    if (catalog.objects().directory().referrers(table.relation().id()).stream()
        .anyMatch(ForeignKey::acts)) {
      return "DO 0";
    }
    String name = MariaText.quote(table.relation().name());
    String column = MariaText.quote(table.layout().columns().get(0).name());
    return switch (event) {
      case INSERT -> "UPDATE %1$s SET %2$s = %2$s WHERE FALSE".formatted(name, column);
      case UPDATE -> "DELETE FROM " + name + " WHERE FALSE";
      default -> "INSERT INTO " + name + " () VALUES ()";
    };
  }

  /** Whether the locks have kept one of the trail's objects from being used. */
  static boolean blockedTrail(SQLException failure, TrailNames names) {
    return ERRORS.contains(failure.getErrorCode())
        && String.valueOf(failure.getMessage()).contains("'" + names.trail());
  }

  static Refusal refusal(@Nullable Relation table) {
    return new Refusal(
        table, "under this LOCK TABLES the trail cannot be written", "Use a transaction instead");
  }
}
