package io.afterimage.jdbc.evidence;

import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.MARIADB;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.Moment;
import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.integrity.Erasure;
import io.afterimage.jdbc.integrity.SealKey;
import io.afterimage.jdbc.integrity.Verification;
import io.afterimage.jdbc.queue.AuditQueue;
import io.afterimage.jdbc.replica.Replica;
import io.afterimage.jdbc.report.AuditReport;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.io.IOException;
import java.io.Writer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Map;
import javax.sql.DataSource;
import org.h2.tools.Server;

/**
 * The readers, in a {@link ChildJvm} whose heap is smaller than the large rows together. Small rows
 * come first, so that no reader can guess a page's size from the page before. These tests are slow,
 * so one whose code the engines share does not run on all of them.
 */
@OnlyOn(
    value = {Engine.H2, Engine.MARIADB, Engine.POSTGRESQL},
    before = 18,
    because = "these tests are slow, and one PostgreSQL version shows the driver's use of the heap")
class LargeRowsTest {
  private static final int SMALL = 520;
  private static final int LARGE = Integer.getInteger("afterimage.large.rows", 140);
  private static final int HEAP_MEGABYTES = Integer.getInteger("afterimage.large.heap", 40);
  private static final int CHARACTERS = 300_000;
  private static final int ROWS = SMALL + LARGE;
  private static final String ALL = SMALL + " small, " + LARGE + " large";

  private static final String PLAIN = "tables: [shelf, doc]";
  private static final String FEEDS =
      """
      tables:
        shelf:
        doc:
          change-table:
      subscriptions:
        copy: {by: transaction}
      """;
  private static final String WITH_SNAPSHOT = FEEDS + "  rows: {snapshot: true}";

  @DatabaseTest
  @OnlyOn(
      value = {MARIADB, POSTGRESQL},
      before = 18,
      because =
          "it is slow: entriesAndLiveRowsOfH2 covers H2, and PostgreSQL's versions share the readers")
  void historyAndIntegrity(Database db) throws Exception {
    String url = create(db);
    db.execute("insert into shelf values (1)", insertDocs(db));

    try (ChildJvm child = start(db, Reviewer.class, url)) {
      assertThat(child.await("baseline: ")).isEqualTo("" + ROWS);
      assertThat(child.await("history: ")).isEqualTo(ALL);
      assertThat(child.await("as of: ")).isEqualTo(ALL);
      assertThat(Long.parseLong(child.await("sealed: "))).isGreaterThan(ROWS);
      assertThat(child.await("erased: ")).isEqualTo("" + ROWS);
      assertThat(child.await("verified: ")).isEqualTo(ROWS + " entries, []");
      assertThat(child.await("purged: ")).isEqualTo("" + ROWS);
    }
  }

  @DatabaseTest
  @OnlyOn(
      value = {MARIADB, POSTGRESQL},
      before = 18,
      because =
          "it is slow: entriesAndLiveRowsOfH2 covers H2, and PostgreSQL's versions share the readers")
  void theQueueAndTheReplica(Database db) throws Exception {
    String url = create(db);
    String copy = create(db.sibling());
    write(db.url(), FEEDS, "insert into shelf values (1)", insertDocs(db));

    try (ChildJvm child = start(db, Subscriber.class, url, copy)) {
      assertThat(child.await("replicated: ")).isEqualTo("2");
      assertThat(child.await("erased from the change table: ")).isEqualTo("" + ROWS);
      assertThat(child.await("claimed: ")).isEqualTo(ALL);
    }
    requireDocs(copy);
  }

  /** An undo comes to the children first, and has to put them off until their parent is back. */
  @DatabaseTest
  @OnlyOn(
      value = POSTGRESQL,
      before = 18,
      because = "it is slow, and the undo's code is the same for all engines")
  void undoingACascade(Database db) throws Exception {
    String url = create(db);
    db.execute("insert into shelf values (1)", insertDocs(db));
    write(db.url(), PLAIN, "delete from shelf");

    try (ChildJvm child = start(db, Undoer.class, url)) {
      assertThat(child.await("undone: ")).isEqualTo(ALL);
    }
    requireDocs(url);
  }

