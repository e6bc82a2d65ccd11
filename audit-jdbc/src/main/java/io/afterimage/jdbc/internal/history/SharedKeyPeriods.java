package io.afterimage.jdbc.internal.history;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.history.KeyChangeFollower.KeyPeriod;
import io.afterimage.jdbc.internal.history.KeyChangeFollower.Transition;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Divides the entries of a key among the rows that have shared it. */
final class SharedKeyPeriods {
  /** The entries of one row under the key, in order. */
  private static final class Row {
    private final List<KeyObservation> observations = new ArrayList<>();
    private boolean ambiguous;

    long first() {
      KeyObservation first = observations.get(0);
      return first.before() == null ? first.entry() : Long.MIN_VALUE;
    }

    long last() {
      KeyObservation last = observations.get(observations.size() - 1);
      return last.after() == null ? last.entry() : Long.MAX_VALUE;
    }
  }

  private final Connection connection;
  private final Trail trail;
  private final MatchContext context;
  private final RowAddress address;
  private final @Nullable AuditedTable live;
  // Each observation's successor in its row. Equal live rows have equal observations.
  private final Map<KeyObservation, KeyObservation> successors = new HashMap<>();
  private final List<KeyObservation> firsts = new ArrayList<>();

  /** {@code live} is null if the live rows are not to be read. */
  SharedKeyPeriods(
      Connection connection,
      Trail trail,
      MatchContext context,
      RowAddress address,
      @Nullable AuditedTable live) {
    this.connection = connection;
    this.trail = trail;
    this.context = context;
    this.address = address;
    this.live = live;
  }

  /**
   * Returns a period for each row, in the order of their arrival; none if the key is not shared.
   */
  List<KeyPeriod> read() throws SQLException {
    if (!match(/* everyPair= */ false).isShared()) {
      return List.of();
    }
    match(/* everyPair= */ true);
    List<Row> rows = new ArrayList<>();
    for (KeyObservation first : firsts) {
      Row row = new Row();
      for (KeyObservation each = first; each != null; each = successors.remove(each)) {
        row.observations.add(each);
      }
      rows.add(row);
    }
    rows.sort(Comparator.comparingLong(Row::first).thenComparingLong(Row::last));
    markAmbiguous(rows);
    Map<Long, Transition> transitions = new HashMap<>();
    KeyChangeFollower.forEachTransition(
        connection, trail, address, entry -> transitions.put(entry.id(), Transition.of(entry)));
    return rows.stream()
        .map(
            row ->
                new KeyPeriod(
                    address.key(),
                    transitions.get(row.first()),
                    transitions.get(row.last()),
                    row.observations.stream()
                        .map(KeyObservation::entry)
                        .collect(Collectors.toSet()),
                    row.ambiguous))
        .toList();
  }

  private RowMatcher match(boolean everyPair) throws SQLException {
    RowMatcher matcher =
        new RowMatcher(context) {
          @Override
          protected void onMatch(
              @Nullable KeyObservation previous, @Nullable KeyObservation next, long rows) {
            if (!everyPair || next == null) {
              return;
            } else if (previous != null) {
              successors.put(previous, next);
            } else {
              // Two rows without entries say all that more of them would.
              firsts.addAll(Collections.nCopies((int) Math.min(rows, 2), next));
            }
          }

          @Override
          protected void onTooManyRows() throws SQLException {
            throw KeyChangeFollower.tooMany(address.table(), "Too many rows have shared this key");
          }

          @Override
          protected boolean needsEveryPair() {
            return everyPair;
          }

          @Override
          protected boolean knowsLiveRows() {
            return live != null;
          }
        };
    address.observe(
        connection,
        trail,
        live,
        observation -> {
          matcher.add(observation);
          if (everyPair && observation.before() == null && !matcher.hasTooManyRows()) {
            firsts.add(observation);
          }
        });
    matcher.end();
    return matcher;
  }

  // Rows that were equal while both had the key may have swapped their entries.
  private static void markAmbiguous(List<Row> inOrderOfArrival) {
    Map<String, Row> lastToLeave = new HashMap<>();
    for (Row row : inOrderOfArrival) {
      for (KeyObservation observation : row.observations) {
        for (String image : Arrays.asList(observation.before(), observation.after())) {
          Row other = image == null ? row : lastToLeave.getOrDefault(image, row);
          if (!other.equals(row) && other.last() > row.first()) {
            row.ambiguous = true;
            other.ambiguous = true;
          }
          if (image != null && row.last() >= other.last()) {
            lastToLeave.put(image, row);
          }
        }
      }
    }
  }
}
