package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.metadata.MetadataView;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.EmptyTables;
import io.afterimage.jdbc.internal.spi.Outcome;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.spi.Stamp;
import io.afterimage.jdbc.internal.spi.Work;
import io.afterimage.jdbc.internal.store.Autocommit;
import io.afterimage.jdbc.internal.store.Conversion;
import io.afterimage.jdbc.internal.store.Events;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs the DDL that may pass only while tables are empty, or that converts or renames a column. */
final class DdlRunner {
  /** Runs work that sends the command, as any command is run that passes. */
  interface Sender {
    @Nullable Outcome send(Work<@Nullable Outcome> work) throws SQLException;
  }

  private final Auditor auditor;
  private final Connection connection;
  private final Driver driver;
  private final MetadataView view;
  private final TransactionState transaction;
  private final Enclosure enclosure;
  private final Publisher publisher;
  private final Gate gate;

  DdlRunner(
      Auditor auditor,
      Connection connection,
      MetadataView view,
      TransactionState transaction,
      Enclosure enclosure,
      Publisher publisher,
      Gate gate) {
    this.auditor = auditor;
    this.connection = connection;
    this.driver = auditor.dialect.driver();
    this.view = view;
    this.transaction = transaction;
    this.enclosure = enclosure;
    this.publisher = publisher;
    this.gate = gate;
  }

  static boolean isNeededFor(Route route) {
    return !route.unlessEmpty().isEmpty() || !route.converted().isEmpty();
  }

  /** {@code objects} are those from which the route came. */
  @Nullable Outcome run(
      Call call,
      Command command,
      Route route,
      ObjectIndex objects,
      Sender sender,
      Work<@Nullable Outcome> ddl)
      throws SQLException {
    Optional<EmptyTables> check = auditor.dialect.planner().emptyTables();
    Route remaining = route;
    if (check.isPresent() && !route.unlessEmpty().isEmpty()) {
      EmptyTables.Request request =
          new EmptyTables.Request(
              route.unlessEmpty(), objects, driver.status(connection) != Driver.Status.OPEN);
      Refusal otherwise = Objects.requireNonNull(route.refusal());
      Work<@Nullable Outcome> locked = () -> whileEmpty(call, check.get(), request, otherwise, ddl);
      try {
        return atomically(() -> withEvents(command, route.unrefused(), () -> sender.send(locked)));
      } catch (Refusal refusal) {
        // Trial mode or an unaudited scope may still let it pass.
        remaining = route.refusing(refusal);
      }
    }
    Route last = remaining;
    Work<@Nullable Outcome> work = () -> withEvents(command, last, () -> sender.send(ddl));
    return last.converted().isEmpty() ? work.run() : atomically(work);
  }

  private @Nullable Outcome atomically(Work<@Nullable Outcome> work) throws SQLException {
    return driver.hasTransactionalDdl() ? enclosure.around(work) : work.run();
  }

  private @Nullable Outcome whileEmpty(
      Call call,
      EmptyTables check,
      EmptyTables.Request request,
      Refusal otherwise,
      Work<@Nullable Outcome> ddl)
      throws SQLException {
    Call.Caller caller = call.caller();
    EmptyTables.Lock lock;
    try (Statement statement = connection.createStatement()) {
      statement.setQueryTimeout(caller.original().getQueryTimeout());
      caller.running(statement);
      try {
        lock = check.lock(statement, request, otherwise);
      } finally {
        caller.running(null);
      }
    }
    try (lock) {
      try {
        return ddl.run();
      } catch (SQLException e) {
        throw lock.explain(e);
      }
    }
  }

  // A conversion's event comes afterwards: DDL that fails must excuse nothing, and other clients
  // write on while it waits for its lock.
  private @Nullable Outcome withEvents(Command command, Route route, Work<@Nullable Outcome> ddl)
      throws SQLException {
    gate.mustRecord(command, route);
    if (route.converted().isEmpty()) {
      return ddl.run();
    }
    Stamp stamp = publisher.completeStamp();
    Instant began = auditor.dialect.values().now(connection);
    Outcome outcome = ddl.run();
    Work<Boolean> events =
        () -> {
          for (Map.Entry<AuditedTable, List<Column>> each : route.converted().entrySet()) {
            if (HiddenColumnRename.isIn(command.main(), each.getKey())) {
              auditor.renewer.maskAllButKey(connection, view, each.getKey().relation());
            } else {
              noteConversion(each.getKey(), each.getValue(), began, stamp);
            }
          }
          return true;
        };
    if (driver.hasTransactionalDdl()) {
      events.run();
    } else {
      // The DDL has committed, so a rollback must not take its event away.
      Autocommit.run(connection, events);
    }
    return outcome;
  }

  private void noteConversion(AuditedTable table, List<Column> columns, Instant began, Stamp stamp)
      throws SQLException {
    Relation relation = table.relation();
    Conversion conversion =
        new Conversion(began, Column.names(columns), !Collections.disjoint(columns, table.key()));
    if (!columns.isEmpty()) {
      auditor.events.add(connection, Events.Kind.DDL, relation, conversion.detail(), stamp);
    }
    // Time travel learns the new types now, and not at the table's next write.
    view.begin();
    view.beforeWrite();
    AuditedTable now =
        view.load(found -> found.addTable(relation), true).catalog().tableOf(relation);
    if (now != null && now.problem() == null) {
      auditor.shapes.store(connection, transaction.notes(), now.shape());
    }
  }
}
