package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.Shape;
import io.afterimage.jdbc.internal.catalog.StoredOptions;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.h2.driver.H2Session;
import io.afterimage.jdbc.internal.dialect.h2.driver.RunningStatement;
import io.afterimage.jdbc.internal.dialect.h2.entries.H2EntryWriter;
import io.afterimage.jdbc.internal.dialect.h2.metadata.H2LayoutReader;
import io.afterimage.jdbc.internal.dialect.h2.metadata.TriggerName;
import io.afterimage.jdbc.internal.dialect.h2.sql.H2Text;
import io.afterimage.jdbc.internal.dialect.h2.triggers.TriggerState;
import io.afterimage.jdbc.internal.dialect.h2.values.H2Row;
import io.afterimage.jdbc.internal.dialect.h2.values.H2RowChange;
import io.afterimage.jdbc.internal.dialect.h2.values.H2Table;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.sql.StandardExceptions;
import io.afterimage.jdbc.internal.store.ShapeWriter;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.h2.engine.SessionLocal;
import org.h2.index.Index;
import org.h2.result.ResultInterface;
import org.h2.table.Table;
import org.h2.tools.TriggerAdapter;
import org.h2.value.TypeInfo;
import org.jspecify.annotations.Nullable;

/**
 * The row trigger that writes entries under trigger capture. Users' databases store this class's
 * fully qualified name, so it must be neither renamed nor moved.
 *
 * <p>Each audited table has a BEFORE and an AFTER trigger of this class. H2 changes all rows of a
 * statement before it fires any AFTER trigger, so a user's trigger can change a row again before
 * this one sees the first change. To keep the entries in the order of the changes, the BEFORE
 * trigger reserves an entry's id, and the AFTER trigger writes the entry.
 */
public final class RecordingTrigger extends TriggerAdapter {

  /**
   * The table's description, which is valid as long as {@code columns} stays the same.
   *
   * @param hasNewShape whether DDL has changed the shape since the trigger was installed
   */
  private record CachedTable(List<Object> columns, H2Table table, boolean hasNewShape) {}

  private volatile @Nullable CachedTable cached;

  @Override
  public void fire(Connection connection, @Nullable ResultSet oldRow, @Nullable ResultSet newRow)
      throws SQLException {
    TriggerName name = Objects.requireNonNull(TriggerName.parse(triggerName));
    SessionLocal session = Objects.requireNonNull(H2Session.of(connection).embedded());
    ResultSet either = oldRow != null ? oldRow : Objects.requireNonNull(newRow);
    ResultInterface meta = H2Row.internalResult(either);
    Relation relation =
        new Relation(
            0,
            meta.getSchemaName(0),
            meta.getTableName(0),
            Relation.Kind.TABLE,
            false,
            false,
            List.of());
    if (hasOlderTrigger(connection, relation, name)) {
      return;
    }
    List<TypeInfo> types = H2Row.types(either, 0);
    H2Row before = oldRow == null ? null : new H2Row(null, H2Row.values(oldRow, 0), types);
    H2Row after = newRow == null ? null : new H2Row(null, H2Row.values(newRow, 0), types);
    RunningStatement running = new RunningStatement(session);
    CachedTable current =
        describeTable(running, relation, name, meta, types, keys(session, relation));
    AuditedTable audited = Objects.requireNonNull(current.table.audited());
    // Identifies the row for both triggers. All inserted rows of a table share one identity,
    // because a generated key is not known in the BEFORE trigger.
    Object row = List.of(relation, before == null ? "" : before.toJsonArray(audited.key()));
    TriggerState state = TriggerState.of(session, name.trail());
    if (name.before()) {
      state.reserve(running, row);
      return;
    }
    if (current.hasNewShape) {
      running.update(
          ShapeWriter.storing(
              name.trail(),
              audited.shape(),
              H2Text::literal,
              "CAST(? AS TIMESTAMP(6) WITH TIME ZONE)"),
          List.of(H2Session.of(connection).now()));
    }
    H2EntryWriter entries =
        new H2EntryWriter(name.trail(), state.origin(running, row, before == null));
    entries.written(new H2RowChange(current.table, before, after));
    entries.flush();
  }

  /**
   * Whether an older trigger does this one's work. When triggers are regenerated, the new ones are
   * created before the old ones are dropped. In between, the old one records, because dropping it
   * can end H2's loop over the table's triggers before the new one has fired.
   */
  private static boolean hasOlderTrigger(Connection connection, Relation relation, TriggerName name)
      throws SQLException {
    return H2Session.of(connection).triggersOn(relation).stream()
            .map(TriggerName::parse)
            .filter(
                other ->
                    other != null
                        && other.before() == name.before()
                        && other.trail().equals(name.trail()))
            .toList()
            .indexOf(name)
        > 0;
  }

  // Read for every row, because DDL can change the keys without recreating the trigger.
  private static List<Object> keys(SessionLocal session, Relation relation) {
    Table table = H2Session.table(session, relation);
    if (table == null) {
      return List.of();
    }
    Index primaryKey = table.findPrimaryKey();
    if (primaryKey != null) {
      return List.of(primaryKey, List.of(primaryKey.getColumns()));
    }
    // Table.getIndexes cannot be called, because its signature differs between H2's versions.
    return Stream.<Object>concat(
            table.getSchema().getAllIndexes().stream().filter(it -> table.equals(it.getTable())),
            Stream.of(table.getColumns()).map(org.h2.table.Column::isNullable))
        .toList();
  }

  private CachedTable describeTable(
      RunningStatement running,
      Relation relation,
      TriggerName name,
      ResultInterface meta,
      List<TypeInfo> types,
      List<Object> keys)
      throws SQLException {
    List<Object> columns = new ArrayList<>(List.of(relation, types, keys));
    for (int i = 0; i < types.size(); i++) {
      columns.add(meta.getColumnName(i));
    }
    CachedTable current = cached;
    if (current == null || !current.columns.equals(columns)) {
      TableLayout layout =
          Objects.requireNonNull(
              H2LayoutReader.read(running.catalogConnection(), List.of(relation))
                  .get(relation.id()));
      Shape installedShape = readShape(running, name);
      AuditedTable audited =
          StoredOptions.apply(
              installedShape, name.recordsNewColumns(), name.followsPrimaryKey(), relation, layout);
      AuditedTable.Problem problem = audited.problem();
      if (problem != null) {
        throw StandardExceptions.of(new Refusal(relation, problem.cause(), problem.remedy()));
      }
      current =
          new CachedTable(
              columns,
              new H2Table(relation, layout, audited),
              !audited.shape().equals(installedShape));
      cached = current;
    }
    return current;
  }

  private static Shape readShape(RunningStatement running, TriggerName name) throws SQLException {
    String shapes = name.trail().sql(TrailNames.SHAPE);
    List<String> row =
        running.firstRow(
            "SELECT table_schema, table_name, definition FROM " + shapes + " WHERE shape_id = ?",
            name.shape());
    if (row.isEmpty()) {
      throw new SQLException(
          "The shape " + name.shape() + " is missing from " + shapes + ".", "02000");
    }
    return new Shape(name.shape(), row.get(0), row.get(1), row.get(2));
  }
}
