package io.afterimage.jdbc.internal.proxy;

import io.afterimage.jdbc.internal.pipeline.Checkout;
import io.afterimage.jdbc.internal.pipeline.SharedState;
import io.afterimage.jdbc.internal.setup.ConnectionRole;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.Executor;

/**
 * An audited connection that a pool may keep for hours and lend to many borrowers. It sees no
 * checkout begin or end. It goes by the calls with which pools reset a connection instead.
 */
public final class LongLivedConnection extends AuditConnection {
  /** What the connections to one database have in common. */
  public interface Owner extends Checkout.CallListener {
    /** Creates the trail and checks the configuration, unless that has been done. */
    void start() throws SQLException;

    /** A pool or the application has chosen another default schema. */
    void schemaChanged(String schema);
  }

  private final Owner owner;
  private final Runnable afterClose;

  private LongLivedConnection(
      Connection delegate, Checkout checkout, Owner owner, Runnable afterClose) {
    super(delegate, checkout);
    this.owner = owner;
    this.afterClose = afterClose;
  }

  /** {@code afterClose} runs each time that the connection is closed or aborted. */
  public static Connection of(
      Connection connection, SharedState shared, Owner owner, Runnable afterClose)
      throws SQLException {
    Checkout checkout =
        new Checkout(
            shared,
            connection,
            new ConnectionRole(/* isMigration= */ false, /* isFromWrappedPool= */ true),
            own -> new SinkConnection(connection, own));
    checkout.openBeneathPool(owner);
    return new LongLivedConnection(connection, checkout, owner, afterClose);
  }

  /**
   * Returns the state of the connection's database, once that has {@linkplain Owner#start started}.
   */
  public SharedState started() throws SQLException {
    owner.start();
    return checkout.shared();
  }

  // Few pools call endRequest, but most clear the warnings of a connection that comes back.
  @Override
  public void clearWarnings() throws SQLException {
    if (!delegate.isClosed()) {
      checkout.mayHaveReturnedToPool();
    }
    delegate.clearWarnings();
  }

  @Override
  public void endRequest() throws SQLException {
    if (!delegate.isClosed()) {
      checkout.mayHaveReturnedToPool();
    }
    checkout.tracker().context().clear();
    delegate.endRequest();
  }

  @Override
  public void setSchema(String schema) throws SQLException {
    super.setSchema(schema);
    if (schema != null && delegate.getMetaData().supportsSchemasInTableDefinitions()) {
      owner.schemaChanged(schema);
    }
  }

  @Override
  public void setCatalog(String catalog) throws SQLException {
    super.setCatalog(catalog);
    if (catalog != null && !delegate.getMetaData().supportsSchemasInTableDefinitions()) {
      owner.schemaChanged(catalog);
    }
  }

  @Override
  public void close() throws SQLException {
    try {
      super.close();
    } finally {
      afterClose.run();
    }
  }

  @Override
  public void abort(Executor executor) throws SQLException {
    super.abort(executor);
    // The last close may wait for the database, which abort must not.
    executor.execute(afterClose);
  }
}
