package io.afterimage.jdbc.internal.dialect.postgres.triggers;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.postgres.metadata.DefinitionHash;
import io.afterimage.jdbc.internal.dialect.postgres.metadata.PgLayoutReader;
import io.afterimage.jdbc.internal.dialect.postgres.recording.LargeObjectSql;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgEntrySql;
import io.afterimage.jdbc.internal.dialect.postgres.recording.RowImageSql;
import io.afterimage.jdbc.internal.scan.Sql;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The function {@code capture_stale}, which records a row whose table has been altered since its
 * capture function was generated. It reads the columns from the catalog for each row. That is slow,
 * but keeps other clients' writes working and recorded until the capture function is replaced.
 */
final class OutdatedTriggerFallback {
  /**
   * The parameter {@code numbers} maps column numbers to the names that they had in the table with
   * the oid {@code made_for}.
   */
  static final String FUNCTION =
      """
      CREATE OR REPLACE FUNCTION ${schema}.capture_stale(root regclass, before anyelement, after anyelement,
        made_for oid, numbers jsonb, options jsonb) RETURNS boolean LANGUAGE plpgsql AS $body$
      DECLARE
        identity text[] := (pg_identify_object_as_address('pg_class'::regclass, root, 0)).object_names;
        col record;
        value text;
        was text;
        audit text;
        old_value text;
        new_value text;
        place int;
        old_row text[] := '{}';
        new_row text[] := '{}';
        old_key text[] := '{}';
        new_key text[] := '{}';
        key_names text[] := array_fill(NULL::text, ARRAY[jsonb_array_length(options -> 'key')]);
        primary_key text[] := (SELECT ${primary_key} FROM pg_class c WHERE c.oid = root);
        unique_key text[];
        keyless boolean := false;
        recorded_names text[] := '{}';
        oid_names text[] := '{}';
        column_name text;
        old_values text[];
        new_values text[];
        live_type oid;
        objects text[] := ARRAY(SELECT jsonb_array_elements_text(coalesce(nullif(options -> 'objects', 'null'), '[]')));
        masked_names text[];
        old_masked text[];
        new_masked text[];
        columns json[];
        shape_json text;
        shape bigint;
        in_doubt boolean := false;
      BEGIN
        -- A restored copy of the table has only its names to go by, as in HiddenColumnRule.
        IF root <> made_for AND EXISTS (SELECT FROM jsonb_each_text(options -> 'columns') o WHERE o.value <> 'recorded') THEN
          SELECT known <> present[:cardinality(known)] INTO in_doubt
            FROM (SELECT array_agg(n.value ORDER BY n.key::int) FROM jsonb_each_text(numbers) n) k (known),
              (SELECT array_agg(a.name ORDER BY a.number) FROM pg_class c, LATERAL (SELECT * FROM ${live_columns}) a
                WHERE c.oid = root) p (present);
        END IF;
        FOR col IN SELECT live.number, live.name, a.atttypid, a.atttypmod, (SELECT pg_get_expr(adbin, adrelid)
            FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum AND a.attgenerated = 'v') AS virtual
          FROM pg_class c, LATERAL (SELECT * FROM ${live_columns}) a, LATERAL (SELECT a.number, a.name) live
          WHERE c.oid = root ORDER BY 1
        LOOP
          -- An old snapshot shows the column's earlier type, or none.
          IF col.atttypid IS NULL OR current_setting('transaction_isolation') <> 'read committed' THEN
            EXECUTE format('SELECT pg_typeof((NULL::%s).%I)::oid', root, col.name) INTO live_type;
            col.atttypmod := CASE WHEN live_type = col.atttypid THEN col.atttypmod END;
            col.atttypid := live_type;
          END IF;
          -- In a restored copy of the table the numbers may have shifted.
          was := CASE WHEN root = made_for THEN numbers ->> col.number::text ELSE col.name END;
          place := (SELECT min(k.place) FROM jsonb_array_elements_text(options -> 'key') WITH ORDINALITY k (name, place)
            WHERE k.name = was);
          audit := CASE
            WHEN place IS NOT NULL THEN 'recorded'
            WHEN options -> 'columns' ->> was = 'masked' OR options -> 'columns' ->> col.name = 'masked' THEN 'masked'
            WHEN options -> 'columns' ->> was = 'excluded' OR options -> 'columns' ->> col.name = 'excluded' THEN 'excluded'
            WHEN in_doubt THEN 'masked'
            WHEN was = col.name AND options -> 'columns' ->> was = 'recorded' THEN 'recorded'
            WHEN (options -> 'recordsNewColumns')::boolean THEN 'recorded'
            ELSE 'masked' END;
          columns := columns || json_build_object('name', col.name, 'type', format_type(col.atttypid, col.atttypmod), 'audit', audit);
          CONTINUE WHEN audit = 'excluded';
          value := format('SELECT %s FROM (SELECT %s FROM (SELECT ($1).*) r) v (v)', ${templates},
            coalesce('(' || col.virtual || ')::' || format_type(col.atttypid, col.atttypmod), quote_ident(col.name)));
          EXECUTE value INTO old_value USING before;
          EXECUTE value INTO new_value USING after;
          IF audit = 'masked' THEN
            masked_names := masked_names || col.name;
            old_masked := array_append(old_masked, old_value);
            new_masked := array_append(new_masked, new_value);
          ELSE
            recorded_names := recorded_names || col.name;
            old_values := array_append(old_values, old_value);
            new_values := array_append(new_values, new_value);
            IF ${encoding} = 'oid' THEN
              oid_names := oid_names || col.name;
            END IF;
          END IF;
          IF place IS NOT NULL THEN
            key_names[place] := col.name;
          END IF;
        END LOOP;
        -- The table's keys may be others by now. A key is taken over unless it would show a hidden column.
        IF (options -> 'followsPrimaryKey')::boolean OR array_position(key_names, NULL) IS NOT NULL THEN
          unique_key := CASE WHEN primary_key <> '{}' AND primary_key <@ recorded_names THEN primary_key
            ELSE (SELECT (SELECT names FROM (${unique_keys}) k WHERE names <@ recorded_names LIMIT 1)
              FROM pg_class c WHERE c.oid = root) END;
          keyless := unique_key IS NULL
            AND (primary_key = '{}' OR key_names = '{}' OR array_position(key_names, NULL) IS NOT NULL);
          key_names := CASE WHEN keyless THEN ARRAY(SELECT n FROM unnest(recorded_names) n WHERE n <> ALL (oid_names))
            ELSE coalesce(unique_key, key_names) END;
        END IF;
        FOR i IN 1 .. cardinality(recorded_names) LOOP
          column_name := recorded_names[i];
          old_value := old_values[i];
          new_value := new_values[i];
          place := array_position(key_names, column_name);
          IF place IS NOT NULL THEN
            old_key[place] := CASE WHEN keyless AND old_value ^@ '"' THEN ${old_cut}::text ELSE old_value END;
            new_key[place] := CASE WHEN keyless AND new_value ^@ '"' THEN ${new_cut}::text ELSE new_value END;
          ELSIF column_name = ANY (oid_names) THEN
            old_value := ${old_object};
            new_value := ${new_object};
          END IF;
          old_row := old_row || (to_json(column_name)::text || ':' || coalesce(old_value, 'null'));
          new_row := new_row || (to_json(column_name)::text || ':' || coalesce(new_value, 'null'));
        END LOOP;
        shape_json := json_build_object('schema', identity[1], 'table', identity[2], 'columns', columns,
          'key', key_names, 'operations', options -> 'operations', 'skipUnchanged', options -> 'skipUnchanged');
        IF keyless THEN
          shape_json := left(shape_json, -1) || ', "keyless" : true}';
        END IF;
        shape := ('x' || left(md5(convert_to(shape_json, 'UTF8')), 15))::bit(60)::bigint;
        INSERT INTO ${shapes} (shape_id, table_schema, table_name, definition)
          SELECT shape, identity[1], identity[2], shape_json
          WHERE NOT EXISTS (SELECT FROM ${shapes} WHERE shape_id = shape);
        RETURN NOT ${record};
      END $body$""";

