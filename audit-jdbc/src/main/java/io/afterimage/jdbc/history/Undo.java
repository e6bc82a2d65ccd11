package io.afterimage.jdbc.history;

import io.afterimage.AuditContext;
import io.afterimage.Operation;
import io.afterimage.jdbc.internal.apply.Applier;
import io.afterimage.jdbc.internal.apply.Mismatch;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.apply.TargetTables;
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
    Changes changes = trail.borrow(plan::prepare);
    TargetTables tables =
        trail.borrow(connection -> new TargetTables(connection, trail.dialect(), trail.names()));
    try (Connection connection = dataSource.getConnection()) {
      Autocommit.run(
          connection,
          () ->
              Transactions.applying(
                  connection,
                  trail.dialect().values(),
                  () -> {
                    try (Applier applier =
                        new Applier(
                            connection, trail.dialect(), true, new Strict(connection, visitor))) {
                      changes.apply(connection, tables, applier);
                      applier.finish();
                    }
                    trail.dialect().idioms().checkConstraints(connection);
                    if (!commits) {
                      connection.rollback();
                    }
                    return true;
                  }));
    } catch (SQLException e) {
      // A constraint, a value that no longer fits, or a table or a column that is gone.
      throw String.valueOf(e.getSQLState()).matches("2[23].*|42703|42P01")
          ? new UndoRefusedException(String.valueOf(e.getMessage()))
          : e;
    }
  }

  private final class Strict implements Applier.Referee {
    private final Connection connection;
    private final Consumer<Step> visitor;
    private long steps;

    Strict(Connection connection, Consumer<Step> visitor) {
      this.connection = connection;
      this.visitor = visitor;
    }

    @Override
    public boolean overwrites(Mismatch mismatch) throws SQLException {
      throw new UndoRefusedException("a row has changed since. " + mismatch);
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
      visitor.accept(
          new Step(
              change.operation(),
              change.table().toString(),
              new AnyCaseMap<@Nullable Object>(change.before()),
              new AnyCaseMap<@Nullable Object>(change.after())));
      reading.progress().report("rows changed", ++steps);
    }
  }
}
