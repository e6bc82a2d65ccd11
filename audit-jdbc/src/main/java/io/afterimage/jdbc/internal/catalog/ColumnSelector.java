package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Capture;
import io.afterimage.Operation;
import io.afterimage.internal.ChangeTableRule;
import io.afterimage.internal.NamePattern;
import io.afterimage.internal.NearestName;
import io.afterimage.internal.Problems;
import io.afterimage.internal.TableRule;
import io.afterimage.jdbc.internal.catalog.AuditedTable.Problem;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides from the configuration which of one table's columns are recorded, masked or excluded, and
 * which form its key.
 */
final class ColumnSelector {
  private static final Logger LOG = LoggerFactory.getLogger(ColumnSelector.class);

  private final Relation relation;
  private final TableLayout layout;
  private final TableRule rule;
  private final List<NamePattern> masks;

  /** The first of the rules decides the options, but the masks of all apply. */
  ColumnSelector(Relation relation, TableLayout layout, List<TableRule> rules) {
    this.relation = relation;
    this.layout = layout;
    this.rule = rules.get(0);
    this.masks = rules.stream().flatMap(each -> each.mask().stream()).toList();
  }

  boolean hidesColumns() {
    return !masks.isEmpty() || !rule.include().isEmpty() || !rule.exclude().isEmpty();
  }

  AuditedTable select(HiddenColumnRule hiddenColumns, Capture capture, boolean coversChildTables) {
    List<Column> declaredKey = declaredKey();
    Set<Column> hidden = new HashSet<>(layout.columns());
    hidden.removeIf(c -> declaredKey.contains(c) || (isIncluded(c) && !isMasked(c)));
    boolean lacksHidden =
        !configurationErrors(Stream.concat(masks.stream(), rule.exclude().stream()).toList())
            .isEmpty();
    HiddenColumnRule.Decision decision =
        hiddenColumns.apply(
            relation,
            layout,
            new HiddenColumnRule.Configured(declaredKey, hidden, !masks.isEmpty(), lacksHidden));
    List<Column> key =
        declaredKey.isEmpty()
            ? hiddenColumns.chooseKey(visibleUniqueKeys(), decision)
            : declaredKey;
    if (decision.masksAll()) {
      LOG.warn(
          "The masked or excluded columns of {} may have other names now. All but its key is masked until checkTables() or the next start.",
          relation);
    }
    List<Column> masked =
        layout.columns().stream()
            .filter(
                c ->
                    isMasked(c)
                        || (isIncluded(c) && decision.masked().contains(c) && !key.contains(c)))
            .toList();
    List<Column> recorded =
        layout.columns().stream()
            .filter(c -> !masked.contains(c) && (isIncluded(c) || key.contains(c)))
            .toList();
    boolean keyless = key.isEmpty();
    List<Column> rowKey = keyless ? AuditedTable.keyOfValues(recorded) : key;
    return new AuditedTable(
        relation,
        layout,
        rowKey,
        keyless,
        coversChildTables,
        recorded,
        masked,
        changes(rule.operations()),
        rule.skipUnchanged(),
        masks.isEmpty()
            && rule.include().isEmpty()
            && rule.exclude().stream().noneMatch(name -> name.wildcard() || name.optional()),
        capture,
        Shape.of(
            relation,
            layout,
            rule.operations(),
            rule.skipUnchanged(),
            rowKey,
            keyless,
            recorded,
            masked),
        problem(hiddenColumns.hasFoundHiddenColumns(), decision));
  }

  static Set<ChangeKind> changes(Set<Operation> operations) {
    Set<ChangeKind> changes = EnumSet.noneOf(ChangeKind.class);
    operations.forEach(operation -> changes.add(ChangeKind.valueOf(operation.name())));
    if (changes.contains(ChangeKind.DELETE)) {
      changes.add(ChangeKind.TRUNCATE);
    }
    return changes;
  }

