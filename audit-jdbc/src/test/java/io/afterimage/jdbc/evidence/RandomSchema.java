package io.afterimage.jdbc.evidence;

import static io.afterimage.jdbc.evidence.Seeds.pick;

import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A few tables with foreign keys between them in any direction. Keys come from a small range, so
 * that writes collide, and every table starts with the lower part of that range.
 */
record RandomSchema(List<Table> tables) {
  static final int FIRST_ROWS = 6;
  static final int KEY_RANGE = 12;

  private static final List<String> ACTIONS =
      List.of(
          "cascade",
          "cascade",
          "cascade",
          "set null",
          "set null",
          "set default",
          "restrict",
          "no action");

  /** A kind of primary key. Its values are numbered. */
  enum Key {
    INTEGER(List.of("int"), n -> List.of(n)),
    LONG(List.of("bigint"), n -> List.of(Long.MAX_VALUE - 10_000 + n)),
    TEXT(List.of("varchar(20)"), n -> List.of("k'\",\\é" + n)),
    UNIVERSAL(List.of("uuid"), n -> List.of(new UUID(7, n))),
    DAY(List.of("date"), n -> List.of(LocalDate.of(2024, 2, 25).plusDays(n))),
    COMPOSITE(List.of("int", "varchar(20)"), n -> List.of(n / 2, n % 2 == 0 ? "" : "b"));

    final List<String> types;
    private final IntFunction<List<Object>> values;

    Key(List<String> types, IntFunction<List<Object>> values) {
      this.types = types;
      this.values = values;
    }

    List<Object> value(int number) {
      return values.apply(number);
    }

    List<String> columns(String prefix) {
      return IntStream.range(0, types.size()).mapToObj(i -> prefix + i).toList();
    }
  }

  record Column(String name, String type, List<Object> samples) {}

  record Reference(String prefix, int parent, Key key, String onDelete, String onUpdate) {
    List<String> columns() {
      return key.columns(prefix);
    }
  }

  /** Besides these columns, every table has the counter {@code n}. */
  record Table(
      String name, boolean audited, Key key, List<Column> columns, List<Reference> references) {
    List<String> keyColumns() {
      return key.columns("k");
    }

    String keyList() {
      return String.join(", ", keyColumns());
    }
  }

  private static final List<Column> COLUMNS =
      List.of(
          new Column(
              "label", "varchar(40)", List.of("", "null", "it's \"so\" \\ ?", "two\nlines 😀")),
          new Column(
              "amount",
              "numeric(30, 4)",
              List.of(new BigDecimal("-0.0001"), new BigDecimal("12345678901234567890.5"))),
          new Column("ratio", "double precision", List.of(0.1, -2.5e-7, 1.0 / 3)),
          new Column("flag", "boolean", List.of(true, false)),
          new Column("due", "date", List.of(LocalDate.of(1969, 12, 31), LocalDate.of(2024, 2, 29))),
          new Column(
              "seen",
              "timestamp(6)",
              List.of(LocalDateTime.of(2024, 1, 31, 2, 30, 0, 123_456_000))),
          new Column("content", "bytea", List.of(new byte[0], new byte[] {0, -1, 39})));

  static RandomSchema generate(Random random) {
    List<Key> keys =
        Stream.generate(() -> pick(random, List.of(Key.values())))
            .limit(1 + random.nextInt(4))
            .toList();
    int surelyAudited = random.nextInt(keys.size());
    List<Table> tables = new ArrayList<>();
    for (int i = 0; i < keys.size(); i++) {
      List<Reference> references = new ArrayList<>();
      for (int left = random.nextInt(3); left > 0; left--) {
        int parent = random.nextInt(keys.size());
        references.add(
            new Reference(
                "r" + left + "_",
                parent,
                keys.get(parent),
                pick(random, ACTIONS),
                pick(random, ACTIONS)));
      }
      tables.add(
          new Table(
              "t" + i,
              i == surelyAudited || random.nextInt(4) > 0,
              keys.get(i),
              COLUMNS.stream().filter(column -> random.nextInt(3) == 0).toList(),
              references));
    }
    return new RandomSchema(tables);
  }

  String[] audited() {
    return tables.stream().filter(Table::audited).map(Table::name).toArray(String[]::new);
  }

  boolean isInCycle(Table table) {
    Stream<Table> ancestors = Stream.of(table);
    for (int depth = 0; depth < tables.size(); depth++) {
      List<Table> parents =
          ancestors
              .flatMap(child -> child.references.stream())
              .map(reference -> tables.get(reference.parent))
              .toList();
      if (parents.contains(table)) {
        return true;
      }
      ancestors = parents.stream();
    }
    return false;
  }

  /** Creates and fills the tables. */
  List<String> statements(Random random) {
    List<String> statements = new ArrayList<>();
    for (Table table : tables) {
      statements.add(create(table));
      statements.add(fill(table, random));
    }
    for (Table table : tables) {
      for (Reference reference : table.references) {
        statements.add(
            "alter table %s add foreign key (%s) references t%s (%s) on delete %s on update %s"
                .formatted(
                    table.name,
                    String.join(", ", reference.columns()),
                    reference.parent,
                    tables.get(reference.parent).keyList(),
                    reference.onDelete,
                    reference.onUpdate));
      }
    }
    return statements;
  }

  private static String create(Table table) {
    List<String> parts = new ArrayList<>();
    for (int i = 0; i < table.key.types.size(); i++) {
      parts.add(table.keyColumns().get(i) + " " + table.key.types.get(i));
    }
    parts.add("n int not null check (n >= 0)");
    for (Reference reference : table.references) {
      for (int i = 0; i < reference.key.types.size(); i++) {
        parts.add(
            "%s %s default %s"
                .formatted(
                    reference.columns().get(i),
                    reference.key.types.get(i),
                    literal(reference.key.value(0).get(i))));
      }
    }
    table.columns.forEach(column -> parts.add(column.name + " " + column.type));
    return "create table %s (%s, primary key (%s))"
        .formatted(table.name, String.join(", ", parts), table.keyList());
  }

  private static String fill(Table table, Random random) {
    List<String> rows = new ArrayList<>();
    for (int number = 0; number < FIRST_ROWS; number++) {
      List<Object> values = new ArrayList<>(table.key.value(number));
      values.add(number);
      table.references.forEach(
          reference -> values.addAll(reference.key.value(random.nextInt(FIRST_ROWS))));
      table.columns.forEach(column -> values.add(null));
      rows.add(
          values.stream().map(RandomSchema::literal).collect(Collectors.joining(", ", "(", ")")));
    }
    return "insert into " + table.name + " values " + String.join(", ", rows);
  }

  /** A key's value, a number or null as SQL. */
  static String literal(Object value) {
    return value == null || value instanceof Number
        ? String.valueOf(value)
        : "'" + value.toString().replace("'", "''") + "'";
  }
}
