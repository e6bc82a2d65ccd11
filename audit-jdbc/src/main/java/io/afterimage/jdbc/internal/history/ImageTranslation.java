package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditEntry;
import io.afterimage.internal.Json;
import io.afterimage.internal.StoredEntry;
import io.afterimage.jdbc.internal.catalog.Md5;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.value.LabelList;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Translates images from one version of a table to a later version's column names and types.
 *
 * <p>A value's <i>spelling</i> is its text in an image. DDL can change the spelling without writing
 * the row, as when it renames an enum label or an attribute of a composite type.
 */
public final class ImageTranslation {
  /**
   * A translated image.
   *
   * @param lost the earlier names of columns that may still exist, but whose later values are
   *     unknown
   */
  public record Image(Map<String, @Nullable Object> values, List<String> lost) {}

  private final TableVersion from;
  private final TableVersion to;
  private final Map<String, ColumnSuccessor> successors;
  private final TypeHistory types;
  private final Map<String, String> sources = new HashMap<>();
  // The columns whose enum labels or composite attributes may have changed.
  private final Set<String> withChangedSpelling = new HashSet<>();
  private final boolean identity;
  private @Nullable StoredShape renamed;

  ImageTranslation(
      TableVersion from,
      TableVersion to,
      Map<String, ColumnSuccessor> successors,
      TypeHistory types) {
    this.from = from;
    this.to = to;
    this.successors = successors;
    this.types = types;
    successors.forEach(
        (column, successor) -> {
          String name = successor.name();
          String type = from.typeOf(column);
          if (name != null) {
            sources.put(name, column);
            if (labelsOf(column, to.typeOf(name)) != null
                || types.changes(type, from.time(), to.time())) {
              withChangedSpelling.add(column);
            }
          }
        });
    this.identity = withChangedSpelling.isEmpty() && keepsColumns();
  }

  TableVersion from() {
    return from;
  }

  TableVersion to() {
    return to;
  }

  /** Whether translating leaves every image as it is. */
  public boolean isIdentity() {
    return identity;
  }

  /** Whether each column is still there under its name, with its values. */
  public boolean keepsColumns() {
    return from.names().stream()
        .allMatch(it -> ColumnSuccessor.kept(it).equals(successors.get(it)));
  }

  public ColumnSuccessor successorOf(String column) {
    return successors.getOrDefault(
        column, new ColumnSuccessor(column, ColumnSuccessor.Kind.UNKNOWN));
  }

  /** Returns the earlier name of a later column, or null if no earlier column matches it. */
  @Nullable String sourceOf(String name) {
    return sources.get(name);
  }

  /** Whether the same text can stand for different values of the column in the two versions. */
  boolean mayChangeSpelling(String column) {
    return withChangedSpelling.contains(column);
  }

  /** Whether the value was spelled this way throughout the time between the two versions. */
  boolean keepsSpelling(String column, @Nullable Object value) {
    return !mayChangeSpelling(column)
        || !(value instanceof String text)
        || (possibleLaterValues(column, text).equals(Set.of(text))
            && Set.of(text)
                .containsAll(possibleSpellings(from, column, text, types.seenBefore(from.time()))));
  }

  /**
   * Returns the later labels if the column's type lists them, as in {@code ENUM('a','b')}, and they
   * have changed. Returns null otherwise.
   */
  private @Nullable LabelList labelsOf(String column, String later) {
    String earlier = from.typeOf(column);
    return earlier.equals(later) || LabelList.parse(earlier) == null
        ? null
        : LabelList.parse(later);
  }

  /**
   * Returns the values that an earlier value may have become. The set is empty if that is unknown.
   */
  Set<@Nullable Object> possibleLaterValues(String column, @Nullable Object value) {
    String name = successorOf(column).name();
    if (name == null || !(value instanceof String text) || !from.columns().containsKey(column)) {
      return Collections.singleton(value);
    }
    LabelList labels = labelsOf(column, to.typeOf(name));
    if (labels != null) {
      return new HashSet<@Nullable Object>(Stream.ofNullable(labels.spell(text)).toList());
    } else if (successorOf(column).kind() != ColumnSuccessor.Kind.KEPT) {
      // Whether the labels changed before the cast or after it is not known.
      return mayChangeSpelling(column) && !isSpelledAlike(column, text) ? Set.of() : Set.of(text);
    }
    return new HashSet<>(possibleSpellings(from, column, text, types.seenAfter(to.time())));
  }

  private boolean isSpelledAlike(String column, String text) {
    return possibleSpellings(from, column, text, types.seenAfter(to.time())).equals(Set.of(text));
  }

  /**
   * Returns the possible spellings of a later value, for comparing with the result of {@link
   * #possibleLaterValues}.
   */
  Set<@Nullable Object> normalizedLaterValues(String name, @Nullable Object value) {
    return value instanceof String text && to.columns().containsKey(name)
        ? new HashSet<>(possibleSpellings(to, name, text, types.seenAfter(to.time())))
        : Collections.singleton(value);
  }

  private Set<String> possibleSpellings(
      TableVersion version, String column, String text, Instant at) {
    return types.possibleSpellings(text, version.typeOf(column), version.time(), at);
  }

