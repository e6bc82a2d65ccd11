package io.afterimage.jdbc.internal.dialect.postgres.metadata;

import io.afterimage.jdbc.internal.catalog.CatalogListing;
import io.afterimage.jdbc.internal.catalog.ListedRelation;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.postgres.driver.SystemQuery;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.ImplicitCalls;
import io.afterimage.jdbc.internal.scan.ObjectName;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Array;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lists relations and routines with their versions. It reads only catalog tables, and so takes no
 * lock on the user's tables. Objects with an oid below 16384 are built in, and are left out.
 */
final class PgListingReader {
  /**
   * A condition on {@code pg_class c} for the relations to list. A temporary one is listed only if
   * a write to it can change another table.
   */
  static final String RELEVANT =
      """
      c.oid >= 16384 AND c.relkind IN ('r', 'p', 'v', 'f') AND (c.relpersistence <> 't'
        OR c.relhastriggers OR c.relhasrules OR c.relhassubclass
        OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid))""";

  // In each subquery, "facts" go into the relation's version, and "effects" name what a write can
  // trigger. The final array hides the number of rows, so that the planner keeps using indexes.
  private static final String RELATIONS =
      """
      SELECT c.oid, nspname, relname, relkind, relpersistence = 't', relispartition,
        ARRAY(SELECT inhparent::bigint FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno),
        concat(%s, '|', triggers.functions, '|', triggers.capturing, '|') || md5(concat_ws('|', relrowsecurity, relforcerowsecurity, relowner, relacl,
          columns.facts, triggers.facts, rules.facts, expressions.facts, children.facts,
          ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid AND indisunique AND indisvalid ORDER BY 1),
          CASE WHEN relrowsecurity THEN ARRAY(SELECT xmin FROM pg_policy WHERE polrelid = c.oid ORDER BY oid) END)),
        triggers.effects || rules.effects || expressions.effects || columns.effects,
        triggers.facts IS NOT NULL OR rules.facts IS NOT NULL, children.facts IS NOT NULL
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,
        LATERAL (SELECT string_agg(attnum::text || ':' || a.xmin::text || coalesce(domain.facts, ''), ',' ORDER BY attnum) AS facts,
            array_agg('y' || atttypid::text) FILTER (WHERE domain.facts IS NOT NULL) AS effects
          FROM pg_attribute a, LATERAL (SELECT CASE WHEN atttypid >= 16384 THEN (
            SELECT ':' || t.xmin::text || ARRAY(SELECT oid FROM pg_constraint WHERE contypid = t.oid ORDER BY oid)::text
            FROM pg_type t WHERE t.oid = atttypid AND typtype = 'd') END OFFSET 0) domain (facts)
          WHERE attrelid = c.oid AND attnum > 0) columns,
        LATERAL (SELECT string_agg(concat_ws(':', oid, xmin, tgenabled, code, CASE WHEN acts AND tgisinternal THEN
              ARRAY(SELECT a.xmin FROM pg_constraint k JOIN pg_attribute a ON attrelid = conrelid AND attnum = ANY (conkey)
                WHERE k.oid = tgconstraint ORDER BY attnum) END), ',' ORDER BY oid) AS facts,
            array_agg('t' || oid::text) FILTER (WHERE acts) AS effects,
            string_agg(tgfoid::text || ':' || code, ' ' ORDER BY oid) FILTER (WHERE acts) AS functions,
            string_agg(oid::text, ' ' ORDER BY oid) FILTER (WHERE NOT acts AND NOT tgisinternal AND tgenabled IN ('O', 'A')) AS capturing
          FROM (SELECT t.oid, t.xmin, tgfoid, tgenabled, tgisinternal, tgconstraint,
              CASE WHEN NOT tgisinternal THEN (SELECT CASE WHEN p.pronamespace = to_regnamespace(?)
                THEN (SELECT xmin::text || ctid::text FROM pg_proc WHERE pronamespace = p.pronamespace
                  AND proname = encode(substring(tgargs FOR greatest(length(tgargs) - 1, 0)), 'escape')::name)
                ELSE p.xmin::text || ':' || p.ctid::text END FROM pg_proc p WHERE p.oid = tgfoid) END AS code,
              CASE WHEN tgisinternal THEN (SELECT proname ~ '^RI_FKey_(cascade|set)' FROM pg_proc WHERE oid = tgfoid)
                ELSE tgenabled <> 'D'
                  AND (SELECT pronamespace FROM pg_proc WHERE oid = tgfoid) IS DISTINCT FROM to_regnamespace(?) END AS acts
            FROM pg_trigger t WHERE relhastriggers AND tgrelid = c.oid OFFSET 0) t) triggers,
        LATERAL (SELECT string_agg(concat_ws(':', oid, xmin, ctid), ',' ORDER BY oid) AS facts,
            array_agg('r' || oid::text) FILTER (WHERE ev_type <> '1') AS effects
          FROM pg_rewrite WHERE relhasrules AND ev_class = c.oid) rules,
        LATERAL (SELECT string_agg(id::text, ',' ORDER BY id) AS facts,
            array_agg('e' || id::text) FILTER (WHERE may_call AND EXISTS (SELECT FROM pg_depend
              WHERE classid = class AND objid = id AND refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass))) AS effects
          FROM (SELECT tableoid, oid, true FROM pg_attrdef WHERE adrelid = c.oid
            UNION ALL SELECT tableoid, oid, contype = 'c' FROM pg_constraint WHERE conrelid = c.oid) e (class, id, may_call)) expressions,
        LATERAL (SELECT string_agg(inhrelid::text, ',' ORDER BY inhrelid) AS facts
          FROM pg_inherits WHERE relhassubclass AND inhparent = c.oid) children
      WHERE c.oid = ANY (ARRAY(SELECT c.oid FROM %s AND %s))""";

