package io.afterimage.docs;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Engine;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.OnlyOn;
import io.afterimage.jdbc.support.Sql;
import java.util.Set;
import org.h2.jdbcx.JdbcDataSource;

/**
 * Runs each page in the shop, and checks what it did. A page that has no test of its own is run by
 * {@link #everyOtherPage}.
 */
class PagesTest {
  private static final Set<String> WITH_A_TEST_OF_THEIR_OWN =
      Set.of(
          "README.md",
          "docs/getting-started.md",
          "docs/change-tables.md",
          "docs/cli.md",
          "docs/configuration.md",
          "docs/erasure.md",
          "docs/history.md",
          "docs/integrity.md",
          "docs/jdbc-driver.md",
          "docs/mariadb.md",
          "docs/queue.md",
          "docs/relays.md",
          "docs/replica.md",
          "docs/retention.md",
          "docs/scaling.md",
          "docs/undo.md",
          BackupTest.PAGE,
          FromEnversTest.PAGE,
          FromTriggersTest.PAGE,
          PartitioningTest.PAGE);

  @DatabaseTest
  @OnlyOn(
      value = Engine.POSTGRESQL,
      since = 18,
      because = "the pages are written for PostgreSQL, and one version is enough")
  void everyOtherPage(Database server) throws Exception {
    for (Page page : BlocksTest.pages().filter(BlocksTest::hasCode).toList()) {
      if (!WITH_A_TEST_OF_THEIR_OWN.contains(page.name())) {
        try (Database database = server.sibling()) {
          Shop.open(page.name(), database).run();
        }
      }
    }
  }

  @DatabaseTest
  void readme(Database database) throws Exception {
    Shop shop = Shop.empty("README.md", database);
    database.execute("insert into book values (7, 'Dune', 10)");

    shop.run();

    assertThat(shop.rows()).singleElement().asString().contains("|alice|UPDATE|", "10.00", "12.50");
  }

  @DatabaseTest
  void gettingStarted(Database database) throws Exception {
    Walkthrough page = Walkthrough.of(Page.read("docs/getting-started.md"), database);

    page.run();

    assertThat(page.rows()).hasSize(2);
    if (database.is(Engine.POSTGRESQL)) {
      String shown = Page.read("docs/getting-started.md").blocks("text").get(0).code();
      assertThat(shown.lines().skip(1).map(line -> line.replaceAll(" {2,}", "|")))
          .containsExactlyElementsOf(page.rows());
    }
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, because = "the page is written for PostgreSQL")
  void changeTables(Database database) throws Exception {
    Shop shop = Shop.open("docs/change-tables.md", database);
    shop.after("change-tables", () -> shop.write("update customer set credit_limit = 9"));

    shop.run();

    assertThat(shop.rows()).singleElement().asString().endsWith("|ann|5|9");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, because = "the page is written for PostgreSQL")
  void relaysRunWithoutABroker(Database database) throws Exception {
    Shop.open("docs/relays.md", database).run();

    assertThat(database.rows("select name from audit_log_subscription"))
        .containsExactly("warehouse");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, because = "the page is written for PostgreSQL")
  void configuration(Database database) throws Exception {
    Shop shop = Shop.open("docs/configuration.md", database);
    shop.after("sinks", () -> shop.write("update book set price = 1"));

    shop.run();

    assertThat(database.rows("select * from stale_book")).containsExactly("[7]");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.H2, because = "one database shows that the code runs")
  void jdbcDriver(Database database) throws Exception {
    Shop shop = Shop.empty("docs/jdbc-driver.md", database);
    String url = database.url().replaceFirst("jdbc:", "jdbc:afterimage:");
    shop.pool = database.pool(pool -> pool.setJdbcUrl(url + ";afterimage.config=audit.yml"));
    shop.driversSource = new JdbcDataSource();
    shop.after(
        "the-jdbc-driver-and-xa", () -> Sql.execute(shop.pool, "insert into book (id) values (7)"));

    shop.run();

    assertThat(database.targets()).containsExactly("INSERT book [7]");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.MARIADB, because = "the page is about MariaDB")
  void mariadb(Database database) throws Exception {
    Shop shop = Shop.empty("docs/mariadb.md", database);
    shop.start("{capture: trigger, tables: [book]}");
    database.execute("insert into book values (7, 'Dune', 10)");

    shop.run();

    assertThat(database.trail()).extracting(Entry::appUser).containsExactly(null, "carol");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, because = "the page is written for PostgreSQL")
  void queue(Database database) throws Exception {
    Shop shop = Shop.open("docs/queue.md", database);
    shop.start("{tables: [book], subscriptions: {warehouse: {}}}");
    shop.write("update book set price = 1");
    shop.after("the-queue", () -> shop.write("update book set price = 2"));

    shop.run();

    assertThat(shop.received).hasSize(2);
    assertThat(database.count("audit_log_queue")).isZero();
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, because = "the page is written for PostgreSQL")
  void replica(Database database) throws Exception {
    Shop shop = Shop.open("docs/replica.md", database);
    shop.second()
        .execute("create table hist_deletes (like book, time_of_dml timestamp with time zone)");
    shop.after("the-replica", () -> shop.write("delete from book"));

    shop.run();

    assertThat(shop.second().rows("select title from book")).containsExactly("Dune");
    assertThat(shop.second().rows("select title from hist_deletes")).containsExactly("Dune");
  }

  @DatabaseTest
  @OnlyOn(value = Engine.POSTGRESQL, because = "the page is written for PostgreSQL")
  void scaling(Database database) throws Exception {
    Shop shop = Shop.empty("docs/scaling.md", database);

    shop.run();
    shop.write("insert into book (id) values (1)");
    Sql.execute(shop.second().wrap(shop.config), "insert into book (id) values (2)");

    assertThat(database.rows("select id from audit_log"))
        .as("ids repeat between trails")
        .hasSize(1)
        .isEqualTo(shop.second().rows("select id from audit_log"));
  }
}
