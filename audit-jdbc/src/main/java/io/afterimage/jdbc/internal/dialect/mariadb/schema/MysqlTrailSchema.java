package io.afterimage.jdbc.internal.dialect.mariadb.schema;

import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.mariadb.capture.StagingTable;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MysqlServer;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.PlaceholderEntries;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.spi.common.TrailIndex;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The library's objects in MySQL. Entries get their ids from AUTO_INCREMENT. */
public final class MysqlTrailSchema extends MariaTrailSchema {
  private static final Map<String, List<TrailIndex>> FURTHER_INDEXES =
      Map.of(
          TrailNames.QUEUE, List.of(TrailIndex.QUEUE_ORDER, TrailIndex.QUEUE_LANE),
          TrailNames.SEAL, List.of(TrailIndex.SEAL_IDS));
  private static final String OPTIONAL_SETTINGS =
      "SHOW VARIABLES WHERE Variable_name IN ('enable_cascade_triggers', 'group_replication_single_primary_mode')";

  private final Server server;
  private final String muteKey;

  public MysqlTrailSchema(Server server, TrailNames names, StagingTable stage) {
    super(names, stage);
    this.server = server;
    this.muteKey = names.sql(server.muteObject());
  }

  @Override
  List<String> ownObjects() {
    return List.of(server.muteObject());
  }

  @Override
  public List<String> createSequences() {
    return List.of();
  }

  // MySQL has no CREATE INDEX IF NOT EXISTS, so CREATE TABLE declares all indexes.
  @Override
  public List<String> tableElements(String suffix, List<String> columns) {
    List<String> elements = new ArrayList<>(super.tableElements(suffix, columns));
    for (TrailIndex index : FURTHER_INDEXES.getOrDefault(suffix, List.of())) {
      elements.add(
          "KEY %s (%s)".formatted(MariaText.quote(names.name(index.suffix())), index.columns()));
    }
    if (suffix.equals(TrailNames.ENTRIES)) {
      elements.set(0, elements.get(0) + " AUTO_INCREMENT");
    } else if (suffix.equals(TrailNames.SHAPE)) {
      elements.add(MysqlServer.ROW_NUMBER);
    }
    return elements;
  }

  @Override
  public Optional<String> createIndex(TrailIndex index, String table) {
    return Optional.empty();
  }

  @Override
  public List<String> afterTables() {
    return List.of(
        "CREATE TABLE IF NOT EXISTS "
            + muteKey
            + " (id INT PRIMARY KEY, secret BINARY(16) NOT NULL) ENGINE=InnoDB",
        "INSERT IGNORE INTO " + muteKey + " VALUES (1, RANDOM_BYTES(16))");
  }

  @Override
  Map<String, String> privilegeTrials() {
    return Map.of("SELECT on " + muteKey, "SELECT * FROM " + muteKey + " LIMIT 0");
  }

  @Override
  public List<String> grantsBesideTables(String user) {
    List<String> grants = new ArrayList<>(super.grantsBesideTables(user));
    grants.add("GRANT SELECT ON %s TO %s".formatted(muteKey, user));
    return grants;
  }

  // An event takes its id from a placeholder entry.
  @Override
  public List<String> grantsForSealing(String user) {
    List<String> grants = new ArrayList<>(super.grantsForSealing(user));
    grants.add("GRANT INSERT ON %s TO %s".formatted(names.sql(), user));
    return grants;
  }

  @Override
  String revoke(String privileges, String table, String user) {
    return "REVOKE IF EXISTS %s ON %s FROM %s".formatted(privileges, table, user);
  }

  // The feeds are triggers too, and are looked at before the audited tables are known.
  @Override
  public List<String> missingPrivileges(
      Connection connection, boolean writesTrail, boolean readsTrail) throws SQLException {
    List<String> missing =
        new ArrayList<>(super.missingPrivileges(connection, writesTrail, readsTrail));
    missing.addAll(missingPrivilegesForTriggers(connection, Set.of(names.schema())));
    return missing;
  }

  @Override
  public List<String> missingPrivilegesForTriggers(Connection connection, Set<String> schemas)
      throws SQLException {
    TriggerPrivilege privilege = new TriggerPrivilege(connection);
    return schemas.stream()
        .filter(schema -> !privilege.covers(schema))
        .map(schema -> "TRIGGER ON " + MariaText.quote(schema) + ".*")
        .toList();
  }

  // Without LOCK TABLES, a user who may only insert into a table cannot take its metadata lock with
  // FOR UPDATE.
  @Override
  public List<String> grantsOnSchemas(Set<String> schemas, String user) {
    return schemas.stream()
        .map(it -> "GRANT TRIGGER, LOCK TABLES ON %s.* TO %s".formatted(MariaText.quote(it), user))
        .toList();
  }

  @Override
  boolean mayHideTriggers(Connection connection, Relation table) throws SQLException {
    return !new TriggerPrivilege(connection).covers(table.schema());
  }

  @Override
  public void adoptCopy(Connection connection) throws SQLException {
    super.adoptCopy(connection);
    adoptSession(connection);
  }

  @Override
  public void adoptSession(Connection connection) throws SQLException {
    try {
      new PlaceholderEntries(names).skipIdsOfEvents(connection);
    } catch (SQLException e) {
      // Whoever holds the lock writes to the trail, and has usually moved the counter already.
      if (!MariaErrorCodes.isLockConflict(e)) {
        throw e;
      }
    }
  }

  // A client would otherwise end CREATE TRIGGER at the first semicolon in its body.
  @Override
  public String terminated(String statement) {
    return statement.startsWith("CREATE TRIGGER ")
        ? "DELIMITER ;;\n" + statement + ";;\nDELIMITER ;\n"
        : super.terminated(statement);
  }

  @Override
  int shortestLockWait() {
    return 1;
  }

  @Override
  String briefly(String lockTables) {
    return lockTables;
  }

  @Override
  public void checkServer(Connection connection) throws SQLException {
    BinaryLogCheck.refuseStatementFormat(connection);
    // Only SHOW can ask for a variable that the server may not have.
    Map<String, String> settings = new HashMap<>();
    Jdbc.listUnprepared(
            connection, OPTIONAL_SETTINGS, row -> Map.entry(row.getString(1), row.getString(2)))
        .forEach(it -> settings.put(it.getKey(), it.getValue()));
    if ("ON".equals(settings.get("enable_cascade_triggers"))) {
      throw new SQLFeatureNotSupportedException(
          "Afterimage does not support enable_cascade_triggers = ON. It records what foreign keys change itself, so triggers would record that a second time. Set it to OFF.",
          "0A000");
    } else if ("OFF".equals(settings.get("group_replication_single_primary_mode"))) {
      throw new SQLFeatureNotSupportedException(
          "Afterimage does not support Group Replication in multi-primary mode. Row locks and AUTO_INCREMENT are each member's own there, so entries' ids would not be in the order of the changes. Use single-primary mode.",
          "0A000");
    }
  }

  @Override
  public boolean isReadOnly(Connection connection) throws SQLException {
    return Jdbc.test(
        connection, "SELECT @@read_only OR @@innodb_read_only OR @@transaction_read_only");
  }
}
