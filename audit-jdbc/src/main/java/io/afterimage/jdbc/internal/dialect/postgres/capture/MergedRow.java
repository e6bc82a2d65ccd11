package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import java.sql.SQLException;

/** Identifies the one row that a {@link SingleRowMerge} changes. */
interface MergedRow {
  /**
   * An expression for a WHEN clause that saves the row's identity in the variable "key". It refuses
   * the MERGE if that variable already identifies another row.
   */
  Sql saveIdentity(Write.Branch branch) throws Refusal;

  /** Called just before the MERGE. Returns the condition for the written row, with the alias c. */
  Sql prepareLookUp(Execution execution) throws SQLException;

  /** What the MERGE has done if that condition does not find exactly one row. */
  String whyNotFound();
}
