package io.afterimage.spring;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.AuditDataSource;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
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

  /** The wrapper for the calling thread's target; null if that needs none. */
  @Nullable AuditDataSource current() throws SQLException {
    DataSource target = router;
    do {
      target = (DataSource) requireNonNull(ReflectionUtils.invokeMethod(TARGET, target));
    } while (target instanceof AbstractRoutingDataSource
        && !(target instanceof AuditingProxy.Audited));
    AuditedDatabase database = databaseOf(databases.size(), target).orElse(null);
    return database == null ? null : database.audited().alongside(router);
  }
}
