package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.spi.Execution;
import java.sql.SQLException;
import java.util.List;
import org.h2.value.TypeInfo;
import org.h2.value.Value;
import org.h2.value.ValueRow;
import org.jspecify.annotations.Nullable;

/** As {@link RowNotes}, but far cheaper, for a write that updates at most one row. */
final class OldRowNote implements AutoCloseable {
  private static final String VARIABLE = "@AFTERIMAGE_OLD_ROW";

  private final Variables variable;

  OldRowNote(Execution execution, StoredTable table) throws SQLException {
    Variables.checkReadable(execution, table);
    this.variable = new Variables(execution, List.of(VARIABLE));
  }

  /** A condition that notes the current row, and is always true. */
  static String condition(StoredTable table) {
    return "CASE WHEN SET(%s, ROW(%s)) IS NULL THEN TRUE ELSE TRUE END"
        .formatted(VARIABLE, table.idAndColumns(table.sql()));
  }

  /** Null if no row has been updated. */
  @Nullable Row read(List<TypeInfo> types) throws SQLException {
    if (!(variable.get().get(0) instanceof ValueRow row)) {
      return null;
    }
    List<Value> fields = List.of(row.getList());
    return new Row(fields.get(0).getLong(), fields.subList(1, fields.size()), types);
  }

  @Override
  public void close() throws SQLException {
    variable.close();
  }
}
