package io.afterimage.jdbc.integrity;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The result of verifying a trail.
 *
 * @param findings the first 10,000 of those that have not been acknowledged
 * @param findingCount how many of those there are in all
 * @param acknowledged the first 10,000 of the others
 * @param unchecked what could not be checked, each as a sentence. Some list the keys of rows, such
 *     as those that an unaudited scope may have changed.
 * @param unreadTables the audited tables whose rows could not be read, so that a change behind the
 *     trail would go unnoticed. {@code unchecked} says why.
 * @param entries how many were read
 * @param rows how many live rows were read
 * @param sealed how many entries and events matched their seals
 * @param seals how far the seals vouch for the trail
 */
public record Verification(
    Instant verifiedAt,
    List<Finding> findings,
    long findingCount,
    List<Acknowledged> acknowledged,
    List<String> unchecked,
    List<String> unreadTables,
    long entries,
    long rows,
    long sealed,
    Seals seals) {
  /** Keeps copies of the lists. */
  public Verification {
    findings = List.copyOf(findings);
    acknowledged = List.copyOf(acknowledged);
    unchecked = List.copyOf(unchecked);
    unreadTables = List.copyOf(unreadTables);
  }

  /**
   * The state of the seals.
   *
   * @param digest that of the latest seal; null if nothing is sealed
   * @param givenDigest the earlier one that the trail was verified against, if any
   * @param checkedWithKey false if no key was given, so that forged seals would pass
   * @param unsealed how many entries and events a trail that has seals has not sealed yet
   */
  public record Seals(
      @Nullable String digest,
      @Nullable String givenDigest,
      boolean checkedWithKey,
      long unsealed) {}

  /** A finding that someone has accounted for. */
  public record Acknowledged(Finding finding, String reason, String user, Instant time) {}

  /** Returns whether there is no finding but acknowledged ones. See also {@link #unchecked}. */
  public boolean isClean() {
    return findingCount == 0;
  }
}
