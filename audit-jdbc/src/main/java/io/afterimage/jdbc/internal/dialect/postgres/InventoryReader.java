package io.afterimage.jdbc.internal.dialect.postgres;

import io.afterimage.jdbc.internal.catalog.Code;
import io.afterimage.jdbc.internal.catalog.ForeignKey;
import io.afterimage.jdbc.internal.catalog.Inventory;
import io.afterimage.jdbc.internal.catalog.Inventory.Routine;
import io.afterimage.jdbc.internal.catalog.Inventory.View;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.catalog.Trigger.Timing;
import io.afterimage.jdbc.internal.scan.Change;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads the users' objects. Object ids below 16384 are the server's own. */
final class InventoryReader {
  // A temporary table counts only if a write to it can lead somewhere else.
  private static final String RELEVANT =
      """
      c.oid >= 16384 AND c.relkind IN ('r', 'p', 'v', 'f') AND (c.relpersistence <> 't'
        OR c.relhastriggers OR c.relhasrules OR c.oid IN (SELECT inhrelid FROM pg_inherits))""";

  /** A hash of what the queries below read, and the age of the snapshot in microseconds. */
  static final String VERSION =
      """
      WITH rel AS MATERIALIZED (SELECT c.oid, concat_ws(':', c.oid, relname, relnamespace::regnamespace, relnatts,
        relrowsecurity, relforcerowsecurity, relowner, relacl) AS facts FROM pg_class c WHERE %s)
      SELECT concat(current_user, ':', count(*), ':', sum(hashtextextended(facts, 0))),
        CASE WHEN current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
          THEN extract(epoch FROM statement_timestamp() - transaction_timestamp()) * 1e6 ELSE 0 END::bigint
      FROM (SELECT facts FROM rel
        UNION ALL SELECT concat('i', inhrelid, ':', inhparent) FROM pg_inherits WHERE inhrelid IN (SELECT oid FROM rel)
        UNION ALL SELECT concat('t', oid, xmin, ctid) FROM pg_trigger
        UNION ALL SELECT concat('r', oid, xmin, ctid) FROM pg_rewrite WHERE oid >= 16384
        UNION ALL SELECT concat('f', oid, xmin, ctid) FROM pg_proc WHERE oid >= 16384
        UNION ALL SELECT concat('o', oid) FROM pg_operator WHERE oid >= 16384
        UNION ALL SELECT concat('x', oid) FROM pg_cast WHERE oid >= 16384
        UNION ALL SELECT concat('p', oid, xmin, ctid) FROM pg_policy
        UNION ALL SELECT concat('d', oid) FROM pg_attrdef WHERE adrelid IN (SELECT oid FROM rel)
        UNION ALL SELECT concat('c', oid) FROM pg_constraint WHERE conrelid = 0 OR conrelid IN (SELECT oid FROM rel)
        UNION ALL SELECT concat('a', k.oid, attnum, attname) FROM pg_constraint k
          JOIN pg_attribute ON attrelid = confrelid AND attnum = ANY (confkey) WHERE contype = 'f'
        UNION ALL SELECT concat('a', attrelid, attnum, attname, atttypid, atttypmod) FROM pg_attribute
          WHERE attrelid IN (SELECT tgrelid FROM pg_trigger WHERE tgqual IS NOT NULL AND tgparentid = 0)
            AND attnum > 0) everything"""
          .formatted(RELEVANT);

  private static final String RELATIONS =
      """
      SELECT c.oid, nspname, relname, relkind, relpersistence = 't', relispartition,
        ARRAY(SELECT inhparent::bigint FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno)
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE %s ORDER BY 2, 3"""
          .formatted(RELEVANT);

  private static final String KEY_COLUMNS =
      """
      ARRAY(SELECT attname::text FROM unnest(%s) WITH ORDINALITY k (number, place)
        JOIN pg_attribute ON attrelid = %s AND attnum = number ORDER BY place)""";

  // A bare = may mean another operator or collation than the key's, and so miss a child.
  private static final String COMPARISONS =
      """
      ARRAY(SELECT concat('${parent}', %s,
          (SELECT format(' COLLATE %%s.%%I', collnamespace::regnamespace, collname) FROM pg_collation
            WHERE oid = p.attcollation AND NOT collisdeterministic OR oid = c.attcollation
            ORDER BY oid = c.attcollation LIMIT 1),
          format(' OPERATOR(%%s.%%s) ${child}', oprnamespace::regnamespace, oprname), %s)
        FROM unnest(conpfeqop, confkey, conkey) WITH ORDINALITY k (operator, parent, child, place)
        JOIN pg_operator o ON o.oid = k.operator
        JOIN pg_attribute p ON p.attrelid = confrelid AND p.attnum = k.parent
        JOIN pg_attribute c ON c.attrelid = conrelid AND c.attnum = k.child ORDER BY place)"""
          .formatted(castTo("oprleft"), castTo("oprright"));

  private static final String FOREIGN_KEYS =
      """
      SELECT conname, conrelid, %s, confrelid, %s, confdeltype, confupdtype, %s
      FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 ORDER BY oid"""
          .formatted(
              KEY_COLUMNS.formatted("conkey", "conrelid"),
              KEY_COLUMNS.formatted("confkey", "confrelid"),
              COMPARISONS);

