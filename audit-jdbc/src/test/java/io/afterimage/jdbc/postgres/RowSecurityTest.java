package io.afterimage.jdbc.postgres;

import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditConfig;
import io.afterimage.AuditEntry;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.integrity.Erasure;
import io.afterimage.jdbc.integrity.SealKey;
import io.afterimage.jdbc.queue.AuditQueue;
import io.afterimage.jdbc.support.Await;
import io.afterimage.jdbc.support.ClientTools;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;

/** The trail shows a role no row that a table's policies keep from it. */
@OnlyOn(value = POSTGRESQL, because = "only PostgreSQL has row-level security")
class RowSecurityTest {
  private static final String TABLES =
      "tables: {invoice: {change-table: true}, book: {change-table: true}}";
  private static final String QUEUES =
      "subscriptions: {everything: {snapshot: true}, books: {tables: [book]}}";
  private static final String YAML = "{" + TABLES + ", " + QUEUES + "}";
  private static final String SECURE = "alter table invoice enable row level security";
  private static final String TABLES_IN_TRAIL = "select table_name from audit_log order by id";
  private static final String[] WRITES = {
    "set app.tenant = 'b'",
    "insert into invoice values (2, 'b', 'of b')",
    "set app.tenant = 'a'",
    "insert into invoice values (1, 'a', 'of a')",
    "insert into book values (1)"
  };

  private Database db;
  private Database.User app;

  @BeforeEach
  void createTables(Database database) throws SQLException {
    db = database;
    app = db.createUser();
    db.execute(
        "alter default privileges grant all on tables to " + app.name(),
        "alter default privileges grant all on sequences to " + app.name(),
        "create table book (id int primary key)",
        "create table invoice (id int primary key, tenant text, note text)",
        "create policy tenant on invoice using (tenant = current_setting('app.tenant', true))");
  }

  @DatabaseTest
  void aRoleWithDefaultPrivilegesReadsOnlyOtherTablesEntries() throws Exception {
    db.execute(SECURE, "insert into invoice values (3, 'b', 'in the snapshot')");
    for (String capture : List.of("proxy", "trigger")) {
      db.wrap("{capture: %s, %s, %s}".formatted(capture, TABLES, QUEUES));
      Sql.execute(
          wrapAs(
              app,
              "{capture: %s, trail: {ddl: validate}, %s, %s}".formatted(capture, TABLES, QUEUES)),
          WRITES);

      assertThat(rowsFor(app, TABLES_IN_TRAIL)).as(capture).containsOnly("book");
      assertThat(rowsFor(app, "select id from book_changes")).containsOnly("1");
      assertThat(rowsFor(app, "select note from invoice_changes")).isEmpty();
      assertNamesTheGrant(
          app, () -> rowsFor(app, "select snapshot_row from audit_log_queue where entry_id < 0"));
      assertThat(db.rows("select note from invoice_changes")).contains("of a", "of b");
      db.execute("delete from invoice where id < 3", "delete from book");
    }
  }

  @DatabaseTest
  void aTrailWithoutSuchATableHasNoPolicies() throws SQLException {
    db.execute(
        "create table unaudited (id int)", "alter table unaudited enable row level security");
    Sql.execute(db.wrap(YAML), WRITES);

    assertThat(db.rows("select relname from pg_class where relrowsecurity"))
        .containsExactly("unaudited");
    assertThat(rowsFor(app, TABLES_IN_TRAIL)).hasSize(3);
  }

  @DatabaseTest
  void theOwnerReadsAndDumpsEverythingUntilThePolicyIsForced() throws Exception {
    letTheApplicationOwnEverything();
    db.execute(SECURE);
    Sql.execute(wrapAs(app, "{capture: trigger, " + TABLES + "}"), WRITES);
    assertThat(rowsFor(app, TABLES_IN_TRAIL)).hasSize(3);
    // The test server of 18 may come without pg_dump.
    if (db.version() < 18) {
      Database copy = db.sibling();
      ClientTools.load(
          copy.url(),
          ClientTools.dump(db.url(), "--role=" + app.name(), "--no-owner", "--no-privileges"));
      assertThat(copy.count("audit_log")).isEqualTo(3);
      assertThat(copy.count("pg_policies where tablename = 'audit_log'")).isEqualTo(2);
    }

    db.execute("alter table invoice force row level security");
    AuditDataSource audited =
        wrapAs(app, "{capture: trigger, " + TABLES + ", subscriptions: {out: }}");
    Sql.execute(audited, "set app.tenant = 'a'", "delete from invoice", "truncate book");
    Sql.failure(() -> Sql.execute(audited, "truncate invoice"));

    assertThat(rowsFor(app, TABLES_IN_TRAIL)).containsExactly("book", "book");
    assertThat(rowsFor(app, "select note from invoice_changes")).isEmpty();
    assertThat(db.count("invoice_changes")).isEqualTo(3);
    assertThat(db.count("audit_log_queue")).isEqualTo(2);

    wrapAs(app, "{capture: trigger, " + TABLES + ", subscriptions: {out: false}}");
    assertThat(db.count("audit_log_queue")).isZero();
  }

