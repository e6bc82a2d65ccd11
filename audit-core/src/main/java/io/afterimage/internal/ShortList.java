package io.afterimage.internal;

import java.util.List;

/** Words a list of any length for a message. */
public final class ShortList {
  private ShortList() {}

  /** Names at most {@code limit} items and counts the rest, as in "a, b and 3 more". */
  public static String of(List<String> items, int limit) {
    return items.size() <= limit
        ? String.join(", ", items)
        : String.join(", ", items.subList(0, limit)) + " and " + (items.size() - limit) + " more";
  }
}
