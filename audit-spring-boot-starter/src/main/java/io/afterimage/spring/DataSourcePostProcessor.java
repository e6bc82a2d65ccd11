package io.afterimage.spring;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditConfigException;
import io.afterimage.jdbc.AuditDataSource;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.scope.ScopedObject;
import org.springframework.beans.factory.annotation.AnnotatedBeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.DestructionAwareBeanPostProcessor;
import org.springframework.core.PriorityOrdered;
import org.springframework.core.type.MethodMetadata;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

/**
 * Audits each DataSource bean at its pool, beneath routers and decorators. That way nothing is
 * recorded twice, and each database has its own table metadata.
 */
final class DataSourcePostProcessor implements DestructionAwareBeanPostProcessor, PriorityOrdered {
  private final ConfigurableListableBeanFactory beans;
  private final Set<String> excludedNames;
  private final Map<String, AuditedDatabase> singletons = new ConcurrentHashMap<>();
  private final Set<String> seen = ConcurrentHashMap.newKeySet();
  private final Set<DataSource> excluded = ConcurrentHashMap.newKeySet();

  DataSourcePostProcessor(ConfigurableListableBeanFactory beans, Set<String> excludedNames) {
    this.beans = beans;
    this.excludedNames = excludedNames;
  }

  // Other decorators then come on top, and see the application's own SQL.
  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (!(bean instanceof DataSource source)) {
      return bean;
    }
    seen.add(name);
    if (excludedNames.contains(name)) {
      excluded.add(source);
      return bean;
    }
    if (isForMigrations(name) && !isAuditedOrExcluded(source)) {
      AuditedDatabases databases = beans.getBean(AuditedDatabases.class);
      MigrationDatabaseFinder finder =
          new MigrationDatabaseFinder(source, databases, () -> databases.add(name, source, false));
      return AuditingProxy.around(source, finder::connections);
    }
    return audit(name, source, false);
  }

  @Override
  public boolean requiresDestruction(Object bean) {
    return bean instanceof DataSource;
  }

  // Spring closes the pool itself, not the proxy.
  @Override
  public void postProcessBeforeDestruction(Object bean, String name) {
    Optional.ofNullable(singletons.remove(name)).ifPresent(AuditedDatabase::finish);
  }

  /** Fails for a DataSource bean that was created too early to be audited. */
  void requireAllSeen() {
    beans
        .getBeansOfType(DataSource.class, false, true)
        .forEach(
            (name, source) -> {
              if (!seen.contains(name)
                  && !excludedNames.contains(name)
                  && !isAuditedOrExcluded(source)) {
                throw new AuditConfigException(
                    "The DataSource \"%s\" was made before auditing could wrap it. Declare it with @Bean."
                        .formatted(name));
              }
            });
  }

  private boolean isForMigrations(String name) {
    MethodMetadata method =
        beans.containsBeanDefinition(name)
                && beans.getBeanDefinition(name) instanceof AnnotatedBeanDefinition definition
            ? definition.getFactoryMethodMetadata()
            : null;
    // The annotations are matched by name, since Spring Boot 3 and 4 have them in other packages.
    return method != null
        && !beans.getBeanDefinition(name).isPrimary()
        && beans.getBeanNamesForType(DataSource.class, true, false).length > 1
        && method.getAnnotations().stream()
            .anyMatch(it -> it.getType().getSimpleName().matches("(Flyway|Liquibase)DataSource"));
  }

  /** Whether the DataSource is audited or excluded already, or delegates to one that is. */
  boolean isAuditedOrExcluded(@Nullable DataSource source) {
    return source instanceof AuditingProxy.Audited
        || source instanceof AuditDataSource
        || source instanceof ScopedObject
        || (source != null && excluded.contains(source))
        || (source instanceof DelegatingDataSource decorator
            && isAuditedOrExcluded(decorator.getTargetDataSource()));
  }

  private DataSource audit(String name, DataSource source, boolean isRouterTarget) {
    if (source instanceof AbstractRoutingDataSource router && !isAuditedOrExcluded(source)) {
      RoutedDatabases routed =
          new RoutedDatabases(name, router, (key, target) -> register(key, target, true));
      return AuditingProxy.around(source, routed::current);
    }
    return register(name, source, isRouterTarget)
        .map(database -> AuditingProxy.around(source, () -> database.auditing(source)))
        .orElse(source);
  }

  /** Returns nothing if the DataSource is excluded, or the pool beneath it is audited instead. */
  private Optional<AuditedDatabase> register(
      String name, DataSource source, boolean isRouterTarget) {
    if (isAuditedOrExcluded(source)) {
      return Optional.empty();
    } else if (source instanceof LazyConnectionDataSourceProxy
        || source instanceof TransactionAwareDataSourceProxy) {
      DelegatingDataSource decorator = (DelegatingDataSource) source;
      decorator.setTargetDataSource(
          audit(name, requireNonNull(decorator.getTargetDataSource()), isRouterTarget));
      return Optional.empty();
    }
    AuditedDatabase database =
        beans.getBean(AuditedDatabases.class).add(name, source, isRouterTarget);
    // A bean with a scope has many instances under one name.
    if (!isRouterTarget
        && beans.containsBeanDefinition(name)
        && beans.getBeanDefinition(name).isSingleton()) {
      singletons.put(name, database);
    }
    return Optional.of(database);
  }
}
