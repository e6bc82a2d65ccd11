package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.Md5;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gives a row the same key in all its entries, even if DDL has changed the table's key.
 *
 * <p>This <i>common key</i> consists of the current key's columns, followed by any other columns
 * that an earlier key had, so it is unique at all times. For example, if the key was {@code (code)}
 * and is now {@code (id)}, the common key is {@code (id, code)}. Entries that lack one of those
 * columns keep their own key, and their rows cannot be matched with the live table.
 *
 * <p>A keyless table's key changes with every added or dropped column. Its common key consists of
 * the columns that it has always had, and a {@link RowMatcher} tells the rows apart by the others.
 */
public final class RowKeys {
  /**
   * How the entries of one shape are mapped to the common key.
   *
   * @param sources the shape's names for the columns of the common key
   * @param prefix empty if the shape has all those columns. Otherwise the entries keep their own
   *     keys after this prefix, which is equal for shapes with the same key columns
   */
  private record KeyMapping(ImageTranslation translation, List<String> sources, String prefix) {}

  private static final StoredShape NO_COLUMNS =
      new StoredShape(
          0,
          new TableId("", ""),
          Map.of(),
          List.of(),
          false,
          List.of(),
          List.of(),
          List.of(),
          false);

  private final SchemaHistory history;
  private final StoredShape today;
  private final List<String> columns;
  private final IdentityHashMap<ImageTranslation, KeyMapping> mappings = new IdentityHashMap<>();
  private final NavigableMap<Instant, String> prefixes = new TreeMap<>();
  private boolean rewritesKeys;
  // The period of the entries whose key could not be worked out.
  private Instant firstLost = Instant.MAX;
  private Instant lastLost = Instant.MIN;

  /** {@code live} is the table's current shape, or null if its live rows are not read. */
  public RowKeys(SchemaHistory history, @Nullable StoredShape live) throws SQLException {
    this.history = history;
    this.today =
        live != null ? live : Objects.requireNonNullElse(history.shapeAt(Instant.MAX), NO_COLUMNS);
    this.columns = today.keyless() ? lastingColumns() : columnsOfAllKeys();
    for (Map.Entry<Instant, StoredShape> each : history.shapes().entrySet()) {
      StoredShape shape = each.getValue();
      KeyMapping mapping = mapping(shape, each.getKey());
      prefixes.put(each.getKey(), mapping.prefix);
      rewritesKeys |=
          !mapping.sources.equals(shape.key())
              || shape.key().stream().anyMatch(mapping.translation::mayChangeSpelling);
    }
    rewritesKeys |= today.keyless() && !columns.equals(today.key());
    rewritesKeys |=
        KeyText.isKnownIn(today)
            && today.key().stream()
                .map(column -> requireNonNull(today.types().get(column)))
                .anyMatch(type -> history.isUserDefined(type, Instant.MAX));
  }

  private List<String> columnsOfAllKeys() throws SQLException {
    Set<String> all = new LinkedHashSet<>(today.key());
    for (Map.Entry<Instant, StoredShape> shape : history.shapes().entrySet()) {
      ImageTranslation translation = toToday(shape.getValue(), shape.getKey());
      for (String column :
          shape.getValue().keyless() ? List.<String>of() : shape.getValue().key()) {
        String name = translation.successorOf(column).name();
        if (translation.isFollowed(column) && today.recorded().contains(name)) {
          all.add(requireNonNull(name));
        }
      }
    }
    return List.copyOf(all);
  }

  /** Today's key columns that the earlier shapes have too. A shape with none of them is ignored. */
  private List<String> lastingColumns() throws SQLException {
    List<String> lasting = today.key();
    for (Map.Entry<Instant, StoredShape> each : history.shapes().descendingMap().entrySet()) {
      ImageTranslation translation = toToday(each.getValue(), each.getKey());
      List<String> kept = new ArrayList<>();
      for (String name : lasting) {
        String column = translation.sourceOf(name);
        if (column != null
            && each.getValue().recorded().contains(column)
            && translation.successorOf(column).kind() == ColumnSuccessor.Kind.KEPT
            && history.keepsKeyText(translation, column)
            && !translation.mayChangeSpelling(column)) {
          kept.add(name);
        }
      }
      lasting = kept.isEmpty() ? lasting : kept;
    }
    return lasting;
  }

  private ImageTranslation toToday(StoredShape shape, Instant time) throws SQLException {
    return history.between(TableVersion.of(shape, time), TableVersion.of(today, Instant.MAX));
  }

  private KeyMapping mapping(StoredShape shape, Instant time) throws SQLException {
    return mappings.computeIfAbsent(
        toToday(shape, time), translation -> mapping(shape, translation));
  }

  private KeyMapping mapping(StoredShape shape, ImageTranslation translation) {
    // A converted column still counts if it is in the shape's own key. Such a conversion is an
    // UnrecordedRange, which accounts for the keys that it changed.
    List<String> sources =
        columns.stream()
            .flatMap(name -> Stream.ofNullable(translation.sourceOf(name)))
            .filter(column -> shape.recorded().contains(column))
            .filter(column -> translation.isFollowed(column) || shape.key().contains(column))
            .filter(column -> history.keepsKeyText(translation, column))
            .toList();
    boolean mayBeShared = today.keyless() || shape.keyless();
    if (sources.size() == columns.size() && (mayBeShared || sources.containsAll(shape.key()))) {
      return new KeyMapping(translation, sources, "");
    }
    String own = shape.key().stream().map(it -> it + shape.types().get(it)).toList().toString();
    return new KeyMapping(translation, List.of(), Long.toString(Md5.asNumber(own)));
  }

