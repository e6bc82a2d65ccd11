package io.afterimage.jdbc.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.Sql;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Consumes with nothing but the SQL in the manual, beside a consumer of ours. */
class DocumentedSqlTest {
  private static final Pattern NAME = Pattern.compile(":(\\w+)");

  private final List<String> statements;
  private final Map<String, Object> values =
      new HashMap<>(Map.of("name", "out", "token", 42L, "max_retries", 0, "error", "no"));

  DocumentedSqlTest() throws IOException {
    statements =
        Pattern.compile("(?s)```sql\n(.*?)```")
            .matcher(Files.readString(Path.of("../docs/queue.md")))
            .results()
            .flatMap(block -> Stream.of(block.group(1).strip().split(";\\s*")))
            .toList();
  }

  private List<String> run(Database db, int statement) throws SQLException {
    Instant now = Instant.now();
    Map.of("now", now, "lease_end", now.plusSeconds(60), "retry_at", now)
        .forEach(
            (name, time) ->
                values.put(
                    name,
                    db.is(Engine.MARIADB)
                        ? LocalDateTime.ofInstant(time, ZoneOffset.UTC)
                        : time.atOffset(ZoneOffset.UTC)));
    String sql = statements.get(statement);
    try (Connection c = db.connect();
        PreparedStatement prepared = c.prepareStatement(NAME.matcher(sql).replaceAll("?"))) {
      Sql.bind(
          prepared, NAME.matcher(sql).results().map(name -> values.get(name.group(1))).toArray());
      return prepared.execute()
          ? Sql.rows(prepared.getResultSet())
          : List.of("" + prepared.getUpdateCount());
    }
  }

  @DatabaseTest
  @MysqlSuite
  void claimsAcknowledgesAndFailsByRow(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "");
    box.write("update book set id = 7 where id = 1", "update book set qty = 12 where id = 7");
    box.restock(2, 21, 2, 22);
    List<String> ids = db.rows("select id from audit_log order by id");

    assertThat(run(db, 0)).containsExactly("0");
    assertThat(run(db, 1)).containsExactly(ids.get(0), ids.get(2), ids.get(3));
    for (int i : List.of(0, 2)) {
      values.put("id", Long.valueOf(ids.get(i)));
      assertThat(run(db, 2)).containsExactly("1");
    }
    assertThat(run(db, 1)).isEmpty();
    assertThat(box.subscription.claim(9)).isEmpty();
    assertThat(run(db, 5)).containsExactly("1");
    values.put("id", Long.valueOf(ids.get(0)));
    assertThat(run(db, 3)).containsExactly("1");
    run(db, 4);

    assertThat(box.drain()).containsExactly("[7]=12");
    assertThat(box.subscription.retryAll()).isEqualTo(1);
    assertThat(box.drain()).containsExactly("[2]=21", "[2]=22");
  }

  @DatabaseTest
  void findsTheNextTransaction(Database db) throws Exception {
    Mailbox box = new Mailbox(db, "by: transaction");
    box.write("update book set qty = 0", "delete from book");
    String last = db.trail().get(2).id() + "|" + db.trail().get(2).txId();

    assertThat(run(db, 6)).containsExactly(last + "|0");
    box.subscription.claim(1).orElseThrow();
    assertThat(run(db, 6)).containsExactly(last + "|1");
  }
}
