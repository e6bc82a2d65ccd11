package io.afterimage.jdbc.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.AuditEntry;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.Moment;
import io.afterimage.jdbc.history.Undo;
import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.integrity.Erasure;
import io.afterimage.jdbc.integrity.Purge;
import io.afterimage.jdbc.integrity.SealKey;
import io.afterimage.jdbc.integrity.Verification;
import io.afterimage.jdbc.job.JobLog;
import io.afterimage.jdbc.queue.AuditQueue;
import io.afterimage.jdbc.replica.Replica;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOnMysql;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;

/**
 * The features beyond the write path. Each test checks much, because an emulated server is slow.
 */
@MysqlSuite
@OnlyOnMysql(because = "it tests where MySQL differs from MariaDB")
class MysqlFeaturesTest {
  private static final SealKey KEY = SealKey.secret("a secret of some length".getBytes(UTF_8));
  private static final String ITEM =
      """
      create table item (id int primary key, price decimal(40, 2), ratio double, weight float, name varchar(40), doc json,
        flags bit(9), made year, size enum('s', 'm'), data varbinary(4), span time(2), seen timestamp(3) null, place point)""";
  private static final String INSERT_ITEM =
      """
      insert into item values (1, 12345678901234567890123456.50, 1.7976931348623157e308, 0.1, concat('😀,"price":7', char(92, 31)),
        '{"b": [1.5, "x"], "a": null}', b'100000001', 0, 'm', x'00ff', '-100:00:00.25', '2025-10-26 02:30:00.25', point(1, 2))""";
  private static final String VALUES =
      "id, price, ratio, weight, name, doc, flags + 0, made + 0, size, hex(data), concat(span), unix_timestamp(seen), hex(place)";

  @DatabaseTest
  void valuesPassExactlyThroughEveryFeatureUnderProxyCapture(Database db) throws Exception {
    passValuesThroughEveryFeature(db, "proxy");
  }

  @DatabaseTest
  void valuesPassExactlyThroughEveryFeatureUnderTriggerCapture(Database db) throws Exception {
    passValuesThroughEveryFeature(db, "trigger");
  }

  private static void passValuesThroughEveryFeature(Database db, String capture) throws Exception {
    Database copy = db.sibling();
    db.execute(ITEM, "insert into item (id) values (2)");
    copy.execute(ITEM);
    String settings = "set time_zone = '+05:00', sql_require_primary_key = 1";
    DataSource audited =
        db.wrap(
            """
            capture: %s
            tables: {item: {change-table: {values: new, metadata: [tx-order]}}}
            subscriptions: {prices: {when-changed: [price], snapshot: true}, copy: {by: transaction, snapshot: true}}
            """
                .formatted(capture),
            pool -> pool.setConnectionInitSql(settings));
    AuditHistory history = AuditHistory.of(audited);
    assertThat(history.baseline("item")).isOne();

    Sql.execute(audited, INSERT_ITEM);
    String inserted = db.value("select " + VALUES + " from item where id = 1");
    try (Connection c = audited.getConnection()) {
      c.setAutoCommit(false);
      Sql.execute(
          c,
          // As doubles, the two prices are the same.
          "update item set price = price + 0.01 where id = 1",
          "update item set doc = json_object('n', 12.50), ratio = 5e-324 where id = 1",
          "update item set price = 12.50 where id = 2");
      c.commit();
    }
    List<Entry> entries = db.trail();

    assertThat(db.value("select " + VALUES + " from item_changes where operation$ = 'INSERT'"))
        .isEqualTo(inserted);
    // A JSON column that is filled from text would make 12.5 of it.
    assertThat(db.rows("select tx_order$, price, overflow$ from item_changes order by entry_id$"))
        .containsExactly(
            "1|12345678901234567890123456.50|null",
            "1|12345678901234567890123456.51|null",
            "2|12345678901234567890123456.51|{\"doc\":\"{\\\"n\\\": 12.50}\"}",
            "3|12.50|null");
    // The snapshot's message gets its ordering key in Java, and the others theirs in SQL.
    assertThat(
            db.rows(
                "select count(*) from audit_log_queue where subscription = 'prices' group by lane"))
        .containsExactly("2", "2");
    List<AuditEntry> messages = new ArrayList<>();
    AuditQueue.of(audited).subscription("prices").eachMessage(messages::add).drain();
    assertThat(messages)
        .extracting(it -> it.operation() + it.rowKey())
        .containsExactlyInAnyOrder("SNAPSHOT[2]", "INSERT[1]", "UPDATE[1]", "UPDATE[2]");
    assertThat(messages).allMatch(it -> Math.max(Math.abs(it.id()), it.txId()) < 1L << 53);

    Entry update = entries.get(2);
    assertThat(history.row("item", 1).asOf(Moment.beforeEntry(update.id())).orElseThrow())
        .containsEntry("doc", "{\"a\": null, \"b\": [1.5, \"x\"]}");
    history.revert(update.txId()).apply();
    assertThat(db.value("select " + VALUES + " from item where id = 1")).isEqualTo(inserted);

    Replica.of(audited, "copy", copy.pool(pool -> pool.setConnectionInitSql(settings)))
        .changeTable("item", options -> {})
        .consumer()
        .drain();
    assertThat(copy.rows("select " + VALUES + " from item"))
        .isEqualTo(db.rows("select " + VALUES + " from item"));
    assertThat(copy.value("select " + VALUES + " from item_changes where operation$ = 'INSERT'"))
        .isEqualTo(inserted);

    AuditIntegrity integrity = AuditIntegrity.of(audited).withKey(KEY);
    assertThat(integrity.verify(integrity.seal().digest()).findings()).isEmpty();
  }

