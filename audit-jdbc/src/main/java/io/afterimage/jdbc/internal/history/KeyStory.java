package io.afterimage.jdbc.internal.history;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Follows one key through its touches, in the order in which they took effect. */
public abstract class KeyStory {
  /** An arrival, and a departure that follows it in the same statement. */
  private record Handover(Touch comes, Touch goes) {}

  private @Nullable Touch arrival;
  private final List<Handover> undecided = new ArrayList<>();
  private @Nullable Touch previous;
  private @Nullable Touch live;
  private int liveRows;

  /** Takes the next touch by an entry. */
  protected abstract void happened(Touch touch) throws SQLException;

  /** Takes the live row, or null if none was given, and how many rows have the key. */
  protected abstract void ended(@Nullable Touch liveRow, int count) throws SQLException;

  /** Touches by entries come in the order of their ids. */
  public final void add(Touch touch) throws SQLException {
    if (touch.kind() == Touch.Kind.LIVE) {
      live = touch;
      liveRows++;
      return;
    }
    Touch held = arrival;
    arrival = null;
    // Within a statement, a row can take a key before the entry of the row that gives it up.
    if (held != null
        && touch.kind() == Touch.Kind.LEAVES
        && held.statement() == touch.statement()) {
      undecided.add(new Handover(held, touch));
      if (!Objects.equals(held.after(), touch.before())) {
        decide(true);
      } else if (previous != null
          // If it left another image, the key has changed unrecorded, and only what follows tells.
          && (previous.after() == null || previous.after().equals(touch.before()))) {
        decide(previous.after() != null);
      }
      return;
    } else if (held != null) {
      settle(held);
    }
    if (touch.kind() == Touch.Kind.ARRIVES) {
      arrival = touch;
    } else {
      settle(touch);
    }
  }

  private void settle(Touch touch) throws SQLException {
    decide(touch.before() != null);
    tell(touch);
  }

  /**
   * Two rows that look alike and one that passes through differ only in whether the key is taken
   * before and after.
   */
  private void decide(boolean taken) throws SQLException {
    for (Handover each : undecided) {
      tell(taken ? each.goes : each.comes);
      tell(taken ? each.comes : each.goes);
    }
    undecided.clear();
  }

  private void tell(Touch touch) throws SQLException {
    previous = touch;
    happened(touch);
  }

  /**
   * Whether a row has the key after the last touch. A story that is not given the live row must
   * find out.
   */
  protected boolean isTaken() throws SQLException {
    return live != null;
  }

  public final void end() throws SQLException {
    if (arrival != null) {
      settle(arrival);
    } else if (!undecided.isEmpty()) {
      decide(isTaken());
    }
    ended(live, liveRows);
  }
}
