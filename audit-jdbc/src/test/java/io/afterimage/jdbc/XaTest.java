package io.afterimage.jdbc;

import static io.afterimage.jdbc.support.Engine.H2;
import static io.afterimage.jdbc.support.Engine.MARIADB;
import static io.afterimage.jdbc.support.Engine.POSTGRESQL;
import static io.afterimage.jdbc.support.Sql.refusal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.mysql.cj.jdbc.MysqlXADataSource;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.Sql;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import javax.sql.ConnectionEvent;
import javax.sql.ConnectionEventListener;
import javax.sql.ConnectionPoolDataSource;
import javax.sql.DataSource;
import javax.sql.PooledConnection;
import javax.sql.XAConnection;
import javax.sql.XADataSource;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.io.TempDir;
import org.mariadb.jdbc.MariaDbDataSource;
import org.postgresql.xa.PGXADataSource;

/** The XA and pooled connections of a wrapped DataSource. */
class XaTest {
  /** pgjdbc has no class that is all three. */
  @SuppressWarnings("serial")
  private static final class PgSource extends PGXADataSource
      implements DataSource, ConnectionPoolDataSource {
    @Override
    public PooledConnection getPooledConnection() throws SQLException {
      return getXAConnection();
    }

    @Override
    public PooledConnection getPooledConnection(String user, String password) throws SQLException {
      return getXAConnection(user, password);
    }

    @Override
    public <T> T unwrap(Class<T> type) throws SQLException {
      throw new SQLException("It wraps nothing.");
    }

    @Override
    public boolean isWrapperFor(Class<?> type) {
      return false;
    }
  }

  /** Nor has Connector/J. */
  @SuppressWarnings("serial")
  private static final class MysqlSource extends MysqlXADataSource
      implements ConnectionPoolDataSource {
    @Override
    public PooledConnection getPooledConnection() throws SQLException {
      return getXAConnection();
    }

    @Override
    public PooledConnection getPooledConnection(String user, String password) throws SQLException {
      return getXAConnection(user, password);
    }
  }

  private record Branch(String id) implements Xid {
    Branch() {
      this(UUID.randomUUID().toString());
    }

    @Override
    public int getFormatId() {
      return 1;
    }

    @Override
    public byte[] getGlobalTransactionId() {
      return id.getBytes(StandardCharsets.UTF_8);
    }

    @Override
    public byte[] getBranchQualifier() {
      return new byte[] {1};
    }
  }

  private static DataSource source(Database db) throws SQLException {
    return switch (db.engine()) {
      case MARIADB -> db.isMysql() ? mysqlSource(db) : new MariaDbDataSource(db.url());
      case H2 -> {
        JdbcDataSource h2 = new JdbcDataSource();
        h2.setURL(db.url());
        h2.setUser("OWNER");
        yield h2;
      }
      case POSTGRESQL -> {
        PgSource pg = new PgSource();
        pg.setURL(db.url());
        yield pg;
      }
    };
  }

  private static DataSource mysqlSource(Database db) {
    MysqlSource mysql = new MysqlSource();
    // Otherwise the server allows no temporary table, which a write of many rows needs.
    mysql.setUrl(db.url() + "&sessionVariables=xa_detach_on_prepare=OFF");
    return mysql;
  }

  private static AuditDataSource wrap(Database db, String capture) throws SQLException {
    Books.create(db);
    return db.closeLater(
        AuditDataSource.wrap(
            source(db), Database.config("capture: " + capture + "\n" + Books.YAML)));
  }

  @DatabaseTest
  void aMigrationKeepsItsRoleOnTheConnectionsOfAnAuditedSource(Database db) throws SQLException {
    Books.create(db);
    AuditDataSource audited = AuditDataSource.attach(source(db), Database.config(Books.YAML));
    DataSource migrations = audited.forMigrations(audited);
    XAConnection xa = migrations.unwrap(XADataSource.class).getXAConnection();
    db.closeLater(xa::close);
    PooledConnection pooled =
        migrations.unwrap(ConnectionPoolDataSource.class).getPooledConnection();
    db.closeLater(pooled::close);

    Sql.execute(xa.getConnection(), "delete from book where id = 1");
    Sql.execute(pooled.getConnection(), "delete from book where id = 2");

    assertThat(db.rows("select id from book")).containsExactly("3");
  }

