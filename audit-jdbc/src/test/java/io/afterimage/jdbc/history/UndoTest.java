package io.afterimage.jdbc.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.AuditContext;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import javax.sql.DataSource;

class UndoTest {
  private static final String BOOKS = "select * from book order by id";

  private static long inOneTransaction(Database db, DataSource audited, String... statements)
      throws SQLException {
    try (Connection c = audited.getConnection()) {
      c.setAutoCommit(false);
      Sql.execute(c, statements);
      c.commit();
    }
    return Long.parseLong(db.value("select max(tx_id) from audit_log"));
  }

  private static String refusal(Undo undo) {
    assertThatThrownBy(undo::preview).isInstanceOf(UndoRefusedException.class);
    return Sql.failure(undo::apply).getMessage();
  }

  @DatabaseTest
  void revertsATransactionWithItsCascadesAndRecordsThat(Database db) throws SQLException {
    Books.create(db);
    db.execute(
        "create table copy (book_id int, n int, primary key (book_id, n), foreign key (book_id) references book (id) on delete cascade on update cascade)",
        "insert into copy values (1, 1), (1, 2), (2, 1)");
    DataSource audited = db.wrap("tables: [book, copy]");
    List<String> books = db.rows(BOOKS);
    long transaction =
        inOneTransaction(
            db,
            audited,
            "delete from book where id = 1",
            "update book set id = 1, qty = 0 where id = 2",
            "insert into book values (4, 'New', 1)",
            "insert into copy values (4, 1)");
    Undo undo =
        AuditHistory.of(db.pool(), Database.config("tables: [book, copy]")).revert(transaction);
    int entries = db.trail().size();

    List<Undo.Step> preview = undo.preview();

    assertThat(db.trail()).hasSize(entries);
    assertThat(db.rows(BOOKS)).isNotEqualTo(books);
    assertThat(preview)
        .extracting(
            step ->
                step.operation() + step.table().replaceFirst(".*\\.", " ").toLowerCase(Locale.ROOT))
        .startsWith("DELETE copy", "DELETE book")
        .endsWith("INSERT book", "INSERT copy", "INSERT copy");
    try (var scope = AuditContext.user("ann").open()) {
      assertThat(undo.apply()).isEqualTo(preview);
    }
    assertThat(db.rows(BOOKS)).isEqualTo(books);
    assertThat(db.rows("select * from copy order by 1, 2")).containsExactly("1|1", "1|2", "2|1");
    assertThat(
            db.count(
                "audit_log where app_user = 'ann' and tx_name = 'revert transaction "
                    + transaction
                    + "'"))
        .isEqualTo(entries);
  }

  @DatabaseTest
  void isRefusedWhereItWouldLoseSomething(Database db) throws SQLException {
    Books.create(db);
    db.execute(
        "create table copy (id int primary key, book_id int, foreign key (book_id) references book (id) on delete cascade)");
    DataSource audited = db.wrap("tables: {book: {}, note: {mask: [body], exclude: [stars]}}");
    AuditHistory history = AuditHistory.of(audited);
    long restock = inOneTransaction(db, audited, "update book set qty = 0");
    long added = inOneTransaction(db, audited, "insert into book values (4, 'New', 1)");
    long noted = inOneTransaction(db, audited, "insert into note values (1, 'secret', 1)");
    long masked = inOneTransaction(db, audited, "update note set body = 'other'");
    long excluded = inOneTransaction(db, audited, "update note set stars = 2");
    Sql.execute(audited, "update book set qty = 5 where id = 1", "insert into copy values (1, 4)");

    assertThat(refusal(history.revert(restock)))
        .contains("changed since")
        .containsIgnoringCase("qty");
    assertThat(refusal(history.revert(added))).containsIgnoringCase("copy");
    assertThat(refusal(history.revert(noted))).contains("changed since");
    assertThat(refusal(history.revert(masked))).containsIgnoringCase("values of body");
    assertThat(refusal(history.revert(excluded))).containsIgnoringCase("values of stars");
    assertThat(refusal(history.revert(inOneTransaction(db, audited, "delete from note"))))
        .containsIgnoringCase("body, stars");
    assertThat(refusal(history.revert(-1))).contains("no transaction");
    assertThat(db.rows("select qty from book order by id")).containsExactly("5", "0", "0", "1");
  }

  @DatabaseTest
  void restoresARowThatWasChangedMovedDeletedOrAdded(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    AuditHistory history = AuditHistory.of(audited);
    List<String> books = db.rows(BOOKS);
    Moment then = Moment.at(Instant.now());
    Sql.execute(
        audited,
        "update book set qty = 0",
        "update book set id = 7 where id = 1",
        "delete from book where id = 2",
        "insert into book values (4, 'New', 1)");
    db.execute("update book set qty = 99 where id = 3");

    assertThat(refusal(history.row("book", 3).restore(then))).contains("changed since");
    db.execute("update book set qty = 0 where id = 3");
    for (int id : List.of(7, 2, 3, 4)) {
      assertThat(history.row("book", id).restore(then).apply()).hasSize(1);
    }

    assertThat(db.rows(BOOKS)).isEqualTo(books);
    assertThat(history.row("book", 1).restore(then).preview()).isEmpty();
    assertThat(history.row("book", 2).restore(then).preview()).isEmpty();

    Moment whole = Moment.at(Instant.now());
    assertThat(history.row("book", 2).restore(whole).apply()).isEmpty();
    db.execute("update book set qty = 99 where id = 2");
    assertThat(refusal(history.row("book", 2).restore(whole))).contains("changed since");
  }

  @DatabaseTest
  void anInsertIsNotRevertedOverAValueInAColumnThatItsImageLacks(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap("tables: {book: {}, note: {exclude: [stars]}}");
    long book = inOneTransaction(db, audited, "insert into book values (4, 'New', 1)");
    long note = inOneTransaction(db, audited, "insert into note values (1, 'a', 1)");
    Sql.execute(audited, "alter table book add column isbn int");
    AuditHistory history = AuditHistory.of(audited);
    assertThat(history.revert(book).preview()).hasSize(1);
    Sql.execute(audited, "update book set isbn = 7 where id = 4", "update note set stars = 5");

    assertThat(refusal(history.revert(book))).contains("changed since");
    assertThat(refusal(history.revert(note))).contains("changed since");
  }

  @DatabaseTest
  void aPreviewUnderAnotherConfigurationLeavesNothing(Database db) throws SQLException {
    Books.create(db);
    Sql.execute(db.wrap("tables: [book, note]"), "update book set qty = 0 where id = 1");
    long events = db.count("audit_log_event");
    AuditHistory history = AuditHistory.of(db.pool(), Database.config("tables: [book]"));

    assertThat(history.revert(db.trail().get(0).txId()).preview()).hasSize(1);

    assertThat(db.count("audit_log_event")).isEqualTo(events);
    assertThat(db.trail()).hasSize(1);
  }
}
