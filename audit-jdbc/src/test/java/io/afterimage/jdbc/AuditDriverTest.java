package io.afterimage.jdbc;

import static io.afterimage.jdbc.support.Sql.failure;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.tuple;

import com.zaxxer.hikari.HikariDataSource;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.internal.pipeline.SharedState;
import io.afterimage.jdbc.internal.proxy.AuditConnection;
import io.afterimage.jdbc.job.JobLog;
import io.afterimage.jdbc.support.Await;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Properties;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.jdbc.datasource.init.ScriptUtils;

/** The JDBC driver, beneath a pool whose one connection serves every borrower. */
class AuditDriverTest {
  @TempDir Path directory;

  private String file(String yaml) throws IOException {
    return Files.writeString(Files.createTempFile(directory, "audit", ".yml"), yaml).toString();
  }

  private static String audited(String url) {
    return url.replaceFirst("jdbc:", "jdbc:afterimage:");
  }

  private HikariDataSource pool(Database db, String url, String yaml, int size) throws IOException {
    String config = file(yaml);
    return db.pool(
        pool -> {
          pool.setJdbcUrl(audited(url));
          pool.addDataSourceProperty("afterimage.config", config);
          pool.setMaximumPoolSize(size);
        });
  }

  private static Connection connect(String url, String config) throws SQLException {
    Properties properties = new Properties();
    properties.setProperty("afterimage.config", config);
    return DriverManager.getConnection(audited(url), properties);
  }

  private static Object sharedState(Connection connection) throws SQLException {
    return AuditConnection.sharedStateOf(connection);
  }

  private static List<String> sessions(Database db) throws SQLException {
    return db.rows(
        switch (db.engine()) {
          case H2 -> "select session_id from information_schema.sessions order by 1";
          case MARIADB ->
              "select id from information_schema.processlist where db = database() order by 1";
          case POSTGRESQL ->
              "select pid from pg_stat_activity where datname = current_database() and backend_type = 'client backend' order by 1";
        });
  }

  @DatabaseTest
  @MysqlSuite
  void aBorrowerLeavesNothingForTheNext(Database db) throws Exception {
    Books.create(db);
    HikariDataSource pool = pool(db, db.url(), "tables: {book: , note: {capture: trigger}}", 1);

    try (var scope = AuditContext.user("alice").open();
        Connection c = pool.getConnection()) {
      c.setAutoCommit(false);
      Sql.rows(c, "select * from note");
      Sql.execute(c, "delete from book where id = 1", "insert into note (id) values (1)");
      c.commit();
      Sql.rows(c, "select * from book");
    }
    Sql.execute(pool, "delete from note");
    try (var scope = AuditContext.user("bob").open()) {
      Sql.execute(pool, "insert into note (id) values (2)");
    }
    Sql.execute(pool, "delete from book where id = 2", "delete from note");
    try (var scope = AuditContext.unaudited("clean-up").open()) {
      Sql.execute(pool, "delete from book");
    }

    assertThat(db.trail())
        .extracting(Entry::target, Entry::appUser)
        .containsExactly(
            tuple("DELETE book [1]", "alice"),
            tuple("INSERT note [1]", "alice"),
            tuple("DELETE note [1]", null),
            tuple("INSERT note [2]", "bob"),
            tuple("DELETE book [2]", null),
            tuple("DELETE note [2]", null));
    assertThat(db.rows("select count(*) from audit_log group by tx_id order by min(id)"))
        .containsExactly("2", "1", "1", "1", "1");
    assertThat(db.rows("select kind from audit_log_event order by id"))
        .endsWith("UNAUDITED", "RESUMED");

    // The new column reaches the triggers, which another client's write shows.
    Sql.execute(pool, "alter table note add column pages int", "update book set qty = 1");
    db.execute("insert into note (id, pages) values (3, 30)");
    assertThat(db.changes()).last().asString().endsWith("pages:30}");

    pool.close();
    Await.until("the library's connections have closed", () -> sessions(db).size() == 1);
  }

