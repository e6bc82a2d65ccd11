package io.afterimage.jdbc.integrity;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.time.ZoneOffset;
import java.time.temporal.TemporalAmount;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Says which old entries to remove. It is immutable, and does nothing until it is given to {@link
 * AuditIntegrity#purge}.
 *
 * <pre>{@code
 * integrity.purge(Purge.byRetention());
 * integrity.purge(Purge.olderThan(Period.ofMonths(6)).table("login").because("ticket 12"));
 * }</pre>
 */
public final class Purge {
  // Gives the limit from the database's time. Null leaves it to each table's retention.
  @Nullable UnaryOperator<Instant> limit;
  List<String> tables = List.of();
  boolean changeTables;
  boolean allowsLastWeek;
  boolean overridesRetention;
  @Nullable String reason;
  Seal.@Nullable Digest digest;

  /** Why old entries were left. A row's later entries stay for the same cause. */
  public enum Cause {
    /** A legal hold covers them. */
    LEGAL_HOLD,
    /** Verification has a finding that needs them, and it has not been acknowledged. */
    OPEN_FINDING,
    /** A subscription still waits for them, or has them as dead letters. */
    UNDELIVERED,
    /** Their transaction reaches past the limit. */
    YOUNGER_TRANSACTION,
    /** They or their row changed while the purge ran. The next purge looks at them again. */
    CHANGED_MEANWHILE
  }

  /**
   * What a purge has done to one table, or would do.
   *
   * @param table its schema and name, joined by a dot
   * @param before the limit that applies to it
   * @param removed how many entries
   * @param spared how many entries from before the limit were left, by cause
   */
  public record TableResult(
      String table,
      Instant before,
      long removed,
      Map<Cause, Long> spared,
      long changeTableRowsRemoved,
      long changeTableRowsSpared) {

    /** Keeps a copy of the map, in the order of the causes. */
    public TableResult {
      spared = Collections.unmodifiableMap(new TreeMap<>(spared));
    }

    /** Returns how many entries were left, for whatever cause. */
    public long sparedCount() {
      return spared.values().stream().mapToLong(Long::longValue).sum();
    }
  }

  private Purge() {}

  /**
   * Removes what is older than the configured retention of its table, from the trail and from
   * change tables. A table without a retention keeps everything.
   */
  public static Purge byRetention() {
    return new Purge().withChangeTables();
  }

  /**
   * Removes the entries that are older than this by the database's clock.
   *
   * @param age a {@code Duration}, or a {@code Period} of the calendar in UTC
   */
  public static Purge olderThan(TemporalAmount age) {
    requireNonNull(age, "age");
    return new Purge().with(copy -> copy.limit = now -> minus(now, age));
  }

  static Instant minus(Instant time, TemporalAmount age) {
    return time.atOffset(ZoneOffset.UTC).minus(age).toInstant();
  }

  /** Removes the entries that were written before this time. */
  public static Purge before(Instant time) {
    requireNonNull(time, "time");
    return new Purge().with(copy -> copy.limit = now -> time);
  }

  /** Limits it to this table, and to the others that are named so. The default is all tables. */
  public Purge table(String name) {
    requireNonNull(name, "name");
    return with(copy -> copy.tables = Stream.concat(tables.stream(), Stream.of(name)).toList());
  }

  /** Also removes the old rows of change tables, which a purge by age or time otherwise leaves. */
  public Purge withChangeTables() {
    return with(copy -> copy.changeTables = true);
  }

  /** Gives a reason for the event, which is kept for good. */
  public Purge because(String text) {
    AuditIntegrity.checkedReason(text);
    return with(copy -> copy.reason = text);
  }

  /**
   * Allows a limit that is less than a week ago, or that is shorter than a table's configured
   * retention. It removes nothing that a purge spares.
   */
  public Purge force() {
    return allowingLastWeek().with(copy -> copy.overridesRetention = true);
  }

  /** Has the verification that precedes the purge check that the seals reach this digest. */
  public Purge checkingDigest(String text) {
    Seal.Digest parsed = Seal.Digest.parse(text);
    return with(copy -> copy.digest = parsed);
  }

  Purge allowingLastWeek() {
    return with(copy -> copy.allowsLastWeek = true);
  }

  private Purge with(Consumer<Purge> change) {
    Purge copy = new Purge();
    copy.limit = limit;
    copy.tables = tables;
    copy.changeTables = changeTables;
    copy.allowsLastWeek = allowsLastWeek;
    copy.overridesRetention = overridesRetention;
    copy.reason = reason;
    copy.digest = digest;
    change.accept(copy);
    return copy;
  }
}
