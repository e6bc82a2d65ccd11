package io.afterimage.jdbc.internal.spi;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** An engine's DDL for the library's own objects. */
public interface TrailSchema {
  /** The statements that create everything but the schema. Running them again changes nothing. */
  List<String> statements();

  /** The qualified names of the objects that do not exist. */
  List<String> missingObjects(Connection connection) throws SQLException;

  /** The rights on the library's objects that the user lacks, such as "INSERT on audit_log". */
  List<String> missingPrivileges(Connection connection, boolean writesTrail, boolean readsTrail)
      throws SQLException;

  /** Whether the database takes no writes, as a standby. */
  boolean isReadOnly(Connection connection) throws SQLException;

  /** Keeps other installers out until the open transaction ends, where the engine can. */
  void lockForInstallation(Connection connection) throws SQLException;
}
