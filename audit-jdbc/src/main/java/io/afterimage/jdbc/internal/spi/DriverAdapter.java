package io.afterimage.jdbc.internal.spi;

import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.optional.UnwrapGuard;
import io.afterimage.jdbc.internal.sql.SqlAction;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.Array;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Describes how a JDBC driver behaves, so that the library can imitate it when it runs other
 * statements in place of the application's. Every method has a default.
 */
public interface DriverAdapter {

  /**
   * The points on which JDBC lets drivers differ.
   *
   * @param checksCallFirst whether {@code executeQuery} of a write, or {@code executeUpdate} of a
   *     query, fails before the statement runs
   * @param noRowsState the SQLState when {@code executeQuery} gets no rows; null if that is not an
   *     error
   * @param unexpectedRowsState the SQLState when {@code executeUpdate} gets rows
   * @param groupsAreAtomic whether a batch or a script fails as a whole; if not, a batch continues
   *     after a failure
   * @param scriptsFailWholeInTransaction whether a script that begins with a write nevertheless
   *     fails as a whole inside a transaction
   * @param scriptsReportAll whether a script returns the result of every statement, or only of its
   *     first
   */
  record Conventions(
      boolean checksCallFirst,
      @Nullable String noRowsState,
      String unexpectedRowsState,
      boolean groupsAreAtomic,
      boolean scriptsFailWholeInTransaction,
      boolean scriptsReportAll) {}

  default Conventions conventions() {
    return new Conventions(false, "02000", "0100E", false, false, true);
  }

  /** Creates the driver's own exception for one of the two SQLStates in its {@link Conventions}. */
  default SQLException wrongMethodException(String message, String state) {
    return new SQLException(message, state);
  }

  /** The result of {@code executeQuery} for a statement without rows; empty if that is an error. */
  default Optional<ResultSet> emptyResult(Connection connection) throws SQLException {
    return Optional.empty();
  }

  /**
   * Whether the driver sends a prepared batch of this command as one statement, which fails as a
   * whole.
   */
  default boolean sendsBatchAsOne(Command command, KeyRequest keys) {
    return false;
  }

  /** Whether the update count of an upsert or a REPLACE can be two for one row. */
  default boolean mayCountMergedRowTwice() {
    return false;
  }

  /**
   * Prepares a statement of the library's, turning off any driver option under which it would fail.
   */
  default PreparedStatement prepareLibraryStatement(
      Connection connection, SqlWork<PreparedStatement> preparation) throws SQLException {
    return preparation.run();
  }

  /**
   * Has the server parse a prepared statement at each execution, as it would the plain statement
   * that it replaces.
   */
  default void keepUnprepared(PreparedStatement substitute) throws SQLException {}

  /**
   * Returns a copy of a value of one of the driver's own mutable types, and any other value
   * unchanged.
   */
  default Object copyParameter(Connection connection, Object value) throws SQLException {
    return value;
  }

  /**
   * Returns the array with {@code guard} applied to its result sets, if those would expose the
   * driver's connection.
   */
  default Array guardArray(Connection connection, Array array, UnaryOperator<ResultSet> guard)
      throws SQLException {
    // In most drivers, none does.
    return array;
  }

  /**
   * Creates the guard for one checkout, if the dialect can follow what is done through the driver's
   * own API.
   */
  default Optional<UnwrapGuard> unwrapGuard(UnwrapGuard.AuditedCalls checkout) throws SQLException {
    return Optional.empty();
  }

  /** Executes the batch of a statement that the library runs in place of {@code original}. */
  default long[] executeBatch(PreparedStatement substitute, Statement original)
      throws SQLException {
    return substitute.executeLargeBatch();
  }

  /**
   * Whether each element of the next batch would commit by itself, despite {@link
   * Conventions#groupsAreAtomic}.
   */
  default boolean commitsEachBatchElement(Connection connection, boolean prepared)
      throws SQLException {
    return false;
  }

  /**
   * Whether the driver would skip the rest of a batch of this size after an element has failed like
   * this. It is asked only about batches that do not fail as a whole.
   */
  default boolean stopsBatchAfter(SQLException failure, int size, boolean prepared) {
    return false;
  }

  /** Binds bytes of the library's, which must reach the server unconverted. */
  default void bindBytes(PreparedStatement statement, int index, byte[] bytes) throws SQLException {
    statement.setBytes(index, bytes);
  }

  /** The warnings of a rewritten statement, without those about what the library has added. */
  default @Nullable SQLWarning warningsOfRewritten(Statement statement) throws SQLException {
    return statement.getWarnings();
  }

  /**
   * Makes the connection use the schema in which the driver will run this statement. Empty if it
   * does already; otherwise the action switches back.
   */
  default Optional<SqlAction> switchToSchemaOf(Statement statement) throws SQLException {
    return Optional.empty();
  }
}
