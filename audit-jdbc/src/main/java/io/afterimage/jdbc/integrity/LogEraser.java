package io.afterimage.jdbc.integrity;

import io.afterimage.jdbc.internal.spi.Work;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.store.Events;
import io.afterimage.jdbc.internal.store.Jdbc;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Takes an erasure's names, tags and values out of the events and the job log. */
final class LogEraser {
  private final Connection connection;
  private final TrailNames names;
  private final SealChain chain;
  private final Redaction redaction;

  LogEraser(Connection connection, TrailNames names, SealChain chain, Redaction redaction) {
    this.connection = connection;
    this.names = names;
    this.chain = chain;
    this.redaction = redaction;
  }

  /** Returns how many rows it has changed. The chain is locked. */
  long erase() throws SQLException {
    return eraseEvents() + eraseJobs();
  }

  private long eraseEvents() throws SQLException {
    String update =
        "UPDATE "
            + names.sql(TrailNames.EVENT)
            + " SET app_user = ?, db_user = ?, tx_name = ?, tags = ?, detail = ? WHERE id = ?";
    List<Long> ids = List.copyOf(redactedEvents("1 = 1").keySet());
    for (int start = 0; start < ids.size(); start += Entries.CHUNK) {
      Set<Long> page = Set.copyOf(ids.subList(start, Math.min(ids.size(), start + Entries.CHUNK)));
      Set<Long> sealed = chain.standingOf(TrailNames.EVENT, page).sealed();
      // Read again, now that they are locked.
      chain.rewrite(
          update,
          redactedEvents("id IN (" + Jdbc.markers(page.size()) + ")", page.toArray()).values(),
          sealed);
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
    // A run that fails meanwhile keeps its error.
    String update =
        "UPDATE %s SET app_user = ?, name = ?, error = COALESCE(?, error) WHERE id = ?"
            .formatted(names.sql(TrailNames.JOB));
    List<Long> ids = List.copyOf(redactedJobs("1 = 1").keySet());
    for (int start = 0; start < ids.size(); start += Entries.CHUNK) {
      Set<Long> page = Set.copyOf(ids.subList(start, Math.min(ids.size(), start + Entries.CHUNK)));
      String condition = "id IN (" + Jdbc.markers(page.size()) + ")";
      // Read again, once they are locked.
      Work<long[]> change =
          () ->
              Jdbc.batch(
                  connection,
                  update,
                  List.copyOf(redactedJobs(condition, page.toArray()).values()));
      chain.jobs().rewrite(page, () -> Jdbc.withoutValues("erase from the job log", change));
    }
    return ids.size();
  }

  private Map<Long, List<@Nullable Object>> redactedJobs(String condition, Object... arguments)
      throws SQLException {
    Map<Long, List<@Nullable Object>> changed = new TreeMap<>();
    Jdbc.stream(
        connection,
        "SELECT app_user, name, error, id FROM "
            + names.sql(TrailNames.JOB)
            + " WHERE "
            + condition,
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
            changed.put(row.getLong(4), redacted);
          }
        },
        arguments);
    return changed;
  }
}