  /**
   * Finds where the configuration names a column that does not exist, or hides one that must be
   * recorded.
   */
  void check(AuditedTable table, Problems problems) {
    ChangeTableRule changeTable = rule.changeTable();
    List<NamePattern> copied = changeTable == null ? List.of() : changeTable.columns();
    List<NamePattern> version = Optional.ofNullable(rule.versionColumn()).stream().toList();
    configurationErrors(
            Stream.of(rule.include(), rule.exclude(), masks, rule.key(), copied, version)
                .flatMap(List::stream)
                .toList())
        .forEach(problems::add);
    for (NamePattern name : version) {
      if (matching(name).stream()
          .anyMatch(c -> table.key().contains(c) || isMasked(c) || !isIncluded(c))) {
        problems.add(
            "%s: \"%s\" is a key column of %s, or is masked or excluded, so it cannot be the version column."
                .formatted(name.location(), name.text(), relation));
      }
    }
    for (NamePattern name : copied) {
      if (matching(name).stream()
          .anyMatch(c -> !table.key().contains(c) && (isMasked(c) || !isIncluded(c)))) {
        problems.add(
            "%s: \"%s\" is masked or excluded in %s, so the change table cannot have it."
                .formatted(name.location(), name.text(), relation));
      }
    }
  }

  private @Nullable Problem problem(
      boolean hasFoundHiddenColumns, HiddenColumnRule.Decision decision) {
    if (layout.columns().isEmpty() && layout.problem() != null) {
      return layout.problem();
    }
    // Once all masked columns have been found, a missing one was dropped or renamed, and is no
    // configuration error.
    List<NamePattern> required = new ArrayList<>(hasFoundHiddenColumns ? List.of() : masks);
    required.addAll(rule.key());
    List<String> errors = configurationErrors(required);
    if (!errors.isEmpty()) {
      return new Problem(
          errors.get(0), "Correct the configuration, or end the name in ? if it is optional");
    }
    return decision.problem() != null ? decision.problem() : layout.problem();
  }

  private List<String> configurationErrors(List<NamePattern> required) {
    List<String> errors = new ArrayList<>();
    for (NamePattern name : required) {
      boolean mayBeAbsent = name.optional() || (name.wildcard() && !rule.include().contains(name));
      if (!mayBeAbsent && matching(name).isEmpty()) {
        List<String> names = Column.names(layout.columns());
        errors.add(
            "%s: table %s has no column \"%s\".%s"
                .formatted(
                    name.location(), relation, name.text(), NearestName.hint(name.text(), names)));
      }
    }
    for (Column column : declaredKey()) {
      for (NamePattern name : Stream.concat(masks.stream(), rule.exclude().stream()).toList()) {
        if (masks.contains(name) ? name.matches(column.name()) : matching(name).contains(column)) {
          errors.add(
              "%s: \"%s\" would hide %s, a key column of %s. Key columns cannot be hidden."
                  .formatted(name.location(), name.text(), column.name(), relation));
        }
      }
    }
    return errors;
  }

  /** The configured key, or else the primary key. It may be empty. */
  private List<Column> declaredKey() {
    return rule.key().isEmpty()
        ? layout.primaryKeyColumns()
        : rule.key().stream().flatMap(name -> matching(name).stream()).distinct().toList();
  }

  /** The unique keys of which the configuration hides no column, best first. */
  private List<List<Column>> visibleUniqueKeys() {
    return layout.candidateKeys().stream()
        .filter(key -> key.stream().allMatch(column -> isIncluded(column) && !isMasked(column)))
        .toList();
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
        .anyMatch(name -> name.matches(column.name()) && matching(name).contains(column));
  }

  /**
   * The columns that a pattern matches. Letter case is ignored, unless one column has exactly this
   * name.
   */
  private List<Column> matching(NamePattern name) {
    List<Column> exact =
        layout.columns().stream().filter(c -> c.name().equals(name.text())).toList();
    return exact.isEmpty()
        ? layout.columns().stream().filter(column -> name.matches(column.name())).toList()
        : exact;
  }
}
