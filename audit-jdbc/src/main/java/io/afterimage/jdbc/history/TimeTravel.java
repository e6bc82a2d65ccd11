package io.afterimage.jdbc.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.Comparison;
import io.afterimage.jdbc.internal.history.Completeness;
import io.afterimage.jdbc.internal.history.Cut;
import io.afterimage.jdbc.internal.history.ImageAtMoment;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.SchemaHistory;
import io.afterimage.jdbc.internal.history.TableVersion;
import io.afterimage.jdbc.internal.history.Touch;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a key of one table held at a moment. The entry before the moment says what was left
 * under a key, and the entry after it, or else the live row, what was found there. Either is enough
 * if nothing can have gone unrecorded on its side.
 */
final class TimeTravel {
  /** A row's image at the moment, with a shape that gives its types. */
  record Past(Map<String, @Nullable Object> image, StoredShape shape) {}

  /** Tells whether a row has the same key at two times. */
  interface KeyTest {
    boolean holds(StoredShape earlier, Instant from, StoredShape later, Instant to)
        throws SQLException;
  }

  private final Connection connection;
  private final Reading reading;
  private final Trail trail;
  private final TableId table;
  private final Cut cut;
  private final Completeness completeness;
  private final SchemaHistory history;
  private final Comparison comparison;
  private boolean metChangeOfKey;
  private @Nullable Catalog catalog;

  /** The connection is in autocommit. */
  TimeTravel(Connection connection, Reading reading, TableId table, Moment moment)
      throws SQLException {
    this.connection = connection;
    this.reading = reading;
    this.trail = reading.trail();
    this.table = table;
    this.cut = moment.resolve(connection, trail);
    this.completeness = reading.completenessSince(connection, table, cut.time());
    completeness.forgetLostPeriod();
    this.history =
        new SchemaHistory(connection, trail, reading.shapes(), completeness, this::liveTable);
    this.comparison = new Comparison(history);
    Instant began = completeness.began();
    Instant forgotten =
        trail.settings().keepsTrail() ? completeness.forgottenBefore() : Instant.MAX;
    if (began == null || cut.time().isBefore(began)) {
      throw unknown("its trail began at " + began);
    } else if (forgotten != null && cut.time().isBefore(forgotten)) {
      throw unknown(
          forgotten.equals(Instant.MAX)
              ? "the trail keeps only undelivered entries"
              : "entries before " + forgotten + " have been purged or erased");
    }
  }

  StoredShape shapeThen() throws SQLException {
    return requireNonNull(history.shapeAt(cut.time()));
  }

  SchemaHistory history() {
    return history;
  }

  /** Whether {@link #decide} has had to pass over a side because DDL changed the key. */
  boolean metChangeOfKey() {
    return metChangeOfKey;
  }

  /** Whether no DDL on columns is known between the touch and the moment. */
  boolean isCurrent(Touch last) throws SQLException {
    StoredShape then = shapeThen();
    return last.shape() == then.id()
        && history.between(versionOf(last), TableVersion.of(then, cut.time())).keepsColumns();
  }

  Cut cut() {
    return cut;
  }

  Completeness completeness() {
    return completeness;
  }

  UnanswerableException unknown(String reason) {
    return new UnanswerableException(
        "The trail cannot tell what %s held at %s: %s.".formatted(table, cut.time(), reason));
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
      reading.shapes().learn(live.shape());
    }
    return live;
  }

  Map<String, @Nullable Object> typed(Past past) throws SQLException {
    return AnyCaseMap.typed(past.image, reading.typesOf(connection, past.shape));
  }

  /** {@code live} is null if the table was not asked. */
  @Nullable Past decide(Sides sides, @Nullable Touch live, KeyTest sameKey) throws SQLException {
    Touch last = sides.last;
    Touch next = sides.next != null ? sides.next : live;
    Instant since = last != null ? last.time() : completeness.baselineBefore(cut.time());
    StoredShape then =
        last == null ? shapeThen() : history.shapeAt(cut.time(), shapeOf(last), last.time());
    StoredShape first =
        last != null ? shapeOf(last) : since == null ? null : history.shapeAt(since);
    boolean keyChanged = false;
    if (since != null && first != null && !sameKey.holds(first, since, then, cut.time())) {
      keyChanged = true;
      since = null;
      last = null;
    }
    if (next != null && !sameKey.holds(then, cut.time(), shapeOf(next), next.time())) {
      keyChanged = true;
      next = null;
    }
    metChangeOfKey |= keyChanged;
    Completeness.Hole before = since == null ? null : completeness.holeBetween(since, cut.time());
    Completeness.Hole after =
        next == null ? null : completeness.holeBetween(cut.time(), next.time());
    boolean forwards = since != null && before == null;
    boolean backwards = next != null && after == null;
    if (keyChanged && !forwards && !backwards) {
      throw unknown("its key has been changed");
    }
    // With a hole on either side, a row may have been changed and changed back.
    if (since != null && next != null && (forwards || backwards) && agree(last, next)) {
      return past(then, last, next);
    } else if (forwards && (!backwards || sides.next == null)) {
      return past(then, last, null);
    } else if (backwards && !forwards) {
      requireVouchedFor(since, requireNonNull(next));
      return past(then, null, next);
    } else if (forwards) {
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
   * Refuses to take a row from the later side if it has changed across an unaudited scope or a gap.
   * Even one that changed this very row does not say to what, so anyone may have changed it again,
   * before the moment or after it.
   */
  private void requireVouchedFor(@Nullable Instant since, Touch next) throws SQLException {
    Completeness.Hole pause = since == null ? null : completeness.pauseBetween(since, cut.time());
    if (since == null || pause == null) {
      return;
    }
    Instant baseline = completeness.baselineAfter(since);
    if (next.before() == null && baseline != null && baseline.isBefore(cut.time())) {
      // The baseline found no row under the key either.
      return;
    }
    throw unknown(
        "a row has changed with no entry, and nothing shows whether that was through "
            + pause
            + " or later. Run verify, and ask for a time before that, or take a baseline and ask for a time after it");
  }

  private boolean agree(@Nullable Touch last, Touch next) throws SQLException {
    if (last == null || last.after() == null || next.before() == null) {
      return (last == null || last.after() == null) && next.before() == null;
    }
    return comparison.of(last, shapeOf(last), next, shapeOf(next)).different().isEmpty();
  }

  private @Nullable Past past(StoredShape then, @Nullable Touch last, @Nullable Touch next)
      throws SQLException {
    String left = last == null ? null : last.after();
    String found = next == null ? null : next.before();
    if (left == null && found == null) {
      return null;
    }
    return new Past(
        ImageAtMoment.of(history, then, cut.time(), side(last, left), side(next, found)), then);
  }

  private ImageAtMoment.@Nullable Side side(@Nullable Touch touch, @Nullable String image)
      throws SQLException {
    return touch == null || image == null
        ? null
        : new ImageAtMoment.Side(Json.readObject(image), versionOf(touch));
  }

  private TableVersion versionOf(Touch touch) throws SQLException {
    return TableVersion.of(shapeOf(touch), touch.time());
  }

  StoredShape shapeOf(Touch touch) throws SQLException {
    return touch.kind() == Touch.Kind.LIVE
        ? requireNonNull(reading.shapes().known(touch.shape()))
        : reading.shapes().get(connection, touch.shape());
  }
}
