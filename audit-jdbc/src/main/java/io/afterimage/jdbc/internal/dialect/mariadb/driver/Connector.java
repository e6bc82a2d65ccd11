package io.afterimage.jdbc.internal.dialect.mariadb.driver;

import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariadbServer;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.DriverAdapter;
import io.afterimage.jdbc.internal.spi.common.DriverVersion;
import io.afterimage.jdbc.internal.sql.SqlAction;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * Hides the differences between MariaDB Connector/J and MySQL Connector/J. Each implementation is
 * loaded only if its driver is in use.
 */
public interface Connector {
  // Bits of the status flags that the server sends with each response.
  int IN_TRANSACTION = 1;
  int AUTOCOMMIT = 2;
  int NO_BACKSLASH_ESCAPES = 1 << 9;
  int ANSI_QUOTES = 1 << 15;

  /** How a driver sends the batch of a prepared statement. */
  enum Batching {
    ONE_BY_ONE,
    /**
     * As one INSERT. The driver reports update counts only if the total equals the batch's size.
     */
    AS_ONE_INSERT,
    /** As one INSERT. Each element counts 0 if the total is 0, and SUCCESS_NO_INFO otherwise. */
    AS_LIST_OF_ROWS,
    /** As one statement. The driver reports SUCCESS_NO_INFO for each element. */
    AS_ONE
  }

  static Connector of(Server server, Connection connection) throws SQLException {
    String driver = connection.getMetaData().getDriverName();
    if (driver.contains("MariaDB") && server instanceof MariadbServer) {
      DriverVersion.require(connection.getMetaData(), new DriverVersion(3, 5, 3));
      return new MariaConnector(connection);
    } else if (driver.contains("MySQL")) {
      DriverVersion.require(connection.getMetaData(), new DriverVersion(9, 2, 0));
      return new MysqlConnector(connection);
    }
    throw new SQLFeatureNotSupportedException(
        "Afterimage does not support the driver %s on %s. Use %sMySQL Connector/J."
            .formatted(
                driver,
                server.name(),
                server instanceof MariadbServer ? "MariaDB's driver or " : ""),
        "0A000");
  }

  /** Unwraps the driver's own connection, which lives as long as the session on the server. */
  Connection physicalConnection(Connection connection) throws SQLException;

  /** An object that is the same for all connections and handles that use one session. */
  default Object sessionKey(Connection connection) throws SQLException {
    return physicalConnection(connection);
  }

  /** Opens a connection in autocommit to the same server as the same user, past any pool. */
  default Connection openAnother(Connection connection) throws SQLException {
    throw new SQLFeatureNotSupportedException(
        "The driver cannot open another connection.", "0A000");
  }

  /** The status flags of the server's last response, as far as the driver has kept them. */
  int lastStatusFlags(Connection connection) throws SQLException;

  default boolean isInTransaction(Connection connection) throws SQLException {
    return (lastStatusFlags(connection) & IN_TRANSACTION) != 0;
  }

  /** Whether the driver has cleared the status flags without getting new ones, as after a ping. */
  boolean hasLostStatusFlags(Connection connection) throws SQLException;

  /**
   * Whether the driver escapes bound strings as the session's current NO_BACKSLASH_ESCAPES
   * requires.
   */
  boolean agreesOnBackslashEscapes(Connection connection) throws SQLException;

  DriverAdapter.Conventions conventions();

  /** See {@link DriverAdapter#emptyResult}. */
  default Optional<ResultSet> emptyResult(Connection connection) throws SQLException {
    return Optional.empty();
  }

  /** See {@link DriverAdapter#bindBytes}. */
  default void bindBytes(PreparedStatement statement, int index, byte[] bytes) throws SQLException {
    statement.setBytes(index, bytes);
  }

  /** See {@link DriverAdapter#warningsOfRewritten}. */
  default @Nullable SQLWarning warningsOfRewritten(Statement statement) throws SQLException {
    return statement.getWarnings();
  }

  boolean allowsMultiQueries();

  /** Whether a failed batch that was sent {@link Batching#ONE_BY_ONE} has the right counts. */
  default boolean reportsFailedElements() {
    return true;
  }

  /** Whether the driver may describe a result's columns as they were in an earlier execution. */
  default boolean cachesResultMetadata() {
    return false;
  }

  /** The step between the keys that the driver reports for a batch, if it calculates them. */
  default OptionalInt assumedKeyIncrement(Connection connection) throws SQLException {
    return OptionalInt.empty();
  }

  /** Whether an update count includes rows that matched but did not change. */
  boolean countsMatchedRows();

  /** The fetch size that makes the driver stream rows instead of reading them all into memory. */
  int streamingFetchSize();

  Batching batching(Write write, boolean wantsKeys);

  /** See {@link DriverAdapter#stopsBatchAfter}. */
  default boolean stopsBatchAfter(SQLException failure, int size, boolean prepared) {
    return false;
  }

  /**
   * How many rows the query of an INSERT ... SELECT has just returned, as the server reports it.
   */
  default long rowsRead(Statement insert) throws SQLException {
    throw new SQLFeatureNotSupportedException("The driver does not report the rows read.", "0A000");
  }

  /** The column label in the driver's {@code getGeneratedKeys()} result. */
  String generatedKeyLabel();

  /**
   * How many generated keys the driver would report. The server sends only the first id, and the
   * driver counts up from it.
   */
  long generatedKeyCount(Write write, long rows, long updateCount);

  /** See {@link DriverAdapter#switchToSchemaOf}. */
  default Optional<SqlAction> switchToSchemaOf(Statement statement) throws SQLException {
    return Optional.empty();
  }
}
