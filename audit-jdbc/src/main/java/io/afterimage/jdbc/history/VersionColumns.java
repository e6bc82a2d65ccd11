package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.internal.NamePattern;
import io.afterimage.internal.TableRule;
import io.afterimage.jdbc.internal.apply.LiveIndexes;
import io.afterimage.jdbc.internal.apply.LiveTable;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TableMatcher;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.value.LosslessFit;
import io.afterimage.jdbc.internal.value.ValueEquality;
import io.afterimage.jdbc.internal.value.ValueType;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Finds each table's version column for optimistic locking, such as JPA's {@code @Version}. An undo
 * increments that column instead of restoring it. Otherwise a client that still holds an old
 * version could overwrite a later change.
 */
final class VersionColumns {
  // In lower case and without underscores. Where a table has several, the first one counts.
  private static final List<String> LOCK_NAMES =
      List.of(
          "lockversion",
          "optlock",
          "optlockversion",
          "optimisticlock",
          "optimisticlockversion",
          "rowversion");
  // These are also names of plain data, such as the version of a document or of a program.
  private static final List<String> AMBIGUOUS_NAMES =
      List.of(
          "version",
          "entityversion",
          "recordversion",
          "objectversion",
          "objectversionnumber",
          "versionnumber",
          "versionnum",
          "versionno");
  private static final int SAMPLE_PAGES = 5;
  private static final int SAMPLE_PAGE = 200;

  /** What one statement did to a column. */
  private enum Effect {
    INCREMENTED,
    UNCHANGED_IN_ONE_ROW,
    UNCHANGED_IN_SEVERAL_ROWS,
    SET_OTHERWISE
  }

  private final Connection connection;
  private final HistoryContext context;
  private final Map<TableId, Optional<String>> known = new HashMap<>();

  VersionColumns(Connection connection, HistoryContext context) {
    this.connection = connection;
    this.context = context;
  }

  /**
   * Returns a copy of the change that increments the row's version. A row that is inserted again
   * gets a version above any that its key has had.
   */
  RowChange advance(RowChange change, String key) throws SQLException {
    LiveTable table = change.table();
    // A row that is found by its values must get back exactly the values that it had.
    String column = change.identity().isByValues() ? null : of(table);
    if (column == null) {
      return change;
    }
    ValueType type = table.columns().typeOf(column);
    if (change.operation() != Operation.INSERT) {
      // The change that is being undone may itself have lowered the version.
      Object earlier = change.after().get(column);
      return change.computing(Map.of(column, live -> next(type, higher(live, earlier))));
    }
    Map<String, @Nullable Object> row = new LinkedHashMap<>(change.after());
    if (row.get(column) instanceof BigDecimal version) {
      row.put(column, next(type, highest(new RowAddress(table.id(), key), column, version)));
    }
    return change.as(Operation.INSERT, change.before(), row);
  }

  private static @Nullable Object higher(@Nullable Object live, @Nullable Object earlier) {
    return live instanceof BigDecimal one && earlier instanceof BigDecimal other
        ? one.max(other)
        : live;
  }

  // A version that would overflow its type starts again at zero.
  private static @Nullable Object next(ValueType type, @Nullable Object version) {
    return version instanceof BigDecimal number
        ? LosslessFit.into(type, number.add(BigDecimal.ONE)).orElse(BigDecimal.ZERO)
        : version;
  }

  /** Returns the current name of the table's version column, or null if it has none. */
  @Nullable String of(LiveTable table) throws SQLException {
    Optional<String> column = known.get(table.id());
    if (column == null) {
      column = Optional.ofNullable(find(table));
      known.put(table.id(), column);
    }
    return column.orElse(null);
  }

  private @Nullable String find(LiveTable table) throws SQLException {
    TableRule rule = ruleFor(table.id());
    StoredShape shape =
        context.completenessSince(connection, table.id(), Instant.MAX).shapeAt(Instant.MAX);
    if (shape == null) {
      return null;
    }
    List<String> counters = new ArrayList<>();
    for (String column : table.columns().writableMissingFrom(Map.of())) {
      ValueType type = table.columns().typeOf(column);
      if (type.isExactNumber() && type.scale() == 0 && type.size() != ValueType.ANY) {
        counters.add(column);
      }
    }
    counters.removeIf(column -> shape.key().contains(column) || shape.hides(column));
    if (rule != null && !rule.infersVersionColumn()) {
      NamePattern name = rule.versionColumn();
      return name == null ? null : configured(table, name, counters);
    }
    for (String column : withNames(counters, LOCK_NAMES)) {
      if (!isPartOfKey(table, column)) {
        return column;
      }
    }
    for (String column : withNames(counters, AMBIGUOUS_NAMES)) {
      if (!isPartOfKey(table, column) && isUsuallyIncremented(table.id(), column)) {
        return column;
      }
    }
    return null;
  }

