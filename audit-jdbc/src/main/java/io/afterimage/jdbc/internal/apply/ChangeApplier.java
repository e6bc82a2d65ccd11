package io.afterimage.jdbc.internal.apply;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Applies changes row by row in one transaction. Entries may come in an order that single-row
 * writes cannot follow, such as a child before its parent under a deferred constraint. A change
 * that fails therefore stays <i>pending</i>, with all later changes to its row, and is retried
 * after the others.
 */
public final class ChangeApplier implements AutoCloseable {
  private static final int MAX_PENDING = 50_000;
  private static final int MANY_PENDING = 100;
  private static final String SAVEPOINT = "afterimage_apply";

  /** Lets an undo or a replica resolve conflicts, and observe or adjust each write. */
  public interface Callbacks {
    /**
     * Called for a row that is still not as expected after all retries. Returns true to overwrite
     * the row or false to skip the change, or throws.
     */
    boolean overwrites(RowMismatch mismatch) throws SQLException;

    /** Whether to try the change only after the rest of its statement. */
    default boolean comesTooEarly(RowChange change) throws SQLException {
      return false;
    }

    /**
     * Returns the change to write. It may reject the change with an SQLState of class 23, which is
     * handled like a constraint violation.
     */
    default RowChange beforeWriting(RowChange change) throws SQLException {
      return change;
    }

    /** Called when a change has been written or skipped. */
    default void written(RowChange change) throws SQLException {}
  }

  /**
   * Signals that a constraint rejected a write that had no savepoint, so the transaction must be
   * retried with savepoints. Users must never see this exception.
   */
  public static final class SavepointsNeeded extends SQLException {
    private static final long serialVersionUID = 1L;

    SavepointsNeeded(SQLException cause) {
      super(cause.getMessage(), cause.getSQLState(), cause);
    }
  }

  /** A change that cannot be made, and why. Its images may have placeholders for long values. */
  record Blocked(RowChange change, SQLException violation) {}

  private final Connection connection;
  private final Dialect dialect;
  private final RowWriter writer;
  private final Callbacks callbacks;
  private final boolean useSavepoints;
  private final Set<PendingChange> pending = new LinkedHashSet<>();
  private final LongValueFile longValues = new LongValueFile();
  private final List<PendingChange> ofLastStatement = new ArrayList<>();
  private final Map<String, Set<PendingChange>> byRow = new HashMap<>();

  /**
   * With {@code useSavepoints}, each write has its own savepoint. Without it, a constraint
   * violation throws {@link SavepointsNeeded}.
   */
  public ChangeApplier(
      Connection connection, Dialect dialect, boolean useSavepoints, Callbacks callbacks)
      throws SQLException {
    this.connection = connection;
    this.dialect = dialect;
    this.writer = new RowWriter(connection, dialect);
    this.callbacks = callbacks;
    this.useSavepoints = useSavepoints;
    if (useSavepoints) {
      dialect.operations().deferConstraints(connection);
    }
  }

  public void apply(RowChange change) throws SQLException {
    if (!ofLastStatement.isEmpty()
        && ofLastStatement.get(0).change.statement() != change.statement()) {
      // Retry now, while RowWriter can still recognize the effects of that statement's cascades.
      retry(ofLastStatement);
      ofLastStatement.clear();
    }
    PendingChange next = new PendingChange(change);
    if (!isNextForItsRows(next) || callbacks.comesTooEarly(change) || !attempt(next)) {
      if (pending.isEmpty()) {
        longValues.clear();
      }
      next.change = longValues.store(change);
      pending.add(next);
      ofLastStatement.add(next);
      next.rows.forEach(
          row -> byRow.computeIfAbsent(row, unused -> new LinkedHashSet<>()).add(next));
      if (pending.size() >= MAX_PENDING) {
        finish();
      }
    }
  }

