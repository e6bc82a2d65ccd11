package io.afterimage.jdbc.internal.queue;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditEntry;
import io.afterimage.Images;
import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.internal.StoredEntry;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.spi.feed.SubscriptionFeed;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Removes from an entry the columns and the image that a subscription does not want. */
final class EntryProjection {
  private final ShapeReader shapes;

  EntryProjection(Trail trail) {
    this.shapes = new ShapeReader(trail);
  }

  AuditEntry apply(Connection connection, SubscriptionFeed feed, AuditEntry entry)
      throws SQLException {
    boolean update = entry.operation() == Operation.UPDATE;
    String before = update && feed.images() == Images.NEW ? null : entry.oldRow();
    String after = update && feed.images() == Images.OLD ? null : entry.newRow();
    if (feed.columns().stream().noneMatch(match -> match.matchesOuter(entry.tableName()))) {
      return StoredEntry.of(entry).withImages(before, after, entry.maskedColumns());
    }
    StoredShape shape = shapes.get(connection, entry.shapeId());
    Predicate<String> shown =
        column ->
            (!shape.keyless() && shape.key().contains(column))
                || feed.columns().stream()
                    .anyMatch(match -> match.matches(entry.tableName(), column));
    Map<String, Boolean> masked = new LinkedHashMap<>(entry.maskedColumns());
    masked.keySet().removeIf(shown.negate());
    StoredEntry projected =
        StoredEntry.of(entry).withImages(only(before, shown), only(after, shown), masked);
    if (!shape.keyless()) {
      return projected;
    }
    // The key of a keyless table holds all recorded values, so it would reveal the other columns.
    String key = only(entry.rowKey(), shape.key(), shown);
    String oldKey = entry.oldRowKey() == null ? key : only(entry.oldRowKey(), shape.key(), shown);
    return projected.withKeys(key, oldKey.equals(key) ? null : oldKey);
  }

  private static String only(String key, List<String> columns, Predicate<String> shown) {
    List<?> parts = (List<?>) requireNonNull(Json.readObject("{\"key\":" + key + "}").get("key"));
    // An erased key is a pseudonym, which has no part for each column.
    return parts.size() != columns.size()
        ? key
        : Json.write(
            IntStream.range(0, parts.size())
                .filter(i -> shown.test(columns.get(i)))
                .mapToObj(parts::get)
                .toList());
  }

  private static @Nullable String only(@Nullable String image, Predicate<String> shown) {
    return image == null ? null : Json.only(image, shown);
  }
}
