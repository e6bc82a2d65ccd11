package io.afterimage.jdbc.replica;

import io.afterimage.jdbc.internal.apply.LiveTable;
import io.afterimage.jdbc.internal.apply.LiveTables;
import io.afterimage.jdbc.internal.apply.RowIdentity;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Decides how the replica finds the row of a change in the destination. */
final class RowIdentities {
  private final Trail source;
  private final Map<Long, Boolean> duplicatesByShape = new HashMap<>();

  RowIdentities(Trail source) {
    this.source = source;
  }

  RowIdentity of(Change change, StoredShape shape, LiveTable copy) throws SQLException {
    // A handler has turned the change into an insert that the source's key says nothing about.
    if (change.key().isEmpty() && !shape.key().isEmpty() && !copy.identification().isByValues()) {
      return RowIdentity.unique(List.of());
    }
    Map<String, @Nullable Object> image =
        change.before().isEmpty() ? change.after() : change.before();
    // The replica never writes these columns, but the table may have been loaded with their values.
    List<String> hidden =
        shape.types().keySet().stream()
            .filter(shape::hides)
            .filter(name -> image.keySet().stream().noneMatch(name::equalsIgnoreCase))
            .toList();
    RowIdentity identity =
        copy.identification()
            .identify(
                change.key(),
                shape.keyless(),
                image,
                copy.columns().withoutGeneratedValues(hidden));
    return identity.isUnchecked() && !allowsDuplicates(shape)
        ? RowIdentity.unique(change.key())
        : identity;
  }

  // A shape does not say whether a constraint guarantees its key, so the source's table is asked.
  private boolean allowsDuplicates(StoredShape shape) throws SQLException {
    Boolean allows = duplicatesByShape.get(shape.id());
    if (allows == null) {
      allows =
          source.borrow(
              connection ->
                  LiveTables.of(connection, source)
                      .allowsDuplicates(connection, shape.table(), shape.key()));
      duplicatesByShape.put(shape.id(), allows);
    }
    return allows;
  }
}
