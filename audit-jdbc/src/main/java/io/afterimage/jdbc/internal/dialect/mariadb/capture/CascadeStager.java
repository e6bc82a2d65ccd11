package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Cascade.Step;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.ForeignKey;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;

/**
 * Locks and stages every row that a cascade from the already staged rows can reach, level by level.
 * MariaDB does not report cascaded changes, so they are found by comparing these rows after the
 * write.
 */
final class CascadeStager {
  // InnoDB itself rejects a deeper cascade.
  private static final int MAX_DEPTH = 16;

  private final StagingTable staging;
  private final AffectedTables tables;
  private final boolean replaces;
  // The steps that decide the new locators of their children.
  private final List<Step> keyChangingSteps = new ArrayList<>();
  private final Map<Step, Sql> childQueries = new LinkedHashMap<>();

  /**
   * {@code conditions} gives, for each step, the SQL condition under which a parent row {@code p}
   * triggers it. {@code replaces} is true for a REPLACE, whose deleted rows have successors.
   */
  CascadeStager(
      StagingTable staging, AffectedTables tables, boolean replaces, Function<Step, Sql> conditions)
      throws Refusal {
    this.staging = staging;
    this.tables = tables;
    this.replaces = replaces;
    for (Step step : tables.steps()) {
      AffectedTable child = tables.get(step.child());
      List<Column> columns = child.columns(step.key().childColumns());
      childQueries.put(step, Sql.of(children(step) + " AND ", conditions.apply(step)));
      if (child.locator().isUnique()
          ? copiesKey(step) && !Collections.disjoint(columns, child.locator().columns())
          : child.locator().kind() == RowLocator.Kind.PREDICTION) {
        checkParentIsFollowed(step);
        keyChangingSteps.add(step);
      }
    }
    // A row that one foreign key updates and another deletes is gone.
    keyChangingSteps.sort(Comparator.comparing(step -> step.effect() == ChangeKind.DELETE));
  }

  private static boolean copiesKey(Step step) {
    return step.cause() == ChangeKind.UPDATE && step.key().onUpdate() == ForeignKey.Action.CASCADE;
  }

  // Otherwise a parent's new locator could find several rows with different referenced values.
  private void checkParentIsFollowed(Step step) throws Refusal {
    AffectedTable parent = tables.parent(step);
    RowLocator locator = parent.locator();
    if (!locator.isUnique()
        && step.cause() == ChangeKind.UPDATE
        && !parent.columns(step.key().parentColumns()).stream()
            .allMatch(it -> locator.columns().contains(it) || locator.hashed().contains(it))) {
      throw NewKeyPredictor.unpredictableKey(parent);
    }
  }

  /**
   * A FROM clause that joins the staged parents {@code s}, through their rows {@code p}, to their
   * children {@code c}.
   */
  private String children(Step step) {
    AffectedTable parent = tables.parent(step);
    return " FROM %s%s%s WHERE @@foreign_key_checks AND s.slot = %s"
        .formatted(
            StagingTable.rowsOf(staging.copy(0)),
            parent.joinByLocator("s.locator", "p"),
            tables.joinChildren(step),
            parent.slot());
  }

  /**
   * Stages the children of the rows that are staged for {@code roots}, their children, and so on.
   * Returns all tables that have staged rows.
   */
  Set<AffectedTable> stageChildren(CaptureExecution run, Set<AffectedTable> roots)
      throws SQLException {
    Set<AffectedTable> all = new HashSet<>(roots);
    Set<AffectedTable> level = roots;
    for (int depth = 0; !level.isEmpty() && depth < MAX_DEPTH; depth++) {
      Set<AffectedTable> next = new HashSet<>();
      if (childQueries.keySet().stream().map(tables::parent).anyMatch(level::contains)) {
        staging.fillCopy(run, 0, "s.depth = " + depth);
      }
      for (Map.Entry<Step, Sql> source : childQueries.entrySet()) {
        AffectedTable child = tables.get(source.getKey().child());
        if (level.contains(tables.parent(source.getKey()))
            && run.update(
                    Sql.of(
                        staging.insert(true, child, "c", depth + 1, child.locator().of("c")),
                        source.getValue(),
                        " AND s.depth = " + depth + " FOR UPDATE"))
                > 0) {
          next.add(child);
        }
      }
      all.addAll(next);
      level = next;
    }
    for (Step step : keyChangingSteps) {
      staging.fillCopy(run, 0, "s.slot = " + tables.parent(step).slot());
      // Remember each child's parent in a link row, for updateNewLocators. A link row has the
      // child's digest, and the parent's digest in its locator column.
      run.update(
          Sql.of(
              "%s (%s) SELECT %s, 0, %s, s.digest"
                  .formatted(
                      staging.insertIgnore(),
                      String.join(", ", StagingTable.LOCATOR_COLUMNS),
                      linkSlot(step),
                      tables.get(step.child()).digest("c")),
              Objects.requireNonNull(childQueries.get(step)),
              " FOR UPDATE"));
    }
    return all;
  }

