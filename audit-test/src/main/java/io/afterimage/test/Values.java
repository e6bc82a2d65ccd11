package io.afterimage.test;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Compares a test's value with a recorded one, whose Java type depends on the database. */
final class Values {
  private Values() {}

  static boolean match(@Nullable Object expected, @Nullable Object recorded) {
    if (expected instanceof UUID id && recorded instanceof byte[] bytes) {
      // Hibernate stores a UUID as BINARY(16) on MySQL.
      ByteBuffer binary = ByteBuffer.allocate(16);
      binary.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits());
      return Arrays.equals(binary.array(), bytes);
    }
    return Objects.equals(comparable(expected), comparable(recorded));
  }

  /** Returns a form that is equal for equal values of different types, such as 12 and 12.00. */
  private static @Nullable Object comparable(@Nullable Object value) {
    if (value instanceof Number number) {
      String text = number.toString();
      return text.matches("NaN|-?Infinity") ? text : new BigDecimal(text).stripTrailingZeros();
    } else if (value instanceof Boolean flag) {
      // On MariaDB and MySQL, a BOOLEAN is a number.
      return flag ? BigDecimal.ONE : BigDecimal.ZERO;
    } else if (value instanceof Enum<?> constant) {
      return constant.name();
    } else if (value instanceof UUID || value instanceof Character) {
      return value.toString();
    } else if (value instanceof OffsetDateTime time) {
      return time.toInstant();
    } else if (value instanceof ZonedDateTime time) {
      return time.toInstant();
    } else if (value instanceof byte[] bytes) {
      return ByteBuffer.wrap(bytes);
    } else if (value instanceof List<?> items) {
      List<@Nullable Object> forms = new ArrayList<>();
      items.forEach(item -> forms.add(comparable(item)));
      return forms;
    }
    return value;
  }
}
