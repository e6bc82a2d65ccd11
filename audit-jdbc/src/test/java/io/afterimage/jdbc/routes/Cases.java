package io.afterimage.jdbc.routes;

import static io.afterimage.jdbc.support.Engine.H2;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Replay;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * Runs a table of {@link Case}s on a wrapped database and an unwrapped twin, and reports all that
 * fail. Each starts from the same rows and runs twice: in autocommit, as a plain statement if it
 * has no parameters, and prepared in a transaction. Results and data must match, and the trail
 * replay.
 */
final class Cases {
  private final Database db;
  private final Database twin;
  private final String[] audited;
  private final List<String> seeds = new ArrayList<>();
  private final Set<String> tables = new LinkedHashSet<>();
  private final List<String> sessionSetup = new ArrayList<>();
  private String yaml;
  private UnaryOperator<String> urlChange = url -> url;
  private boolean prepared = true;
  private boolean transactions = true;

  private Cases(Database db, String... audited) throws SQLException {
    this.db = db;
    this.twin = db.sibling();
    this.audited = audited;
    this.yaml = "tables:\n  '" + String.join("':\n  '", audited) + "':\n";
    tables.addAll(List.of(audited));
  }

  /** Audits these tables, which {@link #given} must create. */
  static Cases of(Database db, String... audited) throws SQLException {
    return new Cases(db, audited);
  }

  /** Audits {@code book} and {@code archive}, but not {@code delivery}. */
  static Cases withBooks(Database db) throws SQLException {
    return of(db, "book", "archive")
        .given(
            "create table book (id int primary key, title varchar(40) unique, qty int default 7)",
            "create table archive (id int primary key, title varchar(40), qty int)",
            "create table delivery (id int primary key, book_id int, amount int)")
        .rows("book", "(1, 'Dune', 10), (2, 'Emma', 20), (3, 'Ulysses', 30)")
        .rows("delivery", "(1, 1, 5), (2, 2, 6), (3, 9, 7)");
  }

  Cases given(String... statements) throws SQLException {
    db.execute(statements);
    twin.execute(statements);
    return this;
  }

  /** Sets the rows that each case starts with. They go in with foreign keys switched off. */
  Cases rows(String table, String values) {
    tables.add(table);
    seeds.add("insert into " + table + " values " + values);
    return this;
  }

  Cases config(String yaml) {
    this.yaml = yaml;
    return this;
  }

  /** Runs statements once on the application's connections, before the first case. */
  Cases session(String... statements) {
    sessionSetup.addAll(List.of(statements));
    return this;
  }

  /** Changes the URL of the application's connections, for another driver or other settings. */
  Cases connecting(UnaryOperator<String> urlChange) {
    this.urlChange = urlChange;
    return this;
  }

  Cases neverPrepared() {
    prepared = false;
    return this;
  }

  Cases onlyInAutocommit() {
    transactions = false;
    return this;
  }

  void check(String table) throws SQLException {
    try (Connection wrapped =
            db.wrap(yaml, pool -> pool.setJdbcUrl(urlChange.apply(db.url()))).getConnection();
        Connection plain = DriverManager.getConnection(urlChange.apply(twin.url()))) {
      Sql.execute(wrapped, sessionSetup.toArray(String[]::new));
      Sql.execute(plain, sessionSetup.toArray(String[]::new));
      List<String> failures = new ArrayList<>();
      for (Case row : Case.parse(table, db.engine())) {
        try {
          check(row, wrapped, plain, true);
          if (transactions) {
            check(row, wrapped, plain, false);
          }
        } catch (AssertionError | SQLException | RuntimeException e) {
          String mode = wrapped.getAutoCommit() ? "in autocommit" : "in a transaction";
          failures.add("CASE %s%n  on %s %s: %s".formatted(row.sql(), db, mode, e));
        }
      }
      if (!failures.isEmpty()) {
        throw new AssertionError(String.join("\n", failures));
      }
    }
  }

