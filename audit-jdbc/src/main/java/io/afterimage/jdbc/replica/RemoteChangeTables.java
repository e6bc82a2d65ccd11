package io.afterimage.jdbc.replica;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditConfigException;
import io.afterimage.AuditEntry;
import io.afterimage.internal.ChangeTableRule;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.feed.ChangeRows;
import io.afterimage.jdbc.internal.feed.FeedRegistry;
import io.afterimage.jdbc.internal.metadata.SharedMetadata;
import io.afterimage.jdbc.internal.schema.ChangeTableLayout;
import io.afterimage.jdbc.internal.schema.ChangeTableNames;
import io.afterimage.jdbc.internal.schema.DdlScriptRunner;
import io.afterimage.jdbc.internal.schema.LockWait;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.feed.ChangeTable;
import io.afterimage.jdbc.internal.spi.feed.ChangeTableMetaColumn;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Creates and fills change tables in the destination, altering them as entries of new shapes
 * arrive.
 */
final class RemoteChangeTables {
  private final Trail source;
  private final Dialect dialect;
  private final TrailNames names;
  private final boolean sameProduct;
  private final Map<Long, ChangeRows> byShape = new HashMap<>();
  private final Map<TableId, TableId> sources = new HashMap<>();

  RemoteChangeTables(Trail source, Dialect dialect, TrailNames names) {
    this.source = source;
    this.dialect = dialect;
    this.names = names;
    this.sameProduct = source.dialect().schema().getClass() == dialect.schema().getClass();
  }

  boolean isReadyFor(StoredShape shape) {
    return byShape.containsKey(shape.id());
  }

  /**
   * Creates or alters the change table for this shape. The connection must be in autocommit mode.
   */
  void prepare(
      Connection connection,
      StoredShape shape,
      ChangeTableRule rule,
      TableId copy,
      boolean inSource)
      throws SQLException {
    ObjectIndex objects = SharedMetadata.readAll(connection, dialect);
    TableId name =
        ChangeTableNames.resolve(
            connection,
            dialect,
            names,
            objects,
            rule,
            new TableId(copy.schema(), local(copy.name())));
    TableId other = sources.putIfAbsent(name, shape.table());
    if (other != null && !other.equals(shape.table())) {
      throw ChangeTableNames.clash(name, other, shape.table());
    } else if (inSource && isFedBySource(name)) {
      throw new AuditConfigException(
          name + " is the source's own change table. Give the replica's another name.");
    }
    ChangeTableLayout layout =
        ChangeTableLayout.of(connection, dialect, names, objects, name, shape.table());
    List<String> wanted =
        ChangeTableNames.wanted(
            rule, shape.keyless() ? List.of() : shape.key(), List.copyOf(shape.types().keySet()));
    Map<String, String> sourceNames = sourceNames(shape, wanted);
    Map<String, ValueType> columns = new LinkedHashMap<>();
    for (Map.Entry<String, String> column : sourceNames.entrySet()) {
      String declared = requireNonNull(shape.types().get(column.getValue()));
      ValueType type = source.borrow(own -> source.dialect().types().forCopy(own, declared));
      columns.put(column.getKey(), sameProduct ? type : dialect.types().nearest(type));
    }
    layout.accommodate(ChangeTableMetaColumn.with(rule.metadata()), columns);
    new DdlScriptRunner(dialect.schema())
        .require(
            connection,
            layout.statements(rule.options()),
            LockWait.PERSISTENT,
            "The change table " + name + " is not ready");
    if (!layout.exists()) {
      // Check the new table, since the configured table options may have made it unusable.
      prepare(connection, shape, rule, copy, inSource);
      return;
    }
    // The same transaction may have entries of earlier shapes, which must no longer write the
    // columns that were just renamed.
    byShape.replaceAll(
        (id, rows) -> rows.table().name().equals(name) ? rows.without(layout.renamed()) : rows);
    ChangeTable table =
        new ChangeTable(
            name,
            shape.table(),
            rule.values(),
            rule.metadata(),
            wanted,
            layout.valueColumns(List.copyOf(columns.keySet())),
            shape.id());
    String database = source.borrow(own -> source.names().databaseOf(own, shape.table()));
    byShape.put(shape.id(), new ChangeRows(table, sourceNames, names, dialect.types(), database));
  }

  private boolean isFedBySource(TableId name) throws SQLException {
    return source.borrow(FeedRegistry.of(source)::changeTables).stream()
        .anyMatch(fed -> fed.name().equals(name));
  }

  /** The source's name for each column of the change table, in their order. */
  private Map<String, String> sourceNames(StoredShape shape, List<String> wanted) {
    Map<String, String> found = new LinkedHashMap<>();
    for (String column : shape.recorded()) {
      if (wanted.isEmpty() || wanted.contains(column)) {
        String own = local(column);
        boolean taken = found.containsKey(own) || shape.types().containsKey(own);
        found.put(taken ? column : own, column);
      }
    }
    return found;
  }

  /**
   * Converts a name in the source's default letter case to the destination's, so that it needs no
   * quotes there either.
   */
  private String local(String name) {
    return !sameProduct && name.equals(source.names().folded(name)) ? names.folded(name) : name;
  }

  void add(Connection connection, AuditEntry entry, long order) throws SQLException {
    ChangeRows rows = requireNonNull(byShape.get(entry.shapeId()));
    List<List<@Nullable Object>> batch = rows.of(connection, entry, order);
    Jdbc.withoutValues(
        "fill " + rows.table().name(), () -> Jdbc.batch(connection, rows.insert(), batch));
  }
}
