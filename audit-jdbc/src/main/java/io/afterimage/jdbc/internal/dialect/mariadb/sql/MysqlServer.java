package io.afterimage.jdbc.internal.dialect.mariadb.sql;

import io.afterimage.jdbc.internal.spi.common.Supervisor;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.ToIntFunction;

/** MySQL, which has no sequences, and compound statements only inside stored code. */
public record MysqlServer(SqlModeSyntaxes syntaxes) implements Server {
  /**
   * A primary key for a table that has no use for one, because {@code sql_require_primary_key} may
   * demand it. Its values ascend, and unlike AUTO_INCREMENT it leaves LAST_INSERT_ID() alone.
   */
  public static final String ROW_NUMBER =
      "afterimage_row BIGINT UNSIGNED NOT NULL DEFAULT (UUID_SHORT()) INVISIBLE PRIMARY KEY";

  private static final String SHOW_CREATE_TABLE = "SHOW CREATE TABLE ";
  private static final String SHOWS_GENERATED_KEYS =
      "show_gipk_in_create_table_and_information_schema";
  // What the output of SHOW CREATE TABLE depends on.
  private static final Map<String, String> NEUTRAL_SETTINGS =
      Map.of(
          "sql_mode",
          "''",
          "time_zone",
          "'+00:00'",
          "character_set_results",
          "NULL",
          "sql_quote_show_create",
          "1",
          "show_create_table_verbosity",
          "0",
          SHOWS_GENERATED_KEYS,
          "1");

  @Override
  public String name() {
    return "MySQL";
  }

  @Override
  public String withSettings(Map<String, String> settings, String statement) {
    StringJoiner hint = new StringJoiner(" ", " /*+ ", " */").setEmptyValue("");
    settings.forEach((name, value) -> hint.add("SET_VAR(" + name + " = " + value + ")"));
    int afterVerb = statement.indexOf(' ');
    return statement.substring(0, afterVerb) + hint + statement.substring(afterVerb);
  }

  @Override
  public List<List<String>> runAll(
      Connection connection, List<String> statements, Supervisor supervisor) throws SQLException {
    if (statements.stream().noneMatch(sql -> sql.startsWith(SHOW_CREATE_TABLE))) {
      return runEach(connection, statements, supervisor);
    }
    return withSessionSettings(
        connection, NEUTRAL_SETTINGS, () -> runEach(connection, statements, supervisor));
  }

  @Override
  public <T> T showingAllColumns(Connection connection, SqlWork<T> reading) throws SQLException {
    return withSessionSettings(connection, Map.of(SHOWS_GENERATED_KEYS, "1"), reading);
  }

  // For settings and statements that the SET_VAR hint does not cover.
  private static <T> T withSessionSettings(
      Connection connection, Map<String, String> settings, SqlWork<T> work) throws SQLException {
    StringJoiner set = new StringJoiner(", ", "SET ", "");
    StringJoiner reset = new StringJoiner(", ", "SET ", "");
    settings.forEach(
        (name, value) -> {
          set.add("@afterimage_" + name + " = @@" + name).add("@@" + name + " = " + value);
          reset.add("@@" + name + " = @afterimage_" + name);
        });
    Jdbc.execute(connection, set.toString());
    try (Cleanup restore = () -> Jdbc.execute(connection, reset.toString())) {
      return work.run();
    }
  }

  private static List<List<String>> runEach(
      Connection connection, List<String> statements, Supervisor supervisor) throws SQLException {
    List<List<String>> rows = new ArrayList<>();
    for (String statement : statements) {
      rows.addAll(FirstRows.of(connection, statement, supervisor));
    }
    return rows;
  }

  // It waits only while DDL commits.
  @Override
  public String showCreateTable(String table, boolean waits) {
    return SHOW_CREATE_TABLE + table;
  }

  // The views read the data dictionary, and lock no table.
  @Override
  public String withoutWaiting(String query) {
    return query;
  }

  @Override
  public String warningCountQuery() {
    return "SHOW COUNT(*) WARNINGS";
  }

  @Override
  public String forShareSkipLocked() {
    return " FOR SHARE SKIP LOCKED";
  }

  // Only MariaDB's driver makes that mistake.
  @Override
  public String inTransaction() {
    return "TRUE";
  }

  // From 9.6, SHA1 and MD5 need a component.
  @Override
  public String hash(String text) {
    return "SHA2(" + text + ", 256)";
  }

  @Override
  public List<String> recreateTemporaryTable(String name, String columns) {
    return List.of(
        "DROP TEMPORARY TABLE IF EXISTS " + name,
        "CREATE TEMPORARY TABLE " + name + " (" + columns + ", " + ROW_NUMBER + ") ENGINE=InnoDB");
  }

  @Override
  public boolean reopensTemporaryTables() {
    return false;
  }

  // UUID_SHORT counts up from the server's id and start time. The remainder is exact as a double,
  // as a snapshot's ids and JSON readers need, and keeps servers with neighbouring ids far apart.
  @Override
  public String nextValue(String sequence) {
    return "CAST(UUID_SHORT() MOD 9000000000000000 AS SIGNED)";
  }

  // The column is AUTO_INCREMENT.
  @Override
  public String nextEntryId(String sequence) {
    return "NULL";
  }

  @Override
  public String muteObject() {
    return "_mute_key";
  }

  @Override
  public String claimMuting(String table, String variable) {
    return "(" + variable + " := " + secretIn(table) + ")";
  }

  @Override
  public String hasClaimedMuting(String table, String variable) {
    return "IF("
        + variable
        + " IS NULL, NULL, NULLIF("
        + variable
        + " = "
        + secretIn(table)
        + ", 0))";
  }

  // A plain query would start the transaction's snapshot.
  private static String secretIn(String table) {
    return "(SELECT secret FROM " + table + " WHERE id = 1 FOR SHARE)";
  }

  @Override
  public List<String> replaceTrigger(String name, String definition) {
    return List.of(
        "SET @afterimage_sql_mode = @@sql_mode, sql_mode = 'STRICT_ALL_TABLES'",
        "DROP TRIGGER IF EXISTS " + name,
        "CREATE TRIGGER " + name + " " + definition,
        "SET sql_mode = @afterimage_sql_mode");
  }

  @Override
  public boolean triggersSeeSkippedRows() {
    return false;
  }

  @Override
  public HexFormat jsonEscapeDigits() {
    return HexFormat.of();
  }

  /** The sum of these counters of SHOW SESSION STATUS. */
  public static long sumOfCounters(Connection connection, String... names) throws SQLException {
    return sumOfCounters(connection, name -> 1, names);
  }

  /** The same, with each counter multiplied by the weight of its name. */
  public static long sumOfCounters(
      Connection connection, ToIntFunction<String> weight, String... names) throws SQLException {
    String show =
        "SHOW SESSION STATUS WHERE Variable_name IN ('" + String.join("', '", names) + "')";
    SqlWork<List<Long>> reading =
        () ->
            Jdbc.list(
                connection, show, row -> weight.applyAsInt(row.getString(1)) * row.getLong(2));
    List<Long> values = reading.run();
    // SHOW obeys sql_select_limit, and has no LIMIT clause.
    if (values.size() < names.length) {
      values =
          withSessionSettings(connection, Map.of("sql_select_limit", "" + names.length), reading);
    }
    return values.stream().reduce(0L, Long::sum);
  }
}
