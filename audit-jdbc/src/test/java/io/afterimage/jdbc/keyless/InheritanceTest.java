package io.afterimage.jdbc.keyless;

import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.integrity.SealKey;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.FutureTask;
import javax.sql.DataSource;

/** Writes through a parent whose child tables are audited under their own names. */
@OnlyOn(value = POSTGRESQL, because = "only its tables can inherit")
class InheritanceTest {

  private static void createPayments(Database db) throws SQLException {
    db.execute(
        "create table payment (id int primary key, amount int)",
        "create table january () inherits (payment)",
        "create table card (fee int generated always as (amount * 2) stored, pin int) inherits (payment)",
        "create table cash (till int) inherits (payment)",
        "insert into payment values (1, 10)",
        "insert into january values (2, 10)",
        "insert into card values (3, 10, default, 1234)",
        "insert into cash values (4, 10, 7)");
  }

  @DatabaseTest
  void eachRowIsRecordedOnceWithItsOwnTablesColumns(Database db) throws SQLException {
    createPayments(db);
    try (Connection c =
        db.audited("tables:\n  '*':\n  card: {mask: pin}\n  cash: {capture: trigger}")) {
      assertThat(Sql.update(c, "update payment set amount = amount + ?", 1)).isEqualTo(4);
      assertThat(
              Sql.rows(
                  c, "delete from payment using (select 0 as low) s where id > low returning id"))
          .containsExactly("1", "2", "3", "4");
    }

    assertThat(db.changes())
        .containsExactlyInAnyOrder(
            "UPDATE payment {id:1,amount:10} -> {id:1,amount:11}",
            "UPDATE january {id:2,amount:10} -> {id:2,amount:11}",
            "UPDATE card {id:3,amount:10,fee:20} -> {id:3,amount:11,fee:22}",
            "UPDATE cash {id:4,amount:10,till:7} -> {id:4,amount:11,till:7}",
            "DELETE payment {id:1,amount:11}",
            "DELETE january {id:2,amount:11}",
            "DELETE card {id:3,amount:11,fee:22}",
            "DELETE cash {id:4,amount:11,till:7}");
    assertThat(db.targets()).contains("DELETE payment [1]", "DELETE card [3,11,22]");
    assertThat(db.trail())
        .filteredOn(entry -> entry.tableName().equals("card"))
        .extracting(Entry::maskedColumns)
        .containsExactly("{\"pin\":false}", "{\"pin\":true}");
  }

  @DatabaseTest
  void eachOfAChildsRowsHasItsOwnOldImage(Database db) throws SQLException {
    createPayments(db);
    db.execute("insert into cash values (5, 20, 8), (6, 30, 9)");
    Sql.execute(
        db.wrap("tables: [cash]"),
        "update payment set amount = 0",
        "update payment set amount = 1 from (values (5), (6)) s (n) where id = n");

    assertThat(db.changes())
        .containsExactlyInAnyOrder(
            "UPDATE cash {id:4,amount:10,till:7} -> {id:4,amount:0,till:7}",
            "UPDATE cash {id:5,amount:20,till:8} -> {id:5,amount:0,till:8}",
            "UPDATE cash {id:6,amount:30,till:9} -> {id:6,amount:0,till:9}",
            "UPDATE cash {id:5,amount:0,till:8} -> {id:5,amount:1,till:8}",
            "UPDATE cash {id:6,amount:0,till:9} -> {id:6,amount:1,till:9}");
  }

