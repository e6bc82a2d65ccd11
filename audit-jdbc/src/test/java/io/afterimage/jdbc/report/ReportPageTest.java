package io.afterimage.jdbc.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.HistoryQuery;
import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.integrity.Erasure;
import io.afterimage.jdbc.integrity.SealKey;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** Opens reports in a browser, and uses them. */
class ReportPageTest {
  private static final String HOSTILE =
      "</script><!--<script>ran=1</script><img src=x onerror=ran=1>'\"&lt;";
  private static final String HOSTILE_NAME = "</script><img src=x onerror=ran=1>";

  @TempDir static Path profile;
  private static Browser browser;
  @TempDir Path directory;

  @BeforeAll
  static void startBrowser() throws Exception {
    browser = Browser.start(profile);
  }

  @AfterAll
  static void closeBrowser() throws Exception {
    if (browser != null) {
      browser.close();
    }
  }

  private void open(DataSource audited, String selection) throws Exception {
    open(audited, selection, AuditIntegrity.of(audited)::verify);
  }

  private void open(DataSource audited, String selection, AuditReport.Check check)
      throws Exception {
    Path file = directory.resolve("report.html");
    // The page puts the entries in order, whichever way they come.
    HistoryQuery changes = AuditHistory.of(audited).changes().newestFirst();
    AuditReport.of(changes, selection, check).writeTo(file);
    browser.open(file);
    assertThat(browser.incidents()).isEmpty();
  }

  private static void as(String user, Connection connection, String sql) throws SQLException {
    try (var scope = AuditContext.user(user).open()) {
      Sql.execute(connection, sql);
    }
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.H2,
      because = "a browser is slow, and the page's script is the same for all engines")
  void interleavedTransactionsAreGroupedAndFiltered(Database db) throws Exception {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    try (Connection first = audited.getConnection();
        Connection second = audited.getConnection()) {
      first.setAutoCommit(false);
      as("clerk", first, "update book set qty = 11 where id = 1");
      as("manager", second, "delete from book where id = 2");
      as("clerk", first, "insert into note (body) values ('restocked')");
      first.commit();
    }

    open(audited, "Everything");

    assertThat(browser.texts("#selection, #verification h2, #count"))
        .containsExactly(
            "Everything",
            "Verification: no findings, but the trail is not sealed",
            "3 changes in 2 transactions");

    assertThat(browser.texts("#unchecked li"))
        .anyMatch(note -> note.startsWith("Nothing is sealed"));
    assertThat(browser.texts(".who, .op"))
        .containsExactly("manager", "Deleted", "clerk", "Changed", "Added");
    browser.choose("#order", "Oldest first");
    assertThat(browser.texts(".who")).containsExactly("clerk", "manager");

    browser.choose("#user", "clerk");
    assertThat(browser.texts(".legend")).containsExactly("Added 1", "Changed 1");
    browser.choose("#table", db.trail().get(0).tableSchema() + "." + db.name("book"));
    assertThat(browser.texts("#count"))
        .containsExactly("1 change in 1 transaction, of 3 in this report");
    assertThat(browser.texts(".transaction h3").get(0)).contains("1 of its 2 changes");
    assertThat(browser.texts("#transactions td"))
        .containsExactly("1", "1", "Dune", "Dune", "10", "11");
    browser.click("#only-changed");
    assertThat(browser.texts(".entry :is(tbody th, td)"))
        .containsExactly(db.name("qty"), "10", "11");

    browser.choose("#user", "manager");
    assertThat(browser.texts("#transactions td")).containsExactly("2", "", "Emma", "", "20", "");
    assertThat(browser.incidents()).isEmpty();
  }

