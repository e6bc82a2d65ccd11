package io.afterimage.spring;

import io.afterimage.AuditConfig;
import io.afterimage.AuditConfigException;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.queue.AuditQueue;
import io.afterimage.jdbc.queue.Subscription;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * One connection pool and its {@link AuditDataSource}, which it starts in step with the Spring
 * application. It calls {@code attach} at the pool's first use, {@code install} once the migrations
 * have run, and {@code checkTables} once all beans exist.
 */
final class AuditedDatabase {
  private static final String NO_SCHEMA = "3F000";

  private final String name;
  private final DataSource pool;
  private final boolean isRouterTarget;
  private final AuditConfig config;
  private final SchemaInitializers initializers;
  private final BooleanSupplier applicationStarted;
  private final Lock lock = new ReentrantLock();
  private volatile @Nullable AuditDataSource audited;
  // A wrapper from before the migrations is replaced after them, because they may create the
  // default schema or change the search path. Guarded by the lock.
  private boolean provisional = true;
  private volatile boolean checked;

  AuditedDatabase(
      String name,
      DataSource pool,
      boolean isRouterTarget,
      AuditConfig config,
      SchemaInitializers initializers,
      BooleanSupplier applicationStarted) {
    this.name = name;
    this.pool = pool;
    this.isRouterTarget = isRouterTarget;
    this.config = config;
    this.initializers = initializers;
    this.applicationStarted = applicationStarted;
  }

  String name() {
    return name;
  }

  DataSource pool() {
    return pool;
  }

  /** Whether the pool is a router's target and no bean. It may be closed at any time. */
  boolean isRouterTarget() {
    return isRouterTarget;
  }

  /** Returns the wrapper, after taking the start-up steps that are due. */
  AuditDataSource audited() throws SQLException {
    AuditDataSource known = audited;
    return known != null && checked ? known : start(applicationStarted.getAsBoolean());
  }

  /** Returns the audited form of the pool, or of a router that leads to it. */
  DataSource auditing(DataSource source) throws SQLException {
    if (!checked && !applicationStarted.getAsBoolean() && initializers.areRunning()) {
      return forMigrations(source);
    }
    return source.equals(pool) ? audited() : audited().alongside(source);
  }

  DataSource forMigrations(DataSource source) throws SQLException {
    try {
      return audited().forMigrations(source);
    } catch (SQLException e) {
      // The migration is yet to create the schema, so there is no trail in it.
      if (NO_SCHEMA.equals(e.getSQLState())) {
        return source;
      }
      throw e;
    }
  }

  /** Whether the pool only decorates another pool that is already audited. */
  boolean isDecorator() {
    try {
      return pool.isWrapperFor(AuditingProxy.Audited.class);
    } catch (SQLException unwrapsNothing) {
      return false;
    }
  }

  boolean isChecked() {
    return checked;
  }

  /** Uses reflection, because the usual pools have {@code isClosed} but no JDBC interface does. */
  boolean isClosed() {
    Method isClosed = ClassUtils.getMethodIfAvailable(pool.getClass(), "isClosed");
    return isClosed != null
        && isClosed.trySetAccessible()
        && Boolean.TRUE.equals(ReflectionUtils.invokeMethod(isClosed, pool));
  }

  /** The configured subscriptions. Listing all takes rights that the application may lack. */
  List<Subscription> subscriptions() throws SQLException {
    List<Subscription> subscriptions = new ArrayList<>();
    for (String subscription : config.subscriptions()) {
      subscriptions.add(AuditQueue.of(audited()).subscription(subscription));
    }
    return subscriptions;
  }

  /** Takes all the start-up steps that are left. */
  void checkTables() throws SQLException {
    start(true);
  }

  private AuditDataSource start(boolean checksTables) throws SQLException {
    boolean migrated = checksTables || initializers.allowTrail();
    lock.lock();
    try {
      AuditDataSource wrapper = audited;
      if (wrapper == null || (migrated && provisional && !checked)) {
        wrapper = AuditDataSource.attach(pool, config);
        audited = wrapper;
      }
      if (checksTables && !checked) {
        wrapper.checkTables();
        checked = true;
      } else if (migrated && !checked) {
        provisional = !tryToInstall(wrapper);
      }
      return wrapper;
    } catch (AuditConfigException | SQLFeatureNotSupportedException e) {
      throw new AuditConfigException(
          "The DataSource \"%s\" cannot be audited: %s".formatted(name, e.getMessage()), e);
    } finally {
      lock.unlock();
    }
  }

  /** Called just before the pool is closed. */
  void finish() {
    AuditDataSource wrapper = audited;
    if (wrapper != null) {
      wrapper.finish();
    }
  }

  boolean isReadOnly() {
    AuditDataSource wrapper = audited;
    return wrapper != null && !wrapper.isWritable();
  }

  /** Lets a read-only database be used although its tables do not match the configuration. */
  void skipCheck() {
    checked = true;
  }

  private static boolean tryToInstall(AuditDataSource wrapper) throws SQLException {
    try {
      wrapper.install();
      return true;
    } catch (SQLException e) {
      // With trail.ddl: validate, a later script may create the trail. If not, checkTables fails.
      if ("42P01".equals(e.getSQLState())) {
        return false;
      }
      throw e;
    }
  }
}
