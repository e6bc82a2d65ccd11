package io.afterimage.jdbc.internal.proxy;

import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.Work;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringReader;
import java.lang.reflect.Array;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.Connection;
import java.sql.NClob;
import java.sql.SQLException;
import java.sql.SQLXML;
import java.time.temporal.TemporalAccessor;
import java.util.Calendar;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import javax.sql.rowset.serial.SerialBlob;
import javax.sql.rowset.serial.SerialClob;
import org.jspecify.annotations.Nullable;

/** Fixes a parameter's value at the moment that it is set, as drivers do. */
final class ValueCopy {
  private static final int SMALL_ARRAY = 4096;

  private ValueCopy() {}

  static boolean isCheap(@Nullable Object value) {
    return isImmutable(value)
        || value instanceof Date
        || (value instanceof byte[] bytes && bytes.length <= SMALL_ARRAY);
  }

  private static boolean isImmutable(@Nullable Object value) {
    return value == null
        || value instanceof String
        || value instanceof Number
        || value instanceof Boolean
        || value instanceof UUID
        || value instanceof TemporalAccessor;
  }

  /**
   * A source of equal values of the same JDBC type. A stream is read to {@code length}, or its end.
   */
  static Work<@Nullable Object> of(
      @Nullable Object value, long length, Connection connection, Driver driver)
      throws SQLException {
    int limit = length < 0 ? Integer.MAX_VALUE : (int) Math.min(length, Integer.MAX_VALUE);
    try {
      if (value instanceof InputStream stream) {
        byte[] bytes = stream.readNBytes(limit);
        return () -> new ByteArrayInputStream(bytes);
      } else if (value instanceof Reader reader) {
        String text = read(reader, limit);
        return () -> new StringReader(text);
      }
      Object copy = copy(value, connection, driver);
      return () -> copy;
    } catch (IOException e) {
      throw new SQLException("A stream parameter could not be read.", "58030", e);
    }
  }

  @SuppressWarnings("JavaUtilDate") // JDBC's own date types extend it.
  private static @Nullable Object copy(@Nullable Object value, Connection connection, Driver driver)
      throws SQLException, IOException {
    if (value == null || isImmutable(value)) {
      return value;
    } else if (value instanceof Date date) {
      return date.clone();
    } else if (value instanceof Calendar calendar) {
      return calendar.clone();
    } else if (value instanceof Map<?, ?> map) {
      return new LinkedHashMap<>(map);
    } else if (value instanceof StringBuilder || value instanceof StringBuffer) {
      return value.toString();
    } else if (value instanceof Blob blob) {
      return new SerialBlob(blob.getBinaryStream().readAllBytes());
    } else if (value instanceof Clob clob) {
      return new Characters(read(clob.getCharacterStream(), Integer.MAX_VALUE));
    } else if (value instanceof SQLXML xml) {
      SQLXML copy = connection.createSQLXML();
      copy.setString(xml.getString());
      return copy;
    } else if (!value.getClass().isArray()) {
      return driver.copyParameter(connection, value);
    }
    int size = Array.getLength(value);
    Object array = Array.newInstance(value.getClass().getComponentType(), size);
    System.arraycopy(value, 0, array, 0, size);
    if (array instanceof Object[] elements) {
      for (int i = 0; i < size; i++) {
        Object element = copy(elements[i], connection, driver);
        elements[i] =
            value.getClass().getComponentType().isInstance(element) ? element : elements[i];
      }
    }
    return array;
  }

  private static String read(Reader reader, int limit) throws IOException {
    StringBuilder text = new StringBuilder();
    char[] buffer = new char[8192];
    while (text.length() < limit) {
      int read = reader.read(buffer, 0, Math.min(buffer.length, limit - text.length()));
      if (read < 0) {
        break;
      }
      text.append(buffer, 0, read);
    }
    return text.toString();
  }

  /** Stands for a Clob and an NClob alike. */
  private static final class Characters extends SerialClob implements NClob {
    private static final long serialVersionUID = 1L;

    Characters(String text) throws SQLException {
      super(text.toCharArray());
    }
  }
}
