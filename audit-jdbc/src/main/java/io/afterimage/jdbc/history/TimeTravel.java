package io.afterimage.jdbc.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.ImageAtMoment;
import io.afterimage.jdbc.internal.history.ImageComparison;
import io.afterimage.jdbc.internal.history.KeyObservation;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.MatchContext;
import io.afterimage.jdbc.internal.history.SchemaHistory;
import io.afterimage.jdbc.internal.history.TableVersion;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import io.afterimage.jdbc.internal.history.TransactionBoundary;
import io.afterimage.jdbc.internal.history.UnrecordedRange;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Collection;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Decides which row a key of one table held at a moment. There are two sources: the new image of
 * the last entry before the moment, and the old image of the first entry after it (or else the live
 * row). Either is enough if no change can have gone unrecorded between it and the moment.
 */
final class TimeTravel {
  /** A row's image at the moment, with a shape that gives its types. */
  record PastRow(Map<String, @Nullable Object> image, StoredShape shape) {}

  /** Tells whether a row has the same key at two times. */
  interface KeyTest {
    boolean holds(StoredShape earlier, Instant from, StoredShape later, Instant to)
        throws SQLException;
  }

  private final Connection connection;
  private final HistoryContext context;
  private final Trail trail;
  private final TableId table;
  private final TransactionBoundary boundary;
  private final TrailCompleteness completeness;
  private final SchemaHistory history;
  private final ImageComparison comparison;
  private boolean sawKeyRedefined;
  private @Nullable Catalog catalog;

  /** The connection is in autocommit. */
  TimeTravel(Connection connection, HistoryContext context, TableId table, Moment moment)
      throws SQLException {
    this.connection = connection;
    this.context = context;
    this.trail = context.trail();
    this.table = table;
    this.boundary = moment.resolve(connection, trail);
    this.completeness = context.completenessSince(connection, table, boundary.time());
    completeness.forgetLostPeriod();
    this.history =
        new SchemaHistory(connection, trail, context.shapes(), completeness, this::liveTable);
    this.comparison = new ImageComparison(history);
    Instant began = completeness.began();
    Instant forgotten = trail.settings().keepsTrail() ? completeness.removedBefore() : Instant.MAX;
    if (began == null || boundary.time().isBefore(began)) {
      throw unknown("its trail began at " + began);
    } else if (forgotten != null && boundary.time().isBefore(forgotten)) {
      throw unknown(
          forgotten.equals(Instant.MAX)
              ? "the trail keeps only undelivered entries"
              : "entries before " + forgotten + " have been purged or erased");
    }
  }

  StoredShape shapeThen() throws SQLException {
    return requireNonNull(history.shapeAt(boundary.time()));
  }

  SchemaHistory history() {
    return history;
  }

  /**
   * Whether {@link #rowAtMoment} has had to ignore an observation because DDL changed the table's
   * key.
   */
  boolean sawKeyRedefined() {
    return sawKeyRedefined;
  }

  /** Whether no DDL on columns is known between the observation and the moment. */
  boolean isCurrent(KeyObservation last) throws SQLException {
    StoredShape then = shapeThen();
    return last.shape() == then.id()
        && history.between(versionOf(last), TableVersion.of(then, boundary.time())).keepsColumns();
  }

  /** {@code live} is the table as it is now, or null if it cannot be read. */
  MatchContext matchContext(@Nullable AuditedTable live) {
    return new MatchContext(connection, trail, context.shapes(), completeness, history, live);
  }

  /** Returns the one row among these, or null. Equal rows count as one. */
  @Nullable PastRow only(Collection<PastRow> rows) throws UnanswerableException {
    if (rows.stream().map(PastRow::image).distinct().count() > 1) {
      throw unknown("several different rows had this key. Ask for the whole table");
    }
    return rows.stream().findFirst().orElse(null);
  }

  TransactionBoundary boundary() {
    return boundary;
  }

  TrailCompleteness completeness() {
    return completeness;
  }

  UnanswerableException unknown(String reason) {
    return new UnanswerableException(
        "The trail cannot tell what %s held at %s: %s.".formatted(table, boundary.time(), reason));
  }

  Catalog catalog() throws SQLException {
    if (catalog == null) {
      catalog = LiveRows.catalog(connection, trail);
    }
    return catalog;
  }

  @Nullable AuditedTable liveTable() throws SQLException {
    AuditedTable live = LiveRows.findReadable(trail, catalog(), table);
    if (live != null) {
      context.shapes().cacheLive(live.shape());
    }
    return live;
  }

  Map<String, @Nullable Object> typed(PastRow past) throws SQLException {
    return AnyCaseMap.typed(past.image, context.typesOf(connection, past.shape));
  }

