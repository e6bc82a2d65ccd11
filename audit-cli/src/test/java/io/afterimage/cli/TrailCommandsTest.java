package io.afterimage.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Json;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.util.Base64;
import java.util.Map;
import javax.sql.DataSource;
import org.junit.jupiter.api.io.TempDir;

@OnlyOn(
    value = Engine.H2,
    because = "the data is set up in H2's SQL, and the commands' code is the same for all engines")
class TrailCommandsTest {
  private static final Map<String, String> KEY =
      Map.of("AFTERIMAGE_SEAL_KEY", "a secret of some length");

  @TempDir Path directory;
  private Database db;
  private Path config;

  private void start(Database database) throws Exception {
    db = database;
    Books.create(db);
    config = Cli.config(directory, Books.YAML);
    DataSource audited = db.wrap(Books.YAML);
    try (var scope = AuditContext.user("ann").tag("ticket", "T-1").open()) {
      Sql.execute(
          audited,
          "update book set qty = 11 where id = 1",
          "update book set title = '=1+1' || char(27) where id = 1",
          "delete from book where id = 2");
    }
  }

  private Cli run(String... arguments) {
    return Cli.run(KEY, Cli.with(db.url(), config, arguments));
  }

  @DatabaseTest
  void aTableShowsBytesThatAreTextAsText(Database database) throws Exception {
    db = database;
    db.execute("create table contract (id int primary key, body blob)");
    String yaml = "tables: {contract: }";
    config = Cli.config(directory, yaml);
    Sql.execute(
        db.wrap(yaml),
        "insert into contract values (1, stringtoutf8('Rent: 900 €'))",
        "update contract set body = X'ff00'");

    assertThat(run("history", "contract", "1").ok())
        .contains("BODY: \"Rent: 900 €\" -> \"\\\\xff00\"");
    assertThat(run("history", "contract", "1", "--format", "json").ok()).doesNotContain("Rent");
  }

  @DatabaseTest
  void namesAKeylessRowByItsValuesOrItsPrintedKey(Database database) throws Exception {
    db = database;
    db.execute("create table tag (n int, label varchar(9), share double precision)");
    String yaml = "tables: [tag]";
    config = Cli.config(directory, yaml);
    Sql.execute(db.wrap(yaml), "insert into tag values (7, 'a, b', null), (8, 'null', 0.5)");

    assertThat(run("history", "tag", "7", "a, b", "null").ok()).contains("a, b").hasLineCount(2);
    assertThat(run("history", "tag", "[7,\"a, b\",null]").ok()).contains("a, b").hasLineCount(2);
    assertThat(run("history", "tag", "8", "null", "0.5").ok()).contains("0.5").hasLineCount(2);
    assertThat(run("blame", "tag", "[8,\"null\",0.5]").ok()).contains("0.5");
  }

  @DatabaseTest
  void historyBlameAndTimeTravel(Database database) throws Exception {
    start(database);
    String first = "" + db.trail().get(0).id();

    assertThat(run("history", "book", "1").ok())
        .contains("QTY: 10 -> 11", "ann")
        .doesNotContain("\u001b")
        .hasLineCount(3);
    JsonNode changes =
        Json.parse(
            run(
                    "history",
                    "--by",
                    "ann",
                    "--tag",
                    "ticket=T-1",
                    "--changed",
                    "qty",
                    "--since",
                    "2020-01-01",
                    "--format",
                    "json")
                .ok());
    assertThat(changes)
        .singleElement()
        .extracting(each -> each.get("changes").toString())
        .isEqualTo("{\"QTY\":{\"before\":10,\"after\":11}}");
    assertThat(run("history", "--limit", "1").err()).contains("--after " + first);
    assertThat(run("blame", "book", "1", "--format", "csv").ok())
        .contains("\"TITLE\",\"'=1+1\\u001b\"");
    assertThat(run("as-of", "book", "--before-entry", first, "--format", "csv").ok())
        .isEqualTo(
            "\"ID\",\"TITLE\",\"QTY\"\r\n1,\"Dune\",10\r\n2,\"Emma\",20\r\n3,\"Ulysses\",30\r\n");
    assertThat(run("as-of", "book", "1", "--at", "2020-03-01 14:30:00.5+01").error())
        .contains("2020-03-01T13:30:00.500Z", "began");
    assertThat(run("as-of", "book", "--at", "2026-02-30").error()).contains("not a time");
  }

