package io.afterimage.spring;

import static io.afterimage.jdbc.support.Engine.H2;
import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.post;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.request;

import io.afterimage.AuditContext;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.OnlyOn;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpMethod;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.mock.web.MockServletContext;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.test.web.servlet.setup.MockMvcBuilders;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.HttpRequestHandler;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.support.GenericWebApplicationContext;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;
import org.springframework.web.servlet.function.support.RouterFunctionMapping;
import org.springframework.web.servlet.handler.SimpleUrlHandlerMapping;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;

@OnlyOn(value = H2, because = "it tests Spring wiring, which is the same for all engines")
class TransactionNameTest {
  static class Shelf {
    private final JdbcTemplate jdbc;
    private final AtomicInteger ids = new AtomicInteger();

    Shelf(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    public void add() {
      jdbc.update("insert into book (id) values (?)", ids.incrementAndGet());
    }

    @Async
    public CompletableFuture<Void> addLater() {
      add();
      return CompletableFuture.completedFuture(null);
    }

    @Transactional
    public void addAroundLogout() {
      App.loggedInAs("alice", this::add);
      add();
    }
  }

  @EnableAsync
  static class Background {}

  @RestController
  static class Books {
    private final Shelf shelf;
    private RequestAttributes lastRequest;

    Books(Shelf shelf) {
      this.shelf = shelf;
    }

    @RequestMapping("/readers/{email}/books")
    void add() {
      lastRequest = RequestContextHolder.getRequestAttributes();
      shelf.add();
    }

    @RequestMapping("/scoped")
    void addInScopes() {
      try (var scope = AuditContext.named("restock").open()) {
        shelf.add();
      }
      try (var scope = AuditContext.user("bob").open()) {
        shelf.addLater().join();
      }
    }

    @RequestMapping("/logout")
    void addAroundLogout() {
      shelf.addAroundLogout();
    }
  }

  @DatabaseTest
  void aRequestIsNamedAfterItsRouteAndNeverItsPath(Database db) throws Exception {
    db.execute(App.BOOK);
    var app = new App(db, Background.class, Shelf.class).start(App.AUDITS_BOOK);
    Shelf shelf = app.getBean(Shelf.class);
    Books books = new Books(shelf);
    MockMvc web = serve(db, books);

    web.perform(post("/readers/ann@example.com/books?card=4111"));
    web.perform(request(HttpMethod.valueOf("ANN"), "/readers/ann@example.com/books"));
    web.perform(post("/routed/ann@example.com"));
    web.perform(post("/unmapped/ann@example.com"));
    web.perform(post("/scoped"));
    shelf.addLater().join();
    // As a pooled thread does that inherited the request from the thread that started it.
    RequestContextHolder.setRequestAttributes(books.lastRequest);
    try {
      shelf.add();
    } finally {
      RequestContextHolder.resetRequestAttributes();
    }
    web.perform(post("/logout"));

    assertThat(db.trail())
        .extracting(entry -> entry.txName() + " by " + entry.appUser())
        .containsExactly(
            "POST /readers/{email}/books by null",
            "HTTP /readers/{email}/books by null",
            "POST /routed/{email} by null",
            "null by null",
            "restock by null",
            "POST /scoped by bob",
            "null by null",
            "null by null",
            "POST /logout by alice",
            "POST /logout by alice");
  }

  @DatabaseTest
  void namingCanBeTurnedOff(Database db) throws Exception {
    db.execute(App.BOOK);
    var app = new App(db, Shelf.class).start(App.AUDITS_BOOK + "  name-transactions: false");

    serve(db, new Books(app.getBean(Shelf.class))).perform(post("/readers/ann/books"));

    assertThat(db.trail()).extracting(Entry::txName).containsExactly((String) null);
  }

  /** Serves the controller, a functional route, and a default handler for all other paths. */
  private static MockMvc serve(Database db, Books books) {
    HttpRequestHandler fallback = (request, response) -> books.shelf.add();
    var routes =
        RouterFunctions.route()
            .POST(
                "/routed/{email}",
                request -> {
                  books.shelf.add();
                  return ServerResponse.ok().build();
                })
            .build();
    var web = db.closeLater(new GenericWebApplicationContext(new MockServletContext()));
    web.registerBean(Books.class, () -> books);
    web.registerBean(RequestMappingHandlerMapping.class);
    web.registerBean(RouterFunctionMapping.class, () -> new RouterFunctionMapping(routes));
    web.registerBean(
        SimpleUrlHandlerMapping.class, () -> new SimpleUrlHandlerMapping(Map.of("/*", fallback)));
    web.refresh();
    return MockMvcBuilders.webAppContextSetup(web).build();
  }

  @EnableScheduling
  static class OneThread {
    @Bean
    ScheduledExecutorService taskScheduler() {
      return Executors.newSingleThreadScheduledExecutor();
    }
  }

  static final class Restocking {
    private final CompletableFuture<Void> done = new CompletableFuture<>();
    private final Shelf shelf;
    private final ObservationRegistry observations;

    Restocking(Shelf shelf, ObjectProvider<ObservationRegistry> observations) {
      this.shelf = shelf;
      this.observations = observations.getIfAvailable(() -> ObservationRegistry.NOOP);
    }

    @Scheduled(initialDelay = 0)
    private void once() {
      shelf.add();
      Observation.createNotStarted("inner", observations).observe(shelf::add);
      done.complete(null);
      throw new IllegalStateException("A failure must not leave the name behind.");
    }
  }

  @DatabaseTest
  void aScheduledMethodNamesItsOwnTransactions(Database db) throws Exception {
    runScheduledMethod(db, new App(db, OneThread.class, Shelf.class, Restocking.class));
  }

  @DatabaseTest
  void aScheduledMethodNeedsNoObservationRegistry(Database db) throws Exception {
    runScheduledMethod(
        db,
        new App(db, OneThread.class, Shelf.class, Restocking.class).withoutScheduledObservations());
  }

  private static void runScheduledMethod(Database db, App definition) throws Exception {
    db.execute(App.BOOK);
    ConfigurableApplicationContext app =
        definition.with("logging.level.org.springframework.scheduling=off").start(App.AUDITS_BOOK);

    app.getBean(Restocking.class).done.get(30, TimeUnit.SECONDS);
    app.getBean(ScheduledExecutorService.class).submit(app.getBean(Shelf.class)::add).get();

    assertThat(db.trail())
        .extracting(Entry::txName)
        .containsExactly("scheduled Restocking.once", "scheduled Restocking.once", null);
  }
}
