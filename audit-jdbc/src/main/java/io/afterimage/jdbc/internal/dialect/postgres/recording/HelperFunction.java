package io.afterimage.jdbc.internal.dialect.postgres.recording;

import io.afterimage.jdbc.internal.dialect.postgres.metadata.DependencyVersions;
import java.util.Locale;

/**
 * The functions that the library installs beside the trail, for its generated SQL to call. A
 * constant's name is part of the stored name: {@link #GUARD} is {@code audit_log_guard}. {@link
 * HelperFunctions} fills in the placeholders.
 *
 * <p>So that a user's object cannot replace a built-in, each function sets its own search path or
 * inherits that of the feeds' trigger. Those that run for every row, or must resolve the user's
 * types, qualify their names instead.
 */
public enum HelperFunction {
  /**
   * Returns a hash of a table's definition. It is volatile, so that it sees DDL for which the
   * statement had to wait.
   */
  FINGERPRINT(
      """
      (relation oid) RETURNS text LANGUAGE plpgsql VOLATILE
      SET plan_cache_mode = force_generic_plan SET search_path = pg_catalog, pg_temp AS $body$
      BEGIN
        RETURN (SELECT ${fingerprint_sql} FROM pg_class c WHERE c.oid = relation);
      END $body$
      """),

  /**
   * Returns true if a name still means the expected table with the expected fingerprint, and fails
   * otherwise.
   */
  GUARD(
      """
      (named regclass, expected oid, fingerprint text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
      SET search_path = pg_catalog, pg_temp AS $body$
      BEGIN
        -- Declared immutable so that it runs when a statement is planned, and not again until DDL
        -- on the table, or another search path, makes the server plan it anew.
        -- Instances of format 1 pass only the first part of the fingerprint.
        IF named::oid <> expected OR starts_with(${_fingerprint}(expected), fingerprint) IS NOT TRUE THEN
          RAISE 'Afterimage: the definition of % has changed', named USING ERRCODE = '${stale}';
        END IF;
        RETURN true;
      END $body$
      """),

  /**
   * Fails if the relations have triggers, rules or children that the transaction's snapshot does
   * not show.
   */
  UNSEEN(
      """
      (ids oid[]) RETURNS void LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
      SET plan_cache_mode = force_generic_plan SET jit = off
      SET enable_indexscan = on SET enable_bitmapscan = off SET enable_seqscan = off AS $body$
      DECLARE
        unseen bigint;
      BEGIN
        IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY (ids) AND ${is_superseded})
            OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = ANY (ids) AND ${is_superseded}) THEN
          RAISE 'Afterimage: a trigger or a rule has changed since the snapshot' USING ERRCODE = '${superseded}';
        END IF;
        -- No query shows a row that is newer than the snapshot, but an index scan counts its entry.
        -- It also counts a dead row's, which the first scan clears away if no one needs it.
        FOR scan IN 1 .. 2 LOOP
          unseen := -(${index_entries_read});
          unseen := unseen - (SELECT count(*) FROM pg_trigger WHERE tgrelid = ANY (ids))
            - (SELECT count(*) FROM pg_rewrite WHERE ev_class = ANY (ids))
            - (SELECT count(*) FROM unnest(ids) id, LATERAL ${children} children);
          IF unseen + ${index_entries_read} <= 0 THEN
            RETURN;
          END IF;
        END LOOP;
        RAISE 'Afterimage: the snapshot may hide a trigger or a rule' USING ERRCODE = '${maybe_hidden}';
      END $body$
      """),

  /**
   * Returns true if each relation's {@link DependencyVersions version} matches its LIKE pattern,
   * and fails otherwise.
   */
  VERSIONS(
      """
      (ids oid[], patterns text[]) RETURNS boolean LANGUAGE plpgsql VOLATILE
      SET plan_cache_mode = force_generic_plan SET search_path = pg_catalog, pg_temp AS $body$
      DECLARE
        has_snapshot boolean := current_setting('transaction_isolation') IN ('repeatable read', 'serializable');
        version text;
        has_more boolean;
      BEGIN
        IF has_snapshot THEN
          PERFORM ${_unseen}(ids);
        END IF;
        FOR i IN 1 .. cardinality(ids) LOOP
          SELECT ${identity}::text || '::', relhastriggers OR relhasrules OR relhassubclass OR relispartition
            INTO version, has_more FROM pg_class c WHERE c.oid = ids[i];
          IF has_more THEN
            SELECT ${reach_version} INTO version FROM pg_class c WHERE c.oid = ids[i];
          END IF;
          IF coalesce(version, '::') NOT LIKE patterns[i] THEN
            RAISE 'Afterimage: what a write to % sets off has changed', ids[i]::regclass
              USING ERRCODE = CASE WHEN has_snapshot AND version IS NULL THEN '${superseded}' ELSE '${reach_changed}' END;
          END IF;
        END LOOP;
        RETURN true;
      END $body$
      """),

