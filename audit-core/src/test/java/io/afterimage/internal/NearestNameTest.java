package io.afterimage.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NearestNameTest {
  @ParameterizedTest
  @CsvSource({"titel, TITLE", "cardnumber, card_number", "prize, price", "di, id", "'', id"})
  void suggestsTheNearestIgnoringCase(String given, String expected) {
    assertThat(NearestName.hint(given, List.of("dim2", "id", "price", "TITLE", "card_number")))
        .isEqualTo(" Did you mean \"" + expected + "\"?");
  }

  @Test
  void saysNothingWithoutCandidates() {
    assertThat(NearestName.hint("book", List.of())).isEmpty();
  }
}
