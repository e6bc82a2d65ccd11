package io.afterimage.cli;

import io.afterimage.AuditConfig;
import io.afterimage.jdbc.history.AuditEvent;
import io.afterimage.jdbc.history.AuditHistory;
import io.afterimage.jdbc.history.EventQuery;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "events",
    description = "Lists who erased, purged, paused or reconfigured, when and why.")
final class EventsCommand extends DatabaseCommand {
  @Parameters(paramLabel = "TABLE", description = "Only events that concern one of these tables.")
  private List<String> tables = new ArrayList<>();

  @Option(names = "--kind", description = "One of ${COMPLETION-CANDIDATES}. Repeatable.")
  private List<AuditEvent.Kind> kinds = new ArrayList<>();

  @Option(names = "--by", paramLabel = "USER", description = "Who did it. Repeatable.")
  private List<String> users = new ArrayList<>();

  @Option(names = "--since", paramLabel = "TIME", description = "From this time on.")
  private @Nullable Instant since;

  @Option(names = "--until", paramLabel = "TIME", description = "Before this time.")
  private @Nullable Instant until;

  @Mixin private final Listing.Options output = new Listing.Options();

  @Override
  int run(DataSource database, AuditConfig config) throws SQLException {
    EventQuery query = query(AuditHistory.of(database, config));
    if (output.format == Listing.Format.TABLE) {
      printForPeople(query);
    } else {
      printForPrograms(query);
    }
    return Afterimage.OK;
  }

  private EventQuery query(AuditHistory history) throws SQLException {
    EventQuery query = history.events();
    for (String table : tables) {
      query = query.table(table);
    }
    for (AuditEvent.Kind kind : kinds) {
      query = query.kind(kind);
    }
    for (String user : users) {
      query = query.user(user);
    }
    query = since == null ? query : query.since(since);
    return until == null ? query : query.until(until);
  }

  private void printForPeople(EventQuery query) throws SQLException {
    try (Listing listing =
        output.open(shell(), "id", "time", "kind", "user", "reason", "description")) {
      query.forEach(
          event ->
              listing.add(
                  event.id(),
                  event.time().truncatedTo(ChronoUnit.SECONDS),
                  event.kind(),
                  event.user(),
                  event.reason(),
                  event.description()));
    }
  }

  private void printForPrograms(EventQuery query) throws SQLException {
    try (Listing listing =
        output.open(
            shell(),
            "id",
            "time",
            "kind",
            "user",
            "reason",
            "description",
            "tables",
            "ended",
            "db_user",
            "tx_name",
            "tags",
            "detail")) {
      query.forEach(
          event ->
              listing.add(
                  event.id(),
                  event.time(),
                  event.kind(),
                  event.user(),
                  event.reason(),
                  event.description(),
                  event.tables(),
                  event.endedAt(),
                  event.databaseUser(),
                  event.transactionName(),
                  event.tags(),
                  event.detail()));
    }
  }
}
