package io.afterimage.jdbc.mariadb;

import static io.afterimage.jdbc.support.Sample.text;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOnMysql;
import io.afterimage.jdbc.support.Replay;
import io.afterimage.jdbc.support.Sample;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.FutureTask;
import java.util.stream.Collectors;

/** What MySQL does differently from MariaDB, in both capture modes. */
@MysqlSuite
@OnlyOnMysql(because = "it tests where MySQL differs")
class MysqlTest {
  private static final List<Sample> SAMPLES =
      List.of(
          new Sample("tinyint(1)", "2", "2"),
          new Sample("bigint unsigned", "18446744073709551615", "18446744073709551615"),
          new Sample("int(6) zerofill", "7", "7"),
          new Sample("decimal(5, 3)", "-0.001", "-0.001"),
          new Sample("bit(64)", "x'ffffffffffffffff'", "18446744073709551615"),
          new Sample("year", "2155", "2155"),
          new Sample("float", "0.1", "0.1"),
          new Sample("float", "16777216", "16777216"),
          new Sample("double", "0.30000000000000004e0", "0.30000000000000004"),
          new Sample("varchar(9)", "null", "null"),
          text("char(4)", "'ab'", "ab"),
          new Sample("text", "x'225c0a001ff09f9880'", "\"\\\"\\\\\\n\\u0000\\u001f😀\""),
          text("varchar(9) charset latin1", "x'e980'", "é€"),
          text("json", "'null'", "null"),
          text("json", "'{\"b\":[1.50,\"é\"],\"a\":1}'", "{\"a\": 1, \"b\": [1.5, \"é\"]}"),
          text("enum('a', 'b c')", "2", "b c"),
          text("set('a', 'b')", "3", "a,b"),
          text("binary(3)", "x'01ff'", "\\x01ff00"),
          text("point", "point(1, 2)", "\\x000000000101000000000000000000f03f0000000000000040"),
          text("geomcollection", "geomcollection()", "\\x00000000010700000000000000"),
          text("date", "'0000-00-00'", "0000-00-00"),
          text("time(3)", "'-838:00:00.500'", "-838:00:00.5"),
          text("datetime(6)", "'2025-03-30 02:30:00'", "2025-03-30T02:30:00"),
          text("timestamp(6)", "'2025-10-26 02:30:00.5'", "2025-10-25T20:45:00.5Z"));

  @DatabaseTest
  void everyTypeHasTheSameImageByKeyInBulkAndInTriggers(Database db) throws SQLException {
    StringJoiner columns = new StringJoiner(", ");
    StringJoiner image = new StringJoiner(",", "{\"id\":1,", "}");
    for (int i = 0; i < SAMPLES.size(); i++) {
      columns.add("c" + i + " " + SAMPLES.get(i).type());
      image.add("\"c" + i + "\":" + SAMPLES.get(i).json());
    }
    db.execute("create table a (id int primary key, " + columns + ")", "create table b like a");

    Sql.execute(
        db.audited("tables: {a: , b: {capture: trigger}}"),
        "set time_zone = '+05:45', sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'",
        SAMPLES.stream()
            .map(Sample::literal)
            .collect(Collectors.joining(", ", "insert into a values (1, ", ")")),
        "insert into b table a",
        "delete from a where id = 1",
        "insert into a table b",
        "insert into a (id) values (1) on duplicate key update id = id",
        "delete from a limit 1");

    assertThat(db.trail())
        .extracting(entry -> entry.oldRow() == null ? entry.newRow() : entry.oldRow())
        .hasSize(6)
        .containsOnly(image.toString());
  }

  @DatabaseTest
  void aGeneratedInvisiblePrimaryKeyIdentifiesTheRow(Database db) throws SQLException {
    db.execute(
        "set sql_generate_invisible_primary_key = 1",
        "create table a (n int)",
        "create table b (n int)");
    Connection c =
        db.closeLater(
            db.wrap(
                    "tables: {a: , b: {capture: trigger}}",
                    pool ->
                        pool.setConnectionInitSql(
                            "set sql_require_primary_key = 1, sql_generate_invisible_primary_key = 1,"
                                + " show_gipk_in_create_table_and_information_schema = 0"))
                .getConnection());

    for (String table : List.of("a", "b")) {
      Sql.execute(
          c, "insert into " + table + " values (5), (5)", "delete from " + table + " limit 1");
    }

    String first = "{\"my_row_id\":1,\"n\":5}";
    String second = "{\"my_row_id\":2,\"n\":5}";
    assertThat(db.trail())
        .extracting(Entry::newRow)
        .containsExactly(first, second, null, first, second, null);
  }

