package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.postgres.driver.Autosave;
import io.afterimage.jdbc.internal.dialect.postgres.driver.PgSessionAdapter;
import io.afterimage.jdbc.internal.dialect.postgres.recording.HelperFunctions;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.SavepointBudget;
import io.afterimage.jdbc.internal.spi.SessionAdapter;
import io.afterimage.jdbc.internal.spi.common.BatchFailure;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.common.StalePlanException;
import io.afterimage.jdbc.internal.spi.common.TransactionLocalSet;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/**
 * Undoes a rewritten statement that failed because its table's definition has changed, so that it
 * can be planned and run again.
 *
 * <p>In PostgreSQL any error aborts the transaction, so the first write to each table runs in a
 * savepoint. That write's lock then blocks DDL until the transaction ends. Once the {@link
 * SavepointBudget} is spent, {@link #checkBeforeWrite} checks the tables before the write instead.
 */
final class StalePlanRecovery {
  /** The keys of the tables that the transaction has written, and so holds locks on. */
  private static final TransactionLocalSet<String> LOCKED = TransactionLocalSet.untilReset();

  static final String SAVEPOINT = "SAVEPOINT afterimage";
  static final String RELEASE = "RELEASE SAVEPOINT afterimage";

  // The errors that a dropped, renamed or retyped column or table causes before the server has
  // evaluated any guard.
  private static final Set<String> MAYBE_STALE_STATES =
      Set.of("42703", "42883", "42804", "42846", "42725", "42P01");

  private enum Undo {
    /** Autocommit, the wrapper's atomic block or the driver's autosave undoes the statement. */
    NOT_NEEDED,
    TRANSACTION,
    SAVEPOINT,
    IMPOSSIBLE
  }

  /**
   * The tables whose definitions a statement relies on.
   *
   * @param subject the table to name in a refusal
   * @param key identifies the tables and their expected definitions within a transaction
   * @param lockAndCheck locks the tables and runs their guards, inside a savepoint
   */
  record GuardedTables(Relation subject, String key, Sql lockAndCheck) {
    static GuardedTables of(
        PgCaptureSupport support,
        Catalog catalog,
        List<CapturePlanner.AuditedWrite> targets,
        CascadeSql cascades) {
      List<String> guards = new ArrayList<>(cascades.guards());
      for (CapturePlanner.AuditedWrite target : targets) {
        guards.add(support.functions().guard(catalog, target));
        guards.addAll(new ChildTableEntries(support, catalog, target).guards());
      }
      return of(
          targets.get(0).subject(),
          targets.stream().map(target -> PgText.regclass(target.write().head().table())).toList(),
          guards);
    }

    static GuardedTables of(Relation subject, List<String> tablesToLock, List<String> guards) {
      String check = "SELECT " + String.join(" AND ", guards);
      List<String> lockAndCheck = new ArrayList<>(List.of(SAVEPOINT));
      tablesToLock.forEach(table -> lockAndCheck.add("SELECT FROM ONLY " + table + " LIMIT 0"));
      lockAndCheck.addAll(List.of(check, RELEASE));
      return new GuardedTables(subject, check, Sql.of(String.join("; ", lockAndCheck)));
    }
  }

  private final Execution execution;
  private final Connection connection;
  private final Relation subject;
  private final Undo undo;
  private final @Nullable SavepointBudget chargedBudget;

  private StalePlanRecovery(
      Execution execution, Relation subject, Undo undo, @Nullable SavepointBudget chargedBudget) {
    this.execution = execution;
    this.connection = execution.connection();
    this.subject = subject;
    this.undo = undo;
    this.chargedBudget = chargedBudget;
  }

  /** For a plan of several statements, which the wrapper's atomic block undoes. */
  static StalePlanRecovery inAtomicBlock(Execution execution, Relation subject) {
    return new StalePlanRecovery(
        execution, subject, execution.isInAtomicBlock() ? Undo.NOT_NEEDED : Undo.IMPOSSIBLE, null);
  }

  static StalePlanRecovery of(PgSessionAdapter session, Execution execution, GuardedTables guarded)
      throws SQLException {
    Connection connection = execution.connection();
    SessionAdapter.Status status = session.status(connection);
    Undo undo = Undo.IMPOSSIBLE;
    if (execution.isInAtomicBlock()
        || status == SessionAdapter.Status.AUTOCOMMIT
        || (status != SessionAdapter.Status.ABORTED && Autosave.isAlways(connection))) {
      undo = Undo.NOT_NEEDED;
    } else if (status == SessionAdapter.Status.PENDING) {
      undo = Undo.TRANSACTION;
    } else if (isFirstWrite(status, execution, guarded)) {
      SavepointBudget budget = new SavepointBudget(session, connection, execution.transaction());
      if (budget.take()) {
        return new StalePlanRecovery(execution, guarded.subject, Undo.SAVEPOINT, budget);
      }
    }
    return new StalePlanRecovery(execution, guarded.subject, undo, null);
  }

