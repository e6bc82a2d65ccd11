package io.afterimage.spring;

import static io.afterimage.jdbc.support.Engine.H2;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.AuditContext;
import io.afterimage.jdbc.job.JobLog;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.OnlyOn;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.springframework.batch.core.job.AbstractJob;
import org.springframework.batch.core.job.builder.JobBuilder;
import org.springframework.batch.core.partition.support.SimplePartitioner;
import org.springframework.batch.core.repository.JobRepository;
import org.springframework.batch.core.step.builder.StepBuilder;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.DefaultApplicationArguments;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.PlatformTransactionManager;

/** This runs on Spring Batch 5 and 6, so it names none of the types that 6 has moved. */
@OnlyOn(value = H2, because = "it tests Spring wiring, which is the same for all engines")
class BatchTest {
  static class Import {
    private final Queue<Integer> ids = new ConcurrentLinkedQueue<>();

    // Spring Batch 5 runs whole chunks on the workers, and 6 runs only the processor there.
    @Bean
    @SuppressWarnings({"deprecation", "removal"})
    AbstractJob importBooks(
        JobRepository repository,
        PlatformTransactionManager transactions,
        JdbcTemplate jdbc,
        ThreadPoolTaskExecutor workers) {
      var step =
          new StepBuilder("load", repository)
              .<Integer, Integer>chunk(2)
              .transactionManager(transactions)
              .reader(ids::poll)
              .processor(
                  id -> {
                    String thread = Thread.currentThread().getName();
                    jdbc.update("insert into book values (?, ?)", id, thread);
                    return id;
                  })
              .writer(
                  chunk -> chunk.forEach(id -> jdbc.update("delete from book where id = ?", id)))
              .taskExecutor(workers)
              .build();
      var partition =
          new StepBuilder("count", repository)
              .tasklet(
                  (contribution, chunk) -> {
                    jdbc.update("insert into stocktake values (default)");
                    return null;
                  },
                  transactions)
              .build();
      var partitioned =
          new StepBuilder("stocktake", repository)
              .partitioner("count", new SimplePartitioner())
              .step(partition)
              .gridSize(2)
              .taskExecutor(workers)
              .build();
      return (AbstractJob)
          new JobBuilder("importBooks", repository).start(step).next(partitioned).build();
    }
  }

  static class Workers {
    @Bean
    ThreadPoolTaskExecutor workers() {
      ThreadPoolTaskExecutor workers = new ThreadPoolTaskExecutor();
      workers.setCorePoolSize(2);
      return workers;
    }
  }

  static class CarryingWorkers {
    @Bean
    ThreadPoolTaskExecutor workers() {
      ThreadPoolTaskExecutor workers = new ThreadPoolTaskExecutor();
      workers.setCorePoolSize(4);
      workers.setTaskDecorator(AuditContext::carry);
      return workers;
    }
  }

  @DatabaseTest
  void everyThreadOfAStepHasTheLaunchersContextAndTheJobsName(Database db) throws Exception {
    var app = start(db, Workers.class);

    App.loggedInAs("alice", () -> launch(app, 1, 2, 3, 4));
    try (var scope = AuditContext.user("bob").name("restock").tag("ticket", "T-17").open()) {
      launch(app, 5, 6, 7, 8);
    }
    launch(app, 9, 10);
    app.getBean(ThreadPoolTaskExecutor.class)
        .submit(() -> App.update(app, "insert into book (id) values (11)"))
        .get();

    assertThat(db.count("audit_log where new_row like '%\"workers-%'")).isEqualTo(10);
    assertThat(
            db.rows(
                "select count(*), app_user, tx_name, tags from audit_log where table_name = 'BOOK'"
                    + " group by app_user, tx_name, tags order by min(id)"))
        .containsExactly(
            "8|alice|batch job importBooks|null",
            "8|bob|restock|{\"ticket\":\"T-17\"}",
            "4|shop|batch job importBooks|null",
            "1|shop|null|null");
    assertThat(db.rows("select app_user from audit_log where table_name = 'STOCKTAKE' order by id"))
        .containsExactly("shop", "shop", "alice", "alice", "bob", "bob", "shop", "shop");
    // This table of Spring Batch's own has no key.
    assertThat(
            db.rows(
                "select app_user from audit_log where table_name = 'BATCH_JOB_EXECUTION_PARAMS'"
                    + " order by id"))
        .containsExactly("alice", "bob", "shop");
    assertThat(db.rows("select distinct status from batch_job_execution"))
        .containsExactly("COMPLETED");
  }

  @DatabaseTest
  void aTaskDecoratorAlsoCarriesAJobRun(Database db) throws Exception {
    var app = start(db, CarryingWorkers.class);

    App.loggedInAs(
        "alice", () -> app.getBean(JobLog.class).run("import", run -> launch(app, 1, 2, 3, 4)));

    assertThat(
            db.rows(
                "select count(job_run_id), app_user from audit_log where table_name = 'BOOK'"
                    + " group by app_user"))
        .containsExactly("8|alice");
  }

  /** Spring Boot runs the job once at start-up, when it has nothing to read. */
  private static ConfigurableApplicationContext start(Database db, Class<?> workers)
      throws Exception {
    db.execute(
        App.BOOK, "create table stocktake (id int generated always as identity primary key)");
    return new App(db, Import.class, workers)
        .withBatch()
        .with("spring.batch.jdbc.initialize-schema=always")
        .start("afterimage: {tables: '*', system-user: shop}");
  }

  private static void launch(ConfigurableApplicationContext app, Integer... ids) {
    app.getBean(Import.class).ids.addAll(List.of(ids));
    try {
      app.getBean("jobLauncherApplicationRunner", ApplicationRunner.class)
          .run(new DefaultApplicationArguments("first=" + ids[0]));
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }
}