  @DatabaseTest
  void undoOnlyShowsItsStepsUntilItIsApplied(Database database) throws Exception {
    start(database);
    String delete = "" + db.trail().get(2).txId();

    assertThat(run("undo", "--tx", delete).ok()).contains("INSERT", "Emma");
    assertThat(db.count("book")).isEqualTo(2);
    run("undo", "--tx", delete, "--apply", "--as", "dba").ok();
    run("undo", "book", "1", "--before-entry", "" + db.trail().get(0).id(), "--apply").ok();

    assertThat(db.rows("select * from book order by id"))
        .containsExactly("1|Dune|10", "2|Emma|20", "3|Ulysses|30");
    assertThat(db.trail().get(3).appUser()).isEqualTo("dba");
    assertThat(run("undo", "--tx", delete).err()).contains("refuses", "BOOK [2]");
  }

  @DatabaseTest
  void undoNeedsTheRequiredTagsOnlyToApply(Database database) throws Exception {
    start(database);
    config = Cli.config(directory, "{context: {require-tags: ticket}, tables: [book]}");
    String delete = "" + db.trail().get(2).txId();

    assertThat(run("undo", "--tx", delete).ok()).contains("INSERT", "Emma");
    assertThat(run("undo", "--tx", delete, "--apply").err()).contains("require-tags");
    run("undo", "--tx", delete, "--apply", "--with-tag", "ticket=T-2").ok();

    assertThat(run("history", "--tag", "ticket=T-2").ok()).contains("INSERT", "Emma");
  }

  @DatabaseTest
  void verifySealEraseAndPurge(Database database) throws Exception {
    start(database);
    assertThat(run("baseline", "--format", "json").ok()).contains("\"rows_recorded\":2");
    String digest = Json.parse(run("seal", "--format", "json").ok()).get(0).get("digest").asText();
    assertThat(run("verify", "--digest", digest).ok()).contains("No findings", "Not checked");
    db.execute("update book set qty = 0 where id = 3");

    Cli verify = run("verify", "--format", "json");
    assertThat(verify.code()).isEqualTo(1);
    JsonNode finding = Json.parse(verify.out()).get(0);
    assertThat(finding.toString()).contains("PUBLIC.BOOK", "[3]", "QTY");
    assertThat(
            Cli.on(db, config, "acknowledge", finding.get("id").asText(), "--reason", "fix")
                .error())
        .contains("key");
    run("acknowledge", finding.get("id").asText(), "--reason", "fix").ok();
    assertThat(run("erase", "book", "2", "--name-of", "ann", "--reason", "request", "--apply").ok())
        .contains("cannot reach");
    assertThat(run("history").ok()).doesNotContain("Emma", "ann", "T-1");
    assertThat(run("purge", "--older-than", "0s", "--force", "--format", "csv").ok())
        .contains("Z\",5,0,");
    run("verify", "--digest", digest).ok();
    assertThat(run("verify", "--digest", "7").error()).contains("digest");
  }

  @DatabaseTest
  void keysComeFromFiles(Database database) throws Exception {
    start(database);
    KeyPair pair = KeyPairGenerator.getInstance("EC").generateKeyPair();
    String checking = pem("PUBLIC KEY", pair.getPublic().getEncoded());
    Path own =
        Files.writeString(
            directory.resolve("own.pem"),
            pem("PRIVATE KEY", pair.getPrivate().getEncoded()) + checking);
    Path auditors = Files.writeString(directory.resolve("public.pem"), checking);
    Path earlier =
        Files.writeString(directory.resolve("secret"), "\ufeffa secret of some length\r\n");
    run("seal").ok();
    db.wrap("tables: [book]");

    run("seal", "--key-file", own.toString(), "--key-file", earlier.toString()).ok();

    run("verify", "--key-file", auditors.toString(), "--key-file", earlier.toString()).ok();
    assertThat(run("verify", "--key-file", auditors.toString()).code()).isEqualTo(1);
  }

  private static String pem(String label, byte[] key) {
    return "-----BEGIN %1$s-----\r\n%2$s\r\n-----END %1$s-----\r\n"
        .formatted(label, Base64.getMimeEncoder().encodeToString(key));
  }
}
