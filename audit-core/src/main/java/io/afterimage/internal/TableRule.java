package io.afterimage.internal;

import io.afterimage.Capture;
import io.afterimage.Operation;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The options of one configured table or pattern.
 *
 * @param schema null for the connection's search path
 * @param include empty for all columns
 * @param key empty for the primary key
 * @param capture null for the default in {@link Settings}
 * @param stopsChangeTable whether to stop filling an existing change table
 * @param versionColumn null if the table has none, or if it is inferred
 * @param infersVersionColumn whether the version column is recognised by its name
 * @param retention null for the default in {@link Settings}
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
    // The order of Set.copyOf differs between JVMs, and these operations are stored in the shape.
    Set<Operation> ordered = EnumSet.noneOf(Operation.class);
    ordered.addAll(operations);
    operations = Collections.unmodifiableSet(ordered);
  }

  public TablePattern name() {
    return new TablePattern(schema, table);
  }
}