  @DatabaseTest
  void batchesAndCascadesGoThroughTheParentToo(Database db) throws SQLException {
    createPayments(db);
    db.execute(
        "create rule route as on insert to payment where new.id > 90 do instead nothing",
        "alter table cash add unique (id), add unique (till)",
        "create table receipt (payment int references cash (id) on delete cascade,"
            + " till int references cash (till) on update cascade)",
        "insert into receipt values (4, null), (4, null)");
    try (Connection c = db.audited("tables: [january, cash, receipt]");
        PreparedStatement batch =
            c.prepareStatement("update payment set amount = 0 where id = ?", new String[] {"id"})) {
      c.setAutoCommit(false);
      for (int id = 1; id <= 5; id++) {
        Sql.bind(batch, id).addBatch();
      }
      assertThat(batch.executeBatch()).containsExactly(1, 1, 1, 1, 0);
      assertThat(Sql.rows(batch.getGeneratedKeys())).containsExactly("1", "2", "3", "4");
      assertThat(Sql.update(c, "delete from payment")).isEqualTo(4);
      c.commit();
      Sql.execute(
          c, "alter table receipt add foreign key (till) references cash (till) on delete cascade");
      assertThat(Sql.refusal(() -> Sql.update(c, "delete from payment")).getMessage())
          .contains("only a child table");
    }

    assertThat(db.targets())
        .containsExactly(
            "UPDATE january [2,0]",
            "UPDATE cash [4]",
            "DELETE january [2,0]",
            "DELETE cash [4]",
            "DELETE receipt [4,null]",
            "DELETE receipt [4,null]");
  }

  @DatabaseTest
  void aWriteThatWaitsRecordsTheOtherWritersValues(Database db) throws Exception {
    createPayments(db);
    String merge =
        "merge into payment using (select 4) s (k) on id = k when matched then update set amount = 3";
    List<String> writes =
        List.of(
            "update payment set amount = 1 where id = 4",
            "update payment set amount = 2 from (values (4), (9)) s (k) where id = k",
            db.version() < 17 ? "update payment set amount = 3" : merge,
            "delete from payment using (values (4), (9)) s (k) where id = k");
    try (Connection c = db.audited("tables: [cash]");
        Connection other = db.connect()) {
      other.setAutoCommit(false);
      for (String write : writes) {
        Sql.execute(other, "update cash set till = till + 1");
        FutureTask<Integer> waiting = new FutureTask<>(() -> Sql.update(c, write));
        new Thread(waiting).start();
        db.awaitBlockedConnection();
        other.commit();
        waiting.get();
      }
    }

    assertThat(db.changes())
        .containsExactly(
            "UPDATE cash {id:4,amount:10,till:8} -> {id:4,amount:1,till:8}",
            "UPDATE cash {id:4,amount:1,till:9} -> {id:4,amount:2,till:9}",
            "UPDATE cash {id:4,amount:2,till:10} -> {id:4,amount:3,till:10}",
            "DELETE cash {id:4,amount:3,till:11}");
  }

  @DatabaseTest
  void anUnlistedChildMayRepeatItsParentsKey(Database db) throws SQLException {
    createPayments(db);
    DataSource audited = db.wrap("tables: [payment]");
    AuditIntegrity integrity = AuditIntegrity.of(audited).withKey(SealKey.secret(new byte[32]));

    Sql.execute(
        audited,
        "insert into payment values (5, 1)",
        "insert into january values (5, 2), (5, 3)",
        "update payment set amount = amount + 10 where id = 5",
        "delete from payment where amount = 12");
    assertThat(integrity.verify().findings()).isEmpty();

    db.execute("delete from january where amount = 13");
    assertThat(integrity.verify().findings()).hasSize(1);
  }

  @DatabaseTest
  void aChildsRowThatTheUserCannotReadIsRefused(Database db) throws SQLException {
    createPayments(db);
    Database.User user = db.createUser();
    db.wrap("tables: [cash]");
    db.execute(
        "grant all on all tables in schema public to " + user.name(),
        "grant all on all sequences in schema public to " + user.name(),
        "grant all on all functions in schema public to " + user.name(),
        "revoke all on cash from " + user.name());
    try (Connection c =
        db.wrap("tables: [cash]", pool -> pool.setJdbcUrl(user.url())).getConnection()) {
      assertThat(Sql.update(c, "delete from payment where id = 1")).isEqualTo(1);
      assertThat(Sql.refusal(() -> Sql.update(c, "delete from payment")).getMessage())
          .contains("cannot read a row of public.cash");
    }
    assertThat(db.count("payment")).isEqualTo(3);
  }
}
