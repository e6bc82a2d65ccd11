package io.afterimage.jdbc.internal.history;

import io.afterimage.AuditEntry;
import io.afterimage.Capture;
import io.afterimage.Operation;
import io.afterimage.internal.JsonFields;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.store.ConversionDetail;
import io.afterimage.jdbc.internal.store.EventTable;
import io.afterimage.jdbc.internal.store.IncompleteEntriesDetail;
import io.afterimage.jdbc.internal.store.PurgeDetail;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.UnrecordedRows;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tells where one table's trail is incomplete, judging by the events and the stored shapes. It
 * knows when changes may have gone unrecorded, what has been purged or erased, and when baselines
 * were taken.
 */
public final class TrailCompleteness {
  private static final Set<Operation> ALL_OPERATIONS =
      Set.of(Operation.INSERT, Operation.UPDATE, Operation.DELETE);

  private final TableId table;
  // The gaps in which outdated triggers left out columns, each with the time of its first entry.
  private final List<Map.Entry<Instant, IncompleteEntriesDetail>> incomplete = new ArrayList<>();
  private final DdlLog ddl = new DdlLog();
  private final TreeMap<Instant, StoredShape> shapes = new TreeMap<>();
  // The ids of missing and altered shapes, by when each was in force.
  private final TreeMap<Instant, Long> lostShapes = new TreeMap<>();
  private final UnrecordedRanges unauditedPeriods = new UnrecordedRanges();
  // Drops and renames of the table, and conversions of its key.
  private final UnrecordedRanges replacements = new UnrecordedRanges();
  private final Map<Long, UnrecordedRange> unended = new HashMap<>();
  private final List<UnrecordedRange> configurationRanges = new ArrayList<>();
  private @Nullable Instant removedBefore;
  private final Baselines baselines = new Baselines();
  // The time of the last configuration whose key for the table had no unique constraint.
  private Instant keyWithoutConstraintAt = Instant.MIN;
  // Since when the configuration has not listed a table that the proxy used to capture.
  private @Nullable Instant unlistedSince;
  private boolean listedForProxy;

  private TrailCompleteness(TableId table) {
    this.table = table;
  }

  /**
   * Reads the table's events, ignoring those that {@code trusted} rejects, such as a forged purge.
   */
  public static TrailCompleteness of(
      Connection connection,
      TrailNames names,
      ShapeReader reader,
      TableId table,
      Predicate<EventTable.Event> trusted)
      throws SQLException {
    TrailCompleteness completeness = new TrailCompleteness(table);
    completeness.shapes.putAll(reader.timeline(connection, table, completeness.lostShapes));
    for (EventTable.Event event : EventTable.concerning(connection, names, table)) {
      try {
        if (trusted.test(event)) {
          completeness.addEvent(connection, names, reader, event);
        }
      } catch (IllegalArgumentException
          | ClassCastException
          | DateTimeException
          | ArithmeticException expected) {
        // A malformed event accounts for no missing entries. Its seal shows the damage.
      }
    }
    completeness.endUnlisted(Instant.MAX);
    completeness.unended.values().forEach(completeness::endAtBaseline);
    completeness.shapes.forEach(
        (since, shape) -> {
          Set<Operation> unseen = EnumSet.copyOf(ALL_OPERATIONS);
          shape.operations().forEach(unseen::remove);
          if (!unseen.isEmpty()) {
            completeness.configurationRanges.add(
                new UnrecordedRange(
                    since,
                    Objects.requireNonNullElse(completeness.shapes.higherKey(since), Instant.MAX),
                    unseen,
                    "a configuration without " + unseen));
          }
        });
    return completeness;
  }

