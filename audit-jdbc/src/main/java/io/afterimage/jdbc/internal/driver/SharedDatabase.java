package io.afterimage.jdbc.internal.driver;

import io.afterimage.AuditConfig;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.pipeline.SharedState;
import io.afterimage.jdbc.internal.proxy.AuditConnection;
import io.afterimage.jdbc.internal.proxy.AuditXaConnection;
import io.afterimage.jdbc.internal.proxy.HandleAuditor;
import io.afterimage.jdbc.internal.proxy.LongLivedConnection;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.store.Trail;
import java.lang.ref.WeakReference;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import javax.sql.DataSource;
import javax.sql.XAConnection;
import org.jspecify.annotations.Nullable;

/**
 * What the connections with one URL, user and configuration share. Its thread and its own
 * connections end when the last of them closes.
 *
 * <p>Only those connections and its DataSources hold it. So it keeps no class loader alive, and yet
 * a program without a pool usually finds the metadata of its previous connection.
 */
public final class SharedDatabase implements OwnConnections.Opener {
  private static final Map<List<?>, WeakReference<SharedDatabase>> BY_KEY = new WeakHashMap<>();
  private static final Lock BY_KEY_LOCK = new ReentrantLock();

  /** Supplies a configuration, and the state for a DataSource that is audited with it. */
  public interface Configuration {
    /** The configuration as it is now. A change takes effect once all connections have closed. */
    AuditConfig read();

    SharedState attach(DataSource dataSource, AuditConfig config) throws SQLException;
  }

  private record Attached(
      Settings settings, SharedState shared, LazyStartup startup, String origin) {}

  // The entry in BY_KEY lasts for as long as this field refers to its key.
  private final List<?> key;
  private final OwnConnections own = new OwnConnections(this);
  private final Lock lock = new ReentrantLock();
  private @Nullable Attached attached;
  private final AtomicInteger users = new AtomicInteger();
  // That of the latest user, which has the current password.
  private volatile SqlWork<PhysicalConnection> opener;

  private SharedDatabase(List<?> key, SqlWork<PhysicalConnection> opener) {
    this.key = key;
    this.opener = opener;
  }

  @Override
  public PhysicalConnection open() throws SQLException {
    return opener.run();
  }

  @Override
  public boolean isInUse() {
    return users.get() > 0;
  }

  /**
   * Registers one more user of a database, who must release it.
   *
   * @param key equal for connections that may share their metadata
   * @param opener opens another such connection. The caller has just done so, which shows that it
   *     has a valid password.
   */
  public static Use use(List<?> key, SqlWork<PhysicalConnection> opener, Configuration config)
      throws SQLException {
    SharedDatabase database;
    BY_KEY_LOCK.lock();
    try {
      WeakReference<SharedDatabase> entry = BY_KEY.remove(key);
      SharedDatabase known = entry == null ? null : entry.get();
      database = known != null ? known : new SharedDatabase(key, opener);
      BY_KEY.put(database.key, new WeakReference<>(database));
    } finally {
      BY_KEY_LOCK.unlock();
    }
    return database.addUser(opener, config);
  }

  private Use addUser(SqlWork<PhysicalConnection> latest, Configuration config)
      throws SQLException {
    lock.lock();
    try {
      opener = latest;
      if (users.incrementAndGet() == 1) {
        attached = resume(config);
      }
      return new Use(Objects.requireNonNull(attached));
    } catch (SQLException | RuntimeException | Error e) {
      users.decrementAndGet();
      own.closeSurplus();
      throw e;
    } finally {
      lock.unlock();
    }
  }

  private Attached resume(Configuration configuration) throws SQLException {
    AuditConfig config = configuration.read();
    Settings settings = Settings.of(config);
    Attached earlier = attached;
    if (earlier != null && earlier.settings().equals(settings) && hasItsTrail(earlier)) {
      earlier.shared().pollInBackground(earlier.origin());
      earlier.startup().reconnected();
      return earlier;
    }
    SharedState shared = configuration.attach(own, config);
    String origin = shared.runtime().trail().borrow(SharedState::originOf);
    return new Attached(settings, shared, new LazyStartup(shared), origin);
  }

  // The database may have been dropped meanwhile. One that has a single version for its catalog
  // may also have started to count again.
  private static boolean hasItsTrail(Attached earlier) throws SQLException {
    Trail trail = earlier.shared().runtime().trail();
    return earlier.startup().isStarted()
        && !earlier.shared().runtime().metadata.isVersioned()
        && !trail.borrow(it -> Jdbc.isMissing(it, trail.names().sql(TrailNames.ENTRIES)));
  }

  private void removeUser(SharedState shared) {
    lock.lock();
    try {
      if (users.get() == 1) {
        shared.close();
      }
    } finally {
      users.decrementAndGet();
      own.closeSurplus();
      lock.unlock();
    }
  }

  /** One physical connection's use of the database. */
  public final class Use implements HandleAuditor {
    private final SharedState shared;
    private final LazyStartup startup;
    private final AtomicBoolean released = new AtomicBoolean();

    private Use(Attached attached) {
      this.shared = attached.shared();
      this.startup = attached.startup();
    }

    /** Audits a physical connection, which releases the database when it is closed. */
    public Connection audit(Connection connection) throws SQLException {
      try {
        return LongLivedConnection.of(connection, shared, startup, this::afterClose);
      } catch (SQLException | RuntimeException e) {
        afterClose();
        throw e;
      }
    }

    /** The same for an XA connection. */
    public XAConnection audit(XAConnection connection) throws SQLException {
      try {
        return new AuditXaConnection(connection, this);
      } catch (SQLException | RuntimeException e) {
        afterClose();
        throw e;
      }
    }

    @Override
    public SharedState shared() {
      return shared;
    }

    @Override
    public Connection open(SqlWork<Connection> source) throws SQLException {
      Connection handle = source.run();
      try {
        return handle.isWrapperFor(AuditConnection.class)
            ? handle
            : LongLivedConnection.of(handle, shared, startup, () -> {});
      } catch (SQLException | RuntimeException e) {
        try (handle) {
          throw e;
        }
      }
    }

    @Override
    public void beforeBranch() {
      startup.beforeBranch();
    }

    @Override
    public void afterClose() {
      if (!released.getAndSet(true)) {
        removeUser(shared);
      }
    }
  }
}
