package io.afterimage.jdbc.integrity;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.Moment;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.sql.DataSource;

class VerifyTest {
  static List<String> brief(Verification result) {
    return result.findings().stream()
        .map(
            each ->
                (each.kind() + " " + each.key() + " " + each.columns()).toLowerCase(Locale.ROOT))
        .toList();
  }

  @DatabaseTest
  @MysqlSuite
  void findsChangesBehindTheWrapperAndNamesThem(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    AuditIntegrity integrity = AuditIntegrity.of(audited);
    Sql.execute(audited, "update book set qty = 11 where id = 1");
    assertThat(integrity.verify().isClean()).isTrue();
    assertThat(integrity.verify().unchecked())
        .anyMatch(note -> note.endsWith("no entry and no baseline: 2."));
    AuditHistory.of(audited).baseline();

    db.execute(
        "update book set qty = 12 where id = 1",
        "update book set title = 'x' where id = 2",
        "delete from book where id = 3",
        "insert into book values (4, 'y', 0)");
    Sql.execute(audited, "update book set qty = 0 where id = 2");

    Verification result = integrity.verify();
    assertThat(brief(result))
        .containsExactly(
            "unrecorded_update [1] [qty]",
            "unrecorded_update [2] [title]",
            "unrecorded_delete [3] []",
            "unrecorded_insert [4] []");
    assertThat(result.findings().get(0).table()).isEqualTo(db.schema() + "." + db.name("book"));

    try (var scope = AuditContext.user("dba").open()) {
      integrity.acknowledge(result.findings().stream().map(Finding::id).toList(), "hot fix 12");
    }
    Sql.execute(audited, "update book set qty = qty + 1");
    assertThat(integrity.verify().isClean()).isTrue();
    assertThat(integrity.verify().acknowledged())
        .hasSize(4)
        .allMatch(each -> each.reason().equals("hot fix 12") && each.user().equals("dba"));
    db.execute("update book set qty = 12 where id = 1");
    assertThat(brief(integrity.verify())).containsExactly("unrecorded_update [1] [qty]");
  }

  @DatabaseTest
  void migrationsMasksAndExcusedChangesRaiseNoAlarm(Database db) throws SQLException {
    db.execute(
        "create table item (id int primary key, name varchar(9), price decimal(5, 2), size int, secret int, again int)",
        "insert into item values (1, 'a', 1.26, 3, 4, 5), (2, 'b', 2, 3, 4, 5)");
    DataSource first = db.wrap("tables: [item]");
    AuditHistory.of(first).baseline();
    String retype =
        db.is(Engine.MARIADB) ? "alter table item modify " : "alter table item alter column ";
    String to = db.is(Engine.MARIADB) ? " " : " set data type ";
    db.execute(
        retype + "id" + to + "bigint",
        retype + "name" + to + "varchar(30)",
        retype + "price" + to + "decimal(5, 1)",
        retype + "size" + to + "varchar(5)",
        "alter table item drop column again",
        "alter table item add column extra int default 1");
    DataSource second = db.wrap("tables: {item: {mask: [secret]}}");
    db.execute("alter table item add column again int");
    Sql.execute(second, "update item set secret = 0 where id = 1");
    AuditIntegrity integrity = AuditIntegrity.of(second);

    assertThat(integrity.verify().findings()).isEmpty();
    assertThat(integrity.verify().unchecked())
        .anyMatch(note -> note.toLowerCase(Locale.ROOT).contains("whose price differs"));
    db.execute("update item set name = 'c' where id = 2");
    assertThat(brief(integrity.verify())).containsExactly("unrecorded_update [2] [name]");

    try (var scope = AuditContext.unaudited("repair").open()) {
      Sql.execute(second, "delete from item");
    }
    assertThat(integrity.verify().findings()).isEmpty();
    assertThat(integrity.verify().unchecked())
        .anyMatch(note -> note.contains("during an unaudited scope from"))
        .anyMatch(note -> note.endsWith("across an unaudited scope: 2."));
  }

