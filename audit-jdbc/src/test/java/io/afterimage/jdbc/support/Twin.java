package io.afterimage.jdbc.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariConfig;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;

/**
 * Runs the same JDBC code on a wrapped database and on an unwrapped sibling. Both must show the
 * same {@link Observations} and end with the same data, and the trail must {@link Replay}.
 *
 * <pre>{@code
 * List<String> seen = Twin.withBooks(db).run((c, see) -> see.add(Sql.update(c, "delete from book")));
 * assertThat(seen).containsExactly("3");
 * assertThat(db.targets()).contains("DELETE book [1]");
 * }</pre>
 */
public final class Twin {
  private final Database wrapped;
  private final Database plain;
  private final String[] tables;
  private String yaml;
  private Consumer<HikariConfig> poolSettings = settings -> {};

  /** The application's code. It runs twice, so it must keep no state outside. */
  public interface Work {
    void run(Connection connection, Observations see) throws Exception;
  }

  private Twin(Database db, String... tables) throws SQLException {
    this.wrapped = db;
    this.plain = db.sibling();
    this.tables = tables;
    this.yaml = Stream.of(tables).collect(Collectors.joining(":\n  ", "tables:\n  ", ":\n"));
  }

  /** Audits these tables, which {@link #given} must create. {@code db} is the wrapped database. */
  public static Twin of(Database db, String... tables) throws SQLException {
    return new Twin(db, tables);
  }

  /** Creates and audits the {@link Books} tables. */
  public static Twin withBooks(Database db) throws SQLException {
    Twin twin = new Twin(db, "book", "note");
    Books.create(twin.wrapped);
    Books.create(twin.plain);
    return twin;
  }

  /** Runs statements unwrapped on both databases. */
  public Twin given(String... statements) throws SQLException {
    wrapped.execute(statements);
    plain.execute(statements);
    return this;
  }

  /** Replaces the configuration. It must record all changes and columns of the tables. */
  public Twin config(String yaml) {
    this.yaml = yaml;
    return this;
  }

  /** Changes the settings of both pools. */
  public Twin pool(Consumer<HikariConfig> settings) {
    poolSettings = poolSettings.andThen(settings);
    return this;
  }

  /** Sets a property of the driver for both pools. */
  public Twin driverProperty(String name, String value) {
    return pool(settings -> settings.addDataSourceProperty(name, value));
  }

  /**
   * Runs and checks the work, and returns what it saw. What it leaves uncommitted is rolled back.
   */
  public List<String> run(Work work) throws Exception {
    Observations expected = observe(plain.pool(poolSettings), work);
    DataSource audited = wrapped.wrap(yaml, poolSettings);
    Replay replay = Replay.start(wrapped, tables);
    Observations actual = observe(audited, work);

    assertThat(actual.details())
        .as("what the application saw on %s", wrapped)
        .isEqualTo(expected.details());
    for (String table : tables) {
      assertThat(content(wrapped, table))
          .as("%s on %s", table, wrapped)
          .isEqualTo(content(plain, table));
    }
    replay.verify();
    return actual.values();
  }

  private static Observations observe(DataSource source, Work work) throws Exception {
    Observations observations = new Observations();
    try (Connection connection = source.getConnection()) {
      work.run(connection, observations);
    }
    return observations;
  }

  private static List<String> content(Database db, String table) throws SQLException {
    return TableRows.read(db, table).stream().map(Map::toString).sorted().toList();
  }
}
