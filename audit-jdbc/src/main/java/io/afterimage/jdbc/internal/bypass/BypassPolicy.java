package io.afterimage.jdbc.internal.bypass;

import io.afterimage.AuditContext;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.plan.Plan;
import io.afterimage.jdbc.internal.plan.PlannedCommand;
import io.afterimage.jdbc.internal.setup.SchemaRenewer;
import io.afterimage.jdbc.internal.spi.SessionAdapter.Status;
import io.afterimage.jdbc.internal.spi.common.EntryContext;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.common.TransactionLocalSet;
import io.afterimage.jdbc.internal.sql.SqlAction;
import io.afterimage.jdbc.internal.store.EventTable;
import io.afterimage.jdbc.internal.store.EventTable.Kind;
import io.afterimage.jdbc.internal.store.UnrecordedRows;
import io.afterimage.jdbc.internal.transaction.ContextPublisher;
import io.afterimage.jdbc.internal.transaction.TrackedConnection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a write may run without entries. That is allowed in an unaudited scope, in trial
 * mode, on a raw connection, and for DDL that drops or renames a table. Each such write gets an
 * event before it runs, or else before it commits, so that an auditor can see that it happened.
 */
public final class BypassPolicy {
  /** An event that need not be repeated while its transaction and its unaudited period last. */
  private record Logged(
      Optional<Relation> table, String reason, EntryContext context, long period) {}

  private static final TransactionLocalSet<Logged> LOGGED = TransactionLocalSet.untilReset();

  private final TrackedConnection db;
  private final Settings settings;
  private final SchemaRenewer renewer;
  private final ContextPublisher publisher;
  private final UnauditedPeriod period;
  private boolean onRawConnection;

  public BypassPolicy(
      TrackedConnection db,
      SchemaRenewer renewer,
      ContextPublisher publisher,
      UnauditedPeriod period) {
    this.db = db;
    this.settings = db.runtime().settings;
    this.renewer = renewer;
    this.publisher = publisher;
    this.period = period;
  }

  /** Whether a refusal would reach the application. */
  public boolean isStrict() {
    return !settings.trial() && !onRawConnection && unauditedReason().isEmpty();
  }

  /** Whether the plan's capture is to be run. If not, the command is sent as it is. */
  public boolean captures(Plan plan) {
    return plan instanceof Plan.Capture && unauditedReason().isEmpty();
  }

  /** Called before each command: throws its refusal, or logs the events that let it run. */
  public void admit(PlannedCommand planned) throws SQLException {
    Plan plan = planned.plan();
    List<Relation> triggered = plan.impact().triggered();
    if (!triggered.isEmpty() && !settings.sinks().isEmpty()) {
      refuseOrLogFault(
          new Refusal(
              triggered.get(0),
              "another instance has installed triggers on it, which cannot feed this one's sinks",
              "Give all instances the same capture mode"));
    } else if (!triggered.isEmpty() && !(plan instanceof Plan.Capture)) {
      requireContext(triggered.get(0));
    }
    boolean writesEntries = !triggered.isEmpty() || plan instanceof Plan.Capture;
    period.beforeCommand(plan, writesEntries && unauditedReason().isEmpty());
    if (plan.isPlainPass()) {
      return;
    }
    Optional<String> reason = unauditedReason();
    if (plan instanceof Plan.Refuse refuse && reason.isEmpty()) {
      refuseOrLogGaps(refuse.refusal().again(), plan.tables());
    } else if (!(plan instanceof Plan.Pass)) {
      requireContext(plan.firstTable());
      if (reason.isPresent()) {
        logUnaudited(plan, reason.get());
      }
    }
    for (Relation table : plan.impact().schemaChange().replaced()) {
      logReplaced(table, planned.command().firstWord());
    }
  }

  /** As {@link #admit}, for the edit of a large object, which is no command. */
  void admitEdit(Plan.Refuse plan) throws SQLException {
    Optional<String> reason = unauditedReason();
    if (reason.isPresent()) {
      requireContext(plan.firstTable());
      logUnaudited(plan, reason.get());
    } else {
      refuseOrLogGap(plan.refusal());
    }
  }

