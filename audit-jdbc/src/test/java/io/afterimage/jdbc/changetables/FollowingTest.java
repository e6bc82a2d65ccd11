package io.afterimage.jdbc.changetables;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;

class FollowingTest {
  private static final String YAML =
      "catalog-check-interval: 0\ntables: {item: {change-table: {values: new}}}\n";
  private static final String VALIDATE = YAML + "trail: {ddl: validate}";

  private static void create(Database db) throws SQLException {
    db.execute(
        "create table item (id int primary key, name varchar(4) not null unique, price decimal(5, 2) check (price > 0), n smallint, gone int)");
  }

  private static String retype(Database db, String column, String type) {
    return db.is(Engine.MARIADB)
        ? "alter table item modify " + column + " " + type
        : "alter table item alter column " + column + " set data type " + type;
  }

  private static void migrate(Database db) throws SQLException {
    db.execute(
        retype(db, "name", "varchar(20)"),
        retype(db, "price", "decimal(6, 4)"),
        retype(db, "n", "bigint"),
        "alter table item add column colour varchar(9)",
        "alter table item drop column gone");
  }

  private static List<String> rows(Database db, String columns) throws SQLException {
    return db.rows("select " + columns + " from item_changes order by entry_id$").stream()
        .map(row -> row.toLowerCase(Locale.ROOT))
        .toList();
  }

  @DatabaseTest
  void valuesThatDoNotFitOverflowUntilTheScriptIsRun(Database db) throws Exception {
    for (String capture : List.of("proxy", "trigger")) {
      Database own = capture.equals("proxy") ? db : db.sibling();
      overflowThenCatchUp(own, VALIDATE + "\ncapture: " + capture);
    }
  }

  private static void overflowThenCatchUp(Database db, String yaml) throws Exception {
    create(db);
    AuditSetup setup = AuditSetup.of(db.pool(), Database.config(yaml));
    setup.install();
    DataSource audited = db.wrap(yaml);
    Sql.execute(audited, "insert into item values (1, 'pen', 1.50, 1, 7)");
    migrate(db);

    Sql.execute(
        audited,
        "insert into item values (2, 'ink', 2.5, 2, null)",
        "insert into item values (3, 'fountain pen', 1.2345, 5000000000, 'red')");
    if (yaml.endsWith("proxy")) {
      db.wrap(yaml);
    }

    assertThat(rows(db, "id, name, price, n, gone, overflow$"))
        .containsExactly(
            "1|pen|1.50|1|7|null",
            "2|ink|2.50|2|null|{\"colour\":null}",
            "3|null|null|null|null|{\"name\":\"fountain pen\",\"price\":1.2345,\"n\":5000000000,\"colour\":\"red\"}");
    assertThat(setup.faults()).anyMatch(fault -> fault.contains("has not followed"));

    db.runScript(setup.script());
    Sql.execute(audited, "update item set n = n + 1 where id = 3");

    assertThat(rows(db, "name, price, n, gone, colour, overflow$").get(3))
        .isEqualTo("fountain pen|1.2345|5000000001|null|red|null");
    assertThat(setup.faults()).isEmpty();
  }

  @DatabaseTest
  void followsOnceTheWrapperHasNoticed(Database db) throws SQLException {
    create(db);
    DataSource audited = db.wrap(YAML);
    Sql.execute(audited, "insert into item values (1, 'pen', 999.99, 1, 7)", "delete from item");
    migrate(db);

    Sql.execute(audited, "insert into item values (2, 'fountain pen', 1.2345, 5000000000, 'red')");
    Sql.execute(audited, "update item set colour = 'blue'");

    assertThat(rows(db, "name, price, n, gone, colour").get(0)).isEqualTo("pen|999.9900|1|7|null");
    assertThat(rows(db, "name, price, n, gone, colour, overflow$").get(3))
        .isEqualTo("fountain pen|1.2345|5000000000|null|blue|null");
  }

  @DatabaseTest
  void aColumnOfAnotherKindKeepsItsHistoryBesideTheNewOne(Database db) throws SQLException {
    create(db);
    Sql.execute(db.wrap(YAML), "insert into item values (1, 'pen', 1, 12, 7)");
    db.execute(
        "alter table item drop column gone",
        "alter table item add column gone date",
        retype(db, "n", "varchar(10)"),
        retype(db, "name", "varchar(3)"));

    Sql.execute(
        db.wrap(YAML),
        "insert into item (id, name, n, gone) values (2, 'ink', 'a dozen', date '2024-02-29')");

    assertThat(rows(db, "name, n, gone$1, gone, overflow$"))
        .containsExactly("pen|12|7|null|null", "ink|a dozen|null|2024-02-29|null");
    assertThat(AuditSetup.of(db.pool(), Database.config(YAML)).faults()).isEmpty();
  }

