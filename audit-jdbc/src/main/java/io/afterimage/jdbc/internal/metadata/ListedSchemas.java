package io.afterimage.jdbc.internal.metadata;

import io.afterimage.jdbc.internal.scan.Identifier;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The schemas that matter, for an engine whose listing skips the others: those of the
 * configuration, and those that statements have turned out to use.
 */
final class ListedSchemas {
  private final Predicate<String> configured;
  // All by key. A used schema is polled, and is complete once it has been listed.
  private final Set<String> used = ConcurrentHashMap.newKeySet();
  private final Set<String> complete = ConcurrentHashMap.newKeySet();
  private volatile Set<String> skipped = Set.of();

  ListedSchemas(Predicate<String> configured) {
    this.configured = configured;
  }

  boolean matters(String schema) {
    return configured.test(schema) || used.contains(Identifier.key(schema));
  }

  void use(String schema) {
    used.add(Identifier.key(schema));
  }

  /** Whether it exists, and the last listing left it out. */
  boolean wasSkipped(String schema) {
    return skipped.contains(Identifier.key(schema));
  }

  void skipped(Set<String> schemas) {
    skipped = schemas.stream().map(Identifier::key).collect(Collectors.toSet());
  }

  boolean isComplete(String schema) {
    return configured.test(schema) || complete.contains(Identifier.key(schema));
  }

  /** The keys of those of the schemas that have yet to be listed. */
  Set<String> incomplete(List<String> schemas) {
    return schemas.stream()
        .filter(schema -> !isComplete(schema))
        .map(Identifier::key)
        .collect(Collectors.toSet());
  }

  void completed(Set<String> keys) {
    used.addAll(keys);
    complete.addAll(keys);
  }
}
