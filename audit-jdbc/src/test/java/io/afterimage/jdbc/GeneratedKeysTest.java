package io.afterimage.jdbc;

import static io.afterimage.jdbc.support.Books.EMMA;
import static io.afterimage.jdbc.support.Books.restocked;
import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.MARIADB;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static java.sql.Statement.NO_GENERATED_KEYS;
import static java.sql.Statement.RETURN_GENERATED_KEYS;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import io.afterimage.jdbc.support.Twin;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collections;
import java.util.List;

/** The caller gets the keys of its own table, never the trail's, and no added column. */
class GeneratedKeysTest {
  private static final String INSERT = "insert into note (body) values ('a'), ('b')";

  @DatabaseTest
  @MysqlSuite
  void byFlag(Database db) throws Exception {
    List<String> seen =
        twin(db)
            .run(
                (c, see) -> {
                  try (Statement s = c.createStatement()) {
                    see.add(s.executeUpdate(INSERT, RETURN_GENERATED_KEYS));
                    see.add(s.getGeneratedKeys());
                  }
                  try (PreparedStatement s =
                      c.prepareStatement(
                          "insert into note (body) values (?)", RETURN_GENERATED_KEYS)) {
                    see.results(s, Sql.bind(s, "c").execute());
                    see.add(Sql.bind(s, "d").executeUpdate());
                    see.add(s.getGeneratedKeys());
                  }
                });

    assertThat(seen)
        .containsExactly(
            "2",
            keys(db, db.is(H2) ? "id: [101, 102]" : "id|body|stars: [101|a|3, 102|b|3]", 101, 102),
            "1",
            "-1",
            "1",
            keys(db, db.is(H2) ? "id: [104]" : "id|body|stars: [104|d|3]", 104));
    assertThat(db.targets())
        .containsExactlyInAnyOrder(
            "INSERT note [101]", "INSERT note [102]", "INSERT note [103]", "INSERT note [104]");
  }

  @DatabaseTest
  void byName(Database db) throws Exception {
    String[] names = {"stars", "id"};
    List<String> seen =
        twin(db)
            .run(
                (c, see) -> {
                  try (Statement s = c.createStatement()) {
                    see.add(s.execute(INSERT, names));
                    see.add(s.getUpdateCount());
                    see.add(s.getGeneratedKeys());
                  }
                  try (PreparedStatement s =
                      c.prepareStatement("insert into note (body) values ('c')", names)) {
                    see.add(s.executeLargeUpdate());
                    see.add(s.getGeneratedKeys());
                  }
                });

    assertThat(seen)
        .containsExactly(
            "false",
            "2",
            keys(db, "stars|id: [3|101, 3|102]", 101, 102),
            "1",
            keys(db, "stars|id: [3|103]", 103));
    assertThat(db.changes()).hasSize(3).endsWith("INSERT note {id:103,body:'c',stars:3}");
  }

  @DatabaseTest
  @OnlyOn(
      value = {H2, MARIADB},
      because = "PostgreSQL's driver does not support keys by column index")
  void byIndex(Database db) throws Exception {
    int[] indexes = {3, 1};
    List<String> seen =
        twin(db)
            .run(
                (c, see) -> {
                  try (Statement s = c.createStatement()) {
                    see.add(s.executeUpdate(INSERT, indexes));
                    see.add(s.getGeneratedKeys());
                    see.add(s.execute("insert into note (body) values ('c')", indexes));
                    see.add(s.executeLargeUpdate("insert into note (body) values ('d')", indexes));
                  }
                  try (PreparedStatement s =
                      c.prepareStatement("insert into note (body) values ('e')", indexes)) {
                    s.executeUpdate();
                    see.add(s.getGeneratedKeys());
                  }
                });

    assertThat(seen)
        .containsExactly(
            "2",
            keys(db, "stars|id: [3|101, 3|102]", 101, 102),
            "false",
            "1",
            keys(db, "stars|id: [3|105]", 105));
    assertThat(db.trail()).hasSize(5);
  }

  @DatabaseTest
  @OnlyOn(value = POSTGRESQL, because = "the other drivers support keys by column index")
  void byIndexStaysUnsupported(Database db) throws Exception {
    List<String> seen =
        twin(db)
            .run(
                (c, see) ->
                    see.attempt(() -> c.prepareStatement(INSERT, new int[0]).executeUpdate()));
    Connection c = db.audited(Books.YAML);

    Sql.refusal(() -> c.createStatement().executeUpdate(INSERT, new int[] {1}));

    assertThat(seen).containsExactly("2");
    assertThat(db.targets()).containsExactly("INSERT note [101]", "INSERT note [102]");
  }

