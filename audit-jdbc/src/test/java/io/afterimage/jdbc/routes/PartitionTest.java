package io.afterimage.jdbc.routes;

import static io.afterimage.jdbc.support.Engine.POSTGRESQL;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.OnlyOn;
import java.sql.SQLException;

@OnlyOn(value = POSTGRESQL, because = "only PostgreSQL's partitions are tables of their own")
class PartitionTest {
  private static Cases sales(Database db) throws SQLException {
    return Cases.of(db, "sale")
        .given(
            "create table sale (id int primary key, qty int) partition by range (id)",
            "create table sale_low partition of sale for values from (0) to (10)",
            "create table sale_high partition of sale for values from (10) to (30) partition by range (id)",
            "create table sale_teen partition of sale_high for values from (10) to (20)",
            "create table sale_odd (gone int, qty int, id int not null)",
            "alter table sale_odd drop column gone",
            "alter table sale_high attach partition sale_odd for values from (20) to (30)",
            "create table sale_empty partition of sale for values from (30) to (40)")
        .rows("sale", "(1, 1), (2, 2), (11, 3), (21, 4)");
  }

  @DatabaseTest
  void everyPartitionIsRecordedUnderTheRoot(Database db) throws Exception {
    sales(db)
        .check(
            """
        i3    | insert into sale values (3, 0), (12, 0), (22, 0)
        i1    | insert into sale_odd values (5, 25)
        u4    | update sale set qty = qty + 1
        u2    | update sale_high set qty = 0
        u1    | update sale_odd set qty = 0 returning *
        u2    | update sale set id = id + 22 where id < 10 returning tableoid::regclass::text
        u3    | update sale s set id = s.id + n from (values (4)) v (n) where s.id <> 2
        u1    | update sale s set id = s.id + n from (values (14)) v (n) where s.id = 11
        i1 u2 | insert into sale values (1, 0), (12, 0), (21, 0)
                on conflict (id) do update set qty = sale.qty + 1
        u1    | insert into sale_odd values (0, 21) on conflict (id) do update set qty = 9
        u1    | merge into sale t using (select 21 id) s on t.id = s.id
                when matched then update set qty = 0
        d2    | delete from sale_low
        none  | delete from only sale
        d4    | truncate sale
        d2    | truncate sale_high
        d3    | truncate sale_low, sale_odd
        d4    | truncate sale, sale_low
        none !23514 | update sale_low set id = 15 where id = 1
        """);
  }

  @DatabaseTest
  void ddlThatMovesRowsIsRefused(Database db) throws Exception {
    sales(db)
        .given("create table loose (id int not null, qty int)")
        .rows("loose", "(41, 0)")
        .onlyInAutocommit()
        .check(
            """
        refused sale partition | alter table sale attach partition loose for values from (40) to (50)
        refused sale partition | alter table sale detach partition sale_low
        refused sale partition | alter table only sale_high detach partition sale_odd
        refused sale partition | drop table sale_low
        refused sale partition | drop table if exists sale_empty, sale_high cascade
        none | alter table sale detach partition sale_empty
        none | alter table sale attach partition sale_empty for values from (30) to (40)
        none | drop table sale_empty
        none | create table sale_rest partition of sale default
        i1   | insert into sale_rest values (99, 0)
        """);
  }

  @DatabaseTest
  void inheritedRowsAreRecordedThroughTheParent(Database db) throws Exception {
    Cases.of(db, "item")
        .given(
            "create table item (id int primary key, qty int)",
            "create table gift () inherits (item)",
            "create table loose (id int not null, qty int)")
        .rows("item", "(1, 1)")
        .rows("gift", "(2, 2), (3, 3)")
        .rows("loose", "(4, 4)")
        .check(
            """
        u3 | update item set qty = 0
        u3 | update item * set qty = n from (values (0)) v (n)
        u1 | update only item set qty = 0
        u1 | update only (item) set qty = 0
        i1 | insert into gift values (4, 4)
        d2 | delete from gift
        d3 | delete from item
        d1 | truncate only item
        d3 | truncate item
        refused item inheritance | alter table loose inherit item
        refused item inheritance | alter table gift no inherit item
        """);
  }

  @DatabaseTest
  void anAuditedChildIsNotMissedThroughAnUnauditedParent(Database db) throws Exception {
    Cases.of(db, "gift")
        .given(
            "create table item (id int, qty int)",
            "create table gift (wrapping text, primary key (id)) inherits (item)")
        .rows("item", "(1, 1)")
        .rows("gift", "(2, 2, 'red')")
        .check(
            """
        u1   | update item set qty = 0
        u1   | update item set qty = ? where id = ? returning * <- 0, 2
        u1   | with changed as (update item set id = id + 5 returning id) select * from changed
        d1   | delete from item
        d1   | delete from item where qty > ? <- 0
        d1   | truncate item
        none | delete from only item
        none | insert into item values (5, 5)
        """);
  }

  @DatabaseTest
  void aRowThatLeavesAPartitionCascadesAsADelete(Database db) throws Exception {
    Cases.of(db, "reminder")
        .given(
            "create table task (id int, state int, note int, primary key (id, state)) partition by list (state)",
            "create table open_task partition of task (unique (id)) for values in (1)",
            "create table done_task partition of task for values in (2)",
            "create table reminder (id int primary key, task_id int references open_task (id) on delete cascade)")
        .rows("task", "(1, 1, 0), (2, 1, 0)")
        .rows("reminder", "(1, 1), (2, 2)")
        .check(
            """
        d1   | update task set state = 2 where id = 1
        d1   | update task set state = id
        d1   | merge into task t using (values (1)) s (id) on t.id = s.id when matched then update set state = 2
        d1   | delete from task where id = 1
        none | update task set note = 1
        """);
  }
}
