package io.afterimage.jdbc;

import io.afterimage.Capture;
import io.afterimage.internal.ShortList;
import io.afterimage.jdbc.CoverageReport.Handling;
import io.afterimage.jdbc.CoverageReport.Kind;
import io.afterimage.jdbc.CoverageReport.Route;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Cascade;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.CatalogObjects;
import io.afterimage.jdbc.internal.catalog.IndirectWriteFinder;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.metadata.CapturePreconditions;
import io.afterimage.jdbc.internal.plan.StoredDdl;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.ImplicitCalls;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds the routes of a {@link CoverageReport}, with the same searches that plan statements. */
final class CoverageSurvey {
  private static final Set<ChangeKind> ROW_CHANGES =
      EnumSet.range(ChangeKind.INSERT, ChangeKind.DELETE);
  private static final String INTO_HIDDEN_ROWS = ", if row-level security hides one of the rows";

  private static final int MAX_NAMESAKES = 3;

  private final AuditRuntime runtime;
  private final Connection connection;
  private final Catalog catalog;
  private final List<Refusal> startupRefusals;
  private final AcceptedRoutes accepted;
  // By table, description and handling, since two searches can find one route.
  private final Map<List<String>, Route> routes = new LinkedHashMap<>();

  private CoverageSurvey(AuditRuntime runtime, Connection connection) throws SQLException {
    this.runtime = runtime;
    this.connection = connection;
    this.catalog = runtime.wholeCatalog(connection);
    this.startupRefusals =
        runtime.settings.trial() ? List.of() : CapturePreconditions.forStartUp(catalog);
    this.accepted = new AcceptedRoutes(runtime.settings.acceptedRoutes(), startupRefusals);
  }

  /** The connection is in autocommit. */
  static CoverageReport of(AuditRuntime runtime, Connection connection) throws SQLException {
    return new CoverageSurvey(runtime, connection).report();
  }

  private CoverageReport report() throws SQLException {
    CatalogObjects inventory = catalog.objects().contents();
    catalog.auditedTables().forEach(this::addStatements);
    for (Relation relation : inventory.relations()) {
      addCascades(relation);
      addView(relation);
    }
    inventory.triggers().forEach(this::addTrigger);
    Set<String> notCallable = runtime.dialect.catalogReader().triggerFunctions(connection);
    inventory.routines().stream()
        .filter(routine -> !notCallable.contains(routine.name()))
        .forEach(this::addRoutine);
    catalog.auditedTables().forEach(this::addOtherRoutes);
    List<String> notes = new ArrayList<>(namesakes());
    for (Refusal refusal : startupRefusals) {
      notes.add("This stops start-up, and cannot be accepted: " + refusal.getMessage());
    }
    return new CoverageReport(
        routes.values().stream().sorted(Comparator.comparing(Route::table)).toList(),
        notes,
        accepted.stale());
  }

  private void addStatements(AuditedTable table) {
    Refusal obstacle =
        catalog.forStatements(table.relation()) == null
            ? null
            : CapturePreconditions.forWrites(table);
    for (ChangeKind change : ChangeKind.values()) {
      if (change == ChangeKind.TRUNCATE && table.records(change) && obstacle == null) {
        Refusal always = runtime.planner().truncateRefusal(table.relation()).orElse(null);
        addGeneral(
            table,
            Kind.STATEMENT,
            change.name() + (always == null ? "" : " (" + always.reason() + ")"),
            always == null ? Handling.RECORDED : Handling.REFUSED);
        if (catalog.forStatements(table.relation()) != null && table.layout().rowSecurity()) {
          addGeneral(table, Kind.STATEMENT, "TRUNCATE" + INTO_HIDDEN_ROWS, Handling.REFUSED);
        }
      } else if (table.records(change) && obstacle == null && isReplacedByRule(table, change)) {
        AuditedTable uncovered = catalog.forStatements(table.relation());
        boolean refused = uncovered != null && uncovered.records(change);
        put(
            table,
            Kind.STORED_CODE,
            "a rule that replaces " + change,
            refused ? Handling.REFUSED : Handling.RECORDED,
            refused && !awaitsTriggers(table));
      } else if (table.records(change)) {
        add(table, Kind.STATEMENT, change.name(), obstacle);
      } else {
        addGeneral(
            table,
            Kind.STATEMENT,
            change.name() + " (not among its operations)",
            Handling.INVISIBLE);
      }
    }
    for (Relation part : catalog.partsOf(table)) {
      if (!part.equals(table.relation())) {
        add(
            table,
            Kind.STATEMENT,
            (part.partition() ? "the partition " : "the child table ") + part,
            obstacle);
      }
    }
  }

