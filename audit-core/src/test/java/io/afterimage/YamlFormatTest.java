package io.afterimage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.afterimage.internal.NamePattern;
import io.afterimage.internal.Settings;
import io.afterimage.internal.TableRule;
import java.io.ByteArrayInputStream;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class YamlFormatTest {
  private static final String BOOK = "tables:\n  book:\n    ";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "tables: [book, author]",
        "tables: {book, author}",
        "tables:\n  - book\n  - author",
        "tables:\n  - book:\n  - author: {}",
        "tables:\n  book: null\n  author: ~",
        "---\n# audited\ntrail:\ntables: &unused\n  book:\n  author:\n...\n",
        "\uFEFFtables:\r\n  book:\r\n  author:\r\n"
      })
  void readsEachWayToListTables(String yaml) {
    assertThat(read(yaml)).isEqualTo(read("tables:\n  book:\n  author:\n"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"no", "on", "null", "NULL", "True", "010", "0x1F", "1_000", "1e3", "ısı"})
  void namesStayText(String name) {
    TableRule rule =
        read("tables:\n  %1$s:\n    schema: %1$s\n    mask: [%1$s]\n    key: %1$s".formatted(name))
            .tables()
            .get(0);

    assertThat(Stream.of(rule.table(), rule.schema(), rule.mask().get(0), rule.key().get(0)))
        .extracting(NamePattern::text)
        .containsOnly(name);
  }

  @Test
  void singleValueStandsForAList() {
    assertThat(read(BOOK + "mask: isbn\n    operations: INSERT"))
        .isEqualTo(read(BOOK + "mask: [isbn]\n    operations: [insert]"));
    assertThat(read("tables: book")).isEqualTo(read(BOOK + "mask: []"));
  }

  @Test
  void doubleQuotesMakeAPartLiteral() {
    TableRule rule = read("tables:\n  '\"v1.0\".\"a*?\"?':").tables().get(0);

    assertThat(rule.schema().text()).isEqualTo("v1.0");
    assertThat(rule.table())
        .extracting(NamePattern::text, NamePattern::wildcard, NamePattern::optional)
        .containsExactly("a*?", false, true);
  }

  @Test
  void eachNameKnowsItsLine() {
    TableRule rule = read(BOOK + "mask:\n      - a\n\n      - b").tables().get(0);

    assertThat(Stream.of(rule.table(), rule.mask().get(0), rule.mask().get(1)))
        .extracting(NamePattern::location)
        .containsExactly(
            "the YAML stream, line 2", "the YAML stream, line 4", "the YAML stream, line 6");
  }

  @ParameterizedTest
  @CsvSource({"0, PT0S", "250ms, PT0.25S", "5s, PT5S", "5 s, PT5S", "1m, PT1M", "2h, PT2H"})
  void readsDurations(String written, Duration expected) {
    assertThat(read("tables: t\ncatalog-check-interval: " + written).catalogCheckInterval())
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"true, true", "TRUE, true", "yes, true", "on, true", "False, false", "no, false"})
  void readsFlags(String written, boolean expected) {
    assertThat(read("tables: t\ntrial: " + written).trial()).isEqualTo(expected);
  }

  static Stream<Arguments> mistakes() {
    return Stream.of(
        arguments("", 1, "no tables"),
        arguments("# nothing yet", 1, "no tables"),
        arguments("- book", 1, "the file takes \"key: value\" pairs"),
        arguments("trial: true\ntables:", 2, "\"tables\" is empty"),
        arguments("trial: true\ntables: []", 2, "\"tables\" is empty"),
        arguments("trial: true\ntables: {}", 2, "\"tables\" is empty"),
        arguments("tabels: [book]", 1, "Did you mean \"tables\"?"),
        arguments("tables: book, author", 1, "several names"),
        arguments("tables:\n  book\n  order_*", 1, "several names"),
        arguments("tables: [a.b.c]", 1, "too many dots"),
        arguments("tables:\n  book:\n  book:", 3, "duplicate key \"book\""),
        arguments("tables:\n  s.book:\n  book: {schema: s}", 3, "already listed"),
        arguments("tables:\n  s.book:\n    schema: t", 3, "schema given twice"),
        arguments("tables:\n  book:\n  mask: [a]", 3, "Check indentation"),
        arguments("tables: a\n---\ntables: b", 3, "second YAML document"),
        arguments("tables:\n\tbook:", 2, "invalid YAML"),
        arguments("tables: " + "[".repeat(5000), 1, "nested too deeply"),
        arguments("tables:\n  book: flase", 2, "or false to leave it out. Did you mean \"false\"?"),
        arguments("tables:\n- book\n- book: false", 3, "is both listed and left out"),
        arguments("capture: proxi", 1, "Did you mean \"proxy\"?"),
        arguments("check-tables: defered", 1, "Did you mean \"deferred\"?"),
        arguments("trial: ture", 1, "Did you mean \"true\"?"),
        arguments("trial: [true]", 1, "single value"),
        arguments("catalog-check-interval: 5", 1, "with a unit"),
        arguments("catalog-check-interval: -1s", 1, "with a unit"),
        arguments("catalog-check-interval: 999999999999h", 1, "365 days"),
        arguments("trail:\n  ddl: valdate", 2, "Did you mean \"validate\"?"),
        arguments("trail:\n  name: audit.log", 2, "letters, digits and underscores"),
        arguments("trail:\n  schema: a*", 2, "exact name"),
        arguments("context:\n  require_user: true", 2, "Did you mean \"require-user\"?"),
        arguments("context:\n  publish: {user: role}", 2, "joined by dots"),
        arguments("context:\n  publish: {user: a.b, tags: A.B}", 2, "used twice"),
        arguments(BOOK + "capture: triggers", 3, "Did you mean \"trigger\"?"),
        arguments(BOOK + "masks: [a]", 3, "Did you mean \"mask\"?"),
        arguments(BOOK + "mask:\n    key: a", 3, "\"mask\" is missing a value"),
        arguments(BOOK + "mask:\n      - a\n      -", 5, "\"mask\" is missing a value"),
        arguments(BOOK + "mask: a\n    mask: b", 4, "duplicate key \"mask\""),
        arguments(BOOK + "mask: a, b", 3, "several names"),
        arguments(BOOK + "mask: pin *_secret", 3, "several names"),
        arguments(BOOK + "mask: [[a]]", 3, "single value"),
        arguments(BOOK + "mask: [a, b\n  author:", 4, "starts on line 3"),
        arguments(BOOK + "mask: [ssn?, pin]", 3, "optional name needs quotes"),
        arguments(BOOK + "mask: [*_secret]", 3, "needs quotes"),
        arguments(BOOK + "mask: *\n", 3, "needs quotes"),
        arguments(BOOK + "mask: &m [a]\n  author:\n    mask: *m", 5, "YAML alias"),
        arguments("tables:\n  a: &o {mask: x}\n  b:\n    <<: *o", 4, "YAML alias"),
        arguments("tables:\n  book:\n  *_log :", 3, "needs quotes"),
        arguments(BOOK + "include: !secret", 3, "tags are not supported"),
        arguments(BOOK + "include: [a]\n    exclude: [b]", 4, "Keep one"),
        arguments(BOOK + "include: []", 3, "empty list"),
        arguments(BOOK + "key: []", 3, "empty list"),
        arguments(BOOK + "key: [a*]", 3, "exact names"),
        arguments(BOOK + "key: a?", 3, "exact names"),
        arguments(BOOK + "key: [a, a]", 3, "twice"),
        arguments(BOOK + "operations: []", 3, "empty list"),
        arguments(BOOK + "operations: insert, update", 3, "write a list"),
        arguments(BOOK + "change-table: {values: all}", 3, "Valid here: old, new, both"),
        arguments(BOOK + "change-table: {metadata: [tx-ids]}", 3, "\"tx-id\""),
        arguments(BOOK + "change-table: {metadata: 'tags, tx-id'}", 3, "write a list"),
        arguments(BOOK + "change-table: {name: 'a*'}", 3, "exact name"),
        arguments(BOOK + "change-table: {columns: []}", 3, "empty list"),
        arguments(BOOK + "change-table: {options: 'x; drop table book'}", 3, "one CREATE TABLE"),
        arguments(BOOK + "change-table: book_changes", 3, "name"),
        arguments(BOOK + "operations: [snapshot]", 3, "Valid here: insert, update, delete"),
        arguments(BOOK + "operations: [updates]", 3, "Did you mean \"update\"?"));
  }

  @ParameterizedTest(name = "[{index}] {2}")
  @MethodSource("mistakes")
  void namesTheLineAndTheMistake(String yaml, int line, String problem) {
    assertThatExceptionOfType(AuditConfigException.class)
        .isThrownBy(() -> read(yaml))
        .withMessageStartingWith("the YAML stream, line " + line + ": ")
        .withMessageContaining(problem);
  }

  @Test
  void readsUpToOneMegabyte() {
    String largest = "tables: [book]\n\n" + "# filler\n".repeat(116_506) + "\n".repeat(6);

    assertThat(largest).hasSize(1024 * 1024);
    assertThat(read(largest).tables()).hasSize(1);
    assertThatExceptionOfType(AuditConfigException.class)
        .isThrownBy(() -> read(largest + "\n"))
        .withMessageContaining("at most 1 MB");
  }

  private static Settings read(String yaml) {
    return Settings.of(AuditConfig.fromYaml(new ByteArrayInputStream(yaml.getBytes(UTF_8))));
  }
}
