package io.afterimage.jdbc.internal.history;

import io.afterimage.internal.JsonFields;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** When the baselines of one table began and ended. */
public final class Baselines {
  // Both are by the baseline's end time.
  private final TreeMap<Instant, Instant> starts = new TreeMap<>();
  private final TreeMap<Instant, BaselineView> views = new TreeMap<>();
  private Instant removedBefore = Instant.MIN;

  Baselines() {}

  /** {@code detail} is that of the BASELINE event. */
  void add(Instant began, Instant ended, JsonFields detail) {
    if (detail.has(BaselineView.MEMBER)) {
      views.put(ended, BaselineView.parse(detail.object(BaselineView.MEMBER)));
    }
    if (removedBefore.isBefore(began)) {
      starts.put(ended, began);
    }
  }

  /** Forgets the baselines that began before this time, since they have lost entries. */
  void removeBefore(Instant time) {
    removedBefore = time.isAfter(removedBefore) ? time : removedBefore;
    starts.values().removeIf(time::isAfter);
  }

  /**
   * Returns the start of the latest baseline that ended before this time and has not been purged,
   * or null. Every row that existed at that start has an entry.
   */
  public @Nullable Instant lastStartBefore(Instant time) {
    Map.Entry<Instant, Instant> latest = starts.lowerEntry(time);
    return latest == null ? null : latest.getValue();
  }

  /** Returns the end of the first baseline that began after this time, or null. */
  public @Nullable Instant firstEndAfter(Instant time) {
    return starts.tailMap(time).entrySet().stream()
        .filter(baseline -> baseline.getValue().isAfter(time))
        .map(Map.Entry::getKey)
        .findFirst()
        .orElse(null);
  }

  /** Returns the last instant before the next baseline began, or {@link Instant#MAX}. */
  Instant justBeforeNext(Instant time) {
    return starts.values().stream()
        .filter(time::isBefore)
        .min(Comparator.naturalOrder())
        .map(began -> began.minusNanos(1))
        .orElse(Instant.MAX);
  }

  /** Returns the view of the first baseline that has one and ended at this time or later. */
  @Nullable BaselineView firstViewSince(Instant time) {
    Map.Entry<Instant, BaselineView> next = views.ceilingEntry(time);
    return next == null ? null : next.getValue();
  }

  /** The first instant of each baseline, and the first after it. */
  List<Instant> bounds() {
    List<Instant> bounds = new ArrayList<>();
    starts.forEach((end, began) -> bounds.addAll(List.of(began, end.plusNanos(1))));
    return bounds;
  }
}
