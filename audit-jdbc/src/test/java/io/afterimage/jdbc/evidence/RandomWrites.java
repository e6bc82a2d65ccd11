package io.afterimage.jdbc.evidence;

import static io.afterimage.jdbc.evidence.Seeds.pick;

import io.afterimage.jdbc.evidence.RandomSchema.Column;
import io.afterimage.jdbc.evidence.RandomSchema.Key;
import io.afterimage.jdbc.evidence.RandomSchema.Reference;
import io.afterimage.jdbc.evidence.RandomSchema.Table;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Engine;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Writes of every form to a {@link RandomSchema}. Many of them break a constraint. Their results do
 * not depend on the order in which the database visits rows.
 */
final class RandomWrites {
  /** A statement, and a source of values for each run of its markers. */
  record Write(String sql, List<Supplier<List<Object>>> parameters) {
    Object[] draw() {
      return parameters.stream().flatMap(source -> source.get().stream()).toArray();
    }
  }

  private final RandomSchema schema;
  private final Database db;
  private final Random random;
  private List<Supplier<List<Object>>> parameters;

  RandomWrites(RandomSchema schema, Database db, Random random) {
    this.schema = schema;
    this.db = db;
    this.random = random;
  }

  /** A write that returns a count. */
  Write plain() {
    parameters = new ArrayList<>();
    Table table = pick(random, schema.tables());
    String sql =
        switch (random.nextInt(14)) {
          case 0, 1, 2 -> insert(table);
          case 3, 4 -> update(table);
          case 5, 6 -> changeKey(table);
          case 7, 8 -> delete(table);
          case 9 -> upsert(table);
          case 10 -> merge(table);
          case 11 -> joined(table);
          case 12 -> shiftKeys(table);
          default ->
              "insert into %s (%s, n) select %s, count(*) from %s"
                  .formatted(table.name(), table.keyList(), typedKey(table), anyTable());
        };
    return new Write(spelt(sql), parameters);
  }

  /** A query that writes, and returns the rows' keys and counters in order. */
  Write enclosed() {
    parameters = new ArrayList<>();
    Table table = pick(random, schema.tables());
    if (db.is(Engine.MARIADB)) {
      String write =
          random.nextBoolean() ? insert(table) : delete(table) + " order by " + table.keyList();
      return new Write(spelt(write + " returning " + table.keyList() + ", n"), parameters);
    }
    String write =
        pick(
                random,
                List.<Function<Table, String>>of(
                    this::insert, this::update, this::changeKey, this::delete))
            .apply(table);
    String form =
        db.is(Engine.POSTGRESQL)
            ? "with w as (%1$s returning %2$s, n) select * from w order by n, %2$s"
            : "select %2$s, n from "
                + (write.startsWith("delete") ? "old" : "final")
                + " table (%1$s) order by n, %2$s";
    return new Write(form.formatted(write, table.keyList()), parameters);
  }

  /** Text without markers. */
  String script() {
    Table table = pick(random, schema.tables());
    if (random.nextInt(6) == 0 && !db.is(Engine.MARIADB)) {
      // Without CASCADE, PostgreSQL may answer 0A000, on which the pool closes the connection.
      return "truncate table " + table.name() + (db.is(Engine.POSTGRESQL) ? " cascade" : "");
    }
    return "update %s set n = n + 1; delete from %s where n = %s"
        .formatted(anyTable(), table.name(), random.nextInt(8));
  }

  /** On MariaDB, a backslash in a string is doubled. */
  String spelt(String sql) {
    return db.is(Engine.MARIADB) ? sql.replace("\\", "\\\\") : sql;
  }

  private String insert(Table table) {
    String rows =
        Stream.generate(() -> row(table))
            .limit(1 + random.nextInt(2))
            .collect(Collectors.joining(", "));
    return "insert into " + table.name() + " values " + rows;
  }

  private String update(Table table) {
    StringBuilder set = new StringBuilder("n = n + " + counter());
    if (!table.columns().isEmpty() && random.nextBoolean()) {
      Column column = pick(random, table.columns());
      set.append(", ").append(column.name()).append(" = ").append(sample(column));
    }
    if (!table.references().isEmpty() && random.nextInt(3) == 0) {
      Reference reference = pick(random, table.references());
      set.append(", ").append(equalToKey(reference.columns(), reference.key(), ", "));
    }
    return "update " + table.name() + " set " + set + where(table);
  }

  private String changeKey(Table table) {
    return "update "
        + table.name()
        + " set "
        + equalToKey(table.keyColumns(), table.key(), ", ")
        + " where "
        + equalToKey(table.keyColumns(), table.key(), " and ")
        + notItsOwnParent(table);
  }

  /** Moves several rows at once, to keys that no other row has. */
  private String shiftKeys(Table table) {
    int far = 100 + random.nextInt(900);
    String moved =
        switch (table.key()) {
          case UNIVERSAL -> "k0";
          case TEXT -> "concat(k0, '/')";
          default -> "k0 + " + far;
        };
    return "update "
        + table.name()
        + " set k0 = "
        + moved
        + " where n < "
        + counter()
        + notItsOwnParent(table);
  }

