package io.afterimage.jdbc.internal.dialect.mariadb.driver;

import io.afterimage.jdbc.internal.dialect.mariadb.sql.MysqlServer;
import io.afterimage.jdbc.internal.spi.common.Transaction;
import io.afterimage.jdbc.internal.spi.common.TransactionLocal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * On MySQL, only SHOW STATUS has the counters. The wrapper therefore reads them itself, and takes a
 * new token when they have moved. A trigger asks the Performance Schema for its transaction
 * instead.
 */
final class MysqlTransactionId extends TransactionIdVariable {
  private static final TransactionLocal<Long> COUNTERS = TransactionLocal.untilEnd();

  // If the Performance Schema is off or may not be read, each statement of another client counts as
  // a transaction. A procedure that commits changes the id that the wrapper has published.
  private static final String REFRESH =
      """
      BEGIN DECLARE CONTINUE HANDLER FOR SQLEXCEPTION SET ${now} = NULL; \
      SET ${now} = (SELECT EVENT_ID FROM performance_schema.events_transactions_current \
      WHERE THREAD_ID = PS_CURRENT_THREAD_ID() AND STATE = 'ACTIVE'); END; \
      IF CAST(${published} AS SIGNED) <> IFNULL(CAST(${tx} AS SIGNED), 0) THEN SET ${tx} = ${published}, ${known} = ${now}; \
      ELSEIF IF(${now} IS NULL, ${published} IS NULL AND NOT (${statement} <=> UTC_TIMESTAMP(6)), ${changed}) THEN \
      SET ${tx} = ${next}, ${known} = ${now}, ${statement} = UTC_TIMESTAMP(6); \
      IF ${published} IS NOT NULL THEN SET ${published} = ${tx}; END IF; END IF;\
      """;

  MysqlTransactionId(String nextValue, UnaryOperator<String> variables) {
    super(nextValue, variables);
  }

  @Override
  boolean goesByToken(Connection connection, Transaction transaction) throws SQLException {
    if (usesCounters(transaction)) {
      long now = counters(connection);
      if (!COUNTERS.get(transaction).equals(Optional.of(now))) {
        forgetToken(transaction);
        COUNTERS.set(transaction, now);
      }
    }
    return true;
  }

  private static long counters(Connection connection) throws SQLException {
    return MysqlServer.sumOfCounters(
        connection,
        MysqlTransactionId::weightOf,
        "Com_begin",
        "Com_commit",
        "Com_rollback",
        "Com_xa_start",
        "Com_xa_end",
        "Com_xa_prepare",
        "Com_xa_commit",
        "Com_xa_rollback",
        "Com_lock_tables",
        "Com_unlock_tables",
        "Com_alter_table",
        "Com_rename_table",
        "Com_truncate");
  }

  // XA END takes back what XA START has added, because a branch may be resumed.
  private static int weightOf(String counter) {
    return switch (counter) {
      case "Com_xa_start" -> 1;
      case "Com_xa_end" -> -1;
      default -> 2;
    };
  }

  @Override
  public void updateVariable(Connection connection, Transaction transaction) {}

  @Override
  String refreshInTrigger() {
    return fill(REFRESH);
  }

  @Override
  boolean beginCounting(Connection connection, Transaction transaction, Optional<Long> token)
      throws SQLException {
    if (token.isPresent()) {
      COUNTERS.set(transaction, counters(connection));
    }
    return token.isPresent();
  }
}
