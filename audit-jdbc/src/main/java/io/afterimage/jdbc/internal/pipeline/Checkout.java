package io.afterimage.jdbc.internal.pipeline;

import io.afterimage.jdbc.internal.bypass.LargeObjectEdits;
import io.afterimage.jdbc.internal.pipeline.Request.Form;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.setup.ConnectionRole;
import io.afterimage.jdbc.internal.spi.DriverAdapter;
import io.afterimage.jdbc.internal.spi.SessionAdapter;
import io.afterimage.jdbc.internal.spi.SessionAdapter.Status;
import io.afterimage.jdbc.internal.spi.common.BatchFailure;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import io.afterimage.jdbc.internal.sql.SqlAction;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.sql.StandardExceptions;
import io.afterimage.jdbc.internal.transaction.AtomicBlock;
import io.afterimage.jdbc.internal.transaction.SavepointId;
import io.afterimage.jdbc.internal.transaction.TrackedConnection;
import io.afterimage.jdbc.internal.transaction.TransactionTracker;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One checkout of a connection. All its JDBC wrappers enter the write path through this class. */
public final class Checkout {
  /** Hears of each of the application's calls before it is planned. */
  public interface CallListener {
    void beforeCall(Checkout checkout, List<Command> commands) throws SQLException;
  }

  private final WritePath parts;
  private final TrackedConnection db;
  private final TransactionTracker tracker;
  private final StatementPipeline pipeline;
  private CallListener callListener = (checkout, commands) -> {};
  private volatile boolean closed;

  /** {@code forSinks} makes the connection that sinks are given. */
  public Checkout(
      SharedState shared,
      Connection connection,
      ConnectionRole role,
      Function<Checkout, Connection> forSinks) {
    this.parts = new WritePath(shared, connection, role, () -> forSinks.apply(this));
    this.db = parts.db;
    this.tracker = db.tracker();
    this.pipeline = new StatementPipeline(parts);
  }

  /** Called before the application gets the connection: the library's last chance to run DDL. */
  public void open() throws SQLException {
    checkSession();
    try {
      parts.shared.startup.renewer().beforeCheckout(db.connection(), db.metadata());
    } catch (SQLException failure) {
      throw StandardExceptions.of(failure);
    }
  }

  /**
   * Takes the place of {@link #open} where the pool is above the wrapper, so that this checkout
   * lasts as long as the session. The listener must see to the library's DDL.
   */
  public void openBeneathPool(CallListener listener) throws SQLException {
    callListener = listener;
    checkSession();
  }

  private void checkSession() throws SQLException {
    db.runtime().shapes.checkNewSession(db.connection());
    db.runtime().shapes.confirm(db.connection());
  }

  /**
   * Does the work of {@link #close} when a pool above the wrapper may have taken the connection
   * back. The application may also still have it, so an open transaction is left alone.
   */
  public void mayHaveReturnedToPool() throws SQLException {
    if (isInAutocommit()) {
      parts.period.beforeDetach();
      afterCommit();
    }
    tracker.forgetUnusedContext();
  }

  public boolean isInAutocommit() throws SQLException {
    return db.status() == Status.AUTOCOMMIT;
  }

  /** Whether the session has no transaction whose locks could block another connection's DDL. */
  public boolean isBetweenTransactions() throws SQLException {
    return isInAutocommit() || !db.session().continuesTransaction(db.connection());
  }

  /** The application is given one of the driver's objects. */
  public void beforeUnwrap() throws SQLException {
    notifyListener(List.of());
    tracker.beforeUnwrap();
  }

  private void notifyListener(List<Command> commands) throws SQLException {
    if (!parts.sinks.isDispatching()) {
      callListener.beforeCall(this, commands);
    }
  }

  public ConnectionRole role() {
    return parts.planner.role();
  }

  public void setRole(ConnectionRole role) {
    parts.planner.setRole(role);
  }

  // ----- Statements

