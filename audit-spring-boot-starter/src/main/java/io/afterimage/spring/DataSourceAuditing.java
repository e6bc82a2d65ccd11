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
 * Audits each DataSource bean at its pool, beneath routers and other layers, so that nothing is
 * recorded twice and each database has a catalog of its own.
 */
final class DataSourceAuditing implements DestructionAwareBeanPostProcessor, PriorityOrdered {
  private final ConfigurableListableBeanFactory beans;
  private final Set<String> excludedNames;
  private final Map<String, AuditedDatabase> adopted = new ConcurrentHashMap<>();
  private final Set<String> seen = ConcurrentHashMap.newKeySet();
  private final Set<DataSource> excluded = ConcurrentHashMap.newKeySet();

  DataSourceAuditing(ConfigurableListableBeanFactory beans, Set<String> excludedNames) {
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
    if (isForMigrations(name) && !isSettled(source)) {
      AuditedDatabases databases = beans.getBean(AuditedDatabases.class);
      SameDatabase same =
          new SameDatabase(source, databases, () -> databases.add(name, source, false));
      return AuditingProxy.around(source, same::connections);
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
    Optional.ofNullable(adopted.remove(name)).ifPresent(AuditedDatabase::finish);
  }

  /** A bean that existed before this one would be written to without a trace. */
  void requireAllSeen() {
    beans
        .getBeansOfType(DataSource.class, false, true)
        .forEach(
            (name, source) -> {
              if (!seen.contains(name) && !excludedNames.contains(name) && !isSettled(source)) {
                throw new AuditConfigException(
                    "The DataSource \"%s\" was made before auditing could wrap it. Declare it with @Bean, or list it under afterimage.exclude-data-sources."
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
    // The annotations are in other packages in each version of Spring Boot.
    return method != null
        && !beans.getBeanDefinition(name).isPrimary()
        && beans.getBeanNamesForType(DataSource.class, true, false).length > 1
        && method.getAnnotations().stream()
            .anyMatch(it -> it.getType().getSimpleName().matches("(Flyway|Liquibase)DataSource"));
  }

  /** Whether it is audited or excluded already, or merely leads to one that is. */
  boolean isSettled(@Nullable DataSource source) {
    return source instanceof AuditingProxy.Audited
        || source instanceof AuditDataSource
        || source instanceof ScopedObject
        || (source != null && excluded.contains(source))
        || (source instanceof DelegatingDataSource layer && isSettled(layer.getTargetDataSource()));
  }

  private DataSource audit(String name, DataSource source, boolean isTarget) {
    if (source instanceof AbstractRoutingDataSource router && !isSettled(source)) {
      RoutedDatabases routed =
          new RoutedDatabases(name, router, (key, target) -> adopt(key, target, true));
      return AuditingProxy.around(source, routed::current);
    }
    return adopt(name, source, isTarget)
        .map(database -> AuditingProxy.around(source, () -> database.through(source)))
        .orElse(source);
  }

  /** Returns nothing if its connections are taken care of beneath it. */
  private Optional<AuditedDatabase> adopt(String name, DataSource source, boolean isTarget) {
    if (isSettled(source)) {
      return Optional.empty();
    } else if (source instanceof LazyConnectionDataSourceProxy
        || source instanceof TransactionAwareDataSourceProxy) {
      DelegatingDataSource layer = (DelegatingDataSource) source;
      layer.setTargetDataSource(audit(name, requireNonNull(layer.getTargetDataSource()), isTarget));
      return Optional.empty();
    }
    AuditedDatabase database = beans.getBean(AuditedDatabases.class).add(name, source, isTarget);
    // A bean with a scope has many instances under one name.
    if (!isTarget
        && beans.containsBeanDefinition(name)
        && beans.getBeanDefinition(name).isSingleton()) {
      adopted.put(name, database);
    }
    return Optional.of(database);
  }
}
