package io.afterimage.spring;

import io.afterimage.AuditConfig;
import io.afterimage.AuditConfigException;
import io.afterimage.jdbc.AuditDataSource;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.jdbc.datasource.DelegatingDataSource;

/** The application's audited pools, which are checked once all its beans exist. */
final class AuditedDatabases implements SmartInitializingSingleton {
  private static final Logger LOG = LoggerFactory.getLogger(AuditedDatabases.class);

  private final ConfigurableListableBeanFactory beans;
  private final SchemaInitializers initializers;
  private final AuditConfig config;
  private final List<AuditedDatabase> all = new CopyOnWriteArrayList<>();
  private volatile boolean started;

  AuditedDatabases(ConfigurableListableBeanFactory beans, AuditConfig config) {
    this.beans = beans;
    this.initializers = new SchemaInitializers(beans);
    this.config = config;
  }

  AuditConfig config() {
    return config;
  }

  AuditedDatabase add(String name, DataSource pool, boolean isRouterTarget) {
    AuditedDatabase database =
        new AuditedDatabase(name, pool, isRouterTarget, config, initializers, () -> started);
    if (isRouterTarget) {
      beans.getBean(RouterTargetMonitor.class).add(database);
    }
    // A bean that is created after start-up is a scoped one, and may be destroyed at any time.
    if (!started) {
      all.add(database);
    }
    return database;
  }

  /**
   * Returns the databases, the primary one first. This creates the DataSource beans, except those
   * that depend on other beans and so may be waiting for a migration.
   */
  List<AuditedDatabase> all() {
    for (String name : beans.getBeanNamesForType(DataSource.class, false, false)) {
      if (!beans.isCurrentlyInCreation(name)
          && beans.containsBeanDefinition(name)
          && beans.getBeanDefinition(name).getDependsOn() == null) {
        beans.getBean(name);
      }
    }
    all.removeIf(database -> database.isRouterTarget() && database.isClosed());
    return all.stream()
        .filter(database -> !database.isDecorator())
        .sorted(Comparator.comparing(database -> !isPrimary(database)))
        .toList();
  }

  /**
   * Whether the database is behind the bean that a plain {@code DataSource} parameter would get.
   */
  private boolean isPrimary(AuditedDatabase database) {
    List<String> primary = dataSourcesThat(AbstractBeanDefinition::isPrimary);
    List<String> chosen =
        primary.isEmpty() ? dataSourcesThat(AbstractBeanDefinition::isDefaultCandidate) : primary;
    return chosen.size() == 1 && database.pool().equals(poolOf(beans.getSingleton(chosen.get(0))));
  }

  private List<String> dataSourcesThat(Predicate<AbstractBeanDefinition> test) {
    return Stream.of(beans.getBeanNamesForType(DataSource.class, false, false))
        .filter(
            name ->
                beans.containsBeanDefinition(name)
                    && beans.getBeanDefinition(name) instanceof AbstractBeanDefinition definition
                    && test.test(definition))
        .toList();
  }

  private static @Nullable DataSource poolOf(@Nullable Object bean) {
    DataSource target = bean instanceof DataSource source ? AuditingProxy.targetOf(source) : null;
    return target == null && bean instanceof DelegatingDataSource layer
        ? poolOf(layer.getTargetDataSource())
        : target;
  }

  /** The databases that take writes, and so may have workers. */
  List<AuditedDatabase> writable() throws SQLException {
    List<AuditedDatabase> writable = new ArrayList<>();
    for (AuditedDatabase database : all()) {
      if (database.audited().isWritable()) {
        writable.add(database);
      }
    }
    return writable;
  }

  /** The database that the AuditHistory, AuditQueue and JobLog beans belong to. */
  AuditDataSource defaultDatabase() throws SQLException {
    initializers.run();
    List<AuditedDatabase> writable = writable();
    List<AuditedDatabase> candidates = writable.isEmpty() ? all() : writable;
    if (candidates.isEmpty() || (candidates.size() > 1 && !isPrimary(candidates.get(0)))) {
      throw new AuditConfigException(
          "There is no one trail to use: the audited DataSources are %s. Mark one as @Primary, or make this object with its method of(dataSource)."
              .formatted(candidates.stream().map(AuditedDatabase::name).toList()));
    }
    return candidates.get(0).audited();
  }

  @Override
  public void afterSingletonsInstantiated() {
    start();
  }

  /** Checks every database's tables. A second call does nothing. */
  void start() {
    if (!started) {
      initializers.await();
      beans.getBean(DataSourcePostProcessor.class).requireAllSeen();
      List<AuditedDatabase> databases = all();
      if (databases.isEmpty()) {
        LOG.warn(
            "Nothing is audited so far: the application has no DataSource, or afterimage.exclude-data-sources lists them all.");
      }
      databases.forEach(this::check);
      started = true;
    }
  }

  private void check(AuditedDatabase database) {
    try {
      database.checkTables();
    } catch (AuditConfigException mismatch) {
      if (!isStandby(database)) {
        throw mismatch;
      }
      database.skipCheck();
    } catch (SQLException e) {
      throw new UncategorizedSQLException(
          "Checking the DataSource \"" + database.name() + "\" for auditing", null, e);
    }
  }

  /** A standby may not have caught up with the migrations yet. */
  private boolean isStandby(AuditedDatabase database) {
    return all.size() > 1 && database.isReadOnly();
  }
}
