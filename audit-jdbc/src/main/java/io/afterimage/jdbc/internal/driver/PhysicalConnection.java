package io.afterimage.jdbc.internal.driver;

import io.afterimage.jdbc.internal.sql.ErrorText;
import io.afterimage.jdbc.internal.sql.SqlAction;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.XAConnection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A connection that is not audited, and the way to end its session. */
public record PhysicalConnection(Connection connection, SqlAction close) {
  private static final Logger LOG = LoggerFactory.getLogger(PhysicalConnection.class);

  public static PhysicalConnection of(Connection connection) {
    return new PhysicalConnection(connection, connection::close);
  }

  /** For local transactions on an XA connection, whose session outlives its handle. */
  public static PhysicalConnection of(XAConnection connection) throws SQLException {
    try {
      return new PhysicalConnection(connection.getConnection(), connection::close);
    } catch (SQLException e) {
      connection.close();
      throw e;
    }
  }

  void closeQuietly() {
    try {
      close.run();
    } catch (SQLException e) {
      LOG.debug("A connection could not be closed. {}", ErrorText.of(e));
    }
  }
}
