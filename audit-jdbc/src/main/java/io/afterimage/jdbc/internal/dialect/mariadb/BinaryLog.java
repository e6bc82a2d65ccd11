package io.afterimage.jdbc.internal.dialect.mariadb;

import java.sql.SQLException;

/** The kinds of replication under which entries cannot be written, each with its own error. */
final class BinaryLog {
  static final int TRIGGER_NEEDS_SUPER = 1419;

  private BinaryLog() {}

  static SQLException explainMissingSuper(SQLException e) {
    return new SQLException(
        "Trigger capture, change tables and subscriptions need triggers. With the binary log on, MariaDB lets only a user with SUPER create or drop one. Set log_bin_trust_function_creators = 1, or have such a user run the script from AuditSetup or the command line.",
        "42501",
        e.getErrorCode(),
        e);
  }
}
