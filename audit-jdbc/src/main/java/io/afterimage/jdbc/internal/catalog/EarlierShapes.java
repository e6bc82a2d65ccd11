package io.afterimage.jdbc.internal.catalog;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.NamePattern;
import io.afterimage.internal.TableRule;
import io.afterimage.jdbc.internal.scan.Sql;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * How tables were audited before this start. While migrations run, the configuration may use names
 * that the tables do not have yet, so what was recorded or hidden before stays so.
 *
 * @param shapes for each table, the shapes that were last in use, the latest last
 * @param audited the tables that were still being audited
 */
public record EarlierShapes(Map<TableId, List<StoredShape>> shapes, Set<TableId> audited) {
  public static final EarlierShapes NONE = new EarlierShapes(Map.of(), Set.of());
  private static final String ORIGIN = "the stored shape";

  boolean wasAudited(Relation relation) {
    return relation.isTable()
        && !relation.temporary()
        && !relation.partition()
        && audited.contains(TableId.of(relation));
  }

  /**
   * Reconstructs the table's rule in the earlier configuration. It masks nothing: {@link
   * HiddenColumnRule} does that.
   */
  TableRule ruleFor(Relation relation, TableLayout layout) {
    List<StoredShape> own = requireNonNull(shapes.get(TableId.of(relation)));
    StoredShape last = own.get(own.size() - 1);
    boolean hasOwnKey =
        !last.keyless()
            && layout.candidateKeys().stream()
                .limit(1)
                .map(Column::names)
                .noneMatch(last.key()::equals)
            && Column.names(layout.columns()).containsAll(last.key());
    return new TableRule(
        null,
        NamePattern.parse("*", ORIGIN),
        List.of(),
        List.of(),
        List.of(),
        hasOwnKey ? last.key().stream().map(EarlierShapes::literal).toList() : List.of(),
        Set.copyOf(last.operations()),
        last.skipUnchanged(),
        null,
        null,
        false,
        null,
        true,
        null,
        0);
  }

  private static NamePattern literal(String name) {
    return NamePattern.parse(Sql.quote(name), ORIGIN);
  }

  /**
   * The table's earlier shapes. For a table that was not audited, it adds those of missing tables
   * that hid columns, since it may be one of them renamed.
   */
  List<StoredShape> of(
      Relation relation, TableLayout layout, ObjectIndex objects, boolean hidesColumns) {
    List<StoredShape> own = shapes.getOrDefault(TableId.of(relation), List.of());
    if (wasAudited(relation)) {
      return own;
    }
    List<String> columns = Column.names(layout.columns());
    Stream<StoredShape> renamed =
        audited.stream()
            .filter(table -> objects.table(table) == null)
            .flatMap(table -> requireNonNull(shapes.get(table)).stream())
            .filter(shape -> shape.recorded().size() < shape.types().size())
            .filter(shape -> hidesColumns || columns.stream().anyMatch(shape::hides));
    return Stream.concat(own.stream(), renamed).toList();
  }
}
