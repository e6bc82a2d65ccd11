package io.afterimage.jdbc.internal.history;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Pairs each observation of one key with the previous observation of the same row.
 *
 * <p>While a key has one row at a time, that is simply the key's previous observation. If no
 * constraint makes the key unique, and the observations do not fit one row at a time, the key is
 * <i>shared</i>. Its rows are then told apart by their images, in a {@link RowMultiset}.
 */
public abstract class RowMatcher extends KeyTimeline {
  private static final int MAX_PENDING = 1_000;

  private record Pair(@Nullable KeyObservation previous, KeyObservation next) {}

  private final MatchContext context;
  private final RowMultiset multiset;
  // The pairs to report if the key turns out not to be shared.
  private final List<Pair> pending = new ArrayList<>();
  private @Nullable KeyObservation last;
  // The transaction that gave the current row this key, if an entry shows it.
  private @Nullable Long arrivedIn;
  private boolean hasLiveRow;
  private boolean mayBeShared;
  private boolean shared;

  /** Live rows must be added before the entries. */
  protected RowMatcher(MatchContext context) {
    this.context = context;
    this.multiset = new RowMultiset(context, this);
  }

  /**
   * Receives two successive observations of a row, or of several equal rows. Where a key may be
   * shared, pairs that show no difference within one {@linkplain MatchContext#periodOf period} are
   * left out, and the pairs come in no particular order.
   *
   * @param previous null if {@code next} is the first observation
   * @param next null if neither a later entry nor a live row follows
   */
  protected abstract void onMatch(
      @Nullable KeyObservation previous, @Nullable KeyObservation next, long rows)
      throws SQLException;

  /** Called in place of the remaining matches if too many different rows share the key. */
  protected abstract void onTooManyRows() throws SQLException;

  /**
   * Whether the observation is before the moment that the subclass asks about. No pair that spans
   * that moment is left out.
   */
  protected boolean isBefore(KeyObservation observation) throws SQLException {
    return true;
  }

  /** Whether no pair of a shared key may be left out. That takes memory for each entry. */
  protected boolean needsEveryPair() {
    return false;
  }

  /** Whether the live rows are added, so that a row which nothing follows is missing. */
  protected boolean knowsLiveRows() {
    return true;
  }

  /** Whether several rows have had the key at once. It is final from the first match on. */
  public final boolean isShared() {
    return shared;
  }

  /** Whether a missing row and a row without earlier entries may be one row that was updated. */
  protected final boolean mayHideUpdate() {
    return shared && multiset.mayHideUpdate();
  }

  /**
   * Whether a baseline that began after the observation has seen its row, if the row still existed.
   * It has not if the transaction that inserted the row was still open.
   */
  protected final boolean isVisibleToBaselines(KeyObservation previous) {
    return shared
        ? previous.kind() == KeyObservation.Kind.SNAPSHOT && multiset.wasSeenByBaselines()
        : arrivedIn == null || arrivedIn != previous.transaction();
  }

  /** Whether a row was taken for one that a baseline did not see, since it was uncommitted. */
  protected final boolean assumesUnseenRows() {
    return multiset.assumesUnseenRows();
  }

  /** Called after the matches of a key that several rows have shared. */
  protected void onSharedKey() {}

  final boolean hasTooManyRows() {
    return multiset.isFull();
  }

  @Override
  protected final void onLive(KeyObservation row) throws SQLException {
    shared |= hasLiveRow;
    hasLiveRow = true;
    multiset.add(row);
  }

  @Override
  protected final void onEntry(KeyObservation observation) throws SQLException {
    if (last == null) {
      mayBeShared = shared || context.mayShareKey(observation);
    }
    if (mayBeShared) {
      multiset.add(observation);
      follow(observation);
    } else {
      onMatch(last, observation, 1);
    }
    last = observation;
    if (observation.kind() == KeyObservation.Kind.ARRIVES) {
      arrivedIn = observation.transaction();
    }
  }

  private void follow(KeyObservation next) throws SQLException {
    KeyObservation previous = last;
    shared = shared || pending.size() > MAX_PENDING || !fitsOneRow(previous, next);
    if (!shared && (previous == null || !isPlainSuccession(previous, next))) {
      pending.add(new Pair(previous, next));
    }
  }

  private boolean fitsOneRow(@Nullable KeyObservation previous, KeyObservation next)
      throws SQLException {
    if (previous == null) {
      return true;
    } else if ((previous.after() == null) != (next.before() == null)
        || previous.isSnapshotWith(next)
        || (isBefore(next) && !isBefore(previous))) {
      return false;
    }
    return previous.after() == null
        || context.mayBeUnrecorded(previous.time(), next.time())
        || context.agree(previous, next);
  }

  private boolean isPlainSuccession(KeyObservation previous, KeyObservation next)
      throws SQLException {
    return Objects.equals(previous.after(), next.before())
        && previous.shape() == next.shape()
        && context.periodOf(previous).equals(context.periodOf(next))
        && isBefore(previous) == isBefore(next);
  }

  @Override
  protected final void onEnd(@Nullable KeyObservation liveRow, int count) throws SQLException {
    KeyObservation previous = last;
    shared = shared || (mayBeShared && liveRow != null && !fitsOneRow(previous, liveRow));
    if (shared) {
      multiset.finish();
      onSharedKey();
      return;
    }
    for (Pair pair : pending) {
      onMatch(pair.previous, pair.next, 1);
    }
    onMatch(previous, liveRow, 1);
  }
}
