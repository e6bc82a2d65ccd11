package io.afterimage.jdbc;

import static io.afterimage.jdbc.support.Books.DUNE;
import static io.afterimage.jdbc.support.Books.restocked;
import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import io.afterimage.jdbc.support.Twin;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.List;

class BatchTest {
  private static final String INSERT = "insert into book values (?, ?, 0)";
  private static final String RESTOCK = "update book set qty = qty + ? where id <= ?";

  @DatabaseTest
  void aPreparedBatchRecordsEachElementAsAStatement(Database db) throws Exception {
    List<String> seen =
        Twin.withBooks(db)
            .run(
                (c, see) -> {
                  try (PreparedStatement s = c.prepareStatement(RESTOCK)) {
                    Sql.bind(s, 1, 1).addBatch();
                    Sql.bind(s, 5, 0).addBatch();
                    Sql.bind(s, 2, 1).addBatch();
                    see.add(s.executeBatch());
                    Sql.bind(s, 100, 2).addBatch();
                    see.add(s.executeLargeBatch());
                  }
                });

    assertThat(seen).containsExactly("[1, 0, 1]", "[2]");
    assertThat(db.changes()).startsWith(restocked(1, 10, 11), restocked(1, 11, 13));
    assertThat(db.changes().subList(2, 4))
        .containsExactlyInAnyOrder(restocked(1, 13, 113), restocked(2, 20, 120));
    assertThat(
            db.rows("select count(*) from audit_log group by tx_id, statement_id order by min(id)"))
        .containsExactly("1", "1", "2");
  }

  @DatabaseTest
  void aBatchThatEndsTheTransactionKeepsWhatItWouldUnwrapped(Database db) throws Exception {
    Twin.withBooks(db)
        .run(
            (c, see) -> {
              int id = 100;
              for (String end : List.of("rollback", "commit")) {
                for (int last : new int[] {1, id + 50}) {
                  try (Statement s = c.createStatement()) {
                    s.addBatch("insert into book values (" + id++ + ", 'a', 0)");
                    s.addBatch(end);
                    s.addBatch("insert into book values (" + id++ + ", 'b', 0)");
                    s.addBatch("insert into book values (" + last + ", 'c', 0)");
                    see.attempt(s::executeBatch);
                  }
                }
              }
              see.add(Sql.value(c, "select count(*) from book"));
            });
  }

  @DatabaseTest
  void aBatchOfOneInARunningTransactionKeepsItsKeysAndItsError(Database db) throws Exception {
    Twin.withBooks(db)
        .run(
            (c, see) -> {
              c.setAutoCommit(false);
              Sql.value(c, "select count(*) from book");
              try (PreparedStatement s =
                  c.prepareStatement(
                      "insert into note (body) values ('new')", Statement.RETURN_GENERATED_KEYS)) {
                s.addBatch();
                see.add(s.executeBatch());
                see.add(s.getGeneratedKeys());
              }
              c.commit();
              Sql.value(c, "select count(*) from book");
              try (PreparedStatement s = c.prepareStatement(INSERT)) {
                Sql.bind(s, 1, "Taken").addBatch();
                see.attempt(s::executeBatch);
              }
              see.attempt(() -> Sql.value(c, "select count(*) from book"));
            });

    assertThat(db.targets()).containsExactly("INSERT note [1]");
  }

  @DatabaseTest
  void theKeysOfABatchKnowTheirPosition(Database db) throws Exception {
    List<String> seen =
        Twin.withBooks(db)
            .run(
                (c, see) -> {
                  try (PreparedStatement s =
                      c.prepareStatement(
                          "insert into note (body) values (?)", Statement.RETURN_GENERATED_KEYS)) {
                    for (String body : List.of("a", "b", "c")) {
                      Sql.bind(s, body).addBatch();
                    }
                    s.executeBatch();
                    ResultSet keys = s.getGeneratedKeys();
                    do {
                      see.add(position(keys));
                    } while (keys.next());
                    see.add(position(keys));
                    if (db.is(Engine.H2)) {
                      for (int row : new int[] {2, -3, 9, 3, 0}) {
                        see.add(keys.absolute(row) + " " + position(keys));
                        see.add(keys.previous() + " " + position(keys));
                      }
                    }
                  }
                });

    assertThat(seen).startsWith("0 before", "1 first 1", "2 2", "3 last 3", "0 after");
  }