  private @Nullable TableRule ruleFor(TableId table) throws SQLException {
    Trail trail = context.trail();
    List<String> searchPath = trail.dialect().catalogReader().searchPath(connection);
    return new TableMatcher(trail.settings(), searchPath, trail.names()::owns).ruleFor(table);
  }

  private static @Nullable String configured(
      LiveTable table, NamePattern name, List<String> counters) throws UndoRefusedException {
    Optional<String> column = counters.stream().filter(name::matches).findFirst();
    if (column.isEmpty() && !name.optional()) {
      throw new UndoRefusedException(
          "%s: the version column \"%s\" is not a recorded integer column of %s, outside its key. Name one that is, or none"
              .formatted(name.location(), name.text(), table));
    }
    return column.orElse(null);
  }

  private static List<String> withNames(List<String> columns, List<String> names) {
    return names.stream()
        .flatMap(name -> columns.stream().filter(it -> it.replace("_", "").equalsIgnoreCase(name)))
        .toList();
  }

  // As in UNIQUE (document_id, version), where each version is a row of its own.
  private boolean isPartOfKey(LiveTable table, String column) throws SQLException {
    return LiveIndexes.read(connection, table.id()).unique().contains(column)
        || table.refersToParentBy(column);
  }

  /**
   * Whether most of the table's recent UPDATE statements incremented the column. A statement that
   * left it unchanged in several rows is ignored, because an ORM's bulk updates do not increment
   * versions either.
   */
  private boolean isUsuallyIncremented(TableId table, String column) throws SQLException {
    Map<Long, Effect> byStatement = new HashMap<>();
    EntryScan updates = EntryScan.all(context.trail()).of(table).and("operation = 'UPDATE'");
    EntryScan rest = updates;
    for (int page = 0; page < SAMPLE_PAGES; page++) {
      List<long[]> seen = new ArrayList<>();
      rest.scan(
          connection,
          false,
          SAMPLE_PAGE,
          entry -> {
            Effect effect = effectOf(entry, column);
            if (effect != null) {
              byStatement.merge(entry.statementId(), effect, VersionColumns::combine);
            }
            seen.add(new long[] {entry.id(), entry.statementId()});
            return seen.size() < SAMPLE_PAGE;
          });
      if (seen.size() < SAMPLE_PAGE) {
        break;
      }
      // The rest of the statement is skipped, so that one bulk update cannot fill the sample.
      long[] last = seen.get(SAMPLE_PAGE - 1);
      rest = updates.and("id < ? AND statement_id <> ?", last[0], last[1]);
    }
    Collection<Effect> effects = byStatement.values();
    return Collections.frequency(effects, Effect.INCREMENTED)
        > Collections.frequency(effects, Effect.UNCHANGED_IN_ONE_ROW)
            + Collections.frequency(effects, Effect.SET_OTHERWISE);
  }

  private static @Nullable Effect effectOf(AuditEntry update, String column) {
    Set<String> changed = HistoryEntry.changedColumns(update);
    Map<String, @Nullable Object> before = HistoryEntry.orEmpty(update.before());
    if (changed.isEmpty() || !before.containsKey(column) || update.tags().containsKey(Undo.TAG)) {
      return null;
    } else if (!changed.contains(column)) {
      return Effect.UNCHANGED_IN_ONE_ROW;
    }
    return before.get(column) instanceof BigDecimal old
            && ValueEquality.test(
                old.add(BigDecimal.ONE), HistoryEntry.orEmpty(update.after()).get(column))
        ? Effect.INCREMENTED
        : Effect.SET_OTHERWISE;
  }

  private static Effect combine(Effect one, Effect other) {
    if (one == Effect.SET_OTHERWISE || other == Effect.SET_OTHERWISE) {
      return Effect.SET_OTHERWISE;
    }
    return one == Effect.INCREMENTED || other == Effect.INCREMENTED
        ? Effect.INCREMENTED
        : Effect.UNCHANGED_IN_SEVERAL_ROWS;
  }

  /** The highest version that the trail shows for a key, by whichever row had it. */
  private BigDecimal highest(RowAddress row, String column, BigDecimal atLeast)
      throws SQLException {
    AtomicReference<BigDecimal> highest = new AtomicReference<>(atLeast);
    row.entries(context.trail())
        .backwards(
            connection,
            entry -> {
              for (Map<String, @Nullable Object> image :
                  List.of(
                      HistoryEntry.orEmpty(entry.before()), HistoryEntry.orEmpty(entry.after()))) {
                if (image.get(column) instanceof BigDecimal version) {
                  highest.accumulateAndGet(version, BigDecimal::max);
                }
              }
              return true;
            });
    return highest.get();
  }
}
