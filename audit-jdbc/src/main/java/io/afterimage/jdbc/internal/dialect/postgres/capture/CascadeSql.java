package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Cascade;
import io.afterimage.jdbc.internal.catalog.Cascade.Step;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.postgres.recording.HelperFunction;
import io.afterimage.jdbc.internal.dialect.postgres.recording.OldAndNewRow;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgEntrySql;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Generates the SQL that records the rows which a write changes through foreign keys, as with
 * {@code ON DELETE CASCADE}.
 *
 * <p>PostgreSQL runs those actions after the statement's own writes. Between the two, the rewritten
 * statement locks the child rows and opens a cursor on their old images ({@link #lockChildren}). A
 * second statement compares the cursor's rows with the tables ({@link #insertEntries}):
 *
 * <pre>{@code
 * WITH afterimage_write AS (DELETE FROM orders ... RETURNING <seeds>, ...),
 *   afterimage_walk AS (... audit_log_walk(seeds, <lock query>, ..., <image query>))
 * SELECT count(*) FROM afterimage_write;
 * WITH drained AS (SELECT * FROM audit_log_drain() ...) INSERT INTO audit_log ...
 * }</pre>
 *
 * <p>A <em>seed</em> is the number of a cascade step and the key of a parent row, as in {@code
 * {0,42}}.
 */
final class CascadeSql {
  private static final String IS_ABOVE_READ_COMMITTED =
      "pg_catalog.current_setting('transaction_isolation')"
          + PgText.EQUALS
          + "ANY ('{repeatable read,serializable}')";

  private final PgCaptureSupport support;
  private final Catalog catalog;
  private final List<Step> steps = new ArrayList<>();
  private final Map<Step, Set<Step>> nextSteps = new LinkedHashMap<>();
  // The steps that start at a table which the statement writes, each with that table.
  private final Map<Step, Relation> firstSteps = new LinkedHashMap<>();

  CascadeSql(PgCaptureSupport support, Catalog catalog, List<CapturePlanner.AuditedWrite> targets)
      throws Refusal {
    this.support = support;
    this.catalog = catalog;
    for (CapturePlanner.AuditedWrite target : targets) {
      Cascade cascade = target.cascade();
      for (Step step : cascade.first()) {
        checkKeyIsVisible(step, target.relation());
        firstSteps.put(step, target.relation());
      }
      for (Step step : cascade.steps()) {
        nextSteps
            .computeIfAbsent(step, unused -> new LinkedHashSet<>())
            .addAll(cascade.after(step));
        checkPartitions(step);
      }
    }
    steps.addAll(nextSteps.keySet());
  }

  private void checkKeyIsVisible(Step step, Relation written) throws Refusal {
    if (!Column.names(catalog.layout(written).columns()).containsAll(step.key().parentColumns())) {
      throw new Refusal(
          step.child(),
          "a foreign key cascades into it from a column that only a child table of "
              + written
              + " has",
          "Write each table by its own name, the parent with ONLY");
    }
  }

  // Finding an updated row's new version needs privileges on the partition that holds it.
  private void checkPartitions(Step step) throws Refusal {
    if (step.effect() == ChangeKind.UPDATE && catalog.forCascades(step.child()) != null) {
      for (Relation part : catalog.objects().withDescendants(step.child())) {
        if (part.partition() && catalog.layout(part).whyUnlockable() != null) {
          throw new Refusal(
              step.child(),
              "a foreign key updates it, and the database user lacks rights on its partition "
                  + part,
              "Grant SELECT and UPDATE on the partitions");
        }
      }
    }
  }

  boolean isEmpty() {
    return steps.isEmpty();
  }

  /**
   * An expression for RETURNING: an array with a seed for each foreign key that acts on this row's
   * change.
   */
  Sql seeds(Cascade cascade, OldAndNewRow rows) {
    List<Sql> seeds = new ArrayList<>();
    for (Step step : cascade.first()) {
      UnaryOperator<String> seed = row -> seed(step, row);
      Sql before = rows.before(seed);
      UnaryOperator<String> partition = row -> row + ".tableoid::pg_catalog.text";
      Sql applies =
          step.cause() == ChangeKind.UPDATE
              ? Sql.of(rows.after(seed), PgText.NOT_EQUALS, before)
              : actsOnMoves(step)
                  ? PgText.isDistinct(rows.after(partition), rows.before(partition))
                  : Sql.of(rows.after(seed), " IS NULL");
      seeds.add(Sql.of("CASE WHEN ", applies, " THEN ", before, " END"));
    }
    return Sql.of("ARRAY[", Sql.join(", ", seeds), "]");
  }

  /**
   * Whether a delete step also fires for an UPDATE that moves the parent row to another partition.
   */
  boolean actsOnMoves(Step step) {
    return step.cause() == ChangeKind.DELETE
        && catalog.objects().get(step.key().parent()).partition();
  }

  /** An expression for the seed of this step and parent row. */
  String seed(Step step, String row) {
    return step.key().parentColumns().stream()
        .map(column -> row + "." + Sql.quote(column) + "::pg_catalog.text COLLATE pg_catalog.\"C\"")
        .collect(
            Collectors.joining(
                ", ", "ARRAY['" + steps.indexOf(step) + "', ", "]::pg_catalog.text"));
  }

  /**
   * A WITH query that locks the child rows and opens the cursor. It is an INSERT of no rows,
   * because the server runs a data-modifying WITH query even if nothing reads it.
   *
   * @param seeds a query that returns the seeds
   */
  String lockChildren(String seeds) {
    String lock =
        affectedRows(true)
            + " SELECT pg_catalog.count(*)::pg_catalog.text OPERATOR(pg_catalog.||) ':' OPERATOR(pg_catalog.||) pg_catalog.sum(pg_catalog.hashtextextended(pg_catalog.concat(step, ':', rel, tid), 0))::pg_catalog.text FROM hit WHERE "
            + String.join(" AND ", guards());
    boolean oneLevel = nextSteps.values().stream().allMatch(Set::isEmpty);
    String walk =
        support
            .functions()
            .call(
                HelperFunction.WALK,
                "seeds",
                "CASE WHEN %s THEN %s ELSE %s END"
                    .formatted(
                        IS_ABOVE_READ_COMMITTED,
                        PgText.literal(tableLocksAndGuards()),
                        PgText.literal(lock)),
                "" + oneLevel,
                PgText.literal(oldImagesQuery()));
    return "afterimage_walk AS (INSERT INTO %s (id) SELECT 0 FROM (SELECT pg_catalog.array_remove(pg_catalog.array_agg(seed), NULL) FROM (%s) s (seed)) s (seeds) WHERE CASE WHEN pg_catalog.cardinality(seeds) OPERATOR(pg_catalog.>) 0 THEN %s END)"
        .formatted(support.entries().auditTable(), seeds, walk);
  }

  /**
   * Replaces the locking query above READ COMMITTED. There, locking a child row that another
   * transaction has deleted since the snapshot would fail, while the cascade just skips it. No row
   * lock is needed: such a child stays visible and so gets no entry, and the cascade itself fails
   * on any other newer row.
   */
  private String tableLocksAndGuards() {
    Stream<String> tableLocks =
        children().map(child -> "NOT EXISTS (SELECT FROM ONLY " + child.sql() + " WHERE false)");
    return Stream.concat(tableLocks, guards().stream())
        .collect(Collectors.joining(" AND ", "SELECT '' WHERE ", ""));
  }

  /**
   * The statement that follows the write, and inserts an entry for each child row that has changed.
   */
  Sql insertEntries() {
    List<String> branches = new ArrayList<>();
    for (Relation child : auditedChildren()) {
      AuditedTable table = Objects.requireNonNull(catalog.forCascades(child));
      String moved =
          support
              .functions()
              .refuse("a foreign key moved a row of " + child + " to another partition");
      branches.add(
          """
          SELECT %s, d.old_row, d.old_key, d.old_masked, n.image, n.key, n.masked, d.ordinality FROM drained d
          LEFT JOIN LATERAL (SELECT %s FROM %s c WHERE c.tableoid OPERATOR(pg_catalog.=) d.relation AND c.ctid OPERATOR(pg_catalog.=) d.after OFFSET 0)
            n (image, key, masked) ON true
          WHERE d.source OPERATOR(pg_catalog.=) %s AND CASE WHEN n.key IS NOT NULL THEN d.after OPERATOR(pg_catalog.<>) d.before
            WHEN d.doomed THEN true
            WHEN EXISTS (SELECT FROM %s c WHERE c.tableoid OPERATOR(pg_catalog.=) d.relation AND c.ctid OPERATOR(pg_catalog.=) d.before OFFSET 0) THEN false
            WHEN d.doomed IS NULL THEN true ELSE %s END"""
              .formatted(
                  PgEntrySql.tableValues(table, "true"),
                  support.rowImages().imageKeyAndMasked(table, "c"),
                  PgText.ownRows(child),
                  childIndex(child),
                  PgText.ownRows(child),
                  moved));
    }
    return Sql.of(
        "WITH drained AS (SELECT * FROM "
            + support.functions().call(HelperFunction.DRAIN)
            + " WITH ORDINALITY) ",
        support
            .entries()
            .insert(Sql.of(String.join(" UNION ALL ", branches)), PgEntrySql.BOUND_CONTEXT),
        " ORDER BY e.ordinality");
  }

  // The cursor's query. The column doomed is true for a row that will be deleted and false for one
  // that will be updated. It is NULL if one foreign key would delete the row and another update it.
  private String oldImagesQuery() {
    List<String> branches = new ArrayList<>();
    for (Relation child : auditedChildren()) {
      branches.add(
          """
          SELECT %s, f.rel, f.tid, f.doomed, o.*, f.place FROM found f,
            LATERAL (SELECT %s FROM %s c WHERE c.tableoid OPERATOR(pg_catalog.=) f.rel AND c.ctid OPERATOR(pg_catalog.=) f.tid OFFSET 0) o WHERE f.step OPERATOR(pg_catalog.=) ANY (ARRAY[%s])"""
              .formatted(
                  childIndex(child),
                  support
                      .rowImages()
                      .imageKeyAndMasked(Objects.requireNonNull(catalog.forCascades(child)), "c"),
                  PgText.ownRows(child),
                  stepIndexes(step -> step.child().equals(child))));
    }
    return """
        %s, found AS (SELECT pg_catalog.min(step) AS step, rel, tid,
          CASE WHEN pg_catalog.bool_and(deletes) THEN true WHEN NOT pg_catalog.bool_or(deletes) THEN false END AS doomed,
          pg_catalog.min(place) AS place
          FROM (SELECT *, step OPERATOR(pg_catalog.=) ANY (ARRAY[%s]) AS deletes, pg_catalog.row_number() OVER () AS place FROM hit) h GROUP BY rel, tid)
        SELECT source, rel, tid, doomed, image, key, masked
        FROM (%s) i (source, rel, tid, doomed, image, key, masked, place) ORDER BY place"""
        .formatted(
            affectedRows(false),
            stepIndexes(step -> step.effect() == ChangeKind.DELETE),
            String.join(" UNION ALL ", branches));
  }

  /** A recursive WITH query, {@code hit}, of all child rows that cascade from the seeds in $1. */
  private String affectedRows(boolean lock) {
    List<String> starts = new ArrayList<>();
    firstSteps.forEach(
        (step, parent) -> {
          List<String> values = new ArrayList<>();
          for (String column : step.key().parentColumns()) {
            values.add(
                "s.seed["
                    + (values.size() + 2)
                    + "]::"
                    + catalog.layout(parent).column(column).type());
          }
          starts.add(
              "SELECT c.* FROM (SELECT s::pg_catalog.text[] FROM pg_catalog.unnest($1) s WHERE s OPERATOR(pg_catalog.~~) '{%s,%%' OFFSET 0) s (seed), LATERAL (%s) c"
                  .formatted(steps.indexOf(step), childRows(step, "", values, lock)));
        });
    List<String> continuations = new ArrayList<>();
    nextSteps.forEach(
        (from, next) -> {
          String parent =
              ", %s p WHERE h.step OPERATOR(pg_catalog.=) %s AND p.tableoid OPERATOR(pg_catalog.=) h.rel AND p.ctid OPERATOR(pg_catalog.=) h.tid"
                  .formatted(PgText.ownRows(from.child()), steps.indexOf(from));
          for (Step step : next) {
            List<String> values =
                step.key().parentColumns().stream()
                    .map(column -> "p." + Sql.quote(column))
                    .toList();
            continuations.add("SELECT * FROM (" + childRows(step, parent, values, lock) + ") c");
          }
        });
    String recursion =
        continuations.isEmpty()
            ? ""
            : " UNION SELECT n.* FROM hit h, LATERAL ("
                + String.join(" UNION ALL ", continuations)
                + ") n";
    return "WITH RECURSIVE hit (step, rel, tid) AS (("
        + String.join(" UNION ALL ", starts)
        + ")"
        + recursion
        + ")";
  }

  private String childRows(Step step, String parent, List<String> values, boolean lock) {
    boolean changesKey =
        step.effect() == ChangeKind.DELETE || !nextSteps.getOrDefault(step, Set.of()).isEmpty();
    List<String> matches = new ArrayList<>();
    for (int i = 0; i < values.size(); i++) {
      String child = "c." + Sql.quote(step.key().childColumns().get(i));
      matches.add(step.key().comparison(i, values.get(i), child));
    }
    return "SELECT %s, c.tableoid, c.ctid FROM %s c%s %s %s"
        .formatted(
            steps.indexOf(step),
            PgText.ownRows(step.child()),
            parent.isEmpty() ? " WHERE" : parent + " AND",
            String.join(" AND ", matches),
            lock ? (changesKey ? "FOR UPDATE OF c" : "FOR NO KEY UPDATE OF c") : "OFFSET 0");
  }

  /** The guard of each table that the cascade changes. */
  List<String> guards() {
    return children()
        .map(child -> support.functions().guard(child.sql(), child, catalog.layout(child)))
        .toList();
  }

  private Stream<Relation> children() {
    return steps.stream().map(Step::child).distinct();
  }

  private List<Relation> auditedChildren() {
    return children().filter(child -> catalog.forCascades(child) != null).toList();
  }

  private int childIndex(Relation child) {
    return auditedChildren().indexOf(child);
  }

  private String stepIndexes(Predicate<Step> test) {
    return Stream.concat(Stream.of(-1), steps.stream().filter(test).map(steps::indexOf))
        .map(String::valueOf)
        .collect(Collectors.joining(", "));
  }
}
