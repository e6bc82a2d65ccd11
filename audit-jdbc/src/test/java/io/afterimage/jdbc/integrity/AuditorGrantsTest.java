package io.afterimage.jdbc.integrity;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.AuditConfig;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.Moment;
import io.afterimage.jdbc.internal.dialect.Dialects;
import io.afterimage.jdbc.internal.spi.DatabaseOperations;
import io.afterimage.jdbc.internal.store.OwnTransactions;
import io.afterimage.jdbc.job.JobLog;
import io.afterimage.jdbc.report.AuditReport;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import javax.sql.DataSource;

class AuditorGrantsTest {
  private static final SealKey KEY = SealKey.secret("a secret of some length".getBytes(UTF_8));

  @DatabaseTest
  void anAuditorReadsAndVerifiesAndCanDoNothingElse(Database db) throws Exception {
    Books.create(db);
    String staff = db.schema("hr") + ".staff";
    db.execute(
        "create schema " + db.schema("hr"),
        "create table " + staff + " (id int primary key, name varchar(9), pay int, photo int)",
        "insert into " + staff + " values (1, 'Ann', 10, 1), (2, 'Bob', 20, 2)");
    Database.User user = db.createUser();
    AuditSetup.of(db.pool(), Database.config("tables: [" + staff + "]"))
        .grantingReadingTo(user.name())
        .install();
    // The second run must take away what the first has granted.
    String yaml =
        "tables: {book: {capture: trigger, change-table: true}, %s: {mask: [pay], exclude: [photo]}}"
            .formatted(staff);
    AuditConfig config = Database.config(yaml);
    AuditSetup.of(db.pool(), config).grantingReadingTo(user.name()).install();
    DataSource audited = db.wrap(yaml);
    Sql.execute(
        audited,
        "update book set qty = 11 where id = 1",
        "update " + staff + " set name = 'Anne', pay = 11 where id = 1");
    String digest = AuditIntegrity.of(audited).withKey(KEY).seal().digest();
    Moment before = Moment.beforeEntry(db.trail().get(0).id());

    DataSource auditor = db.pool(pool -> pool.setJdbcUrl(user.url()));
    AuditHistory history = AuditHistory.of(auditor, config);
    AuditIntegrity integrity = AuditIntegrity.of(auditor, config).withKey(KEY);
    assertThat(history.changes().list()).hasSize(2);
    assertThat(history.events().list()).hasSize(1);
    assertThat(JobLog.of(auditor, config).latest(5)).isEmpty();
    assertThat(history.row(staff, 1).blame()).containsKeys(db.name("name"), db.name("pay"));
    assertThat(history.row(staff, 1).asOf(before).orElseThrow().get("name")).isEqualTo("Ann");
    assertThat(history.tableAsOf("book", before)).hasSize(3);
    Verification verification = integrity.verify(digest);
    assertThat(verification.findings()).isEmpty();
    assertThat(verification.unchecked()).noneMatch(line -> line.contains("missing, disabled"));
    StringWriter report = new StringWriter();
    AuditReport.of(history.changes(), "All", () -> verification).writeTo(report);
    assertThat(report.toString()).contains("Anne");

    db.execute("update " + staff + " set name = 'Eve' where id = 1");
    if (db.is(Engine.H2)) {
      assertThat(verification.unchecked()).anyMatch(line -> line.contains("rows were not read"));
      assertThat(verification.unreadTables())
          .singleElement()
          .asString()
          .isEqualToIgnoringCase(staff);
      assertThatThrownBy(() -> history.tableAsOf(staff, before))
          .hasMessageContaining("not readable by this user");
    } else {
      assertThat(history.row(staff, 2).asOf(before).orElseThrow().get("name")).isEqualTo("Bob");
      assertThat(integrity.verify().findings()).hasSize(1);
    }
    for (String denied :
        List.of(
            "select pay from " + staff,
            "select photo from " + staff,
            "select * from note",
            "select * from book_changes",
            "select * from audit_log_queue",
            "update book set qty = 0",
            "delete from " + staff,
            "delete from audit_log",
            "update audit_log_seal set note = ''",
            "insert into audit_log_event (id, kind, detail) values (99, 'GAP', '')")) {
      assertDenied(auditor, denied);
    }
    if (db.is(Engine.POSTGRESQL)) {
      assertDenied(
          auditor,
          "select audit_log_record('public', 'book', 1, '{INSERT}', '{INSERT}', false, null, null, null, '{}', '[9]', null, null, null, null, null, 1)");
      assertDenied(auditor, "select audit_log_walk('{}', '', true, '')");
    }
    if (!db.is(Engine.H2)) {
      assertDenied(
          auditor, db.isMysql() ? "select * from audit_log_mute_key" : "select " + db.nextId());
      db.execute("alter table book add secret int");
      assertDenied(auditor, "select secret from book");
      assertThatThrownBy(integrity::verify).hasMessageContaining("script --auditor");
    }
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.POSTGRESQL,
      because = "it tests PostgreSQL's policies, types and large objects")
  void coversPoliciesLaterPartitionsTypesAndLargeObjects(Database db) throws Exception {
    Database.User user = db.createUser();
    Database.User application = db.createUser();
    db.execute(
        "create schema types",
        "create type types.region as enum ('north', 'south', 'west')",
        "create table sale (region types.region primary key, tenant text, card text, scan oid) partition by list (region)",
        "create table sale_north partition of sale for values in ('north')",
        "alter table sale enable row level security",
        "create policy own on sale using (tenant = 'a')",
        "grant all on sale to " + application.name(),
        "grant usage on schema types to " + application.name());
    String yaml = "tables: {sale: {mask: [card]}}";
    AuditConfig config = Database.config(yaml);
    AuditSetup.of(db.pool(), config)
        .grantingTo(application.name())
        .grantingReadingTo(user.name())
        .install();
    db.execute(
        "create table sale_rest partition of sale default",
        "insert into sale values ('west', 'c', '3', null)");
    // The auditor's policy does not stand in the application's way.
    Sql.execute(
        db.wrap(yaml, pool -> pool.setJdbcUrl(application.url())),
        "insert into sale values ('north', 'a', '1', lo_from_bytea(0, 'scan'))");
    Sql.execute(db.wrap(yaml), "insert into sale values ('south', 'b', '2', null)");
    db.execute("create policy lookup on sale for select using (tenant = 'z')");

    DataSource auditor = db.pool(pool -> pool.setJdbcUrl(user.url()));
    AuditIntegrity integrity = AuditIntegrity.of(auditor, config);
    Verification verification = integrity.verify();
    assertThat(verification.findings()).isEmpty();
    assertThat(List.of(verification.entries(), verification.rows())).containsExactly(2L, 3L);
    assertThat(verification.unchecked()).anyMatch(line -> line.contains("large object"));
    Moment start = Moment.beforeEntry(db.trail().get(0).id());
    assertThat(AuditHistory.of(auditor, config).row("sale", "west").asOf(start)).isPresent();
    assertDenied(auditor, "select card from sale");
    assertDenied(auditor, "select card from sale_north");

    db.execute("create policy strict on sale as restrictive using (tenant = 'a')");
    assertThatThrownBy(() -> AuditHistory.of(auditor, config).row("sale", "west").asOf(start))
        .hasMessageContaining("not readable by this user");

    // A table that is rewritten while verify waits for it must not look empty.
    Connection migration = db.connect();
    migration.setAutoCommit(false);
    Sql.execute(migration, "alter table sale alter card type varchar(9) using card || ''");
    CompletableFuture<Void> waiting = CompletableFuture.runAsync(() -> hold(auditor, config));
    db.awaitBlockedConnection();
    migration.commit();
    assertThatThrownBy(waiting::join).hasMessageContaining("Try again");
  }

