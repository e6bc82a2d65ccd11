-- Format 1, as StoredFormatTest describes it. Do not edit.
SET check_function_bodies = false;
CREATE SCHEMA audit_log_triggers;
CREATE FUNCTION audit_log_triggers.capture_8e63fb1167d9b0f8(root regclass, change text, before anyelement, after anyelement) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  IF change = 'INSERT' THEN
    before := NULL;
  ELSIF change = 'DELETE' THEN
    after := NULL;
  END IF;
  IF root = '332233'::regclass AND "audit_log_triggers".has_columns('332233'::regclass, '30f555df08b101f0a81fc16114e0693e') THEN
    RETURN NOT "public"."audit_log_record"('public'::text, 'customer'::text, CASE WHEN true THEN 385870850499623657::bigint END, ARRAY['card']::text[], NULL::text[], false, (
      CASE WHEN num_nulls(before) = 0 THEN (pg_catalog.format('{"id":%s,"name":%s}', coalesce(before."id"::text, 'null'), coalesce(pg_catalog.to_json(before."name"), 'null'))) END)::json, (
      CASE WHEN num_nulls(before) = 0 THEN (pg_catalog.format('[%s]', coalesce(before."id"::text, 'null'))) END)::text, (
      CASE WHEN num_nulls(before) = 0 THEN ARRAY[pg_catalog.to_json(before."card")::text]::text END)::text, (
      CASE WHEN num_nulls(after) = 0 THEN (pg_catalog.format('{"id":%s,"name":%s}', coalesce(after."id"::text, 'null'), coalesce(pg_catalog.to_json(after."name"), 'null'))) END)::json, (
      CASE WHEN num_nulls(after) = 0 THEN (pg_catalog.format('[%s]', coalesce(after."id"::text, 'null'))) END)::text, (
      CASE WHEN num_nulls(after) = 0 THEN ARRAY[pg_catalog.to_json(after."card")::text]::text END)::text, nullif(current_setting('afterimage.app_user', true), '')::text, nullif(current_setting('afterimage.tx_name', true), '')::text, nullif(current_setting('afterimage.tags', true), '')::json, nullif(current_setting('afterimage.job_run_id', true), '')::bigint, (extract(epoch FROM statement_timestamp()) * 1000000)::bigint);
  END IF;
  RETURN "audit_log_triggers".capture_stale(root, before, after, '332233', '{"1": "id", "2": "name", "3": "card"}', '{"columns":{"id":"recorded","name":"recorded","card":"masked"},"key":["id"],"operations":["INSERT","UPDATE","DELETE"],"skipUnchanged":false,"recordsNewColumns":false}');
