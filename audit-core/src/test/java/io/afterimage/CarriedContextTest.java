package io.afterimage;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class CarriedContextTest {
  private static final AuditContext ALICE = AuditContext.user("alice");
  private static final AuditContext BOB = AuditContext.user("bob").tag("worker", "1");
  private static final Callable<Optional<AuditContext>> CURRENT = AuditContext::current;

  private final List<Optional<AuditContext>> seen = new CopyOnWriteArrayList<>();
  private final Runnable observe = () -> seen.add(AuditContext.current());

  @Test
  void replacesTheWorkersContextAndPutsItBack() throws Exception {
    Callable<Optional<AuditContext>> withNone = AuditContext.carry(CURRENT);
    Callable<Optional<AuditContext>> withAlice;
    try (var scope = ALICE.open()) {
      withAlice = AuditContext.carry(CURRENT);
    }

    try (var worker = BOB.open()) {
      assertThat(withAlice.call()).contains(ALICE);
      assertThat(withNone.call()).isEmpty();
      assertThat(AuditContext.current()).contains(BOB);
    }
  }

  @Test
  void failedTaskLeavesNoScopeBehind() {
    Runnable leak =
        () -> {
          ALICE.open();
          throw new IllegalStateException();
        };

    assertThatIllegalStateException().isThrownBy(AuditContext.carry(leak)::run);
    assertThat(AuditContext.current()).isEmpty();
  }

  @Test
  void scopeClosedDuringATaskDoesNotComeBack() {
    AuditContext.Scope scope = ALICE.open();

    AuditContext.carry(scope::close).run();

    assertThat(AuditContext.current()).isEmpty();
  }

  @Test
  void taskIsUnauditedOnlyWhileTheScopeIsOpen() throws Exception {
    Callable<Optional<AuditContext>> task;
    Callable<Optional<AuditContext>> carriedTwice;
    try (var scope = ALICE.withoutAudit("bulk").open()) {
      task = AuditContext.carry(CURRENT);
      carriedTwice = AuditContext.carry(() -> AuditContext.carry(CURRENT)).call();
      assertThat(task.call()).contains(ALICE.withoutAudit("bulk"));
      assertThat(carriedTwice.call()).contains(ALICE.withoutAudit("bulk"));
    }

    assertThat(task.call()).contains(ALICE);
    assertThat(carriedTwice.call()).contains(ALICE);
  }

  @Test
  void executorCapturesAtSubmission() {
    List<Runnable> queue = new ArrayList<>();
    Executor executor = AuditContext.carrying((Executor) queue::add);
    try (var scope = ALICE.open()) {
      executor.execute(observe);
    }
    executor.execute(observe);

    queue.forEach(Runnable::run);

    assertThat(seen).containsExactly(Optional.of(ALICE), Optional.empty());
  }

  @Test
  void serviceCarriesThroughEveryWayToSubmit() throws Exception {
    ExecutorService pool = Executors.newSingleThreadExecutor();
    ExecutorService service = AuditContext.carrying(pool);
    try (var scope = ALICE.open()) {
      service.execute(observe);
      service.submit(observe).get();
      assertThat(service.submit(observe, "done").get()).isEqualTo("done");
      seen.add(service.submit(CURRENT).get());
      seen.add(service.invokeAll(List.of(CURRENT)).get(0).get());
      seen.add(service.invokeAll(List.of(CURRENT), 30, SECONDS).get(0).get());
      seen.add(service.invokeAny(List.of(CURRENT)));
      seen.add(service.invokeAny(List.of(CURRENT), 30, SECONDS));

      assertThat(seen).hasSize(8).containsOnly(Optional.of(ALICE));
      assertThat(pool.submit(CURRENT).get()).isEmpty();
    } finally {
      service.shutdown();
    }
    assertThat(service.awaitTermination(30, SECONDS)).isTrue();
    assertThat(pool.isTerminated()).isTrue();
  }
}
