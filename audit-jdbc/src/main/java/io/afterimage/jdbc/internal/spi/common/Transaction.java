package io.afterimage.jdbc.internal.spi.common;

import java.lang.ref.WeakReference;
import java.sql.Connection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the library remembers about a connection's current transaction, as {@link TransactionLocal}
 * values. The transaction tracker clears them. Losing one early must never cost an entry.
 */
public final class Transaction {
  final Map<TransactionLocal<?>, Object> untilEnd = new HashMap<>();
  final Map<TransactionLocal<?>, Object> untilReset = new HashMap<>();
  private final boolean trial;

  // The reference is weak, because this object must not keep its session from being collected.
  private record Use(Thread thread, WeakReference<Connection> connection) {}

  private volatile @Nullable Use lastUse;

  public Transaction(boolean trial) {
    this.trial = trial;
  }

  /** Whether it runs in trial mode, where a refused write is undone and then sent unchanged. */
  public boolean isTrial() {
    return trial;
  }

  /** Remembers that the calling thread works in this session, through this connection. */
  public void usedThrough(Connection connection) {
    Use use = lastUse;
    if (use == null
        || !use.thread.equals(Thread.currentThread())
        || !use.connection.refersTo(connection)) {
      lastUse = new Use(Thread.currentThread(), new WeakReference<>(connection));
    }
  }

  /** The connection of the session's last statement, if the calling thread ran it. */
  public Optional<Connection> connectionOfThisThread() {
    Use use = lastUse;
    return use != null && use.thread.equals(Thread.currentThread())
        ? Optional.ofNullable(use.connection.get())
        : Optional.empty();
  }

  /** Whether any value is set that lasts until the transaction ends. */
  public boolean hasLastingValues() {
    return !untilEnd.isEmpty();
  }

  /** Clears the values that are {@linkplain TransactionLocal#untilReset kept until a reset}. */
  public void reset() {
    untilReset.clear();
  }

  /** Clears all values. */
  public void clear() {
    untilEnd.clear();
    untilReset.clear();
  }
}
