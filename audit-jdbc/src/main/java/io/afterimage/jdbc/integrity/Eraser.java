package io.afterimage.jdbc.integrity;

import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.integrity.Erasure.Outcome;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.store.EventTable;
import io.afterimage.jdbc.internal.store.OwnTransactions;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Runs one erasure. A preview is one pass over the trail without locks. A real erasure makes that
 * pass first, to learn which findings it must carry over. Its second pass rewrites the rows and
 * records the event, in one transaction.
 */
final class Eraser {
  private final Connection connection;
  private final Trail trail;
  private final SealChain chain;
  private final Progress progress;
  private final Erasure erasure;
  private final Map<String, String> newFindingIds = new HashMap<>();

  /** The connection must be in autocommit. */
  Eraser(Connection connection, Trail trail, SealChain chain, Progress progress, Erasure erasure) {
    if (erasure.parts().isEmpty()) {
      throw new IllegalArgumentException("The erasure names nothing to erase.");
    }
    this.connection = connection;
    this.trail = trail;
    this.chain = chain;
    this.progress = progress;
    this.erasure = erasure;
  }

  Erasure.Result preview() throws SQLException {
    try (Pass preview = new Pass(false, searchLiveRows())) {
      return runPreview(preview);
    }
  }

  Erasure.Result apply() throws SQLException {
    chain.requireKey();
    List<Erasure.Match> inLiveRows = searchLiveRows();
    Map<String, Object> findings = findingsToCarry(inLiveRows);
    try (Pass pass = new Pass(true, inLiveRows)) {
      return chain.locked(
          () -> {
            chain.requireKey();
            if (!pass.state.holds().areCurrent()) {
              throw new SQLException(
                  "Nothing was erased, because a legal hold was placed or released meanwhile. Try again.",
                  "40001");
            }
            Erasure.Result result = pass.run();
            pass.events.renewAcknowledgements();
            Map<String, Object> detail = new HashMap<>(findings);
            detail.putAll(pass.detail(result));
            chain.record(EventTable.Kind.ERASURE, detail);
            return result;
          });
    }
  }

  private Map<String, Object> findingsToCarry(List<Erasure.Match> inLiveRows) throws SQLException {
    // Erasing only users and tags removes no evidence of a finding about a row.
    if (erasure.rows.isEmpty() && erasure.values.isEmpty()) {
      return Map.of();
    }
    try (Pass trial = new Pass(false, inLiveRows)) {
      runPreview(trial);
      return CarriedFindings.toEventDetail(
          trial.state,
          progress,
          trial.entries.tablesWithErasedValues,
          !trial.unchecked.liveKeys.isEmpty(),
          newFindingIds);
    }
  }

  private Erasure.Result runPreview(Pass pass) throws SQLException {
    Erasure.Result result = OwnTransactions.run(connection, pass::run);
    for (TableId table : pass.entries.tablesWithErasedValues) {
      if (LiveRowSearch.isDenied(connection, trail, table)) {
        throw new SQLException(
            "Nothing was erased, because this user lacks SELECT on %s. An erasure compares its rows so as to hide no finding. `afterimage script --maintainer USER` prints the grants."
                .formatted(table),
            "42501");
      }
    }
    return result;
  }

  private List<Erasure.Match> searchLiveRows() throws SQLException {
    Redaction redaction = new Redaction(erasure);
    if (!erasure.values.isEmpty()) {
      new LiveRowSearch(connection, trail, progress, redaction).run();
    }
    return redaction.matches.list(outcome -> true);
  }

  /** One pass over the trail. Create it in autocommit, and run it in a transaction. */
  private final class Pass implements AutoCloseable {
    private final Redaction redaction = new Redaction(erasure);
    private final UncheckedRows unchecked = new UncheckedRows();
    private final List<Erasure.Match> inLiveRows;
    private final ErasureState state;
    private final EntryEraser entries;
    private final ChangeTableEraser changeTables;
    private final EventEraser events;
    private final JobAndQueueEraser jobsAndQueue;
    private final RemainingCopies copies = new RemainingCopies(connection, trail);