  /**
   * SQL that adds a capture function's large objects to the options, unless they are too large for
   * jsonb.
   */
  static final String WITH_OBJECTS =
      "::jsonb || jsonb_build_object('objects', CASE WHEN pg_column_size(objects) < 250000000 THEN objects END)";

  private OutdatedTriggerFallback() {}

  /** The values for the placeholders of {@link #FUNCTION}. */
  static Map<String, String> placeholders(
      TrailNames names, PgCaptureSupport support, List<Object> context) {
    List<Sql> change = new ArrayList<>(imageKeyAndMasked("before", "old"));
    change.addAll(imageKeyAndMasked("after", "new"));
    String constants =
        "identity[1], identity[2], shape, masked_names, ARRAY(SELECT jsonb_array_elements_text(options -> 'operations')),"
            + " (options -> 'skipUnchanged')::boolean";
    LargeObjectSql objects = new LargeObjectSql(support.functions());
    String encoding = PgLayoutReader.ENCODING.formatted("col.atttypid");
    return Map.ofEntries(
        Map.entry("encoding", encoding),
        Map.entry("old_object", objects.forOutdatedTrigger("old_value::oid", "column_name")),
        Map.entry("new_object", objects.forOutdatedTrigger("new_value::oid", "column_name")),
        Map.entry("old_cut", RowImageSql.cutForKey("old_value")),
        Map.entry("new_cut", RowImageSql.cutForKey("new_value")),
        Map.entry("live_columns", PgLayoutReader.LIVE_COLUMNS),
        Map.entry("primary_key", DefinitionHash.PRIMARY_KEY),
        Map.entry("unique_keys", DefinitionHash.UNIQUE_KEYS),
        Map.entry("templates", support.rowImages().jsonSqlByEncoding(encoding, "v.v")),
        Map.entry("shapes", names.sql(TrailNames.SHAPE)),
        Map.entry("record", support.entries().recordCall(constants, change, context).text()));
  }

  private static List<Sql> imageKeyAndMasked(String row, String prefix) {
    return Stream.of(
            "'{' || array_to_string(%s_row, ',') || '}'",
            "'[' || array_to_string(%s_key, ',', 'null') || ']'", "%s_masked::text")
        .map(
            value ->
                Sql.of(
                    "\n    CASE WHEN num_nulls(",
                    row,
                    ") = 0 THEN ",
                    value.formatted(prefix),
                    " END"))
        .toList();
  }

  /** The table's audit options as JSON, for the function's parameter {@code options}. */
  static String options(AuditedTable table, boolean followsPrimaryKey) {
    Map<String, Object> columns = new LinkedHashMap<>();
    table.layout().columns().forEach(column -> columns.put(column.name(), "excluded"));
    table.recorded().forEach(column -> columns.put(column.name(), "recorded"));
    table.masked().forEach(column -> columns.put(column.name(), "masked"));
    Map<String, Object> options = new LinkedHashMap<>();
    options.put("columns", columns);
    options.put("key", table.keyless() ? List.of() : Column.names(table.key()));
    options.put("followsPrimaryKey", followsPrimaryKey);
    options.put("operations", PgEntrySql.operations(table.changes()));
    options.put("skipUnchanged", table.skipUnchanged());
    options.put("recordsNewColumns", table.recordsNewColumns());
    return Json.write(options);
  }
}
