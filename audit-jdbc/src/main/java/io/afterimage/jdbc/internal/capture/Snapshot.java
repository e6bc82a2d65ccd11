package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.spi.KeyRequest;
import java.util.List;
import java.util.Optional;

/** A catalog, the version that it was read at, and the routes that follow from it. */
record Snapshot(Catalog catalog, String version, BoundedCache<RouteKey, Route> routes) {
  /** All that a route depends on besides the catalog. */
  record RouteKey(Command command, KeyRequest keys, List<Optional<Relation>> targets) {}
}
