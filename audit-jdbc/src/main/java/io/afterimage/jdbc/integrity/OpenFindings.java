package io.afterimage.jdbc.integrity;

import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryHeader;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Tells which entries the open findings of one verification need. A finding about a row needs that
 * row's entries. One that rests on more needs its whole table, or the whole trail.
 */
final class OpenFindings {
  private static final int MOST_ROWS = 100_000;
  private static final Set<Finding.Kind> OF_LIVE_ROWS =
      EnumSet.of(
          Finding.Kind.UNRECORDED_INSERT,
          Finding.Kind.UNRECORDED_UPDATE,
          Finding.Kind.UNRECORDED_DELETE);

  private final Set<List<String>> rows = new HashSet<>();
  private final Set<String> tables = new HashSet<>();
  private final Set<String> wholeTables = new HashSet<>();
  private final Set<String> withAcknowledgedRows = new HashSet<>();
  private final IdSet ids = new IdSet();
  private final IdSet acknowledgedIds = new IdSet();
  private boolean wholeTrail;
  private boolean brokenSealsAcknowledged;

  void take(Finding finding, boolean isOpen) {
    Long id = finding.entryId();
    if (!isOpen) {
      brokenSealsAcknowledged |= finding.kind() == Finding.Kind.SEAL_BROKEN;
      if (OF_LIVE_ROWS.contains(finding.kind())) {
        withAcknowledgedRows.add(finding.table());
      } else if (id != null) {
        acknowledgedIds.add(id);
      }
      return;
    }
    if (id != null) {
      ids.add(id);
    }
    // It rests on the sealed entries of its transaction, which may be in any table.
    wholeTrail |= finding.kind() == Finding.Kind.ENTRY_APPENDED;
    String table = finding.table();
    String key = finding.key();
    if (table == null) {
      // What is missing or altered could have been about any row, or a legal hold. A forged event
      // has no effect, and an unreadable entry is known by its id.
      wholeTrail |=
          finding.kind() != Finding.Kind.EVENT_FORGED
              && !(finding.kind() == Finding.Kind.MALFORMED && id != null);
      return;
    }
    tables.add(table);
    // A row without an entry is found only through a baseline, which any purge of its table ends.
    if (key == null || id == null || rows.size() >= MOST_ROWS) {
      wholeTables.add(table);
    } else {
      rows.add(List.of(table, key));
    }
  }

  boolean concern(TableId table) {
    return wholeTrail || tables.contains(table.toString());
  }

  /** Whether the table has open findings beside acknowledged ones about its rows. */
  boolean arePartlyAcknowledged(TableId table) {
    return tables.contains(table.toString()) && withAcknowledgedRows.contains(table.toString());
  }

  void needAllOf(TableId table) {
    wholeTables.add(table.toString());
  }

  boolean need(EntryHeader entry) {
    String table = entry.table().toString();
    return wholeTrail
        || wholeTables.contains(table)
        || ids.contains(entry.id())
        || entry.keys().stream().anyMatch(key -> rows.contains(List.of(table, key)));
  }

  /** Whether someone has accounted for the entry's not matching the seals. */
  boolean acknowledgeMismatch(long id, boolean hasGenuineSeal) {
    return acknowledgedIds.contains(id) || (brokenSealsAcknowledged && !hasGenuineSeal);
  }
}
