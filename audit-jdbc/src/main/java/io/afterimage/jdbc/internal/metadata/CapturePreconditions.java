package io.afterimage.jdbc.internal.metadata;

import io.afterimage.Capture;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.CaptureTrigger;
import io.afterimage.jdbc.internal.catalog.Cascade;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.IndirectWriteFinder;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds what in the catalog prevents recording, whatever the statement: a MyISAM table, a missing
 * privilege, or a trigger that writes an audited table.
 */
public final class CapturePreconditions {
  private static final String UNSEEN = " writes it where the wrapper cannot see the rows";

  private CapturePreconditions() {}

  /**
   * The refusals that ordinary writes would get, and that therefore stop the application from
   * starting. There is at most one for each table.
   */
  public static List<Refusal> forStartUp(Catalog catalog) {
    Map<Relation, Refusal> found = new LinkedHashMap<>();
    for (AuditedTable table : catalog.auditedTables()) {
      Refusal refusal = table.capture() == Capture.TRIGGER ? problem(table) : forWrites(table);
      if (refusal != null) {
        found.put(table.relation(), refusal);
      }
    }
    for (Trigger trigger : catalog.objects().contents().triggers()) {
      IndirectWriteFinder indirect = new IndirectWriteFinder(catalog);
      indirect.throughCode(trigger.code().effects(), indirect.describe(trigger));
      // This goes by the configured capture mode, and not by which triggers are installed now.
      Map<AuditedTable, String> written = new LinkedHashMap<>(indirect.tables());
      indirect
          .triggered()
          .forEach(
              (part, route) ->
                  written.putIfAbsent(Objects.requireNonNull(catalog.tableOf(part)), route));
      written.keySet().removeIf(table -> table.capture() == Capture.TRIGGER);
      written.forEach(
          (table, route) ->
              found.putIfAbsent(
                  table.relation(),
                  new Refusal(
                      table.relation(), route + UNSEEN, "Give the table capture: trigger")));
    }
    return List.copyOf(found.values());
  }

  /** The refusals that only deletes and key changes of some parent table would get. */
  public static List<Refusal> forAllCascades(Catalog catalog) {
    return catalog.objects().contents().relations().stream()
        .flatMap(parent -> cascadeFrom(catalog, parent).steps().stream())
        .map(Cascade.Step::child)
        .distinct()
        .flatMap(child -> Stream.ofNullable(forCascadeInto(catalog, child)))
        .toList();
  }

  /** The cascade steps into audited tables that any delete or update of the relation can cause. */
  public static Cascade cascadeFrom(Catalog catalog, Relation parent) {
    return Cascade.from(
            catalog, parent, Set.of(ChangeKind.DELETE, ChangeKind.UPDATE), column -> true)
        .toAuditedTables(catalog);
  }

  /** The refusal for every write that the wrapper would have to record in the table, or null. */
  public static @Nullable Refusal forWrites(AuditedTable table) {
    String unreadable = table.layout().whyUnreadable();
    return unreadable == null || table.problem() != null
        ? problem(table)
        : new Refusal(
            table.relation(), unreadable, "Change that, or give the table capture: trigger");
  }

  private static @Nullable Refusal problem(AuditedTable table) {
    AuditedTable.Problem problem = table.problem();
    return problem == null
        ? null
        : new Refusal(table.relation(), problem.cause(), problem.remedy());
  }

  public static @Nullable Refusal forCascadeInto(Catalog catalog, Relation child) {
    TableLayout layout = catalog.layout(child);
    String obstacle =
        layout.whyUnreadable() != null ? layout.whyUnreadable() : layout.whyUnlockable();
    return obstacle == null
        ? null
        : new Refusal(
            child,
            "a foreign key cascades into it, and " + obstacle,
            "Let the database user read and lock all its rows, change the children first, or use capture: trigger");
  }

  /** Whether row-level security applies to any table that the cascade changes. */
  public static boolean mayHideRows(Catalog catalog, Cascade cascade) {
    return cascade.steps().stream().anyMatch(step -> catalog.layout(step.child()).rowSecurity());
  }

  public static Refusal hiddenRows(AuditedTable child) {
    return new Refusal(
        child.relation(),
        "a foreign key cascades into rows that row-level security hides",
        "Use a database user who sees those rows or capture: trigger, " + Refusal.UNAUDITED_SCOPE);
  }

  public static Refusal indirectWrite(AuditedTable table, String route) {
    String triggers =
        table.capture() == Capture.TRIGGER
            ? "If DDL has outdated its triggers, retry once they are renewed. Otherwise"
            : "Give the table capture: trigger,";
    return new Refusal(
        table.relation(),
        route + UNSEEN,
        triggers
            + " send the write as a plain INSERT, UPDATE or DELETE, "
            + Refusal.UNAUDITED_SCOPE);
  }

  /**
   * Refuses a write while capture triggers are enabled on only some of a table's partitions. A
   * statement's rows are either all left to the triggers or all recorded by the wrapper, and
   * neither would be right.
   */
  public static @Nullable Refusal forUnevenTriggers(
      Catalog catalog, Relation table, Set<ChangeKind> changes) {
    if (table.kind() != Relation.Kind.PARTITIONED || changes.contains(ChangeKind.TRUNCATE)) {
      return null;
    }
    Set<ChangeKind> own = seenByTriggers(catalog, table);
    return catalog.objects().withDescendants(table).stream()
        .filter(part -> !seenByTriggers(catalog, part).equals(own))
        .findFirst()
        .map(
            part ->
                new Refusal(
                    table,
                    "its triggers and those of the partition " + part + " are not all enabled",
                    "Retry on a new connection, before which they are renewed"))
        .orElse(null);
  }

  private static Set<ChangeKind> seenByTriggers(Catalog catalog, Relation relation) {
    CaptureTrigger triggers = catalog.objects().captureTrigger(relation);
    return triggers == null
        ? Set.of()
        : triggers.recordedChanges().stream()
            .filter(it -> it != ChangeKind.TRUNCATE)
            .collect(Collectors.toSet());
  }
}
