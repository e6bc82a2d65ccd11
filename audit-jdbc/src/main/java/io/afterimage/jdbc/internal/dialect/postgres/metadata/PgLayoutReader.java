package io.afterimage.jdbc.internal.dialect.postgres.metadata;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.dialect.postgres.driver.SystemQuery;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads tables' columns and keys, and the user's privileges on them. Under REPEATABLE READ the
 * catalog tables show the snapshot's state, so column names come from functions that see the
 * current one.
 */
public final class PgLayoutReader {
  // A FROM item for the current columns of pg_class c: live (number, name), with pg_attribute a if
  // the snapshot shows the column.
  public static final String LIVE_COLUMNS =
      """
      (SELECT n, (pg_identify_object_as_address(c.tableoid, c.oid, n)).object_names[3]
        FROM generate_series(1, CASE WHEN pg_describe_object(c.tableoid, c.oid, c.relnatts + 1) IS NULL
          THEN c.relnatts ELSE 1600 END) n
        WHERE has_column_privilege(c.oid, n::int2, 'SELECT') IS NOT NULL) live (number, name)
      LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = live.number""";

  /** A condition on {@code pg_class c}. */
  static final String HAS_PRIMARY_KEY =
      "EXISTS (SELECT FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'p'"
          + " AND pg_describe_object(k.tableoid, k.oid, 0) IS NOT NULL)";

  /**
   * A query for the column numbers of each unique index of {@code pg_class c} whose columns are all
   * NOT NULL. An index that has been dropped since the transaction's snapshot is ignored.
   */
  static final String UNIQUE_KEYS =
      """
      SELECT DISTINCT indkey[0:indnkeyatts - 1] AS numbers FROM pg_index
        WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL
          AND pg_describe_object(c.tableoid, indexrelid, 0) IS NOT NULL
          AND indkey[0:indnkeyatts - 1] <@ ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = c.oid AND attnotnull
            EXCEPT SELECT conkey[1] FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated)""";

  /**
   * A hash of everything about {@code pg_class c} that a rewritten statement depends on. The first
   * 32 characters must not change, because running instances of format 1 pass them to the guard.
   */
  public static final String FINGERPRINT =
      """
      md5(concat_ws('|', (pg_identify_object_as_address(c.tableoid, c.oid, 0)).object_names,
        c.relispartition, row_security_active(c.oid),
        ARRAY(SELECT concat_ws(':', live.number, live.name, a.atttypid, a.atttypmod, a.attgenerated)
          FROM %s ORDER BY live.number),
        ARRAY(SELECT concat(oid, tgenabled, tgfoid) FROM pg_trigger WHERE tgrelid = c.oid ORDER BY oid),
        ARRAY(SELECT concat(oid, ':', xmin) FROM pg_rewrite WHERE ev_class = c.oid ORDER BY oid),
        ARRAY(SELECT concat(oid, ':', xmin) FROM pg_policy WHERE polrelid = c.oid ORDER BY oid),
        ARRAY(SELECT conkey::text FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')))
      || CASE WHEN %s THEN '' ELSE md5(ARRAY(SELECT numbers::text FROM (%s) u ORDER BY numbers)::text) END"""
          .formatted(LIVE_COLUMNS, HAS_PRIMARY_KEY, UNIQUE_KEYS);

  /**
   * The encoding of the type with the oid %s: the name of its base type if that is built in, {@code
   * enum}, or NULL.
   */
  public static final String ENCODING =
      """
      (WITH RECURSIVE base AS (SELECT * FROM pg_type WHERE oid = %s
        UNION ALL SELECT t.* FROM base JOIN pg_type t ON t.oid = base.typbasetype)
      SELECT CASE WHEN typtype = 'e' THEN 'enum' WHEN typnamespace = 'pg_catalog'::regnamespace
        THEN typname::text END FROM base WHERE typbasetype = 0)""";

  // RETURNING makes a write subject to the table's SELECT policies. That changes nothing if they
  // equal the write's own policies, or allow every row as an auditor's does. The query looks for
  // any other.
  private static final String TABLES =
      """
      SELECT c.oid, %s, has_table_privilege(c.oid, 'SELECT'), has_any_column_privilege(c.oid, 'UPDATE'),
        has_any_column_privilege(c.oid, 'INSERT') OR has_table_privilege(c.oid, 'DELETE, TRUNCATE'),
        row_security_active(c.oid),
        EXISTS (SELECT FROM pg_policy WHERE polrelid = c.oid AND (polcmd <> '*' OR polqual IS NULL
          OR pg_get_expr(polwithcheck, polrelid) <> pg_get_expr(polqual, polrelid))
          AND (polcmd = 'r' AND polpermissive AND pg_get_expr(polqual, polrelid) = 'true') IS NOT TRUE),
        ARRAY(SELECT unnest(conkey)::int FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'),
        ARRAY(SELECT array_to_string(numbers, ' ') FROM (%s) u ORDER BY numbers)
      FROM pg_class c WHERE c.oid = %s"""
          .formatted(FINGERPRINT, UNIQUE_KEYS, SystemQuery.ANY_ID);

