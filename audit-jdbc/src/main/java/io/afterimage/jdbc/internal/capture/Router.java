package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Reach;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Change;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Effects;
import io.afterimage.jdbc.internal.scan.Name;
import io.afterimage.jdbc.internal.spi.KeyRequest;
import io.afterimage.jdbc.internal.spi.Plan;
import io.afterimage.jdbc.internal.spi.Planner;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;

/** Gives each command of one connection its route, from a catalog that is current enough for it. */
final class Router {
  private static final Set<Command.Kind> TRANSACTION_CONTROL =
      EnumSet.range(Command.Kind.BEGIN, Command.Kind.SAVEPOINT);

  private final Auditor auditor;
  private final Connection connection;
  private final CatalogView view;
  private final NameResolver resolver;
  private final Planner planner;
  private final Role role;
  private boolean presumes = true;

  Router(Auditor auditor, Connection connection, CatalogView view, Role role) {
    this.role = role;
    this.auditor = auditor;
    this.connection = connection;
    this.view = view;
    this.resolver = new NameResolver(auditor, connection, view);
    this.planner = auditor.dialect.planner();
  }

  static boolean controlsTransaction(Command command) {
    return TRANSACTION_CONTROL.contains(command.kind());
  }

  Route route(Command command, KeyRequest keys) throws SQLException {
    Effects effects = command.effects();
    boolean writes = !effects.writes().isEmpty();
    if (controlsTransaction(command)
        || (command.kind() == Command.Kind.SETTING && !writes && effects.calls().isEmpty())) {
      return Route.PASS;
    }
    boolean checked = false;
    if (command.kind() != Command.Kind.DDL || DdlRules.mayApply(command)) {
      checked =
          view.checkAfterDdl()
              || (auditor.names.mayBeNew(command, view.known()) && view.check(false))
              || ((writes || command.kind() == Command.Kind.DDL) && view.checkIfDue());
    }
    Route route = find(command, keys, presumes);
    if (!checked && !writes && route.behaviour().runsStoredCode() && view.checkIfDue()) {
      route = find(command, keys, presumes);
    }
    if (!route.passes() && awaitsTrail()) {
      return Route.passing(route.behaviour());
    } else if (route.refusal() != null) {
      // Nothing is refused on old knowledge or on a guess. The version may miss a renamed column.
      view.check(
          !auditor.settings.trial()
              && route.tables().stream().anyMatch(it -> it.problem() != null));
      route = find(command, keys, false);
    }
    return checkSession(route);
  }

  /**
   * Whether this is a migration in a database where auditing has not begun. Other writers that find
   * no trail before it is installed are refused.
   */
  private boolean awaitsTrail() throws SQLException {
    Upkeep upkeep = auditor.upkeep();
    if ((role == Role.APPLICATION && !upkeep.isAttached())
        || !upkeep.isIncomplete(view.routed().catalog())) {
      return false;
    }
    // Nothing is let through on old knowledge.
    view.check(false);
    if (!upkeep.isIncomplete(view.known().catalog())) {
      return false;
    } else if (role == Role.APPLICATION) {
      throw new Refusal(
          null,
          "there is no trail yet, because the schema is still being built",
          "Write later; in Spring Boot, give the bean @DependsOnDatabaseInitialization");
    } else if (role == Role.MIGRATION_AS_ANOTHER_USER && !upkeep.isIncompleteForApplication()) {
      throw new Refusal(
          null,
          "the migration's database user cannot see the trail",
          "Give it the grants of the application's");
    }
    return true;
  }

  /** A plan has met a table that it was not made for. */
  void distrust() throws SQLException {
    presumes = false;
    view.check(true);
  }

  /** As {@link #distrust}, but the transaction is doomed and can read nothing now. */
  void distrustLater() {
    presumes = false;
    auditor.catalog.noteDdl();
  }

  /** Whether the command's route can depend on what its table names mean in the session. */
  boolean dependsOnNames(Command command) {
    return writesAny(command, NameResolver::matters);
  }

  /** Whether the command, judged without asking the database, can come to have a plan. */
  boolean mayRecord(Command command) {
    return writesAny(
        command,
        (catalog, relation) ->
            catalog.tableOf(relation) != null
                || !Obstacles.cascadeFrom(catalog, relation).isEmpty());
  }