  private static String position(ResultSet rows) throws SQLException {
    return rows.getRow()
        + (rows.isBeforeFirst() ? " before" : "")
        + (rows.isFirst() ? " first" : "")
        + (rows.isLast() ? " last" : "")
        + (rows.isAfterLast() ? " after" : "")
        + (rows.getRow() > 0 ? " " + rows.getString(1) : "");
  }

  @DatabaseTest
  void aPlainBatchMixesTablesAndVerbs(Database db) throws Exception {
    List<String> seen =
        Twin.withBooks(db)
            .given("create table scrap (n int)")
            .run(
                (c, see) -> {
                  try (Statement s = c.createStatement()) {
                    s.addBatch("insert into note (body) values ('why?')");
                    s.addBatch("insert into scrap values (1), (2)");
                    s.addBatch("update book set qty = 0 where id = 2");
                    see.add(s.executeBatch());
                    s.addBatch("delete from book where id = 1");
                    see.add(s.executeLargeBatch());
                  }
                });

    assertThat(seen).containsExactly("[1, 2, 1]", "[1]");
    assertThat(db.changes())
        .containsExactly(
            "INSERT note {id:1,body:'why?',stars:3}", restocked(2, 20, 0), "DELETE book " + DUNE);
  }

  @DatabaseTest
  void aBatchIsEmptyAfterClearingOrRunningIt(Database db) throws Exception {
    List<String> seen =
        Twin.withBooks(db)
            .run(
                (c, see) -> {
                  try (PreparedStatement prepared = c.prepareStatement(INSERT);
                      Statement plain = c.createStatement()) {
                    Sql.bind(prepared, 4, "Kim").addBatch();
                    prepared.clearBatch();
                    see.add(prepared.executeBatch());
                    Sql.bind(prepared, 5, "Ada").addBatch();
                    see.add(prepared.executeBatch());
                    see.add(prepared.executeBatch());
                    plain.addBatch("delete from book");
                    plain.clearBatch();
                    see.add(plain.executeBatch());
                  }
                });

    assertThat(seen).containsExactly("[]", "[1]", "[]", "[]");
    assertThat(db.targets()).containsExactly("INSERT book [5]");
  }

  @DatabaseTest
  void aParameterThatIsNotSetAgainKeepsItsValue(Database db) throws Exception {
    Twin.withBooks(db)
        .run(
            (c, see) -> {
              try (PreparedStatement s = c.prepareStatement(RESTOCK)) {
                Sql.bind(s, 1, 1).addBatch();
                s.setInt(1, 5);
                s.addBatch();
                see.add(s.executeBatch());
                see.add(s.executeUpdate());
              }
            });

    assertThat(db.changes())
        .containsExactly(restocked(1, 10, 11), restocked(1, 11, 16), restocked(1, 16, 21));
  }

  /** Whether the driver runs the rest of a batch of INSERTs after an element has failed. */
  private static boolean carriesOn(Database db) {
    return db.is(H2) || db.isMysql();
  }

  @DatabaseTest
  void aFailureHalfWayInAutocommit(Database db) throws Exception {
    List<String> seen =
        Twin.withBooks(db)
            .run(
                (c, see) -> {
                  try (PreparedStatement s = batchWithDuplicate(c)) {
                    see.attempt(s::executeBatch);
                    Sql.bind(s, 6, "Lolita").addBatch();
                    see.attempt(s::executeBatch);
                  }
                });

    if (carriesOn(db)) {
      assertThat(seen).containsExactly("error " + db.state("23505") + " [1, -3, 1]", "[1]");
      assertThat(db.targets())
          .containsExactly("INSERT book [4]", "INSERT book [5]", "INSERT book [6]");
    } else {
      assertThat(seen).containsExactly("error " + db.state("23505") + " [-3, -3, -3]", "[1]");
      assertThat(db.targets()).containsExactly("INSERT book [6]");
    }
  }

  @DatabaseTest
  void aFailureHalfWayInATransactionThatCommitsAnyway(Database db) throws Exception {
    List<String> seen =
        Twin.withBooks(db)
            .run(
                (c, see) -> {
                  c.setAutoCommit(false);
                  try (PreparedStatement s = batchWithDuplicate(c)) {
                    see.attempt(s::executeLargeBatch);
                  }
                  see.attemptTo(c::commit);
                });

    assertThat(seen.get(0))
        .isEqualTo(
            "error " + db.state("23505") + (carriesOn(db) ? " [1, -3, 1]" : " [-3, -3, -3]"));
    assertThat(db.targets())
        .isEqualTo(carriesOn(db) ? List.of("INSERT book [4]", "INSERT book [5]") : List.of());
  }

