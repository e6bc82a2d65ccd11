package io.afterimage.jdbc.internal.catalog;

import io.afterimage.AuditConfigException;
import io.afterimage.Capture;
import io.afterimage.Operation;
import io.afterimage.internal.ChangeTableRule;
import io.afterimage.internal.NamePattern;
import io.afterimage.internal.NearestName;
import io.afterimage.internal.TableRule;
import io.afterimage.jdbc.internal.catalog.AuditedTable.Problem;
import io.afterimage.jdbc.internal.scan.Change;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Applies the configuration to one table's columns. */
final class ColumnSelector {
  private final Relation relation;
  private final Layout layout;
  private final TableRule rule;
  private final List<NamePattern> masks;

  /** The first rule decides, but the masks of all apply. */
  ColumnSelector(Relation relation, Layout layout, List<TableRule> rules) {
    this.relation = relation;
    this.layout = layout;
    this.rule = rules.get(0);
    this.masks = rules.stream().flatMap(each -> each.mask().stream()).toList();
  }

  /** What one of the {@code earlier} shapes hides stays hidden. */
  AuditedTable select(MaskMemory memory, List<StoredShape> earlier, Capture capture) {
    List<Column> key = key();
    List<Column> listed = layout.columns().stream().filter(this::isMasked).toList();
    Set<Column> suspect =
        new HashSet<>(masks.isEmpty() ? Set.of() : memory.unproven(relation, layout, listed));
    suspect.addAll(memory.perhapsExcluded(relation, layout));
    Predicate<Column> included =
        c -> isIncluded(c) && earlier.stream().noneMatch(shape -> shape.excludes(c.name()));
    Set<Column> hidden = new HashSet<>(listed);
    earlier.forEach(shape -> hidden.addAll(memory.maskedBy(shape, layout)));
    layout.columns().stream().filter(included.negate()).forEach(hidden::add);
    key.forEach(hidden::remove);
    Set<Column> heirs = memory.follow(relation, layout, hidden);
    suspect.addAll(hidden);
    suspect.addAll(heirs);
    List<Column> masked =
        layout.columns().stream()
            .filter(
                c ->
                    listed.contains(c)
                        || (suspect.contains(c) && included.test(c) && !key.contains(c)))
            .toList();
    List<Column> recorded =
        layout.columns().stream()
            .filter(c -> !masked.contains(c) && (included.test(c) || key.contains(c)))
            .toList();
    return new AuditedTable(
        relation,
        layout,
        key,
        recorded,
        masked,
        changes(rule.operations()),
        rule.skipUnchanged(),
        masks.isEmpty()
            && rule.include().isEmpty()
            && rule.exclude().stream().noneMatch(name -> name.wildcard() || name.optional()),
        capture,
        Shape.of(relation, layout, rule.operations(), rule.skipUnchanged(), key, recorded, masked),
        problem(key, heirs, memory, earlier));
  }

  static Set<Change> changes(Set<Operation> operations) {
    Set<Change> changes = EnumSet.noneOf(Change.class);
    operations.forEach(operation -> changes.add(Change.valueOf(operation.name())));
    if (changes.contains(Change.DELETE)) {
      changes.add(Change.TRUNCATE);
    }
    return changes;
  }

  /** Fails on a column that does not exist, and on a key column that would be hidden. */
  void check(AuditedTable table) {
    ChangeTableRule changeTable = rule.changeTable();
    List<NamePattern> copied = changeTable == null ? List.of() : changeTable.columns();
    String fault =
        fault(
            Stream.of(rule.include(), rule.exclude(), masks, rule.key(), copied)
                .flatMap(List::stream)
                .toList());
    if (fault != null) {
      throw new AuditConfigException(fault);
    }
    for (NamePattern name : copied) {
      if (named(name).stream()
          .anyMatch(
              column ->
                  !table.key().contains(column) && (isMasked(column) || !isIncluded(column)))) {
        throw new AuditConfigException(
            "%s: \"%s\" is masked or excluded in %s, so the change table cannot have it."
                .formatted(name.location(), name.text(), relation));
      }
    }
  }

  private @Nullable Problem problem(
      List<Column> key, Set<Column> heirs, MaskMemory memory, List<StoredShape> earlier) {
    if (layout.columns().isEmpty() && layout.unfit() != null) {
      return layout.unfit();
    }
    List<NamePattern> required = new ArrayList<>();
    // Once the masks have been seen to fit, a column that goes missing was dropped or renamed.
    if (!memory.knows(relation)) {
      required.addAll(masks);
      // Without a shape, nothing tells under which name an excluded column may be there.
      if (earlier.isEmpty() && memory.precedesMigrations(relation)) {
        required.addAll(rule.exclude());
      }
    }
    required.addAll(rule.key());
    String fault = fault(required);
    if (fault != null) {
      return new Problem(
          fault, "Correct the configuration, or end the name in ? if it is optional");
    } else if (key.isEmpty()) {
      return new Problem(
          "it has no primary key",
          "Add one, or name the columns that identify a row under \"key\"");
    } else if (key.stream().anyMatch(column -> memory.wasMasked(relation, column, heirs))) {
      return new Problem("a masked column has become part of its key", "Restart the application");
    }
    return layout.unfit();
  }

  private @Nullable String fault(List<NamePattern> required) {
    for (NamePattern name : required) {
      boolean mayBeAbsent = name.optional() || (name.wildcard() && !rule.include().contains(name));
      if (!mayBeAbsent && named(name).isEmpty()) {
        List<String> names = Column.names(layout.columns());
        return "%s: table %s has no column \"%s\".%s"
            .formatted(
                name.location(), relation, name.text(), NearestName.hint(name.text(), names));
      }
    }
    for (Column column : key()) {
      for (NamePattern name : Stream.concat(masks.stream(), rule.exclude().stream()).toList()) {
        if (masks.contains(name) ? name.matches(column.name()) : named(name).contains(column)) {
          return "%s: \"%s\" would hide %s, a key column of %s. Key columns cannot be hidden."
              .formatted(name.location(), name.text(), column.name(), relation);
        }
      }
    }
    return null;
  }

  private List<Column> key() {
    return rule.key().isEmpty()
        ? layout.primaryKeyColumns()
        : rule.key().stream().flatMap(name -> named(name).stream()).distinct().toList();
  }

  private boolean isMasked(Column column) {
    return masks.stream().anyMatch(mask -> mask.matches(column.name()));
  }

  private boolean isIncluded(Column column) {
    return (rule.include().isEmpty() || isAmong(column, rule.include()))
        && !isAmong(column, rule.exclude());
  }

  private boolean isAmong(Column column, List<NamePattern> names) {
    return names.stream()
        .anyMatch(name -> name.matches(column.name()) && named(name).contains(column));
  }

  /** Letter case decides only between columns that differ in nothing else. */
  private List<Column> named(NamePattern name) {
    List<Column> exact =
        layout.columns().stream().filter(c -> c.name().equals(name.text())).toList();
    return exact.isEmpty()
        ? layout.columns().stream().filter(column -> name.matches(column.name())).toList()
        : exact;
  }
}