  private static final String COLUMNS =
      """
      SELECT c.oid, l.* FROM pg_class c, LATERAL (SELECT live.number, live.name, a.atttypid,
        coalesce(a.atttypmod, -1), a.attgenerated <> '', a.attidentity <> '' FROM %s) l
      WHERE c.oid = %s ORDER BY 1, 2"""
          .formatted(LIVE_COLUMNS, SystemQuery.ANY_ID);

  // The user's schemas are not on the search path here, so format_type qualifies their types.
  private static final String TYPE =
      "SELECT format_type(id, modifier), %s FROM (SELECT ?::oid, ?::int) given (id, modifier)"
          .formatted(ENCODING.formatted("given.id"));

  private record Attribute(
      long table, int number, String name, long type, int modifier, Set<Column.Trait> traits) {}

  private record Type(String sql, String encoding) {}

  private record Table(
      long id,
      String fingerprint,
      @Nullable String unreadable,
      @Nullable String unlockable,
      boolean rowSecurity,
      List<Integer> key,
      List<List<Integer>> uniqueKeys) {}

  private final Connection connection;
  private final Map<List<Object>, Type> types = new HashMap<>();

  PgLayoutReader(Connection connection) {
    this.connection = connection;
  }

  Map<Long, TableLayout> read(Collection<Relation> relations) throws SQLException {
    Map<Long, Relation> byId = relations.stream().collect(Collectors.toMap(Relation::id, it -> it));
    String ids = PgText.arrayValue(byId.keySet());
    // The fingerprints are read first. If DDL comes between the two queries, the plans then fail
    // their guard.
    List<Table> tables = SystemQuery.list(connection, TABLES, PgLayoutReader::table, ids);
    Map<Long, List<Column>> columns = new HashMap<>();
    for (Attribute attribute :
        SystemQuery.list(connection, COLUMNS, PgLayoutReader::attribute, ids)) {
      Type type = type(attribute, Objects.requireNonNull(byId.get(attribute.table)));
      columns
          .computeIfAbsent(attribute.table, id -> new ArrayList<>())
          .add(
              new Column(
                      attribute.name, attribute.number, type.sql, type.encoding, attribute.traits)
                  .with(Column.Trait.LARGE_OBJECT, type.encoding.equals("oid")));
    }
    Map<Long, TableLayout> layouts = new HashMap<>();
    for (Table table : tables) {
      List<Column> own = columns.getOrDefault(table.id, List.of());
      layouts.put(
          table.id,
          new TableLayout(
              own,
              /* fixedPositions= */ true,
              names(table.key, own),
              table.uniqueKeys.stream().map(key -> names(key, own)).toList(),
              table.fingerprint,
              table.unreadable,
              table.unlockable,
              table.rowSecurity,
              null));
    }
    return layouts;
  }

  /** The names of a key's columns, or none if one of them has just been dropped. */
  private static List<String> names(List<Integer> key, List<Column> columns) {
    List<String> names =
        key.stream()
            .flatMap(number -> columns.stream().filter(column -> column.position() == number))
            .map(Column::name)
            .toList();
    return names.size() == key.size() ? names : List.of();
  }

  private static Table table(ResultSet row) throws SQLException {
    boolean reads = row.getBoolean(3);
    boolean locks = row.getBoolean(4);
    boolean writes = locks || row.getBoolean(5);
    boolean secured = row.getBoolean(6);
    String unreadable = null;
    if (writes && !reads) {
      unreadable = "the database user lacks the SELECT privilege on it";
    } else if (secured && row.getBoolean(7)) {
      unreadable =
          "reading its rows would apply row-level security policies that can change the write";
    }
    String unlockable = null;
    if (!reads || !locks) {
      unlockable =
          "the database user lacks the "
              + (reads ? "UPDATE" : "SELECT")
              + " privilege that locking its rows takes";
    }
    return new Table(
        row.getLong(1),
        row.getString(2),
        unreadable,
        unlockable,
        secured,
        List.of((Integer[]) row.getArray(8).getArray()),
        Stream.of((String[]) row.getArray(9).getArray())
            .map(key -> Stream.of(key.split(" ")).map(Integer::valueOf).toList())
            .toList());
  }

  private static Attribute attribute(ResultSet row) throws SQLException {
    return new Attribute(
        row.getLong(1),
        row.getInt(2),
        row.getString(3),
        row.getLong(4),
        row.getInt(5),
        row.getBoolean(6)
            ? Set.of(Column.Trait.GENERATED)
            : row.getBoolean(7) ? Set.of(Column.Trait.IDENTITY) : Set.of());
  }

  private Type type(Attribute attribute, Relation table) throws SQLException {
    long id = attribute.type;
    if (id == 0) {
      // The column is newer than the transaction's snapshot.
      String typeOf =
          "SELECT pg_typeof((NULL::%s).%s)::oid".formatted(table.sql(), Sql.quote(attribute.name));
      id = SystemQuery.list(connection, typeOf, row -> row.getLong(1)).get(0);
    }
    List<Object> key = List.of(id, attribute.modifier);
    Type type = types.get(key);
    if (type == null) {
      type =
          SystemQuery.list(
                  connection,
                  TYPE,
                  row ->
                      new Type(
                          Objects.toString(row.getString(1), "unknown"),
                          Objects.toString(row.getString(2), "")),
                  id,
                  attribute.modifier)
              .get(0);
      types.put(key, type);
    }
    return type;
  }
}