  private static final String SOURCE =
      """
      (SELECT lanname FROM pg_language WHERE oid = prolang),
      CASE WHEN prosqlbody IS NULL THEN prosrc ELSE pg_get_function_sqlbody(p.oid) END""";

  private static final String TRIGGERS =
      """
      SELECT tgname, tgrelid, tgtype, %s FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
      WHERE NOT tgisinternal AND tgenabled <> 'D' AND pronamespace IS DISTINCT FROM to_regnamespace(?) ORDER BY t.oid"""
          .formatted(SOURCE);

  private static final String RULES =
      """
      SELECT rulename, ev_class, ev_type, is_instead, pg_get_ruledef(oid) FROM pg_rewrite
      WHERE oid >= 16384 AND ev_type <> '1' AND ev_enabled <> 'D' ORDER BY oid""";

  // Which of the users' functions each object calls, by name or as an operator.
  private static final String USES =
      """
      WITH uses AS (SELECT classid, objid, proname, quote_ident(proname) || '()' AS call FROM pg_depend
        LEFT JOIN pg_operator o ON refclassid = o.tableoid AND refobjid = o.oid
        JOIN pg_proc p ON p.oid = coalesce(oprcode::oid, refobjid)
        WHERE refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass) AND p.oid >= 16384)
      """;

  // Defaults and checks, those of a column's domain included.
  private static final String EXPRESSIONS =
      USES
          + """
      SELECT proname, adrelid FROM uses JOIN pg_attrdef a ON classid = a.tableoid AND objid = a.oid
      UNION SELECT proname, conrelid FROM uses JOIN pg_constraint k ON classid = k.tableoid AND objid = k.oid
      UNION SELECT proname, user_of.objid FROM uses
        LEFT JOIN pg_constraint k ON uses.classid = k.tableoid AND uses.objid = k.oid
        JOIN pg_type t ON typtype = 'd' AND (t.oid = contypid OR (uses.classid = t.tableoid AND uses.objid = t.oid))
        JOIN pg_depend user_of ON refclassid = t.tableoid AND refobjid = t.oid AND user_of.classid = 'pg_class'::regclass
      ORDER BY 2, 1""";

  // No source names an aggregate's functions or those in default arguments. The rest are notations.
  private static final String ROUTINES =
      USES
          + """
      SELECT proname::text, %s FROM pg_proc p WHERE oid >= 16384
      UNION ALL SELECT p.proname, 'sql', call FROM uses JOIN pg_proc p ON classid = p.tableoid AND objid = p.oid
      UNION ALL SELECT '.' || proname, 'sql', quote_ident(proname) || '()' FROM pg_proc p JOIN pg_type t ON t.oid = proargtypes[0]
        WHERE p.oid >= 16384 AND typtype = 'c' AND pronargs - pronargdefaults <= 1
      UNION ALL SELECT oprname, 'sql', call FROM uses JOIN pg_operator o ON classid = o.tableoid AND objid = o.oid
        JOIN pg_proc p ON p.oid = oprcode AND %2$s
      UNION ALL SELECT '::' || typname, 'sql', call FROM uses JOIN pg_constraint k ON classid = k.tableoid AND objid = k.oid
        JOIN pg_type t ON t.oid = contypid
      UNION ALL SELECT '::' || typname, 'sql', call FROM uses JOIN pg_cast c ON classid = c.tableoid AND objid = c.oid
        JOIN pg_type t ON t.oid = casttarget JOIN pg_proc p ON p.oid = castfunc AND %2$s
      UNION ALL SELECT 'REFRESH ' || relname, 'sql', call FROM uses JOIN pg_rewrite r ON classid = r.tableoid AND objid = r.oid
        JOIN pg_class c ON c.oid = ev_class AND relkind = 'm'
      """
              .formatted(SOURCE, "provolatile = 'v'");

  // From dependencies, because printing a view's definition would lock its tables.
  private static final String VIEWS =
      USES
          + """
      SELECT ev_class,
        ARRAY(SELECT DISTINCT refobjid::bigint FROM pg_depend WHERE classid = r.tableoid AND objid = r.oid
          AND refclassid = 'pg_class'::regclass AND refobjid <> ev_class),
        (SELECT coalesce(string_agg(call, ', '), '') FROM uses WHERE classid = r.tableoid AND objid = r.oid)
      FROM pg_rewrite r WHERE oid >= 16384 AND ev_type = '1'""";

  private static final Pattern FOREIGN_STRING = Pattern.compile("\"([^\"]*)\"|'([^']*)'|`([^`]*)`");
  private static final int ROW_BIT = 1;
  private static final int BEFORE_BIT = 2;
  private static final int INSTEAD_BIT = 64;
  private static final Map<Change, Integer> EVENT_BITS =
      Map.of(Change.INSERT, 4, Change.DELETE, 8, Change.UPDATE, 16, Change.TRUNCATE, 32);

  private InventoryReader() {}

