package io.afterimage.spring;

import io.afterimage.jdbc.support.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.test.util.ReflectionTestUtils;

/** A Spring Boot application on a test's database, which is closed when the test ends. */
final class App {
  static final String BOOK = "create table book (id int primary key, title varchar(40))";
  static final String AUDITS_BOOK = "afterimage:\n  tables:\n    book:\n";

  private static final Pattern USER = Pattern.compile("(?i)(?<=[?&;])user=(\\w+)&?");
  private static final String JPA =
      "org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration,"
          + "org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration";
  private static final String BATCH =
      "org.springframework.boot.autoconfigure.batch.BatchAutoConfiguration,"
          + "org.springframework.boot.batch.autoconfigure.BatchAutoConfiguration,"
          + "org.springframework.boot.batch.jdbc.autoconfigure.BatchJdbcAutoConfiguration";
  private static final String OBSERVATIONS =
      "org.springframework.boot.actuate.autoconfigure.scheduling.ScheduledTasksObservabilityAutoConfiguration,"
          + "org.springframework.boot.micrometer.observation.autoconfigure.ScheduledTasksObservationAutoConfiguration";

  // Artemis is on the class path for one test, which starts a broker of its own.
  @EnableAutoConfiguration(
      excludeName = "org.springframework.boot.autoconfigure.jms.artemis.ArtemisAutoConfiguration")
  static class Root {}

  private final Database db;
  private final SpringApplicationBuilder builder;
  private final List<String> arguments = new ArrayList<>();

  App(Database db, Class<?>... configurations) {
    this.db = db;
    this.builder =
        new SpringApplicationBuilder(Root.class)
            .sources(configurations)
            .web(WebApplicationType.NONE)
            .registerShutdownHook(false)
            .properties(
                "spring.main.banner-mode=off",
                "spring.datasource.url=" + anonymous(db.url()),
                "spring.datasource.username=" + userOf(db.url()),
                "spring.datasource.hikari.minimum-idle=0",
                "spring.autoconfigure.exclude=" + JPA + "," + BATCH,
                "spring.data.jpa.repositories.enabled=false",
                "spring.flyway.enabled=false",
                "spring.liquibase.enabled=false");
  }

  /** Spring Boot passes a user of its own choice beside any in the URL. */
  static String anonymous(String url) {
    return USER.matcher(url).replaceAll("");
  }

  static String userOf(String url) {
    return USER.matcher(url).results().map(found -> found.group(1)).findFirst().orElseThrow();
  }

  /** Sets properties on the command line, where they beat application.yml. */
  App with(String... properties) {
    Stream.of(properties).forEach(property -> arguments.add("--" + property));
    return this;
  }

  App withVariable(String name, String value) {
    StandardEnvironment environment = new StandardEnvironment();
    environment
        .getPropertySources()
        .addLast(new SystemEnvironmentPropertySource("variables", Map.of(name, value)));
    builder.environment(environment);
    return this;
  }

  App withJpa() {
    builder.properties("spring.jpa.hibernate.ddl-auto=none");
    return with("spring.autoconfigure.exclude=" + BATCH);
  }

  /** Leaves the scheduler without an ObservationRegistry, as in an application without Actuator. */
  App withoutScheduledObservations() {
    return with("spring.autoconfigure.exclude=" + String.join(",", JPA, BATCH, OBSERVATIONS));
  }

  App withBatch() {
    return with("spring.autoconfigure.exclude=" + JPA);
  }

  <T> App bean(String name, Class<T> type, T bean) {
    builder.initializers(
        (GenericApplicationContext context) -> context.registerBean(name, type, () -> bean));
    return this;
  }

  ConfigurableApplicationContext start(String applicationYml) throws IOException {
    Path file = Files.writeString(Files.createTempFile("application", ".yml"), applicationYml);
    try {
      return db.closeLater(
          builder.run(
              Stream.concat(
                      arguments.stream(), Stream.of("--spring.config.location=" + file.toUri()))
                  .toArray(String[]::new)));
    } finally {
      Files.delete(file);
    }
  }

  static void update(ConfigurableApplicationContext context, String sql) {
    context.getBean(JdbcTemplate.class).update(sql);
  }

  static String health(ConfigurableApplicationContext app) {
    return ReflectionTestUtils.invokeMethod(app.getBean("afterimageHealthIndicator"), "health")
        + "";
  }

  static long threads(String prefix) {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(it -> it.getName().startsWith(prefix))
        .count();
  }

  static void loggedInAs(String user, Runnable work) {
    SecurityContextHolder.getContext()
        .setAuthentication(new TestingAuthenticationToken(user, "", "ROLE_USER"));
    try {
      work.run();
    } finally {
      SecurityContextHolder.clearContext();
    }
  }

  /** Each entry as {@code INSERT book [1] by alice}. */
  static List<String> blame(Database db) throws SQLException {
    return db.trail().stream().map(entry -> entry.target() + " by " + entry.appUser()).toList();
  }
}
