package io.afterimage.jdbc.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Md5;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.KeyObservation;
import io.afterimage.jdbc.internal.history.KeyText;
import io.afterimage.jdbc.internal.history.KeyTimeline;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.ObservationGrouper;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.RowReader;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.store.OwnTransactions;
import io.afterimage.jdbc.internal.store.PageLimit;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Locks and reads the rows of a table whose key is not unique, for a baseline.
 *
 * <p>All rows that share a key must go into one statement's entries, or a reader could not tell two
 * equal rows from one row that was recorded twice. Such a key often has no index either, so every
 * query may scan the table. The rows are therefore taken in few batches, by the values of the key
 * column that has the most different ones.
 */
final class SharedKeyBaseline {
  private static final int MAX_VALUES = 20_000;
  private static final int BATCHES = 100;
  private static final int KEY_HASH_MASK = (1 << 18) - 1;
  private static final Duration MAX_WAIT = Duration.ofMinutes(5);

  private final Connection connection;
  private final Dialect dialect;
  private final Catalog catalog;
  private final AuditedTable table;
  private final LiveRows rows;
  private final SqlWork<SnapshotStatement> statements;
  // The batch's values of the chosen column, each as a key with that one part.
  private final Set<String> batch = new HashSet<>();
  private long rowsInBatch;
  private long charactersInBatch;
  private long total;
  private int column = LiveRows.NO_COLUMN;

  SharedKeyBaseline(
      Connection connection,
      Trail trail,
      Catalog catalog,
      AuditedTable table,
      SqlWork<SnapshotStatement> statements)
      throws SQLException {
    this.connection = connection;
    this.dialect = trail.dialect();
    this.catalog = catalog;
    this.table = table;
    this.rows = new LiveRows(connection, trail, table);
    this.statements = statements;
  }

  /** The connection must be in autocommit mode. */
  void record(Runnable afterBatch) throws SQLException {
    chooseColumn();
    try (ObservationGrouper values = new ObservationGrouper()) {
      scan(row -> values.add(KeyObservation.live(row.table(), 0, valueIn(row.key()), null)));
      values.replay(
          first ->
              new KeyTimeline() {
                @Override
                protected void onEnd(@Nullable KeyObservation liveRow, int count)
                    throws SQLException {
                  batch.add(first.key());
                  rowsInBatch += count;
                  charactersInBatch += first.key().length();
                  if (batch.size() == MAX_VALUES
                      || charactersInBatch >= PageLimit.BYTES
                      || rowsInBatch >= Math.max(EntryTable.CHUNK, total / BATCHES)) {
                    recordBatch();
                    afterBatch.run();
                  }
                }
              });
    }
    recordBatch();
    afterBatch.run();
  }

  private void chooseColumn() throws SQLException {
    Map<Integer, Set<Integer>> hashes = new TreeMap<>();
    rows.searchableColumns().forEach(index -> hashes.put(index, new HashSet<>()));
    scan(
        row -> {
          total++;
          List<@Nullable Object> parts = KeyText.parts(row.key());
          hashes.forEach(
              (index, seen) -> {
                if (seen.size() < 10 * BATCHES) {
                  seen.add(Objects.hashCode(parts.get(index)));
                }
              });
        });
    column =
        hashes.entrySet().stream()
            .max(Comparator.comparingInt(each -> each.getValue().size()))
            .map(Map.Entry::getKey)
            .orElse(LiveRows.NO_COLUMN);
  }

  private void scan(ObservationGrouper.Visitor visitor) throws SQLException {
    OwnTransactions.run(
        connection,
        () -> {
          LiveRows.scan(connection, dialect, catalog, table, visitor);
          return true;
        });
  }

  private String valueIn(String key) {
    return column == LiveRows.NO_COLUMN
        ? "[null]"
        : Json.write(Collections.singletonList(KeyText.parts(key).get(column)));
  }

  // Waiting for a row lock while holding others could deadlock with the application. So locked rows
  // are skipped, and their keys are tried again.
  private void recordBatch() throws SQLException {
    Instant deadline = Instant.now().plus(MAX_WAIT);
    Set<Integer> remaining = batch.isEmpty() ? Set.of() : attempt(hash -> true);
    for (long pause = 5; !remaining.isEmpty(); pause = Math.min(2 * pause, 500)) {
      if (Instant.now().isAfter(deadline)) {
        throw new SQLException(
            "The baseline of %s gave up, because other transactions kept some of its rows locked for %s minutes. Try again."
                .formatted(table, MAX_WAIT.toMinutes()),
            "55000");
      }
      try {
        Thread.sleep(pause);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new SQLException("The baseline of " + table + " was interrupted.", "57014", e);
      }
      remaining = attempt(remaining::contains);
    }
    batch.clear();
    rowsInBatch = 0;
    charactersInBatch = 0;
  }

  /** Records the keys whose rows can all be locked, and returns the hashes of the other keys. */
  private Set<Integer> attempt(IntPredicate wanted) throws SQLException {
    return OwnTransactions.run(
        connection,
        () -> {
          Map<Integer, Long> unlocked = new HashMap<>();
          read("", wanted, row -> unlocked.merge(hashOf(row.key()), 1L, Long::sum));
          try (ObservationGrouper locked = new ObservationGrouper()) {
            TableId id = TableId.of(table.relation());
            read(
                dialect.fragments().forShare() + dialect.fragments().skipLocked(),
                wanted,
                row -> {
                  unlocked.computeIfPresent(hashOf(row.key()), (hash, n) -> n == 1 ? null : n - 1);
                  locked.add(KeyObservation.live(id, 0, row.key(), row.row()));
                });
            write(locked, hash -> !unlocked.containsKey(hash));
          }
          return unlocked.keySet();
        });
  }

  private void read(String lock, IntPredicate wanted, RowReader.Visitor visitor)
      throws SQLException {
    List<@Nullable Object> values = new ArrayList<>();
    batch.forEach(value -> values.add(KeyText.parts(value).get(0)));
    rows.forEachWithAnyOf(
        connection,
        column,
        values,
        lock,
        row -> {
          if (batch.contains(valueIn(row.key())) && wanted.test(hashOf(row.key()))) {
            visitor.accept(row);
          }
        });
  }

  private void write(ObservationGrouper locked, IntPredicate complete) throws SQLException {
    SnapshotStatement statement = statements.run();
    locked.replay(
        first ->
            new KeyTimeline() {
              @Override
              protected void onLive(KeyObservation row) throws SQLException {
                if (complete.test(hashOf(row.key()))) {
                  statement.add(new RowReader.Image(row.key(), requireNonNull(row.after())));
                }
              }
            });
    statement.flush();
  }

  // Counting by a short hash bounds the memory. Keys with the same hash are retried together.
  private static int hashOf(String key) {
    return (int) Md5.asNumber(key) & KEY_HASH_MASK;
  }
}