  @DatabaseTest
  void entriesLeaveLastInsertIdAndGeneratedKeysAlone(Database db) throws SQLException {
    db.execute(
        "create table a (id int auto_increment primary key, n int) auto_increment = 70",
        "create table b (id int auto_increment primary key, n int) auto_increment = 70");
    Connection c = db.audited("tables: {a: , b: {capture: trigger}}");

    for (String table : List.of("a", "b")) {
      try (Statement statement = c.createStatement()) {
        statement.execute(
            "insert into " + table + " (n) values (1), (2)", Statement.RETURN_GENERATED_KEYS);
        assertThat(Sql.rows(statement.getGeneratedKeys())).containsExactly("70", "71");
        assertThat((Throwable) statement.getWarnings()).isNull();
      }
      Sql.execute(
          c,
          "insert into " + table + " (n) values (last_insert_id())",
          "insert into " + table + " values (90, 0)",
          "update " + table + " set n = 3 where id = 70",
          "update " + table + " set n = 4 where n < 3 limit 9");
      assertThat(Sql.value(c, "select last_insert_id()")).isEqualTo("72");
      assertThat(db.value("select n from " + table + " where id = 72")).isEqualTo("70");
    }
    assertThat(db.trail()).hasSize(14);
  }

  @DatabaseTest
  void anotherTransactionsRowBetweenGeneratedIdsIsNotRecorded(Database db) throws Exception {
    db.execute(
        "create table tag (id int auto_increment primary key, n int)",
        "create table source (n int primary key)",
        "insert into source select x from " + db.series(1, 5));
    Connection c = db.audited("tables: [tag]");
    c.setAutoCommit(false);
    Connection other = db.connect();
    other.setAutoCommit(false);
    Sql.execute(other, "select * from source where n = 4 for update");

    FutureTask<Integer> insert =
        new FutureTask<>(() -> Sql.update(c, "insert into tag (n) select n from source"));
    new Thread(insert).start();
    db.awaitBlockedConnection();
    Sql.execute(other, "insert into tag (n) values (-1)", "commit");
    assertThat(insert.get()).isEqualTo(5);
    c.commit();

    assertThat(db.count("tag")).isEqualTo(6);
    assertThat(db.trail())
        .extracting(Entry::newRow)
        .hasSize(5)
        .noneMatch(row -> row.contains("-1"));
  }

  @DatabaseTest
  void aCascadeIsRecordedOnce(Database db) throws SQLException {
    for (String mode : List.of("p", "t")) {
      db.execute(
          "create table %1$s_shelf (id int primary key)".formatted(mode),
          "create table %1$s_book (id int primary key, shelf int, foreign key (shelf) references %1$s_shelf (id) on delete cascade on update cascade)"
              .formatted(mode),
          "create table %1$s_note (id int primary key, book int, foreign key (book) references %1$s_book (id) on delete set null)"
              .formatted(mode),
          "insert into %s_shelf values (1), (2)".formatted(mode),
          "insert into %s_book values (1, 1), (2, 2)".formatted(mode),
          "insert into %s_note values (1, 1), (2, 2)".formatted(mode));
    }
    Connection c = db.audited("tables: {'p_*': , 't_*': {capture: trigger}}");

    for (String mode : List.of("p", "t")) {
      Replay replay = Replay.start(db, mode + "_shelf", mode + "_book", mode + "_note");
      Sql.execute(
          c,
          "update " + mode + "_shelf set id = 3 where id = 1",
          "delete from " + mode + "_shelf where id = 3",
          "replace into " + mode + "_shelf values (2)");
      // MySQL 9.6 runs foreign keys outside InnoDB, and this REPLACE then leaves the children.
      assertThat(replay.verify()).as(mode).hasSize(db.count(mode + "_book") == 0 ? 9 : 7);
    }
  }

  @DatabaseTest
  void recordingLeavesTheSnapshotToTheApplication(Database db) throws SQLException {
    db.execute(
        "create table a (id int auto_increment primary key, n int unique)",
        "create table b like a",
        "create table clock (id int primary key)");
    Connection c = db.audited("tables: {a: , b: {capture: trigger}}");
    c.setAutoCommit(false);

    for (String table : List.of("a", "b")) {
      for (String write :
          List.of(
              "insert into %s (n) values (1)",
              "insert into %s (n) values (2), (3)",
              "insert ignore into %s values (1, 7), (8, 8)",
              "insert into %s values (1, 1), (9, 9) on duplicate key update n = 4",
              "replace into %s values (2, 3)",
              "update %s set n = 5 where id = 1",
              "update %s set n = n + 10 limit 9",
              "delete from %s where n = 15")) {
        Sql.execute(c, write.formatted(table));
      }
    }
    db.execute("insert into clock values (1)");

    assertThat(Sql.value(c, "select count(*) from clock")).isEqualTo("1");
    c.commit();
    assertThat(db.rows("select distinct tx_id from audit_log")).hasSize(1);
  }
}
