package io.afterimage.jdbc.clients;

import static io.afterimage.jdbc.clients.Steps.assertRecorded;
import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.MARIADB;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Replay;
import java.sql.SQLException;
import org.jooq.DSLContext;
import org.jooq.Field;
import org.jooq.SQLDialect;
import org.jooq.Table;
import org.jooq.impl.DSL;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;

class JooqTest {
  private static final Table<?> BOOK = DSL.table("book");
  private static final Table<?> NOTE = DSL.table("note");
  private static final Field<Integer> ID = DSL.field(DSL.unquotedName("id"), Integer.class);
  private static final Field<Integer> QTY = DSL.field(DSL.unquotedName("qty"), Integer.class);
  private static final Field<String> TITLE = DSL.field(DSL.unquotedName("title"), String.class);
  private static final Field<String> BODY = DSL.field(DSL.unquotedName("body"), String.class);

  private DSLContext sql;
  private Replay replay;

  @BeforeAll
  static void silenceBanners() {
    System.setProperty("org.jooq.no-logo", "true");
    System.setProperty("org.jooq.no-tips", "true");
  }

  @BeforeEach
  void wrap(Database db) throws SQLException {
    Books.create(db);
    sql =
        DSL.using(
            db.wrap(Books.YAML),
            switch (db.engine()) {
              case H2 -> SQLDialect.H2;
              case MARIADB -> db.isMysql() ? SQLDialect.MYSQL : SQLDialect.MARIADB;
              case POSTGRESQL -> SQLDialect.POSTGRES;
            });
    replay = Replay.start(db, "book", "note");
  }

  @DatabaseTest
  @OnlyOn(
      value = {H2, POSTGRESQL},
      because = "MariaDB has no UPDATE ... RETURNING; theFormsOfMariaDb covers its inserts")
  void returning() throws SQLException {
    assertThat(sql.insertInto(NOTE, BODY).values("a").values("b").returningResult(ID).fetch(ID))
        .containsExactly(1, 2);
    assertRecorded(replay, "INSERT note [1]", "INSERT note [2]");

    assertThat(
            sql.update(BOOK).set(QTY, QTY.plus(1)).where(ID.eq(1)).returningResult(QTY).fetch(QTY))
        .containsExactly(11);
    assertRecorded(replay, "UPDATE book [1]");

    assertThat(sql.deleteFrom(BOOK).where(ID.eq(2)).returningResult(TITLE).fetch(TITLE))
        .containsExactly("Emma");
    assertRecorded(replay, "DELETE book [2]");
  }

  @DatabaseTest
  @OnlyOn(value = MARIADB, because = "it tests MariaDB's syntax")
  @MysqlSuite
  void theFormsOfMariaDb(Database db) throws SQLException {
    var notes = sql.insertInto(NOTE, BODY).values("a").values("b");
    if (db.isMysql()) {
      assertThat(notes.execute()).isEqualTo(2);
    } else {
      assertThat(notes.returningResult(ID).fetch(ID)).containsExactly(1, 2);
    }
    assertRecorded(replay, "INSERT note [1]", "INSERT note [2]");

    sql.insertInto(BOOK, ID, TITLE)
        .values(1, "x")
        .values(4, "y")
        .onDuplicateKeyUpdate()
        .set(QTY, 0)
        .execute();
    assertRecorded(replay, "UPDATE book [1]", "INSERT book [4]");

    sql.insertInto(BOOK, ID, TITLE).values(1, "x").values(5, "z").onDuplicateKeyIgnore().execute();
    assertRecorded(replay, "INSERT book [5]");

    sql.update(BOOK).set(QTY, 1).orderBy(ID.desc()).limit(1).execute();
    assertRecorded(replay, "UPDATE book [5]");

    sql.transaction(
        tx -> tx.dsl().batch(DSL.deleteFrom(BOOK).where(ID.eq(0))).bind(1).bind(9).execute());
    assertRecorded(replay, "DELETE book [1]");

    if (!db.isMysql()) {
      assertThat(sql.deleteFrom(BOOK).where(ID.eq(2)).returningResult(TITLE).fetch(TITLE))
          .containsExactly("Emma");
      assertRecorded(replay, "DELETE book [2]");
    }
  }

  @DatabaseTest
  @OnlyOn(
      value = {H2, POSTGRESQL},
      because = "MariaDB has no MERGE; theFormsOfMariaDb covers its upserts")
  void upserts() throws SQLException {
    Field<Integer> key = DSL.field(DSL.unquotedName("book", "id"), Integer.class);
    assertThat(
            sql.insertInto(BOOK, key, TITLE)
                .values(1, "x")
                .values(4, "y")
                .onConflict(key)
                .doUpdate()
                .set(QTY, 0)
                .execute())
        .isEqualTo(2);
    assertRecorded(replay, "UPDATE book [1]", "INSERT book [4]");

    sql.mergeInto(BOOK)
        .using(DSL.selectOne())
        .on(key.eq(5))
        .whenMatchedThenUpdate()
        .set(QTY, 0)
        .whenNotMatchedThenInsert(ID, TITLE)
        .values(5, "z")
        .execute();
    assertRecorded(replay, "INSERT book [5]");
  }

  @DatabaseTest
  void batchesAndTransactions() throws SQLException {
    int[] counts =
        sql.transactionResult(
            tx -> tx.dsl().batch(DSL.deleteFrom(BOOK).where(ID.eq(0))).bind(1).bind(9).execute());
    assertThat(counts).containsExactly(1, 0);
    assertRecorded(replay, "DELETE book [1]");

    sql.update(BOOK).set(DSL.row(TITLE, QTY), DSL.row("x", 0)).where(ID.eq(2)).execute();
    assertRecorded(replay, "UPDATE book [2]");
  }

  @DatabaseTest
  @OnlyOn(
      value = {H2, POSTGRESQL},
      because = "the wrapper refuses TRUNCATE on MariaDB, where it commits by itself")
  void truncate() throws SQLException {
    sql.truncate(BOOK).execute();

    assertRecorded(replay, "DELETE book [1]", "DELETE book [2]", "DELETE book [3]");
  }
}
