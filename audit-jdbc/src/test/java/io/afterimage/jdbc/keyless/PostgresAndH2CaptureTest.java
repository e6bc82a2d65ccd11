package io.afterimage.jdbc.keyless;

import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.Json;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Replay;
import io.afterimage.jdbc.support.Sql;
import io.afterimage.jdbc.support.Twin;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.postgresql.PGConnection;

/**
 * Writes to tables without a primary key. A table whose name ends in _p has proxy capture, and its
 * copy whose name ends in _t has trigger capture.
 */
@OnlyOn(
    value = {H2, POSTGRESQL},
    because = "MariaDB and MySQL have other forms of write, and tests of their own")
class PostgresAndH2CaptureTest {
  // Each line has the number of entries and a statement. "@" stands for _p or _t.
  private static final String EQUAL_ROWS =
      """
      6 insert into bag@ values (1, 'x'), (1, 'x'), (1, 'x'), (2, 'x'), (null, null), (null, null)
      3 update bag@ set v = 'y' where n = 1
      4 update bag@ set n = n + 1 where n is not null
      2 update bag@ set n = null, v = null where n is null
      2 update bag@ set (n, v) = (select max(id) + 4, 'z' from owner) where n is null
      1 update bag@ b set (v, n) = (select 'w', b.n + id from owner where id = 1) where v = 'x'
      3 update bag@ b set v = 'j' where exists (select 1 from owner o where o.id = b.n)
      1 merge into bag@ b using (select 4 as k) s on b.n = s.k when matched then update set v = 'm'
      1 merge into bag@ b using (select 9 as k) s on b.n = s.k when not matched then insert values (s.k, null)
      1 merge into bag@ b using (select 9 as k) s on b.n = s.k when matched then delete
      2 delete from bag@ where n in (select id + 4 from owner)
      """;

  private static final String WITH_UNIQUE_INDEX =
      """
      2 insert into coded@ values (1, 1), (2, 1)
      2 update coded@ set n = n + 1
      2 update coded@ set code = code + 10
      1 merge into coded@ c using (select 11 as k) s on c.code = s.k when matched then update set n = 0
      2 insert into optional@ values (1, 1), (null, 1)
      4 insert into child@ values (1, null), (1, null), (3, 2), (3, 2)
      4 truncate table named@
      """;

  private static final String ON_POSTGRESQL =
      """
      2 insert into optional@ values (1, 5), (null, 1) on conflict (code) do update set code = 7, n = 5
      3 update bag@ b set v = 'k' from owner o where o.id = b.n
      3 delete from bag@ b using owner o where o.id = b.n
      """;

  private static final String ON_H2 =
      """
      1 merge into optional@ key (code) values (1, 4)
      2 insert into optional@ values (1, 5), (null, 1) on duplicate key update code = 7, n = 5
      3 merge into bag@ b using owner o on o.id = b.n when matched then update set v = 'k'
      """;

  @DatabaseTest
  void everyChangedRowGetsItsOwnEntry(Database db) throws Exception {
    Twin twin =
        Twin.of(db, both("bag@", "named@", "coded@", "optional@", "child@"))
            .config(config("bag@: {", "named@: {key: n,", "coded@: {", "optional@: {", "child@: {"))
            .given(
                "create table owner (id int primary key)", "insert into owner values (1), (2), (3)")
            .given(
                both(
                    "create table bag@ (n int, v varchar(9))",
                    "create table named@ (n int, v varchar(9))",
                    "create table coded@ (code int not null unique, n int)",
                    "create table optional@ (code int unique, n int)",
                    "create table child@ (a int references owner on delete cascade on update cascade,"
                        + " b int references owner on delete set null)"));
    if (db.is(H2)) {
      twin.given("set mode MySQL");
    }
    String script =
        EQUAL_ROWS
            + EQUAL_ROWS.replace("bag@", "named@")
            + WITH_UNIQUE_INDEX
            + (db.is(H2) ? ON_H2 : ON_POSTGRESQL);
    List<String> lines = new ArrayList<>(List.of(both(script.lines().toArray(String[]::new))));
    lines.addAll(
        List.of(
            "4 update owner set id = 5 where id = 1",
            "4 delete from owner where id = 2",
            "4 delete from owner where id = 5"));

    twin.run(
        (c, see) -> {
          for (String line : lines) {
            see.add(Sql.update(c, line.substring(2)));
          }
          // As Hibernate writes a bag.
          c.setAutoCommit(false);
          for (String sql :
              both("insert into bag@ (n) values (?)", "delete from bag@ where n = ?")) {
            try (PreparedStatement batch = c.prepareStatement(sql)) {
              for (int n : new int[] {20, 20, 21, 20}) {
                Sql.bind(batch, n).addBatch();
              }
              see.add(Arrays.toString(batch.executeBatch()));
            }
          }
          c.commit();
        });

    Map<Long, Long> entriesByTransaction =
        db.trail().stream().collect(groupingBy(Entry::txId, LinkedHashMap::new, counting()));
    assertThat(entriesByTransaction.values())
        .startsWith(
            lines.stream().map(line -> Long.valueOf(line.substring(0, 1))).toArray(Long[]::new))
        .endsWith(16L);
  }

