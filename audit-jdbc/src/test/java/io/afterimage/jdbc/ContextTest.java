package io.afterimage.jdbc;

import static io.afterimage.jdbc.support.Books.restocked;
import static io.afterimage.jdbc.support.Sql.failure;
import static io.afterimage.jdbc.support.Sql.refusal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.Json;
import io.afterimage.jdbc.support.Observations;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;

/** Which user, name and tags an entry gets. */
class ContextTest {
  private static final String RESTOCK = "update book set qty = qty + 1 where id = 1";

  @BeforeEach
  void createTables(Database db) throws SQLException {
    Books.create(db);
  }

  @DatabaseTest
  void scopesNestAndRestore(Database db) throws SQLException {
    Connection c = db.audited(Books.YAML);

    try (var outer = AuditContext.user("alice").name("sale").tag("a", "1").open()) {
      restock(c);
      try (var inner = AuditContext.user("bob").tag("b", "2").open()) {
        restock(c);
      }
      restock(c);
    }
    restock(c);

    assertThat(db.trail())
        .extracting(Entry::appUser, Entry::txName, entry -> Json.brief(entry.tags()))
        .containsExactly(
            tuple("alice", "sale", "{a:'1'}"),
            tuple("bob", "sale", "{a:'1',b:'2'}"),
            tuple("alice", "sale", "{a:'1'}"),
            tuple(null, null, null));
  }

  @DatabaseTest
  void anyTextIsStoredAsGiven(Database db) throws SQLException {
    String text = "O'Neil \"$$\" \\ ? ; -- \n😀 " + "x".repeat(2000);
    Connection c = db.audited(Books.YAML);

    try (var scope = AuditContext.user(text).name(text).tag(text, text).open()) {
      restock(c);
      Sql.execute(c, RESTOCK);
    }

    assertThat(db.trail())
        .extracting(
            Entry::appUser, Entry::txName, entry -> Json.parse(entry.tags()).get(text).textValue())
        .containsExactly(tuple(text, text, text), tuple(text, text, text));
  }

  @DatabaseTest
  void aPreparedStatementTakesTheContextOfEachExecution(Database db) throws SQLException {
    PreparedStatement s;
    try (var scope = AuditContext.user("preparer").open()) {
      s = db.audited(Books.YAML).prepareStatement(RESTOCK);
    }

    try (var scope = AuditContext.user("alice").open()) {
      s.executeUpdate();
    }
    try (var scope = AuditContext.user("bob").open()) {
      s.addBatch();
      s.addBatch();
      s.executeBatch();
    }
    s.executeUpdate();

    assertThat(users(db)).containsExactly("alice", "bob", "bob", null);
  }

  @DatabaseTest
  void aTransactionKeepsTheLastContextThatItSaw(Database db) throws SQLException {
    Connection c = db.audited(Books.YAML);
    c.setAutoCommit(false);

    try (var scope = AuditContext.user("alice").open()) {
      Sql.value(c, "select count(*) from book");
    }
    restock(c);
    try (var scope = AuditContext.user("bob").open()) {
      restock(c);
    }
    restock(c);
    c.commit();

    assertThat(users(db)).containsExactly("alice", "bob", "bob");
  }

  @DatabaseTest
  void nothingOutlivesTheTransactionHoweverItEnds(Database db) throws SQLException {
    Connection c = db.audited(Books.YAML);
    List<Observations.Action> endings =
        List.of(
            c::commit,
            c::rollback,
            () -> Sql.execute(c, "commit"),
            () -> Sql.execute(c, "rollback"),
            () -> c.setAutoCommit(true));

    for (Observations.Action ending : endings) {
      c.setAutoCommit(false);
      try (var scope = AuditContext.user("alice").open()) {
        Sql.execute(c, "insert into note (stars) values (default)");
      }
      ending.run();
      restock(c);
      c.setAutoCommit(true);
    }

    assertThat(db.trail())
        .filteredOn(entry -> entry.operation().equals("UPDATE"))
        .extracting(Entry::appUser)
        .hasSameSizeAs(endings)
        .containsOnlyNulls();
  }

  @DatabaseTest
  void theNextBorrowerStartsWithNoContext(Database db) throws SQLException {
    DataSource source = db.wrap(Books.YAML, pool -> pool.setMaximumPoolSize(1));
    try (Connection c = source.getConnection();
        var scope = AuditContext.user("alice").name("sale").tag("a", "1").open()) {
      c.setAutoCommit(false);
      restock(c);
    }

    Sql.execute(source, RESTOCK);

    assertThat(db.rows("select app_user, tx_name, tags from audit_log"))
        .containsExactly("null|null|null");
  }

