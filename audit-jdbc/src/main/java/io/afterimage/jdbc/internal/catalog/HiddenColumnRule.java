package io.afterimage.jdbc.internal.catalog;

import static java.util.stream.Collectors.toCollection;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one table's masked and excluded columns hidden when DDL changes it. A column is masked if
 * it may be a hidden one under another name, as after {@code RENAME COLUMN pin TO code}. This lasts
 * until the configuration is checked again.
 *
 * <p>Where the engine gives columns permanent numbers, those identify them. Otherwise there are
 * only names, and a hidden column that has taken a dropped neighbour's name looks as if it had been
 * dropped itself. So after any change other than new columns at the end, all columns but the key
 * are masked.
 */
final class HiddenColumnRule {
  /**
   * What the configuration says about the table's present columns.
   *
   * @param key the configured key or the primary key, or empty
   * @param hidden the columns that it masks or excludes
   * @param masksNewColumns whether to mask columns that it has not been checked against
   * @param lacksHiddenColumn whether it hides a column that is missing and not optional
   */
  record Configured(
      List<Column> key, Set<Column> hidden, boolean masksNewColumns, boolean lacksHiddenColumn) {}

  /**
   * Which columns to mask.
   *
   * @param masked the columns that must not be recorded; never a key column
   * @param masksAll whether that is all but the key, because the hidden ones cannot be identified
   * @param problem set if a key column may be a hidden one, since a key cannot be masked
   */
  record Decision(Set<Column> masked, boolean masksAll, AuditedTable.@Nullable Problem problem) {}

  static final AuditedTable.Problem HIDDEN_KEY =
      new AuditedTable.Problem(
          "a masked or excluded column may have become part of its key",
          "If the key may be recorded, call checkTables() or restart the application. A migration must write the table before it changes the key");

  private final Lock lock = new ReentrantLock();
  // The table as it was when its hidden columns were last identified.
  private volatile @Nullable Long tableId;
  private List<String> names = List.of();
  private List<Column> key = List.of();
  private final Set<Column> hidden = new HashSet<>();
  // Stays set even if later DDL restores the old names.
  private volatile boolean lostTrack;
  private volatile boolean hasFoundHiddenColumns;
  private volatile @Nullable List<String> checkedNames;

  /** Starts from what these shapes hide, the latest last. Without any, nothing is hidden yet. */
  HiddenColumnRule(List<StoredShape> shapes) {
    for (StoredShape shape : shapes) {
      List<Column> columns = new ArrayList<>();
      shape
          .types()
          .forEach(
              (name, type) ->
                  columns.add(new Column(name, columns.size() + 1, type, "", Set.of())));
      names = Column.names(columns);
      List<String> keyNames = shape.keyless() ? List.of() : shape.key();
      key = columns.stream().filter(column -> keyNames.contains(column.name())).toList();
      hidden.addAll(filter(columns, column -> shape.hides(column.name())));
    }
  }

  /** Whether the table has ever been seen with every column that the configuration hides. */
  boolean hasFoundHiddenColumns() {
    return hasFoundHiddenColumns;
  }

  boolean isChecked() {
    return checkedNames != null;
  }

  /** Remembers that the configuration has been checked against these columns. */
  void markChecked(List<String> columns) {
    checkedNames = columns;
  }

  /** Compares the table's present columns with those seen before, and decides which to mask. */
  Decision apply(Relation table, TableLayout layout, Configured configured) {
    lock.lock();
    try {
      return decide(table, layout, configured);
    } finally {
      lock.unlock();
    }
  }

  /**
   * For a table with neither a configured nor a primary key, returns the first of these unique keys
   * that cannot be a hidden column, or else an empty list. While the decision masks all columns,
   * only the key that was chosen before qualifies.
   */
  List<Column> chooseKey(List<List<Column>> uniqueKeys, Decision decision) {
    lock.lock();
    try {
      Predicate<Column> isSafe =
          decision.masksAll ? this::isUnchangedKey : it -> !decision.masked.contains(it);
      List<Column> chosen =
          uniqueKeys.stream()
              .filter(columns -> columns.stream().allMatch(isSafe))
              .findFirst()
              .orElse(List.of());
      if (!decision.masksAll) {
        key = chosen;
      }
      return chosen;
    } finally {
      lock.unlock();
    }
  }

