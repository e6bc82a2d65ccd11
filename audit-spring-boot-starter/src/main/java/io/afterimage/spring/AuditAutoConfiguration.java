package io.afterimage.spring;

import io.afterimage.AuditConfig;
import io.afterimage.AuditSink;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.job.JobLog;
import io.afterimage.jdbc.queue.AuditQueue;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.util.function.SingletonSupplier;

/** Audits the application's DataSources, unless {@code afterimage.enabled} is false. */
// It comes before Spring Boot's own, so that its DataSourcePoolMetadataProvider is asked first.
@AutoConfiguration(
    beforeName = {
      "org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration",
      "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration"
    })
@ConditionalOnBooleanProperty(name = "afterimage.enabled", matchIfMissing = true)
@Import({ContextSourceConfiguration.class, MonitoringConfiguration.class})
public final class AuditAutoConfiguration {
  AuditAutoConfiguration() {}

  @Bean
  static DataSourcePostProcessor afterimageDataSourceAuditing(
      ConfigurableListableBeanFactory beans, ConfigurableEnvironment environment) {
    return new DataSourcePostProcessor(
        beans, StarterProperties.of(environment).excludeDataSources());
  }

  @Bean
  static MigrationToolPostProcessor afterimageMigrationAuditing(
      ConfigurableListableBeanFactory beans) {
    return new MigrationToolPostProcessor(beans);
  }

  @Bean
  static AsyncContextPostProcessor afterimageAsyncCarrying(ConfigurableListableBeanFactory beans) {
    return new AsyncContextPostProcessor(beans);
  }

  @Bean(SchemaInitializers.MARKER)
  @DependsOnDatabaseInitialization
  static Object afterDatabaseInitialization() {
    return new Object();
  }

  @Bean
  static ConfigLoader afterimageConfigLoader(ConfigurableApplicationContext context) {
    return new ConfigLoader(context.getEnvironment(), context);
  }

  @Bean
  @ConditionalOnMissingBean
  static AuditConfig afterimageConfig(ConfigLoader loader) {
    return loader.load();
  }

  @Bean
  @Lazy(false)
  static AuditedDatabases afterimageDatabases(
      ConfigurableListableBeanFactory beans,
      AuditConfig config,
      SpringContextSupplier context,
      ObjectProvider<JpaScopeFlusher> jpaFlusher) {
    // Registers the JPA flush now, because a bean may write while it is being created.
    jpaFlusher.getIfAvailable();
    AuditConfig.Builder complete =
        config.toBuilder()
            .contextSupplier(context::current)
            .supplierBeatsClosedScopes(true)
            .deferTableCheck(true);
    // A sink may depend on a DataSource, so it is looked up at its first entry.
    if (beans.getBeanNamesForType(AuditSink.class, true, false).length > 0) {
      Supplier<List<AuditSink>> sinks =
          SingletonSupplier.of(
              () -> beans.getBeanProvider(AuditSink.class).orderedStream().toList());
      complete.sink(
          (connection, entries) -> {
            for (AuditSink sink : sinks.get()) {
              sink.write(connection, entries);
            }
          });
    }
    return new AuditedDatabases(beans, complete.build());
  }

  @Bean
  static SpringContextSupplier afterimageContext(
      ConfigurableListableBeanFactory beans, ConfigurableEnvironment environment) {
    return new SpringContextSupplier(
        StarterProperties.of(environment).systemUser(),
        new ContextSupplierBeans(beans)::context,
        beans
            .getBeanProvider(ContextSource.class, /* allowEagerInit= */ false)
            .orderedStream()
            .toList());
  }

  @Bean
  static BackgroundWork afterimageBackgroundWork(
      ConfigurableApplicationContext context, AuditedDatabases databases) {
    return new BackgroundWork(context, databases);
  }

  @Bean
  static RouterTargetMonitor afterimageRouterTargets(
      ObjectProvider<RouterTargetMonitor.Service> services) {
    return new RouterTargetMonitor(services);
  }

  @Bean
  @Lazy
  @ConditionalOnMissingBean
  static AuditHistory afterimageHistory(AuditedDatabases databases) throws SQLException {
    return AuditHistory.of(databases.defaultDatabase());
  }

  @Bean
  @Lazy
  @ConditionalOnMissingBean
  static AuditQueue afterimageQueue(AuditedDatabases databases) throws SQLException {
    return AuditQueue.of(databases.defaultDatabase());
  }

  @Bean
  @Lazy
  @ConditionalOnMissingBean
  static JobLog afterimageJobLog(AuditedDatabases databases) throws SQLException {
    return JobLog.of(databases.defaultDatabase());
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(
      name = {
        "jakarta.persistence.EntityManager",
        "org.springframework.orm.jpa.EntityManagerHolder"
      })
  static class Jpa {

    @Bean
    static JpaScopeFlusher afterimageJpaFlushing() {
      return new JpaScopeFlusher();
    }
  }
}
