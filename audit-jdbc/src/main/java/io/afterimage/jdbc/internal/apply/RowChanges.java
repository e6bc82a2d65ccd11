package io.afterimage.jdbc.internal.apply;

import java.sql.SQLException;

/** Takes the changes of one transaction, in order. They may be written later. */
public interface RowChanges {
  void apply(RowChange change) throws SQLException;
}
