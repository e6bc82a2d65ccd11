package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableDefinition;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.spi.TypeMapping;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.value.LabelList;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Tracks one table's columns through DDL, so that old images can be read under later column names
 * and types. Verification, time travel, blame and undo all use it.
 *
 * <p>It follows each column from one known version of the table to the next: by {@link
 * ColumnNumbers} where the trail has them, and otherwise by the {@link ColumnMatcher}. {@link
 * TypeHistory} does the same for enum labels and the attributes of composite types.
 */
public final class SchemaHistory {
  /** Identifies a translation. Each time is rounded down to the last known schema change. */
  private record CacheKey(long fromShape, Instant from, long toShape, Instant to) {}

  private final TypeMapping values;
  private final DdlLog ddl;
  private final NavigableMap<Instant, StoredShape> shapes;
  private final NavigableMap<Instant, TableDefinition> definitions;
  private final NavigableMap<Instant, TableVersion> versions = new TreeMap<>();
  private final NavigableSet<Instant> bounds = new TreeSet<>(Set.of(Instant.MIN, Instant.MAX));
  private final TypeHistory types;
  private final RowSamples samples;
  private final Map<CacheKey, ImageTranslation> translations = new HashMap<>();

  /**
   * Keeps the connection, to read sample rows in the rare case that columns must be matched by
   * their values.
   *
   * @param liveTable gives the table as it is now, or null if its rows cannot be read
   */
  public SchemaHistory(
      Connection connection,
      Trail trail,
      ShapeReader reader,
      TrailCompleteness completeness,
      SqlWork<@Nullable AuditedTable> liveTable)
      throws SQLException {
    TableId table = completeness.table();
    this.values = trail.dialect().types();
    this.ddl = completeness.ddl();
    this.shapes = completeness.shapes();
    this.definitions = new TreeMap<>(ddl.definitions());
    this.samples = new RowSamples(connection, trail, reader, table, liveTable);
    Optional.ofNullable(values.definitionsOf(connection, List.of(table)).get(table))
        .ifPresent(live -> definitions.put(Instant.MAX, live));
    this.types = new TypeHistory(values.definitions(), definitions);
    shapes.forEach((time, shape) -> versions.put(time, TableVersion.of(shape, time)));
    definitions.forEach((time, it) -> versions.put(time, new TableVersion(0, it.columns(), time)));
    bounds.addAll(ddl.conversionBounds());
    for (Instant time : versions.headMap(Instant.MAX).keySet()) {
      bounds.addAll(List.of(time, time.plusNanos(1)));
    }
  }

  /** Each shape by the time from which it is known to have been in force. */
  NavigableMap<Instant, StoredShape> shapes() {
    return shapes;
  }

  /** The times at which the table's definition may have changed, from {@link Instant#MIN} on. */
  NavigableSet<Instant> bounds() {
    return bounds;
  }

  /** Returns the latest version that the trail knows, or the given version if that is newer. */
  public TableVersion latestSince(TableVersion version) {
    Map.Entry<Instant, TableVersion> last = versions.lastEntry();
    return last == null || last.getKey().isBefore(version.time()) ? version : last.getValue();
  }

  /** The shape at a time; null if the table was not yet audited. */
  public @Nullable StoredShape shapeAt(Instant time) throws SQLException {
    Map.Entry<Instant, StoredShape> stored = shapes.floorEntry(time);
    return stored == null ? null : shapeAt(time, stored.getValue(), stored.getKey());
  }

  /**
   * The shape at a time, given that an entry had {@code shape} at the earlier time {@code since}.
   */
  public StoredShape shapeAt(Instant time, StoredShape shape, Instant since) throws SQLException {
    // When a table returns to an earlier shape, that shape is not stored again. Only an entry's
    // shape id shows the return.
    Map.Entry<Instant, StoredShape> stored = shapes.floorEntry(time);
    if (stored != null && stored.getKey().isAfter(since)) {
      return shapeAt(time, stored.getValue(), stored.getKey());
    }
    // A shape is stored with its first entry, so an event may know newer names.
    Map.Entry<Instant, TableVersion> known = versions.floorEntry(time);
    return known == null || !known.getKey().isAfter(since)
        ? shape
        : between(TableVersion.of(shape, since), known.getValue()).renamed(shape);
  }

  /** Returns the translation of images from one version to a later one. */
  public ImageTranslation between(TableVersion from, TableVersion to) throws SQLException {
    CacheKey cacheKey =
        new CacheKey(
            from.shape(),
            requireNonNull(bounds.floor(from.time())),
            to.shape(),
            requireNonNull(bounds.floor(to.time())));
    ImageTranslation known = translations.get(cacheKey);
    if (known == null) {
      known = new ImageTranslation(from, to, follow(from, to), types);
      translations.put(cacheKey, known);
    }
    return known;
  }