  @DatabaseTest
  @OnlyOn(value = H2, because = "historyAndIntegrity covers the other engines")
  void entriesAndLiveRowsOfH2(Database db) throws Exception {
    String url = create(db);
    write(db.url(), PLAIN, "insert into shelf values (1)", insertDocs(db));

    try (ChildJvm child = start(db, Verifier.class, url)) {
      assertThat(child.await("verified: "))
          .isEqualTo((ROWS + 1) + " entries and " + (ROWS + 1) + " rows, []");
    }
  }

  /** The rows are written before their change table can be made, and are copied into it later. */
  @DatabaseTest
  @OnlyOn(
      value = {MARIADB, POSTGRESQL},
      before = 18,
      because =
          "it is slow: entriesAndLiveRowsOfH2 covers H2, and PostgreSQL's versions share the readers")
  void aSinkAndAChangeTableThatIsFilledLate(Database db) throws Exception {
    String url = create(db);
    db.execute("drop table doc", "insert into shelf values (1)");

    try (ChildJvm child = start(db, Loader.class, url, docTable(db), insertDocs(db))) {
      assertThat(child.await("in the sink: ")).isEqualTo(ALL);
      assertThat(child.await("in the change table: ")).isEqualTo("" + ROWS);
    }
  }

  /**
   * Makes the tables, and returns a URL for the child. H2 stays in this JVM, since its own cache of
   * such rows outgrows the child's heap.
   */
  private static String create(Database db) throws SQLException {
    String url = db.url();
    if (db.is(H2)) {
      Server server = Server.createTcpServer("-tcpPort", "0").start();
      db.<AutoCloseable>closeLater(server::stop);
      url = url.replace("jdbc:h2:", "jdbc:h2:tcp://127.0.0.1:" + server.getPort() + "/");
    }
    try (Connection c = DriverManager.getConnection(url)) {
      Sql.execute(c, "create table shelf (id int primary key)", docTable(db));
    }
    return url;
  }

  private static ChildJvm start(Database db, Class<?> main, String... arguments)
      throws IOException {
    return db.closeLater(new ChildJvm(HEAP_MEGABYTES, main, arguments));
  }

  private static String docTable(Database db) {
    return "create table doc (id int primary key, shelf_id int, body %s, foreign key (shelf_id) references shelf (id) on delete cascade)"
        .formatted(db.is(MARIADB) ? "longtext" : "varchar");
  }

  private static String insertDocs(Database db) {
    return "insert into doc select x, 1, concat(x, repeat('x', case when x > %s then %s else 10 end)) from %s"
        .formatted(SMALL, CHARACTERS, db.series(1, ROWS));
  }

  private static void requireDocs(String url) throws SQLException {
    try (Connection c = DriverManager.getConnection(url)) {
      String intact =
          "select count(*) from doc where body = concat(id, repeat('x', case when id > %s then %s else 10 end))";
      assertThat(Sql.value(c, intact.formatted(SMALL, CHARACTERS))).isEqualTo("" + ROWS);
    }
  }

  private static void write(String url, String yaml, String... statements) throws SQLException {
    try (HikariDataSource pool = pool(url);
        var scope = AuditContext.user("ann").open()) {
      Sql.execute(AuditDataSource.wrap(pool, Database.config(yaml)), statements);
    }
  }

