package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.postgres.driver.Autosave;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgEntrySql;
import io.afterimage.jdbc.internal.dialect.postgres.recording.RowImageSql;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.SqlEditor;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlan;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import java.sql.SQLException;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Records a MERGE before PostgreSQL 17, where MERGE has no RETURNING.
 *
 * <p>Each WHEN clause saves the old row, its identity and the action in {@link StatementVariables}.
 * A second statement then finds the new row (see {@link MergedRow}), under the MERGE's lock, and
 * inserts the entry. The variables hold one row, so a MERGE that changes more is refused.
 */
final class SingleRowMerge implements CapturePlan {
  private static final String REMEDY =
      "Use INSERT ... ON CONFLICT, UPDATE or DELETE, or give the table capture: trigger";

  private final PgCaptureSupport support;
  private final Relation subject;
  private final String ownRows;
  private final StatementVariables variables = new StatementVariables(0);
  private final MergedRow mergedRow;
  private final StalePlanRecovery.GuardedTables guarded;
  private final Sql resetVariables;
  private final Sql merge;
  private final @Nullable UnaryOperator<Sql> insertEntry;
  private final @Nullable Sql cascadeEntries;

  SingleRowMerge(
      PgCaptureSupport support,
      Catalog catalog,
      Command command,
      CapturePlanner.AuditedWrite target,
      Write.Merge write)
      throws Refusal {
    this.support = support;
    this.subject = target.subject();
    this.ownRows = PgText.ownRows(target.relation());
    if (!write.head().only()
        && catalog.objects().withDescendants(target.relation()).stream()
            .anyMatch(r -> !r.partition() && !r.equals(target.relation()))) {
      throw refusal(subject, "reaches tables that inherit from this one");
    }
    // The new row is read after the cascade, which may have changed it again.
    if (target.cascade().steps().stream()
        .anyMatch(
            step -> step.cause() == ChangeKind.UPDATE && step.child().equals(target.relation()))) {
      throw refusal(subject, "changes a key that its own table refers to");
    }
    this.mergedRow =
        catalog.layout(target.relation()).uniqueKey().isEmpty()
            ? new MergedRowByVersion(support, catalog, target, variables)
            : new MergedRowByKey(support, catalog, target, variables);
    String row = write.head().rowName();
    AuditedTable table = target.table();
    this.insertEntry = table == null ? null : entryStatement(table, row);
    SqlEditor editor = new SqlEditor(command.span());
    CascadeSql cascades = new CascadeSql(support, catalog, List.of(target));
    this.guarded = StalePlanRecovery.GuardedTables.of(support, catalog, List.of(target), cascades);
    this.cascadeEntries = cascades.isEmpty() ? null : cascades.insertEntries();
    if (!cascades.isEmpty()) {
      // A data-modifying WITH query that nothing reads runs after the MERGE, when the variables are
      // set.
      String seeds =
          target.cascade().first().stream()
              .map(
                  step ->
                      "SELECT %s WHERE %s OPERATOR(pg_catalog.=) ANY ('{%s,%s}')"
                          .formatted(
                              variables.add(cascades.seed(step, row)),
                              variables.get("action"),
                              step.cause(),
                              cascades.actsOnMoves(step) ? ChangeKind.UPDATE : step.cause()))
              .collect(Collectors.joining(" UNION ALL "));
      editor.replace(
          command.main().start(),
          command.prefix().isEmpty() ? "WITH " : ", ",
          cascades.lockChildren(seeds));
    }
    for (Write.Branch branch : write.branches()) {
      if (branch.change() != null && (table != null || branch.change() != ChangeKind.INSERT)) {
        StatementVariables.saveWhenTrue(editor, branch.condition(), "AND", saveRow(branch));
      }
    }
    String guard = support.functions().guard(catalog, target);
    editor.replace(write.on(), "(", write.on(), ") AND ", guard);
    this.resetVariables =
        Sql.of(
            "SELECT ",
            variables.set("key", "''"),
            ", ",
            variables.set("action", "''"),
            ", ",
            variables.set("taken", "''"));
    this.merge = command.withComments(editor.toSql());
  }