  @DatabaseTest
  void hiddenColumnsStayOutOfTheKey(Database db) throws SQLException {
    db.execute(
        both(
            "create table partly@ (n int, pin int, x int)",
            "create table wholly@ (pin int, x int)"));
    AuditDataSource audited =
        db.wrap(config("partly@: {mask: pin, exclude: x,", "wholly@: {mask: pin, exclude: x,"));

    Sql.execute(
        audited,
        both(
            "insert into partly@ values (1, 1, 1), (1, 2, 2)",
            "update partly@ set pin = 2",
            "insert into wholly@ values (1, 1)",
            "update wholly@ set x = 2",
            "delete from wholly@"));

    assertThat(db.trail())
        .extracting(it -> it.target() + " " + it.oldRowKey() + " " + Json.brief(it.maskedColumns()))
        .containsExactlyInAnyOrder(
            both(
                "INSERT partly@ [1] null {pin:true}",
                "INSERT partly@ [1] null {pin:true}",
                "UPDATE partly@ [1] null {pin:true}",
                "UPDATE partly@ [1] null {pin:false}",
                "INSERT wholly@ [] null {pin:true}",
                "UPDATE wholly@ [] null {pin:false}",
                "DELETE wholly@ [] null {pin:true}"));
  }

  @DatabaseTest
  void theKeyIsSpeltAlikeByEveryWriter(Database db) throws SQLException {
    String types =
        db.is(H2)
            ? "j json, a int array, b blob, c clob, g geometry, f real, t timestamp with time zone"
            : "j json, a int[], b bytea, c text, g point, f real, t timestamptz, x xml, o oid, p char(4)";
    String values =
        db.is(H2)
            ? "json '{}', array[1, null], X'01', 'c', 'POINT(1 2)', 0.1, '2020-01-01 00:00:00+02'"
            : "'{ }', '{1,NULL}', convert_to(repeat('b', 900000), 'UTF8'), repeat('é\"', 900000), '(1,2)',"
                + " 0.1, '2020-01-01 00:00+02', '<a/>', lo_from_bytea(0, 'o'), 'p'";
    String many = IntStream.range(0, 110).mapToObj(i -> ", n" + i + " int").collect(joining());
    db.execute(both("create table wide@ (" + types + many + ", pin int)"));
    AuditDataSource audited = db.wrap(config("wide@: {exclude: pin,"));

    String columns = types.replaceAll("(\\w+) [^,]+", "$1");
    Sql.execute(
        audited,
        both(
            "insert into wide@ (" + columns + ") values (" + values + ")",
            "update wide@ set pin = 1"));
    AuditHistory.of(audited).baseline();
    // The trigger is now out of date.
    db.execute("alter table wide_t alter column pin set data type bigint", "delete from wide_t");

    assertThat(
            db.rows("select count(*), count(distinct row_key), count(old_row_key) from audit_log"))
        .containsExactly("7|1|0");
    assertThat(Json.parse(db.trail().get(0).rowKey())).hasSize(db.is(H2) ? 117 : 119);
    assertThat(db.trail().get(0).rowKey().length()).isLessThan(100_000);
  }

  @DatabaseTest
  void anotherClientsDdlChangesTheKeyAtOnce(Database db) throws SQLException {
    db.execute(both("create table t@ (a int, b int)", "insert into t@ values (1, 2)"));
    List<String> keys = new ArrayList<>();
    try (Connection c = db.wrap(config("t@: {")).getConnection()) {
      for (String ddl :
          List.of(
              "create unique index i@ on t@ (b)",
              "alter table t@ alter column b set not null",
              "drop index i@",
              "alter table t@ add constraint u@ unique (b)",
              "alter table t@ alter column b drop not null",
              "alter table t@ add column c int")) {
        db.execute(both(ddl));
        Sql.execute(c, "update t_p set a = 1");
        db.execute("update t_t set a = 1");
        keys.add(
            String.join(
                " ",
                db.rows(
                    "select distinct row_key, definition like '%keyless%' from audit_log join audit_log_shape using (shape_id)"
                        + " where id in (select id from audit_log order by id desc limit 2)")));
      }
    }

    assertThat(
            keys.stream()
                .map(
                    key ->
                        key.replaceFirst("(?i)\\|t.*?\\b", " keyless")
                            .replaceFirst("(?i)\\|f\\w*", "")))
        .containsExactly(
            "[1,2] keyless", "[2]", "[1,2] keyless", "[2]", "[1,2] keyless", "[1,2,null] keyless");
  }

