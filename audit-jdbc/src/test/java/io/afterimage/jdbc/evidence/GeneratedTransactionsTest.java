package io.afterimage.jdbc.evidence;

import static io.afterimage.jdbc.support.Engine.MARIADB;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.queue.AuditQueue;
import io.afterimage.jdbc.replica.Replica;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Observations;
import io.afterimage.jdbc.support.Sql;
import io.afterimage.jdbc.support.Twin;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Timeout;

/** Random transactions on random schemas behave as they do unwrapped, and their trail replays. */
class GeneratedTransactionsTest {
  private static final int TRANSACTIONS = 10;

  private record Step(String description, Twin.Work work) {}

  @DatabaseTest
  @Timeout(value = 1, unit = TimeUnit.HOURS, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void transactionsAreTransparentAndReplay(Database server) {
    checkSeeds(server, 12, random -> "proxy");
  }

  @DatabaseTest
  @Timeout(value = 1, unit = TimeUnit.HOURS, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void alsoWhereMostTablesHaveTriggers(Database server) {
    checkSeeds(server, 6, random -> random.nextInt(4) == 0 ? "proxy" : "trigger");
  }

  @DatabaseTest
  @Timeout(value = 1, unit = TimeUnit.HOURS, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aReplicaWithTheSameForeignKeysEndsWithTheSameRows(Database server) {
    Seeds.forEach(
        2,
        random -> {
          try (Database db = server.sibling();
              Database copy = server.sibling()) {
            checkReplica(db, copy, random);
          }
        });
  }

  private static void checkReplica(Database db, Database copy, Random random) throws Exception {
    RandomSchema schema =
        Stream.generate(() -> RandomSchema.generate(random))
            .filter(each -> canBeFollowed(each, db))
            .findFirst()
            .orElseThrow();
    RandomWrites writes = new RandomWrites(schema, db, random);
    String[] setup = schema.statements(random).stream().map(writes::spelt).toArray(String[]::new);
    db.execute(setup);
    copy.execute(setup);
    DataSource audited =
        db.wrap("tables: {'t*':}\nsubscriptions: {out: {by: transaction, max-retries: 0}}");
    try (Connection connection = audited.getConnection()) {
      for (int i = 0; i < 40; i++) {
        RandomWrites.Write write = writes.plain();
        try (PreparedStatement statement = connection.prepareStatement(write.sql())) {
          Sql.bind(statement, write.draw()).execute();
        } catch (SQLException expected) {
          // Many break a constraint.
        }
      }
    }

    Replica.of(audited, "out", copy.pool()).consumer().batchSize(1 + random.nextInt(20)).drain();

    assertThat(AuditQueue.of(audited).subscription("out").deadLetters(1))
        .extracting(letter -> letter.error())
        .isEmpty();
    for (RandomSchema.Table table : schema.tables()) {
      String all = "select * from " + table.name() + " order by " + table.keyList();
      assertThat(copy.rows(all)).isEqualTo(db.rows(all));
    }
  }

  // When H2 changes the keys of a parent and its child in one statement, it leaves the child's
  // reference dangling.
  private static boolean canBeFollowed(RandomSchema schema, Database db) {
    return !db.is(Engine.H2) || schema.tables().stream().noneMatch(schema::isInCycle);
  }

  private static void checkSeeds(Database server, int seeds, Function<Random, String> capture) {
    Set<String> operations = new HashSet<>();

    Seeds.forEach(
        seeds,
        random -> {
          try (Database db = server.sibling()) {
            check(db, random, capture);
            db.trail().forEach(entry -> operations.add(entry.operation()));
          }
        });

    assertThat(operations).containsExactlyInAnyOrder("INSERT", "UPDATE", "DELETE");
  }

  private static void check(Database db, Random random, Function<Random, String> capture)
      throws Exception {
    RandomSchema schema = RandomSchema.generate(random);
    List<String> setup = schema.statements(random);
    RandomWrites writes = new RandomWrites(schema, db, random);
    List<Step> steps = new ArrayList<>();
    for (int i = 0; i < TRANSACTIONS; i++) {
      addTransaction(steps, writes, random);
    }
    StringBuilder yaml = new StringBuilder("tables:\n");
    for (String table : schema.audited()) {
      yaml.append("  %s: {capture: %s}\n".formatted(table, capture.apply(random)));
    }
    try {
      Twin twin = Twin.of(db, schema.audited()).config(yaml.toString());
      if (db.is(MARIADB)) {
        // What is left of a failed bulk batch depends on where the driver happens to split it.
        twin.driverProperty("useBulkStmtsForInserts", "false");
      }
      twin.given(setup.stream().map(writes::spelt).toArray(String[]::new))
          .run(
              (c, see) -> {
                for (Step step : steps) {
                  see.add(step.description);
                  step.work.run(c, see);
                }
                for (RandomSchema.Table table : schema.tables()) {
                  see.add(
                      Sql.rows(
                          c, "select * from " + table.name() + " order by " + table.keyList()));
                }
              });
    } catch (AssertionError | SQLException e) {
      throw new AssertionError(
          "%s%n%s%s".formatted(e.getMessage(), yaml, String.join(";\n", setup)), e);
    }
  }

  private static void addTransaction(List<Step> steps, RandomWrites writes, Random random) {
    boolean autocommit = random.nextInt(3) == 0;
    steps.add(new Step("autocommit " + autocommit, (c, see) -> c.setAutoCommit(autocommit)));
    for (int left = 1 + random.nextInt(4); left > 0; left--) {
      Step write = write(writes, random);
      steps.add(
          autocommit || random.nextInt(3) == 0
              ? write
              : inSavepoint(write, random.nextInt(4) == 0));
    }
    if (!autocommit) {
      steps.add(
          switch (random.nextInt(6)) {
            case 0 -> new Step("rollback", (c, see) -> c.rollback());
            case 1 -> new Step("commit as text", (c, see) -> Sql.execute(c, "commit"));
            default -> new Step("commit", (c, see) -> see.attemptTo(c::commit));
          });
    }
  }

  /** Goes back to the savepoint on request, and where a failure has spoilt the transaction. */
  private static Step inSavepoint(Step write, boolean undo) {
    return new Step(
        (undo ? "undone: " : "in a savepoint: ") + write.description,
        (c, see) -> {
          Savepoint savepoint;
          try {
            savepoint = c.setSavepoint();
          } catch (SQLException e) {
            see.add(e.getSQLState());
            return;
          }
          write.work.run(c, see);
          try {
            Sql.execute(c, "select 1");
          } catch (SQLException e) {
            see.add(e.getSQLState());
            c.rollback(savepoint);
          }
          if (undo) {
            // TRUNCATE commits on H2, which ends the savepoint.
            see.attemptTo(() -> c.rollback(savepoint));
          }
        });
  }

  private static Step write(RandomWrites writes, Random random) {
    int form = random.nextInt(12);
    if (form == 0) {
      String script = writes.script();
      return new Step(
          script,
          (c, see) -> {
            try (Statement statement = c.createStatement()) {
              see.attemptTo(
                  () ->
                      see.results(
                          statement,
                          (Boolean) neverRefused(script, () -> statement.execute(script)).run()));
            }
          });
    }
    RandomWrites.Write write = form == 1 ? writes.enclosed() : writes.plain();
    boolean batch = form == 2 || form == 3;
    List<Object[]> rows = Stream.generate(write::draw).limit(batch ? 3 : 1).toList();
    return new Step(
        write.sql() + " " + Arrays.deepToString(rows.toArray()),
        (c, see) -> {
          try (PreparedStatement statement = c.prepareStatement(write.sql())) {
            if (batch) {
              for (Object[] row : rows) {
                Sql.bind(statement, row).addBatch();
              }
              see.attempt(neverRefused(write.sql(), statement::executeBatch));
            } else {
              Sql.bind(statement, rows.get(0));
              see.attempt(
                  neverRefused(
                      write.sql(),
                      form == 1 ? () -> query(c, statement) : statement::executeUpdate));
            }
          }
        });
  }

  /** Unwrapped, H2 keeps half of a write that fails inside a query, so a savepoint undoes it. */
  private static Object query(Connection c, PreparedStatement statement) throws SQLException {
    if (!c.getMetaData().getDatabaseProductName().equals("H2")) {
      return statement.executeQuery();
    }
    boolean autocommit = c.getAutoCommit();
    c.setAutoCommit(false);
    Savepoint savepoint = c.setSavepoint();
    try {
      return Sql.rows(statement.executeQuery());
    } catch (SQLException e) {
      c.rollback(savepoint);
      throw e;
    } finally {
      c.setAutoCommit(autocommit);
    }
  }

  private static Observations.Call neverRefused(String sql, Observations.Call call) {
    return () -> {
      try {
        return call.run();
      } catch (SQLException e) {
        assertThat(e.getSQLState()).as("%s: %s", sql, e.getMessage()).isNotEqualTo("0A000");
        throw e;
      }
    };
  }
}
