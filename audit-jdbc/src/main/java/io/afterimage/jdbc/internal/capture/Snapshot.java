package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Inventory;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.spi.KeyRequest;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A catalog, the version that it was read at, and the routes that follow from it. */
record Snapshot(Catalog catalog, String version, BoundedCache<RouteKey, Route> routes) {
  /**
   * All that a route depends on besides the catalog.
   *
   * @param targets null if the catalog alone says which they are
   */
  record RouteKey(Command command, KeyRequest keys, @Nullable List<Optional<Relation>> targets) {}

  /** Whether it knows every foreign key and trigger that the other does. */
  boolean hasAllConsequencesOf(Snapshot other) {
    return consequences().containsAll(other.consequences());
  }

  private Set<Object> consequences() {
    Inventory inventory = catalog.objects().inventory();
    Set<Object> found = new HashSet<>();
    inventory
        .foreignKeys()
        .forEach(
            key -> found.add(List.of(key.child(), key.name(), key.onDelete(), key.onUpdate())));
    inventory.triggers().forEach(trigger -> found.add(List.of(trigger.relation(), trigger.name())));
    return found;
  }
}
