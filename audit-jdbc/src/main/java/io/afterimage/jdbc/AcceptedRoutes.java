package io.afterimage.jdbc;

import io.afterimage.internal.AcceptedRoute;
import io.afterimage.internal.NamePattern;
import io.afterimage.jdbc.CoverageReport.Route;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** Matches routes against {@code accepted-routes}, and remembers which of its items were used. */
final class AcceptedRoutes {
  private final List<AcceptedRoute> configured;
  private final Set<AcceptedRoute> used = new HashSet<>();

  // No route to these tables is accepted, so that a check cannot pass where start-up would fail.
  private final Set<Relation> refusedAtStartup = new HashSet<>();

  AcceptedRoutes(List<AcceptedRoute> configured, List<Refusal> startupRefusals) {
    this.configured = configured;
    startupRefusals.forEach(it -> refusedAtStartup.add(Objects.requireNonNull(it.table())));
  }

  /** Returns the route, marked as accepted if the configuration lists it. */
  Route apply(Relation table, Route route) {
    if (route.handling() == CoverageReport.Handling.RECORDED) {
      return route;
    }
    List<AcceptedRoute> matching =
        configured.stream().filter(it -> matches(it, table, route)).toList();
    used.addAll(matching);
    return matching.isEmpty() || refusedAtStartup.contains(table)
        ? route
        : new Route(route.table(), route.kind(), route.via(), route.handling(), false, true);
  }

  List<String> stale() {
    return configured.stream()
        .filter(item -> !used.contains(item))
        .map(
            item ->
                "%s: \"%s\" is accepted for %s, which has no such refused or invisible route. Correct or remove it."
                    .formatted(item.table().table().location(), item.via(), item.table()))
        .toList();
  }

  private static boolean matches(AcceptedRoute item, Relation table, Route route) {
    NamePattern schema = item.table().schema();
    if (!item.table().table().matches(table.name())
        || (schema != null && !schema.matches(table.schema()))) {
      return false;
    }
    Route written =
        new Route(route.table(), route.kind(), item.via(), route.handling(), false, false);
    return written.shortName().equalsIgnoreCase(route.shortName());
  }
}
