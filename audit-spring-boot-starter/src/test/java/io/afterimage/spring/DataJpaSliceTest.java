package io.afterimage.spring;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditContext;
import io.afterimage.test.RecordedChanges;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.boot.test.autoconfigure.orm.jpa.DataJpaTest;
import org.springframework.boot.test.autoconfigure.orm.jpa.TestEntityManager;
import org.springframework.context.annotation.Configuration;

@DataJpaTest(
    showSql = false,
    properties = {
      "afterimage.tables.book=",
      "spring.flyway.enabled=false",
      "spring.liquibase.enabled=false"
    })
class DataJpaSliceTest {
  @Configuration
  @AutoConfigurationPackage
  static class Root {}

  @Autowired private TestEntityManager entities;
  @Autowired private DataSource dataSource;

  @RegisterExtension final RecordedChanges changes = RecordedChanges.in(() -> dataSource);

  private Book dune;

  @BeforeEach
  void addABookWithoutFlushing() {
    dune = entities.persist(new Book(1, "Dune"));
  }

  @Test
  void theEmbeddedDatabaseIsAudited() {
    try (var scope = AuditContext.user("alice").open()) {
      entities.persist(new Book(2, "Emma"));
    }

    assertThat(changes).hasInsert("book", 2).by("alice").andNothingElse();
  }

  @Test
  void anAssertionFlushesWhatTheTestHasChanged() {
    dune.title = "Dune Messiah";

    assertThat(changes)
        .hasUpdate("book", 1)
        .changing("title", "Dune", "Dune Messiah")
        .andNothingElse();
    assertThat(changes.list().get(0).entry().tags()).isEmpty();
  }
}
