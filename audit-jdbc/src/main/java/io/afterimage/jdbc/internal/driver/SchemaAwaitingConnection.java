package io.afterimage.jdbc.internal.driver;

import io.afterimage.jdbc.internal.sql.SqlWork;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * A connection whose default schema a migration is yet to create. No trail can be in that schema,
 * so the migration gets statements that are not audited. Anyone else gets audited ones or an error.
 */
public final class SchemaAwaitingConnection implements InvocationHandler {
  private static final String NO_SCHEMA = "3F000";

  private final SqlWork<Connection> auditing;
  private volatile Connection target;
  private boolean audited;

  private SchemaAwaitingConnection(Connection plain, SqlWork<Connection> auditing) {
    this.target = plain;
    this.auditing = auditing;
  }

  /** Returns what {@code auditing} makes of the connection, as soon as it has a default schema. */
  public static Connection ifNeeded(Connection plain, SqlWork<Connection> auditing)
      throws SQLException {
    try {
      return auditing.run();
    } catch (SQLException e) {
      if (!NO_SCHEMA.equals(e.getSQLState())) {
        throw e;
      }
      return (Connection)
          Proxy.newProxyInstance(
              SchemaAwaitingConnection.class.getClassLoader(),
              new Class<?>[] {Connection.class},
              new SchemaAwaitingConnection(plain, auditing));
    }
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public @Nullable Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
    if (method.getName().equals("equals")) {
      return proxy == arguments[0];
    } else if (method.getName().equals("hashCode")) {
      return System.identityHashCode(proxy);
    } else if (!audited
        && (Statement.class.isAssignableFrom(method.getReturnType())
            || method.getName().matches("unwrap|isWrapperFor|getMetaData"))) {
      tryToAudit();
    }
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw e.getTargetException();
    }
  }

  private void tryToAudit() throws SQLException {
    try {
      target = auditing.run();
      audited = true;
    } catch (SQLException e) {
      if (!NO_SCHEMA.equals(e.getSQLState()) || !MigrationTools.areCalling()) {
        throw e;
      }
    }
  }
}
