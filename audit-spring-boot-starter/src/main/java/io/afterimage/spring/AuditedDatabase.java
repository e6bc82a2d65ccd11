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
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * One pool. It is attached at its first use, installed once its schema is built, and then checked.
 */
final class AuditedDatabase {
  /** How far the application has come. */
  enum Stage {
    /** A bean that builds the schema is at work. */
    MIGRATING,
    /** One is yet to come. */
    WAITING,
    SCHEMA_BUILT,
    STARTED
  }

  private static final String NO_SCHEMA = "3F000";

  private final String name;
  private final DataSource pool;
  private final boolean isTarget;
  private final AuditConfig config;
  private final Supplier<Stage> application;
  private final Lock lock = new ReentrantLock();
  private volatile @Nullable AuditDataSource audited;
  private volatile Stage reached = Stage.WAITING;

  AuditedDatabase(
      String name,
      DataSource pool,
      boolean isTarget,
      AuditConfig config,
      Supplier<Stage> application) {
    this.name = name;
    this.pool = pool;
    this.isTarget = isTarget;
    this.config = config;
    this.application = application;
  }

  String name() {
    return name;
  }

  DataSource pool() {
    return pool;
  }

  /** Whether it is no bean but a router's own, which may be closed while the application runs. */
  boolean isTarget() {
    return isTarget;
  }

  /** The wrapper, brought as far as the application is. */
  AuditDataSource audited() throws SQLException {
    AuditDataSource known = audited;
    return known != null && reached == Stage.STARTED ? known : advanceTo(application.get());
  }

  /** Audits the connections of the pool, or of something that leads to it. */
  DataSource through(DataSource source) throws SQLException {
    return reached != Stage.STARTED && application.get() == Stage.MIGRATING
        ? forMigrations(source)
        : source.equals(pool) ? audited() : audited().alongside(source);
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

  /** Whether it is only a layer on another audited pool. */
  boolean isLayer() {
    try {
      return pool.isWrapperFor(AuditingProxy.Audited.class);
    } catch (SQLException unwrapsNothing) {
      return false;
    }
  }

  boolean isChecked() {
    return reached == Stage.STARTED;
  }

  /** No interface has this method, but the usual pools do. */
  boolean isClosed() {
    Method isClosed = ClassUtils.getMethodIfAvailable(pool.getClass(), "isClosed");
    return isClosed != null
        && isClosed.trySetAccessible()
        && Boolean.TRUE.equals(ReflectionUtils.invokeMethod(isClosed, pool));
  }

  /** The configured ones. Asking for all would take rights that an application need not have. */
  List<Subscription> subscriptions() throws SQLException {
    List<Subscription> subscriptions = new ArrayList<>();
    for (String subscription : config.subscriptions()) {
      subscriptions.add(AuditQueue.of(audited()).subscription(subscription));
    }
    return subscriptions;
  }

  AuditDataSource advanceTo(Stage stage) throws SQLException {
    lock.lock();
    try {
      AuditDataSource wrapper = audited;
      boolean advances = stage.compareTo(reached) > 0;
      // The search path and the default schema may be others once the schema is built.
      if (wrapper == null || (advances && reached == Stage.WAITING)) {
        wrapper = AuditDataSource.attach(pool, config);
        audited = wrapper;
      }
      if (advances && stage == Stage.STARTED) {
        wrapper.checkTables();
        reached = stage;
      } else if (advances && installs(wrapper)) {
        reached = stage;
      }
      return wrapper;
    } catch (AuditConfigException | SQLFeatureNotSupportedException e) {
      throw new AuditConfigException(
          "The DataSource \"%s\" cannot be audited: %s To leave it out, list its bean under afterimage.exclude-data-sources."
              .formatted(name, e.getMessage()),
          e);
    } finally {
      lock.unlock();
    }
  }

  /** The pool is about to be closed. */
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

  /** Lets it be used although its tables do not match, for it takes no writes. */
  void excuseCheck() {
    reached = Stage.STARTED;
  }

  private static boolean installs(AuditDataSource wrapper) throws SQLException {
    try {
      wrapper.install();
      return true;
    } catch (SQLException e) {
      // With trail.ddl: validate, a script may yet bring the trail. If not, the check fails.
      if ("42P01".equals(e.getSQLState())) {
        return false;
      }
      throw e;
    }
  }
}