  /** A select list of the table's values and the old row's, which the WHEN clauses save. */
  private String oldValues(AuditedTable table, String row) {
    RowImageSql rowImages = support.rowImages();
    String ifOld =
        "CASE WHEN " + variables.get("action") + PgText.NOT_EQUALS + "'INSERT' THEN %s END";
    return String.join(
        ", ",
        PgEntrySql.tableValues(table, "true"),
        ifOld.formatted(variables.add(rowImages.image(table, row))),
        ifOld.formatted(variables.add(rowImages.key(table, row))),
        table.masked().isEmpty()
            ? "NULL::pg_catalog.text"
            : ifOld.formatted(variables.add(rowImages.masked(table, row))));
  }

  /** Returns what builds the entry's INSERT from the condition that finds the new row. */
  private UnaryOperator<Sql> entryStatement(AuditedTable table, String row) {
    String select =
        "SELECT %s, n.image, n.key, n.masked FROM (SELECT) one LEFT JOIN (SELECT %s, pg_catalog.count(*) OVER () FROM %s c WHERE "
            .formatted(
                oldValues(table, row), support.rowImages().imageKeyAndMasked(table, "c"), ownRows);
    String check =
        """
        ) n (image, key, masked, found) ON true
        WHERE CASE WHEN coalesce(n.found, 0) OPERATOR(pg_catalog.=) (%s OPERATOR(pg_catalog.<>) 'DELETE')::int
          AND %s OPERATOR(pg_catalog.<>) 'true' THEN true ELSE %s END"""
            .formatted(
                variables.get("action"),
                variables.get("taken"),
                support.functions().refuse(cause(mergedRow.whyNotFound())));
    return isNewRow ->
        support.entries().insert(Sql.of(select, isNewRow, check), PgEntrySql.BOUND_CONTEXT);
  }

  private Sql saveRow(Write.Branch branch) throws Refusal {
    Sql action = variables.set("action", "'" + branch.change() + "'");
    Sql identity = mergedRow.saveIdentity(branch);
    return branch.change() == ChangeKind.INSERT
        ? StatementVariables.evaluating(List.of(action, identity))
        : variables.saveAll(action, identity);
  }

  /** An expression that saves a row's identity, or refuses the MERGE unless it is the only row. */
  static Sql saveIdentity(
      PgCaptureSupport support, StatementVariables variables, Sql isOnlyRow, Sql identity) {
    String refusal = support.functions().refuse(cause("changes more than one row"));
    return variables.set(
        "key",
        Sql.of(
            "CASE WHEN CASE WHEN ",
            isOnlyRow,
            " THEN true ELSE ",
            refusal,
            " END THEN ",
            identity,
            " END"));
  }

  static Refusal refusal(Relation subject, String fault) {
    return new Refusal(subject, cause(fault), REMEDY);
  }

  private static String cause(String fault) {
    return "before PostgreSQL 17, a MERGE cannot be recorded if it " + fault;
  }

  @Override
  public boolean isAtomic() {
    return false;
  }

  @Override
  public long weight() {
    return 6L * merge.text().length();
  }

  @Override
  public void before(Execution execution) throws SQLException {
    StalePlanRecovery.checkBeforeWrite(support.session(), execution, guarded);
  }

  @Override
  public ExecutionResult run(Execution execution) throws SQLException {
    try {
      execution.update(resetVariables);
      Sql isNewRow = mergedRow.prepareLookUp(execution);
      // The driver's savepoint would give the row a transaction id that is later than a marker's.
      long count = Autosave.whileOff(execution.connection(), () -> execution.update(merge));
      if (count > 1 && insertEntry != null) {
        throw refusal(subject, "changes more than one row");
      } else if (count == 1 && insertEntry != null) {
        execution.update(insertEntry.apply(isNewRow));
      }
      if (cascadeEntries != null) {
        execution.update(cascadeEntries);
      }
      StalePlanRecovery.succeeded(execution, guarded);
      return ExecutionResult.count(count);
    } catch (SQLException e) {
      throw StalePlanRecovery.inAtomicBlock(execution, subject).translate(e);
    }
  }
}
