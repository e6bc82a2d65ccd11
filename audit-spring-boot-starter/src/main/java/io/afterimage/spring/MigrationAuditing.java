package io.afterimage.spring;

import java.util.Objects;
import javax.sql.DataSource;
import liquibase.integration.spring.SpringLiquibase;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.configuration.Configuration;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.util.ClassUtils;

/**
 * Gives Flyway and Liquibase connections that are audited, also under their own credentials, and
 * that never create the trail, also when they run again after a clean.
 */
final class MigrationAuditing implements BeanPostProcessor {
  private static final boolean HAS_FLYWAY = isPresent("org.flywaydb.core.Flyway");
  private static final boolean HAS_LIQUIBASE =
      isPresent("liquibase.integration.spring.SpringLiquibase");

  private final BeanFactory beans;

  MigrationAuditing(BeanFactory beans) {
    this.beans = beans;
  }

  private static boolean isPresent(String type) {
    return ClassUtils.isPresent(type, MigrationAuditing.class.getClassLoader());
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    if (HAS_FLYWAY && bean instanceof Flyway flyway) {
      Configuration configuration = flyway.getConfiguration();
      DataSource own = configuration.getDataSource();
      if (needsAuditing(own)) {
        return Flyway.configure(configuration.getClassLoader())
            .configuration(configuration)
            .dataSource(audited(own))
            .load();
      }
    } else if (HAS_LIQUIBASE
        && bean instanceof SpringLiquibase liquibase
        && needsAuditing(liquibase.getDataSource())) {
      liquibase.setDataSource(audited(liquibase.getDataSource()));
    }
    return bean;
  }

  private boolean needsAuditing(@Nullable DataSource own) {
    return own != null
        && (poolOf(own) != null || !beans.getBean(DataSourceAuditing.class).isSettled(own));
  }

  /** The pool inside one of the application's DataSource beans. */
  private @Nullable DataSource poolOf(DataSource source) {
    DataSource target = AuditingProxy.targetOf(source);
    return beans.getBean(AuditedDatabases.class).all().stream()
            .anyMatch(it -> it.pool().equals(target))
        ? target
        : null;
  }

  private DataSource audited(DataSource given) {
    DataSource own = Objects.requireNonNullElse(poolOf(given), given);
    SameDatabase same = new SameDatabase(own, beans.getBean(AuditedDatabases.class), () -> null);
    return AuditingProxy.around(own, same::connections);
  }
}
