package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.store.Events;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One run of the sealer. Ids become visible out of order, so a gap below a sealed id may yet be
 * filled. Each block therefore says up to which id that can no longer happen: whatever appears
 * there later has been slipped in, and whatever appears above it is a late commit.
 */
final class SealRun {
  private static final int BLOCK = 1000;
  private static final Duration PATIENCE = Duration.ofSeconds(1);

  private final Connection connection;
  private final Trail trail;
  private final SealChain chain;
  private final Progress progress;
  private long position = Long.MIN_VALUE;
  private long sealed;
  private @Nullable Seal head;

  SealRun(Connection connection, Trail trail, SealChain chain, Progress progress) {
    this.connection = connection;
    this.trail = trail;
    this.chain = chain;
    this.progress = progress;
  }

  AuditIntegrity.Sealing run() throws SQLException {
    if (!trail.settings().keepsTrail()) {
      throw new SQLException(
          "A trail that keeps only undelivered entries cannot be sealed.", "55000");
    }
    TrailNames names = trail.names();
    long highest =
        Math.max(new Entries(names).highestId(connection), new Events(trail).highestId(connection));
    // A lower id was drawn earlier, so its transaction has begun by now.
    boolean settles =
        trail
            .dialect()
            .idioms()
            .awaitWriters(connection, List.of(names.sql(), names.sql(TrailNames.EVENT)), PATIENCE);
    while (chain.locked(() -> nextBlock(highest, settles))) {
      progress.report("entries sealed", sealed);
    }
    return new AuditIntegrity.Sealing(sealed, requireNonNull(head).digest().toString());
  }

  /** Returns whether there may be more. */
  private boolean nextBlock(long highest, boolean settles) throws SQLException {
    Seal latest = chain.head();
    long settled = latest == null ? Long.MIN_VALUE : latest.notes().number("settled");
    List<Long> ids =
        SealedRow.idsBetween(
            connection, trail.names(), Math.max(position, settled), highest, BLOCK);
    boolean more = ids.size() == BLOCK;
    position = more ? ids.get(BLOCK - 1) : highest;
    Set<Long> unsealed = new HashSet<>(ids);
    unsealed.removeAll(chain.membersAmong(unsealed).keySet());
    List<Seal.Member> fresh = chain.hash(unsealed);
    long nowSettled = settles ? Math.max(settled, position) : settled;
    head =
        latest == null || !fresh.isEmpty() || (!more && nowSettled > settled)
            ? chain.extend(latest, fresh, nowSettled, highest)
            : latest;
    sealed += fresh.size();
    return more;
  }
}
