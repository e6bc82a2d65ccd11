package io.afterimage.jdbc.internal.keyed;

import io.afterimage.jdbc.internal.catalog.Cascade;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.BatchFailure;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.StalePlanException;
import io.afterimage.jdbc.internal.spi.common.TransactionLocal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlan;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner.AuditedWrite;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import io.afterimage.jdbc.internal.spi.proxycapture.ExecutionResult;
import io.afterimage.jdbc.internal.spi.proxycapture.NotKeyedException;
import io.afterimage.jdbc.internal.sql.SqlWork;
import java.math.BigDecimal;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Captures a {@linkplain KeyedWrite write} that names its rows by primary key, alone or in a batch.
 * It locks and reads the rows, sends the application's own statement, reads the rows again, and
 * inserts the entries.
 *
 * <p>A single write is checked in full before it is sent, so it needs no savepoint. A batch has
 * one. If an element fails, the batch is undone and left to the general capture, because drivers
 * differ in what they have run by then.
 */
public final class KeyedCapture<R extends KeyedRow> implements CapturePlan {
  private static final TransactionLocal<SQLException> BATCH_FAILURE = TransactionLocal.untilReset();

  private final KeyedWrite write;
  private final KeyedTable<R> table;
  private final KeyRequest keys;
  private final BatchSender sender;
  private final boolean takesBatches;

  private KeyedCapture(
      KeyedWrite write,
      KeyedTable<R> table,
      KeyRequest keys,
      Command command,
      boolean takesBatches) {
    this.write = write;
    this.table = table;
    this.keys = keys;
    this.sender = new BatchSender(command.withComments(Sql.of(command.span())));
    this.takesBatches = takesBatches;
  }

  /**
   * Returns the keyed captures that suit the command's only write, the fastest first. The dialect
   * must have checked that the write names one table, skips no row on an error, and has a condition
   * that depends on nothing but the row.
   *
   * @param repeatable whether running it, undoing it and running it again leaves no trace
   */
  public static <R extends KeyedRow> List<CapturePlan> plan(
      Catalog catalog,
      Command command,
      AuditedWrite target,
      KeyRequest keys,
      KeyedTable<R> table,
      boolean repeatable) {
    Write write = target.write();
    boolean hasTriggers =
        catalog.objects().triggersOf(target.relation()).stream()
            .anyMatch(trigger -> !Collections.disjoint(trigger.events(), write.changes()));
    boolean cascades = !target.cascade().isEmpty();
    KeyedWrite keyed = KeyedWrite.of(catalog, target, table).orElse(null);
    // A trigger could move the children after they have been read, and ON UPDATE changes keys.
    if (keyed == null
        || (cascades && hasTriggers)
        || target.cascade().steps().stream().anyMatch(step -> step.cause() != ChangeKind.DELETE)) {
      return List.of();
    }
    boolean changesOtherRows =
        Cascade.from(catalog, target.relation(), write.changes(), write::assigns).steps().stream()
            .anyMatch(step -> step.child().equals(target.relation()));
    boolean mayRunTwice = repeatable && !hasTriggers && !changesOtherRows;
    List<CapturePlan> captures = new ArrayList<>();
    if (!keyed.rows().isEmpty() || keyed.generatesKey()) {
      // A batch would lock all parents before any child, and so could deadlock in new ways.
      captures.add(new KeyedCapture<>(keyed, table, keys, command, mayRunTwice && !cascades));
    }
    if (mayRunTwice
        && (keyed.change() == ChangeKind.DELETE
            || (keyed.change() == ChangeKind.UPDATE && table.countsMatchedRows()))) {
      captures.add(new ConditionCapture<>(keyed, table));
    }
    return captures;
  }

  /**
   * Whether the write of these captures may be sent unchanged, and undone if its count is wrong.
   */
  public static boolean checksCount(List<CapturePlan> captures) {
    return captures.stream().anyMatch(ConditionCapture.class::isInstance);
  }

  @Override
  public boolean isAtomic() {
    return false;
  }

  @Override
  public boolean checksBeforeWriting() {
    return true;
  }