  @DatabaseTest
  @OnlyOn(value = Engine.H2, because = "no dialect is involved")
  void anAbandonedBatchLeavesNoUserAndJobsAreCounted(Database db) throws Exception {
    Books.create(db);
    HikariDataSource pool = pool(db, db.url(), Books.YAML, 1);
    pool.setAutoCommit(false);
    AuditDataSource audited = AuditDriver.dataSource(pool);

    try (var scope = AuditContext.user("alice").open();
        Connection c = pool.getConnection();
        Statement abandoned = c.createStatement()) {
      abandoned.addBatch("delete from book");
    }
    JobLog.of(audited)
        .run(
            "nightly",
            job -> {
              try (Connection c = pool.getConnection()) {
                Sql.execute(c, "delete from book where id < 3");
                c.commit();
                Sql.execute(c, "delete from book");
              }
            });

    assertThat(db.trail()).extracting(Entry::appUser).containsExactly(null, null);
    assertThat(db.value("select rows_deleted from audit_log_job")).isEqualTo("2");
    assertThat(AuditHistory.of(audited).row("book", 1).changes().first()).isPresent();
    assertThatIllegalArgumentException().isThrownBy(() -> AuditDriver.dataSource(db.pool()));
  }

  @DatabaseTest
  void migrationsRunFirstOnAnEmptyDatabase(Database db) throws Exception {
    HikariDataSource pool =
        pool(
            db,
            db.url(),
            "{catalog-check-interval: 20ms, tables: {author: {mask: [born]}, novel: }}",
            3);
    Flyway flyway =
        Flyway.configure()
            .dataSource(pool)
            .locations("classpath:migrations")
            .cleanDisabled(false)
            .load();
    Sql.execute(pool, "select 1");

    flyway.migrate();
    AuditDriver.dataSource(pool);

    // The trail is dropped once before the application's first write, and once after it.
    for (int i = 0; i < 2; i++) {
      flyway.clean();
      flyway.migrate();
      Sql.execute(pool, "update author set name = 'Jane'");
      assertThat(db.targets()).containsExactly("UPDATE author [1]");
      assertThat(db.changes().get(0)).contains("Jane").doesNotContain("1775");
    }

    // On PostgreSQL, clean drops the tables in one transaction and in no fixed order.
    try (Connection c = pool.getConnection()) {
      c.setAutoCommit(false);
      byte[] script = "drop table audit_log_event; drop table novel;".getBytes(UTF_8);
      ScriptUtils.executeSqlScript(c, new ByteArrayResource(script));
      c.commit();
    }
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, since = 18, because = "one server with functions is enough")
  void aFunctionMayMakeTheFirstWriteAndAPoolsTestLeavesNoUser(Database db) throws Exception {
    Books.create(db);
    db.execute(
        "create function sell(int) returns int language sql as 'delete from book where id = $1 returning id'");
    String yaml = "tables: {book: {capture: trigger}}";
    Sql.execute(pool(db, db.url(), yaml, 1), "select sell(1)");

    try (Connection c = connect(db.url(), file(yaml))) {
      c.setAutoCommit(false);
      // This is what HikariCP does with a test query, for a borrower who then runs nothing.
      try (var scope = AuditContext.user("alice").open()) {
        Sql.execute(c, "select 1");
        c.clearWarnings();
      }
      Sql.execute(c, "select sell(2)");
      c.commit();
    }

    assertThat(db.trail())
        .extracting(Entry::target, Entry::appUser)
        .containsExactly(tuple("DELETE book [1]", null), tuple("DELETE book [2]", null));
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, because = "only it connects to a schema that does not exist")
  void aMigrationMayCreateTheDefaultSchema(Database db) throws Exception {
    HikariDataSource pool = pool(db, db.url() + "&currentSchema=shop", "tables: ['*']", 2);
    assertThat(failure(() -> Sql.execute(pool, "select 1")).getSQLState()).isEqualTo("3F000");

    Flyway.configure()
        .dataSource(pool)
        .schemas("shop")
        .locations("classpath:migrations")
        .load()
        .migrate();
    try (Connection first = pool.getConnection();
        Connection second = pool.getConnection()) {
      Sql.execute(first, "update author set born = 1");
      Sql.execute(second, "delete from author");
    }

    assertThat(db.rows("select operation from shop.audit_log order by id"))
        .containsExactly("UPDATE", "DELETE");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.H2, because = "no dialect is involved")
  void aMistypedTableFailsEveryWriteUnlessTheCheckIsDeferred(Database db) throws Exception {
    Books.create(db);
    HikariDataSource mistyped = pool(db, db.url(), "tables: [bok, note]", 1);

    Sql.execute(mistyped, "select * from book");
    assertThat((Throwable) failure(() -> Sql.execute(mistyped, "delete from book")))
        .hasMessageContaining("bok");
    assertThat((Throwable) failure(() -> AuditDriver.dataSource(mistyped)))
        .hasMessageContaining("bok");
    assertThat(db.count("book")).isEqualTo(3);

    Sql.execute(
        pool(db, db.url(), "{check-tables: deferred, tables: [book, shelf]}", 1),
        "delete from book where id = 1",
        "create table shelf (id int primary key)",
        "insert into shelf values (1)");
    assertThat(db.targets()).containsExactly("DELETE book [1]", "INSERT shelf [1]");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, since = 18, because = "one server with a poll is enough")
  void connectionsShareMetadataUnlessTheirUserOrConfigurationDiffers(Database db) throws Exception {
    Books.create(db);
    String config = file("{catalog-check-interval: 20ms, tables: [book]}");
    Database.User user = db.createUser();
    Object kept;
    try (Connection first = connect(db.url(), config)) {
      Sql.execute(first, "delete from book where id = 1");
      kept = sharedState(first);
      String polls =
          "select max(query_start) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()";
      List<String> sessions = sessions(db);
      for (int i = 0; i < 2; i++) {
        String latest = db.value(polls);
        Await.until("the poll has run", () -> !db.value(polls).equals(latest));
      }
      assertThat(sessions(db)).containsAll(sessions).hasSizeLessThanOrEqualTo(4);

      db.execute("grant select on all tables in schema public to " + user.name());
      try (Connection same = connect(db.url(), config);
          Connection otherFile = connect(db.url(), file("tables: [note]"));
          Connection otherUser = connect(user.url(), config)) {
        assertThat(sharedState(same)).isSameAs(kept);
        assertThat(sharedState(otherFile)).isNotSameAs(kept);
        assertThat(sharedState(otherUser)).isNotSameAs(kept);
      }
    }
    try (Connection withoutPool = connect(db.url(), config)) {
      assertThat(sharedState(withoutPool)).isSameAs(kept);
      Sql.execute(withoutPool, "delete from book where id = 2");
    }

    Await.until("the library's connections have closed", () -> sessions(db).size() == 1);
    assertThat(db.targets()).containsExactly("DELETE book [1]", "DELETE book [2]");

    // The poll stops if its origin changes, which a rotated password must not cause.
    try (Connection before = DriverManager.getConnection(user.url());
        Connection after =
            DriverManager.getConnection(user.url().replace("?", "?password=replaced&"))) {
      assertThat(SharedState.originOf(after)).isEqualTo(SharedState.originOf(before));
    }
  }