  @DatabaseTest
  void entriesShareTheFateOfTheirBranchAndKeepTheirOwnContext(Database server) throws Exception {
    for (String capture : List.of("proxy", "trigger")) {
      Database db = server.sibling();
      XAConnection xa = wrap(db, capture).unwrap(XADataSource.class).getXAConnection();
      db.closeLater(xa::close);
      XAResource resource = xa.getXAResource();
      Connection c = xa.getConnection();

      resource.commit(branch(resource, c, "alice", "delete from book where id = 1"), true);
      resource.rollback(branch(resource, c, "bob", "delete from book"));
      Xid abandoned = branch(resource, c, "carol", "delete from book");
      resource.prepare(abandoned);
      resource.rollback(abandoned);
      resource.commit(branch(resource, c, "alice", "delete from book where id = 2"), true);

      Xid prepared = new Branch();
      resource.start(prepared, XAResource.TMNOFLAGS);
      Sql.execute(c, "update book set qty = 0", "delete from book");
      resource.end(prepared, XAResource.TMSUCCESS);
      resource.prepare(prepared);
      assertThat(db.trail()).hasSize(2);
      resource.commit(prepared, false);

      assertThat(db.trail())
          .extracting(Entry::target, Entry::appUser)
          .containsExactly(
              tuple("DELETE book [1]", "alice"),
              tuple("DELETE book [2]", "alice"),
              tuple("UPDATE book [3]", null),
              tuple("DELETE book [3]", null));
      assertThat(db.rows("select count(*) from audit_log group by tx_id order by min(id)"))
          .containsExactly("1", "1", "2");
      assertThat(resource.isSameRM(resource)).isTrue();
    }
  }

  private static Xid branch(XAResource resource, Connection c, String user, String sql)
      throws Exception {
    Xid xid = new Branch();
    resource.start(xid, XAResource.TMNOFLAGS);
    try (var scope = AuditContext.user(user).open()) {
      Sql.execute(c, sql);
    }
    resource.end(xid, XAResource.TMSUCCESS);
    return xid;
  }

  @DatabaseTest
  @MysqlSuite
  void aBranchHasOneIdAndContextAcrossHandlesAndIsRecovered(Database db) throws Exception {
    Books.create(db);
    XADataSource source =
        AuditXADataSource.wrap(
            (XADataSource) source(db),
            Database.config("tables: {book: , note: {capture: trigger}}"));
    XAConnection xa = source.getXAConnection();
    db.closeLater(xa::close);
    XAResource resource = xa.getXAResource();

    resource.commit(workInSteps(db, xa, "alice", 1), true);
    Xid abandoned = workInSteps(db, xa, "bob", 2);
    resource.prepare(abandoned);
    resource.rollback(abandoned);
    Connection last = xa.getConnection();
    Xid anonymous = new Branch();
    resource.start(anonymous, XAResource.TMNOFLAGS);
    Sql.execute(last, "delete from note");
    resource.end(anonymous, XAResource.TMSUCCESS);
    resource.commit(anonymous, true);
    last.close();
    Xid inDoubt = workInSteps(db, xa, "carol", 3);
    resource.prepare(inDoubt);
    // H2 rolls back a prepared branch when its connection is closed.
    if (!db.is(Engine.H2)) {
      xa.close();
    }
    assertThat(db.count("audit_log")).isEqualTo(4);
    recoverAndCommit(source, inDoubt);

    assertThat(db.trail())
        .extracting(Entry::target, Entry::appUser)
        .containsExactly(
            tuple("UPDATE book [1]", "alice"),
            tuple("INSERT note [1]", "alice"),
            tuple("DELETE book [1]", "alice"),
            tuple("DELETE note [1]", null),
            tuple("UPDATE book [3]", "carol"),
            tuple("INSERT note [3]", "carol"),
            tuple("DELETE book [3]", "carol"));
    assertThat(db.rows("select count(*) from audit_log group by tx_id order by min(id)"))
        .containsExactly("3", "1", "3");
  }

