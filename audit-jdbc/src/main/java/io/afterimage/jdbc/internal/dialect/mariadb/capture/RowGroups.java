package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import java.sql.SQLException;

/**
 * Copies groups of rows of a table without a unique key to temporary tables, once before a write
 * and once after it, and pairs the two copies. A group is the rows with one {@link RowLocator
 * locator}.
 *
 * <p>A copied row has its {@code position} in the order of reading, the digest of its group in
 * {@code grp}, its own {@code digest}, and its image. {@code partner} is the position of the same
 * row in the other copy.
 */
final class RowGroups {
  /** The temporary tables' names. They are separate because MySQL can open each only once. */
  record Tables(String groups, String before, String after, String pairs) {}

  static final MariaImageSql BEFORE = MariaImageSql.storedIn("b.image_");
  static final MariaImageSql AFTER = MariaImageSql.storedIn("a.image_");

  private static final String LOCK = " LOCK IN SHARE MODE";
  // From this slot downwards, the staging table holds the values to look up in each table's index.
  private static final int FIRST_INDEX_SLOT = -100;
  // target is the group in which a row is expected after the write. selected is true if the
  // statement's own condition has chosen the row.
  private static final String COPY_COLUMNS =
      "slot INT NOT NULL, position BIGINT UNSIGNED NOT NULL, grp BINARY(16), digest BINARY(16),"
          + " image_key LONGBLOB, image_row LONGBLOB, image_masked LONGBLOB, image_rest LONGBLOB,"
          + " partner BIGINT UNSIGNED, target BINARY(16), selected BOOL NOT NULL DEFAULT FALSE,"
          + " changed BOOL NOT NULL DEFAULT FALSE, UNIQUE (position), KEY (digest)";

  private final CaptureServices services;
  private final AffectedTable table;
  private final Tables names;

  RowGroups(CaptureServices services, AffectedTable table) {
    this.services = services;
    this.table = table;
    this.names = services.staging().groupTables();
  }

  /** The first copy, with the alias {@code b}. */
  String before() {
    return names.before + " b";
  }

  /** The second copy, with the alias {@code a}. */
  String after() {
    return names.after + " a";
  }

  /** A WHERE clause for this table's rows in the copy with this alias. */
  String where(String alias) {
    return " WHERE " + alias + ".slot = " + table.slot();
  }

  /**
   * Adds the groups with these locators.
   *
   * @param from a FROM clause's content, over which {@code locator} is evaluated
   * @param early whether {@link #copyBefore} is still to come
   */
  void add(CaptureExecution run, String locator, String from, boolean early) throws SQLException {
    run.createOnce(
        names.groups,
        "slot INT NOT NULL, digest BINARY(16), locator LONGBLOB, early BOOL, UNIQUE (slot, digest)");
    run.createOnce(names.before, COPY_COLUMNS);
    run.createOnce(names.after, COPY_COLUMNS);
    run.createOnce(
        names.pairs, "round INT, one BIGINT UNSIGNED, other BIGINT UNSIGNED, KEY (round)");
    run.update(
        "INSERT IGNORE INTO %s SELECT %s, %s, %s, %s FROM %s"
            .formatted(
                names.groups,
                table.slot(),
                StagingTable.digest(locator),
                locator,
                early,
                from + LOCK));
  }

  /** Locks and copies the rows of the groups. */
  void copyBefore(CaptureExecution run, String lock) throws SQLException {
    copy(run, names.before, lock);
  }

  /** Copies them again. A row that another transaction has locked is none of the write's. */
  void copyAfter(CaptureExecution run) throws SQLException {
    copy(run, names.after, services.server().forShareSkipLocked());
  }

