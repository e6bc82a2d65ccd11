package io.afterimage.jdbc.integrity;

import io.afterimage.AuditEntry;
import io.afterimage.Destination;
import io.afterimage.Operation;
import io.afterimage.internal.Json;
import io.afterimage.internal.JsonFields;
import io.afterimage.jdbc.Progress;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.feed.FeedRegister;
import io.afterimage.jdbc.internal.feed.SubscriptionFeed;
import io.afterimage.jdbc.internal.history.EntryScan;
import io.afterimage.jdbc.internal.history.KeyText;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.spi.Values;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.store.Events;
import io.afterimage.jdbc.internal.store.Jdbc;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import io.afterimage.jdbc.internal.store.TrailNames;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One erasure. An erased column is simply absent from its images, as a masked one is. */
final class Eraser {
  /** The kind of the seals that cover rewritten entries and events. */
  static final String REWRITTEN = "REWRITE";

  private final Connection connection;
  private final Trail trail;
  private final TrailNames names;
  private final SealChain chain;
  private final Progress progress;
  private final Erasure erasure;
  private final Redaction redaction;

  private final RowTargets rows;
  private final Map<Long, List<@Nullable Object>> pending = new TreeMap<>();
  private final Map<Long, AuditEntry> originals = new HashMap<>();
  private final Set<TableId> tables = new HashSet<>();
  // For each erased key, whether its last entry left a row under it.
  private final Map<RowAddress, Boolean> erasedKeys = new HashMap<>();
  private final IdSet seen = new IdSet();
  private long read;
  private long entries;

  Eraser(Connection connection, Trail trail, SealChain chain, Progress progress, Erasure erasure)
      throws SQLException {
    if (erasure.rows.isEmpty() && !erasure.searches()) {
      throw new IllegalArgumentException("The erasure names nothing to erase.");
    }
    this.connection = connection;
    this.trail = trail;
    this.names = trail.names();
    this.chain = chain;
    this.progress = progress;
    this.erasure = erasure;
    this.redaction = new Redaction(erasure);

    this.rows = new RowTargets(connection, trail, new ShapeReader(names), erasure);
  }

