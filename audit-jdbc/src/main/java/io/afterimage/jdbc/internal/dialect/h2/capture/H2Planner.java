package io.afterimage.jdbc.internal.dialect.h2.capture;

import io.afterimage.jdbc.internal.catalog.Cascade.Step;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.catalog.Trigger.Timing;
import io.afterimage.jdbc.internal.dialect.h2.values.H2Table;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.KeyCondition;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.SqlEditor;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlan;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner.AuditedWrite;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the {@link H2WriteCapture} for a write, or refuses it.
 *
 * <ul>
 *   <li>INSERT, DELETE and an UPDATE that keeps a unique key: {@link SimpleCaptures}.
 *   <li>Any other UPDATE, and MERGE ... USING: {@link PairedRowCapture}.
 *   <li>MERGE ... KEY and REPLACE: {@link MergeByKeyCapture}.
 *   <li>INSERT ... ON DUPLICATE KEY UPDATE: {@link UpsertCapture}.
 * </ul>
 *
 * <p>{@link CascadeCapture} wraps these if a foreign key cascades, and {@link DeltaTableCapture} if
 * the application put the write in a delta table.
 */
public final class H2Planner implements CapturePlanner {
  // For estimating a cached plan's size. The generated SQL names every column several times.
  private static final int BYTES_PER_COLUMN = 2048;

  private final TrailNames names;

  public H2Planner(TrailNames names) {
    this.names = names;
  }

  @Override
  public CapturePlan plan(
      Catalog catalog, Command command, List<AuditedWrite> targets, KeyRequest keys)
      throws Refusal {
    AuditedWrite main = null;
    List<DeltaTableCapture.InnerWrite> inner = new ArrayList<>();
    long weight = command.weight();
    for (AuditedWrite target : targets) {
      H2Table table = H2Table.of(catalog, target.relation());
      check(catalog, command, table, target);
      weight += (long) BYTES_PER_COLUMN * table.columns().size();
      if (target.write().head().container() instanceof Write.DeltaTable delta) {
        DeltaTableCapture.checkRowsAreKnown(catalog, table, target.write(), delta.whole(), inner);
        DeltaTableCapture.checkMayRunFirst(catalog, command, table, delta.whole());
        inner.add(
            new DeltaTableCapture.InnerWrite(
                table, delta.whole(), capture(catalog, command, target, KeyRequest.NONE)));
      } else {
        main = target;
      }
    }
    Relation subject = targets.get(0).subject();
    if (main != null && inner.isEmpty()) {
      H2WriteCapture capture = capture(catalog, command, main, keys);
      return new H2WritePlan(
          names, subject, capture, !h2MayRetry(catalog, command, main, keys), weight);
    }
    H2WriteCapture capture =
        new DeltaTableCapture(command.span(), inner, outer(catalog, main, keys));
    return new H2WritePlan(names, subject, capture, /* retries= */ true, weight);
  }

  /**
   * Whether H2 may repeat the write after a conflict, because a failed attempt has changed nothing.
   * That holds for an INSERT of one row, and for an UPDATE or a DELETE, which locks its rows before
   * it changes any. A trigger or a cascade could fail later. It is worth it only for a write by
   * key.
   */
  private static boolean h2MayRetry(
      Catalog catalog, Command command, AuditedWrite target, KeyRequest keys) {
    Write write = target.write();
    if (write.head().container() != null
        || !target.cascade().isEmpty()
        || !catalog.objects().triggersOf(target.relation()).isEmpty()) {
      return false;
    } else if (write instanceof Write.Insert insert) {
      return !insert.isUpsert() && command.main().has("VALUES") && command.listedRows() == 1;
    }
    return KeyCondition.fixes(write, catalog.layout(target.relation()).primaryKey())
        && (!(write instanceof Write.Update update) || isSimple(catalog, target, update, keys));
  }

  /** Whether the old rows' keys are enough to find an UPDATE's new rows. */
  private static boolean isSimple(
      Catalog catalog, AuditedWrite target, Write.Update update, KeyRequest keys) {
    List<String> key = Column.names(catalog.layout(target.relation()).uniqueKey());
    return !key.isEmpty()
        && key.stream().noneMatch(catalog.columnsChangedBy(target.relation(), update::assigns))
        && target.cascade().isEmpty()
        && update.from().isEmpty()
        && !keys.wanted();
  }

  private static void check(Catalog catalog, Command command, H2Table table, AuditedWrite target)
      throws Refusal {
    Write write = target.write();
    if (!command.prefix().isEmpty()
        && (!(write.head().container() instanceof Write.DeltaTable)
            || readsWithClause(command, write))) {
      throw table.refusal(
          "the write depends on a WITH clause outside it", "Move that clause into the write");
    }
    for (ChangeKind change : write.changes()) {
      checkNoInsteadOfTrigger(catalog, table, change);
    }
    for (Step step : target.cascade().steps()) {
      checkNoInsteadOfTrigger(catalog, H2Table.of(catalog, step.child()), step.effect());
    }
  }

