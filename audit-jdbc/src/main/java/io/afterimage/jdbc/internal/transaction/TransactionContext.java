package io.afterimage.jdbc.internal.transaction;

import io.afterimage.AuditContext;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.spi.common.EntryContext;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The user, name and tags that a transaction's entries get. The last context that the transaction
 * saw holds until it ends, because an ORM may flush after the application's scope has closed.
 */
public final class TransactionContext {
  // A supplier may itself query the wrapped DataSource.
  private static final ThreadLocal<Boolean> SUPPLYING = ThreadLocal.withInitial(() -> false);

  private final Settings settings;
  private @Nullable AuditContext scoped;
  private @Nullable AuditContext supplied;
  private @Nullable RuntimeException supplierFailure;
  // True if the scope has closed and a user from the supplier takes precedence over it.
  private boolean scopeYields;

  // An XA branch outlives the handles that work in it, so closing one must not clear the context.
  private volatile boolean inBranch;

  public TransactionContext(Settings settings) {
    this.settings = settings;
  }

  /** Reads the calling thread's context. */
  void update() {
    update(settings.supplierBeatsClosedScopes());
  }

  /** The same for a batch, which belongs to the scope in which it was filled. */
  void updateForBatch() {
    update(scopeYields);
  }

  private void update(boolean closedScopeYields) {
    // The supplier comes first, so that its own queries and scopes do not affect this call.
    if (!settings.contextSuppliers().isEmpty() && !SUPPLYING.get()) {
      askSupplier();
    }
    Optional<AuditContext> current = AuditContext.current();
    scoped = current.orElse(scoped);
    scopeYields = closedScopeYields && current.isEmpty();
  }

  private void askSupplier() {
    AuditContext own = scoped;
    SUPPLYING.set(true);
    try {
      AuditContext context = settings.suppliedContext();
      if (context != null) {
        // A name alone keeps the remembered user: the starter goes on supplying one after a logout.
        boolean onlyNames = context.userName().isEmpty() && context.tags().isEmpty();
        supplied = onlyNames && supplied != null ? context.orElse(supplied) : context;
      }
      supplierFailure = null;
    } catch (RuntimeException e) {
      // Only a statement that needs the context fails with it.
      supplierFailure = e;
    } finally {
      SUPPLYING.set(false);
      scoped = own;
    }
  }

  /** What to write into entries. */
  public EntryContext forEntries() throws SQLException {
    return EntryContext.of(merged());
  }

  /** The tags that entries get. */
  public Map<String, String> tags() throws SQLException {
    AuditContext context = merged();
    return context == null ? Map.of() : context.tags();
  }

  /** An explicit scope takes precedence over the supplier. */
  private @Nullable AuditContext merged() throws SQLException {
    if (supplierFailure != null && (scoped == null || scopeYields || scoped.userName().isEmpty())) {
      throw new SQLException("The context supplier failed.", "38000", supplierFailure);
    }
    if (scoped == null || supplied == null) {
      return scoped == null ? supplied : scoped;
    }
    boolean supplierWins = scopeYields && supplied.userName().isPresent();
    return supplierWins ? supplied : scoped.orElse(supplied);
  }

  /** Starts with no context, and keeps the one that it sees until {@link #endBranch}. */
  public void beginBranch() {
    endBranch();
    inBranch = true;
  }

  public void endBranch() {
    inBranch = false;
    clear();
  }

  /** Forgets the context, unless its XA branch goes on. */
  public void clear() {
    if (!inBranch) {
      scoped = null;
      supplied = null;
    }
  }
}