  private Map<String, ColumnSuccessor> follow(TableVersion from, TableVersion to)
      throws SQLException {
    Map<String, ColumnSuccessor> successors = new LinkedHashMap<>();
    from.names().forEach(column -> successors.put(column, ColumnSuccessor.kept(column)));
    TableVersion current = from;
    for (TableVersion next : path(from, to)) {
      ColumnNumbers before = ColumnNumbers.of(current, definitions);
      ColumnNumbers after = ColumnNumbers.of(next, definitions);
      boolean numbered = before != null && after != null && before.areComparableWith(after);
      Map<String, ColumnSuccessor> matched =
          numbered ? Map.of() : ColumnMatcher.match(current, next, samples);
      Set<String> converted = ddl.convertedBetween(current.time(), next.time());
      for (Map.Entry<String, ColumnSuccessor> column : successors.entrySet()) {
        String name = column.getValue().name();
        if (name == null) {
          continue;
        }
        ColumnSuccessor step =
            numbered
                ? requireNonNull(before).successor(name, next, requireNonNull(after))
                : requireNonNull(matched.get(name));
        String later = step.name();
        if (later == null) {
          // An instance with older metadata can store a shape that only seems to lack a column.
          boolean reappears = !numbered && !next.equals(to) && to.columns().containsKey(name);
          step = reappears ? new ColumnSuccessor(null, ColumnSuccessor.Kind.UNKNOWN) : step;
        } else if (converted.contains(name) || converted.contains(later)) {
          step = step.atLeast(ColumnSuccessor.Kind.CONVERTED);
        } else if (!keepsValues(from, column.getKey(), next, later)) {
          step = step.atLeast(ColumnSuccessor.Kind.RETYPED);
        }
        column.setValue(step.atLeast(column.getValue().kind()));
      }
      current = next;
    }
    return successors;
  }

  /** The versions that follow {@code from}, up to and including {@code to}. */
  private List<TableVersion> path(TableVersion from, TableVersion to) {
    List<TableVersion> path = new ArrayList<>();
    TableVersion last = from;
    if (from.time().isBefore(to.time())) {
      for (TableVersion next : versions.subMap(from.time(), false, to.time(), false).values()) {
        if (definitions.containsKey(next.time()) || !last.hasColumnsOf(next.columns())) {
          path.add(next);
          last = next;
        }
      }
    }
    path.add(to);
    return path;
  }

  private boolean keepsValues(TableVersion from, String column, TableVersion to, String name) {
    String earlier = from.typeOf(column);
    String later = to.typeOf(name);
    String id = earlier.equals(later) ? null : types.idOf(earlier, from.time());
    return id == null ? keepsValues(earlier, later) : id.equals(types.idOf(later, to.time()));
  }

  /**
   * Whether a change of type leaves each value's text in an image as it was, apart from a number's
   * trailing zeros and renamed enum labels.
   */
  private boolean keepsValues(String from, String to) {
    if (from.equals(to)) {
      return true;
    }
    LabelList labels = LabelList.parse(from);
    LabelList others = LabelList.parse(to);
    if (labels != null && others != null) {
      return labels.isSet() == others.isSet();
    }
    ValueType earlier = values.type(from);
    return values.type(to).holds(earlier)
        && earlier.kind() != ValueType.Kind.CHAR
        && earlier.kind() != ValueType.Kind.FLOAT
        && earlier.kind() != ValueType.Kind.JSON;
  }

  /**
   * Whether a key column's values have the same text in both versions, apart from renamed labels.
   */
  boolean keepsKeyText(ImageTranslation translation, String column) {
    ColumnSuccessor successor = translation.successorOf(column);
    String name = successor.name();
    if (name == null || successor.kind() == ColumnSuccessor.Kind.UNKNOWN) {
      return false;
    }
    String from = translation.from().typeOf(column);
    String to = translation.to().typeOf(name);
    return from.equals(to)
        || ((successor.kind() == ColumnSuccessor.Kind.KEPT
                || keepsValues(from, to)
                || keepsValues(to, from))
            && values.type(from).kind() != ValueType.Kind.DECIMAL
            && values.type(from).scale() == values.type(to).scale());
  }

  /**
   * Whether a row whose entries had this key text at the earlier time has it at the later time too,
   * as far as DDL is concerned.
   */
  public boolean keepsKey(
      String key, StoredShape earlier, Instant from, StoredShape later, Instant to)
      throws SQLException {
    ImageTranslation translation =
        between(TableVersion.of(earlier, from), TableVersion.of(later, to));
    if (earlier.key().size() != later.key().size() || !KeyText.isKnownIn(earlier)) {
      return false;
    }
    List<@Nullable Object> parts = KeyText.parts(key);
    for (int i = 0; i < earlier.key().size(); i++) {
      String column = earlier.key().get(i);
      if (!later.key().get(i).equals(translation.successorOf(column).name())
          || !keepsKeyText(translation, column)
          || (i < parts.size() && !translation.keepsSpelling(column, parts.get(i)))) {
        return false;
      }
    }
    return true;
  }

  /** Like {@link #keepsKey}, from a time to each later shape and to the current types. */
  public boolean keepsKeySince(String key, Instant time) throws SQLException {
    StoredShape then = requireNonNull(shapeAt(time));
    for (Map.Entry<Instant, StoredShape> later : shapes.tailMap(time, false).entrySet()) {
      if (!keepsKey(key, then, time, later.getValue(), later.getKey())) {
        return false;
      }
    }
    return keepsKey(key, then, time, requireNonNull(shapeAt(Instant.MAX)), Instant.MAX);
  }

  boolean isUserDefined(String type, Instant time) {
    return types.idOf(type, time) != null;
  }
}
