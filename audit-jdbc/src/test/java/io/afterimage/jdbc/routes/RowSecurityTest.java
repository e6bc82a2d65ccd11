package io.afterimage.jdbc.routes;

import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.CoverageReport;
import io.afterimage.jdbc.internal.dialect.postgres.driver.SystemQuery;
import io.afterimage.jdbc.internal.schema.DdlScriptRunner;
import io.afterimage.jdbc.internal.schema.LockWait;
import io.afterimage.jdbc.internal.sql.PollThread;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Replay;
import io.afterimage.jdbc.support.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.BeforeEach;

/** Foreign keys and TRUNCATE ignore row-level security, and so can change rows that it hides. */
@OnlyOn(value = POSTGRESQL, because = "only PostgreSQL has row-level security")
class RowSecurityTest {
  private Database db;
  private AuditDataSource source;
  private Connection tenant;
  private Replay replay;

  @BeforeEach
  void createTables(Database db) throws SQLException {
    this.db = db;
    db.execute(
        "create table team (id int primary key, tenant text)",
        "create table squad (id int primary key, tenant text, team int references team on delete cascade)",
        """
        create table player (id int primary key, tenant text, squad int references squad on delete cascade,
          fan_of int references team on delete set null) partition by range (id)""",
        "create table junior partition of player for values from (0) to (10)",
        "create table senior partition of player default",
        "create index on player (tenant)",
        "insert into team select n, 'a' from generate_series(1, 4) n",
        "insert into squad values (1, 'a', 1), (2, 'a', 2), (3, 'b', 3)",
        "insert into player values (1, 'a', 1, null), (2, 'a', null, 1), (11, 'b', 2, null), (12, 'a', 3, null), (13, 'b', null, 4)");
    for (String table : List.of("team", "squad", "player")) {
      db.execute(
          "alter table " + table + " enable row level security",
          "create policy own on " + table + " using (tenant = current_setting('app.tenant'))");
    }
    String yaml = "tables: {team: , player: }\n";
    db.wrap(yaml);
    Database.User user = db.createUser();
    db.execute(
        "grant all on all tables in schema public to " + user.name(),
        "grant all on all sequences in schema public to " + user.name());
    source = db.wrap(yaml + "trail: {ddl: validate}", pool -> pool.setJdbcUrl(user.url()));
    tenant = db.closeLater(source.getConnection());
    Sql.execute(tenant, "set app.tenant = 'a'");
    replay = Replay.start(db, "team", "player");
  }

  @DatabaseTest
  void thePollGivesWayToAMigrationThatLocksTheTrail() throws Exception {
    DdlScriptRunner runner = new DdlScriptRunner(Trail.of(source).dialect().schema());
    try (Connection migration = db.pool().getConnection();
        Connection poll = db.pool().getConnection()) {
      migration.setAutoCommit(false);
      Sql.execute(migration, "lock table audit_log_feed");
      // After this long, the migration would be the one to notice a deadlock, and be its victim.
      Sql.execute(poll, "set statement_timeout = '1s'");

      assertThat(Sql.failure(() -> runner.protectTrail(poll, LockWait.BRIEF)).getSQLState())
          .isEqualTo("55P03");
      FutureTask<SQLException> query =
          new FutureTask<>(
              () -> Sql.failure(() -> SystemQuery.run(poll, "TABLE public.audit_log_feed")));
      new PollThread(query).start();
      assertThat(query.get().getSQLState()).isEqualTo("55P03");
      assertThat(Sql.value(poll, "show lock_timeout")).isEqualTo("0");
    }
  }

  @DatabaseTest
  void aCascadeIsRecordedUnlessItReachesAHiddenRow() throws SQLException {
    for (boolean autocommit : List.of(true, false)) {
      tenant.setAutoCommit(autocommit);
      // A hidden child, a child of a hidden row, and a hidden row that is set to NULL.
      for (int team = 2; team <= 4; team++) {
        String delete = "delete from team where id in (1, " + team + ")";
        Refusals.assertRefused(() -> Sql.execute(tenant, delete), "player", "row-level security");
      }
    }
    assertThat(Sql.update(tenant, "delete from team where id = ?", 1)).isEqualTo(1);
    tenant.commit();

    assertThat(Entries.tally(replay.verify())).isEqualTo("u1 d2");
    assertThat(db.count("team")).isEqualTo(3);
    assertThat(source.coverage().routes())
        .filteredOn(route -> route.via().startsWith("a cascade from public.squad"))
        .extracting(CoverageReport.Route::handling)
        .containsExactly(CoverageReport.Handling.RECORDED, CoverageReport.Handling.REFUSED);
  }

  @DatabaseTest
  void truncateIsRecordedUnlessItRemovesAHiddenRow() throws SQLException {
    Refusals.assertRefused(() -> Sql.execute(tenant, "truncate player"), "player", "row-level");
    // With these the server skips a partition, or the whole scan.
    for (String policy : List.of("id < 10", "false", "current_setting('app.tenant') = 'b'")) {
      db.execute("alter policy own on player using (" + policy + ")");
      Refusals.assertRefused(() -> Sql.execute(tenant, "truncate player"), "player", "row-level");
    }
    assertThat(db.count("player")).isEqualTo(5);

    db.execute("alter policy own on player using (tenant in ('a', 'b'))");
    Sql.execute(tenant, "truncate team cascade");
    assertThat(Entries.tally(replay.verify())).isEqualTo("d9");
  }
}
