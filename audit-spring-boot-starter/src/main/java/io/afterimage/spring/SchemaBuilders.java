package io.afterimage.spring;

import jakarta.persistence.EntityManagerFactory;
import java.util.ArrayList;
import java.util.List;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.sql.init.AbstractScriptDatabaseInitializer;

/**
 * The beans that make the schema as they are created: migration tools, scripts and JPA providers.
 */
final class SchemaBuilders {
  /** A bean that Spring Boot makes depend on every database initializer that it knows. */
  static final String MARKER = "afterimageAfterDatabaseInitialization";

  private static final boolean HAS_JPA = Libraries.have("jakarta.persistence.EntityManagerFactory");

  private final ConfigurableListableBeanFactory beans;

  SchemaBuilders(ConfigurableListableBeanFactory beans) {
    this.beans = beans;
  }

  /**
   * Whether the trail may be created. Migration tools want an empty schema. Scripts and JPA do not
   * mind, and may come after beans that write, so they count only while they run.
   */
  boolean allowTrail() {
    return !areRunning()
        && names().stream()
            .allMatch(
                name ->
                    beans.containsSingleton(name)
                        || runsScripts(name)
                        || jpaNames().contains(name));
  }

  boolean areRunning() {
    return names().stream().anyMatch(beans::isCurrentlyInCreation);
  }

  /** Runs those that are neither done nor under way. */
  void run() {
    if (!areRunning()) {
      names().forEach(beans::getBean);
    }
  }

  /** Also waits for JPA providers that start in the background. */
  void await() {
    run();
    if (HAS_JPA) {
      beans
          .getBeansOfType(EntityManagerFactory.class)
          .values()
          .forEach(factory -> factory.getMetamodel());
    }
  }

  private boolean runsScripts(String name) {
    Class<?> type = beans.getType(name, false);
    return type != null && AbstractScriptDatabaseInitializer.class.isAssignableFrom(type);
  }

  private List<String> names() {
    List<String> names = new ArrayList<>();
    String[] initializers = beans.getBeanDefinition(MARKER).getDependsOn();
    if (initializers != null) {
      names.addAll(List.of(initializers));
    }
    names.addAll(jpaNames());
    return names;
  }

  private List<String> jpaNames() {
    return HAS_JPA
        ? List.of(beans.getBeanNamesForType(EntityManagerFactory.class, true, false))
        : List.of();
  }
}
