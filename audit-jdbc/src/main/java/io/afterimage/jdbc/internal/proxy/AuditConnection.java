package io.afterimage.jdbc.internal.proxy;

import io.afterimage.jdbc.internal.pipeline.Checkout;
import io.afterimage.jdbc.internal.pipeline.SharedState;
import io.afterimage.jdbc.internal.spi.SessionAdapter;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.optional.UnwrapGuard;
import io.afterimage.jdbc.internal.sql.SqlAction;
import io.afterimage.jdbc.internal.transaction.SavepointId;
import java.sql.Array;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.sql.Wrapper;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** A connection whose statements are audited. */
public class AuditConnection extends ForwardingConnection {
  final Checkout checkout;
  private @Nullable UnwrapGuard driverApi;

  AuditConnection(Connection delegate, Checkout checkout) {
    super(delegate);
    this.checkout = checkout;
  }

  /** The state of the wrapped DataSource that already audits the connection; null if none does. */
  public static @Nullable SharedState sharedStateOf(Connection connection) throws SQLException {
    return connection.isWrapperFor(AuditConnection.class)
        ? connection.unwrap(AuditConnection.class).checkout.shared()
        : null;
  }

  @Override
  final AuditConnection auditConnection() {
    return this;
  }

  /** What to hand out where one of this connection's wrappers unwraps to {@code driverObject}. */
  <T> T unwrapped(Class<T> type, T driverObject, Wrapper wrapper) throws SQLException {
    checkout.beforeUnwrap();
    if (driverApi == null) {
      driverApi = checkout.driver().unwrapGuard(new UnwrappedCheckout(this)).orElse(null);
    }
    return driverApi == null ? driverObject : driverApi.unwrap(type, driverObject, wrapper);
  }

  /** Called when the application is done with this object. */
  final void releaseDriverApi() {
    if (driverApi != null) {
      driverApi.close();
    }
  }

  /** Wraps a result set that the driver made, so that its getStatement() is audited too. */
  ResultSet guardRows(ResultSet rows) {
    return new AuditResultSet(this, rows);
  }

  /** As {@link #guardRows}, for any value. A value requested as a vendor's type is not wrapped. */
  <T> T guard(T value, Class<T> type) throws SQLException {
    if (value instanceof ResultSet rows && type.isAssignableFrom(ResultSet.class)) {
      return type.cast(guardRows(rows));
    } else if (value instanceof Array array && type.isAssignableFrom(Array.class)) {
      return type.cast(checkout.driver().guardArray(delegate, array, this::guardRows));
    }
    return value;
  }

  @Override
  public Array createArrayOf(String typeName, Object[] elements) throws SQLException {
    return guard(delegate.createArrayOf(typeName, elements), Array.class);
  }

  @Override
  public DatabaseMetaData getMetaData() throws SQLException {
    return AuditMetaData.of(this, delegate.getMetaData());
  }

  @Override
  public Statement createStatement() throws SQLException {
    return new AuditStatement<>(this, delegate.createStatement());
  }

  @Override
  public Statement createStatement(int type, int concurrency) throws SQLException {
    return new AuditStatement<>(this, delegate.createStatement(type, concurrency));
  }

  @Override
  public Statement createStatement(int type, int concurrency, int holdability) throws SQLException {
    return new AuditStatement<>(this, delegate.createStatement(type, concurrency, holdability));
  }

  @Override
  public PreparedStatement prepareStatement(String sql) throws SQLException {
    return prepared(delegate.prepareStatement(sql), sql, KeyRequest.NONE);
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int type, int concurrency)
      throws SQLException {
    return prepared(delegate.prepareStatement(sql, type, concurrency), sql, KeyRequest.NONE);
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int type, int concurrency, int holdability)
      throws SQLException {
    return prepared(
        delegate.prepareStatement(sql, type, concurrency, holdability), sql, KeyRequest.NONE);
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int keys) throws SQLException {
    return prepared(delegate.prepareStatement(sql, keys), sql, KeyRequest.of(keys));
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int[] keys) throws SQLException {
    return prepared(delegate.prepareStatement(sql, keys), sql, KeyRequest.of(keys));
  }

