package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Finds the rows that an INSERT IGNORE has skipped on MySQL, without locking more than it did. If a
 * second connection can take a shared lock on a row, this transaction has not written that row.
 */
record UnwrittenRows(AffectedTable table, SourceCopy source) {
  private static final int KEYS_PER_QUERY = 1000;
  private static final String LOCATORS =
      "JSON_TABLE(?, '$[*]' COLUMNS (locator LONGTEXT CHARSET ascii PATH '$')) s";

  private record Key(BigDecimal position, String locator) {}

  /**
   * Stages the source's keys that find such a row, so that they cannot be staged as new. Returns
   * false if the second connection has failed.
   */
  boolean stage(CaptureExecution run) throws SQLException {
    Connection other;
    try {
      other = run.services().connector().openAnother(run.connection());
    } catch (SQLException e) {
      return false;
    }
    try (other) {
      List<Key> keys = keysAfter(run, BigDecimal.ZERO);
      while (!keys.isEmpty()) {
        List<String> unwritten;
        try {
          unwritten = lockable(run, other, keys.stream().map(Key::locator).toList());
        } catch (SQLException e) {
          return false;
        }
        stage(run, unwritten);
        keys = keysAfter(run, keys.get(keys.size() - 1).position);
      }
      return true;
    }
  }

  private List<Key> keysAfter(CaptureExecution run, BigDecimal position) throws SQLException {
    return run.list(
        Sql.of(
            "SELECT afterimage_row, CONVERT(%s USING ascii) FROM %s WHERE afterimage_row > %s ORDER BY 1 LIMIT %s FOR SHARE"
                .formatted(
                    table.locator().of(SourceCopy.ROW), source.from(), position, KEYS_PER_QUERY)),
        row -> new Key(row.getBigDecimal(1), row.getString(2)));
  }

  // DDL that waits for the application's transaction would hold this query back for ever.
  private List<String> lockable(CaptureExecution run, Connection other, List<String> locators)
      throws SQLException {
    String query =
        "SELECT s.locator FROM %s%s LIMIT %s FOR SHARE OF t SKIP LOCKED"
            .formatted(LOCATORS, table.joinByLocator("s.locator", "t"), Long.MAX_VALUE);
    other.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
    return Jdbc.list(
        other,
        run.services().server().withSettings(Map.of("lock_wait_timeout", "1"), query),
        row -> row.getString(1),
        json(locators));
  }

  private void stage(CaptureExecution run, List<String> locators) throws SQLException {
    String insert =
        "%s (%s) SELECT %s, 0, %s, locator FROM %s"
            .formatted(
                run.services().staging().insertIgnore(),
                String.join(", ", StagingTable.LOCATOR_COLUMNS),
                table.slot(),
                StagingTable.digest("locator"),
                LOCATORS);
    run.update(new Sql(insert, List.of(new Sql.Value(json(locators)))));
  }

  // A locator holds nothing that JSON would escape.
  private static String json(List<String> locators) {
    return locators.stream().map(it -> '"' + it + '"').collect(Collectors.joining(",", "[", "]"));
  }
}
