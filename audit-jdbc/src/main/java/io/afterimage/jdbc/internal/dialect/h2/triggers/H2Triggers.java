package io.afterimage.jdbc.internal.dialect.h2.triggers;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.CaptureTrigger;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.h2.driver.H2ContextVariables;
import io.afterimage.jdbc.internal.dialect.h2.driver.H2Session;
import io.afterimage.jdbc.internal.dialect.h2.entries.H2TransactionIds;
import io.afterimage.jdbc.internal.dialect.h2.metadata.TriggerName;
import io.afterimage.jdbc.internal.dialect.h2.sql.H2Text;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.CaptureTriggers;
import io.afterimage.jdbc.internal.spi.common.StalePlanException;
import io.afterimage.jdbc.internal.spi.common.Transaction;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.store.ShapeWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Installs and removes the capture triggers, which are instances of {@code RecordingTrigger}. They
 * exist so that a configuration with trigger capture also works in unit tests on H2.
 */
public final class H2Triggers implements CaptureTriggers {
  private final TrailNames names;
  private final String triggerClass;

  public H2Triggers(TrailNames names, String triggerClass) {
    this.names = names;
    this.triggerClass = triggerClass;
  }

  @Override
  public List<String> installation(Connection connection, Catalog catalog, AuditedTable table) {
    List<String> statements = new ArrayList<>();
    // The trigger reads the table's options from its shape.
    statements.add(ShapeWriter.storing(names, table.shape(), H2Text::literal, "CURRENT_TIMESTAMP"));
    List<String> wanted = new ArrayList<>();
    for (boolean before : List.of(true, false)) {
      String name = TriggerName.of(before, table, catalog.followsPrimaryKey(table), names).text();
      wanted.add(name);
      statements.add(
          "CREATE TRIGGER IF NOT EXISTS %s %s INSERT, UPDATE, DELETE ON %s FOR EACH ROW CALL %s"
              .formatted(
                  qualified(table.relation(), name),
                  before ? "BEFORE" : "AFTER",
                  table.relation().sql(),
                  H2Text.literal(triggerClass)));
    }
    statements.addAll(drop(catalog, table.relation(), wanted));
    return statements;
  }

  @Override
  public List<String> removal(Catalog catalog, List<Relation> relations) {
    return relations.stream().flatMap(table -> drop(catalog, table, List.of()).stream()).toList();
  }

  private static List<String> drop(Catalog catalog, Relation table, List<String> kept) {
    CaptureTrigger installed = catalog.objects().captureTrigger(table);
    return (installed == null ? List.<String>of() : installed.handles())
        .stream()
            .filter(name -> !kept.contains(name))
            .map(name -> "DROP TRIGGER IF EXISTS " + qualified(table, name))
            .toList();
  }

  private static String qualified(Relation table, String trigger) {
    return Sql.quote(table.schema()) + "." + Sql.quote(trigger);
  }

  // DROP TRIGGER does not wait for running writes, so the triggers are checked both before and
  // after the statement.
  @Override
  public <T extends @Nullable Object> T runGuarded(
      Connection connection,
      Transaction transaction,
      Catalog catalog,
      List<Relation> relations,
      SqlWork<T> statement)
      throws SQLException {
    requirePresent(connection, catalog, relations);
    H2TransactionIds.forgetIfEnded(connection, transaction);
    long id = H2TransactionIds.current(connection, transaction, names);
    H2ContextVariables.set(connection, TriggerState.TRANSACTION_ID, Long.toString(id));
    T result;
    try {
      result = statement.run();
    } finally {
      // A pool may close the connection after a trigger's refusal, which must reach the
      // application.
      if (!connection.isClosed()) {
        H2ContextVariables.set(connection, TriggerState.TRANSACTION_ID, null);
        H2TransactionIds.rememberH2Number(connection, transaction);
      }
    }
    requirePresent(connection, catalog, relations);
    return result;
  }

  private static void requirePresent(
      Connection connection, Catalog catalog, List<Relation> relations) throws SQLException {
    for (Relation table : relations) {
      if (!H2Session.of(connection)
          .triggersOn(table)
          .containsAll(catalog.objects().requireCaptureTrigger(table).handles())) {
        throw new StalePlanException(true);
      }
    }
  }

  @Override
  public boolean checksAfterwards() {
    return true;
  }
}
