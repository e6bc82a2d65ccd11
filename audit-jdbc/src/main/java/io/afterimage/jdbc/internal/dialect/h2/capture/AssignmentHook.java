package io.afterimage.jdbc.internal.dialect.h2.capture;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Column.Trait;
import io.afterimage.jdbc.internal.dialect.h2.values.H2Table;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.SqlEditor;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * Makes H2 evaluate a condition once for each row that a write updates, by adding it to the SET
 * clause. H2 evaluates assignments after it has locked the row, so the condition sees the row's
 * final old values.
 */
final class AssignmentHook {
  private AssignmentHook() {}

  /**
   * Adds a condition that must always be true. If the write leaves a suitable column alone, that
   * column is assigned to itself: {@code SET a = ?, b = CASE WHEN condition THEN t.b END}.
   * Otherwise the condition is wrapped around the value of one of the application's assignments.
   */
  static void addCondition(
      SqlEditor editor, H2Table table, String rowName, Write write, TokenSpan set, String condition)
      throws Refusal {
    String whenTrue = "CASE WHEN " + condition + " THEN ";
    for (Column column : table.columns()) {
      if (canAssignToItself(column) && !write.assigns(column.name())) {
        editor.replace(
            set.end(), ", ", column.sql(), " = ", whenTrue, currentValue(rowName, column), " END");
        return;
      }
    }
    for (Write.Assignment assignment : write.assignments()) {
      TokenSpan value = assignment.value();
      List<Identifier> name = assignment.columns();
      Column column = table.column(name.get(name.size() - 1)).orElse(null);
      boolean untyped = value.unwrapped().size() == 1 && value.unwrapped().isMarker(0);
      if (assignment.fromRow()) {
        // CASE would cast the row, which H2 can corrupt. NULLIF(row, NULL) returns it as it is.
        editor.replace(value.start(), "NULLIF(");
        editor.replace(value.end(), ", NULLIF(NULL, ", condition, "))");
        return;
      } else if (column != null
          && !value.is(0, "DEFAULT")
          && (assignment.wholeColumn() || !untyped)) {
        // The ELSE branch gives the CASE the column's type. Without it, H2 would convert a bare
        // parameter to text.
        editor.replace(value.start(), whenTrue, "(");
        editor.replace(
            value.end(), untyped ? ") ELSE " + currentValue(rowName, column) + " END" : ") END");
        return;
      }
    }
    throw table.refusal(
        "its old and new rows cannot be paired, since no column is left out or given a plain value",
        "Give one column a value other than DEFAULT");
  }

  private static String currentValue(String rowName, Column column) {
    return rowName + "." + column.sql();
  }

  private static boolean canAssignToItself(Column column) {
    return Collections.disjoint(
        column.traits(),
        Set.of(Trait.GENERATED, Trait.IDENTITY, Trait.SET_ON_UPDATE, Trait.DEFAULT_ON_NULL));
  }
}
