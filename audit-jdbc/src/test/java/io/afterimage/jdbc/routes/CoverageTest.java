package io.afterimage.jdbc.routes;

import static io.afterimage.jdbc.support.Engine.MARIADB;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.CoverageReport;
import io.afterimage.jdbc.CoverageReport.Handling;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import java.util.List;
import java.util.Locale;

class CoverageTest {
  private static List<Handling> handlingOf(CoverageReport report, String table, String via) {
    return report.routes().stream()
        .filter(route -> route.table().toLowerCase(Locale.ROOT).endsWith("." + table))
        .filter(route -> route.via().toLowerCase(Locale.ROOT).contains(via))
        .map(CoverageReport.Route::handling)
        .distinct()
        .toList();
  }

  @DatabaseTest
  void statementsCascadesAndBlindSpots(Database db) throws Exception {
    Books.create(db);
    db.execute(
        "create table rating (stars int primary key)",
        "alter table note add foreign key (stars) references rating (stars) on delete set null");

    CoverageReport report = db.wrap("tables: {book: {operations: [update]}, note: {}}").coverage();

    assertThat(handlingOf(report, "note", "insert")).containsExactly(Handling.RECORDED);
    assertThat(handlingOf(report, "note", "truncate"))
        .containsExactly(db.is(MARIADB) ? Handling.REFUSED : Handling.RECORDED);
    assertThat(handlingOf(report, "note", "rating")).containsExactly(Handling.RECORDED);
    assertThat(handlingOf(report, "note", "result sets")).containsExactly(Handling.REFUSED);
    assertThat(handlingOf(report, "note", "other clients")).containsExactly(Handling.INVISIBLE);
    assertThat(handlingOf(report, "note", "puts together")).containsExactly(Handling.REFUSED);
    assertThat(handlingOf(report, "book", "insert")).containsExactly(Handling.INVISIBLE);
    assertThat(handlingOf(report, "book", "rating")).isEmpty();
    assertThat(report.toString())
        .contains(db.schema() + db.name(".book") + "\n", "recorded   UPDATE");
  }

  @DatabaseTest
  @OnlyOn(
      value = POSTGRESQL,
      because = "its stored code is PostgreSQL's; the other engines' has tests of its own")
  void viewsRoutinesAndTriggersAsTheyAreNow(Database db) throws Exception {
    Books.create(db);
    AuditDataSource source = db.wrap(Books.YAML);
    db.execute(
        "create view stock as select * from book",
        "create function wipe() returns void language sql as 'delete from book'",
        "create function total() returns bigint language sql as 'select count(*) from book'",
        """
        create function jot() returns trigger language plpgsql
        as 'begin insert into note default values; return null; end'""",
        "create trigger on_change after update on book execute function jot()");

    CoverageReport report = source.coverage();

    assertThat(handlingOf(report, "book", "stock")).containsExactly(Handling.REFUSED);
    assertThat(handlingOf(report, "book", "wipe")).containsExactly(Handling.REFUSED);
    assertThat(handlingOf(report, "note", "on_change")).containsExactly(Handling.REFUSED);
    assertThat(handlingOf(report, "book", "total")).isEmpty();
    assertThat(handlingOf(report, "note", "wipe")).isEmpty();
  }

  @DatabaseTest
  @OnlyOn(value = MARIADB, because = "it tests MariaDB's EXECUTE IMMEDIATE and ALTER IGNORE")
  void routinesThatBuildTheirSqlOrRunDdl(Database db) throws Exception {
    Books.create(db);
    db.execute(
        "create procedure bump(t text) execute immediate concat('update ', t, ' set qty = 0')",
        "create procedure anything(t text) execute immediate t",
        "create procedure listing(t text) execute immediate concat('select * from ', t)",
        "create procedure dedupe() alter ignore table book add unique (qty)");

    CoverageReport report = db.wrap("tables: {book: {capture: trigger}, note: {}}").coverage();

    assertThat(handlingOf(report, "book", "bump")).containsExactly(Handling.RECORDED);
    assertThat(handlingOf(report, "note", "bump")).containsExactly(Handling.REFUSED);
    assertThat(handlingOf(report, "book", "anything")).containsExactly(Handling.REFUSED);
    assertThat(handlingOf(report, "book", "dedupe")).containsExactly(Handling.REFUSED);
    assertThat(handlingOf(report, "book", "listing")).isEmpty();
  }

  @DatabaseTest
  @MysqlSuite
  void onlyRealRoutesAreGapsAndNamesakesAreMentioned(Database db) throws Exception {
    Books.create(db);
    String archive = db.schema("archive");
    db.execute(
        "create view totals as select title, sum(qty) as qty from book group by title",
        "create schema " + archive,
        "create table " + archive + ".twin (id int primary key)",
        "create table twin (id int primary key)");
    if (db.is(POSTGRESQL)) {
      db.execute(
          "create view pairs as select id, body from book join note using (id)",
          "create function unused() returns trigger language plpgsql as 'begin delete from book; end'");
    } else {
      db.execute(
          db.is(MARIADB)
              ? "create procedure " + archive + ".wipe() delete from book"
              : "create synonym volume for book");
    }

    CoverageReport report = AuditSetup.of(db.pool(), Database.config("tables: '*'")).coverage();

    assertThat(report.routes()).isNotEmpty().noneMatch(CoverageReport.Route::gap);
    assertThat(report.notes())
        .anySatisfy(note -> assertThat(note).containsIgnoringCase(archive + ".twin"));
  }
}