  private boolean writesAny(Command command, BiPredicate<Catalog, Relation> test) {
    Catalog catalog = view.known().catalog();
    for (Effects.Touch touch : command.effects().writes()) {
      if (auditor.matcher.mayMatch(touch.table())
          || catalog.objects().candidates(touch.table()).stream()
              .anyMatch(r -> test.test(catalog, r))) {
        return true;
      }
    }
    return false;
  }

  /** The route of a change through an updatable result set of this query: never a plan. */
  Route routeRowChange(List<Command> queries, Change change) throws SQLException {
    if (!view.checkAfterDdl()) {
      view.checkIfDue();
    }
    view.routedBy(view.known());
    Reach reach = new Reach(view.routed().catalog());
    for (Name name :
        queries.stream().flatMap(query -> query.effects().sources().stream()).toList()) {
      resolver
          .resolve(name, false)
          .ifPresent(
              r -> reach.throughUnseenWrite(r, Set.of(change), false, "an updatable result set"));
    }
    Route pass =
        Route.passing(
            new Route.Behaviour(
                Set.of(), true, false, false, List.copyOf(reach.triggered().keySet())));
    if (reach.tables().isEmpty() || awaitsTrail()) {
      return pass;
    }
    var first = reach.tables().entrySet().iterator().next();
    return pass.refusing(Obstacles.unseenWrite(first.getKey(), first.getValue()));
  }

  private Route find(Command command, KeyRequest keys, boolean mayPresume) throws SQLException {
    Effects sessionCode;
    try {
      sessionCode = planner.sessionCode(connection, command);
    } catch (Refusal refusal) {
      return Route.passing(new Route.Behaviour(Set.of(), true, true, true, List.of()))
          .refusing(refusal);
    }
    Snapshot snapshot = view.known();
    Snapshot.RouteKey presumed = new Snapshot.RouteKey(command, keys, null);
    Route route = sessionCode == null && mayPresume ? snapshot.routes().get(presumed) : null;
    if (route != null) {
      view.routedBy(snapshot);
      return route;
    }
    long askedBefore = resolver.questions();
    List<Optional<Relation>> targets = new ArrayList<>();
    // Resolving a name can bring a newer catalog, which the other names must then come from too.
    do {
      snapshot = view.known();
      targets.clear();
      for (Name name : RouteFinder.targetNames(command)) {
        targets.add(resolver.resolve(name, mayPresume));
      }
    } while (!targets.isEmpty() && !view.known().equals(snapshot));
    view.routedBy(snapshot);
    Snapshot.RouteKey key =
        mayPresume && resolver.questions() == askedBefore
            ? presumed
            : new Snapshot.RouteKey(command, keys, targets);
    route = sessionCode == null ? snapshot.routes().get(key) : null;
    if (route != null) {
      return route;
    }
    RouteFinder finder = new RouteFinder(snapshot.catalog(), command);
    if (sessionCode != null) {
      return finder.running(sessionCode).find(targets, keys, planner, auditor.matcher);
    }
    route = finder.find(targets, keys, planner, auditor.matcher);
    Plan plan = route.plan();
    snapshot.routes().put(key, route, command.weight() + (plan == null ? 0 : plan.weight()));
    return route;
  }

  /** Applies what depends on the session's state and on the data. */
  private Route checkSession(Route route) throws SQLException {
    if (!route.unlessEmpty().isEmpty() && areEmpty(route.unlessEmpty())) {
      return route.unrefused();
    }
    try {
      if (route.refusal() == null && !route.behaviour().calls().isEmpty()) {
        planner.checkCalls(
            connection,
            route.behaviour().calls(),
            route.plan() != null || !route.behaviour().triggered().isEmpty());
      }
      return route;
    } catch (Refusal refusal) {
      return route.refusing(refusal);
    }
  }

  private boolean areEmpty(List<Relation> relations) throws SQLException {
    for (Relation relation : relations) {
      String anyRow =
          "SELECT 1 FROM "
              + auditor.trailNames.quoted(relation.schema(), relation.name())
              + " FETCH FIRST ROW ONLY";
      if (!Jdbc.strings(connection, anyRow).isEmpty()) {
        return false;
      }
    }
    return true;
  }
}
