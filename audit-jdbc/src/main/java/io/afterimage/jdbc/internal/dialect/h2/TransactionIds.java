package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.spi.Transaction;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * The wrapper's id for a transaction. H2's own TRANSACTION_ID() is null in an in-memory database.
 */
final class TransactionIds {
  private static final Class<?> NOTE = TransactionIds.class;

  private TransactionIds() {}

  /**
   * Forgets the id of a transaction that has ended unseen, as under JTA. Call it before a write.
   */
  static void forgetIfEnded(Connection connection, Transaction transaction) throws SQLException {
    if (transaction.lasting().containsKey(NOTE)
        && !H2Session.of(connection).hasUncommittedWrites()) {
      transaction.lasting().remove(NOTE);
    }
  }

  static long current(Connection connection, Transaction transaction, TrailNames names)
      throws SQLException {
    Object id = transaction.lasting().get(NOTE);
    if (id == null) {
      id =
          LastValue.preserving(
              connection,
              () -> H2Session.of(connection).next(names, TrailNames.TX_SEQUENCE, 1).get(0));
      transaction.lasting().put(NOTE, id);
    }
    return (Long) id;
  }
}
