package io.afterimage.jdbc.integrity;

import io.afterimage.AuditEntry;
import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.spi.Values;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.store.PageLimit;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.TrailNames;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Takes an erasure's values out of entries. An erased column is simply absent, as a masked one is.
 */
final class EntryEraser {
  private final Connection connection;
  private final Trail trail;
  private final TrailNames names;
  private final SealChain chain;
  private final Progress progress;
  private final Redaction redaction;
  private final RowTargets rows;
  private final Map<Long, List<@Nullable Object>> pending = new TreeMap<>();
  private final Map<Long, AuditEntry> originals = new HashMap<>();
  private final Set<TableId> tables = new HashSet<>();
  // For each erased key, whether its last entry left a row under it.
  private final Map<RowAddress, Boolean> erasedKeys = new HashMap<>();
  private final PageLimit limit = new PageLimit();
  private final IdSet seen = new IdSet();
  private long read;
  private long rewritten;

  EntryEraser(
      Connection connection,
      Trail trail,
      SealChain chain,
      Progress progress,
      Redaction redaction,
      RowTargets rows) {
    this.connection = connection;
    this.trail = trail;
    this.names = trail.names();
    this.chain = chain;
    this.progress = progress;
    this.redaction = redaction;
    this.rows = rows;
  }

  /** Returns how many of these entries it has changed. The chain is locked. */
  long erase(List<EntryScan> scans) throws SQLException {
    for (EntryScan scan : scans) {
      scan.forwards(connection, this::take);
    }
    flush();
    return rewritten;
  }

  /** Those whose entries it has changed. */
  Set<TableId> tables() {
    return tables;
  }

  /** Those with a live row whose key is now gone from the trail. */
  Set<TableId> tablesWithErasedLiveKeys() {
    return erasedKeys.entrySet().stream()
        .filter(Map.Entry::getValue)
        .map(key -> key.getKey().table())
        .collect(Collectors.toSet());
  }

  private boolean take(AuditEntry entry) throws SQLException {
    progress.report("entries read", ++read);
    if (!seen.add(entry.id())) {
      return true;
    }
    List<RowTargets.Target> targets = rows.of(entry.id());
    Set<String> found = redaction.columnsWithValues(entry.oldRow());
    found.addAll(redaction.columnsWithValues(entry.newRow()));
    String oldKey = entry.oldRowKey();
    String key = keyAfter(entry, entry.rowKey(), targets);
    String keyBefore = oldKey == null ? null : keyAfter(entry, oldKey, targets);
    boolean keyStays = key.equals(entry.rowKey()) && Objects.equals(oldKey, keyBefore);
    Predicate<String> erased =
        column ->
            found.contains(column)
                || targets.stream()
                    .anyMatch(
                        target ->
                            target.erases(column)
                                && !(keyStays && target.keyColumns().contains(column)));
    Redaction.Who who =
        new Redaction.Who(
            entry.appUser(),
            entry.dbUser(),
            entry.txName(),
            entry.tags().isEmpty() ? null : Json.write(entry.tags()));
    Redaction.Who redacted =
        redaction.of(who, targets.stream().anyMatch(target -> target.columns().isEmpty()));
    boolean hasValues = !targets.isEmpty() || !found.isEmpty();
    String before = hasValues ? Redaction.without(entry.oldRow(), erased) : entry.oldRow();
    String after = hasValues ? Redaction.without(entry.newRow(), erased) : entry.newRow();
    if (!keyStays
        || !redacted.equals(who)
        || !Objects.equals(before, entry.oldRow())
        || !Objects.equals(after, entry.newRow())) {
      pending.put(
          entry.id(),
          Arrays.<@Nullable Object>asList(
              key,
              keyBefore,
              before,
              after,
              redacted.tags(),
              redacted.appUser(),
              redacted.dbUser(),
              redacted.transactionName(),
              entry.id()));
      originals.put(entry.id(), entry);
      tables.add(TableId.of(entry));
      if (limit.fills(Entries.sizeOf(entry))) {
        flush();
      }
    }
    return true;
  }

  private String keyAfter(AuditEntry entry, String key, List<RowTargets.Target> targets) {
    boolean holdsValue = redaction.isInKey(key);
    if (Pseudonyms.isKey(key)
        || !(holdsValue || targets.stream().anyMatch(target -> target.erasesKey(key)))) {
      return key;
    }
    erasedKeys.put(
        new RowAddress(TableId.of(entry), key),
        key.equals(entry.rowKey()) && entry.operation() != Operation.DELETE);
    return redaction.pseudonyms.key(TableId.of(entry), key);
  }

  private void flush() throws SQLException {
    Undelivered.refuseAny(connection, names, pending.keySet());
    Set<Long> sealed = chain.standingOf(TrailNames.ENTRIES, pending.keySet()).sealed();
    new Entries(names)
        .byId(trail.dialect().idioms(), originals.keySet())
        .forEach(connection, entry -> originals.remove(entry.id(), entry));
    if (!originals.isEmpty()) {
      throw new SQLException(
          "Nothing was erased, because entries were altered or removed meanwhile. Run verify.",
          "40001");
    }
    Values values = trail.dialect().values();
    String update =
        "UPDATE %1$s SET row_key = ?, old_row_key = ?, old_row = %2$s, new_row = %2$s, tags = %2$s, app_user = ?, db_user = ?, tx_name = ? WHERE id = ?"
            .formatted(names.sql(), values.marker(values.nearest(ValueType.JSON)));
    chain.rewrite(update, pending.values(), sealed);
    rewritten += pending.size();
    pending.clear();
  }
}
