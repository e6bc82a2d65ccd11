package io.afterimage.jdbc.history;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DatabaseNameTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          jdbc:postgresql://db.example:5432/shop?password=secret    | ' at db.example:5432'
          jdbc:mariadb:sequential://one,[::1]:3306/shop             | ' at one,[::1]:3306'
          jdbc:h2:tcp://db/./shop;PASSWORD=secret                   | ' at db'
          jdbc:mysql://ann:123/456@db/shop                          | ''
          jdbc:mysql://address=(host=db)(password=secret)/shop      | ''
          jdbc:h2:mem:shop;INIT=RUNSCRIPT FROM //secret/            | ''
          """)
  void takesOnlyHostsAndPortsFromTheUrl(String url, String location) {
    assertThat(DatabaseName.location(url)).isEqualTo(location);
  }
}
