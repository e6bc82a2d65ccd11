package io.afterimage.jdbc.internal.history;

import io.afterimage.internal.NearestName;
import io.afterimage.internal.SubscriptionRule;
import io.afterimage.internal.config.SubscriptionDraft;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** A row as the trail names it. */
public record RowAddress(TableId table, String key) {

  /** Finds a table that has been audited by a name as the configuration would write it. */
  public static TableId table(Connection connection, TrailNames names, String written)
      throws SQLException {
    SubscriptionRule.Qualified name = SubscriptionDraft.qualified(written, "the table");
    List<TableId> known = new ShapeReader(names).tables(connection);
    List<TableId> found =
        known.stream().filter(table -> name.matches(table.schema(), table.name())).toList();
    String own = TrailNames.defaultSchema(connection);
    for (Predicate<TableId> better :
        List.<Predicate<TableId>>of(
            table -> table.name().equals(name.name().text()),
            table -> table.schema().equals(own))) {
      found =
          found.stream().anyMatch(better) && !name.name().wildcard()
              ? found.stream().filter(better).toList()
              : found;
    }
    if (found.size() != 1) {
      throw new IllegalArgumentException(
          found.isEmpty()
              ? "The trail knows no table "
                  + written
                  + "."
                  + NearestName.hint(name.name().text(), known.stream().map(TableId::name).toList())
              : written + " could mean any of " + found + ". Add the schema.");
    }
    return found.get(0);
  }

  /** Spells a key, given as Java values or as their texts, as the table's entries do. */
  public static RowAddress of(
      Connection connection, Trail trail, ShapeReader shapes, String written, List<?> key)
      throws SQLException {
    TableId table = table(connection, trail.names(), written);
    List<StoredShape> latestFirst =
        shapes.timeline(connection, table).descendingMap().values().stream().distinct().toList();
    Set<String> candidates = new LinkedHashSet<>();
    for (StoredShape shape : latestFirst) {
      candidates.addAll(KeyText.candidates(connection, trail.dialect().values(), shape, key));
    }
    if (candidates.isEmpty()) {
      StoredShape shape = latestFirst.get(0);
      throw new IllegalArgumentException(
          "That is no key of %s, whose key is %s."
              .formatted(
                  table,
                  shape.key().stream()
                      .map(column -> column + " " + shape.types().get(column))
                      .collect(Collectors.joining(", "))));
    }
    for (String candidate : candidates.size() == 1 ? List.<String>of() : candidates) {
      RowAddress address = new RowAddress(table, candidate);
      if (address.under(trail).exists(connection) || address.movedAway(trail).exists(connection)) {
        return address;
      }
    }
    return new RowAddress(table, candidates.iterator().next());
  }

  /** The entries that leave a row under this key, or delete it. */
  public EntryScan under(Trail trail) {
    return EntryScan.all(trail).and("row_key = ?", key).of(table);
  }

  /** The entries that give its row another key. */
  public EntryScan movedAway(Trail trail) {
    return EntryScan.all(trail).and("old_row_key = ?", key).of(table);
  }
}
