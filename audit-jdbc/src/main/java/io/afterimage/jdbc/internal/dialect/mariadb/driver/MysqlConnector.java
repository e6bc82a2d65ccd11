package io.afterimage.jdbc.internal.dialect.mariadb.driver;

import com.mysql.cj.conf.PropertyKey;
import com.mysql.cj.conf.PropertySet;
import com.mysql.cj.jdbc.ConnectionImpl;
import com.mysql.cj.jdbc.JdbcConnection;
import com.mysql.cj.jdbc.JdbcStatement;
import com.mysql.cj.jdbc.StatementImpl;
import com.mysql.cj.jdbc.exceptions.MySQLStatementCancelledException;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.DriverAdapter;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.sql.SqlAction;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.sql.Types;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Reads the settings and the session state of MySQL Connector/J. */
final class MysqlConnector implements Connector {
  private static final int DEADLOCK = 1213;
  private static final int DEPRECATED_SYNTAX = 1287;

  private final boolean allowsMultiQueries;
  private final boolean countsChangedRows;
  private final boolean rewritesBatches;
  private final boolean continuesBatches;
  private final boolean cachesResultMetadata;

  MysqlConnector(Connection connection) throws SQLException {
    PropertySet settings = connection.unwrap(JdbcConnection.class).getPropertySet();
    allowsMultiQueries = settings.getBooleanProperty(PropertyKey.allowMultiQueries).getValue();
    countsChangedRows = settings.getBooleanProperty(PropertyKey.useAffectedRows).getValue();
    cachesResultMetadata =
        settings.getBooleanProperty(PropertyKey.cacheResultSetMetadata).getValue();
    rewritesBatches = settings.getBooleanProperty(PropertyKey.rewriteBatchedStatements).getValue();
    continuesBatches = settings.getBooleanProperty(PropertyKey.continueBatchOnError).getValue();
  }

  @Override
  public JdbcConnection physicalConnection(Connection connection) throws SQLException {
    return connection.unwrap(JdbcConnection.class);
  }

  // Each handle of an XA or pooled connection unwraps to a proxy of its own.
  @Override
  public Object sessionKey(Connection connection) throws SQLException {
    return physicalConnection(connection).getSession();
  }

  @Override
  public int lastStatusFlags(Connection connection) throws SQLException {
    return physicalConnection(connection).getSession().getServerSession().getStatusFlags();
  }

  // This driver clears the flags before every command, and not every response carries new ones.
  @Override
  public boolean hasLostStatusFlags(Connection connection) throws SQLException {
    return (lastStatusFlags(connection) & ~IN_TRANSACTION) == 0;
  }

  // This driver reads sql_mode only once, when it connects.
  @Override
  public boolean agreesOnBackslashEscapes(Connection connection) throws SQLException {
    return physicalConnection(connection).getSession().getServerSession().isNoBackslashEscapesSet()
        == ((lastStatusFlags(connection) & NO_BACKSLASH_ESCAPES) != 0);
  }

  @Override
  public DriverAdapter.Conventions conventions() {
    return new DriverAdapter.Conventions(true, "S1009", "S1009", false, false, true);
  }

  @Override
  public boolean allowsMultiQueries() {
    return allowsMultiQueries;
  }

  @Override
  public boolean countsMatchedRows() {
    return !countsChangedRows;
  }

  @Override
  public int streamingFetchSize() {
    return Integer.MIN_VALUE;
  }

  @Override
  public Batching batching(Write write, boolean wantsKeys) {
    return rewritesBatches
            && write.changes().contains(ChangeKind.INSERT)
            && canRepeatValues(write.head().whole())
        ? Batching.AS_LIST_OF_ROWS
        : Batching.ONE_BY_ONE;
  }

  // The driver repeats only the rows after VALUES, so all parameters must be in them.
  private static boolean canRepeatValues(TokenSpan insert) {
    int start = insert.find("VALUES", "VALUE");
    int end = insert.find(at -> insert.is(at, "ON") && insert.is(at + 1, "DUPLICATE"));
    return start < end
        && !insert.anywhere(at -> insert.isMarker(at) && (at < start || at > end))
        && !insert.mentions("LAST_INSERT_ID");
  }

  @Override
  public boolean stopsBatchAfter(SQLException failure, int size, boolean prepared) {
    // The driver joins a longer batch into a script, which ends at its first error.
    boolean isScript = rewritesBatches && size > (prepared ? 3 : 4);
    return isScript
        || !continuesBatches
        || failure instanceof SQLTimeoutException
        || failure instanceof MySQLStatementCancelledException
        || failure.getErrorCode() == DEADLOCK;
  }

  @Override
  public String generatedKeyLabel() {
    return "GENERATED_KEY";
  }

  @Override
  public long generatedKeyCount(Write write, long rows, long updateCount) {
    if (write.isUpsert()) {
      return 1;
    }
    return rows > 1 ? rows : updateCount;
  }

  // This driver reads auto_increment_increment only once, when it connects.
  @Override
  public OptionalInt assumedKeyIncrement(Connection connection) throws SQLException {
    return rewritesBatches
        ? OptionalInt.of(physicalConnection(connection).getAutoIncrementIncrement())
        : OptionalInt.empty();
  }

  @Override
  public boolean cachesResultMetadata() {
    return cachesResultMetadata;
  }

  // After setBytes, a server-side statement would take them for text in the connection's character
  // set.
  @Override
  public void bindBytes(PreparedStatement statement, int index, byte[] bytes) throws SQLException {
    statement.setObject(index, bytes, Types.BLOB);
  }

  // The driver does the same to cancel a query.
  @Override
  public Connection openAnother(Connection connection) throws SQLException {
    String roles = Jdbc.strings(connection, "SELECT CURRENT_ROLE() LIMIT 1").get(0);
    Connection other =
        ConnectionImpl.getInstance(physicalConnection(connection).getSession().getHostInfo());
    try {
      other.setAutoCommit(true);
      Jdbc.execute(other, "SET ROLE " + roles);
      return other;
    } catch (SQLException | RuntimeException e) {
      try (other) {
        throw e;
      }
    }
  }

  // The text is "Records: 3  Duplicates: 1  Warnings: 0", in the session's language.
  @Override
  public long rowsRead(Statement insert) throws SQLException {
    String info = insert.unwrap(JdbcStatement.class).getResultSetInternal().getServerInfo();
    return Long.parseLong(info.replaceFirst("(?s)\\D*(\\d+).*", "$1"));
  }

  // Of the library's additions to a statement, MySQL calls := and VALUES() deprecated.
  @Override
  public @Nullable SQLWarning warningsOfRewritten(Statement statement) throws SQLException {
    SQLWarning head = new SQLWarning();
    for (SQLWarning each = statement.getWarnings(); each != null; each = each.getNextWarning()) {
      if (each.getErrorCode() != DEPRECATED_SYNTAX) {
        head.setNextWarning(
            new SQLWarning(each.getMessage(), each.getSQLState(), each.getErrorCode()));
      }
    }
    return head.getNextWarning();
  }

  // A statement keeps the database that was current when it was created.
  @Override
  public Optional<SqlAction> switchToSchemaOf(Statement statement) throws SQLException {
    JdbcConnection connection = physicalConnection(statement.getConnection());
    String current = connection.getDatabase();
    String own =
        statement.unwrap(JdbcStatement.class) instanceof StatementImpl plain
            ? plain.getCurrentDatabase()
            : current;
    if (own == null || own.isEmpty() || own.equals(current)) {
      return Optional.empty();
    }
    connection.setDatabase(own);
    return Optional.of(() -> connection.setDatabase(current));
  }
}
