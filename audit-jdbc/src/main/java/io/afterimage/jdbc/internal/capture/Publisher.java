package io.afterimage.jdbc.internal.capture;

import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.spi.ContextVariables;
import io.afterimage.jdbc.internal.spi.PublishedValue;
import io.afterimage.jdbc.internal.spi.Stamp;
import io.afterimage.jdbc.internal.spi.Triggers;
import io.afterimage.jdbc.internal.spi.Work;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Shows the context to our triggers, and under the configured names to the database's own. */
final class Publisher {
  private final Auditor auditor;
  private final Settings settings;
  private final ContextVariables variables;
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
    this.variables = auditor.dialect.variables();
    this.connection = connection;
    this.transaction = transaction;
  }

  /** Whether anything is published for a statement that behaves so. */
  boolean isActive(Route.Behaviour behaviour) {
    return isActive(auditor, behaviour);
  }

  static boolean isActive(Auditor auditor, Route.Behaviour behaviour) {
    Settings settings = auditor.settings;
    return settings.publishUserAs() != null
        || settings.publishNameAs() != null
        || settings.publishTagsAs() != null
        || !behaviour.triggered().isEmpty()
        || (behaviour.mayFireTriggers() && auditor.metadata.hasCaptureTriggers());
  }

  /**
   * Whether to publish before a statement that writes entries. Those read a missing user from the
   * session, so one that an earlier statement has published must be replaced.
   */
  boolean isActiveForEntries(Route.Behaviour behaviour) {
    return isActive(behaviour) || transaction.notes().lasting().containsKey(PublishedValue.class);
  }

  /** A transaction must be open, or begin with the work. */
  <T extends @Nullable Object> T around(Work<T> work) throws SQLException {
    Stamp stamp = Stamp.of(transaction.context());
    boolean triggers = auditor.metadata.hasCaptureTriggers();
    List<PublishedValue> values = new ArrayList<>();
    values.add(new PublishedValue(userNames(), stamp.user()));
    values.add(new PublishedValue(transactionNames(), stamp.transactionName()));
    values.add(
        new PublishedValue(
            names(triggers ? Triggers.TAGS : null, settings.publishTagsAs()),
            Objects.requireNonNullElse(stamp.tags(), "")));
    values.add(
        new PublishedValue(
            names(triggers ? Triggers.JOB : null, null),
            Objects.requireNonNullElse(stamp.text(Stamp.Field.JOB), "")));
    variables.publish(connection, transaction.notes(), values);
    try {
      return work.run();
    } finally {
      variables.withdraw(connection, values);
    }
  }

  /**
   * The transaction's context, with a missing user or name as the application has set it in SQL.
   */
  Stamp completeStamp() throws SQLException {
    Stamp stamp = Stamp.of(transaction.context());
    return Jdbc.one(
        connection,
        "SELECT " + firstSet(userNames()) + ", " + firstSet(transactionNames()),
        row -> stamp.orElse(row.getString(1), row.getString(2)));
  }

  private String firstSet(List<String> names) {
    return names.stream()
        .map(variables::ownValue)
        .collect(Collectors.joining(", ", "COALESCE(", ", NULL)"));
  }

  private List<String> userNames() {
    return names(Triggers.USER, settings.publishUserAs());
  }

  private List<String> transactionNames() {
    return names(Triggers.TRANSACTION_NAME, settings.publishNameAs());
  }

  private static List<String> names(@Nullable String ours, @Nullable String configured) {
    return Stream.of(ours, configured).filter(Objects::nonNull).distinct().toList();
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