  @DatabaseTest
  void anOpenTransactionDelaysFollowingAndStopsNoWrite(Database db) throws SQLException {
    create(db);
    db.execute("create table other (id int primary key)");
    String yaml = YAML.replace("{item:", "{other: {}, item:");
    DataSource audited = db.wrap(yaml);
    try (Connection open = audited.getConnection()) {
      db.execute("alter table item add column colour varchar(9)");
      open.setAutoCommit(false);
      Sql.execute(open, "insert into other values (1)");

      Sql.execute(audited, "insert into item (id, name, colour) values (1, 'pen', 'red')");

      assertThat(rows(db, "*")).singleElement().asString().contains("pen", "red");
      open.commit();
    }
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.POSTGRESQL,
      because = "only on PostgreSQL does a view prevent a change of type")
  void aViewOnTheChangeTableDelaysFollowingAndStopsNothing(Database db) throws SQLException {
    create(db);
    db.wrap(YAML);
    db.execute(
        "create view report as select name from item_changes", retype(db, "name", "varchar(20)"));

    Sql.execute(db.wrap(YAML), "insert into item (id, name) values (1, 'fountain pen')");

    assertThat(rows(db, "overflow$")).containsExactly("{\"name\":\"fountain pen\"}");
    AuditSetup setup = AuditSetup.of(db.pool(), Database.config(YAML));
    assertThat(Sql.failure(setup::install).getMessage()).contains("report");
  }

  @DatabaseTest
  void rowsThatAreWrittenWhileItIsAlteredAreKept(Database db) throws Exception {
    create(db);
    // The writer never follows, so it goes on while the others do.
    db.wrap(YAML);
    DataSource writer = db.wrap(VALIDATE);
    String insert = "insert into item (id, name) select x, x from ";
    Sql.execute(writer, insert + db.series(1, 2000));
    AtomicInteger next = new AtomicInteger(2001);
    for (int round = 0; round < 3; round++) {
      db.execute("alter table item add column c" + round + " int");
      FutureTask<DataSource> following = new FutureTask<>(() -> db.wrap(YAML));
      new Thread(following).start();
      while (!following.isDone()) {
        int id = next.getAndIncrement();
        try {
          Sql.execute(writer, insert + db.series(id, id));
        } catch (SQLException e) {
          // For a moment, H2 has no table of that name.
          assertThat(e.getSQLState()).startsWith("42S");
        }
        Thread.sleep(1);
      }
      following.get();
    }

    assertThat(db.count("item_changes")).isEqualTo(db.count("item"));
  }

  @DatabaseTest
  void aRenamedSourceKeepsItsChangeTableToItself(Database db) throws SQLException {
    create(db);
    Sql.execute(db.wrap(YAML), "insert into item (id, name) values (1, 'pen')");
    db.execute("alter table item rename to article");
    String yaml = "tables: {article: {change-table: {name: item_changes}}}";
    db.wrap(yaml);
    db.execute("create table item (id int primary key)");

    Sql.execute(
        db.wrap(yaml.replace("{article", "{item: {}, article")),
        "insert into item values (2)",
        "insert into article (id, name) values (3, 'ink')");

    assertThat(rows(db, "id")).containsExactly("1", "3");
  }

  @DatabaseTest
  @MysqlSuite
  void aUserWhoMayNotAlterItStartsAndOverflows(Database db) throws SQLException {
    create(db);
    Database.User user = db.createUser();
    AuditSetup.of(db.pool(), Database.config(YAML)).grantingTo(user.name()).install();
    db.execute("grant select, insert on item to " + user.name(), retype(db, "name", "varchar(20)"));

    Sql.execute(
        db.wrap(YAML, pool -> pool.setJdbcUrl(user.url())),
        "insert into item (id, name) values (1, 'fountain pen')");

    assertThat(rows(db, "overflow$")).containsExactly("{\"name\":\"fountain pen\"}");
  }

  @DatabaseTest
  void optionsThatTheDatabaseRejectsAreReportedWithTheirTable(Database db) throws SQLException {
    create(db);
    assertThat(
            Sql.failure(() -> db.wrap(YAML.replace("values: new", "options: no such")))
                .getMessage())
        .containsPattern("(?i)item_changes of \\S+ could not be created");
  }

  @DatabaseTest
  void validateModeRefusesToStartWithoutTheChangeTable(Database db) throws SQLException {
    create(db);
    db.wrap("tables: [item]");
    assertThat(Sql.failure(() -> db.wrap(VALIDATE)).getMessage())
        .containsIgnoringCase("item_changes")
        .contains("not installed");

    db.wrap(YAML);
    db.wrap(VALIDATE);
    assertThat(Sql.failure(() -> db.wrap(VALIDATE.replace("new", "both"))).getMessage())
        .contains("other options");
  }
}
