package io.afterimage.spring;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.util.ReflectionUtils;

/** The pools behind a router that are no beans themselves, including those that it gains later. */
final class RoutedDatabases {
  // Replacing the router's targets would miss any that a subclass keeps for itself.
  private static final Method TARGET =
      requireNonNull(
          ReflectionUtils.findMethod(AbstractRoutingDataSource.class, "determineTargetDataSource"));

  private static final ClassValue<Boolean> OVERRIDES_CONNECTING =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> router) {
          return overridesConnecting(router);
        }
      };

  static {
    ReflectionUtils.makeAccessible(TARGET);
  }

  private final String name;
  private final AbstractRoutingDataSource router;
  private final BiFunction<String, DataSource, Optional<AuditedDatabase>> adopt;
  private final Map<DataSource, Optional<AuditedDatabase>> databases = new ConcurrentHashMap<>();
  private final AtomicInteger unlisted = new AtomicInteger();

  RoutedDatabases(
      String name,
      AbstractRoutingDataSource router,
      BiFunction<String, DataSource, Optional<AuditedDatabase>> adopt) {
    this.name = name;
    this.router = router;
    this.adopt = adopt;
    router.getResolvedDataSources().forEach(this::declare);
    declare("default", router.getResolvedDefaultDataSource());
  }

  private void declare(Object key, @Nullable DataSource target) {
    if (target != null && !(target instanceof AbstractRoutingDataSource)) {
      databaseOf(target, () -> key);
    }
  }

  private Optional<AuditedDatabase> databaseOf(DataSource target, Supplier<Object> key) {
    // Tenants come and go, and each holds a catalog and its caches.
    if (!databases.containsKey(target)) {
      databases.values().removeIf(known -> known.filter(AuditedDatabase::isClosed).isPresent());
    }
    return databases.computeIfAbsent(
        target, unknown -> adopt.apply(name + "." + key.get(), target));
  }

  /** A number stands in for the key of one that the router does not list. */
  private Object keyOf(DataSource target) {
    return router.getResolvedDataSources().entrySet().stream()
        .filter(entry -> entry.getValue().equals(target))
        .map(Map.Entry::getKey)
        .findFirst()
        .orElseGet(() -> "#" + unlisted.incrementAndGet());
  }

  /** Where the calling thread's connection must come from. */
  DataSource current() throws SQLException {
    DataSource target = router;
    boolean addsToConnections = false;
    do {
      addsToConnections |= OVERRIDES_CONNECTING.get(target.getClass());
      target = (DataSource) requireNonNull(ReflectionUtils.invokeMethod(TARGET, target));
    } while (target instanceof AbstractRoutingDataSource
        && !(target instanceof AuditingProxy.Audited));
    // Asked again, a router that takes turns would choose another target.
    DataSource source = addsToConnections ? router : target;
    DataSource chosen = target;
    AuditedDatabase database = databaseOf(chosen, () -> keyOf(chosen)).orElse(null);
    return database == null ? source : database.through(source);
  }

  private static boolean overridesConnecting(Class<?> router) {
    return Stream.of(
            ReflectionUtils.findMethod(router, "getConnection"),
            ReflectionUtils.findMethod(router, "getConnection", String.class, String.class))
        .anyMatch(
            method ->
                method != null && method.getDeclaringClass() != AbstractRoutingDataSource.class);
  }
}
