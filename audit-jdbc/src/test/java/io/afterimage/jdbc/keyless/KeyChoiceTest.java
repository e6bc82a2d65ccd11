package io.afterimage.jdbc.keyless;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.Sql;
import java.sql.SQLException;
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
        "create table excluded" + columns + "unique (a, secret))");
    DataSource audited =
        db.wrap(
            """
            tables:
              shortest:
              ordered:
              nullable:
              masked: {mask: [secret]}
              excluded: {exclude: [secret]}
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
  }
}
