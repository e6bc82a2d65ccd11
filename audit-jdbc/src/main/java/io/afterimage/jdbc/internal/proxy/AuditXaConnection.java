package io.afterimage.jdbc.internal.proxy;

import io.afterimage.jdbc.internal.transaction.TransactionContext;
import io.afterimage.jdbc.internal.transaction.TransactionOutcome;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import javax.sql.XAConnection;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.jspecify.annotations.Nullable;

/**
 * An XA connection whose handles are audited. Entries commit or roll back with the branch, because
 * they are written in it. The tracker only needs to know where a branch begins and ends, or the
 * next transaction would inherit its context.
 */
public final class AuditXaConnection extends AuditPooledConnection implements XAConnection {
  private final XAResource resource;
  // All handles share it, so that a branch has one context.
  private final TransactionContext context;
  private volatile @Nullable Xid branch;

  public AuditXaConnection(XAConnection delegate, HandleAuditor auditor) throws SQLException {
    super(delegate, auditor);
    this.resource = new Resource(delegate.getXAResource());
    this.context = new TransactionContext(auditor.shared().runtime().settings);
  }

  @Override
  public Connection getConnection() throws SQLException {
    Connection connection = super.getConnection();
    context.clear();
    handle().ifPresent(checkout -> checkout.tracker().useContext(context));
    return connection;
  }

  @Override
  public XAResource getXAResource() {
    return resource;
  }

  private void transactionEnded() {
    handle().ifPresent(checkout -> checkout.tracker().ended(TransactionOutcome.UNKNOWN));
  }

  // A prepared branch can be completed on any connection, whatever that is doing.
  private void finished(Xid xid) {
    Xid own = branch;
    if (own != null
        && Arrays.equals(own.getGlobalTransactionId(), xid.getGlobalTransactionId())
        && Arrays.equals(own.getBranchQualifier(), xid.getBranchQualifier())) {
      branch = null;
      context.endBranch();
      transactionEnded();
    }
  }

  private final class Resource implements XAResource {
    private final XAResource delegate;

    Resource(XAResource delegate) {
      this.delegate = delegate;
    }

    @Override
    public void start(Xid xid, int flags) throws XAException {
      if (flags == TMNOFLAGS) {
        auditor.beforeBranch();
      }
      delegate.start(xid, flags);
      branch = xid;
      if (flags == TMNOFLAGS) {
        context.beginBranch();
        transactionEnded();
      }
    }

    @Override
    public void end(Xid xid, int flags) throws XAException {
      if (flags == TMSUCCESS) {
        beforeDetach();
      }
      delegate.end(xid, flags);
    }

    @Override
    public int prepare(Xid xid) throws XAException {
      try {
        return delegate.prepare(xid);
      } finally {
        finished(xid);
      }
    }

    @Override
    public void commit(Xid xid, boolean onePhase) throws XAException {
      try {
        delegate.commit(xid, onePhase);
      } finally {
        finished(xid);
      }
    }

    @Override
    public void rollback(Xid xid) throws XAException {
      try {
        delegate.rollback(xid);
      } finally {
        finished(xid);
      }
    }

    @Override
    public boolean isSameRM(XAResource other) throws XAException {
      return delegate.isSameRM(other instanceof Resource audited ? audited.delegate : other);
    }

    @Override
    public void forget(Xid xid) throws XAException {
      delegate.forget(xid);
    }

    @Override
    public Xid[] recover(int flags) throws XAException {
      return delegate.recover(flags);
    }

    @Override
    public int getTransactionTimeout() throws XAException {
      return delegate.getTransactionTimeout();
    }

    @Override
    public boolean setTransactionTimeout(int seconds) throws XAException {
      return delegate.setTransactionTimeout(seconds);
    }
  }
}
