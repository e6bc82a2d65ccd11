package io.afterimage.jdbc.internal.value;

import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The labels of a type that lists them itself, as {@code enum('a','b')} and {@code set('a','b')}
 * do. When such a column gets another list, each row keeps its labels.
 */
public record LabelList(List<String> labels, boolean isSet) {
  private static final Pattern TYPE = Pattern.compile("(?i)(enum|set)\\(");
  private static final Pattern LABEL = Pattern.compile("'((?:[^']|'')*+)'");

  /** Null for any other type. */
  public static @Nullable LabelList parse(String type) {
    if (!TYPE.matcher(type).lookingAt()) {
      return null;
    }
    List<String> labels =
        LABEL.matcher(type).results().map(label -> label.group(1).replace("''", "'")).toList();
    return new LabelList(labels, type.regionMatches(true, 0, "set", 0, 3));
  }

  /** How this list spells a value of another one; null if it lacks one of its labels. */
  public @Nullable String spell(String value) {
    if (isSet && value.isEmpty()) {
      return value;
    }
    Set<Integer> places = new TreeSet<>();
    for (String label : isSet ? value.split(",", -1) : new String[] {value}) {
      places.add(placeOf(label));
    }
    return places.contains(-1)
        ? null
        : places.stream().map(labels::get).collect(Collectors.joining(","));
  }

  private int placeOf(String label) {
    return labels.contains(label)
        ? labels.indexOf(label)
        : IntStream.range(0, labels.size())
            .filter(place -> labels.get(place).equalsIgnoreCase(label))
            .findFirst()
            .orElse(-1);
  }
}
