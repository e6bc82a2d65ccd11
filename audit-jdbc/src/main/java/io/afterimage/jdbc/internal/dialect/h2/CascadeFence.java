package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.catalog.Cascade.Step;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Holds a cascade to the rows that have been read, where no {@link UndoLog} can tell afterwards
 * which it reached. The write takes a snapshot of the children, which H2's cascade then reads too,
 * and first makes sure that it has no child but the known ones.
 */
final class CascadeFence {
  private static final String NEW_CHILD = "AI001";
  private static final String SNAPSHOT_ENDED = "AI002";
  // A trigger's or a function's own statement ends the one that called it, and so the snapshot.
  private static final String STILL_RUNNING =
      "EXISTS (" + H2Session.ofThisSession("1") + " AND EXECUTING_STATEMENT IS NOT NULL)";

  /** The parents from which one step starts, and how many children they have in all. */
  private static final class Family {
    private final List<Row> parents = new ArrayList<>();
    private long children;
  }

  private final CascadeGraph graph;
  private final Map<Step, Family> families = new LinkedHashMap<>();

  CascadeFence(CascadeGraph graph) {
    this.graph = graph;
  }

  /** The children must be locked, so that none can leave and make room for another. */
  void add(Step step, Row parent, int children) {
    Family family = families.computeIfAbsent(step, unused -> new Family());
    family.parents.add(parent);
    family.children += children;
  }

  /** The condition of a write to these rows. */
  String condition(List<Row> written) {
    String among = StoredTable.among(written);
    if (families.isEmpty()) {
      return among;
    }
    String allKnown =
        families.entrySet().stream()
            .map(family -> count(family.getKey(), family.getValue()))
            .collect(Collectors.joining(" AND "));
    String isLaterRow = StoredTable.ROW_ID + " <> " + written.get(0).id();
    return among + " AND " + once(isLaterRow, allKnown, NEW_CHILD);
  }

  private String count(Step step, Family family) {
    List<Column> childKey = graph.childColumns(step);
    List<Column> parentKey = graph.parentColumns(step);
    String matches =
        IntStream.range(0, childKey.size())
            .mapToObj(i -> "C." + childKey.get(i).sql() + " = P." + parentKey.get(i).sql())
            .collect(Collectors.joining(" AND "));
    return "(SELECT SUM((SELECT COUNT(*) FROM %s C WHERE %s)) FROM %s P WHERE %s) = %s"
        .formatted(
            graph.child(step).sql(),
            matches,
            graph.parent(step).sql(),
            StoredTable.among(family.parents),
            family.children);
  }

  /** What the write must take a snapshot of. */
  TablesRead widen(TablesRead own) {
    if (families.isEmpty()) {
      return own;
    }
    return own.and(
        families.keySet().stream()
            .flatMap(step -> Stream.of(graph.parent(step).relation(), step.child()))
            .toList(),
        once("ROWNUM() > 1", STILL_RUNNING, SNAPSHOT_ENDED));
  }

  private static String once(String isLaterRow, String required, String state) {
    return "CASE WHEN %s THEN TRUE WHEN %s THEN TRUE ELSE SIGNAL('%s', '') IS NULL END"
        .formatted(isLaterRow, required, state);
  }

  /** The exception to throw in place of the write's. */
  SQLException translate(SQLException failure) {
    if (NEW_CHILD.equals(failure.getSQLState())) {
      return new StaleCatalog(true);
    }
    return SNAPSHOT_ENDED.equals(failure.getSQLState())
        ? refusal("a trigger or a function runs SQL in the middle of it")
        : failure;
  }

  /** For a write whose cascade cannot be held. */
  Refusal refusal(String because) {
    return graph
        .root()
        .refusal(
            "over TCP, its cascade could reach a new child unseen, because " + because,
            "Use a plain UPDATE or DELETE, or capture: trigger for the children");
  }
}
