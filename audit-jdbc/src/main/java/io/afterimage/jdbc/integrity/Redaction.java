package io.afterimage.jdbc.integrity;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.history.KeyText;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.value.LargeObjectValue;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes an erasure's values out of the texts that entries, events and change tables share. */
final class Redaction {
  /** The context of a change, with the tags as JSON. */
  record Who(
      @Nullable String appUser,
      @Nullable String dbUser,
      @Nullable String transactionName,
      @Nullable String tags) {}

  final Pseudonyms pseudonyms = new Pseudonyms();
  private final Erasure erasure;
  private final @Nullable Pattern mention;

  Redaction(Erasure erasure) {
    this.erasure = erasure;
    String any =
        Stream.concat(erasure.values.stream(), erasure.users.stream())
            .sorted(Comparator.comparingInt(String::length).reversed())
            .map(Pattern::quote)
            .collect(Collectors.joining("|"));
    this.mention =
        any.isEmpty()
            ? null
            : Pattern.compile("(?<![\\p{L}\\p{N}])(?:" + any + ")(?![\\p{L}\\p{N}])");
  }

  Who of(Who who, boolean allTags) {
    String tags = who.tags;
    if (allTags || (who.appUser != null && erasure.users.contains(who.appUser))) {
      tags = null;
    } else if (tags != null) {
      Map<String, String> kept = new LinkedHashMap<>(Entries.map(tags, String.class));
      if (kept.entrySet()
          .removeIf(
              tag ->
                  erasure.tags.contains(Map.entry(tag.getKey(), tag.getValue()))
                      || erasure.values.contains(tag.getValue()))) {
        tags = kept.isEmpty() ? null : Json.write(kept);
      }
    }
    return new Who(name(who.appUser), name(who.dbUser), name(who.transactionName), tags);
  }

  @Nullable String name(@Nullable String name) {
    return name != null && (erasure.users.contains(name) || erasure.values.contains(name))
        ? pseudonyms.name(name)
        : name;
  }

  /** For a sentence of the application's, in which a value or a name stands among other words. */
  @Nullable String prose(@Nullable String text) {
    return text == null || mention == null
        ? text
        : mention.matcher(text).replaceAll(found -> pseudonyms.name(found.group()));
  }

  /** The columns of an image that hold one of the values. A padded text counts as the text. */
  Set<String> columnsWithValues(@Nullable String image) {
    Set<String> columns = new HashSet<>();
    if (image != null && !erasure.values.isEmpty()) {
      Json.readObject(image)
          .forEach(
              (column, value) -> {
                if (isValue(value)) {
                  columns.add(column);
                }
              });
    }
    return columns;
  }

  boolean isInKey(String key) {
    return !erasure.values.isEmpty() && KeyText.parts(key).stream().anyMatch(this::isValue);
  }

  boolean isValue(@Nullable Object value) {
    LargeObjectValue object = erasure.values.isEmpty() ? null : LargeObjectValue.of(value);
    return (object == null ? value : object.text()) instanceof String text
        && (erasure.values.contains(text) || erasure.values.contains(text.stripTrailing()));
  }

  static @Nullable String without(@Nullable String image, Predicate<String> columns) {
    if (image == null) {
      return null;
    }
    // An image that loses nothing stays as it was written, since its seal covers the very text.
    return Json.readObject(image).keySet().stream().anyMatch(columns)
        ? Json.only(image, columns.negate())
        : image;
  }
}
