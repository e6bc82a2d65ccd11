package io.afterimage.spring;

import javax.sql.DataSource;
import liquibase.integration.spring.SpringLiquibase;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.configuration.Configuration;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.util.ClassUtils;

/** Audits Flyway and Liquibase where they connect by themselves, as with their own credentials. */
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
    return own != null && !beans.getBean(DataSourceAuditing.class).isSettled(own);
  }

  private DataSource audited(DataSource own) {
    SameDatabase same = new SameDatabase(own, beans.getBean(AuditedDatabases.class));
    return AuditingProxy.around(own, same::wrapper);
  }
}