  @Override
  public PreparedStatement prepareStatement(String sql, String[] keys) throws SQLException {
    return prepared(delegate.prepareStatement(sql, keys), sql, KeyRequest.of(keys));
  }

  private PreparedStatement prepared(PreparedStatement statement, String sql, KeyRequest keys) {
    return new AuditPreparedStatement<>(this, statement, sql, keys);
  }

  @Override
  public CallableStatement prepareCall(String sql) throws SQLException {
    return new AuditCallableStatement(this, delegate.prepareCall(sql), sql);
  }

  @Override
  public CallableStatement prepareCall(String sql, int type, int concurrency) throws SQLException {
    return new AuditCallableStatement(this, delegate.prepareCall(sql, type, concurrency), sql);
  }

  @Override
  public CallableStatement prepareCall(String sql, int type, int concurrency, int holdability)
      throws SQLException {
    return new AuditCallableStatement(
        this, delegate.prepareCall(sql, type, concurrency, holdability), sql);
  }

  @Override
  public void commit() throws SQLException {
    commitBy(delegate::commit);
  }

  private void commitBy(SqlAction commit) throws SQLException {
    checkMayEndTransaction();
    checkout.commit(commit);
  }

  @Override
  public void rollback() throws SQLException {
    checkMayEndTransaction();
    checkout.tracker().rollback(delegate::rollback);
  }

  @Override
  public void close() throws SQLException {
    checkMayEndTransaction();
    releaseDriverApi();
    checkout.close(delegate::close);
  }

  @Override
  public void abort(Executor executor) throws SQLException {
    delegate.abort(executor);
  }

  @Override
  public void setAutoCommit(boolean autoCommit) throws SQLException {
    // Turning it off does not end a transaction that a BEGIN has opened.
    if (autoCommit == delegate.getAutoCommit()
        || (!autoCommit
            && checkout.session().status(delegate) != SessionAdapter.Status.AUTOCOMMIT)) {
      delegate.setAutoCommit(autoCommit);
    } else {
      commitBy(() -> delegate.setAutoCommit(autoCommit));
    }
  }

  @Override
  public void setReadOnly(boolean readOnly) throws SQLException {
    if (readOnly) {
      checkout.tracker().beforeBegin();
      // The driver may now switch to a replica, and leave the context in the primary's session.
      checkout.tracker().beforeLosingSight();
    }
    delegate.setReadOnly(readOnly);
  }

  @Override
  public void setTransactionIsolation(int level) throws SQLException {
    if (checkout.session().commitsWhenIsolationIsSet(delegate)) {
      commitBy(() -> delegate.setTransactionIsolation(level));
    } else {
      delegate.setTransactionIsolation(level);
    }
  }

  @Override
  public void rollback(Savepoint savepoint) throws SQLException {
    delegate.rollback(savepoint);
    checkout.tracker().rolledBackTo(new SavepointId(savepoint, null));
  }

  @Override
  public Savepoint setSavepoint() throws SQLException {
    return checkout.setSavepoint(delegate::setSavepoint, null);
  }

  @Override
  public Savepoint setSavepoint(String name) throws SQLException {
    return checkout.setSavepoint(() -> delegate.setSavepoint(name), name);
  }

  @Override
  public void releaseSavepoint(Savepoint savepoint) throws SQLException {
    delegate.releaseSavepoint(savepoint);
    checkout.tracker().savepointReleased(new SavepointId(savepoint, null));
  }

  @Override
  public void setSchema(String schema) throws SQLException {
    delegate.setSchema(schema);
    checkout.schemaChanged(schema);
  }

  // Only some engines take it for the schema, so the search path has to be asked for.
  @Override
  public void setCatalog(String catalog) throws SQLException {
    delegate.setCatalog(catalog);
    checkout.schemaChanged(null);
  }

  /** The application may always end its own transaction. A sink may not. */
  void checkMayEndTransaction() throws SQLException {}
}
