package io.afterimage.jdbc.clients;

import static io.afterimage.jdbc.clients.Steps.assertRecorded;
import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Replay;
import jakarta.persistence.OptimisticLockException;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.hibernate.SessionFactory;
import org.hibernate.StaleStateException;
import org.hibernate.cfg.Configuration;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;

class HibernateTest {
  private Database db;
  private SessionFactory factory;
  private Replay replay;

  @BeforeAll
  static void logThroughSlf4j() {
    System.setProperty("org.jboss.logging.provider", "slf4j");
  }

  @BeforeEach
  void createSchemaThroughTheWrapper(Database db) throws SQLException {
    this.db = db;
    AuditDataSource source = db.wrap("check-tables: deferred\ntables: " + List.of(Zoo.TABLES));
    Configuration configuration =
        new Configuration()
            .addAnnotatedClasses(Zoo.ENTITIES)
            .setProperty("hibernate.hbm2ddl.auto", "create-only")
            .setProperty("hibernate.hbm2ddl.halt_on_error", "true")
            .setProperty("hibernate.jdbc.batch_size", "20")
            .setProperty("hibernate.order_inserts", "true");
    configuration.getProperties().put("jakarta.persistence.nonJtaDataSource", source);
    factory = db.closeLater(configuration.buildSessionFactory());
    source.checkTables();
    replay = Replay.start(db, Zoo.TABLES);
  }

  private void persist(Object... entities) {
    factory.inTransaction(session -> Stream.of(entities).forEach(session::persist));
  }

  private int bulk(String hql) {
    return factory.fromTransaction(session -> session.createMutationQuery(hql).executeUpdate());
  }

  @DatabaseTest
  @MysqlSuite
  void identityKeysVersionsAndBatches() throws SQLException {
    Zoo.Ticket stale = new Zoo.Ticket();
    persist(new Zoo.Ticket(), stale);
    assertThat(stale.id).isEqualTo(2);
    assertRecorded(replay, "INSERT ticket [1]", "INSERT ticket [2]");

    factory.inTransaction(
        session ->
            session.createQuery("from Ticket", Zoo.Ticket.class).list().forEach(t -> t.price = 5));
    assertRecorded(replay, "UPDATE ticket [1]", "UPDATE ticket [2]");

    stale.price = 9;
    assertThatThrownBy(() -> factory.inStatelessTransaction(session -> session.update(stale)))
        .isInstanceOfAny(OptimisticLockException.class, StaleStateException.class);
    assertRecorded(replay);

    factory.inTransaction(session -> session.remove(session.find(Zoo.Ticket.class, 1L)));
    assertRecorded(replay, "DELETE ticket [1]");
  }

  @DatabaseTest
  void secondaryTables() throws SQLException {
    persist(new Zoo.Keeper(1, "Ann", null));
    assertRecorded(replay, "INSERT keeper [1]");

    setBio("new here");
    assertRecorded(replay, "INSERT keeper_bio [1]");
    setBio("an old hand");
    assertRecorded(replay, "UPDATE keeper_bio [1]");
    setBio(null);
    assertRecorded(replay, "DELETE keeper_bio [1]");
  }

  private void setBio(String bio) {
    factory.inTransaction(session -> session.find(Zoo.Keeper.class, 1L).bio = bio);
  }

  @DatabaseTest
  @MysqlSuite
  void inheritanceAndBulkHql() throws SQLException {
    persist(new Zoo.Bird(1), new Zoo.Bird(2));
    assertRecorded(
        replay, "INSERT animal [1]", "INSERT animal [2]", "INSERT bird [1]", "INSERT bird [2]");

    assertThat(bulk("update Bird set weight = 3, span = span + 4 where id = 1")).isEqualTo(1);
    assertRecorded(replay, "UPDATE animal [1]", "UPDATE bird [1]");

    assertThat(
            bulk(
                "insert into Bird (id, weight, span) select id + 10, weight, span from Bird where span > 0"))
        .isEqualTo(1);
    assertRecorded(replay, "INSERT animal [11]", "INSERT bird [11]");

    assertThat(bulk("delete from Animal where weight = 3")).isEqualTo(2);
    assertRecorded(
        replay, "DELETE animal [1]", "DELETE animal [11]", "DELETE bird [1]", "DELETE bird [11]");
  }

  @DatabaseTest
  void bulkHqlOnASecondaryTableAndVersions() throws SQLException {
    persist(new Zoo.Keeper(1, "Ann", "x"), new Zoo.Keeper(2, "Bob", null), new Zoo.Ticket());
    replay.verify();

    assertThat(bulk("update Keeper set name = upper(name), bio = 'y'")).isEqualTo(2);
    assertRecorded(
        replay,
        "UPDATE keeper [1]",
        "UPDATE keeper [2]",
        "UPDATE keeper_bio [1]",
        "INSERT keeper_bio [2]");

    assertThat(bulk("update versioned Ticket set price = 1")).isEqualTo(1);
    assertRecorded(replay, "UPDATE ticket [1]");
  }

  @DatabaseTest
  @MysqlSuite
  void upsertsAndNativeSql() throws SQLException {
    factory.inStatelessTransaction(session -> session.upsert(new Zoo.Keeper(1, "Ann", "x")));
    assertRecorded(replay, "INSERT keeper [1]", "INSERT keeper_bio [1]");

    factory.inStatelessTransaction(session -> session.upsert(new Zoo.Keeper(1, "Anna", "y")));
    assertRecorded(replay, "UPDATE keeper [1]", "UPDATE keeper_bio [1]");

    String upsert =
        "insert into Ticket (id, version, price) values (7, 0, 1) on conflict (id) do update set price = 2";
    bulk(upsert);
    assertRecorded(replay, "INSERT ticket [7]");
    bulk(upsert);
    assertRecorded(replay, "UPDATE ticket [7]");

    factory.inTransaction(
        session ->
            session
                .createNativeMutationQuery("delete from keeper_bio where id = :id")
                .setParameter("id", 1)
                .executeUpdate());
    assertRecorded(replay, "DELETE keeper_bio [1]");
  }

  @DatabaseTest
  @OnlyOn(
      value = {H2, POSTGRESQL},
      because = "the wrapper refuses TRUNCATE on MariaDB, where it commits by itself")
  void truncateAndDrop() throws SQLException {
    persist(new Zoo.Bird(1), new Zoo.Ticket());
    replay.verify();

    factory.getSchemaManager().truncate();
    assertRecorded(replay, "DELETE animal [1]", "DELETE bird [1]", "DELETE ticket [1]");

    factory.getSchemaManager().drop(false);
    assertThat(db.count("information_schema.tables where table_name = '" + db.name("bird") + "'"))
        .isZero();
    assertThat(db.count("audit_log_event where kind = 'DDL'")).isEqualTo(Zoo.TABLES.length);
  }
}
