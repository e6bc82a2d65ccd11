package io.afterimage.jdbc;

import io.afterimage.AuditConfig;
import io.afterimage.AuditConfigException;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.dialect.Dialects;
import io.afterimage.jdbc.internal.job.JobRowCounter;
import io.afterimage.jdbc.internal.pipeline.SharedState;
import io.afterimage.jdbc.internal.proxy.AuditConnection;
import io.afterimage.jdbc.internal.proxy.AuditPoolSource;
import io.afterimage.jdbc.internal.proxy.ConnectionAuditor;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.setup.ConnectionRole;
import io.afterimage.jdbc.internal.sql.StandardExceptions;
import io.afterimage.jdbc.internal.store.Autocommit;
import io.afterimage.jdbc.internal.store.Trail;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.ConnectionBuilder;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.ShardingKeyBuilder;
import java.util.logging.Logger;
import javax.sql.DataSource;

/**
 * A DataSource that records every row that its connections insert, update or delete in an audited
 * table, in the transaction of the change. A write that it cannot record exactly is refused with a
 * {@link SQLFeatureNotSupportedException}. It is safe for use by many threads.
 */
public final class AuditDataSource implements DataSource, AutoCloseable {
  private final DataSource delegate;
  private final SharedState shared;
  private final ConnectionAuditor auditor;

  // A DataSource that is a dynamic proxy may not even equal itself.
  @SuppressWarnings("ReferenceEquality")
  AuditDataSource(DataSource delegate, SharedState shared, boolean forMigrations) {
    boolean isWrappedPool = delegate == shared.runtime().trail().dataSource();
    this.auditor = new ConnectionAuditor(shared, new ConnectionRole(forMigrations, isWrappedPool));
    this.delegate = delegate;
    this.shared = shared;
  }

  /**
   * Checks the configuration against the database, creates or validates the trail, and returns the
   * DataSource for the application to use. It borrows one connection for that.
   *
   * @param dataSource usually a pool; if it is already audited with an equal configuration, nothing
   *     is recorded twice; if it was only {@linkplain #attach attached}, it is now checked
   * @param config the tables to audit, and how
   * @return the audited DataSource
   * @throws AuditConfigException if a configured table or column does not exist, or the DataSource
   *     is already audited with another configuration
   * @throws SQLFeatureNotSupportedException if the database is not supported, or ordinary writes to
   *     an audited table could not be recorded
   * @throws SQLException if the trail cannot be created, is missing, or may not be written
   */
  public static AuditDataSource wrap(DataSource dataSource, AuditConfig config)
      throws SQLException {
    return open(dataSource, config, true);
  }

  /**
   * Wraps a DataSource whose schema a migration tool is yet to build, and creates nothing. Writes
   * to audited tables are recorded if the trail exists, and refused if not; the tool itself needs
   * {@link #forMigrations}. Call {@link #checkTables} once the schema is built.
   *
   * @throws SQLException as {@link #wrap} does, apart from the checks that come later
   */
  public static AuditDataSource attach(DataSource dataSource, AuditConfig config)
      throws SQLException {
    return open(dataSource, config, false);
  }

  private static AuditDataSource open(DataSource dataSource, AuditConfig config, boolean installs)
      throws SQLException {
    Settings settings = Settings.of(config);
    Connection connection = dataSource.getConnection();
    SharedState shared;
    String origin = null;
    try (connection) {
      // The connection is asked, because a decorating DataSource may not support unwrap.
      shared = AuditConnection.sharedStateOf(connection);
      if (shared == null) {
        shared = start(Dialects.openTrail(dataSource, connection, settings), connection, installs);
        origin = SharedState.originOf(connection);
      } else if (!shared.runtime().settings.equals(settings)) {
        throw new AuditConfigException(
            "This DataSource is already audited with another configuration. Wrap the pool once,"
                + " with one configuration that lists all tables.");
      }
    } catch (SQLException failure) {
      throw StandardExceptions.of(failure);
    }
    // A connection that is still open is the DataSource's only one, which a poll must not use.
    if (origin != null && connection.isClosed()) {
      shared.pollInBackground(origin);
    }
    if (installs) {
      shared.startup().wrapAgain();
    }
    return dataSource instanceof AuditDataSource audited
        ? audited
        : new AuditDataSource(dataSource, shared, /* forMigrations= */ false);
  }

  /** As {@link #attach}, for connections that the library audits one by one. */
  static SharedState attachedState(DataSource dataSource, AuditConfig config) throws SQLException {
    return attach(dataSource, config).shared;
  }

  static SharedState start(Trail trail, Connection connection, boolean installs)
      throws SQLException {
    return Autocommit.run(
        connection,
        () -> {
          SharedState shared =
              new SharedState(new AuditRuntime(connection, trail), JobRowCounter::new);
          if (installs) {
            shared.startup().wrap(connection);
          } else {
            shared.startup().attach(connection);
          }
          return shared;
        });
  }