  private void addEvent(
      Connection connection, TrailNames names, ShapeReader reader, EventTable.Event event)
      throws SQLException {
    Instant time = event.time();
    switch (event.kind()) {
      case UNAUDITED -> beginOrExtend(event, "an unaudited scope");
      case GAP ->
          IncompleteEntriesDetail.parse(event.detail())
              .ifPresentOrElse(
                  entries -> incomplete.add(Map.entry(time, entries)),
                  () -> beginOrExtend(event, "a gap in recording"));
      case RESUMED -> resume(names, event);
      case DDL -> {
        if (!ddl.addChange(event)) {
          ConversionDetail.parse(event.detail())
              .ifPresentOrElse(
                  conversion -> addConversion(conversion, time),
                  () ->
                      replacements.add(
                          new UnrecordedRange(
                              time, time, ALL_OPERATIONS, "a drop or a rename of the table")));
        }
      }
      case CONFIGURATION -> {
        JsonFields tables = reader.configuredBy(connection, event);
        String listed =
            names.spellingsOf(table).stream().filter(tables::has).findFirst().orElse(null);
        if (listed != null) {
          endUnlisted(time);
          long id = tables.object(listed).number("shape");
          StoredShape shape = reader.find(connection, id);
          if (shape == null) {
            lostShapes.put(time, id);
          } else {
            shapes.put(time, shape);
            ddl.addConfigured(time, tables.object(listed), shape);
          }
          if (tables.object(listed).has("keyWithoutConstraint")) {
            keyWithoutConstraintAt = time;
          }
          listedForProxy = tables.object(listed).text("capture").equals(Capture.PROXY.name());
        } else if (listedForProxy && unlistedSince == null) {
          unlistedSince = time;
        }
      }
      case BASELINE -> {
        JsonFields detail = JsonFields.of(event.detail());
        Instant began = Instant.parse(detail.text("began"));
        ddl.addBaseline(began, detail);
        baselines.add(began, time, detail);
      }
      case PURGE ->
          PurgeDetail.parse(event.detail())
              .cutoffOf(table, names)
              .ifPresent(this::markRemovedBefore);
      case QUEUE_ONLY -> markRemovedBefore(Instant.MAX);
      case ERASURE -> {
        // A live row whose key is gone from the trail looks as if it had never changed.
        if (JsonFields.of(event.detail()).texts("liveKeysErasedIn").contains(table.toString())) {
          markRemovedBefore(time);
        }
      }
      case ACKNOWLEDGEMENT, HOLD, RELEASE -> {}
    }
  }

  private void beginOrExtend(EventTable.Event event, String cause) {
    unended.merge(
        event.periodId(),
        new UnrecordedRange(event.time(), event.time(), ALL_OPERATIONS, cause),
        (first, next) ->
            new UnrecordedRange(first.from(), next.to(), ALL_OPERATIONS, first.cause()));
  }

  // After a conversion of the key, no row can be matched with its earlier entries.
  private void addConversion(ConversionDetail conversion, Instant end) {
    Instant began = Collections.min(List.of(conversion.began(), end));
    ddl.addConversion(began, end, conversion.columns());
    if (conversion.changesKey()) {
      replacements.add(
          new UnrecordedRange(began, end, ALL_OPERATIONS, "a conversion of the table's key"));
    }
  }

  private void resume(TrailNames names, EventTable.Event event) {
    UnrecordedRange begun = unended.get(event.periodId());
    if (begun != null) {
      end(begun, event.time(), UnrecordedRows.parse(event.detail(), names.spellingsOf(table)));
      unended.remove(event.periodId());
    }
  }

  private void endAtBaseline(UnrecordedRange begun) {
    end(begun, baselines.justBeforeNext(begun.to()), UnrecordedRows.UNKNOWN);
  }

  private void end(UnrecordedRange begun, Instant end, UnrecordedRows changed) {
    if (changed.rows() > 0) {
      Instant to = Collections.max(List.of(begun.from(), end));
      unauditedPeriods.add(
          new UnrecordedRange(begun.from(), to, ALL_OPERATIONS, begun.cause(), changed));
    }
  }

  private void markRemovedBefore(Instant before) {
    removedBefore =
        removedBefore == null || removedBefore.isBefore(before) ? before : removedBefore;
    baselines.removeBefore(before);
  }

  private void endUnlisted(Instant time) {
    if (unlistedSince != null) {
      configurationRanges.add(
          new UnrecordedRange(
              unlistedSince, time, ALL_OPERATIONS, "a configuration without the table"));
    }
    unlistedSince = null;
  }

  /** Fails if a shape that was in force at this time, or has been since, is missing or altered. */
  public void requireShapesSince(Instant time, ShapeReader reader) throws SQLException {
    if (!lostShapes.isEmpty() && (time.isBefore(lostUntil()) || lostUntil().equals(Instant.MAX))) {
      throw reader.damaged(lostShapes.lastEntry().getValue());
    }
  }

  /** The time since which all of the table's shapes are intact. */
  public Instant lostUntil() {
    return lostShapes.isEmpty()
        ? Instant.MIN
        : Objects.requireNonNullElse(shapes.higherKey(lostShapes.lastKey()), Instant.MAX);
  }

