package io.afterimage.spring;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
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
      databaseOf(key, target);
    }
  }

  private Optional<AuditedDatabase> databaseOf(Object key, DataSource target) {
    return databases.computeIfAbsent(target, unknown -> adopt.apply(name + "." + key, target));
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
    AuditedDatabase database = databaseOf(databases.size(), target).orElse(null);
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