  /** Returns how an earlier value was spelled at the later time, if that is known. */
  Optional<String> spellingAtLaterTime(String column, String text) {
    String name = requireNonNull(successorOf(column).name());
    LabelList labels = labelsOf(column, to.typeOf(name));
    if (labels != null) {
      return Optional.ofNullable(labels.spell(text));
    }
    return nearest(from, column, text, types.seenBefore(to.time()))
        .filter(it -> possibleSpellings(to, name, it, types.seenAfter(to.time())).size() <= 1);
  }

  /** Returns how a later value was spelled at the earlier time, if that is known. */
  Optional<String> spellingAtEarlierTime(String column, String text) {
    String name = requireNonNull(successorOf(column).name());
    if (labelsOf(column, to.typeOf(name)) != null) {
      return Optional.ofNullable(requireNonNull(LabelList.parse(from.typeOf(column))).spell(text));
    }
    Instant next = types.seenAfter(from.time());
    return nearest(to, name, text, next)
        .filter(it -> possibleSpellings(from, column, it, next).size() == 1);
  }

  // If no definition was stored between the two versions, the time of the DDL is unknown, so the
  // value keeps its spelling.
  private Optional<String> nearest(TableVersion side, String column, String text, Instant seen) {
    Set<String> spellings =
        types.seenBefore(to.time()).isAfter(from.time())
            ? possibleSpellings(side, column, text, seen)
            : Set.of(text);
    return spellings.stream().findFirst().filter(only -> spellings.size() == 1);
  }

  public Image of(Map<String, @Nullable Object> image) {
    Image result = new Image(new LinkedHashMap<>(), new ArrayList<>());
    image.forEach(
        (column, value) -> {
          ColumnSuccessor successor = successorOf(column);
          Set<@Nullable Object> later =
              mayChangeSpelling(column)
                  ? possibleLaterValues(column, value)
                  : Collections.singleton(value);
          if (isFollowed(column) && later.size() == 1) {
            result.values.put(requireNonNull(successor.name()), later.iterator().next());
          } else if (successor.kind() != ColumnSuccessor.Kind.DROPPED) {
            result.lost.add(column);
          }
        });
    return result;
  }

  /** Whether the column still exists and its values are unchanged, apart from a cast. */
  public boolean isFollowed(String column) {
    return successorOf(column).kind().compareTo(ColumnSuccessor.Kind.RETYPED) <= 0;
  }

  /** Translates the entry's images, leaving out the columns that are dropped or lost. */
  public AuditEntry of(AuditEntry entry) {
    if (identity) {
      return entry;
    }
    Map<String, @Nullable Object> before = entry.before();
    Map<String, @Nullable Object> after = entry.after();
    Set<String> lost = new HashSet<>();
    lost.addAll(before == null ? List.of() : of(before).lost);
    lost.addAll(after == null ? List.of() : of(after).lost);
    Map<String, Boolean> masked = new LinkedHashMap<>();
    entry
        .maskedColumns()
        .forEach(
            (column, changed) -> {
              if (successorOf(column).kind().isSameColumn()) {
                masked.put(requireNonNull(successorOf(column).name()), changed);
              }
            });
    return StoredEntry.of(entry).withImages(json(before, lost), json(after, lost), masked);
  }

  private @Nullable String json(@Nullable Map<String, @Nullable Object> image, Set<String> lost) {
    if (image == null) {
      return null;
    }
    Map<String, @Nullable Object> rest = new LinkedHashMap<>(image);
    rest.keySet().removeAll(lost);
    return Json.write(of(rest).values);
  }

  /** Translates a shape, keeping only the columns whose earlier names {@code kept} accepts. */
  public StoredShape of(StoredShape shape, Predicate<String> kept) {
    Map<String, String> names = new LinkedHashMap<>();
    for (String column : shape.types().keySet()) {
      String name = successorOf(column).name();
      if (kept.test(column) && (name != null || !sources.containsKey(column))) {
        names.put(column, name == null ? column : name);
      }
    }
    Map<String, String> columns = new LinkedHashMap<>();
    names.forEach(
        (column, name) -> columns.put(name, to.columns().getOrDefault(name, from.typeOf(column))));
    UnaryOperator<List<String>> rename =
        old -> old.stream().flatMap(column -> Stream.ofNullable(names.get(column))).toList();
    return Objects.equals(List.copyOf(columns.entrySet()), List.copyOf(shape.types().entrySet()))
            && names.entrySet().stream().allMatch(it -> it.getKey().equals(it.getValue()))
        ? shape
        : new StoredShape(
            Md5.asNumber(shape.id() + " " + names + columns),
            shape.table(),
            columns,
            rename.apply(shape.key()),
            shape.keyless(),
            rename.apply(shape.recorded()),
            rename.apply(shape.masked()),
            shape.operations(),
            shape.skipUnchanged());
  }

  /**
   * The earlier shape with the later names. A dropped column stays, since it may have been added
   * again.
   */
  StoredShape renamed(StoredShape shape) {
    if (renamed == null) {
      renamed = of(shape, column -> true);
    }
    return renamed;
  }
}
