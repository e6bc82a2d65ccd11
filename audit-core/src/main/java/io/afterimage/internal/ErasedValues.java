package io.afterimage.internal;

import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The values in a stored image that an erasure has changed, such as {@code "note":{"$erased":"call
 * erased-1f2e3d4c"}}. The member holds what is left of the text, or null.
 */
public final class ErasedValues {
  private static final String MEMBER = "$erased";
  // Inside a string its quotes would be escaped, so no text of the application's looks like this.
  private static final String START = "{\"" + MEMBER + "\":";

  private ErasedValues() {}

  /** Whether this value of an image is an erased one. */
  public static boolean isOne(@Nullable Object value) {
    return value instanceof Map<?, ?> members && members.containsKey(MEMBER);
  }

  /** What is left of an erased value, or any other value as it is. */
  public static @Nullable Object restOr(@Nullable Object value) {
    return value instanceof Map<?, ?> members && isOne(value) ? members.get(MEMBER) : value;
  }

  /** The columns of the image that hold one. */
  public static Set<String> columnsIn(@Nullable String image) {
    if (image == null || !image.contains(START)) {
      return Set.of();
    }
    try {
      Map<String, @Nullable Object> values = new LinkedHashMap<>(Json.readObject(image));
      values.values().removeIf(value -> !isOne(value));
      return values.keySet();
    } catch (IllegalArgumentException e) {
      // Whoever reads the image finds that it is malformed.
      return Set.of();
    }
  }

  /**
   * The image without the columns that hold one in any of the {@code marked} images. A malformed
   * one stays as it is.
   */
  public static @Nullable String without(@Nullable String image, @Nullable String... marked) {
    Set<String> erased = new HashSet<>();
    for (String each : marked) {
      erased.addAll(columnsIn(each));
    }
    try {
      return image == null || erased.isEmpty()
          ? image
          : Json.only(image, column -> !erased.contains(column));
    } catch (IllegalArgumentException e) {
      return image;
    }
  }

  /** The image with these columns marked as erased, each with what is left of it. */
  public static String mark(String image, Map<String, @Nullable String> rests) {
    if (rests.isEmpty()) {
      return image;
    }
    Map<String, Object> marked = new LinkedHashMap<>();
    rests.forEach((column, rest) -> marked.put(column, Collections.singletonMap(MEMBER, rest)));
    String others = Json.only(image, column -> !rests.containsKey(column));
    return others.equals("{}")
        ? Json.write(marked)
        : others.substring(0, others.length() - 1) + "," + Json.write(marked).substring(1);
  }
}
