package io.afterimage.test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.support.Sql;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import java.util.UUID;
import javax.sql.DataSource;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The tests share one trail, so each also shows that it sees no other test's changes. */
class ChangesAssertTest {
  private static final JdbcDataSource H2 = new JdbcDataSource();
  private static DataSource db;

  @RegisterExtension final RecordedChanges changes = RecordedChanges.in(() -> db);

  @BeforeAll
  static void createDatabase() throws SQLException {
    H2.setURL("jdbc:h2:mem:changes-assert;DB_CLOSE_DELAY=-1");
    Sql.execute(
        H2,
        "create table book (id int primary key, title varchar(9), price decimal(6, 2), pin int)",
        "create table book_label (book_id int, label varchar(9))",
        "create table sample (id uuid primary key, raw binary(16), yes boolean, ratio real,"
            + " weekday varchar(9), due date, seen timestamp with time zone, sizes int array)");
    db =
        AuditDataSource.wrap(
            H2, AuditConfig.builder().table("book", book -> book.mask("pin")).table("*").build());
  }

  @AfterAll
  static void dropDatabase() throws SQLException {
    Sql.execute(H2, "shutdown");
  }

  @BeforeEach
  void addBooks() throws SQLException {
    Sql.execute(
        db, "delete from book", "insert into book values (7, 'Dune', 10, 1), (8, 'Emma', 8, 1)");
  }

  @Test
  void aFailureShowsWhatHappened() throws SQLException {
    try (var scope = AuditContext.user("alice").name("sale").tag("ticket", "T-17").open()) {
      Sql.execute(db, "update book set price = 12, title = '100%', pin = 2 where id = 7");
    }
    String recorded =
        "\n  UPDATE BOOK [7] by alice in \"sale\" tagged {ticket=T-17}: TITLE from \"Dune\" to"
            + " \"100%\", PRICE from 10.00 to 12.00, PIN (masked)";

    assertThat(changes)
        .hasUpdate("Public.Book", 7L)
        .by("alice")
        .inTransaction("sale")
        .tagged("ticket", "T-17")
        .changing("price", 10, 12.0)
        .changing("title")
        .changing("pin")
        .andNothingElse();
    assertThat(changes).hasUpdate("book").andNothingElse();
    assertThat(failure(() -> assertThat(changes).hasUpdate("book", 7).by("bob")))
        .isEqualTo("Expected these changes:\n  UPDATE book [7] by bob\nbut recorded:" + recorded);
    assertThat(failure(() -> updateOfDune().changing("price", 10, 12).andNothingElse()))
        .isEqualTo(
            "Expected only:\n  UPDATE book [7]: price from 10 to 12\nbut other columns changed too:"
                + recorded);
    assertThat(failure(() -> assertThat(changes).as("after the sale").isEmpty()))
        .isEqualTo("[after the sale] Expected no changes, but recorded:" + recorded);

    List<ThrowingCallable> wrong =
        List.of(
            () -> assertThat(changes).hasInsert("book", 7),
            () -> assertThat(changes).hasUpdate("book", 8),
            () -> assertThat(changes).hasUpdate("book", 7, 1),
            () -> assertThat(changes).hasUpdate("other.book", 7),
            () -> updateOfDune().hasUpdate("book", 7),
            () -> updateOfDune().by(null),
            () -> updateOfDune().inTransaction("Sale"),
            () -> updateOfDune().tagged("ticket", "T-18"),
            () -> updateOfDune().changing("price", 11, 12),
            () -> updateOfDune().changing("price", 10, "12"),
            () -> updateOfDune().changing("id"),
            () -> updateOfDune().changing("pin", null, null),
            () -> updateOfDune().with("titel", null));
    assertThat(wrong).allSatisfy(assertion -> assertThat(failure(assertion)).endsWith(recorded));
  }

  private ChangesAssert updateOfDune() {
    return assertThat(changes).hasUpdate("book", 7);
  }