  @DatabaseTest
  void aChangeTableOverflowsExactlyAndThenFollowsItsSource(Database db) throws SQLException {
    db.execute("create table item (id int primary key, price decimal(4, 1), name varchar(9))");
    String yaml =
        "catalog-check-interval: 0\ntables: {item: {change-table: {values: new, options: 'PARTITION BY KEY (id) PARTITIONS 2'}}}\n";
    db.wrap(yaml);
    db.execute("alter table item modify price decimal(30, 3), add tax decimal(4, 2) first");
    DataSource validating = db.wrap(yaml + "trail: {ddl: validate}");

    Sql.execute(
        validating,
        "insert into item values (0.10, 1, 12345678901234567890.120, ',\"tax\":1'), (0, 2, 1.5, '')");
    Sql.execute(db.wrap(yaml), "update item set name = 'x' where id = 1");

    assertThat(db.rows("select tax, price, name, overflow$ from item_changes order by entry_id$"))
        .containsExactly(
            "null|null|,\"tax\":1|{\"tax\":0.10,\"price\":12345678901234567890.120}",
            "null|1.500||{\"tax\":0.00}",
            "0.10|12345678901234567890.120|x|null");
  }

  @DatabaseTest
  void thePrintedGrantsSufficeForEachKindOfUser(Database db) throws Exception {
    Books.create(db);
    Database.User application = db.createUser();
    Database.User maintainer = db.createUser();
    Database.User auditor = db.createUser();
    String yaml =
        """
        trail: {ddl: validate}
        tables: {book: {capture: trigger, change-table: true}, note: {mask: [stars]}}
        subscriptions: {out: {tables: [book]}}
        """;
    AuditConfig config = Database.config(yaml);
    db.runScript(
        AuditSetup.of(db.pool(), config)
            .grantingTo(application.name())
            .grantingMaintenanceTo(maintainer.name())
            .grantingReadingTo(auditor.name())
            .script());
    db.execute(
        "grant select, insert, update, delete on book to " + application.name(),
        "grant select, insert, update, delete on note to " + application.name());

    DataSource audited = db.wrap(yaml, pool -> pool.setJdbcUrl(application.url()));
    JobLog.of(audited)
        .run(
            "load",
            job ->
                Sql.execute(
                    audited,
                    "update book set title = 'By Ann Smith' where id = 1",
                    "update book set title = 'Dune' where id = 1",
                    "insert into note (body) values ('a')"));
    assertThat(JobLog.of(audited).latest(1).get(0).updated()).isEqualTo(2);
    assertThat(AuditQueue.of(audited).subscription("out").eachMessage(it -> {}).drain())
        .isEqualTo(2);
    assertThat(AuditSetup.of(poolOf(db, application), config).userMayAlterTrail()).isFalse();

    AuditIntegrity maintenance = AuditIntegrity.of(poolOf(db, maintainer), config).withKey(KEY);
    maintenance.seal();
    maintenance.erase(Erasure.because("request").value("Ann Smith"));
    assertThat(db.count("audit_log where concat(old_row, new_row) like '%Ann%'")).isZero();
    assertThat(db.rows("select title from book_changes"))
        .hasSize(4)
        .noneMatch(it -> it.contains("Ann"));
    maintenance.purge(Purge.olderThan(Duration.ZERO).table("book").withChangeTables().force());
    assertThat(db.count("book_changes")).isZero();

    Verification verification =
        AuditIntegrity.of(poolOf(db, auditor), config)
            .withKey(KEY)
            .verify(maintenance.seal().digest());
    assertThat(verification.findings()).isEmpty();
    assertThat(verification.entries()).isOne();
    assertThat(verification.unchecked()).anyMatch(it -> it.contains("does not show to this user"));

    String privilege = "TRIGGER ON `" + db.schema() + "`.*";
    db.execute("revoke " + privilege + " from " + application.name());
    assertThat(
            Sql.failure(() -> db.wrap(yaml, pool -> pool.setJdbcUrl(application.url())))
                .getMessage())
        .contains("Grant it " + privilege);
    Undo undo = AuditHistory.of(poolOf(db, application), config).revert(db.trail().get(0).txId());
    assertThat(Sql.failure(undo::apply).getMessage()).contains("Grant it " + privilege);
    db.execute(
        "grant " + privilege + " to " + auditor.name(),
        "grant " + auditor.name() + " to " + application.name(),
        "set default role all to " + application.name());
    assertThat(AuditSetup.of(poolOf(db, application), config).faults()).isEmpty();
  }