  @DatabaseTest
  void aPolicyThatComesLaterCoversEarlierEntriesAlsoWithoutDdlRights() throws Exception {
    AuditSetup.of(db.pool(), Database.config(YAML)).install();
    Sql.execute(
        wrapAs(
            app,
            "{trail: {ddl: validate}, catalog-check-interval: 20ms, %s, %s}"
                .formatted(TABLES, QUEUES)),
        WRITES);

    db.execute(SECURE);

    Await.until(
        "the entries are hidden", () -> rowsFor(app, TABLES_IN_TRAIL).equals(List.of("book")));
    assertThat(rowsFor(app, "select note from invoice_changes")).isEmpty();
  }

  @DatabaseTest
  void checkReportsATrailThatIsNotYetProtected() throws SQLException {
    db.wrap(YAML).close();
    AuditSetup setup = AuditSetup.of(db.pool(), Database.config(YAML));
    db.execute(SECURE);
    assertThat(setup.faults()).singleElement().asString().contains("row-level security");
    setup.install();
    assertThat(setup.faults()).isEmpty();
  }

  @DatabaseTest
  void entriesStayHiddenWhenTheTableIsRenamedDroppedOrReplaced() throws SQLException {
    db.execute(SECURE);
    Sql.execute(db.wrap(YAML), WRITES);
    for (String ddl :
        List.of(
            "alter table invoice rename to bill",
            "drop table bill",
            "create table invoice (id int primary key, tenant text, note text)")) {
      db.execute(ddl);
      assertThat(rowsFor(app, TABLES_IN_TRAIL)).as(ddl).containsExactly("book");
      assertThat(rowsFor(app, "select note from invoice_changes")).as(ddl).isEmpty();
    }
  }

  @DatabaseTest
  void aChangeTableThatIsNoLongerFilledAndEachPartitionAreCovered() throws SQLException {
    Sql.execute(
        db.wrap(
            "tables: {invoice: {change-table: {options: 'partition by list (tenant)'}}, book: }"),
        WRITES);
    db.wrap("tables: [invoice]");
    db.execute(SECURE);
    db.wrap("tables: [invoice]");

    assertThat(db.count("invoice_changes_default")).isEqualTo(2);
    assertThat(rowsFor(app, "select note from invoice_changes")).isEmpty();
    assertThat(rowsFor(app, "select note from invoice_changes_default")).isEmpty();
  }

  @DatabaseTest
  void aTenantReadsItsOwnEntriesThroughAPolicy() throws SQLException {
    db.execute(SECURE);
    AuditDataSource audited = db.wrap(YAML);
    db.execute(
        "create policy own on audit_log for select using (table_name = 'invoice'"
            + " and coalesce(old_row, new_row) ->> 'tenant' = current_setting('app.tenant', true)"
            + " and coalesce(new_row, old_row) ->> 'tenant' = current_setting('app.tenant', true))");
    try (Connection c = audited.getConnection()) {
      Sql.execute(c, "set role " + app.name());
      Sql.execute(c, WRITES);

      assertThat(
              Sql.rows(c, "select new_row ->> 'note' from audit_log where table_name = 'invoice'"))
          .containsExactly("of a");
      Sql.execute(c, "delete from audit_log", "reset role");
    }
    assertThat(db.rows(TABLES_IN_TRAIL)).containsExactly("invoice", "invoice");
  }

