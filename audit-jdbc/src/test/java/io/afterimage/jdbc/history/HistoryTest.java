package io.afterimage.jdbc.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.AuditContext;
import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.integrity.Erasure;
import io.afterimage.jdbc.job.JobLog;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.sql.DataSource;

class HistoryTest {
  private static List<String> keys(HistoryQuery query) throws SQLException {
    return query.list().stream()
        .map(each -> each.entry().operation().name().charAt(0) + each.entry().rowKey())
        .toList();
  }

  private static void as(AuditContext context, DataSource audited, String... statements)
      throws SQLException {
    try (var scope = context.open()) {
      Sql.execute(audited, statements);
    }
  }

  @DatabaseTest
  void aRowIsFollowedAcrossItsKeysAndNoOther(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    Sql.execute(
        audited,
        "insert into book values (7, 'Gone', 0)",
        "delete from book where id = 7",
        "update book set qty = 11 where id = 1",
        "update book set id = 7 where id = 1");
    as(AuditContext.user("ann"), audited, "update book set qty = 12 where id = 7");
    Sql.execute(
        audited,
        "update book set id = 8 where id = 7",
        "insert into book values (1, 'Later', 0)",
        "insert into note (id) values (8)");
    as(
        AuditContext.user("bob"),
        audited,
        "update book set title = 'Dune II', qty = 12 where id = 8");
    AuditHistory history = AuditHistory.of(audited);

    assertThat(keys(history.row("book", 8).changes()))
        .containsExactly("U[1]", "U[7]", "U[7]", "U[8]", "U[8]");
    assertThat(keys(history.row("BOOK", "1").changes()))
        .containsExactly("U[1]", "U[7]", "U[7]", "U[8]", "I[1]", "U[8]");
    assertThat(keys(history.row("book", 2).changes())).isEmpty();
    Map<String, HistoryEntry> blame = history.row("book", 8L).blame();
    assertThat(blame.get("title").entry().appUser()).isEqualTo("bob");
    assertThat(blame.get("qty").entry().appUser()).isEqualTo("ann");
    assertThat(blame.get("title").differences())
        .containsExactly(new HistoryEntry.Difference(db.name("title"), "Dune", "Dune II", false));
    assertThatThrownBy(() -> history.row("bok", 1)).hasMessageContaining("Did you mean");
    assertThatThrownBy(() -> history.row("book", "one")).hasMessageContaining("no key of");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.H2, because = "the other engines check a unique key after each row")
  void rowsThatSwapKeysKeepTheirOwnPasts(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    as(AuditContext.user("ann"), audited, "update book set qty = 11 where id = 1");
    Sql.execute(audited, "update book set id = 3 - id where id < 3");
    AuditHistory history = AuditHistory.of(audited);

    assertThat(history.row("book", 2).blame().get("qty").entry().appUser()).isEqualTo("ann");
    assertThat(history.row("book", 1).blame()).containsOnlyKeys("ID");
    assertThat(history.row("book", 2).asOf(Moment.at(Instant.now())).orElseThrow().get("title"))
        .isEqualTo("Dune");
    assertThat(
            history
                .row("book", 2)
                .asOf(Moment.afterEntry(db.trail().get(0).id()))
                .orElseThrow()
                .get("title"))
        .isEqualTo("Emma");
  }

  @DatabaseTest
  void filtersAndPages(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap("tables: {book: {mask: [title]}, note: {}}");
    as(
        AuditContext.user("ann").tag("ticket", "T-1"),
        audited,
        "update book set qty = 0 where id < 3");
    Instant between = Instant.now();
    as(
        AuditContext.user("bob").tag("ticket", "T-2").name("rename"),
        audited,
        "update book set title = 'x' where id = 3");
    JobLog log = JobLog.of(audited);
    long run =
        log.call(
            "outer",
            job -> {
              log.run(
                  "inner",
                  inner ->
                      Sql.execute(
                          audited, "insert into note (stars) select x from " + db.series(1, 600)));
              return job.id();
            });
    HistoryQuery all = AuditHistory.of(db.pool(), Database.config(Books.YAML)).changes();

    assertThat(keys(all.user("ann"))).containsExactly("U[1]", "U[2]");
    assertThat(keys(all.tag("ticket", "T-2")))
        .isEqualTo(keys(all.transactionName("rename")))
        .isEqualTo(keys(all.changed("TITLE")))
        .containsExactly("U[3]");
    assertThat(keys(all.table("book").since(between))).containsExactly("U[3]");
    assertThat(keys(all.until(between).newestFirst()))
        .isEqualTo(keys(all.transaction(db.trail().get(0).txId()).newestFirst()))
        .containsExactly("U[2]", "U[1]");
    assertThat(all.job(run).list()).hasSize(600);
    assertThat(all.changed("title").first().orElseThrow().differences())
        .containsExactly(new HistoryEntry.Difference(db.name("title"), null, null, true));
    List<Long> paged = new ArrayList<>();
    for (Optional<HistoryQuery> rest = Optional.of(all); rest.isPresent(); ) {
      HistoryQuery.Page page = rest.get().page(201);
      assertThat(page.entries()).hasSize(201);
      page.entries().forEach(each -> paged.add(each.entry().id()));
      rest = page.next();
    }
    assertThat(paged).isEqualTo(db.trail().stream().map(Entry::id).toList());
  }

