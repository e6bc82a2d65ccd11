package io.afterimage.jdbc.integrity;

import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.store.Events;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** One erasure: all its parts in one transaction, and the event that tells of it. */
final class Eraser {
  private final Connection connection;
  private final Trail trail;
  private final SealChain chain;
  private final Erasure erasure;
  private final Redaction redaction;
  private final RowTargets rows;
  private final EntryEraser entries;
  private final ChangeTableEraser changeTables;

  /** The connection is in autocommit. */
  Eraser(Connection connection, Trail trail, SealChain chain, Progress progress, Erasure erasure)
      throws SQLException {
    if (erasure.rows.isEmpty() && !erasure.searches()) {
      throw new IllegalArgumentException("The erasure names nothing to erase.");
    }
    this.connection = connection;
    this.trail = trail;
    this.chain = chain;
    this.erasure = erasure;
    this.redaction = new Redaction(erasure);
    this.rows = new RowTargets(connection, trail, erasure);
    this.entries = new EntryEraser(connection, trail, chain, progress, redaction, rows);
    this.changeTables =
        new ChangeTableEraser(connection, trail, redaction, rows, erasure.searches());
  }

  Erasure.Result run() throws SQLException {
    return chain.locked(this::erase);
  }

  private Erasure.Result erase() throws SQLException {
    TrailNames names = trail.names();
    chain.requireKey();
    Undelivered.refuseSnapshots(connection, trail, rows, redaction);
    long entryCount =
        entries.erase(
            erasure.searches()
                ? List.of(EntryScan.all(trail))
                : rows.targets.stream().map(RowTargets.Target::entries).toList());
    long otherRows =
        erasure.searches() ? new LogEraser(connection, names, chain, redaction).erase() : 0;
    long changeTableRows = changeTables.erase();
    chain.record(
        Events.Kind.ERASURE,
        Map.of(
            "reason",
            erasure.reason,
            "entries",
            entryCount,
            "changeTableRows",
            changeTableRows,
            "otherRows",
            otherRows,
            "tables",
            sortedNames(entries.tables()),
            "liveKeysErasedIn",
            sortedNames(entries.tablesWithErasedLiveKeys())));
    return new Erasure.Result(entryCount, changeTableRows, otherRows, unreachable());
  }

  private static List<String> sortedNames(Set<TableId> tables) {
    return tables.stream().map(TableId::toString).sorted().toList();
  }

  private List<String> unreachable() throws SQLException {
    Set<TableId> tables = new HashSet<>(entries.tables());
    rows.targets.forEach(target -> tables.add(target.address().table()));
    RemainingCopies copies = new RemainingCopies(connection, trail);
    copies.addDeliveries(tables);
    if (erasure.searches()) {
      copies.addQueueErrors(redaction);
    }
    copies.addChangeTables(changeTables.unfilled());
    return copies.list();
  }
}
