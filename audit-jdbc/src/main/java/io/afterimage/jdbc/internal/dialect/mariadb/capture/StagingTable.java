package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import io.afterimage.jdbc.internal.scan.Sql;
import java.sql.SQLException;
import java.util.List;

/**
 * Builds the SQL for the session's temporary table that holds the old images of the rows that a
 * statement may change. Staging them on the server keeps them out of the Java heap, and creating a
 * temporary table does not commit. Its columns are:
 *
 * <ul>
 *   <li>{@code slot}: which {@link AffectedTable} the row belongs to.
 *   <li>{@code depth}: 0 for the statement's own rows, and 1 or more for the levels of a cascade. A
 *       new row has -1.
 *   <li>{@code locator} and {@code digest}: the row's {@link RowLocator locator}, and its {@link
 *       AffectedTable#digest digest}, which can be indexed.
 *   <li>{@code copies}: how many equal rows the statement has selected, in a table without a unique
 *       key.
 *   <li>{@code new_locator}: the locator that the row should have after the write.
 *   <li>{@code old_*}: the {@link MariaImageSql#parts parts} of the old image.
 * </ul>
 */
public final class StagingTable {
  /** The old image in a staged row with the alias {@code s}. */
  static final MariaImageSql OLD_IMAGE = MariaImageSql.storedIn("s.old_");

  /** The columns of a row that has a locator but no image. */
  static final List<String> LOCATOR_COLUMNS = List.of("slot", "depth", "digest", "locator");

  private final Server server;
  private final String name;
  private final List<String> copies;
  private final RowGroups.Tables groupTables;

  public StagingTable(Server server, TrailNames names) {
    this.server = server;
    this.name = names.sql("_stage");
    this.groupTables =
        new RowGroups.Tables(
            names.sql("_groups"), names.sql("_before"), names.sql("_after"), names.sql("_pairs"));
    this.copies =
        server.reopensTemporaryTables()
            ? List.of(name, name)
            : List.of(names.sql("_stage1"), names.sql("_stage2"));
  }

  RowGroups.Tables groupTables() {
    return groupTables;
  }

  public String name() {
    return name;
  }

  /**
   * Creates the table, or replaces it with an empty one. That is faster than DELETE, because InnoDB
   * never purges a temporary table's deleted rows.
   */
  public List<String> create() {
    return create(name);
  }

  private List<String> create(String table) {
    return server.recreateTemporaryTable(
        table,
        "slot INT NOT NULL, depth INT NOT NULL, digest BINARY(16), locator LONGBLOB,"
            + " new_locator LONGBLOB, old_key LONGBLOB, old_row LONGBLOB, old_masked LONGBLOB,"
            + " old_rest LONGBLOB, copies BIGINT NOT NULL DEFAULT 1 INVISIBLE, UNIQUE (slot, digest)");
  }

  /**
   * A name by which a statement can read the staged locators a second or third time. MySQL lets it
   * name a temporary table only once, so there this is a copy, which {@link #fillCopy} must
   * precede.
   */
  String copy(int index) {
    return copies.get(index);
  }

  void fillCopy(CaptureExecution run, int index, String condition) throws SQLException {
    if (!server.reopensTemporaryTables()) {
      run.runAll(create(copy(index)));
      run.update(
          "INSERT INTO %1$s (%2$s) SELECT %2$s FROM %3$s WHERE %4$s FOR SHARE"
              .formatted(
                  copy(index),
                  String.join(", ", LOCATOR_COLUMNS) + ", new_locator",
                  rows(),
                  condition));
    }
  }

  static String digest(String locator) {
    return "UNHEX(LEFT(SHA2(" + locator + ", 256), 32))";
  }

  /** A condition that a temporary table, such as this one, has the digest in the table's slot. */
  static String hasDigest(String temporaryTable, AffectedTable table, String digest) {
    // RAND keeps MariaDB from reusing the result for the row 'a' when it comes to the row 'A'.
    return "(SELECT COUNT(*)%s FROM %s afterimage WHERE afterimage.slot = %s AND afterimage.digest = %s LOCK IN SHARE MODE) > 0"
        .formatted(
            table.locator().isUnique() ? "" : " + 0 * RAND()",
            temporaryTable,
            table.slot(),
            digest);
  }

  /** An INSERT ... SELECT that stages rows, up to but not including its FROM clause. */
  Sql insert(boolean ignore, AffectedTable table, String row, int depth, Object newLocator) {
    return insert(ignore, "", table, row, depth, newLocator);
  }

  /** The same, with a WITH clause for the query. */
  Sql insert(
      boolean ignore, Object with, AffectedTable table, String row, int depth, Object newLocator) {
    String locator = table.locator().of(row);
    MariaImageSql image = table.audited() == null ? MariaImageSql.ABSENT : table.image(row);
    return Sql.of(
        "INSERT " + (ignore ? "IGNORE " : "") + "INTO " + name + " ",
        with,
        " SELECT ",
        table.slot() + ", " + depth + ", " + table.digest(row) + ", " + locator + ", ",
        newLocator,
        ", " + String.join(", ", image.parts()));
  }

  /**
   * The ending for an {@link #insert} that may find equal rows, or one row twice in a join. If a
   * join predicts two different new keys, {@code new_locator} becomes NULL, and the write is later
   * refused.
   */
  String onDuplicateRow(boolean joined) {
    return "ON DUPLICATE KEY UPDATE %1$s = %1$s + 1".formatted(name + ".copies")
        + (joined
            ? ", %1$s = IF(%1$s <=> VALUES(%1$s), %1$s, NULL)".formatted(name + ".new_locator")
            : "");
  }

  /** An INSERT ... SELECT that stages the locators of new rows, up to its FROM clause. */
  String insertNew(int slot, String locator) {
    return "%s (%s) SELECT %s, -1, %s, %s"
        .formatted(
            insertIgnore(), String.join(", ", LOCATOR_COLUMNS), slot, digest(locator), locator);
  }

  /** The start of an INSERT, up to its list of columns. */
  String insertIgnore() {
    return "INSERT IGNORE INTO " + name;
  }

  /**
   * The table for a FROM clause, with the alias {@code s}. The hint makes the server read the rows
   * in the order in which they were staged.
   */
  String rows() {
    return rowsOf(name);
  }

  /** As {@link #rows()}, for a {@link #copy}. */
  static String rowsOf(String table) {
    return table + " s IGNORE INDEX (slot)";
  }

  /**
   * Like {@link #rows()}, followed by a WHERE clause for one slot, to which AND may be appended.
   */
  String rows(int slot) {
    return rows() + " WHERE s.slot = " + slot;
  }
}
