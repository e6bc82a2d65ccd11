package io.afterimage.jdbc.triggers;

import static io.afterimage.jdbc.support.Books.restocked;
import static io.afterimage.jdbc.support.Engine.MARIADB;
import static io.afterimage.jdbc.triggers.TriggerCaptureTest.TRIGGERS;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.Json;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Replay;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;

/** What is particular to MariaDB's triggers: they list their columns, and miss cascades. */
@OnlyOn(value = MARIADB, because = "it tests MariaDB's triggers")
class MariaTriggerTest {
  private static final String RESTOCK = "update book set qty = qty + 1 where id = 1";

  private Database db;

  @BeforeEach
  void createTables(Database db) throws SQLException {
    this.db = db;
    Books.create(db);
  }

  @DatabaseTest
  void anotherClientNamesItsUserAndNeedsNoRightOnTheTrail() throws SQLException {
    db.wrap(TRIGGERS);
    Database.User user = db.createUser();
    db.execute("grant select, update on book to " + user.name());
    Connection other = db.closeLater(DriverManager.getConnection(user.url()));

    Sql.execute(other, "set @afterimage.app_user = 'bob', sql_mode = oracle", RESTOCK);
    Sql.execute(other, "set @afterimage.app_user = null", RESTOCK);

    assertThat(db.rows("select app_user, db_user from audit_log order by id"))
        .containsExactly("bob|" + user.name(), "null|" + user.name());
  }

  @DatabaseTest
  void aClientWithoutRightsOnTheTrailCannotMuteTheTriggers() throws SQLException {
    db.wrap(TRIGGERS);
    Database.User user = db.createUser();
    db.execute("grant select, update on book to " + user.name());
    String body =
        db.value(
            "select action_statement from information_schema.triggers where trigger_schema = database()"
                + " and event_object_table = 'book' and event_manipulation = 'UPDATE'");
    String mute = body.replaceFirst("(?s).*LOCATE\\(('\\w+'), (@\\w+)\\).*", "set $2 = $1");

    Sql.execute(db.closeLater(DriverManager.getConnection(user.url())), mute, RESTOCK);

    assertThat(db.changes()).containsExactly(restocked(1, 10, 11));
  }

  @DatabaseTest
  void anotherClientsTransactionsAreToldApart() throws SQLException {
    db.wrap(TRIGGERS);
    String twoRows = "update book set qty = qty + 1 where id < 3";

    db.execute(twoRows, twoRows, "begin", RESTOCK, "create temporary table pad (n int)", twoRows);
    db.execute("set autocommit = 0");
    for (String end : List.of("create table other (n int)", "begin", "commit and chain")) {
      db.execute(end, RESTOCK);
    }
    db.execute("commit");

    assertThat(db.rows("select count(*) from audit_log group by tx_id order by min(id)"))
        .containsExactly("2", "2", "3", "1", "1", "1");
  }

  @DatabaseTest
  void entriesComeBeforeThoseThatTheUsersTriggersCause() throws SQLException {
    db.execute(
        "create trigger jot after update on book for each row insert into note (body) values (new.qty)");

    Sql.execute(db.wrap(TRIGGERS), "update book set qty = qty + 1 where id < 3");

    assertThat(db.targets())
        .containsExactly(
            "UPDATE book [1]", "INSERT note [1]", "UPDATE book [2]", "INSERT note [2]");
  }

  @DatabaseTest
  void aStatementThatFailsHalfWayIsUndoneWhole() throws SQLException {
    db.wrap(TRIGGERS);
    Connection other = db.connect();
    other.setAutoCommit(false);

    Sql.execute(other, RESTOCK);
    Sql.failure(() -> Sql.execute(other, "insert into note (id) values (1), (2), (1)"));
    db.execute("set innodb_lock_wait_timeout = 1", "update book set qty = 21 where id = 2");
    other.commit();

    assertThat(db.count("note")).isZero();
    assertThat(db.changes()).containsExactly(restocked(1, 10, 11), restocked(2, 20, 21));
  }

  @DatabaseTest
  void theWrapperRecordsWhileTheTriggersAreStale() throws SQLException {
    Connection c = db.audited("catalog-check-interval: 1h\n" + TRIGGERS);
    db.execute("create procedure restock() " + RESTOCK);
    Sql.execute(c, RESTOCK);

    db.execute("alter table book add column shelf int default 7");
    Sql.execute(c, RESTOCK);
    db.execute("alter table book drop column title");
    Sql.execute(c, RESTOCK);
    Sql.refusal(() -> Sql.execute(c, "call restock()"));

    assertThat(db.trail())
        .extracting(entry -> Json.brief(entry.newRow()))
        .containsExactly(
            "{id:1,title:'Dune',qty:11}",
            "{id:1,title:'Dune',qty:12,shelf:7}",
            "{id:1,qty:13,shelf:7}");
  }