  private boolean isUnchangedKey(Column column) {
    return key.stream()
        .anyMatch(old -> old.name().equals(column.name()) && old.type().equals(column.type()));
  }

  private Decision decide(Relation table, TableLayout layout, Configured configured) {
    List<Column> columns = layout.columns();
    boolean sameTable = Long.valueOf(table.id()).equals(tableId);
    if (!configured.lacksHiddenColumn) {
      hasFoundHiddenColumns = true;
    }
    if (names.isEmpty() && configured.lacksHiddenColumn) {
      // The missing column may be present under any other name.
      return new Decision(filter(columns, it -> !configured.key.contains(it)), true, null);
    } else if (sameTable && layout.fixedPositions()) {
      return byNumber(columns, configured);
    } else if (hidden.isEmpty() || (!lostTrack && hasOnlyNewColumnsAtEnd(Column.names(columns)))) {
      tableId = table.id();
      return byName(columns, configured);
    }
    lostTrack |= sameTable;
    return new Decision(
        filter(columns, it -> !configured.key.contains(it)),
        true,
        configured.key.stream().allMatch(this::wasKey) ? null : HIDDEN_KEY);
  }

  /**
   * Called when the table is dropped. If it is then rebuilt step by step, all is masked only until
   * it has the old columns again.
   */
  void tableDropped() {
    tableId = null;
  }

  /** Called when a hidden column has been renamed, which the present names may not show. */
  void hiddenColumnRenamed() {
    if (tableId != null) {
      lostTrack = true;
    }
  }

  private Decision byNumber(List<Column> columns, Configured configured) {
    hidden.addAll(filter(configured.hidden, it -> !hasHiddenNumber(it)));
    // A hidden column that joins the key under its own name is reported as a configuration error
    // instead.
    boolean hiddenKey =
        configured.key.stream().anyMatch(it -> hasHiddenNumber(it) && !hasHiddenName(it));
    return new Decision(
        hiddenOrUnchecked(columns, configured, this::hasHiddenNumber),
        false,
        hiddenKey ? HIDDEN_KEY : null);
  }

  private Decision byName(List<Column> columns, Configured configured) {
    Set<Column> found = filter(columns, it -> configured.hidden.contains(it) || hasHiddenName(it));
    // Other new columns are not remembered, since another thread may still call this with the older
    // layout.
    if (hidden.isEmpty() || found.stream().anyMatch(it -> !names.contains(it.name()))) {
      names = Column.names(columns);
    }
    if (!configured.key.isEmpty()) {
      key = configured.key;
    }
    hidden.clear();
    hidden.addAll(found);
    return new Decision(hiddenOrUnchecked(columns, configured, found::contains), false, null);
  }

  private Set<Column> hiddenOrUnchecked(
      List<Column> columns, Configured configured, Predicate<Column> isHidden) {
    List<String> checked = configured.masksNewColumns ? checkedNames : null;
    return filter(
        columns,
        isHidden
            .or(it -> checked != null && !checked.contains(it.name()))
            .and(it -> !configured.key.contains(it)));
  }

  private boolean hasOnlyNewColumnsAtEnd(List<String> present) {
    return Collections.indexOfSubList(present, names) == 0
        && hidden.stream().allMatch(column -> present.contains(column.name()));
  }

  private boolean hasHiddenNumber(Column column) {
    return hidden.stream().anyMatch(old -> old.position() == column.position());
  }

  private boolean hasHiddenName(Column column) {
    return hidden.stream().anyMatch(old -> old.name().equals(column.name()));
  }

  // A key column is recognized if at most one of name, position and type differs, since keys are
  // often renamed, moved or widened.
  private boolean wasKey(Column column) {
    return key.stream()
        .anyMatch(
            old ->
                Stream.of(
                            old.name().equals(column.name()),
                            old.position() == column.position(),
                            old.type().equals(column.type()))
                        .filter(same -> !same)
                        .count()
                    <= 1);
  }

  private static Set<Column> filter(Collection<Column> columns, Predicate<Column> test) {
    return columns.stream().filter(test).collect(toCollection(HashSet::new));
  }
}
