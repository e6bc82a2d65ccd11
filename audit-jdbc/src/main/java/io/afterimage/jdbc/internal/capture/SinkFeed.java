package io.afterimage.jdbc.internal.capture;

import io.afterimage.AuditEntry;
import io.afterimage.AuditSink;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.NewEntries;
import io.afterimage.jdbc.internal.spi.Outcome;
import io.afterimage.jdbc.internal.spi.RowSecurity;
import io.afterimage.jdbc.internal.spi.Work;
import io.afterimage.jdbc.internal.store.Entries;
import io.afterimage.jdbc.internal.store.Pages;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Hands the entries of a statement to the sinks, reading them back from the trail in chunks. */
final class SinkFeed {
  /** A sink has failed, and the statement must be undone. */
  static final class Failure extends SQLException {
    private static final long serialVersionUID = 1L;

    // The sink's own message may hold row values, so it stays in the cause.
    Failure(AuditSink sink, Exception cause) {
      super(
          "The audit sink " + sink.getClass().getName() + " failed, so the change was undone.",
          cause instanceof SQLException e && e.getSQLState() != null ? e.getSQLState() : "38000",
          cause);
    }
  }

  private final Auditor auditor;
  private final Connection connection;
  private final Supplier<Connection> forSinks;
  private boolean feeding;

  SinkFeed(Auditor auditor, Connection connection, Supplier<Connection> forSinks) {
    this.auditor = auditor;
    this.connection = connection;
    this.forSinks = forSinks;
  }

  boolean isActive() {
    return !auditor.settings.sinks().isEmpty();
  }

  /** Whether a sink is running on this connection. */
  boolean isFeeding() {
    return feeding;
  }

  /** Runs the write, and feeds the entries with these statement numbers to every sink. */
  Outcome around(long firstStatement, long lastStatement, Work<Outcome> write) throws SQLException {
    if (!isActive()) {
      return write.run();
    }
    try (NewEntries entries = track(firstStatement, lastStatement)) {
      Outcome outcome = write.run();
      feed(entries);
      return outcome;
    }
  }

  /** Called before the write, for {@link #feed} after it. */
  NewEntries track(long firstStatement, long lastStatement) throws SQLException {
    Optional<NewEntries> tracked = auditor.dialect.driver().trackEntries(connection);
    return tracked.isPresent() ? tracked.get() : searchByStatement(firstStatement, lastStatement);
  }

  void feed(NewEntries entries) throws SQLException {
    entries.forEachChunk(
        chunk -> {
          for (AuditSink sink : auditor.settings.sinks()) {
            feed(sink, chunk);
          }
        });
  }

  private NewEntries searchByStatement(long firstStatement, long lastStatement)
      throws SQLException {
    RowSecurity security = auditor.dialect.schema().rowSecurity();
    long before = auditor.entries.lastId(connection, security);
    return reader -> {
      // Without an upper bound, the search for more would chase other writers.
      long last = auditor.entries.lastId(connection, security);
      for (long after = before; after < last; ) {
        long end = Math.min(last, after + Entries.CHUNK);
        Pages<AuditEntry> pages =
            auditor.entries.ofStatements(
                auditor.dialect.idioms(), after, end, firstStatement, lastStatement);
        boolean found = false;
        while (pages.hasNext()) {
          List<AuditEntry> page = pages.next(connection);
          if (!page.isEmpty()) {
            reader.accept(page);
            found = true;
          }
        }
        after = found || end == last ? end : auditor.entries.endOfGap(connection, end, last);
      }
    };
  }

  private void feed(AuditSink sink, List<AuditEntry> chunk) throws Failure {
    feeding = true;
    try {
      sink.write(forSinks.get(), chunk);
      if (auditor.dialect.driver().status(connection) == Driver.Status.ABORTED) {
        throw new SQLException(
            "The sink swallowed an error that aborted the transaction.", "25P02");
      }
    } catch (SQLException | RuntimeException e) {
      throw new Failure(sink, e);
    } finally {
      feeding = false;
    }
  }
}
