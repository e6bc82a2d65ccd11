package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditEntry;
import io.afterimage.internal.Json;
import io.afterimage.internal.JsonFields;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.KeyObservation;
import io.afterimage.jdbc.internal.history.KeyTimeline;
import io.afterimage.jdbc.internal.history.ObservationGrouper;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds the live rows whose latest entry loses values or its key in an erasure. Verification
 * compares a live row with that entry, so it can no longer check all of the row.
 */
final class UncheckedRows implements AutoCloseable {
  private static final String LOSES_KEY = "key";

  /** Some rows of one table, with the first keys and all their erased columns. */
  static final class OfTable {
    private static final int MAX_KEYS = 100;

    private final List<String> keys = new ArrayList<>();
    private final Set<String> columns = new LinkedHashSet<>();
    private long count;

    void add(String key, Collection<String> erased) {
      if (count++ < MAX_KEYS) {
        keys.add(key);
      }
      columns.addAll(erased);
    }

    Erasure.Unchecked as(String table) {
      return new Erasure.Unchecked(table, count, List.copyOf(keys), List.copyOf(columns));
    }
  }

  /** For each table, how many live rows have lost their key. {@link #finish} fills the map. */
  final Map<String, Long> liveKeys = new TreeMap<>();

  private final ObservationGrouper observations = new ObservationGrouper();
  private final Map<String, OfTable> tables = new TreeMap<>();

  /** Adds an entry. Pass a table's entries in order, from the first that the erasure changes. */
  void add(AuditEntry original, AuditEntry redacted) throws SQLException {
    List<KeyObservation> left = KeyObservation.of(redacted);
    List<KeyObservation> found = KeyObservation.of(original);
    for (int i = 0; i < found.size(); i++) {
      KeyObservation observation = found.get(i);
      boolean losesKey = !observation.key().equals(left.get(i).key());
      if (!Pseudonyms.isKey(observation.key())) {
        // To save space, store a description of the loss in place of the images.
        observations.add(
            new KeyObservation(
                observation.table(),
                observation.key(),
                observation.kind(),
                observation.entry(),
                observation.statement(),
                observation.transaction(),
                observation.time(),
                observation.shape(),
                observation.before() == null ? null : losesKey ? LOSES_KEY : "",
                loss(observation, left.get(i))));
      }
    }
  }

  /**
   * Describes as JSON what the observation loses. Returns an empty text if it loses nothing, and
   * null if it leaves no row under the key.
   */
  private static @Nullable String loss(KeyObservation original, KeyObservation redacted) {
    String image = original.after();
    boolean losesKey = !original.key().equals(redacted.key());
    if (image == null || (!losesKey && image.equals(redacted.after()))) {
      return image == null ? null : "";
    }
    List<String> columns = new ArrayList<>(Json.readObject(image).keySet());
    if (!losesKey) {
      columns.removeAll(Json.readObject(requireNonNull(redacted.after())).keySet());
    }
    return Json.write(Map.of("key", losesKey, "columns", columns));
  }

  /** Counts the rows that are left under one key. */
  private final class RowsOfKey extends KeyTimeline {
    private final KeyObservation first;
    private final boolean mayBeShared;
    private @Nullable String loss;
    // The loss of the rows that lose their key, and how many of those rows remain.
    private String lossOfKey = "";
    private long withoutKey;
    private long snapshotStatement;
    private long snapshots;

    RowsOfKey(KeyObservation first, boolean mayBeShared) {
      this.first = first;
      this.mayBeShared = mayBeShared;
    }

    @Override
    protected void onEntry(KeyObservation observation) {
      loss = observation.after();
      if (loss == null) {
        withoutKey -= LOSES_KEY.equals(observation.before()) && withoutKey > 0 ? 1 : 0;
      } else if (losesKey(loss)) {
        lossOfKey = loss;
        if (observation.kind() == KeyObservation.Kind.SNAPSHOT) {
          snapshots = snapshotStatement == observation.statement() ? snapshots + 1 : 1;
          snapshotStatement = observation.statement();
          withoutKey = Math.max(withoutKey, snapshots);
        } else if (observation.before() == null || withoutKey == 0) {
          withoutKey++;
        }
      }
    }

    @Override
    protected void onEnd(@Nullable KeyObservation liveRow, int count) {
      if (mayBeShared && withoutKey > 0) {
        report(lossOfKey, withoutKey);
      } else if (loss != null && !loss.isEmpty()) {
        report(loss, 1);
      }
    }

    private void report(String what, long rows) {
      String table = first.table().toString();
      List<String> columns = JsonFields.of(what).texts("columns");
      for (long i = 0; i < rows; i++) {
        tables.computeIfAbsent(table, it -> new OfTable()).add(first.key(), columns);
      }
      if (losesKey(what)) {
        liveKeys.merge(table, rows, Long::sum);
      }
    }
  }

  private static boolean losesKey(String loss) {
    return !loss.isEmpty() && JsonFields.of(loss).flag("key");
  }

  /** {@code withSharedKeys} are the tables in which several rows may have one key. */
  List<Erasure.Unchecked> finish(Set<TableId> withSharedKeys) throws SQLException {
    observations.replay(first -> new RowsOfKey(first, withSharedKeys.contains(first.table())));
    return tables.entrySet().stream().map(each -> each.getValue().as(each.getKey())).toList();
  }

  @Override
  public void close() throws SQLException {
    observations.close();
  }
}