  @DatabaseTest
  void writersAndASealerAtWorkRaiseNoAlarm(Database db) throws Exception {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML, pool -> pool.setMaximumPoolSize(8));
    AuditIntegrity integrity = AuditIntegrity.of(audited).withKey(SealTest.KEY);
    AuditHistory.of(audited).baseline();
    AtomicBoolean done = new AtomicBoolean();
    ExecutorService pool = Executors.newFixedThreadPool(2);
    db.closeLater(pool::shutdownNow);
    List<Future<Object>> writers = new ArrayList<>();
    for (int id : List.of(1, 2)) {
      writers.add(
          pool.submit(
              () -> {
                try (Connection c = audited.getConnection()) {
                  c.setAutoCommit(false);
                  while (!done.get()) {
                    Sql.execute(
                        c,
                        "update book set qty = qty + 1 where id = " + id,
                        "insert into note (stars) values (1)");
                    Thread.sleep(2);
                    c.commit();
                    Thread.sleep(3);
                  }
                }
                return null;
              }));
    }

    try (Sealer sealer = integrity.sealEvery(Duration.ofMillis(10), sealing -> {})) {
      for (int round = 0; round < 6; round++) {
        Thread.sleep(50);
        assertThat(integrity.verify().findings()).isEmpty();
      }
    } finally {
      done.set(true);
    }
    for (Future<Object> writer : writers) {
      writer.get();
    }

