package io.afterimage.jdbc;

import static io.afterimage.jdbc.support.Books.DUNE;
import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static io.afterimage.jdbc.support.Sql.refusal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.afterimage.AuditConfig;
import io.afterimage.AuditConfigException;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A configuration that does not fit the database fails early, and says where and how. */
class TableCheckTest {
  @TempDir private Path directory;

  @BeforeEach
  void createTables(Database db) throws SQLException {
    Books.create(db);
  }

  @DatabaseTest
  void anUnknownTable(Database db) throws IOException {
    assertMistake(
        db,
        "tables:\n  note:\n  bok:\n",
        "audit.yml, line 3",
        "\"bok\"",
        "Did you mean \"" + db.name("book") + "\"?");
  }

  @DatabaseTest
  void anUnknownColumnInAnyOption(Database db) throws IOException {
    for (String option : List.of("include", "exclude", "mask", "key")) {
      assertMistake(
          db,
          "tables:\n  book:\n    " + option + ":\n      - qty\n      - titel\n",
          "audit.yml, line 5",
          "\"titel\"",
          "Did you mean \"" + db.name("title") + "\"?");
    }
  }

  @DatabaseTest
  @OnlyOn(
      value = {H2, POSTGRESQL},
      because =
          "the message suggests a table of another schema, but does not search MariaDB's other databases")
  void aTableInAnotherSchema(Database db) throws Exception {
    db.execute("create schema archive", "create table archive.loan (id int primary key)");

    assertMistake(db, "tables:\n  loan:\n", "audit.yml, line 2", db.name("archive.loan"));
  }

  @DatabaseTest
  void aHiddenKeyColumn(Database db) throws IOException {
    for (String option : List.of("exclude: [id]", "mask: [id]", "mask: ['i*']")) {
      assertMistake(
          db, "tables:\n  book:\n    " + option + "\n", "audit.yml, line 3", "key column");
    }
  }

  @DatabaseTest
  void aViewOrTheTrailItself(Database db) throws Exception {
    db.execute("create view cheap as select * from book");
    db.wrap(Books.YAML);

    assertMistake(db, "tables:\n  cheap:\n", "audit.yml, line 2", "\"cheap\"");
    assertMistake(db, "tables:\n  audit_log:\n", "audit.yml, line 2", "never audited");
  }

  @DatabaseTest
  void allProblemsAreListedAtOnce(Database db) throws SQLException {
    String yaml =
        "tables: {zebra: , book: {mask: [titel, pin]}, note: , notes: false, 'old?': false,"
            + " t1: {change-table: {schema: gone}}, t2: {change-table: {schema: lost}}}";
    db.execute("create table t1 (id int primary key)", "create table t2 (id int primary key)");
    List<String> expected =
        new ArrayList<>(
            List.of(
                "\"zebra\" does not exist",
                "\"notes\" does not exist",
                "\"titel\"",
                "\"pin\"",
                "\"gone\"",
                "\"lost\""));
    if (db.is(Engine.MARIADB)) {
      db.execute("alter table note engine = MyISAM");
      expected.add("note: false under tables");
    }

    Throwable failure = catchThrowable(() -> db.wrap(yaml));

    assertThat(failure)
        .isInstanceOf(AuditConfigException.class)
        .hasMessageStartingWith("There are " + expected.size() + " problems:")
        .hasMessageContainingAll(expected.toArray(String[]::new));
    assertThat(failure.getMessage().lines().filter(line -> line.contains("Did you mean")))
        .hasSize(2);
  }

  @DatabaseTest
  void optionalNamesNeedNotExist(Database db) throws SQLException {
    Sql.execute(
        db.wrap("tables: {'loan?': , book: {mask: ['pin?', '*_secret'], exclude: ['seen?']}}"),
        "delete from book where id = 1");

    assertThat(db.changes()).containsExactly("DELETE book " + DUNE);
  }

  @DatabaseTest
  void aDeferredCheckLetsTheSchemaBeBuiltThroughTheWrapper(Database db) throws SQLException {
    AuditDataSource source = db.wrap("{check-tables: deferred, tables: {loan: {mask: [pin]}}}");
    assertThatThrownBy(source::checkTables)
        .isInstanceOf(AuditConfigException.class)
        .hasMessageContaining("loan");

    Sql.execute(
        source,
        "create table loan (id int primary key, n int, pin int)",
        "insert into loan values (1, 2, 3)");
    source.checkTables();

    assertThat(db.changes()).containsExactly("INSERT loan {id:1,n:2}");
  }

  @DatabaseTest
  void aDeferredCheckDoesNotLetAMisspeltMaskLeak(Database db) throws SQLException {
    AuditDataSource source = db.wrap("{check-tables: deferred, tables: {book: {mask: [titel]}}}");

    assertThat(refusal(() -> Sql.execute(source, "delete from book")).getMessage())
        .contains("titel");
    assertThatThrownBy(source::checkTables)
        .isInstanceOf(AuditConfigException.class)
        .hasMessageContaining("titel");
    assertThat(db.count("book")).isEqualTo(3);
  }

  private void assertMistake(Database db, String yaml, String... parts) throws IOException {
    Path file = Files.writeString(directory.resolve("audit.yml"), yaml);

    assertThatThrownBy(() -> db.wrap(AuditConfig.fromYaml(file)))
        .as(yaml)
        .isInstanceOf(AuditConfigException.class)
        .hasMessageContainingAll(parts);
  }
}