  @DatabaseTest
  void aFailureHalfWayInAPlainBatch(Database db) throws Exception {
    List<String> seen =
        Twin.withBooks(db)
            .run(
                (c, see) -> {
                  try (Statement s = c.createStatement()) {
                    s.addBatch("delete from book where id = 1");
                    s.addBatch("update book set title = 'Emma' where id = 3");
                    s.addBatch("delete from book where id = 2");
                    see.attempt(s::executeBatch);
                  }
                });

    assertThat(seen)
        .containsExactly(
            "error " + db.state("23505") + (db.is(POSTGRESQL) ? " [-3, -3, -3]" : " [1, -3, 1]"));
    assertThat(db.targets())
        .isEqualTo(db.is(POSTGRESQL) ? List.of() : List.of("DELETE book [1]", "DELETE book [2]"));
  }

  @DatabaseTest
  @OnlyOn(
      value = {H2, POSTGRESQL},
      because =
          "MariaDB's driver reads a mutable parameter only when the batch runs, the wrapper at once")
  void mutableParametersAreReadWhenTheyAreSet(Database db) throws Exception {
    Twin.of(db, "scan")
        .given("create table scan (id int primary key, page bytea, taken timestamp)")
        .run(
            (c, see) -> {
              byte[] page = new byte[1];
              Timestamp taken = Timestamp.valueOf("2025-01-01 10:00:00");
              try (PreparedStatement s = c.prepareStatement("insert into scan values (?, ?, ?)")) {
                for (int id = 1; id <= 2; id++) {
                  page[0] = (byte) id;
                  s.setInt(1, id);
                  s.setBytes(2, page);
                  s.setTimestamp(3, taken);
                  page[0] = 99;
                  taken.setTime(taken.getTime() + 1000);
                  s.addBatch();
                }
                see.add(s.executeBatch());
              }
            });

    assertThat(db.changes())
        .containsExactly(
            "INSERT scan {id:1,page:'\\\\x01',taken:'2025-01-01T10:00:00'}",
            "INSERT scan {id:2,page:'\\\\x02',taken:'2025-01-01T10:00:01'}");
  }

  @DatabaseTest
  void aBatchReturnsTheKeysOfAllItsElements(Database db) throws Exception {
    List<String> seen =
        Twin.withBooks(db)
            .run(
                (c, see) -> {
                  try (PreparedStatement s =
                      c.prepareStatement(
                          "insert into note (body) values (?)", new String[] {"id"})) {
                    for (String body : List.of("a", "b", "c")) {
                      Sql.bind(s, body).addBatch();
                    }
                    see.add(s.executeBatch());
                    see.add(s.getGeneratedKeys());
                    Sql.bind(s, "d").addBatch();
                    see.add(s.executeLargeBatch());
                    see.add(s.getGeneratedKeys());
                  }
                });

    String key = db.generatedKeyLabel("id");
    assertThat(seen).containsExactly("[1, 1, 1]", key + ": [1, 2, 3]", "[1]", key + ": [4]");
    assertThat(db.targets())
        .containsExactly(
            "INSERT note [1]", "INSERT note [2]", "INSERT note [3]", "INSERT note [4]");
  }

  @DatabaseTest
  void aLongBatchInOneTransaction(Database db) throws Exception {
    Twin.withBooks(db)
        .run(
            (c, see) -> {
              c.setAutoCommit(false);
              try (PreparedStatement s = c.prepareStatement(RESTOCK)) {
                for (int i = 0; i < 600; i++) {
                  Sql.bind(s, 1, 1).addBatch();
                }
                see.add(s.executeBatch());
              }
              c.commit();
            });

    assertThat(
            db.value(
                "select count(*), count(distinct tx_id), count(distinct statement_id) from audit_log"))
        .isEqualTo("600|1|600");
  }

  private static PreparedStatement batchWithDuplicate(Connection c) throws SQLException {
    PreparedStatement s = c.prepareStatement(INSERT);
    Sql.bind(s, 4, "Kim").addBatch();
    Sql.bind(s, 1, "Again").addBatch();
    Sql.bind(s, 5, "Ada").addBatch();
    return s;
  }
}
