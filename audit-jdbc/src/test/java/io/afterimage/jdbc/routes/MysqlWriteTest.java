package io.afterimage.jdbc.routes;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.MariaClient;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOnMysql;
import java.sql.SQLException;

/** The forms of MySQL's writes. */
@OnlyOnMysql(because = "it tests MySQL's syntax, and capture without RETURNING")
class MysqlWriteTest {
  private static final String INSERTS =
      """
      i1    | insert book set id = 4, title = 'Kim'
      i2    | insert into book (id) values row(4), row(? + 1) <- 4
      i2    | insert into book (id, qty) values (@n := 4, 1), (@n := @n + 1, @n)
      i2    | insert into archive (id) select id from book where id < ? <- 3
      i3    | insert into archive table book
      i3    | insert into archive (id) with ids as (select id + 5 n from book) select n from ids
      i3    | insert into book (id) select id + 10 from book
      i1    | insert ignore into book values (1, 'x', 0), (4, 'Dune', 0), (5, 'y', 0)
      i1 u1 | insert into book values (8, 'Dune', 1), (9, null, 1) on duplicate key update qty = qty + values(qty)
      i1 u1 | insert into book values (1, 'x', ?), (4, 'y', 2) as new on duplicate key update qty = book.qty + new.qty <- 5
      u1    | insert into book set id = 1, qty = 3 as new (a, b) on duplicate key update qty = a + b
      u1    | insert into book values (1, 'x', 0) on duplicate key update qty = qty
      i1    | insert into book values (4, 'x', 0), (4, 'y', 0) on duplicate key update title = values(title)
      i1 u2 | insert into book (id) select book_id from delivery on duplicate key update qty = amount
      i1    | replace into book values (4, 'Kim', 0)
      i1 d1 | replace book set id = 1, title = 'Dune', qty = 10
      i1 d2 | replace into book values (1, 'Emma', ?) <- 5
      i1 d1 | replace into book values (4, 'x', 0), (4, 'Dune', 1)
      i3 d2 | replace into book (id, qty) select book_id, amount from delivery
      none !23000 | insert into book values (4, 'x', 0), (1, 'y', 0)
      none !21S01 | insert into book values (4, 'x')
      none !42S22 | insert into book (colour) values (4)
      refused book trigger | insert ignore into book (id) values (1) on duplicate key update qty = 0
      refused book trigger | insert into book values (1, 'x', 0) on duplicate key update id = 11
      """;
  private static final String UPDATES_AND_DELETES =
      """
      u1    | update book set qty = qty where id = 1
      u2    | update book set qty = 0 order by qty desc limit ? <- 2
      u3    | update book set id = id + 1 order by id desc
      u1    | update ignore book set id = id + 1 order by id
      u2    | update book b join delivery d on d.book_id = b.id set b.qty = b.qty + d.amount
      u2    | update book a join book b on b.id = a.id + 1 set a.qty = b.qty
      u2    | with sold as (select book_id from delivery) update book set qty = 0 where id in (table sold)
      u1    | update /*+ no_index(book) */ book set qty = 0 where id = 1 /*!80000 and qty > 0 */ /*M! or true */
      d2    | delete from book b where b.id in (select book_id from delivery)
      d2    | delete b, d from book b join delivery d on d.book_id = b.id
      d1    | with kept as (select book_id from delivery) delete from book where id not in (table kept)
      refused book TRUNCATE | truncate book
      """;
  private static final String GENERATED_IDS =
      """
      i2    | insert into tag (label) values ('c'), ('d')
      i3    | insert into tag values (null, 'c'), (500, 'd'), (0, 'e')
      i3    | insert into tag (label) select concat(label, id) from tag union all select 'z'
      i2    | insert ignore into tag (label) values ('c'), ('a'), ('d')
      i1 u1 | insert into tag (label) values ('a'), ('c') as new on duplicate key update label = upper(new.label)
      u1    | insert into tag (label) values ('b') on duplicate key update id = last_insert_id(id)
      i2 d2 | replace into tag (label) values ('a'), ('c')
      d2    | delete from tag where label = 'a'
      """;

  @DatabaseTest
  @MysqlSuite
  void withTheDefaultSettings(Database db) throws SQLException {
    Cases.withBooks(db).onlyInAutocommit().check(INSERTS + UPDATES_AND_DELETES);
  }

  @DatabaseTest
  @MysqlSuite
  void withGeneratedIds(Database db) throws SQLException {
    tags(db).session("set auto_increment_increment = 3").check(GENERATED_IDS);
  }

  @DatabaseTest
  void preparedOnTheServerWithUnusualSettings(Database db) throws SQLException {
    Cases.withBooks(db)
        .connecting(MariaClient.MYSQL_TUNED::url)
        .session(
            "set session transaction isolation level read committed",
            "set sql_mode = 'TRADITIONAL,ANSI,HIGH_NOT_PRECEDENCE'",
            "set sql_select_limit = 1, sql_auto_is_null = 1, sql_require_primary_key = 1")
        .check(INSERTS + UPDATES_AND_DELETES);
  }

  @DatabaseTest
  void whereTheServerFillsColumnsIn(Database db) throws SQLException {
    Cases.of(db, "part")
        .given(
            "create table part (id int primary key, qty int not null default 3, twice int as (qty * 2))",
            "create trigger fill before insert on part for each row set new.qty = ifnull(new.qty, 7)")
        .onlyInAutocommit()
        .check(
            """
            i1    | insert into part (id, qty) select 1, null
            i1    | insert into part values ((select 2), default, default)
            """);
  }

  private static Cases tags(Database db) throws SQLException {
    return Cases.of(db, "tag", "tagged")
        .given(
            "create table tag (id int auto_increment primary key, label varchar(9) unique)",
            "create table tagged (id int primary key, tag int, foreign key (tag) references tag (id) on delete cascade)")
        .rows("tag", "(1, 'a'), (2, 'b')")
        .rows("tagged", "(1, 1)");
  }
}
