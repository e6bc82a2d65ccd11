package io.afterimage.jdbc.keyless;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.Sql;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;

/** Which columns identify the rows of a table without a primary key. */
class KeyChoiceTest {

  @DatabaseTest
  void aUniqueConstraintOverNotNullColumnsOrElseTheRecordedValues(Database db) throws SQLException {
    String columns = " (a int not null, b int not null, c int, secret int not null, ";
    db.execute(
        "create table shortest" + columns + "unique (a, secret), unique (b))",
        "create table ordered" + columns + "unique (b, a))",
        "create table nullable" + columns + "unique (c))",
        "create table masked" + columns + "unique (secret))",
        "create table excluded" + columns + "unique (a, secret))",
        "create table kept" + columns + "unique (b))",
        "create table extended" + columns + "unique (c))");
    DataSource audited =
        db.wrap(
            """
            tables:
              shortest:
              ordered:
              nullable:
              masked: {mask: [secret]}
              excluded: {exclude: [secret]}
              kept: {mask: [secret]}
              extended: {mask: [secret]}
            """);

    for (String table : "shortest ordered nullable masked excluded".split(" ", -1)) {
      Sql.execute(audited, "insert into " + table + " values (1, 2, null, 4)");
    }

    assertThat(db.trail())
        .extracting(Entry::target)
        .containsExactly(
            "INSERT shortest [2]",
            "INSERT ordered [2,1]",
            "INSERT nullable [1,2,null,4]",
            "INSERT masked [1,2,null]",
            "INSERT excluded [1,2,null]");

    // A hidden column does not become the key under another name, and neither does a copy of it.
    Sql.execute(
        audited,
        "alter table masked rename column secret to code",
        "alter table excluded rename column secret to code",
        "alter table kept rename column secret to code",
        "alter table extended add code int default 0 not null",
        "alter table extended add unique (code)");
    for (String table : List.of("masked", "excluded", "kept", "extended")) {
      Sql.execute(
          audited,
          "insert into "
              + table
              + " values (5, 6, null, 987"
              + (table.equals("extended") ? ", 987)" : ")"));
    }

    List<Entry> later = db.trail().stream().skip(5).toList();
    assertThat(later).hasSize(4).noneMatch(it -> (it.target() + it.newRow()).contains("987"));
    assertThat(later)
        .extracting(Entry::target)
        .contains("INSERT kept [6]", "INSERT extended [5,6,null]");
  }
}