  private static HikariDataSource pool(String url) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setMinimumIdle(1);
    pool.setMaximumPoolSize(3);
    return pool;
  }

  /** Counts the rows of doc that a reader has given. */
  private static final class Docs {
    private int small;
    private int large;

    void add(Map<String, ?> row) {
      if (row.get(row.containsKey("body") ? "body" : "BODY") instanceof String body) {
        small += body.length() < CHARACTERS ? 1 : 0;
        large += body.length() < CHARACTERS ? 0 : 1;
      }
    }

    @Override
    public String toString() {
      return small + " small, " + large + " large";
    }
  }

  static final class Reviewer {
    public static void main(String[] arguments) throws Exception {
      DataSource db = AuditDataSource.wrap(pool(arguments[0]), Database.config(PLAIN));
      AuditHistory history = AuditHistory.of(db);
      try (var scope = AuditContext.user("ann").open()) {
        System.out.println("baseline: " + history.baseline("doc"));
      }
      Docs entries = new Docs();
      history.changes().forEach(change -> entries.add(change.after()));
      System.out.println("history: " + entries);
      Docs rows = new Docs();
      history.tableAsOf("doc", Moment.at(Instant.now()), rows::add);
      System.out.println("as of: " + rows);

      AuditIntegrity integrity = AuditIntegrity.of(db).withKey(SealKey.secret(new byte[32]));
      AuditIntegrity.Sealing sealing = integrity.seal();
      System.out.println("sealed: " + sealing.sealed());
      System.out.println(
          "erased: " + integrity.erase(Erasure.because("asked").user("ann")).entries());
      Verification result =
          AuditReport.of(history.changes(), "All changes", () -> integrity.verify(sealing.digest()))
              .writeTo(Writer.nullWriter());
      System.out.println("verified: " + result.entries() + " entries, " + result.findings());
      System.out.println("purged: " + integrity.purgeBefore(Instant.now()).removed());
    }
  }

  static final class Verifier {
    public static void main(String[] arguments) throws Exception {
      Verification result = AuditIntegrity.of(pool(arguments[0]), Database.config(PLAIN)).verify();
      System.out.printf(
          "verified: %s entries and %s rows, %s%n",
          result.entries(), result.rows(), result.findings());
    }
  }

  static final class Subscriber {
    public static void main(String[] arguments) throws Exception {
      DataSource db = AuditDataSource.wrap(pool(arguments[0]), Database.config(WITH_SNAPSHOT));
      try (HikariDataSource copy = pool(arguments[1])) {
        System.out.println("replicated: " + Replica.of(db, "copy", copy).consumer().drain());
      }
      // While the snapshot waits in the queue, an erasure has to read that too.
      Erasure.Result erased = AuditIntegrity.of(db).erase(Erasure.because("asked").user("ann"));
      System.out.println("erased from the change table: " + erased.changeTableRows());
      Docs docs = new Docs();
      AuditQueue.of(db)
          .subscription("rows")
          .eachClaim(claim -> claim.messages().forEach(message -> docs.add(message.after())))
          .batchSize(500)
          .drain();
      System.out.println("claimed: " + docs);
    }
  }

  static final class Loader {
    public static void main(String[] arguments) throws Exception {
      Docs docs = new Docs();
      AuditConfig config =
          Database.config("check-tables: deferred\ntables: {doc: {change-table: }}").toBuilder()
              .sink((c, entries) -> entries.forEach(entry -> docs.add(entry.after())))
              .build();
      AuditDataSource db = AuditDataSource.wrap(pool(arguments[0]), config);
      Sql.execute(db, arguments[1], arguments[2]);
      System.out.println("in the sink: " + docs);
      db.checkTables();
      try (Connection c = db.getConnection()) {
        System.out.println(
            "in the change table: " + Sql.value(c, "select count(*) from doc_changes"));
      }
    }
  }

  static final class Undoer {
    public static void main(String[] arguments) throws Exception {
      Docs docs = new Docs();
      try (HikariDataSource pool = pool(arguments[0])) {
        AuditHistory history = AuditHistory.of(AuditDataSource.wrap(pool, Database.config(PLAIN)));
        history
            .revert(history.changes().first().orElseThrow().entry().txId())
            .apply(step -> docs.add(step.after()));
      }
      System.out.println("undone: " + docs);
    }
  }
}
