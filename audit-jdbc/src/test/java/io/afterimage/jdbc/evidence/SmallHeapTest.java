package io.afterimage.jdbc.evidence;

import static io.afterimage.jdbc.support.Engine.MARIADB;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import io.afterimage.AuditConfig;
import io.afterimage.AuditEntry;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Work whose entries are far larger than the heap of the {@link ChildJvm} that does it. */
@OnlyOn(
    value = {Engine.H2, Engine.MARIADB, Engine.POSTGRESQL},
    before = 18,
    because = "these tests are slow, and one PostgreSQL version shows the driver's use of the heap")
class SmallHeapTest {
  private static final int STATEMENTS = 5_000;
  // Little more than the JVM and the driver need, so that a few dozen bytes for each row are too
  // many.
  private static final int HEAP_MEGABYTES = 24;
  // Many statements also fill the caches of scanned text and of plans.
  private static final int HEAP_MEGABYTES_WITH_CACHES = 64;

  private static final String ITEM =
      "create table item (id int primary key, qty int, note varchar(4000))";
  private static final String PART =
      "create table part (id int primary key, item_id int references item (id) on delete cascade, note varchar(200))";

  @DatabaseTest
  @OnlyOn(
      value = {Engine.MARIADB, Engine.POSTGRESQL},
      before = 18,
      because = "in-memory H2 would itself fill the heap; it is slow, so one PostgreSQL is enough")
  @Timeout(value = 5, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void oneUpdateOfManyRows(Database db) throws Exception {
    db.execute(
        ITEM, PART, "insert into item select i, 0, 'note' from generate_series(1, 330000) i");

    assertThat(run(db, db.url(), "update item set qty = qty + 1", 1))
        .isEqualTo("330000 rows, 330000 entries");
    assertThat(
            db.value(
                "select count(distinct row_key%s), count(*) from audit_log"
                    .formatted(db.is(MARIADB) ? "" : " collate \"C\"")))
        .isEqualTo("330000|330000");
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.MARIADB, Engine.POSTGRESQL},
      before = 18,
      because = "in-memory H2 would itself fill the heap; it is slow, so one PostgreSQL is enough")
  @Timeout(value = 5, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aDeleteThatCascadesToManyChildren(Database db) throws Exception {
    db.execute(
        ITEM,
        PART,
        "insert into item values (1, 0, null)",
        "insert into part select i, 1, repeat('x', 200) from generate_series(1, 100000) i");

    assertThat(run(db, db.url(), "delete from item", 1)).isEqualTo("1 rows, 100001 entries");
    assertThat(db.count("audit_log where operation = 'DELETE'")).isEqualTo(100_001);
    assertThat(db.count("part")).isZero();
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.MARIADB,
      because = "only on MariaDB do an insert's rows come back to the client")
  @Timeout(value = 5, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void anInsertWhoseRowsComeBackToTheClient(Database db) throws Exception {
    db.execute(ITEM, PART);

    assertThat(
            run(
                db,
                db.url(),
                "insert into item select x, 0, repeat('x', 2000) from " + db.series(1, 17_000),
                1))
        .isEqualTo("17000 rows, 17000 entries");
  }

  @DatabaseTest
  @OnlyOn(
      value = {Engine.H2, Engine.MARIADB, Engine.POSTGRESQL},
      before = 18,
      because =
          "it is slow, and PostgreSQL's versions differ only in the SQL that runs on the server")
  @Timeout(value = 5, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void manyStatementsInOneTransaction(Database db, @TempDir Path directory) throws Exception {
    String url =
        db.is(Engine.H2) ? "jdbc:h2:" + directory.resolve("items") + ";CACHE_SIZE=2048" : db.url();
    try (Connection c = DriverManager.getConnection(url)) {
      Sql.execute(c, ITEM, PART);
    }

    // Each text is new, so that no cache may keep them all.
    String insert = "insert into item values (#, 0, '" + "x".repeat(4_000) + "')";
    assertThat(run(db, url, insert, STATEMENTS)).isEqualTo("5000 rows, 5000 entries");

    try (Connection c = DriverManager.getConnection(url)) {
      assertThat(
              Sql.value(
                  c,
                  "select count(*), count(distinct tx_id), count(distinct statement_id) from audit_log"))
          .isEqualTo("5000|1|5000");
    }
  }

  private static String run(Database db, String url, String write, int times) throws IOException {
    int heap = times == 1 ? HEAP_MEGABYTES : HEAP_MEGABYTES_WITH_CACHES;
    try (ChildJvm child =
        db.closeLater(new ChildJvm(heap, Application.class, url, write, "" + times))) {
      return child.await("done: ");
    }
  }

  /** Runs a write once in autocommit, or several times in a transaction with # as a counter. */
  static final class Application {
    private static long entries;
    private static long lastId;

    public static void main(String[] arguments) throws SQLException {
      int times = Integer.parseInt(arguments[2]);
      AuditConfig config =
          AuditConfig.builder()
              .table("item")
              .table("part")
              .sink((c, some) -> some.forEach(Application::count))
              .build();
      long rows = 0;
      try (HikariDataSource pool = new HikariDataSource()) {
        pool.setJdbcUrl(arguments[0]);
        pool.setMaximumPoolSize(2);
        try (Connection c = AuditDataSource.wrap(pool, config).getConnection()) {
          c.setAutoCommit(times == 1);
          for (int i = 0; i < times; i++) {
            rows += Sql.update(c, arguments[1].replace("#", "" + i));
          }
          if (times > 1) {
            c.commit();
          }
        }
      }
      System.out.println("done: " + rows + " rows, " + entries + " entries");
    }

    private static void count(AuditEntry entry) {
      if (entry.id() <= lastId) {
        throw new IllegalStateException("Entry " + entry.id() + " came after " + lastId);
      }
      lastId = entry.id();
      entries++;
    }
  }
}
