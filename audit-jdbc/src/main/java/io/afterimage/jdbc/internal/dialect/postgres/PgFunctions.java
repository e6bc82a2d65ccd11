package io.afterimage.jdbc.internal.dialect.postgres;

import io.afterimage.jdbc.internal.catalog.Layout;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** The functions that plans call. They run with the rights of their caller. */
final class PgFunctions {
  /**
   * Raised for a plan that does not fit the table. Pools evict a connection on 0A000, so not that.
   */
  static final String STALE = "AI001";

  /** Raised where the rows show that a statement cannot be recorded. */
  static final String REFUSED = "AI002";

  /** Each function, by the suffix of its name. */
  enum Routine {
    FINGERPRINT,
    GUARD,
    REFUSE,
    TEXT,
    ISO,
    MASKED,
    RECORD,
    WALK,
    DRAIN,
    OWNS_LASTVAL;

    String suffix() {
      return "_" + name().toLowerCase(Locale.ROOT);
    }
  }

  private final TrailNames names;

  PgFunctions(TrailNames names) {
    this.names = names;
  }

  String name(Routine routine) {
    return names.sql(routine.suffix());
  }

  String call(Routine routine, String... arguments) {
    return name(routine) + "(" + String.join(", ", arguments) + ")";
  }

  /**
   * An expression that is true if the name means this table and the table is as the layout has it,
   * and raises {@link #STALE} if not.
   */
  String guard(String regclass, Relation table, Layout layout) {
    return call(
        Routine.GUARD,
        PgText.literal(regclass) + "::regclass",
        table.id() + "::oid",
        PgText.literal(layout.fingerprint()));
  }

  /** A condition that raises {@link #REFUSED}. */
  String refuse(String cause) {
    return call(Routine.REFUSE, PgText.literal(cause));
  }

  List<String> definitions() {
    return Arrays.stream(Routine.values())
        .map(
            routine ->
                "CREATE OR REPLACE FUNCTION " + name(routine) + definition(routine).stripTrailing())
        .toList();
  }

  private String definition(Routine routine) {
    return switch (routine) {
      case FINGERPRINT ->
          """
          (relation oid) RETURNS text LANGUAGE plpgsql VOLATILE
          SET plan_cache_mode = force_generic_plan AS $body$
          BEGIN
            RETURN (SELECT %s FROM pg_class c WHERE c.oid = relation);
          END $body$
          """
              .formatted(PgLayouts.FINGERPRINT);
      case GUARD ->
          """
          (named regclass, expected oid, fingerprint text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $body$
          BEGIN
            -- Declared immutable so that it runs when a statement is planned, and not again until DDL
            -- on the table, or another search path, makes the server plan it anew.
            IF named::oid <> expected OR %s(expected) IS DISTINCT FROM fingerprint THEN
              RAISE 'Afterimage: the definition of %% has changed', named USING ERRCODE = '%s';
            END IF;
            RETURN true;
          END $body$
          """
              .formatted(name(Routine.FINGERPRINT), STALE);
      case REFUSE ->
          """
          (cause text) RETURNS boolean LANGUAGE plpgsql VOLATILE AS $body$
          BEGIN
            RAISE USING MESSAGE = cause, ERRCODE = '%s';
          END $body$
          """
              .formatted(REFUSED);
      case TEXT ->
          """
          (anyelement) RETURNS text LANGUAGE plpgsql STABLE STRICT
          SET DateStyle = 'ISO, YMD' SET TimeZone = 'UTC' SET IntervalStyle = iso_8601
          SET extra_float_digits = 1 SET bytea_output = hex SET lc_monetary = 'C'
          SET search_path = pg_catalog SET quote_all_identifiers = off AS $body$
          BEGIN
            RETURN format('%s', $1);
          END $body$
          """;
      case ISO ->
          """
          (moment text, zone text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT AS $body$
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
          """;
      case MASKED ->
          """
          (names text[], before text[], after text[]) RETURNS json LANGUAGE plpgsql IMMUTABLE AS $body$
          DECLARE
            members text[];
          BEGIN
            FOR i IN 1 .. cardinality(names) LOOP
              members[i] := to_json(names[i])::text || ':'
                || (before IS NULL OR after IS NULL OR before[i] IS DISTINCT FROM after[i])::text;
            END LOOP;
            RETURN '{' || array_to_string(members, ',') || '}';
          END $body$
          """;
      case RECORD -> new EntrySql(names, this).recordFunction();
      case WALK ->
          """
          (seeds text[], lock_query text, one_level boolean, image_query text) RETURNS boolean
          LANGUAGE plpgsql VOLATILE SET jit = off AS $body$
          DECLARE
            locked text;
            previous text;
            images refcursor := 'afterimage_cascade';
          BEGIN
            -- A row can gain a child until it is locked, so lock until a new look finds nothing new.
            LOOP
              EXECUTE lock_query INTO locked USING seeds;
              IF locked IS NULL THEN
                RETURN false;
              END IF;
              EXIT WHEN one_level OR locked = previous;
              previous := locked;
            END LOOP;
            -- The cursor keeps the view from before the cascade.
            OPEN images NO SCROLL FOR EXECUTE image_query USING seeds;
            RETURN false;
          END $body$
          """;
      case DRAIN ->
          """
          () RETURNS TABLE (source int, relation oid, before tid, after tid, doomed boolean,
            old_row text, old_key text, old_masked text) LANGUAGE plpgsql VOLATILE AS $body$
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
          """;
      case OWNS_LASTVAL ->
          """
          () RETURNS boolean LANGUAGE plpgsql VOLATILE AS $body$
          BEGIN
            RETURN lastval() = currval(%s) OR lastval() = currval(%s);
          EXCEPTION WHEN object_not_in_prerequisite_state THEN
            RETURN false;
          END $body$
          """
              .formatted(
                  PgText.literal(names.sql(TrailNames.ID_SEQUENCE)),
                  PgText.literal(names.sql(TrailNames.TX_SEQUENCE)));
    };
  }
}
