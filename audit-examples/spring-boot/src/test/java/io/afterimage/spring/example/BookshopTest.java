package io.afterimage.spring.example;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.test.RecordedChanges;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.context.SpringBootTest;

@SpringBootTest(
    webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
    properties = {"spring.security.user.password=secret", "logging.level.root=off"})
class BookshopTest {
  @Value("${local.server.port}")
  private int port;

  @Autowired private PriceHistory prices;
  @Autowired private DataSource dataSource;

  @RegisterExtension final RecordedChanges changes = RecordedChanges.in(() -> dataSource);

  @Test
  void aBulkUpdateShowsUpWithTheLoggedInUser() throws Exception {
    Alice alice = new Alice(port);
    assertThat(alice.send("POST", "/prices?by=2")).isEqualTo("2");

    assertThat(changes)
        .hasUpdate("book", 1)
        .by("alice")
        .inTransaction("POST /prices")
        .changing("price", 10, 12);
    assertThat(alice.send("GET", "/trail"))
        .isEqualToIgnoringWhitespace(
            """
            [{"user":"alice","tags":{"request-id":"r-1"},
              "before":{"PRICE":8.00,"ID":2,"TITLE":"Emma"},"after":{"PRICE":10.00,"ID":2,"TITLE":"Emma"}},
             {"user":"alice","tags":{"request-id":"r-1"},
              "before":{"PRICE":10.00,"ID":1,"TITLE":"Dune"},"after":{"PRICE":12.00,"ID":1,"TITLE":"Dune"}}]""");
    assertThat(prices.lastChange(1)).isEqualTo("alice changed the price from 10.00 to 12.00");
  }
}