  private boolean isReplacedByRule(AuditedTable table, ChangeKind change) {
    return catalog.objects().triggersOf(table.relation()).stream()
        .anyMatch(it -> it.kind() == Trigger.Kind.RULE && it.fires(Trigger.Timing.INSTEAD, change));
  }

  /** Triggers that are yet to be installed are one fault, and not a gap for each route. */
  private boolean awaitsTriggers(AuditedTable table) {
    return table.capture() == Capture.TRIGGER
        && catalog.objects().captureTrigger(table.relation()) == null;
  }

  private void addCascades(Relation parent) {
    Cascade cascade = Cascade.from(catalog, parent, ROW_CHANGES, column -> true);
    for (Cascade.Step step : cascade.steps()) {
      AuditedTable table = catalog.tableOf(step.child());
      if (table != null && table.records(step.effect())) {
        Refusal obstacle = null;
        if (catalog.forCascades(step.child()) != null) {
          obstacle =
              CapturePreconditions.forWrites(table) != null
                  ? CapturePreconditions.forWrites(table)
                  : CapturePreconditions.forCascadeInto(catalog, step.child());
        }
        String via = "a cascade from " + parent + " through " + step.key().name();
        add(table, Kind.CASCADE, via, obstacle);
        if (obstacle == null
            && catalog.forCascades(step.child()) != null
            && CapturePreconditions.mayHideRows(catalog, cascade.toAuditedTables(catalog))) {
          addGeneral(table, Kind.CASCADE, via + INTO_HIDDEN_ROWS, Handling.REFUSED);
        }
      }
    }
  }

  private void addView(Relation relation) throws SQLException {
    // The database is asked only about the views that lead to an audited table.
    if (catalog.objects().view(relation) != null
        && !throughView(relation, ROW_CHANGES).changes().isEmpty()) {
      Set<ChangeKind> possible =
          relation.kind() == Relation.Kind.VIEW
              ? runtime.dialect.catalogReader().writesThrough(connection, relation)
              : ROW_CHANGES;
      addIndirect(Kind.VIEW, throughView(relation, possible), any -> true);
    }
  }

  private IndirectWriteFinder throughView(Relation view, Set<ChangeKind> changes) {
    return new IndirectWriteFinder(catalog).throughCapturedWrite(view, changes, column -> true);
  }

  private void addTrigger(Trigger trigger) {
    IndirectWriteFinder indirect = new IndirectWriteFinder(catalog);
    indirect.throughCode(trigger.code().effects(), indirect.describe(trigger));
    addIndirect(Kind.STORED_CODE, indirect, trigger.code()::mayReach);
  }

  private void addRoutine(CatalogObjects.Routine routine) {
    String via = ImplicitCalls.describe(routine.name());
    IndirectWriteFinder indirect =
        new IndirectWriteFinder(catalog).throughCode(routine.code().effects(), via);
    addIndirect(Kind.STORED_CODE, indirect, routine.code()::mayReach);
    for (Refusal refusal : StoredDdl.refusalsOf(runtime, catalog, indirect.storedCode())) {
      Relation relation = refusal.table();
      AuditedTable table = relation == null ? null : catalog.tableOf(relation);
      if (table != null && routine.code().mayReach(table.relation().schema())) {
        add(table, Kind.STORED_CODE, via, refusal);
      }
    }
  }