END $$;
CREATE FUNCTION audit_log_triggers.capture_stale(root regclass, before anyelement, after anyelement, made_for oid, numbers jsonb, options jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $_$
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
  old_key text[] := array_fill(NULL::text, ARRAY[jsonb_array_length(options -> 'key')]);
  new_key text[] := old_key;
  key_names text[] := old_key;
  masked_names text[];
  old_masked text[];
  new_masked text[];
  columns json[];
  shape_json text;
  shape bigint;
BEGIN
  FOR col IN SELECT live.number, live.name, a.atttypid, a.atttypmod, (SELECT pg_get_expr(adbin, adrelid)
      FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum AND a.attgenerated = 'v') AS virtual
    FROM pg_class c, LATERAL (SELECT * FROM (SELECT n, (pg_identify_object_as_address(c.tableoid, c.oid, n)).object_names[3]
  FROM generate_series(1, CASE WHEN pg_describe_object(c.tableoid, c.oid, c.relnatts + 1) IS NULL
    THEN c.relnatts ELSE 1600 END) n
  WHERE has_column_privilege(c.oid, n::int2, 'SELECT') IS NOT NULL) live (number, name)
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = live.number) a, LATERAL (SELECT a.number, a.name) live
    WHERE c.oid = root ORDER BY 1
  LOOP
    IF col.atttypid IS NULL THEN
      EXECUTE format('SELECT pg_typeof((NULL::%s).%I)::oid', root, col.name) INTO col.atttypid;
    END IF;
    -- In a restored copy of the table the numbers may have shifted.
    was := CASE WHEN root = made_for THEN numbers ->> col.number::text ELSE col.name END;
    place := (SELECT min(k.place) FROM jsonb_array_elements_text(options -> 'key') WITH ORDINALITY k (name, place)
      WHERE k.name = was);
    audit := CASE
      WHEN place IS NOT NULL THEN 'recorded'
      WHEN options -> 'columns' ->> was = 'masked' OR options -> 'columns' ->> col.name = 'masked' THEN 'masked'
      WHEN options -> 'columns' ->> was = 'excluded' THEN 'excluded'
      WHEN was = col.name AND options -> 'columns' ->> was = 'recorded' THEN 'recorded'
      WHEN (options -> 'recordsNewColumns')::boolean THEN 'recorded'
      ELSE 'masked' END;
    columns := columns || json_build_object('name', col.name, 'type', format_type(col.atttypid, col.atttypmod), 'audit', audit);
    CONTINUE WHEN audit = 'excluded';
    value := format('SELECT %s FROM (SELECT %s FROM (SELECT ($1).*) r) v (v)', CASE (WITH RECURSIVE base AS (SELECT * FROM pg_type WHERE oid = col.atttypid
  UNION ALL SELECT t.* FROM base JOIN pg_type t ON t.oid = base.typbasetype)
SELECT CASE WHEN typtype = 'e' THEN 'enum' WHEN typnamespace = 'pg_catalog'::regnamespace
  THEN typname::text END FROM base WHERE typbasetype = 0) WHEN 'int2' THEN 'v.v::text::text'
    WHEN 'int4' THEN 'v.v::text::text'
    WHEN 'int8' THEN 'v.v::text::text'
    WHEN 'oid' THEN 'v.v::text::text'
    WHEN 'bool' THEN 'v.v::text::text'
    WHEN 'numeric' THEN 'pg_catalog.to_json(v.v)::text'
    WHEN 'text' THEN 'pg_catalog.to_json(v.v)::text'
    WHEN 'varchar' THEN 'pg_catalog.to_json(v.v)::text'
    WHEN 'bpchar' THEN 'pg_catalog.to_json(v.v)::text'
    WHEN 'name' THEN 'pg_catalog.to_json(v.v)::text'
    WHEN 'uuid' THEN 'pg_catalog.to_json(v.v)::text'
    WHEN 'time' THEN 'pg_catalog.to_json(v.v)::text'
    WHEN 'timetz' THEN 'pg_catalog.to_json(v.v)::text'
    WHEN 'json' THEN 'pg_catalog.to_json(v.v::text COLLATE "C")::text'
    WHEN 'jsonb' THEN 'pg_catalog.to_json(v.v::text COLLATE "C")::text'
    WHEN 'enum' THEN 'pg_catalog.to_json(v.v::text COLLATE "C")::text'
    WHEN '_int2' THEN 'pg_catalog.to_json(v.v::text COLLATE "C")::text'
    WHEN '_int4' THEN 'pg_catalog.to_json(v.v::text COLLATE "C")::text'
    WHEN '_int8' THEN 'pg_catalog.to_json(v.v::text COLLATE "C")::text'
    WHEN '_numeric' THEN 'pg_catalog.to_json(v.v::text COLLATE "C")::text'
    WHEN '_text' THEN 'pg_catalog.to_json(v.v::text COLLATE "C")::text'
    WHEN '_varchar' THEN 'pg_catalog.to_json(v.v::text COLLATE "C")::text'
    WHEN '_uuid' THEN 'pg_catalog.to_json(v.v::text COLLATE "C")::text'
    WHEN 'float4' THEN 'CASE WHEN current_setting(''extra_float_digits'')::int > 0 OR v.v IN (''NaN'', ''Infinity'', ''-Infinity'') THEN pg_catalog.to_json(v.v)::text ELSE "public"."audit_log_text"(v.v::float4) END::text'
    WHEN 'float8' THEN 'CASE WHEN current_setting(''extra_float_digits'')::int > 0 OR v.v IN (''NaN'', ''Infinity'', ''-Infinity'') THEN pg_catalog.to_json(v.v)::text ELSE "public"."audit_log_text"(v.v::float8) END::text'
    WHEN 'money' THEN 'translate("public"."audit_log_text"(v.v), ''$,'', '''')::text'
    WHEN 'bytea' THEN E'(E''"\\\\\\\\x'' || encode(v.v, ''hex'') || ''"'')::text'
    WHEN 'date' THEN 'CASE WHEN v.v < ''0001-01-01'' OR v.v >= ''10000-01-01'' THEN "public"."audit_log_iso"(pg_catalog.to_json(v.v)::text, '''') ELSE pg_catalog.to_json(v.v)::text END::text'
    WHEN 'timestamp' THEN 'CASE WHEN v.v < ''0001-01-01'' OR v.v >= ''10000-01-01'' THEN "public"."audit_log_iso"(pg_catalog.to_json(v.v)::text, '''') ELSE pg_catalog.to_json(v.v)::text END::text'
    WHEN 'timestamptz' THEN 'CASE WHEN (v.v AT TIME ZONE ''UTC'') < ''0001-01-01'' OR (v.v AT TIME ZONE ''UTC'') >= ''10000-01-01'' THEN "public"."audit_log_iso"(pg_catalog.to_json((v.v AT TIME ZONE ''UTC''))::text, ''Z'') ELSE (left(pg_catalog.to_json((v.v AT TIME ZONE ''UTC''))::text, -1) || ''Z"'') END::text'
    ELSE 'pg_catalog.to_json("public"."audit_log_text"(v.v))::text' END,
      coalesce('(' || col.virtual || ')::' || format_type(col.atttypid, col.atttypmod), quote_ident(col.name)));
    EXECUTE value INTO old_value USING before;
    EXECUTE value INTO new_value USING after;
    IF audit = 'masked' THEN
      masked_names := masked_names || col.name;
      old_masked := array_append(old_masked, old_value);
      new_masked := array_append(new_masked, new_value);
    ELSE
      old_row := old_row || (to_json(col.name)::text || ':' || coalesce(old_value, 'null'));
      new_row := new_row || (to_json(col.name)::text || ':' || coalesce(new_value, 'null'));
    END IF;
    IF place IS NOT NULL THEN
      key_names[place] := col.name;
      old_key[place] := old_value;
      new_key[place] := new_value;
    END IF;
  END LOOP;
  shape_json := json_build_object('schema', identity[1], 'table', identity[2], 'columns', columns,
    'key', key_names, 'operations', options -> 'operations', 'skipUnchanged', options -> 'skipUnchanged');
  shape := ('x' || left(md5(convert_to(shape_json, 'UTF8')), 15))::bit(60)::bigint;
  INSERT INTO "public"."audit_log_shape" (shape_id, table_schema, table_name, definition)
    SELECT shape, identity[1], identity[2], shape_json
    WHERE NOT EXISTS (SELECT FROM "public"."audit_log_shape" WHERE shape_id = shape);
  RETURN NOT "public"."audit_log_record"(identity[1], identity[2], shape, masked_names, ARRAY(SELECT jsonb_array_elements_text(options -> 'operations')), (options -> 'skipUnchanged')::boolean, (
    CASE WHEN num_nulls(before) = 0 THEN '{' || array_to_string(old_row, ',') || '}' END)::json, (
    CASE WHEN num_nulls(before) = 0 THEN '[' || array_to_string(old_key, ',', 'null') || ']' END)::text, (
    CASE WHEN num_nulls(before) = 0 THEN old_masked::text END)::text, (
    CASE WHEN num_nulls(after) = 0 THEN '{' || array_to_string(new_row, ',') || '}' END)::json, (
    CASE WHEN num_nulls(after) = 0 THEN '[' || array_to_string(new_key, ',', 'null') || ']' END)::text, (
    CASE WHEN num_nulls(after) = 0 THEN new_masked::text END)::text, nullif(current_setting('afterimage.app_user', true), '')::text, nullif(current_setting('afterimage.tx_name', true), '')::text, nullif(current_setting('afterimage.tags', true), '')::json, nullif(current_setting('afterimage.job_run_id', true), '')::bigint, (extract(epoch FROM statement_timestamp()) * 1000000)::bigint);
END $_$;
CREATE FUNCTION audit_log_triggers.columns_hash(relation oid) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN (SELECT md5(concat((pg_identify_object_as_address(c.tableoid, c.oid, 0)).object_names,
  ARRAY(SELECT concat(live.name, ':', (SELECT typname FROM pg_type WHERE oid = a.atttypid), ':', a.atttypmod)
    FROM (SELECT n, (pg_identify_object_as_address(c.tableoid, c.oid, n)).object_names[3]
  FROM generate_series(1, CASE WHEN pg_describe_object(c.tableoid, c.oid, c.relnatts + 1) IS NULL
    THEN c.relnatts ELSE 1600 END) n
  WHERE has_column_privilege(c.oid, n::int2, 'SELECT') IS NOT NULL) live (number, name)
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = live.number ORDER BY live.number))) FROM pg_class c WHERE c.oid = relation);
END $$;
CREATE FUNCTION audit_log_triggers.has_columns(relation regclass, hash text) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
  -- Declared immutable so that it runs once, and again only after DDL on the table.
  RETURN "audit_log_triggers".columns_hash(relation) = hash;
END $$;
CREATE FUNCTION audit_log_triggers.is_leaf(relation oid) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
  RETURN EXISTS (SELECT FROM pg_catalog.pg_partition_tree(relation) WHERE level = 0 AND isleaf);
END $$;
CREATE FUNCTION audit_log_triggers.never() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN NULL;
END $$;
CREATE FUNCTION audit_log_triggers.truncating(root regclass, truncated regclass, capture text) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET row_security TO 'off'
    AS $_$
DECLARE
  leaf regclass;
BEGIN
  -- A partition keeps this trigger when it is detached.
  IF NOT EXISTS (WITH RECURSIVE up (id) AS (SELECT truncated::oid
      UNION SELECT inhparent FROM pg_inherits JOIN up ON inhrelid = id) SELECT FROM up WHERE id = root) THEN
    RETURN false;
  ELSIF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
    RAISE 'Afterimage refuses to truncate %: rows newer than the snapshot would get no entry', root
      USING ERRCODE = '0A000', HINT = 'Use READ COMMITTED, or DELETE.';
  END IF;
  -- Its own rows, and those of partitions that are too new to have a trigger.
  FOR leaf IN SELECT truncated FROM pg_class WHERE oid = truncated AND relkind = 'r'
    UNION ALL SELECT relid FROM pg_partition_tree(truncated) p WHERE isleaf AND level > 0 AND truncated = (
      SELECT a.id FROM pg_partition_ancestors(p.relid) WITH ORDINALITY a (id, place)
      JOIN pg_trigger ON tgrelid = a.id AND tgname = 'audit_log_truncate' AND tgenabled IN ('O', 'A')
      ORDER BY place LIMIT 1)
  LOOP
    EXECUTE format('SELECT count(%s.%I($1, ''DELETE'', t.*, t.*)) FROM ONLY %s t', '"audit_log_triggers"', capture, leaf) USING root;
  END LOOP;
  RETURN false;
END $_$;
CREATE FUNCTION public.audit_log_drain() RETURNS TABLE(source integer, relation oid, before tid, after tid, doomed boolean, old_row text, old_key text, old_masked text)
    LANGUAGE plpgsql
    AS $$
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
END $$;
CREATE FUNCTION public.audit_log_era(moment text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
SELECT CASE WHEN moment >= '0001' COLLATE "C" OR moment = '-infinity' THEN moment
  WHEN left(moment, 1) = '+' THEN substr(moment, 2)
  ELSE to_char(1 - substring(moment FROM '^-?[0-9]+')::int, 'FM9990000') || substring(moment FROM '^-?[0-9]+(.*)') || ' BC' END
$$;
CREATE FUNCTION public.audit_log_far_years(image json, moments text[]) RETURNS json
    LANGUAGE plpgsql IMMUTABLE STRICT
    AS $$
BEGIN
  RETURN (SELECT '{' || string_agg(pg_catalog.to_json(key)::text || ':'
      || CASE WHEN key = ANY (moments) THEN "public"."audit_log_iso"(value::text, '') ELSE value::text END, ',' ORDER BY ordinality) || '}'
    FROM json_each(image) WITH ORDINALITY);
END $$;
CREATE FUNCTION public.audit_log_feed_7f6bb4bff2613450(e record, place bigint) RETURNS void
    LANGUAGE plpgsql
    AS $_$
BEGIN
  IF e.operation IN ('DELETE')
      AND ((e.table_name ~ '^[bB][oO][oO][kK]$')) THEN
    INSERT INTO "public"."audit_log_queue" (entry_id, subscription, part, lane, old_lane, priority, enqueued_at) VALUES (e.id, 'warehouse', 0, ('x' || LEFT(MD5(CONCAT(e.table_schema, '.', e.table_name, e.row_key)), 15))::bit(60)::bigint, CASE WHEN e.old_row_key IS NOT NULL THEN ('x' || LEFT(MD5(CONCAT(e.table_schema, '.', e.table_name, e.old_row_key)), 15))::bit(60)::bigint END, 0, e.changed_at);
    IF e.old_row_key IS NOT NULL THEN INSERT INTO "public"."audit_log_queue" (entry_id, subscription, part, lane, old_lane, priority, enqueued_at) VALUES (e.id, 'warehouse', 1, ('x' || LEFT(MD5(CONCAT(e.table_schema, '.', e.table_name, e.old_row_key)), 15))::bit(60)::bigint, CASE WHEN e.old_row_key IS NOT NULL THEN ('x' || LEFT(MD5(CONCAT(e.table_schema, '.', e.table_name, e.old_row_key)), 15))::bit(60)::bigint END, 0, e.changed_at); END IF;
  END IF;
END$_$;
CREATE FUNCTION public.audit_log_feed_e2c02fe7de4e2905(e record, place bigint) RETURNS void
    LANGUAGE plpgsql
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'iso_8601'
    SET lc_monetary TO 'C'
    SET xmloption TO 'content'
    SET array_nulls TO 'on'
    AS $_$
#variable_conflict use_variable
DECLARE side text; image json; overflow json;
BEGIN
  FOREACH side IN ARRAY CASE e.operation WHEN 'UPDATE' THEN ARRAY['OLD', 'NEW']::text[]
      WHEN 'DELETE' THEN ARRAY['OLD'] WHEN 'INSERT' THEN ARRAY['NEW'] ELSE '{}' END LOOP
    image := CASE side WHEN 'OLD' THEN e.old_row ELSE e.new_row END;
    IF e.shape_id <> 523829382960934341 THEN
      SELECT * INTO image, overflow FROM "public"."audit_log_split"(image, ARRAY[]::text[], ARRAY['id', 'price', 'published', 'title']::text[], ARRAY['SELECT pg_catalog.to_json(t.v)::text FROM (SELECT $1::integer) t (v)', 'SELECT pg_catalog.to_json(t.v)::text FROM (SELECT $1::numeric(6,2)) t (v)', 'SELECT CASE WHEN t.v < ''0001-01-01'' OR t.v >= ''10000-01-01'' THEN "public"."audit_log_iso"(pg_catalog.to_json(t.v)::text, '''') ELSE pg_catalog.to_json(t.v)::text END::text FROM (SELECT "public"."audit_log_era"($1)::date) t (v)', 'SELECT pg_catalog.to_json(t.v)::text FROM (SELECT $1::character varying(40)) t (v)']::text[]);
    END IF;
    INSERT INTO "public"."book_changes" ("entry_id$", "operation$", "value_type$", "overflow$", "app_user$", "changed_at$", "tx_id$", "id", "price", "published", "title")
    SELECT e.id, e.operation, side, overflow, e.app_user, e.changed_at, e.tx_id, r."id"::integer, r."price"::numeric(6,2), "public"."audit_log_era"(r."published")::date, r."title"::character varying(40) FROM json_to_record(image) r ("id" text, "price" text, "published" text, "title" text);
  END LOOP;
