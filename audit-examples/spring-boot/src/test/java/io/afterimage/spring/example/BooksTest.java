package io.afterimage.spring.example;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditContext;
import io.afterimage.test.RecordedChanges;
import java.math.BigDecimal;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.data.jpa.test.autoconfigure.DataJpaTest;

@DataJpaTest(showSql = false, properties = "logging.level.root=off")
class BooksTest {
  @Autowired private Books books;
  @Autowired private DataSource dataSource;

  @RegisterExtension final RecordedChanges changes = RecordedChanges.in(() -> dataSource);

  @Test
  void aNewPriceIsRecordedWithItsUser() {
    try (var scope = AuditContext.user("alice").open()) {
      books.findById(1L).orElseThrow().price = new BigDecimal("12.00");
    }

    assertThat(changes).hasUpdate("book", 1).by("alice").changing("price", 10, 12).andNothingElse();
  }

  @Test
  void raisingPricesLeavesAnEntryForEachBook() {
    books.raisePrices(BigDecimal.ONE);

    assertThat(changes)
        .hasUpdate("book", 1)
        .changing("price", 10, 11)
        .hasUpdate("book", 2)
        .changing("price", 8, 9)
        .andNothingElse();
  }
}