  /** Throws the first refusal, or else logs an event for each. */
  public void refuseOrLog(List<Refusal> refusals) throws SQLException {
    Optional<String> reason = unauditedReason();
    for (Refusal refusal : refusals) {
      if (reason.isEmpty()) {
        refuseOrLogGap(refusal);
      } else {
        requireContext(refusal.table());
        logOnce(Kind.UNAUDITED, refusal.table(), reason.get());
      }
    }
  }

  /** Runs statements of a raw connection. What would be refused gets a GAP event instead. */
  public void onRawConnection(SqlAction statements) throws SQLException {
    onRawConnection = true;
    try {
      statements.run();
    } finally {
      onRawConnection = false;
    }
  }

  /** Throws the refusal, except in trial mode or on a raw connection. */
  public void refuseOrLogGap(Refusal refusal) throws SQLException {
    if (!(settings.trial() || onRawConnection) || db.status() == Status.ABORTED) {
      throw refusal;
    } else if (onRawConnection) {
      logOnce(Kind.GAP, refusal.table(), refusal.reason());
    } else {
      logGap(refusal.table(), refusal.reason());
    }
  }

  /** As {@link #refuseOrLogGap}, with a GAP event for each table that the command writes. */
  public void refuseOrLogGaps(Refusal refusal, List<AuditedTable> written) throws SQLException {
    refuseOrLogGap(refusal);
    for (AuditedTable table : written) {
      if (!table.relation().equals(refusal.table())) {
        logGap(table.relation(), refusal.reason());
      }
    }
  }

  /** As {@link #refuseOrLogGap}, where the rows still get entries, as with a missing user. */
  private void refuseOrLogFault(Refusal refusal) throws SQLException {
    refuseOrLogGap(refusal);
    if (refusal.table() != null) {
      period.totals().count(refusal.table(), UnrecordedRows.NONE);
    }
  }

  /** Logs the event for a table that is dropped or renamed. */
  void logReplaced(Relation table, String verb) throws SQLException {
    String detail = verb + EventTable.WAS_ISSUED;
    db.runtime().events.add(db.connection(), Kind.DDL, table, detail, publisher.contextForEvent());
    renewer.tableReplaced(table);
  }

  void logGap(@Nullable Relation table, String detail) throws SQLException {
    period.log(Kind.GAP, table, detail, publisher.contextForEvent());
  }

  private void logUnaudited(Plan plan, String reason) throws SQLException {
    for (AuditedTable table : plan.tables()) {
      logOnce(Kind.UNAUDITED, table.relation(), reason);
    }
    if (plan.tables().isEmpty()) {
      logOnce(Kind.UNAUDITED, plan instanceof Plan.Refuse it ? it.refusal().table() : null, reason);
    }
  }

  /** Logs one event for each table, reason and context in a transaction. */
  private void logOnce(Kind kind, @Nullable Relation table, String reason) throws SQLException {
    EntryContext context = db.tracker().context().forEntries();
    Optional<Relation> subject = Optional.ofNullable(table);
    if (LOGGED.contains(db.transaction(), new Logged(subject, reason, context, period.id()))) {
      period.totals().expectCount(table);
    } else {
      period.log(kind, table, reason, publisher.contextForEvent());
      LOGGED.add(db.transaction(), new Logged(subject, reason, context, period.id()));
    }
  }

  // It is read from the thread and not from the transaction, because it must end with its scope.
  private static Optional<String> unauditedReason() {
    return AuditContext.current().flatMap(AuditContext::unauditedReason);
  }

  private void requireContext(@Nullable Relation table) throws SQLException {
    if (settings.requireUser()
        && db.tracker().context().forEntries().user() == null
        && publisher.contextForEvent().user() == null) {
      refuseOrLogFault(
          new Refusal(
              table,
              "no user is set, and require-user is on",
              "Open a scope with AuditContext.user(name)"));
    }
    if (!settings.requiredTags().isEmpty()) {
      Map<String, String> tags = db.tracker().context().tags();
      List<String> missing =
          settings.requiredTags().stream()
              .filter(key -> tags.getOrDefault(key, "").isBlank())
              .toList();
      if (!missing.isEmpty()) {
        refuseOrLogFault(
            new Refusal(
                table,
                "require-tags asks for " + missing + ", which the context lacks",
                "Open a scope with AuditContext.tagged(key, value), and a value that is not blank"));
      }
    }
  }
}
