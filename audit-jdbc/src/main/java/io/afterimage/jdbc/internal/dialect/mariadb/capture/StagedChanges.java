package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaEntrySql;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Writes the entries for one table, by comparing its rows in the {@link StagingTable} with the
 * table after the write. A staged row that is gone was deleted, and one that differs was updated.
 * Each kind takes one INSERT ... SELECT, so no row travels to the client.
 */
final class StagedChanges implements TableChanges {
  private final StagingTable staging;
  private final AffectedTable table;
  private final Set<ChangeKind> changes;
  private final String countAtOldKey;
  private final String countAtNewKey;
  private final @Nullable String missingRows;
  private final @Nullable String deletedRows;
  private final @Nullable String changedRows;
  private final @Nullable String writtenRows;

  /**
   * Prepares the statements.
   *
   * @param changes the kinds of change that the rows may undergo
   * @param replaced true for the table of a REPLACE, whose conflicting rows never count as updated
   */
  StagedChanges(
      CaptureServices services, AffectedTable table, Set<ChangeKind> changes, boolean replaced) {
    this.staging = services.staging();
    this.table = table;
    this.changes = changes;
    this.countAtOldKey = table.countByLocator("s.locator");
    this.countAtNewKey = table.countByLocator("s.new_locator");
    String writtenDirectly = "s.depth = 0";
    MariaImageSql after = table.image("t");
    String differs =
        after.differsFrom(StagingTable.OLD_IMAGE) + (replaced ? " AND s.depth > 0" : "");
    String isGone = countAtNewKey + " = 0";
    this.missingRows = selectChanges(MariaImageSql.ABSENT, staging.rows(), isGone);
    this.deletedRows =
        selectChanges(MariaImageSql.ABSENT, staging.rows(), writtenDirectly + " OR " + isGone);
    String joined = staging.rows() + table.joinByLocator("s.new_locator", "t");
    this.changedRows = selectChanges(after, joined, differs);
    this.writtenRows = selectChanges(after, joined, writtenDirectly + " OR " + differs);
  }

  private @Nullable String selectChanges(MariaImageSql after, String from, String condition) {
    AuditedTable audited = table.audited();
    ChangeKind change = MariaEntrySql.changeKind(StagingTable.OLD_IMAGE, after);
    if (audited == null || !audited.records(change) || !changes.contains(change)) {
      return null;
    }
    String where = "s.slot = " + table.slot() + " AND s.depth >= 0 AND (" + condition + ")";
    return MariaEntrySql.selectChanges(audited, StagingTable.OLD_IMAGE, after, from, where);
  }

  @Override
  public void beforeWrite(CaptureExecution run) throws SQLException {
    if (table.locator().isUnique()
        && !table.locator().isReliable()
        && anyRow(run, countAtOldKey + " <> 1")) {
      throw table.refusal(
          "its key does not find exactly one of the rows",
          "Give it a primary key of another type, or write in AuditContext.unaudited(reason)");
    }
  }

  /**
   * After an UPDATE IGNORE that assigns the key, resets {@code new_locator} for the skipped rows. A
   * row counts as skipped if it is unchanged at its old key.
   */
  void resetSkippedRows(CaptureExecution run) throws SQLException {
    run.update(
        "UPDATE %s%s SET s.new_locator = s.locator WHERE s.slot = %s AND %s = 0"
            .formatted(
                staging.rows(),
                table.joinByLocator("s.locator", "t"),
                table.slot(),
                table.image("t").differsFrom(StagingTable.OLD_IMAGE)));
    // If two rows now have the same new locator, an otherwise identical row has moved to the old
    // key of one that only seemed to be skipped.
    String duplicates =
        "(SELECT 1 FROM %s GROUP BY %s HAVING COUNT(*) > 1 LOCK IN SHARE MODE) claims"
            .formatted(staging.rows(table.slot()), StagingTable.digest("s.new_locator"));
    if (run.count(duplicates) > 0) {
      throw table.refusal(
          "with IGNORE, rows that differ only in their keys cannot be told apart",
          "Change keys with a plain UPDATE");
    }
  }

  @Override
  public void record(
      CaptureExecution run,
      EntryInserter entries,
      boolean keyMayHaveChanged,
      Set<ChangeKind> certain)
      throws SQLException {
    if (keyMayHaveChanged
        && !changes.contains(ChangeKind.DELETE)
        && anyRow(run, countAtNewKey + " <> 1")) {
      throw table.refusal(
          "its key changes in a way that cannot be followed",
          "Assign the new key a constant or a parameter, and let no trigger or ON UPDATE clause change it");
    }
    for (String rows :
        Arrays.asList(
            certain.contains(ChangeKind.DELETE) ? deletedRows : missingRows,
            certain.contains(ChangeKind.UPDATE) ? writtenRows : changedRows)) {
      if (rows != null) {
        entries.insertSelected(Objects.requireNonNull(table.audited()), rows);
      }
    }
  }

  private boolean anyRow(CaptureExecution run, String condition) throws SQLException {
    return run.count(staging.rows(table.slot()) + " AND s.depth >= 0 AND " + condition) > 0;
  }
}