  /**
   * Returns the row at the moment, or null if there was none.
   *
   * @param previous the row's last entry before the moment, if it has one
   * @param following its first entry after the moment, or else what the live table says. It is null
   *     if there is no such entry and the live table was not read
   */
  @Nullable PastRow rowAtMoment(
      @Nullable KeyObservation previous, @Nullable KeyObservation following, KeyTest sameKey)
      throws SQLException {
    KeyObservation last = previous;
    KeyObservation next = following;
    boolean hasLaterEntry = next != null && next.kind() != KeyObservation.Kind.LIVE;
    Instant since =
        last != null ? last.time() : completeness.baselines().lastStartBefore(boundary.time());
    StoredShape then =
        last == null ? shapeThen() : history.shapeAt(boundary.time(), shapeOf(last), last.time());
    StoredShape first =
        last != null ? shapeOf(last) : since == null ? null : history.shapeAt(since);
    boolean keyChanged = false;
    if (since != null && first != null && !sameKey.holds(first, since, then, boundary.time())) {
      keyChanged = true;
      since = null;
      last = null;
    }
    if (next != null && !sameKey.holds(then, boundary.time(), shapeOf(next), next.time())) {
      keyChanged = true;
      next = null;
    }
    sawKeyRedefined |= keyChanged;
    UnrecordedRange before =
        since == null ? null : completeness.unrecordedBetween(since, boundary.time());
    UnrecordedRange after =
        next == null ? null : completeness.unrecordedBetween(boundary.time(), next.time());
    boolean earlierIsReliable = since != null && before == null;
    boolean laterIsReliable = next != null && after == null;
    if (keyChanged && !earlierIsReliable && !laterIsReliable) {
      throw unknown("its key has been changed");
    }
    // Agreement is not enough if both sides have an unrecorded range, since the row may have been
    // changed and changed back.
    if (since != null
        && next != null
        && (earlierIsReliable || laterIsReliable)
        && agree(last, next)) {
      return past(then, last, next);
    } else if (earlierIsReliable && (!laterIsReliable || !hasLaterEntry)) {
      return past(then, last, null);
    } else if (laterIsReliable && !earlierIsReliable) {
      requireKnownTimeOfChange(since, requireNonNull(next));
      return past(then, null, next);
    } else if (earlierIsReliable) {
      throw unknown(
          "a row was changed off the record before entry "
              + requireNonNull(next).entry()
              + ". Run verify");
    }
    throw unknown(
        before == null && after == null
            ? "it is gone, no longer audited, or not readable by this user"
            : "changes may be missing through " + (before != null ? before : after));
  }

  /**
   * Refuses to answer from the later observation if the row has changed across an unaudited period.
   * Such a period does not record what it wrote, so the difference could also come from another
   * unrecorded write, before or after the moment.
   */
  private void requireKnownTimeOfChange(@Nullable Instant since, KeyObservation next)
      throws SQLException {
    UnrecordedRange unaudited =
        since == null ? null : completeness.unauditedBetween(since, boundary.time());
    if (since == null || unaudited == null) {
      return;
    }
    Instant baseline = completeness.baselines().firstEndAfter(since);
    if (next.before() == null && baseline != null && baseline.isBefore(boundary.time())) {
      // The baseline found no row under the key either.
      return;
    }
    throw unknown(
        "a row has changed with no entry, and nothing shows whether that was through "
            + unaudited
            + " or later. Run verify, and ask for a time before that, or take a baseline and ask for a time after it");
  }

  private boolean agree(@Nullable KeyObservation last, KeyObservation next) throws SQLException {
    if (last == null || last.after() == null || next.before() == null) {
      return (last == null || last.after() == null) && next.before() == null;
    }
    return comparison.of(last, shapeOf(last), next, shapeOf(next)).different().isEmpty();
  }

  private @Nullable PastRow past(
      StoredShape then, @Nullable KeyObservation last, @Nullable KeyObservation next)
      throws SQLException {
    String left = last == null ? null : last.after();
    String found = next == null ? null : next.before();
    if (left == null && found == null) {
      return null;
    }
    return new PastRow(
        ImageAtMoment.of(
            history, then, boundary.time(), versioned(last, left), versioned(next, found)),
        then);
  }

  private ImageAtMoment.@Nullable VersionedImage versioned(
      @Nullable KeyObservation observation, @Nullable String image) throws SQLException {
    return observation == null || image == null
        ? null
        : new ImageAtMoment.VersionedImage(Json.readObject(image), versionOf(observation));
  }

  private TableVersion versionOf(KeyObservation observation) throws SQLException {
    return TableVersion.of(shapeOf(observation), observation.time());
  }

  StoredShape shapeOf(KeyObservation observation) throws SQLException {
    return observation.kind() == KeyObservation.Kind.LIVE
        ? requireNonNull(context.shapes().cached(observation.shape()))
        : context.shapes().get(connection, observation.shape());
  }
}
