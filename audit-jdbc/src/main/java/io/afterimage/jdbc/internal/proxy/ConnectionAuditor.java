package io.afterimage.jdbc.internal.proxy;

import io.afterimage.jdbc.internal.pipeline.Checkout;
import io.afterimage.jdbc.internal.pipeline.SharedState;
import io.afterimage.jdbc.internal.setup.ConnectionRole;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Opens audited connections in one role.
 *
 * <p>Their source may be audited already, as in {@code db.forMigrations(db)}, perhaps with a
 * decorator or a pool in between. Such a connection is not audited twice. If a migration asks for
 * it, the connection takes that role until the migration closes it.
 */
public record ConnectionAuditor(SharedState shared, ConnectionRole role) implements HandleAuditor {
  // Tells an auditor beneath a decorator not to create the trail during this thread's checkout.
  private static final ThreadLocal<Boolean> FOR_MIGRATION = ThreadLocal.withInitial(() -> false);

  /** Takes a connection from the source and audits it. It is closed again if that fails. */
  @Override
  public Connection open(SqlWork<Connection> source) throws SQLException {
    if (!role.isMigration() || FOR_MIGRATION.get()) {
      return audit(source.run());
    }
    FOR_MIGRATION.set(true);
    try {
      return audit(source.run());
    } finally {
      FOR_MIGRATION.remove();
    }
  }

  private Connection audit(Connection connection) throws SQLException {
    try {
      if (connection.isWrapperFor(AuditConnection.class)) {
        return role.isMigration() ? inMigrationRole(connection) : connection;
      }
      Checkout checkout =
          new Checkout(shared, connection, role, own -> new SinkConnection(connection, own));
      if (!FOR_MIGRATION.get()) {
        checkout.open();
      }
      return new AuditConnection(connection, checkout);
    } catch (SQLException | RuntimeException e) {
      try (connection) {
        throw e;
      }
    }
  }

  private static Connection inMigrationRole(Connection audited) throws SQLException {
    Checkout checkout = audited.unwrap(AuditConnection.class).checkout;
    ConnectionRole usual = checkout.role();
    if (usual.isMigration()) {
      return audited;
    }
    checkout.setRole(new ConnectionRole(true, usual.isFromWrappedPool()));
    return (Connection)
        Proxy.newProxyInstance(
            ConnectionAuditor.class.getClassLoader(),
            new Class<?>[] {Connection.class},
            new RoleRestorer(audited, checkout, usual));
  }

  /** Forwards every call, and restores the role before a pool gets the connection back. */
  private static final class RoleRestorer implements InvocationHandler {
    private final Connection delegate;
    private final Checkout checkout;
    private final ConnectionRole usual;
    private boolean restored;

    RoleRestorer(Connection delegate, Checkout checkout, ConnectionRole usual) {
      this.delegate = delegate;
      this.checkout = checkout;
      this.usual = usual;
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public @Nullable Object invoke(Object proxy, Method method, Object[] arguments)
        throws Throwable {
      if (method.getName().equals("equals")) {
        return proxy == arguments[0];
      } else if (method.getName().equals("close") && !restored) {
        restored = true;
        checkout.setRole(usual);
      }
      try {
        return method.invoke(delegate, arguments);
      } catch (InvocationTargetException e) {
        throw e.getTargetException();
      }
    }
  }
}