END
$_$;
CREATE FUNCTION public.audit_log_feeds() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE place bigint := set_config('afterimage.order_d9a1ded',
  (coalesce(nullif(current_setting('afterimage.order_d9a1ded', true), ''), '0')::bigint + 1)::text, true);
BEGIN
  IF true THEN PERFORM public.audit_log_feed_7f6bb4bff2613450(NEW, place); END IF;
  IF NEW.table_name = 'book' AND NEW.table_schema = 'public' THEN PERFORM public.audit_log_feed_e2c02fe7de4e2905(NEW, place); END IF;
  RETURN NEW;
END$$;
CREATE FUNCTION public.audit_log_fingerprint(relation oid) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
  RETURN (SELECT md5(concat_ws('|', (pg_identify_object_as_address(c.tableoid, c.oid, 0)).object_names,
  c.relispartition, row_security_active(c.oid),
  ARRAY(SELECT concat_ws(':', live.number, live.name, a.atttypid, a.atttypmod, a.attgenerated)
    FROM (SELECT n, (pg_identify_object_as_address(c.tableoid, c.oid, n)).object_names[3]
  FROM generate_series(1, CASE WHEN pg_describe_object(c.tableoid, c.oid, c.relnatts + 1) IS NULL
    THEN c.relnatts ELSE 1600 END) n
  WHERE has_column_privilege(c.oid, n::int2, 'SELECT') IS NOT NULL) live (number, name)
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = live.number ORDER BY live.number),
  ARRAY(SELECT concat(oid, tgenabled, tgfoid) FROM pg_trigger WHERE tgrelid = c.oid ORDER BY oid),
  ARRAY(SELECT concat(oid, ':', xmin) FROM pg_rewrite WHERE ev_class = c.oid ORDER BY oid),
  ARRAY(SELECT concat(oid, ':', xmin) FROM pg_policy WHERE polrelid = c.oid ORDER BY oid),
  ARRAY(SELECT conkey::text FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'))) FROM pg_class c WHERE c.oid = relation);
END $$;
CREATE FUNCTION public.audit_log_guard(named regclass, expected oid, fingerprint text) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
  -- Declared immutable so that it runs when a statement is planned, and not again until DDL
  -- on the table, or another search path, makes the server plan it anew.
  IF named::oid <> expected OR "public"."audit_log_fingerprint"(expected) IS DISTINCT FROM fingerprint THEN
    RAISE 'Afterimage: the definition of % has changed', named USING ERRCODE = 'AI001';
  END IF;
  RETURN true;
END $$;
CREATE FUNCTION public.audit_log_iso(moment text, zone text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT
    AS $_$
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
END $_$;
CREATE FUNCTION public.audit_log_masked(names text[], before text[], after text[]) RETURNS json
    LANGUAGE plpgsql IMMUTABLE
    AS $$
DECLARE
  members text[];
BEGIN
  FOR i IN 1 .. cardinality(names) LOOP
    members[i] := pg_catalog.to_json(names[i])::text || ':'
      || (before IS NULL OR after IS NULL OR before[i] IS DISTINCT FROM after[i])::text;
  END LOOP;
  RETURN '{' || array_to_string(members, ',') || '}';
END $$;
CREATE FUNCTION public.audit_log_owns_lastval() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN lastval() = currval('"public"."audit_log_id_seq"') OR lastval() = currval('"public"."audit_log_tx_seq"');
EXCEPTION WHEN object_not_in_prerequisite_state THEN
  RETURN false;
END $$;
CREATE FUNCTION public.audit_log_record(text, text, bigint, text[], text[], boolean, json, text, text, json, text, text, text, text, json, bigint, bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $_$
<<e>> DECLARE
  table_schema ALIAS FOR $1;
  table_name ALIAS FOR $2;
  shape_id ALIAS FOR $3;
  masked_names ALIAS FOR $4;
  operations ALIAS FOR $5;
  skip_unchanged ALIAS FOR $6;
  old_row ALIAS FOR $7;
  old_key ALIAS FOR $8;
  old_masked ALIAS FOR $9;
  new_row ALIAS FOR $10;
  new_key ALIAS FOR $11;
  new_masked ALIAS FOR $12;
BEGIN
  IF ((e.operations IS NULL OR CASE WHEN e.old_key IS NULL THEN 'INSERT' WHEN e.new_key IS NULL THEN 'DELETE' ELSE 'UPDATE' END = ANY (e.operations)) AND (NOT e.skip_unchanged OR e.old_row::text IS DISTINCT FROM e.new_row::text OR e.old_masked IS DISTINCT FROM e.new_masked)) THEN
    DECLARE
      its_row_key text := coalesce(e.new_key, e.old_key);
      its_old_row_key text := CASE WHEN e.old_key <> e.new_key THEN e.old_key END;
      its_operation text := CASE WHEN e.old_key IS NULL THEN 'INSERT' WHEN e.new_key IS NULL THEN 'DELETE' ELSE 'UPDATE' END;
      its_old_row json := e.old_row::json;
      its_new_row json := e.new_row::json;
      its_masked_columns json := CASE WHEN e.masked_names IS NOT NULL THEN "public"."audit_log_masked"(e.masked_names, e.old_masked::text[], e.new_masked::text[]) END;
      its_tx_id bigint := coalesce(nullif(current_setting('afterimage.tx_d9a1ded', true), ''),
    set_config('afterimage.tx_d9a1ded', nextval('"public"."audit_log_tx_seq"')::text, true))::bigint;
    BEGIN
      INSERT INTO "public"."audit_log" (app_user, tx_name, tags, job_run_id, statement_id, table_schema, table_name, shape_id, row_key, old_row_key, operation, old_row, new_row, masked_columns, tx_id)
      VALUES ($13, $14, $15, $16, $17, $1, $2, $3, its_row_key, its_old_row_key, its_operation, its_old_row, its_new_row, its_masked_columns, its_tx_id);
    END;
  END IF;
  RETURN true;
END $_$;
CREATE FUNCTION public.audit_log_refuse(cause text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  RAISE USING MESSAGE = cause, ERRCODE = 'AI002';
END $$;
CREATE FUNCTION public.audit_log_split(image json, wanted text[], columns text[], trials text[], OUT fitting json, OUT overflow json) RETURNS record
    LANGUAGE plpgsql
    AS $$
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
END $$;
CREATE FUNCTION public.audit_log_text(anyelement) RETURNS text
    LANGUAGE plpgsql STABLE STRICT
    SET "DateStyle" TO 'ISO, YMD'
    SET "TimeZone" TO 'UTC'
    SET "IntervalStyle" TO 'iso_8601'
    SET extra_float_digits TO '1'
    SET bytea_output TO 'hex'
    SET lc_monetary TO 'C'
    SET search_path TO 'pg_catalog'
    SET quote_all_identifiers TO 'off'
    AS $_$
BEGIN
  RETURN format('%s', $1);
END $_$;
CREATE FUNCTION public.audit_log_walk(seeds text[], lock_query text, one_level boolean, image_query text) RETURNS boolean
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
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
END $$;
CREATE SEQUENCE public.audit_log_id_seq
    START WITH 1000001
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE SEQUENCE public.audit_log_tx_seq
    START WITH 1000000001
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE public.audit_log (
    id bigint DEFAULT nextval('public.audit_log_id_seq'::regclass) NOT NULL,
    tx_id bigint DEFAULT (COALESCE(NULLIF(current_setting('afterimage.tx_d9a1ded'::text, true), ''::text), set_config('afterimage.tx_d9a1ded'::text, (nextval('public.audit_log_tx_seq'::regclass))::text, true)))::bigint NOT NULL,
    statement_id bigint NOT NULL,
    changed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    shape_id bigint NOT NULL,
    job_run_id bigint,
    tx_name text,
    table_schema text NOT NULL COLLATE pg_catalog."C",
    table_name text NOT NULL COLLATE pg_catalog."C",
    row_key text NOT NULL COLLATE pg_catalog."C",
    old_row_key text COLLATE pg_catalog."C",
    operation text NOT NULL,
    old_row json,
    new_row json,
    masked_columns json,
    app_user text,
    db_user text DEFAULT SESSION_USER NOT NULL,
    tags json
);
CREATE TABLE public.audit_log_event (
    id bigint DEFAULT nextval('public.audit_log_id_seq'::regclass) NOT NULL,
    occurred_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    kind text NOT NULL,
    table_schema text,
    table_name text,
    detail text NOT NULL,
    app_user text,
    db_user text DEFAULT SESSION_USER NOT NULL,
    tx_name text,
    tags text,
    pause_id bigint
);
CREATE TABLE public.audit_log_feed (
    feed_id text NOT NULL,
    kind text NOT NULL,
    table_schema text,
    table_name text,
    definition text NOT NULL
);
CREATE TABLE public.audit_log_format (
    version integer NOT NULL
);
CREATE TABLE public.audit_log_job (
    id bigint NOT NULL,
    name text NOT NULL,
    parent_id bigint,
    app_user text,
    started_at timestamp(6) with time zone NOT NULL,
    ended_at timestamp(6) with time zone,
    elapsed_ms bigint NOT NULL,
    status text NOT NULL,
    rows_inserted bigint,
    rows_updated bigint,
    rows_deleted bigint,
    rows_merged bigint,
    error text,
    seen_at timestamp(6) with time zone NOT NULL,
    alive_until timestamp(6) with time zone NOT NULL,
    db_session bigint NOT NULL
);
CREATE TABLE public.audit_log_queue (
    entry_id bigint NOT NULL,
    subscription text NOT NULL,
    part smallint NOT NULL,
    lane bigint NOT NULL,
    old_lane bigint,
    priority integer NOT NULL,
    enqueued_at timestamp(6) with time zone NOT NULL,
    state text DEFAULT 'READY'::text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    claim bigint,
    held_until timestamp(6) with time zone,
    error text,
    snapshot_of text,
    snapshot_key text,
    snapshot_row text
);
CREATE TABLE public.audit_log_seal (
    seal_number bigint NOT NULL,
    sealed_at timestamp(6) with time zone NOT NULL,
    first_id bigint,
    last_id bigint,
    note text NOT NULL,
    members text NOT NULL,
    salts text NOT NULL,
    previous_hash text NOT NULL,
    hash text NOT NULL,
    proof text NOT NULL
);
CREATE TABLE public.audit_log_shape (
    shape_id bigint NOT NULL,
    recorded_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    table_schema text NOT NULL,
    table_name text NOT NULL,
    definition text NOT NULL
);
CREATE TABLE public.audit_log_subscription (
    name text NOT NULL,
    snapshot_pending smallint NOT NULL
);
CREATE TABLE public.book (
    id integer NOT NULL,
    title character varying(40),
    price numeric(6,2),
    published date
);
CREATE TABLE public.book_changes (
    "entry_id$" bigint,
    "operation$" text,
    "value_type$" text,
    "overflow$" json,
    "app_user$" text,
    "changed_at$" timestamp(6) with time zone,
    "tx_id$" bigint,
    id integer,
    title character varying(40),
    price numeric(6,2),
    published date
);
CREATE TABLE public.customer (
    id integer NOT NULL,
    name character varying(40),
    card character varying(20)
);
INSERT INTO public.audit_log VALUES (1000002, 1000000001, 1000000001, '2026-12-31 11:10:53.281821+00', 523829382960934341, NULL, NULL, 'public', 'book', '[1]', NULL, 'SNAPSHOT', NULL, '{"id":1,"title":"Dune","price":12.50,"published":"1965-08-01"}', NULL, NULL, 'postgres', NULL);
INSERT INTO public.audit_log VALUES (1000004, 1000000002, 4293927456178756610, '2026-12-31 11:10:53.349395+00', 523829382960934341, 3772179710298604838, 'stock', 'public', 'book', '[2]', NULL, 'INSERT', NULL, '{"id":2,"title":"Emma","price":null,"published":null}', NULL, 'alice', 'postgres', '{"ticket":"T-17"}');
INSERT INTO public.audit_log VALUES (1000005, 1000000003, 4293927456178756611, '2026-12-31 11:10:53.363649+00', 523829382960934341, NULL, 'stock', 'public', 'book', '[1]', NULL, 'UPDATE', '{"id":1,"title":"Dune","price":12.50,"published":"1965-08-01"}', '{"id":1,"title":"Dune","price":10.00,"published":"1965-08-01"}', NULL, 'alice', 'postgres', '{"ticket":"T-17"}');
INSERT INTO public.audit_log VALUES (1000006, 1000000004, 4293927456178756612, '2026-12-31 11:10:53.366712+00', 523829382960934341, NULL, 'stock', 'public', 'book', '[3]', '[2]', 'UPDATE', '{"id":2,"title":"Emma","price":null,"published":null}', '{"id":3,"title":"Emma","price":null,"published":null}', NULL, 'alice', 'postgres', '{"ticket":"T-17"}');
INSERT INTO public.audit_log VALUES (1000007, 1000000005, 4293927456178756613, '2026-12-31 11:10:53.36934+00', 523829382960934341, NULL, 'stock', 'public', 'book', '[3]', NULL, 'DELETE', '{"id":3,"title":"Emma","price":null,"published":null}', NULL, NULL, 'alice', 'postgres', '{"ticket":"T-17"}');
INSERT INTO public.audit_log VALUES (1000008, 1000000006, 1798715453374577, '2026-12-31 11:10:53.376156+00', 385870850499623657, NULL, 'stock', 'public', 'customer', '[7]', NULL, 'INSERT', NULL, '{"id":7,"name":"Ann"}', '{"card":true}', 'alice', 'postgres', '{"ticket":"T-17"}');
INSERT INTO public.audit_log_event VALUES (1000001, '2026-12-31 11:10:53.242159+00', 'CONFIGURATION', NULL, NULL, '{"tables":{"public.book":{"capture":"PROXY","shape":523829382960934341},"public.customer":{"capture":"TRIGGER","shape":385870850499623657}},"trial":false}', NULL, 'postgres', NULL, NULL, NULL);
INSERT INTO public.audit_log_event VALUES (1000003, '2026-12-31 11:10:53.287832+00', 'BASELINE', 'public', 'book', '{"began":"2026-12-31T11:10:53.273035Z","rows":1}', NULL, 'postgres', NULL, NULL, NULL);
INSERT INTO public.audit_log_feed VALUES ('7f6bb4bff2613450', 'SUBSCRIPTION', NULL, NULL, '{"name":"warehouse","by":"row","tables":[{"in":"^","name":"^[bB][oO][oO][kK]$"}],"operations":["DELETE"],"columns":[],"whenChanged":[],"images":"BOTH","priorities":[],"maxRetries":5,"retryDelayMs":1000,"maxRetryDelayMs":300000,"leaseMs":20000}');
INSERT INTO public.audit_log_feed VALUES ('e2c02fe7de4e2905', 'CHANGE_TABLE', 'public', 'book', '{"columns":{"id":"integer","price":"numeric(6,2)","published":"date","title":"character varying(40)"},"metadata":["APP_USER","CHANGED_AT","TX_ID"],"shape":523829382960934341,"source":["public","book"],"table":["public","book_changes"],"values":"BOTH","wanted":[]}');
INSERT INTO public.audit_log_format VALUES (1);
INSERT INTO public.audit_log_job VALUES (3772179710298604838, 'load', NULL, 'alice', '2026-12-31 11:10:53.291109+00', '2026-12-31 11:10:53.353242+00', 62, 'SUCCEEDED', 1, 0, 0, 0, NULL, '2026-12-31 11:10:53.35413+00', '2026-12-31 11:11:08.35413+00', 10764);
INSERT INTO public.audit_log_queue VALUES (1000007, 'warehouse', 0, 970434480922600080, NULL, 0, '2026-12-31 11:10:53.36934+00', 'READY', 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.audit_log_seal VALUES (0, '2026-12-31 11:10:53.009918+00', NULL, NULL, '-', '-', '-', '-', '-', '-');
INSERT INTO public.audit_log_seal VALUES (1, '2026-12-31 11:10:53.3942+00', 1000001, 1000008, '{"kind":"SEAL","origin":1000008,"removed":[],"settled":1000008}', '[1000001:Z4qhpRdh911bsaPMrrctArcV7aeEhpY2,1000002:p0Z3PGc4DHKn6B/Rh36Y7ToAvlYbgSUM,1000003:vQ3kPKbf/vLBOOaabbrST5MkqCTmaWmM,1000004:h3iPRvStG7BxFxH84GttSBnbP31VUxqg,1000005:2UaKFbSg8F19znrtBgyMgF/rG/O9WwQ6,1000006:j8xZ+HIZjgFWDJvB7rNZAoDUcqJLLbia,1000007:1StQaten1Z7uPWk4KqHVFFKNoShaCrac,1000008:1GXwMt72VLlVSyk2/y7QTJI7yB9uJps6]', '[Vs5ABR/+ecZ69YtbRtxsYw4Nz6n/Dyu1LYoI12vCIopL42CIPvM1oxfEGnxmK3G8f+J2Uo+Xg2OJgVmTfH/Djr2/62cdxBex+U2+dhNGmJT57eUKlmdBQWxEMsRFgKoH]', 'none', '079eb1244eee37a7c926076425301fcdb4da2d4046025c4d40b0ca61bbc7e974', '98665c20d26d482da3ceb3139eac44e7364e189e3052a91747b8a4e9b99070cc');
INSERT INTO public.audit_log_shape VALUES (523829382960934341, '2026-12-31 11:10:53.097367+00', 'public', 'book', '{"schema":"public","table":"book","columns":[{"name":"id","type":"integer","audit":"recorded"},{"name":"title","type":"character varying(40)","audit":"recorded"},{"name":"price","type":"numeric(6,2)","audit":"recorded"},{"name":"published","type":"date","audit":"recorded"}],"key":["id"],"operations":["INSERT","UPDATE","DELETE"],"skipUnchanged":false}');
INSERT INTO public.audit_log_shape VALUES (385870850499623657, '2026-12-31 11:10:53.098932+00', 'public', 'customer', '{"schema":"public","table":"customer","columns":[{"name":"id","type":"integer","audit":"recorded"},{"name":"name","type":"character varying(40)","audit":"recorded"},{"name":"card","type":"character varying(20)","audit":"masked"}],"key":["id"],"operations":["INSERT","UPDATE","DELETE"],"skipUnchanged":false}');
INSERT INTO public.audit_log_subscription VALUES ('warehouse', 0);
INSERT INTO public.book VALUES (1, 'Dune', 10.00, '1965-08-01');
INSERT INTO public.book_changes VALUES (1000004, 'INSERT', 'NEW', NULL, 'alice', '2026-12-31 11:10:53.349395+00', 1000000002, 2, 'Emma', NULL, NULL);
INSERT INTO public.book_changes VALUES (1000005, 'UPDATE', 'OLD', NULL, 'alice', '2026-12-31 11:10:53.363649+00', 1000000003, 1, 'Dune', 12.50, '1965-08-01');
INSERT INTO public.book_changes VALUES (1000005, 'UPDATE', 'NEW', NULL, 'alice', '2026-12-31 11:10:53.363649+00', 1000000003, 1, 'Dune', 10.00, '1965-08-01');
INSERT INTO public.book_changes VALUES (1000006, 'UPDATE', 'OLD', NULL, 'alice', '2026-12-31 11:10:53.366712+00', 1000000004, 2, 'Emma', NULL, NULL);
INSERT INTO public.book_changes VALUES (1000006, 'UPDATE', 'NEW', NULL, 'alice', '2026-12-31 11:10:53.366712+00', 1000000004, 3, 'Emma', NULL, NULL);
INSERT INTO public.book_changes VALUES (1000007, 'DELETE', 'OLD', NULL, 'alice', '2026-12-31 11:10:53.36934+00', 1000000005, 3, 'Emma', NULL, NULL);
INSERT INTO public.customer VALUES (7, 'Ann', '4111');
SELECT pg_catalog.setval('public.audit_log_id_seq', 1000008, true);
SELECT pg_catalog.setval('public.audit_log_tx_seq', 1000000006, true);
ALTER TABLE ONLY public.audit_log_event
    ADD CONSTRAINT audit_log_event_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.audit_log_feed
    ADD CONSTRAINT audit_log_feed_pkey PRIMARY KEY (feed_id);
ALTER TABLE ONLY public.audit_log_format
    ADD CONSTRAINT audit_log_format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.audit_log_job
    ADD CONSTRAINT audit_log_job_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.audit_log_queue
    ADD CONSTRAINT audit_log_queue_pkey PRIMARY KEY (entry_id, subscription, part);
ALTER TABLE ONLY public.audit_log_seal
    ADD CONSTRAINT audit_log_seal_pkey PRIMARY KEY (seal_number);
ALTER TABLE ONLY public.audit_log_subscription
    ADD CONSTRAINT audit_log_subscription_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.book
    ADD CONSTRAINT book_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.customer
    ADD CONSTRAINT customer_pkey PRIMARY KEY (id);
CREATE INDEX audit_log_job_run ON public.audit_log USING btree (job_run_id) WHERE (job_run_id IS NOT NULL);
CREATE INDEX audit_log_old_row ON public.audit_log USING btree (old_row_key) WHERE (old_row_key IS NOT NULL);
CREATE INDEX audit_log_queue_lane ON public.audit_log_queue USING btree (subscription, lane, entry_id);
CREATE INDEX audit_log_queue_order ON public.audit_log_queue USING btree (subscription, priority DESC, entry_id);
CREATE INDEX audit_log_row ON public.audit_log USING btree (row_key, table_name);
CREATE INDEX audit_log_seal_ids ON public.audit_log_seal USING btree (last_id, first_id);
CREATE INDEX audit_log_shape_id ON public.audit_log_shape USING btree (shape_id);
CREATE INDEX audit_log_time ON public.audit_log USING btree (changed_at);
CREATE INDEX audit_log_tx ON public.audit_log USING btree (tx_id, id);
CREATE INDEX book_changes_entry ON public.book_changes USING btree ("entry_id$");
CREATE TRIGGER audit_log_delete AFTER DELETE ON public.customer FOR EACH ROW WHEN (audit_log_triggers.capture_8e63fb1167d9b0f8('public.customer'::regclass, 'DELETE'::text, old.*, old.*)) EXECUTE FUNCTION audit_log_triggers.never('capture_8e63fb1167d9b0f8');
ALTER TABLE public.customer ENABLE ALWAYS TRIGGER audit_log_delete;
CREATE TRIGGER audit_log_feeds BEFORE INSERT ON public.audit_log FOR EACH ROW EXECUTE FUNCTION public.audit_log_feeds();
ALTER TABLE public.audit_log ENABLE ALWAYS TRIGGER audit_log_feeds;
CREATE TRIGGER audit_log_insert AFTER INSERT ON public.customer FOR EACH ROW WHEN (audit_log_triggers.capture_8e63fb1167d9b0f8('public.customer'::regclass, 'INSERT'::text, new.*, new.*)) EXECUTE FUNCTION audit_log_triggers.never('capture_8e63fb1167d9b0f8');
ALTER TABLE public.customer ENABLE ALWAYS TRIGGER audit_log_insert;
CREATE TRIGGER audit_log_truncate BEFORE TRUNCATE ON public.customer FOR EACH STATEMENT WHEN (audit_log_triggers.truncating('public.customer'::regclass, 'public.customer'::regclass, 'capture_8e63fb1167d9b0f8'::text)) EXECUTE FUNCTION audit_log_triggers.never('capture_8e63fb1167d9b0f8');
ALTER TABLE public.customer ENABLE ALWAYS TRIGGER audit_log_truncate;
CREATE TRIGGER audit_log_update AFTER UPDATE ON public.customer FOR EACH ROW WHEN (
        CASE
            WHEN (new.tableoid = old.tableoid) THEN audit_log_triggers.capture_8e63fb1167d9b0f8('public.customer'::regclass, 'UPDATE'::text, old.*, new.*)
            ELSE NULL::boolean
        END) EXECUTE FUNCTION audit_log_triggers.never('capture_8e63fb1167d9b0f8');
ALTER TABLE public.customer ENABLE ALWAYS TRIGGER audit_log_update;
REVOKE ALL ON FUNCTION public.audit_log_feeds() FROM PUBLIC;
