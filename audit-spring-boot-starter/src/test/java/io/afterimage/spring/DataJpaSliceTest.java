package io.afterimage.spring;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditContext;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.boot.test.autoconfigure.orm.jpa.DataJpaTest;
import org.springframework.boot.test.autoconfigure.orm.jpa.TestEntityManager;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.JdbcTemplate;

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
  @Autowired private JdbcTemplate jdbc;

  @Test
  void theEmbeddedDatabaseIsAudited() {
    try (var scope = AuditContext.user("alice").open()) {
      entities.persist(new Book(1, "Dune"));
    }

    assertThat(
            jdbc.queryForList("select operation || ' ' || app_user from audit_log", String.class))
        .containsExactly("INSERT alice");
  }
}
