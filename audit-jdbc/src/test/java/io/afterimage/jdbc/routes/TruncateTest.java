package io.afterimage.jdbc.routes;

import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.On;
import io.afterimage.jdbc.support.Sql;
import io.afterimage.jdbc.support.Twin;
import java.sql.SQLException;

class TruncateTest {
  private static Cases shelves(Database db) throws SQLException {
    return Cases.of(db, "copy")
        .given(
            "create table shelf (id int primary key)",
            "create table copy (id int primary key, shelf_id int references shelf)")
        .rows("shelf", "(1), (2)")
        .rows("copy", "(1, 1), (2, 1), (3, null)");
  }

  @On({H2, POSTGRESQL})
  void oneDeleteEntryPerRow(Database db) throws Exception {
    Cases.withBooks(db)
        .check(
            """
        d3   | truncate table book
        d3   | TRUNCATE TABLE public.BOOK CONTINUE IDENTITY;
        none | truncate table archive
        none | truncate table delivery
        """);
  }

  @On({H2, POSTGRESQL})
  void restartIdentity(Database db) throws Exception {
    Twin.withBooks(db)
        .run(
            (c, see) -> {
              see.add(Sql.update(c, "insert into note (body) values ('a'), ('b')"));
              see.add(Sql.update(c, "truncate table note restart identity"));
              see.add(Sql.update(c, "insert into note (body) values ('c')"));
            });

    assertThat(db.targets()).hasSize(5).endsWith("INSERT note [1]");
  }

  @On({H2, POSTGRESQL})
  void aRollbackUndoesAsMuchAsItDoesUnwrapped(Database db) throws Exception {
    Twin.withBooks(db)
        .run(
            (c, see) -> {
              c.setAutoCommit(false);
              Sql.execute(c, "insert into book values (4, 'x', 0)", "truncate table book");
              c.rollback();
            });

    assertThat(Entries.tally(db.trail())).isEqualTo(db.is(H2) ? "i1 d4" : "none");
  }

  @On(POSTGRESQL)
  void severalTables(Database db) throws Exception {
    Cases.withBooks(db)
        .rows("archive", "(1, 'x', 0)")
        .check(
            """
        d4 | truncate book, delivery, archive
        d3 | truncate only book, book restrict
        """);
  }

  @On(POSTGRESQL)
  void cascadeEmptiesEveryReferringTable(Database db) throws Exception {
    shelves(db)
        .check(
            """
        d3 | truncate shelf cascade
        d3 | truncate shelf, copy restart identity cascade
        """);
  }

  @On(H2)
  void withReferentialIntegrityOff(Database db) throws Exception {
    Cases.of(db, "shelf", "copy")
        .given(
            "create table shelf (id int primary key)",
            "create table copy (id int primary key, shelf_id int references shelf on delete cascade)")
        .rows("shelf", "(1), (2)")
        .rows("copy", "(1, 1)")
        .check(
            """
        none !90106 | truncate table shelf
        d2 | set referential_integrity false; truncate table shelf; set referential_integrity true
        d2 | set referential_integrity false; delete from shelf; set referential_integrity true
        d3 | delete from shelf
        """);
  }
}