  @DatabaseTest
  void aCascadeIntoTheWrittenTableIsRecordedOnce() throws SQLException {
    db.execute(
        "create table node (id int primary key, up int references node on delete cascade,"
            + " pal int references node on delete set null)",
        "insert into node values (1, null, null), (2, 1, null), (3, null, 1), (4, null, 1)");
    Connection c = db.audited("capture: trigger\ntables: node");
    Replay replay = Replay.start(db, "node");

    Sql.execute(c, "delete from node where id < 4", "insert into node (id) values (5)");

    assertThat(replay.verify()).hasSize(5);
  }

  @DatabaseTest
  void aChildThatACascadeAndATriggerBothWriteIsRefused() throws SQLException {
    db.execute(
        "alter table note add foreign key (stars) references book on delete set null",
        "create trigger jot after delete on book for each row update note set body = null");
    Connection c = db.audited(TRIGGERS);

    assertThat(Sql.refusal(() -> Sql.execute(c, "delete from book")).getMessage())
        .contains("note", "jot");
  }

  @DatabaseTest
  void aProcedureThatCommitsIsRecordedWithItsUser() throws SQLException {
    db.execute(
        "create procedure twice() begin start transaction; %1$s; commit; %1$s; end"
            .formatted(RESTOCK));

    try (var scope = AuditContext.user("alice").open()) {
      Sql.execute(db.wrap(TRIGGERS), "call twice()");
    }

    assertThat(db.rows("select app_user, count(distinct tx_id) from audit_log group by 1"))
        .containsExactly("alice|2");
  }

  @DatabaseTest
  void warningsAndTheLastInsertIdStayTheCallers() throws SQLException {
    Connection c = db.audited(TRIGGERS);

    try (Statement s = c.createStatement()) {
      s.executeUpdate("insert ignore into note (body) values ('a'), ('a')");
      assertThat(s.getWarnings().getMessage()).contains("Duplicate");
      assertThat((Throwable) s.getWarnings().getNextWarning()).isNull();
    }
    Sql.execute(c, RESTOCK);

    assertThat(Sql.value(c, "select last_insert_id()")).isEqualTo("1");
  }

  @DatabaseTest
  void aTableThatTakesAnothersNameGetsItsTriggers() throws SQLException {
    db.wrap(TRIGGERS);
    db.execute(
        "rename table book to tome",
        "create table book select * from tome",
        "alter table book add primary key (id)");

    db.wrap(TRIGGERS);
    db.execute(RESTOCK, "delete from tome");

    assertThat(db.changes()).containsExactly(restocked(1, 10, 11));
  }

  @DatabaseTest
  void aSinkIsFedEvenIfAnotherInstanceHasJustInstalledTriggers() throws SQLException {
    List<Long> fed = new ArrayList<>();
    AuditDataSource withSink =
        db.wrap(
            Database.config("catalog-check-interval: 1h\n" + Books.YAML).toBuilder()
                .sink((c, entries) -> entries.forEach(entry -> fed.add(entry.id())))
                .build());
    db.wrap(TRIGGERS);

    Sql.execute(withSink, RESTOCK);

    assertThat(db.trail()).extracting(Entry::id).hasSize(1).isEqualTo(fed);
  }

  @DatabaseTest
  void aRowThatUpdateIgnoreSkipsHasNoEntry() throws SQLException {
    db.wrap(TRIGGERS);
    Replay replay = Replay.start(db, "book");

    db.execute(
        "update ignore book set id = id + 1 order by id",
        "update ignore book set title = 'Same' order by id");

    assertThat(replay.verify()).hasSize(2);
  }

  @DatabaseTest
  void anUpdateThatChangesNothingRecordsNoTimeThatWasNeverStored() throws SQLException {
    db.execute(
        "create table visit (began timestamp(6) primary key, n int, touched timestamp(6) null on update current_timestamp(6))",
        "insert into visit values ('2020-01-01 00:00:00.5', 1, null), ('2020-01-01 00:00:01.5', 1, '2020-01-01 00:00:00.25')");
    db.wrap("capture: trigger\ntables: [visit]");

    db.execute("update visit set n = 1");
    assertThat(db.trail()).isEmpty();
    db.execute("update visit set n = 2");
    assertThat(db.trail()).hasSize(2);
  }

  @DatabaseTest
  void aSkippedRowHasNoEntryUnderAConfiguredKeyEither() throws SQLException {
    db.wrap("capture: trigger\ntables: {book: {key: [title]}}");

    db.execute("update ignore book set title = 'Same' order by id");

    assertThat(db.targets()).containsExactly("UPDATE book ['Same']");
  }
}