  /** Writes in a scope, then on another handle, and then after a break in the branch. */
  private static Xid workInSteps(Database db, XAConnection xa, String user, int id)
      throws Exception {
    Xid xid = new Branch();
    XAResource resource = xa.getXAResource();
    // H2 rolls back whenever a handle is opened or closed.
    boolean hasOneHandle = db.is(Engine.H2);
    Connection c = xa.getConnection();
    resource.start(xid, XAResource.TMNOFLAGS);
    try (var scope = AuditContext.user(user).open()) {
      Sql.rows(c, "select * from note");
      Sql.execute(c, "update book set qty = 0 where id = " + id);
    }
    if (!hasOneHandle) {
      c.close();
      c = xa.getConnection();
    }
    Sql.execute(c, "insert into note (id) values (" + id + ")");
    // Only H2 can suspend a branch. The others can go on with one that has ended.
    resource.end(xid, db.is(Engine.H2) ? XAResource.TMSUSPEND : XAResource.TMSUCCESS);
    resource.start(xid, db.is(Engine.POSTGRESQL) ? XAResource.TMJOIN : XAResource.TMRESUME);
    Sql.execute(c, "delete from book where id = " + id);
    if (!hasOneHandle) {
      c.close();
    }
    resource.end(xid, XAResource.TMSUCCESS);
    return xid;
  }

  private static void recoverAndCommit(XADataSource source, Xid lost) throws Exception {
    XAConnection recovery = source.getXAConnection();
    try {
      XAResource resource = recovery.getXAResource();
      Xid found =
          Stream.of(resource.recover(XAResource.TMSTARTRSCAN))
              .filter(
                  it -> Arrays.equals(it.getGlobalTransactionId(), lost.getGlobalTransactionId()))
              .findAny()
              .orElseThrow();
      resource.commit(found, false);
    } finally {
      recovery.close();
    }
  }

  @DatabaseTest
  void aContainerNeedsOnlyTheClassAndAUrl(Database db, @TempDir Path directory) throws Exception {
    Books.create(db);
    AuditXADataSource source = new AuditXADataSource();
    source.setUrl(db.url().replaceFirst("jdbc:", "jdbc:afterimage:"));
    if (db.is(Engine.H2)) {
      source.setUser("OWNER");
    }
    source.setConfig(Files.writeString(directory.resolve("audit.yml"), Books.YAML).toString());
    XAConnection xa = source.getXAConnection();
    db.closeLater(xa::close);

    XAResource resource = xa.getXAResource();
    resource.commit(
        branch(resource, xa.getConnection(), "alice", "delete from book where id = 1"), true);

    assertThat(db.trail()).extracting(Entry::appUser).containsExactly("alice");
    refusal(source::createXAConnectionBuilder);
  }

  @DatabaseTest
  void anUnauditedPeriodEndsWithinItsBranch(Database db) throws Exception {
    XAConnection xa = wrap(db, "proxy").unwrap(XADataSource.class).getXAConnection();
    db.closeLater(xa::close);
    Connection c = xa.getConnection();
    Xid xid = new Branch();

    xa.getXAResource().start(xid, XAResource.TMNOFLAGS);
    try (var scope = AuditContext.unaudited("clean-up").open()) {
      Sql.execute(c, "delete from book where id = 1");
      Sql.execute(
          c, db.is(Engine.POSTGRESQL) ? "delete from book returning id" : "delete from book");
    }
    xa.getXAResource().end(xid, XAResource.TMSUCCESS);
    xa.getXAResource().commit(xid, true);

    assertThat(db.rows("select kind from audit_log_event order by id"))
        .endsWith("UNAUDITED", "RESUMED");
    assertThat(db.value("select detail from audit_log_event where kind = 'RESUMED'"))
        .contains("\"rows\":3,\"inserted\":0,\"updated\":0,\"deleted\":3");
  }

  @DatabaseTest
  void aPoolHearsOfTheConnectionThatItWasGiven(Database db) throws Exception {
    AuditDataSource source = wrap(db, "proxy");
    ConnectionPoolDataSource pool = source.unwrap(ConnectionPoolDataSource.class);
    PooledConnection pooled = pool.getPooledConnection();
    db.closeLater(pooled::close);
    List<Object> closed = new ArrayList<>();
    pooled.addConnectionEventListener(
        new ConnectionEventListener() {
          @Override
          public void connectionClosed(ConnectionEvent event) {
            closed.add(event.getSource());
          }

          @Override
          public void connectionErrorOccurred(ConnectionEvent event) {
            throw new AssertionError(event.getSQLException());
          }
        });

    try (Connection c = pooled.getConnection()) {
      Sql.execute(c, "delete from book where id = 1");
    }

    assertThat(closed).containsExactly(pooled);
    assertThat(db.targets()).containsExactly("DELETE book [1]");
    refusal(pool::createPooledConnectionBuilder);
    refusal(source.unwrap(XADataSource.class)::createXAConnectionBuilder);
  }
}
