package io.afterimage.jdbc.replica;

import io.afterimage.AuditEntry;
import io.afterimage.jdbc.internal.apply.ChangeApplier;
import io.afterimage.jdbc.internal.apply.EarlyCascades;
import io.afterimage.jdbc.internal.apply.LiveTable;
import io.afterimage.jdbc.internal.apply.RowChange;
import io.afterimage.jdbc.internal.apply.RowIdentification;
import io.afterimage.jdbc.internal.apply.RowMismatch;
import io.afterimage.jdbc.internal.apply.SnapshotFilter;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.queue.Claim;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One attempt to apply a claim's source transactions, in one transaction of the destination. */
final class ReplicaTransaction implements Change.Transaction, AutoCloseable {
  /** Finds a shape of the source's trail by its id. */
  interface ShapeLookup {
    StoredShape get(long id) throws SQLException;
  }

  private final Connection connection;
  private final ReplicaDatabase destination;
  private final ReplicaRules rules;
  private final ShapeLookup shapes;
  private final UnlinkedInSource unlinked;
  private final SnapshotFilter snapshot;
  private final EarlyCascades earlyCascades = new EarlyCascades();
  private final ChangeApplier applier;
  private final @Nullable TriggerAwareWrites triggerAware;
  // Kept here, because a ChangeHandler may catch or wrap the exception that it is thrown.
  private @Nullable SQLException retrySignal;
  private long order;

  ReplicaTransaction(
      Connection connection,
      ReplicaDatabase destination,
      ReplicaRules rules,
      ShapeLookup shapes,
      UnlinkedInSource unlinked,
      boolean useSavepoints,
      TriggerAwareWrites.@Nullable RetainedState triggers)
      throws SQLException {
    this.connection = connection;
    this.destination = destination;
    this.rules = rules;
    this.shapes = shapes;
    this.unlinked = unlinked;
    this.snapshot = new SnapshotFilter(connection, destination.dialect());
    this.applier =
        new ChangeApplier(connection, destination.dialect(), useSavepoints, this::overwrites);
    this.triggerAware =
        triggers == null
            ? null
            : new TriggerAwareWrites(
                connection, destination, useSavepoints, this::overwrites, triggers);
  }

  ReplicaDatabase apply(Claim claim) throws SQLException {
    order = destination.applied().lock(connection);
    for (Claim transaction : claim.parts()) {
      List<AuditEntry> page = transaction.nextPage();
      long before = order;
      if (destination
          .applied()
          .addIfNew(connection, transaction.lastId(), page.get(0), order + 1)) {
        for (; !page.isEmpty(); page = transaction.nextPage()) {
          for (AuditEntry entry : page) {
            order++;
            handle(entry, order - before);
          }
        }
      }
    }
    applier.finish();
    if (triggerAware != null) {
      triggerAware.finish();
    }
    destination.applied().advance(connection, order);
    return destination;
  }

  private void handle(AuditEntry entry, long placeInTransaction) throws SQLException {
    TableId table = TableId.of(entry);
    StoredShape shape = shapes.get(entry.shapeId());
    if (rules.changeTableOf(table) != null) {
      if (!destination.changeTables().isReadyFor(shape)) {
        throw new Replicator.ChangeTableNotReady(shape);
      }
      destination.changeTables().add(connection, entry, placeInTransaction);
    }
    Change change =
        new Change(
            new Change.Origin(entry, order, this),
            entry.operation(),
            destination.copyOf(table, rules),
            shape.key(),
            Objects.requireNonNullElse(entry.before(), Map.of()),
            Objects.requireNonNullElse(entry.after(), Map.of()));
    try {
      rules.handlerFor(table, entry.operation()).handle(change);
    } catch (SQLException | RuntimeException e) {
      if (retrySignal == null) {
        throw e;
      }
    }
    if (retrySignal != null) {
      throw retrySignal;
    }
  }

  @Override
  public Connection connection() {
    return connection;
  }

  @Override
  public void apply(Change change) throws SQLException {
    try {
      write(change);
    } catch (ChangeApplier.SavepointsNeeded
        | TriggerAwareWrites.RetryNeeded
        | RowIdentification.RetryNeeded signal) {
      retrySignal = retrySignal == null ? signal : retrySignal;
      throw new SQLException(signal.getMessage(), signal.getSQLState(), signal.getCause());
    }
  }

  private void write(Change change) throws SQLException {
    AuditEntry entry = change.entry();
    LiveTable table =
        destination.tables().find(connection, new TableId(change.schema(), change.table()));
    if (destination.isSource() && table.id().equals(TableId.of(entry))) {
      throw ReplicaDatabase.refusal("their own source, " + table);
    }
    Map<String, @Nullable Object> before = unlinked.comparablePart(change, table);
    // If an OID that cannot be compared is unchanged, the destination keeps its own content.
    Map<String, @Nullable Object> after = new LinkedHashMap<>(change.after());
    after
        .entrySet()
        .removeIf(
            it ->
                !before.containsKey(it.getKey())
                    && it.getValue() != null
                    && it.getValue().equals(change.before().get(it.getKey())));
    RowChange write =
        new RowChange(
            change.operation(),
            table,
            destination.identities().of(change, shapes.get(entry.shapeId()), table),
            before,
            after,
            entry.id(),
            entry.statementId());
    if (!snapshot.accepts(write)) {
      return;
    }
    if (triggerAware != null) {
      triggerAware.apply(write);
    } else if (table.triggers().exist()
        || earlyCascades.isLateParent(write)
        || (!write.identity().hidden().isEmpty() && !before.isEmpty())) {
      // These need a simulation of all the changes. For equal rows that differ in hidden columns,
      // only that shows whether it matters which of them is changed.
      throw new TriggerAwareWrites.RetryNeeded();
    } else {
      applier.apply(write);
    }
  }

  @Override
  public void close() throws SQLException {
    try (snapshot;
        earlyCascades;
        triggerAware) {
      applier.close();
    }
  }

  private boolean overwrites(RowMismatch mismatch) throws SQLException {
    RowChange change = mismatch.change();
    Conflict conflict =
        new Conflict(
            Conflict.Kind.valueOf(mismatch.kind().name()),
            change.entry(),
            change.operation(),
            change.table().toString(),
            mismatch.columns(),
            mismatch.kind() == RowMismatch.Kind.ROW_EXISTS ? change.after() : change.before(),
            mismatch.live());
    return switch (rules.onConflict.apply(conflict)) {
      case OVERWRITE -> true;
      case SKIP -> false;
      case FAIL -> throw new SQLException("Conflict: " + mismatch, "40001");
    };
  }
}
