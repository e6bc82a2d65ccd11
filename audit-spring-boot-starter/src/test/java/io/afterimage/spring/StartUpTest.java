package io.afterimage.spring;

import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.MARIADB;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.io.IOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.beans.factory.BeanFactoryInitializer;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;

class StartUpTest {
  private static final String SEED = "insert into book values (1, 'Dune')";
  private static final String RENAME = "update book set title = 'Emma'";

  @TempDir private Path migrations;

  private App withFlyway(Database db, String... scripts) throws IOException {
    for (int i = 0; i < scripts.length; i++) {
      Files.writeString(migrations.resolve("V" + (i + 1) + "__step.sql"), scripts[i] + ";");
    }
    return new App(db)
        .with("spring.flyway.enabled=true", "spring.flyway.locations=filesystem:" + migrations);
  }

  private App withLiquibase(Database db, String... scripts) throws IOException {
    StringBuilder log = new StringBuilder("--liquibase formatted sql\n");
    for (int i = 0; i < scripts.length; i++) {
      log.append("--changeset test:").append(i).append('\n').append(scripts[i]).append(";\n");
    }
    Path file = Files.writeString(migrations.resolve("log.sql"), log);
    return new App(db)
        .with("spring.liquibase.enabled=true", "spring.liquibase.change-log=" + file.toUri());
  }

  // Flyway would refuse a schema in which the trail had been created first.
  @DatabaseTest
  void flywayRunsFirstAndIsRecordedOnceTheTrailExists(Database db) throws Exception {
    withFlyway(db, App.BOOK, SEED).start(App.AUDITS_BOOK).close();
    assertThat(db.changes()).isEmpty();

    withFlyway(db, App.BOOK, SEED, "alter table book add qty int default 3", RENAME)
        .with("afterimage.system-user=shop")
        .start(App.AUDITS_BOOK);

    assertThat(db.changes())
        .containsExactly("UPDATE book {id:1,title:'Dune',qty:3} -> {id:1,title:'Emma',qty:3}");
    assertThat(App.blame(db)).containsExactly("UPDATE book [1] by shop");
  }

  @DatabaseTest
  void aTableAndItsMaskLastUntilTheMigrationHasRenamedThem(Database db) throws Exception {
    withFlyway(db, App.BOOK, SEED).start("afterimage.tables.book.mask: [title]").close();

    withFlyway(
            db,
            App.BOOK,
            SEED,
            RENAME,
            "alter table book rename to work",
            "update work set title = 'Kim'",
            "alter table work rename column title to name")
        .start("afterimage.tables.work.mask: ['name?']");

    assertThat(db.changes())
        .containsExactly("UPDATE book {id:1} -> {id:1}", "UPDATE work {id:1} -> {id:1}");
  }

  @DatabaseTest
  void aMigrationMayBringTheTrail(Database db) throws Exception {
    Database twin = db.sibling();
    twin.execute(App.BOOK);
    String script =
        AuditSetup.of(twin.pool(), Database.config("tables: [book]"))
            .script()
            .replace(twin.schema(), db.schema());

    withFlyway(db, App.BOOK, script, SEED)
        .with("afterimage.trail.ddl=validate", "spring.flyway.placeholder-replacement=false")
        .start(App.AUDITS_BOOK);

    assertThat(db.targets()).containsExactly("INSERT book [1]");
  }

  @DatabaseTest
  @OnlyOn(value = POSTGRESQL, because = "it uses PostgreSQL's grants on a schema")
  void flywayWithItsOwnCredentialsIsRecordedToo(Database db) throws Exception {
    Database.User application = db.createUser();
    String[] schema = {
      App.BOOK,
      SEED,
      "grant all on book to " + application.name(),
      "grant create on schema public to " + application.name()
    };
    String[] users = {
      "spring.datasource.username=" + application.name(),
      "spring.datasource.password=test",
      "spring.flyway.user=" + App.userOf(db.url())
    };
    withFlyway(db, schema).with(users).start(App.AUDITS_BOOK).close();

    var app =
        withFlyway(db, schema[0], schema[1], schema[2], schema[3], RENAME)
            .with(users)
            .start(App.AUDITS_BOOK);
    App.update(app, "delete from book");

    assertThat(db.trail())
        .extracting(Entry::operation, Entry::dbUser)
        .containsExactly(
            tuple("UPDATE", App.userOf(db.url())), tuple("DELETE", application.name()));
  }

