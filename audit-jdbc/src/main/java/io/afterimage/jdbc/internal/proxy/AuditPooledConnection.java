package io.afterimage.jdbc.internal.proxy;

import io.afterimage.jdbc.internal.pipeline.Checkout;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import javax.sql.ConnectionEvent;
import javax.sql.ConnectionEventListener;
import javax.sql.PooledConnection;
import javax.sql.StatementEvent;
import javax.sql.StatementEventListener;
import org.jspecify.annotations.Nullable;

/** A pool's physical connection, whose handles are audited. */
class AuditPooledConnection implements PooledConnection {
  private final PooledConnection delegate;
  final HandleAuditor auditor;
  private final Map<ConnectionEventListener, ConnectionEventListener> connectionListeners =
      new ConcurrentHashMap<>();
  private final Map<StatementEventListener, StatementEventListener> statementListeners =
      new ConcurrentHashMap<>();
  private volatile @Nullable AuditConnection handle;

  AuditPooledConnection(PooledConnection delegate, HandleAuditor auditor) {
    this.delegate = delegate;
    this.auditor = auditor;
  }

  @Override
  public Connection getConnection() throws SQLException {
    beforeDetach();
    Connection connection = auditor.open(delegate::getConnection);
    handle = connection instanceof AuditConnection audited ? audited : null;
    return connection;
  }

  /** The latest handle, unless the application has closed it. The driver closes earlier ones. */
  final Optional<Checkout> handle() {
    return Optional.ofNullable(handle).map(it -> it.checkout).filter(it -> !it.isClosed());
  }

  /** The last chance for the handle to act in its transaction. */
  final void beforeDetach() {
    handle().ifPresent(checkout -> checkout.tracker().beforeDetach());
  }

  @Override
  public void close() throws SQLException {
    try {
      beforeDetach();
      handle = null;
      delegate.close();
    } finally {
      auditor.afterClose();
    }
  }

  // A pool finds its connection by an event's source, so that must be this and not the delegate.
  @Override
  public void addConnectionEventListener(ConnectionEventListener listener) {
    delegate.addConnectionEventListener(
        connectionListeners.computeIfAbsent(listener, this::relayTo));
  }

  @Override
  public void removeConnectionEventListener(ConnectionEventListener listener) {
    ConnectionEventListener relay = connectionListeners.remove(listener);
    if (relay != null) {
      delegate.removeConnectionEventListener(relay);
    }
  }

  @Override
  public void addStatementEventListener(StatementEventListener listener) {
    delegate.addStatementEventListener(statementListeners.computeIfAbsent(listener, this::relayTo));
  }

  @Override
  public void removeStatementEventListener(StatementEventListener listener) {
    StatementEventListener relay = statementListeners.remove(listener);
    if (relay != null) {
      delegate.removeStatementEventListener(relay);
    }
  }

  private ConnectionEventListener relayTo(ConnectionEventListener listener) {
    return new ConnectionEventListener() {
      @Override
      public void connectionClosed(ConnectionEvent event) {
        listener.connectionClosed(own(event));
      }

      @Override
      public void connectionErrorOccurred(ConnectionEvent event) {
        listener.connectionErrorOccurred(own(event));
      }
    };
  }

  private StatementEventListener relayTo(StatementEventListener listener) {
    return new StatementEventListener() {
      @Override
      public void statementClosed(StatementEvent event) {
        listener.statementClosed(own(event));
      }

      @Override
      public void statementErrorOccurred(StatementEvent event) {
        listener.statementErrorOccurred(own(event));
      }
    };
  }

  private ConnectionEvent own(ConnectionEvent event) {
    return new ConnectionEvent(this, event.getSQLException());
  }

  private StatementEvent own(StatementEvent event) {
    return new StatementEvent(this, event.getStatement(), event.getSQLException());
  }
}
