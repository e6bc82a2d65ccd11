package io.afterimage.jdbc.internal.dialect.mariadb.sql;

import io.afterimage.jdbc.internal.spi.SqlFragments;

/** MariaDB's and MySQL's syntax for the SQL that shared code builds. */
public record MariaSqlFragments(Server server) implements SqlFragments {
  @Override
  public String limit(long rows) {
    return " LIMIT " + rows;
  }

  @Override
  public String nextValue(String sequence) {
    return server.nextValue(sequence);
  }

  @Override
  public String nextEntryId(String sequence) {
    return server.nextEntryId(sequence);
  }

  @Override
  public String userQuery() {
    return "SELECT " + MariaText.DB_USER;
  }

  @Override
  public String usingIndex(String index) {
    return " FORCE INDEX (" + MariaText.quote(index) + ")";
  }

  // Without the hint, InnoDB scans a small table, and so locks the gaps into which others insert.
  @Override
  public String updateByKey(String table) {
    return "UPDATE " + table + " FORCE INDEX (PRIMARY)";
  }

  @Override
  public String deleteByKey(String table) {
    return "DELETE " + table + " FROM " + table + " FORCE INDEX (PRIMARY)";
  }

  @Override
  public String unindexed(String column) {
    return column;
  }

  @Override
  public String lengthOf(String column) {
    return "OCTET_LENGTH(" + column + ")";
  }

  @Override
  public String overridingIdentity() {
    return "";
  }

  @Override
  public String forShare() {
    return server instanceof MysqlServer ? " FOR SHARE" : " LOCK IN SHARE MODE";
  }

  // ORDER BY leaves out the columns that the WHERE clause fixes. If a text column is compared in
  // another collation, the optimizer does not see that it is constant, and sorts the rows.
  @Override
  public String inIndexOrder(String fixed, String rest) {
    return rest;
  }

  // Turning autocommit on commits, but a trigger cannot detect that. Two transactions of a client
  // that bypasses the wrapper can therefore get the same id.
  @Override
  public String mayShareTransactionId() {
    return MariaText.isEntryOfOtherClient(server);
  }

  @Override
  public String timeOfInsert() {
    return MariaText.NOW;
  }

  @Override
  public String isNull(String column) {
    return column + " <=> NULL";
  }
}
