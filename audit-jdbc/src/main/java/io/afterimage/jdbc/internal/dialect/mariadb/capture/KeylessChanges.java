package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaEntrySql;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import java.sql.SQLException;
import java.util.Set;

/**
 * Writes the entries for a table without a unique key, by comparing the staged rows' {@link
 * RowGroups groups} before and after the write. An old row that has a partner afterwards was
 * updated or left alone, and one without was deleted. If a row is left over that the statement does
 * not explain, the write is undone.
 */
final class KeylessChanges implements TableChanges {
  /** How the statement chooses its own rows of the table. */
  enum Selection {
    /** It has none, since only a cascade reaches the table. */
    CASCADE,
    /** Of equal rows, it takes all or none. */
    CONDITION,
    /** Likewise, but an outer join may also stage a row of NULLs that does not exist. */
    JOIN,
    /** It may take only some of them. */
    LIMIT,
    /** It may take only some of them, and the write cannot be restricted to those. */
    CHANCE
  }

  private final StagingTable staging;
  private final AffectedTable table;
  private final Set<ChangeKind> changes;
  private final Selection selection;
  private final RowGroups groups;
  private final boolean predicts;
  private final String stagedRows;

  KeylessChanges(
      CaptureServices services, AffectedTable table, Set<ChangeKind> changes, Selection selection) {
    this.staging = services.staging();
    this.table = table;
    this.changes = changes;
    this.selection = selection;
    this.groups = new RowGroups(services, table);
    this.predicts = table.locator().kind() == RowLocator.Kind.PREDICTION;
    this.stagedRows = staging.rows(table.slot());
  }

  @Override
  public void beforeWrite(CaptureExecution run) throws SQLException {
    groups.add(run, "s.locator", stagedRows, true);
    if (predicts) {
      groups.add(run, "s.new_locator", stagedRows + " AND s.new_locator <> s.locator", true);
    }
    groups.copyBefore(run, " FOR UPDATE");
    String found =
        "(SELECT COUNT(*) FROM %s%s AND b.digest = s.digest LOCK IN SHARE MODE)"
            .formatted(groups.before(), groups.where("b"));
    String exists = selection == Selection.JOIN ? " AND s.digest <> " + table.digestOfNulls() : "";
    if (run.count(stagedRows + exists + " AND " + found + " = 0") > 0) {
      throw unproven(run);
    } else if (selection == Selection.CHANCE
        && run.count(stagedRows + " AND s.depth = 0 AND " + found + " > s.copies") > 0) {
      throw table.refusal(
          "it has no unique key, and its condition takes only some of several equal rows",
          "Choose the rows with ORDER BY and LIMIT");
    }
  }

  @Override
  public void record(
      CaptureExecution run,
      EntryInserter entries,
      boolean keyMayHaveChanged,
      Set<ChangeKind> certain)
      throws SQLException {
    if (predicts) {
      // A cascade's new values are known only now.
      groups.add(run, "s.new_locator", stagedRows + " AND s.new_locator <> s.locator", false);
    }
    groups.copyAfter(run);
    run.update(
        "UPDATE %s SET b.selected = s.depth = 0, b.target = %s%s"
            .formatted(
                groups.withStagedRows(), StagingTable.digest("s.new_locator"), groups.where("b")));
    if (predicts) {
      pairByPrediction(run);
    } else {
      groups.pair(run, "b.grp", "position", "a.grp");
      if (selection == Selection.LIMIT && changes.contains(ChangeKind.UPDATE)) {
        limitUnchangedRows(run);
      }
    }
    String gone = groups.before() + groups.where("b") + " AND b.partner IS NULL";
    String mayNotGo = changes.contains(ChangeKind.DELETE) ? " AND NOT (b.target <=> b.grp)" : "";
    if (run.count(groups.unexpectedRows()) > 0 || run.count(gone + mayNotGo) > 0) {
      throw unproven(run);
    }
    // Reading the staged rows first keeps the entries in the statement's order.
    String oldRows =
        staging.rows()
            + " STRAIGHT_JOIN "
            + groups.before()
            + " ON b.digest = s.digest AND b.slot = s.slot";
    insertEntries(entries, MariaImageSql.ABSENT, oldRows, "b.partner IS NULL");
    insertEntries(
        entries,
        RowGroups.AFTER,
        oldRows + " STRAIGHT_JOIN " + groups.after() + " ON a.position = b.partner",
        certain.contains(ChangeKind.UPDATE) ? "(b.changed OR b.selected)" : "b.changed");
  }

  /** First pairs the rows that are still there as they were, and then those that have changed. */
  private void pairByPrediction(CaptureExecution run) throws SQLException {
    if (selection == Selection.LIMIT) {
      groups.limitSelection(run);
    }
    String target =
        selection == Selection.LIMIT && !changes.contains(ChangeKind.DELETE)
            ? "IF(b.selected, b.target, NULL)"
            : "b.target";
    groups.pair(
        run, "IF(" + target + " <> b.grp, NULL, b.digest)", "selected, position", "a.digest");
    groups.pair(run, target, "position", "a.grp");
  }

  /**
   * Leaves as many rows selected as the LIMIT has taken. Where rows tie in the order, the write may
   * have changed other ones than were staged.
   */
  private void limitUnchangedRows(CaptureExecution run) throws SQLException {
    groups.limitSelection(run);
    long others = run.count(groups.before() + groups.where("b") + " AND changed AND NOT selected");
    if (others > 0) {
      run.update(
          "UPDATE %s SET selected = FALSE%s AND selected AND NOT changed LIMIT %s"
              .formatted(groups.before(), groups.where("b"), others));
    }
  }

  /**
   * After {@link #record}, checks a DELETE's count. It differs if the statement has also deleted an
   * equal row that another transaction had just committed.
   */
  void checkDeleted(CaptureExecution run, long count) throws SQLException {
    if (run.count(groups.before() + groups.where("b") + " AND b.partner IS NULL") != count) {
      throw unproven(run);
    }
  }

  private void insertEntries(
      EntryInserter entries, MariaImageSql after, String from, String condition)
      throws SQLException {
    AuditedTable audited = table.audited();
    ChangeKind change = MariaEntrySql.changeKind(RowGroups.BEFORE, after);
    if (audited != null && audited.records(change) && changes.contains(change)) {
      String where = "b.slot = " + table.slot() + " AND " + condition;
      entries.insertSelected(
          audited, MariaEntrySql.selectChanges(audited, RowGroups.BEFORE, after, from, where));
    }
  }

  private SQLException unproven(CaptureExecution run) {
    return run.retryOr(
        table.refusal(
            "it has no unique key, and the rows that this statement changes cannot be told",
            "Give it a primary key"));
  }
}
