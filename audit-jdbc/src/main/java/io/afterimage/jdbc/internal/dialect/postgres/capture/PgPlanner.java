package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.dialect.postgres.capture.WriteRewriter.Rewritten;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgEntrySql;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlan;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import java.util.List;
import java.util.Optional;

/**
 * Chooses how a write is recorded: by a {@link RewrittenWritePlan} as a rule, and by a plan of its
 * own for COPY, TRUNCATE and, before PostgreSQL 17, MERGE.
 */
public final class PgPlanner implements CapturePlanner {
  static final int MAX_PARAMETERS = 65_535;

  private final PgCaptureSupport support;

  public PgPlanner(PgCaptureSupport support) {
    this.support = support;
  }

  @Override
  public CapturePlan plan(
      Catalog catalog, Command command, List<AuditedWrite> targets, KeyRequest keys)
      throws Refusal {
    for (AuditedWrite target : targets) {
      requireSupported(catalog, target, keys);
      if (target.write() instanceof Write.Copy copy) {
        return new CopyPlan(support, catalog, command, target, copy);
      } else if (target.write() instanceof Write.Merge merge && support.majorVersion() < 17) {
        if (targets.size() > 1) {
          throw new Refusal(
              target.subject(), "it combines MERGE with other writes", "Send them one by one");
        }
        return new SingleRowMerge(support, catalog, command, target, merge);
      }
    }
    CascadeSql cascades = new CascadeSql(support, catalog, targets);
    List<Object> context = PgEntrySql.BOUND_CONTEXT;
    Rewritten single =
        new WriteRewriter(support, catalog, command, cascades, context)
            .rewrite(targets, keys, false);
    Sql before = null;
    if (single.sql().slots().size() > MAX_PARAMETERS) {
      // The application's parameters leave no room for the context's, so an earlier statement
      // stores the context.
      StatementVariables variables = new StatementVariables(targets.size());
      before = variables.saveContext();
      single =
          new WriteRewriter(support, catalog, command, cascades, variables.savedContext())
              .rewrite(targets, keys, false);
      single =
          new Rewritten(
              single.sql(), single.resultKind(), single.hiddenColumns(), Optional.empty());
    }
    Rewritten batched = null;
    if (before == null
        && cascades.isEmpty()
        && command.main().isAny(0, "INSERT", "UPDATE", "DELETE", "MERGE")) {
      boolean endsInSelect =
          single.resultKind() == WriteRewriter.ResultKind.COUNT_AS_ROW
              || single.adaptable().filter(it -> !it.keys().isEmpty()).isPresent();
      batched =
          endsInSelect
              ? new WriteRewriter(support, catalog, command, cascades, context)
                  .rewrite(targets, keys, true)
              : single;
    }
    StalePlanRecovery.GuardedTables guarded =
        StalePlanRecovery.GuardedTables.of(support, catalog, targets, cascades);
    Sql after = cascades.isEmpty() ? null : cascades.insertEntries();
    Optional<MergedBatch> merged =
        single.adaptable().isPresent() && targets.size() == 1
            ? MergedBatch.plan(catalog, targets.get(0), single.adaptable().get())
            : Optional.empty();
    return new RewrittenWritePlan(
        support.session(), guarded, single, batched, merged, before, after);
  }

  private static void requireSupported(Catalog catalog, AuditedWrite target, KeyRequest keys)
      throws Refusal {
    Write write = target.write();
    if (write instanceof Write.MergeByKey
        || write.head().container() instanceof Write.DeltaTable
        || !keys.indexes().isEmpty()) {
      throw new Refusal(
          target.subject(),
          "PostgreSQL and its driver do not have this form",
          "Use INSERT ... ON CONFLICT, RETURNING and keys by name");
    }
    for (ChangeKind change : write.changes()) {
      if (catalog.hasTrigger(target.relation(), Trigger.Timing.INSTEAD, change)) {
        throw new Refusal(
            target.subject(),
            "a DO INSTEAD rule rewrites " + change,
            "Give the table capture: trigger, replace the rule with a trigger, "
                + Refusal.UNAUDITED_SCOPE);
      }
    }
  }

  @Override
  public CapturePlan planTruncate(Catalog catalog, Command command, List<TruncatedTable> tables)
      throws Refusal {
    return new PgTruncatePlan(support, catalog, command, tables);
  }
}
