package io.afterimage.jdbc.internal.spi;

import java.sql.SQLException;

/** A statement that the driver's own API is about to send, and whose rows are streamed. */
public interface StreamedCall {
  /** The text to send in place of the application's. */
  String text();

  /**
   * Whether {@link #succeeded} or {@link #failed} must follow, once the connection can take
   * statements again. If not, neither may.
   */
  boolean needsEnd();

  /** Writes the entries for so many rows. If it throws, the statement has been undone. */
  void succeeded(long rows) throws SQLException;

  void failed(Throwable failure);
}
