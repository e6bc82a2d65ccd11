package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.spi.Transaction;
import io.afterimage.jdbc.internal.store.Jdbc;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import org.h2.engine.SessionLocal;
import org.h2.value.Value;

/**
 * The wrapper's id for a transaction. H2's own TRANSACTION_ID() is null in an in-memory database.
 */
final class TransactionIds {
  private static final Class<?> NOTE = TransactionIds.class;

  private TransactionIds() {}

  /**
   * Forgets the id of a transaction that has ended unseen, as under JTA. Call it before a write.
   */
  static void check(Connection connection, Transaction transaction) throws SQLException {
    if (transaction.lasting().containsKey(NOTE)
        && !H2Session.of(connection).hasUncommittedWrites()) {
      transaction.lasting().remove(NOTE);
    }
  }

  static long current(Connection connection, Transaction transaction, TrailNames names)
      throws SQLException {
    Object id = transaction.lasting().get(NOTE);
    if (id == null) {
      id = next(connection, names.sql(TrailNames.TX_SEQUENCE));
      transaction.lasting().put(NOTE, id);
    }
    return (Long) id;
  }

  /** Draws from a sequence. In an embedded session that leaves LASTVAL() as it was. */
  private static long next(Connection connection, String sequence) throws SQLException {
    SessionLocal session = H2Session.of(connection).embedded();
    Value lastIdentity = session == null ? null : session.getLastIdentity();
    long value = Jdbc.one(connection, "SELECT NEXT VALUE FOR " + sequence, row -> row.getLong(1));
    if (session != null) {
      session.setLastIdentity(lastIdentity);
    }
    return value;
  }
}