  @DatabaseTest
  void valuesAndKeysAreTyped(Database db) throws SQLException {
    db.execute(
        "create table rate (code char(3), day_of date, step decimal(4, 2), n bigint, data bytea, seen timestamp(6), ratio double precision, primary key (code, day_of, step))");
    DataSource audited = db.wrap("tables: [rate]");
    LocalDate day = LocalDate.of(2024, 2, 29);
    try (Connection c = audited.getConnection()) {
      Sql.update(
          c,
          "insert into rate values ('ab', ?, 1.5, 7, ?, ?, 0.1)",
          day,
          new byte[] {1},
          day.atTime(12, 0));
    }
    AuditHistory history = AuditHistory.of(audited);

    Map<String, Object> row =
        history.row("rate", "ab", day, 1.5).changes().first().orElseThrow().after();

    assertThat(new ArrayList<>(row.values()).subList(1, 7))
        .containsExactly(day, new BigDecimal("1.50"), 7L, new byte[] {1}, day.atTime(12, 0), 0.1);
    assertThat(history.row("rate", "ab ", "2024-02-29", "1.500").changes().list()).hasSize(1);
  }

  @DatabaseTest
  void blameNamesNoOneForWhatItCannotSee(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    as(
        AuditContext.user("ann"),
        audited,
        "insert into book values (4, 'A', 1), (5, 'B', 1), (6, 'C', 1)");
    Sql.execute(
        audited,
        "update book set title = 'Secret' where id = 4",
        "update book set title = 'A' where id = 4");
    AuditIntegrity.of(audited).erase(Erasure.because("request").value("Secret"));
    db.execute("update book set title = 'Behind' where id = 5");
    Sql.execute(audited, "update book set qty = 2 where id = 5");
    AuditHistory history = AuditHistory.of(audited);

    assertThat(history.row("book", 4).blame()).containsOnlyKeys(db.name("id"), db.name("qty"));
    assertThat(history.row("book", 5).blame()).containsOnlyKeys(db.name("id"), db.name("qty"));
    as(AuditContext.unaudited("repair"), audited, "update book set qty = 9 where id = 6");
    assertThat(history.row("book", 6).blame()).containsOnlyKeys(db.name("id"), db.name("title"));
  }

  @DatabaseTest
  @MysqlSuite
  void aKeyIsFoundHoweverItsValuesAreSpelt(Database db) throws SQLException {
    boolean postgres = db.is(Engine.POSTGRESQL);
    db.execute(
        "create table slot (a timestamp(6), b time, c %s, d %s, e boolean, primary key (a, b, c, d, e))"
            .formatted(
                postgres ? "numeric" : "numeric(5, 2)", postgres ? "bytea" : "varbinary(2)"));
    DataSource audited = db.wrap("tables: [slot]");
    Sql.execute(
        audited,
        "insert into slot values ('2020-01-02 03:04:00.5', '05:06:00', 1.50, "
            + (postgres ? "'\\x01ff'" : "X'01ff'")
            + ", true)");

    assertThat(
            AuditHistory.of(audited)
                .row("slot", "2020-01-02 03:04:00.500", "05:06", "1.5", "\\x01FF", "true")
                .changes()
                .list())
        .hasSize(1);
    if (!db.is(Engine.MARIADB)) {
      db.execute("create table tick (t timestamp with time zone primary key)");
      DataSource again = db.wrap("tables: [tick]");
      Sql.execute(again, "insert into tick values ('2020-01-02 03:04:00+01:00')");
      for (Object key :
          List.of("2020-01-02 03:04+01:00", OffsetDateTime.parse("2020-01-02T03:04+01:00"))) {
        assertThat(AuditHistory.of(again).row("tick", key).changes().list()).hasSize(1);
      }
    }
  }
}
