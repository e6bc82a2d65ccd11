package io.afterimage.jdbc.internal.dialect.mariadb.driver;

import io.afterimage.jdbc.internal.spi.common.Transaction;
import io.afterimage.jdbc.internal.spi.common.TransactionLocal;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * On MariaDB, SQL can read the counters, so the wrapper and the triggers compare them on the
 * server.
 */
final class MariadbTransactionId extends TransactionIdVariable {
  private static final TransactionLocal<Boolean> COUNTERS_WERE_RESET = TransactionLocal.untilEnd();

  // Matching the names with REGEXP would take a quarter longer. XA END takes back what
  // XA START has added, because a branch may be resumed. Any other command outweighs the two.
  private static final String COUNTERS =
      """
      (SELECT CONCAT_WS(' ', SUM(VARIABLE_VALUE * CASE VARIABLE_NAME WHEN 'COM_XA_START' THEN 1 \
      WHEN 'COM_XA_END' THEN -1 ELSE 2 END), IF(@@in_transaction, NULL, UTC_TIMESTAMP(6))) \
      FROM information_schema.SESSION_STATUS WHERE VARIABLE_NAME LIKE 'COM%' AND (\
      (LEFT(VARIABLE_NAME, 8) IN ('COM_ALTE', 'COM_BACK', 'COM_CREA', 'COM_DROP', 'COM_GRAN', \
      'COM_INST', 'COM_RENA', 'COM_REVO', 'COM_STAR', 'COM_STOP', 'COM_UNIN') \
      AND VARIABLE_NAME NOT LIKE '%TEMPORARY%') \
      OR VARIABLE_NAME IN ('COM_COMMIT', 'COM_ROLLBACK', 'COM_BEGIN', 'COM_XA_START', 'COM_XA_END', \
      'COM_XA_COMMIT', 'COM_XA_ROLLBACK', 'COM_LOCK_TABLES', 'COM_UNLOCK_TABLES', 'COM_TRUNCATE', \
      'COM_FLUSH', 'COM_RESET', 'COM_ANALYZE', 'COM_CHECK', 'COM_OPTIMIZE', 'COM_REPAIR', \
      'COM_PRELOAD_KEYS', 'COM_ASSIGN_TO_KEYCACHE', 'COM_CHANGE_MASTER')) \
      OR (VARIABLE_NAME = 'QUESTIONS' AND @@in_transaction = 0) LIMIT 1)\
      """;

  MariadbTransactionId(String nextValue, UnaryOperator<String> variables) {
    super(nextValue, variables);
  }

  @Override
  boolean goesByToken(Connection connection, Transaction transaction) {
    return !usesCounters(transaction);
  }

  @Override
  public void updateVariable(Connection connection, Transaction transaction) throws SQLException {
    if (usesCounters(transaction)) {
      Jdbc.execute(
          connection,
          "BEGIN NOT ATOMIC SET %s%s; %s SET %s; END"
              .formatted(
                  fill("${published} = NULL"),
                  resetOnce(transaction),
                  refreshSql(),
                  fill("${own} = ${tx}")));
    }
  }

  @Override
  String publish(Connection connection, Transaction transaction) throws SQLException {
    return super.publish(connection, transaction)
        + (usesCounters(transaction) ? resetOnce(transaction) : "");
  }

  // The counters miss the commit that turning autocommit on causes, so the first use in a
  // transaction forces a new id.
  private String resetOnce(Transaction transaction) {
    return COUNTERS_WERE_RESET.set(transaction, true)
        ? fill(", ${known} = NULL, ${statement} = NULL")
        : "";
  }

  @Override
  String refreshInTrigger() {
    return fill("IF ${published} IS NULL THEN ") + refreshSql() + " END IF;";
  }

  /**
   * Statements that bring the id up to date by the counters. They are read once for each statement,
   * which is recognized by an unchanged UTC_TIMESTAMP. They are also read every 10 ms, in case the
   * client has frozen that clock with SET timestamp. In autocommit a new statement is a new
   * transaction, so they are not read for its first 10 ms.
   */
  private String refreshSql() {
    return fill(
        "IF (${statement} = UTC_TIMESTAMP(6) AND SYSDATE(6) < ${until}) IS NOT TRUE THEN"
            + " IF @@in_transaction OR ${statement} = UTC_TIMESTAMP(6) THEN SET ${now} = "
            + COUNTERS
            + "; IF @@in_transaction = 0 AND CONVERT(${known} USING binary) = 'unread' THEN SET ${known} = ${now}; END IF;"
            + " ELSE SET ${now} = 'unread', ${known} = NULL; END IF;"
            + " SET ${statement} = UTC_TIMESTAMP(6), ${until} = SYSDATE(6) + INTERVAL 0.01 SECOND;"
            + " IF ${changed} THEN"
            + " SET ${tx} = ${next}; SET ${known} = ${now}; END IF; END IF;");
  }

  @Override
  boolean beginCounting(Connection connection, Transaction transaction, Optional<Long> token)
      throws SQLException {
    if (token.isEmpty()) {
      COUNTERS_WERE_RESET.remove(transaction);
      return false;
    }
    Jdbc.execute(
        connection,
        fill(
            "SET ${published} = NULL, ${statement} = NULL, ${tx} = ${own}, ${known} = IF(${token} <=> "
                + token.get()
                + ", "
                + COUNTERS
                + ", NULL)"));
    forgetToken(transaction);
    COUNTERS_WERE_RESET.set(transaction, true);
    return true;
  }
}
