package io.afterimage.jdbc.clients;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Entry;
import io.afterimage.jdbc.support.Replay;
import java.sql.SQLException;

/** Checks a client's work a step at a time. */
final class Steps {
  private Steps() {}

  /** The trail must replay, and have gained these entries, in any order. */
  static void assertRecorded(Replay replay, String... targets) throws SQLException {
    assertThat(replay.verify()).extracting(Entry::target).containsExactlyInAnyOrder(targets);
  }
}
