package io.afterimage.jdbc.internal.proxy;

import io.afterimage.jdbc.internal.capture.Call;
import io.afterimage.jdbc.internal.capture.Session;
import io.afterimage.jdbc.internal.job.Tally;
import io.afterimage.jdbc.internal.spi.Work;
import java.sql.BatchUpdateException;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Tells the connection's {@link Tally} what a statement has done. Only job runs make it necessary.
 */
final class Counting {
  private Counting() {}

  /**
   * Runs a call whose result is then the statement's.
   *
   * @param owing is given what must hear how many rows the statement returns
   */
  static <T> T call(
      Session session, Call call, Statement statement, Consumer<LongConsumer> owing, Work<T> work)
      throws SQLException {
    Tally tally = session.tally();
    tally.beforeStatement();
    T result;
    try {
      result = work.run();
    } catch (SQLException e) {
      quietly(tally, true, () -> tally.failed(session.commands(call), e));
      throw e;
    }
    quietly(
        tally,
        false,
        () -> {
          LongConsumer owed = tally.ran(session.commands(call), statement.getLargeUpdateCount());
          if (owed != null && statement.getMaxRows() == 0) {
            owing.accept(owed);
          }
        });
    return result;
  }

  static long[] batch(Session session, List<Call> calls, Work<long[]> work) throws SQLException {
    Tally tally = session.tally();
    tally.beforeStatement();
    long[] counts;
    try {
      counts = work.run();
    } catch (SQLException e) {
      long[] partial =
          e instanceof BatchUpdateException batch ? batch.getLargeUpdateCounts() : null;
      quietly(
          tally,
          true,
          () -> countElements(session, calls, partial == null ? new long[0] : partial, e));
      throw e;
    }
    quietly(tally, false, () -> countElements(session, calls, counts, null));
    return counts;
  }

  private static void countElements(
      Session session, List<Call> calls, long[] counts, @Nullable SQLException failure)
      throws SQLException {
    Tally tally = session.tally();
    boolean lostTransaction = false;
    for (SQLException e = failure; e != null; e = e.getNextException()) {
      lostTransaction |= String.valueOf(e.getSQLState()).startsWith("40");
    }
    for (int i = 0; i < calls.size(); i++) {
      long count = i < counts.length ? counts[i] : Statement.EXECUTE_FAILED;
      if (failure != null && count == Statement.EXECUTE_FAILED) {
        tally.failed(session.commands(calls.get(i)), failure);
      } else {
        tally.ran(session.commands(calls.get(i)), count < 0 ? Statement.SUCCESS_NO_INFO : count);
      }
    }
    // Some drivers go on after a deadlock has undone the earlier elements.
    if (lostTransaction
        && Arrays.stream(counts).anyMatch(count -> count != Statement.EXECUTE_FAILED)) {
      tally.loseTrack();
    }
  }

  // The application's own result or exception must stand.
  private static void quietly(Tally tally, boolean failed, Tally.Action counting) {
    try {
      counting.run();
      tally.afterStatement(failed);
    } catch (SQLException e) {
      tally.loseTrack();
    }
  }
}
