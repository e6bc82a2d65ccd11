package io.afterimage.jdbc.internal.proxy;

import io.afterimage.jdbc.internal.pipeline.SharedState;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.Connection;
import java.sql.SQLException;

/** Audits the handles of a pooled or XA connection, and hears what becomes of that connection. */
public interface HandleAuditor {
  SharedState shared();

  /** Takes a handle from the source and audits it. It is closed again if that fails. */
  Connection open(SqlWork<Connection> source) throws SQLException;

  /** The connection is about to begin an XA branch. */
  default void beforeBranch() {}

  /** The physical connection has been closed, perhaps not for the first time. */
  default void afterClose() {}
}
