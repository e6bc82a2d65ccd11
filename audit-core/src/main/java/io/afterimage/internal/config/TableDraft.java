package io.afterimage.internal.config;

import io.afterimage.Capture;
import io.afterimage.Operation;
import io.afterimage.internal.ChangeTableRule;
import io.afterimage.internal.NamePattern;
import io.afterimage.internal.Retention;
import io.afterimage.internal.TablePattern;
import io.afterimage.internal.TableRule;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Collects and checks one table's options, for YAML and the builder alike. */
public final class TableDraft {
  static final List<Operation> WRITES =
      List.of(Operation.INSERT, Operation.UPDATE, Operation.DELETE);

  private final NamePattern table;
  private final List<NamePattern> include = new ArrayList<>();
  private final List<NamePattern> exclude = new ArrayList<>();
  private final List<NamePattern> mask = new ArrayList<>();
  private final List<NamePattern> key = new ArrayList<>();
  private final Set<Operation> operations = EnumSet.noneOf(Operation.class);
  private @Nullable NamePattern schema;
  private boolean skipUnchanged;
  private @Nullable Capture capture;
  private @Nullable ChangeTableRule changeTable;
  private boolean stopsChangeTable;
  private @Nullable NamePattern versionColumn;
  private boolean infersVersionColumn = true;
  private @Nullable Retention retention;
  private int priority;

  public TableDraft(String name, String location) {
    TablePattern pattern = TablePattern.parse(name, location);
    schema = pattern.schema();
    table = pattern.table();
  }

  public void schema(NamePattern name) {
    if (schema != null) {
      throw error(name.location(), "has its schema given twice. Keep one.");
    }
    schema = name;
  }

  public void include(List<NamePattern> columns, String location) {
    requireNonEmpty(columns, "include", "record all columns", location);
    include.addAll(columns);
    requireIncludeOrExclude(location);
  }

  public void exclude(List<NamePattern> columns, String location) {
    exclude.addAll(columns);
    requireIncludeOrExclude(location);
  }

  public void mask(List<NamePattern> columns) {
    mask.addAll(columns);
  }

  public void key(List<NamePattern> columns, String location) {
    requireNonEmpty(columns, "key", "use the primary key", location);
    for (NamePattern column : columns) {
      if (column.wildcard() || column.optional()) {
        throw error(
            column.location(),
            "has \"" + column + "\" in its key. A key takes exact names, without * or ?.");
      }
      if (key.contains(column)) {
        throw error(column.location(), "has \"" + column + "\" in its key twice.");
      }
      key.add(column);
    }
  }

  public void operations(List<Operation> chosen, String location) {
    requireNonEmpty(chosen, "operations", "record all three", location);
    if (!WRITES.containsAll(chosen)) {
      throw error(location, "can choose only among the operations " + WRITES + ".");
    }
    operations.addAll(chosen);
  }

  public void skipUnchanged(boolean skip) {
    skipUnchanged = skip;
  }

  public void capture(Capture value) {
    capture = value;
  }

  /** Null stops an existing change table. */
  public void changeTable(@Nullable ChangeTableDraft options) {
    changeTable = options == null ? null : options.toRule();
    stopsChangeTable = options == null;
  }

  /** Null means that the table has no version column. */
  public void versionColumn(@Nullable NamePattern column) {
    if (column != null && column.wildcard()) {
      throw error(
          column.location(),
          "has the pattern \"" + column + "\" as its version column. Name one column, without *.");
    }
    versionColumn = column;
    infersVersionColumn = false;
  }

  public void retention(Retention value) {
    retention = value;
  }

  public void priority(int value) {
    priority = value;
  }

  public TableRule toRule() {
    Set<Operation> recorded = operations.isEmpty() ? Set.copyOf(WRITES) : operations;
    return new TableRule(
        schema,
        table,
        include,
        exclude,
        mask,
        key,
        recorded,
        skipUnchanged,
        capture,
        changeTable,
        stopsChangeTable,
        versionColumn,
        infersVersionColumn,
        retention,
        priority);
  }

  private void requireNonEmpty(List<?> values, String option, String fallback, String location) {
    if (values.isEmpty()) {
      throw error(
          location, "has an empty list for \"" + option + "\". Leave it out to " + fallback + ".");
    }
  }

  private void requireIncludeOrExclude(String location) {
    if (!include.isEmpty() && !exclude.isEmpty()) {
      throw error(location, "has both \"include\" and \"exclude\". Keep one.");
    }
  }

  private IllegalArgumentException error(String location, String problem) {
    return ConfigErrors.at(location, "table \"" + table.text() + "\" " + problem);
  }
}
