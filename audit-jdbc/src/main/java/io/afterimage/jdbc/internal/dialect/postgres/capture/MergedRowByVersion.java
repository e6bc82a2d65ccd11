package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import java.sql.SQLException;

/**
 * Identifies a MERGE's row in a table without a unique key. The old row is known by its table and
 * its ctid, and the new one by a {@link CommandMarker}, which takes a scan of the table.
 */
final class MergedRowByVersion implements MergedRow {
  private final PgCaptureSupport support;
  private final StatementVariables variables;
  private final String row;
  private final boolean maySkipInsert;

  MergedRowByVersion(
      PgCaptureSupport support,
      Catalog catalog,
      CapturePlanner.AuditedWrite target,
      StatementVariables variables) {
    this.support = support;
    this.variables = variables;
    this.row = target.write().head().rowName();
    this.maySkipInsert =
        catalog.hasTrigger(target.relation(), Trigger.Timing.BEFORE_ROW, ChangeKind.INSERT);
  }

  @Override
  public Sql saveIdentity(Write.Branch branch) {
    if (branch.change() == ChangeKind.INSERT) {
      String isFirst = variables.get("key") + PgText.EQUALS + "''";
      // The matched row may have been deleted meanwhile. If it was changed instead, the update
      // count shows that, unless a trigger skips this insert.
      return SingleRowMerge.saveIdentity(
          support, variables, Sql.of(maySkipInsert ? isFirst : "true"), Sql.of("'new'"));
    }
    // A WHEN clause can read ctid only in a subquery. It is that of the version which the join
    // found, even if the server evaluates the clause again after waiting for another writer.
    String identity = "(SELECT pg_catalog.concat(%1$s.tableoid, ' ', %1$s.ctid))".formatted(row);
    Sql sameRow = Sql.of(variables.get("key"), PgText.EQUALS, "ANY (ARRAY['', ", identity, "])");
    return SingleRowMerge.saveIdentity(support, variables, sameRow, Sql.of(identity));
  }

  @Override
  public Sql prepareLookUp(Execution execution) throws SQLException {
    return Sql.of(
        variables.get("action") + PgText.NOT_EQUALS + "'DELETE' AND ",
        CommandMarker.write(support, execution).isWrittenNext("c"));
  }

  @Override
  public String whyNotFound() {
    return "writes a row that has no key and cannot be found again";
  }
}
