package io.afterimage.jdbc.keyless;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import io.afterimage.jdbc.support.TableRows;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import javax.sql.DataSource;

/**
 * Capture of tables without a primary key on MariaDB and MySQL. The same statements run on a twin
 * whose tables have a row id, which shows the true old and new values of each row.
 */
@OnlyOn(value = Engine.MARIADB, because = "it tests how this dialect does without a row id")
class MariaKeylessTest {
  // ROW_ID is left out in the audited database.
  private static final String SCHEMA =
      """
      create table doc (id int primary key)
      create table word (ROW_ID doc int, w varchar(9) collate utf8mb4_general_ci, n int, key (doc), foreign key (doc) references doc (id) on delete cascade on update cascade)
      create table mail (ROW_ID sender int, editor int, reader int, foreign key (sender) references doc (id) on delete cascade on update cascade, foreign key (editor) references doc (id) on delete set null on update set null, foreign key (reader) references doc (id) on delete set null on update cascade)
      create table heap (ROW_ID n int, f float, b blob, secret int, twice int as (n * 2) stored, at datetime on update current_timestamp)
      create table visit (ROW_ID at timestamp(3) null, state enum('new', 'done'), n int default 7, key (at), key (state))
      create table draft (ROW_ID n int, version int, key (n))
      create trigger draft_update before update on draft for each row set new.version = old.version + 1
      create trigger draft_insert before insert on draft for each row set new.version = ifnull(new.version, 0) + 1
      create table login (ROW_ID mail varchar(9) unique, n int)
      create table code (ROW_ID code varchar(9) not null unique, n int)
      create table tally (ROW_ID slot int, n int)
      create table pin (ROW_ID secret int)
      create table batch_job_seq (ROW_ID id bigint not null)
      insert into doc values (1), (2), (3), (4), (5)
      insert into word (doc, w, n) values (1, 'a', 1), (1, 'a', 1), (1, 'a', 1), (1, 'A', 2), (1, 'a ', null), (2, 'a', 1), (2, 'a', 2), (null, null, null)
      insert into mail (sender, editor, reader) values (1, 3, 4), (1, 4, 3), (3, 3, 1), (1, 3, 3), (1, 3, 3), (1, null, 4), (1, 5, 1)
      insert into heap (n, f, b, secret) values (1, 0.1, x'00', 1), (2, 0.1, x'00', 1), (2, 0.1, x'00', 2), (null, null, null, null)
      insert into visit (at, state, n) values ('2020-01-01 00:00:00.5', 'new', 1), ('2020-01-01 00:00:00.5', 'new', 2), (null, 'done', 2)
      insert into draft (n, version) values (1, 1), (1, 0), (2, 0)
      insert into login (mail, n) values ('a', 1), (null, 1), (null, 1), ('b', 2)
      insert into tally (slot, n) values (1, 1), (1, 2), (1, 2)
      insert into batch_job_seq (id) values (0)
      """;
  private static final String CONFIG =
      """
      tables:
        heap: {mask: [secret]}
        pin: {exclude: [secret]}
        tally: {key: slot}
        word:
        mail:
        visit:
        draft:
        login:
        code:
        batch_job_seq:
      """;

