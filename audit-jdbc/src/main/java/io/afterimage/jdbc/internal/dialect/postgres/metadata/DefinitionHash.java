package io.afterimage.jdbc.internal.dialect.postgres.metadata;

import io.afterimage.jdbc.internal.catalog.TableLayout;

/**
 * SQL for the hash by which a capture function notices that its table has been altered.
 *
 * <p>The hash has two parts. {@link #PORTABLE} is the same in every copy of a schema, so an
 * installation script can contain it. {@link #TYPES} covers the oids of the columns' types: a
 * session's cached plans depend on those, and a type can be replaced by another of the same name.
 */
public final class DefinitionHash {
  /**
   * The names of the primary key's columns of {@code pg_class c}, in order. A key that has been
   * dropped since the transaction's snapshot is ignored.
   */
  public static final String PRIMARY_KEY =
      """
      ARRAY(SELECT (pg_identify_object_as_address(c.tableoid, c.oid, part.number)).object_names[3]
        FROM pg_constraint k, unnest(k.conkey) WITH ORDINALITY part (number, place)
        WHERE k.conrelid = c.oid AND k.contype = 'p' AND pg_describe_object(k.tableoid, k.oid, 0) IS NOT NULL
        ORDER BY part.place)""";

  /**
   * A query for the column names of each unique key of {@code pg_class c}, in the order of {@link
   * TableLayout#candidateKeys}. It has no rows if the table has a primary key.
   */
  public static final String UNIQUE_KEYS =
      """
      SELECT names FROM (%s) u, LATERAL (SELECT ARRAY(
          SELECT (pg_identify_object_as_address(c.tableoid, c.oid, part.number)).object_names[3]
          FROM unnest(u.numbers) WITH ORDINALITY part (number, place) ORDER BY part.place)) n (names)
        WHERE NOT %s ORDER BY cardinality(names), array_to_string(names, ', ') || ']' COLLATE "C\""""
          .formatted(PgLayoutReader.UNIQUE_KEYS, PgLayoutReader.HAS_PRIMARY_KEY);

  /**
   * The hash of the name, the columns and the keys of {@code pg_class c}. The text before the space
   * must not change: running instances of format 1 compare it, and would replace the function.
   */
  public static final String PORTABLE =
      """
      md5(concat((pg_identify_object_as_address(c.tableoid, c.oid, 0)).object_names,
        ARRAY(SELECT concat(live.name, ':', (SELECT typname FROM pg_type WHERE oid = a.atttypid), ':', a.atttypmod)
          FROM %s ORDER BY live.number))) || ' ' || md5((%s
          || ARRAY(SELECT names::text FROM (%s) k))::text)"""
          .formatted(PgLayoutReader.LIVE_COLUMNS, PRIMARY_KEY, UNIQUE_KEYS);

  /**
   * The hash of the column types' oids of {@code pg_class c}. It does not depend on the search
   * path.
   */
  public static final String TYPES =
      """
      pg_catalog.md5(ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)::pg_catalog.text)""";

  /** Both parts, for {@code pg_class c}. */
  static final String WHOLE = PORTABLE + " || " + TYPES;

  /**
   * The body of a function that returns both parts for the table {@code relation} as it is now,
   * whatever the snapshot.
   */
  public static final String FUNCTION_BODY =
      """
      DECLARE
        portable text;
        types text;
      BEGIN
        SELECT %s, (SELECT string_agg(format('pg_typeof((NULL::%%s).%%I)', c.oid::regclass, live.name), ', ' ORDER BY live.number)
          FROM %s) INTO portable, types FROM pg_class c WHERE c.oid = relation;
        EXECUTE format('SELECT ARRAY[%%s]::oid[]::text', types) INTO types;
        RETURN portable || md5(types);
      END"""
          .formatted(PORTABLE, PgLayoutReader.LIVE_COLUMNS);

  private DefinitionHash() {}
}
