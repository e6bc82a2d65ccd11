package io.afterimage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ScopeChangeTest {
  private static String user() {
    return AuditContext.current().flatMap(AuditContext::userName).orElse("nobody");
  }

  @Test
  void theActionSeesTheContextThatIsEnding() throws Exception {
    List<String> seen = new ArrayList<>();
    try (var listening = AuditContext.beforeScopeChange(() -> seen.add(user()))) {
      AuditContext.Scope alice = AuditContext.user("alice").open();
      AuditContext.Scope bob = AuditContext.user("bob").open();
      bob.close();
      bob.close();
      CompletableFuture.runAsync(alice::close, task -> new Thread(task).start()).join();
    }
    AuditContext.user("carol").open().close();

    assertThat(seen).containsExactly("nobody", "alice", "bob");
  }

  @Test
  void closingTwiceLeavesAnotherRegistrationOfTheActionAlone() throws Exception {
    List<String> seen = new ArrayList<>();
    Runnable action = () -> seen.add(user());
    AutoCloseable first = AuditContext.beforeScopeChange(action);

    try (var second = AuditContext.beforeScopeChange(action)) {
      first.close();
      first.close();
      AuditContext.user("alice").open().close();
    }

    assertThat(seen).containsExactly("nobody", "alice");
  }

  @Test
  void ifItFailsNoScopeIsLeftOpen() throws Exception {
    AuditContext.Scope alice = AuditContext.user("alice").open();
    Runnable failing =
        () -> {
          throw new IllegalStateException("no flush");
        };

    try (var listening = AuditContext.beforeScopeChange(failing)) {
      assertThatThrownBy(AuditContext.user("bob")::open).hasMessage("no flush");
      assertThatThrownBy(alice::close).hasMessage("no flush");
    }

    assertThat(user()).isEqualTo("nobody");
  }
}