  // Each line has the tables that change, the number of entries for unchanged rows, and a
  // statement.
  private static final String COMMON_WRITES =
      """
      word  | 0 | insert into word (doc, w, n) values (2, 'b', 1), (2, 'b', 1), (null, null, null)
      word  | 0 | update word set n = n + 1 where doc = 2
      word  | 0 | update word set w = 'c' where doc = 1 and n = 1 limit 2
      word  | 0 | update word set doc = doc + 1, n = n + 1 where doc in (1, 2)
      word  | 0 | delete from word where doc = 3 and w = 'b' limit 1
      word mail | 0 | update doc set id = 6 where id = 3
      word mail | 0 | delete from doc where id in (4, 6)
      heap  | 0 | insert into heap (n, f, twice) values (2, 1 / 5, default), (2, 1 / 5, default)
      heap  | 0 | update heap set n = n + 1, f = f * 2 where n > 0
      draft | 0 | insert into draft (n, version) values (1, null), (1, null)
      login | 0 | insert ignore into login (mail, n) values ('a', 1), (null, 1)
      login | 0 | insert into login (mail, n) values ('a', 1), ('z', 1) on duplicate key update n = n + 1
      login | 0 | replace into login (mail, n) values ('z', 2), (null, 1), (null, 1)
      code  | 0 | insert into code (code, n) values ('a', 1), ('b', 2)
      pin   | 0 | insert into pin (secret) values (1), (1), (2)
      """;
  private static final String FURTHER_WRITES =
      """
      word  | 0 | insert into word (doc, w, n) select 1, w, n from word
      word  | 1 | update word set n = n where doc = 1 and w = 'c' limit 1
      word  | 0 | update word set w = upper(w) where doc = 1 and binary w in ('a', 'a ')
      word  | 0 | update word set doc = 5 where doc = 1 and w = 'c' limit 1
      word  | 1 | update word set doc = 5 where doc in (1, 5) and w = 'c'
      word  | 0 | update word set n = 9 where doc in (select id from doc where id > 4)
      word  | 0 | update word w join doc d on d.id = w.doc set w.n = d.id * 10 where d.id < 3
      word  | 0 | update doc d left join word w on d.id = w.doc set w.w = 'j' where d.id = 5
      word  | 0 | update ignore word set doc = doc + 1 where doc > 0
      word  | 0 | update word set doc = (select min(id) from doc) where doc = 5
      word  | 0 | insert into word (doc, w) values (2, 'u'), (2, 'u') on duplicate key update n = 0
      word  | 0 | replace into word (doc, w) values (2, 'u')
      word  | 0 | delete from word where doc = 2 order by n desc limit 2
      word  | 0 | delete w from word w join doc d on d.id = w.doc where d.id = 1
      word mail | 0 | replace into doc values (5)
      word  | 0 | delete from word
      mail  | 0 | insert into mail (sender, editor, reader) values (2, 2, 1), (5, 2, 5), (5, 5, 2), (5, null, 5), (5, 2, 2)
      mail  | 0 | delete from doc where id = 2
      heap  | 0 | update heap set secret = 5 where secret = 2
      heap  | 1 | update heap set b = x'00' where n = 2
      heap  | 0 | update heap set at = now() where n = 3
      heap  | 0 | delete from heap where n = 3 limit 1
      visit | 0 | update visit set at = '2021-2-3 4:5:6.25' where at = '2020-01-01 00:00:00.5'
      visit | 0 | update visit set state = 2, n = n + 1 where state = 'new'
      visit | 0 | insert into visit (state) values ('new'), ('new')
      visit | 0 | delete from visit where at > '2021-01-01'
      draft | 0 | update draft set n = n + 1 where n < 3
      login | 0 | update ignore login set mail = 'c' where mail is null
      login | 0 | update ignore login set mail = 'c' where mail = 'b'
      login | 0 | update login set mail = 'd' where mail is null limit 1
      code  | 0 | update code set code = concat(code, n)
      code  | 0 | update ignore code set code = 'a1', n = 5 where n = 2
      code  | 0 | insert into code (code, n) values ('a1', 1) on duplicate key update n = 3
      tally | 0 | update tally set n = n + 1
      tally | 0 | delete from tally where n = 3
      pin   | 2 | update pin set secret = 3 where secret = 1
      pin   | 0 | delete from pin where secret = 3
      batch_job_seq | 0 | update batch_job_seq set id = last_insert_id(id + 1)
      """;

  @DatabaseTest
  @MysqlSuite
  void proxyCaptureRecordsEachRow(Database db) throws SQLException {
    check(db, CONFIG, COMMON_WRITES + (db.isMysql() ? "" : FURTHER_WRITES));
  }

  @DatabaseTest
  void triggerCaptureRecordsEachRow(Database db) throws SQLException {
    // MariaDB's triggers leave out a row in which only ON UPDATE would have changed something.
    String further =
        db.isMysql()
            ? FURTHER_WRITES
            : FURTHER_WRITES.replace("1 | update heap set b", "0 | update heap set b");
    check(db, "capture: trigger\n" + CONFIG, COMMON_WRITES + further);
  }