  @DatabaseTest
  void aScopeBeatsTheSupplier(Database db) throws SQLException {
    AtomicReference<AuditContext> loggedIn = new AtomicReference<>(AuditContext.user("framework"));
    DataSource source =
        db.wrap(AuditConfig.builder().table("book").contextSupplier(loggedIn::get).build());

    Sql.execute(source, RESTOCK);
    try (var scope = AuditContext.user("alice").open()) {
      Sql.execute(source, RESTOCK);
    }
    loggedIn.set(null);
    Sql.execute(source, RESTOCK);

    assertThat(users(db)).containsExactly("framework", "alice", null);
  }

  @DatabaseTest
  void aContextCrossesThreadsOnlyWhenHandedOver(Database db) throws Exception {
    Connection c = db.audited(Books.YAML);
    ExecutorService worker = Executors.newSingleThreadExecutor();
    db.closeLater(worker::shutdown);
    Callable<Integer> task = () -> restock(c);

    try (var scope = AuditContext.user("alice").open()) {
      worker.submit(task).get();
      AuditContext.carrying(worker).submit(task).get();
      worker.submit(AuditContext.carry(task)).get();
      worker.submit(task).get();
    }

    assertThat(users(db)).containsExactly(null, "alice", "alice", null);
  }

  @DatabaseTest
  void usersWhoShareAPoolAreNeverMixedUp(Database db) throws Exception {
    DataSource source = db.wrap(Books.YAML, pool -> pool.setMaximumPoolSize(2));
    ExecutorService workers = Executors.newFixedThreadPool(6);
    db.closeLater(workers::shutdown);
    List<Callable<Integer>> tasks = new ArrayList<>();
    for (int i = 0; i < 60; i++) {
      String user = "user" + i;
      tasks.add(
          () -> {
            try (var scope = AuditContext.user(user).open();
                Connection c = source.getConnection()) {
              return Sql.update(c, "insert into note (body) values (?)", user);
            }
          });
    }

    for (Future<Integer> count : workers.invokeAll(tasks)) {
      assertThat(count.get()).isOne();
    }

    assertThat(db.trail())
        .hasSize(60)
        .allSatisfy(
            entry ->
                assertThat(entry.appUser())
                    .isEqualTo(entry.after().get(db.name("body")).textValue()));
  }

  @DatabaseTest
  void requireUserRefusesOnlyAnonymousWritesToAuditedTables(Database db) throws SQLException {
    Connection c = db.audited("{context: {require-user: true}, tables: [book]}");
    c.setAutoCommit(false);
    Sql.execute(c, "insert into note (stars) values (default)", "select * from book");

    assertThat(refusal(() -> restock(c)).getMessage())
        .containsIgnoringCase("book")
        .contains("user");
    try (var scope = AuditContext.named("no user").open()) {
      refusal(() -> Sql.execute(c, RESTOCK));
    }
    try (var scope = AuditContext.user("alice").open()) {
      restock(c);
    }
    c.commit();

    assertThat(db.changes()).containsExactly(restocked(1, 10, 11));
    assertThat(db.count("note")).isOne();
  }

  @DatabaseTest
  void requireUserRefusesABatchWhole(Database db) throws SQLException {
    PreparedStatement s =
        db.audited("{context: {require-user: true}, tables: [book]}").prepareStatement(RESTOCK);
    s.addBatch();
    s.addBatch();

    assertThat(failure(s::executeBatch).getSQLState()).isEqualTo("0A000");
    assertThat(db.value("select qty from book where id = 1")).isEqualTo("10");
  }

  @DatabaseTest
  void requireTagsRefusesWritesWithoutThemInBothCaptureModes(Database db) throws SQLException {
    Connection c =
        db.audited(
            "{context: {require-tags: [ticket, why]}, tables: {book: {}, note: {capture: trigger}}}");
    String addNote = "insert into note (stars) values (default)";

    assertThat(refusal(() -> restock(c)).getMessage()).contains("[ticket, why]");
    try (var scope = AuditContext.tagged("ticket", "T-17").tag("why", " ").open()) {
      assertThat(refusal(() -> restock(c)).getMessage()).contains("[why]");
      assertThat(refusal(() -> Sql.execute(c, addNote)).getMessage()).contains("[why]");
      assertThat(db.trail()).isEmpty();
      try (var inner = AuditContext.tagged("why", "recount").open()) {
        Sql.execute(c, RESTOCK, addNote);
      }
    }

    assertThat(db.trail()).hasSize(2);
    assertThat(db.value("select qty from book where id = 1")).isEqualTo("11");
    assertThat(db.count("note")).isOne();
  }

  private static int restock(Connection c) throws SQLException {
    return Sql.update(c, RESTOCK);
  }

  private static List<String> users(Database db) throws SQLException {
    return db.trail().stream().map(Entry::appUser).toList();
  }
}
