package io.afterimage.internal;

import io.afterimage.AuditConfigException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** Collects the mistakes in a configuration, so that one exception can report them all. */
public final class Problems {
  private static final String BULLET = "\n- ";

  private final Set<String> messages = new LinkedHashSet<>();

  /** Runs the check on every item, and then throws if any failed. */
  public static <T> void checkEach(Collection<T> items, Consumer<T> check) {
    Problems problems = new Problems();
    items.forEach(item -> problems.collect(() -> check.accept(item)));
    problems.throwIfAny();
  }

  /** Runs a check, and keeps the problems of an {@link AuditConfigException} that it throws. */
  public void collect(Runnable check) {
    try {
      check.run();
    } catch (AuditConfigException e) {
      add(e);
    }
  }

  /** Keeps each problem that the exception lists. */
  public void add(AuditConfigException failure) {
    List<String> lines = lines(String.valueOf(failure.getMessage()));
    messages.addAll(lines.size() == 1 ? lines : lines.subList(1, lines.size()));
  }

  public void add(String message) {
    messages.add(message);
  }

  public boolean contains(String message) {
    return messages.contains(message);
  }

  public boolean isEmpty() {
    return messages.isEmpty();
  }

  /** The one problem, or else a heading and a line for each. */
  public String message() {
    List<String> lines = new ArrayList<>(messages);
    if (lines.size() > 1) {
      lines.add(0, "There are " + lines.size() + " problems:");
    }
    return String.join(BULLET, lines);
  }

  /** Splits a {@link #message} into its heading, if it has one, and its problems. */
  public static List<String> lines(String message) {
    return List.of(message.split(BULLET, -1));
  }

  public void throwIfAny() {
    if (!isEmpty()) {
      throw new AuditConfigException(message());
    }
  }
}