  private static void hold(DataSource auditor, AuditConfig config) {
    try (Connection connection = auditor.getConnection()) {
      DatabaseOperations operations = Dialects.openTrail(auditor, config).dialect().operations();
      OwnTransactions.run(
          connection,
          operations.snapshotIsolation(),
          () -> {
            operations.lockDefinitions(connection, List.of("sale"));
            return true;
          });
    } catch (SQLException e) {
      throw new CompletionException(e);
    }
  }

  @DatabaseTest
  void aUsersNameStaysAName(Database db) throws Exception {
    Books.create(db);
    String name = ("a\"`'$$ ;--\\ %s " + db.schema().hashCode()).toUpperCase(Locale.ROOT);
    String quote = db.is(Engine.MARIADB) ? "`" : "\"";
    String quoted = quote + name.replace(quote, quote + quote) + quote;
    Connection admin = db.connect();
    Sql.execute(admin, "create user " + quoted + (db.is(Engine.H2) ? " password 'x'" : ""));
    AuditSetup setup = AuditSetup.of(db.pool(), Database.config("tables: [book]"));
    try {
      setup.grantingReadingTo(name).install();
      assertThat(
              db.rows(
                  "select grantee from information_schema.column_privileges where lower(table_name) = 'book'"))
          .anyMatch(grantee -> grantee.contains(name));
    } finally {
      if (db.is(Engine.POSTGRESQL)) {
        Sql.execute(admin, "drop owned by " + quoted);
      }
      Sql.execute(admin, "drop user " + quoted);
    }
    assertThatThrownBy(() -> setup.grantingReadingTo("Public")).hasMessageContaining("every user");
    assertThatThrownBy(() -> setup.grantingTo("shop").grantingReadingTo("shop").script())
        .hasMessageContaining("a user of its own");
  }

  private static void assertDenied(DataSource user, String statement) {
    assertThatThrownBy(() -> Sql.execute(user, statement), statement)
        .hasMessageFindingMatch("denied|Not enough rights");
  }
}
