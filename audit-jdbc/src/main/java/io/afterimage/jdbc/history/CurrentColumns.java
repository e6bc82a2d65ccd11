package io.afterimage.jdbc.history;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.internal.apply.LiveTable;
import io.afterimage.jdbc.internal.apply.RowIdentity;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Shape;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.history.ColumnSuccessor;
import io.afterimage.jdbc.internal.history.ImageTranslation;
import io.afterimage.jdbc.internal.history.SchemaHistory;
import io.afterimage.jdbc.internal.history.TableVersion;
import io.afterimage.jdbc.internal.history.TrailCompleteness;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Translates a table's entries and past rows to its current columns and types, for an undo. Dropped
 * columns are left out. The undo is refused if it would have to write a value that DDL has
 * converted, or one whose column cannot be identified.
 */
final class CurrentColumns {
  /**
   * An entry, translated to the current columns.
   *
   * @param changed the columns that the entry changed, including those whose values cannot be
   *     translated
   * @param leftOut the dropped columns that reverting the entry would otherwise write
   */
  record Entry(AuditEntry entry, StoredShape shape, Set<String> changed, List<String> leftOut) {}

  /**
   * A past row, translated to the current columns, and its columns that have been dropped since.
   */
  record Row(TimeTravel.PastRow past, List<String> dropped) {}

  private final Connection connection;
  private final HistoryContext context;
  private final LiveTable table;
  private final SchemaHistory history;
  private final StoredShape currentShape;

  CurrentColumns(
      Connection connection,
      HistoryContext context,
      LiveTable table,
      TrailCompleteness completeness)
      throws SQLException {
    this.connection = connection;
    this.context = context;
    this.table = table;
    this.history =
        new SchemaHistory(
            connection, context.trail(), context.shapes(), completeness, table::withAllColumns);
    Shape whole = table.withAllColumns().shape();
    this.currentShape = StoredShape.parse(whole.id(), whole.definition());
  }

  /**
   * Chooses how an undo finds a row.
   *
   * @param shape the shape of the row's entry, with the current columns
   * @param image one of that entry's images
   */
  static RowIdentity identify(
      LiveTable table, StoredShape shape, Map<String, @Nullable Object> image) throws SQLException {
    return table
        .identification()
        .identify(shape.key(), shape.keyless(), image, table.columns().writableMissingFrom(image));
  }

  private ImageTranslation translationSince(StoredShape shape, Instant time) throws SQLException {
    return history.between(
        TableVersion.of(shape, time), TableVersion.of(currentShape, Instant.MAX));
  }

  /**
   * Translates an entry that will be reverted, and refuses if a needed value cannot be translated.
   */
  Entry toRevert(AuditEntry entry) throws SQLException {
    return translate(entry, /* reverts= */ true);
  }

  /** Translates an entry that is only compared. Values that cannot be translated are left out. */
  Entry toCompare(AuditEntry entry) throws SQLException {
    return translate(entry, /* reverts= */ false);
  }

  private Entry translate(AuditEntry entry, boolean reverts) throws SQLException {
    StoredShape shape = context.shapes().get(connection, entry.shapeId());
    ImageTranslation translation = translationSince(shape, entry.changedAt());
    Set<String> changed = HistoryEntry.changedColumns(entry);
    if (translation.isIdentity()) {
      return new Entry(entry, shape, changed, List.of());
    }
    Collection<String> written =
        switch (entry.operation()) {
          case DELETE -> shape.types().keySet();
          case UPDATE -> changed;
          default -> List.of();
        };
    Set<String> lost = lostIn(translation, entry.before(), entry.after());
    requireKnownValues(translation, lost, shape, reverts ? written : List.of());
    return new Entry(
        translation.of(entry),
        current(translation, shape, lost),
        changed.stream()
            .flatMap(column -> possibleNames(translation, column))
            .collect(Collectors.toSet()),
        dropped(translation, written));
  }

  private Stream<String> possibleNames(ImageTranslation translation, String column) {
    ColumnSuccessor successor = translation.successorOf(column);
    return successor.kind() == ColumnSuccessor.Kind.UNKNOWN
        ? currentShape.types().keySet().stream()
        : Stream.ofNullable(successor.name());
  }

  /**
   * Translates a row that will be restored. {@code whole} is true if the row will be inserted, and
   * so needs all its values.
   */
  Row toRestore(TimeTravel.PastRow past, Instant time, boolean whole) throws SQLException {
    StoredShape shape = past.shape();
    ImageTranslation translation = translationSince(shape, time);
    Set<String> lost = lostIn(translation, past.image(), null);
    requireKnownValues(translation, lost, shape, whole ? shape.types().keySet() : List.of());
    return new Row(
        new TimeTravel.PastRow(
            translation.of(past.image()).values(), current(translation, shape, lost)),
        dropped(translation, shape.types().keySet()));
  }

  private static Set<String> lostIn(
      ImageTranslation translation,
      @Nullable Map<String, @Nullable Object> one,
      @Nullable Map<String, @Nullable Object> other) {
    Set<String> lost = new HashSet<>(translation.of(HistoryEntry.orEmpty(one)).lost());
    lost.addAll(translation.of(HistoryEntry.orEmpty(other)).lost());
    return lost;
  }

  private static StoredShape current(
      ImageTranslation translation, StoredShape shape, Set<String> lost) {
    return translation.of(
        shape, column -> !lost.contains(column) && kindOf(translation, column).isSameColumn());
  }

  private static List<String> dropped(ImageTranslation translation, Collection<String> columns) {
    return columns.stream()
        .filter(it -> kindOf(translation, it) == ColumnSuccessor.Kind.DROPPED)
        .toList();
  }

  private static ColumnSuccessor.Kind kindOf(ImageTranslation translation, String column) {
    return translation.successorOf(column).kind();
  }

  private void requireKnownValues(
      ImageTranslation translation, Set<String> lost, StoredShape shape, Collection<String> written)
      throws UndoRefusedException {
    Map<String, List<String>> byCause = new TreeMap<>();
    for (String column : shape.types().keySet()) {
      ColumnSuccessor.Kind kind = kindOf(translation, column);
      boolean inKey = shape.key().contains(column);
      String cause = null;
      if (kind == ColumnSuccessor.Kind.UNKNOWN) {
        cause =
            "and nothing shows whether DDL has renamed or moved such a column since, or dropped it and added another";
      } else if (kind == ColumnSuccessor.Kind.DROPPED
          && inKey
          && !shape.keyless()
          && !hasCurrentKey(translation, shape)) {
        cause = "which identified the row and have been dropped since";
      } else if (lost.contains(column)) {
        cause =
            kind == ColumnSuccessor.Kind.CONVERTED
                ? "which ALTER TABLE has converted since"
                : "whose labels or attributes have changed since, and nothing shows what these values have become";
      }
      if (cause != null && (inKey || written.contains(column))) {
        byCause.computeIfAbsent(cause, first -> new ArrayList<>()).add(column);
      }
    }
    if (!byCause.isEmpty()) {
      throw new UndoRefusedException(
          byCause.entrySet().stream()
                  .map(
                      it ->
                          "it needs the values of %s in %s, %s"
                              .formatted(String.join(", ", it.getValue()), table, it.getKey()))
                  .collect(Collectors.joining("; "))
              + ". Read them in the history, and write them with SQL");
    }
  }

  private boolean hasCurrentKey(ImageTranslation translation, StoredShape shape) {
    List<String> recorded = translation.of(shape, translation::isFollowed).recorded();
    return table.withAllColumns().layout().candidateKeys().stream()
        .map(Column::names)
        .anyMatch(recorded::containsAll);
  }
}