  @DatabaseTest
  void ofAnUpdateAndADelete(Database db) throws Exception {
    String[] names = {"id", "qty"};
    List<String> seen =
        twin(db)
            .run(
                (c, see) -> {
                  try (Statement s = c.createStatement()) {
                    s.executeUpdate("update book set qty = 11 where id = 1", names);
                    see.add(s.getGeneratedKeys());
                    s.executeUpdate("delete from book where id = 2", names);
                    see.add(s.getGeneratedKeys());
                  }
                });

    assertThat(seen)
        .isEqualTo(
            switch (db.engine()) {
              case H2 -> List.of("id|qty: [1|11]", ": []");
              case MARIADB -> Collections.nCopies(2, db.generatedKeyLabel("id") + ": []");
              case POSTGRESQL -> List.of("id|qty: [1|11]", "id|qty: [2|20]");
            });
    assertThat(db.changes()).containsExactly(restocked(1, 10, 11), "DELETE book " + EMMA);
  }

  @DatabaseTest
  @OnlyOn(
      value = {H2, POSTGRESQL},
      because = "MariaDB's driver throws here, whereas the wrapper returns no rows")
  void noneUnlessAskedFor(Database db) throws Exception {
    List<String> seen =
        twin(db)
            .run(
                (c, see) -> {
                  try (Statement s = c.createStatement()) {
                    s.executeUpdate(INSERT, RETURN_GENERATED_KEYS);
                    s.executeUpdate("insert into note (body) values ('c')");
                    see.add(s.getGeneratedKeys());
                  }
                  try (PreparedStatement s =
                      c.prepareStatement("update note set stars = 1", NO_GENERATED_KEYS)) {
                    s.executeUpdate();
                    see.add(s.getGeneratedKeys());
                  }
                });

    assertThat(seen).containsExactly(": []", ": []");
  }

  @DatabaseTest
  void anAddedColumnCannotBeReached(Database db) throws Exception {
    List<String> seen =
        twin(db)
            .run(
                (c, see) -> {
                  try (PreparedStatement s = c.prepareStatement(INSERT, new String[] {"id"})) {
                    s.executeUpdate();
                    ResultSet keys = s.getGeneratedKeys();
                    keys.next();
                    see.add(keys.getMetaData().getColumnCount());
                    see.add(keys.getLong(db.generatedKeyLabel("id")));
                    see.add(keys.getObject(1).getClass().getSimpleName());
                    see.attempt(() -> keys.getString(2));
                    see.attempt(() -> keys.getMetaData().getColumnName(2));
                    see.attempt(() -> keys.findColumn("body"));
                  }
                });

    assertThat(seen).startsWith("1", "101", db.is(MARIADB) ? "BigInteger" : "Integer");
    assertThat(seen.subList(3, 6)).allMatch(outcome -> outcome.startsWith("error "));
  }

  @DatabaseTest
  @OnlyOn(
      value = {H2, POSTGRESQL},
      because = "MariaDB's driver ignores the names")
  void anUnknownKeyColumnFailsTheWrite(Database db) throws Exception {
    List<String> seen =
        twin(db)
            .run(
                (c, see) ->
                    see.attempt(
                        () -> c.prepareStatement(INSERT, new String[] {"colour"}).executeUpdate()));

    assertThat(seen).containsExactly(db.is(H2) ? "error 42S22" : "error 42703");
    assertThat(db.trail()).isEmpty();
  }

  /** MariaDB's driver gives only the first AUTO_INCREMENT value, whatever is asked for. */
  private static String keys(Database db, String named, Integer... ids) {
    // MariaDB's driver reports only the first id.
    List<Integer> reported = List.of(ids).subList(0, db.isMysql() ? ids.length : 1);
    return db.is(MARIADB) ? db.generatedKeyLabel("id") + ": " + reported : named;
  }

  /** The keys start at 101, so that they cannot be confused with the trail's ids. */
  private static Twin twin(Database db) throws SQLException {
    return Twin.withBooks(db)
        .given(
            db.is(MARIADB)
                ? "alter table note auto_increment = 101"
                : "alter table note alter column id restart with 101");
  }
}
