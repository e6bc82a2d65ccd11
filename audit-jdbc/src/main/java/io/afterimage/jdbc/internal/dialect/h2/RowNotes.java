package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Column.Trait;
import io.afterimage.jdbc.internal.scan.Change;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.Span;
import io.afterimage.jdbc.internal.scan.Splice;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.Execution;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.h2.value.TypeInfo;
import org.h2.value.Value;
import org.h2.value.ValueArray;
import org.h2.value.ValueRow;
import org.jspecify.annotations.Nullable;

/**
 * Gets the old rows out of a write that gives its new rows through FINAL TABLE. A condition spliced
 * into the write notes each row in session variables, in the order in which H2 processes them.
 *
 * <p>Appending to an array copies it, so the notes pass through variables of growing size, and the
 * last variable holds an array of arrays: one array takes at most 65,536 elements.
 */
final class RowNotes {
  /** One row that the write has come to. {@code before} is null for an insert. */
  record Note(Change change, @Nullable Row before) {}

  private static final int[] LEVEL_SIZES = {32, 1024, 32_768};
  private static final String COUNT = "@AFTERIMAGE_NOTES";

  private final StoredTable table;
  private final String rowName;

  RowNotes(StoredTable table, String rowName) {
    this.table = table;
    this.rowName = rowName;
  }

  private static String level(int index) {
    return COUNT + "_" + index;
  }

  /** A condition that notes the current row, and is always true. */
  String condition(Change change) {
    // ARRAY[...] is a name in SQL Server mode. Variables have no type until they have a value.
    String row = "SELECT ROW(" + change.ordinal() + ", " + table.idAndColumns(rowName) + ")";
    String noRows = "ARRAY(" + row + " WHERE FALSE)";
    StringBuilder sql = new StringBuilder("CASE");
    step(sql, append(0, noRows, "ARRAY(" + row + ")") + " IS NULL");
    step(sql, "SET(%1$s, COALESCE(%1$s, 0) + 1) IS NULL".formatted(COUNT));
    for (int i = 0; i < LEVEL_SIZES.length; i++) {
      String full = "COALESCE(" + level(i) + ", " + noRows + ")";
      boolean last = i == LEVEL_SIZES.length - 1;
      step(sql, "MOD(COALESCE(" + COUNT + ", 0), " + LEVEL_SIZES[i] + ") <> 0");
      step(
          sql,
          (last
                  ? append(
                      i + 1,
                      "ARRAY(SELECT " + noRows + " WHERE FALSE)",
                      "ARRAY(SELECT " + full + ")")
                  : append(i + 1, noRows, full))
              + " IS NULL");
      step(sql, "SET(" + level(i) + ", NULL) IS NOT NULL");
    }
    return sql.append(" ELSE TRUE END").toString();
  }

  /** The steps run in order, until one is true. */
  private static void step(StringBuilder sql, String test) {
    sql.append(" WHEN ").append(test).append(" THEN TRUE");
  }

  private static String append(int level, String empty, String elements) {
    return "SET(%1$s, COALESCE(%1$s, %2$s) || %3$s)".formatted(level(level), empty, elements);
  }

  /**
   * Adds the note to an UPDATE's assignments, which H2 evaluates once for each row, when it is
   * locked: as the assignment of a spare column to itself, or else around one of the caller's.
   */
  void spliceInto(Splice splice, Write write, Span set) throws Refusal {
    String note = "CASE WHEN " + condition(Change.UPDATE) + " THEN ";
    for (Column column : table.columns()) {
      if (isSpare(column) && !write.assigns(column.name())) {
        splice.replace(set.end(), ", ", column.sql(), " = ", note, own(column), " END");
        return;
      }
    }
    for (Write.Assignment assignment : write.assignments()) {
      Span value = assignment.value();
      List<Identifier> name = assignment.columns();
      Column column = table.column(name.get(name.size() - 1)).orElse(null);
      boolean untyped = value.unwrapped().size() == 1 && value.unwrapped().isMarker(0);
      if (column != null
          && !assignment.fromRow()
          && !value.is(0, "DEFAULT")
          && (assignment.wholeColumn() || !untyped)) {
        // Without the column's type, CASE would turn a parameter into text.
        splice.replace(value.start(), note, "(");
        splice.replace(value.end(), untyped ? ") ELSE " + own(column) + " END" : ") END");
        return;
      }
    }
    throw table.refusal(
        "its old and new rows cannot be paired, since no column is left out or given a plain value",
        "Assign one column by itself");
  }

  private String own(Column column) {
    return rowName + "." + column.sql();
  }

  private static boolean isSpare(Column column) {
    return Collections.disjoint(
        column.traits(),
        Set.of(Trait.GENERATED, Trait.IDENTITY, Trait.SET_ON_UPDATE, Trait.DEFAULT_ON_NULL));
  }

  /** Runs the write, leaving its notes in the list and none in the session. */
  DeltaQuery.Result run(
      Execution execution, DeltaQuery write, DeltaQuery.Reader reader, List<Note> notes)
      throws SQLException {
    Connection connection = execution.connection();
    try (Cleanup cleanup = () -> clear(connection)) {
      DeltaQuery.Result result = write.run(execution, reader);
      for (int i = LEVEL_SIZES.length; i >= 0; i--) {
        Value noted = Jdbc.one(connection, "SELECT " + level(i), row -> Row.values(row, 0).get(0));
        collect(noted, result.types(), notes);
      }
      return result;
    }
  }

  private interface Cleanup extends AutoCloseable {
    @Override
    void close() throws SQLException;
  }

  private static void collect(Value noted, List<TypeInfo> types, List<Note> notes) {
    if (noted instanceof ValueArray array) {
      for (Value element : array.getList()) {
        collect(element, types, notes);
      }
    } else if (noted instanceof ValueRow row) {
      List<Value> fields = List.of(row.getList());
      Change change = Change.values()[fields.get(0).getInt()];
      List<Value> values = fields.subList(2, fields.size());
      notes.add(
          new Note(
              change,
              change == Change.INSERT ? null : new Row(fields.get(1).getLong(), values, types)));
    }
  }

  private static void clear(Connection connection) throws SQLException {
    StringBuilder sql = new StringBuilder("SELECT SET(" + COUNT + ", NULL)");
    for (int i = 0; i <= LEVEL_SIZES.length; i++) {
      sql.append(", SET(").append(level(i)).append(", NULL)");
    }
    Jdbc.execute(connection, sql.toString());
  }
}
