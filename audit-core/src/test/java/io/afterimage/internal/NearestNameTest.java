package io.afterimage.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NearestNameTest {
  @ParameterizedTest
  @CsvSource({"titel, TITLE", "cardnumber, card_number", "prize, price", "di, id"})
  void suggestsTheNearestIgnoringCase(String given, String expected) {
    assertThat(NearestName.hint(given, List.of("dim2", "id", "price", "TITLE", "card_number")))
        .isEqualTo(" Did you mean \"" + expected + "\"?");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "b", "loan", "owner", "customer_address"})
  void saysNothingIfNoNameIsClose(String given) {
    assertThat(NearestName.hint(given, List.of("a", "id", "book", "order", "customer"))).isEmpty();
  }
}
