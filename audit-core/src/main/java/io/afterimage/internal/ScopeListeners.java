package io.afterimage.internal;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** The actions that write an ORM's pending changes before a scope or a job run begins or ends. */
public final class ScopeListeners {
  private static final List<Runnable> ACTIONS = new CopyOnWriteArrayList<>();

  private ScopeListeners() {}

  public static AutoCloseable add(Runnable action) {
    // An object of its own, so that closing twice cannot remove another registration of the action.
    Runnable registration = action::run;
    ACTIONS.add(registration);
    return () -> ACTIONS.remove(registration);
  }

  public static void run() {
    ACTIONS.forEach(Runnable::run);
  }
}