  @DatabaseTest
  void aSinkGetsItsStatementsEntriesAndNoSessionGetsAnothers() throws SQLException {
    db.execute(SECURE);
    db.wrap("tables: [invoice, book]");
    List<AuditEntry> received = new ArrayList<>();
    AuditConfig config =
        Database.config("tables: [invoice, book]").toBuilder()
            .sink((c, entries) -> received.addAll(entries))
            .build();
    AuditDataSource audited = db.closeLater(AuditDataSource.wrap(poolOf(app), config));
    Sql.execute(audited, WRITES);
    try (Connection c = audited.getConnection()) {
      c.setAutoCommit(false);
      Sql.execute(c, "set app.tenant = 'a'", "savepoint s", "update invoice set note = 'again'");
      String setting =
          "afterimage.tx_" + Integer.toHexString("\"public\".\"audit_log\"".hashCode());
      assertThat(Sql.value(c, "show " + setting)).isNotEmpty();
      Sql.execute(
          c,
          "set local %s = '%s'".formatted(setting, db.value("select min(tx_id) from audit_log")));

      assertThat(Sql.rows(c, TABLES_IN_TRAIL)).containsExactly("book");
    }
    assertThat(received).extracting(AuditEntry::rowKey).containsExactly("[2]", "[1]", "[1]", "[1]");
  }

  @DatabaseTest
  void whatNeedsHiddenEntriesFailsUntilTheNamedGrantIsGiven() throws Exception {
    db.execute(SECURE);
    db.wrap(YAML);
    AuditDataSource audited = wrapAs(app, YAML);
    Sql.execute(audited, WRITES);
    AuditHistory history = AuditHistory.of(audited);
    AuditIntegrity integrity = AuditIntegrity.of(audited).withKey(SealKey.secret(new byte[16]));
    long transaction =
        Long.parseLong(
            db.value(
                "select tx_id from audit_log where row_key = '[1]' and table_name = 'invoice'"));

    assertThat(drain(audited, "books")).hasSize(1);
    assertThat(history.row("book", 1).changes().count()).isEqualTo(1);
    assertNamesTheGrant(app, () -> history.changes().count());
    assertNamesTheGrant(app, () -> history.row("invoice", 1).blame());
    assertNamesTheGrant(app, () -> history.revert(transaction).preview());
    assertNamesTheGrant(app, integrity::verify);
    assertNamesTheGrant(app, integrity::seal);
    assertNamesTheGrant(app, () -> integrity.purgeOlderThan(Duration.ZERO));
    assertNamesTheGrant(app, () -> integrity.erase(Erasure.because("asked").value("of b")));
    String message = assertNamesTheGrant(app, () -> drain(audited, "everything"));

    db.execute(
        message.substring(message.indexOf("CREATE POLICY")).lines().findFirst().orElseThrow(),
        "alter role " + app.name() + " set app.tenant = 'a'");

    assertThat(drain(audited, "everything")).hasSize(3);
    assertThat(AuditHistory.of(wrapAs(app, YAML)).revert(transaction).apply()).hasSize(1);
    assertThat(db.rows("select note from invoice")).containsExactly("of b");
  }

  @DatabaseTest
  void aDeadLettersErrorIsReadOnlyWhereItCannotQuoteAHiddenRow() throws SQLException {
    db.execute(SECURE);
    Sql.execute(db.wrap(YAML), WRITES);
    db.execute("update audit_log_queue set state = 'DEAD', error = 'the batch failed'");
    String error =
        "select error from audit_log_queue where entry_id = "
            + db.value("select max(id) from audit_log")
            + " and subscription = ";

    assertThat(rowsFor(app, error + "'books'")).containsExactly("the batch failed");
    assertNamesTheGrant(app, () -> rowsFor(app, error + "'everything'"));
  }

  @DatabaseTest
  void theMaintenanceUserWorksOnTheWholeTrail() throws SQLException {
    db.execute(SECURE);
    AuditConfig config = Database.config(TABLES);
    Sql.execute(db.wrap(config), WRITES);
    Database.User keeper = db.createUser();
    AuditSetup setup = AuditSetup.of(db.pool(), config).grantingMaintenanceTo(keeper.name());
    setup.install();
    setup.install();
    AuditIntegrity integrity =
        AuditIntegrity.of(poolOf(keeper), config).withKey(SealKey.secret(new byte[16]));

    assertThat(integrity.seal().sealed())
        .isEqualTo(db.count("audit_log") + db.count("audit_log_event"));
    integrity.erase(Erasure.because("asked").value("of b"));
    assertThat(db.rows("select note from invoice_changes"))
        .containsExactlyInAnyOrder("of a", "null");
    assertThat(integrity.verify().findings()).isEmpty();
    // Without its policy, the live rows are behind the table's own.
    db.execute("drop policy reader_" + keeper.name() + " on invoice");
    assertThat(Sql.failure(integrity::verify).getMessage()).contains("BYPASSRLS", "invoice");
    assertThat(Sql.failure(() -> integrity.purgeOlderThan(Duration.ZERO)).getMessage())
        .contains("BYPASSRLS", "invoice");
    setup.install();
    assertThat(integrity.purgeOlderThan(Duration.ZERO).removed()).isEqualTo(3);
  }

