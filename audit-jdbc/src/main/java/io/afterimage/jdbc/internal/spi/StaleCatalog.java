package io.afterimage.jdbc.internal.spi;

import java.sql.SQLTransactionRollbackException;

/** A plan met DDL that it did not know of. The caller sees this only if no retry is possible. */
public final class StaleCatalog extends SQLTransactionRollbackException {
  private static final long serialVersionUID = 1L;

  private final boolean retriable;

  /** {@code retriable} is false if the failure has doomed the caller's transaction. */
  public StaleCatalog(boolean retriable) {
    super(
        "The schema or the search path changed under this write. Retry the transaction.", "40001");
    this.retriable = retriable;
  }

  public boolean isRetriable() {
    return retriable;
  }
}