  /** Runs a call. {@code sendUnchanged} executes the application's own statement. */
  public ExecutionResult execute(JdbcCall call, SqlWork<ExecutionResult> sendUnchanged)
      throws SQLException {
    tracker.beforeCall();
    try {
      List<Command> commands = commands(call);
      notifyListener(commands);
      Request request = new Request(List.of(call), commands, Form.STATEMENT, sendUnchanged);
      ExecutionResult result = parts.commitGuard.send(commands, () -> runChecked(request));
      confirmShapesAfterCommit(commands);
      return result;
    } catch (SQLException failure) {
      throw parts.shared.refusals.report(failure);
    }
  }

  private ExecutionResult runChecked(Request request) throws SQLException {
    if (request.commands().size() == 1) {
      ExpectedResult.checkBefore(db, request.call(), request.commands().get(0));
    }
    return ExpectedResult.checkAfter(db, request.call(), run(request));
  }

  /** Runs a batch, and returns one count for each call. */
  public ExecutionResult executeBatch(List<JdbcCall> calls, SqlWork<ExecutionResult> sendUnchanged)
      throws SQLException {
    tracker.beforeBatch();
    Status status = db.status();
    try {
      Request request = new Request(calls, commandsOfBatch(calls), Form.BATCH, sendUnchanged);
      notifyListener(request.commands());
      ExecutionResult result = parts.commitGuard.watch(() -> run(request));
      confirmShapesAfterCommit(request.commands());
      return result;
    } catch (SQLException failure) {
      // The driver would throw a BatchUpdateException in two cases where the library fails
      // instead: its first query in an aborted transaction, and its commit on a deferred
      // constraint.
      boolean inPlaceOfBatch =
          status == Status.ABORTED
              || (status == Status.AUTOCOMMIT
                  && db.driver().conventions().groupsAreAtomic()
                  && !AtomicBlock.isLibraryFailure(failure));
      throw parts.shared.refusals.report(
          inPlaceOfBatch && !(failure instanceof BatchUpdateException)
              ? BatchFailure.ofAll(failure, calls.size())
              : failure);
    }
  }

  private List<Command> commandsOfBatch(List<JdbcCall> calls) throws SQLException {
    List<Command> commands = new ArrayList<>(commands(calls.get(0)));
    // A prepared batch repeats one text. If that is a script, it is listed twice, so that planning
    // sees its first command after its last one. A single command is listed once.
    int listed = !calls.get(0).isPrepared() ? calls.size() : commands.size() > 1 ? 2 : 1;
    for (int i = 1; i < Math.min(listed, calls.size()); i++) {
      commands.addAll(commands(calls.get(i)));
    }
    return commands;
  }

  private ExecutionResult run(Request request) throws SQLException {
    Optional<SqlAction> switchBack = db.driver().switchToSchemaOf(request.original());
    if (switchBack.isEmpty()) {
      return runInCurrentSchema(request);
    }
    schemaChanged(null);
    try {
      return runInCurrentSchema(request);
    } finally {
      schemaChanged(null);
      switchBack.get().run();
    }
  }

  private ExecutionResult runInCurrentSchema(Request request) throws SQLException {
    // A driver may set a savepoint before each query (pgjdbc's autosave), but none before a
    // plain write. The library's queries must not add savepoints to such a write.
    boolean needsNoAutosave =
        db.session().autosavesQueries(db.connection())
            && !request.call().keys().wanted()
            && commands(request.call()).stream()
                .allMatch(it -> !it.returnsRows() && !it.effects().writes().isEmpty());
    return needsNoAutosave
        ? db.session().withoutAutosave(db.connection(), () -> pipeline.run(request))
        : pipeline.run(request);
  }

  private void confirmShapesAfterCommit(List<Command> commands) {
    // The library's query must not run while the application still has rows to read.
    if (db.runtime().shapes.hasUnconfirmed()
        && !commands.isEmpty()
        && commands.get(commands.size() - 1).isCommit()
        && commands.stream().noneMatch(Command::returnsRows)) {
      afterCommit();
    }
  }

