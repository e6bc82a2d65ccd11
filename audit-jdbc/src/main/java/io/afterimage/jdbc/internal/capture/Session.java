package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.job.Tally;
import io.afterimage.jdbc.internal.metadata.MetadataView;
import io.afterimage.jdbc.internal.scan.Change;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Effects;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.Outcome;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.spi.Work;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Everything that the wrappers of one connection ask of capture, or tell it. */
public final class Session {
  /** Sends a call to the driver's own statement, untouched. */
  public interface Direct {
    void run() throws SQLException;

    /** As work that has no outcome of its own. */
    default Work<@Nullable Outcome> asWork() {
      return () -> {
        run();
        return null;
      };
    }
  }

  private final Auditor auditor;
  private final Connection connection;
  private final MetadataView view;
  private final NameResolver resolver;
  private final TransactionState transaction;
  private final WriteObserver observer;
  private final Router router;
  private final CommandHandler handler;
  private final Dispatcher dispatcher;
  private final StreamedStatements streams;
  private final RawStatements rawStatements;
  private final SinkFeed sinks;
  private final Tally tally;
  private final Pause pause;
  private final TableChangeRecorder tableChanges;
  private final CommitGuard commitGuard;
  private final LargeObjectEdits largeObjectEdits;
  private final RowCountCheck rowCounts;
  private final UnrecordedRowCounter unrecorded;

  /** {@code forSinks} makes the connection that sinks are given. */
  public Session(
      Auditor auditor, Connection connection, Role role, Function<Session, Connection> forSinks) {
    this.auditor = auditor;
    this.connection = connection;
    this.view = new MetadataView(connection, auditor.metadata);
    this.resolver = new NameResolver(auditor, connection, view);
    this.transaction =
        new TransactionState(
            connection, auditor.dialect.driver(), view.cache(), resolver, auditor.settings);
    this.observer = new WriteObserver(auditor, connection, transaction);
    this.router = new Router(auditor, connection, view, resolver, role, observer);
    this.tally = new Tally(connection, auditor.dialect.driver(), this::codeCalledBy);
    this.sinks = new SinkFeed(auditor, connection, () -> forSinks.apply(this));
    this.commitGuard = new CommitGuard(connection, auditor.dialect.driver(), transaction);
    Enclosure enclosure =
        new Enclosure(connection, auditor.dialect.driver(), transaction, commitGuard);
    UnrecordedRowTotals totals = new UnrecordedRowTotals();
    this.unrecorded = new UnrecordedRowCounter(auditor, connection, transaction, enclosure, totals);
    this.pause = new Pause(auditor, connection, transaction, totals, unrecorded);
    Publisher publisher = new Publisher(auditor, connection, transaction, router::catalog);
    Gate gate = new Gate(auditor, connection, transaction, sinks, pause, totals, publisher);
    this.largeObjectEdits =
        new LargeObjectEdits(auditor, connection, router.largeObjects, gate, transaction);
    this.rowCounts =
        new RowCountCheck(
            auditor, connection, view, transaction, enclosure, router, gate, unrecorded);
    transaction.checkBeforeCommit(rowCounts::beforeCommit);
    Runner runner =
        new Runner(auditor, connection, view, transaction, enclosure, publisher, sinks, rowCounts);
    PassThrough passing = new PassThrough(auditor, connection, enclosure, publisher, sinks);
    ReachCheckRunner checks =
        new ReachCheckRunner(auditor, connection, transaction, enclosure, runner);
    DdlRunner ddl =
        new DdlRunner(auditor, connection, view, transaction, enclosure, publisher, gate);
    this.tableChanges = new TableChangeRecorder(auditor, connection, view, enclosure, publisher);
    this.handler =
        new CommandHandler(
            view,
            router,
            gate,
            runner,
            ddl,
            tableChanges,
            passing,
            checks,
            transaction,
            observer,
            rowCounts,
            largeObjectEdits,
            unrecorded);
    this.streams =
        new StreamedStatements(
            auditor,
            connection,
            transaction,
            router,
            gate,
            handler,
            runner,
            enclosure,
            publisher,
            sinks,
            checks,
            rowCounts,
            commitGuard,
            unrecorded);
    this.rawStatements =
        new RawStatements(auditor, connection, transaction, router, gate, handler, commitGuard);
    this.dispatcher =
        new Dispatcher(auditor, connection, router, gate, handler, enclosure, commitGuard);
  }

  /** Called before the connection is handed out, the last moment at which we may run DDL. */
  public void open() throws SQLException {
    auditor.shapes.checkNewSession(connection);
    auditor.shapes.confirm(connection);
    auditor.renewer.beforeCheckout(connection, view);
  }

  private List<Effects> codeCalledBy(Command command) {
    return view.peekAtCode(command.effects());
  }

