package io.afterimage.jdbc.internal.spi;

import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.common.TrailColumnType;
import io.afterimage.jdbc.internal.spi.common.TrailIndex;
import io.afterimage.jdbc.internal.spi.optional.RowSecurity;
import io.afterimage.jdbc.internal.spi.optional.TrailUpgrade;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Generates the DDL and the grants for the library's own tables, sequences and functions. */
public interface TrailSchema {
  /** The statements that create the sequences, before the tables. They can be run again. */
  List<String> createSequences();

  /** The SQL type of a column, followed by its default if it has one. */
  String columnType(TrailColumnType type);

  /**
   * What stands between the parentheses of CREATE TABLE, for the library's table with this suffix.
   * An engine may reorder the columns, and add columns or indexes.
   */
  default List<String> tableElements(String suffix, List<String> columns) {
    return columns;
  }

  /** What follows the closing parenthesis of CREATE TABLE. */
  default String tableOptions(String suffix) {
    return "";
  }

  /**
   * The statement that creates the index unless it exists. It is empty if the engine goes without
   * the index, or declares it in {@link #tableElements}.
   *
   * @param table the table's qualified, quoted name
   */
  Optional<String> createIndex(TrailIndex index, String table);

  /** The statements that follow the tables, such as those for functions. They can be run again. */
  default List<String> afterTables() {
    return List.of();
  }

  /**
   * The last statements of an installation, after the format's version has been stored. They can be
   * run again.
   */
  default List<String> closingStatements() {
    return List.of();
  }

  default RowSecurity rowSecurity() {
    return RowSecurity.NONE;
  }

  default TrailUpgrade upgrade() {
    return new TrailUpgrade() {};
  }

  /** Throws, naming the setting, if a server setting makes it unsafe to write entries. */
  default void checkServer(Connection connection) throws SQLException {}

  /**
   * Prepares a trail that was restored from a dump for new entries. It must change nothing in any
   * other trail.
   */
  default void adoptCopy(Connection connection) throws SQLException {}

  /**
   * Prepares the trail for the entries of a new session, which may be the first on a standby that
   * has taken over. The connection is in autocommit.
   */
  default void adoptSession(Connection connection) throws SQLException {}

  /** The qualified names of those of the library's objects that do not exist. */
  List<String> missingObjects(Connection connection) throws SQLException;

  /** The suffixes of the tables and sequences that every engine has, and then an engine's own. */
  static Stream<String> objectsWith(List<String> own) {
    return Stream.of(TrailNames.TABLES, TrailNames.SEQUENCES, own).flatMap(List::stream);
  }

  /** The rights on the library's objects that the user lacks, such as "INSERT on audit_log". */
  List<String> missingPrivileges(Connection connection, boolean writesTrail, boolean readsTrail)
      throws SQLException;

  /** The rights that the user lacks to see the triggers in these schemas. */
  default List<String> missingPrivilegesForTriggers(Connection connection, Set<String> schemas)
      throws SQLException {
    return List.of();
  }

  /** Grants an application what it needs in the schemas of the trail and the audited tables. */
  default List<String> grantsOnSchemas(Set<String> schemas, String user) {
    return List.of();
  }

  /**
   * Whether no entries can be written here, as on a standby or in a copy that replication fills.
   */
  default boolean isReadOnly(Connection connection) throws SQLException {
    return connection.isReadOnly();
  }

  /**
   * Keeps other installers out until the open transaction ends. An engine whose DDL commits cannot
   * do that.
   */
  default void lockForInstallation(Connection connection) throws SQLException {}

  /**
   * Runs a DDL script, atomically if the engine can. The connection is in autocommit. DDL that
   * waits for a lock blocks all writers behind it, so the script must give up after about a second,
   * or after a tenth if it is {@code brief}.
   *
   * @return false if it gave up
   */
  boolean run(Connection connection, List<String> script, boolean brief) throws SQLException;

  /** Whether rows that are written to a table during ALTER TABLE can be lost. */
  default boolean alteringLosesRows() {
    return false;
  }

  /**
   * The first statements of a printed script, which make the engine's command-line client read it
   * as UTF-8.
   */
  default List<String> readingUtf8() {
    return List.of();
  }

  /** A statement as a printed script has it, so that a client can tell where it ends. */
  default String terminated(String statement) {
    return statement + ";\n";
  }

  /**
   * Turns a user's name, as the user typed it, into the quoted form that the grant methods take.
   */
  default String spellingOfUser(Connection connection, String user) throws SQLException {
    return Sql.quote(user.toUpperCase(Locale.ROOT));
  }

  /** Gives a user these rights on a table, and takes away any other right to change its rows. */
  List<String> grantOnly(List<String> rights, String table, String user);

  ReadGrants readGrants();

  /**
   * Grants a user what it needs on the library's other objects, such as sequences and functions.
   */
  default List<String> grantsBesideTables(String user) {
    return List.of();
  }

  /**
   * Grants a user what it needs to see every entry and to call {@link
   * DatabaseOperations#openWriters}.
   */
  default List<String> grantsForSealing(String user) {
    return List.of();
  }
}
