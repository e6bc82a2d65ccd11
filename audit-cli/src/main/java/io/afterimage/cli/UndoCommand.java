package io.afterimage.cli;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.RowHistory;
import io.afterimage.jdbc.history.Undo;
import io.afterimage.jdbc.history.UndoRefusedException;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "undo",
    description =
        "Reverts a transaction or a job run, or restores a row to a moment. Without --apply it only shows the steps.")
final class UndoCommand extends DatabaseCommand {
  @Option(names = "--tx", paramLabel = "ID", description = "The transaction to revert.")
  private @Nullable Long transaction;

  @Option(
      names = "--job",
      paramLabel = "ID",
      description = "The job run to revert, with the runs inside it.")
  private @Nullable Long jobRun;

  @Parameters(index = "0", arity = "0..1", paramLabel = "TABLE")
  private @Nullable String table;

  @Parameters(
      index = "1..*",
      paramLabel = "KEY",
      description = "A value for each column of the key.")
  private List<String> key = new ArrayList<>();

  @Mixin private final MomentOptions when = new MomentOptions();

  @Option(
      names = "--with-children",
      description = "Restore a deleted row together with the rows that went with it.")
  private boolean withChildren;

  @Mixin private final SupplyOption supplied = new SupplyOption();

  @Option(
      names = "--skip-conflicts",
      description = "Leave out the rows that others have changed since, and undo the rest.")
  private boolean skipConflicts;

  @Option(names = "--apply", description = "Make the changes.")
  private boolean apply;

  @Option(
      names = "--with-tag",
      paramLabel = "KEY=VALUE",
      description = "A tag to record with the undo's changes, such as a ticket. Repeatable.")
  private Map<String, String> tags = new HashMap<>();

  @Mixin private final OperatorOption operator = new OperatorOption();

  @Mixin private final RowPrinter.Options output = new RowPrinter.Options();

  private long skipped;

  @Override
  int run(DataSource database, AuditConfig config) throws SQLException, IOException {
    AuditHistory history = AuditHistory.of(database, config).withProgress(terminal().progress());
    Undo undo = supplied.addTo(choose(history), history, terminal());
    Map<String, Long> omitted = undo.omittedChildren();
    Map<String, Set<String>> dropped;
    long steps;
    try (AuditContext.Scope scope = operator.open(tags)) {
      dropped = undo.omittedColumns();
      steps = listSteps(skipConflicts ? undo.skippingConflicts(this::skip) : undo);
    } catch (UndoRefusedException e) {
      explain(e);
      throw e;
    }
    dropped.forEach(
        (name, columns) ->
            terminal()
                .printMessage(
                    "Left out, because dropped from %s since: %s."
                        .formatted(name, String.join(", ", columns))));
    offerChildren(omitted);
    if (skipped > 0) {
      terminal()
          .printMessage(
              skipped + (skipped == 1 ? " row is" : " rows are") + " in conflict, and left out.");
    }
    if (steps > 0) {
      terminal()
          .printMessage(
              apply
                  ? "These steps have been taken."
                  : "Nothing has been changed. Add --apply to take these steps.");
    } else if (skipped > 0) {
      terminal().printMessage("There is nothing else to undo, so nothing has been changed.");
    } else {
      explainNoSteps(history);
    }
    return Afterimage.OK;
  }

  private void offerChildren(Map<String, Long> rowsByTable) {
    if (!rowsByTable.isEmpty()) {
      String counts =
          rowsByTable.entrySet().stream()
              .map(rows -> rows.getValue() + " of " + rows.getKey())
              .collect(Collectors.joining(", "));
      terminal()
          .printMessage(
              "Other rows were deleted with this one, or lost their reference to it: "
                  + counts
                  + ". Add --with-children to restore them too.");
    }
  }

  private Undo choose(AuditHistory history) throws SQLException {
    boolean namesRow = table != null || when.isGiven();
    if (Stream.of(transaction != null, jobRun != null, namesRow).filter(it -> it).count() != 1
        || (namesRow && key.isEmpty())) {
      throw new IllegalArgumentException(
          "Give one of --tx, --job, or a table, a key and a moment.");
    } else if (withChildren && !namesRow) {
      throw new IllegalArgumentException(
          "--with-children is for restoring a row. A transaction or a job run is reverted whole.");
    } else if (transaction != null) {
      return history.revert(transaction);
    } else if (jobRun != null) {
      return history.revertJobRun(jobRun);
    }
    Undo undo = history.row(requireNonNull(table), key.toArray()).restore(when.moment());
    return withChildren ? undo.withChildren() : undo;
  }

  /** Previews or applies the undo, and returns the number of its steps. */
  private long listSteps(Undo undo) throws SQLException {
    // Do not close the printer after a refusal, which must not look like an undo without steps.
    RowPrinter printer = output.open(terminal(), "operation", "table", "before", "after");
    AtomicLong steps = new AtomicLong();
    Consumer<Undo.Step> add =
        step -> {
          steps.incrementAndGet();
          printer.add(
              step.operation(),
              step.table(),
              step.before().isEmpty() ? null : step.before(),
              step.after().isEmpty() ? null : step.after());
        };
    if (apply) {
      undo.apply(add);
    } else {
      undo.preview(add);
    }
    printer.close();
    return steps.get();
  }

  private void skip(Undo.Conflict conflict) {
    skipped++;
    terminal().printMessage("Skipped: " + describe(conflict));
  }

  private static String describe(Undo.Conflict conflict) {
    return "%s %s%s: %s"
        .formatted(
            conflict.table(),
            ValueText.json(conflict.key().values()),
            conflict.columns().isEmpty() ? "" : " in " + String.join(", ", conflict.columns()),
            conflict.reason());
  }

  /** Prints the keys, which the refusal's own message leaves out. */
  private void explain(UndoRefusedException refusal) {
    refusal
        .missingValues()
        .forEach(it -> terminal().printMessage("Needed: " + SupplyOption.optionFor(it)));
    refusal.conflicts().forEach(it -> terminal().printMessage("Conflict: " + describe(it)));
    long unlisted = refusal.conflictCount() - refusal.conflicts().size();
    if (unlisted > 0) {
      terminal()
          .printMessage(
              unlisted + " more rows are in conflict. A preview with --skip-conflicts lists all.");
    }
    if (refusal.conflictCount() > 0 && !skipConflicts) {
      terminal()
          .printMessage("Add --skip-conflicts to leave these rows as they are, and undo the rest.");
    }
  }

  private void explainNoSteps(AuditHistory history) throws SQLException {
    if (table == null) {
      terminal().printMessage("There is nothing to undo: it left no audited row changed.");
    } else {
      RowHistory row = history.row(table, key.toArray());
      row.changes().notes().forEach(terminal()::printMessage);
      terminal()
          .printMessage(
              row.asOf(when.moment()).isPresent()
                  ? "There is nothing to undo: the row is as it was then."
                  : "There is nothing to undo: there was no such row then, and there is none now.");
    }
  }
}
