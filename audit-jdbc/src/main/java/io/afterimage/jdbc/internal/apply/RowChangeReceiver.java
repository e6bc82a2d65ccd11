package io.afterimage.jdbc.internal.apply;

import java.sql.SQLException;
import java.util.List;

/** Receives the changes of one transaction, in order. It may write them later. */
public interface RowChangeReceiver {
  /** Compares and writes all columns of the images. */
  void apply(RowChange change) throws SQLException;

  /**
   * Like {@link #apply}, but an update compares and writes only the columns in which its images
   * differ.
   *
   * @param conflicting columns that the images lack, and in which the row is known to be in
   *     conflict
   */
  void applyChangedColumns(RowChange change, List<String> conflicting) throws SQLException;

  /** Receives a change whose row is known to be in conflict. The reason contains no row values. */
  default void reject(RowChange change, String reason) throws SQLException {}

  /** Reports the dropped columns that a change would otherwise have written. */
  default void leaveOut(LiveTable table, List<String> dropped) {}
}
