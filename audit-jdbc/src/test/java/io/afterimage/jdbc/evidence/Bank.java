package io.afterimage.jdbc.evidence;

import io.afterimage.AuditConfig;
import io.afterimage.AuditEntry;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Accounts, their cards, and the cards' payments, which go when their owner goes. */
final class Bank {
  static final String[] TABLES = {"account", "card", "payment"};
  static final String CONFIG = "tables:\n  account:\n  card:\n  payment:\n";
  static final String[] SETUP = {
    "create table account (id int primary key, balance int not null, kind varchar(10))",
    "create table card (id int primary key, account_id int references account (id) on delete cascade on update cascade)",
    "create table payment (id int primary key, card_id int references card (id) on delete cascade)",
    "create table bonus (account_id int primary key, amount int)",
    "create table outbox (entry_id bigint primary key)",
    "insert into account values (1, 100, 'a'), (2, 100, 'a'), (3, 100, 'b'), (4, 100, 'b')",
    "insert into card values (1, 1), (2, 1), (3, 2)",
    "insert into payment values (1, 1), (2, 3)",
    "insert into bonus values (1, 1), (2, 1), (3, 1), (4, 1)"
  };

  private Bank() {}

  /** Puts back the rows of {@link #SETUP}. */
  static void reset(Database db) throws SQLException {
    db.execute("delete from account", "delete from bonus");
    db.execute(Stream.of(SETUP).filter(sql -> sql.startsWith("insert")).toArray(String[]::new));
  }

  static List<List<String>> content(Database db) throws SQLException {
    List<List<String>> content = new ArrayList<>();
    for (String table : List.of("account", "card", "payment", "bonus")) {
      content.add(db.rows("select * from " + table + " order by 1"));
    }
    return content;
  }

  /** With a sink, the id of each entry is also written to {@code outbox}. */
  static AuditConfig config(boolean withSink) {
    AuditConfig config = Database.config(CONFIG);
    return withSink ? config.toBuilder().sink(Bank::toOutbox).build() : config;
  }

  private static void toOutbox(Connection connection, List<AuditEntry> entries)
      throws SQLException {
    for (AuditEntry entry : entries) {
      Sql.update(connection, "insert into outbox values (?)", entry.id());
    }
  }

  /** MariaDB counts the update of an upsert twice. */
  static int count(String deposit) {
    return deposit.contains("on duplicate key") ? 2 : 1;
  }

  /** Adds one to the balance of an account that exists, in each form that the database has. */
  static List<String> deposits(Database db, int id) {
    List<String> forms =
        new ArrayList<>(
            List.of(
                "update account set balance = balance + 1 where id = %s",
                "update account set balance = balance + 1 where id in (select account_id from bonus where account_id = %s)"));
    if (db.is(Engine.MARIADB)) {
      forms.add(
          "update account a join bonus b on b.account_id = a.id set a.balance = a.balance + b.amount where a.id = %s");
      forms.add(
          "insert into account values (%s, 0, 'c') on duplicate key update balance = balance + 1");
    } else {
      forms.add(
          "merge into account a using (select %s as id) s on a.id = s.id when matched then update set balance = a.balance + 1");
    }
    if (db.is(Engine.POSTGRESQL)) {
      forms.add(
          "update account a set balance = a.balance + b.amount from bonus b where b.account_id = a.id and a.id = %s");
      forms.add(
          "insert into account values (%s, 0, 'c') on conflict (id) do update set balance = account.balance + 1");
    }
    return forms.stream().map(form -> form.formatted(id)).toList();
  }
}