    Pass(boolean applies, List<Erasure.Match> inLiveRows) throws SQLException {
      this.inLiveRows = inLiveRows;
      this.state =
          new ErasureState(
              connection,
              trail,
              chain,
              redaction,
              new ErasedRows(connection, trail, erasure),
              new LegalHolds(connection, trail, chain),
              newFindingIds,
              applies);
      this.entries = new EntryEraser(state, progress, unchecked);
      this.changeTables = new ChangeTableEraser(state);
      this.events = new EventEraser(state);
      this.jobsAndQueue = new JobAndQueueEraser(state);
      copies.addRenamedTables(state.rows().all);
    }

    Erasure.Result run() throws SQLException {
      UndeliveredEntries.refuseSnapshots(connection, trail, state.rows(), redaction);
      long entryCount = entries.erase();
      long changeTableRows = changeTables.erase();
      ErasureMatches matches = redaction.matches;
      if (!matches.holds.isEmpty()) {
        throw new SQLException(
            "Nothing was erased, because of %s (%s). Erase again once that is released, or name only other rows."
                .formatted(
                    matches.holds.stream()
                        .map(LegalHold::toString)
                        .collect(Collectors.joining(" and ")),
                    ErasureMatches.inWords(matches.list(Outcome.HELD::equals))),
            "55000");
      }
      List<Erasure.Unchecked> uncheckedRows = unchecked.finish(tablesWithSharedKeys());
      // Last, because running jobs and consumers wait for the rows that this changes.
      long otherRows = events.erase() + jobsAndQueue.erase();
      List<Erasure.Match> left =
          new ArrayList<>(matches.list(outcome -> outcome != Outcome.ERASED));
      left.addAll(inLiveRows);
      if (entryCount + changeTableRows + otherRows == 0) {
        throw new SQLException(
            "Nothing was erased, because nothing in the trail matches. Check the spelling, and whether it has been erased or purged already."
                + keysInOtherCase()
                + (left.isEmpty() ? "" : " Seen: " + ErasureMatches.inWords(left) + "."),
            "02000");
      }
      return new Erasure.Result(
          entryCount,
          changeTableRows,
          otherRows,
          matches.list(Outcome.ERASED::equals),
          List.copyOf(left),
          erasure.parts().stream().filter(part -> !matches.parts.contains(part)).toList(),
          uncheckedRows,
          unreachable());
    }

    private Set<TableId> tablesWithSharedKeys() throws SQLException {
      Set<TableId> tables = new HashSet<>();
      ShapeReader shapes = new ShapeReader(trail);
      for (TableId table : entries.tablesWithErasedValues) {
        if (TrailCompleteness.of(connection, trail.names(), shapes, table, event -> true)
            .mayShareKeys()) {
          tables.add(table);
        }
      }
      return tables;
    }

    private String keysInOtherCase() throws SQLException {
      for (ErasedRows.Row erasedRow : state.rows().all) {
        if (!erasedRow.address().hint(connection, trail).isEmpty()) {
          return " "
              + erasedRow.address().table()
              + " has entries under that key in another letter case.";
        }
      }
      return "";
    }

    Map<String, Object> detail(Erasure.Result result) {
      return Map.of(
          "reason",
          redaction.withPseudonyms(erasure.reason),
          "entries",
          result.entries(),
          "changeTableRows",
          result.changeTableRows(),
          "otherRows",
          result.otherRows(),
          "tables",
          entries.tables.stream().map(TableId::toString).sorted().toList(),
          "liveKeysErasedIn",
          List.copyOf(unchecked.liveKeys.keySet()),
          "liveKeys",
          unchecked.liveKeys);
    }

    private List<String> unreachable() throws SQLException {
      Set<TableId> tables = new HashSet<>(entries.tables);
      state.rows().all.forEach(erasedRow -> tables.add(erasedRow.address().table()));

      copies.addDeliveries(tables);
      copies.addChangeTables(changeTables.unfilled());
      return copies.list();
    }

    @Override
    public void close() throws SQLException {
      unchecked.close();
    }
  }
}
