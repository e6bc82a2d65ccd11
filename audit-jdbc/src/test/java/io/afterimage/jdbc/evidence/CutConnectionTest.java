package io.afterimage.jdbc.evidence;

import static io.afterimage.jdbc.support.Engine.MARIADB;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Relay;
import io.afterimage.jdbc.support.Replay;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.junit.jupiter.api.Timeout;
import org.mariadb.jdbc.MariaDbDataSource;
import org.postgresql.ds.PGSimpleDataSource;

/** The connection is cut after any number of bytes, of requests and of answers alike. */
@OnlyOn(
    value = {MARIADB, POSTGRESQL},
    because = "embedded H2 has no connection to cut")
class CutConnectionTest {
  private static final int CUTS = 10;

  @DatabaseTest
  @Timeout(value = 1, unit = TimeUnit.HOURS, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void inATransaction(Database db) throws Exception {
    cutEverywhere(db, false, false);
  }

  @DatabaseTest
  @Timeout(value = 1, unit = TimeUnit.HOURS, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void inATransactionWithASink(Database db) throws Exception {
    cutEverywhere(db, false, true);
  }

  @DatabaseTest
  @Timeout(value = 1, unit = TimeUnit.HOURS, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void inAutocommit(Database db) throws Exception {
    cutEverywhere(db, true, false);
  }

  @DatabaseTest
  @Timeout(value = 1, unit = TimeUnit.HOURS, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void inAutocommitWithASink(Database db) throws Exception {
    cutEverywhere(db, true, true);
  }

  private static void cutEverywhere(Database db, boolean autocommit, boolean sink)
      throws Exception {
    db.execute(Bank.SETUP);
    Relay relay = Relay.to(db);
    DataSource driver = unpooled(db, relay.url());
    AuditDataSource source = db.closeLater(AuditDataSource.wrap(driver, Bank.config(sink)));
    Replay replay = Replay.start(db, Bank.TABLES);
    AtomicInteger ids = new AtomicInteger(10);
    long bytes = 0;
    // The first run also reads the catalog.
    for (int run = 0; run < 2; run++) {
      try (Connection c = source.getConnection()) {
        bytes = relay.bytesOf(() -> work(db, c, autocommit, ids.incrementAndGet()));
      }
    }
    int length = (int) bytes;
    int entriesOfARun = replay.verify().size() / 2;
    AtomicInteger failures = new AtomicInteger();

    Seeds.forEach(
        CUTS,
        random -> {
          boolean completed = false;
          try (Connection c = source.getConnection()) {
            // Half of the cuts fall near the end, where the commit is.
            relay.cutAfter(length - random.nextInt(random.nextBoolean() ? length : 120));
            work(db, c, autocommit, ids.incrementAndGet());
            completed = true;
          } catch (SQLException e) {
            assertThat(e.getSQLState()).as("%s", e).startsWith("08");
            failures.incrementAndGet();
          }
          relay.cutAfter(Long.MAX_VALUE);
          db.awaitEndOfVictims();

          int entries = replay.verify().size();
          if (completed) {
            assertThat(entries).isEqualTo(entriesOfARun);
          } else if (!autocommit) {
            assertThat(entries).isIn(0, entriesOfARun);
          }
          assertThat(db.count("outbox")).isEqualTo(sink ? db.count("audit_log") : 0);
        });

    assertThat(failures).hasPositiveValue();
  }

  private static DataSource unpooled(Database db, String url) throws SQLException {
    if (db.is(MARIADB)) {
      return new MariaDbDataSource(url);
    }
    PGSimpleDataSource driver = new PGSimpleDataSource();
    driver.setUrl(url);
    driver.setApplicationName("victim");
    return driver;
  }

  private static void work(Database db, Connection c, boolean autocommit, int id)
      throws SQLException {
    c.setAutoCommit(autocommit);
    Sql.update(c, "insert into account values (?, 0, 'c')", id);
    try (PreparedStatement cards = c.prepareStatement("insert into card values (?, ?)")) {
      Sql.bind(cards, id, id).addBatch();
      Sql.bind(cards, -id, id).addBatch();
      cards.executeBatch();
    }
    Sql.update(c, "insert into payment values (?, ?)", id, id);
    Sql.update(
        c,
        db.is(MARIADB)
            ? "update account a, bonus b set balance = balance + 1 where b.account_id = a.id"
            : "update account a set balance = balance + 1 from bonus b where b.account_id = a.id");
    Sql.update(c, "delete from account where id = ?", id);
    if (!autocommit) {
      c.commit();
    }
  }
}