  @DatabaseTest
  @OnlyOn(
      value = MARIADB,
      because = "it tests how MariaDB hides a database from a user without rights")
  void aMigrationUserFromWhomTheTrailIsHiddenCannotWritePastIt(Database db) throws Exception {
    String trail = "afterimage.trail.schema=" + db.schema("audit");
    withFlyway(db, App.BOOK, SEED).with(trail).start(App.AUDITS_BOOK).close();
    Database.User migrator = db.createUser();
    db.execute("grant all on `" + db.schema() + "`.* to " + migrator.name());

    App second =
        withFlyway(db, App.BOOK, SEED, "alter table book add qty int", RENAME)
            .with(
                trail,
                "spring.flyway.url=" + migrator.url(),
                "spring.flyway.user=" + migrator.name());

    assertThatThrownBy(() -> second.start(App.AUDITS_BOOK))
        .hasStackTraceContaining("cannot see the trail");
    assertThat(db.value("select title from book")).isEqualTo("Dune");
  }

  @DatabaseTest
  @OnlyOn(
      value = MARIADB,
      because = "only on MariaDB is another client's DDL noticed after the write")
  void theLastWritesAreCheckedBeforeThePoolCloses(Database db) throws Exception {
    db.execute(App.BOOK, SEED, "create table shelf (id int primary key)");
    db.execute("insert into shelf select id from book");
    try (var app =
        new App(db).with("afterimage.catalog-check-interval=1h").start(App.AUDITS_BOOK)) {
      db.execute("alter table book add foreign key (id) references shelf (id) on delete cascade");
      App.update(app, "delete from shelf");
    }
    assertThat(db.rows("select table_name from audit_log_event where kind = 'GAP'"))
        .containsExactly("book");
  }

  @DatabaseTest
  @OnlyOn(value = H2, because = "it tests Spring wiring, which is the same for all engines")
  void liquibaseIsRecordedOnThePoolAndWithItsOwnUser(Database db) throws Exception {
    withLiquibase(db, App.BOOK, SEED).start(App.AUDITS_BOOK).close();
    withLiquibase(db, App.BOOK, SEED, RENAME).start(App.AUDITS_BOOK).close();
    withLiquibase(db, App.BOOK, SEED, RENAME, "delete from book")
        .with("spring.liquibase.user=" + App.userOf(db.url()))
        .start(App.AUDITS_BOOK);

    assertThat(db.targets()).containsExactly("UPDATE book [1]", "DELETE book [1]");
  }

  static class Seeding {
    @Bean
    Integer seeded(DataSource dataSource) {
      return new JdbcTemplate(dataSource).update("insert into book (id) values (1)");
    }
  }

  @DatabaseTest
  void aBeanThatWritesAfterHibernateHasMadeTheSchemaIsRecorded(Database db) throws Exception {
    new App(db, Seeding.class)
        .withJpa()
        .with("spring.jpa.hibernate.ddl-auto=create")
        .start(App.AUDITS_BOOK);

    assertThat(db.targets()).containsExactly("INSERT book [1]");
  }

  @DatabaseTest
  @OnlyOn(value = H2, because = "it tests Spring wiring, which is the same for all engines")
  void soIsOneWhereNothingBuildsTheSchema(Database db) throws Exception {
    db.execute(App.BOOK);

    new App(db, Seeding.class).start(App.AUDITS_BOOK);

    assertThat(db.targets()).containsExactly("INSERT book [1]");
  }

  @DatabaseTest
  @OnlyOn(value = H2, because = "it tests Spring wiring, which is the same for all engines")
  void oneThatWritesBeforeFlywayOnTheFirstStartIsRefused(Database db) throws Exception {
    db.execute(App.BOOK);
    App app =
        new App(db, Seeding.class)
            .with("spring.flyway.enabled=true", "spring.flyway.baseline-on-migrate=true");

    assertThatThrownBy(() -> app.start(App.AUDITS_BOOK))
        .hasStackTraceContaining("@DependsOnDatabaseInitialization");
    assertThat(db.count("book")).isZero();
  }

  @DatabaseTest
  @OnlyOn(
      value = POSTGRESQL,
      because = "only PostgreSQL lets a pool select a schema that does not exist yet")
  void flywayMayCreateTheApplicationsSchema(Database db) throws Exception {
    var app =
        withFlyway(db, App.BOOK, SEED)
            .with("spring.datasource.hikari.schema=shop", "spring.flyway.schemas=shop")
            .start(App.AUDITS_BOOK);

    App.update(app, RENAME);

    assertThat(db.count("shop.audit_log")).isEqualTo(1);
  }

