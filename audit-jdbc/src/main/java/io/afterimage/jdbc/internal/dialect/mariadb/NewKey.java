package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.scan.Change;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.Span;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.Refusal;
import java.util.List;
import java.util.function.Predicate;

/**
 * Works out where an UPDATE will put a row, by evaluating its assignments to the key beforehand.
 */
final class NewKey {
  private NewKey() {}

  static boolean isAssigned(Write write, WatchedTable table) {
    return table.locator().columns().stream()
        .anyMatch(c -> Expressions.assignment(write, c) != null);
  }

  /** Whether anything but the statement's assignments may change the key. */
  static boolean changesUnasked(Catalog catalog, WatchedTable table) {
    Predicate<String> changed = catalog.changedBy(table.relation(), name -> false);
    return table.locator().columns().stream().map(Column::name).anyMatch(changed);
  }

  /** The locator of the row after the write, in terms of the row before it. */
  static Sql locator(Catalog catalog, Write write, WatchedTable table, boolean joined)
      throws Refusal {
    if (isAssigned(write, table)) {
      check(catalog, write, table, joined);
    }
    return table
        .locator()
        .ofParts(
            column -> {
              Write.Assignment assignment = Expressions.assignment(write, column);
              return Locator.part(
                  column,
                  assignment == null
                      ? Text.column(write.head().rowName(), column)
                      : Sql.of("(", assignment.value(), ")"));
            });
  }

  /** A wrong prediction could find another row, so all that might cause one is refused. */
  private static void check(Catalog catalog, Write write, WatchedTable table, boolean joined)
      throws Refusal {
    if (joined || Expressions.ignoresErrors(write)) {
      throw table.refusal(
          "with a join or IGNORE, the new key of a row cannot be told",
          "Change keys with a plain UPDATE");
    }
    for (Trigger trigger : catalog.objects().triggersOf(table.relation())) {
      if (trigger.timing() == Trigger.Timing.BEFORE_ROW
          && trigger.events().contains(Change.UPDATE)
          && table.locator().columns().stream().anyMatch(c -> mayAssign(trigger, c))) {
        throw table.refusal(
            "the trigger " + trigger.name() + " may override the new key", "Use capture: trigger");
      }
    }
    List<Write.Assignment> assignments = write.assignments();
    for (Column column : table.locator().columns()) {
      Write.Assignment assignment = Expressions.assignment(write, column);
      if (assignment == null) {
        continue;
      }
      Span value = assignment.value();
      // Assignments take effect from left to right.
      boolean readsEarlier =
          assignments.subList(0, assignments.indexOf(assignment)).stream()
              .anyMatch(
                  earlier ->
                      Expressions.mentions(value, Expressions.assigned(earlier))
                          || (Expressions.assignsVariable(earlier.value())
                              && Expressions.usesVariable(value)));
      if (readsEarlier
          || value.isAny(0, "DEFAULT", "IGNORE")
          || !Expressions.isStable(catalog, value)) {
        throw table.refusal(
            "the new value of its key column " + column.name() + " cannot be told beforehand",
            "Compute it first, and pass it as a parameter");
      }
    }
  }

  private static boolean mayAssign(Trigger trigger, Column column) {
    return trigger.code().effects().words().contains(Identifier.key(column.name()));
  }
}
