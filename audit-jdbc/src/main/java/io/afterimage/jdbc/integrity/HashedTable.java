package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Md5;
import io.afterimage.jdbc.internal.history.LiveRows;
import io.afterimage.jdbc.internal.history.ObservationGrouper;
import io.afterimage.jdbc.internal.store.OwnTransactions;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;

/**
 * The hashes of a table's live rows by key, from one scan. A purge uses them where the key is not
 * unique, since each lookup of such a key may scan the table. To bound the memory, several keys can
 * share a hash. A change to one of them then makes the purge keep an entry of the others too.
 */
final class HashedTable {
  private static final int KEY_HASH_MASK = (1 << 16) - 1;

  private final Map<Integer, Long> sums = new HashMap<>();

  HashedTable(Connection connection, Trail trail, Catalog catalog, AuditedTable table)
      throws SQLException {
    ObservationGrouper.Visitor add =
        row -> sums.merge(slotOf(row.key()), Md5.asNumber(requireNonNull(row.after())), Long::sum);
    OwnTransactions.joinOrRun(
        connection,
        () -> {
          LiveRows.scan(connection, trail.dialect(), catalog, table, add);
          return true;
        });
  }

  long hashUnder(String key) {
    return sums.getOrDefault(slotOf(key), 0L);
  }

  private static int slotOf(String key) {
    return (int) Md5.asNumber(key) & KEY_HASH_MASK;
  }
}