  @DatabaseTest
  @OnlyOn(value = POSTGRESQL, because = "only it has COPY and such partitions")
  void copyAndPartitions(Database db) throws Exception {
    db.execute(
        both(
            "create table sale@ (n int, v text) partition by list (n)",
            "create table one@ partition of sale@ for values in (1)",
            "create table rest@ partition of sale@ default"));
    try (Connection c = db.audited(config("sale@: {"))) {
      Replay replay = Replay.start(db, both("sale@"));
      for (String copy : both("copy sale@ from stdin csv", "copy sale@ from stdin csv")) {
        c.unwrap(PGConnection.class).getCopyAPI().copyIn(copy, new StringReader("1,a\n1,a\n,\n"));
      }
      assertThat(replay.verify()).hasSize(12);

      Sql.execute(
          c, both("update sale@ set n = 2 where n = 1", "delete from sale@ where n is null"));
      String merge =
          "merge into sale@ s using (select 1) o (k) on n = k when matched then update set v = 'm'"
              + " when not matched then insert values (k, 'i')";
      Sql.execute(c, both(merge, merge));
      // A trigger records a move to another partition as a delete and an insert.
      assertThat(replay.verify()).hasSize(4 + 8 + 2 + 2 + 4);
    }
  }

  @DatabaseTest
  @OnlyOn(value = POSTGRESQL, because = "its MERGE evaluates a clause again after waiting")
  void aMergeThatWaitsRecordsTheRowThatItChanges(Database db) throws Exception {
    db.execute("create table bag (n int, v int)", "insert into bag values (1, 1), (2, 1), (2, 1)");
    String merge =
        "merge into bag using (select %s) s (k) on n = k when matched then update set v = v + 1";
    try (Connection c = db.audited("tables: [bag]");
        Connection other = db.connect()) {
      other.setAutoCommit(false);
      Sql.execute(other, "update bag set v = 5 where n = 1");
      FutureTask<Integer> waiting = new FutureTask<>(() -> Sql.update(c, merge.formatted(1)));
      new Thread(waiting).start();
      db.awaitBlockedConnection();
      other.commit();

      assertThat(waiting.get()).isEqualTo(1);
      if (db.version() < 17) {
        assertThat(Sql.refusal(() -> Sql.update(c, merge.formatted(2))).getMessage())
            .contains("more than one row");
      }
    }
    assertThat(db.changes()).containsExactly("UPDATE bag {n:1,v:5} -> {n:1,v:6}");
  }

  @DatabaseTest
  @OnlyOn(value = H2, because = "H2 can corrupt a row value when it casts one")
  void aSubqueryAssignsEveryColumn(Database db) throws Exception {
    List<String> seen =
        Twin.of(db, "keyed", "bag")
            .given(
                "create table keyed (id int primary key, v varchar(9), d decimal(5, 2))",
                "create table bag (id int, v varchar(9), d decimal(5, 2))",
                "insert into keyed values (1, 'a', 1), (2, 'b', 2)",
                "insert into bag select * from keyed")
            .run(
                (c, see) -> {
                  for (String table : List.of("keyed", "bag")) {
                    String update = "update " + table + " t set (id, v, d) = ";
                    see.add(Sql.update(c, update + "(select t.id + 1, ?, ?)", "007", 1.5));
                    see.add(Sql.update(c, update + "(select ?, 'x', null) where id = ?", 9L, 2));
                    see.attempt(() -> Sql.update(c, update + "(select 1, 'y', 1 where false)"));
                  }
                });

    assertThat(seen).startsWith("2", "1");
    assertThat(db.trail()).hasSize(8);
  }

  @DatabaseTest
  @OnlyOn(value = POSTGRESQL, because = "only its statements have a guard")
  void theGuardAcceptsTheFingerprintOfFormat1(Database db) throws SQLException {
    db.execute("create table bag (n int not null)");
    db.wrap("tables: {bag: {key: n}}");
    String ofFormat1 = db.value("select left(audit_log_fingerprint('bag'::regclass), 32)");
    db.execute("alter table bag add unique (n)");

    assertThat(
            db.value("select audit_log_guard('bag', 'bag'::regclass, '" + ofFormat1 + "')::text"))
        .isEqualTo("true");
  }

  /** Each table is given as the start of its line, up to where a further option can follow. */
  private static String config(String... tables) {
    return Stream.of(both(tables))
        .map(table -> table + (table.contains("_t:") ? " capture: trigger}" : " capture: proxy}"))
        .collect(joining("\n  ", "tables:\n  ", ""));
  }

  private static String[] both(String... texts) {
    return Stream.of(texts)
        .flatMap(text -> Stream.of(text.replace("@", "_p"), text.replace("@", "_t")))
        .toArray(String[]::new);
  }
}