  private void addIndirect(Kind kind, IndirectWriteFinder indirect, Predicate<String> schemas) {
    for (Map.Entry<AuditedTable, String> route : indirect.tables().entrySet()) {
      AuditedTable table = route.getKey();
      if (schemas.test(table.relation().schema())) {
        put(table, kind, route.getValue(), Handling.REFUSED, !awaitsTriggers(table));
      }
    }
    for (Map.Entry<Relation, String> route : indirect.triggered().entrySet()) {
      AuditedTable table = Objects.requireNonNull(catalog.tableOf(route.getKey()));
      // The route is refused whole if the triggers would miss a part of it.
      if (!indirect.tables().containsKey(table) && schemas.test(table.relation().schema())) {
        put(table, kind, route.getValue(), Handling.RECORDED, false);
      }
    }
  }

  private void addOtherRoutes(AuditedTable table) {
    AuditedTable uncovered = catalog.forStatements(table.relation());
    boolean triggered = uncovered == null || !uncovered.recordsAny(ROW_CHANGES);
    addGeneral(
        table,
        Kind.OTHER,
        "updatable result sets, EXPLAIN ANALYZE, PREPARE and anonymous blocks",
        triggered ? Handling.RECORDED : Handling.REFUSED);
    addGeneral(
        table,
        Kind.OTHER,
        "SQL that a routine puts together, and code that cannot be read",
        triggered ? Handling.RECORDED : Handling.REFUSED);
    addGeneral(
        table, Kind.OTHER, "other clients", triggered ? Handling.RECORDED : Handling.INVISIBLE);
    if (triggered && uncovered != null && uncovered.records(ChangeKind.TRUNCATE)) {
      addGeneral(table, Kind.OTHER, "TRUNCATE by other clients", Handling.INVISIBLE);
    }
    AuditedTable cascaded = catalog.forCascades(table.relation());
    if (triggered && cascaded != null && cascaded.recordsAny(ROW_CHANGES)) {
      addGeneral(table, Kind.OTHER, "cascades from other clients' writes", Handling.INVISIBLE);
    }
  }

  /** An application with another search path would write such a table, and leave no entry. */
  private List<String> namesakes() {
    Set<Relation> leftOut = Set.copyOf(catalog.leftOutTables());
    Map<String, List<String>> auditedByName = new LinkedHashMap<>();
    for (AuditedTable table : catalog.auditedTables()) {
      auditedByName
          .computeIfAbsent(Identifier.key(table.relation().name()), name -> new ArrayList<>())
          .add(table.toString());
    }
    List<String> notes = new ArrayList<>();
    auditedByName.forEach(
        (name, audited) -> {
          List<String> others =
              catalog.objects().relationsNamed(name).stream()
                  .filter(it -> it.isTable() && !it.temporary() && !leftOut.contains(it))
                  .filter(it -> catalog.tableOf(it) == null)
                  .map(Relation::toString)
                  .toList();
          if (!others.isEmpty()) {
            notes.add(
                "Not audited, although named like "
                    + audited.get(0)
                    + ": "
                    + ShortList.of(others, MAX_NAMESAKES)
                    + ".");
          }
        });
    return notes;
  }

  private void add(AuditedTable table, Kind kind, String via, @Nullable Refusal obstacle) {
    if (obstacle == null) {
      put(table, kind, via, Handling.RECORDED, false);
    } else {
      put(table, kind, via + " (" + obstacle.reason() + ")", Handling.REFUSED, true);
    }
  }

  /** For a route that every such table has, whatever the schema holds. */
  private void addGeneral(AuditedTable table, Kind kind, String via, Handling handling) {
    put(table, kind, via, handling, false);
  }

  private void put(AuditedTable table, Kind kind, String via, Handling handling, boolean gap) {
    Route route = new Route(table.toString(), kind, via, handling, gap, false);
    routes.put(
        List.of(route.table(), via, handling.name()), accepted.apply(table.relation(), route));
  }
}