  private void check(Case row, Connection wrapped, Connection plain, boolean autocommit)
      throws SQLException {
    begin(wrapped, autocommit);
    begin(plain, autocommit);
    reset(db);
    reset(twin);
    Replay replay = Replay.start(db, audited);
    List<String> seen = new ArrayList<>();
    SQLException failure = run(row, wrapped, seen);
    if (row.mustBeRefused()) {
      assertThat((Throwable) failure)
          .as("the failure, after %s", seen)
          .isInstanceOf(SQLFeatureNotSupportedException.class);
      Refusals.assertExplains(failure, row.wordsOfRefusal());
      assertThat(Sql.value(wrapped, "select 1")).as("the connection afterwards").isEqualTo("1");
      commit(wrapped);
      assertThat(replay.verify()).as("entries of a refused statement").isEmpty();
    } else {
      List<String> expected = new ArrayList<>();
      SQLException expectedFailure = run(row, plain, expected);
      assertThat(expected.stream().filter(result -> result.startsWith("!")))
          .as("errors unwrapped: %s", String.valueOf(expectedFailure))
          .isEqualTo(
              row.errors().stream().map(error -> "!" + db.state(error.substring(1))).toList());
      assertThat(seen).as("results; failure: %s", String.valueOf(failure)).isEqualTo(expected);
      commit(wrapped);
      commit(plain);
      assertThat(Entries.tally(replay.verify())).as("entries").isEqualTo(row.entries());
    }
    assertThat(content(db)).as("data").isEqualTo(content(twin));
  }

  private static void begin(Connection connection, boolean autocommit) throws SQLException {
    if (!connection.getAutoCommit()) {
      connection.rollback();
    }
    connection.setAutoCommit(autocommit);
  }

  private static void commit(Connection connection) throws SQLException {
    if (!connection.getAutoCommit()) {
      connection.commit();
    }
  }

  private void reset(Database target) throws SQLException {
    List<String> script = new ArrayList<>();
    List<String> offAndOn =
        switch (target.engine()) {
          case H2 -> List.of("set referential_integrity false", "set referential_integrity true");
          case MARIADB -> List.of("set foreign_key_checks = 0", "set foreign_key_checks = 1");
          case POSTGRESQL ->
              List.of("set session_replication_role = replica", "reset session_replication_role");
        };
    script.add(offAndOn.get(0));
    tables.forEach(table -> script.add("delete from " + table));
    script.addAll(seeds);
    script.add(offAndOn.get(1));
    target.execute(String.join(";", script));
  }

  private List<String> content(Database target) throws SQLException {
    List<String> rows = new ArrayList<>();
    for (String table : tables) {
      target.rows("select * from " + table).forEach(row -> rows.add(table + " " + row));
    }
    return rows.stream().sorted().toList();
  }

  /** Adds each result or the error to {@code seen}, and returns the error, if any. */
  private SQLException run(Case row, Connection connection, List<String> seen) throws SQLException {
    boolean plain = !prepared || (connection.getAutoCommit() && row.parameters().isEmpty());
    try (Statement statement =
        plain ? connection.createStatement() : connection.prepareStatement(row.sql())) {
      boolean isRows =
          plain
              ? statement.execute(row.sql())
              : Sql.bind((PreparedStatement) statement, row.parameters().toArray()).execute();
      for (; isRows || statement.getUpdateCount() != -1; isRows = statement.getMoreResults()) {
        seen.add(isRows ? describe(statement.getResultSet()) : "" + statement.getUpdateCount());
      }
      return null;
    } catch (SQLException e) {
      seen.add("!" + e.getSQLState());
      return e;
    }
  }

  private static String describe(ResultSet result) throws SQLException {
    ResultSetMetaData meta = result.getMetaData();
    List<String> columns = new ArrayList<>();
    for (int i = 1; i <= meta.getColumnCount(); i++) {
      columns.add(meta.getColumnLabel(i) + " " + meta.getColumnTypeName(i));
    }
    return columns + ": " + Sql.rows(result).stream().sorted().toList();
  }
}