  @Test
  void theLibraryFollowsANewPasswordAndKeepsNothingAfterTheLastClose() throws Exception {
    String url = "jdbc:h2:mem:rotation;USER=shop;PASSWORD=";
    WeakReference<Object> shared = writeWhileThePasswordChanges(url, file("tables: [book]"));

    Await.until(
        "the shared state has been collected",
        () -> {
          System.gc();
          return shared.get() == null;
        });
  }

  private static WeakReference<Object> writeWhileThePasswordChanges(String url, String config)
      throws SQLException {
    try (Connection first = connect(url + "old", config)) {
      // The library's idle connection is lost, so the start needs a new one.
      Sql.execute(
          first,
          "set password 'new'",
          "select abort_session(session_id) from information_schema.sessions where session_id <> session_id()");
      try (Connection second = connect(url + "new", config)) {
        Sql.execute(first, "create table book (id int primary key)", "insert into book values (1)");
        assertThat(Sql.value(second, "select count(*) from audit_log")).isEqualTo("1");
      }
      return new WeakReference<>(sharedState(first));
    }
  }

  @Test
  void theUrlMayNameTheConfigurationAndNoMessageShowsItsPassword() throws Exception {
    String url = "jdbc:afterimage:h2:mem:named;afterimage.config=" + file("tables: [book]");
    try (Connection c = connect(url.replace("afterimage:", "") + ";MODE=LEGACY", "overridden")) {
      assertThat(c.getMetaData().getURL()).isEqualTo("jdbc:h2:mem:named");
    }

    String password = ";PASSWORD=secret";
    for (String[] each :
        new String[][] {
          {
            "jdbc:afterimage:nosuch:shop;afterimage.config=any.yml",
            "No JDBC driver accepts this jdbc:nosuch: URL"
          },
          {"jdbc:afterimage:jdbc", "The URL must be"},
          {"jdbc:afterimage:h2:mem:", "Give the in-memory database a name"},
          {"jdbc:afterimage:h2:mem:x", "There is no audit.yml on the class path"},
          {"jdbc:afterimage:h2:mem:x;afterimage.config=none.yml", "There is no file"}
        }) {
      assertThat((Throwable) failure(() -> DriverManager.getConnection(each[0] + password)))
          .hasMessageContaining(each[1])
          .hasMessageNotContaining("secret");
    }
  }
}
