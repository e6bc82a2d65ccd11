package io.afterimage.jdbc.internal.capture;

import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.Stamp;
import io.afterimage.jdbc.internal.spi.Triggers;
import io.afterimage.jdbc.internal.spi.Work;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Shows the context to our triggers, and under the configured names to the database's own. */
final class Publisher {
  private final Auditor auditor;
  private final Settings settings;
  private final Driver driver;
  private final Connection connection;
  private final TransactionState transaction;
  private final Supplier<Catalog> catalog;

  /** {@code catalog} gives the one from which the current statement's route came. */
  Publisher(
      Auditor auditor,
      Connection connection,
      TransactionState transaction,
      Supplier<Catalog> catalog) {
    this.auditor = auditor;
    this.catalog = catalog;
    this.settings = auditor.settings;
    this.driver = auditor.dialect.driver();
    this.connection = connection;
    this.transaction = transaction;
  }

  /** Whether anything is published for a statement that behaves so. */
  boolean isActive(Route.Behaviour behaviour) {
    return settings.publishUserAs() != null
        || settings.publishNameAs() != null
        || settings.publishTagsAs() != null
        || !behaviour.triggered().isEmpty()
        || (behaviour.mayFireTriggers() && auditor.metadata.hasCaptureTriggers());
  }

  /** A transaction must be open, or begin with the work. */
  <T extends @Nullable Object> T around(Work<T> work) throws SQLException {
    Stamp stamp = Stamp.of(transaction.context());
    Map<String, String> values = new LinkedHashMap<>();
    put(values, settings.publishUserAs(), stamp.user());
    put(values, settings.publishNameAs(), stamp.transactionName());
    put(values, settings.publishTagsAs(), stamp.tags());
    if (auditor.metadata.hasCaptureTriggers()) {
      put(values, Triggers.USER, stamp.user());
      put(values, Triggers.TRANSACTION_NAME, stamp.transactionName());
      put(values, Triggers.TAGS, stamp.tags());
      put(values, Triggers.JOB, stamp.text(Stamp.Field.JOB));
    }
    driver.publish(connection, transaction.notes(), values);
    try {
      return work.run();
    } finally {
      driver.withdraw(connection, values);
    }
  }

  private static void put(
      Map<String, String> values, @Nullable String name, @Nullable String value) {
    if (name != null) {
      values.put(name, value == null ? "" : value);
    }
  }

  /** Whether work that relies on these triggers may have to be undone. */
  boolean needsSavepoint(List<Relation> triggered) {
    return !triggered.isEmpty() && auditor.dialect.triggers().checksAfterwards();
  }

  /**
   * As {@link #around(Work)}, for work whose changes to these relations are left to our triggers.
   */
  <T extends @Nullable Object> T around(Call.Caller caller, List<Relation> triggered, Work<T> work)
      throws SQLException {
    if (triggered.isEmpty()) {
      return around(work);
    }
    for (Relation relation : triggered) {
      AuditedTable table = catalog.get().tableOf(relation);
      if (table != null && table.problem() == null) {
        auditor.shapes.store(connection, transaction.notes(), table.shape());
      }
    }
    Work<T> afterCheck =
        () -> {
          caller.running(null);
          return work.run();
        };
    return around(
        () -> {
          // The check may wait for a table's lock in the statement's stead, so it can be cancelled.
          caller.running(caller.original());
          try {
            return auditor
                .dialect
                .triggers()
                .relyOn(connection, transaction.notes(), catalog.get(), triggered, afterCheck);
          } finally {
            caller.running(null);
          }
        });
  }
}