  /**
   * Detects a stale plan before a first write that will get no savepoint. The check has a savepoint
   * of its own, which writes nothing and so uses up no transaction id.
   */
  static void checkBeforeWrite(PgSessionAdapter session, Execution execution, GuardedTables guarded)
      throws SQLException {
    Connection connection = execution.connection();
    if (!isFirstWrite(session.status(connection), execution, guarded)
        || !new SavepointBudget(session, connection, execution.transaction()).isSpent()) {
      return;
    }
    try {
      Autosave.whileOff(connection, () -> execution.update(guarded.lockAndCheck));
    } catch (SQLException e) {
      throw new StalePlanRecovery(execution, guarded.subject, Undo.SAVEPOINT, null).translate(e);
    }
  }

  private static boolean isFirstWrite(
      SessionAdapter.Status status, Execution execution, GuardedTables guarded) {
    return status == SessionAdapter.Status.OPEN
        && !LOCKED.contains(execution.transaction(), guarded.key);
  }

  /**
   * Remembers that the transaction now holds the tables' locks, so that later writes need no
   * savepoint.
   */
  static void succeeded(Execution execution, GuardedTables guarded) {
    LOCKED.add(execution.transaction(), guarded.key);
  }

  /** Also marks as passed the check that followed the statement, if there was one. */
  static void succeeded(
      Execution execution, GuardedTables guarded, @Nullable PgStalePlanCheck check) {
    succeeded(execution, guarded);
    if (check != null) {
      check.markPassed(execution);
    }
  }

  boolean canUndo() {
    return undo != Undo.IMPOSSIBLE;
  }

  /** Whether the statement must be sent between {@link #SAVEPOINT} and {@link #RELEASE}. */
  boolean needsSavepoint() {
    return undo == Undo.SAVEPOINT;
  }

  /**
   * Runs work, such as a batch, whose text cannot include the savepoint and the check. They then
   * cost up to two round trips.
   */
  <T> T runProtected(SqlWork<T> work, @Nullable PgStalePlanCheck check) throws SQLException {
    List<String> afterwards = new ArrayList<>();
    if (check != null) {
      afterwards.add(check.query(canUndo()));
    }
    if (needsSavepoint()) {
      Autosave.executeWhileOff(connection, SAVEPOINT);
      afterwards.add(RELEASE);
    }
    T result = work.run();
    if (!afterwards.isEmpty()) {
      PgStalePlanCheck.send(execution, String.join(";", afterwards));
    }
    return result;
  }

  /** As {@link #translate(SQLException)}, for a statement that a check may have followed. */
  SQLException translate(SQLException failure, @Nullable PgStalePlanCheck check)
      throws SQLException {
    // A batch's own message quotes the statement, which may name the check's function.
    SQLException cause = BatchFailure.causeOf(failure);
    SQLException translated =
        check == null
            ? cause
            : check.translate(execution, cause, () -> !isPartlyCommitted(failure) && undo());
    return translated.equals(cause) ? translate(failure) : translated;
  }

  /** Whether it is the failure of a batch in autocommit, of which the driver committed a part. */
  private static boolean isPartlyCommitted(SQLException failure) {
    return Arrays.stream(BatchFailure.countsOf(failure))
        .anyMatch(count -> count != Statement.EXECUTE_FAILED);
  }

  /**
   * Undoes the statement if the failure is a refusal or may come from a stale plan, and returns the
   * exception to throw.
   */
  SQLException translate(SQLException failure) throws SQLException {
    String state = failure.getSQLState();
    if (HelperFunctions.REFUSED.equals(state)) {
      undo();
      return refusal(subject, failure);
    }
    boolean repeatable = canUndo() && !isPartlyCommitted(failure);
    if (HelperFunctions.STALE.equals(state)) {
      return new StalePlanException(repeatable && undo());
    }
    // If the application's SQL is at fault, the second attempt reports the error and aborts the
    // transaction.
    boolean mayBeStale =
        execution.attempt() == 0 && state != null && MAYBE_STALE_STATES.contains(state);
    return repeatable && mayBeStale && undo() ? new StalePlanException(true) : failure;
  }

  private boolean undo() throws SQLException {
    if (undo == Undo.TRANSACTION) {
      Autosave.executeWhileOff(connection, "ROLLBACK");
    } else if (undo == Undo.SAVEPOINT) {
      Autosave.executeWhileOff(connection, "ROLLBACK TO " + SAVEPOINT + "; " + RELEASE);
    }
    if (chargedBudget != null) {
      chargedBudget.giveBack();
    }
    return canUndo();
  }

  /** Turns a server error with the SQLState {@link HelperFunctions#REFUSED} into a refusal. */
  static Refusal refusal(@Nullable Relation subject, SQLException failure) {
    Throwable cause = failure instanceof BatchUpdateException ? failure.getCause() : failure;
    ServerErrorMessage error = cause instanceof PSQLException e ? e.getServerErrorMessage() : null;
    String hint = error == null ? null : error.getHint();
    return new Refusal(
        subject,
        error == null ? "its rows cannot be told apart" : Objects.toString(error.getMessage()),
        Objects.toString(hint, "Use simpler writes or capture: trigger")
            + ", "
            + Refusal.UNAUDITED_SCOPE);
  }
}
