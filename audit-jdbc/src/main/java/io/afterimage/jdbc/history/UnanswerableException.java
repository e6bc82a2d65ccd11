package io.afterimage.jdbc.history;

import java.sql.SQLException;

/**
 * Thrown if the trail cannot say what a row or table held at a moment. The moment may be before the
 * trail began, its entries may have been purged, or changes around it may not have been recorded.
 * It is also thrown if a question about one row names a key that several rows share.
 */
public final class UnanswerableException extends SQLException {
  private static final long serialVersionUID = 1L;

  UnanswerableException(String message) {
    super(message, "02000");
  }
}