  private boolean isNextForItsRows(PendingChange candidate) {
    for (String row : candidate.rows) {
      for (PendingChange earlier : byRow.getOrDefault(row, Set.of())) {
        if (earlier.equals(candidate)) {
          break;
        } else if (candidate.waitsFor(earlier)) {
          return false;
        }
      }
    }
    return true;
  }

  /** Applies the pending changes, and throws if any cannot be applied. */
  public void finish() throws SQLException {
    if (!tryToFinish()) {
      throw blocked().get(0).violation();
    }
  }

  /** Applies as many pending changes as possible, and returns whether none is left. */
  boolean tryToFinish() throws SQLException {
    ofLastStatement.clear();
    do {
      retry(pending);
    } while (!pending.isEmpty()
        && (breakUniqueCycle() || resolveMismatches() || breakForeignKeyCycles()));
    return pending.isEmpty();
  }

  /** The changes that are still pending, except those that only wait for another pending change. */
  List<Blocked> blocked() {
    List<Blocked> blocked = new ArrayList<>();
    for (PendingChange each : pending) {
      if (each.violation != null) {
        blocked.add(new Blocked(each.change, each.violation));
      }
    }
    if (blocked.isEmpty() && !pending.isEmpty()) {
      PendingChange first = pending.iterator().next();
      blocked.add(
          new Blocked(first.change, new SQLException(String.valueOf(first.mismatch), "23000")));
    }
    return blocked;
  }

  /** Whether so many changes are pending that further ones should be held back if possible. */
  boolean hasManyPending() {
    return pending.size() >= MANY_PENDING;
  }

  /** Whether a change is pending for the row with this {@link ExpectedKeyState#id}. */
  boolean hasPendingChange(String row) {
    return byRow.containsKey(row);
  }

  /** The images of these changes may have placeholders for long values. */
  Stream<RowChange> pendingChanges() {
    return pending.stream().map(each -> each.change);
  }

  /**
   * Retries until a pass makes no progress. The passes alternate in direction, so that a chain of
   * dependent changes resolves quickly whichever way it runs.
   */
  private void retry(Collection<PendingChange> changes) throws SQLException {
    List<PendingChange> order = new ArrayList<>(changes);
    do {
      order.removeIf(each -> !pending.contains(each));
      Collections.reverse(order);
    } while (tryEach(order));
  }

  private boolean tryEach(List<PendingChange> order) throws SQLException {
    boolean progress = false;
    for (PendingChange each : order) {
      if (isNextForItsRows(each) && attempt(each)) {
        removePending(each);
        progress = true;
      }
    }
    return progress;
  }

  /**
   * If rows of one statement swap unique values, deletes one of the rows and turns its update into
   * an insert.
   */
  private boolean breakUniqueCycle() throws SQLException {
    Map<List<Object>, PendingChange> firstOfStatement = new HashMap<>();
    for (PendingChange each : pending) {
      boolean blocked =
          each.violation != null
              || (each.mismatch != null && each.mismatch.kind() == RowMismatch.Kind.ROW_EXISTS);
      RowChange change = each.change;
      if (blocked
          && change.operation() == Operation.UPDATE
          && change.table().canRecreate(change.after())) {
        PendingChange first =
            firstOfStatement.putIfAbsent(List.of(change.table().id(), change.statement()), each);
        if (first != null && deleteTemporarily(first)) {
          first.change = first.change.as(Operation.INSERT, Map.of(), first.change.after());
          first.mustReinsert = true;
          return true;
        }
      }
    }
    return false;
  }

  private boolean deleteTemporarily(PendingChange each) throws SQLException {
    RowChange delete =
        longValues.load(each.change.as(Operation.DELETE, each.change.before(), Map.of()));
    boolean deleted = writer.write(delete, true) == null;
    if (deleted) {
      callbacks.written(delete);
    }
    return deleted;
  }