  private static final String ALL_RELATIONS =
      RELATIONS.formatted(DependencyVersions.VERSION, "pg_class c WHERE true", RELEVANT);

  // Whatever schema is asked for, this session's temporary table of that name is listed too.
  private static final String NAMED_RELATIONS =
      RELATIONS.formatted(
          DependencyVersions.VERSION,
          """
          (SELECT unnest(schemas), unnest(names)
            FROM (SELECT ?::name[], ?::name[] OFFSET 0) given (schemas, names)) wanted (schema, name),
          LATERAL (SELECT * FROM pg_class WHERE relname = wanted.name AND wanted.schema = ''
            UNION ALL SELECT * FROM pg_class WHERE relname = wanted.name AND relnamespace = ANY (ARRAY[
              (SELECT oid FROM pg_namespace WHERE nspname = wanted.schema), pg_my_temp_schema()]) OFFSET 0) c
          WHERE true""",
          RELEVANT);

  /**
   * The functions that run without being named in a statement: those of implicit casts and of event
   * triggers.
   */
  static final String IMPLIED_ROUTINES =
      """
      SELECT '%s'::name AS name, concat_ws(':', c.oid, p.xmin) AS version, proname FROM pg_cast c
        JOIN pg_proc p ON p.oid = castfunc WHERE c.oid >= 16384 AND castcontext <> 'e' AND provolatile = 'v'
      UNION ALL SELECT '%s', concat_ws(':', e.oid, p.xmin), proname FROM pg_event_trigger e
        JOIN pg_proc p ON p.oid = evtfoid WHERE evtenabled <> 'D' AND evtevent <> 'login'"""
          .formatted(ImplicitCalls.IMPLICIT_CAST, ImplicitCalls.EVENT_TRIGGER);

  // The functions, and the operators, types and materialized views that can call one.
  private static final String ROUTINES =
      """
      SELECT name::text, array_agg(DISTINCT version) FROM (
        SELECT proname, concat_ws(':', oid, xmin, ctid) FROM pg_proc WHERE oid >= 16384
        UNION ALL SELECT oprname, concat_ws(':', o.oid, p.xmin) FROM pg_operator o
          JOIN pg_proc p ON p.oid = oprcode WHERE o.oid >= 16384 AND provolatile = 'v'
        UNION ALL SELECT typname, k.oid::text FROM pg_constraint k JOIN pg_type t ON t.oid = contypid
          WHERE conrelid = 0 AND k.oid >= 16384
        UNION ALL SELECT typname, c.oid::text FROM pg_cast c JOIN pg_type t ON t.oid = casttarget WHERE c.oid >= 16384
        UNION ALL SELECT name, version FROM (%s) implied
        UNION ALL SELECT relname, oid::text FROM pg_class WHERE relkind = 'm') routine (name, version)
      %s GROUP BY name""";

