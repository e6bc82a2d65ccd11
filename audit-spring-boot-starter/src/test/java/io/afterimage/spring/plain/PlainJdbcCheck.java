package io.afterimage.spring.plain;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.jdbc.history.AuditHistory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.util.ClassUtils;

/** The POM runs this without any of the optional libraries. */
class PlainJdbcCheck {
  @EnableAutoConfiguration
  static class Root {}

  @Test
  void theStarterNeedsNothingButSpringJdbc(@TempDir Path directory) throws Exception {
    assertThat(
            List.of(
                "jakarta.persistence.Entity",
                "org.flywaydb.core.Flyway",
                "org.springframework.batch.core.job.AbstractJob",
                "org.springframework.web.context.request.RequestContextHolder",
                "org.springframework.security.core.Authentication"))
        .noneMatch(type -> ClassUtils.isPresent(type, null));
    Path schema =
        Files.writeString(
            directory.resolve("schema.sql"), "create table book (id int primary key)");

    try (var app =
        new SpringApplicationBuilder(Root.class)
            .properties(
                "spring.main.banner-mode=off",
                "spring.sql.init.schema-locations=" + schema.toUri(),
                "afterimage.tables=book",
                "afterimage.system-user=shop")
            .run()) {
      app.getBean(JdbcTemplate.class).update("insert into book values (1)");

      assertThat(app.getBean(AuditHistory.class).changes().user("shop").count()).isEqualTo(1);
    }
  }

  @Test
  void aDestinationNamesTheModuleThatItNeeds() {
    var app =
        new SpringApplicationBuilder(Root.class)
            .properties(
                "spring.main.banner-mode=off",
                "afterimage.tables=book?",
                "afterimage.subscriptions.out.kafka.servers=127.0.0.1:1",
                "afterimage.subscriptions.out.kafka.topic=changes");

    assertThatThrownBy(app::run).hasStackTraceContaining("io.afterimage:audit-kafka");
  }
}