  /**
   * Returns the observation with the common key in place of its own. An update that changes the
   * common key gives two observations. There are none if a part of the key is erased or ambiguous.
   */
  public List<KeyObservation> of(KeyObservation observation, StoredShape shape)
      throws SQLException {
    if (!rewritesKeys) {
      return List.of(observation);
    }
    KeyMapping mapping = mapping(shape, observation.time());
    if (KeyText.isErased(observation.key())) {
      return List.of(shape.keyless() ? withKeyFromImage(observation, mapping) : observation);
    }
    if (!mapping.prefix.isEmpty()) {
      return List.of(observation.withKey(mapping.prefix + observation.key()));
    }
    String before =
        key(
            observation,
            shape,
            mapping,
            observation.before() != null ? observation.before() : observation.after());
    String after =
        observation.kind() == KeyObservation.Kind.STAYS
            ? key(observation, shape, mapping, observation.after())
            : before;
    if (before == null || after == null) {
      firstLost = Collections.min(List.of(firstLost, observation.time()));
      lastLost = Collections.max(List.of(lastLost, observation.time()));
      return List.of();
    }
    return before.equals(after)
        ? List.of(observation.withKey(before))
        : observation.asKeyChange(before, after);
  }

  // An erased key is a pseudonym, normally the same in all entries of its row. But if the erased
  // value is in a column that a keyless table gained later, the row's earlier keys are intact.
  private KeyObservation withKeyFromImage(KeyObservation observation, KeyMapping mapping) {
    String key = mapping.prefix.isEmpty() ? valuesOf(observation, mapping.sources) : null;
    return key == null ? observation : observation.withKey(key);
  }

  /** Returns these columns of the observation's image as a key, or null if it lacks one. */
  private @Nullable String valuesOf(KeyObservation observation, List<String> names) {
    String image = observation.after() != null ? observation.after() : observation.before();
    Map<String, @Nullable Object> row = Json.readObject(image == null ? "{}" : image);
    return row.keySet().containsAll(names)
        ? text(names.stream().<@Nullable Object>map(row::get).toList())
        : null;
  }

  // A keyless table's own keys may have long texts cut, and its images have them whole.
  private String text(List<@Nullable Object> parts) {
    List<@Nullable Object> cut = new ArrayList<>(parts);
    cut.replaceAll(part -> today.keyless() && part instanceof String it ? KeyText.cut(it) : part);
    return Json.write(cut);
  }

  private @Nullable String key(
      KeyObservation observation, StoredShape shape, KeyMapping mapping, @Nullable String image) {
    Map<String, @Nullable Object> row = new HashMap<>();
    try {
      if (image != null && !shape.key().containsAll(mapping.sources)) {
        row.putAll(Json.readObject(image));
      }
      List<@Nullable Object> own = KeyText.parts(observation.key());
      for (int i = 0; i < Math.min(own.size(), shape.key().size()); i++) {
        row.put(shape.key().get(i), own.get(i));
      }
    } catch (IllegalArgumentException | ClassCastException malformed) {
      return observation.key();
    }
    List<@Nullable Object> parts = new ArrayList<>();
    for (String column : mapping.sources) {
      Set<@Nullable Object> possibleValues =
          mapping.translation.possibleLaterValues(column, row.get(column));
      if (!row.containsKey(column) || possibleValues.size() != 1) {
        return null;
      }
      parts.addAll(possibleValues);
    }
    return text(parts);
  }

  /**
   * Converts the key of an observation from {@link #of} to the form that a user knows: the table's
   * current key, or else the entry's own.
   */
  public String printed(KeyObservation observation, StoredShape shape) {
    String key = observation.key();
    if (rewritesKeys && today.keyless() && !KeyText.isErased(key)) {
      return Objects.requireNonNullElse(
          valuesOf(observation, shape.key()), key.substring(Math.max(0, key.indexOf('['))));
    } else if (!rewritesKeys || !key.startsWith("[")) {
      return rewritesKeys ? key.substring(Math.max(0, key.indexOf('['))) : key;
    } else if (columns.size() == today.key().size()) {
      return key;
    }
    try {
      List<@Nullable Object> parts = KeyText.parts(key);
      return Json.write(parts.subList(0, Math.min(parts.size(), today.key().size())));
    } catch (IllegalArgumentException | ClassCastException malformed) {
      return key;
    }
  }

  /** Whether {@link #of} gives a row the same key under both shapes. */
  public boolean areAlike(StoredShape one, Instant oneTime, StoredShape other, Instant otherTime)
      throws SQLException {
    return mapping(one, oneTime).prefix.equals(mapping(other, otherTime).prefix);
  }

  /** Whether {@link #of} gives a row the same key in all its observations between the two times. */
  public boolean canFollow(StoredShape earlier, Instant from, StoredShape later, Instant to)
      throws SQLException {
    String prefix = mapping(earlier, from).prefix;
    if (!prefix.equals(mapping(later, to).prefix)) {
      return false;
    }
    return !rewritesKeys
        || from.isAfter(to)
        || ((firstLost.isAfter(to) || lastLost.isBefore(from))
            && prefixes.subMap(from, false, to, true).values().stream().allMatch(prefix::equals));
  }

  /** Like {@link #canFollow}, starting from the shape that was in force at {@code from}. */
  public boolean canFollowSince(Instant from, StoredShape later, Instant to) throws SQLException {
    StoredShape earlier = history.shapeAt(from);
    return earlier == null || canFollow(earlier, from, later, to);
  }
}
