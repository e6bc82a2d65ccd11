package io.afterimage.jdbc.internal.driver;

import java.io.PrintWriter;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.time.Duration;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.logging.Logger;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * The connections that the library needs for itself, as for its background poll. A caller never
 * waits for one. A few are kept for reuse, but only while the application has connections too.
 */
final class OwnConnections implements DataSource {
  private static final int MOST_IDLE = 4;
  // After a switchover the old server may stay up, while new connections lead to the new one.
  private static final long LIFETIME = Duration.ofMinutes(5).toNanos();
  private static final int VALIDATION_SECONDS = 5;

  /** The database that the connections lead to. */
  interface Opener {
    PhysicalConnection open() throws SQLException;

    /** Whether the application has any connection to it. */
    boolean isInUse();
  }

  private record Idle(PhysicalConnection physical, long openedAt) {
    boolean isUsable() throws SQLException {
      return System.nanoTime() - openedAt < LIFETIME
          && physical.connection().isValid(VALIDATION_SECONDS);
    }
  }

  private final Deque<Idle> idle = new ConcurrentLinkedDeque<>();
  private final Opener opener;

  OwnConnections(Opener opener) {
    this.opener = opener;
  }

  /** Closes the idle connections that may not be kept. */
  void closeSurplus() {
    keepAtMost(opener.isInUse() ? MOST_IDLE : 0);
  }

  private void keepAtMost(int count) {
    while (idle.size() > count) {
      Optional.ofNullable(idle.pollLast()).ifPresent(oldest -> oldest.physical().closeQuietly());
    }
  }

  @Override
  public Connection getConnection() throws SQLException {
    return (Connection)
        Proxy.newProxyInstance(
            OwnConnections.class.getClassLoader(), new Class<?>[] {Connection.class}, take());
  }

  private Handle take() throws SQLException {
    Idle latest = idle.pollFirst();
    if (latest != null) {
      if (latest.isUsable()) {
        return new Handle(latest.physical(), latest.openedAt());
      }
      // The others have been idle for longer, and testing each could take seconds.
      latest.physical().closeQuietly();
      keepAtMost(0);
    }
    return new Handle(opener.open(), System.nanoTime());
  }

  /** Forwards every call but close, which gives the connection back. */
  private final class Handle implements InvocationHandler {
    private final PhysicalConnection physical;
    private final Connection connection;
    private final long openedAt;
    private final boolean autocommit;
    private boolean hasOtherSettings;
    private boolean closed;

    Handle(PhysicalConnection physical, long openedAt) throws SQLException {
      this.physical = physical;
      this.openedAt = openedAt;
      this.connection = physical.connection();
      this.autocommit = connection.getAutoCommit();
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public @Nullable Object invoke(Object proxy, Method method, Object[] arguments)
        throws Throwable {
      switch (method.getName()) {
        case "equals" -> {
          return proxy == arguments[0];
        }
        case "isClosed" -> {
          return closed || connection.isClosed();
        }
        case "close" -> {
          giveBack();
          return null;
        }
        case "setAutoCommit", "setSavepoint" -> {}
        default -> hasOtherSettings |= method.getName().startsWith("set");
      }
      if (closed && method.getDeclaringClass() != Object.class) {
        throw new SQLException("The connection is closed.", "08003");
      }
      try {
        return method.invoke(connection, arguments);
      } catch (InvocationTargetException e) {
        throw e.getTargetException();
      }
    }

    private void giveBack() {
      if (closed) {
        return;
      }
      closed = true;
      if (!hasOtherSettings && reset()) {
        idle.addFirst(new Idle(physical, openedAt));
        closeSurplus();
      } else {
        physical.closeQuietly();
      }
    }

    private boolean reset() {
      try {
        if (!connection.getAutoCommit()) {
          connection.rollback();
        }
        connection.setAutoCommit(autocommit);
        return !connection.isClosed();
      } catch (SQLException broken) {
        return false;
      }
    }
  }

  @Override
  public Connection getConnection(String user, String password) throws SQLException {
    throw new SQLFeatureNotSupportedException("These connections have one user.", "0A000");
  }

  @Override
  public @Nullable PrintWriter getLogWriter() {
    return null;
  }

  @Override
  public void setLogWriter(PrintWriter out) {}

  @Override
  public int getLoginTimeout() {
    return 0;
  }

  @Override
  public void setLoginTimeout(int seconds) {}

  @Override
  public Logger getParentLogger() throws SQLFeatureNotSupportedException {
    throw new SQLFeatureNotSupportedException("Afterimage logs through SLF4J.", "0A000");
  }

  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    if (!isWrapperFor(type)) {
      throw new SQLException("This DataSource wraps no " + type.getName() + ".");
    }
    return type.cast(this);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) {
    return type.isInstance(this);
  }
}
