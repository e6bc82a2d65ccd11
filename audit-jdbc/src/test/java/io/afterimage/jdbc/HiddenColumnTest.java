package io.afterimage.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.AuditConfigException;
import io.afterimage.jdbc.support.ClientTools;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;

/** Masked and excluded columns stay hidden when DDL gives them other names. */
class HiddenColumnTest {
  private static final String DROP_BEFORE = "alter table login drop column nick";
  private static final String TAKE_BEFORE = "alter table login rename column secret to nick";
  private static final String DROP_BEHIND = "alter table login drop column city";
  private static final String TAKE_BEHIND = "alter table login rename column secret to city";

  private static final String[] SWAP = {
    "alter table login rename column secret to x",
    "alter table login rename column nick to secret",
    "alter table login rename column x to nick"
  };
  private static final List<String> HIDINGS =
      List.of("mask: [secret]", "exclude: [secret]", "include: [nick, city]");

  private interface Change {
    void apply(Database db, DataSource audited) throws SQLException;
  }

  @DatabaseTest
  void theNameOfTheColumnBeforeIt(Database db) throws SQLException {
    assertHidden(db, (each, audited) -> Sql.execute(audited, DROP_BEFORE, TAKE_BEFORE));
  }

  @DatabaseTest
  void theNameOfTheColumnBehindIt(Database db) throws SQLException {
    assertHidden(db, (each, audited) -> Sql.execute(audited, DROP_BEHIND, TAKE_BEHIND));
  }

  @DatabaseTest
  void byWayOfAPassingName(Database db) throws SQLException {
    assertHidden(
        db,
        (each, audited) ->
            Sql.execute(
                audited,
                "alter table login rename column secret to passing",
                DROP_BEFORE,
                "alter table login rename column passing to nick"));
  }

