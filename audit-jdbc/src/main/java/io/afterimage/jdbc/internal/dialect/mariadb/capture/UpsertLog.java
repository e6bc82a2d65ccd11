package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Makes the update branch of an upsert log each row that it reaches, on a server without RETURNING.
 * An extra first assignment appends the old row to a JSON array in a session variable. Locking the
 * rows beforehand would lock the gaps for absent keys, and concurrent upserts would deadlock.
 */
final class UpsertLog {
  // Appending copies the whole array, so the cost grows with the square of its size.
  private static final int MAX_BYTES = 4 << 20;
  private static final String LOG = "@afterimage_upserts";
  private static final String BEFORE = "@afterimage_identity";
  private static final String MOVED = "@afterimage_moved";
  private static final String AS_JSON = "CONVERT(CONCAT(" + LOG + ", ']') USING utf8mb4)";
  private static final List<String> MEMBERS =
      List.of("attempted", "locator", "k", "image", "masked", "rest");

  private final StagingTable staging;
  private final AffectedTable table;
  private final Sql updateBranch;

  UpsertLog(StagingTable staging, Write.Insert write, AffectedTables tables) throws Refusal {
    this.staging = staging;
    this.table = tables.writtenBy(write);
    String row = write.head().rowName();
    RowLocator locator = table.locator();
    List<String> values = new ArrayList<>();
    values.add(
        locator
            .ofParts(row, it -> RowLocator.part(it, "VALUES(" + MariaText.column(row, it) + ")"))
            .text());
    values.add(locator.of(row));
    table.image(row).parts().forEach(part -> values.add("HEX(" + part + ")"));
    String longer =
        "IF(LENGTH(%1$s) > %2$s, NULL, CONCAT(%1$s, ',[\"', %3$s, '\"]'))"
            .formatted(LOG, MAX_BYTES, String.join(", '\",\"', ", values));
    // The rows are read again by these columns, and no cascade is followed.
    String identity =
        MariaImageSql.digests(
            Stream.of(
                    locator.columns(),
                    table.autoIncrement().stream().toList(),
                    tables.referencedColumns(table))
                .flatMap(List::stream)
                .distinct()
                .toList(),
            row);
    String carrier = MariaText.column(row, table.selfAssignableColumn(write));
    String assignment = carrier + " = IF(%s < 0, " + carrier + ", " + carrier + ")";
    this.updateBranch =
        Sql.of(
            assignment.replace(
                "%s",
                "LENGTH("
                    + LOG
                    + " := "
                    + longer
                    + ") + LENGTH("
                    + BEFORE
                    + " := CAST("
                    + identity
                    + " AS BINARY))"),
            ", ",
            write.updateBranch(),
            ", ",
            assignment.replace(
                "%s",
                "(" + MOVED + " := " + MOVED + " + " + MariaText.differ(BEFORE, identity) + ")"));
  }

  /** The application's assignments, between those that fill the log. */
  Sql updateBranch() {
    return updateBranch;
  }

  void begin(CaptureExecution run) throws SQLException {
    run.update("SET " + LOG + " = _binary'[[]', " + BEFORE + " = _binary'-', " + MOVED + " = 0");
  }

  /** After the write, returns how often the update branch has run. */
  long size(CaptureExecution run) throws SQLException {
    List<Long> counts =
        run.list(
                Sql.of("SELECT IFNULL(JSON_LENGTH(" + AS_JSON + "), 0) - 1, " + MOVED + " LIMIT 1"),
                row -> List.of(row.getLong(1), row.getLong(2)))
            .get(0);
    if (counts.get(0) < 0) {
      throw table.refusal(
          "ON DUPLICATE KEY UPDATE changes over " + (MAX_BYTES >> 21) + " MB of rows",
          "Split the statement");
    } else if (counts.get(1) > 0) {
      throw table.refusal(
          "ON DUPLICATE KEY UPDATE changes a key, or a column from which a foreign key cascades",
          "Change that column with UPDATE");
    }
    return counts.get(0);
  }

  /** Stages the keys of the source's rows for which the update branch has not run. */
  void stageInserted(CaptureExecution run, SourceCopy source) throws SQLException {
    String both =
        "(SELECT CAST(%s AS BINARY) l, 1 n FROM %s FOR SHARE) UNION ALL (SELECT CAST(attempted AS BINARY), -1 FROM %s)"
            .formatted(table.locator().of(SourceCopy.ROW), source.rowsWithOwnKeys(), entries());
    run.update(
        "%s FROM (SELECT ANY_VALUE(l) l FROM (%s) each_row GROUP BY %s HAVING SUM(n) > 0) inserted"
            .formatted(
                staging.insertNew(table.slot(), "l"), both, StagingTable.digest("each_row.l")));
  }

  /** Stages the first old image of each row, except of those that are already staged as new. */
  void stageUpdated(CaptureExecution run) throws SQLException {
    run.update(
        "%s SELECT %s, 0, %s, e.locator, e.locator, UNHEX(k), UNHEX(image), UNHEX(masked), UNHEX(rest) FROM %s"
            .formatted(
                staging.insertIgnore(), table.slot(), StagingTable.digest("e.locator"), entries()));
  }

  private static String entries() {
    return MEMBERS.stream()
        .map(it -> it + " LONGTEXT CHARSET ascii PATH '$[" + MEMBERS.indexOf(it) + "]'")
        .collect(
            Collectors.joining(
                ", ", "JSON_TABLE(" + AS_JSON + ", '$[1 to last]' COLUMNS (", ")) e"));
  }
}
