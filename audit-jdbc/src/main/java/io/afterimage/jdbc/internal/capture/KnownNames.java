package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.scan.Command;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Tells a name that another client may just have created from one that is known to mean nothing in
 * the catalog: a built-in, an alias, a temporary table.
 */
final class KnownNames {
  private static final int MOST_NAMES = 20_000;

  private final Set<String> builtIn;
  private final Set<String> harmless = ConcurrentHashMap.newKeySet();

  KnownNames(Set<String> builtIn) {
    this.builtIn = builtIn;
  }

  boolean mayBeNew(Command command, Snapshot snapshot) {
    for (String name : command.effects().objectNames()) {
      if (isUnknown(name, snapshot)) {
        return true;
      }
    }
    return false;
  }

  /** The command has run after a check, so the names that the catalog lacks need no object. */
  void succeeded(Command command, Snapshot snapshot) {
    for (String name : command.effects().objectNames()) {
      if (isUnknown(name, snapshot)) {
        if (harmless.size() >= MOST_NAMES) {
          harmless.clear();
        }
        harmless.add(name);
      }
    }
  }

  private boolean isUnknown(String name, Snapshot snapshot) {
    ObjectIndex objects = snapshot.catalog().objects();
    return objects.relationsNamed(name).isEmpty()
        && !builtIn.contains(name)
        && objects.routinesNamed(name).isEmpty()
        && !harmless.contains(name);
  }
}
