package io.afterimage.jdbc.internal.spi;

import io.afterimage.AuditEntry;
import java.sql.SQLException;
import java.util.List;

/** The entries that a connection writes from the moment at which this is opened. */
public interface NewEntries extends AutoCloseable {

  /** Takes some entries, in id order. The list is never empty. */
  interface Reader {
    void accept(List<AuditEntry> chunk) throws SQLException;
  }

  /** Reads them back from the trail, a bounded number at a time. */
  void forEachChunk(Reader reader) throws SQLException;

  @Override
  default void close() throws SQLException {}
}
