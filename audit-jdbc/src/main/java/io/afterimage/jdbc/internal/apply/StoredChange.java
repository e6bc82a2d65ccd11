package io.afterimage.jdbc.internal.apply;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.catalog.TableId;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A {@link RowChange} in a form that a {@link SpillMap} can hold. */
record StoredChange(
    Operation operation,
    String schema,
    String table,
    RowIdentity identity,
    Map<String, @Nullable Object> before,
    Map<String, @Nullable Object> after,
    long entry,
    long statement,
    String origin)
    implements Serializable {

  static StoredChange of(RowChange change) {
    return new StoredChange(
        change.operation(),
        change.table().id().schema(),
        change.table().id().name(),
        change.identity(),
        new LinkedHashMap<>(change.before()),
        new LinkedHashMap<>(change.after()),
        change.entry(),
        change.statement(),
        change.origin());
  }

  RowChange load(Connection connection, LiveTables tables) throws SQLException {
    LiveTable target = tables.find(connection, tableId());
    return new RowChange(operation, target, identity, before, after, entry, statement).from(origin);
  }

  TableId tableId() {
    return new TableId(schema, table);
  }
}
