package io.afterimage.jdbc.internal.dialect.mariadb.driver;

import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.SqlEffects;
import io.afterimage.jdbc.internal.scan.Verb;
import io.afterimage.jdbc.internal.spi.common.WeakRegistry;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Holds the library's state for each MariaDB session. The state is keyed by the physical
 * connection, so it lasts across checkouts from a pool.
 */
public final class SessionRegistry {
  /** A table's definition, and the signature that a query of it had under that definition. */
  public record CheckedTable(Relation table, String definition, String signature) {}

  /** The state of one session. Only the thread that holds the connection uses it. */
  public static final class SessionState {
    /** The effects of the statements that PREPARE has defined, by normalized name. */
    public final Map<String, SqlEffects> prepared = new HashMap<>();

    /** The audited tables that no temporary table hides, as keyed capture has last seen them. */
    public final Set<CheckedTable> checkedTables = new HashSet<>();

    /** The update count of the application's last statement; null if it is not known. */
    RowCountRestorer.@Nullable SavedCount rowCount;

    /** How many warnings the application's last statement left; null if that was not queried. */
    @Nullable Integer warningCount;

    /** Whether the statement that is about to run calls ROW_COUNT(). */
    boolean rowCountWanted;

    /** Collects the entries of the running write; null unless they are to be read afterwards. */
    public @Nullable TrackedEntries trackedEntries;

    /** Whether the wrapper has set the {@link TriggerContext}, and not yet withdrawn it. */
    public boolean holdsTriggerContext;

    /** On MySQL, the session's {@code sql_mode} if this transaction has read it. */
    @Nullable String sqlMode;

    boolean lastCommandWasBegin;
    boolean mayHoldTableLocks;

    private boolean libraryStatementFollows;
    private boolean libraryRanLastStatement;
    private boolean libraryRanLastQuery;

    /** Records that the library will run a statement after the application's current one. */
    public void markLibraryStatementFollows() {
      libraryStatementFollows = true;
    }

    /** Records that the library runs a query before the application's next statement. */
    public void markLibraryQuery() {
      libraryRanLastStatement = true;
      libraryRanLastQuery = true;
    }

    void afterApplicationStatement(Command command) {
      boolean query = command.kind() == Command.Kind.DATA && command.effects().writes().isEmpty();
      if (command.is(Verb.LOCK)) {
        // The next check finds out, before the write, that the trail is not among the locked
        // tables.
        checkedTables.clear();
      }
      libraryRanLastStatement = libraryStatementFollows;
      libraryRanLastQuery &= !query;
      libraryStatementFollows = false;
      lastCommandWasBegin = command.kind() == Command.Kind.BEGIN;
      rowCount = null;
      warningCount = null;
      rowCountWanted = false;
    }

    /** Whether ROW_COUNT() and SHOW WARNINGS would now describe a statement of the library. */
    boolean libraryRanLastStatement() {
      return libraryRanLastStatement;
    }

    /** Whether FOUND_ROWS() would now describe a query of the library. */
    boolean libraryRanLastQuery() {
      return libraryRanLastQuery;
    }
  }

  private final Connector connector;
  private final WeakRegistry<SessionState> states = new WeakRegistry<>(SessionState::new);

  public SessionRegistry(Connector connector) {
    this.connector = connector;
  }

  public SessionState of(Connection connection) throws SQLException {
    return states.of(connector.sessionKey(connection));
  }
}
