package io.afterimage.cli;

import io.afterimage.AuditConfig;
import io.afterimage.AuditEntry;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.HistoryEntry;
import io.afterimage.jdbc.history.HistoryQuery;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicLong;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "history",
    description = "Lists changes: all, a table's, or one row's across its changes of key.")
final class HistoryCommand extends DatabaseCommand {
  @Mixin private final HistoryFilters filters = new HistoryFilters();

  @Option(names = "--newest-first")
  private boolean newestFirst;

  @Option(names = "--limit", description = "At most so many. Default: all.")
  private @Nullable Integer limit;

  @Option(names = "--after", paramLabel = "ID", description = "Go on after this entry.")
  private @Nullable Long after;

  @Mixin private final Listing.Options output = new Listing.Options();

  private long lastPrinted;

  private static final class LimitReached extends RuntimeException {
    private static final long serialVersionUID = 1L;
  }

  @Override
  int run(DataSource database, AuditConfig config) throws SQLException {
    HistoryQuery query = query(AuditHistory.of(database, config).withProgress(shell().progress()));
    if (limit != null && limit < 1) {
      throw new IllegalArgumentException("The limit must be at least 1.");
    }
    // So that a wrong name fails before anything is printed.
    boolean found = query.first().isPresent();
    // Not closed after a failure, so that half an answer does not look whole.
    Listing listing =
        output.open(
            shell(),
            "id",
            "changed_at",
            "user",
            "tx_id",
            "tx_name",
            "table",
            "key",
            "operation",
            "changes",
            "tags");
    boolean more = print(query, listing);
    listing.close();
    query.notes().forEach(shell()::tell);
    if (!found) {
      shell().tell("No entries match.");
    } else if (more) {
      shell().tell("There are more. Go on with --after " + lastPrinted);
    }
    return Afterimage.OK;
  }

  /** Returns whether the limit has left some out. A page would hold all of them in the heap. */
  private boolean print(HistoryQuery query, Listing listing) throws SQLException {
    AtomicLong count = new AtomicLong();
    try {
      query.forEach(
          each -> {
            if (limit != null && count.incrementAndGet() > limit) {
              throw new LimitReached();
            }
            add(listing, each);
            lastPrinted = each.entry().id();
          });
      return false;
    } catch (LimitReached e) {
      return true;
    }
  }

  private HistoryQuery query(AuditHistory history) throws SQLException {
    HistoryQuery query = filters.query(history);
    query = newestFirst ? query.newestFirst() : query;
    return after == null ? query : query.after(after);
  }

  private void add(Listing listing, HistoryEntry change) {
    AuditEntry entry = change.entry();
    listing.add(
        entry.id(),
        entry.changedAt(),
        EntryText.user(entry),
        entry.txId(),
        entry.txName(),
        EntryText.table(entry),
        entry.rowKey(),
        entry.operation(),
        Differences.of(change, output.format),
        entry.tags().isEmpty() ? null : entry.tags());
  }
}
