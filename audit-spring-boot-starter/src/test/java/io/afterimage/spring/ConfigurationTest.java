package io.afterimage.spring;

import static io.afterimage.jdbc.support.Engine.H2;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.zaxxer.hikari.HikariDataSource;
import io.afterimage.AuditConfig;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.OnlyOn;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

@OnlyOn(value = H2, because = "it tests Spring wiring, which is the same for all engines")
class ConfigurationTest {
  private static final String CUSTOMER =
      "create table customer (id int primary key, card_secret int, pin int)";

  @DatabaseTest
  void applicationYmlTakesTheKeysOfAuditYml(Database db) throws Exception {
    db.execute(
        App.BOOK,
        CUSTOMER,
        "create table order_1 (id int primary key)",
        "create table empty (id int primary key)",
        "create schema sales",
        "create table sales.line (id int primary key)",
        "create table sales (id int primary key)");
    var app =
        new App(db)
            .start(
                """
                afterimage:
                  tables:
                    book:
                    empty: {}
                    customer:
                      mask: ["*_secret", pin]
                      skipUnchanged: true
                    "order_*":
                    "absent?":
                    sales:
                    sales.line:
                      operations: [delete]
                """);

    for (String table : List.of("book", "empty", "customer", "order_1", "sales", "sales.line")) {
      App.update(app, "insert into " + table + " (id) values (1)");
    }
    App.update(app, "update customer set id = id");
    App.update(app, "delete from sales.line");

    assertThat(db.changes())
        .containsExactly(
            "INSERT book {id:1,title:null}",
            "INSERT empty {id:1}",
            "INSERT customer {id:1}",
            "INSERT order_1 {id:1}",
            "INSERT sales {id:1}",
            "DELETE line {id:1}");
  }

  @DatabaseTest
  void aPatternCombinesWithOptionsAndExclusionsFromAnySource(Database db) throws Exception {
    db.execute(App.BOOK, CUSTOMER, "create table qrtz_locks (id int)", "create table tag (id int)");
    var app =
        new App(db)
            .with("afterimage.tables=*", "afterimage.tables.book=false")
            .start(
                "afterimage.tables: {book: {mask: title}, customer: {mask: pin}, qrtz_*: false}");

    for (String table : List.of("book", "customer", "qrtz_locks", "tag")) {
      App.update(app, "insert into " + table + " (id) values (1)");
    }

    assertThat(db.changes())
        .containsExactly("INSERT customer {id:1,card_secret:null}", "INSERT tag {id:1}");
  }

  @DatabaseTest
  void anEmptyMappingCountsInTheActiveDocumentsAlone(Database db) throws Exception {
    db.execute(App.BOOK, CUSTOMER);
    var app =
        new App(db)
            .start(
                """
                ---
                ---
                afterimage.tables: {customer: {change-table: {}}}
                ---
                spring.config.activate.on-profile: other
                afterimage.tables.absent: {}
                ---
                afterimage.tables.book: {}
                """);

    App.update(app, "insert into book (id) values (1)");

    assertThat(db.targets()).containsExactly("INSERT book [1]");
    assertThat(db.count("customer_changes")).isZero();
  }

  @DatabaseTest
  void aFileCanBeNamedInstead(Database db, @TempDir Path directory) throws Exception {
    db.execute(App.BOOK);
    Path file = Files.writeString(directory.resolve("audit.yml"), "tables: [book]");

    App.update(
        new App(db).start("afterimage.config: " + file.toUri()),
        "insert into book values (1, 'Dune')");

    assertThat(db.targets()).containsExactly("INSERT book [1]");
    assertThatThrownBy(
            () -> new App(db).with("afterimage.config=" + file.toUri()).start(App.AUDITS_BOOK))
        .hasStackTraceContaining("both in")
        .hasStackTraceContaining("afterimage.tables.book");
  }

  @DatabaseTest
  void mistakesStopTheStart(Database db) {
    assertThatThrownBy(() -> new App(db).start("afterimages.tables: [book]"))
        .hasStackTraceContaining("Nothing would be audited");
    assertThatThrownBy(() -> new App(db).start("afterimage.tables.book.masks: [title]"))
        .hasStackTraceContaining(
            "property afterimage.tables.book.masks: unknown key \"masks\". Did you mean \"mask\"?");
    assertThatThrownBy(() -> new App(db).start("afterimage.config: classpath:none.yml"))
        .hasStackTraceContaining("none.yml], which does not exist");
  }