  @Test
  void eachExpectedChangeNeedsAnEntryOfItsOwn() throws SQLException {
    Sql.execute(
        db,
        "update book set price = 11 where id = 7",
        "update book set id = 9 where id = 8",
        "insert into book_label values (7, null), (7, null)",
        "delete from book where id = 7");

    assertThat(changes)
        .hasDelete("book", 7)
        .with("title", "Dune")
        .hasUpdate("book")
        .hasUpdate("book", 7)
        .by(null)
        .hasInsert("book_label", 7, null)
        .hasInsert("book_label")
        .with("label", null)
        .andNothingElse();
    assertThat(changes).hasUpdate("book", 9).changing("id", 8, 9);
    assertThat(failure(() -> updateOfDune().hasUpdate("book", 8).andNothingElse()))
        .endsWith(
            """
            but also recorded:
              INSERT BOOK_LABEL [7,null] without a user: BOOK_ID = 7, LABEL = null
              INSERT BOOK_LABEL [7,null] without a user: BOOK_ID = 7, LABEL = null
              DELETE BOOK [7] without a user: ID = 7, TITLE = "Dune", PRICE = 11.00, PIN (masked)""");
  }

  @Test
  void valuesMatchWhateverTheirJavaTypeIs() throws SQLException {
    UUID id = UUID.fromString("01234567-89ab-cdef-0123-456789abcdef");
    Sql.execute(
        db,
        ("insert into sample values ('%s', X'%s', true, 0.1, 'MONDAY', '2026-03-01',"
                + " '2026-03-01 14:00:00+02', array[1, 2])")
            .formatted(id, id.toString().replace("-", "")));

    assertThat(changes)
        .hasInsert("sample", id)
        .with("id", id.toString())
        .with("raw", id)
        .with("yes", true)
        .with("ratio", new BigDecimal("0.10"))
        .with("weekday", DayOfWeek.MONDAY)
        .with("due", LocalDate.of(2026, 3, 1))
        .with("seen", Instant.parse("2026-03-01T12:00:00Z"))
        .with("sizes", List.of(1, 2));
  }

  @Test
  void aResetDeletesNothingAndABaselineIsNoChange() throws SQLException {
    assertThat(failure(this::updateOfDune)).contains("but none was recorded");
    Sql.execute(db, "insert into book (id) select x from system_range(101, 152)");
    assertThat(failure(() -> assertThat(changes).isEmpty())).endsWith("\n  and 2 more");
    long entries = AuditHistory.of(db).changes().count();

    changes.reset();

    assertThat(AuditHistory.of(db).changes().count()).isEqualTo(entries);
    assertThat(AuditHistory.of(db).baseline("book")).isPositive();
    assertThat(changes).isEmpty();
  }

  @Test
  void aMistakeInTheTestIsNamed() throws SQLException {
    Sql.execute(db, "delete from book where id = 7");

    assertThatIllegalStateException()
        .isThrownBy(() -> assertThat(RecordedChanges.in(() -> db)))
        .withMessageContaining("@RegisterExtension");
    assertThatIllegalStateException()
        .isThrownBy(RecordedChanges.in(() -> null)::reset)
        .withMessageContaining("The DataSource is null");
    assertThatIllegalStateException()
        .isThrownBy(() -> assertThat(changes).by("alice"))
        .withMessageContaining("hasUpdate");
    assertThatIllegalStateException()
        .isThrownBy(() -> assertThat(changes).hasDelete("book").changing("price"))
        .withMessageContaining("with(column, value)");
    assertThat(
            catchThrowableOfType(
                IllegalArgumentException.class, RecordedChanges.in(() -> H2)::reset))
        .hasMessageContaining("not audited");
  }

  private static String failure(ThrowingCallable assertion) {
    AssertionError failure = catchThrowableOfType(AssertionError.class, assertion);
    assertThat(failure).as("the assertion's failure").isNotNull();
    return failure.getMessage();
  }
}
