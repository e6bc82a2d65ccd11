package io.afterimage.docs;

import io.afterimage.AuditContext;
import io.afterimage.AuditEntry;
import io.afterimage.jdbc.support.Await;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.Sql;
import jakarta.jms.ConnectionFactory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import javax.sql.XADataSource;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;

/** The application that the manual speaks of: its tables, and what a page leaves to its reader. */
public abstract class Shop extends Walkthrough {
  private static final String[] TABLES = {
    "create table book (id int primary key, title varchar(99), price numeric(9, 2))",
    "create table customer (id int primary key, name varchar(99), email varchar(99),"
        + " credit_limit int, card_number varchar(19), api_secret varchar(99), last_seen date)",
    "create table invoice (id int primary key, iban varchar(34))",
    "create table payment (id int primary key)",
    "create table session (id int primary key)",
    "create table order_line (id int primary key)",
    "create table stale_book (row_key varchar(99))"
  };

  protected final Instant monday = Instant.now().minus(Duration.ofDays(7));
  protected final String password = "unused";
  protected DataSource maintenanceDb;
  protected DataSource standby;
  protected DataSource pool;
  protected XADataSource driversSource;
  protected byte[] secret = "0123456789abcdef".repeat(4).getBytes(StandardCharsets.US_ASCII);
  protected Instant yesterday;
  protected long entryId;
  protected long txId;

  /** What the page has passed to the application's methods. */
  final List<Object> received = new CopyOnWriteArrayList<>();

  private Database second;

  /** Returns the page, ready to run in a shop that has its tables and nothing else. */
  static Shop empty(String page, Database database) throws Exception {
    database.execute(TABLES);
    Shop shop = (Shop) of(Page.read(page), database);
    Files.write(shop.terminal.file("seal.key"), shop.secret);
    shop.standby = shop.hikari;
    return shop;
  }

  /** Returns the page, ready to run in a shop that is audited and has a past. */
  static Shop open(String page, Database database) throws Exception {
    Shop shop = empty(page, database);
    shop.maintenanceDb = database.pool();
    shop.start("tables: [book, customer, invoice]");
    shop.write(
        "insert into book values (7, 'Dune', 10)",
        "insert into customer (id, name, email, credit_limit) values (7, 'Ann', 'ann@example.org', 5)",
        "insert into invoice (id) values (1)");
    shop.yesterday = shop.now();
    shop.write("update book set price = 12.50");
    Entry last = database.trail().get(3);
    shop.entryId = last.id();
    shop.txId = last.txId();
    return shop;
  }

  /** The page's Java goes on with the seal key that its commands have made. */
  @Override
  void runShell(String code) throws Exception {
    super.runShell(code);
    secret =
        Files.readString(terminal.file("seal.key")).strip().getBytes(StandardCharsets.US_ASCII);
  }

  /** Returns the time on the database's clock, by which the trail goes. */
  Instant now() throws SQLException {
    String micros = database.value("select (extract(epoch from clock_timestamp()) * 1e6)::bigint");
    return Instant.EPOCH.plus(Long.parseLong(micros), ChronoUnit.MICROS);
  }

  void write(String... statements) throws SQLException {
    try (var scope = AuditContext.user("ann").open()) {
      Sql.execute(db, statements);
    }
  }

  /** Returns a further database with the shop's tables. */
  Database second() throws SQLException {
    if (second == null) {
      second = database.sibling();
      second.execute(TABLES);
    }
    return second;
  }

  protected DataSource warehousePool() throws SQLException {
    return second().pool();
  }

  protected DataSource poolOf(String region) throws SQLException {
    return region.equals("eu") ? hikari : second().pool();
  }

  /** Returns the address of a port of our own on which no broker answers. */
  protected String bootstrapServers() throws IOException {
    Socket reserved = database.closeLater(new Socket());
    reserved.bind(new InetSocketAddress("127.0.0.1", 0));
    return "127.0.0.1:" + reserved.getLocalPort();
  }

  protected ConnectionFactory connectionFactory() throws IOException {
    return database.closeLater(new ActiveMQConnectionFactory("tcp://" + bootstrapServers()));
  }

  protected Optional<String> loggedInUser() {
    return Optional.of("alice");
  }

  protected void show(Object value) {
    received.add(value);
  }

  protected void index(Map<String, Object> row) {
    received.add(row);
  }

  protected void updateTotals(Connection connection, List<AuditEntry> messages) {
    received.addAll(messages);
  }

  protected void loadPrices(DataSource source) throws SQLException {
    Sql.execute(source, "update book set price = price + 1");
  }

  protected long callRebuild(DataSource source) throws SQLException {
    Sql.execute(source, "do $$ begin insert into payment values (1), (2); end $$");
    return 2;
  }

  /** Lets the page's workers run until they have delivered everything. */
  protected void awaitShutdown() throws SQLException {
    Await.until("the queue is empty", () -> database.count("audit_log_queue") == 0);
  }
}
