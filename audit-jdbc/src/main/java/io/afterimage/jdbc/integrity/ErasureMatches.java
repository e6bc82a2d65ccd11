package io.afterimage.jdbc.integrity;

import io.afterimage.jdbc.integrity.Erasure.Match;
import io.afterimage.jdbc.integrity.Erasure.Outcome;
import io.afterimage.jdbc.internal.catalog.TableId;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Counts what an erasure comes upon, by table and column. It keeps no values. */
final class ErasureMatches {
  private static final int MOST_IN_A_MESSAGE = 20;

  private record Place(String table, String column, Outcome outcome) {}

  /** The names of the erasure's parts that have something to erase. */
  final Set<String> parts = new HashSet<>();

  /** The holds that cover something which it would erase. */
  final Set<LegalHold> holds = new LinkedHashSet<>();

  private final Map<Place, Long> counts =
      new TreeMap<>(
          Comparator.comparing(Place::table)
              .thenComparing(Place::column)
              .thenComparing(Place::outcome));

  void add(TableId table, String column, Outcome outcome) {
    counts.merge(
        new Place(table.toString(), column, outcome),
        outcome == Outcome.NOT_SEARCHED ? 0L : 1L,
        Long::sum);
  }

  List<Match> list(Predicate<Outcome> outcomes) {
    return counts.entrySet().stream()
        .filter(each -> outcomes.test(each.getKey().outcome))
        .map(
            each ->
                new Match(
                    each.getKey().table,
                    each.getKey().column,
                    each.getKey().outcome,
                    each.getValue()))
        .toList();
  }

  static String inWords(List<Match> matches) {
    return matches.stream()
            .limit(MOST_IN_A_MESSAGE)
            .map(Match::toString)
            .collect(Collectors.joining("; "))
        + (matches.size() > MOST_IN_A_MESSAGE ? "; and more" : "");
  }
}
