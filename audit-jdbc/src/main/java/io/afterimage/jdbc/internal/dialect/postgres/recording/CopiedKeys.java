package io.afterimage.jdbc.internal.dialect.postgres.recording;

import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.Sql;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Collects the unique keys of the rows that a COPY loads, so that a small COPY into a large table
 * is recorded without a scan. A condition added to the COPY appends each key to transaction-local
 * settings:
 *
 * <pre>{@code
 * COPY item FROM STDIN WHERE audit_log_note_key(json_build_array(id::text))
 * }</pre>
 *
 * <p>The keys are only a hint. A BEFORE trigger may still change a key or skip the row, and a large
 * COPY overflows the settings.
 */
public final class CopiedKeys {
  private static final String CHUNK = "'afterimage.copy_chunk'";
  private static final String KEYS = "'afterimage.copy_keys_'";
  // Each setting holds one chunk of keys. Appending copies the chunk, so chunks are small. Together
  // they hold 4 MB.
  private static final int CHUNK_BYTES = 16_384;
  private static final int MAX_CHUNKS = 256;

  /** A select list that clears the keys of an earlier COPY. */
  public static final String RESET =
      "pg_catalog.set_config(%s, '0', true), pg_catalog.set_config(pg_catalog.concat(%s, 0), '', true)"
          .formatted(CHUNK, KEYS);

  /** The definition of {@link HelperFunction#NOTE_KEY}. */
  static final String FUNCTION =
      """
      (key json) RETURNS boolean LANGUAGE plpgsql STABLE AS $body$
      -- Declared stable, because COPY inserts its rows one by one if its condition is volatile.
      DECLARE
        chunk int := pg_catalog.current_setting(%1$s);
        setting pg_catalog.text := pg_catalog.concat(%2$s, chunk);
      BEGIN
        IF chunk OPERATOR(pg_catalog.<) %3$s THEN
          IF pg_catalog.octet_length(pg_catalog.set_config(setting,
              pg_catalog.concat(pg_catalog.current_setting(setting), ',', key), true)) OPERATOR(pg_catalog.>) %4$s THEN
            chunk := pg_catalog.set_config(%1$s, (chunk OPERATOR(pg_catalog.+) 1)::pg_catalog.text, true);
            setting := pg_catalog.set_config(pg_catalog.concat(%2$s, chunk), '', true);
          END IF;
        END IF;
        RETURN true;
      END $body$
      """
          .formatted(CHUNK, KEYS, MAX_CHUNKS, CHUNK_BYTES);

  private final HelperFunctions functions;
  private final List<Column> key;

  private CopiedKeys(HelperFunctions functions, List<Column> key) {
    this.functions = functions;
    this.key = key;
  }

  /** Returns null unless the table has a unique key of built-in types that is not generated. */
  public static @Nullable CopiedKeys of(HelperFunctions functions, TableLayout layout) {
    List<Column> key = layout.uniqueKey();
    boolean usable =
        !key.isEmpty()
            && key.stream()
                .noneMatch(
                    column ->
                        column.is(Column.Trait.GENERATED)
                            || column.encoding().isEmpty()
                            || column.encoding().equals("enum"));
    return usable ? new CopiedKeys(functions, key) : null;
  }

  /** A condition for the COPY's WHERE clause that saves each row's key and is always true. */
  public String saveKey() {
    return functions.call(
        HelperFunction.NOTE_KEY,
        "pg_catalog.json_build_array("
            + joinKeyColumns(", ", i -> key.get(i).sql() + "::pg_catalog.text")
            + ")");
  }

  /**
   * A query that runs {@code query} for each saved key, in the order of the COPY.
   *
   * @param query must end with a WHERE clause
   * @param row the table's alias in {@code query}
   */
  public Sql lookUp(Sql query, String row) {
    String savedKeys =
        """
        SELECT %s, pg_catalog.min(ARRAY[chunk, k.place])
        FROM pg_catalog.generate_series(0, pg_catalog.current_setting(%s)::int) chunk,
          pg_catalog.json_array_elements(pg_catalog.concat('[',
            pg_catalog.substr(pg_catalog.current_setting(pg_catalog.concat(%s, chunk)), 2), ']')::pg_catalog.json)
          WITH ORDINALITY k (key, place)
        WHERE pg_catalog.current_setting(%2$s)::int OPERATOR(pg_catalog.<) %s
        GROUP BY %s"""
            .formatted(
                joinKeyColumns(", ", this::typedKeyColumn),
                CHUNK,
                KEYS,
                MAX_CHUNKS,
                joinKeyColumns(", ", i -> Integer.toString(i + 1)));
    return Sql.of(
        "SELECT found.* FROM (%s ORDER BY %s) noted (%s), LATERAL ("
            .formatted(savedKeys, key.size() + 1, joinKeyColumns(", ", i -> "k" + i)),
        query,
        joinKeyColumns(
            "", i -> " AND " + row + "." + key.get(i).sql() + PgText.EQUALS + "noted.k" + i),
        // OFFSET 0 keeps the planner from scanning the whole table for a join.
        " OFFSET 0) found");
  }

  private String typedKeyColumn(int index) {
    return "pg_catalog.json_array_element_text(k.key, %s)::pg_catalog.%s"
        .formatted(index, Sql.quote(key.get(index).encoding()));
  }

  private String joinKeyColumns(String separator, IntFunction<String> part) {
    return IntStream.range(0, key.size()).mapToObj(part).collect(Collectors.joining(separator));
  }
}