  /**
   * After {@link #attach}, creates or validates the trail ahead of {@link #checkTables}, so that
   * writes in between are recorded. Otherwise it does nothing.
   *
   * @throws SQLException if the trail cannot be created, is missing, or may not be written
   */
  public void install() throws SQLException {
    shared.startup().install();
  }

  /**
   * Makes the checks of {@link #wrap} on the schema as it is now, and {@linkplain #install
   * installs} what is missing. With {@code check-tables: deferred}, call this once the application
   * has created its tables. Until then, the tables and masks of the previous start stay in force
   * beside the configuration. The call also unmasks columns that were masked as a precaution after
   * DDL.
   *
   * @throws AuditConfigException if a configured table or column does not exist
   * @throws SQLException if ordinary writes to an audited table could not be recorded
   */
  public void checkTables() throws SQLException {
    shared.startup().checkTables();
  }

  /**
   * Lists the ways in which each audited table can be written now, and how each is handled.
   *
   * @return the report
   * @throws SQLException if the catalog cannot be read
   */
  public CoverageReport coverage() throws SQLException {
    return shared
        .runtime()
        .trail()
        .borrow(connection -> CoverageSurvey.of(shared.runtime(), connection));
  }

  /**
   * Audits another DataSource for the same database, such as a second pool or a router. The result
   * shares this one's configuration, trail and table metadata. Nothing in the database is changed.
   */
  public AuditDataSource alongside(DataSource sameDatabase) {
    return new AuditDataSource(sameDatabase, shared, auditor.role().isMigration());
  }

  /**
   * As {@link #alongside}, for a migration tool. Its writes are recorded if the trail exists, and
   * pass unrecorded if not. It never creates the trail, since such tools expect an empty schema at
   * first.
   *
   * @param sameDatabase this DataSource, the pool that it wraps, or one with the tool's own
   *     credentials
   */
  public AuditDataSource forMigrations(DataSource sameDatabase) {
    return new AuditDataSource(sameDatabase, shared, /* forMigrations= */ true);
  }

  /** Returns whether the database took writes when it was wrapped; a standby does not. */
  public boolean isWritable() {
    return shared.startup().trailStatus().isWritable();
  }

  /** Returns how many JDBC calls have been refused because they could not be recorded. */
  public long refusals() {
    return shared.refusals();
  }

  @Override
  public Connection getConnection() throws SQLException {
    return auditor.open(delegate::getConnection);
  }

  @Override
  public Connection getConnection(String username, String password) throws SQLException {
    return auditor.open(() -> delegate.getConnection(username, password));
  }

  /** Always fails, since its connections would not be audited. */
  @Override
  public ConnectionBuilder createConnectionBuilder() throws SQLException {
    throw new SQLFeatureNotSupportedException("Use getConnection, which is audited.", "0A000");
  }

  @Override
  public ShardingKeyBuilder createShardingKeyBuilder() throws SQLException {
    return delegate.createShardingKeyBuilder();
  }

  @Override
  public PrintWriter getLogWriter() throws SQLException {
    return delegate.getLogWriter();
  }

  @Override
  public void setLogWriter(PrintWriter out) throws SQLException {
    delegate.setLogWriter(out);
  }

  @Override
  public int getLoginTimeout() throws SQLException {
    return delegate.getLoginTimeout();
  }

  @Override
  public void setLoginTimeout(int seconds) throws SQLException {
    delegate.setLoginTimeout(seconds);
  }

  @Override
  public Logger getParentLogger() throws SQLFeatureNotSupportedException {
    return delegate.getParentLogger();
  }

  /**
   * Unwraps to the pool, whose own connections are not audited. For {@link javax.sql.XADataSource}
   * and {@link javax.sql.ConnectionPoolDataSource}, it returns a source of audited connections.
   */
  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    if (type.isInstance(this)) {
      return type.cast(this);
    } else if (type == Trail.class) {
      return type.cast(shared.runtime().trail());
    }
    T target = type.isInstance(delegate) ? type.cast(delegate) : delegate.unwrap(type);
    return AuditPoolSource.auditing(type, target, auditor);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    return type.isInstance(this)
        || type == Trail.class
        || type.isInstance(delegate)
        || delegate.isWrapperFor(type);
  }

  /**
   * Finishes and ends the background work, and leaves the wrapped DataSource open. Call it before
   * you close that DataSource yourself: on MariaDB, the last writes may still have to be checked
   * against other clients' DDL.
   */
  public void finish() {
    if (auditor.role().isFromWrappedPool()) {
      shared.close();
    }
  }

  /**
   * Calls {@link #finish}, and closes the wrapped DataSource if that can be closed.
   *
   * @throws SQLException if closing it fails
   */
  @Override
  public void close() throws SQLException {
    finish();
    try {
      if (delegate instanceof AutoCloseable pool) {
        pool.close();
      }
    } catch (SQLException | RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new SQLException("The wrapped DataSource could not be closed.", e);
    }
  }
}