  private int linkSlot(Step step) {
    return tables.all().size() + keyChangingSteps.indexOf(step);
  }

  /**
   * After the write, sets {@code new_locator} for the children whose locator a cascade has changed.
   * A parent's key may have changed in the same way, so this takes one round for each step.
   */
  void updateNewLocators(CaptureExecution run) throws SQLException {
    for (int round = 0; round < keyChangingSteps.size(); round++) {
      for (Step step : keyChangingSteps) {
        staging.fillCopy(run, 0, "s.slot = " + linkSlot(step));
        staging.fillCopy(run, 1, "s.slot = " + tables.parent(step).slot());
        run.update(newLocatorUpdate(step));
      }
    }
  }

  private String newLocatorUpdate(Step step) {
    AffectedTable parent = tables.parent(step);
    AffectedTable child = tables.get(step.child());
    List<Column> columns = child.columns(step.key().childColumns());
    List<Column> referenced = parent.columns(step.key().parentColumns());
    Sql moved =
        child
            .locator()
            .withParts(
                "c.new_locator",
                column ->
                    columns.contains(column) && copiesKey(step)
                        ? RowLocator.part(
                            column, MariaText.column("p", referenced.get(columns.indexOf(column))))
                        : columns.contains(column)
                            ? Sql.of("'N'")
                            : child.locator().partOf(column, "c.new_locator"));
    return Sql.fill(
        "UPDATE ${links} link STRAIGHT_JOIN ${parents} s ON s.slot = ${parent} AND s.digest = link.locator"
            + "${join} STRAIGHT_JOIN ${stage} c ON c.slot = ${child} AND c.digest = link.digest"
            + " SET c.new_locator = ${moved} WHERE link.slot = ${link}${condition}"
            + (step.cause() == ChangeKind.DELETE ? " AND c.depth > 0" : ""),
        Map.of(
            "stage",
            staging.name(),
            "links",
            staging.copy(0),
            "parents",
            staging.copy(1),
            "parent",
            Integer.toString(parent.slot()),
            "child",
            Integer.toString(child.slot()),
            "link",
            Integer.toString(linkSlot(step)),
            "join",
            copiesKey(step) ? parent.joinByLocator("s.new_locator", "p") : "",
            "condition",
            copiesKey(step) ? "" : " AND " + hasLostParent(step),
            "moved",
            step.effect() == ChangeKind.DELETE ? "c.locator" : moved.text()));
  }

  /**
   * A condition that the staged parent {@code s} no longer has the values of its child {@code c}.
   */
  private String hasLostParent(Step step) {
    AffectedTable parent = tables.parent(step);
    AffectedTable child = tables.get(step.child());
    List<Column> columns = child.columns(step.key().childColumns());
    List<Column> referenced = parent.columns(step.key().parentColumns());
    StringBuilder same = new StringBuilder(parent.locator().matches("p", "s.new_locator").text());
    for (int i = 0; step.cause() == ChangeKind.UPDATE && i < columns.size(); i++) {
      String value = MariaText.column("p", referenced.get(i));
      same.append(" AND ")
          .append(child.locator().equalsPart(value, columns.get(i), "c.locator").text());
    }
    return "(%s(SELECT COUNT(*) FROM %s WHERE %s LOCK IN SHARE MODE) = 0)"
        .formatted(replaces ? "s.depth = 0 OR " : "", parent.withLocatorIndex("p"), same);
  }
}