  private void copy(CaptureExecution run, String target, String lock) throws SQLException {
    StagingTable staging = services.staging();
    RowLocator locator = table.locator();
    String group = StagingTable.digest(locator.of("t"));
    String rows = table.withLocatorIndex("t") + " WHERE";
    if (locator.indexed() > 0) {
      // Each value is looked up once, however many groups share it.
      int slot = FIRST_INDEX_SLOT - table.slot();
      run.update(
          staging.insertNew(
                  slot, "SUBSTRING_INDEX(g.locator, ',', " + (locator.indexed() + 1) + ")")
              + " FROM "
              + names.groups
              + " g"
              + where("g")
              + LOCK);
      rows =
          "%s STRAIGHT_JOIN %s ON %s WHERE s.slot = %s AND"
              .formatted(
                  staging.rows(),
                  table.withLocatorIndex("t"),
                  locator.indexedPart().matches("t", "s.locator").text(),
                  slot);
    }
    MariaImageSql image = table.audited() == null ? MariaImageSql.ABSENT : table.image("t");
    // UUID_SHORT counts up.
    run.update(
        ("INSERT INTO %s (slot, position, grp, digest, image_key, image_row, image_masked, image_rest)"
                + " SELECT %s, UUID_SHORT(), %s, %s, %s FROM %s %s")
            .formatted(
                target,
                table.slot(),
                group,
                table.digest("t"),
                String.join(", ", image.parts()),
                rows,
                StagingTable.hasDigest(names.groups, table, group) + lock));
  }

  /**
   * Among the rows without a partner, pairs the n-th old row that has some value with the n-th new
   * row that has it. On either side, a NULL value leaves a row out.
   *
   * @param oldValue an expression over {@code b}
   * @param oldOrder the order of the old rows that have the same value
   * @param newValue an expression over {@code a}
   */
  void pair(CaptureExecution run, String oldValue, String oldOrder, String newValue)
      throws SQLException {
    String numbered =
        "(SELECT position, %1$s v, ROW_NUMBER() OVER (PARTITION BY %1$s ORDER BY %2$s) n FROM %3$s"
            + " AND partner IS NULL AND %1$s IS NOT NULL"
            + LOCK
            + ")";
    // UUID_SHORT has given the old row the lower position.
    int pairs =
        insertPairs(
            run,
            "MIN(position), MAX(position) FROM (%s UNION ALL %s) sides GROUP BY v, n HAVING COUNT(*) = 2"
                .formatted(
                    numbered.formatted(oldValue, oldOrder, before() + where("b")),
                    numbered.formatted(newValue, "position", after() + where("a"))));
    run.update(
        ("UPDATE %s STRAIGHT_JOIN %s ON a.position = p.other SET b.partner = p.other,"
                + " a.partner = p.one, b.changed = a.digest <> b.digest WHERE p.round = %s")
            .formatted(joinPairs(), after(), pairs));
  }

  /**
   * Sets {@code selected} to false for all but the first so many of each set of equal old rows, as
   * the staging table counts them.
   */
  void limitSelection(CaptureExecution run) throws SQLException {
    int pairs =
        insertPairs(
            run,
            ("position, NULL FROM (SELECT position, s.copies, ROW_NUMBER() OVER (PARTITION BY b.digest"
                    + " ORDER BY changed DESC, position) n FROM %s AND selected%s) numbered WHERE n > copies")
                .formatted(withStagedRows() + where("b"), LOCK));
    run.update("UPDATE " + joinPairs() + " SET b.selected = FALSE WHERE p.round = " + pairs);
  }

  /** Joins the old rows {@code b} to the staged rows {@code s} that equal them. */
  String withStagedRows() {
    return "%s STRAIGHT_JOIN %s s ON s.slot = b.slot AND s.digest = b.digest"
        .formatted(before(), services.staging().name());
  }

  // Returns the number that tells the new rows of the pairs table from its earlier ones.
  private int insertPairs(CaptureExecution run, String query) throws SQLException {
    int round = run.nextNumber();
    run.update("INSERT INTO " + names.pairs + " SELECT " + round + ", " + query);
    return round;
  }

  private String joinPairs() {
    return names.pairs + " p STRAIGHT_JOIN " + before() + " ON b.position = p.one";
  }

  /** The new rows {@code a} without a partner, in the groups that have been copied twice. */
  String unexpectedRows() {
    return "%s STRAIGHT_JOIN %s g ON g.slot = a.slot AND g.digest = a.grp%s AND a.partner IS NULL AND g.early"
        .formatted(after(), names.groups, where("a"));
  }
}