  private static final String ALL_ROUTINES = ROUTINES.formatted(IMPLIED_ROUTINES, "");
  private static final String NAMED_ROUTINES =
      ROUTINES.formatted(IMPLIED_ROUTINES, "WHERE name = ANY (?::name[])");

  // Adds the snapshot's age in microseconds to each row, and returns one row even if nothing is
  // found.
  private static final String WITH_AGE =
      """
      SELECT found.*, CASE WHEN current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
        THEN extract(epoch FROM statement_timestamp() - transaction_timestamp()) * 1e6 ELSE 0 END::bigint AS age
      FROM (SELECT) one LEFT JOIN (%s) found ON true""";

  private static final String LOOK_UP_RELATIONS = WITH_AGE.formatted(NAMED_RELATIONS);
  private static final String LOOK_UP_ROUTINES = WITH_AGE.formatted(NAMED_ROUTINES);

  private final Connection connection;
  private final String triggerSchema;
  private final List<ListedRelation> relations = new ArrayList<>();
  private final Map<String, Set<String>> routines = new HashMap<>();
  private long age;

  PgListingReader(Connection connection, PgInstalledTriggers installed) {
    this.connection = connection;
    this.triggerSchema = installed.schema();
  }

  /** Lists everything. The connection must be in autocommit, so that its snapshot is new. */
  CatalogListing all() throws SQLException {
    SystemQuery.forEach(connection, ALL_RELATIONS, this::addRelation, triggerSchema, triggerSchema);
    SystemQuery.forEach(connection, ALL_ROUTINES, this::addRoutine);
    return listing();
  }

  CatalogListing named(Set<ObjectName> names) throws SQLException {
    List<ObjectName> tables = names.stream().filter(name -> !name.isRoutine()).toList();
    if (!tables.isEmpty()) {
      SystemQuery.forEach(
          connection,
          LOOK_UP_RELATIONS,
          withAge(this::addRelation),
          triggerSchema,
          triggerSchema,
          folded(tables.stream().map(ObjectName::schema)),
          folded(tables.stream().map(ObjectName::name)));
    }
    if (tables.size() < names.size()) {
      SystemQuery.forEach(
          connection,
          LOOK_UP_ROUTINES,
          withAge(this::addRoutine),
          folded(names.stream().filter(ObjectName::isRoutine).map(ObjectName::name)));
    }
    return listing();
  }

  private static String folded(Stream<@Nullable Identifier> names) {
    return PgText.arrayValue(names.map(name -> name == null ? "" : PgText.fold(name)).toList());
  }

  private Jdbc.RowVisitor withAge(Jdbc.RowVisitor visitor) {
    return row -> {
      age = Math.max(age, row.getLong("age"));
      if (row.getString(1) != null) {
        visitor.accept(row);
      }
    };
  }

  private CatalogListing listing() {
    return new CatalogListing(
        relations, routines, Set.of(), Duration.of(age, ChronoUnit.MICROS), "");
  }

  private void addRoutine(ResultSet row) throws SQLException {
    routines.put(row.getString(1), Set.of((String[]) row.getArray(2).getArray()));
  }

  private void addRelation(ResultSet row) throws SQLException {
    Relation.Kind kind =
        switch (row.getString(4)) {
          case "r" -> Relation.Kind.TABLE;
          case "p" -> Relation.Kind.PARTITIONED;
          case "v" -> Relation.Kind.VIEW;
          default -> Relation.Kind.FOREIGN;
        };
    List<Long> parents = List.of((Long[]) row.getArray(7).getArray());
    Array effects = row.getArray(9);
    Set<String> sideEffects =
        effects == null ? Set.of() : Set.copyOf(List.of((String[]) effects.getArray()));
    boolean hasChildren = row.getBoolean(11);
    relations.add(
        new ListedRelation(
            new Relation(
                row.getLong(1),
                row.getString(2),
                row.getString(3),
                kind,
                row.getBoolean(5),
                row.getBoolean(6),
                parents),
            row.getString(8),
            sideEffects,
            kind == Relation.Kind.FOREIGN
                || row.getBoolean(10)
                || hasChildren
                || !parents.isEmpty()
                || !sideEffects.isEmpty(),
            hasChildren,
            null));
  }
}
