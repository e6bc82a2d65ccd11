package io.afterimage.jdbc.internal.dialect.mariadb.driver;

import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariadbServer;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Syntax;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.spi.SessionAdapter;
import io.afterimage.jdbc.internal.spi.common.Transaction;
import io.afterimage.jdbc.internal.spi.optional.NewEntries;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;

/**
 * Tells shared code about the state of a session. Most of it comes from the status flags in the
 * server's responses, and so costs no query.
 */
public final class MariaSessionAdapter implements SessionAdapter {
  private static final String[] COMMITTING_UTILITIES = {
    "ANALYZE", "CHECK", "FLUSH", "OPTIMIZE", "REPAIR", "UNLOCK"
  };

  private final Connector connector;
  private final Server server;
  private final SessionRegistry sessions;
  private final TrailNames names;
  private final DiagnosticsPreserver diagnostics;
  private final TransactionIdVariable transactionId;
  private final TriggerContext triggerContext;

  public MariaSessionAdapter(
      Connector connector,
      Server server,
      SessionRegistry sessions,
      TrailNames names,
      DiagnosticsPreserver diagnostics,
      TransactionIdVariable transactionId,
      TriggerContext triggerContext) {
    this.triggerContext = triggerContext;
    this.transactionId = transactionId;
    this.connector = connector;
    this.server = server;
    this.sessions = sessions;
    this.names = names;
    this.diagnostics = diagnostics;
  }

  @Override
  public Syntax syntax(Connection connection, String sql) throws SQLException {
    boolean dependsOnMode = sql.indexOf('"') >= 0 || sql.indexOf('\\') >= 0;
    int flags = dependsOnMode ? flags(connection) : 0;
    return server
        .syntaxes()
        .of(
            server instanceof MariadbServer
                ? (flags & Connector.ANSI_QUOTES) != 0
                : sql.indexOf('"') >= 0 && askForAnsiQuotes(connection),
            (flags & Connector.NO_BACKSLASH_ESCAPES) != 0,
            connector.allowsMultiQueries());
  }

  private int flags(Connection connection) throws SQLException {
    if (connector.hasLostStatusFlags(connection)) {
      refreshFlags(connection);
    }
    return connector.lastStatusFlags(connection);
  }

  // MySQL has no flag for it.
  private boolean askForAnsiQuotes(Connection connection) throws SQLException {
    SessionRegistry.SessionState session = sessions.of(connection);
    if (session.sqlMode == null) {
      session.markLibraryQuery();
      session.sqlMode = Jdbc.strings(connection, "SELECT @@sql_mode LIMIT 1").get(0);
    }
    return session.sqlMode.contains("ANSI_QUOTES");
  }

  // Both statements get a response with fresh flags, and leave the server's warnings as they are.
  private void refreshFlags(Connection connection) throws SQLException {
    Jdbc.execute(connection, server instanceof MariadbServer ? "DO 0" : server.warningCountQuery());
  }

  /**
   * Never returns PENDING, because the flags do not distinguish a transaction that has only set a
   * savepoint from one that has not begun.
   */
  @Override
  public Status status(Connection connection) throws SQLException {
    int flags =
        connection.getAutoCommit() ? flags(connection) : connector.lastStatusFlags(connection);
    return (flags & (Connector.AUTOCOMMIT | Connector.IN_TRANSACTION)) == Connector.AUTOCOMMIT
        ? Status.AUTOCOMMIT
        : Status.OPEN;
  }

  @Override
  public boolean hasUncommittedWrites(Connection connection) throws SQLException {
    return connector.isInTransaction(connection);
  }

  @Override
  public boolean takesSnapshotAtFirstQuery() {
    return true;
  }

  @Override
  public Optional<NewEntries> trackEntries(Connection connection) throws SQLException {
    SessionRegistry.SessionState session = sessions.of(connection);
    session.trackedEntries = new TrackedEntries(connection, session, names);
    return Optional.of(session.trackedEntries);
  }

  @Override
  public Object sessionKey(Connection connection) throws SQLException {
    return connector.sessionKey(connection);
  }