  @DatabaseTest
  void aTestMayCleanAndMigrate(Database db) throws Exception {
    var app =
        withFlyway(db, App.BOOK, SEED)
            .with("spring.flyway.clean-disabled=false")
            .start(App.AUDITS_BOOK);
    App.update(app, "delete from book");

    app.getBean(Flyway.class).clean();
    app.getBean(Flyway.class).migrate();
    App.update(app, RENAME);

    assertThat(db.targets()).containsExactly("UPDATE book [1]");
  }

  /** Spring Boot's own has another package in each version. */
  @Retention(RetentionPolicy.RUNTIME)
  @interface FlywayDataSource {}

  static class TwoDatabases {
    @Bean
    @FlywayDataSource
    DataSource orders(Database other) {
      return other.pool();
    }
  }

  @DatabaseTest
  @OnlyOn(value = H2, because = "it tests Spring wiring, which is the same for all engines")
  void aDataSourceForMigrationsIsAuditedAlsoInAnotherDatabase(Database db) throws Exception {
    Database other = db.sibling();
    db.execute(App.BOOK);
    other.execute(App.BOOK);
    var app =
        new App(db, TwoDatabases.class)
            .bean("other", Database.class, other)
            .bean("main", DataSource.class, db.pool())
            .start(App.AUDITS_BOOK);

    Sql.execute(app.getBean("orders", DataSource.class), SEED);

    assertThat(other.targets()).containsExactly("INSERT book [1]");
  }

  static class NeedingTheSeeder {
    @Bean
    Supplier<AuditContext> user(Integer seeded) {
      return () -> AuditContext.user("after " + seeded);
    }
  }

  @DatabaseTest
  @OnlyOn(value = H2, because = "it tests Spring wiring, which is the same for all engines")
  void aSupplierMayDependOnABeanThatWrites(Database db) throws Exception {
    db.execute(App.BOOK);

    App.update(new App(db, Seeding.class, NeedingTheSeeder.class).start(App.AUDITS_BOOK), RENAME);

    assertThat(App.blame(db))
        .containsExactly("INSERT book [1] by null", "UPDATE book [1] by after 1");
  }

  static class Early {
    /** It comes before the EntityManagerFactory, as a web server's filters do. */
    @Bean
    static BeanFactoryInitializer<ListableBeanFactory> early() {
      return beans -> beans.getBean(JdbcTemplate.class).update(SEED);
    }
  }

  @DatabaseTest
  @OnlyOn(value = H2, because = "it tests Spring wiring, which is the same for all engines")
  void aWriteBetweenFlywayAndHibernateIsRecorded(Database db) throws Exception {
    Files.writeString(migrations.resolve("V1__all.sql"), App.BOOK);

    new App(db, Early.class)
        .withJpa()
        .with("spring.flyway.enabled=true", "spring.flyway.locations=filesystem:" + migrations)
        .start(App.AUDITS_BOOK);

    assertThat(db.targets()).containsExactly("INSERT book [1]");
  }

  static class Querying {
    @Bean
    Supplier<AuditContext> user(JdbcTemplate jdbc) {
      return () -> AuditContext.user(jdbc.queryForObject("select title from book", String.class));
    }
  }

  @DatabaseTest
  @OnlyOn(value = H2, because = "it tests Spring wiring, which is the same for all engines")
  void aSupplierOfTheContextMayQueryTheDatabase(Database db) throws Exception {
    Files.writeString(migrations.resolve("V1__all.sql"), App.BOOK + ";" + SEED);
    var app =
        new App(db, Querying.class)
            .with("spring.flyway.enabled=true", "spring.flyway.locations=filesystem:" + migrations)
            .start(App.AUDITS_BOOK);

    App.update(app, RENAME);

    assertThat(App.blame(db)).containsExactly("UPDATE book [1] by Dune");
  }

  @DatabaseTest
  @OnlyOn(value = H2, because = "it tests Spring wiring, which is the same for all engines")
  void aMismatchStopsTheStartAndLeavesNothingBehind(Database db) throws Exception {
    App lazy = withFlyway(db, App.BOOK).with("spring.main.lazy-initialization=true");

    assertThatThrownBy(() -> lazy.start("afterimage.tables: [books]"))
        .hasMessageContainingAll("DataSource \"dataSource\"", "books", "Did you mean")
        .hasMessageNotContaining("exclude");
    assertThat(db.count("information_schema.tables where table_name like 'AUDIT%'")).isZero();
  }
}
