package io.afterimage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import java.lang.ref.WeakReference;
import java.util.Optional;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AuditContextTest {
  private static final AuditContext ALICE = AuditContext.user("alice");
  private static final AuditContext BOB = AuditContext.user("bob");

  @Test
  void isAnImmutableValue() {
    AuditContext full = ALICE.name("load").tag("b", "").tag("a", "😀").withoutAudit("bulk");

    assertThat(full.userName()).contains("alice");
    assertThat(full.transactionName()).contains("load");
    assertThat(full.unauditedReason()).contains("bulk");
    assertThat(full.tags()).containsExactly(entry("a", "😀"), entry("b", ""));
    assertThat(ALICE).isEqualTo(AuditContext.user("alice")).hasSameHashCodeAs(ALICE.orElse(BOB));
    assertThat(ALICE)
        .isNotIn(BOB, ALICE.name("load"), ALICE.tag("a", "1"), ALICE.withoutAudit("bulk"));
    assertThatThrownBy(() -> full.tags().clear()).isInstanceOf(UnsupportedOperationException.class);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " \t", "a\0b", "a\uD800", "\uDC00a"})
  void refusesTextThatIsBlankOrCannotBeStored(String text) {
    assertThatIllegalArgumentException().isThrownBy(() -> AuditContext.user(text));
    assertThatIllegalArgumentException().isThrownBy(() -> AuditContext.named(text));
    assertThatIllegalArgumentException().isThrownBy(() -> AuditContext.unaudited(text));
    assertThatIllegalArgumentException().isThrownBy(() -> ALICE.tag(text, "value"));
  }

  @Test
  void refusesATagValueThatCannotBeStored() {
    assertThatIllegalArgumentException().isThrownBy(() -> ALICE.tag("key", "a\0b"));
  }

  @Test
  void fallbackFillsOnlyWhatIsMissing() {
    AuditContext fallback = BOB.name("load").tag("a", "theirs").tag("b", "2").withoutAudit("bulk");

    assertThat(ALICE.tag("a", "mine").orElse(fallback))
        .isEqualTo(ALICE.name("load").tag("a", "mine").tag("b", "2").withoutAudit("bulk"));
  }

  @Test
  void innerScopeInheritsAndClosingRestores() {
    try (var outer = ALICE.name("outer").tag("a", "1").open()) {
      try (var inner = AuditContext.named("inner").tag("b", "2").open()) {
        assertThat(AuditContext.current())
            .contains(ALICE.name("inner").tag("a", "1").tag("b", "2"));
      }
      assertThat(AuditContext.current()).contains(ALICE.name("outer").tag("a", "1"));
    }
    assertThat(AuditContext.current()).isEmpty();
  }

  @Test
  void closingAgainLeavesLaterScopesAlone() {
    AuditContext.Scope first = ALICE.open();
    first.close();
    try (var second = ALICE.open()) {
      first.close();
      assertThat(AuditContext.current()).contains(ALICE);
    }
  }

  @Test
  void closingOutOfOrderWithdrawsTheUserForGood() {
    AuditContext.Scope outer = ALICE.withoutAudit("bulk").open();
    try (var inner = AuditContext.named("inner").open()) {
      outer.close();
      assertThat(AuditContext.current()).contains(AuditContext.named("inner"));
    }
    assertThat(AuditContext.current()).isEmpty();
  }

  @Test
  void closingOnAnotherThreadEndsOnlyThatScope() throws Exception {
    AuditContext.Scope scope = ALICE.open();

    Optional<AuditContext> onCloser =
        onNewThread(
            new FutureTask<>(
                () -> {
                  try (var own = BOB.open()) {
                    scope.close();
                    return AuditContext.current();
                  }
                }));

    assertThat(onCloser).contains(BOB);
    assertThat(AuditContext.current()).isEmpty();
  }

  @Test
  void childThreadInheritsNothing() throws Exception {
    try (var scope = ALICE.open()) {
      assertThat(onNewThread(new FutureTask<>(AuditContext::current))).isEmpty();
    }
  }

  @Test
  void threadKeepsNoReferenceToAClosedScope() {
    AuditContext context = AuditContext.user("carol");
    WeakReference<AuditContext> reference = new WeakReference<>(context);
    context.open().close();
    context = null;

    for (int attempt = 0; attempt < 10 && reference.get() != null; attempt++) {
      System.gc();
    }

    assertThat(reference.get()).isNull();
  }

  private static <T> T onNewThread(FutureTask<T> task) throws Exception {
    new Thread(task).start();
    return task.get();
  }
}
