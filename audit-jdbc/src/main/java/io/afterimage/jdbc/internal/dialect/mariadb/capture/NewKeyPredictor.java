package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Cascade;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.values.ColumnEncoding;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Predicts a row's key after an UPDATE, by evaluating the assignments to the key's columns while
 * the row is staged. The row can then be found again after the write.
 */
final class NewKeyPredictor {
  private NewKeyPredictor() {}

  static boolean isAssigned(Write write, AffectedTable table) {
    return table.locator().columns().stream()
        .anyMatch(c -> ExpressionTraits.lastAssignment(write, c) != null);
  }

  /**
   * Whether something other than the statement's assignments, such as a trigger or ON UPDATE, may
   * change the key.
   */
  static boolean mayChangeImplicitly(Catalog catalog, AffectedTable table) {
    Predicate<String> changed = catalog.columnsChangedBy(table.relation(), name -> false);
    return table.locator().columns().stream().map(Column::name).anyMatch(changed);
  }

  /** An expression over the old row that gives its locator after the write. */
  static Sql newLocator(Write write, AffectedTable table) {
    return table
        .locator()
        .ofParts(
            write.head().rowName(),
            column -> {
              Write.Assignment assignment = ExpressionTraits.lastAssignment(write, column);
              return RowLocator.part(
                  column,
                  assignment == null
                      ? MariaText.column(write.head().rowName(), column)
                      : asStored(table, column, assignment.value()));
            });
  }

  // A time has many spellings. Only a table without a unique key can recover if the CAST is wrong.
  private static Sql asStored(AffectedTable table, Column column, TokenSpan value) {
    String type = column.type().split(" ", 2)[0].replace("timestamp", "datetime");
    return !table.locator().isUnique() && type.matches("(date|time|float).*")
        ? Sql.of("CAST(", value, " AS " + type.replaceFirst("^float.*", "float") + ")")
        : Sql.of("(", value, ")");
  }

  /**
   * A condition on a row {@code p} of the written table. It is false if the columns that the step's
   * foreign key refers to are certain to keep their values. ORMs often assign every column its
   * current value, and that must not lock all of the row's children.
   */
  static Sql mayChangeReferencedColumns(
      Catalog catalog, Write write, AffectedTables tables, Cascade.Step step) {
    AffectedTable parent = tables.parent(step);
    Sql unknown = Sql.of("TRUE");
    if (!(write instanceof Write.Update) || tables.isCascadedTo(parent)) {
      return unknown;
    }
    List<Object> differences = new ArrayList<>(List.of("FALSE"));
    for (Column column : parent.columns(step.key().parentColumns())) {
      Write.Assignment assignment = ExpressionTraits.lastAssignment(write, column);
      if (catalog.columnsChangedBy(parent.relation(), name -> false).test(column.name())) {
        return unknown;
      } else if (assignment == null) {
        continue;
      }
      TokenSpan value = assignment.value();
      boolean constant =
          value.size() == 1 && (value.isMarker(0) || value.isNumber(0) || value.isString(0));
      if (!constant || !ColumnEncoding.comparesExactly(column)) {
        return unknown;
      }
      String old = MariaText.column("p", column);
      differences.add(Sql.of(RowLocator.part(column, old), " <> ", RowLocator.part(column, value)));
      if (ColumnEncoding.of(column) == ColumnEncoding.INTEGER
          || ColumnEncoding.of(column) == ColumnEncoding.DECIMAL) {
        // Compare the numbers too, because CAST may round a fraction differently than storing it
        // does.
        differences.add(Sql.of(old + " <> ", value));
      }
    }
    return Sql.of("(", Sql.join(" OR ", differences), ")");
  }

  /** Refuses an assignment to the key that a trigger may override. */
  static void checkNoTriggerOverrides(Catalog catalog, Write write, AffectedTable table)
      throws Refusal {
    for (Trigger trigger : catalog.objects().triggersOf(table.relation())) {
      if (trigger.fires(Trigger.Timing.BEFORE_ROW, ChangeKind.UPDATE)
          && table.locator().columns().stream().anyMatch(c -> mayAssign(trigger, c))) {
        throw table.refusal(
            "the trigger " + trigger.name() + " may override the new key", "Use capture: trigger");
      }
    }
  }

  /**
   * Whether {@link #newLocator} is certain to be right. A wrong locator could find a different row.
   */
  static boolean isPredictable(
      Catalog catalog, Command command, Write write, AffectedTable table, boolean joined) {
    return table.locator().columns().stream()
        .allMatch(column -> isPredictable(catalog, command, write, column, joined));
  }

  static boolean isPredictable(
      Catalog catalog, Command command, Write write, Column column, boolean joined) {
    Write.Assignment assignment = ExpressionTraits.lastAssignment(write, column);
    if (assignment == null) {
      return true;
    }
    TokenSpan value = assignment.value();
    // The value must not depend on an earlier assignment. Assignments take effect from left to
    // right, but in a join their order is undefined.
    Stream<Write.Assignment> earlier =
        joined
            ? command.writes().stream()
                .flatMap(each -> each.assignments().stream())
                .filter(other -> !other.equals(assignment))
            : write.assignments().stream().takeWhile(other -> !other.equals(assignment));
    return earlier.noneMatch(other -> reads(value, other))
        && !value.isAny(0, "DEFAULT", "IGNORE")
        && ExpressionTraits.isStable(catalog, value);
  }

  private static boolean reads(TokenSpan value, Write.Assignment other) {
    return value.mentionsName(ExpressionTraits.assignedColumn(other))
        || (ExpressionTraits.assignsVariable(other.value())
            && ExpressionTraits.usesVariable(value));
  }

  static Refusal unpredictableKey(AffectedTable table) {
    return table.refusal(
        "the new value of its key cannot be told beforehand",
        "Compute it first, and pass it as a parameter");
  }

  private static boolean mayAssign(Trigger trigger, Column column) {
    return trigger.code().effects().words().contains(Identifier.key(column.name()));
  }
}