  private static DataSource poolOf(Database db, Database.User user) {
    return db.pool(pool -> pool.setJdbcUrl(user.url()));
  }

  @DatabaseTest
  void eventsAndEntriesNeverShareAnId(Database db) throws SQLException {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    try (Connection c = audited.getConnection()) {
      // So it looks on a replica, which never saw the event's id being drawn.
      addEvent(db, 1000);
      Sql.execute(c, "do last_insert_id(77)");
      writeUnaudited(c);
      assertThat(db.count("audit_log_event where kind = 'UNAUDITED' and id > 1000")).isOne();

      addEvent(db, 2000);
      try (Connection fresh = audited.getConnection()) {
        assertThat(Sql.value(fresh, "select last_insert_id(), @@innodb_lock_wait_timeout"))
            .isEqualTo(db.value("select 0, @@global.innodb_lock_wait_timeout"));
        Sql.execute(fresh, "update book set qty = 1 where id = 2");
      }
      assertThat(db.count("audit_log where id > 2000")).isOne();

      c.setAutoCommit(false);
      Sql.execute(c, "update book set qty = 2 where id = 1");
      writeUnaudited(c);
      // The open transaction holds up no other writer.
      Sql.execute(
          audited, "set innodb_lock_wait_timeout = 1", "update book set qty = 2 where id = 2");

      // This locks the end of the trail, where another connection would draw an event's id.
      Sql.execute(c, "savepoint s", "update book set qty = 3 where id = 1", "rollback to s");
      writeUnaudited(c);
      c.commit();
      assertThat(Sql.value(c, "select last_insert_id()")).isEqualTo("77");
    }
    assertThat(db.count("audit_log_event where kind = 'UNAUDITED'")).isEqualTo(3);
    assertThat(db.count("audit_log")).isEqualTo(3);
    assertThat(db.count("audit_log join audit_log_event using (id)")).isZero();

    addEvent(db, 3000);
    db.wrap(Books.YAML);
    assertThat(Long.parseLong(db.nextId())).isGreaterThan(3000);
  }

  private static void addEvent(Database db, long id) throws SQLException {
    db.execute("insert into audit_log_event (id, kind, detail) values (" + id + ", 'DDL', '-')");
  }

  private static void writeUnaudited(Connection c) throws SQLException {
    try (var scope = AuditContext.unaudited("repair").open()) {
      Sql.execute(c, "update book set qty = qty + 1 where id = 3");
    }
  }
}
