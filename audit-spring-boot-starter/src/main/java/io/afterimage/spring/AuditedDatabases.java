package io.afterimage.spring;

import io.afterimage.AuditConfig;
import io.afterimage.AuditConfigException;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.spring.AuditedDatabase.Stage;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.jdbc.UncategorizedSQLException;

/** The application's audited pools, which are checked once all its beans exist. */
final class AuditedDatabases implements SmartInitializingSingleton {
  private final ConfigurableListableBeanFactory beans;
  private final SchemaBuilders builders;
  private final AuditConfig config;
  private final List<AuditedDatabase> all = new CopyOnWriteArrayList<>();
  private volatile boolean started;

  AuditedDatabases(ConfigurableListableBeanFactory beans, AuditConfig config) {
    this.beans = beans;
    this.builders = new SchemaBuilders(beans);
    this.config = config;
  }

  AuditConfig config() {
    return config;
  }

  AuditedDatabase add(String name, DataSource pool) {
    AuditedDatabase database = new AuditedDatabase(name, pool, config, this::stage);
    all.add(database);
    return database;
  }

  private Stage stage() {
    return started
        ? Stage.STARTED
        : builders.haveRun() ? Stage.SCHEMA_BUILT : Stage.BUILDING_SCHEMA;
  }

  /** The primary one first. It creates the DataSource beans that wait for nothing else. */
  List<AuditedDatabase> all() {
    for (String name : beans.getBeanNamesForType(DataSource.class, false, false)) {
      if (!beans.isCurrentlyInCreation(name)
          && beans.containsBeanDefinition(name)
          && beans.getBeanDefinition(name).getDependsOn() == null) {
        beans.getBean(name);
      }
    }
    return all.stream().sorted(Comparator.comparing(database -> !isPrimary(database))).toList();
  }

  private boolean isPrimary(AuditedDatabase database) {
    return beans.containsBeanDefinition(database.name())
        && beans.getBeanDefinition(database.name()).isPrimary();
  }

  /** Those that take writes, and so may have workers. */
  List<AuditedDatabase> writable() throws SQLException {
    List<AuditedDatabase> writable = new ArrayList<>();
    for (AuditedDatabase database : all()) {
      if (database.audited().isWritable()) {
        writable.add(database);
      }
    }
    return writable;
  }

  /** The one for which history, queue and job log are beans. */
  AuditDataSource main() throws SQLException {
    builders.run();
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
    try {
      start();
    } catch (SQLException e) {
      throw new UncategorizedSQLException("Starting to audit", null, e);
    }
  }

  /** May be called again. */
  void start() throws SQLException {
    if (started) {
      return;
    }
    builders.await();
    beans.getBean(DataSourceAuditing.class).requireAllSeen();
    for (AuditedDatabase database : all()) {
      check(database);
    }
    started = true;
  }

  private void check(AuditedDatabase database) throws SQLException {
    try {
      database.advanceTo(Stage.STARTED);
    } catch (AuditConfigException mismatch) {
      if (!isStandby(database)) {
        throw mismatch;
      }
      database.excuseCheck();
    }
  }

  /** A standby may not have caught up with the migrations yet. */
  private boolean isStandby(AuditedDatabase database) {
    return all.size() > 1 && database.isReadOnly();
  }
}