  static Inventory read(Connection connection, PgTriggers ours) throws SQLException {
    List<Relation> relations = Jdbc.list(connection, RELATIONS, InventoryReader::relation);
    Set<Long> ids = relations.stream().map(Relation::id).collect(Collectors.toSet());
    List<Trigger> triggers =
        Jdbc.list(connection, TRIGGERS, InventoryReader::trigger, ours.schema());
    triggers.addAll(Jdbc.list(connection, RULES, InventoryReader::rule));
    triggers.addAll(Jdbc.list(connection, EXPRESSIONS, InventoryReader::expression));
    triggers.removeIf(trigger -> !ids.contains(trigger.relation()));
    return new Inventory(
        relations,
        Jdbc.list(connection, FOREIGN_KEYS, InventoryReader::foreignKey),
        triggers,
        Jdbc.list(connection, ROUTINES, row -> new Routine(row.getString(1), code(row, 2))),
        Jdbc.list(
            connection,
            VIEWS,
            row ->
                new View(
                    row.getLong(1),
                    List.of((Long[]) row.getArray(2).getArray()),
                    sql(row.getString(3)))),
        ours.installed(connection).stream().filter(t -> ids.contains(t.relation())).toList());
  }

  private static Relation relation(ResultSet row) throws SQLException {
    Relation.Kind kind =
        switch (row.getString(4)) {
          case "r" -> Relation.Kind.TABLE;
          case "p" -> Relation.Kind.PARTITIONED;
          case "v" -> Relation.Kind.VIEW;
          default -> Relation.Kind.FOREIGN;
        };
    return new Relation(
        row.getLong(1),
        row.getString(2),
        row.getString(3),
        kind,
        row.getBoolean(5),
        row.getBoolean(6),
        List.of((Long[]) row.getArray(7).getArray()));
  }

  private static ForeignKey foreignKey(ResultSet row) throws SQLException {
    return new ForeignKey(
        row.getString(1),
        row.getLong(2),
        List.of((String[]) row.getArray(3).getArray()),
        row.getLong(4),
        List.of((String[]) row.getArray(5).getArray()),
        action(row.getString(6)),
        action(row.getString(7)),
        List.of((String[]) row.getArray(8).getArray()));
  }

  private static String castTo(String type) {
    return "(SELECT format('::%s.%I', typnamespace::regnamespace, typname) FROM pg_type WHERE typtype <> 'p' AND oid = "
        + type
        + ")";
  }

  private static ForeignKey.Action action(String code) {
    return switch (code) {
      case "c" -> ForeignKey.Action.CASCADE;
      case "n", "d" -> ForeignKey.Action.SET;
      default -> ForeignKey.Action.NONE;
    };
  }

  private static Trigger trigger(ResultSet row) throws SQLException {
    int type = row.getInt(3);
    Timing timing = (type & INSTEAD_BIT) != 0 ? Timing.INSTEAD : Timing.OTHER;
    if ((type & ROW_BIT) != 0 && (type & BEFORE_BIT) != 0) {
      timing = Timing.BEFORE_ROW;
    }
    Set<Change> events = events(type);
    return new Trigger(
        row.getString(1), Trigger.Kind.TRIGGER, row.getLong(2), timing, events, code(row, 4));
  }

  /** The events in pg_trigger.tgtype. */
  static Set<Change> events(int type) {
    Set<Change> events = EnumSet.allOf(Change.class);
    events.removeIf(event -> (type & EVENT_BITS.getOrDefault(event, 0)) == 0);
    return events;
  }

  private static Trigger rule(ResultSet row) throws SQLException {
    Change event =
        switch (row.getString(3)) {
          case "2" -> Change.UPDATE;
          case "3" -> Change.INSERT;
          default -> Change.DELETE;
        };
    Timing timing = row.getBoolean(4) ? Timing.INSTEAD : Timing.OTHER;
    return new Trigger(
        row.getString(1),
        Trigger.Kind.RULE,
        row.getLong(2),
        timing,
        Set.of(event),
        sql(row.getString(5)));
  }

  private static Trigger expression(ResultSet row) throws SQLException {
    return new Trigger(
        row.getString(1) + "()",
        Trigger.Kind.EXPRESSION,
        row.getLong(2),
        Timing.OTHER,
        Set.of(Change.INSERT, Change.UPDATE),
        sql(Sql.quote(row.getString(1)) + "()"));
  }

  private static Code code(ResultSet row, int languageColumn) throws SQLException {
    String source = Objects.toString(row.getString(languageColumn + 1), "");
    return switch (row.getString(languageColumn)) {
      case "sql", "plpgsql" -> sql(source);
      case "c", "internal" -> Code.strings(List::of, PgDriver.SYNTAX);
      default ->
          Code.strings(
              () ->
                  FOREIGN_STRING
                      .matcher(source)
                      .results()
                      .map(m -> source.substring(m.start() + 1, m.end() - 1))
                      .toList(),
              PgDriver.SYNTAX);
    };
  }

  private static Code sql(@Nullable String source) {
    return Code.sql(Objects.toString(source, ""), PgDriver.SYNTAX);
  }
}