  /** Unwrapped, H2 leaves a row's reference to itself dangling when its key changes. */
  private String notItsOwnParent(Table table) {
    return table.references().stream()
        .filter(r -> db.is(Engine.H2) && schema.tables().get(r.parent()).equals(table))
        .map(
            r ->
                " and (%s) is distinct from (%s)"
                    .formatted(String.join(", ", r.columns()), table.keyList()))
        .collect(Collectors.joining());
  }

  private String delete(Table table) {
    return "delete from " + table.name() + where(table);
  }

  private String upsert(Table table) {
    if (db.is(Engine.H2)) {
      return "merge into " + table.name() + " key (" + table.keyList() + ") values " + row(table);
    } else if (db.is(Engine.MARIADB)) {
      return random.nextInt(3) == 0
          ? insert(table).replaceFirst("insert", "insert ignore")
          : insert(table)
              + " on duplicate key update n = "
              + pick(random, List.of("values(n)", "n + 1", "n"));
    }
    return insert(table)
        + " on conflict ("
        + table.keyList()
        + ") "
        + pick(
                random,
                List.of(
                    "do nothing",
                    "do update set n = excluded.n",
                    "do update set n = %1$s.n + 1 where %1$s.n < 4"))
            .formatted(table.name());
  }

  private String merge(Table table) {
    if (db.is(Engine.MARIADB)) {
      // A REPLACE is refused if its cascade takes a row that it would otherwise replace or keep.
      return schema.isInCycle(table)
          ? upsert(table)
          : insert(table).replaceFirst("insert", "replace");
    }
    List<String> key = table.keyColumns();
    // A MERGE with these cascades has tests of its own.
    boolean mayDelete = !db.is(Engine.H2) || !schema.isInCycle(table);
    return "merge into "
        + table.name()
        + " t using (select "
        + typedKey(table)
        + ") s on "
        + key.stream().map(k -> "t." + k + " = s." + k).collect(Collectors.joining(" and "))
        + (mayDelete ? " when matched and t.n > 3 then delete" : "")
        + " when matched then update set n = t.n + 1"
        + " when not matched then insert ("
        + table.keyList()
        + ", n) values (s."
        + String.join(", s.", key)
        + ", 0)";
  }

  private String joined(Table table) {
    String other = anyTable();
    if (db.is(Engine.H2)) {
      return "update %s set n = n + (select count(*) from %s o where o.n = 0)"
          .formatted(table.name(), other);
    } else if (db.is(Engine.MARIADB)) {
      return pick(
              random,
              List.of(
                  "update %s t join %s o on o.n = t.n + 1 set t.n = t.n + 1",
                  // Otherwise the order of the join would decide what a cascade removes first.
                  "delete t from %s t, (select distinct n from %s) o where o.n + 3 = t.n"))
          .formatted(table.name(), other);
    }
    return pick(
            random,
            List.of(
                "update %s t set n = t.n + 1 from %s o where o.n = t.n + 1",
                "delete from %s t using %s o where o.n + 3 = t.n"))
        .formatted(table.name(), other);
  }

  private String where(Table table) {
    return switch (random.nextInt(12)) {
      case 0 -> "";
      case 1, 2 -> " where n = " + counter();
      case 3 -> " where n > 2 + " + counter() + " or n = 1";
      case 4 -> " where n in (select max(n) from " + anyTable() + ")";
      default -> " where " + equalToKey(table.keyColumns(), table.key(), " and ");
    };
  }

  private String row(Table table) {
    List<String> values = new ArrayList<>(key(table.key(), RandomSchema.KEY_RANGE * 2));
    values.add(counter());
    for (Reference reference : table.references()) {
      values.addAll(
          random.nextInt(3) == 0
              ? Collections.nCopies(reference.columns().size(), "null")
              : key(reference.key(), RandomSchema.FIRST_ROWS));
    }
    table.columns().forEach(column -> values.add(sample(column)));
    return "(" + String.join(", ", values) + ")";
  }

  private String equalToKey(List<String> columns, Key key, String separator) {
    List<String> values =
        key(key, separator.contains("and") ? RandomSchema.FIRST_ROWS + 1 : RandomSchema.KEY_RANGE);
    return IntStream.range(0, columns.size())
        .mapToObj(i -> columns.get(i) + " = " + values.get(i))
        .collect(Collectors.joining(separator));
  }

  private String typedKey(Table table) {
    List<String> values = key(table.key(), RandomSchema.KEY_RANGE);
    return IntStream.range(0, values.size())
        .mapToObj(
            i ->
                db.is(Engine.MARIADB)
                    ? values.get(i) + " as k" + i
                    : "cast(%s as %s) as k%s".formatted(values.get(i), table.key().types.get(i), i))
        .collect(Collectors.joining(", "));
  }

  private List<String> key(Key key, int range) {
    if (random.nextInt(4) == 0) {
      return key.value(random.nextInt(range)).stream().map(RandomSchema::literal).toList();
    }
    parameters.add(() -> key.value(random.nextInt(range)));
    return Collections.nCopies(key.types.size(), "?");
  }

  private String counter() {
    parameters.add(() -> List.of(random.nextInt(20) == 0 ? -3 : random.nextInt(5)));
    return "?";
  }

  private String sample(Column column) {
    parameters.add(
        () ->
            Collections.singletonList(
                random.nextInt(5) == 0 ? null : pick(random, column.samples())));
    return "?";
  }

  private String anyTable() {
    return pick(random, schema.tables()).name();
  }
}
