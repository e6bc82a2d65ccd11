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
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.Touch;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.value.SameValue;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a key of one table held at a moment. The entry before the moment says what was left
 * under a key, and the entry after it, or else the live row, what was found there. Either is enough
 * if nothing can have gone unrecorded on its side.
 */
final class TimeTravel {
  /** A row's image at the moment, with a shape that gives its types. */
  record Past(Map<String, @Nullable Object> image, StoredShape shape) {}

  private final Connection connection;
  private final Reading reading;
  private final Trail trail;
  private final TableId table;
  private final Cut cut;
  private final Completeness completeness;
  private final Comparison comparison;
  private @Nullable Catalog catalog;

  /** The connection is in autocommit. */
  TimeTravel(Connection connection, Reading reading, TableId table, Moment moment)
      throws SQLException {
    this.connection = connection;
    this.reading = reading;
    this.trail = reading.trail();
    this.table = table;
    this.cut = moment.resolve(connection, trail);
    this.completeness = reading.completenessOf(connection, table);
    this.comparison = new Comparison(trail.dialect().values(), completeness);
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

  StoredShape shapeThen() {
    return requireNonNull(completeness.shapeAt(cut.time()));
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
  @Nullable Past decide(Sides sides, @Nullable Touch live) throws SQLException {
    Touch last = sides.last;
    Touch next = sides.next != null ? sides.next : live;
    Instant since = last != null ? last.time() : completeness.baselineBefore(cut.time());
    Completeness.Hole before = since == null ? null : completeness.holeBetween(since, cut.time());
    Completeness.Hole after =
        next == null ? null : completeness.holeBetween(cut.time(), next.time());
    boolean forwards = since != null && before == null;
    boolean backwards = next != null && after == null;
    // A shape that comes back is not stored again, so only an entry shows that it has.
    StoredShape then =
        last != null && completeness.shapesBetween(last.time(), cut.time()).isEmpty()
            ? shapeOf(last)
            : shapeThen();
    for (Touch touch : Stream.of(last, next).filter(Objects::nonNull).toList()) {
      StoredShape shape = shapeOf(touch);
      if (!comparison.haveSameKeys(shape, then) && !comparison.haveSameKeys(then, shape)) {
        throw unknown("its key has been changed");
      }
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

  /**
   * A side gives a column unless DDL between it and the moment may have changed the values, and the
   * other side does not bear it out.
   */
  private @Nullable Past past(StoredShape then, @Nullable Touch last, @Nullable Touch next)
      throws SQLException {
    String left = last == null ? null : last.after();
    String found = next == null ? null : next.before();
    if (left == null && found == null) {
      return null;
    }
    Map<String, @Nullable Object> earlier = left == null ? new HashMap<>() : Json.readObject(left);
    Map<String, @Nullable Object> later = found == null ? new HashMap<>() : Json.readObject(found);
    Map<String, @Nullable Object> image = new LinkedHashMap<>();
    for (String column : then.recorded()) {
      // The sides can agree on a value that was converted before the moment, and back after it.
      if (last != null
          && next != null
          && completeness.convertedBetween(last.time(), cut.time()).contains(column)
          && completeness.convertedBetween(cut.time(), next.time()).contains(column)) {
        continue;
      }
      if (last != null
          && earlier.containsKey(column)
          && ((later.containsKey(column) && SameValue.test(earlier.get(column), later.get(column)))
              || comparison.isSameColumn(column, last.time(), shapeOf(last), cut.time(), then))) {
        image.put(column, earlier.get(column));
      } else if (next != null
          && later.containsKey(column)
          && comparison.isSameColumn(column, cut.time(), then, next.time(), shapeOf(next))) {
        image.put(column, later.get(column));
      }
    }
    return new Past(image, then);
  }

  private StoredShape shapeOf(Touch touch) throws SQLException {
    return touch.kind() == Touch.Kind.LIVE
        ? requireNonNull(reading.shapes().known(touch.shape()))
        : reading.shapes().get(connection, touch.shape());
  }
}
