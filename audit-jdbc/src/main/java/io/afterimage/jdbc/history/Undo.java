package io.afterimage.jdbc.history;

import io.afterimage.AuditContext;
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
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Changes that take back others. They are made in one transaction, in an order that foreign keys
 * accept, and are themselves recorded, with the tag {@code undo}.
 */
public final class Undo {
  /**
   * One change to a row. Values are as {@link io.afterimage.AuditEntry#before} decodes them.
   *
   * @param table its schema and name, joined by a dot
   * @param before empty for an insert
   * @param after empty for a delete
   */
  public record Step(
      Operation operation,
      String table,
      Map<String, @Nullable Object> before,
      Map<String, @Nullable Object> after) {}

  /** Works out the changes. */
  interface Plan {
    /** The connection is in autocommit. */
    Changes prepare(Connection connection) throws SQLException;
  }

  /** Hands the changes to an applier, in its transaction. */
  interface Changes {
    void apply(Connection connection, TargetTables tables, Applier applier) throws SQLException;
  }

  private final Reading reading;
  private final String description;
  private final Plan plan;

  Undo(Reading reading, String description, Plan plan) {
    this.reading = reading;
    this.description = description;
    this.plan = plan;
  }

  /**
   * Returns the steps that {@link #apply} would take now. It tries them in a transaction that it
   * rolls back.
   *
   * @throws UndoRefusedException if a row has changed since, or a value that is needed is not in
   *     the trail
   */
  public List<Step> preview() throws SQLException {
    List<Step> steps = new ArrayList<>();
    preview(steps::add);
    return steps;
  }

  /** As {@link #preview()}, in little memory. A refusal may come after some steps. */
  public void preview(Consumer<Step> visitor) throws SQLException {
    run(reading.trail().dataSource(), visitor, false);
  }

  /**
   * Takes the steps, commits them and returns them.
   *
   * @throws UndoRefusedException as {@link #preview()} does; nothing has changed then
   */
  public List<Step> apply() throws SQLException {
    List<Step> steps = new ArrayList<>();
    apply(steps::add);
    return steps;
  }

  /** As {@link #apply()}, in little memory. The steps count only if it returns. */
  public void apply(Consumer<Step> visitor) throws SQLException {
    if (AuditContext.current().flatMap(AuditContext::unauditedReason).isPresent()) {
      throw new UndoRefusedException("it must be recorded, and this is an unaudited scope");
    }
    AuditContext context =
        AuditContext.current()
            .filter(own -> own.transactionName().isPresent())
            .orElse(AuditContext.named(description));
    try (AuditContext.Scope scope = context.tag("undo", description).open()) {
      run(reading.audited().run(), visitor, true);
    }
  }

  private void run(DataSource dataSource, Consumer<Step> visitor, boolean commits)
      throws SQLException {
    Trail trail = reading.trail();
    Changes changes = trail.readWhole(plan::prepare);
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
      Changes changes,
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
    private final Consumer<Step> visitor;
    private long steps;
    private long reported;

    Strict(Connection connection, Consumer<Step> visitor) {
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
          new Step(
              change.operation(),
              change.table().toString(),
              new AnyCaseMap<@Nullable Object>(change.before()),
              new AnyCaseMap<@Nullable Object>(change.after())));
      reading.progress().report("rows changed", steps);
    }
  }
}