    Verification result = integrity.verify(integrity.seal().digest());
    assertThat(result.findings()).isEmpty();
    assertThat(result.sealed())
        .isEqualTo(db.count("audit_log") + db.count("audit_log_event"))
        .isGreaterThan(10);
  }

  @DatabaseTest
  void failsForAUserWhoMayNotReadAnAuditedTable(Database db) throws SQLException {
    Books.create(db);
    AuditConfig config = Database.config("tables: [book]");
    Database.User user = db.createUser();
    AuditSetup.of(db.pool(), config).grantingMaintenanceTo(user.name()).install();
    AuditIntegrity integrity =
        AuditIntegrity.of(db.pool(pool -> pool.setJdbcUrl(user.url())), config);

    // Without any right on it, MariaDB would hide the table, and the configuration would be at
    // fault.
    db.execute(
        "grant insert on book to " + user.name(), "revoke select on book from " + user.name());
    assertThat(Sql.failure(integrity::verify).getMessage())
        .containsIgnoringCase("book")
        .contains("SELECT");

    db.execute("grant select on book to " + user.name());
    assertThat(integrity.verify().rows()).isEqualTo(3);
  }

  @DatabaseTest
  void findsAMalformedEntryThatHasNothingToBeComparedWith(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    Sql.execute(audited, "delete from book where id = 1");
    Entry entry = db.trail().get(0);
    AuditIntegrity integrity = AuditIntegrity.of(audited);
    // PostgreSQL's type keeps out what is not JSON at all.
    String broken = db.is(Engine.POSTGRESQL) ? "'[1]'" : "'{broken'";

    for (String damage :
        List.of("old_row = " + broken, "old_row = null", "new_row = '{}'", "row_key = '[1'")) {
      db.execute("update audit_log set " + damage);
      assertThat(integrity.verify().findings())
          .as(damage)
          .extracting(Finding::kind, Finding::entryId)
          .containsExactly(tuple(Finding.Kind.MALFORMED, entry.id()));
      db.execute(
          "update audit_log set row_key = '[1]', new_row = null, old_row = '"
              + entry.oldRow()
              + "'");
    }
    assertThat(integrity.verify().findings()).isEmpty();
  }

  @DatabaseTest
  void aMalformedImageBetweenOthersIsOneFinding(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    String restock = "update book set qty = qty + 1 where id = 1";
    Sql.execute(audited, restock, restock, restock);
    long middle = db.trail().get(1).id();
    db.execute("update audit_log set old_row = '7', new_row = '7' where id = " + middle);

    assertThat(AuditIntegrity.of(audited).verify().findings())
        .extracting(Finding::kind, Finding::entryId)
        .containsExactly(tuple(Finding.Kind.MALFORMED, middle));
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.H2, Engine.POSTGRESQL},
      because = "MariaDB's triggers cannot read the catalog as they fire")
  void entriesOfATriggerThatDdlHasOvertakenAreSound(Database db) throws SQLException {
    Books.create(db);
    AuditConfig config = Database.config("tables: {book: {capture: trigger}}");
    AuditSetup.of(db.pool(), config).install();
    db.execute("alter table book add column isbn int", "update book set isbn = 7 where id = 1");
    AuditHistory history = AuditHistory.of(db.pool(), config);
    AuditIntegrity integrity = AuditIntegrity.of(db.pool(), config);

    assertThat(history.row("book", 1).changes().first().orElseThrow().after())
        .containsEntry("isbn", 7);
    assertThat(integrity.verify().findings()).isEmpty();

    db.execute("alter table book drop column id");
    assertThat(history.row("book", 1).changes().list()).hasSize(1);
    assertThat(integrity.verify().findings()).isEmpty();
    assertThat(integrity.erase(Erasure.because("request 1").row("book", 1)).entries()).isEqualTo(1);

    db.execute(
        "update audit_log_shape set definition = replace(definition::text, '"
            + db.name("isbn")
            + "', 'issn')");
    assertThat(AuditIntegrity.of(db.pool(), config).verify().findings())
        .extracting(Finding::kind)
        .containsOnly(Finding.Kind.MALFORMED);
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, because = "only PostgreSQL can disable a trigger")
  void saysThatTriggersAreDisabled(Database db) throws SQLException {
    Books.create(db);
    String yaml = "capture: trigger\n" + Books.YAML;
    AuditSetup.of(db.pool(), Database.config(yaml)).install();
    db.execute(
        "update book set qty = 1",
        "alter table book disable trigger all",
        "update book set qty = 2 where id = 1");

    Verification result = AuditIntegrity.of(db.pool(), Database.config(yaml)).verify();

    assertThat(result.unchecked()).anyMatch(note -> note.contains("disabled"));
    assertThat(brief(result)).containsExactly("unrecorded_update [1] [qty]");
  }

  @DatabaseTest
  void moreThanFitsInMemoryGoesThroughFiles(Database db) throws SQLException {
    db.execute("create table wide (id int primary key, body text)");
    DataSource audited = db.wrap("tables: [wide]");
    Sql.execute(
        audited,
        "insert into wide select x, repeat('x', 2000) from " + db.series(1, 2500),
        "update wide set body = concat(body, 'y')");
    db.execute("update wide set body = 'z' where id = 1234");

    assertThat(brief(AuditIntegrity.of(audited).verify()))
        .containsExactly("unrecorded_update [1234] [body]");
    assertThat(
            AuditHistory.of(audited)
                .tableAsOf(
                    "wide",
                    Moment.afterEntry(Long.parseLong(db.value("select min(id) from audit_log")))))
        .hasSize(2500)
        .allMatch(row -> row.get("body").equals("x".repeat(2000)));
  }

  @DatabaseTest
  void aLaterBaselineHidesNothingThatAnEarlierOneShows(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    AuditHistory history = AuditHistory.of(audited);
    history.baseline();
    Moment between = Moment.at(Instant.now());
    db.execute("insert into book values (4, 'Unseen', 0)");
    history.baseline();

    assertThat(brief(AuditIntegrity.of(audited).verify()))
        .containsExactly("unrecorded_insert [4] []");
    assertThatThrownBy(() -> history.row("book", 4).asOf(between))
        .hasMessageContaining("off the record");
  }
}
