package io.afterimage.internal;

import io.afterimage.Capture;
import io.afterimage.Operation;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One configured table or pattern. A null schema stands for the search path, an empty {@code
 * include} for all columns and an empty {@code key} for the primary key. A null {@code capture} or
 * {@code retention} leaves the choice to the settings. A change table that is there stays unless
 * {@code stopsChangeTable}. Unless it {@code infersVersionColumn}, a null {@code versionColumn}
 * means none.
 */
public record TableRule(
    @Nullable NamePattern schema,
    NamePattern table,
    List<NamePattern> include,
    List<NamePattern> exclude,
    List<NamePattern> mask,
    List<NamePattern> key,
    Set<Operation> operations,
    boolean skipUnchanged,
    @Nullable Capture capture,
    @Nullable ChangeTableRule changeTable,
    boolean stopsChangeTable,
    @Nullable NamePattern versionColumn,
    boolean infersVersionColumn,
    @Nullable Retention retention,
    int priority) {

  public TableRule {
    include = List.copyOf(include);
    exclude = List.copyOf(exclude);
    mask = List.copyOf(mask);
    key = List.copyOf(key);
    // Set.copyOf would iterate in another order in each JVM, and so would anything stored from it.
    Set<Operation> ordered = EnumSet.noneOf(Operation.class);
    ordered.addAll(operations);
    operations = Collections.unmodifiableSet(ordered);
  }
}
