package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Cascade.Step;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.ShowCreateTable;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.values.ColumnEncoding;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The tables that a statement writes, the tables that its cascades reach, and the foreign-key steps
 * between them.
 */
final class AffectedTables {
  private final Catalog catalog;
  private final List<CapturePlanner.AuditedWrite> targets;
  private final boolean isRetry;
  private final Set<Step> steps = new LinkedHashSet<>();
  private final Map<Relation, AffectedTable> tables = new LinkedHashMap<>();

  /** {@code isRetry} is true if the locators of a first attempt have failed to find the rows. */
  AffectedTables(
      Catalog catalog, Command command, List<CapturePlanner.AuditedWrite> targets, boolean isRetry)
      throws Refusal {
    this.isRetry = isRetry;
    this.catalog = catalog;
    this.targets = targets;
    targets.forEach(target -> steps.addAll(target.cascade().steps()));
    for (CapturePlanner.AuditedWrite target : targets) {
      add(command, target.relation(), target.table());
    }
    for (Step step : steps) {
      add(command, step.child(), null);
    }
  }

  private void add(Command command, Relation relation, @Nullable AuditedTable forStatement)
      throws Refusal {
    if (tables.containsKey(relation)) {
      return;
    }
    // MariaDB fires no triggers for cascaded changes. So if a cascade reaches the table, the
    // wrapper records all of its changes, even those that its triggers would otherwise record.
    AuditedTable audited = isCascadedTo(relation) ? catalog.forCascades(relation) : forStatement;
    TableLayout layout = catalog.layout(relation);
    List<Write> writes =
        targets.stream()
            .filter(target -> target.relation().equals(relation))
            .map(CapturePlanner.AuditedWrite::write)
            .toList();
    Optional<List<Column>> key = ShowCreateTable.lookupKey(layout);
    RowLocator locator =
        key.isPresent()
            ? RowLocator.ofKey(key.get())
            : new LocatorChooser(catalog, command, relation, writes, steps).choose(isRetry);
    tables.put(
        relation,
        new AffectedTable(
            tables.size(), relation, layout, audited, locator, audited != null && steps.isEmpty()));
  }

  List<AffectedTable> all() {
    return List.copyOf(tables.values());
  }

  /** The tables for which the plan writes entries. */
  List<Relation> recorded() {
    return tables.values().stream()
        .filter(table -> table.audited() != null)
        .map(AffectedTable::relation)
        .toList();
  }

  /**
   * The settings with which the library's statements can find rows by any date or time in a key.
   * For example, the server looks a TIMESTAMP up in an index by local time, which is unambiguous
   * only in UTC.
   */
  Map<String, String> lookupSettings() {
    Set<ColumnEncoding> types = EnumSet.noneOf(ColumnEncoding.class);
    boolean hasVirtualColumn = false;
    for (AffectedTable table : tables.values()) {
      Stream.concat(Stream.of(table.locator()), table.uniqueKeys().stream())
          .forEach(key -> key.columns().forEach(column -> types.add(ColumnEncoding.of(column))));
      hasVirtualColumn |=
          !ShowCreateTable.of(table.layout()).columnsMentioning("VIRTUAL").isEmpty();
    }
    Map<String, String> settings = new LinkedHashMap<>();
    // The time zone is left alone if a virtual column may depend on it. An ambiguous key then finds
    // no row, and the write is refused.
    if (types.contains(ColumnEncoding.TIMESTAMP) && !hasVirtualColumn) {
      settings.put("time_zone", "'+00:00'");
    }
    if (types.contains(ColumnEncoding.DATE) || types.contains(ColumnEncoding.DATETIME)) {
      settings.put("sql_mode", "'STRICT_TRANS_TABLES,ALLOW_INVALID_DATES'");
    }
    return settings;
  }

  AffectedTable writtenBy(Write write) {
    return get(
        targets.stream().filter(t -> t.write().equals(write)).findFirst().orElseThrow().relation());
  }

  AffectedTable get(Relation relation) {
    return Objects.requireNonNull(tables.get(relation));
  }

  /** The cascade's steps, starting with those nearest to the written table. */
  List<Step> steps() {
    return List.copyOf(steps);
  }

  /** The table's columns from which the statement can cascade. */
  List<Column> referencedColumns(AffectedTable table) {
    return steps.stream()
        .filter(step -> parent(step).equals(table))
        .flatMap(step -> table.columns(step.key().parentColumns()).stream())
        .distinct()
        .toList();
  }

  AffectedTable parent(Step step) {
    return get(catalog.objects().get(step.key().parent()));
  }

  /** A STRAIGHT_JOIN from the step's parents {@code p} to their children {@code c}. */
  String joinChildren(Step step) {
    AffectedTable child = get(step.child());
    List<Column> columns = child.columns(step.key().childColumns());
    List<Column> referenced = parent(step).columns(step.key().parentColumns());
    return IntStream.range(0, columns.size())
        .mapToObj(
            i ->
                MariaText.column("c", columns.get(i))
                    + " = "
                    + MariaText.column("p", referenced.get(i)))
        .collect(
            Collectors.joining(
                " AND ", " STRAIGHT_JOIN " + child.withIndexOn(columns, "c") + " ON ", ""));
  }

  boolean isCascadedTo(AffectedTable table) {
    return isCascadedTo(table.relation());
  }

  private boolean isCascadedTo(Relation relation) {
    return steps.stream().anyMatch(step -> step.child().equals(relation));
  }

  /** The kinds of change that cascades may make to the table's rows. */
  Set<ChangeKind> cascadeEffectsOn(AffectedTable table) {
    Set<ChangeKind> effects = EnumSet.noneOf(ChangeKind.class);
    steps.stream()
        .filter(step -> step.child().equals(table.relation()))
        .forEach(step -> effects.add(step.effect()));
    return effects;
  }
}