  /** Treats everything before {@link #lostUntil} as if it had been purged. */
  public void forgetLostPeriod() {
    if (!lostShapes.isEmpty()) {
      markRemovedBefore(lostUntil());
    }
  }

  /** When the table was first audited; null if never. */
  public @Nullable Instant began() {
    return shapes.isEmpty() ? null : shapes.firstKey();
  }

  /** The time before which entries were purged, or had their keys erased; null if none were. */
  public @Nullable Instant removedBefore() {
    return removedBefore;
  }

  public Baselines baselines() {
    return baselines;
  }

  /** Whether the table has ever been keyless, or had a key without a unique constraint. */
  public boolean mayShareKeys() {
    return !sharedKeysUntil().equals(Instant.MIN);
  }

  /** Until when several rows may have had one key; {@link Instant#MIN} if they never could. */
  Instant sharedKeysUntil() {
    Instant latest = keyWithoutConstraintAt;
    for (Map.Entry<Instant, StoredShape> shape : shapes.tailMap(latest).entrySet()) {
      latest = shape.getValue().keyless() ? shape.getKey() : latest;
    }
    return latest.equals(Instant.MIN)
        ? latest
        : Objects.requireNonNullElse(shapes.higherKey(latest), Instant.MAX);
  }

  /** The first instants of the baselines and the unrecorded ranges, and the first after each. */
  List<Instant> bounds() {
    List<Instant> bounds = new ArrayList<>(baselines.bounds());
    for (UnrecordedRange range : unrecordedRanges()) {
      bounds.add(range.from());
      bounds.add(range.to().equals(Instant.MAX) ? Instant.MAX : range.to().plusNanos(1));
    }
    return bounds;
  }

  public @Nullable StoredShape shapeAt(Instant time) {
    Map.Entry<Instant, StoredShape> found = shapes.floorEntry(time);
    return found == null ? null : found.getValue();
  }

  TableId table() {
    return table;
  }

  /** Each shape by the time from which it is known to have been in force. */
  NavigableMap<Instant, StoredShape> shapes() {
    return shapes;
  }

  DdlLog ddl() {
    return ddl;
  }

  /** The columns that the table had and the entry lacks, because outdated triggers wrote it. */
  public List<String> missingFrom(AuditEntry entry) {
    return incomplete.stream()
        .filter(
            it ->
                it.getValue().shape() == entry.shapeId()
                    && !entry.changedAt().isBefore(it.getKey()))
        .flatMap(it -> it.getValue().columns().stream())
        .distinct()
        .toList();
  }

  /**
   * Returns a range between the two times in which one of these operations may have gone
   * unrecorded, or null if there is none.
   */
  public @Nullable UnrecordedRange unrecordedBetween(
      Instant from, Instant to, Set<Operation> operations) {
    UnrecordedRange unaudited = unauditedBetween(from, to);
    return unaudited != null ? unaudited : otherUnrecordedBetween(from, to, operations);
  }

  public @Nullable UnrecordedRange unrecordedBetween(Instant from, Instant to) {
    return unrecordedBetween(from, to, ALL_OPERATIONS);
  }

  /** Returns an unaudited period between the two times, or null if there is none. */
  public @Nullable UnrecordedRange unauditedBetween(Instant from, Instant to) {
    return unauditedPeriods.between(from, to);
  }

  /** The unaudited periods in order, merged where they overlap. */
  public List<UnrecordedRange> unauditedPeriods() {
    return List.copyOf(unauditedPeriods.all());
  }

  /** Like {@link #unrecordedBetween}, but only for ranges caused by DDL or by the configuration. */
  public @Nullable UnrecordedRange otherUnrecordedBetween(
      Instant from, Instant to, Set<Operation> operations) {
    UnrecordedRange replacement = replacements.between(from, to);
    if (replacement != null) {
      return replacement;
    }
    return configurationRanges.stream()
        .filter(
            range ->
                !range.from().isAfter(to)
                    && range.to().isAfter(from)
                    && !Collections.disjoint(range.unseen(), operations))
        .findFirst()
        .orElse(null);
  }

  public List<UnrecordedRange> unrecordedRanges() {
    return Stream.of(configurationRanges, unauditedPeriods.all(), replacements.all())
        .flatMap(Collection::stream)
        .sorted(Comparator.comparing(UnrecordedRange::from))
        .toList();
  }
}