  @DatabaseTest
  void alsoIfANewColumnRestoresTheOldNames(Database db) throws SQLException {
    assertHidden(
        db,
        (each, audited) ->
            Sql.execute(
                audited, DROP_BEFORE, TAKE_BEFORE, "alter table login add secret varchar(20)"));
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.H2, Engine.MARIADB},
      because = "PostgreSQL adds a column only at the end")
  void alsoIfTheOldNamesComeBackInTheirOldOrder(Database db) throws SQLException {
    String restore = "add secret varchar(20) after nick";
    List<String[]> changes = new ArrayList<>();
    changes.add(new String[] {DROP_BEFORE, TAKE_BEFORE, "alter table login " + restore});
    if (db.is(Engine.MARIADB)) {
      changes.add(new String[] {TAKE_BEFORE + ", drop nick, " + restore});
      changes.add(
          new String[] {
            "alter table login change secret nick varchar(20) after id, change nick secret varchar(20)"
          });
    }
    for (String capture : List.of("proxy", "trigger")) {
      for (String[] change : changes) {
        Database each = withLogin(db);
        try (Connection c =
            each.audited("{capture: %s, tables: {login: {mask: [secret]}}}".formatted(capture))) {
          Sql.execute(c, "update login set city = 'Rome'");
          Sql.execute(c, change);
          Sql.execute(c, "update login set city = 'Rome'");
          each.execute("delete from login");
        }

        assertThat(each.changes())
            .as(capture + ": " + change[0])
            .hasSize(capture.equals("proxy") ? 2 : 3)
            .noneMatch(it -> it.contains("hunter2"));
      }
    }
  }

  @DatabaseTest
  @OnlyOn(value = Engine.MARIADB, because = "CHANGE COLUMN is MariaDB's syntax")
  void aChangeThatKeepsTheNameMasksNothingElse(Database db) throws SQLException {
    Database each = withLogin(db);

    Sql.execute(
        each.wrap("tables: {login: {mask: [secret]}}"),
        "alter table login change column secret `secret` varchar(50)",
        "delete from login");

    assertThat(each.changes()).containsExactly("DELETE login {id:1,nick:'Al',city:'Oslo'}");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.MARIADB, because = "CHANGE COLUMN is MariaDB's syntax")
  void alsoByChangeColumn(Database db) throws SQLException {
    assertHidden(
        db,
        (each, audited) ->
            Sql.execute(audited, DROP_BEFORE, "alter table login change secret nick varchar(20)"));
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, because = "only PostgreSQL's DDL is transactional")
  void alsoAfterItsDropWasRolledBack(Database db) throws SQLException {
    assertHidden(
        db,
        (each, audited) -> {
          try (Connection c = audited.getConnection()) {
            c.setAutoCommit(false);
            Sql.execute(c, "alter table login drop column secret", "delete from login");
            c.rollback();
          }
          each.execute(DROP_BEFORE, TAKE_BEFORE);
        });
  }

  @DatabaseTest
  void aWriteIsRefusedIfItThenBecomesTheKey(Database db) throws SQLException {
    for (String capture : List.of("proxy", "trigger")) {
      Database each = withLogin(db);
      DataSource audited =
          each.wrap("{capture: %s, tables: {login: {mask: [secret]}}}".formatted(capture));
      Sql.execute(
          audited,
          DROP_BEFORE,
          TAKE_BEFORE,
          "alter table login drop "
              + (db.is(Engine.POSTGRESQL) ? "constraint login_pkey" : "primary key"));
      if (db.is(Engine.H2)) {
        Sql.execute(audited, "alter table login alter column nick set not null");
      }
      Sql.execute(audited, "alter table login add primary key (nick)");

      if (capture.equals("trigger") && !db.is(Engine.MARIADB)) {
        // These triggers go on as without a key. On H2, all columns are masked by now.
        Sql.execute(audited, "delete from login");
        assertThat(each.targets())
            .containsExactly(db.is(Engine.H2) ? "DELETE login []" : "DELETE login [1,'Oslo']");
      } else {
        assertThat(Sql.refusal(() -> Sql.execute(audited, "delete from login")).getMessage())
            .contains("may have become part of its key");
      }
      assertThat(each.rows("select * from audit_log")).noneMatch(it -> it.contains("hunter2"));
    }
  }

  @DatabaseTest
  @OnlyOn(value = Engine.H2, because = "only its triggers refuse a hidden primary key")
  void aTriggersRefusalReachesTheApplication(Database db) throws SQLException {
    Database each = withLogin(db);
    DataSource audited = each.wrap("{capture: trigger, tables: {login: {mask: [secret]}}}");
    each.execute(
        "alter table login drop column id",
        "alter table login rename column secret to code",
        "alter table login alter column code set not null",
        "alter table login add primary key (code)");

    assertThatThrownBy(() -> Sql.execute(audited, "delete from login"))
        .hasMessageContaining("may have become part of its key");
  }

  @DatabaseTest
  void theKeyMayBeRenamed(Database db) throws SQLException {
    Database each = withLogin(db);
    Sql.execute(
        each.wrap("tables: {login: {exclude: [secret]}}"),
        "alter table login rename column id to login_id",
        "delete from login");
    assertThat(each.changes())
        .containsExactly(
            db.is(Engine.POSTGRESQL)
                ? "DELETE login {login_id:1,nick:'Al',city:'Oslo'}"
                : "DELETE login {login_id:1}");
  }

  @DatabaseTest
  void onlyACheckThatPassesEndsTheMasking(Database db) throws SQLException {
    for (String capture : List.of("proxy", "trigger")) {
      Database each = withLogin(db);
      AuditDataSource audited =
          each.wrap("{capture: %s, tables: {login: {mask: [secret]}}}".formatted(capture));
      Sql.execute(audited, DROP_BEFORE, TAKE_BEFORE);
      assertThatThrownBy(audited::checkTables).isInstanceOf(AuditConfigException.class);
      Sql.execute(audited, "update login set id = 2");
      Sql.execute(audited, "alter table login rename column nick to secret");
      audited.checkTables();
      Sql.execute(audited, "delete from login");
      assertThat(each.changes())
          .as(capture)
          .noneMatch(it -> it.contains("hunter2"))
          .endsWith("DELETE login {id:2,city:'Oslo'}");
    }
  }

  @DatabaseTest
  void alsoInATableThatIsSwappedIn(Database db) throws SQLException {
    assertHidden(
        db,
        (each, audited) ->
            each.execute(
                "create table next_login (id int primary key, nick varchar(20), city varchar(20))",
                "insert into next_login select id, secret, city from login",
                "drop table login",
                "alter table next_login rename to login"),
        "proxy");
  }

  // In the copy, the columns' numbers are no longer those that the triggers know.
  @DatabaseTest
  @OnlyOn(
      value = Engine.POSTGRESQL,
      before = 18,
      because =
          "only PostgreSQL's triggers know columns by number; the test server for PostgreSQL 18 may lack pg_dump")
  void alsoInARestoredCopyUnderOldTriggers(Database db) throws Exception {
    Database original = withLogin(db);
    original.wrap("{capture: trigger, tables: {login: {exclude: [secret]}}}");
    ClientTools.load(db.url(), ClientTools.dump(original.url()));
    db.execute("update login set city = 'Rome'");
    db.execute(SWAP);
    db.execute("delete from login");
    assertThat(db.changes())
        .containsExactly(
            "UPDATE login {id:1,nick:'Al',city:'Oslo'} -> {id:1,nick:'Al',city:'Rome'}",
            "DELETE login {id:1}");
  }

  // The application has stopped, so nothing renews the triggers.
  @DatabaseTest
  void alsoInAnotherClientsWriteUnderOldTriggers(Database db) throws Exception {
    for (String hiding : HIDINGS) {
      for (String[] change : List.of(new String[] {DROP_BEFORE, TAKE_BEFORE}, SWAP)) {
        Database each = withLogin(db);
        each.wrap("{capture: trigger, tables: {login: {%s}}}".formatted(hiding)).close();
        each.execute("alter table login add visits int", "update login set city = 'Rome'");
        each.execute(change);
        if (db.is(Engine.MARIADB)) {
          assertThat(Sql.failure(() -> each.execute("delete from login")).getSQLState())
              .isEqualTo("0A000");
        } else {
          each.execute("delete from login");
        }
        assertThat(each.rows("select * from audit_log"))
            .as(hiding)
            .hasSize(db.is(Engine.MARIADB) ? 1 : 2)
            .noneMatch(it -> it.contains("hunter2"));
        each.close();
      }
    }
  }

  @DatabaseTest
  void aTableThatIsBuiltAgainStartsAfresh(Database db) throws SQLException {
    Database each = withLogin(db);

    Sql.execute(
        each.wrap("tables: {login: {mask: [secret]}}"),
        "drop table login",
        "select 1",
        "create table login (id int primary key, handle varchar(20))",
        "alter table login rename column handle to nick",
        "alter table login add secret varchar(20)",
        "alter table login add city varchar(20)",
        "insert into login values (1, 'Al', 'hunter2', 'Oslo')");

    assertThat(each.changes()).containsExactly("INSERT login {id:1,nick:'Al',city:'Oslo'}");
  }

  @DatabaseTest
  void alsoInAMigrationThatResumesUnderAPassingName(Database db) throws SQLException {
    Database each = withLogin(db);
    each.wrap("tables: {login: {mask: [secret]}}");
    each.execute("alter table login rename column secret to passing");
    DataSource pool = each.pool();
    AuditDataSource audited = AuditDataSource.attach(pool, Database.config("tables: [login]"));

    Sql.execute(
        audited.forMigrations(pool),
        DROP_BEFORE,
        "alter table login rename column passing to nick",
        "delete from login");

    assertThat(each.changes()).singleElement().asString().doesNotContain("hunter2");
  }

  @DatabaseTest
  void alsoByAnotherClient(Database db) throws SQLException {
    assertHidden(db, (each, audited) -> each.execute(DROP_BEHIND, TAKE_BEHIND));
  }

  @DatabaseTest
  void aTableThatHidesNothingIsNotAffected(Database db) throws SQLException {
    Database each = withLogin(db);
    Sql.execute(each.wrap("tables: [login]"), DROP_BEFORE, TAKE_BEFORE, "delete from login");
    assertThat(each.changes()).containsExactly("DELETE login {id:1,nick:'hunter2',city:'Oslo'}");
  }

  @DatabaseTest
  void alsoInAMigrationWhoseConfigurationHidesNothing(Database db) throws SQLException {
    for (String hiding : List.of("mask", "exclude")) {
      Database each = withLogin(db);
      each.wrap("tables: {login: {%s: [secret]}}".formatted(hiding));
      DataSource pool = each.pool();
      AuditDataSource audited = AuditDataSource.attach(pool, Database.config("tables: [login]"));

      Sql.execute(audited.forMigrations(pool), DROP_BEFORE, TAKE_BEFORE, "delete from login");

      assertThat(each.changes()).as(hiding).singleElement().asString().doesNotContain("hunter2");
    }
  }

  private static Database withLogin(Database db) throws SQLException {
    Database each = db.sibling();
    each.execute(
        "create table login (id int primary key, nick varchar(20), secret varchar(20), city varchar(20))",
        "insert into login values (1, 'Al', 'hunter2', 'Oslo')");
    return each;
  }

  private static void assertHidden(Database db, Change change) throws SQLException {
    assertHidden(db, change, "proxy");
    assertHidden(db, change, "trigger");
  }

  private static void assertHidden(Database db, Change change, String capture) throws SQLException {
    for (String hiding : HIDINGS) {
      Database each = withLogin(db);
      String yaml = "{capture: %s, tables: {login: {%s}}}".formatted(capture, hiding);
      DataSource audited = each.wrap(yaml);

      change.apply(each, audited);
      Sql.execute(audited, "delete from login");

      assertThat(each.rows("select * from audit_log"))
          .as(yaml)
          .singleElement()
          .asString()
          .doesNotContain("hunter2");
    }
  }
}