  @DatabaseTest
  void noFunctionThatRunsTextIsForEveryoneAndWritersStillCascade() throws SQLException {
    db.execute(
        "create table line (id int primary key, book int references book on delete cascade)");
    AuditDataSource audited =
        db.wrap("tables: {invoice: {capture: trigger, change-table: true}, book: , line: }");

    assertThat(
            db.rows(
                "select proname from pg_proc where pronamespace::regnamespace::text in ('public', 'audit_log_triggers')"
                    + " and prosrc ~ '(?<!GRANT |'')EXECUTE ' and has_function_privilege('public', oid, 'EXECUTE')"))
        .as("only those that take a table's oid, and no text")
        .containsExactlyInAnyOrder("audit_log_row_at_start", "audit_log_row_now");
    Sql.execute(
        audited,
        "set role " + app.name(),
        "insert into book values (1)",
        "insert into line values (1, 1)",
        "delete from book",
        "reset role");
    assertThat(db.changes()).contains("DELETE line {id:1,book:1}");
  }

  @DatabaseTest
  void aRoleThatTheApplicationSwitchesToMayCascadeWithoutAGrantOfItsOwn() throws SQLException {
    Database.User tenant = db.createUser();
    db.execute(
        "create table line (id int primary key, book int references book on delete cascade)",
        "insert into book values (1)",
        "insert into line values (1, 1)",
        "grant pg_read_all_data, pg_write_all_data to " + tenant.name(),
        "alter role " + app.name() + " noinherit",
        "grant " + tenant.name() + " to " + app.name());
    db.wrap("tables: [line]");

    Sql.execute(wrapAs(app, "tables: [line]"), "set role " + tenant.name(), "delete from book");

    assertThat(db.changes()).containsExactly("DELETE line {id:1,book:1}");
  }

  @DatabaseTest
  void theTriggersFunctionsTakeOnlyTheirTablesRows() throws SQLException {
    db.execute(
        SECURE,
        "grant pg_read_all_data to " + app.name(),
        "create table other (id int primary key)");
    db.wrap("{capture: trigger, tables: [book]}");
    String capture =
        db.value("select proname from pg_proc where proname ~ '^capture_[0-9a-f]{8,}$'");

    for (String call :
        List.of(
            capture + "('book', 'INSERT', row(1)::other, row(1)::other)",
            "truncating('invoice', 'invoice', '" + capture + "')")) {
      assertThat(Sql.failure(() -> rowsFor(app, "select audit_log_triggers." + call)).getMessage())
          .contains("Afterimage", "trigger");
    }
    assertThat(db.count("audit_log")).isZero();
  }

  private void letTheApplicationOwnEverything() throws SQLException {
    db.execute(
        "alter default privileges revoke all on tables from " + app.name(),
        "alter default privileges revoke all on sequences from " + app.name(),
        "grant create on schema public to " + app.name(),
        "grant create on database %s to %s"
            .formatted(db.value("select current_database()"), app.name()),
        "alter table book owner to " + app.name(),
        "alter table invoice owner to " + app.name());
  }

  private DataSource poolOf(Database.User user) {
    return db.pool(pool -> pool.setJdbcUrl(user.url()));
  }

  private AuditDataSource wrapAs(Database.User user, String yaml) throws SQLException {
    return db.wrap(yaml, pool -> pool.setJdbcUrl(user.url()));
  }

  private static List<String> rowsFor(Database.User user, String query) throws SQLException {
    try (Connection connection = DriverManager.getConnection(user.url())) {
      return Sql.rows(connection, query);
    }
  }

  private static List<AuditEntry> drain(DataSource audited, String subscription) throws Exception {
    List<AuditEntry> received = new ArrayList<>();
    AuditQueue.of(audited).subscription(subscription).eachMessage(received::add).drain();
    return received;
  }

  private static String assertNamesTheGrant(Database.User user, ThrowingCallable call) {
    SQLException failure = Sql.failure(call);
    assertThat(failure.getSQLState()).isEqualTo("42501");
    assertThat(failure.getMessage()).contains("FOR SELECT TO " + user.name() + " USING (true)");
    return failure.getMessage();
  }
}
