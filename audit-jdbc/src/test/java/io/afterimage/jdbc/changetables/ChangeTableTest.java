package io.afterimage.jdbc.changetables;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.AuditConfigException;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;

class ChangeTableTest {
  private static final String BOOK = "tables:\n  book:\n    change-table:";
  private static final String ROWS =
      "select operation$, value_type$, id, title, qty from book_changes order by entry_id$, value_type$ desc";

  @DatabaseTest
  void keepsTypedRowsUnderEitherCapture(Database db) throws SQLException {
    Books.create(db);
    for (String capture : List.of("proxy", "trigger")) {
      try (Connection c = db.wrap("capture: " + capture + "\n" + BOOK).getConnection()) {
        Sql.execute(
            c,
            "insert into book values (4, 'Ivanhoe', null)",
            "update book set qty = 1 where id = 4",
            "delete from book where id = 4");
        c.setAutoCommit(false);
        Sql.execute(c, "delete from book");
        c.rollback();
      }

      assertThat(db.rows(ROWS))
          .containsExactly(
              "INSERT|NEW|4|Ivanhoe|null",
              "UPDATE|OLD|4|Ivanhoe|null",
              "UPDATE|NEW|4|Ivanhoe|1",
              "DELETE|OLD|4|Ivanhoe|1");
      assertThat(
              db.count(
                  "book_changes c join audit_log e on e.id = entry_id$ and tx_id$ = e.tx_id and changed_at$ = e.changed_at where overflow$ is null"))
          .isEqualTo(4);
      db.execute("delete from book_changes");
    }
    db.execute("update book set qty = 0");
    assertThat(db.value("select count(*), sum(qty) from book_changes")).isEqualTo("6|60");
  }

  @DatabaseTest
  @MysqlSuite
  void followsItsOptions(Database db) throws SQLException {
    Books.create(db);
    String schema = db.schema("reports");
    db.execute("create schema " + schema);
    String yaml =
        """
        tables:
          note:
          book:
            change-table:
              name: Stock
              schema: %s
              columns: [QTY]
              values: old
              metadata: [app-user, db-user, tx-name, tx-order, source-database, source-schema, source-table, tags]
        """
            .formatted(schema);
    String table = schema + ".Stock";
    try (Connection c = db.wrap(yaml).getConnection();
        var scope = AuditContext.user("al'ice").name("count").tag("k", "v").open()) {
      c.setAutoCommit(false);
      Sql.execute(
          c,
          "insert into note (body) values ('first')",
          "update book set qty = 0 where id = 1",
          "insert into book values (4, 'Ivanhoe', 40)");
      c.commit();
      Sql.execute(c, "delete from book where id = 2");
      c.commit();

      assertThat(
              db.rows(
                  "select value_type$, id, qty, tx_order$ from " + table + " order by entry_id$"))
          .containsExactly("OLD|1|10|2", "NEW|4|40|3", "OLD|2|20|1");
      assertThat(
              db.value(
                  "select app_user$, tx_name$, tags$, source_database$, source_schema$, source_table$, db_user$ from "
                      + table
                      + " where id = 1"))
          .isEqualTo(
              String.join(
                  "|",
                  "al'ice|count|{\"k\":\"v\"}",
                  c.getCatalog(),
                  db.schema(),
                  db.name("book"),
                  db.trail().get(0).dbUser()));
    }
    assertThat(db.count(table + " where overflow$ is not null")).isZero();
    Sql.failure(() -> db.rows("select title from " + table));
    Sql.failure(() -> db.rows("select tx_id$ from " + table));
  }

  @DatabaseTest
  void masksHold(Database db) throws SQLException {
    Books.create(db);
    String masked = "tables:\n  book:\n    mask: [title]\n    change-table: ";
    assertThatThrownBy(() -> db.wrap(masked + "{columns: [title]}"))
        .isInstanceOf(AuditConfigException.class)
        .hasMessageContaining("masked");
    assertThatThrownBy(() -> db.wrap(masked + "{columns: [qyt]}"))
        .hasMessageContaining("Did you mean");

    Sql.execute(
        db.wrap(masked + "{values: new, metadata: [masked-columns]}"),
        "update book set title = 'secret' where id = 1");

    assertThat(db.value("select * from book_changes"))
        .doesNotContain("secret")
        .contains("{\"" + db.name("title") + "\":true}");
  }

  @DatabaseTest
  void anUnrelatedOrSharedTableIsAnError(Database db) throws SQLException {
    Books.create(db);

    assertThatThrownBy(() -> db.wrap(BOOK + " {name: note}"))
        .isInstanceOf(AuditConfigException.class)
        .hasMessageContaining("is not a change table");
    assertThatThrownBy(() -> db.wrap(BOOK + " {name: audit_log}"))
        .hasMessageContaining("is not a change table");
    assertThatThrownBy(() -> db.wrap("tables: {'*': {change-table: {name: changes}}}"))
        .hasMessageContaining("of both");
    assertThatThrownBy(() -> db.wrap(BOOK + " {schema: nowhere}"))
        .hasMessageContaining("does not exist");
    db.wrap(BOOK);
    assertThatThrownBy(() -> db.wrap("tables: {note: {change-table: {name: book_changes}}}"))
        .hasMessageContaining("of both");
    assertThatThrownBy(() -> db.wrap("tables: [book_changes]"))
        .hasMessageContaining("never audited");
  }