  // Spring's binder would take the placeholder itself for the secret or the user.
  @DatabaseTest
  void aPlaceholderWithoutAValueStopsTheStart(Database db) throws Exception {
    db.execute(App.BOOK);

    for (String setting : List.of("seal: {every: 1h, key: '%s'}", "system-user: '%s'")) {
      String yaml = App.AUDITS_BOOK + "  " + setting.formatted("${FROM_THE_DEPLOYMENT}");
      assertThatThrownBy(() -> new App(db).start(yaml))
          .hasStackTraceContaining("FROM_THE_DEPLOYMENT, which is not set");
      new App(db).withVariable("FROM_THE_DEPLOYMENT", "k".repeat(32)).start(yaml).close();
    }
  }

  @DatabaseTest
  void itCanBeSwitchedOff(Database db) throws Exception {
    db.execute(App.BOOK);

    var app = new App(db).with("afterimage.enabled=false").start(App.AUDITS_BOOK);

    assertThat(app.getBean(DataSource.class)).isExactlyInstanceOf(HikariDataSource.class);
  }

  @Test
  void aValueOrAListComesWholeFromTheFirstSource() {
    StandardEnvironment environment = new StandardEnvironment();
    environment
        .getPropertySources()
        .addLast(
            new SystemEnvironmentPropertySource(
                "variables",
                Map.of(
                    "AFTERIMAGE_TABLES_CUSTOMER_MASK_0_",
                    "pin",
                    "AFTERIMAGE_CATALOG_CHECK_INTERVAL",
                    "5s",
                    "AFTERIMAGE_RETENTION",
                    "7y",
                    "AFTERIMAGE_SEAL_KEY",
                    "the starter's",
                    "AFTERIMAGE_SERVICE_HOST",
                    "a platform's")));
    environment
        .getPropertySources()
        .addLast(
            new MapPropertySource(
                "file",
                Map.of(
                    "afterimage.tables.customer.mask[0]", "a",
                    "afterimage.tables.customer.mask[1]", "b",
                    "afterimage.catalog-check-interval", "1s",
                    "afterimage.trail.schema", "${where:audit}",
                    "afterimage.systemUser", "the starter's")));

    assertThat(AuditProperties.of(environment))
        .isEqualTo(
            Map.of(
                "afterimage.tables.customer.mask[0]",
                "pin",
                "afterimage.catalogcheckinterval",
                "5s",
                "afterimage.retention",
                "7y",
                "afterimage.trail.schema",
                "audit"));
  }

  @Test
  void theMetadataForIdesListsEveryKey() throws IOException {
    List<String> listed = new ArrayList<>();
    for (var file :
        Collections.list(
            getClass()
                .getClassLoader()
                .getResources("META-INF/spring-configuration-metadata.json"))) {
      try (InputStream json = file.openStream()) {
        new ObjectMapper()
            .readTree(json)
            .path("properties")
            .forEach(it -> listed.add(it.get("name").asText()));
      }
    }

    assertThat(listed)
        .filteredOn(name -> name.startsWith("afterimage."))
        .filteredOn(name -> !StarterProperties.KEYS.matcher(name.replace("-", "")).matches())
        .containsExactlyInAnyOrderElementsOf(keysUnder("afterimage"));
  }

  /** The loader names the valid keys when it meets another. */
  private static List<String> keysUnder(String name) {
    if (name.matches("afterimage\\.(tables|subscriptions)")) {
      return List.of(name);
    }
    String message =
        catchThrowable(() -> AuditConfig.fromProperties(Map.of(name + ".zzz", "x"))).getMessage();
    return !message.contains("unknown key")
        ? List.of(name)
        : Stream.of(message.replaceFirst(".*Valid here: (.*)\\.", "$1").split(", "))
            .flatMap(key -> keysUnder(name + "." + key).stream())
            .toList();
  }
}
