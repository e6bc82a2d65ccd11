package io.afterimage.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.afterimage.AuditConfigException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NamePatternTest {
  @ParameterizedTest
  @CsvSource({
    "title, TITLE, true",
    "ID, id, true",
    "straße, STRASSE, true",
    "book, books, false",
    "a_c, abc, false",
    "ssn?, ssn, true",
    "ssn?, ssn1, false",
    "*, anything, true",
    "order_*, ORDER_, true",
    "order_*, my_order_1, false",
    "*_secret, api_secret, true",
    "*_secret, api_secrets, false",
    "a**b*c, a1b2b3c, true",
    "a*b*c, ac, false",
    "ab*ba, aba, false",
    "\"a*\", a*, true",
    "\"a*\", ab, false"
  })
  void matchesIgnoringCase(String pattern, String name, boolean expected) {
    assertThat(parse(pattern).matches(name)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "Order Items, Order Items, false, false",
    "ssn?, ssn, false, true",
    "a*?, a*, true, true",
    "'\"a.b, *?\"', 'a.b, *?', false, false",
    "\"a\"\"b\"?, a\"b, false, true"
  })
  void separatesTextFromMarks(String written, String text, boolean wildcard, boolean optional) {
    assertThat(parse(written))
        .extracting(NamePattern::text, NamePattern::wildcard, NamePattern::optional)
        .containsExactly(text, wildcard, optional);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "?",
        "\"\"",
        "a.",
        "a.b",
        ".*_x",
        "a,b",
        "a b?",
        "a;b*",
        "a?b",
        " a",
        "a\n",
        "\"a",
        "a\"b\"",
        "\"a\"b\""
      })
  void refusesWhatItCouldMisread(String written) {
    assertThatExceptionOfType(AuditConfigException.class)
        .isThrownBy(() -> parse(written))
        .withMessageStartingWith("audit.yml, line 7: the name ");
  }

  @Test
  @Timeout(value = 10, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void manyWildcardsDoNotBacktrack() {
    assertThat(parse("*a".repeat(1000) + "*b*").matches("a".repeat(100_000))).isFalse();
  }

  private static NamePattern parse(String written) {
    return NamePattern.parse(written, "audit.yml, line 7");
  }
}