  private static boolean readsWithClause(Command command, Write write) {
    TokenSpan whole = write.head().whole();
    TokenSpan with = command.prefix();
    return with.skip(with.is(1, "RECURSIVE") ? 2 : 1).items().stream()
        .anyMatch(table -> table.isName(0) && whole.mentionsName(table.identifier(0).key()));
  }

  private static void checkNoInsteadOfTrigger(Catalog catalog, H2Table table, ChangeKind change)
      throws Refusal {
    if (catalog.hasTrigger(table.relation(), Timing.INSTEAD, change)) {
      throw table.refusal(
          "an INSTEAD OF trigger decides what its " + change + " does", "Drop the trigger");
    }
  }

  private static DeltaTableCapture.OuterCaptureFactory outer(
      Catalog catalog, @Nullable AuditedWrite main, KeyRequest keys) throws Refusal {
    if (main == null) {
      return sql -> DeltaTableCapture.unrecorded(sql, keys);
    }
    H2Table table = H2Table.of(catalog, main.relation());
    if (main.write() instanceof Write.Insert insert && !insert.isUpsert()) {
      return sql -> SimpleCaptures.insert(DeltaQuery.finalRows(table, sql, keys));
    }
    throw table.refusal(
        "only a plain INSERT can read the delta table of another audited write",
        "Run them one by one");
  }

  private static H2WriteCapture capture(
      Catalog catalog, Command command, AuditedWrite target, KeyRequest keys) throws Refusal {
    Write write = target.write();
    H2Table table = H2Table.of(catalog, target.relation());
    CascadeGraph cascade = new CascadeGraph(catalog, table, target.cascade());
    Sql text = Sql.of(write.head().whole());
    SnapshotTables snapshot = SnapshotTables.of(catalog, command, table, write);

    UnaryOperator<DeltaQuery> finish =
        query ->
            (h2MayRetry(catalog, command, target, keys) ? query.retriedByH2() : query)
                .withSnapshotOf(snapshot);
    if (write instanceof Write.Insert insert) {
      return insert.isUpsert()
          ? new UpsertCapture(table, insert, keys, cascade.referencedColumns(), snapshot)
          : SimpleCaptures.insert(finish.apply(DeltaQuery.finalRows(table, text, keys)));
    } else if (write instanceof Write.Delete delete) {
      return cascade.isEmpty()
          ? SimpleCaptures.delete(finish.apply(DeltaQuery.oldRows(table, text)))
          : CascadeCapture.forUpdateOrDelete(
              cascade,
              delete,
              delete.where(),
              delete.limit(),
              snapshot,
              (edit, widened) ->
                  SimpleCaptures.delete(
                      DeltaQuery.oldRows(
                              table, edit.apply(new SqlEditor(delete.head().whole())).toSql())
                          .withSnapshotOf(widened)));
    } else if (write instanceof Write.Update update) {
      return isSimple(catalog, target, update, keys)
          ? SimpleCaptures.updateKeepingKey(finish.apply(DeltaQuery.oldRows(table, text)))
          : pairedUpdate(cascade, update, keys, snapshot);
    } else if (write instanceof Write.Merge merge) {
      H2WriteCapture paired = PairedRowCapture.merge(table, merge, keys, snapshot);
      return cascade.isEmpty()
          ? paired
          : CascadeCapture.forJoin(cascade, merge, merge.source(), merge.on(), paired);
    }
    return new MergeByKeyCapture(catalog, table, (Write.MergeByKey) write, keys);
  }

  private static H2WriteCapture pairedUpdate(
      CascadeGraph cascade, Write.Update update, KeyRequest keys, SnapshotTables snapshot)
      throws Refusal {
    CascadeCapture.CaptureFactory paired =
        (edit, widened) -> PairedRowCapture.update(cascade.root(), update, edit, keys, widened);
    H2WriteCapture unedited = paired.of(UnaryOperator.identity(), snapshot);
    if (cascade.isEmpty()) {
      return unedited;
    }
    return update.from().isEmpty()
        ? CascadeCapture.forUpdateOrDelete(
            cascade, update, update.where(), update.limit(), snapshot, paired)
        : CascadeCapture.forJoin(cascade, update, update.from(), update.where(), unedited);
  }

  @Override
  public CapturePlan planTruncate(Catalog catalog, Command command, List<TruncatedTable> tables)
      throws Refusal {
    // H2's TRUNCATE takes one table. H2 rejects any other form before the plan changes anything.
    Relation relation =
        tables.stream().filter(t -> t.table() != null).findFirst().orElseThrow().relation();
    return new H2TruncatePlan(names, catalog, command.span(), relation);
  }
}
