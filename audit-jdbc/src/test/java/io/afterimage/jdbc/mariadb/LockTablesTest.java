package io.afterimage.jdbc.mariadb;

import static io.afterimage.jdbc.support.Engine.MARIADB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.afterimage.AuditContext;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.On;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;

/** Under LOCK TABLES, a session can open only the tables that it or their triggers name. */
class LockTablesTest {
  private static final String[] LOAD = {
    "lock tables book write",
    "insert into book values (4, 'Walden', 40)",
    "update book set qty = 41 where id = 4",
    "delete from book where id = 1",
    "unlock tables"
  };

  @On(MARIADB)
  void triggersRecordTheWrappersWrites(Database db) throws SQLException {
    Books.create(db);
    Connection c = db.audited("capture: trigger\n" + Books.YAML);

    try (var scope = AuditContext.user("alice").open()) {
      Sql.execute(c, LOAD);
    }

    assertThat(db.targets())
        .containsExactly("INSERT book [4]", "UPDATE book [4]", "DELETE book [1]");
    assertThat(db.trail()).extracting(Entry::appUser).containsOnly("alice");
  }

  @On(MARIADB)
  void triggersRecordAnotherClientsWrites(Database db) throws SQLException {
    Books.create(db);
    db.wrap("capture: trigger\n" + Books.YAML);

    // This leaves the server with used handles on the trail, which LOCK TABLES takes over.
    assertThat(db.count("audit_log a, audit_log b, audit_log c")).isZero();

    db.execute(LOAD);

    assertThat(db.targets())
        .containsExactly("INSERT book [4]", "UPDATE book [4]", "DELETE book [1]");
  }

  @On(MARIADB)
  void whatOnlyTheWrapperCouldRecordIsRefused(Database db) throws SQLException {
    Books.create(db);
    Connection c = db.audited("capture: trigger\n" + Books.YAML);
    // The triggers are out of date from here on, and the new shape is not stored.
    Sql.execute(c, "alter table book add price int", "lock tables book write");

    for (String sql : new String[] {"update book set price = 1", "drop table book"}) {
      assertThat(Sql.refusal(() -> Sql.execute(c, sql)).getMessage()).contains("LOCK TABLES");
    }

    assertThat(Sql.value(c, "select count(price) from book")).isEqualTo("0");
  }

  @On(MARIADB)
  void anotherClientCanLoadAParentAndItsChild(Database db) throws SQLException {
    db.execute(
        "create table shelf (id int primary key)",
        "create table slot (id int primary key, shelf int, foreign key (shelf) references shelf (id) on delete cascade)");
    db.wrap("capture: trigger\ntables: [shelf, slot]").close();

    // A cascade's parent needs handles that no query has used.
    db.execute(
        "flush tables audit_log, audit_log_id_seq, audit_log_tx_seq",
        "lock tables shelf write",
        "insert into shelf values (1)",
        "unlock tables",
        "select * from audit_log",
        "lock tables slot write",
        "insert into slot values (1, 1)",
        "unlock tables");

    assertThat(db.targets()).containsExactly("INSERT shelf [1]", "INSERT slot [1]");
  }

  @On(MARIADB)
  void withSeveralTablesLockedAWriteIsRecordedOrRefused(Database db) throws SQLException {
    Books.create(db);
    Connection c = db.audited("capture: trigger\n" + Books.YAML);
    assertThat(db.count("audit_log a, audit_log b, audit_log c, audit_log d")).isZero();

    Sql.execute(c, "lock tables book write, note write");
    Throwable failure = catchThrowable(() -> Sql.execute(c, "delete from book where id = 1"));
    Sql.execute(c, "unlock tables");

    // Which it is depends on the server's version.
    if (failure == null) {
      assertThat(db.targets()).containsExactly("DELETE book [1]");
    } else {
      assertThat(failure)
          .isInstanceOf(SQLFeatureNotSupportedException.class)
          .hasMessageContaining("LOCK TABLES");
      assertThat(db.count("book where id = 1")).isOne();
    }
  }
}
