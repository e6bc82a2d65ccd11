package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.scan.Span;
import io.afterimage.jdbc.internal.scan.Splice;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.Execution;
import io.afterimage.jdbc.internal.spi.Outcome;
import io.afterimage.jdbc.internal.spi.Refusal;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A write that sets off foreign-key actions. Its rows are locked first, to find their children. */
final class CascadeCapture implements WriteCapture {
  /** Makes the capture of the write itself, given the rows that it may change. */
  private interface OwnCapture {
    WriteCapture of(List<Row> locked) throws Refusal;
  }

  /** Makes the capture of the write with one more edit, which must be made after its own. */
  interface EditedCapture {
    WriteCapture of(UnaryOperator<Splice> edit) throws Refusal;
  }

  private final CascadeGraph graph;
  private final Write write;
  private final Sql lock;
  private final OwnCapture own;

  private CascadeCapture(CascadeGraph graph, Write write, Sql lock, OwnCapture own) {
    this.graph = graph;
    this.write = write;
    this.lock = lock;
    this.own = own;
  }

  /** UPDATE or DELETE: only the lock evaluates its condition, and it is held to the locked rows. */
  static WriteCapture restricting(
      CascadeGraph graph, Write write, Span where, Span limit, EditedCapture capture) {
    Write.Head head = write.head();
    Span afterVerb = head.whole().skip(1).upTo(head.target());
    Sql lock =
        Sql.of(
            "SELECT ",
            afterVerb.is(0, "TOP") ? afterVerb.slice(0, afterVerb.next(1)) : "",
            " " + graph.root().idAndColumns(graph.root().rowName(head)) + " FROM ",
            head.target(),
            where.isEmpty() ? " " : Sql.of(" WHERE ", where, " "),
            // H2 ignores the ORDER BY of an UPDATE.
            limit.skip(limit.find("LIMIT", "FETCH")),
            " FOR UPDATE");
    return new CascadeCapture(
        graph,
        write,
        lock,
        locked ->
            capture.of(
                text ->
                    where.isEmpty()
                        ? text.replace(limit.start(), "WHERE ", among(locked))
                        : text.replace(where, among(locked))));
  }

  /** Only a list of constants is searched in less than linear time, and only a range is indexed. */
  private static String among(List<Row> rows) {
    List<Long> ids = rows.stream().map(Row::id).sorted().toList();
    if (ids.isEmpty()) {
      return "FALSE";
    }
    return "%1$s BETWEEN %2$s AND %3$s AND %1$s IN (%4$s)"
        .formatted(
            StoredTable.ROW_ID,
            ids.get(0),
            ids.get(ids.size() - 1),
            ids.stream().map(String::valueOf).collect(Collectors.joining(", ")));
  }

  /** MERGE or UPDATE ... FROM: every row that the join finds is locked, and it runs as it is. */
  static WriteCapture joining(
      CascadeGraph graph, Write write, Span source, Span on, WriteCapture capture) throws Refusal {
    StoredTable root = graph.root();
    if (Stream.of(source, on)
        .anyMatch(
            s -> s.mentions("NEXT", "NEXTVAL", "SET", "INSERT", "UPDATE", "DELETE", "MERGE"))) {
      throw root.refusal(
          "to follow a foreign key, a source that has side effects would have to be read twice",
          "Use a plain UPDATE or DELETE");
    }
    Sql lock =
        Sql.of(
            "SELECT " + root.idAndColumns(root.rowName(write.head())) + " FROM ",
            write.head().target(),
            ", ",
            source,
            on.isEmpty() ? "" : Sql.of(" WHERE ", on),
            " FOR UPDATE");
    WriteCapture checked = graph.returnsToRoot() ? aloneIfItCascades(graph, capture) : capture;
    return new CascadeCapture(graph, write, lock, locked -> checked);
  }

  /** H2 cascades after each row of a join, so the next may already have been changed unseen. */
  private static WriteCapture aloneIfItCascades(CascadeGraph graph, WriteCapture capture) {
    return (execution, changes) -> {
      List<RowChange> own = new ArrayList<>();
      Outcome outcome = capture.run(execution, changes.observedBy(own::add));
      if (own.size() > 1 && own.stream().anyMatch(graph::isSetOffBy)) {
        throw graph
            .root()
            .refusal(
                "it writes several rows by a join, and a foreign key cascades back into the table",
                "Use a plain UPDATE or DELETE");
      }
      return outcome;
    };
  }

  @Override
  public Outcome run(Execution execution, RowChange.Listener changes) throws SQLException {
    // An error in the caller's text must not be lost with the clauses that are replaced.
    execution.checkText(write.head().whole());
    List<Row> locked;
    try (PreparedStatement query = execution.prepare(lock)) {
      locked = RowLookup.read(execution, query);
    }
    return new CascadeWatch(graph, execution, locked).around(own.of(locked), changes);
  }
}