  /**
   * Calls {@link #VERSIONS}. It is declared immutable, so that it runs only when a statement is
   * planned.
   */
  REACH(
      """
      (relations regclass[], patterns text[]) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $body$
      BEGIN
        RETURN ${_versions}(relations::pg_catalog.oid[], patterns);
      END $body$
      """),

  /**
   * Returns true if each routine still has the given xmin. Otherwise it fails, or returns false if
   * {@code lenient} is set and the isolation level lets the new version be read.
   */
  ROUTINES(
      """
      (ids oid[], versions text[], lenient boolean) RETURNS boolean LANGUAGE plpgsql VOLATILE
      SET plan_cache_mode = force_generic_plan SET search_path = pg_catalog, pg_temp AS $body$
      BEGIN
        FOR i IN 1 .. cardinality(ids) LOOP
          PERFORM FROM pg_proc WHERE oid = ids[i] AND xmin::text = versions[i] AND NOT ${is_superseded};
          CONTINUE WHEN FOUND OR current_setting('transaction_read_only')::boolean;
          IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
            RAISE 'Afterimage: the routine % has changed', ids[i]::regproc USING ERRCODE = '${maybe_hidden}';
          ELSIF NOT lenient THEN
            RAISE 'Afterimage: the routine % has changed', ids[i]::regproc USING ERRCODE = '${reach_changed}';
          END IF;
          RETURN false;
        END LOOP;
        RETURN true;
      END $body$
      """),

  /**
   * Returns whether one statement can write several rows of a table with the same effect as a
   * statement for each. {@code changed} holds the numbers of the columns that an UPDATE may change.
   */
  INDEPENDENT(IndependentRowsSql.FUNCTION),

  /** Calls {@link #INDEPENDENT} when a statement is planned, as {@link #REACH} does. */
  MERGEABLE(
      """
      (relation regclass, operation text, changed int2[]) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $body$
      BEGIN
        RETURN ${_independent}(relation::pg_catalog.oid, operation, changed);
      END $body$
      """),

  /**
   * Fails with {@link HelperFunctions#REFUSED}, for a refusal that depends on the statement's rows.
   */
  REFUSE(
      """
      (cause text) RETURNS boolean LANGUAGE plpgsql VOLATILE AS $body$
      BEGIN
        RAISE USING MESSAGE = cause, ERRCODE = '${refused}';
      END $body$
      """),

  /** Returns a value's text, independent of the session's settings such as DateStyle. */
  TEXT(
      """
      (anyelement) RETURNS text LANGUAGE plpgsql STABLE STRICT
      SET DateStyle = 'ISO, YMD' SET TimeZone = 'UTC' SET IntervalStyle = iso_8601
      SET extra_float_digits = 1 SET bytea_output = hex SET lc_monetary = 'C'
      SET search_path = pg_catalog SET quote_all_identifiers = off AS $body$
      BEGIN
        RETURN format('%s', $1);
      END $body$
      """),

  /**
   * Converts the JSON of a date or timestamp before the year 1 or after 9999 to ISO 8601: {@code
   * "0044-03-15 BC"} becomes {@code "-0043-03-15"}.
   */
  ISO(
      """
      (moment text, zone text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT
      SET search_path = pg_catalog, pg_temp AS $body$
      DECLARE
        -- The JSON form of a date or a time before the year 1 or after 9999.
        part text[] := regexp_match(moment, '^"([0-9]+)(-[^ ]*)( BC)?"$');
        year int := CASE WHEN part[3] IS NULL THEN part[1]::int ELSE 1 - part[1]::int END;
      BEGIN
        RETURN coalesce(
          '"' || CASE WHEN year < 0 THEN '-' WHEN year > 9999 THEN '+' ELSE '' END
            || CASE WHEN abs(year) > 9999 THEN abs(year)::text ELSE lpad(abs(year)::text, 4, '0') END
            || part[2] || zone || '"',
          moment);
      END $body$
      """),

