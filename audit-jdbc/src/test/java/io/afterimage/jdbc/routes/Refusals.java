package io.afterimage.jdbc.routes;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Sql;
import java.sql.SQLException;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Checks that a refusal tells its reader what to do. */
final class Refusals {
  private Refusals() {}

  static void assertRefused(ThrowingCallable call, String... words) {
    assertExplains(Sql.refusal(call), words);
  }

  /** The message must hold the words, a clause for the cause, and a sentence for the remedy. */
  static void assertExplains(SQLException refusal, String... words) {
    assertThat(refusal.getSQLState()).isEqualTo("0A000");
    assertThat(refusal.getMessage()).matches("(?s).+: .{10,}[.?] [A-Z].{10,}\\.");
    for (String word : words) {
      assertThat(refusal.getMessage()).containsIgnoringCase(word);
    }
  }
}
