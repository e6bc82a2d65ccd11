package io.afterimage.jdbc.replica;

import io.afterimage.jdbc.internal.apply.LiveTables;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.Dialects;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Collection;

/**
 * Cached metadata of the destination. It is read again after any failure, since DDL may have been
 * the cause.
 *
 * @param isSource whether the destination is the source's own database
 */
record ReplicaDatabase(
    Dialect dialect,
    String schema,
    String sourceSchema,
    boolean isSource,
    LiveTables tables,
    RowIdentities identities,
    AppliedTransactions applied,
    RemoteChangeTables changeTables) {
  /**
   * Reads the metadata, and installs {@link AppliedTransactions}. The connection must be in
   * autocommit mode.
   */
  static ReplicaDatabase open(
      Connection connection, Trail source, String subscription, ReplicaRules rules)
      throws SQLException {
    Dialects.Factory factory = Dialects.of(connection);
    TrailNames names = TrailNames.of(connection, null, source.settings().trailName());
    Dialect dialect = factory.create(connection, names);
    boolean isSource =
        dialect
            .operations()
            .databaseIdentity(connection)
            .equals(source.borrow(source.dialect().operations()::databaseIdentity));
    String sourceSchema = source.borrow(own -> TrailNames.of(own, null, "").schema());
    if (isSource && rules.isPlain() && names.schema().equals(sourceSchema)) {
      throw refusal("the source's own tables");
    }
    AppliedTransactions applied = new AppliedTransactions(dialect, names, subscription);
    applied.install(connection);
    return new ReplicaDatabase(
        dialect,
        names.schema(),
        sourceSchema,
        isSource,
        new LiveTables(connection, dialect, names, !isSource, () -> auditedIn(source)),
        new RowIdentities(source),
        applied,
        new RemoteChangeTables(source, dialect, names));
  }

  private static Collection<TableId> auditedIn(Trail source) throws SQLException {
    return source.borrow(own -> new ShapeReader(source).lastInForce(own).audited());
  }

  ReplicaDatabase withTablesReadAgain(Connection connection, Trail source) throws SQLException {
    LiveTables fresh = tables.readAgain(connection, () -> auditedIn(source));
    return new ReplicaDatabase(
        dialect, schema, sourceSchema, isSource, fresh, identities, applied, changeTables);
  }

  static SQLFeatureNotSupportedException refusal(String tables) {
    return new SQLFeatureNotSupportedException(
        "Afterimage refuses to apply changes to "
            + tables
            + ". Give the replica another database, schema or table.",
        "0A000");
  }

  /** Where a source table's changes go, unless a handler says otherwise. */
  TableId copyOf(TableId table, ReplicaRules rules) {
    String usual = table.schema().equals(sourceSchema) ? schema : table.schema();
    return new TableId(rules.schemas.getOrDefault(table.schema(), usual), table.name());
  }
}