  private boolean resolveMismatches() throws SQLException {
    boolean progress = false;
    for (PendingChange each : List.copyOf(pending)) {
      if (each.mustReinsert || !isNextForItsRows(each)) {
        continue;
      }
      // Try again first, since resolving the previous change may have removed the mismatch.
      RowMismatch mismatch = write(each);
      if (mismatch != null && mismatch.showsDuplicateKey()) {
        throw each.change.table().identification().foundDuplicates(each.change.key());
      } else if (mismatch != null && callbacks.overwrites(mismatch)) {
        writer.overwrite(mismatch);
      } else if (mismatch != null) {
        callbacks.written(longValues.load(each.change));
      }
      if (each.violation == null) {
        removePending(each);
        progress = true;
      }
    }
    return progress;
  }

  /**
   * Rows that refer to each other cannot be inserted or deleted one by one. So a new row is
   * inserted with NULL foreign keys and updated later, and a row to be deleted has its foreign keys
   * cleared first.
   */
  private boolean breakForeignKeyCycles() throws SQLException {
    boolean progress = false;
    for (PendingChange each : pending) {
      if (each.violation != null && !each.referencesCleared && isNextForItsRows(each)) {
        RowChange change = longValues.load(each.change);
        if (change.isNew()) {
          Map<String, @Nullable Object> cleared =
              change.table().foreignKeys().withoutMissingParents(connection, change.after());
          if (!each.rows.isEmpty()
              && attempt(new PendingChange(change.as(change.operation(), Map.of(), cleared)))) {
            each.change = longValues.store(change.as(Operation.UPDATE, cleared, change.after()));
            each.referencesCleared = true;
          }
        } else if (change.operation() == Operation.DELETE) {
          for (List<String> reference : change.table().foreignKeys().references(change.before())) {
            Map<String, @Nullable Object> cleared = new LinkedHashMap<>(each.change.before());
            reference.forEach(name -> cleared.put(name, null));
            if (attempt(
                new PendingChange(change.as(Operation.UPDATE, each.change.before(), cleared)))) {
              each.change = change.as(Operation.DELETE, cleared, Map.of());
              each.referencesCleared = true;
            }
          }
        }
        progress |= each.referencesCleared;
      }
    }
    return progress;
  }

  private void removePending(PendingChange change) {
    pending.remove(change);
    for (String row : change.rows) {
      byRow.computeIfPresent(
          row, (unused, others) -> others.remove(change) && others.isEmpty() ? null : others);
    }
  }

  private boolean attempt(PendingChange each) throws SQLException {
    return write(each) == null && each.violation == null;
  }

  /**
   * Tries the change once, and stores any mismatch or constraint violation in it. Returns the
   * mismatch, or null.
   */
  private @Nullable RowMismatch write(PendingChange each) throws SQLException {
    RowChange change = longValues.load(each.change);
    RowMismatch mismatch = null;
    each.mismatch = null;
    each.violation = null;
    if (useSavepoints) {
      Jdbc.execute(connection, dialect.fragments().savepoint(SAVEPOINT));
    }
    try {
      boolean checkKeyFirst =
          useSavepoints
              || change.operation() == Operation.SNAPSHOT
              || change.table().triggers().mayWriteThisTable();
      mismatch = writer.write(callbacks.beforeWriting(change), checkKeyFirst);
    } catch (SQLException e) {
      if (!String.valueOf(e.getSQLState()).startsWith("23")) {
        throw e;
      } else if (!useSavepoints) {
        throw new SavepointsNeeded(e);
      }
      Jdbc.execute(connection, dialect.fragments().rollbackTo(SAVEPOINT));
      each.violation =
          new SQLException(e.getMessage() + ", for " + each.change + ".", e.getSQLState());
    }
    if (useSavepoints) {
      dialect.session().releaseSavepoint(connection, SAVEPOINT);
    }
    if (mismatch != null) {
      RowChange bare = change.as(change.operation(), Map.of(), Map.of());
      each.mismatch = new RowMismatch(bare, mismatch.kind(), mismatch.columns(), Map.of());
    } else if (each.violation == null) {
      callbacks.written(change);
    }
    return mismatch;
  }

  @Override
  public void close() throws SQLException {
    try (writer) {
      longValues.close();
    }
  }
}
