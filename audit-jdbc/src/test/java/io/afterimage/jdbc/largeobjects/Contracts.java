package io.afterimage.jdbc.largeobjects;

import com.fasterxml.jackson.databind.JsonNode;
import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Entry;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A table whose column {@code body} refers to a large object. */
final class Contracts {
  interface Scenario {
    void run(Database db, String yaml) throws Exception;
  }

  private Contracts() {}

  /** Runs it under each capture mode, on a database of its own that has the table. */
  static void inBothModes(Database first, Scenario scenario) throws Exception {
    for (String capture : List.of("proxy", "trigger")) {
      Database db = capture.equals("proxy") ? first : first.sibling();
      create(db);
      try {
        scenario.run(db, yaml(capture));
      } catch (AssertionError | SQLException e) {
        throw new AssertionError("Under " + capture + " capture: " + e, e);
      }
    }
  }

  /** With contract 1, whose text is "first". */
  static void create(Database db) throws SQLException {
    db.execute(
        "create table contract (id int primary key, title text, body oid)",
        "insert into contract values (1, 'Lease', lo_from_bytea(0, 'first'))");
  }

  static String yaml(String capture) {
    return "capture: " + capture + "\ntables: {contract: }\n";
  }

  /** Each row as {@code 1|first}. */
  static List<String> texts(Database db) throws SQLException {
    return db.rows("select id, convert_from(lo_get(body), 'UTF8') from contract order by id");
  }

  /** Each entry as {@code UPDATE first -> second}. A value that is no object is shown as JSON. */
  static List<String> changes(Database db) throws SQLException {
    return db.trail().stream().map(Contracts::change).toList();
  }

  private static String change(Entry entry) {
    return Stream.of(entry.before(), entry.after())
        .filter(Objects::nonNull)
        .filter(JsonNode::isObject)
        .map(image -> text(image.path("body")))
        .collect(Collectors.joining(" -> ", entry.operation() + " ", ""));
  }

  private static String text(JsonNode body) {
    return body.has("content")
        ? new String(
            HexFormat.of().parseHex(body.get("content").asText().substring(2)),
            StandardCharsets.UTF_8)
        : body.toString();
  }

  static byte[] bytes(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  /** Creates a user who may write contracts through a trail that is installed already. */
  static Database.User clerk(Database db, String yaml) throws SQLException {
    Database.User user = db.createUser();
    AuditSetup.of(db.pool(), Database.config(yaml)).grantingTo(user.name()).install();
    db.execute("grant all on contract to " + user.name());
    return user;
  }

  static AuditDataSource wrapAs(Database db, Database.User user, String yaml) throws SQLException {
    return db.wrap("trail: {ddl: validate}\n" + yaml, pool -> pool.setJdbcUrl(user.url()));
  }
}