  @DatabaseTest
  void aWriteLeavesTheOtherRowsUnlocked(Database db) throws SQLException {
    db.execute(
        "create table doc (id int primary key)",
        "create table word (doc int references doc (id) on delete cascade on update cascade, w varchar(9), state int, key (state))",
        "insert into doc select seq from seq_1_to_100",
        "insert into word select seq % 100 + 1, 'a', 0 from seq_1_to_300",
        "analyze table word");
    Connection application = db.audited("tables: [word]");
    Connection other = db.connect();
    other.setAutoCommit(false);
    Sql.execute(other, "update word set w = 'z' where doc = 90");

    Sql.execute(
        application,
        "set innodb_lock_wait_timeout = 1",
        "insert into word values (1, 'b', 0)",
        "update word set w = 'c' where doc = 1 and w = 'b'",
        "update word set doc = 3 where doc = 2",
        "update word set w = 'd' where doc = (select min(id) from doc)",
        "delete from word where doc = 4",
        "update doc set id = 0 where id = 5",
        "delete from doc where id = 6");
    other.rollback();

    assertThat(db.trail()).hasSize(18);
  }

  @DatabaseTest
  void aTransactionKeepsItsSnapshotBatchCountsAndGeneratedValue(Database db) throws SQLException {
    db.execute(
        "create table word (doc int, w varchar(9), key (doc))",
        "create table job_seq (id bigint not null)",
        "create table other (id int primary key)",
        "insert into job_seq values (41)");
    Connection c = db.audited("tables: [word, job_seq]");
    c.setAutoCommit(false);

    Sql.execute(c, "insert into word values (1, 'a'), (1, 'a'), (1, 'b')");
    try (PreparedStatement update =
        c.prepareStatement("update word set w = ? where doc = ? and w = ?")) {
      Sql.bind(update, "c", 1, "b").addBatch();
      Sql.bind(update, "b", 1, "a").addBatch();
      assertThat(update.executeBatch()).containsExactly(1, 2);
    }
    Sql.execute(
        c, "update word set doc = 2 where doc = 1 limit 1", "delete from word where doc = 1");
    try (Statement next = c.createStatement()) {
      next.executeUpdate(
          "update job_seq set id = last_insert_id(id + 1) limit 1",
          Statement.RETURN_GENERATED_KEYS);
      assertThat(Sql.rows(next.getGeneratedKeys())).containsExactly("42");
    }
    db.execute("insert into other values (1)");

    assertThat(Sql.value(c, "select last_insert_id()")).isEqualTo("42");
    assertThat(Sql.value(c, "select count(*) from other")).isEqualTo("1");
    assertThat(Entry.readAll(c)).hasSize(10);
  }

  @DatabaseTest
  void aConditionThatSplitsEqualRowsIsRefused(Database db) throws SQLException {
    db.execute("create table tally (n int)", "insert into tally values (1), (1)");
    Connection c = db.audited("tables: [tally]");
    Sql.execute(c, "set @n = 0");

    assertThat(
            Sql.refusal(() -> Sql.execute(c, "delete from tally where (@n := @n + 1) > 1"))
                .getMessage())
        .contains("ORDER BY and LIMIT");
    Sql.execute(c, "delete from tally order by rand() limit 1");

    assertThat(db.changes()).containsExactly("DELETE tally {n:1}");
  }

  @DatabaseTest
  void triggersFollowTheUniqueConstraints(Database db) throws SQLException {
    db.execute(
        "create table tally (a int not null, b int)", "insert into tally values (1, 1), (2, null)");
    DataSource audited = db.wrap("capture: trigger\ntables: [tally]");

    migrate(audited, "alter table tally add unique (b)");
    db.execute("update ignore tally set b = 1 where a = 2");
    migrate(audited, "alter table tally add unique (a)");
    db.execute("update tally set b = 2 where a = 2");
    migrate(audited, "alter table tally drop index a");
    db.execute("update tally set b = 3 where a = 2");

    assertThat(db.targets()).containsExactly("UPDATE tally [2]", "UPDATE tally [2,3]");
  }