  @DatabaseTest
  void valuesAreShownExactly(Database db) throws Exception {
    db.execute(
        "create table item (id bigint primary key, amount decimal(40, 10), label varchar(2000), pin int)");
    DataSource audited = db.wrap("tables: {item: {mask: [pin]}}");
    try (Connection connection = audited.getConnection()) {
      Sql.execute(
          connection,
          "insert into item values (9007199254740993, 123456789012345678901234567890.1, null, 7654321)");
      for (String label :
          List.of(
              "NULL", "", " a\u202eb\u001b\n  ", "x".repeat(999) + "\ud83d\ude00yz", "forget me")) {
        Sql.update(connection, "update item set label = ?", label);
      }
      Sql.execute(connection, "delete from item");
    }
    AuditIntegrity.of(audited).erase(Erasure.because("request").value("forget me"));

    open(audited, "Everything");
    browser.choose("#order", "Oldest first");

    assertThat(browser.texts("#database").get(0))
        .containsIgnoringCase(db.connect().getCatalog())
        .containsIgnoringCase("audit_log")
        .doesNotContain("?", "=", ";");
    assertThat(browser.texts("article:first-child .about .literal"))
        .containsExactly("9007199254740993");
    assertThat(browser.texts("article:first-child .after"))
        .containsExactly(
            "9007199254740993", "123456789012345678901234567890.1000000000", "NULL", "masked");
    assertThat(browser.texts("article:nth-child(2) .changed .before .mark"))
        .containsExactly("NULL");
    assertThat(browser.texts("article:nth-child(2) .changed .after .stored"))
        .containsExactly("NULL");
    assertThat(browser.texts("article:nth-child(3) .changed .after .mark"))
        .containsExactly("empty");
    assertThat(browser.texts("article:nth-child(4) .after .char"))
        .containsExactly("1 space", "U+202E", "U+001B", "LF", "2 spaces");
    String longValue = "article:nth-child(5) .changed .after";
    assertThat(browser.texts(longValue).get(0)).endsWith("x\ud83d\ude00\u2026 2 more characters");
    browser.click(longValue + " .more");
    assertThat(browser.texts(longValue)).containsExactly("x".repeat(999) + "\ud83d\ude00yz");
    assertThat(browser.texts("article:last-child .before .mark"))
        .containsExactly("erased", "masked");
    assertThat(Files.readString(directory.resolve("report.html")))
        .doesNotContain("forget me", "7654321\"");
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.H2,
      because = "a browser is slow, and the page's script is the same for all engines")
  void storedTextStaysText(Database db) throws Exception {
    String name = '"' + HOSTILE_NAME + '"';
    db.execute("create table %1$s (id varchar(99) primary key, %1$s varchar(99))".formatted(name));
    DataSource audited = db.wrap("tables: ['" + name + "']");
    try (var scope =
            AuditContext.user(HOSTILE)
                .name(HOSTILE)
                .tag(HOSTILE, HOSTILE)
                .tag("__proto__", "kept")
                .open();
        Connection connection = audited.getConnection()) {
      Sql.update(connection, "insert into " + name + " values (?, ?)", HOSTILE_NAME, HOSTILE);
    }
    db.execute("update %1$s set %1$s = 'behind the trail'".formatted(name));
    AuditIntegrity integrity = AuditIntegrity.of(audited);
    integrity.acknowledge(List.of(integrity.verify().findings().get(0).id()), HOSTILE);

    open(audited, HOSTILE);
    browser.choose("#user", HOSTILE);
    browser.choose("#table", "PUBLIC." + HOSTILE_NAME);

    assertThat(browser.texts("#selection, .who, .name")).containsExactly(HOSTILE, HOSTILE, HOSTILE);
    assertThat(browser.texts(".tag")).containsExactly(HOSTILE + ": " + HOSTILE, "__proto__: kept");
    assertThat(browser.texts("tbody th, .after"))
        .containsExactly("ID", HOSTILE_NAME, HOSTILE_NAME, HOSTILE);
    assertThat(browser.texts("#events tbody tr:first-child td:last-child"))
        .containsExactly(HOSTILE);
    assertThat(browser.texts("#acknowledged .stored"))
        .contains("PUBLIC." + HOSTILE_NAME, name, HOSTILE_NAME, HOSTILE);
    assertThat(
            browser
                .evaluate("[typeof ran, document.images.length, document.scripts.length] + ''")
                .asText())
        .isEqualTo("undefined,0,1");
    assertThat(browser.incidents()).isEmpty();

    // The policy is a second defence, should markup ever get in.
    browser.evaluate(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'ran=1'}))");
    assertThat(browser.evaluate("typeof ran").asText()).isEqualTo("undefined");
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.H2,
      because = "a browser is slow, and the page's script is the same for all engines")
  void aLargeTransactionIsPagedAndABarChoosesItsPeriod(Database db) throws Exception {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    Sql.execute(
        audited,
        "delete from book where id = 1",
        "insert into note (stars) select x from system_range(1, 250)");
    db.execute(
        "update audit_log set changed_at = dateadd(day, -20, changed_at) where operation = 'DELETE'");

    open(audited, "Everything");

    assertThat(browser.texts(".entry")).hasSize(100);
    browser.click("#next");
    assertThat(browser.texts(".transaction h3").get(0)).contains("250 changes", "101 to 200");
    browser.click("#next");
    assertThat(browser.texts(".entry")).hasSize(51);
    assertThat(browser.texts("#pages, #next:disabled")).containsExactly("of 3", "Next");
    browser.click(".bar");
    assertThat(browser.texts(".op")).containsExactly("Deleted");
    browser.click("#period");
    assertThat(browser.texts("#count")).containsExactly("251 changes in 2 transactions");
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.H2,
      because = "a browser is slow, and the page's script is the same for all engines")
  void onlyATrailThatIsSealedAndCheckedWithTheKeyIsGreen(Database db) throws Exception {
    Books.create(db);
    AuditConfig config = Database.config("tables: {book: {mask: [title]}}");
    DataSource audited = db.wrap(config);
    Sql.execute(audited, "delete from book where id = 1");
    SealKey key = SealKey.secret("a secret of some length".getBytes(UTF_8));
    AuditIntegrity withKey = AuditIntegrity.of(audited).withKey(key);
    String doubt = "#verification.doubtful h2";
    open(audited, "Everything", withKey::verify);
    assertThat(browser.texts(doubt + ", #digest"))
        .containsExactly(
            "None, since nothing is sealed",
            "Verification: no findings, but the trail is not sealed");

    String first = withKey.seal().digest();
    open(audited, "Everything");
    assertThat(browser.texts(doubt).get(0)).endsWith("the seals were not checked with the key");

    Sql.execute(audited, "delete from book where id = 2");
    open(audited, "Everything", withKey::verify);
    assertThat(browser.texts(doubt).get(0)).endsWith("the trail is only partly sealed");

    String latest = withKey.seal().digest();
    try (var scope = AuditContext.user("carol").open()) {
      open(audited, "Everything", () -> withKey.verify(first));
    }
    assertThat(browser.texts("#digest, #given-digest, #made .stored, #verification.passed h2"))
        .containsExactly("carol", latest, first, "Verification: no findings");

    // H2 has no column grants, so an auditor may not read a table with a mask.
    Database.User auditor = db.createUser();
    AuditSetup.of(db.pool(), config).grantingReadingTo(auditor.name()).install();
    DataSource restricted = db.pool(pool -> pool.setJdbcUrl(auditor.url()));
    open(audited, "Everything", AuditIntegrity.of(restricted, config).withKey(key)::verify);
    assertThat(browser.texts(doubt).get(0)).endsWith("1 table could not be read");
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.H2,
      because = "a browser is slow, and the page's script is the same for all engines")
  void searchingAndPrintingCoverAllPages(Database db) throws Exception {
    db.execute("create table memo (id int primary key, body varchar(2000))");
    DataSource audited = db.wrap("tables: [memo]");
    String longest = "x".repeat(1500) + " Needle";
    Sql.execute(
        audited,
        "insert into memo values (0, '" + longest + "')",
        "insert into memo select x, 'hay ' || x from system_range(1, 120)");
    try (var scope = AuditContext.unaudited("moved the needle").open()) {
      Sql.execute(audited, "delete from memo where id < 0");
    }
    open(audited, "Everything");

    assertThat(browser.printedTexts(".transaction h3, .entry")).hasSize(2 + 121);
    assertThat(browser.texts(".entry")).hasSize(100);
    browser.search("NEEDLE");
    assertThat(browser.texts("#count, #event-list > p"))
        .containsExactly(
            "1 event, of 2 in this report", "1 change in 1 transaction, of 121 in this report");
    assertThat(browser.printedTexts("#printed, .after, .more"))
        .containsExactly("This printout is limited to: the search for NEEDLE.", "0", longest);
    browser.search("memo \"hay 12\"");
    assertThat(browser.texts(".about .literal")).containsExactly("12", "120");
    String tooMany = "Array.from({ length: 120 }, () => [{ entries: [], from: 0, to: 100 }])";
    assertThat(browser.evaluate("choosePrinted(" + tooMany + ", 3).note").asText())
        .contains("incomplete", "201 to 5,200 of 12,000", "page 53");
    assertThat(browser.incidents()).isEmpty();
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.H2,
      because = "a browser is slow, and the page's script is the same for all engines")
  void findingsAndUnreadableEntriesAreShown(Database db) throws Exception {
    Books.create(db);
    DataSource audited = db.wrap(Books.YAML);
    Sql.execute(audited, "update book set qty = qty + 1", "delete from book where id = 2");
    db.execute(
        "update book set qty = 0 where id = 1",
        "update audit_log set old_row = '{oops' where operation = 'DELETE'");

    open(audited, "Everything");

    assertThat(browser.texts("#verification.failed h2"))
        .containsExactly("Verification: 2 findings");
    assertThat(browser.texts("#findings strong"))
        .containsExactlyInAnyOrder("Unrecorded update", "Malformed");
    assertThat(browser.texts("article:first-child .before")).containsExactly("{oops");

    db.execute(
        "update audit_log set tags = '{oops' where row_key = '[1]'",
        "update audit_log set shape_id = 1 where row_key = '[3]'");
    open(audited, "Everything");
    assertThat(browser.texts("#notes p")).singleElement().asString().contains("below: 2.");
    assertThat(browser.texts("#verification.failed, .entry")).hasSize(3);
  }

  @DatabaseTest
  @OnlyOn(
      value = Engine.H2,
      because = "a browser is slow, and the page's script is the same for all engines")
  void anEmptyReportAndOneThatWasCutShortSaySo(Database db) throws Exception {
    Books.create(db);
    open(db.wrap(Books.YAML), "Everything");
    assertThat(browser.texts("#count, #unready")).containsExactly("0 changes in 0 transactions");

    String page = Files.readString(directory.resolve("report.html"));
    browser.open(
        Files.writeString(
            directory.resolve("cut.html"), page.substring(0, page.indexOf("]</script>"))));

    assertThat(browser.texts("#count, #unready")).singleElement().asString().contains("incomplete");
  }
}
