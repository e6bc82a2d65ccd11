package io.afterimage.jdbc.keyless;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditContext;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.Moment;
import io.afterimage.jdbc.history.UnanswerableException;
import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.integrity.Finding;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import javax.sql.DataSource;

/** Verifies and travels through generated histories of rows that share keys. */
class GeneratedReadingTest {
  private static final long SEED = Long.getLong("afterimage.seed", 1);
  private static final int SCALE = Integer.getInteger("afterimage.scale", 1);
  private static final int STEPS = 14;

  /** One table's history, with its contents at some moments. */
  private static final class Run {
    private final Database db;
    private final DataSource audited;
    private final String table;
    private final Random random;
    private final List<String> log = new ArrayList<>();
    private final Map<Long, List<String>> contents = new LinkedHashMap<>();
    private final boolean hasScopes;
    private boolean hasBaseline;
    private boolean hasColumnC;

    Run(Database db, DataSource audited, String table, Random random) {
      this.db = db;
      this.audited = audited;
      this.table = table;
      this.random = random;
      this.hasScopes = random.nextInt(3) == 0;
    }

    private String b() {
      return List.of("'x'", "'y'", "null").get(random.nextInt(3));
    }

    private String write() {
      int a = random.nextInt(3);
      String where = " where a = " + a + (random.nextBoolean() ? "" : " and b = 'x'");
      return switch (random.nextInt(7)) {
        case 0 -> "delete from " + table + where;
        case 1 -> "update " + table + " set b = " + b() + where;
        case 2 -> "update " + table + " set a = mod(a + 1, 3)";
        case 3 -> "update " + table + (hasColumnC ? " set c = c + 1" : " set a = a") + where;
        default ->
            "insert into %s (a, b) values (%s, %s), (%2$s, %s)".formatted(table, a, b(), b());
      };
    }

    @SuppressWarnings("try")
    void step() throws SQLException {
      int choice = random.nextInt(12);
      String write = write();
      if (choice < 2) {
        log.add("baseline");
        AuditHistory.of(audited).baseline(table);
        hasBaseline = true;
      } else if (choice == 2 && !hasColumnC) {
        log.add("add column");
        Sql.execute(
            audited,
            "alter table " + table + " add column c int default 7",
            "insert into " + table + " (a, b) values (0, 'x')");
        hasColumnC = true;
      } else if (choice < 5 && hasScopes) {
        log.add("unaudited " + write);
        try (var scope = AuditContext.unaudited("repair").open()) {
          Sql.execute(audited, write);
        }
      } else {
        log.add(write);
        Sql.execute(audited, write, "insert into " + table + " (a, b) values (1, 'y')");
        long entry = Long.parseLong(db.value("select max(id) from audit_log"));
        contents.put(entry, contents());
      }
    }

    // An added column is left out where only an unaudited scope has seen its value.
    private String text(Collection<Object> values) {
      return values.stream().limit(hasScopes ? 2 : 3).map(String::valueOf).toList().toString();
    }

    private List<String> contents() throws SQLException {
      List<String> rows = new ArrayList<>();
      try (Connection connection = db.connect();
          Statement statement = connection.createStatement();
          ResultSet row = statement.executeQuery("select * from " + table)) {
        while (row.next()) {
          List<Object> values = new ArrayList<>();
          for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
            values.add(row.getObject(i));
          }
          rows.add(text(values));
        }
      }
      return rows;
    }

    void checkTimeTravel() throws SQLException {
      AuditHistory history = AuditHistory.of(audited);
      for (Map.Entry<Long, List<String>> moment : contents.entrySet()) {
        try {
          assertThat(history.tableAsOf(table, Moment.afterEntry(moment.getKey())))
              .map(row -> text(row.values()))
              .as("%s after entry %s of %s", table, moment.getKey(), log)
              .containsExactlyInAnyOrderElementsOf(moment.getValue());
        } catch (UnanswerableException e) {
          assertThat(hasScopes).as("%s in %s", e, log).isTrue();
        }
      }
    }

    /** Returns whether verification must now find a change. */
    boolean tamper() throws SQLException {
      if (hasScopes || !hasBaseline) {
        return false;
      }
      List<String> before = contents();
      String one =
          db.is(Engine.POSTGRESQL)
              ? "ctid = (select min(ctid) from " + table + ")"
              : "a >= 0 limit 1";
      db.execute(
          switch (random.nextInt(3)) {
            case 0 -> "insert into " + table + " select * from " + table + " limit 1";
            case 1 -> "delete from " + table + " where " + one;
            default -> "update " + table + " set b = 'z' where " + one;
          });
      return !before.isEmpty();
    }
  }

  // Triggers record other clients' writes too, so these tables cannot be tampered with.
  private static boolean hasTriggers(int table) {
    return table % 3 == 2;
  }

  @DatabaseTest
  void honestWorkIsCleanAndEveryMomentHasAllItsCopies(Database db) throws SQLException {
    List<String> tables =
        IntStream.range(0, (db.is(Engine.H2) ? 6 : 3) * SCALE).mapToObj(i -> "t" + i).toList();
    StringBuilder yaml = new StringBuilder("tables:\n");
    for (int i = 0; i < tables.size(); i++) {
      db.execute(
          "create table " + tables.get(i) + " (a int, b varchar(5))",
          "insert into " + tables.get(i) + " values (0, 'x'), (0, 'x'), (1, null), (1, 'y')");
      yaml.append(
          "  %s: {capture: %s%s}\n"
              .formatted(
                  tables.get(i),
                  hasTriggers(i) ? "trigger" : "proxy",
                  i % 2 == 0 ? "" : ", key: [a]"));
    }
    DataSource audited = db.wrap(yaml.toString());
    Random random = new Random(SEED);
    List<Run> runs = tables.stream().map(table -> new Run(db, audited, table, random)).toList();
    for (Run run : runs) {
      for (int i = 0; i < STEPS; i++) {
        run.step();
      }
    }

    List<Finding> findings = AuditIntegrity.of(audited).verify().findings();
    List<String> tampered = new ArrayList<>();
    for (Run run : runs) {
      String name = db.qualified(run.table);
      assertThat(findings).as("%s", run.log).filteredOn(it -> name.equals(it.table())).isEmpty();
      run.checkTimeTravel();
      if (!hasTriggers(runs.indexOf(run)) && run.tamper()) {
        tampered.add(name);
      }
    }
    assertThat(
            AuditIntegrity.of(audited).verify().findings().stream().map(Finding::table).distinct())
        .containsExactlyInAnyOrderElementsOf(tampered);
  }
}