  @DatabaseTest
  void isFedWhateverAnInstanceIsConfiguredWithUntilItIsStopped(Database db) throws SQLException {
    Books.create(db);
    DataSource older = db.wrap("tables: ['*']");
    db.wrap("tables: {'*': {change-table: {values: new}}}");
    db.wrap("tables: {'*': {change-table: {values: new}}}");

    Sql.execute(older, "update book set qty = 1 where id = 1");
    Sql.execute(db.wrap("tables: ['*']"), "update book set qty = 2 where id = 1");
    Sql.execute(db.wrap(BOOK + " false"), "update book set qty = 3 where id = 1");
    db.execute("drop table note_changes");
    Sql.execute(db.wrap(Books.YAML), "insert into note (body) values ('goes on')");

    assertThat(db.rows("select qty from book_changes order by entry_id$"))
        .containsExactly("1", "2");
    assertThat(db.trail()).hasSize(4);
  }

  @DatabaseTest
  void aRowThatCannotBeKeptUndoesTheWrite(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(BOOK);
    db.execute("alter table book_changes add constraint never check (qty < 0)");

    Sql.failure(() -> Sql.execute(audited, "update book set qty = 0"));

    assertThat(db.value("select sum(qty) from book")).isEqualTo("60");
    assertThat(db.trail()).isEmpty();
  }

  @DatabaseTest
  void aTableThatIsCreatedAndFilledOnOneConnectionLosesNoRow(Database db) throws SQLException {
    AuditDataSource audited =
        db.wrap(
            "check-tables: deferred\ntables: {late: {change-table: {metadata: [tx-order, changed-at]}}}");
    Sql.execute(
        audited,
        "create table late (id int primary key, day_of date)",
        "insert into late values (1, date '2024-02-29'), (2, null)");

    Sql.execute(audited, "delete from late where id = 1");
    audited.checkTables();

    assertThat(
            db.rows(
                "select operation$, c.id, day_of, tx_order$ from late_changes c join audit_log e on e.id = entry_id$ and changed_at$ = changed_at order by e.id"))
        .containsExactly("INSERT|1|2024-02-29|1", "INSERT|2|null|2", "DELETE|1|2024-02-29|1");
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.MARIADB, Engine.POSTGRESQL},
      because = "H2 has no partitions")
  void takesOptionsSuchAsPartitioning(Database db) throws SQLException {
    Books.create(db);
    String options =
        db.is(Engine.POSTGRESQL)
            ? "PARTITION BY RANGE (changed_at$)"
            : "PARTITION BY HASH (entry_id$) PARTITIONS 2";

    Sql.execute(db.wrap(BOOK + " {options: '" + options + "'}"), "delete from book");

    assertThat(
            db.count(
                db.is(Engine.POSTGRESQL)
                    ? "book_changes_default"
                    : "book_changes partition (p0, p1)"))
        .isEqualTo(3);
    if (db.is(Engine.MARIADB)) {
      assertThatThrownBy(() -> db.wrap("tables: {note: {change-table: {options: ENGINE=MyISAM}}}"))
          .hasMessageContaining("InnoDB");
      Sql.execute(db.wrap("tables: [note]"), "insert into note (body) values ('a')");
      assertThat(db.count("note_changes")).isZero();
    }
  }

  @DatabaseTest
  void namesStayNames(Database db) throws SQLException {
    String q = db.is(Engine.MARIADB) ? "`" : "\"";
    List<String> names =
        List.of("side", "image", "e", "a.b", "it's \"x\" \\ 100%", "größe$body$", "v0", "?");
    List<String> quoted = names.stream().map(name -> q + name.replace(q, q + q) + q).toList();
    String table = q + "o'dd %s" + q;
    db.execute(
        "create table "
            + table
            + " (id int primary key, overflow$ int, "
            + String.join(" int, ", quoted)
            + " int)");

    Sql.execute(
        db.wrap("tables: {'o*': {change-table: true}}"),
        "insert into " + table + " values (1, 2, 3, 4, 5, 6, 7, 8, 9, 10)");

    assertThat(
            db.value(
                "select "
                    + String.join(", ", quoted)
                    + ", overflow$ from "
                    + q
                    + "o'dd %s"
                    + db.name("_changes")
                    + q))
        .isEqualTo("3|4|5|6|7|8|9|10|{\"" + db.name("overflow$") + "\":2}");
  }
}