  @Override
  public void beforeCall(Connection connection, Transaction transaction) throws SQLException {
    SessionRegistry.SessionState session = sessions.of(connection);
    boolean undecided = TransactionIdVariable.isUndecided(transaction);
    if (!connector.isInTransaction(connection) || (undecided && session.lastCommandWasBegin)) {
      transaction.reset();
      session.sqlMode = null;
      TransactionIdVariable.useNewToken(transaction);
    } else if (undecided) {
      // Whoever began the transaction beneath the wrapper can also end it there.
      beforeUnseenEnd(connection, transaction);
    }
    if (session.mayHoldTableLocks) {
      // Under LOCK TABLES, only the triggers can draw from the sequence.
      beforeUnseenEnd(connection, transaction);
    }
  }

  @Override
  public void beforeUnseenEnd(Connection connection, Transaction transaction) throws SQLException {
    SessionRegistry.SessionState session = sessions.of(connection);
    if (!connector.isInTransaction(connection)) {
      TransactionIdVariable.useNewToken(transaction);
    }
    boolean withdraws = session.holdsTriggerContext;
    if (withdraws) {
      triggerContext.withdraw(connection, session, transaction);
    }
    if (transactionId.useCounters(connection, transaction) || withdraws) {
      diagnostics.restoreRowCount(connection);
    }
  }

  @Override
  public void afterCommand(Connection connection, Command command, boolean failed)
      throws SQLException {
    SessionRegistry.SessionState session = sessions.of(connection);
    session.afterApplicationStatement(command);
    if (!failed && command.kind() != Command.Kind.DATA) {
      session.sqlMode = null;
      session.mayHoldTableLocks &= !session.lastCommandWasBegin && !command.main().is(0, "UNLOCK");
      session.mayHoldTableLocks |= locksTables(command.main());
    }
    // An error response has no flags, though the error may have ended the transaction. The response
    // to SET STATEMENT has the flags of that statement's temporary sql_mode.
    if ((failed && !connection.isClosed()) || (!failed && command.prefix().mentions("SQL_MODE"))) {
      refreshFlags(connection);
    }
  }

  @Override
  public void mayHaveRunDdl(Connection connection) throws SQLException {
    sessions.of(connection).checkedTables.clear();
  }

  @Override
  public boolean hasWarningsToKeep(Connection connection) throws SQLException {
    return diagnostics.rememberWarnings(connection);
  }

  @Override
  public boolean readsWarnings(Command command) {
    return DiagnosticsPreserver.readsWarnings(command);
  }

  @Override
  public void afterUpdateCount(Connection connection, SqlWork<Long> count) throws SQLException {
    diagnostics.rememberUpdateCount(connection, count.run());
  }

  @Override
  public boolean committedImplicitly(Connection connection, Command command) throws SQLException {
    if (connection.isClosed()) {
      return true;
    }
    return switch (command.kind()) {
      case BEGIN -> true;
      case DDL -> !command.main().slice(0, 4).has("TEMPORARY") && !hasUncommittedWrites(connection);
      // A script can turn autocommit on and off again before the wrapper looks at the flags.
      case SETTING -> command.main().mentions("AUTOCOMMIT") && !hasUncommittedWrites(connection);
      case TRUNCATE -> !hasUncommittedWrites(connection);
      case OTHER ->
          locksTables(command.main())
              || (command.main().isAny(0, COMMITTING_UTILITIES)
                  && !hasUncommittedWrites(connection));
      default -> false;
    };
  }

  // LOCK TABLES commits and at once begins the next transaction, so the flags do not show the
  // commit.
  private static boolean locksTables(TokenSpan main) {
    return main.is(0, "LOCK") && main.isAny(1, "TABLE", "TABLES") && main.has("READ", "WRITE");
  }

  @Override
  public void releaseSavepoint(Connection connection, String name) {
    // It holds nothing, and the next savepoint of this name replaces it.
  }

  @Override
  public SqlWork<Boolean> transactionWatch(Connection connection) throws SQLException {
    Connection physical = connector.physicalConnection(connection);
    return () -> !physical.isClosed() && hasUncommittedWrites(physical);
  }
}
