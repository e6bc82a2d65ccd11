package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.spi.Stamp;
import io.afterimage.jdbc.internal.spi.Triggers;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.h2.engine.SessionLocal;
import org.jspecify.annotations.Nullable;

/** What the triggers know of one transaction. Only its own session uses it. */
final class TriggerState {
  private static final Map<Object, Map<TrailNames, TriggerState>> BY_TRANSACTION =
      new WeakHashMap<>();
  private static final Lock LOCK = new ReentrantLock();

  private record Reservation(long id, long statement) {}

  private record Origin(
      Connection connection, Stamp stamp, long transactionId, @Nullable Long reservedId)
      implements EntryWriter.Origin {
    @Override
    public void executeBatch(PreparedStatement insert) throws SQLException {
      insert.executeBatch();
    }
  }

  private final TrailNames trail;
  // By row, the latest first: a user's trigger may change a row while its first change is pending.
  private final Map<Object, Deque<Reservation>> pending = new HashMap<>();
  private long statement;
  private long lastReserved;
  private long transactionId;

  private TriggerState(TrailNames trail) {
    this.trail = trail;
  }

  static TriggerState of(SessionLocal session, TrailNames trail) {
    LOCK.lock();
    try {
      return BY_TRANSACTION
          .computeIfAbsent(session.getTransaction(), transaction -> new HashMap<>())
          .computeIfAbsent(trail, TriggerState::new);
    } finally {
      LOCK.unlock();
    }
  }

  /** Rows that are changed together, and so may swap keys, get one statement number. */
  void reserve(Connection connection, Object row) throws SQLException {
    lastReserved = TransactionIds.next(connection, trail.sql(TrailNames.ID_SEQUENCE));
    statement = pending.isEmpty() ? lastReserved : statement;
    pending
        .computeIfAbsent(row, unused -> new ArrayDeque<>(1))
        .push(new Reservation(lastReserved, statement));
  }

  EntryWriter.Origin origin(
      Connection connection, SessionLocal session, Object row, boolean inserted)
      throws SQLException {
    Deque<Reservation> reservations = pending.getOrDefault(row, new ArrayDeque<>(0));
    Reservation reserved = reservations.poll();
    if (reservations.isEmpty()) {
      pending.remove(row);
    }
    String given = variable(session, RecordingTrigger.TRANSACTION_ID);
    if (given != null) {
      transactionId = Long.parseLong(given);
    } else if (transactionId == 0) {
      transactionId = TransactionIds.next(connection, trail.sql(TrailNames.TX_SEQUENCE));
    }
    Stamp stamp =
        new Stamp(
            variable(session, Triggers.USER),
            variable(session, Triggers.TRANSACTION_NAME),
            variable(session, Triggers.TAGS),
            reserved == null ? statement : reserved.statement);
    // A new row was not locked when its id was drawn, so that id serves only if it must come before
    // another.
    boolean keepsId = reserved != null && !(inserted && reserved.id == lastReserved);
    return new Origin(
        connection, stamp, transactionId, reserved != null && keepsId ? reserved.id : null);
  }

  private static @Nullable String variable(SessionLocal session, String name) {
    String value = session.getVariable(name).getString();
    return value == null || value.isEmpty() ? null : value;
  }
}
