package io.afterimage.jdbc.integrity;

import io.afterimage.AuditConfig;
import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.Dialects;
import io.afterimage.jdbc.internal.store.EventTable;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Verifies, seals, purges and erases a trail. Instances are immutable and safe for use by many
 * threads.
 *
 * <pre>{@code
 * AuditIntegrity integrity = AuditIntegrity.of(maintenanceDb, config).withKey(SealKey.secret(bytes));
 * String digest = integrity.seal().digest();
 * boolean whole = integrity.verify(digest).isClean();
 * }</pre>
 *
 * <p>Verification only reads. The methods that write need the privileges of a maintenance user and,
 * once the trail is sealed, the {@link SealKey}.
 */
public final class AuditIntegrity {
  private final Trail trail;
  private final @Nullable SealKey key;
  private final Progress progress;

  /**
   * The result of one sealing run.
   *
   * @param sealed how many entries and events this run has sealed
   * @param digest identifies everything that is sealed so far. Keep it outside the database, and
   *     pass it to {@link AuditIntegrity#verify(String)} later
   */
  public record Sealing(long sealed, String digest) {}

  /**
   * What a purge has done, or what a preview expects it to do.
   *
   * @param tables one result for each table that the purge applies to, sorted by name
   * @param notes sentences about what the purge left alone, such as tables without a retention
   */
  public record Purged(List<Purge.TableResult> tables, List<String> notes) {
    /** Keeps copies of the lists. */
    public Purged {
      tables = List.copyOf(tables);
      notes = List.copyOf(notes);
    }

    /** Returns how many entries were removed. */
    public long removed() {
      return tables.stream().mapToLong(Purge.TableResult::removed).sum();
    }

    /** Returns how many old entries were kept. Each table's result says why. */
    public long spared() {
      return tables.stream().mapToLong(Purge.TableResult::sparedCount).sum();
    }
  }

  private AuditIntegrity(Trail trail, @Nullable SealKey key, Progress progress) {
    this.trail = trail;
    this.key = key;
    this.progress = progress;
  }

  /**
   * Returns an instance for the trail of an audited DataSource. It connects as that DataSource's
   * user.
   *
   * @throws IllegalArgumentException if the DataSource is not audited
   */
  public static AuditIntegrity of(DataSource audited) throws SQLException {
    return new AuditIntegrity(Trail.of(audited), null, Progress.NONE);
  }

  /**
   * Returns an instance for the trail that the configuration describes. It connects through any
   * DataSource, such as a maintenance user's, and installs nothing.
   */
  public static AuditIntegrity of(DataSource dataSource, AuditConfig config) throws SQLException {
    return new AuditIntegrity(Dialects.openTrail(dataSource, config), null, Progress.NONE);
  }

  /** Returns a copy that makes and checks seals with this key. */
  public AuditIntegrity withKey(SealKey sealKey) {
    return new AuditIntegrity(trail, sealKey, progress);
  }

  /** Returns a copy that reports the progress of long operations to this listener. */
  public AuditIntegrity withProgress(Progress listener) {
    return new AuditIntegrity(trail, key, listener);
  }

  private interface Task<T> {
    T run(Connection connection, SealChain chain) throws SQLException;
  }

  private <T> T onChain(Task<T> task) throws SQLException {
    return trail.borrowWithFullAccess(
        connection -> {
          trail.require(connection, TrailNames.SEAL);
          return task.run(connection, new SealChain(connection, trail, key));
        });
  }

  /**
   * Checks that each entry of a row starts from the values that the previous entry left, that the
   * last entry matches the live row, and that sealed entries are unchanged. Verification reads one
   * snapshot of the database, so it can run while the application writes.
   */
  public Verification verify() throws SQLException {
    return onChain(
        (connection, chain) -> new Verifier(connection, trail, chain, progress).verify(null));
  }

  /**
   * Verifies as {@link #verify()} does, and also checks that no seal up to the digest has been
   * removed or replaced.
   *
   * @param digest from an earlier {@link #seal}
   */
  public Verification verify(String digest) throws SQLException {
    Seal.Digest parsed = Seal.Digest.parse(digest);
    return onChain(
        (connection, chain) -> new Verifier(connection, trail, chain, progress).verify(parsed));
  }

  /**
   * Records that these findings are known, so that verification no longer counts them. A finding
   * whose evidence changes gets a new id, and counts again.
   *
   * @param findingIds from {@link Finding#id}
   */
  public void acknowledge(Collection<String> findingIds, String reason) throws SQLException {
    if (findingIds.isEmpty() || !findingIds.stream().allMatch(id -> id.matches("[0-9a-f]{16}"))) {
      throw new IllegalArgumentException("Give the ids of findings, each 16 hex digits.");
    }
    Map<String, Object> detail =
        Map.of("findings", List.copyOf(findingIds), "reason", checkedReason(reason));
    onChain(
        (connection, chain) ->
            chain.locked(() -> chain.record(EventTable.Kind.ACKNOWLEDGEMENT, detail)));
  }

