package io.afterimage.spring;

import static java.util.Objects.requireNonNull;

import javax.sql.DataSource;
import liquibase.integration.spring.SpringLiquibase;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.configuration.Configuration;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;

/**
 * Gives Flyway and Liquibase connections that are audited, also under their own credentials, and
 * that never create the trail, also when they run again after a clean.
 */
final class MigrationAuditing implements BeanPostProcessor {
  private static final boolean HAS_FLYWAY = Libraries.have("org.flywaydb.core.Flyway");
  private static final boolean HAS_LIQUIBASE =
      Libraries.have("liquibase.integration.spring.SpringLiquibase");

  private final BeanFactory beans;

  MigrationAuditing(BeanFactory beans) {
    this.beans = beans;
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    if (HAS_FLYWAY && bean instanceof Flyway flyway) {
      Configuration configuration = flyway.getConfiguration();
      DataSource audited = audited(configuration.getDataSource());
      if (audited != null) {
        return Flyway.configure(configuration.getClassLoader())
            .configuration(configuration)
            .dataSource(audited)
            .load();
      }
    } else if (HAS_LIQUIBASE && bean instanceof SpringLiquibase liquibase) {
      DataSource audited = audited(liquibase.getDataSource());
      if (audited != null) {
        liquibase.setDataSource(audited);
      }
    }
    return bean;
  }

  /** Null if the tool's DataSource is right as it is. */
  private @Nullable DataSource audited(@Nullable DataSource given) {
    if (given == null) {
      return null;
    }
    AuditedDatabases databases = beans.getBean(AuditedDatabases.class);
    DataSource target = AuditingProxy.targetOf(given);
    boolean isPool = databases.all().stream().anyMatch(it -> it.pool().equals(target));
    if (!isPool && beans.getBean(DataSourceAuditing.class).isSettled(given)) {
      return null;
    }
    DataSource own = isPool ? requireNonNull(target) : given;
    return AuditingProxy.around(own, new SameDatabase(own, databases, () -> null)::connections);
  }
}
