package io.afterimage.jdbc.internal.dialect.postgres;

import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.spi.Execution;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.BatchUpdateException;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import org.postgresql.util.PSQLException;

/**
 * Lets a statement that was made for an older table be tried again. An error dooms the transaction,
 * so the first write to a table in it is protected. That write's lock then keeps DDL away.
 */
final class Recovery {
  static final String SAVEPOINT = "SAVEPOINT afterimage";
  static final String RELEASE = "RELEASE SAVEPOINT afterimage";

  // What a dropped, renamed or retyped column raises before any guard has been evaluated.
  private static final Set<String> SUSPECT =
      Set.of("42703", "42883", "42804", "42846", "42725", "42P01");

  private enum Undo {
    /** Autocommit, or the wrapper's enclosure, undoes the statement. */
    NOT_NEEDED,
    TRANSACTION,
    SAVEPOINT,
    IMPOSSIBLE
  }

  private final Execution execution;
  private final Relation subject;
  private final Object guarded;
  private final Undo undo;

  /**
   * {@code guarded} stands for the tables that the statement locks, as it names and expects them.
   */
  Recovery(PgDriver driver, Execution execution, Relation subject, Object guarded)
      throws SQLException {
    this.execution = execution;
    this.subject = subject;
    this.guarded = guarded;
    this.undo =
        execution.isEnclosed()
            ? Undo.NOT_NEEDED
            : switch (driver.status(execution.connection())) {
              case AUTOCOMMIT -> Undo.NOT_NEEDED;
              case PENDING -> Undo.TRANSACTION;
              case OPEN ->
                  execution.transaction().undoable().containsKey(guarded)
                      ? Undo.IMPOSSIBLE
                      : Undo.SAVEPOINT;
              case ABORTED -> Undo.IMPOSSIBLE;
            };
  }

  /** Whether the statement must stand between {@link #SAVEPOINT} and {@link #RELEASE}. */
  boolean needsSavepoint() {
    return undo == Undo.SAVEPOINT;
  }

  void succeeded() {
    execution.transaction().undoable().put(guarded, true);
  }

  /** The exception to throw in place of the driver's. */
  SQLException translate(SQLException failure) throws SQLException {
    String state = failure.getSQLState();
    if (PgFunctions.REFUSED.equals(state)) {
      undo();
      return new Refusal(
          subject,
          serverMessage(failure),
          "Use simpler writes or capture: trigger, " + Refusal.UNAUDITED_SCOPE);
    }
    // A batch in autocommit may have been committed in part.
    boolean repeatable =
        undo != Undo.IMPOSSIBLE
            && !(failure instanceof BatchUpdateException batch
                && Arrays.stream(batch.getLargeUpdateCounts())
                    .anyMatch(count -> count != Statement.EXECUTE_FAILED));
    if (PgFunctions.STALE.equals(state)) {
      return new StaleCatalog(repeatable && undo());
    }
    // If the fault is the caller's, the second attempt reports it and dooms the transaction.
    return repeatable
            && execution.attempt() == 0
            && state != null
            && SUSPECT.contains(state)
            && undo()
        ? new StaleCatalog(true)
        : failure;
  }

  private boolean undo() throws SQLException {
    if (undo == Undo.TRANSACTION) {
      Jdbc.execute(execution.connection(), "ROLLBACK");
    } else if (undo == Undo.SAVEPOINT) {
      Jdbc.execute(execution.connection(), "ROLLBACK TO " + SAVEPOINT + "; " + RELEASE);
    }
    return undo != Undo.IMPOSSIBLE;
  }

  private static String serverMessage(SQLException failure) {
    Throwable cause = failure instanceof BatchUpdateException ? failure.getCause() : failure;
    return cause instanceof PSQLException e && e.getServerErrorMessage() != null
        ? Objects.toString(e.getServerErrorMessage().getMessage())
        : "its rows cannot be told apart";
  }
}
