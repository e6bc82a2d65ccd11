package io.afterimage.jdbc.history;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.apply.Applier;
import io.afterimage.jdbc.internal.apply.Mismatch;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.apply.TargetTables;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.Work;
import io.afterimage.jdbc.internal.store.Autocommit;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.Transactions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** One preview or execution of an {@link Undo}. */
final class UndoRun {
  private final Reading reading;
  private final Undo.Plan plan;
  private final UndoOptions options;

  UndoRun(Reading reading, Undo.Plan plan, UndoOptions options) {
    this.reading = reading;
    this.plan = plan;
    this.options = options;
  }

  void run(DataSource dataSource, Consumer<Undo.Step> visitor, boolean commits)
      throws SQLException {
    Trail trail = reading.trail();
    Undo.Changes changes = trail.readWhole(connection -> plan.prepare(connection, options));
    TargetTables tables =
        trail.borrow(
            connection ->
                new TargetTables(
                    connection, trail.dialect(), trail.names(), /* keepsNumbers= */ true));
    try (Connection connection = dataSource.getConnection()) {
      Strict referee = new Strict(connection, visitor);
      // Where a savepoint for each row would burden the server, they are the second resort.
      boolean careful = trail.dialect().driver().savepointLimit(connection) == Driver.NO_LIMIT;
      try {
        attempt(connection, changes, tables, referee, careful, commits);
      } catch (Applier.NeedsCare e) {
        referee.startAgain();
        attempt(connection, changes, tables, referee, true, commits);
      }
    } catch (SQLException e) {
      // A constraint, a value that no longer fits, or a table or a column that is gone.
      throw String.valueOf(e.getSQLState()).matches("2[23].*|42703|42P01")
          ? new UndoRefusedException(String.valueOf(e.getMessage()))
          : e;
    }
  }

  private void attempt(
      Connection connection,
      Undo.Changes changes,
      TargetTables tables,
      Strict referee,
      boolean careful,
      boolean commits)
      throws SQLException {
    Dialect dialect = reading.trail().dialect();
    Work<Boolean> transaction =
        () -> {
          try (Applier applier = new Applier(connection, dialect, careful, referee)) {
            changes.apply(connection, tables, applier);
            applier.finish();
          }
          dialect.idioms().checkConstraints(connection);
          if (!commits) {
            connection.rollback();
          }
          return true;
        };
    Autocommit.run(
        connection, () -> Transactions.applying(connection, dialect.values(), transaction));
  }

  private final class Strict implements Applier.Referee {
    private final Connection connection;
    private final Consumer<Undo.Step> visitor;
    private long steps;
    private long reported;

    Strict(Connection connection, Consumer<Undo.Step> visitor) {
      this.connection = connection;
      this.visitor = visitor;
    }

    /** The transaction was rolled back. Its steps will come again, and are reported only once. */
    void startAgain() {
      steps = 0;
    }

    @Override
    public boolean overwrites(Mismatch mismatch) throws SQLException {
      throw new UndoRefusedException("a row has changed since. " + mismatch);
    }

    // Backwards, a cascade's children come before their parent.
    @Override
    public boolean comesTooEarly(RowChange change) throws SQLException {
      return change.operation() != Operation.DELETE
          && change.table().lacksParent(connection, change.after());
    }

    // A cascade would take rows with it that are none of this undo's business.
    @Override
    public void beforeWriting(RowChange change) throws SQLException {
      String child =
          change.operation() == Operation.DELETE
              ? change.table().dependentTable(connection, change.before(), change.key())
              : null;
      if (child != null) {
        throw new SQLException(
            "Rows of " + child + " now refer to a row that would be deleted", "23503");
      }
    }

    @Override
    public void written(RowChange change) {
      if (change.operation() == Operation.UPDATE
          && change.before().entrySet().containsAll(change.after().entrySet())) {
        return;
      }
      if (++steps <= reported) {
        return;
      }
      reported = steps;
      visitor.accept(
          new Undo.Step(
              change.operation(),
              change.table().toString(),
              new AnyCaseMap<@Nullable Object>(change.before()),
              new AnyCaseMap<@Nullable Object>(change.after())));
      reading.progress().report("rows changed", steps);
    }
  }
}