  /** Applies {@link #ISO} to the named columns of an image. */
  FAR_YEARS(
      """
      (image json, moments text[]) RETURNS json LANGUAGE plpgsql IMMUTABLE STRICT
      SET search_path = pg_catalog, pg_temp AS $body$
      BEGIN
        RETURN (SELECT '{' || string_agg(pg_catalog.to_json(key)::text || ':'
            || CASE WHEN key = ANY (moments) THEN ${_iso}(value::text, '') ELSE value::text END, ',' ORDER BY ordinality) || '}'
          FROM json_each(image) WITH ORDINALITY);
      END $body$
      """),

  /** Converts what {@link #ISO} returns back to a text that the server accepts. */
  ERA(
      """
    (moment text) RETURNS text LANGUAGE sql IMMUTABLE AS $body$
    SELECT CASE WHEN moment >= '0001' COLLATE "C" OR moment = '-infinity' THEN moment
      WHEN left(moment, 1) = '+' THEN substr(moment, 2)
      ELSE to_char(1 - substring(moment FROM '^-?[0-9]+')::int, 'FM9990000') || substring(moment FROM '^-?[0-9]+(.*)') || ' BC' END
    $body$
    """),

  /**
   * Splits an image into the values that a change table's columns can hold exactly, and the rest.
   * Each of {@code trials} is a query that casts a value to its column's type and back to JSON.
   */
  SPLIT(
      """
    (image json, wanted text[], columns text[], trials text[], OUT fitting json, OUT overflow json)
    LANGUAGE plpgsql VOLATILE AS $body$
    DECLARE member record; trial text; again text; fits boolean; kept text[]; rest text[];
    BEGIN
      FOR member IN SELECT key, value, value #>> '{}' AS plain FROM json_each(image)
          WHERE cardinality(wanted) = 0 OR key = ANY (wanted) LOOP
        trial := trials[array_position(columns, member.key)];
        fits := trial IS NOT NULL;
        IF fits AND member.plain IS NOT NULL THEN
          BEGIN
            EXECUTE trial INTO again USING member.plain;
            fits := coalesce(again::jsonb = member.value::jsonb, false);
          EXCEPTION WHEN OTHERS THEN
            fits := false;
          END;
        END IF;
        IF fits THEN kept := kept || (pg_catalog.to_json(member.key)::text || ':' || member.value::text);
        ELSE rest := rest || (pg_catalog.to_json(member.key)::text || ':' || member.value::text); END IF;
      END LOOP;
      fitting := '{' || coalesce(array_to_string(kept, ','), '') || '}';
      overflow := '{' || array_to_string(rest, ',') || '}';
    END $body$
    """),

  /** Returns a large object's JSON, as the object was when the calling statement began. */
  OBJECT_AT_START(LargeObjectSql.function("STABLE")),

  /** Returns a large object's JSON, as the object is now. */
  OBJECT_NOW(LargeObjectSql.function("VOLATILE")),

  /** Returns the row with this ctid, if it was visible when the calling statement began. */
  ROW_AT_START(rowFunction("STABLE")),

  /** Returns the row with this ctid, if it is visible now. */
  ROW_NOW(rowFunction("VOLATILE")),

  /**
   * Returns a large object's oid, or refuses the statement that is about to edit it if an audited
   * column may refer to it. {@code referenced} holds that column's oids, and is NULL if the user
   * cannot see them all.
   */
  EDITABLE(
      """
      (id oid, referenced oid[], cause text, remedy text) RETURNS oid LANGUAGE plpgsql VOLATILE
      SET search_path = pg_catalog, pg_temp AS $body$
      BEGIN
        IF id = ANY (referenced) OR referenced IS NULL AND %s THEN
          RAISE USING MESSAGE = cause, HINT = remedy, ERRCODE = '${refused}';
        END IF;
        RETURN id;
      END $body$
      """
          .formatted(LargeObjectSql.isOlderThanTransaction("id"))),

  /**
   * Returns a JSON object that says for each masked column whether it changed, as in {@code
   * {"pin":true}}.
   */
  MASKED(
      """
      (names text[], before text[], after text[]) RETURNS json LANGUAGE plpgsql IMMUTABLE AS $body$
      DECLARE
        members pg_catalog.text[];
      BEGIN
        FOR i IN 1 .. pg_catalog.cardinality(names) LOOP
          members[i] := pg_catalog.concat(pg_catalog.to_json(names[i]), ':', (before IS NULL OR after IS NULL
            OR before[i:i] OPERATOR(pg_catalog.<>) after[i:i])::pg_catalog.text);
        END LOOP;
        RETURN pg_catalog.concat('{', pg_catalog.array_to_string(members, ','), '}');
      END $body$
      """),

