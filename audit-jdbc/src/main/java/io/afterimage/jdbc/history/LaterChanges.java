package io.afterimage.jdbc.history;

import io.afterimage.AuditContext;
import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.apply.SpillMap;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.RowAddress;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads what has happened to a table's rows since an entry, for a table without a unique key. The
 * live rows do not show it there, because an equal row may have taken the place of another.
 *
 * <p>Rows are matched by their values, and not by {@code row_key}, which ADD COLUMN changes.
 */
final class LaterChanges implements AutoCloseable {
  /**
   * What later entries have done to the rows with certain values.
   *
   * @param added the rows that were given these values, less those that were deleted
   * @param removed the rows that lost these values, less those to which an undo gave them back
   * @param changed the updates of only other columns, less those of an undo
   */
  record Counts(long added, long removed, long changed) implements Serializable {
    static final Counts NONE = new Counts(0, 0, 0);
  }

  /** The counts by the values of one list of columns, from the entries after {@code since}. */
  private static final class Index {
    final SpillMap<Counts> counts = new SpillMap<>(Counts.class);
    long since = Long.MAX_VALUE;
    long transaction;

    Counts get(String values) throws SQLException {
      return Objects.requireNonNullElse(counts.get(values), Counts.NONE);
    }

    void add(String values, long added, long removed, long changed) throws SQLException {
      Counts old = get(values);
      counts.put(
          values, new Counts(old.added + added, old.removed + removed, old.changed + changed));
    }
  }

  private final Connection connection;
  private final HistoryContext context;
  private final CurrentColumns columns;
  private final Predicate<AuditEntry> isReverted;
  private final Map<List<String>, Index> indexes = new HashMap<>();
  private @Nullable Set<String> undos;

  /** {@code isReverted} identifies the entries that do not count, because the undo reverts them. */
  LaterChanges(
      Connection connection,
      HistoryContext context,
      CurrentColumns columns,
      Predicate<AuditEntry> isReverted) {
    this.connection = connection;
    this.context = context;
    this.columns = columns;
    this.isReverted = isReverted;
  }

  /**
   * Counts the later changes of the rows with this image. Entries must be given newest first.
   *
   * @param entry an entry of the table, with the current columns
   */
  Counts of(AuditEntry entry, Map<String, @Nullable Object> image) throws SQLException {
    return indexFor(entry, image).get(valuesOf(image, image.keySet()));
  }

  /** If a row with this image has been added since, counts it out and returns true. */
  boolean takeAdded(AuditEntry entry, Map<String, @Nullable Object> image) throws SQLException {
    boolean added = of(entry, image).added > 0;
    if (added) {
      indexFor(entry, image).add(valuesOf(image, image.keySet()), -1, 0, 0);
    }
    return added;
  }

  private Index indexFor(AuditEntry entry, Map<String, @Nullable Object> image)
      throws SQLException {
    List<String> names = List.copyOf(image.keySet());
    Index index = indexes.computeIfAbsent(names, first -> new Index());
    // Nobody else can change a row between two entries of the transaction that has locked it.
    if (index.since == Long.MAX_VALUE || index.transaction != entry.txId()) {
      after(entry)
          .and("id <= ? AND operation <> 'SNAPSHOT'", index.since)
          .forwards(
              connection,
              later -> {
                if (!isReverted.test(later)) {
                  add(index, names, columns.toCompare(later).entry());
                }
                return true;
              });
      index.since = entry.id();
      index.transaction = entry.txId();
    }
    return index;
  }

  private static void add(Index index, List<String> names, AuditEntry later) throws SQLException {
    boolean isUndo = later.tags().containsKey(Undo.TAG);
    String before = valuesOf(HistoryEntry.orEmpty(later.before()), names);
    String after = valuesOf(HistoryEntry.orEmpty(later.after()), names);
    Operation operation = later.operation();
    if (operation == Operation.UPDATE && before.equals(after)) {
      index.add(before, 0, 0, isUndo ? -1 : 1);
      return;
    }
    if (operation != Operation.INSERT) {
      index.add(before, operation == Operation.DELETE ? -1 : 0, isUndo ? 0 : 1, 0);
    }
    if (operation != Operation.DELETE) {
      index.add(after, 1, isUndo ? -1 : 0, 0);
    }
  }

  private static String valuesOf(Map<String, @Nullable Object> image, Collection<String> names) {
    List<@Nullable Object> values = new ArrayList<>();
    names.forEach(name -> values.add(image.get(name)));
    return Json.write(values);
  }

  private EntryScan after(AuditEntry entry) {
    return EntryScan.all(context.trail()).of(TableId.of(entry)).and("id > ?", entry.id());
  }

  /**
   * Whether an undo has already reverted the entry, and has not been reverted itself. Repeating it
   * would insert or delete equal rows a second time.
   */
  boolean hasBeenUndone(AuditEntry entry) throws SQLException {
    if (undos == null) {
      undos = readUndos(entry);
    }
    Long run = entry.jobRunId();
    return undos.contains(Undo.describeReverting(entry.txId()))
        || (run != null && undos.contains(Undo.describeRevertingRun(run)))
        || undos.contains(AuditContext.current().map(it -> it.tags().get(Undo.TAG)).orElse(""));
  }

  /** The tags of the later undos that have changed the table, and that no undo has reverted. */
  private Set<String> readUndos(AuditEntry newest) throws SQLException {
    Set<String> inEffect = new HashSet<>();
    after(newest)
        .and("tags IS NOT NULL")
        .backwards(
            connection,
            later -> {
              String tag = later.tags().get(Undo.TAG);
              if (tag != null && !inEffect.contains(Undo.describeReverting(later.txId()))) {
                inEffect.add(tag);
              }
              return true;
            });
    return inEffect;
  }

  /** Whether more rows have been given one of the entry's keys since than have given it up. */
  boolean hasKeyBeenTaken(AuditEntry entry) throws SQLException {
    for (String key :
        Stream.of(entry.rowKey(), entry.oldRowKey()).filter(Objects::nonNull).toList()) {
      RowAddress address = new RowAddress(TableId.of(entry), key);
      AtomicLong added = new AtomicLong();
      for (EntryScan entries :
          List.of(address.entries(context.trail()), address.entriesMovingAway(context.trail()))) {
        entries
            .and("id + 0 > ?", entry.id())
            .forwards(
                connection,
                later -> {
                  added.addAndGet(isReverted.test(later) ? 0 : rowsAdded(later, key));
                  return true;
                });
      }
      if (added.get() > 0) {
        return true;
      }
    }
    return false;
  }

  /** Returns 1 if the entry gives a row this key, -1 if it takes the key from one, and else 0. */
  static int rowsAdded(AuditEntry entry, String key) {
    if (entry.operation() == Operation.DELETE || key.equals(entry.oldRowKey())) {
      return -1;
    }
    return entry.operation() == Operation.INSERT || entry.oldRowKey() != null ? 1 : 0;
  }

  @Override
  public void close() throws SQLException {
    for (Index index : indexes.values()) {
      index.counts.close();
    }
  }
}
