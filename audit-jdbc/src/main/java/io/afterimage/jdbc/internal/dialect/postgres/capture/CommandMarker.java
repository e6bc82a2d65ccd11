package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.dialect.postgres.driver.Autosave;
import io.afterimage.jdbc.internal.dialect.postgres.recording.HelperFunction;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;

/**
 * Recognizes the rows of a write that has no RETURNING by their system columns: {@code xmin}
 * belongs to this transaction, and {@code cmin} is the write's command id. The marker holds those
 * two values of a row that was written just before.
 */
record CommandMarker(PgCaptureSupport support, String transactionId, long commandId) {

  /**
   * No function returns the current command id, so this inserts a row, reads its ids and rolls it
   * back.
   */
  static CommandMarker write(PgCaptureSupport support, Execution execution) throws SQLException {
    String sql =
        "%s; INSERT INTO %s (shape_id, table_schema, table_name, definition) VALUES (0, '', '', '') RETURNING xmin, cmin; ROLLBACK TO %1$s; %s"
            .formatted(
                StalePlanRecovery.SAVEPOINT,
                support.entries().shapeTable(),
                StalePlanRecovery.RELEASE);
    try (PreparedStatement statement = execution.prepare(Sql.of(sql))) {
      Autosave.whileOff(execution.connection(), () -> execution.execute(statement));
      statement.getMoreResults();
      ResultSet row = statement.getResultSet();
      row.next();
      return new CommandMarker(support, row.getString(1), Long.parseLong(row.getString(2)));
    }
  }

  /**
   * A condition for the rows that the next write has written. It can also hold for a row whose
   * change this transaction has rolled back, so the rows must be counted.
   */
  Sql isWrittenNext(String row) {
    return Sql.of(
        row + ".cmin" + PgText.EQUALS,
        new Sql.Value(Long.toString(commandId + 1)),
        "::pg_catalog.text::pg_catalog.cid AND ",
        support.functions().name(HelperFunction.IS_OWN_XID) + "(" + row + ".xmin, ",
        new Sql.Value(transactionId),
        "::pg_catalog.text::pg_catalog.xid)");
  }
}
