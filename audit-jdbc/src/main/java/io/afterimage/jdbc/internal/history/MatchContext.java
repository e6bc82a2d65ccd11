package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** What a {@link RowMatcher} needs to know about one table. */
public final class MatchContext {
  private final Connection connection;
  private final Trail trail;
  private final ShapeReader shapes;
  private final TrailCompleteness completeness;
  private final SchemaHistory history;
  private final ImageComparison comparison;
  private final Instant sharedUntil;
  private final NavigableSet<Instant> periodStarts = new TreeSet<>();
  private final Map<BaselineView, Boolean> hasLateEntries = new HashMap<>();

  /** {@code live} is the table as it is now, or null if its metadata has not been read. */
  public MatchContext(
      Connection connection,
      Trail trail,
      ShapeReader shapes,
      TrailCompleteness completeness,
      SchemaHistory history,
      @Nullable AuditedTable live) {
    this.connection = connection;
    this.trail = trail;
    this.shapes = shapes;
    this.completeness = completeness;
    this.history = history;
    this.comparison = new ImageComparison(history);
    this.sharedUntil =
        live != null && !live.hasUniqueKey() ? Instant.MAX : completeness.sharedKeysUntil();
    periodStarts.addAll(history.bounds());
    periodStarts.addAll(completeness.bounds());
  }

  /** Whether several rows may have had the observation's key, at its time or later. */
  boolean mayShareKey(KeyObservation observation) throws SQLException {
    return !observation.time().isAfter(sharedUntil) || shapeOf(observation).keyless();
  }

  /**
   * Returns the start of the observation's period. No DDL, baseline or unrecorded range begins or
   * ends within a period, so equal rows of one period are interchangeable.
   */
  Instant periodOf(KeyObservation observation) {
    return requireNonNull(periodStarts.floor(observation.time()));
  }

  /** Returns the time of the last DDL that may precede the observation. */
  Instant definedAt(KeyObservation observation) {
    return requireNonNull(history.bounds().floor(observation.time()));
  }

  boolean mayBeUnrecorded(Instant from, Instant to) {
    return completeness.unrecordedBetween(from, to) != null;
  }

  /** Whether the row that one observation left may be the one that a later observation found. */
  boolean agree(KeyObservation earlier, KeyObservation later) throws SQLException {
    return comparison.of(earlier, shapeOf(earlier), later, shapeOf(later)).different().isEmpty();
  }

  ImageTranslation between(KeyObservation earlier, KeyObservation later) throws SQLException {
    return history.between(
        TableVersion.of(shapeOf(earlier), earlier.time()),
        TableVersion.of(shapeOf(later), later.time()));
  }

  /** Whether the entry may have been uncommitted when the next baseline read the table. */
  boolean mayBeMissedByBaseline(KeyObservation arrival) throws SQLException {
    BaselineView view = completeness.baselines().firstViewSince(arrival.time());
    if (view == null || arrival.entry() <= view.afterId()) {
      return false;
    } else if (arrival.entry() > view.lastId()) {
      return true;
    }
    if (!hasLateEntries.containsKey(view)) {
      hasLateEntries.put(view, view.hasLateEntries(connection, trail, completeness.table()));
    }
    return requireNonNull(hasLateEntries.get(view));
  }

  StoredShape shapeOf(KeyObservation observation) throws SQLException {
    StoredShape cached = shapes.cached(observation.shape());
    return cached != null ? cached : shapes.get(connection, observation.shape());
  }
}