  /** Lets an updatable result set of this query change a row, or refuses. */
  public void changeRow(JdbcCall query, ChangeKind change, SqlAction send) throws SQLException {
    tracker.beforeCall();
    try {
      List<Command> commands = commands(query);
      pipeline.planAndExecute(
          Request.once(query, commands.subList(0, 1), send),
          attempt -> parts.planner.planRowChange(commands, change, attempt));
    } catch (SQLException failure) {
      throw parts.shared.refusals.report(failure);
    }
    updateCounts().ifPresent(reporter -> reporter.changedRow(change));
  }

  /** Reads the context now, because a batch may be executed after its scope has closed. */
  public void addedToBatch() throws SQLException {
    tracker.beforeCall();
  }

  private List<Command> commands(JdbcCall call) throws SQLException {
    return parts.shared.scripts.commands(db.connection(), call);
  }

  /** Whether the library may run other statements in place of this SQL. It asks no database. */
  public boolean mayRunSubstitute(String preparedSql) throws SQLException {
    List<Command> commands = parts.shared.scripts.commands(db.connection(), preparedSql, true);
    return commands.size() > 1
        || (!commands.isEmpty() && parts.planner.mayCapture(commands.get(0)));
  }

  /** Whether the library may send this SQL itself, together with a stale-plan check. */
  public boolean maySendWithCheck(String preparedSql) throws SQLException {
    return db.runtime().checks().stalePlanChecks().isPresent()
        && parts.shared.scripts.commands(db.connection(), preparedSql, true).stream()
            .anyMatch(it -> !it.effects().writes().isEmpty() || !it.effects().calls().isEmpty());
  }

  /** Present if a listener wants the next call's update counts. A sink's calls never count. */
  public Optional<UpdateCountReporter> updateCounts() {
    return parts.updateCounts.isActive() && !parts.sinks.isDispatching()
        ? Optional.of(new UpdateCountReporter(db, parts.shared.scripts, parts.updateCounts))
        : Optional.empty();
  }

  // ----- Transactions

  public void commit(SqlAction commit) throws SQLException {
    SqlAction tracked = () -> tracker.commit(commit);
    try {
      parts.commitGuard.commit(tracked.asWork());
    } catch (SQLException failure) {
      throw parts.shared.refusals.report(failure);
    }
    afterCommit();
  }

  private void afterCommit() {
    db.runtime().shapes.confirm(db.connection());
    parts.tableChanges.catchUp();
  }

  public Savepoint setSavepoint(SqlWork<Savepoint> set, @Nullable String name) throws SQLException {
    parts.tableChanges.catchUp();
    Savepoint savepoint = set.run();
    tracker.savepointSet(new SavepointId(savepoint, name));
    return savepoint;
  }

  public boolean isClosed() {
    return closed;
  }

  public void close(SqlAction close) throws SQLException {
    closed = true;
    parts.tableChanges.catchUp();
    try {
      tracker.close(close, parts.updateCounts.isActive());
    } finally {
      parts.updateCounts.afterClose();
    }
  }

  /** The application has set the default schema. {@code schema} is null if it is not known. */
  public void schemaChanged(@Nullable String schema) {
    parts.planner.resolver().searchPathChanged(schema);
    tracker.current().reset();
  }

  public TransactionTracker tracker() {
    return tracker;
  }

  // ----- The driver's own API

  public StreamedStatements streams() {
    return new StreamedStatements(parts);
  }

  public RawConnectionStatements rawStatements() {
    return new RawConnectionStatements(parts, pipeline);
  }

  public LargeObjectEdits largeObjectEdits() {
    return parts.largeObjects;
  }

  public SharedState shared() {
    return parts.shared;
  }

  public DriverAdapter driver() {
    return db.driver();
  }

  public SessionAdapter session() {
    return db.session();
  }
}
