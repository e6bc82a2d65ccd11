package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import org.h2.engine.Mode;
import org.h2.engine.SessionLocal;
import org.h2.jdbc.JdbcConnection;
import org.jspecify.annotations.Nullable;

/** The state of one H2 session: read directly where it is embedded, and by a query over TCP. */
record H2Session(JdbcConnection connection) {
  static H2Session of(Connection connection) throws SQLException {
    return new H2Session(connection.unwrap(JdbcConnection.class));
  }

  /** Null over TCP. */
  @Nullable SessionLocal embedded() {
    return connection.getSession() instanceof SessionLocal local ? local : null;
  }

  Mode mode() {
    return connection.getMode();
  }

  boolean hasOldInformationSchema() {
    return connection.getSession().isOldInformationSchema();
  }

  /** Row locks count as writes. */
  boolean hasUncommittedWrites() throws SQLException {
    SessionLocal local = embedded();
    return local != null
        ? local.hasPendingTransaction()
        : Jdbc.test(connection, ofThisSession("CONTAINS_UNCOMMITTED"));
  }

  /** The database's clock. In several modes CURRENT_TIMESTAMP stands still in a transaction. */
  OffsetDateTime now() throws SQLException {
    OffsetDateTime now =
        embedded() != null
            ? OffsetDateTime.now(ZoneOffset.UTC)
            : Jdbc.one(
                connection,
                ofThisSession("EXECUTING_STATEMENT_START"),
                row -> row.getObject(1, OffsetDateTime.class));
    return now.withOffsetSameInstant(ZoneOffset.UTC).truncatedTo(ChronoUnit.MICROS);
  }

  private static String ofThisSession(String column) {
    return "SELECT " + column + " FROM INFORMATION_SCHEMA.SESSIONS WHERE SESSION_ID = SESSION_ID()";
  }

  /** Commits as DDL does, which unlike COMMIT does not return to autocommit after a BEGIN. */
  void commitAsDdl() throws SQLException {
    boolean autocommit = connection.getAutoCommit();
    Jdbc.execute(connection, "COMMIT");
    if (!autocommit && connection.getAutoCommit()) {
      Jdbc.execute(connection, "BEGIN");
    }
  }
}