  /** Inserts the entry for one changed row. */
  RECORD(
      """
      (text, text, bigint, text[], text[], boolean, json, text, text, json, text, text, text, text, json, bigint, bigint)
      RETURNS boolean LANGUAGE plpgsql VOLATILE AS $body$
      ${record_sql} $body$
      """),

  /** Locks the child rows that a cascade will change, and opens a cursor on their old images. */
  WALK(
      """
      (seeds text[], lock_query text, one_level boolean, image_query text) RETURNS boolean
      LANGUAGE plpgsql VOLATILE SET jit = off AS $body$
      DECLARE
        locked pg_catalog.text;
        previous pg_catalog.text;
        images pg_catalog.refcursor := 'afterimage_cascade';
      BEGIN
        -- A row can gain a child until it is locked, so lock until a new look finds nothing new.
        LOOP
          EXECUTE lock_query INTO locked USING seeds;
          IF locked IS NULL THEN
            RETURN false;
          END IF;
          EXIT WHEN one_level OR locked OPERATOR(pg_catalog.=) previous;
          previous := locked;
        END LOOP;
        -- The cursor keeps the view from before the cascade.
        OPEN images NO SCROLL FOR EXECUTE image_query USING seeds;
        RETURN false;
      END $body$
      """),

  /**
   * Returns the rows of the cursor that {@link #WALK} opened, each with the ctid of its latest
   * version.
   */
  DRAIN(
      """
      () RETURNS TABLE (source int, relation oid, before tid, after tid, doomed boolean,
        old_row text, old_key text, old_masked text) LANGUAGE plpgsql VOLATILE
      SET search_path = pg_catalog, pg_temp AS $body$
      DECLARE
        images refcursor := 'afterimage_cascade';
      BEGIN
        IF EXISTS (SELECT FROM pg_cursors WHERE name = images::text) THEN
          LOOP
            FETCH images INTO source, relation, before, doomed, old_row, old_key, old_masked;
            EXIT WHEN NOT FOUND;
            after := CASE WHEN doomed THEN before ELSE currtid2(relation::regclass::text, before) END;
            RETURN NEXT;
          END LOOP;
          CLOSE images;
        END IF;
      END $body$
      """),

  /** Saves the key of a row that COPY has read; see {@link CopiedKeys}. */
  NOTE_KEY(CopiedKeys.FUNCTION),
  /**
   * Returns whether a visible row's xmin belongs to this transaction or one of its subtransactions,
   * and precedes {@code later}.
   */
  IS_OWN_XID(
      """
      (candidate xid, later xid) RETURNS boolean LANGUAGE plpgsql VOLATILE
      SET search_path = pg_catalog, pg_temp AS $body$
      DECLARE
        top bigint := pg_current_xact_id()::text;
        -- A row holds only the low 32 bits of its transaction's id.
        distance bigint := (candidate::text::bigint - top) & 4294967295;
      BEGIN
        RETURN CASE WHEN distance < ((later::text::bigint - top) & 4294967295)
          THEN pg_xact_status((top + distance)::text::xid8) = 'in progress' ELSE false END;
      END $body$
      """),
  /** Returns whether {@code lastval()} may come from one of the trail's sequences. */
  OWNS_LASTVAL(
      """
      () RETURNS boolean LANGUAGE plpgsql VOLATILE
      SET search_path = pg_catalog, pg_temp AS $body$
      BEGIN
        RETURN lastval() = currval(${id_sequence}) OR lastval() = currval(${tx_sequence});
      EXCEPTION WHEN object_not_in_prerequisite_state THEN
        RETURN false;
      END $body$
      """);

  /** All that follows the name in CREATE FUNCTION. */
  final String definition;

  HelperFunction(String definition) {
    this.definition = definition.stripTrailing();
  }

  // The argument "sample" gives the result its type, which is the table's row type.
  private static String rowFunction(String volatility) {
    return """
        (relation regclass, sample anyelement, version tid) RETURNS SETOF anyelement LANGUAGE plpgsql %s ROWS 1 AS $body$
        BEGIN
          IF pg_catalog.has_table_privilege(relation::pg_catalog.oid, 'SELECT') THEN
            RETURN QUERY EXECUTE pg_catalog.concat('SELECT * FROM ONLY ', relation, ' WHERE ctid OPERATOR(pg_catalog.=) $1')
              USING version;
          END IF;
        END $body$
        """
        .formatted(volatility);
  }

  public String suffix() {
    return "_" + name().toLowerCase(Locale.ROOT);
  }
}
