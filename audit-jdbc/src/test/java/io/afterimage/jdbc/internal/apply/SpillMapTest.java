package io.afterimage.jdbc.internal.apply;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import org.junit.jupiter.api.Test;

class SpillMapTest {
  @Test
  void keepsValuesAndTheirOrderAfterMovingToFiles() throws SQLException {
    int count = 20_000;
    try (SpillMap<String> map = new SpillMap<>(String.class)) {
      for (int i = 0; i < count; i++) {
        map.put("key " + i, "a value of some length " + i);
      }
      map.put("key 7", "replaced");

      assertThat(map.size()).isEqualTo(count);
      assertThat(map.get("key " + count)).isNull();
      for (int i = 0; i < count; i += 7) {
        assertThat(map.get("key " + i))
            .isEqualTo(i == 7 ? "replaced" : "a value of some length " + i)
            .isEqualTo(map.at(i));
      }
    }
  }
}
