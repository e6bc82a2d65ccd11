package io.afterimage.jdbc.internal.apply;

import io.afterimage.jdbc.internal.catalog.ForeignKey;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The foreign keys from and to a live table. */
final class LiveForeignKeys {
  private final Dialect dialect;
  private final TrailNames names;
  private final TableId id;
  private final LiveColumns columns;
  private final List<OutgoingForeignKey> outgoing = new ArrayList<>();
  private final boolean hasCascadingKey;
  private final Map<ForeignKey, TableId> children = new LinkedHashMap<>();

  LiveForeignKeys(
      Dialect dialect,
      TrailNames names,
      ObjectIndex objects,
      Relation relation,
      LiveColumns columns) {
    this.dialect = dialect;
    this.names = names;
    this.id = TableId.of(relation);
    this.columns = columns;
    Set<Long> parts =
        objects.withDescendants(relation).stream().map(Relation::id).collect(Collectors.toSet());
    boolean acts = false;
    for (ForeignKey key : objects.contents().foreignKeys()) {
      Relation parent = parts.contains(key.child()) ? objects.find(key.parent()) : null;
      if (parent == null) {
        continue;
      }
      acts |= key.hasAction();
      List<LiveColumn> own = columns.named(key.childColumns());
      // A key to a partitioned table is listed again for each partition.
      if (objects.withAncestors(parent).stream().allMatch(parent::equals)
          && own.size() == key.childColumns().size()) {
        outgoing.add(
            new OutgoingForeignKey(
                own,
                names.quoted(TableId.of(parent)),
                key.parentColumns().stream().map(names::quoted).toList(),
                TableId.of(parent),
                key));
      }
    }
    this.hasCascadingKey = acts;
    objects
        .keysReferringTo(relation)
        .forEach(key -> children.put(key, TableId.of(objects.get(key.child()))));
  }

  /** Whether one of the table's own foreign keys has an action, such as ON DELETE CASCADE. */
  boolean hasCascadingKey() {
    return hasCascadingKey;
  }

  List<OutgoingForeignKey> outgoing() {
    return outgoing;
  }

  boolean refersToParent(String column) {
    return outgoing.stream()
        .flatMap(key -> key.columns().stream())
        .anyMatch(own -> own.name().equals(column));
  }

  /** Whether deleting a parent deletes rows of this table. */
  boolean cascadesOnDelete() {
    return outgoing.stream()
        .anyMatch(key -> key.definition().onDelete() == ForeignKey.Action.CASCADE);
  }

  /** The foreign keys to this table that have ON UPDATE CASCADE. */
  List<ForeignKey> cascadingUpdates() {
    return children.keySet().stream()
        .filter(key -> key.onUpdate() == ForeignKey.Action.CASCADE)
        .toList();
  }

  boolean hasChildren() {
    return !children.isEmpty();
  }

  /** Whether a foreign key changes other rows when one of these is deleted. */
  boolean actOnDelete() {
    return children.keySet().stream().anyMatch(LiveForeignKeys::actsOnDelete);
  }

  private static boolean actsOnDelete(ForeignKey key) {
    return key.onDelete() != ForeignKey.Action.NONE;
  }

  /**
   * Returns a table whose rows would change if the row that the WHERE clause finds were deleted, or
   * null.
   */
  @Nullable String dependentTable(Connection connection, String where, List<Object> parameters)
      throws SQLException {
    String row = "SELECT * FROM " + names.quoted(id) + " " + where;
    for (Map.Entry<ForeignKey, TableId> child : children.entrySet()) {
      String query =
          "SELECT 1 FROM %s c JOIN (%s) p ON %s%s"
              .formatted(
                  names.quoted(child.getValue()),
                  row,
                  joining(child.getKey()),
                  dialect.fragments().limit(1));
      if (actsOnDelete(child.getKey())
          && !Jdbc.strings(
                  connection, dialect.types().withFixedSettings(query), parameters.toArray())
              .isEmpty()) {
        return child.getValue().toString();
      }
    }
    return null;
  }

  private String joining(ForeignKey key) {
    return IntStream.range(0, key.childColumns().size())
        .mapToObj(
            i ->
                key.comparison(
                    i,
                    "p." + names.quoted(key.parentColumns().get(i)),
                    "c." + names.quoted(key.childColumns().get(i))))
        .collect(Collectors.joining(" AND "));
  }

  /**
   * Returns the columns of each foreign key that has an action and whose parent row is gone, as the
   * image names them.
   */
  Set<String> orphanedColumns(Connection connection, Map<String, @Nullable Object> image)
      throws SQLException {
    Set<String> found = new HashSet<>();
    for (OutgoingForeignKey key : outgoing) {
      if (key.acts() && key.lacksParent(connection, columns.byColumn(image))) {
        found.addAll(namesIn(image, key));
      }
    }
    return found;
  }

  /** The image with NULL wherever it refers to a parent that does not exist. */
  Map<String, @Nullable Object> withoutMissingParents(
      Connection connection, Map<String, @Nullable Object> image) throws SQLException {
    Map<String, @Nullable Object> cleared = new LinkedHashMap<>(image);
    for (OutgoingForeignKey key : outgoing) {
      if (key.lacksParent(connection, columns.byColumn(image))) {
        namesIn(image, key).forEach(name -> cleared.put(name, null));
      }
    }
    return cleared;
  }

  /** Returns the columns of each foreign key, as the image names them. */
  List<List<String>> references(Map<String, @Nullable Object> image) throws SQLException {
    List<List<String>> references = new ArrayList<>();
    for (OutgoingForeignKey key : outgoing) {
      references.add(namesIn(image, key));
    }
    return references;
  }

  private List<String> namesIn(Map<String, @Nullable Object> image, OutgoingForeignKey key)
      throws SQLException {
    List<String> found = new ArrayList<>();
    for (String name : image.keySet()) {
      if (key.columns().contains(columns.get(name))) {
        found.add(name);
      }
    }
    return found;
  }
}