  Erasure.Result run() throws SQLException {
    ChangeTableEraser changeTables =
        new ChangeTableEraser(connection, trail, redaction, rows, erasure.searches());
    return chain.locked(
        () -> {
          chain.head();
          refuseUndeliveredSnapshots();
          for (EntryScan scan :
              erasure.searches()
                  ? List.of(EntryScan.all(names))
                  : rows.targets.stream().map(RowTargets.Target::entries).toList()) {
            scan.forwards(connection, this::take);
          }
          flush();
          long others = erasure.searches() ? eraseEvents() + eraseJobs() : 0;
          long changeRows = changeTables.erase();
          List<String> liveKeys =
              erasedKeys.entrySet().stream()
                  .filter(Map.Entry::getValue)
                  .map(key -> key.getKey().table().toString())
                  .distinct()
                  .sorted()
                  .toList();
          chain.record(
              Events.Kind.ERASURE,
              Map.of(
                  "reason",
                  erasure.reason,
                  "entries",
                  entries,
                  "changeTableRows",
                  changeRows,
                  "otherRows",
                  others,
                  "tables",
                  tables.stream().map(TableId::toString).sorted().toList(),
                  "liveKeysErasedIn",
                  liveKeys));
          return new Erasure.Result(entries, changeRows, others, unreachable(changeTables));
        });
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
    }
    if (pending.size() == Entries.CHUNK) {
      flush();
    }
    return true;
  }

  private String keyAfter(AuditEntry entry, String key, List<RowTargets.Target> targets) {
    boolean holdsValue =
        !erasure.values.isEmpty() && KeyText.parts(key).stream().anyMatch(redaction::isValue);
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
    Map.Entry<Long, String> waiting =
        Undelivered.among(connection, names, pending.keySet()).entrySet().stream()
            .findFirst()
            .orElse(null);
    if (waiting != null) {
      throw undelivered(waiting.getValue(), "entry " + waiting.getKey());
    }
    Set<Long> sealed = chain.standingOf("", pending.keySet()).sealed();
    if (!originals.equals(new Entries(names).byId(connection, originals.keySet()))) {
      throw new SQLException(
          "Nothing was erased, because entries were altered or removed meanwhile. Run verify.",
          "40001");
    }
    originals.clear();
    Values values = trail.dialect().values();
    entries +=
        rewrite(
            sealed,
            "UPDATE %1$s SET row_key = ?, old_row_key = ?, old_row = %2$s, new_row = %2$s, tags = %2$s, app_user = ?, db_user = ?, tx_name = ? WHERE id = ?"
                .formatted(names.sql(), values.marker(values.nearest(ValueType.JSON))));
  }

  /**
   * One that had been tampered with is not among the {@code sealed}. It keeps its old seal, and so
   * stays a finding.
   */
  private long rewrite(Set<Long> sealed, String update) throws SQLException {
    int count = pending.size();
    Jdbc.withoutValues(
        "erase from the trail",
        () -> Jdbc.batch(connection, update, List.copyOf(pending.values())));
    chain.amend(REWRITTEN, sealed, Set.of());

    pending.clear();
    return count;
  }

  private static SQLException undelivered(String subscription, String what) {
    return new SQLException(
        "Nothing was erased, because the subscription %s has not had %s yet. Deliver or drop its messages first."
            .formatted(subscription, what),
        "55000");
  }

  private void refuseUndeliveredSnapshots() throws SQLException {
    Jdbc.stream(
        connection,
        "SELECT subscription, snapshot_of, snapshot_key, snapshot_row FROM "
            + names.sql(TrailNames.QUEUE)
            + " WHERE entry_id < 0",
        Entries.CHUNK,
        row -> {
          JsonFields origin = JsonFields.of(row.getString(2));
          RowAddress address =
              new RowAddress(
                  new TableId(origin.text("schema"), origin.text("table")), row.getString(3));
          if (rows.targets.stream().anyMatch(target -> target.address().equals(address))
              || !redaction.columnsWithValues(row.getString(4)).isEmpty()) {
            throw undelivered(row.getString(1), "a row of its snapshot");
          }
        });
  }

  private long eraseEvents() throws SQLException {
    String table = names.sql(TrailNames.EVENT);
    List<Long> ids = List.copyOf(redactedEvents("1 = 1").keySet());
    for (int start = 0; start < ids.size(); start += Entries.CHUNK) {
      Set<Long> page = Set.copyOf(ids.subList(start, Math.min(ids.size(), start + Entries.CHUNK)));
      Set<Long> sealed = chain.standingOf(TrailNames.EVENT, page).sealed();
      pending.putAll(redactedEvents("id IN (" + Jdbc.markers(page.size()) + ")", page.toArray()));
      rewrite(
          sealed,
          "UPDATE "
              + table
              + " SET app_user = ?, db_user = ?, tx_name = ?, tags = ?, detail = ? WHERE id = ?");
    }
    return ids.size();
  }

  private Map<Long, List<@Nullable Object>> redactedEvents(String condition, Object... arguments)
      throws SQLException {
    Map<Long, List<@Nullable Object>> changed = new TreeMap<>();
    Jdbc.stream(
        connection,
        "SELECT app_user, db_user, tx_name, tags, detail, id, kind FROM "
            + names.sql(TrailNames.EVENT)
            + " WHERE "
            + condition,
        Entries.CHUNK,
        row -> {
          Redaction.Who who =
              new Redaction.Who(
                  row.getString(1), row.getString(2), row.getString(3), row.getString(4));
          Redaction.Who redacted = redaction.of(who, false);
          String detail = row.getString(5);
          if (row.getString(7).strip().equals(Events.Kind.UNAUDITED.name())) {
            detail = redaction.prose(detail);
          }
          if (!redacted.equals(who) || !Objects.equals(detail, row.getString(5))) {
            changed.put(
                row.getLong(6),
                Arrays.<@Nullable Object>asList(
                    redacted.appUser(),
                    redacted.dbUser(),
                    redacted.transactionName(),
                    redacted.tags(),
                    detail,
                    row.getLong(6)));
          }
        },
        arguments);
    return changed;
  }

  private long eraseJobs() throws SQLException {
    String table = names.sql(TrailNames.JOB);
    List<List<@Nullable Object>> changed = new ArrayList<>();
    Jdbc.stream(
        connection,
        "SELECT app_user, name, error, id FROM " + table,
        Entries.CHUNK,
        row -> {
          List<@Nullable Object> run =
              Arrays.<@Nullable Object>asList(
                  row.getString(1), row.getString(2), row.getString(3), row.getLong(4));
          List<@Nullable Object> redacted =
              Arrays.<@Nullable Object>asList(
                  redaction.name(row.getString(1)),
                  redaction.prose(row.getString(2)),
                  redaction.prose(row.getString(3)),
                  row.getLong(4));
          if (!redacted.equals(run)) {
            changed.add(redacted);
          }
        });
    // A run that fails meanwhile keeps its error.
    String update =
        "UPDATE " + table + " SET app_user = ?, name = ?, error = COALESCE(?, error) WHERE id = ?";
    for (List<@Nullable Object> run : changed) {
      Jdbc.withoutValues(
          "erase from the job log", () -> Jdbc.update(connection, update, run.toArray()));
    }
    return changed.size();
  }

  // The queue is its consumers' to change, and an error goes with its message.
  private Set<String> queueErrors() throws SQLException {
    Set<String> places = new TreeSet<>();
    Jdbc.stream(
        connection,
        "SELECT subscription, error FROM "
            + names.sql(TrailNames.QUEUE)
            + " WHERE error IS NOT NULL",
        Entries.CHUNK,
        row -> {
          if (!row.getString(2).equals(redaction.prose(row.getString(2)))) {
            places.add(
                "The errors of messages that the subscription "
                    + row.getString(1)
                    + " has failed on, until those are delivered or dropped.");
          }
        });
    return places;
  }

  private List<String> unreachable(ChangeTableEraser changeTables) throws SQLException {
    List<String> places = new ArrayList<>();
    rows.targets.forEach(target -> tables.add(target.address().table()));
    for (SubscriptionFeed feed :
        new FeedRegister(names, trail.dialect().values()).subscriptions(connection).values()) {
      if (tables.stream().anyMatch(feed::takes)) {
        Destination destination =
            trail.settings().subscriptions().stream()
                .filter(rule -> rule.name().equals(feed.name()))
                .flatMap(rule -> Stream.ofNullable(rule.destination()))
                .findFirst()
                .orElse(null);
        places.add(
            "Whatever the subscription "
                + feed.name()
                + " has delivered"
                + (destination == null ? "" : " to its " + destination.kind() + " destination")
                + ".");
      }
    }
    trail
        .settings()
        .sinks()
        .forEach(
            sink ->
                places.add("Whatever the sink " + sink.getClass().getName() + " has been given."));
    if (erasure.searches()) {
      places.addAll(queueErrors());
    }
    changeTables
        .others()
        .forEach(
            table -> places.add("The change table " + table + ", which this trail does not fill."));
    places.add(
        "The application's own tables and sinks, subscriptions that have been removed, reports, backups and the database's logs.");
    return places;
  }
}