  /** Returns null if the call went to {@code direct}. */
  public @Nullable Outcome execute(Call call, Direct direct) throws SQLException {
    transaction.beforeCall();
    try {
      Outcome outcome = dispatcher.execute(call, direct);
      afterCall(call);
      return outcome;
    } catch (Refusal refusal) {
      throw auditor.counted(refusal);
    }
  }

  /** Returns one count for each call, or null if they went to {@code direct}. */
  public @Nullable Outcome executeBatch(List<Call> calls, Direct direct) throws SQLException {
    transaction.beforePart();
    try {
      Outcome outcome = dispatcher.executeBatch(calls, direct);
      afterCall(calls.get(calls.size() - 1));
      return outcome;
    } catch (SQLException failure) {
      throw auditor.counted(failure);
    }
  }

  /** Takes the update counts of a batch that went to {@code direct}. */
  public long[] sentBatch(long[] counts) {
    unrecorded.sentBatch(counts);
    return counts;
  }

  private void afterCall(Call call) throws SQLException {
    if (auditor.shapes.hasUnconfirmed()) {
      List<Command> commands = commands(call);
      // Our query must not come between the caller and rows that it has yet to read.
      if (!commands.isEmpty()
          && Dispatcher.isCommit(commands.get(commands.size() - 1))
          && commands.stream().noneMatch(Command::returnsRows)) {
        afterCommit();
      }
    }
  }

  /** Whether the text, judged without asking the database, may be run on statements of ours. */
  public boolean mayRunSubstitute(String preparedSql) throws SQLException {
    List<Command> commands = auditor.scripts.scan(connection, preparedSql, true).commands();
    return commands.size() > 1 || (!commands.isEmpty() && router.mayRecord(commands.get(0)));
  }

  /** Whether the text may be sent on a statement of ours, with a {@link ReachCheck} behind it. */
  public boolean mayCheckReach(String preparedSql) throws SQLException {
    return auditor.planner().reachChecks().isPresent()
        && auditor.scripts.scan(connection, preparedSql, true).commands().stream()
            .anyMatch(it -> !it.effects().writes().isEmpty() || !it.effects().calls().isEmpty());
  }

  public CommitGuard commitGuard() {
    return commitGuard;
  }

  public LargeObjectEdits largeObjectEdits() {
    return largeObjectEdits;
  }

  public Tally tally() {
    return tally;
  }

  /** Whether the next statement matters to a job run. A sink's never does. */
  public boolean isCounting() {
    return tally.isActive() && !sinks.isFeeding();
  }

  public List<Command> commands(Call call) throws SQLException {
    return dispatcher.commands(call);
  }

  public StreamedStatements streams() {
    return streams;
  }

  public RawStatements rawStatements() {
    return rawStatements;
  }

  public Auditor auditor() {
    return auditor;
  }

  public Driver driver() {
    return auditor.dialect.driver();
  }

  /** Lets an updatable result set of this call change a row, or refuses. */
  public void changeRow(Call query, Change change, Direct direct) throws SQLException {
    transaction.beforeCall();
    try {
      handler.handleRowChange(query, commands(query), change, direct);
    } catch (Refusal refusal) {
      throw auditor.counted(refusal);
    }
    if (isCounting()) {
      tally.changedRow(change);
    }
  }

  /** A batch may be executed after the scope in which it was filled has closed. */
  public void addedToBatch() throws SQLException {
    transaction.beforeCall();
  }

  public void beforeCommit() throws SQLException {
    try {
      rowCounts.beforeCommit();
    } catch (SQLException failure) {
      pause.beforeRollback();
      tally.rolledBack();
      throw auditor.counted(failure);
    }
    pause.beforeCommit();
  }

  public void afterCommit() {
    auditor.shapes.confirm(connection);
    tableChanges.catchUp();
  }

  public void beforeSavepoint() {
    tableChanges.catchUp();
  }

  public void beforeReadOnly() throws SQLException {
    pause.endBeforeNextTransaction();
  }

  public void beforeRollback() {
    pause.beforeRollback();
    observer.beforeRollback();
  }

  public void beforeClose() {
    tableChanges.catchUp();
    beforeBranchEnds();
    transaction.leave();
  }

  /** The last moment at which we can act in a transaction whose commit bypasses the wrapper. */
  public void beforeBranchEnds() {
    rowCounts.beforeClose(commitGuard);
    pause.beforeClose();
    commitGuard.beforeClose();
  }

  public void transactionEnded() {
    transaction.ended();
  }

  public void rolledBackToSavepoint() throws SQLException {
    transaction.rolledBackInPart();
    rowCounts.resumeCursors();
  }

  public void schemaChanged(@Nullable String schema) {
    resolver.searchPathChanged(schema);
    transaction.settingsChanged();
  }
}