  @Override
  public ExecutionResult run(Execution execution) throws SQLException {
    Chunk<R> chunk = new Chunk<>(write, table);
    chunk.add(execution, write.keys(execution, table));
    try (KeyedRows<R> rows = table.open(execution)) {
      return write.generatesKey()
          ? insertWithGeneratedKey(rows, execution)
          : chunk.capture(rows, execution::sendUnchanged);
    }
  }

  // The driver is asked for the key even if the application is not. The session's last generated
  // key would be an earlier row's, if a trigger that another client has just created sets the key.
  private ExecutionResult insertWithGeneratedKey(KeyedRows<R> rows, Execution execution)
      throws SQLException {
    rows.lockTable();
    PreparedStatement statement =
        execution.prepareForKeys(sender.text(), keys.wanted() ? keys : KeyRequest.DEFAULT);
    execution.execute(statement);
    long count = statement.getLargeUpdateCount();
    BigDecimal key;
    try (ResultSet reported = statement.getGeneratedKeys()) {
      key = reported.next() ? reported.getBigDecimal(1) : BigDecimal.ZERO;
    }
    // A driver can report a key beyond Long.MAX_VALUE as negative, or not at all.
    List<R> inserted =
        key.signum() > 0
            ? rows.read(write.table(), List.of(RowKey.of(key)))
            : rows.readLastGenerated();
    if (inserted.isEmpty()) {
      throw Chunk.rowNotFound();
    }
    rows.insertEntries(List.of(new RowChange<>(write.table(), execution, null, inserted.get(0))));
    return ExecutionResult.count(count, BatchSender.keysOrClose(statement, keys));
  }

  @Override
  public @Nullable Batch batch() {
    boolean keysCanBeFound = table.failsBatchAsWhole() || table.reportsFailedElements();
    return takesBatches && (keysCanBeFound || !write.generatesKey()) ? this::runBatch : null;
  }

  private ExecutionResult runBatch(List<Execution> elements) throws SQLException {
    Execution first = elements.get(0);
    List<Chunk<R>> chunks = Chunk.split(write, table, elements);
    try (KeyedRows<R> rows = table.open(first)) {
      SqlWork<ExecutionResult> batch =
          () ->
              write.generatesKey()
                  ? insertWithGeneratedKeys(rows, elements)
                  : capture(rows, chunks);
      boolean several = chunks.size() > 1 || elements.size() > table.rowsPerChunk();
      return several ? rows.inChunks(batch) : batch.run();
    } catch (NotKeyedException | StalePlanException e) {
      throw e;
    } catch (SQLException e) {
      SQLException failure = BatchFailure.ofAll(e, elements.size());
      boolean repeats = !table.failsBatchAsWhole() && table.isRepeatableAfter(e);
      throw repeats ? new NotKeyedException(failure) : failure;
    }
  }

  private ExecutionResult capture(KeyedRows<R> rows, List<Chunk<R>> chunks) throws SQLException {
    if (chunks.size() == 1) {
      return chunks.get(0).capture(rows, chunks.get(0).executions().get(0)::sendUnchanged);
    }
    List<ExecutionResult.Result> counts = new ArrayList<>();
    List<ExecutionResult.Rows> generated = new ArrayList<>();
    for (Chunk<R> chunk : chunks) {
      ExecutionResult part = chunk.capture(rows, () -> sender.send(chunk.executions(), keys));
      counts.addAll(part.results());
      generated.addAll(part.keys());
    }
    return new ExecutionResult(counts, generated);
  }

  private ExecutionResult insertWithGeneratedKeys(KeyedRows<R> rows, List<Execution> elements)
      throws SQLException {
    GeneratedKeyBatch<R> batch = new GeneratedKeyBatch<>(write, table, rows, sender, keys);
    ExecutionResult result = batch.run(elements);
    batch.failure().ifPresent(it -> BATCH_FAILURE.set(elements.get(0).transaction(), it));
    return result;
  }

  /** Throws a batch's failure outside the atomic block, so that its successful elements stay. */
  @Override
  public void after(Execution execution) throws SQLException {
    Optional<SQLException> failure = BATCH_FAILURE.get(execution.transaction());
    if (failure.isPresent()) {
      BATCH_FAILURE.remove(execution.transaction());
      throw failure.get();
    }
  }

  @Override
  public long weight() {
    return 2L * sender.text().text().length();
  }
}
