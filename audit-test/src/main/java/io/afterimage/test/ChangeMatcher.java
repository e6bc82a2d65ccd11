package io.afterimage.test;

import io.afterimage.jdbc.history.HistoryEntry;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Pairs each expected change with an entry of its own. The first entry that fits is not always the
 * right one: "any update of a book" must leave book 7 to "an update of book 7". So this is a
 * bipartite matching, in which an expectation gives up its entry if it can take another.
 */
final class ChangeMatcher {
  private final List<HistoryEntry> entries;
  private final Map<Integer, ExpectedChange> byEntryIndex = new HashMap<>();

  private ChangeMatcher(List<ExpectedChange> expected, List<HistoryEntry> entries) {
    this.entries = entries;
    for (ExpectedChange change : expected) {
      assign(change, new HashSet<>());
    }
  }

  static boolean findsAll(List<ExpectedChange> expected, List<HistoryEntry> entries) {
    return new ChangeMatcher(expected, entries).byEntryIndex.size() == expected.size();
  }

  /** Returns the entries that no expected change needs. */
  static List<HistoryEntry> leftOver(List<ExpectedChange> expected, List<HistoryEntry> entries) {
    Set<Integer> paired = new ChangeMatcher(expected, entries).byEntryIndex.keySet();
    return IntStream.range(0, entries.size())
        .filter(index -> !paired.contains(index))
        .mapToObj(entries::get)
        .toList();
  }

  private boolean assign(ExpectedChange change, Set<Integer> tried) {
    for (int index = 0; index < entries.size(); index++) {
      if (change.matches(entries.get(index)) && tried.add(index)) {
        ExpectedChange holder = byEntryIndex.get(index);
        if (holder == null || assign(holder, tried)) {
          byEntryIndex.put(index, change);
          return true;
        }
      }
    }
    return false;
  }
}
