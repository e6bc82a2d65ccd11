package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Cascade.Step;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.dialect.mariadb.capture.RowLocator.Kind;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.ShowCreateTable;
import io.afterimage.jdbc.internal.dialect.mariadb.values.ColumnEncoding;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Chooses the {@link RowLocator} for one statement and a table without a unique key. The locator
 * should use the index that the statement uses, so that the library reads and locks no more rows.
 *
 * <p>InnoDB keeps rows that are equal in an index in the order of a hidden row id, which an UPDATE
 * preserves. So if the write leaves that index alone, {@link Kind#POSITION} follows any change. If
 * it changes the index, as {@code SET doc = 2 WHERE doc = 1} does, {@link Kind#PREDICTION} is
 * needed. Where the new values cannot be predicted, another index or a table scan has to do.
 */
final class LocatorChooser {
  private final Catalog catalog;
  private final Command command;
  private final Relation relation;
  private final TableLayout layout;
  private final ShowCreateTable definition;
  private final List<Write> writes;
  private final List<Step> stepsInto;
  private final List<Column> referenced;
  private final Set<Column> changed = new HashSet<>();
  // The changed columns whose new values can be computed for each row.
  private final Set<Column> predictable = new HashSet<>();
  // The changed columns that get the same value in all changed rows.
  private final Set<Column> uniform = new HashSet<>();

  /** {@code writes} are the command's writes of this table, and {@code steps} all its cascades. */
  LocatorChooser(
      Catalog catalog, Command command, Relation relation, List<Write> writes, Set<Step> steps) {
    this.catalog = catalog;
    this.command = command;
    this.relation = relation;
    this.layout = catalog.layout(relation);
    this.definition = ShowCreateTable.of(layout);
    this.writes = writes;
    this.stepsInto = steps.stream().filter(step -> step.child().equals(relation)).toList();
    this.referenced =
        columns(
            steps.stream()
                .filter(step -> catalog.objects().get(step.key().parent()).equals(relation))
                .flatMap(step -> step.key().parentColumns().stream()));
    changed.addAll(
        columns(
            stepsInto.stream()
                .filter(step -> step.effect() == ChangeKind.UPDATE)
                .flatMap(step -> step.key().childColumns().stream())));
    predictable.addAll(changed);
    for (Column column : AffectedTable.storedColumns(layout)) {
      for (Write write : writes) {
        if (write instanceof Write.Update) {
          classify(write, column);
        } else if (write.changes().contains(ChangeKind.INSERT)
            && isDecidedOnInsert(catalog, relation, column)) {
          changed.add(column);
        }
      }
    }
  }

  private List<Column> columns(Stream<String> names) {
    return names.map(name -> AffectedTable.column(layout, name)).distinct().toList();
  }

  /** Whether AUTO_INCREMENT or a trigger may decide the column's value in a new row. */
  static boolean isDecidedOnInsert(Catalog catalog, Relation table, Column column) {
    return column.is(Column.Trait.IDENTITY)
        || triggerMaySet(catalog, table, ChangeKind.INSERT, column);
  }

  static boolean triggerMaySet(Catalog catalog, Relation table, ChangeKind event, Column column) {
    return catalog.objects().triggersOf(table).stream()
        .filter(trigger -> trigger.fires(Trigger.Timing.BEFORE_ROW, event))
        .anyMatch(trigger -> trigger.code().maySet(Identifier.key(column.name())));
  }

  private void classify(Write update, Column column) {
    Write.Assignment assignment = ExpressionTraits.lastAssignment(update, column);
    if (triggerMaySet(catalog, relation, ChangeKind.UPDATE, column)) {
      changed.add(column);
    } else if (assignment != null) {
      changed.add(column);
      boolean joined = RowSelection.of(catalog, command).joined();
      if (NewKeyPredictor.isPredictable(catalog, command, update, column, joined)) {
        predictable.add(column);
      }
      if (isSameForAllRows(assignment.value(), joined)) {
        uniform.add(column);
      }
    } else if (column.is(Column.Trait.SET_ON_UPDATE)) {
      changed.add(column);
      uniform.add(column);
    }
  }

  private boolean isSameForAllRows(TokenSpan value, boolean joined) {
    return !joined
        && !ExpressionTraits.isVolatile(value)
        && !ExpressionTraits.usesVariable(value)
        && !ExpressionTraits.callsRoutine(catalog, value)
        && !value.mentions("DEFAULT", "IGNORE", "SYSDATE", "LAST_INSERT_ID")
        && layout.columns().stream().noneMatch(it -> value.mentionsName(Identifier.key(it.name())));
  }

  /** After a failed attempt, it does without predictions, and uses only indexes of plain types. */
  RowLocator choose(boolean isRetry) throws Refusal {
    List<ShowCreateTable.Index> unique =
        definition.indexes().stream().filter(ShowCreateTable.Index::unique).toList();
    if (unique.size() == 1 && writes.stream().anyMatch(Write::isUpsert)) {
      // A row that an upsert updates has no NULL there. One that it inserts with NULL is not found.
      return RowLocator.ofKey(columns(unique.get(0).columns().stream()));
    }
    boolean updates = writes.stream().anyMatch(Write.Update.class::isInstance);
    boolean canPredict =
        changed.stream().allMatch(it -> predictable.contains(it) || uniform.contains(it))
            && !(updates
                && (writes.size() > 1
                    || !stepsInto.isEmpty()
                    || ExpressionTraits.ignoresErrors(writes.get(0))));
    boolean movesRows =
        updates && changed.stream().anyMatch(it -> definition.mayPartitionBy(it.name()));
    if (movesRows && !canPredict) {
      throw new Refusal(
          relation,
          "it has no unique key, and its rows may move to another partition with values that cannot be told beforehand",
          "Assign constants or parameters, or use capture: trigger");
    }
    // Positions shift when rows go, and a cascade needs the new values of its parents.
    boolean mustPredict =
        !changed.isEmpty()
            && canPredict
            && (movesRows || mayLoseRows() || !Collections.disjoint(referenced, changed));
    boolean mayPredict = mustPredict || (canPredict && !isRetry);
    Predicate<Column> isFixed =
        it -> !changed.contains(it) && !(it.is(Column.Trait.GENERATED) && !onlyDeletes());
    Predicate<Column> isKnown = isFixed.or(it -> mayPredict && predictable.contains(it));
    List<RowLocator> candidates = new ArrayList<>();
    for (ShowCreateTable.Index index : definition.indexes()) {
      List<Column> all = columns(index.columns().stream());
      List<Column> known = all.stream().takeWhile(isKnown).toList();
      if (!index.searchable()
          || (isRetry && !known.stream().allMatch(ColumnEncoding::comparesExactly))) {
        continue;
      }
      if (!mustPredict && all.stream().allMatch(isFixed)) {
        candidates.add(locator(Kind.POSITION, all));
      } else if (mayPredict && !known.isEmpty() && (mustPredict || relevance(known) > 0)) {
        candidates.add(locator(Kind.PREDICTION, known));
      }
    }
    return candidates.stream()
        .max(
            Comparator.<RowLocator>comparingInt(it -> relevance(it.indexedColumns()))
                .thenComparing(it -> it.kind() == Kind.POSITION)
                .thenComparingInt(it -> selectivity(it.indexedColumns())))
        .orElseGet(() -> locator(mustPredict ? Kind.PREDICTION : Kind.POSITION, List.of()));
  }

  private boolean onlyDeletes() {
    return changed.isEmpty() && writes.stream().allMatch(Write.Delete.class::isInstance);
  }

  private boolean mayLoseRows() {
    return writes.stream().anyMatch(write -> write.changes().contains(ChangeKind.DELETE))
        || stepsInto.stream().anyMatch(step -> step.effect() == ChangeKind.DELETE);
  }

  private RowLocator locator(Kind kind, List<Column> indexed) {
    List<Column> stored = AffectedTable.storedColumns(layout);
    // A prediction can be wrong, so none is made that is not needed.
    Stream<Column> predicted =
        stored.stream()
            .filter(it -> kind == Kind.PREDICTION && predictable.contains(it))
            .filter(it -> !uniform.contains(it) || referenced.contains(it));
    Stream<Column> foreignKeys = cascadeColumns().stream().filter(it -> kind == Kind.PREDICTION);
    return new RowLocator(
        kind,
        Stream.of(indexed.stream(), predicted, foreignKeys).flatMap(it -> it).distinct().toList(),
        indexed.size(),
        stored.stream().filter(it -> !changed.contains(it)).toList());
  }

  private List<Column> cascadeColumns() {
    return columns(stepsInto.stream().flatMap(step -> step.key().childColumns().stream()));
  }

  /** How much the statement seems to use an index that starts with these columns. */
  private int relevance(List<Column> index) {
    return index.stream().mapToInt(this::relevance).takeWhile(it -> it > 0).sum();
  }

  private int relevance(Column column) {
    if (cascadeColumns().contains(column)) {
      return 2;
    } else if (writes.isEmpty() || writes.get(0).changes().contains(ChangeKind.INSERT)) {
      return 0;
    }
    RowSelection selection = RowSelection.of(catalog, command);
    TokenSpan clauses = selection.where().upTo(selection.limit().end());
    String name = Identifier.key(column.name());
    if (isEquated(clauses, name) || isEquated(selection.source(), name)) {
      return 2;
    }
    return clauses.mentionsName(name) || selection.source().mentionsName(name) ? 1 : 0;
  }

  private static boolean isEquated(TokenSpan text, String name) {
    return text.anywhere(
        at -> text.isName(at, name) && (text.is(at + 1, '=') || text.is(at + 1, "IN")));
  }

  /** A guess at how few rows have the same values: a foreign key has fewer than a status. */
  private int selectivity(List<Column> index) {
    List<String> names = Column.names(index);
    if (referenced.contains(index.get(0))) {
      return 3;
    } else if (definition.indexes().stream()
        .anyMatch(it -> it.unique() && it.columns().equals(names))) {
      return 2;
    }
    return definition.foreignKeyColumns().stream().anyMatch(key -> key.contains(names.get(0)))
        ? 1
        : 0;
  }
}
