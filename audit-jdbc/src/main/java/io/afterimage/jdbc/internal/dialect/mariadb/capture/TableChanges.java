package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** Finds out what a write has done to one table's staged rows, and writes the entries. */
interface TableChanges {
  /** {@code changes} are the kinds of change that the rows may undergo. */
  static TableChanges of(CaptureServices services, AffectedTable table, Set<ChangeKind> changes) {
    return table.locator().isUnique()
        ? new StagedChanges(services, table, changes, false)
        : new KeylessChanges(services, table, changes, KeylessChanges.Selection.CASCADE);
  }

  /** One for each table of a REPLACE. */
  static Map<AffectedTable, TableChanges> ofReplace(
      CaptureServices services, AffectedTables tables, AffectedTable written) throws Refusal {
    if (!written.locator().isUnique() && tables.isCascadedTo(written)) {
      throw written.refusal(
          "it has no unique key, and a foreign key cascades from it to itself",
          "Use DELETE and INSERT");
    }
    Map<AffectedTable, TableChanges> all = new LinkedHashMap<>();
    for (AffectedTable table : tables.all()) {
      Set<ChangeKind> possible = tables.cascadeEffectsOn(table);
      if (table.equals(written)) {
        possible.add(ChangeKind.DELETE);
        // A row that REPLACE removes has a unique value, so it has no equal even without a key.
        all.put(table, new StagedChanges(services, table, possible, true));
      } else {
        all.put(table, of(services, table, possible));
      }
    }
    return all;
  }

  /** Runs once the rows are staged. It refuses the write if one could not be found again. */
  void beforeWrite(CaptureExecution run) throws SQLException;

  /**
   * Writes the entries, after the write.
   *
   * @param certain what the statement is known to have done to each of its own staged rows, if
   *     anything. An updated row then gets an entry even if its values are the same.
   */
  void record(
      CaptureExecution run,
      EntryInserter entries,
      boolean keyMayHaveChanged,
      Set<ChangeKind> certain)
      throws SQLException;
}