  @DatabaseTest
  void aTriggerDoesNotWaitForTheNewParentsOtherRows(Database db) throws SQLException {
    db.execute(
        "create table doc (id int primary key)",
        "create table word (doc int references doc (id), w varchar(9), key (w))",
        "insert into doc values (1), (2), (3)",
        "insert into word values (2, 'a'), (1, 'b')");
    db.wrap("capture: trigger\ntables: [word]");
    Connection deleting = db.connect();
    deleting.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
    deleting.setAutoCommit(false);
    Sql.execute(deleting, "delete from word where w = 'a'");

    Sql.execute(
        db.connect(), "set innodb_lock_wait_timeout = 1", "update word set doc = 2 where w = 'b'");
    deleting.rollback();

    assertThat(db.targets()).containsExactly("UPDATE word [2,'b']");
  }

  private static void migrate(DataSource audited, String ddl) throws SQLException {
    Sql.execute(audited, ddl);
    // The triggers are renewed before the next connection is handed out.
    audited.getConnection().close();
  }

  private static void check(Database db, String yaml, String writes) throws SQLException {
    Database twin = db.sibling();
    db.execute(SCHEMA.replace("ROW_ID", "").lines().toArray(String[]::new));
    twin.execute(
        SCHEMA.replace("ROW_ID", "row_id serial primary key,").lines().toArray(String[]::new));
    Connection audited = db.audited(yaml);
    Connection plain = twin.connect();
    List<String> failures = new ArrayList<>();
    long clock = 1_700_000_000;
    int seen = 0;
    for (String line : writes.lines().toList()) {
      String[] parts = line.split(" *\\| ", -1);
      Sql.execute(audited, "set timestamp = " + ++clock);
      Sql.execute(plain, "set timestamp = " + clock);
      Map<String, String> before = rows(twin, parts[0]);
      int count = Sql.update(plain, parts[2]);
      List<String> expected = differences(before, rows(twin, parts[0]));
      int actualCount = Sql.update(audited, parts[2]);
      List<Entry> trail = db.trail();
      List<Entry> entries = trail.subList(seen, trail.size());
      seen = trail.size();
      List<String> actual =
          entries.stream()
              .filter(entry -> !Objects.equals(entry.oldRow(), entry.newRow()))
              .map(entry -> image(entry, entry.before()) + " -> " + image(entry, entry.after()))
              .sorted()
              .toList();
      int unchanged = entries.size() - actual.size();
      if (!actual.equals(expected)
          || actualCount != count
          || unchanged != Integer.parseInt(parts[1])) {
        failures.add(
            "%s%n counts %s, %s; %s unchanged%n expected %s%n recorded %s"
                .formatted(line, count, actualCount, unchanged, expected, actual));
      }
    }
    assertThat(failures).isEmpty();
  }

  private static String image(Entry entry, JsonNode image) {
    return image == null || image.isNull()
        ? "none"
        : entry.tableName() + new TreeMap<>(TableRows.of(image));
  }

  /** The recorded values of the tables' rows, by table and row id. */
  private static Map<String, String> rows(Database twin, String tables) throws SQLException {
    Map<String, String> rows = new HashMap<>();
    for (String table : tables.split(" ", -1)) {
      for (Map<String, String> row : TableRows.read(twin, table)) {
        row.remove("secret");
        String id = row.remove("row_id");
        rows.put(table + id, table + new TreeMap<>(row));
      }
    }
    return rows;
  }

  private static List<String> differences(Map<String, String> before, Map<String, String> after) {
    return Stream.concat(before.keySet().stream(), after.keySet().stream())
        .distinct()
        .filter(id -> !Objects.equals(before.get(id), after.get(id)))
        .map(id -> before.getOrDefault(id, "none") + " -> " + after.getOrDefault(id, "none"))
        .sorted()
        .toList();
  }
}
