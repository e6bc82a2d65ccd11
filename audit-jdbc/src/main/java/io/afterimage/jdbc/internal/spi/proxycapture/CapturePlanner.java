package io.afterimage.jdbc.internal.spi.proxycapture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Cascade;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.QualifiedName;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Implements proxy capture: plans how to run a write so that its changed rows are recorded. The
 * library has already refused any write that reaches an audited table through a routine, trigger,
 * rule or view.
 */
public interface CapturePlanner {
  /**
   * A write that changes an audited table, cascades into one, or both.
   *
   * @param relation the table that the write names
   * @param table that table's audit settings; null if only its cascade or tables that inherit from
   *     it are recorded
   */
  record AuditedWrite(
      Write write, Relation relation, @Nullable AuditedTable table, Cascade cascade) {
    /** The table to name in a refusal. */
    public Relation subject() {
      return table == null ? relation : table.relation();
    }
  }

  /**
   * A table that a TRUNCATE empties.
   *
   * @param table its audit settings; null if the removed rows are not recorded
   * @param name its name in the statement; null if it is reached as a partition or through CASCADE
   */
  record TruncatedTable(
      Relation relation, @Nullable AuditedTable table, @Nullable QualifiedName name) {}

  /**
   * Plans a command with at least one such write.
   *
   * @throws Refusal if the statement has a form that the dialect cannot record
   */
  CapturePlan plan(Catalog catalog, Command command, List<AuditedWrite> targets, KeyRequest keys)
      throws Refusal;

  /**
   * Plans a TRUNCATE that empties at least one audited table.
   *
   * @throws Refusal if the removed rows cannot be recorded
   */
  CapturePlan planTruncate(Catalog catalog, Command command, List<TruncatedTable> tables)
      throws Refusal;

  /**
   * The refusal that every TRUNCATE of the table gets, if there is one. The coverage report lists
   * it.
   */
  default Optional<Refusal> truncateRefusal(Relation table) {
    return Optional.empty();
  }
}
