package io.afterimage.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditConfig;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.job.JobLog;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.ClientTools;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Json;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;

class SetupCommandsTest {
  private static final String YAML =
      "trail: {ddl: validate}\ntables:\n  book: {change-table: true}\n  note: {capture: trigger}\n";

  @TempDir Path directory;

  @DatabaseTest
  void initWritesAConfigurationThatWorksAndMasksSecrets(Database db) throws Exception {
    Books.create(db);
    db.wrap("tables: {book: {change-table: true}}");
    String odd = db.is(Engine.MARIADB) ? "`it's: #odd, *`" : "\"it's: #odd, *\"";
    db.execute(
        "create table customer (id int primary key, password_hash varchar(9), apiKey varchar(9), shipping int, password_changed_at int)",
        "create table by_code (code int not null unique)",
        "create table heap (n int)",
        "create table spring_session (primary_id char(36) primary key, session_id char(36) not null unique)",
        "create table login (token varchar(9) primary key)",
        "create table " + odd + " (id int primary key)");
    Path file = directory.resolve("new.yml");

    assertThat(Cli.on(db, file, "init").ok())
        .containsIgnoringCase("password_hash")
        .containsIgnoringCase("spring_session: masked, as they look like secrets: session_id")
        .containsIgnoringCase("login: left out");

    AuditDataSource audited =
        db.closeLater(AuditDataSource.wrap(db.pool(), AuditConfig.fromYaml(file)));
    Sql.execute(
        audited,
        "insert into customer values (1, 'a', 'b', 2, 3)",
        "insert into by_code values (7)",
        "insert into " + odd + " values (1)",
        "insert into heap values (1)",
        "insert into login values ('t')");
    assertThat(db.trail()).hasSize(4);
    assertThat(db.changes().get(0)).contains("{id:1,shipping:2,password_changed_at:3}");
    assertThat(Files.readString(file))
        .doesNotContainIgnoringCase("audit_log")
        .doesNotContainIgnoringCase("book_changes");
    assertThat(Cli.on(db, file, "init").error()).contains("--force");
    Cli.on(db, file, "init", "--force", "--schema", db.schema()).ok();
    assertThat(Cli.on(db, file, "script").ok()).contains("CREATE TABLE");
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.MARIADB, Engine.POSTGRESQL},
      because = "H2's stored code is Java")
  void initChoosesTriggersForTablesThatStoredCodeWrites(Database db) throws Exception {
    Books.create(db);
    db.execute(
        "create table sale (n int)",
        "create table flyway_schema_history (installed_rank int primary key)",
        "create view totals as select sum(qty) as qty from book");
    if (db.is(Engine.POSTGRESQL)) {
      db.execute(
          "create rule jot as on insert to sale do also insert into note (stars) values (new.n)",
          "create table payment (id int primary key); create table refund () inherits (payment)",
          "create rule split as on insert to payment where new.id < 0 do instead insert into refund values (new.id)",
          "create procedure restock() language sql as 'update book set qty = 5 where id = 1'");
    } else {
      db.execute(
          "create table search (id int primary key) engine = MyISAM",
          "create trigger jot after insert on sale for each row insert into note (stars) values (new.n)",
          "create procedure restock() update book set qty = 5 where id = 1");
    }
    Path file = directory.resolve("new.yml");

    Cli.on(db, file, "init").ok();
    String yaml = Files.readString(file);
    AuditDataSource audited = db.wrap(yaml);
    Sql.execute(audited, "insert into sale values (4)", "call restock()");

    assertThat(yaml)
        .containsPattern("book:\\s+capture: trigger  # written by the routine restock")
        .containsPattern("note:\\s+capture: trigger  # written by the (rule|trigger) jot on")
        .doesNotContain("flyway");
    if (db.is(Engine.MARIADB)) {
      assertThat(yaml).containsPattern("# Left out, since its engine is MyISAM.*\\s+search: false");
    }
    assertThat(db.rows("select table_name from audit_log"))
        .containsExactlyInAnyOrder("sale", "note", "book");
    if (db.is(Engine.POSTGRESQL)) {
      Sql.execute(audited, "insert into payment values (1), (-1)");
      assertThat(db.changes())
          .contains("INSERT payment {id:1}", "INSERT refund {id:-1}")
          .hasSize(5);
    }
    Cli.on(db, file, "check").ok();
    Cli.on(db, file, "init", "--force").ok();
    assertThat(file).hasContent(yaml);
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.MARIADB, Engine.POSTGRESQL},
      because = "H2 has no statement that sets a script's encoding")
  void aScriptWithNamesBeyondAsciiStatesItsEncoding(Database db) throws Exception {
    db.execute("create table book (id int primary key, größe int)");
    Path file = directory.resolve("setup.sql");

    assertThat(
            Cli.on(
                    db,
                    Cli.config(directory, "tables: {book: {change-table: true}}"),
                    "script",
                    "--output",
                    file.toString())
                .ok())
        .isEmpty();

    assertThat(Files.readString(file)).containsPattern("^SET .*(?i)utf8").contains("größe");
  }

  @DatabaseTest
  @MysqlSuite
  void scriptChangesNothingAndSatisfiesCheck(Database db) throws Exception {
    Books.create(db);
    Path config = Cli.config(directory, YAML);

    String script = Cli.on(db, config, "script").ok();

    Cli before = Cli.on(db, config, "check");
    assertThat(before.code()).isEqualTo(1);
    assertThat(before.out())
        .contains("3 gaps", "trail is not installed", "change table", "triggers");
    assertThat(script).contains("-- GRANT SELECT, INSERT ON");
    if (db.isMysql()) {
      // Only the client program understands DELIMITER.
      ClientTools.load(db.url(), script.getBytes(StandardCharsets.UTF_8));
    } else {
      db.execute(script);
    }
    assertThat(Cli.on(db, config, "check").ok()).contains("recorded", "No gaps.");
    Cli strict = Cli.on(db, config, "check", "--strict");
    assertThat(strict.code()).isEqualTo(1);
    assertThat(strict.out()).contains("other clients", "can update or delete");
  }

  @DatabaseTest
  void installMakesTheTrailAppendOnlyForTheApplication(Database db) throws Exception {
    Books.create(db);
    Database.User user = db.createUser();
    db.execute(
        "grant select, insert, update, delete on book to " + user.name(),
        "grant select, insert on note to " + user.name());
    Path config = Cli.config(directory, YAML);
    Cli.on(db, config, "install").ok();
    db.execute("grant update, delete on audit_log to " + user.name());

    Cli.on(db, config, "install", "--grant-to", user.name()).ok();

    AuditDataSource audited =
        db.wrap(
            YAML.replace("  note: {capture: trigger}\n", ""), pool -> pool.setJdbcUrl(user.url()));
    JobLog.of(audited)
        .run("restock", job -> Sql.execute(audited, "update book set qty = 11 where id = 1"));
    assertThat(db.count("book_changes")).isEqualTo(2);
    assertThat(db.rows("select status, rows_updated from audit_log_job"))
        .containsExactly("SUCCEEDED|1");
    for (String attack :
        List.of(
            "delete from audit_log",
            "update audit_log set app_user = 'x'",
            "truncate table audit_log",
            "delete from book_changes",
            "delete from audit_log_feed",
            "delete from audit_log_event")) {
      Sql.failure(() -> Sql.execute(audited, attack));
    }
    assertThat(db.trail()).hasSize(1);
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.MARIADB, Engine.POSTGRESQL},
      because = "H2 cannot write through a view")
  void checkFailsOnARefusedRouteUntilItIsAccepted(Database db) throws Exception {
    Books.create(db);
    Path config = Cli.config(directory, Books.YAML);
    Cli.on(db, config, "install").ok();
    Cli.on(db, config, "check").ok();
    db.execute("create view cheap as select * from book");

    Cli check = Cli.on(db, config, "check");

    assertThat(check.code()).isEqualTo(1);
    assertThat(check.out()).containsPattern("1 gap:\\s+.*cheap is refused");

    String accepted = Books.YAML + check.out().substring(check.out().indexOf("accepted-routes:"));
    Cli.config(directory, accepted);
    assertThat(accepted).contains("- the view cheap");
    assertThat(Cli.on(db, config, "check").ok()).contains("cheap [accepted]", "No gaps.");

    db.execute("drop view cheap");
    assertThat(Cli.on(db, config, "check").ok())
        .contains("line 5: \"the view cheap\" is accepted for book, which has no such");

    db.execute(
        "create table sale (n int)",
        db.is(Engine.POSTGRESQL)
            ? "create rule sell as on insert to sale do also delete from book"
            : "create trigger sell after insert on sale for each row delete from book");
    String advice = Cli.on(db, Cli.config(directory, Books.YAML), "check").out();
    Cli.config(directory, Books.YAML + advice.substring(advice.indexOf("accepted-routes:")));
    assertThat(Cli.on(db, config, "check").out()).contains("stops start-up", "1 gap:");
  }

  @DatabaseTest
  void jobsListsRunsAndKeepsTheirTextText(Database db) throws Exception {
    Books.create(db);
    Path config = Cli.config(directory, Books.YAML);
    assertThat(Cli.on(db, config, "jobs").error()).contains("install it first");
    AuditDataSource audited = db.wrap(Books.YAML);
    String name = "=load\u001b[2J \"a\"";
    JobLog.of(audited).run(name, job -> Sql.execute(audited, "delete from book"));

    assertThat(Cli.on(db, config, "jobs").ok())
        .contains("=load\\u001b[2J", "SUCCEEDED")
        .doesNotContain("\u001b");
    assertThat(Cli.on(db, config, "jobs", "--format", "csv").ok())
        .contains(",\"'=load\\u001b[2J \"\"a\"\"\",", ",0,0,3,0,");
    assertThat(
            Json.parse(Cli.on(db, config, "jobs", "--format", "json").ok())
                .get(0)
                .get("name")
                .asText())
        .isEqualTo(name);
    assertThat(Cli.on(db, config, "jobs", "--name", "other", "--format", "json").ok())
        .isEqualToIgnoringWhitespace("[]");
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.H2,
      because =
          "it provokes H2's errors, and the code that prints them is the same for all engines")
  void errorsAreOneLineWithoutThePassword(Database db) throws Exception {
    Books.create(db);
    Path config = Cli.config(directory, Books.YAML);
    Database.User user = db.createUser();
    db.execute("grant select on book, note to " + user.name());
    String url = db.url().replace(";USER=OWNER", "");
    Map<String, String> wrong =
        Map.of("AFTERIMAGE_PASSWORD", "hunter2", "AFTERIMAGE_USER", user.name());

    assertThat(Cli.run(wrong, Cli.with(url, config, "check")).error())
        .contains("Cannot connect")
        .doesNotContain("hunter2");
    assertThat(
            Cli.run(
                    Map.of("AFTERIMAGE_PASSWORD", "test"),
                    Cli.with(url, config, "script", "--user", user.name()))
                .ok())
        .contains("CREATE");
    assertThat(
            Cli.run(Map.of(), Cli.with("jdbc:acme://db?password=hunter2", config, "check")).error())
        .contains("--jar")
        .doesNotContain("hunter2");
    assertThat(
            Cli.run(Map.of(), "check", "jdbc:postgresql://me:hunter2@db/x?password=hunter3")
                .error())
        .doesNotContain("hunter");
    assertThat(Cli.run(Map.of(), "check", "--password", "hunter2").error())
        .contains("AFTERIMAGE_PASSWORD")
        .doesNotContain("hunter2");
    assertThat(
            Cli.run(Map.of(), Cli.with("jdbc:h2:" + directory.resolve("typo"), config, "check"))
                .error())
        .contains("not found");
    assertThat(Cli.on(db, directory.resolve("none.yml"), "check").error()).contains("none.yml");
    assertThat(Cli.on(db, Cli.config(directory, "tables: [bok]"), "install").error())
        .contains("line 1", "Did you mean");
    assertThat(
            Cli.on(
                    db,
                    Cli.config(directory, "tables: {a: {masks: x}, b: flase}\ntrail: 1"),
                    "check")
                .err())
        .startsWith("afterimage: There are 3 problems:")
        .hasLineCount(4);
  }
}
