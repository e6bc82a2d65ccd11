package io.afterimage.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.On;
import io.afterimage.jdbc.support.OnEveryDatabase;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;

/**
 * A hidden column takes the name of a dropped neighbour of its type, as if it were itself dropped.
 */
class TakenNameTest {
  private static final String DROP_BEFORE = "alter table login drop column nick";
  private static final String TAKE_BEFORE = "alter table login rename column secret to nick";
  private static final String DROP_BEHIND = "alter table login drop column city";
  private static final String TAKE_BEHIND = "alter table login rename column secret to city";

  private interface Change {
    void apply(Database db, DataSource audited) throws SQLException;
  }

  @OnEveryDatabase
  void theNameOfTheColumnBeforeIt(Database db) throws SQLException {
    assertHidden(db, (each, audited) -> Sql.execute(audited, DROP_BEFORE, TAKE_BEFORE));
  }

  @OnEveryDatabase
  void theNameOfTheColumnBehindIt(Database db) throws SQLException {
    assertHidden(db, (each, audited) -> Sql.execute(audited, DROP_BEHIND, TAKE_BEHIND));
  }

  @OnEveryDatabase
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

  @OnEveryDatabase
  void alsoIfANewColumnRestoresTheOldNames(Database db) throws SQLException {
    assertHidden(
        db,
        (each, audited) ->
            Sql.execute(
                audited, DROP_BEFORE, TAKE_BEFORE, "alter table login add secret varchar(20)"));
  }

  @On(Engine.MARIADB)
  void alsoByChangeColumn(Database db) throws SQLException {
    assertHidden(
        db,
        (each, audited) ->
            Sql.execute(audited, DROP_BEFORE, "alter table login change secret nick varchar(20)"));
  }

  @On(Engine.POSTGRESQL)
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

  @OnEveryDatabase
  void aWriteIsRefusedIfItThenBecomesTheKey(Database db) throws SQLException {
    Database each = withLogin(db);
    DataSource audited = each.wrap("tables: {login: {mask: [secret]}}");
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

    assertThatThrownBy(() -> Sql.execute(audited, "delete from login"))
        .hasMessageContaining("has become part of its key");
  }

  @OnEveryDatabase
  void renamingOtherColumnsAndBackChangesNothing(Database db) throws SQLException {
    Database each = withLogin(db);

    Sql.execute(
        each.wrap("tables: {login: {mask: [secret]}}"),
        "alter table login rename column id to login_id",
        "alter table login rename column nick to handle",
        "alter table login rename column login_id to id",
        "alter table login rename column handle to nick",
        "delete from login");

    assertThat(each.changes()).containsExactly("DELETE login {id:1,nick:'Al',city:'Oslo'}");
  }

  @OnEveryDatabase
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

  @OnEveryDatabase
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

  @On(Engine.POSTGRESQL)
  void alsoByAnotherClient(Database db) throws SQLException {
    assertHidden(db, (each, audited) -> each.execute(DROP_BEFORE, TAKE_BEFORE));
    assertHidden(db, (each, audited) -> each.execute(DROP_BEHIND, TAKE_BEHIND));
  }

  @OnEveryDatabase
  void droppingANeighbourHidesNothingMore(Database db) throws SQLException {
    Database each = withLogin(db);

    Sql.execute(
        each.wrap("tables: {login: {exclude: [secret]}}"), DROP_BEFORE, "delete from login");

    assertThat(each.changes()).containsExactly("DELETE login {id:1,city:'Oslo'}");
  }

  @OnEveryDatabase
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
    for (String capture : List.of("proxy", "trigger")) {
      for (String hiding : List.of("mask", "exclude")) {
        Database each = withLogin(db);
        String yaml = "{capture: %s, tables: {login: {%s: [secret]}}}".formatted(capture, hiding);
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
}