  /**
   * Seals the entries and events that have been committed. Those that commit later are sealed by a
   * later run.
   */
  public Sealing seal() throws SQLException {
    if (key == null) {
      throw new IllegalArgumentException(
          "Sealing needs a key, which is kept outside the database.");
    }
    return onChain((connection, chain) -> new SealRun(connection, trail, chain, progress).run());
  }

  /**
   * Seals now and then repeatedly on a background thread, until the returned {@link Sealer} is
   * closed.
   *
   * @param pause the time between the end of one run and the start of the next
   * @param listener receives the result of each run
   */
  public Sealer sealEvery(Duration pause, Consumer<Sealing> listener) {
    if (key == null || pause.toMillis() < 1) {
      throw new IllegalArgumentException(
          "Sealing needs a key, and a pause of at least a millisecond.");
    }
    return new Sealer(this, pause, listener);
  }

  /**
   * Removes old entries in small transactions, and records an event. The purge verifies the tables
   * first, and keeps the entries that an open finding, a legal hold or a subscription needs.
   *
   * @throws IllegalArgumentException if the time limit is so recent that it needs {@link
   *     Purge#force}
   */
  public Purged purge(Purge purge) throws SQLException {
    return onChain(
        (connection, chain) ->
            new Purger(connection, trail, chain, progress, purge, /* preview= */ false).run());
  }

  /** Returns what {@link #purge} would remove and keep, without changing anything. */
  public Purged preview(Purge purge) throws SQLException {
    return onChain(
        (connection, chain) ->
            new Purger(connection, trail, chain, progress, purge, /* preview= */ true).run());
  }

  /**
   * Purges all tables' entries from before this time. Unlike {@link Purge#before}, this accepts a
   * time within the last week.
   */
  public Purged purgeBefore(Instant time) throws SQLException {
    return purge(Purge.before(time).allowingLastWeek());
  }

  /** Purges as {@link #purgeBefore} does, measuring the age by the database's clock. */
  public Purged purgeOlderThan(Duration age) throws SQLException {
    return purge(Purge.olderThan(age).allowingLastWeek());
  }

  /**
   * Removes a person's values from entries, events, job runs and change tables in one transaction,
   * and records an event. A finding whose evidence is erased stays open until it is acknowledged.
   *
   * @throws SQLException with SQLState 02000 if there is nothing to erase, and with 55000 while a
   *     legal hold covers one of the entries or a subscription has not received one. Nothing is
   *     changed then
   */
  public Erasure.Result erase(Erasure erasure) throws SQLException {
    return onChain(
        (connection, chain) -> new Eraser(connection, trail, chain, progress, erasure).apply());
  }

  /**
   * Returns what {@link #erase} would do now, or fails as it would. The preview changes nothing,
   * locks no row and needs no seal key.
   */
  public Erasure.Result preview(Erasure erasure) throws SQLException {
    return onChain(
        (connection, chain) -> new Eraser(connection, trail, chain, progress, erasure).preview());
  }

  /**
   * Places a legal hold on a table or a row, and records an event. Until the hold is released, a
   * purge keeps that history in the trail and in change tables, and an erasure that would change it
   * is refused.
   *
   * @param key the row's key, or nothing to hold the whole table. The hold covers every row that
   *     has ever had this key, including that row's history under other keys
   * @throws IllegalArgumentException if the table or the row is unknown
   */
  public LegalHold hold(String reason, String table, @Nullable Object... key) throws SQLException {
    checkedReason(reason);
    return onChain(
        (connection, chain) ->
            new LegalHoldStore(connection, trail, chain).place(reason, table, Arrays.asList(key)));
  }

  /** Returns the legal holds that are in force, oldest first. */
  public List<LegalHold> holds() throws SQLException {
    return onChain(
        (connection, chain) -> {
          if (key != null) {
            chain.requireKey();
          }
          return new LegalHoldStore(connection, trail, chain)
              .inForce().stream().map(LegalHoldStore::toLegalHold).toList();
        });
  }

  /**
   * Ends a legal hold, and records an event.
   *
   * @throws IllegalArgumentException if no hold with this {@link LegalHold#id} is in force
   */
  public LegalHold release(long holdId, String reason) throws SQLException {
    checkedReason(reason);
    return onChain(
        (connection, chain) ->
            new LegalHoldStore(connection, trail, chain).release(holdId, reason));
  }

  static String checkedReason(String reason) {
    if (reason.isBlank() || reason.length() > 4000) {
      throw new IllegalArgumentException("The reason must have from 1 to 4,000 characters.");
    }
    return reason;
  }
}
